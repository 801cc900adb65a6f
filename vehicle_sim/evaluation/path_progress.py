"""How far a drive has come along a path, and whether it has finished."""

import math
from typing import Any

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.analysis.tracking import Tracker, Tracking
from vehicle_sim.arrays import Array, Complexes, Numbers
from vehicle_sim.environment.moves import STANDING_SPEED
from vehicle_sim.evaluation.motion import Motion

# A gain of less than this many meters is no headway.
HEADWAY = 0.05
# A drive that is shorter than this share of what it gained has cut across the path.
_MIN_DISTANCE_PER_PROGRESS = 0.5
# A drive that ends this far behind its furthest place has turned around: a share of what it
# gained, or of a lap if that is less, and at least so many meters.
_MAX_LOSS_SHARE, _MAX_LOSS_AT_LEAST = 0.1, 1.0
# A live run is next placed on the path once it has driven this share of the way to the finish.
_SHARE_TO_DRIVE_UNWATCHED = 0.8


def apply_finish(
    path: Polyline,
    tracking: Tracking,
    positions: Complexes,
    speed: Array,
    finish: Numbers,
    tolerance: float,
) -> None:
    """Change `tracking` so that its progress reaches `finish` just where the vehicle has finished.

    A vehicle finishes by stopping within the tolerance of the finish, or by crossing it. It must
    cross an open path's end within the tolerance too. The arrays are [step] or [vehicle, step].
    """
    error, progress, _ = tracking
    if not path.closed:
        is_beyond = progress >= finish
        # The step that crosses the end goes past the path, which is no error.
        *vehicles, rows = np.nonzero(is_beyond[..., 1:] & ~is_beyond[..., :-1])
        crossing = (*vehicles, rows + 1)
        error[crossing] = ((positions[crossing] - path.starts[-1]) / path.directions[-1]).imag
        np.minimum(progress, finish - tolerance, out=progress, where=np.abs(error) > tolerance)
    is_near = (finish - progress) ** 2 + error**2 <= tolerance**2
    np.maximum(progress, finish, out=progress, where=is_near & (np.abs(speed) < STANDING_SPEED))


class PathProgress:
    """One vehicle's progress along a path.

    Args:
        path: The path.
        laps: How many laps finish it. With None it has no finish.
        tolerance: In meters: how near to the finish counts as there.
        patience: In seconds: how long a live run may go without headway.

    Attributes:
        finish_row: The row in which the vehicle finished, or None if it has not.
    """

    def __init__(
        self, path: Polyline, laps: float | None, tolerance: float, patience: float
    ) -> None:
        self.path, self._laps, self._tolerance, self._patience = path, laps, tolerance, patience
        self._tracker = Tracker(path)
        self._pieces: list[Tracking] = []
        self._rows = 0
        self._finish = self._furthest = math.nan
        self.finish_row: int | None = None
        # The first row that is beyond an open path's end, however far to the side.
        self._beyond_row: int | None = None
        # Placing each state of a live run at once would cost more than simulating it. So the
        # states wait here, until the vehicle could be near the finish or could have given up.
        self._waiting: list[tuple[float, float, float, float]] = []
        self._free_distance = path.cusp_tolerance
        self._give_up_time = patience
        self._was_standing = True

    @property
    def last_row(self) -> int | None:
        """The row in which it finished, or else passed wide of the end. None if neither."""
        return self._beyond_row if self.finish_row is None else self.finish_row

    def is_over_at(self, time: float, state: Any) -> bool:
        """Take the next state of a live run, and say whether it has finished or got stuck."""
        if not self._laps:
            return False
        x, y, speed = state.x, state.y, math.hypot(state.vx, state.vy)
        if self._waiting:
            self._free_distance -= speed * (time - self._waiting[-1][0])
        self._waiting.append((time, x, y, speed))
        has_stopped = speed < STANDING_SPEED and not self._was_standing
        self._was_standing = speed < STANDING_SPEED
        if not (self._free_distance <= 0 or time > self._give_up_time or has_stopped):
            return False
        times, xs, ys, speeds = np.array(self._waiting).T
        # The last state stays, since each piece begins with the last row of the piece before.
        del self._waiting[:-1]
        self._take(times, xs + 1j * ys, speeds)
        return self.finish_row is not None or time > self._give_up_time

    def take_rest(self, motion: Motion, is_end_of_log: bool) -> None:
        """Take the rows of the whole drive that have not been placed yet."""
        rest = slice(max(self._rows - 1, 0), None)
        if self._rows < len(motion.time):
            self._take(motion.elapsed[rest], motion.position[rest], motion.speed[rest])
        error, progress, _ = self._pieces[-1]
        if is_end_of_log and self.finish_row is None and len(progress) > 1:
            # A recording of a whole lap may end a row early, or be shifted by its own error.
            allowed = abs(progress[-1] - progress[-2]) + np.abs(error).max()
            if max(self._finish - progress[-1], abs(error[-1])) <= min(allowed, self._tolerance):
                progress[-1], self.finish_row = self._finish, self._rows - 1

    def tracking(self, rows: int) -> Tracking:
        """The error and the progress of the first so many rows."""
        error, progress = (np.concatenate([p[k] for p in self._pieces])[:rows] for k in (0, 1))
        return Tracking(error, progress, self.path.length)

    def why_unfinished(self, motion: Motion, ending: str, must_start_at_start: bool) -> str:
        """Why the drive has not done the laps, or ''. `ending` says how the drive ended."""
        error, progress, length = self.tracking(len(motion.time))
        if shortcut := _shortcut(motion, progress):
            return shortcut
        if self.finish_row is not None:
            if must_start_at_start and not self.path.closed and progress[0] > self._tolerance:
                start = f'{progress[0]:.4g} m along the open path'
                return f'the vehicle began {start}, and left that much out'
            # Only a log goes on after the finish.
            why = _turned_around(progress, length) if self.path.closed else ''
            return why and f'the vehicle did not follow the path: {why}'
        if self._beyond_row is not None:
            return (
                f'the vehicle did not finish: it passed {abs(error[self._beyond_row]):.3g} m '
                f"beside the path's end, and --goal-tolerance is {self._tolerance:g} m"
            )
        done = math.floor(100 * (progress.max() - progress[0]) / length) / 100
        laps = f'{done:g} of {self._laps:g} {"lap" if self._laps == 1 else "laps"}'
        stalled = _stalled(motion, progress, before=motion.elapsed[-1] - 1)
        why = _turned_around(progress, length) or stalled
        return f'the vehicle did not finish, with {laps}: {why or ending}'

    def why_not_followed(self, motion: Motion) -> str:
        """Why a drive that only had to last has not kept going along the path; '' if it has."""
        _, progress, length = self.tracking(len(motion.time))
        stalled = _stalled(motion, progress, before=motion.elapsed[-1] / 2)
        if why := _turned_around(progress, length) or stalled:
            return f'the vehicle did not follow the path: {why}'
        return _shortcut(motion, progress)

    def _take(self, time: Array, positions: Complexes, speed: Array) -> None:
        """Place more rows. After the first call, they begin with the last row placed so far."""
        repeated = 1 if self._pieces else 0
        tracking = self._tracker.extend(positions)
        if not self._pieces:
            self._furthest = tracking.progress[0]
            start = self._furthest if self.path.closed else 0.0
            self._finish = start + (self._laps or math.inf) * self.path.length
        first_row = self._rows - repeated
        if self._beyond_row is None and not self.path.closed:
            self._beyond_row = _first(tracking.progress >= self._finish, first_row)
        if self._laps:
            apply_finish(self.path, tracking, positions, speed, self._finish, self._tolerance)
        error, progress = tracking.cross_track_error[repeated:], tracking.progress[repeated:]
        if self.finish_row is None:
            self.finish_row = _first(progress >= self._finish, self._rows)
        self._pieces.append(Tracking(error, progress, self.path.length))
        self._rows += len(progress)
        if (furthest := tracking.progress.max()) > self._furthest + HEADWAY:
            reached_at = time[np.argmax(tracking.progress > furthest - HEADWAY)]
            self._furthest, self._give_up_time = furthest, reached_at + self._patience
        left = math.hypot(self._finish - progress[-1], 0 if self.path.closed else error[-1])
        self._free_distance = _SHARE_TO_DRIVE_UNWATCHED * left


def _first(is_true: Any, first_row: int) -> int | None:
    return first_row + int(is_true.argmax()) if is_true.any() else None


def _shortcut(motion: Motion, progress: Array) -> str:
    distance, gained = motion.distance, progress[-1] - progress[0]
    if distance >= _MIN_DISTANCE_PER_PROGRESS * gained - HEADWAY:
        return ''
    return f'the vehicle cut the course: it drove {distance:.4g} m for {gained:.4g} m of the path'


def _turned_around(progress: Array, length: float) -> str:
    gained, lost = progress.max() - progress[0], progress.max() - progress[-1]
    allowed = min(max(_MAX_LOSS_SHARE * min(gained, length), _MAX_LOSS_AT_LEAST), gained + HEADWAY)
    return f'it went the wrong way along the path for {lost:.3g} m' if lost > allowed else ''


def _stalled(motion: Motion, progress: Array, before: float) -> str:
    """Say when the last headway was made, if that was before the given time."""
    last_headway = motion.elapsed[np.argmax(progress >= progress.max() - HEADWAY)]
    return f'no headway after {last_headway:.1f} s' if last_headway < before else ''
