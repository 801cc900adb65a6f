"""When a drive is over, and whether it counts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.analysis.tracking import Tracking, first_place, reach_after, safe_strides
from vehicle_sim.evaluation.metrics import STANDING_SPEED, Metrics, arrival_distance
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.parameters.schema import Config

# Simulated seconds that a lap may go without headway, unless a duration is given.
PATIENCE = 30.0
# Less than this is no headway, and less than this of turning is none: in m and rad.
_HEADWAY = 0.05
_TURN = 0.1
# A lap of a shorter drive than this share of the path went around some point inside it.
_SHORTEST_LAP = 0.5
# In simulated seconds.
_LOOK_PERIOD = 0.5
# In m. The finish is crossed by this much, so that rounding cannot undo the lap.
_PAST_THE_FINISH = 1e-6


class Marshal:
    """Called with each state of a run, it says whether the run is over.

    It looks up the vehicle's place only as often as it must, which costs little per step.
    """

    def __init__(
        self,
        line: Polyline | None,
        laps: float | None,
        config: Config,
        patience: float,
        alive: Callable[[], None],
    ) -> None:
        self._line, self._laps, self._alive = line, laps, alive
        self._stops_on_contact = config.world.collisions == 'stop'
        self._steps_per_look = max(round(_LOOK_PERIOD / config.period), 1)
        self._patience = patience / config.period
        self._steps = self._next_look = self._step_of_best = 0
        self._x = self._y = self._moved = self._free_move = 0.0
        self._progress = self._error = self._best = self._finish = math.nan

    def __call__(self, state: Any) -> bool:
        self._alive()
        self._steps += 1
        if state.diverged or (self._stops_on_contact and state.collided):
            return True
        if self._line is None or (self._line.closed and not self._laps):
            return False
        self._moved += math.hypot(state.x - self._x, state.y - self._y)
        self._x, self._y = state.x, state.y
        if self._moved < self._free_move and self._steps < self._next_look:
            return False
        return self._look(self._line, state)

    def _look(self, line: Polyline, state: Any) -> bool:
        point = complex(state.x, state.y)
        if math.isnan(self._progress):
            self._progress, self._error = first_place(line, point, state.yaw)
            self._best = self._progress
            lapped = self._progress + (self._laps or 1) * line.length + _PAST_THE_FINISH
            self._finish = lapped if line.closed else line.length
            started = False
        else:
            reach = float(reach_after(line, self._moved, self._error))
            self._progress, self._error = line.locate(point, self._progress, reach)
            started = True
        if self._progress > self._best + _HEADWAY:
            self._best, self._step_of_best = self._progress, self._steps
        left = self._finish - self._progress
        self._moved, self._next_look = 0.0, self._steps + self._steps_per_look
        stride = safe_strides(line, np.array(self._progress), self._error)
        self._free_move = min(float(stride), left / 2)
        arrived = (
            not line.closed
            and abs(state.vx) < STANDING_SPEED
            and math.hypot(left, self._error) <= arrival_distance(line)
        )
        stuck = self._steps - self._step_of_best > self._patience
        return started and (left <= 0 or arrived or stuck)


def why_it_does_not_count(
    motion: Motion,
    metrics: Metrics,
    line: Polyline | None,
    tracking: Tracking | None,
    laps: float | None,
) -> str:
    """What fails a drive whatever is required of it; '' if nothing does."""
    if metrics.collisions:
        row = np.argmax(motion.collided > 0)
        return (
            f'the vehicle collided after {motion.time[row] - motion.time[0]:.2f} s, '
            f'at ({motion.x[row]:.2f}, {motion.y[row]:.2f})'
        )
    if motion.run is None and metrics.min_clearance == 0:
        return "the vehicle's outline reaches into a wall or an obstacle of the given world"
    turned = motion.has_yaw and np.ptp(motion.yaw) >= _TURN and line is None
    if math.hypot(np.ptp(motion.x), np.ptp(motion.y)) < _HEADWAY and not turned:
        return 'the vehicle never moved'
    if line is None or tracking is None:
        return ''
    progress = tracking.progress
    if metrics.distance < _SHORTEST_LAP * (progress[-1] - progress[0]) - _HEADWAY:
        return (
            f'the vehicle cut the course: it drove {metrics.distance:.4g} m '
            f'for {progress[-1] - progress[0]:.4g} m of the path'
        )
    if not line.closed and progress.max() >= line.length > progress[0]:
        if laps is None or metrics.laps >= laps:
            return ''
        return f'the vehicle began {progress[0]:.4g} m along the open path, and left that much out'
    return _why_unfinished(motion, metrics, progress, laps)


def _why_unfinished(motion: Motion, metrics: Metrics, progress: Any, laps: float | None) -> str:
    time = motion.time - motion.time[0]
    last_headway = time[np.argmax(progress >= progress.max() - _HEADWAY)]
    stuck = f'no headway after {last_headway:.1f} s'
    if progress[-1] < progress[0] - _HEADWAY:
        stuck = 'it went the wrong way along the path'
    if laps is None:
        return f'the vehicle did not follow the path: {stuck}' * bool(last_headway < time[-1] / 2)
    if metrics.laps >= laps:
        return ''
    if last_headway > time[-1] - 1:
        stuck = f'the time ran out at {time[-1]:g} s'
    done = math.floor(100 * max(metrics.laps, 0)) / 100
    return f'the vehicle did not finish, with {done:g} of {laps:g} lap{"s" * (laps > 1)}: {stuck}'
