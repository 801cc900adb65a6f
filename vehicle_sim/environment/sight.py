"""Leaves out the faces that lie around a bend of an enclosed region, such as a race track."""

import numpy as np

from vehicle_sim.environment.regions import Regions
from vehicle_sim.environment.walls import TURNS, Faces

# The side of a block, in cells.
_BLOCK = 8
# How far along a line of sight it is checked. The first finds the most.
_FRACTIONS = 0.5, 0.75, 0.25
# Takes the depth, low and high of a face of each side to its box: left, bottom, right and top.
_BOX_ROWS = np.array([[0, 1, 0, 2], [2, 0, 1, 0], [0, 2, 0, 1], [1, 0, 2, 0]])
_BOX_SIGNS = np.array([[1, 1, 1, 1], [-1, 1, -1, 1], [-1, -1, -1, -1], [1, -1, 1, -1]])
_OUTWARD = np.array([[-1], [-1], [1], [1]])


class Sight:
    """Lines of sight stay in their region. So a face is hidden if all lines to it must leave."""

    def __init__(self, regions: Regions, region: int) -> None:
        rows, starts, ends = regions.runs_of(region)
        rows, firsts, lasts = rows // _BLOCK, starts // _BLOCK, (ends - 1) // _BLOCK
        left, bottom = firsts.min(), rows.min()
        edges = np.zeros((rows.max() - bottom + 2, lasts.max() - left + 3), np.int32)
        np.add.at(edges, (rows - bottom + 1, firsts - left + 1), 1)
        np.add.at(edges, (rows - bottom + 1, lasts - left + 2), -1)
        # How many of the region's blocks lie below and to the left of each corner of a block.
        self._sums = (edges.cumsum(1) > 0).cumsum(0, np.int32).cumsum(1, np.int32)
        # A box's right and top are rounded up.
        self._origin = np.array([[left], [bottom], [left - 1], [bottom - 1]])
        self._last = np.array(self._sums.shape[::-1] * 2)[:, None] - 1

    def unhidden(self, faces: Faces, center: complex, half: float) -> Faces:
        """Return at least the faces that can be seen from somewhere in a square, in order."""
        groups = np.split(faces.depth_low_high, faces.counts.cumsum()[:-1], axis=1)
        boxes = np.hstack(
            [
                group[rows] * signs[:, None]
                for group, rows, signs in zip(groups, _BOX_ROWS, _BOX_SIGNS, strict=True)
            ]
        )
        # With a cell to spare, since a face lies on the region's very edge.
        square = np.array([[center.real], [center.imag]] * 2) + (half + 1) * _OUTWARD
        kept, sums = np.arange(boxes.shape[1]), self._sums
        for fraction in _FRACTIONS:
            # Each line from the square to a face is in this box at that fraction of its length.
            blocks = boxes * (fraction / _BLOCK)
            blocks += square * ((1 - fraction) / _BLOCK) - self._origin
            left, bottom, right, top = blocks.clip(0, self._last).astype(np.intp)
            inside = sums[top, right] - sums[top, left] > sums[bottom, right] - sums[bottom, left]
            kept, boxes = kept[inside], boxes[:, inside]
        sides = np.arange(len(TURNS)).repeat(faces.counts)[kept]
        return Faces(faces.depth_low_high[:, kept], np.bincount(sides, minlength=len(TURNS)))
