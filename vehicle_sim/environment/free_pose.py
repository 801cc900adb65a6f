"""A pose to suggest to a user whose vehicle starts inside something."""

import cmath
import math
from collections.abc import Iterator

from vehicle_sim.environment.contact import carried
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.shapes import Outlines
from vehicle_sim.formats.map_files import FREE
from vehicle_sim.models.links import Pose

# The clearance of the suggested pose, as a share of the vehicle's width.
MARGIN = 0.15
# Each ring of places that is tried is this many times as wide as the one before.
RING_GROWTH = 1.25
RINGS = 80
BEARINGS = 16
# Mapped free space is preferred to unknown space up to this many rings farther out.
RINGS_FOR_MAPPED_SPACE = 12
DECIMALS = 2


def free_pose_near(environment: Environment, pose: Pose, outlines: Outlines) -> Pose | None:
    """Return a pose in round numbers near `pose`, at which the vehicle is clear, or None.

    `outlines` are the vehicle's at `pose`.
    """
    margin = MARGIN * min(shape.bounding_box().width for shape in outlines)
    walls, unmapped, last_ring = environment.walls, None, RINGS
    for ring, candidate in _candidates(pose, margin):
        if ring > last_ring:
            break
        mapped = not walls or walls.cell_at(complex(candidate.x, candidate.y)) == FREE
        if unmapped and not mapped:
            continue
        moved = [carried(shape, pose, candidate) for shape in outlines]
        if environment.clearance(moved, margin) >= margin:
            if mapped:
                return candidate
            unmapped, last_ring = candidate, ring + RINGS_FOR_MAPPED_SPACE
    return unmapped


def _candidates(pose: Pose, first_radius: float) -> Iterator[tuple[int, Pose]]:
    for ring in range(RINGS):
        radius = first_radius * RING_GROWTH**ring
        for turn in (0.0, math.pi / 2):
            for bearing in range(BEARINGS):
                offset = cmath.rect(radius, bearing * math.tau / BEARINGS)
                exact = pose.x + offset.real, pose.y + offset.imag, pose.yaw + turn
                yield ring, Pose._make(round(number, DECIMALS) + 0.0 for number in exact)
