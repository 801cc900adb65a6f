"""Counting laps at a finish line, as a race's timekeeper does."""

import math

import numpy as np
from numpy.typing import NDArray


class FinishLine:
    """The line across a track at the first point of its center line.

    It reaches halfway to the next part of the track on each side, so it needs no track widths.

    Args:
        points: The center line as x + iy in m, in the direction of the race, not all the same.
    """

    def __init__(self, points: NDArray[np.complex128]) -> None:
        self._start = complex(points[0])
        ahead = complex(points[points != points[0]][0] - points[0])
        self._heading = ahead / abs(ahead)
        local = (points[points != points[0]] - self._start) / self._heading
        before, after = local[:-1], local[1:]
        crosses = (before.real > 0) != (after.real > 0)
        before, after = before[crosses], after[crosses]
        # The center line may go on a little past its first point, in the direction of the race.
        is_opposed = after.real < before.real
        sides = (before + (after - before) * before.real / (before - after).real).imag[is_opposed]
        self.reach_left = float(np.min(sides[sides > 0], initial=math.inf)) / 2
        self.reach_right = float(np.min(-sides[sides < 0], initial=math.inf)) / 2

    def to_local(self, point: complex) -> complex:
        """Return a point x + iy as its distance past the line, plus i times that to the left."""
        return (point - self._start) / self._heading


class LapTimer:
    """Times one vehicle's laps. Its first crossing of the line starts the clock.

    A crossing backward must be made up for, so driving to and fro over the line counts nothing.

    Attributes:
        laps: How many have been completed.
        lap_time: How long the last one took, in s, or 0 if there is none.
        crossings: Forward crossings, less backward ones.
    """

    def __init__(self, line: FinishLine, x: float, y: float) -> None:
        self.laps, self.lap_time, self.crossings = 0, 0.0, 0
        self._line = line
        self._place = line.to_local(complex(x, y))
        self._since_line: float | None = None

    def advance(self, x: float, y: float, duration: float) -> bool:
        """Move the vehicle to x and y within `duration` seconds. Returns whether a lap ended."""
        line, before = self._line, self._place
        self._place = after = line.to_local(complex(x, y))
        if self._since_line is not None:
            self._since_line += duration
        if (before.real > 0) == (after.real > 0):
            return False
        share_after = after.real / (after - before).real
        if not -line.reach_right < (after - share_after * (after - before)).imag < line.reach_left:
            return False
        self.crossings += 1 if after.real > 0 else -1
        if self._since_line is None:
            if self.crossings == 1:
                self._since_line = share_after * duration
            return False
        if self.crossings <= self.laps + 1:
            return False
        self.laps += 1
        self.lap_time = self._since_line - share_after * duration
        self._since_line = share_after * duration
        return True
