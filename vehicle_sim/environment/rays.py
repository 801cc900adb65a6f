"""Exact ray casting. Each surface is drawn into the beams that it covers, and the nearest stays.

Marching along rays would need a compiler. Drawing takes a few dozen array operations per scan.
"""

import cmath
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers, concatenated_ranges
from vehicle_sim.environment.regions import IN_WALL
from vehicle_sim.environment.shapes import ShapeTable
from vehicle_sim.environment.walls import STRIP, Walls

# The faces that may be seen are looked up once for each square of this many cells.
TILE = STRIP // 4
CACHED_TILES = 64

# Faces are widened by this angle, so that no beam slips between two that meet in a corner.
_OVERLAP = np.array([[-1e-11], [1e-11]])
# A sensor is kept this many cells off the grid lines, where a face's distance would be zero.
_OFF_GRID = 1e-6
# The direction in which each side's faces are met. North and south are counted two turns on, so
# that they are drawn into rows of their own.
_SIDE_ANGLES = np.array([0, 4.5, 1, 5.5]) * math.pi
# How many turns of the beams those directions can span.
_TURNS_DRAWN = 5
# One over a distance that no lidar reaches.
_NOTHING = 1e-30


class Beams:
    """Evenly spread beams, counterclockwise over at most one turn. Both angles are a beam's."""

    def __init__(self, count: int, angle_min: float, angle_max: float, reach: float) -> None:
        self.count, self.angle_min, self.reach = count, angle_min, reach
        spread = angle_max - angle_min if count > 1 else 0.0
        self.directions = np.exp(1j * np.linspace(0, spread, count))
        turns = np.arange(_TURNS_DRAWN)[:, None]
        self._knot_angles = (turns * math.tau + [0, min(spread, math.tau - 1e-12)]).ravel()
        self._knot_counts = (turns * count + [1.0, count]).ravel()

    def between(self, angles: Array, first: float) -> tuple[Integers, Integers]:
        """The beams from each of `angles[0]` to each of `angles[1]`, and how many each pair has.

        The first beam points along `first`, and the numbering goes on through later turns.
        """
        passed = np.interp(angles, self._knot_angles + first, self._knot_counts, 0.0)
        starts, counts = passed.astype(np.intp)
        counts -= starts
        np.maximum(counts, 0, out=counts)
        return concatenated_ranges(starts, counts), counts


class _Tile(NamedTuple):
    depth_low_high: Array
    counts: Integers
    side_angles: Array


class WallCaster:
    """Distances to a map's walls."""

    def __init__(self, walls: Walls) -> None:
        self._walls = walls
        self._tile = lru_cache(CACHED_TILES)(self._find_tile)

    def cast(self, beams: Beams, sensor: complex, yaw: float) -> Array:
        """Each beam's distance in meters, which is exact up to the beams' reach."""
        grid, place = self._walls.grid, self._walls.to_cells(sensor)
        x, y = _off_grid(place.real), _off_grid(place.imag)
        region = self._walls.regions.at(place)
        if region == IN_WALL:
            return np.zeros(beams.count)
        tile = self._tile(x // TILE, y // TILE, beams.reach, region)
        across = (y, -x, -y, x)
        relative = np.array(((x, y, -x, -y), across, across)).repeat(tile.counts, axis=1)
        np.subtract(tile.depth_low_high, relative, out=relative)
        nearness, angles = np.reciprocal(relative[0]), relative[1:]
        angles *= nearness
        np.arctan(angles, out=angles)
        angles += tile.side_angles
        # A face that is seen from behind has its ends reversed, and so covers no beam.
        first = (yaw + beams.angle_min - grid.origin[2] + math.pi / 2) % math.tau - 2.5 * math.pi
        covered, counts = beams.between(angles, first)
        # Where an index repeats, the last value stays, and that is the nearest face's.
        drawn = np.zeros(_TURNS_DRAWN * beams.count)
        drawn[covered] = nearness.repeat(counts)
        along_x, more_x, along_y, more_y, last_y = drawn.reshape(_TURNS_DRAWN, -1)
        directions = beams.directions * cmath.rect(1, first)
        along_x += more_x
        along_x *= directions.real
        along_y += more_y
        along_y += last_y
        along_y *= directions.imag
        nearest = np.maximum(abs(along_x), abs(along_y))
        nearest += _NOTHING
        return np.divide(grid.resolution, nearest, out=nearest)

    def _find_tile(self, column: float, row: float, reach: float, region: int) -> _Tile:
        center = complex(column + 0.5, row + 0.5) * TILE
        faces = self._walls.facing(center, TILE / 2, reach / self._walls.grid.resolution, region)
        side_angles = (_SIDE_ANGLES + _OVERLAP).repeat(faces.counts, axis=1)
        return _Tile(faces.depth_low_high.astype(float), faces.counts, side_angles)


def _off_grid(coordinate: float) -> float:
    line = coordinate // 1
    return min(max(coordinate, line + _OFF_GRID), line + 1 - _OFF_GRID)


def cast_shapes(
    ranges: Array, beams: Beams, sensor: complex, yaw: float, shapes: ShapeTable
) -> None:
    """Shorten the ranges of the beams that meet a shape first. From inside one they are zero."""
    offsets = shapes.centers - sensor
    distances = abs(offsets)
    # Only the beams through a shape's bounding circle are tried. From inside it, that is all.
    half_angles = np.arcsin(shapes.radii / np.maximum(distances, shapes.radii))
    half_angles[distances <= shapes.radii] = math.pi
    half_angles += _OVERLAP[1]
    turn = cmath.rect(1, yaw + beams.angle_min)
    bearings = np.angle(offsets / turn)
    covered, counts = beams.between(
        np.array([bearings - half_angles, bearings + half_angles]), -math.tau
    )
    covered %= beams.count
    # Each pair of a beam and a shape, in the frame of the shape.
    rays = beams.directions[covered] * (turn / shapes.headings).repeat(counts)
    centers = (offsets / shapes.headings).repeat(counts)
    with np.errstate(divide='ignore', invalid='ignore'):
        entries, exits = _through_boxes(rays, centers, shapes.half_sizes.repeat(counts))
        if shapes.roundings.any():
            radii, seen = shapes.roundings.repeat(counts), centers / rays
            half_chords = np.sqrt(radii**2 - seen.imag**2)
            entries = np.where(radii > 0, seen.real - half_chords, entries)
            exits = np.where(radii > 0, seen.real + half_chords, exits)
        np.maximum(entries, 0.0, out=entries)
        hits = np.flatnonzero(entries <= exits)
    np.minimum.at(ranges, covered[hits], entries[hits])


def _through_boxes(
    rays: Complexes, centers: Complexes, half_sizes: Complexes
) -> tuple[Array, Array]:
    """Where rays from the origin enter and leave boxes that lie along the axes."""
    slopes, middles, halves = rays.view(float), centers.view(float), half_sizes.view(float)
    halves = np.copysign(halves, slopes)
    entries, exits = (middles - halves) / slopes, (middles + halves) / slopes
    return np.fmax(entries[::2], entries[1::2]), np.fmin(exits[::2], exits[1::2])
