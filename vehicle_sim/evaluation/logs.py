"""Judging a drive that was recorded: a run file, a bag or another table."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.evaluation.judging import judge, path_from
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.plan import Case
from vehicle_sim.evaluation.planning import MAX_RUNS, checked_laps
from vehicle_sim.evaluation.recipe import describe_path
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.scenery import has_world
from vehicle_sim.formats.logs import read_motion
from vehicle_sim.formats.tables import read_table
from vehicle_sim.parameters.schema import Config

_RUN_COLUMNS = 'time', 'x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'steering_angle', 'ay'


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
    with enough_memory(f'score {log}'):
        drives = None if columns or topics else _read_run_file(Path(log).expanduser())
        drives = drives or [read_motion(log, columns, topics)]
        cases = [
            judge(
                Case(index + 1, {'vehicle': index} if len(drives) > 1 else {}, {}),
                Motion.of_columns(drive, config),
                line,
                laps,
                requirements,
                len(drives),
            )
            for index, drive in enumerate(drives)
        ]
    title = Path(log).name + (f' along {Path(path).name}' if path else '')
    setup = {'Log': log, **({'Path': describe_path(path, line)} if path else {})}
    return Evaluation(title, cases, len(cases), requirements, line, setup)


def _read_run_file(file: Path) -> list[dict[str, Array]] | None:
    """Each vehicle's columns, just as they were written; None if it is some other log."""
    if file.suffix.lower() != '.csv' or not file.is_file():
        return None
    table = read_table(file)
    if not set(table.names) >= {*_RUN_COLUMNS, 'slip_angle'} or any(table.units):
        return None
    names = [name for name in (*_RUN_COLUMNS, 'collided') if name in table.names]
    columns = {name: table.column(name) for name in names}
    vehicles = table.column('vehicle') if 'vehicle' in table.names else np.zeros(len(table))
    same = np.diff(vehicles) == 0
    for row in np.flatnonzero(same & (np.diff(columns['time']) <= 0))[:1]:
        raise UserError(f'{table.place(row + 1)}: the time does not move on')
    starts = np.flatnonzero(~same) + 1
    if len(starts) >= MAX_RUNS:
        raise UserError(f'{file} has {len(starts) + 1:,} vehicles; the limit is {MAX_RUNS:,}')
    pieces = zip(*(np.split(values, starts) for values in columns.values()), strict=True)
    return [dict(zip(names, piece, strict=True)) for piece in pieces]
