"""Judging a drive that was recorded: a run file, a bag or another table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.evaluation.judging import judge, path_from
from vehicle_sim.evaluation.motion import Motion, own_states_of
from vehicle_sim.evaluation.plan import Case
from vehicle_sim.evaluation.planning import checked_laps
from vehicle_sim.evaluation.recipe import describe_path
from vehicle_sim.evaluation.recorded import read_log, read_run_file
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.scenery import has_world
from vehicle_sim.parameters.schema import Config

_NO_OUTLINE = "walls and obstacles are not checked, as the log has no yaw, or no trailer's angle"


def judge_log(
    log: str,
    config: Config | None,
    path: str | None,
    closed: bool | None,
    laps: float | None,
    require: Iterable[str],
    columns: Mapping[str, str],
    topics: Sequence[str],
) -> Evaluation:
    """A case for each vehicle. `config` gives the world and the outline, for the clearance."""
    line = path_from(path, closed)
    laps = None if laps is None else checked_laps(line, laps)
    requirements = parse_requirements(require, bool(line), bool(config and has_world(config)))
    if config and config.batch_size:
        raise UserError('a log is scored with one vehicle, so no parameter can have a list')
    with enough_memory(f'score {log}'):
        runs = [] if columns or topics else read_run_file(log, own_states_of(config))
        drives = runs or [read_log(log, columns, topics)]
        cases = []
        for index, drive in enumerate(drives):
            case = Case(index + 1, {'vehicle': index} if len(drives) > 1 else {}, {})
            motion = replace(Motion.of_columns(drive.columns, config), is_measured=not runs)
            cases.append(judge(case, motion, line, laps, requirements, len(drives), drive.problem))
            if config and has_world(config) and cases[-1].metrics.min_clearance is None:
                cases[-1].warnings.append(_NO_OUTLINE)
            cases[-1].warnings += drive.notes
    title = Path(log).name + (f' along {Path(path).name}' if path else '')
    setup = {'Log': log, **({'Path': describe_path(path, line)} if path else {})}
    return Evaluation(title, cases, len(cases), requirements, line, setup)
