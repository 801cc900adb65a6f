"""Running one trial in this process, and merging the repeats of a case."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import SimulationWarning, UserError, enough_memory
from vehicle_sim.evaluation.controller import StopCondition, Trial
from vehicle_sim.evaluation.idle_names import unread_names
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.results import CaseResult
from vehicle_sim.evaluation.task import Attempt
from vehicle_sim.evaluation.verdict import judge

# Of the warnings that are not the simulator's, a case keeps this many.
_MAX_OTHER_WARNINGS = 10
# Python itself shows these only to developers.
_HIDDEN_WARNINGS = DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning


class Outcome(NamedTuple):
    """The result of one run, and where runs are to be compared, its [time, x, y, yaw] by step."""

    result: CaseResult
    poses: Array | None = None


def breakdown(trial: Trial, reason: str) -> Outcome:
    """The outcome of a run that left nothing to measure."""
    return Outcome(CaseResult(trial.case.number, trial.case.varied, reason, broke_down=True))


def run_trial(trial: Trial, heartbeat: Callable[[], None]) -> Outcome:
    """Drive and judge a trial, calling `heartbeat` at each step."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.resetwarnings()
        for category in _HIDDEN_WARNINGS:
            warnings.simplefilter('ignore', category)
        try:
            with enough_memory('run the case'):
                outcome = _drive_and_judge(trial, heartbeat)
        except UserError as error:
            outcome = breakdown(trial, str(error))
    ours = [str(each.message) for each in caught if issubclass(each.category, SimulationWarning)]
    others = dict.fromkeys(str(each.message) for each in caught if str(each.message) not in ours)
    outcome.result.warnings += [*dict.fromkeys(ours), *list(others)[:_MAX_OTHER_WARNINGS]]
    return outcome


class Repeats:
    """The runs of one case. It passes only if all of them do, and if they are the same."""

    def __init__(self) -> None:
        self.count = 0
        self._failures = 0
        self._wall_time = 0.0
        self._worst: CaseResult | None = None
        self._first_poses: Array | None = None
        self._parting = ''

    def add(self, outcome: Outcome) -> None:
        """Take one more run."""
        result, poses = outcome
        self.count += 1
        self._failures += not result.passed
        self._wall_time += result.wall_time
        self._worst = min(
            self._worst or result, result, key=lambda r: (not r.broke_down, r.passed)
        )
        if self._first_poses is None:
            self._first_poses = poses
        elif poses is not None:
            self._parting = self._parting or _parting(self._first_poses, poses)

    def result(self) -> CaseResult:
        """The result of the worst run, with a reason that counts the failures."""
        assert self._worst
        reasons = [self._parting]
        if self._failures:
            counted = f', in {self._failures} of {self.count} runs' if self.count > 1 else ''
            reasons.insert(0, self._worst.reason + counted)
        return replace(
            self._worst,
            reason='; '.join(filter(None, reasons)),
            broke_down=self._worst.broke_down or bool(self._parting),
            wall_time=self._wall_time,
        )


def _drive_and_judge(trial: Trial, heartbeat: Callable[[], None]) -> Outcome:
    attempt = Attempt(trial.task)
    should_stop = _stop_condition(trial, attempt, heartbeat)
    run, problem, sensors_read = trial.controller.drive(trial, should_stop)
    if run is None or (problem and len(run.time) == 1):
        return breakdown(trial, problem)
    heartbeat()
    motion = attempt.conclude(Motion.of_run(run))
    if attempt.has_finished and len(motion.time) < len(run.time):
        # The controller failed only in the steps after the finish, which are not judged.
        problem = ''
    result = CaseResult(trial.case.number, trial.case.varied)
    judge(result, attempt, motion, trial.requirements, trial.drawing_points, problem)
    poses = np.array([motion.time, motion.x, motion.y, motion.yaw])
    result.fingerprint = hashlib.sha1(poses.tobytes() + repr(result.metrics).encode()).digest()
    result.unread = unread_names(trial, sensors_read)
    return Outcome(result, poses if trial.scenario.repeat > 1 else None)


def _stop_condition(
    trial: Trial, attempt: Attempt, heartbeat: Callable[[], None]
) -> StopCondition:
    is_stopped_by_collisions = trial.config.world.collisions == 'stop'
    steps, period_ns = -1, trial.config.period_ns

    def should_stop(state: Any) -> bool:
        nonlocal steps
        steps += 1
        heartbeat()
        if state.diverged or (state.collided and is_stopped_by_collisions):
            return True
        return attempt.is_over_at(steps * period_ns / 1e9, state)

    return should_stop


def _parting(first: Array, other: Array) -> str:
    steps = min(first.shape[1], other.shape[1])
    differs = (first[:, :steps] != other[:, :steps]).any(axis=0)
    if not differs.any():
        return ''
    apart = np.hypot(*(first[1:3, :steps] - other[1:3, :steps])).max()
    return (
        f'the case does not repeat: two runs part at {first[0, differs.argmax()]:g} s, '
        f'and come {apart:.2g} m apart'
    )
