"""Small tables whose cells may hold any text, as spreadsheets and people save them."""

import csv
import io
import re
from statistics import median_high
from typing import NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path

MAX_BYTES = 10_000_000

_SEPARATORS = '\t;,|'
_WITH_DECIMAL_COMMA = re.compile(r'[-+]?\d+,\d+([eE][-+]?\d+)?')
_COULD_BE_THOUSANDS = re.compile(r'[-+]?[1-9]\d{0,2},\d{3}')
_SPREADSHEET_SIGNS = str.maketrans({'−': '-', '\xa0': ' '})


class TextRow(NamedTuple):
    """A row's file and line, for messages, and its filled cells by column name."""

    place: str
    cells: dict[str, str]


def read_text_table(source: PathLike) -> list[TextRow]:
    """Read the rows under a table's header. Numbers are given with a decimal point.

    Empty rows, and a title or comments above the header, are left out. So is a first column
    without a name, which is a data frame's index.

    Raises:
        UserError: The file cannot be read, has no rows, or is ambiguous.
    """
    text = _read(source).translate(_SPREADSHEET_SIGNS)
    splits = (_split(source, text, separator) for separator in _SEPARATORS)
    rows = next((rows for rows in splits if _usual_width(rows) > 1), _split(source, text, ','))
    # The header is the first row that fills three cells, or two in a narrower or emptier table.
    least = (
        (2 if sum(_filled(cells) >= 2 for _, cells in rows) >= 2 else 1)
        if _usual_width(rows) > 1
        else 0
    )
    is_header = (_filled(cells) >= least and cells[0][:1] != '#' for _, cells in rows)
    header = next((k for k, holds in enumerate(is_header) if holds), len(rows))
    if header >= len(rows) - 1:
        raise UserError(f'{source} needs a row of column names with at least one row under it')
    (place, names), *body = rows[header:]
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise UserError(f'{place}: two columns are named {max(named, key=named.count)}')
    if not all(name[0].isalpha() or name[0] in '/_' for name in named):
        raise UserError(f'{place}: the first row must name the columns, and not hold values')
    commas = [cell for _, cells in body for cell in cells if _WITH_DECIMAL_COMMA.fullmatch(cell)]
    if commas and all(map(_COULD_BE_THOUSANDS.fullmatch, commas)):
        raise UserError(f'{source}: {commas[0]} may be a fraction or thousands; use a point')
    return [_by_name(names, *row) for row in body]


def _read(source: PathLike) -> str:
    path = user_path(source)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f'{source} is larger than the limit of {MAX_BYTES:,} bytes')
        return path.read_text(encoding='utf-8-sig')
    except OSError as error:
        raise UserError(f'{source}: {error.strerror}') from None
    except UnicodeDecodeError:
        raise UserError(f'{source} is not UTF-8 text; save it as "CSV UTF-8"') from None


def _split(source: PathLike, text: str, separator: str) -> list[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(f'{source} line {reader.line_num}', [c.strip() for c in row]) for row in reader]
    except csv.Error as error:
        raise UserError(f'{source} line {reader.line_num}: {error}') from None
    return [(place, cells) for place, cells in rows if any(cells)]


def _filled(cells: list[str]) -> int:
    """The first cell does not count, since a title has one and a data frame's header has not."""
    return sum(map(bool, cells[1:]))


def _usual_width(rows: list[tuple[str, list[str]]]) -> int:
    return median_high([len(cells) for _, cells in rows] or [0])


def _by_name(names: list[str], place: str, cells: list[str]) -> TextRow:
    found = {}
    for index, cell in enumerate(cells):
        name = names[index] if index < len(names) else ''
        if cell and name:
            found[name] = cell.replace(',', '.') if _WITH_DECIMAL_COMMA.fullmatch(cell) else cell
        elif cell and index > 0:
            raise UserError(f'{place}: {cell[:40]!r} stands under no column name')
    return TextRow(place, found)
