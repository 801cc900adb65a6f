"""How well a run follows a path, which is a polyline of (x, y) points."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.simulation.run import Run


class Tracking(NamedTuple):
    """Per step of the run, in meters."""

    # Positive to the left of the path.
    cross_track_error: Array
    # Along the path from its first point. On a closed path it keeps counting through laps.
    progress: Array
    path_length: float


class Polyline:
    """A path on which a moving point keeps its place, also where the path crosses itself."""

    def __init__(self, points: ArrayLike) -> None:
        xy = np.asarray(points, dtype=float)
        if xy.ndim != 2 or xy.shape[1] != 2 or not np.isfinite(xy).all():
            raise UserError('a path must be a list of finite (x, y) points')
        corners = xy[:, 0] + 1j * xy[:, 1]
        corners = corners[np.abs(np.diff(corners, prepend=np.inf)) > 1e-9]
        if len(corners) < 2:
            raise UserError('a path needs two different points')
        self._starts = corners[:-1]
        self._lengths = np.abs(np.diff(corners))
        self._directions = np.diff(corners) / self._lengths
        self._distances = np.cumsum(self._lengths) - self._lengths
        self.length = float(self._lengths.sum())
        self.closed = bool(abs(corners[-1] - corners[0]) < 1e-6 * self.length)

    def locate(self, point: complex, near: float, reach: float) -> tuple[float, float]:
        """The progress and cross-track error of the nearest place within `reach` of `near`."""
        first, last = self._segment_at(near - reach), self._segment_at(near + reach)
        laps, segments = np.divmod(np.arange(first, last + 1), len(self._starts))
        local = (point - self._starts[segments]) / self._directions[segments]
        along = np.minimum(np.maximum(local.real, 0), self._lengths[segments])
        misses = np.abs(local - along)
        progress = laps * self.length + self._distances[segments] + along
        # Of places that are equally near, the one that continues the motion wins.
        best = np.argmin(misses + 1e-6 * np.abs(progress - near))
        return float(progress[best]), float(np.copysign(misses[best], local[best].imag))

    def _segment_at(self, progress: float) -> int:
        laps, rest = divmod(progress, self.length) if self.closed else (0, max(progress, 0))
        return int(laps * len(self._starts) + self._distances.searchsorted(rest, 'right') - 1)


def track(run: Run, path: ArrayLike) -> Tracking:
    """Follow base_link along a path. The path is closed if it ends where it starts."""
    if run.batch_size:
        raise UserError('track takes one vehicle of a batch, such as run[0]')
    line = Polyline(path)
    points = run.x + 1j * run.y
    moves = np.abs(np.diff(points, prepend=points[0]))
    located = np.empty((len(points), 2))
    progress, error = line.locate(points[0], 0.0, line.length / 2 if line.closed else line.length)
    for row, (point, move) in enumerate(zip(points.tolist(), moves.tolist(), strict=True)):
        # Cutting a corner moves the nearest place by up to twice the error.
        reach = min(2 * move + 3 * abs(error), line.length / 4)
        located[row] = progress, error = line.locate(point, progress, reach)
    return Tracking(located[:, 1], located[:, 0], line.length)
