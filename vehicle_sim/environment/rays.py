"""Exact ray casting. Each surface is drawn into the beams that it covers, and the nearest stays.

Marching along rays would need a compiler. Drawing takes a few dozen array operations per scan.
"""

import cmath
import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers, concatenated_ranges
from vehicle_sim.environment.regions import IN_WALL, OUTSIDE
from vehicle_sim.environment.shapes import ShapeTable
from vehicle_sim.environment.sight import Sight
from vehicle_sim.environment.walls import STRIP, Walls

# The faces that may be seen are looked up once for each square of this many cells.
TILE = STRIP // 2
CACHED_TILES = 64
_CACHED_REGIONS = 4

# Faces are widened by this angle, so that no beam slips between two that meet in a corner.
_OVERLAP = np.array([[-1e-11], [1e-11]])
_BOTH_WAYS = np.array([[-1.0], [1.0]])
# A sensor is kept this many cells off the grid lines, where a face's distance would be zero.
_OFF_GRID = 1e-6
# Faces that are met looking north or south have this added to their angles. That draws them into
# beams of their own, apart from those met looking east or west.
_LATER = 3 * math.tau
# For each side: the direction in which its faces are met, and that direction's sign on its axis.
_SIDE_ANGLES = np.array([0, math.pi / 2 + _LATER, math.pi, 3 * math.pi / 2 + _LATER])
_SIDE_SIGNS = np.array([1.0, 1.0, -1.0, -1.0])
# Faces are drawn as one over their distance. A beam that meets none gets this, which is no zero.
_NOTHING = 1e-30


class Beams:
    """Evenly spread beams, counterclockwise over at most one turn. Both angles are a beam's."""

    def __init__(self, count: int, angle_min: float, angle_max: float, reach: float) -> None:
        self.count, self.angle_min, self.reach = count, angle_min, reach
        # Angles that were rounded, such as ±3.1416, may span a little more than a turn.
        self._spread = min(angle_max - angle_min, math.tau - 1e-12) if count > 1 else 0.0
        self.directions = np.exp(1j * np.linspace(0, self._spread, count))
        self._passed = (np.arange(4)[:, None] * count + [1.0, count]).ravel()

    def between(self, angles: Array, first: float, later: float) -> tuple[Integers, Integers]:
        """The beams from each of `angles[0]` to each of `angles[1]`, and how many each pair has.

        The beams are numbered on through two turns that start at the angle `first`, and through
        two more that start at `later`.
        """
        spread, second, last = self._spread, first + math.tau, later + math.tau
        ends = (
            first,
            first + spread,
            second,
            second + spread,
            later,
            later + spread,
            last,
            last + spread,
        )
        passed = np.interp(angles, ends, self._passed, 0.0).astype(np.intp)
        starts = passed[0]
        counts = np.maximum(passed[1] - starts, 0)
        return concatenated_ranges(starts, counts), counts


class _Tile(NamedTuple):
    """Faces as `Walls.facing` gives them, but with the signs of the map's axes."""

    depth_low_high: Array
    # The size of each side's group, in each of the three rows.
    counts: Integers
    side_angles: Array


class WallCaster:
    """Distances to a map's walls."""

    def __init__(self, walls: Walls) -> None:
        self._walls = walls
        self._tile = lru_cache(CACHED_TILES)(self._find_tile)
        self._sight = lru_cache(_CACHED_REGIONS)(partial(Sight, walls.regions))

    def cast(self, beams: Beams, sensor: complex, yaw: float) -> Array:
        """Each beam's distance in meters, which is exact up to the beams' reach."""
        grid, place = self._walls.grid, self._walls.to_cells(sensor)
        x, y = _off_grid(place.real), _off_grid(place.imag)
        region = self._walls.regions.at(place)
        if region == IN_WALL:
            return np.zeros(beams.count)
        tile = self._tile(x // TILE, y // TILE, beams.reach, region)
        relative = np.array((x, y, x, y) + (y, -x) * 4).repeat(tile.counts).reshape(3, -1)
        np.subtract(tile.depth_low_high, relative, relative)
        nearness, angles = np.reciprocal(relative[0]), relative[1:]
        angles *= nearness
        np.arctan(angles, angles)
        angles += tile.side_angles
        # A face that is seen from behind has its ends reversed, and so covers no beam.
        first = (yaw + beams.angle_min - grid.origin[2] + math.pi / 2) % math.tau - 2.5 * math.pi
        covered, counts = beams.between(angles, first, first % math.tau - math.tau + _LATER)
        # Where an index repeats, the last value stays, and that is the nearest face's.
        count = beams.count
        drawn = np.zeros(4 * count)
        drawn[covered] = nearness.repeat(counts)
        directions = beams.directions * cmath.rect(1, first)
        nearest = drawn[:count] + drawn[count : 2 * count]
        along_y = drawn[2 * count : 3 * count] + drawn[3 * count :]
        nearest *= directions.real
        along_y *= directions.imag
        np.maximum(nearest, along_y, out=nearest)
        nearest += _NOTHING
        return np.divide(grid.resolution, nearest, out=nearest)

    def _find_tile(self, column: float, row: float, reach: float, region: int) -> _Tile:
        center = complex(column + 0.5, row + 0.5) * TILE
        faces = self._walls.facing(center, TILE / 2, reach / self._walls.grid.resolution, region)
        if region != OUTSIDE:
            faces = self._sight(region).unhidden(faces, center, TILE / 2)
        side_angles = (_SIDE_ANGLES + _OVERLAP).repeat(faces.counts, axis=1)
        signed = faces.depth_low_high * _SIDE_SIGNS.repeat(faces.counts)
        return _Tile(signed, np.concatenate([faces.counts] * 3), side_angles)


def _off_grid(coordinate: float) -> float:
    part = coordinate % 1
    if _OFF_GRID < part < 1 - _OFF_GRID:
        return coordinate
    return coordinate // 1 + min(max(part, _OFF_GRID), 1 - _OFF_GRID)


def cast_shapes(
    ranges: Array, beams: Beams, sensor: complex, yaw: float, shapes: ShapeTable
) -> None:
    """Shorten the ranges of the beams that meet a shape first. From inside one they are zero."""
    # In a frame in which the first beam runs along x.
    turn_back = cmath.rect(1, -yaw - beams.angle_min)
    offsets = (shapes.centers - sensor) * turn_back
    distances = abs(offsets)
    # Only the beams through a shape's bounding circle are tried. From inside it, that is all.
    half_angles = np.arcsin(shapes.radii / np.maximum(distances, shapes.radii))
    half_angles[distances <= shapes.radii] = math.pi
    bearings = np.arctan2(offsets.imag, offsets.real)
    sectors = half_angles * _BOTH_WAYS + (bearings + _OVERLAP)
    covered, counts = beams.between(sectors, -math.tau, _LATER)
    covered %= beams.count
    # From here on, there is an entry for each pair of a beam and a shape.
    rays, circles = beams.directions[covered], np.count_nonzero(shapes.roundings)
    with np.errstate(divide='ignore', invalid='ignore'):
        if circles:
            radii = shapes.roundings.repeat(counts)
            entries, exits = _through_circles(rays, offsets.repeat(counts), radii)
        if circles < len(counts):
            # Each box is taken in its own frame.
            into_boxes = (shapes.headings * turn_back).conj()
            centers, halves = (
                (offsets * into_boxes).repeat(counts),
                shapes.half_sizes.repeat(counts),
            )
            of_boxes = _through_boxes(rays * into_boxes.repeat(counts), centers, halves)
            entries, exits = (
                np.where(radii > 0, (entries, exits), of_boxes) if circles else of_boxes
            )
        np.maximum(entries, 0.0, out=entries)
        is_hit = entries <= exits
    np.minimum.at(ranges, covered[is_hit], entries[is_hit])


def _through_circles(rays: Complexes, centers: Complexes, radii: Array) -> tuple[Array, Array]:
    """Where rays from the origin enter and leave circles, or NaN if they miss."""
    seen = centers * rays.conj()
    along, aside = seen.real, seen.imag
    half_chords = np.sqrt(radii * radii - aside * aside)
    return along - half_chords, along + half_chords


def _through_boxes(
    rays: Complexes, centers: Complexes, half_sizes: Complexes
) -> tuple[Array, Array]:
    """Where rays from the origin enter and leave boxes that lie along the axes."""
    slopes, middles, halves = rays.view(float), centers.view(float), half_sizes.view(float)
    halves = np.copysign(halves, slopes)
    entries, exits = (middles - halves) / slopes, (middles + halves) / slopes
    return np.fmax(entries[::2], entries[1::2]), np.fmin(exits[::2], exits[1::2])
