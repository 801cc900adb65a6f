"""How far a shape is from edges, and when it first touches one as it moves.

Between two poses a shape moves on an arc, as it does at a constant speed and yaw rate. The time at
which a point on an arc reaches a line or a circle is the root of a quadratic, so contact is found
exactly, however long the step and however thin the wall.
"""

import cmath
import math
from typing import TypeVar

import numpy as np

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.shapes import Box, Edges, Shape
from vehicle_sim.models.links import Pose

# In meters. Things that overlap by less than this only touch; it absorbs rounding.
TOUCH = 1e-7
# In meters: how exactly the depth of an overlap is found.
_DEPTH_RESOLUTION = 1e-6

_Placed = TypeVar('_Placed', bound=Shape | Pose)


def gaps(shape: Shape, edges: Edges) -> Array:
    """Return the distance from a shape to each edge's start or side; 0 if the edge reaches it.

    The least of them is the distance to the boundary that the edges make up. The shape's numbers
    may be arrays, with a shape for each edge.
    """
    turn = np.exp(-1j * shape.yaw)
    starts, directions = (edges.starts - (shape.x + 1j * shape.y)) * turn, edges.directions * turn
    # As [corner, edge], in a frame in which the edge runs from the origin along x.
    corners = (shape.local_corners() - starts) * directions.conj()
    to_sides = np.abs(corners - np.minimum(np.maximum(corners.real, 0), edges.lengths)).min(axis=0)
    nearest = np.minimum(shape.local_distances(starts), to_sides - shape.rounding)
    # A side of the shape meets the edge's line at x = intercept / rise².
    previous = np.concatenate([corners[-1:], corners[:-1]])
    rise = corners.imag - previous.imag
    intercept = (previous.conj() * corners).imag * rise
    crosses = (corners.imag * previous.imag < 0) & (intercept >= 0)
    crosses &= intercept <= edges.lengths * rise * rise
    return np.maximum(nearest - edges.radii, 0) * ~crosses.any(axis=0)


def distance_between(one: Shape, other: Shape) -> float:
    """Return the distance between two shapes, which is 0 if they overlap."""
    if not other.distance_to(one.x, one.y):
        return 0.0
    return float(gaps(one, other.edges()).min())


def separation(one: Box, other: Box) -> float:
    """Return a lower bound on the distance between two boxes; negative only if they overlap."""
    offset, turn = complex(other.x - one.x, other.y - one.y), other.yaw - one.yaw
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    widest = -math.inf
    for near, far in ((one, other), (other, one)):
        local = offset * cmath.rect(1, -near.yaw)
        widest = max(
            widest,
            abs(local.real) - (near.length + far.length * cos + far.width * sin) / 2,
            abs(local.imag) - (near.width + far.length * sin + far.width * cos) / 2,
        )
    return widest


def travel(start: Shape, end: Shape) -> float:
    """Return an upper bound on how far any point of the shape travels from start to end."""
    velocity, turn = _arc(start, end)
    return abs(velocity) + abs(turn) * start.radius


def part_way(start: _Placed, end: _Placed, fraction: float) -> _Placed:
    """Return the pose or shape after a fraction of the arc from `start` to `end`."""
    velocity, turn = _arc(start, end)
    half = fraction * turn / 2
    chord = fraction * velocity * cmath.rect(_sinc(half), half)
    return placed(start, start.x + chord.real, start.y + chord.imag, start.yaw + 2 * half)


def placed(shape: _Placed, x: float, y: float, yaw: float) -> _Placed:
    """Return the same shape at another pose."""
    return shape._replace(x=x, y=y, yaw=yaw)  # type: ignore[return-value]


def carried(shape: Shape, old: Shape | Pose, new: Pose) -> Shape:
    """Return where a shape is after the frame that carries it has moved to a new pose."""
    turn = new.yaw - old.yaw
    offset = complex(shape.x - old.x, shape.y - old.y) * cmath.rect(1, turn)
    return placed(shape, new.x + offset.real, new.y + offset.imag, shape.yaw + turn)


def contact_fractions(start: Shape, end: Shape, edges: Edges) -> Array:
    """For each edge, return the fraction of the move at which the shape runs into it, or infinity.

    As with `gaps`, an edge stands for its start and its side.
    """
    velocity, turn = _arc(start, end)
    center, half_turn, own = complex(start.x, start.y), turn / 2, start.edges()
    if start.rounding:
        edges = edges._replace(radii=edges.radii + start.rounding)
    corners = own.starts[:, None]
    corner_velocities = velocity + 1j * turn * (corners - center)
    # Seen from the shape, the world moves the other way.
    vertex_velocities = -velocity - 1j * turn * (edges.starts - center)
    sides = Edges(corners, own.directions[:, None], own.lengths[:, None], edges.radii)
    with np.errstate(divide='ignore', invalid='ignore', over='ignore'):
        times = np.minimum(
            _times_to_lines(corners, corner_velocities, half_turn, edges),
            _times_to_lines(edges.starts, vertex_velocities, -half_turn, sides),
        )
        if edges.radii.any():
            times = np.minimum(
                times, _times_to_circles(corners, corner_velocities, half_turn, edges)
            )
    first = times.min(axis=0)
    fractions = np.arctan(half_turn * first) / half_turn if half_turn else first
    return np.where((fractions <= 1) & (first < math.inf), fractions, math.inf)


def overlap_depth(shape: Shape, edges: Edges) -> float:
    """Return by how much a shape must be inset to be clear of the edges.

    What is then left is its core. Sweeping the core in place of the shape lets a shape that
    overlaps something back out or slide along, but never go deeper or pass through.
    """
    if not len(edges.starts) or gaps(shape, edges).min() > 0:
        return 0.0
    blocked, clear = 0.0, shape.radius
    while clear - blocked > _DEPTH_RESOLUTION:
        depth = (blocked + clear) / 2
        if gaps(shape.inset(depth), edges).min() > 0:
            clear = depth
        else:
            blocked = depth
    return clear


def _arc(start: Shape | Pose, end: Shape | Pose) -> tuple[complex, float]:
    """The velocity at the start and the yaw rate that lead to `end` in unit time."""
    turn = math.remainder(end.yaw - start.yaw, math.tau)
    chord = complex(end.x - start.x, end.y - start.y)
    return chord * cmath.rect(1 / _sinc(turn / 2), -turn / 2), turn


def _sinc(angle: float) -> float:
    return math.sin(angle) / angle if angle else 1.0


# Below, h is half the turn. A point that starts with the velocity v has moved by v s / (1 - i h s)
# at the time t, where s = tan(h t) / h. The functions return s, in which contact is a quadratic.


def _times_to_lines(points: Complexes, velocities: Complexes, h: float, lines: Edges) -> Array:
    turns = lines.directions.conj()
    places, velocities = (points - lines.starts) * turns, velocities * turns
    heights = _touching(places.imag - lines.radii)
    times = _falling_root(h * (h * heights + velocities.real), velocities.imag, heights)
    along = (places + velocities * times / (1 - 1j * h * times)).real
    on_line = (times >= 0) & (along >= -TOUCH) & (along <= lines.lengths + TOUCH)
    return np.where(on_line, times, math.inf)


def _times_to_circles(points: Complexes, velocities: Complexes, h: float, circles: Edges) -> Array:
    offsets = points - circles.starts
    distances = np.abs(offsets)
    excess = _touching(distances - circles.radii) * (distances + circles.radii)
    closing = 2 * offsets * velocities.conj()
    square = h * (h * excess + closing.imag) + abs(velocities) ** 2
    times = _falling_root(square, closing.real, excess)
    return np.where((times >= 0) & (circles.radii > 0), times, math.inf)


def _touching(heights: Array) -> Array:
    """The heights, with 0 for those that only rounding has made negative."""
    return np.where(heights < -2 * TOUCH, heights, np.maximum(heights, 0))


def _falling_root(a: Array, b: Array, c: Array) -> Array:
    """Where a s² + b s + c falls through zero, in the form that does not cancel; else NaN."""
    root = np.sqrt(b * b - 4 * a * c)
    return np.where(b < 0, 2 * c / (root - b), (b + root) / (-2 * a))
