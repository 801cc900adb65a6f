"""Race lines, center lines and waypoints, from tables with or without a header."""

import re
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.formats.tables import NoHeaderError, Table, read_table, unit_factor

MAX_POINTS = 1_000_000

# Such as x, x_m, pos_x, x_ref_m or pose.position.x, but not orientation.x or vx.
_PLACE = r'(?:(?:.*[._/])?(?:pos|position|point|waypoint|wp|ref|map|world|pose)[._/]?|p)?'
_LENGTH = r'(?:_?(?:pos|position|ref|coord|coordinate))?(?:_(?P<unit>m|cm|mm|ft|in|px|km))?'
_COLUMNS = {
    'x': (re.compile(f'{_PLACE}x{_LENGTH}'), 'm'),
    'y': (re.compile(f'{_PLACE}y{_LENGTH}'), 'm'),
    'speed': (
        re.compile(
            r'(?:target_|ref_)?(?:vx?|vel|velocity|speed)(?:_ref)?(?:_(?P<unit>\w+ph|mps))?'
        ),
        'm/s',
    ),
}
# A column of distances agrees with the points to this share, and one of headings to this, in rad.
_DISTANCE_TOLERANCE = 0.05
_HEADING_TOLERANCE = 0.1


class Waypoints(NamedTuple):
    points: Array
    speeds: Array | None


def read_path(source: PathLike) -> Waypoints:
    try:
        table = read_table(source)
    except NoHeaderError:
        table = None
    if table is None or not (_named(table, 'x') and _named(table, 'y')):
        bare = read_table(source, numbered=True)
        # A title or a comment does not have a word for each column.
        if table and sum(map(bool, table.names)) == len(bare.names):
            place = f'{table.path} line {table.header_line}'
            if any(re.fullmatch(r'_?\d*\.\d+', name) for name in table.names):
                raise UserError(f'{place}: a cell is no number')
            found = ', '.join(table.names)
            raise UserError(f'{place}: no columns are named x and y; found {found:.200}')
        return _by_position(_within_limit(bare))
    _within_limit(table)
    points = np.column_stack([_column(table, 'x'), _column(table, 'y')])
    return Waypoints(points, _column(table, 'speed') if len(_named(table, 'speed')) == 1 else None)


def _within_limit(table: Table) -> Table:
    if len(table) > MAX_POINTS:
        raise UserError(f'{table.path} has {len(table):,} points; the limit is {MAX_POINTS:,}')
    return table


def _named(table: Table, what: str) -> list[str]:
    if what in table.names:
        return [what]
    return [name for name in table.names if _COLUMNS[what][0].fullmatch(name)]


def _column(table: Table, what: str) -> Array:
    name, *others = _named(table, what)
    place = f'{table.path} line {table.header_line}'
    if others:
        raise UserError(f'{place}: both {name} and {others[0]} could be {what}; name one {what}')
    pattern, si_unit = _COLUMNS[what]
    match = pattern.fullmatch(name)
    unit = table.unit(name) or (match and match['unit']) or ''
    return table.column(name, gaps=what == 'speed') * unit_factor(
        unit, si_unit, f'{place}: {name}'
    )


def _by_position(table: Table) -> Waypoints:
    """x and y come first, but for the layouts that the numbers themselves show."""
    if len(table.names) < 2:
        raise UserError(f'{table.path} has one column; a path needs x and y')
    first, second, *rest = (table.column(name) for name in table.names[:3])
    if not rest or len(first) < 3 or np.ptp(rest[0]) == 0:
        return Waypoints(np.column_stack([first, second]), None)
    third, gains = rest[0], np.diff(first)
    if (gains >= 0).all() and gains.any():
        steps = np.hypot(np.diff(second), np.diff(third))
        if np.abs(steps - gains).sum() < _DISTANCE_TOLERANCE * gains.sum():
            # A race line: the distance along it, then x and y.
            return Waypoints(np.column_stack([second, third]), None)
        astray = np.abs(np.arctan2(np.diff(second), gains) - third[:-1])[gains > 0]
        if np.ptp(second) and astray.mean() > _HEADING_TOLERANCE:
            raise UserError(
                f'{table.path} has no header, and its first column only rises, so it may be x, a '
                'time or a count; add a first line that names the columns, such as time,x,y'
            )
    elif np.ptp(second) == 0 and (gains < 0).any() and (gains > 0).any():
        # Unity's x, height and z, as DonkeySim has them.
        return Waypoints(np.column_stack([first, third]), None)
    return Waypoints(np.column_stack([first, second]), None)
