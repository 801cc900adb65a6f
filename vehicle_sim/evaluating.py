"""`evaluate`. It lies above both kinds of controller: Python functions, and launch files."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

from numpy.typing import ArrayLike

from vehicle_sim.config.loading import ConfigSource
from vehicle_sim.environment.settings import map_files
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.functions import FunctionDriver
from vehicle_sim.evaluation.judging import path_from
from vehicle_sim.evaluation.outputs import output_files
from vehicle_sim.evaluation.plan import Driver
from vehicle_sim.evaluation.planning import DEFAULT_TIMEOUT, JOBS, make_plan
from vehicle_sim.evaluation.recipe import Recipe
from vehicle_sim.evaluation.results import CaseResult, Evaluation, EvaluationInterrupt
from vehicle_sim.evaluation.running import run_cases
from vehicle_sim.files import PathLike
from vehicle_sim.progress import progress_bar


def evaluate(
    config: ConfigSource = None,
    controller: str | Callable[..., Any] | None = None,
    *,
    launch: PathLike | None = None,
    path: PathLike | ArrayLike | None = None,
    closed: bool | None = None,
    laps: float | None = None,
    duration: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    vary_args: Mapping[str, Iterable[Any]] | None = None,
    events: Mapping[float, Mapping[str, Any]] | None = None,
    require: str | Iterable[str] = (),
    repeat: int = 1,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    remappings: Mapping[str, str] | None = None,
    racing: bool = False,
    rviz: bool = False,
    report: PathLike | None = None,
    json: PathLike | None = None,
    junit: PathLike | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Evaluation:
    """Run a controller in every combination of `vary` and `vary_args`, and judge each case.

    The controller is `controller(time, state, **arguments)`, its name as 'MODULE:FUNCTION', or the
    launch file `launch`. `vary` has lists of values by parameter, and `vary_args` by argument of
    the function or the launch file. `require` is like ['max_cross_track_error<0.3']. `duration`
    and the times of `events` are simulated seconds, and `timeout` is the wall seconds that one
    step may take. `report`, `json` and `junit` name files to write.

    Cases run `jobs` at a time, by default one per core, or on any `concurrent.futures` executor.
    Bad input raises UserError before anything runs. Ctrl-C writes the files with the cases that
    finished, and raises a KeyboardInterrupt whose `evaluation` holds them.
    """
    driver = _driver(controller, launch, remappings, racing, rviz)
    jobs = 1 if rviz else None if jobs is None else JOBS.convert('jobs', jobs)
    plan = make_plan(
        driver,
        config,
        overrides=overrides or {},
        path=path_from(path, closed),
        laps=laps,
        duration=duration,
        vary=vary or {},
        vary_args=vary_args or {},
        events=events or {},
        require=require,
        repeat=repeat,
        timeout=timeout,
    )
    recipe = Recipe(plan, config, path, closed)
    cases = {case.number: case for case in plan.cases()}
    finished: list[CaseResult] = []
    maps = map_files(*plan.vary.get('world.map', [plan.config.world.map]))
    with output_files(report, json, junit, [config, path, *driver.files, *maps]) as write:
        try:
            with (
                progress_bar(plan.size, 'evaluating', 'case', progress) as advance,
                closing(run_cases(plan, jobs, executor)) as results,
            ):
                for result in results:
                    result.command = recipe.command(cases[result.number])
                    finished.append(result)
                    advance(1)
        except KeyboardInterrupt:
            if not finished:
                raise
        finished.sort(key=lambda result: result.number)
        evaluation = Evaluation(
            recipe.title, finished, plan.size, plan.requirements, plan.path, recipe.setup()
        )
        write(evaluation)
    if len(finished) < plan.size:
        raise EvaluationInterrupt(evaluation)
    return evaluation


def _driver(
    controller: str | Callable[..., Any] | None,
    launch: PathLike | None,
    remappings: Mapping[str, str] | None,
    racing: bool,
    rviz: bool,
) -> Driver:
    if launch is None and controller is not None:
        if remappings or racing or rviz:
            raise UserError('--remap, --racing and --rviz go with --launch, not --controller')
        return FunctionDriver(controller)
    if launch is None or controller is not None:
        raise UserError('evaluate needs either a controller or a launch file')
    try:
        from vehicle_sim.ros.launched_cases import LaunchDriver
    except ModuleNotFoundError as error:
        raise UserError(
            f'--launch needs ROS 2, and {error.name} is not found; source your workspace'
        ) from None
    return LaunchDriver(launch, remappings or {}, racing, rviz)
