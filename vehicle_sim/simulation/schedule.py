"""Commands over time, from a file or from arrays. Each row holds until the next."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.files import PathLike
from vehicle_sim.formats.tables import read_table, unit_factor
from vehicle_sim.vehicle.commands import QUANTITIES, checked_value

# A value beyond these shows that its column was written in other units.
_PLAUSIBLE = {
    'steering_angle': (math.pi / 2, 'can only be degrees; use radians, or add [deg] to its name'),
    'throttle': (1.0, 'is outside -1 to 1; for percent, add [%] to its name'),
}


@dataclass(frozen=True, eq=False)
class Schedule:
    """Commands by name at rising times in seconds. A column is [row], or [row, vehicle]."""

    time: Array
    columns: dict[str, Array]

    @property
    def batch_size(self) -> int | None:
        """How many vehicles the commands are for, or None if all get the same."""
        return next((c.shape[1] for c in self.columns.values() if c.ndim == 2), None)


def read_schedule(path: PathLike) -> Schedule:
    """Read a commands file. A UserError names the line of anything that is wrong."""
    table = read_table(path)
    header = f'{table.path} line {table.header_line}'
    si_units = {'time': 's', **{name: quantity.unit for name, quantity in QUANTITIES.items()}}
    if 'time' not in table.names:
        raise UserError(f'{header}: no column is named time; found {", ".join(table.names):.200}')
    columns = {}
    for name in filter(None, table.names):
        if name not in si_units:
            known = suggestion(name, si_units) or f'; the columns are {", ".join(si_units)}'
            raise UserError(f'{header}: unknown column {name!r:.60}{known}')
        factor = unit_factor(table.unit(name), si_units[name], f'{header}: {name}')
        columns[name] = table.column(name) * factor
    # A data frame's index is often saved as a first column with no name.
    if any(not name and table.has_cells(k) for k, name in enumerate(table.names) if k):
        raise UserError(f'{header}: a column of values has no name')
    return _checked(columns.pop('time'), columns, table.place, str(table.path))


def make_schedule(commands: Mapping[str, Any]) -> Schedule:
    """Make a schedule of `time` and commands: numbers, [row], [vehicle, row] or [vehicle, 1]."""
    if 'time' not in commands:
        raise UserError('the commands need a time, or simulate needs a duration')
    arrays = {name: _numbers(name, commands[name]) for name in commands}
    time = arrays.pop('time')
    if time.ndim != 1 or not time.size or not np.isfinite(time).all():
        raise UserError('time must be a list of finite numbers')
    columns = {}
    for name, values in arrays.items():
        if name not in QUANTITIES:
            raise UserError(f'{name} is not a column{suggestion(name, QUANTITIES)}')
        if values.ndim > 2 or values.shape[-1:] not in ((), (1,), time.shape):
            raise UserError(
                f'{name} has shape {values.shape}, but time has {time.size} values; give one per '
                'time, or for a batch [vehicle, time] or [vehicle, 1]'
            )
        columns[name] = np.broadcast_to(values, (*values.shape[:-1], time.size)).T
    if len({c.shape[1] for c in columns.values() if c.ndim == 2}) > 1:
        raise UserError('the commands differ in their number of vehicles')
    return _checked(time, columns, lambda row: f'commands row {row}', 'commands')


def _numbers(name: str, values: Any) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise UserError(f'{name} must hold only numbers') from None


def _checked(
    time: Array, columns: dict[str, Array], place: Callable[[SupportsIndex], str], source: str
) -> Schedule:
    if not columns:
        raise UserError(f'{source}: only time is given; add one of {", ".join(QUANTITIES)}')
    if time[0] < 0:
        raise UserError(f'{place(0)}: time is {time[0]:g}; a run starts at 0')
    if (is_backward := np.diff(time) < 0).any():
        row = is_backward.argmax() + 1
        raise UserError(f'{place(row)}: time runs backwards, {time[row - 1]:g} to {time[row]:g}')
    for name in columns:
        largest, advice = _PLAUSIBLE.get(name, (QUANTITIES[name].largest, 'is out of range'))
        values = columns[name]
        if -largest <= values.min() and values.max() <= largest:
            continue
        first = tuple(np.argwhere(~(np.abs(values) <= largest))[0])
        try:
            checked_value(name, values[first])
        except UserError as error:
            raise UserError(f'{place(first[0])}: {error}') from None
        raise UserError(f'{place(first[0])}: {name} {values[first]:g} {advice}')
    return Schedule(time, columns)
