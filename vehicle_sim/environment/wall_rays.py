"""Exact distances to a map's walls. Each face is drawn into the beams that it covers, far to near.

Marching along rays would need a compiler. Drawing takes two dozen array operations, which the
sensors of a batch share.
"""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers
from vehicle_sim.environment.rays import OVERLAP, Beams
from vehicle_sim.environment.regions import IN_WALL, OUTSIDE
from vehicle_sim.environment.sight import Sight
from vehicle_sim.environment.walls import STRIP, Walls

# The faces that may be seen are looked up once for each square of this many cells.
_TILE = STRIP // 2
# Enough for a whole lap of a long race track. With fewer, each lap would look all up again.
_CACHED_TILES = 384
_CACHED_REGIONS = 4
# The arrays of more sensors than this no longer fit into the processor's cache.
_SENSORS_AT_ONCE = 8

# A sensor is kept this many cells off the grid lines, where a face's distance would be zero.
_OFF_GRID = 1e-6
# Faces that are met looking north or south have this added to their angles. That draws them into
# beams of their own, apart from those met looking east or west.
_SECOND_AXIS = 2 * math.tau
# In the same way, each further sensor's angles lie this far beyond those of the one before.
_NEXT_SENSOR = 2 * _SECOND_AXIS
# For each side: the sign, on its axis, of the direction in which its faces are met.
_SIDE_SIGNS = np.array([1.0, 1.0, -1.0, -1.0])
# Faces are drawn as one over their distance. A beam that meets none gets this, which is no zero.
_NOTHING = np.array(1e-30)
_QUARTER_TURN = math.pi / 2

# The faces, counts and viewpoints for `_draw`, and the direction of the first beam.
_Seen = tuple[Array, Integers, tuple[float, ...], complex]


class WallCaster:
    """Casts the beams of one sensor or of many at a map's walls."""

    def __init__(self, walls: Walls) -> None:
        self._walls = walls
        self._resolution = np.array(walls.grid.resolution)
        self._sight = lru_cache(_CACHED_REGIONS)(partial(Sight, walls.regions))
        self._cache_size = _CACHED_TILES
        self._tile = lru_cache(_CACHED_TILES)(self._find_tile)

    def cast(self, beams: Beams, poses: Sequence[Sequence[float]]) -> Array:
        """Return each beam's distance in meters, as [sensor, beam]. It is exact up to the reach.

        Args:
            beams: Their directions and their reach.
            poses: Each sensor's x, y and yaw. One that is inside a wall measures zero.
        """
        if len(poses) == 1 and (alone := self._faces_seen(beams, poses[0], 0.0)):
            faces, counts, viewpoints, heading = alone
            return self._draw(beams, faces, counts, viewpoints, beams.directions * heading)
        if len(poses) > self._cache_size:
            # Each vehicle of a batch may be on a tile of its own.
            self._cache_size = 2 * len(poses)
            self._tile = lru_cache(self._cache_size)(self._find_tile)
        ranges = np.zeros((len(poses), beams.count))
        for start in range(0, len(poses), _SENSORS_AT_ONCE):
            seen: dict[int, _Seen] = {}
            for index, pose in enumerate(poses[start : start + _SENSORS_AT_ONCE], start):
                if found := self._faces_seen(beams, pose, len(seen) * _NEXT_SENSOR):
                    seen[index] = found
            if seen:
                tiles, sizes, views, headings = zip(*seen.values(), strict=True)
                directions = np.multiply.outer(headings, beams.directions).ravel()
                joined = np.concatenate(tiles, axis=1), np.concatenate(sizes), sum(views, ())
                ranges[list(seen)] = self._draw(beams, *joined, directions)
        return ranges

    def _faces_seen(self, beams: Beams, pose: Sequence[float], shift: float) -> _Seen | None:
        """Return what `_draw` needs of a sensor, with its angles shifted. In a wall it is None."""
        walls, (x, y, yaw) = self._walls, pose
        place = walls.to_cells(complex(x, y))
        region = walls.regions.at(place)
        if region == IN_WALL:
            return None
        x, y = _off_grid(place.real), _off_grid(place.imag)
        faces, counts = self._tile(x // _TILE, y // _TILE, beams.reach, region)
        # Whole turns go first, or the rounding of a huge yaw would open gaps between the sides.
        first_beam = math.fmod(yaw, math.tau) + beams.angle_min - walls.grid.origin[2]
        # Counted from the first beam, such that all faces of an axis lie within two turns.
        east = (-_QUARTER_TURN - first_beam) % math.tau + _QUARTER_TURN + shift
        north = -first_beam % math.tau + _QUARTER_TURN + _SECOND_AXIS + shift
        west, south = east + math.pi, north + math.pi
        viewpoints = (
            *(x, y, y, east - OVERLAP, east + OVERLAP),
            *(y, -x, -x, north - OVERLAP, north + OVERLAP),
            *(x, y, y, west - OVERLAP, west + OVERLAP),
            *(y, -x, -x, south - OVERLAP, south + OVERLAP),
        )
        return faces, counts, viewpoints, cmath.rect(1, first_beam)

    def _draw(
        self,
        beams: Beams,
        faces: Array,
        counts: Integers,
        viewpoints: Sequence[float],
        directions: Complexes,
    ) -> Array:
        """Return each beam's distance to the nearest face, as [sensor, beam].

        Args:
            beams: Of each sensor.
            faces: Their depth, low and high, in a group for each sensor and side.
            counts: The size of each group.
            viewpoints: Five numbers for each group. Three place the sensor as a face is placed.
                Two are the direction in which the side is met, for a face's low and high end.
            directions: Of all beams, along the map's axes.
        """
        views = np.array(viewpoints).reshape(-1, 5).T.repeat(counts, 1)
        offsets = np.subtract(faces, views[:3], views[:3])
        nearness, angles = np.reciprocal(offsets[0]), offsets[1:]
        angles *= nearness
        np.arctan(angles, angles)
        angles += views[3:]
        # A face that is seen from behind has its ends reversed, and so covers no beam.
        covered, visible, widths = beams.between(angles, turns=len(counts))
        # Each beam has a slot for each axis. Where a slot repeats, the nearest face's value stays.
        drawn = np.zeros(2 * len(directions))
        drawn[_slots(beams.count, len(drawn))[covered]] = nearness[visible].repeat(widths)
        drawn *= directions.view(float)
        nearest = np.maximum(drawn[::2], drawn[1::2])
        nearest += _NOTHING
        return np.divide(self._resolution, nearest, nearest).reshape(-1, beams.count)

    def _find_tile(
        self, column: float, row: float, reach: float, region: int
    ) -> tuple[Array, Integers]:
        """The faces as `Walls.facing` gives them, but with the signs of the map's axes."""
        center = complex(column + 0.5, row + 0.5) * _TILE
        faces = self._walls.facing(center, _TILE / 2, reach / self._walls.grid.resolution, region)
        if region != OUTSIDE:
            faces = self._sight(region).unhidden(faces, center, _TILE / 2)
        return faces.depth_low_high * _SIDE_SIGNS.repeat(faces.counts), faces.counts


@lru_cache(maxsize=16)
def _slots(count: int, size: int) -> Integers:
    """Which of `size` slots each beam has, as beams are numbered by sensor, axis and turn."""
    sensor, axis, _, beam = np.indices((size // (2 * count), 2, 2, count)).reshape(4, -1)
    return (sensor * count + beam) * 2 + axis


def _off_grid(coordinate: float) -> float:
    part = coordinate % 1
    if _OFF_GRID < part < 1 - _OFF_GRID:
        return coordinate
    return coordinate // 1 + min(max(part, _OFF_GRID), 1 - _OFF_GRID)
