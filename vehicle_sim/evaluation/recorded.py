"""Judging a drive that was recorded: a run file, a bag or another table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vehicle_sim.config.loading import load_config
from vehicle_sim.config.merging import merge_vehicle
from vehicle_sim.environment.settings import files_named_by
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.evaluation.metrics import measurable_in
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.options import MAX_RUNS
from vehicle_sim.evaluation.outputs import output_files
from vehicle_sim.evaluation.pictures.drawing import points_per_case
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.results import CaseResult, Evaluation
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.scoring import polyline_of
from vehicle_sim.evaluation.solids import check_task_fits_map, has_routes, has_solids
from vehicle_sim.evaluation.task import Attempt, Task
from vehicle_sim.evaluation.verdict import judge
from vehicle_sim.files import check_outputs
from vehicle_sim.logs.drives import RecordedDrive, read_drive
from vehicle_sim.logs.frames import FrameNames
from vehicle_sim.logs.reader import files_of
from vehicle_sim.models import MODELS
from vehicle_sim.simulation.run_files import RunFile

_NO_OUTLINE = (
    "the vehicle's outline is not checked against walls and obstacles, as the log has no yaw, or "
    "no trailer's angle"
)


def score_log(
    log: str, scenario: Scenario, columns: Mapping[str, str], topics: Sequence[str]
) -> Evaluation:
    """Judge a recorded drive as `evaluate` would, and write the scenario's output files.

    Args:
        log: A run file, a ROS bag, or a table. Each vehicle of a batch's run file is a case.
        scenario: The task and the requirements. Its config gives the world and the outline.
        columns: Where channels are in the log, as for `--column`.
        topics: The topics or namespaces of a bag to read. By default all are.

    Raises:
        UserError: If the log cannot be read, or the scenario does not fit it.
    """
    # Only merged, since the overrides may be meant for a run file's own parameters.
    _, values = merge_vehicle(scenario.config, scenario.overrides)
    inputs = [*files_of(log), scenario.path, scenario.config, *files_named_by(values)]
    with output_files(scenario, inputs) as write, enough_memory(f'score {log}'):
        motions, drive = _read(log, scenario, columns, topics)
        config = motions[0].config
        task = Task.of(scenario, polyline_of(scenario.path, scenario.closed))
        requirements = parse_requirements(scenario, measurable_in(task, config))
        if config:
            # A run file may name a map of its own, which is known only now.
            outputs = scenario.report, scenario.json, scenario.junit
            check_outputs(outputs, files_named_by(config.given))
            check_task_fits_map(task, config)
        if any(goal.yaw is not None for goal in task.goals) and not motions[0].has_yaw:
            raise UserError(f'a goal has a yaw, and {log} has none; name it with --column yaw=')
        points = points_per_case(len(motions)) if scenario.report else 0
        cases = []
        for index, whole in enumerate(motions):
            case = CaseResult(index + 1, {'vehicle': index} if len(motions) > 1 else {})
            attempt = Attempt(task)
            motion = attempt.conclude(whole)
            judge(case, attempt, motion, requirements, points, drive.problem)
            if has_solids(config) and case.metrics.min_clearance is None:
                case.warnings.append(_NO_OUTLINE)
            if has_routes(config) and not motion.run:
                case.warnings.append('obstacles that move are not checked, as the log lacks them')
            case.warnings += drive.notes
            if len(motion.time) < len(whole.time):
                case.warnings.append(
                    f'the task ends after {motion.elapsed[-1]:g} s, so the last '
                    f'{whole.time[-1] - motion.time[-1]:g} s of the log are not judged'
                )
            cases.append(case)
        title = Path(log).name + (f' along {Path(str(scenario.path)).name}' if task.path else '')
        setup = {'Log': log, 'Pose': drive.pose_source, 'Task': task.in_words()}
        evaluation = Evaluation(title, scenario, cases, len(cases), requirements, setup)
        write(evaluation)
    return evaluation


def _read(
    log: str, scenario: Scenario, columns: Mapping[str, str], topics: Sequence[str]
) -> tuple[list[Motion], RecordedDrive]:
    """The motion of each vehicle, and what the reader has to say about the log."""
    file = None if columns or topics else RunFile.read(log)
    try:
        kept = file.kept_config() if file else None
    except UserError:
        # The file may name a map or a model that is gone. Then --config takes its place.
        if not scenario.config:
            raise
        kept = None
    source = scenario.config or kept
    config = load_config(source, scenario.overrides) if source or scenario.overrides else None
    if config and config.batch_size:
        raise UserError('a log is scored with one vehicle, so no parameter can have a list')
    if file:
        # Each vehicle of a batch keeps its own parameters, unless the user gives any.
        runs = file.runs(config if scenario.config or scenario.overrides else None)
        if len(runs) > MAX_RUNS:
            raise UserError(f'{log} has {len(runs):,} vehicles; the limit is {MAX_RUNS:,}')
        motions = [
            replace(Motion.of_run(run), config=config, is_recorded=True, simulated_with=kept)
            for run in runs
        ]
        return motions, RecordedDrive({})
    frames = FrameNames(config.frames.map, config.frames.base) if config else FrameNames()
    holonomic = bool(config and 'lateral_speed' in MODELS[config.model].commands)
    drive = read_drive(log, columns, topics, frames, holonomic)
    motion = Motion.of_columns(drive.columns, config)
    return [replace(motion, is_recorded=True)], drive
