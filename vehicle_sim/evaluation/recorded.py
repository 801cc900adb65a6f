"""The columns of a drive that was recorded: a run file, a bag or another table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.planning import MAX_RUNS
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.tables import read_table
from vehicle_sim.logs.channels import parse_selectors
from vehicle_sim.logs.reader import Log, LogReader

_RUN_COLUMNS = 'time', 'x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'steering_angle', 'ay'
# A drive cannot be judged if more than this share of its distance lies in gaps of its log.
_MOST_UNSEEN = 0.1


class Recorded(NamedTuple):
    """In SI units. `notes` say what was converted or left out, `problem` why it cannot count."""

    columns: dict[str, Array]
    notes: Sequence[str] = ()
    problem: str = ''


def read_run_file(source: PathLike, own_states: Sequence[str]) -> list[Recorded]:
    """Each vehicle's columns, just as they were written; none if it is some other log."""
    file = user_path(source)
    if file.suffix.lower() != '.csv' or not file.is_file():
        return []
    table = read_table(file)
    if not set(table.names) >= {*_RUN_COLUMNS, 'slip_angle'} or any(table.units):
        return []
    names = [name for name in (*_RUN_COLUMNS, 'collided', *own_states) if name in table.names]
    columns = {name: table.column(name) for name in names}
    vehicles = table.column('vehicle') if 'vehicle' in table.names else np.zeros(len(table))
    same = np.diff(vehicles) == 0
    for row in np.flatnonzero(same & (np.diff(columns['time']) <= 0))[:1]:
        raise UserError(f'{table.place(row + 1)}: the time does not move on')
    starts = np.flatnonzero(~same) + 1
    if len(starts) >= MAX_RUNS:
        raise UserError(f'{file} has {len(starts) + 1:,} vehicles; the limit is {MAX_RUNS:,}')
    pieces = zip(*(np.split(values, starts) for values in columns.values()), strict=True)
    return [Recorded(dict(zip(names, piece, strict=True))) for piece in pieces]


def read_log(source: PathLike, columns: Mapping[str, str], topics: Sequence[str]) -> Recorded:
    """At the stamps of its position. The commanded steering stands in for a measured one."""
    # It loads all of fitting, which a run file does not need.
    from vehicle_sim.fitting.preparation import convert_units

    reader = LogReader(parse_selectors(columns), topics, progress=True, collisions=True)
    log, *others = reader.read([source])
    if others:
        raise UserError(f'{source} holds several logs; name one of them')
    if not log.signals.keys() >= {'x', 'y'}:
        raise UserError(f'{log.name} has no position; name it with --column x=COLUMN and y=COLUMN')
    convert_units(log)
    signals, time = log.signals, log.signals['x'].time
    if 'steering_command' in signals:
        signals.setdefault('steering_angle', signals['steering_command'])
    names = ('x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'steering_angle', 'ay')
    found = {n: np.interp(time, signals[n].time, signals[n].values) for n in names if n in signals}
    if contact := signals.get('collided'):
        # Each value holds until the next, and even the briefest contact marks a row.
        latest = contact.time.searchsorted(time, 'right') - 1
        found['collided'] = np.where(latest < 0, 0.0, contact.values[latest])
        found['collided'][time[:-1].searchsorted(contact.time[contact.values > 0])] = 1.0
    problem = _note_gaps(log, np.hypot(np.diff(found['x']), np.diff(found['y'])))
    return Recorded({'time': time, **found}, log.notes, problem)


def _note_gaps(log: Log, strides: Array) -> str:
    """Returns them in words if they are too large to judge the drive."""
    position = log.signals['x']
    periods = np.diff(position.time)
    gaps = periods > position.longest_bridge
    if not (unseen := strides[gaps].sum()):
        return ''
    text = f'no position is logged for {periods[gaps].sum():.3g} s and {unseen:.3g} m of the drive'
    if unseen > _MOST_UNSEEN * strides.sum():
        return text
    log.note(text)
    return ''
