"""Running a plan's cases side by side, each in a process of its own, here or on an executor."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator
from concurrent import futures
from contextlib import closing
from functools import partial
from itertools import islice

from vehicle_sim.evaluation.controller import Trial
from vehicle_sim.evaluation.pictures.scenery import Scenery
from vehicle_sim.evaluation.plan import Plan
from vehicle_sim.evaluation.processes import (
    Child,
    Ending,
    stop_all,
    stop_signals_held,
    wait_for_any,
)
from vehicle_sim.evaluation.trials import Outcome, Repeats, run_trial, without_a_run

# Unless `jobs` is set, an executor holds at most this many runs at a time, to bound the memory.
_MAX_SUBMITTED = 256

Outcomes = Generator[tuple[Trial, Outcome], None, None]


def run_cases(plan: Plan, executor: futures.Executor | None) -> Generator[Outcome, None, None]:
    """Yield the worst run of each case, once all of that case's repeats have finished.

    Closing the generator stops the local processes, or cancels what an executor has not started.
    """
    scenario = plan.scenario
    jobs = 1 if scenario.rviz else scenario.jobs
    trials = (trial for trial in map(plan.trial, plan.cases) for _ in range(scenario.repeat))
    if executor is None:
        outcomes = _run_here(trials, jobs or len(os.sched_getaffinity(0)))
    else:
        outcomes = _run_on(executor, trials, jobs or _MAX_SUBMITTED)
    unfinished: dict[int, Repeats] = defaultdict(Repeats)
    sceneries: dict[Scenery, Scenery] = {}
    with closing(outcomes):
        for trial, outcome in outcomes:
            repeats = unfinished[trial.case.number]
            repeats.add(outcome)
            if repeats.count == scenario.repeat:
                worst = unfinished.pop(trial.case.number).worst()
                result = worst.result
                result.command = trial.scenario.command()
                if drawing := result.drawing:
                    # Each process sends its own copy of the scenery. Equal ones are kept once.
                    shared = sceneries.setdefault(drawing.scenery, drawing.scenery)
                    result.drawing = drawing._replace(scenery=shared)
                yield worst


def _run_here(trials: Iterator[Trial], jobs: int) -> Outcomes:
    running: dict[Child, Trial] = {}
    try:
        while True:
            for trial in islice(trials, jobs - len(running)):
                work, timeout = partial(run_trial, trial), trial.scenario.timeout
                with stop_signals_held():
                    running[Child(work, timeout, trial.controller.uses_ros)] = trial
            if not running:
                return
            for child in wait_for_any(list(running)):
                trial = running.pop(child)
                yield trial, _outcome_of(trial, child.end())
    finally:
        stop_all(list(running))


def _run_on(executor: futures.Executor, trials: Iterator[Trial], jobs: int) -> Outcomes:
    submitted: dict[futures.Future[Outcome], Trial] = {}
    numbered = enumerate(trials)
    try:
        while True:
            for number, trial in islice(numbered, jobs - len(submitted)):
                submitted[_submit(executor, trial, number)] = trial
            if not submitted:
                return
            for future in futures.wait(submitted, return_when=futures.FIRST_COMPLETED).done:
                trial = submitted.pop(future)
                try:
                    outcome = future.result()
                except Exception as error:
                    reason = f'the executor failed: {type(error).__name__}: {error}'
                    outcome = without_a_run(trial, reason)
                yield trial, outcome
    finally:
        for future in submitted:
            future.cancel()


def _run_on_worker(trial: Trial, number: int) -> Outcome:
    """Run one trial in a child process of an executor's worker.

    `number` is not read. It makes each call's arguments differ, so that Dask does not merge the
    repeats of a case into one task.
    """
    ((_, outcome),) = _run_here(iter([trial]), 1)
    return outcome


def _submit(executor: futures.Executor, trial: Trial, number: int) -> 'futures.Future[Outcome]':
    try:
        return executor.submit(_run_on_worker, trial, number)
    except futures.BrokenExecutor as error:
        failed: futures.Future[Outcome] = futures.Future()
        failed.set_exception(error)
        return failed


def _outcome_of(trial: Trial, ending: Ending) -> Outcome:
    outcome = ending.result or without_a_run(trial, f"the case's process {ending.how}")
    result = outcome.result
    result.output, result.wall_time = ending.output, ending.seconds
    if ending.stalled:
        when = f' at {result.metrics.duration:g} s' if result.metrics.duration else ''
        # A busy machine can also cause a stall, so the case counts as not run.
        result.fail(
            'not run',
            f'the controller gave no answer for {trial.scenario.timeout:g} wall seconds{when}, '
            f'which is the --timeout: {result.reason or "it was stopped"}',
        )
    return outcome
