"""Boxes, circles and polygons: obstacles, zones and the outlines of vehicles.

All are placed by a point inside them, (x, y), and a yaw. "Local" coordinates are measured from
that point along that yaw. Points in the plane are complex numbers, x + iy, in meters.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers

# A box's corners and the directions of its edges, clockwise from the front left.
_CORNER_X, _CORNER_Y = np.array([1, 1, -1, -1]), np.array([1j, -1j, -1j, 1j])
_DIRECTIONS = np.array([-1j, -1, 1j, 1])
_UNIT_CIRCLE = np.exp(-1j * np.linspace(0, math.tau, 48, endpoint=False))
# In meters: the half size that an inset leaves at least.
_SMALLEST = 1e-7
# In meters: by how much a polygon's sides overlap at a corner, so that no beam slips through.
_SIDE_OVERLAP = 1e-9


class Edges(NamedTuple):
    """The boundaries of solid things, with the open side on their left.

    Every vertex is the start of an edge. A circle is an edge with a radius and no length.
    """

    starts: Complexes
    directions: Complexes
    lengths: Array
    radii: Array

    def distances_to(self, points: Complexes) -> Array:
        """Return the distance from each point to each edge, as [..., edge]."""
        seen = (points[..., None] - self.starts) * self.directions.conj()
        return np.abs(np.abs(seen - seen.real.clip(0, self.lengths)) - self.radii)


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

    @property
    def rounding(self) -> float:
        """How far the shape reaches beyond its corners."""
        return 0.0

    def distance_to(self, x: float, y: float) -> float:
        """Return the distance to a point, which is 0 inside."""
        local = complex(x - self.x, y - self.y) * cmath.rect(1, -self.yaw)
        ahead, aside = abs(local.real) - self.length / 2, abs(local.imag) - self.width / 2
        return math.hypot(ahead if ahead > 0 else 0.0, aside if aside > 0 else 0.0)

    def local_distances(self, points: Complexes) -> Array:
        """Return the distance to each point, which is given in local coordinates."""
        return np.hypot(
            np.maximum(abs(points.real) - self.length / 2, 0),
            np.maximum(abs(points.imag) - self.width / 2, 0),
        )

    def local_corners(self) -> Complexes:
        """Return the corners as a column, or as [corner, box] if the sizes are arrays."""
        return _CORNER_X[:, None] * (self.length / 2) + _CORNER_Y[:, None] * (self.width / 2)

    def boundary(self) -> Complexes:
        """Return its corners in the map frame, clockwise."""
        local = _CORNER_X * self.length + _CORNER_Y * self.width
        return complex(self.x, self.y) + local * cmath.rect(0.5, self.yaw)

    def edges(self) -> Edges:
        """Return its four sides."""
        return Edges(
            starts=self.boundary(),
            directions=_DIRECTIONS * cmath.rect(1, self.yaw),
            lengths=np.array([self.width, self.length] * 2),
            radii=np.zeros(4),
        )

    def bounding_box(self) -> 'Box':
        """Return a box with the same center and yaw that holds the shape."""
        return self

    def inset(self, depth: float) -> 'Box':
        """Return it with each side moved inward by a depth, as far as the center."""
        length, width = (2 * _inset(size / 2, depth) for size in (self.length, self.width))
        return Box(self.x, self.y, self.yaw, length, width)


class Circle(NamedTuple):
    """A disk. Its methods are those of Box."""

    x: float
    y: float
    radius: float
    yaw: float = 0.0

    @property
    def rounding(self) -> float:
        """A circle has one corner, its center, and reaches this far beyond it."""
        return self.radius

    def distance_to(self, x: float, y: float) -> float:
        """Return the distance to a point, which is 0 inside."""
        return max(math.hypot(x - self.x, y - self.y) - self.radius, 0.0)

    def local_distances(self, points: Complexes) -> Array:
        """Return the distance to each point, which is given in local coordinates."""
        return np.maximum(np.abs(points) - self.radius, 0)

    def local_corners(self) -> Complexes:
        """Return its center, as a column."""
        return np.zeros((1, 1), complex)

    def boundary(self) -> Complexes:
        """Return enough points on it to draw it, clockwise in the map frame."""
        return complex(self.x, self.y) + self.radius * _UNIT_CIRCLE

    def edges(self) -> Edges:
        """Return it as one edge."""
        center = np.array([complex(self.x, self.y)])
        return Edges(center, np.ones(1, complex), np.zeros(1), np.array([self.radius]))

    def bounding_box(self) -> Box:
        """Return the square around it."""
        return Box(self.x, self.y, self.yaw, 2 * self.radius, 2 * self.radius)

    def inset(self, depth: float) -> 'Circle':
        """Return it with a radius that is smaller by a depth."""
        return self._replace(radius=_inset(self.radius, depth))


class Contour:
    """The sides of a simple polygon. To collide, its corners must run clockwise."""

    def __init__(self, corners: Complexes) -> None:
        sides = np.roll(corners, -1) - corners
        self.edges = Edges(corners, sides / abs(sides), abs(sides), np.zeros(len(corners)))
        self.radius = float(abs(corners).max())
        self.half_length = float(abs(corners.real).max())
        self.half_width = float(abs(corners.imag).max())

    def signed_distances(self, points: Complexes) -> Array:
        """Return the distance from each point to the nearest side, which is negative inside."""
        to_starts = self.edges.starts - points[..., None]
        to_ends = to_starts + self.edges.directions * self.edges.lengths
        # Seen from inside, the sides add up to a whole turn, and from outside to none.
        is_inside = abs(np.angle(to_starts * to_ends.conj()).sum(axis=-1)) > math.pi
        return self.edges.distances_to(points).min(axis=-1) * np.where(is_inside, -1, 1)

    def innermost_point(self) -> complex:
        """Return a point inside it that is about as far from the sides as any."""
        corners = self.edges.starts
        xs, ys = (np.linspace(each.min(), each.max(), 15) for each in (corners.real, corners.imag))
        # However thin a polygon is, the middle of some three corners in a row lies inside it.
        middles = (np.roll(corners, 1) + corners + np.roll(corners, -1)) / 3
        points = np.append(xs + 1j * ys[:, None], middles)
        off_center = abs(points - complex(xs.mean(), ys.mean()))
        return complex(points[np.argmin(self.signed_distances(points) + 1e-6 * off_center)])


class Polygon(NamedTuple):
    """A simple polygon, whose contour is in local coordinates. Its methods are those of Box."""

    x: float
    y: float
    yaw: float
    contour: Contour

    @property
    def radius(self) -> float:
        """From (x, y) to the farthest corner."""
        return self.contour.radius

    @property
    def rounding(self) -> float:
        """How far the shape reaches beyond its corners."""
        return 0.0

    def distance_to(self, x: float, y: float) -> float:
        """Return the distance to a point, which is 0 inside."""
        local = complex(x - self.x, y - self.y) * cmath.rect(1, -self.yaw)
        return float(self.local_distances(np.array(local)))

    def local_distances(self, points: Complexes) -> Array:
        """Return the distance to each point, which is given in local coordinates."""
        return np.maximum(self.contour.signed_distances(points), 0)

    def local_corners(self) -> Complexes:
        """Return the corners as a column."""
        return self.contour.edges.starts[:, None]

    def boundary(self) -> Complexes:
        """Return its corners in the map frame, clockwise."""
        return complex(self.x, self.y) + self.contour.edges.starts * cmath.rect(1, self.yaw)

    def edges(self) -> Edges:
        """Return its sides."""
        _, directions, lengths, radii = self.contour.edges
        return Edges(self.boundary(), directions * cmath.rect(1, self.yaw), lengths, radii)

    def bounding_box(self) -> Box:
        """Return a box with the same center and yaw that holds it."""
        contour = self.contour
        return Box(self.x, self.y, self.yaw, 2 * contour.half_length, 2 * contour.half_width)

    def inset(self, depth: float) -> 'Polygon':
        """Return it scaled about (x, y), as much as an inset scales its bounding box."""
        contour, corners = self.contour, self.contour.edges.starts
        along = _inset(contour.half_length, depth) / contour.half_length
        across = _inset(contour.half_width, depth) / contour.half_width
        return self._replace(contour=Contour(corners.real * along + 1j * corners.imag * across))


Shape = Box | Circle | Polygon
# All that one vehicle covers on the ground.
Outlines = Sequence[Shape]


class ShapeTable(NamedTuple):
    """Many boxes and circles in arrays. A circle has no half size, and a box has no rounding."""

    centers: Complexes
    headings: Complexes
    half_sizes: Complexes
    roundings: Array
    # Of a circle that holds each shape.
    radii: Array

    @classmethod
    def of(cls, shapes: Iterable[Shape]) -> 'ShapeTable':
        """Make a table. A polygon takes a row for each side, as a box with no width."""
        rows: list[tuple[float, ...]] = []
        for shape in shapes:
            if isinstance(shape, Box):
                rows.append((*shape, 0.0))
            elif isinstance(shape, Circle):
                rows.append((shape.x, shape.y, 0.0, 0.0, 0.0, shape.radius))
            else:
                starts, directions, lengths, zeros = shape.edges()
                middles = starts + directions * lengths / 2
                sides = middles.real, middles.imag, np.angle(directions), lengths + _SIDE_OVERLAP
                rows += np.column_stack([*sides, zeros, zeros]).tolist()
        x, y, yaw, length, width, roundings = np.array(rows, float).reshape(-1, 6).T
        half_sizes = (length + 1j * width) / 2
        return cls(
            x + 1j * y, np.exp(1j * yaw), half_sizes, roundings, abs(half_sizes) + roundings
        )

    @classmethod
    def joined(cls, tables: Sequence['ShapeTable']) -> 'ShapeTable':
        """Make one table of the rows of several."""
        if len(tables) == 1:
            return tables[0]
        return cls._make(map(np.concatenate, zip(*tables, strict=True)))

    def near(self, point: complex, reach: float) -> Integers:
        """Return the indices of at least the shapes within reach of a point."""
        return (abs(self.centers - point) <= self.radii + reach).nonzero()[0]

    def select(self, indices: Integers) -> 'ShapeTable':
        """Return a table of only these rows."""
        return ShapeTable._make([column[indices] for column in self])

    def within_reach(self, point: complex, reach: float) -> list['ShapeTable']:
        """Return a table of at least the shapes within reach of a point, if there are any."""
        near = self.near(point, reach)
        # Selecting costs more than a few shapes too many do.
        return (
            [self if 2 * len(near) > len(self.radii) else self.select(near)] if len(near) else []
        )

    def margins(self, points: Complexes) -> Array:
        """Return lower bounds on the distance to each shape: [point, shape], negative inside."""
        local = (points[..., None] - self.centers) / self.headings
        along, across = np.abs(local.real), np.abs(local.imag)
        to_boxes = np.maximum(along - self.half_sizes.real, across - self.half_sizes.imag)
        return np.where(self.roundings > 0, np.abs(local) - self.roundings, to_boxes)

    def edges(self) -> Edges:
        """Return four edges for each shape, in its order."""
        half, headings = self.half_sizes[:, None], self.headings[:, None]
        corners = (_CORNER_X * half.real + _CORNER_Y * half.imag) * headings
        return Edges(
            starts=(self.centers[:, None] + corners).ravel(),
            directions=(_DIRECTIONS * headings).ravel(),
            lengths=2 * np.hstack([half.imag, half.real] * 2).ravel(),
            radii=self.roundings.repeat(4),
        )


def _inset(half_size: float, depth: float) -> float:
    return max(half_size - depth, _SMALLEST)
