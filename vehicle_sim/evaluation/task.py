"""What a drive has to do, when it is done, and whether it was done.

A live run and a recorded log are judged by this same code. A live run shows an Attempt each state
as it comes, and a log shows it all rows at once.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.path_progress import PathProgress, default_tolerance
from vehicle_sim.evaluation.scenario import Scenario

# In simulated seconds. Without a duration, a run is given up after this long without headway.
PATIENCE = 30.0
# Times within this many seconds of each other are the same.
_SAME_TIME = 1e-6
# A recorded path jitters where the vehicle stood. So its first segment gives the start's heading
# only if it points at the place this many meters ahead, to within this many radians.
_HEADING_SPAN, _MAX_HEADING_JITTER = 0.2, 0.2


@dataclass(frozen=True)
class Task:
    """Laps of a path, a time to drive for, or both.

    Attributes:
        path: The path to follow, if any.
        laps: How many laps must be finished. None means to keep going for the duration.
        duration: In seconds. With laps, it is the time that they may take.
        tolerance: In meters: how near to the path's end the vehicle must stop or pass.
    """

    path: Polyline | None
    laps: float | None
    duration: float | None
    tolerance: float

    @staticmethod
    def of(scenario: Scenario, path: Polyline | None) -> 'Task':
        """The task that a scenario sets, given its path once that is read.

        Raises:
            UserError: If its options do not go together.
        """
        laps, duration = scenario.laps, scenario.duration
        if path is None:
            if laps is not None:
                raise UserError('--laps needs a path; give --path')
            return Task(None, None, duration, 0.0)
        if not path.closed and laps not in (None, 1):
            raise UserError(f'--laps is {laps:g}, but the path is open; --closed joins its ends')
        if laps is None and duration is None:
            laps = 1.0
        tolerance = scenario.goal_tolerance or default_tolerance((laps or 1) * path.length)
        return Task(path, laps, duration, tolerance)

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
        parts = []
        if self.laps:
            parts.append(f'{self.laps:g} {"lap" if self.laps == 1 else "laps"}')
        if self.duration:
            parts.append(f'{self.duration:g} s')
        return ' within '.join(parts)


class Attempt:
    """One drive's progress at a task.

    Attributes:
        on_path: How far it has come along the task's path, if there is one.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self._patience = math.inf if task.duration else PATIENCE
        self.on_path = None
        if task.path:
            self.on_path = PathProgress(task.path, task.laps, task.tolerance, self._patience)

    @property
    def has_finished(self) -> bool:
        """Whether the vehicle has got to the end of its path or laps."""
        return bool(self.on_path and self.on_path.finish_row is not None)

    def is_over_at(self, time: float, state: Any) -> bool:
        """Take the next state of a live run, and say whether the run can stop.

        The answer may come a few steps late. `conclude` leaves those steps out.
        """
        is_out_of_time = self.task.duration is not None and time > self.task.duration - _SAME_TIME
        return bool(self.on_path and self.on_path.is_over_at(time, state)) or is_out_of_time

    def conclude(self, motion: Motion) -> Motion:
        """Take the whole drive, and return the part of it that the task is about.

        A log may hold more laps than were asked for, and those are judged too.
        """
        duration, is_whole = self.task.duration, True
        if duration is not None:
            rows = int(motion.elapsed.searchsorted(duration + _SAME_TIME))
            motion, is_whole = motion.first_rows(rows), rows == len(motion.time)
        if self.on_path:
            self.on_path.take_rest(motion, is_end_of_log=motion.is_recorded and is_whole)
            last_row = self.on_path.last_row
            if last_row is not None and not (motion.is_recorded and self.on_path.path.closed):
                motion = motion.first_rows(last_row + 1)
        return motion

    def shortfall(self, motion: Motion) -> str:
        """Why the part that `conclude` returned does not fulfill the task, or '' if it does."""
        if self.on_path and (self.task.laps or self.on_path.last_row is not None):
            return self.on_path.why_unfinished(motion)
        lasted, duration = motion.elapsed[-1], self.task.duration
        if duration and lasted + motion.longest_period < duration - _SAME_TIME:
            return f'the drive lasts for only {lasted:g} of the {duration:g} s'
        return self.on_path.why_not_followed(motion) if self.on_path else ''
