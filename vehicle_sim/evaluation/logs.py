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
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.scenery import has_world
from vehicle_sim.logs.drives import read_drives
from vehicle_sim.logs.frames import Frames
from vehicle_sim.models import MODELS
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
        frames = Frames(config.frames.map, config.frames.base) if config else Frames()
        holonomic = bool(config and 'lateral_speed' in MODELS[config.model].commands)
        drives = read_drives(log, columns, topics, frames, own_states_of(config), holonomic)
        cases = []
        for index, drive in enumerate(drives):
            case = Case(index + 1, {'vehicle': index} if len(drives) > 1 else {}, {})
            motion = Motion.of_columns(drive.columns, config)
            motion = replace(motion, is_measured=drive.is_measured)
            cases.append(judge(case, motion, line, laps, requirements, len(drives), drive.problem))
            if config and has_world(config) and cases[-1].metrics.min_clearance is None:
                cases[-1].warnings.append(_NO_OUTLINE)
            cases[-1].warnings += drive.notes
    title = Path(log).name + (f' along {Path(path).name}' if path else '')
    setup = {'Log': log, **({'Path': describe_path(path, line)} if path else {})}
    if pose_source := drives[0].pose_source:
        setup['Pose'] = pose_source
        cases[0].warnings.append(f'the pose is from {pose_source}')
    return Evaluation(title, cases, len(cases), requirements, line, setup)
