"""Columns that share their stamps: a CSV file, a topic of a bag, or arrays."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.channels import Selector, plain
from vehicle_sim.fitting.signals import Signal, peak
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.formats.tables import read_table, unit_factor

# Stamps that are out of order by up to this many seconds are sorted.
MAX_DISORDER = 1.0
MAX_VALUE = 1e12

_TIMES = ('time', 't', 'timestamp', 'time_stamp', 'stamp', 'time_s', 'header_stamp', 'seconds')
_SPLIT_TIMES = (
    ('header_stamp_sec', 'header_stamp_nanosec'),
    ('sec', 'nanosec'),
    ('sec', 'nsec'),
    ('secs', 'nsecs'),
    ('s', 'ns'),
)
TIME_COLUMNS = frozenset(_TIMES).union(*_SPLIT_TIMES, ['received'])
_QUATERNIONS = ('q_', 'q', 'orientation_', 'pose_orientation_', 'pose_pose_orientation_')


@dataclass(eq=False)
class Sheet:
    """`units` has every column's plain name. A column is parsed only if it is used."""

    name: str
    units: dict[str, str]
    read: Callable[[str], Array]
    place: Callable[[SupportsIndex], str]
    time: Array = field(default_factory=lambda: np.empty(0))
    # None if nothing says whether the columns are commands or measurements.
    holds_commands: bool | None = None
    # Among sheets with the same channel, the lowest is used.
    rank: int = 0
    command_lifetime: float = np.inf

    @property
    def label(self) -> str:
        """A file's name without its folders, or a topic's whole name."""
        return Path(self.name).name if Path(self.name).suffix else self.name

    def is_called(self, name: str) -> bool:
        own = self.name.lower()
        endings = (own, own.removesuffix('.csv'))
        return any(f'/{each}'.endswith('/' + name.lower().lstrip('/')) for each in endings)

    def signal(self, column: str, si_unit: str, unit: str = '') -> Signal | None:
        """None if the column is empty."""
        origin = f'{self.label}:{column}'
        factor = unit_factor(unit or self.units[column], si_unit, origin)
        values = self.read(column)
        rows = np.flatnonzero((np.abs(values) < MAX_VALUE) & np.isfinite(self.time))[::-1]
        # Of rows with the same stamp, the last counts.
        time, last = np.unique(self.time[rows], return_index=True)
        if not len(time):
            return None
        return Signal(time, values[rows[last]] * factor, origin, self.command_lifetime)


def csv_sheet(path: Path, clock: Selector | None) -> Sheet:
    table = read_table(path)
    names = {plain(name): name for name in table.names if name}
    sheet = Sheet(
        str(path),
        {column: table.unit(name) for column, name in names.items()},
        lambda column: table.column(names[column], gaps=True),
        table.place,
        holds_commands=True if re.search('command|cmd', path.stem.lower()) else None,
        rank=rank_of(path.stem),
    )
    return _completed(sheet, clock)


def array_sheet(name: str, columns: Mapping[str, Any], clock: Selector | None) -> Sheet:
    try:
        arrays = {plain(key): np.asarray(columns[key], dtype=float) for key in columns}
    except (TypeError, ValueError):
        raise UserError(f'{name} must hold only numbers') from None
    if len({a.shape for a in arrays.values()}) != 1 or any(a.ndim != 1 for a in arrays.values()):
        raise UserError(f"{name} must have columns of equal length, with one vehicle's values")
    units = dict.fromkeys(arrays, '')
    return _completed(Sheet(name, units, arrays.__getitem__, lambda k: f'{name} row {k}'), clock)


def rank_of(name: str) -> int:
    """A gyro comes before odometry, whose yaw rate is often computed from the steering."""
    preferred = ('imu|gyro', 'truth|mocap', 'state', r'^odom|/odom', '')
    return next(rank for rank, words in enumerate(preferred) if re.search(words, name.lower()))


def check_order(sheet: Sheet) -> None:
    rows = np.flatnonzero(np.isfinite(sheet.time))
    time = sheet.time[rows]
    for k in np.flatnonzero(np.diff(time) < -MAX_DISORDER)[:1]:
        raise UserError(
            f'{sheet.place(rows[k + 1])}: time runs backwards by {time[k] - time[k + 1]:g} s; '
            'give each recording as a log of its own'
        )


def _completed(sheet: Sheet, clock: Selector | None) -> Sheet:
    sheet.time = _time_of(sheet, clock)
    check_order(sheet)
    read = sheet.read
    quaternions = ([prefix + axis for axis in 'xyzw'] for prefix in _QUATERNIONS)
    parts = next((parts for parts in quaternions if sheet.units.keys() >= set(parts)), None)
    if parts and 'yaw' not in sheet.units:
        sheet.units['yaw'] = ''
        sheet.read = lambda name: yaw_of(*map(read, parts)) if name == 'yaw' else read(name)
    return sheet


def _time_of(sheet: Sheet, clock: Selector | None) -> Array:
    if clock and clock.column in sheet.units:
        return _seconds(sheet, clock.column, clock.unit) * clock.factor
    for seconds, nanoseconds in _SPLIT_TIMES:
        if seconds in sheet.units and nanoseconds in sheet.units:
            return sheet.read(seconds) + sheet.read(nanoseconds) * 1e-9
    for column in _TIMES:
        if column in sheet.units:
            return _seconds(sheet, column, '')
    raise UserError(
        f'{sheet.name} has no column of time; name it with --column time=COLUMN, '
        f'out of {", ".join(sheet.units):.200}'
    )


def _seconds(sheet: Sheet, column: str, unit: str) -> Array:
    time = sheet.read(column)
    unit = unit or sheet.units[column]
    if not unit:
        # The size of a time since 1970 shows its unit.
        size = peak(time)
        unit = 'ns' if size > 1e17 else 'us' if size > 1e14 else 'ms' if size > 1e11 else 's'
    return time * unit_factor(unit, 's', f'{sheet.name}: {column}')
