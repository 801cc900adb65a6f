"""How far a box is from edges, and when it first touches one as it moves.

Between two poses a box moves on an arc, as it does at a constant speed and yaw rate. The time at
which a point on an arc reaches a line or a circle is the root of a quadratic, so contact is found
exactly, however long the step and however thin the wall.
"""

import cmath
import math
from typing import TypeVar

import numpy as np

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.shapes import Box, Edges, Pose

# In meters. Things that overlap by less than this only touch; it absorbs rounding.
TOUCH = 1e-7

_Placed = TypeVar('_Placed', Box, Pose)

# The corners of a box, as a column.
_AHEAD, _LEFT = np.array([[1], [1], [-1], [-1]]), np.array([[1j], [-1j], [-1j], [1j]])


def gaps(box: Box, edges: Edges) -> Array:
    """The distance from the box to each edge's start or side, or 0 if the edge reaches into it.

    The least of them is the distance to the boundary that the edges make up. The box's fields may
    be arrays, with a box for each edge.
    """
    turn = np.exp(-1j * box.yaw)
    starts, directions = (edges.starts - (box.x + 1j * box.y)) * turn, edges.directions * turn
    half_length, half_width = box.length / 2, box.width / 2
    to_starts = np.hypot(
        np.maximum(abs(starts.real) - half_length, 0),
        np.maximum(abs(starts.imag) - half_width, 0),
    )
    corners = (_AHEAD * half_length + _LEFT * half_width - starts) * directions.conj()
    beside = corners.imag
    to_sides = np.abs(corners - np.minimum(np.maximum(corners.real, 0), edges.lengths)).min(axis=0)
    halves = directions * (edges.lengths / 2)
    middles = starts + halves
    crossing = (
        (abs(middles.real) <= half_length + abs(halves.real))
        & (abs(middles.imag) <= half_width + abs(halves.imag))
        & (beside.min(axis=0) * beside.max(axis=0) <= 0)
    )
    return np.maximum(np.minimum(to_starts, to_sides) - edges.radii, 0) * ~crossing


def separation(one: Box, other: Box) -> float:
    """At most the distance between two boxes, and negative only if they overlap."""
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


def travel(start: Box, end: Box) -> float:
    """At least the length of the way of any of the box's points."""
    velocity, turn = _arc(start, end)
    return abs(velocity) + abs(turn) * start.radius


def part_way(start: _Placed, end: _Placed, fraction: float) -> _Placed:
    """The pose after a fraction of the arc from `start` to `end`."""
    velocity, turn = _arc(start, end)
    half = fraction * turn / 2
    chord = fraction * velocity * cmath.rect(_sinc(half), half)
    return start._replace(x=start.x + chord.real, y=start.y + chord.imag, yaw=start.yaw + 2 * half)


def contact_fractions(start: Box, end: Box, edges: Edges) -> Array:
    """For each edge, the fraction of the move at which the box runs into it, or infinity.

    As with `gaps`, an edge stands for its start and its side.
    """
    velocity, turn = _arc(start, end)
    center, half_turn, own = complex(start.x, start.y), turn / 2, start.edges()
    corners = own.starts[:, None]
    corner_velocities = velocity + 1j * turn * (corners - center)
    # Seen from the box, the world moves the other way.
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


def _arc(start: _Placed, end: _Placed) -> tuple[complex, float]:
    """The velocity at the start and the yaw rate that lead to `end` in unit time."""
    turn = math.remainder(end.yaw - start.yaw, math.tau)
    chord = complex(end.x - start.x, end.y - start.y)
    return chord * cmath.rect(1 / _sinc(turn / 2), -turn / 2), turn


def _sinc(angle: float) -> float:
    return math.sin(angle) / angle if angle else 1.0


# Below, a point that starts with the velocity v and turns by 2h in unit time has moved by
# v s / (1 - i h s) at the "time" s = tan(h t) / h.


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
    return np.where(heights < -2 * TOUCH, heights, np.maximum(heights, 0))


def _falling_root(a: Array, b: Array, c: Array) -> Array:
    """Where a s² + b s + c falls through zero, in the form that does not cancel; else NaN."""
    root = np.sqrt(b * b - 4 * a * c)
    return np.where(b < 0, 2 * c / (root - b), (b + root) / (-2 * a))
