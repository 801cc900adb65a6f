"""Goals to drive to, in order. They are judged on the true pose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from vehicle_sim.environment.moves import STANDING_SPEED, STANDING_YAW_RATE
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.options import Goal
from vehicle_sim.evaluation.path_progress import HEADWAY

# In simulated seconds. Without a duration, a goal is given up when the vehicle has come no nearer
# for DETOUR_TIME, since the way to a goal may lead away from it for a while. If it has not reached
# any new ground either, STALL_TIME is enough.
STALL_TIME, DETOUR_TIME = 30.0, 180.0
# In simulated seconds: how long a stop must last. A vehicle that reverses or bounces also has no
# speed for a moment.
_MIN_STOP_TIME = 0.25
# In meters and radians: how far a pose may wander during a stop, as a measured one does.
_MAX_WANDER = 0.1
# In simulated seconds. A vehicle that is already at its goal has reached it after this long.
_TIME_TO_SET_OFF = 1.0
# In meters: the side of the squares by which new ground is told from old.
_SQUARE = 0.5


class Report(NamedTuple):
    """What a stack that was sent a goal says of it.

    Attributes:
        state: 'working', 'succeeded' or 'gave_up', or 'silent' if this stack does not report.
        text: That in words, such as 'Nav2 aborted it: no valid path', or ''.
    """

    state: str = 'silent'
    text: str = ''


_SILENT = Report()


class Navigator(Protocol):
    """A stack that is sent each goal in turn."""

    def send(self, goal: Goal, state: Any) -> None:
        """Hand over the next goal, while the vehicle is in this state."""

    def report(self) -> Report:
        """What the stack says of the last goal that it was sent."""


@dataclass
class GoalResult:
    """How one goal went. The last three are None for a goal whose turn never came.

    Attributes:
        goal: Its x and y in meters, and its yaw in radians or None.
        reached: Whether the vehicle stood within the tolerance, and any Nav2 reported success.
        time: Seconds from the goal before, or from the start, until it was reached or failed.
        error: The distance to it then, in meters.
        yaw_error: The angle to its yaw then, in radians. None if it has no yaw.
        report: What Nav2 said of it, or ''.
    """

    goal: Goal
    reached: bool = False
    time: float | None = None
    error: float | None = None
    yaw_error: float | None = None
    report: str = ''


class _Row(NamedTuple):
    """One moment of a drive, in SI units."""

    time: float
    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float


class GoalProgress:
    """One vehicle's progress through its goals.

    Args:
        goals: In the order in which they must be reached.
        tolerance: In meters and radians: how near to a goal counts as there.
        is_patient: Whether to wait for a goal however long it takes, as when a duration is set.

    Attributes:
        results: One for each goal.
        navigator: Set it, before the first state, to have the goals sent to a stack.
        last_row: The row in which the last goal was reached or one failed. None until then.
    """

    def __init__(
        self, goals: Sequence[Goal], tolerance: tuple[float, float], is_patient: bool
    ) -> None:
        self.results = [GoalResult(goal) for goal in goals]
        self.navigator: Navigator | None = None
        self.last_row: int | None = None
        self._tolerance, self._is_patient = tolerance, is_patient
        self._index, self._rows, self._failure = 0, 0, ''
        # The row in which the present stop began, if the vehicle has stopped.
        self._stop: _Row | None = None

    @property
    def present(self) -> Goal | None:
        """The goal that the vehicle should drive to now, or None after the last."""
        return self.results[self._index].goal if self._index < len(self.results) else None

    def is_over_at(self, time: float, state: Any) -> bool:
        """Take the next state of a live run, and say whether the goals are done or one failed."""
        speed = math.hypot(state.vx, state.vy)
        self._take(_Row(time, state.x, state.y, state.yaw, speed, state.yaw_rate), state)
        return self.last_row is not None

    def take_rest(self, motion: Motion) -> None:
        """Take the rows of the whole drive that have not been seen yet."""
        # The drive has already ended, so there is no need to give up on it.
        self._is_patient = True
        columns = motion.elapsed, motion.x, motion.y, motion.yaw, motion.speed, motion.yaw_rate
        for row in map(_Row, *(each[self._rows :].tolist() for each in columns)):
            self._take(row, None)
        if self.last_row is None and self._has_arrived:
            # The drive ends during the stop, which could therefore last no longer.
            self._count_as_reached(motion.elapsed[-1], None)

    def why_unreached(self, ending: str) -> str:
        """Which goal was not reached and why, or ''. `ending` says how the drive ended."""
        if self.present is None:
            return ''
        result = self.results[self._index]
        off = f'{result.error or 0:.3g} m'
        if result.yaw_error is not None:
            off += f' and {result.yaw_error:.2g} rad'
        if result.error is not None and result.error <= self._tolerance[0] and not self._stop:
            ending = f'it did not stop there, and {ending}'
        which = f'goal {self._index + 1} of {len(self.results)}, at ({result.goal.as_typed(", ")})'
        causes = '; '.join(filter(None, dict.fromkeys([self._failure or ending, result.report])))
        return f'{which}, was not reached, and the vehicle ended {off} from it: {causes}'

    def _begin(self, time: float, state: Any) -> None:
        """Start on the present goal, or end the drive if there is none left."""
        self._began_at = self._nearer_at = self._new_ground_at = time
        self._has_set_off = self._has_arrived = False
        self._stop = None
        self._nearest, self._visited = math.inf, set[tuple[float, float]]()
        if self.present is None:
            self.last_row = self._rows - 1
        elif self.navigator and state:
            self.navigator.send(self.present, state)

    def _take(self, row: _Row, state: Any) -> None:
        """Judge one row. `state` is that of a live run, for the navigator, and else None."""
        self._rows += 1
        if self._rows == 1:
            self._begin(row.time, state)
        if self.last_row is not None:
            return
        result = self.results[self._index]
        goal, report = result.goal, self.navigator.report() if self.navigator else _SILENT
        result.time, result.report = row.time - self._began_at, report.text
        result.error = math.hypot(goal.x - row.x, goal.y - row.y)
        is_there = result.error <= self._tolerance[0]
        stands = abs(row.speed) < STANDING_SPEED
        if goal.yaw is not None:
            result.yaw_error = abs(math.remainder(goal.yaw - row.yaw, math.tau))
            is_there = is_there and result.yaw_error <= self._tolerance[1]
            stands = stands and abs(row.yaw_rate) < STANDING_YAW_RATE
        stop_time = self._time_stopped(row, stands, goal.yaw is not None)
        # A goal may be near the one before, and the controller needs a moment to set off for it.
        self._has_set_off = self._has_set_off or not stands or result.time >= _TIME_TO_SET_OFF
        is_done = report.state == 'succeeded' or (report.state == 'silent' and self._has_set_off)
        self._has_arrived = stands and is_there and is_done
        if self._has_arrived and stop_time >= _MIN_STOP_TIME:
            self._count_as_reached(row.time, state)
        elif report.state == 'gave_up':
            self._failure = report.text
        elif report.state == 'succeeded' and stands and not is_there:
            meters, radians = self._tolerance
            self._failure = f'--goal-tolerance is {meters:g} m and {radians:g} rad'
        elif not self._is_patient:
            self._failure = self._why_hopeless(row, result.error, report)
        if self._failure:
            self.last_row = self._rows - 1

    def _count_as_reached(self, time: float, state: Any) -> None:
        self.results[self._index].reached = True
        self._index += 1
        self._begin(time, state)

    def _time_stopped(self, row: _Row, stands: bool, yaw_counts: bool) -> float:
        """The seconds since the vehicle first stood at its present pose.

        Only a change of the pose ends a stop, since a measured speed is noisy.
        """
        if stop := self._stop:
            turn = abs(math.remainder(row.yaw - stop.yaw, math.tau)) if yaw_counts else 0.0
            if max(math.hypot(row.x - stop.x, row.y - stop.y), turn) > _MAX_WANDER:
                self._stop = None
        if stands and self._stop is None:
            self._stop = row
        # Rounding makes a run and its file agree on the row in which a stop is long enough.
        return round(row.time - self._stop.time, 6) if self._stop else 0.0

    def _why_hopeless(self, row: _Row, error: float, report: Report) -> str:
        time = row.time
        if error < self._nearest - HEADWAY:
            self._nearest, self._nearer_at = error, time
        if (square := (row.x // _SQUARE, row.y // _SQUARE)) not in self._visited:
            self._visited.add(square)
            self._new_ground_at = time
        waited = time - self._nearer_at
        # A stack that reports may be trying its recoveries, and will say when it gives up.
        has_stalled = report.state == 'silent' and time - self._new_ground_at > STALL_TIME
        if waited > DETOUR_TIME or (has_stalled and waited > STALL_TIME):
            return f'it came no nearer for {waited:.0f} s'
        return ''
