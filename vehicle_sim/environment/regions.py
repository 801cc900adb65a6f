"""The open regions of a map. No ray leads from one into another."""

import math

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.arrays import Complexes, Integers, concatenated_ranges
from vehicle_sim.formats.map_files import OCCUPIED

IN_WALL = -1
# The region that includes all the space around the map.
OUTSIDE = 0

_ROWS_PER_BAND = 128


class Regions:
    """Labels of the cells that are not walls, equal where cells connect through their sides.

    The rows are laid end to end, with an open cell between them and an open row before and after.
    A run is a stretch of consecutive cells that are all open or all walls. The two kinds
    alternate, and only the runs' boundaries and labels are stored.
    """

    def __init__(self, cells: NDArray[np.int8]) -> None:
        self._rows, self._columns = cells.shape
        self._stride = stride = self._columns + 1
        changes = []
        for row in range(0, self._rows, _ROWS_PER_BAND):
            walls = np.pad(cells[row : row + _ROWS_PER_BAND] == OCCUPIED, ((0, 0), (0, 1)))
            changes.append(np.flatnonzero(np.diff(walls.ravel(), prepend=False)) + row * stride)
        self._changes = np.concatenate(changes)
        starts = np.append(-stride, self._changes[1::2])
        ends = np.append(self._changes[::2], (self._rows + 1) * stride)
        # The open runs that each open run touches in the next row: the first, and how many.
        first_neighbors = ends.searchsorted(starts + stride, 'right')
        counts = starts.searchsorted(ends + stride) - first_neighbors
        runs = np.arange(len(starts))
        self._labels = np.full(len(self._changes) + 1, IN_WALL, np.int32)
        self._labels[::2] = _components(
            len(runs), runs.repeat(counts), concatenated_ranges(first_neighbors, counts)
        )

    def at(self, point: complex) -> int:
        """Return the label at a point, which is given in cells."""
        column, row = math.floor(point.real), math.floor(point.imag)
        if not (0 <= column < self._columns and 0 <= row < self._rows):
            return OUTSIDE
        return self._labels.item(self._changes.searchsorted(row * self._stride + column, 'right'))

    def at_each(self, points: Complexes) -> NDArray[np.int32]:
        """Return the labels at points that are at most one cell outside the map."""
        places = np.floor(points.imag) * self._stride + np.floor(points.real)
        return self._labels[self._changes.searchsorted(places.astype(np.intp), 'right')]

    def runs_of(self, region: int) -> tuple[Integers, Integers, Integers]:
        """Return the row, the first column and the column after the last, for each run.

        The region must not be OUTSIDE, whose runs can span several rows.
        """
        places = np.flatnonzero(self._labels == region)
        rows, starts = np.divmod(self._changes[places - 1], self._stride)
        return rows, starts, self._changes[places] - rows * self._stride


def _components(count: int, first: Integers, second: Integers) -> Integers:
    """For each node, the lowest node that the links from `first` to `second` connect it to."""
    roots = np.arange(count)
    while len(first):
        roots[np.maximum(first, second)] = np.minimum(first, second)
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        first, second = roots[first], roots[second]
        apart = first != second
        first, second = first[apart], second[apart]
    return roots
