"""Describing the outline that collides, and checking Nav2's footprint against it."""

import math
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.environment.shapes import Contour
from vehicle_sim.errors import UserError
from vehicle_sim.importing.description import Description
from vehicle_sim.importing.settings import Settings
from vehicle_sim.importing.shapes import Shapes, UnreadableMeshError
from vehicle_sim.importing.wheels import Wheel
from vehicle_sim.models import make_model
from vehicle_sim.parameters.footprint import footprint_corners
from vehicle_sim.parameters.schema import PARAMETERS, Config

# A robot is round if its outline comes within both of these of a circle about its base frame:
# a share of the radius, and a distance in meters.
ROUND_SHARE = 0.1
ROUND_DISTANCE = 0.02
# A polygon is simplified while it grows by less than this share of its size, and on until it has
# no more than this many corners. It never shrinks.
POLYGON_TOLERANCE = 0.01
MAX_CORNERS = 16
# In meters: what Nav2 adds around a footprint by default, and the rounding that is allowed.
NAV2_PADDING = 0.01
ROUNDING = 0.002

_AROUND = np.exp(1j * np.linspace(0, math.tau, 360, endpoint=False))
_CURE = '--set vehicle.radius=METERS or --set "vehicle.footprint=[[X, Y], ...]"'


class Nav2Footprint(NamedTuple):
    """What a costmap takes the robot to be.

    Attributes:
        source: Where it is set, in words.
        corners: In the base frame, as x + iy. A circle has many.
        radius: That of a circle about the base frame, or None.
        padding: What the costmap adds all around, in meters.
    """

    source: str
    corners: Complexes
    radius: float | None
    padding: float


def nav2_footprints(nodes: list[Settings], shapes: Shapes) -> list[Nav2Footprint]:
    """Return the footprint of each costmap among the nodes."""
    found = []
    for node in nodes:
        text, radius = node.text('footprint'), node.size('robot_radius')
        if 'costmap' not in node.name or not (radius or text):
            continue
        corners = _parse_polygon(text or '[]', node.source)
        if corners.size:
            radius = None
        elif radius:
            corners = radius * _AROUND
        else:
            continue
        if (frame := node.frame('robot_base_frame')) in shapes.urdf.links:
            pose = shapes.pose(frame)
            corners = complex(*pose[:2, 3]) + corners * complex(*pose[:2, 0])
            radius = radius if math.hypot(*pose[:2, 3]) < ROUNDING else None
        padding = node.number('footprint_padding')
        source = node.source.replace(node.name, node.name.rpartition('/')[2])
        found.append(
            Nav2Footprint(source, corners, radius, NAV2_PADDING if padding is None else padding)
        )
    return found


def describe_outline(
    description: Description, shapes: Shapes, wheels: list[Wheel], nav2: list[Nav2Footprint]
) -> list[Complexes]:
    """Add the outline to a description, and a fault for each footprint that does not cover it.

    Returns:
        The outline of each link that counts, as x + iy in the base frame.

    Raises:
        UserError: The URDF's shapes cannot be read, and nothing else gives an outline.
    """
    is_given = 'vehicle.radius' in description or 'vehicle.footprint' in description
    links = _body_links(description, shapes, wheels)
    lack = 'the URDF gives the body no shape'
    complaint = f"{shapes.urdf.path.name} gives the robot's body no shape; add {_CURE}"
    try:
        parts, source = _outlines_of(description, shapes, links, wheels)
    except UnreadableMeshError as error:
        parts, lack, complaint = [], str(error), f'{error}; or give the outline, with {_CURE}'
    if not parts:
        if not (is_given or nav2):
            raise UserError(complaint)
        if not is_given:
            _take_from_nav2(description, nav2, lack)
        return []
    hull = _hull(np.concatenate(parts))
    if not is_given:
        _offer_outline(description, hull, source)
    _check_footprints(description, hull, nav2)
    return parts


def _body_links(description: Description, shapes: Shapes, wheels: list[Wheel]) -> list[str]:
    """All links but those that an arm or the like moves, whose pose at zero means nothing."""
    running_gear = {each.name for w in wheels for each in shapes.joints_above(w.joint.child)}
    running_gear |= {each.name for each in shapes.joints_above(shapes.base)}
    links: list[str] = []
    moved: dict[str, list[str]] = defaultdict(list)
    for link in shapes.urdf.links:
        joints = [
            joint.name
            for joint in shapes.joints_above(link)
            if joint.type != 'fixed'
            and joint.name not in running_gear
            and 'caster' not in joint.name.lower()
        ]
        (moved[joints[-1]] if joints else links).append(link)
    for joint, names in moved.items():
        description.left_out.append(
            f'the motion of {joint}; it rests, and the outline lacks {", ".join(names):.120}'
        )
    return links


def _outlines_of(
    description: Description, shapes: Shapes, links: list[str], wheels: list[Wheel]
) -> tuple[list[Complexes], str]:
    """Each link's outline, and their source. There are none if only the wheels have shapes."""
    of_wheels = {wheel.joint.child for wheel in wheels}
    for role in ('collision', 'visual'):
        points = {link: shapes.points(link, role) for link in links}
        if any(each.size for link, each in points.items() if link not in of_wheels):
            if role == 'visual':
                description.assumptions.append(
                    'the outline follows the visual shapes, since the body has no collision shape'
                )
            parts = [_hull(each[:, 0] + 1j * each[:, 1]) for each in points.values() if each.size]
            return parts, f"the URDF's {role} shapes"
    return [], ''


def _take_from_nav2(description: Description, nav2: list[Nav2Footprint], reason: str) -> None:
    largest = max(nav2, key=lambda each: np.abs(each.corners).max())
    description.assumptions.append(
        f"the outline is Nav2's footprint in {largest.source}, which may be smaller than the "
        f'robot, since {reason}'
    )
    _offer_outline(description, _hull(largest.corners), f"Nav2's footprint in {largest.source}")


def _offer_outline(description: Description, hull: Complexes, source: str) -> None:
    radius = float(np.abs(hull).max())
    narrowest = (hull[:, None] * _AROUND.conj()).real.max(axis=0).min()
    if radius - narrowest < min(ROUND_SHARE * radius, ROUND_DISTANCE):
        description.offer('vehicle.radius', round(radius, 4), source)
        return
    if len(hull) < 3:
        raise UserError(f'{source} have no area when seen from above; add {_CURE}')
    corners = np.round(_simplified(hull), 4) + 0
    text = ', '.join(f'[{corner.real:g}, {corner.imag:g}]' for corner in corners)
    description.offer('vehicle.footprint', f'[{text}]', source)


def _hull(points: Complexes) -> Complexes:
    """The corners of the convex hull, counterclockwise. Points on one line give its two ends."""
    # SciPy 1.8 does not export QhullError, which is a RuntimeError.
    with suppress(RuntimeError, ValueError):
        return points[ConvexHull(np.column_stack([points.real, points.imag])).vertices]
    return np.sort_complex(points)[[0, -1]]


def _simplified(hull: Complexes) -> Complexes:
    """Remove edges by extending their neighbors until they meet, so the hull stays inside."""
    tolerance = POLYGON_TOLERANCE * max(np.ptp(hull.real), np.ptp(hull.imag))
    # Start from the hull's tangents in whole degrees, since a mesh's can have thousands of edges.
    reach = (hull[:, None] * _AROUND.conj()).real.max(axis=0)
    normals, contour = _AROUND, Contour(hull)
    if len(hull) <= len(_AROUND):
        normals = -1j * contour.edges.directions
        reach = (contour.edges.starts * normals.conj()).real
    while len(normals) > 3:
        # Where the neighbors of each edge meet, if they do so on the outer side.
        before, after = np.roll(normals, 1), np.roll(normals, -1)
        meet = (before.conj() * after).imag > 1e-9
        corners = _crossings(before, np.roll(reach, 1), after, np.roll(reach, -1))
        growth = np.where(
            meet, contour.signed_distances(np.where(meet, corners, 0)).clip(0), np.inf
        )
        edge = int(growth.argmin())
        if not meet[edge] or (growth[edge] > tolerance and len(normals) <= MAX_CORNERS):
            break
        normals, reach = np.delete(normals, edge), np.delete(reach, edge)
    return _crossings(normals, reach, np.roll(normals, -1), np.roll(reach, -1))


def _crossings(normal: Complexes, reach: Array, other: Complexes, other_reach: Array) -> Complexes:
    """Where pairs of lines cross. Each has a unit normal, and a distance from the origin."""
    sine = (normal.conj() * other).imag
    return 1j * (other_reach * normal - reach * other) / np.where(sine == 0, 1, sine)


def _check_footprints(
    description: Description, hull: Complexes, nav2: list[Nav2Footprint]
) -> None:
    sources_by_gap = defaultdict(list)
    for footprint in nav2:
        outside = Contour(footprint.corners).signed_distances(hull)
        if outside.max() > footprint.padding + ROUNDING:
            point = hull[outside.argmax()]
            gap = f'{outside.max():.3f} m, at x {point.real:.3f}, y {point.imag:.3f}'
            sources_by_gap[gap].append(footprint.source)
    for gap, sources in sources_by_gap.items():
        description.faults.append(
            f"Nav2's footprint in {' and '.join(sources)} is smaller than the robot, which sticks "
            f'out by {gap}'
        )


def outline_corners(config: Config) -> Complexes:
    """Return the outline that collides, as x + iy in the base frame."""
    outlines = outlines_of(model := make_model(config), model.state_type())
    return np.concatenate([each.boundary() for each in outlines])


def _parse_polygon(text: str, source: str) -> Complexes:
    corners = footprint_corners(
        PARAMETERS['vehicle.footprint'].convert(f'footprint of {source}', text)
    )
    return np.array([complex(*corner) for corner in corners])
