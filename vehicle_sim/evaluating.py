"""`evaluate`. It lies outside `evaluation/` because it imports `ros/` for a launched stack."""

import sys
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from vehicle_sim.config.loading import ConfigSource
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.controller import Controller
from vehicle_sim.evaluation.function_controller import FunctionController
from vehicle_sim.evaluation.idle_names import judge_idle_names
from vehicle_sim.evaluation.outputs import RunFolder, output_files
from vehicle_sim.evaluation.plan import Plan
from vehicle_sim.evaluation.results import CaseResult, Evaluation, EvaluationInterrupt
from vehicle_sim.evaluation.running import run_cases
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.summaries import case_line
from vehicle_sim.progress import progress_bar


def evaluate(
    config: ConfigSource | Scenario = None,
    controller: str | Callable[..., Any] | None = None,
    *,
    executor: Executor | None = None,
    progress: bool = False,
    **options: Any,
) -> Evaluation:
    """Run a controller in every case of a scenario, and judge each.

    Args:
        config: A preset's name, a parameter file, values or a Config. It may also be a whole
            Scenario, which then stands for `controller` and `options` too.
        controller: A function `controller(time, state, **arguments)`, a class whose objects are
            such functions, or the name of either as 'MODULE:FUNCTION'.
        executor: Any `concurrent.futures` executor to run the cases on. By default they run on
            this machine, one per core.
        progress: Whether to show a progress bar, or outside a terminal a line for each case.
        **options: The other fields of Scenario, such as `launch`, `path`, `vary` and `require`.

    Returns:
        The results, which are true only if the evaluation passed.

    Raises:
        UserError: If the input is bad. Nothing has run then.
        KeyboardInterrupt: After Ctrl-C. The files are written with the cases that had finished,
            and its `evaluation` holds them.
    """
    if not isinstance(config, Scenario):
        config = Scenario(config=config, controller=controller, **options)
    elif controller or options:
        raise UserError('give evaluate either a Scenario or its options, and not both')
    plan = Plan(config, _controller_of(config))
    scenario, planned = plan.scenario, len(plan.cases)
    folder = RunFolder(scenario, planned, plan.input_files) if scenario.runs else None
    with output_files(scenario, plan.input_files) as write:
        cases = sorted(_run(plan, executor, folder, progress), key=lambda case: case.number)
        tasks = dict.fromkeys(plan.task_of(case).in_words() for case in plan.cases)
        setup = {'Model': ' and '.join(plan.models), 'Task': ', or '.join(tasks)}
        setup['Folder'] = str(Path.cwd())
        evaluation = Evaluation(plan.title, scenario, cases, planned, plan.requirements, setup)
        if len(cases) == planned:
            evaluation.idle_names = judge_idle_names(cases, scenario)
        write(evaluation)
    if len(cases) < planned:
        raise EvaluationInterrupt(evaluation)
    return evaluation


def _run(
    plan: Plan, executor: Executor | None, folder: RunFolder | None, progress: bool
) -> list[CaseResult]:
    """The results of the cases that finish before any Ctrl-C."""
    finished, planned = [], len(plan.cases)
    with (
        suppress(KeyboardInterrupt),
        progress_bar(planned, 'evaluating', 'case', progress) as advance,
        closing(run_cases(plan, executor)) as outcomes,
    ):
        for result, _, run in outcomes:
            if folder and run:
                folder.keep(result.number, run)
            finished.append(result)
            advance(1)
            if progress and not sys.stderr.isatty():
                # A CI log cannot show a bar, and needs a sign of life.
                with suppress(OSError):
                    print(f'[{len(finished)}/{planned}] {case_line(result)}', file=sys.stderr)
    if folder:
        folder.remove_earlier_runs()
    return finished


def _controller_of(scenario: Scenario) -> Controller:
    if [scenario.controller is not None, bool(scenario.launch), scenario.nav2].count(True) != 1:
        raise UserError('evaluate needs exactly one of --controller, --launch and --nav2')
    if scenario.controller is not None:
        if scenario.remappings or scenario.racing or scenario.rviz or scenario.until_exit:
            raise UserError(
                '--remap, --racing, --rviz and --until-exit go with --launch, not --controller'
            )
        return FunctionController(scenario.controller)
    try:
        from vehicle_sim.ros.launched_controller import LaunchedController
    except ModuleNotFoundError as error:
        raise UserError(
            f'a launched stack needs ROS 2, and {error.name} is not found; source your workspace'
        ) from None
    return LaunchedController(scenario)
