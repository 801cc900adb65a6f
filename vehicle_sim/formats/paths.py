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
# For each quantity, the column names that mean it, and its SI unit.
_COLUMNS = {
    'x': (re.compile(f'{_PLACE}x{_LENGTH}'), 'm'),
    'y': (re.compile(f'{_PLACE}y{_LENGTH}'), 'm'),
    'speed': (
        re.compile(
            r'(?:target_|ref_)?(?:vx?|vel|velocity|speed)(?:_ref)?(?:_(?P<unit>\w+ph|mps))?'
        ),
        'm/s',
    ),
    # The width of a track to each side, such as w_tr_right_m.
    'right': (re.compile(r'.*right.*?(?:_(?P<unit>cm|mm|ft|px))?'), 'm'),
    'left': (re.compile(r'.*left.*?(?:_(?P<unit>cm|mm|ft|px))?'), 'm'),
}
# A column of distances agrees with the points to this share, and one of headings to this, in rad.
_DISTANCE_TOLERANCE = 0.05
_HEADING_TOLERANCE = 0.1


class Waypoints(NamedTuple):
    """Rows of x and y in meters, and a speed in m/s for each if the file has them."""

    points: Array
    speeds: Array | None = None


def read_path(source: PathLike) -> Waypoints:
    """Read a table of points.

    Raises:
        UserError: It cannot be read, is too long, or it is unclear which columns are x and y.
    """
    table = read_point_table(source, MAX_POINTS)
    if not has_columns(table, 'x', 'y'):
        return Waypoints(np.column_stack(_by_position(table)))
    points = np.column_stack([si_column(table, 'x'), si_column(table, 'y')])
    has_speeds = len(_named(table, 'speed')) == 1
    return Waypoints(points, si_column(table, 'speed') if has_speeds else None)


def read_point_table(source: PathLike, max_points: int) -> Table:
    """Read a table that names its x and y, or else one with no header and numbered columns.

    Raises:
        UserError: It is neither, or it has more than `max_points` rows.
    """
    try:
        table = read_table(source)
    except NoHeaderError:
        table = read_table(source, numbered=True)
    else:
        if not has_columns(table, 'x', 'y'):
            table = _without_title(table)
    if len(table) > max_points:
        raise UserError(f'{table.path} has {len(table):,} points; the limit is {max_points:,}')
    return table


def _without_title(table: Table) -> Table:
    """Read a table again, whose seeming header names no x and y and so must be a title."""
    numbered = read_table(table.path, numbered=True)
    # A title or a comment does not have a word for each column.
    if sum(map(bool, table.names)) != len(numbered.names):
        return numbered
    place = f'{table.path} line {table.header_line}'
    if any(re.fullmatch(r'_?\d*\.\d+', name) for name in table.names):
        raise UserError(f'{place}: a cell is no number')
    raise UserError(f'{place}: no columns are named x and y; found {", ".join(table.names):.200}')


def has_columns(table: Table, *quantities: str) -> bool:
    """Whether the header names each of these, out of x, y, speed, right and left."""
    return all(_named(table, each) for each in quantities)


def _named(table: Table, what: str) -> list[str]:
    if what in table.names:
        return [what]
    return [name for name in table.names if _COLUMNS[what][0].fullmatch(name)]


def si_column(table: Table, what: str) -> Array:
    """Return the column of a quantity that the header names, in SI units."""
    name, *others = _named(table, what)
    place = f'{table.path} line {table.header_line}'
    if others:
        raise UserError(f'{place}: both {name} and {others[0]} could be {what}; name one {what}')
    pattern, si_unit = _COLUMNS[what]
    match = pattern.fullmatch(name)
    unit = table.unit(name) or (match and match['unit']) or ''
    factor = unit_factor(unit, si_unit, f'{place}: {name}')
    return table.column(name, gaps=what == 'speed') * factor


def _by_position(table: Table) -> tuple[Array, Array]:
    """x and y of a table with no header. They come first, unless the numbers show otherwise."""
    if len(table.names) < 2:
        raise UserError(f'{table.path} has one column; a path needs x and y')
    first, second, *rest = (table.column(name) for name in table.names[:3])
    if not rest or len(first) < 3 or np.ptp(rest[0]) == 0:
        return first, second
    third, gains = rest[0], np.diff(first)
    if (gains >= 0).all() and gains.any():
        steps = np.hypot(np.diff(second), np.diff(third))
        if np.abs(steps - gains).sum() < _DISTANCE_TOLERANCE * gains.sum():
            # A race line: the distance along it, then x and y.
            return second, third
        astray = np.abs(np.arctan2(np.diff(second), gains) - third[:-1])[gains > 0]
        if np.ptp(second) and astray.mean() > _HEADING_TOLERANCE:
            raise UserError(
                f'{table.path} has no header, and its first column only rises, so it may be x, a '
                'time or a count; add a first line that names the columns, such as time,x,y'
            )
    elif np.ptp(second) == 0 and (gains < 0).any() and (gains > 0).any():
        # Unity's x, height and z, as DonkeySim has them.
        return first, third
    return first, second
