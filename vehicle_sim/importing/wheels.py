"""Finding a robot's wheels among its joints, by how they lie and what they touch."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.formats.urdf import UrdfJoint
from vehicle_sim.importing.shapes import Shapes, UnreadableMeshError

# An axis is parallel to another if the cosine between them is larger than this: within 8°.
PARALLEL = 0.99
# In meters. A swiveling wheel that trails its swivel by more than this is a caster.
MAX_TRAIL = 0.003
# A wheel touches the ground if it misses the lowest one by less than this share of its radius.
GROUND_TOLERANCE = 0.3


@dataclass(frozen=True, eq=False)
class Wheel:
    """A wheel that rolls forward when all joints are at zero.

    Attributes:
        joint: The joint about which it turns.
        x: Its place in the base frame, in meters.
        y: Likewise.
        z: Likewise.
        radius: In meters, or None if its link has no shape that can be read.
        swivel: The upright joint that steers it or lets it swivel, if there is one.
        is_caster: Whether it follows the motion freely.
    """

    joint: UrdfJoint
    x: float
    y: float
    z: float
    radius: float | None
    swivel: UrdfJoint | None
    is_caster: bool


def find_wheels(shapes: Shapes, named: set[str]) -> list[Wheel]:
    """Return the wheels that stand on the ground, casters included.

    Args:
        shapes: The robot.
        named: The joints that a controller or a plug-in drives. These are never casters.
    """
    wheels = [
        _wheel(shapes, joint, named)
        for joint in shapes.urdf.joints.values()
        if (joint.name in named or _turns_without_end(joint))
        and joint.type in ('continuous', 'revolute')
        and abs(shapes.axis(joint)[1]) > PARALLEL
    ]
    ground = ground_level(wheels)

    def is_on_ground(wheel: Wheel) -> bool:
        if wheel.radius is None:
            return 'wheel' in f'{wheel.joint.name} {wheel.joint.child}'.lower()
        return wheel.z - wheel.radius < ground + GROUND_TOLERANCE * wheel.radius

    return [wheel for wheel in wheels if wheel.joint.name in named or is_on_ground(wheel)]


def ground_level(wheels: list[Wheel]) -> float:
    """Return the z of the ground in the base frame: the lowest point of any wheel, or else 0."""
    return min((each.z - each.radius for each in wheels if each.radius), default=0.0)


def _turns_without_end(joint: UrdfJoint) -> bool:
    # An arm's joints can have two full turns.
    span = joint.limits.get('upper', math.inf) - joint.limits.get('lower', -math.inf)
    return joint.type == 'continuous' or span > 3 * math.tau


def _wheel(shapes: Shapes, joint: UrdfJoint, named: set[str]) -> Wheel:
    x, y, z = shapes.pose(joint.child)[:3, 3].tolist()
    points, radius = _points_of_wheel(shapes, joint.child), None
    if points.size:
        radius = float(np.hypot(points[:, 0] - x, points[:, 2] - z).max()) or None
        if abs(y) < MAX_TRAIL:
            # A joint may sit anywhere along its axle.
            y = float(points[:, 1].max() + points[:, 1].min()) / 2
    upright = (
        each
        for each in shapes.joints_above(joint.parent)
        if each.type in ('continuous', 'revolute') and abs(shapes.axis(each)[2]) > PARALLEL
    )
    swivel = next(upright, None)
    is_caster = 'caster' in f'{joint.name} {joint.child}'.lower()
    if swivel and _turns_without_end(swivel):
        is_caster |= abs(shapes.pose(swivel.child)[0, 3] - x) > MAX_TRAIL
    if joint.name in named or (swivel and swivel.name in named):
        is_caster = False
    return Wheel(joint, x, y, z, radius, swivel, is_caster)


def _points_of_wheel(shapes: Shapes, link: str) -> Array:
    for role in ('collision', 'visual'):
        with suppress(UnreadableMeshError):
            if (points := shapes.points(link, role)).size:
                return points
    return np.empty((0, 3))
