"""Where a run is along a path, and how far off it.

The place moves on from the last one, so it stays on its branch where the path crosses itself. Only
a few rows are found one after another. The others lie between two known places, all at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vehicle_sim.analysis.polyline import Indices, Points, Polyline, as_polyline
from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.simulation.run import Run

# Cutting a corner moves the nearest place by up to twice the error.
_REACH_PER_ERROR = 3.0
_REACH_PER_MOVE = 2.0
_MOST_REACH = 0.25
# The share of a half turn that one stride covers, so that its reach cannot hold a second branch.
_STRIDE = 0.25
_LEAST_ROOM = 0.1
# At the start, a branch that heads the other way or comes last counts as further off, by these
# shares of the length.
_COST_OF_HEADING = 0.02
_COST_OF_LATENESS = 0.002
_REFINEMENT = 8
_ROWS_AT_ONCE = 4096


class Tracking(NamedTuple):
    """Per step of the run, in meters. For a batch the arrays are [vehicle, step]."""

    # Positive to the left of the path.
    cross_track_error: Array
    # Along the path from its first point. On a closed path it keeps counting through laps.
    progress: Array
    path_length: float


def track(run: Run, path: ArrayLike, closed: bool | None = None) -> Tracking:
    """Follow base_link along a path: (x, y) points, or what `load_path` returns.

    The path is closed if it plainly is a lap, unless `closed` says otherwise.
    """
    check_run(run, 'track')
    with enough_memory('track the run'):
        return track_positions(run.x, run.y, run.yaw, as_polyline(path, closed))


def check_run(run: object, caller: str) -> None:
    if not isinstance(run, Run):
        raise UserError(
            f'{caller} takes a Run, as simulate and Rig.run return, not a {type(run).__name__}'
        )


def track_positions(x: Array, y: Array, yaw: Array, line: Polyline) -> Tracking:
    follower = _Follower(np.atleast_2d(x + 1j * y), line)
    follower.stride_along(np.atleast_2d(yaw)[:, 0])
    spacing = _REFINEMENT ** int(np.log(x.shape[-1]) / np.log(_REFINEMENT))
    while spacing:
        follower.fill_in(spacing)
        spacing //= _REFINEMENT
    return Tracking(
        follower.error.reshape(x.shape), follower.progress.reshape(x.shape), line.length
    )


def first_place(line: Polyline, point: complex, yaw: float) -> tuple[float, float]:
    """The progress and error at the start. Of near branches, an early one that heads as we do."""
    count = len(line.starts)
    progress, error = line.project(np.array(point), np.arange(count))
    if line.closed:
        progress[progress > line.length / 2] -= line.length
    against = (1 - (line.directions * np.exp(-1j * yaw)).real) / 2
    doubt = _COST_OF_HEADING * against * line.length + _COST_OF_LATENESS * np.abs(progress)
    best = np.argmin(np.abs(error) + doubt)
    return line.locate(point, progress[best], float(reach_after(line, 0.0, error[best])))


def reach_after(line: Polyline, move: Array | float, error: Array | float) -> Array:
    """How far the nearest place can have gone."""
    reach = _REACH_PER_MOVE * move + _REACH_PER_ERROR * np.abs(error)
    return np.minimum(reach, _MOST_REACH * line.length if line.closed else line.length)


def safe_strides(line: Polyline, progress: Array, error: Array | float) -> Array:
    """How far a vehicle may move from these places before it has to be located again."""
    room = line.half_turns[line.segments_at(progress) % len(line.starts)]
    room = np.minimum(room, line.length / 2)
    # On the inside of a bend, half a turn is shorter.
    return _STRIDE * np.maximum(room - np.pi * np.abs(error), _LEAST_ROOM * room)


class _Follower:
    """The vehicles' rows lie end to end in flat arrays."""

    def __init__(self, points: Points, line: Polyline) -> None:
        if not np.isfinite(points).all():
            raise UserError('the run has positions that are not finite')
        self._line = line
        self._steps = points.shape[1]
        self._points = points.ravel()
        self._traveled = np.abs(np.diff(points, prepend=points[:, :1])).cumsum()
        self._known = np.zeros(points.size, dtype=bool)
        self.progress, self.error = np.empty((2, points.size))

    def stride_along(self, start_yaws: Array) -> None:
        """Find each vehicle's first and last row, and rows between in strides that are safe."""
        line, traveled = self._line, self._traveled
        rows = np.arange(0, len(traveled), self._steps)
        starts = list(zip(self._points[rows].tolist(), start_yaws.tolist(), strict=True))
        places = {start: first_place(line, *start) for start in set(starts)}
        self.progress[rows], self.error[rows] = np.transpose([places[each] for each in starts])
        self._known[rows] = True
        lasts = rows + self._steps - 1
        while (going := rows < lasts).any():
            rows, lasts = rows[going], lasts[going]
            near, so_far = self.progress[rows], traveled[rows]
            following = (
                traveled.searchsorted(so_far + safe_strides(line, near, self.error[rows])) - 1
            )
            following = np.minimum(np.maximum(following, rows + 1), lasts)
            reach = reach_after(line, traveled[following] - so_far, self.error[rows])
            self._find(following, near, reach)
            rows = following

    def fill_in(self, spacing: int) -> None:
        """Find every so many rows, each between the places of the known rows around it."""
        known = np.flatnonzero(self._known)
        wanted = np.flatnonzero(~self._known[::spacing]) * spacing
        for start in range(0, len(wanted), _ROWS_AT_ONCE):
            rows = wanted[start : start + _ROWS_AT_ONCE]
            index = known.searchsorted(rows)
            before, after = known[index - 1], known[index]
            gained = np.abs(self.progress[after] - self.progress[before])
            moved = self._traveled[after] - self._traveled[before]
            # A vehicle that went further than it gained may have been beyond either place.
            reach = np.maximum(gained, np.minimum(moved, self._line.length / 2)) / 2
            self._find(rows, (self.progress[before] + self.progress[after]) / 2, reach)

    def _find(self, rows: Indices, near: Array, reach: Array) -> None:
        found = self._line.locate_all(self._points[rows], near, reach)
        self.progress[rows], self.error[rows] = found
        self._known[rows] = True
