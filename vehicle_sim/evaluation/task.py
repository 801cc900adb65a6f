"""What a drive has to do, when it is done, and whether it was done.

A live run and a recorded log are judged by this same code. A live run shows an Attempt each state
as it comes, and a log shows it all rows at once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.environment.moves import STANDING_SPEED
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.goals import DETOUR_TIME, GoalProgress
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.options import Goal
from vehicle_sim.evaluation.path_progress import PathProgress
from vehicle_sim.evaluation.scenario import Scenario

# In meters and radians: how near to a goal or a path's end counts as there, unless the user says.
_DEFAULT_TOLERANCE, _DEFAULT_YAW_TOLERANCE = 0.5, 0.5
# In simulated seconds. Without a duration, a run is given up after this long without headway.
PATIENCE = 30.0
# Times within this many seconds of each other are the same.
_SAME_TIME = 1e-6
# A recorded path jitters where the vehicle stood. So its first segment gives the start's heading
# only if it points at the place this many meters ahead, to within this many radians.
_HEADING_SPAN, _MAX_HEADING_JITTER = 0.2, 0.2


@dataclass(frozen=True)
class Task:
    """Laps of a path, goals, a time to drive for, or a process to wait for.

    Attributes:
        path: The path that errors are measured from, if any.
        laps: How many laps of it must be finished, if any.
        goals: Where the vehicle must stop, in order.
        until_exit: The name of a launched process whose end is the drive's end, or ''.
        duration: In seconds: the time that those may take, or without them the time to drive for.
        tolerance: In meters: how near to a goal or to the path's end counts as there.
        yaw_tolerance: The same for a goal's yaw, in radians.
    """

    path: Polyline | None
    laps: float | None
    goals: Sequence[Goal]
    until_exit: str
    duration: float | None
    tolerance: float
    yaw_tolerance: float

    @staticmethod
    def of(scenario: Scenario, path: Polyline | None) -> 'Task':
        """The task that a scenario sets, given its path once that is read.

        Raises:
            UserError: If its options do not go together.
        """
        laps, goals, until_exit = scenario.laps, scenario.goals, scenario.until_exit or ''
        if laps and not path:
            raise UserError('--laps needs a path; give --path')
        if laps and goals:
            raise UserError('a case ends either after --laps or at its last --goal, not both')
        if path and not path.closed and laps not in (None, 1):
            raise UserError(f'--laps is {laps:g}, but the path is open; --closed joins its ends')
        if path and not (laps or scenario.duration or goals or until_exit):
            laps = 1.0
        length = (laps or 1) * path.length if path and not goals else math.inf
        defaults = min(_DEFAULT_TOLERANCE, length / 4), _DEFAULT_YAW_TOLERANCE
        given: tuple[float, ...] = scenario.goal_tolerance or ()
        tolerance, yaw_tolerance = (*given, *defaults[len(given) :])
        if tolerance >= length:
            raise UserError(
                f'--goal-tolerance is {tolerance:g} m, and the drive only {length:.3g} m'
            )
        return Task(path, laps, goals, until_exit, scenario.duration, tolerance, yaw_tolerance)

    @property
    def has_end(self) -> bool:
        """Whether anything says when the drive is done."""
        return bool(self.laps or self.goals or self.until_exit or self.duration)

    def start_pose(self) -> dict[str, float]:
        """The parameters that put a vehicle at the path's start; none without a path."""
        if self.path is None:
            return {}
        offsets = self.path.starts - self.path.starts[0]
        ahead = offsets[np.argmax(np.abs(offsets) >= _HEADING_SPAN)]
        heading = self.path.directions[0]
        if ahead and abs(np.angle(ahead / heading)) > _MAX_HEADING_JITTER:
            heading = ahead
        x, y = self.path.points[0].tolist()
        return {'initial.x': x, 'initial.y': y, 'initial.yaw': float(np.angle(heading))}

    def in_words(self) -> str:
        """Such as '2 laps within 60 s'."""
        counts = {'lap': self.laps, 'goal': len(self.goals)}
        parts = [f'{n:g} {noun if n == 1 else noun + "s"}' for noun, n in counts.items() if n]
        if self.until_exit:
            parts.append(f'until {self.until_exit} exits')
        limit = f'{self.duration:g} s' if self.duration else ''
        return ' within '.join(filter(None, [', '.join(parts), limit]))


class Attempt:
    """One drive's progress at a task.

    Attributes:
        on_path: How far it has come along the task's path, if there is one.
        at_goals: How far it has come through the task's goals, if there are any.
        has_exited: Whether the process that the task waits for has ended well. Whoever runs that
            process sets this.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.has_exited = task, False
        self.on_path = self.at_goals = None
        is_patient = bool(task.duration or task.until_exit)
        if task.path:
            # An open path's end also ends a drive that only has to last.
            ends_otherwise = task.path.closed or task.goals or task.until_exit
            laps = task.laps or (None if ends_otherwise else 1.0)
            patience = math.inf if is_patient else PATIENCE
            self.on_path = PathProgress(task.path, laps, task.tolerance, patience)
        if task.goals:
            tolerance = task.tolerance, task.yaw_tolerance
            self.at_goals = GoalProgress(task.goals, tolerance, is_patient)
        self._last_moved_at = 0.0

    @property
    def has_finished(self) -> bool:
        """Whether the vehicle has got to the end of its path, laps or goals."""
        if self.at_goals:
            return self.at_goals.present is None
        return bool(self.on_path and self.on_path.finish_row is not None)

    def is_over_at(self, time: float, state: Any) -> bool:
        """Take the next state of a live run, and say whether the run can stop.

        The answer may come a few steps late. `conclude` leaves those steps out.
        """
        task, progress = self.task, self.at_goals or self.on_path
        is_over = bool(progress and progress.is_over_at(time, state))
        if task.until_exit:
            if max(abs(state.vx), abs(state.vy), abs(state.yaw_rate)) >= STANDING_SPEED:
                self._last_moved_at = time
            is_hopeless = not task.duration and time > self._last_moved_at + DETOUR_TIME
            is_over = self.has_exited or is_hopeless or (is_over and not self.has_finished)
        return is_over or (task.duration is not None and time > task.duration - _SAME_TIME)

    def conclude(self, motion: Motion) -> Motion:
        """Take the whole drive, and return the part of it that the task is about.

        A log may hold more laps than were asked for, and those are judged too.
        """
        task, is_whole, last_row = self.task, True, None
        if task.duration is not None:
            rows = int(motion.elapsed.searchsorted(task.duration + _SAME_TIME))
            motion, is_whole = motion.first_rows(rows), rows == len(motion.time)
        if self.on_path:
            self.on_path.take_rest(motion, is_end_of_log=motion.is_recorded and is_whole)
            if not (motion.is_recorded and self.on_path.path.closed):
                last_row = self.on_path.last_row
        if self.at_goals:
            self.at_goals.take_rest(motion)
            last_row = self.at_goals.last_row
        return motion if last_row is None or task.until_exit else motion.first_rows(last_row + 1)

    def shortfall(self, motion: Motion) -> str:
        """Why the part that `conclude` returned does not fulfill the task, or '' if it does."""
        task, lasted = self.task, motion.elapsed[-1]
        ending = f'the {"log ends" if motion.is_recorded else "time ran out"} at {lasted:g} s'
        if self.has_exited:
            ending = f'{task.until_exit} exited at {lasted:g} s'
        why = ''
        if self.at_goals:
            why = self.at_goals.why_unreached(ending)
        elif self.on_path and (task.laps or self.on_path.last_row is not None):
            why = self.on_path.why_unfinished(
                motion, ending, must_start_at_start=bool(task.laps) or motion.is_recorded
            )
        elif not task.until_exit:
            why = self._why_not_kept_going(motion)
        if task.until_exit and not self.has_exited and not why:
            stood = f'the vehicle had stood since {self._last_moved_at:g} s'
            return f'{task.until_exit} had not exited: {ending if task.duration else stood}'
        return why

    def _why_not_kept_going(self, motion: Motion) -> str:
        duration, lasted = self.task.duration, motion.elapsed[-1]
        if duration and lasted + np.diff(motion.time).max(initial=0.0) < duration - _SAME_TIME:
            return f'the drive lasts for only {lasted:g} of the {duration:g} s'
        return self.on_path.why_not_followed(motion) if self.on_path else ''
