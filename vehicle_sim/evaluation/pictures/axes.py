"""Scales and line data for the report's SVG, in the pictures' own units of about half a pixel."""

import math
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Integers, Numbers
from vehicle_sim.evaluation.metrics import figure

# An axis spans at least this much, so that rounding noise is not blown up.
_MIN_SPAN = 0.02
# A larger value, such as a limit that stands for none, is left off the picture.
_LARGEST = 1e18


class Axis(NamedTuple):
    """Maps the values from `low` to `high` onto the coordinates from `start` to `end`."""

    low: float
    high: float
    start: int
    end: int

    @staticmethod
    def around(values: Numbers, start: int, end: int, margin: float = 0.05) -> 'Axis':
        """An axis that holds the values, with that share of their span to spare."""
        finite = np.asarray(values, dtype=float)[np.abs(values) < _LARGEST]
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
        spare = margin * (high - low) if high - low > _MIN_SPAN / 1000 else _MIN_SPAN / 2
        return Axis(float(low - spare), float(high + spare), start, end)

    def place(self, values: Numbers) -> Numbers:
        """The whole coordinate of each value."""
        share = (np.clip(values, -_LARGEST, _LARGEST) - self.low) / (self.high - self.low)
        share = np.clip(share, -10, 10)
        return np.rint(self.start + share * (self.end - self.start)).astype(int)

    def ticks(self, most: int) -> list[tuple[int, str]]:
        """The coordinate and the label of round values along it: two, or up to about `most`."""
        # A step of over half the span could leave a single label, which gives no scale.
        step = round_down((self.high - self.low) * min(2.5 / most, 0.49))
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(int(self.place(value)), figure(value)) for value in values]


def round_down(value: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than this."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(factor for factor in (1, 2, 5) if factor == 1 or factor * power <= value)


def as_steps(*columns: Integers) -> str:
    """The columns as short text: row by row, each value less the one in the row before."""
    moves = np.diff(np.column_stack(columns), axis=0, prepend=0).ravel().tolist()
    return ' '.join(map(str, moves)).replace(' -', '-')


def line_data(x: Integers, y: Integers) -> str:
    """The `d` of an SVG path through these points. Relative moves keep it short."""
    return f'M0 0m{as_steps(x, y)}'


def rows_with_peaks(values: Array, count: int) -> Integers:
    """About so many rows: the lowest and the highest of each stretch, so that no peak is lost."""
    width = math.ceil(2 * len(values) / count)
    blocks = np.pad(values, (0, -len(values) % width), 'edge').reshape(-1, width)
    starts = width * np.arange(len(blocks))
    peaks = [starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    return np.unique(np.concatenate([*peaks, [0, len(values) - 1]]))
