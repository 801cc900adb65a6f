"""Tables of numbers in text files, as spreadsheets and people save them."""

import csv
import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import SupportsIndex

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, read_bytes, user_path

MAX_TABLE_BYTES = 500_000_000
MAX_LINES_ABOVE_DATA = 200

# Each SI unit, with the factor to it from each spelling of the same kind of quantity.
UNITS = {
    's': {'s': 1, 'sec': 1, 'seconds': 1, 'ms': 1e-3, 'us': 1e-6, 'ns': 1e-9, 'min': 60},
    'm': {'m': 1, 'cm': 0.01, 'mm': 0.001},
    'm/s': {
        **dict.fromkeys(('m/s', 'mps'), 1),
        **dict.fromkeys(('km/h', 'kph', 'kmh', 'kmph'), 1 / 3.6),
        'mph': 0.44704,
        'mm/s': 0.001,
    },
    'm/s²': {**dict.fromkeys(('m/s²', 'm/s2', 'm/s^2', 'mps2'), 1), 'g': 9.81},
    'rad': {'rad': 1, **dict.fromkeys(('deg', 'degrees', '°'), math.pi / 180)},
    'rad/s': {
        **dict.fromkeys(('rad/s', 'radps'), 1),
        **dict.fromkeys(('deg/s', '°/s', 'dps'), math.pi / 180),
        'rpm': math.pi / 30,
    },
    '': {'-': 1, '%': 0.01},
}

SEPARATORS = '\t;,|'
_EMPTY = f'{SEPARATORS} "\xa0'
_NUMBER = re.compile(r'[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?')
_STARTS_WITH_NUMBER = re.compile(f'[{_EMPTY}]*{_NUMBER.pattern}"? *[{SEPARATORS}]')
_MISSING = frozenset({'', 'nan', 'inf', 'n/a', '#n/a', 'na', 'null', 'none'})
_NAME_AND_UNIT = re.compile(r'(.*?)\s*[(\[]([^()\[\]]*)[)\]]')
COULD_BE_THOUSANDS = re.compile(r'[-+]?[1-9]\d{0,2}[.,]\d{3}')
# Such as #N/A, #DIV/0! or a column that is too narrow.
_SPREADSHEET_ERROR = re.compile(f'#[#A-Z/0]+[!?]?[{SEPARATORS}]')
_SPREADSHEET_SIGNS = str.maketrans({'−': '-', '\xa0': None, "'": None})


class NoHeaderError(UserError):
    """The first line of a table holds numbers."""


def unit_factor(unit: str, si_unit: str, what: str) -> float:
    """Return the factor from `unit` to `si_unit`; no unit means SI. An error names `what`."""
    spelling = unit.lower().replace(' ', '')
    if spelling not in ('', '-') and spelling not in UNITS[si_unit]:
        raise UserError(f'{what} is in {unit!r}; use one of {", ".join(UNITS[si_unit])}')
    return UNITS[si_unit].get(spelling, 1)


@dataclass
class Table:
    """A table that `read_table` found in a file.

    Attributes:
        path: The file.
        names: Each column's name in lower case, with underscores for spaces, or ''.
        units: Each column's stated unit, or ''.
        header_line: The number of the line with the names, from 1.
    """

    path: Path
    names: list[str]
    units: list[str]
    header_line: int
    _separator: str
    _lines: list[str]
    _first_data_line: int

    def __len__(self) -> int:
        return len(self._row_lines if self._plain_numbers is None else self._plain_numbers)

    def place(self, row: SupportsIndex) -> str:
        """Return a row's file and line, for a message."""
        return f'{self.path} line {self._row_lines[row] + 1}'

    def unit(self, name: str) -> str:
        """Return the unit that a column states, or ''."""
        return self.units[self.names.index(name)]

    def has_cells(self, index: int) -> bool:
        """Whether any row has a value in the column with this index."""
        return any(row[index] for row in self._cells)

    def texts(self, name: str) -> list[str]:
        """Return a column's cells as they are written."""
        index = self.names.index(name)
        return [row[index] for row in self._cells]

    def column(self, name: str, gaps: bool = False) -> Array:
        """The numbers as written. An empty cell or NaN is refused, unless `gaps` allows it."""
        if self.names.count(name) > 1:
            raise UserError(f'{self.path} line {self.header_line}: two columns are named {name}')
        index = self.names.index(name)
        if self._plain_numbers is not None:
            values = self._plain_numbers[:, index]
        else:
            values = self._parse(name, [row[index] for row in self._cells])
        missing = np.flatnonzero(~np.isfinite(values))
        if missing.size and not gaps:
            cell = self._cells[missing[0]][index]
            found = f'{cell!r}, which is not a finite number' if cell else 'empty'
            raise UserError(f'{self.place(missing[0])}: {name} is {found}')
        return values

    @cached_property
    def _plain_numbers(self) -> Array | None:
        """All of a clean table, read at C speed."""
        with suppress(ValueError):
            rows = self._lines[self._first_data_line :]
            separator = self._separator.strip(' ') or None
            numbers = np.loadtxt(rows, delimiter=separator, ndmin=2, comments=None)
            if numbers.shape[1] == len(self.names):
                return numbers
        return None

    @cached_property
    def _row_lines(self) -> list[int]:
        candidates = range(self._first_data_line, len(self._lines))
        return [
            k
            for k in candidates
            if self._lines[k].strip(_EMPTY) and not _is_comment(self._lines[k])
        ]

    @cached_property
    def _cells(self) -> list[list[str]]:
        width = len(self.names)
        rows = [_split(self._lines[index], self._separator) for index in self._row_lines]
        for number, row in enumerate(rows):
            if any(row[width:]):
                raise UserError(
                    f'{self.place(number)}: {len(row)} cells under {width} column names'
                    + ('; decimal commas need ; between cells' if self._separator == ',' else '')
                )
            row += [''] * (width - len(row))
        return rows

    @cached_property
    def _decimal_comma(self) -> bool:
        """Whether some cell, such as 0,5, shows that commas are not thousands separators."""
        return any(
            ',' in cell
            and _NUMBER.fullmatch(cell.replace(',', '.'))
            and not COULD_BE_THOUSANDS.fullmatch(cell)
            for row in self._cells
            for cell in row
        )

    def _parse(self, name: str, cells: list[str]) -> Array:
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            text = cell.translate(_SPREADSHEET_SIGNS)
            if COULD_BE_THOUSANDS.fullmatch(text) and ('.' in text) == self._decimal_comma:
                raise UserError(
                    f'{self.place(row)}: {name} is {cell!r}, which may be a fraction or '
                    'thousands; save it with a decimal point and no thousands separator'
                )
            text = text.replace(',', '.')
            if _NUMBER.fullmatch(text):
                values[row] = float(text)
            elif text.lower().lstrip('-') not in _MISSING:
                raise UserError(f'{self.place(row)}: {name} is {cell[:40]!r}, which is no number')
        return values


def read_table(source: PathLike, numbered: bool = False) -> Table:
    """Read a table, whatever its separator, preamble and comments. Cells are parsed on demand.

    Args:
        source: A UTF-8 text file.
        numbered: No header is looked for, and the columns are named `column 1` and so on.

    Raises:
        NoHeaderError: The first line holds numbers, and `numbered` is false.
        UserError: The file cannot be read, is too large, or has no rows of numbers.
    """
    path = user_path(source)
    lines = read_text(path, MAX_TABLE_BYTES).split('\n')
    filled = (index for index, line in enumerate(lines) if line.strip(_EMPTY))
    above = list(islice(filled, MAX_LINES_ABOVE_DATA))
    # A logger's preamble has labeled rows of numbers, such as its lap times.
    unlabeled = (k for k, index in enumerate(above) if _STARTS_WITH_NUMBER.match(lines[index]))
    candidates = chain(unlabeled, range(len(above)))
    first_row = next((k for k in candidates if _is_data(lines[above[k]])), None)
    if first_row is None:
        raise UserError(f'{path} needs a row of column names with rows of numbers under it')
    if numbered:
        start = above[first_row]
        separator = _separator_of(lines[start])
        count = len(_split(lines[start].rstrip(_EMPTY), separator))
        names = [f'column {number + 1}' for number in range(count)]
        return Table(path, names, [''] * count, start + 1, separator, lines, start)
    if first_row == 0:
        raise NoHeaderError(f'{path} needs a row of column names; add one above its first line')
    # A first row with a mistake in it may not look like data.
    while first_row > 1 and _has_number(lines[above[first_row - 1]]):
        first_row -= 1
    header, units = _find_header(lines, above[:first_row])
    text = lines[header].lstrip('#% ')
    separator = _separator_of(text)
    cells, spaced = _split(text, separator), re.split(r'\s{2,}', text.strip())
    # Names with spaces in them are set apart by wider ones.
    if separator == ' ' and len(spaced) == len(lines[above[first_row]].split()):
        cells = spaced
    headings = [_name_and_unit(cell) for cell in cells]
    units += [''] * len(headings)
    return Table(
        path,
        [name for name, _ in headings],
        [unit or below for (_, unit), below in zip(headings, units, strict=False)],
        header + 1,
        separator,
        lines,
        above[first_row],
    )


def read_text(source: PathLike, limit: int) -> str:
    """Return a table's text with plain line ends. The file may have up to `limit` bytes.

    Raises:
        UserError: It cannot be read, is too large, or is not UTF-8.
    """
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(source, limit)), 'utf-8-sig').read()
    except UnicodeDecodeError:
        raise UserError(f'{source} is not UTF-8 text; save it as "CSV UTF-8"') from None


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith('#') and not _SPREADSHEET_ERROR.match(line.lstrip())


def _is_data(line: str) -> bool:
    words = [word for word in re.split(f'[{_EMPTY}]+', line[:10_000]) if word]
    numbers = sum(bool(_NUMBER.fullmatch(word)) for word in words)
    starts_as_a_row = _STARTS_WITH_NUMBER.match(line)
    return not _is_comment(line) and (2 * numbers > len(words) or bool(starts_as_a_row))


def _has_number(line: str) -> bool:
    cells = _split(line, _separator_of(line))
    return not _is_comment(line) and any(map(_NUMBER.fullmatch, cells))


def _find_header(lines: list[str], above_data: list[int]) -> tuple[int, list[str]]:
    """The line of names, and the cells of a line of units under it."""
    plain = [index for index in above_data if not _is_comment(lines[index])]
    # NumPy writes its header as a comment.
    *earlier, last = plain or above_data
    cells = [cell.strip('()[] ') for cell in _split(lines[last], _separator_of(lines[last]))]
    spellings = {spelling for factors in UNITS.values() for spelling in factors}
    known = [cell.lower() in spellings for cell in cells if cell]
    names = _split(lines[earlier[-1]], _separator_of(lines[last])) if earlier else []
    # Loggers also have units that mean nothing to us, such as °C, but a name above each.
    all_named = len(names) == len(cells) and sum(map(bool, names)) >= len(known)
    if earlier and (all(known) or (all_named and sum(known) > 1)):
        return earlier[-1], cells
    return last, []


def _separator_of(header: str) -> str:
    return next((separator for separator in SEPARATORS if separator in header), ' ')


def _split(line: str, separator: str) -> list[str]:
    if separator == ' ':
        return [cell.strip('"') for cell in re.split(r'\s+(?![\s(\[])', line.strip())]
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _name_and_unit(heading: str) -> tuple[str, str]:
    match = _NAME_AND_UNIT.fullmatch(heading[:200])
    name, unit = match.groups() if match else (heading, '')
    return re.sub(r'[\s-]+', '_', name.strip().lower()), unit.strip()
