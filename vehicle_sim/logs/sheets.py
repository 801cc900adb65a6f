"""Columns that share their stamps: a table, a topic of a bag, or arrays."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.formats.tables import read_table, unit_factor
from vehicle_sim.logs.channels import SOURCES, Selector, meaning_of, plain_name
from vehicle_sim.logs.signals import Signal, peak

# Stamps that are out of order by up to this many seconds are sorted.
MAX_DISORDER = 1.0
MAX_VALUE = 1e12
# A time since 1970 that is larger than this number is in that unit.
EPOCH_UNITS = {'ns': 1e17, 'us': 1e14, 'ms': 1e11}

_SPLIT_TIMES = (
    ('header_stamp_sec', 'header_stamp_nanosec'),
    ('sec', 'nanosec'),
    ('sec', 'nsec'),
    ('secs', 'nsecs'),
    ('s', 'ns'),
)
TIME_COLUMNS = frozenset({'received', 'column_1'}).union(*_SPLIT_TIMES)
_QUATERNION_W = re.compile(r'(|.+_)(q_?|quat_?|orientation_)w')
# A gyro comes before odometry, whose yaw rate is often computed from the steering.
_RATE_SOURCES = ('imu|gyro', 'truth|mocap|opti|vicon', 'state', 'odom', '^(?!joints)', '')


@dataclass(eq=False)
class Sheet:
    """Columns that share their stamps.

    Attributes:
        name: The file's path or the topic's name.
        units: The stated unit of every column, or '', by the column's plain name.
        read: Returns a column's values. A column is parsed only if it is used.
        place: Returns where a row is, for a message.
        source: What kind of sensor it is from, as far as its name or type tells.
        holds_commands: None if nothing says whether these are commands or measurements.
        time: Each row's time in seconds.
        pose_frames: For a topic with poses, their own frame and each that they were moved into.
    """

    name: str
    units: dict[str, str]
    read: Callable[[str], Array]
    place: Callable[[SupportsIndex], str]
    source: str = ''
    holds_commands: bool | None = None
    time: Array = field(default_factory=lambda: np.empty(0))
    pose_frames: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        """A file's name without its folders, or a topic's whole name."""
        return Path(self.name).name if Path(self.name).suffix else self.name

    def selected_by(self, selector: Selector, column: str) -> bool:
        """Whether a --column option means this column of this sheet."""
        own, named = f'/{self.name.lower()}', '/' + selector.sheet.lower().lstrip('/')
        called = own.endswith(named) or own.rpartition('.')[0].endswith(named)
        return column == selector.column and (called or not selector.sheet)

    def signal(self, column: str, si_unit: str, unit: str) -> Signal:
        """Return a column's finite values in `si_unit`. `unit` overrides the stated one."""
        origin, unit = f'{self.label}:{column}', unit or self.units[column]
        factor = unit_factor(unit, si_unit, origin)
        values = self.read(column)
        rows = np.flatnonzero((np.abs(values) < MAX_VALUE) & np.isfinite(self.time))[::-1]
        # Of rows with the same stamp, the last counts.
        time, last = np.unique(self.time[rows], return_index=True)
        return Signal(time, values[rows[last]] * factor, origin, unit.strip('-'))


def table_sheet(path: Path, clock: Selector | None) -> Sheet:
    """Read a table. `clock` names its column of time, if the user did."""
    table = read_table(path)
    for k, (name, unit) in enumerate(zip(table.names, table.units, strict=True)):
        table.names[k] = name or f'column_{k + 1}'
        # The brackets of a heading such as "speed (gps)" hold a source, and not a unit.
        if SOURCES.fullmatch(unit.lower()):
            table.names[k], table.units[k] = f'{name}_{unit}', ''
    names = {plain_name(name): name for name in table.names}
    sheet = Sheet(
        str(path),
        {column: table.unit(name) for column, name in names.items()},
        lambda column: table.column(names[column], gaps=True),
        table.place,
        path.stem.lower(),
        True if re.search('command|cmd', path.stem.lower()) else None,
    )
    return _with_time_and_yaw(sheet, clock)


def array_sheet(name: str, columns: Mapping[str, Any], clock: Selector | None) -> Sheet:
    """Make a sheet of arrays by name. `clock` names the one of time, if the user did."""
    try:
        arrays = {plain_name(key): np.asarray(columns[key], dtype=float) for key in columns}
    except (TypeError, ValueError):
        raise UserError(f'{name} must hold only numbers') from None
    if len({a.shape for a in arrays.values()}) != 1 or any(a.ndim != 1 for a in arrays.values()):
        raise UserError(f"{name} must have columns of equal length, with one vehicle's values")
    units = dict.fromkeys(arrays, '')
    sheet = Sheet(name, units, arrays.__getitem__, lambda row: f'{name} row {row}')
    return _with_time_and_yaw(sheet, clock)


def rank_of(source: str, preferred: tuple[str, ...] = _RATE_SOURCES) -> int:
    """Return the index of the first pattern that a source's name matches. Lower is better."""
    return next(rank for rank, words in enumerate(preferred) if re.search(words, source.lower()))


def check_order(sheet: Sheet) -> None:
    """Raise a UserError if a sheet's time jumps back, as where two recordings were joined."""
    rows = np.flatnonzero(np.isfinite(sheet.time))
    time = sheet.time[rows]
    jumps = np.flatnonzero(np.diff(time) < -MAX_DISORDER)
    if jumps.size:
        k = jumps[0]
        raise UserError(
            f'{sheet.place(rows[k + 1])}: time runs backwards by {time[k] - time[k + 1]:g} s; '
            'give each recording as a log of its own'
        )


def _with_time_and_yaw(sheet: Sheet, clock: Selector | None) -> Sheet:
    """Set the sheet's time, and give it a column of yaw for each quaternion."""
    sheet.time = _time_of(sheet, clock)
    check_order(sheet)
    read, quaternions = sheet.read, {}
    for match in filter(None, map(_QUATERNION_W.fullmatch, list(sheet.units))):
        parts = [match[1] + match[2] + axis for axis in 'xyzw']
        name = f'{match[1]}orientation_yaw' if match[1] else 'yaw'
        if sheet.units.keys() >= set(parts) and name not in sheet.units:
            sheet.units[name], quaternions[name] = 'rad', parts
    sheet.read = lambda n: yaw_of(*map(read, quaternions[n])) if n in quaternions else read(n)
    return sheet


def _time_of(sheet: Sheet, clock: Selector | None) -> Array:
    if clock and clock.column in sheet.units:
        return _seconds(sheet, clock.column, clock.unit) * clock.factor + clock.offset
    for seconds, nanoseconds in _SPLIT_TIMES:
        if seconds in sheet.units and nanoseconds in sheet.units:
            return sheet.read(seconds) + sheet.read(nanoseconds) * 1e-9
    times = [column for column in sheet.units if meaning_of(column).channel == 'time']
    if times:
        column = min(times, key=lambda each: meaning_of(each).rank)
        return _seconds(sheet, column, sheet.units[column] or meaning_of(column).unit)
    # pandas writes its index with no name. That is the time, unless it only counts the rows.
    if 'column_1' in sheet.units and np.any(np.diff(sheet.read('column_1')[:100]) != 1):
        return _seconds(sheet, 'column_1', '')
    raise UserError(
        f'{sheet.name} has no column of time; add one, or name it with --column time=COLUMN, '
        f'out of {", ".join(sheet.units):.200}'
    )


def _seconds(sheet: Sheet, column: str, unit: str) -> Array:
    time = sheet.read(column)
    unit = unit or sheet.units[column]
    unit = unit or next((name for name, size in EPOCH_UNITS.items() if peak(time) > size), 's')
    return time * unit_factor(unit, 's', f'{sheet.name}: {column}')
