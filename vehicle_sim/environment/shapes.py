"""Boxes and circles: obstacles, zones and the outlines of vehicles."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers

# A box's corners and the directions of its edges, clockwise from the front left.
_CORNER_X, _CORNER_Y = np.array([1, 1, -1, -1]), np.array([1j, -1j, -1j, 1j])
_DIRECTIONS = np.array([-1j, -1, 1j, 1])


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float


class Box(NamedTuple):
    """A rectangle, placed by its center. Its length lies along its yaw."""

    x: float
    y: float
    yaw: float
    length: float
    width: float

    @property
    def radius(self) -> float:
        """From the center to a corner."""
        return math.hypot(self.length, self.width) / 2

    def distance_to(self, x: float, y: float) -> float:
        """It is 0 inside."""
        local = complex(x - self.x, y - self.y) * cmath.rect(1, -self.yaw)
        ahead, aside = abs(local.real) - self.length / 2, abs(local.imag) - self.width / 2
        return math.hypot(ahead if ahead > 0 else 0.0, aside if aside > 0 else 0.0)

    def corners(self) -> Complexes:
        local = _CORNER_X * self.length + _CORNER_Y * self.width
        return complex(self.x, self.y) + local * cmath.rect(0.5, self.yaw)

    def edges(self) -> 'Edges':
        return Edges(
            starts=self.corners(),
            directions=_DIRECTIONS * cmath.rect(1, self.yaw),
            lengths=np.array([self.width, self.length] * 2),
            radii=np.zeros(4),
        )


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    def distance_to(self, x: float, y: float) -> float:
        return max(math.hypot(x - self.x, y - self.y) - self.radius, 0.0)


Shape = Box | Circle


class Edges(NamedTuple):
    """The boundaries of solid things, with the open side on their left.

    Every vertex is the start of an edge. A circle is an edge with a radius and no length.
    """

    starts: Complexes
    directions: Complexes
    lengths: Array
    radii: Array


class ShapeTable(NamedTuple):
    """Many shapes in arrays. A circle has no half size, and a box has no rounding."""

    centers: Complexes
    headings: Complexes
    half_sizes: Complexes
    roundings: Array
    radii: Array

    @classmethod
    def of(cls, shapes: Sequence[Shape]) -> 'ShapeTable':
        rows = [
            (*shape, 0.0) if isinstance(shape, Box) else (*shape[:2], 0.0, 0.0, 0.0, shape.radius)
            for shape in shapes
        ]
        x, y, yaw, length, width, roundings = np.array(rows, float).reshape(-1, 6).T
        half_sizes = (length + 1j * width) / 2
        return cls(
            x + 1j * y, np.exp(1j * yaw), half_sizes, roundings, abs(half_sizes) + roundings
        )

    def near(self, point: complex, reach: float) -> Integers:
        """The indices of at least the shapes within reach of a point."""
        return np.flatnonzero(abs(self.centers - point) <= self.radii + reach)

    def select(self, indices: Integers) -> 'ShapeTable':
        return ShapeTable._make(column[indices] for column in self)

    def margins(self, points: Complexes) -> Array:
        """[point, shape]: at most the distance to the shape's boundary, and negative inside."""
        local = (points[..., None] - self.centers) / self.headings
        along, across = np.abs(local.real), np.abs(local.imag)
        to_boxes = np.maximum(along - self.half_sizes.real, across - self.half_sizes.imag)
        return np.where(self.roundings > 0, np.abs(local) - self.roundings, to_boxes)

    def edges(self) -> Edges:
        """Four for each shape, in its order."""
        half, headings = self.half_sizes[:, None], self.headings[:, None]
        corners = (_CORNER_X * half.real + _CORNER_Y * half.imag) * headings
        return Edges(
            starts=(self.centers[:, None] + corners).ravel(),
            directions=(_DIRECTIONS * headings).ravel(),
            lengths=2 * np.hstack([half.imag, half.real] * 2).ravel(),
            radii=self.roundings.repeat(4),
        )
