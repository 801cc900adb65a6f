"""Running one trial in this process, and merging the repeats of a case."""

import hashlib
import warnings
from collections.abc import Callable
from itertools import count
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
from vehicle_sim.simulation.run import Run

# Of the warnings that are not the simulator's, a case keeps this many.
_MAX_OTHER_WARNINGS = 10
# Python itself shows these only to developers.
_HIDDEN_WARNINGS = DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning


class Outcome(NamedTuple):
    """What came of one run.

    Attributes:
        result: Its metrics and its verdict.
        poses: Its time, x, y and yaw by step, if repeats are to be compared.
        run: The run itself, if it is to be kept.
    """

    result: CaseResult
    poses: Array | None = None
    run: Run | None = None


def without_a_run(trial: Trial, reason: str, kind: str = 'not run') -> Outcome:
    """The outcome of a trial that failed in this way, and left nothing to measure."""
    result = CaseResult(trial.case.number, trial.case.varied, trial.case.combination)
    result.fail(kind, reason)
    return Outcome(result)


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
            outcome = without_a_run(trial, str(error))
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
        self._worst: Outcome | None = None
        self._first_poses: Array | None = None
        self._parting = ''

    def add(self, outcome: Outcome) -> None:
        """Take one more run."""
        self.count += 1
        self._failures += not outcome.result.passed
        self._wall_time += outcome.result.wall_time
        self._worst = max(self._worst or outcome, outcome, key=_severity)
        if self._first_poses is None:
            self._first_poses = outcome.poses
        elif outcome.poses is not None:
            self._parting = self._parting or _parting(self._first_poses, outcome.poses)

    def worst(self) -> Outcome:
        """The worst run, with a reason that counts the failures."""
        assert self._worst
        result = self._worst.result
        result.wall_time = self._wall_time
        if self._failures and self.count > 1:
            result.reason += f', in {self._failures} of {self.count} runs'
        if self._parting:
            reason = '; '.join(filter(None, [result.reason, self._parting]))
            result.fail(result.failure if result.broke_down else 'did not repeat', reason)
        return self._worst


def _severity(outcome: Outcome) -> tuple[bool, bool, bool]:
    return not outcome.result.was_run, outcome.result.broke_down, not outcome.result.passed


def _drive_and_judge(trial: Trial, heartbeat: Callable[[], None]) -> Outcome:
    attempt = Attempt(trial.task)
    driven = trial.controller.drive(trial, attempt, _stop_condition(trial, attempt, heartbeat))
    run, problem = driven.run, driven.problem
    if run is None or not driven.could_start:
        kind = 'controller failed' if driven.could_start else 'not run'
        return without_a_run(trial, problem, kind)
    heartbeat()
    motion = attempt.conclude(Motion.of_run(run))
    if attempt.has_finished and len(motion.time) < len(run.time):
        # The controller failed only in the steps after the finish, which are not judged.
        problem = ''
    result = CaseResult(trial.case.number, trial.case.varied, trial.case.combination)
    judge(result, attempt, motion, trial.requirements, trial.drawing_points, problem)
    if result.failed_at is not None and driven.output_at:
        result.output_at_failure = '\n'.join(driven.output_at(result.failed_at))
    poses = np.array([motion.time, motion.x, motion.y, motion.yaw])
    result.fingerprint = hashlib.sha1(poses.tobytes() + repr(result.metrics).encode()).digest()
    result.unread = unread_names(trial, driven.sensors_read, len(motion.time) - 1)
    is_compared = trial.scenario.repeat > 1
    return Outcome(result, poses if is_compared else None, motion.run if trial.keeps_run else None)


def _stop_condition(
    trial: Trial, attempt: Attempt, heartbeat: Callable[[], None]
) -> StopCondition:
    is_stopped_by_collisions = trial.config.world.collisions == 'stop'
    steps, period_ns = count(), trial.config.period_ns

    def should_stop(state: Any) -> bool:
        time = next(steps) * period_ns / 1e9
        heartbeat()
        # Being hit while standing is no collision, and the drive can go on afterward.
        has_collided = state.collided and any(contact.drove_into for contact in state.contacts)
        if state.diverged or (has_collided and is_stopped_by_collisions):
            return True
        return attempt.is_over_at(time, state)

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
