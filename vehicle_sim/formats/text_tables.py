"""Small tables whose cells may hold any text, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Collection
from itertools import zip_longest
from statistics import median_high
from typing import NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.formats.tables import COULD_BE_THOUSANDS, SEPARATORS, read_text

MAX_BYTES = 10_000_000

_NUMBER = re.compile(r'[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?')
_STARTS_AS_A_NAME = re.compile(r'[^\W\d]|/')
_TOTAL = re.compile(r'(grand |sub-?)?(totals?|sum):?', re.IGNORECASE)
_SPREADSHEET_SIGNS = str.maketrans({'−': '-', '\xa0': ' '})

# A row's file and line, and all of its cells.
_Line = tuple[str, list[str]]


class TextRow(NamedTuple):
    """A row's file and line, for messages, and its filled cells by column name."""

    place: str
    cells: dict[str, str]


def read_text_table(source: PathLike, text_columns: Collection[str] = ()) -> list[TextRow]:
    """Read the rows under a table's header.

    Empty rows, and a title or comments above the header, are left out. So is a first column
    without a name, which is a data frame's index.

    Args:
        source: A UTF-8 text file.
        text_columns: The names, in lower case, of the columns whose cells stay as they are. In
            the others, a number's decimal comma becomes a point.

    Raises:
        UserError: The file cannot be read, has no rows, is ambiguous, or has a row of units or
            of totals.
    """
    lines = _header_and_body(source)
    if len(lines) < 2:
        raise UserError(f'{source} needs a row of column names with at least one row under it')
    (place, names), *body = lines
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise UserError(f'{place}: two columns are named {max(named, key=named.count)}')
    if not _holds_names(names):
        raise UserError(f'{place}: the first row must name the columns, and not hold values')
    rows = [_by_name(names, *line) for line in body]
    value_columns = [name for name in named if name.lower() not in text_columns]
    _refuse_units(rows, value_columns)
    _refuse_totals(body)
    _convert_decimal_commas(rows, value_columns)
    return rows


def _header_and_body(source: PathLike) -> list[_Line]:
    """The rows from the header on, split by the first separator that gives several columns."""
    text = read_text(source, MAX_BYTES).translate(_SPREADSHEET_SIGNS)
    for separator in SEPARATORS:
        lines = _split(source, text, separator)
        if median_high([len(cells) for _, cells in lines] or [0]) > 1:
            lines = _from_header(lines)
            # In a single column of decimal commas, the first row with two cells is no header.
            if lines and _holds_names(lines[0][1]):
                return lines
    lines = _from_header(_split(source, text, '\t'))
    # A title above a single column is told from that column's name by its spaces.
    while lines[1:] and ' ' in lines[0][1][0] and _holds_names(lines[1][1]):
        del lines[0]
    return lines


def _split(source: PathLike, text: str, separator: str) -> list[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        lines = [(f'{source} line {reader.line_num}', [c.strip() for c in row]) for row in reader]
    except csv.Error as error:
        raise UserError(f'{source} line {reader.line_num}: {error}') from None
    return [(place, cells) for place, cells in lines if any(cells)]


def _from_header(lines: list[_Line]) -> list[_Line]:
    """Drop comments and titles. A title fills one or two cells, and the header fills more."""
    # The first cell is not counted, since a title fills it and a data frame's header does not.
    filled = [sum(map(bool, cells[1:])) for _, cells in lines]
    needed = 2 if sum(count >= 2 for count in filled) >= 2 else int(any(filled))
    for index, (_, cells) in enumerate(lines):
        if filled[index] >= needed and not cells[0].startswith('#'):
            return lines[index:]
    return []


def _holds_names(cells: list[str]) -> bool:
    return all(_STARTS_AS_A_NAME.match(cell) for cell in cells if cell)


def _by_name(names: list[str], place: str, cells: list[str]) -> TextRow:
    found = {}
    for index, (name, cell) in enumerate(zip_longest(names, cells)):
        if cell and name:
            found[name] = cell
        elif cell and index > 0:
            raise UserError(
                f'{place}: {cell[:40]!r} stands under no column name; if it belongs to the cell '
                'before, put quotes around the two'
            )
    return TextRow(place, found)


def _refuse_units(rows: list[TextRow], columns: list[str]) -> None:
    """A row of units is the first, has no number, and has text above a column of numbers."""
    first, *others = rows
    if any(map(_NUMBER.fullmatch, first.cells.values())):
        return
    for name in columns:
        below = [row.cells[name] for row in others if name in row.cells]
        if name in first.cells and below and all(map(_NUMBER.fullmatch, below)):
            raise UserError(
                f'{first.place}: {name} is {first.cells[name][:40]!r}, above numbers. If this is '
                'a row of units, delete it and give SI values; if it is not, move it down'
            )


def _refuse_totals(lines: list[_Line]) -> None:
    for place, cells in lines:
        label = next(filter(None, cells))
        if _TOTAL.fullmatch(label):
            raise UserError(
                f'{place}: {label!r} begins a row of totals; delete that row, or call it otherwise'
            )


def _convert_decimal_commas(rows: list[TextRow], columns: list[str]) -> None:
    """One cell such as 0,5 shows that 1,500 is a fraction too."""
    with_comma = [
        (row, name, cell)
        for row in rows
        for name, cell in row.cells.items()
        if name in columns and ',' in cell and _NUMBER.fullmatch(cell)
    ]
    is_ambiguous = all(COULD_BE_THOUSANDS.fullmatch(cell) for _, _, cell in with_comma)
    for row, name, cell in with_comma:
        if is_ambiguous:
            raise UserError(f'{row.place}: {cell} may be a fraction or thousands; use a point')
        row.cells[name] = cell.replace(',', '.')
