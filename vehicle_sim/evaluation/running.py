"""Running a plan's cases, each in a process of its own, here or on an executor."""

import math
import os
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent import futures
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.evaluation.child import Child, Ending, stop_all, wait_for_any
from vehicle_sim.evaluation.judging import judge
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.plan import Case, Plan
from vehicle_sim.evaluation.results import CaseResult, failed_case
from vehicle_sim.evaluation.verdict import PATIENCE, Marshal

# Runs that an executor holds at a time, which bounds the memory.
_MOST_SUBMITTED = 256
_MOST_WARNINGS = 10


class Job(NamedTuple):
    case: Case
    # Which of the case's runs this is. It also keeps Dask from taking repeats for one task.
    attempt: int


class Outcome(NamedTuple):
    result: CaseResult
    # The time, x, y and yaw of each step, where runs are to be compared.
    poses: Array | None = None


Outcomes = Generator[tuple[Job, Outcome], None, None]


def run_cases(
    plan: Plan, jobs: int | None, executor: futures.Executor | None
) -> Generator[CaseResult, None, None]:
    """Each case's result, as it finishes. Closing the generator ends what still runs."""
    todo = (Job(case, attempt) for case in plan.cases() for attempt in range(plan.repeat))
    if executor is None:
        outcomes = _run_here(plan, todo, jobs or _usable_cores())
    else:
        outcomes = _run_on(executor, plan, todo, jobs or _MOST_SUBMITTED)
    partly_done: dict[int, tuple[int, Outcome]] = {}
    try:
        for job, outcome in outcomes:
            runs, first = partly_done.pop(job.case.number, (0, None))
            merged = _compared(first, outcome) if first else outcome
            if runs + 1 < plan.repeat:
                partly_done[job.case.number] = runs + 1, merged
            else:
                yield merged.result
    finally:
        outcomes.close()


def run_job(plan: Plan, job: Job) -> Outcome:
    """What an executor's worker is given."""
    ((_, outcome),) = _run_here(plan, iter([job]), 1)
    return outcome


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def _run_here(plan: Plan, todo: Iterator[Job], jobs: int) -> Outcomes:
    running: dict[Child, Job] = {}

    def note(job: Job, child: Child) -> None:
        running[child] = job

    try:
        while True:
            for job in islice(todo, jobs - len(running)):
                Child(partial(_work, plan, job.case), plan.timeout, partial(note, job))
            if not running:
                return
            for child in wait_for_any(list(running)):
                job = running.pop(child)
                yield job, _outcome(plan, job, child.end())
    finally:
        stop_all(list(running))


def _run_on(executor: futures.Executor, plan: Plan, todo: Iterator[Job], jobs: int) -> Outcomes:
    submitted: dict[futures.Future[Outcome], Job] = {}
    try:
        while True:
            for job in islice(todo, jobs - len(submitted)):
                submitted[_submit(executor, plan, job)] = job
            if not submitted:
                return
            for future in futures.wait(submitted, return_when=futures.FIRST_COMPLETED).done:
                job = submitted.pop(future)
                try:
                    outcome = future.result()
                except Exception as error:
                    reason = f'the executor failed: {type(error).__name__}: {error}'
                    outcome = Outcome(failed_case(job.case, reason))
                yield job, outcome
    finally:
        for future in submitted:
            future.cancel()


def _submit(executor: futures.Executor, plan: Plan, job: Job) -> 'futures.Future[Outcome]':
    try:
        return executor.submit(run_job, plan, job)
    except futures.BrokenExecutor as error:
        failed: futures.Future[Outcome] = futures.Future()
        failed.set_exception(error)
        return failed


def _work(plan: Plan, case: Case, alive: Callable[[], None]) -> Outcome:
    with warnings.catch_warnings(record=True) as caught:
        warnings.resetwarnings()
        warnings.simplefilter('ignore', DeprecationWarning)
        try:
            with enough_memory('run the case'):
                outcome = _drive(plan, case, alive)
        except UserError as error:
            outcome = Outcome(failed_case(case, str(error)))
    outcome.result.warnings += dict.fromkeys(str(each.message) for each in caught[:_MOST_WARNINGS])
    return outcome


def _drive(plan: Plan, case: Case, alive: Callable[[], None]) -> Outcome:
    trial = plan.trial(case.parameters, case.arguments)
    patience = math.inf if plan.duration else PATIENCE
    marshal = Marshal(plan.path, plan.laps, trial.config, patience, alive)
    run, problem = plan.driver.drive(trial, marshal)
    if run is None or (problem and len(run.time) == 1):
        return Outcome(failed_case(case, problem))
    if run.diverged and not problem:
        problem = f'the motion diverged at {run.time[-1]:g} s'
    alive()
    result = judge(
        case, Motion.of_run(run), plan.path, plan.laps, plan.requirements, plan.size, problem
    )
    poses = np.array([run.time, run.x, run.y, run.yaw]) if plan.repeat > 1 else None
    return Outcome(result, poses)


def _outcome(plan: Plan, job: Job, ending: Ending) -> Outcome:
    outcome = ending.result or Outcome(failed_case(job.case, f"the case's process {ending.how}"))
    outcome.result.output = ending.output
    if ending.stalled:
        result = outcome.result
        at = f' at {result.metrics.duration:g} s' if result.metrics.duration else ''
        result.counts = False
        result.reason = (
            f'the controller gave no answer for {plan.timeout:g} wall seconds{at}, which is the '
            f'--timeout: {result.reason or "it was stopped"}'
        )
    return outcome


def _compared(first: Outcome, other: Outcome) -> Outcome:
    """One outcome for two runs of a case, which passes only if both do and they are the same."""
    worse = min(first, other, key=lambda each: (each.result.counts, each.result.passed))
    if not worse.result.counts or first.poses is None or other.poses is None:
        return worse
    steps = min(first.poses.shape[1], other.poses.shape[1])
    differs = (first.poses[:, :steps] != other.poses[:, :steps]).any(axis=0)
    if not differs.any():
        return worse
    apart = np.hypot(*(first.poses[1:3, :steps] - other.poses[1:3, :steps])).max()
    reason = (
        f'the case does not repeat: two runs part at {first.poses[0, differs.argmax()]:g} s, '
        f'and come {apart:.2g} m apart'
    )
    return worse._replace(result=replace(worse.result, reason=reason, counts=False))
