"""The faces of a map's occupied cells, merged into straight runs and indexed by place."""

import cmath
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.arrays import Integers, concatenated_ranges
from vehicle_sim.environment.regions import IN_WALL, Regions
from vehicle_sim.environment.shapes import Edges
from vehicle_sim.formats.map_files import OCCUPIED, UNKNOWN, GridMap

# A face is met by looking east, north, west or south: its side. These turn that way into +x.
TURNS = (1, -1j, -1, 1j)
# Faces are cut at every multiple of this many cells, so that each lies in one strip of the map.
STRIP = 128

# More cells than a map has in any direction.
_BEYOND = 1 << 29
_TURNS_BACK = np.conj(TURNS)


class Faces(NamedTuple):
    """Faces in cells, each in the turned frame of its side.

    There a face is the line x = depth from y = low to y = high, with the wall behind it. The faces
    are grouped by side, and `counts` has the size of each group.
    """

    depth_low_high: NDArray[np.int32]
    counts: Integers


class Walls:
    """Only cells of 100 are walls. Unknown cells and the space around the map are open."""

    def __init__(self, grid: GridMap) -> None:
        self.grid = grid
        self.regions = Regions(grid.cells)
        self._origin = complex(*grid.origin[:2])
        self._cell = cmath.rect(grid.resolution, grid.origin[2])
        self._last_strip = max(grid.cells.shape) // STRIP + 1
        keys, faces = [], []
        for side, turn in enumerate(TURNS):
            for strip, depth, low, high in _strips_of_faces(grid.cells, side):
                region = self.regions.at_each((depth - 0.5 + 1j * (low + 0.5)) / turn)
                keys.append(_key(side, strip, depth))
                faces.append(np.array([depth, low, high, region], np.int32))
        self._keys = np.concatenate(keys)
        self._faces, self._region_faced = np.split(np.concatenate(faces, axis=1), [3])

    def to_cells(self, point: complex) -> complex:
        """Return a point of the map frame in the image's own coordinates, which count cells."""
        return (point - self._origin) / self._cell

    def contain(self, point: complex) -> bool:
        """Return whether a point of the map frame is in a wall."""
        return self.regions.at(self.to_cells(point)) == IN_WALL

    def cell_at(self, point: complex) -> int:
        """Return the value of the cell at a point of the map frame; unknown off the map."""
        place = self.to_cells(point)
        rows, columns = self.grid.cells.shape
        inside = 0 <= place.real < columns and 0 <= place.imag < rows
        return int(self.grid.cells[int(place.imag), int(place.real)]) if inside else UNKNOWN

    def facing(self, center: complex, half: float, reach: float, region: int) -> Faces:
        """The faces of a region that may be seen from a square, within reach. All is in cells.

        The square must lie in one strip each way. Then, of two faces of a side that one ray from
        the square crosses, the farther comes first.
        """
        indices, sides = self._search(center, half, reach)
        kept = np.flatnonzero(self._region_faced[0, indices] == region)
        faces = self._faces.take(indices[kept], axis=1)
        return Faces(faces, np.bincount(sides[kept], minlength=len(TURNS)))

    def distance_to_faces(self, point: complex, limit: float) -> float:
        """Return the meters from a point, in a wall or not, to the nearest face, up to a limit."""
        center, resolution = self.to_cells(point), self.grid.resolution
        indices, sides = self._search(center, limit / resolution, 0.0)
        depth, low, high = self._faces.take(indices, axis=1)
        seen = (center / _TURNS_BACK)[sides]
        aside = np.maximum(np.maximum(low - seen.imag, seen.imag - high), 0)
        nearest = np.hypot(depth - seen.real, aside).min(initial=math.inf)
        return min(float(nearest) * resolution, limit)

    def edges_near(self, point: complex, reach: float) -> Edges:
        """Return at least the faces within reach of a point, in meters in the map frame."""
        center, half = self.to_cells(point), reach / self.grid.resolution
        indices, sides = self._search(center, half, 0.0)
        depth, low, high = self._faces.take(indices, axis=1)
        back = _TURNS_BACK[sides]
        across = (center / back).imag
        kept = np.flatnonzero((high >= across - half) & (low <= across + half))
        to_meters, low = back[kept] * self._cell, low[kept]
        return Edges(
            starts=self._origin + (depth[kept] + 1j * low) * to_meters,
            directions=to_meters * (1j / self.grid.resolution),
            lengths=(high[kept] - low) * self.grid.resolution,
            radii=np.zeros(len(kept)),
        )

    def _search(self, center: complex, half: float, reach: float) -> tuple[Integers, Integers]:
        """The index and side of the faces that lie in a square, or within reach ahead of it."""
        bounds: list[int] = []
        last_strip, across = self._last_strip, half + reach
        for side, turn in enumerate(TURNS):
            turned = center * turn
            ahead, left = turned.real, turned.imag
            first, last = int((left - across) // STRIP), int((left + across) // STRIP)
            near, far = _cell(ahead - half) - 1, _cell(ahead + half)
            if first == last:
                strips: Iterable[int] = (first,) if -last_strip <= first <= last_strip else ()
            else:
                # From the outside in, so that farther faces come first.
                first, last = max(first, -last_strip), min(last, last_strip)
                own = min(max(int(left // STRIP), first), last + 1)
                strips = *range(first, own), *range(last, own - 1, -1)
            for strip in strips:
                if reach:
                    aside = max(0.0, abs((strip + 0.5) * STRIP - left) - STRIP / 2 - half)
                    far = _cell(ahead + half + math.sqrt(max(0.0, reach * reach - aside * aside)))
                key = _key(side, strip, 0)
                bounds += (key - far, key - near, side)
        table = np.array(bounds, np.int64).reshape(-1, 3)
        starts, ends = self._keys.searchsorted(table[:, :2]).T
        counts = ends - starts
        return concatenated_ranges(starts, counts), table[:, 2].repeat(counts)


def _cell(coordinate: float) -> int:
    """The number of the cell at a coordinate, held within what a key has room for."""
    if -_BEYOND < coordinate < _BEYOND:
        return math.floor(coordinate)
    return _BEYOND if coordinate > 0 else -_BEYOND


def _key(side: int, strip: int, depth: Any) -> Any:
    """Rises with the side, then with the strip, then as the depth falls."""
    return (side * _BEYOND + strip) * 4 * _BEYOND - depth


def _strips_of_faces(
    cells: NDArray[np.int8], side: int
) -> Iterator[tuple[int, Integers, Integers, Integers]]:
    """Each strip's number with the depth, low and high of its faces, in the order of `_key`."""
    turned = np.rot90(cells, side)
    rows, columns = turned.shape
    far_corner = complex(*cells.shape[::-1]) * TURNS[side]
    left, bottom = int(min(far_corner.real, 0)), int(min(far_corner.imag, 0))
    for strip in range(bottom // STRIP, math.ceil((bottom + rows) / STRIP)):
        start = max(0, strip * STRIP - bottom)
        walls = turned[start : (strip + 1) * STRIP - bottom].T == OCCUPIED
        height = walls.shape[1]
        exposed = np.zeros((columns, height + 2), bool)
        exposed[:, 1:-1] = walls
        exposed[1:, 1:-1] &= ~walls[:-1]
        ends = np.flatnonzero((exposed[:, 1:] != exposed[:, :-1])[::-1])
        from_right, row = np.divmod(ends, height + 1)
        row += start + bottom
        yield strip, left + columns - 1 - from_right[::2], row[::2], row[1::2]
