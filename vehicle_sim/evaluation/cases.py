"""The cases of a scenario: each combination of listed values, table row and random draw."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vehicle_sim.config.keys import find_parameter, is_declared
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.options import MAX_RUNS, Goal, Range, Typed, as_goal
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.text_tables import TextRow, read_text_table
from vehicle_sim.parameters.ros_yaml import parse_value, path_from
from vehicle_sim.parameters.world import as_held, is_shape_key

# A value is varied by its kind and its name. The kinds are the fields of Scenario that vary
# something, and for a table's special columns, 'column'.
VariedValues = dict[tuple[str, str], Any]

_SPECIAL_COLUMNS = 'name', 'path', 'goal'
# Draws are rounded to this many digits of their range, so that a command can give them exactly.
_DRAW_DIGITS = 5


class _FileCell(NamedTuple):
    """A file that a table names. Results show the text, which is the same on every machine."""

    text: str
    found: str


class Case(NamedTuple):
    """One set of the varied values.

    Attributes:
        number: From 1, in the order given.
        values: All of its varied values, by kind and name.
        combination: The names of those that were listed, as opposed to drawn or from a table.
    """

    number: int
    values: VariedValues
    combination: tuple[str, ...]

    @property
    def parameters(self) -> dict[str, Any]:
        """Its values of the simulator's parameters."""
        return self._of_kind('vary')

    @property
    def arguments(self) -> dict[str, Any]:
        """Its values of the controller's arguments."""
        return self._of_kind('vary_args')

    @property
    def node_parameters(self) -> dict[str, Any]:
        """Its values of the stack's ROS parameters, by NODE:PARAMETER."""
        return self._of_kind('vary_nodes')

    @property
    def own_task(self) -> dict[str, Any]:
        """The fields of Scenario that its row of a table sets: `path` and `goals`."""
        columns = self._of_kind('column')
        task = {'path': columns['path']} if 'path' in columns else {}
        return {**task, 'goals': columns['goal'].value} if 'goal' in columns else task

    @property
    def varied(self) -> dict[str, Any]:
        """All of its values, by the names under which results show them."""
        return {
            _shown_name(key, self.values): value.text if isinstance(value, _FileCell) else value
            for key, value in self.values.items()
        }

    def _of_kind(self, kind: str) -> dict[str, Any]:
        own = {name: value for (its_kind, name), value in self.values.items() if its_kind == kind}
        return {name: v.found if isinstance(v, _FileCell) else v for name, v in own.items()}


def cases_of(scenario: Scenario, seed: int) -> list[Case]:
    """All cases, in order: listed values vary slowest, then a table's rows, and draws fastest.

    Args:
        scenario: What is varied.
        seed: Decides the draws of `samples`, and the noise seeds that go with them.

    Raises:
        UserError: If there are too many cases, or a name is given values in two ways.
    """
    given, ranges = scenario.varied, scenario.ranges
    lists = {key: values for key, values in given.items() if key not in ranges}
    if ranges and not scenario.samples:
        raise UserError(f'{next(iter(ranges))[1]} is given a range, which needs --samples')
    rows = _table_rows(scenario.cases) if scenario.cases else [{}]
    runs = math.prod(map(len, lists.values())) * len(rows) * (scenario.samples or 1)
    if (runs := runs * scenario.repeat) > MAX_RUNS:
        raise UserError(f'that is {runs:,} cases, counting repeats; the limit is {MAX_RUNS:,}')
    for kind, name in given:
        if kind == 'vary' and name in scenario.overrides:
            raise UserError(f'{name} is both set and varied')
        # A single value is what the empty cells of that column stand for.
        is_single = len(lists.get((kind, name), ())) == 1
        if not is_single and any((kind, name) in row for row in rows):
            raise UserError(f'{name} is both varied and a column of {scenario.cases}')
    if scenario.samples and any(('vary', 'seed') in values for values in (given, *rows)):
        raise UserError('--samples gives each case a seed of its own; --set seed=N gives others')
    draws = list(_draws(ranges, scenario.samples, seed)) if scenario.samples else [{}]
    combinations = [dict(zip(lists, v, strict=True)) for v in itertools.product(*lists.values())]
    cases = []
    for number, (listed, row, draw) in enumerate(itertools.product(combinations, rows, draws), 1):
        values = {**listed, **row, **draw}
        names = tuple(_shown_name(key, values) for key in lists if len(lists[key]) > 1)
        cases.append(Case(number, values, names))
    return cases


def _shown_name(key: tuple[str, str], values: VariedValues) -> str:
    kind, name = key
    is_ambiguous = kind == 'vary_args' and (('vary', name) in values or ('column', name) in values)
    return f'argument {name}' if is_ambiguous else name


def _draws(ranges: dict[tuple[str, str], Range], count: int, seed: int) -> Iterator[VariedValues]:
    """A Latin hypercube: each of `count` equal parts of each range gets one draw."""
    from scipy.stats import qmc

    for (kind, name), ends in ranges.items():
        # A draw may happen to miss the part of a range that is not allowed.
        for end in ends if kind == 'vary' else ():
            find_parameter(name).convert(name, end)
    shares = qmc.LatinHypercube(max(len(ranges), 1), seed=seed).random(count).tolist()
    for number, row in enumerate(shares, 1):
        draw: VariedValues = {}
        for ((kind, name), (low, high)), share in zip(ranges.items(), row, strict=False):
            if kind == 'vary' and find_parameter(name).kind is int:
                draw[kind, name] = math.floor(low + share * (high + 1 - low))
            else:
                decimals = _DRAW_DIGITS - math.floor(math.log10(high - low))
                draw[kind, name] = min(max(round(low + share * (high - low), decimals), low), high)
        yield {**draw, ('vary', 'seed'): seed + number}


def _table_rows(file: PathLike) -> list[VariedValues]:
    folder = user_path(file).parent
    return [dict(_table_cells(row, folder)) for row in read_text_table(file, _SPECIAL_COLUMNS)]


def _table_cells(row: TextRow, folder: Path) -> Iterator[tuple[tuple[str, str], Any]]:
    """Each cell with its kind and name. Files are relative to the table's folder."""
    for name, text in row.cells.items():
        lower = name.lower()
        if lower == 'goal':
            yield ('column', lower), Typed(text, _goals_of(text, row.place))
        elif lower == 'path' and (folder / user_path(text)).exists():
            yield ('column', lower), _FileCell(text, str(folder / user_path(text)))
        elif lower in _SPECIAL_COLUMNS:
            yield ('column', lower), text
        elif ':' in name:
            yield ('vary_nodes', name), parse_value(text)
        elif is_shape_key(name) or is_declared(lower):
            found = path_from(folder, as_held(name), value := parse_value(text))
            yield ('vary', as_held(name)), value if found == value else _FileCell(text, found)
        else:
            yield ('vary_args', name), Typed(text, parse_value(text))


def _goals_of(cell: str, place: str) -> list[Goal]:
    goals = []
    for text in cell.split('>'):
        # Between numbers that spaces set apart, a comma is a decimal comma.
        words = re.split(r',?\s+', text.strip())
        numbers = [word.replace(',', '.') for word in words] if words[1:] else text.split(',')
        goals.append(as_goal(numbers, f'{place}: the goal {text.strip()!r}', 'X Y or X Y YAW'))
    return goals
