"""The forms that an option of a Scenario can have.

A form knows how its option is typed on a command line, how a value from Python is checked, and how
a value is written back as the words of a command. This module loads no NumPy until it must, so
that `--help` is quick.
"""

import os
import re
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from types import FunctionType
from typing import Any, NamedTuple

from vehicle_sim.errors import UserError

# Cases times repeats.
MAX_RUNS = 10_000

# One value of a comma-separated list. Commas within brackets or quotes do not separate.
_LIST_ITEM = re.compile(r"""(?:^|,)((?:\[[^][]*\]|"[^"]*"|'[^']*'|[^,])*)""")
_RANGE = re.compile(r'([-+]?[\d.]*\d(?:[eE][-+]?\d+)?)\.\.([-+]?[\d.]*\d(?:[eE][-+]?\d+)?)')
# Of a goal, a tolerance or a range: far above any real one, and low enough to compute with.
_MAX_NUMBER = 1e12


class NotTypableError(Exception):
    """No command line can give this value, as with a lambda or an array of points."""


class Typed(NamedTuple):
    """An argument's value from the command line. A launch file gets the text as it was typed."""

    text: str
    value: Any


class Range(NamedTuple):
    """The numbers from `low` to `high`, which samples are drawn from. It is typed LOW..HIGH."""

    low: float
    high: float


class Goal(NamedTuple):
    """A place in the map frame, in meters, and a heading in radians or None for any."""

    x: float
    y: float
    yaw: float | None = None

    def as_typed(self, separator: str = ',') -> str:
        """Its two or three numbers as text."""
        return separator.join(f'{value:.15g}' for value in self if value is not None)


@dataclass(frozen=True)
class Option:
    """An option with one value, such as a file's name. Its subclasses are the other forms.

    Attributes:
        flag: Such as `--path`, or '' for a positional argument.
        metavar: What `--help` calls the value.
        help: What `--help` says of it.
        is_of_a_case: Whether it changes how a case drives or is judged, and so belongs in the
            command that runs the case again.
    """

    flag: str
    metavar: str
    help: str
    is_of_a_case: bool = True

    def add_to(self, parser: ArgumentParser, name: str) -> None:
        """Declare the option, so that the parser stores what was typed under `name`."""
        if self.flag:
            self._add(parser, name, action=_StoreOnce)
        else:
            parser.add_argument(name, nargs='?', metavar=self.metavar, help=self.help)

    def parse(self, typed: Any) -> Any:
        """The value that Python would give, from what the parser stored."""
        return typed

    def check(self, name: str, value: Any) -> Any:
        """The value in the one shape that the rest of the code expects, or a UserError."""
        return value

    def words(self, value: Any) -> list[str]:
        """The words that give this value on a command line, or a NotTypableError."""
        if not isinstance(value, str | os.PathLike):
            raise NotTypableError
        return [self.flag, os.fspath(value)] if self.flag else [os.fspath(value)]

    def _add(self, parser: ArgumentParser, name: str, **settings: Any) -> None:
        settings.setdefault('help', self.help)
        parser.add_argument(self.flag, dest=name, metavar=self.metavar, **settings)


class Function(Option):
    """A function or a class, typed as MODULE:NAME. Python may also give the thing itself."""

    def words(self, value: Any) -> list[str]:
        name = value if isinstance(value, str) else qualified_name(value)
        # A command cannot import a lambda, an inner function, or one of the running script.
        if not name or '<' in name or name.startswith('__main__:'):
            raise NotTypableError
        return [self.flag, name]


@dataclass(frozen=True)
class Switch(Option):
    """An option without a value. With an `opposite`, it can be true, false or left undecided."""

    opposite: str = ''

    def add_to(self, parser: ArgumentParser, name: str) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add(self.flag, dest=name, action='store_const', const=True, help=self.help)
        if self.opposite:
            meaning = f'the opposite of {self.flag}'
            add(self.opposite, dest=name, action='store_const', const=False, help=meaning)

    def words(self, value: bool) -> list[str]:
        return [self.flag if value else self.opposite]


@dataclass(frozen=True)
class Number(Option):
    """A number from `low` to `high`. It must be whole if `low` is an int."""

    low: float = 0.0
    high: float = 0.0
    unit: str = ''

    def add_to(self, parser: ArgumentParser, name: str) -> None:
        self._add(parser, name, type=type(self.low))

    def check(self, name: str, value: Any) -> Any:
        from vehicle_sim.parameters.declaration import Parameter

        allowed = Parameter(self.low, '', self.unit, self.low, self.high, batch=False)
        return allowed.convert(name, value)

    def words(self, value: float) -> list[str]:
        return [self.flag, f'{value:.15g}']


class Tolerance(Option):
    """A distance in meters and perhaps an angle in radians, typed as M or M,RAD."""

    def check(self, name: str, value: Any) -> tuple[float, ...]:
        numbers = _finite_numbers(value)
        if not (0 < len(numbers) <= 2 and min(numbers) > 0):
            raise UserError(f'{name} is {value!r:.60}; it must be M or M,RAD, each more than 0')
        return numbers

    def words(self, value: tuple[float, ...]) -> list[str]:
        return [self.flag, ','.join(f'{number:.15g}' for number in value)]


class Repeated(Option):
    """An option that may be given many times, and collects a list of texts."""

    def add_to(self, parser: ArgumentParser, name: str) -> None:
        self._add(parser, name, action='append', help=f'{self.help}; may be repeated')

    def check(self, name: str, value: Any) -> Any:
        return [value] if isinstance(value, str) else [str(each) for each in value]

    def words(self, value: Any) -> list[str]:
        return [word for text in self._texts(value) for word in (self.flag, text)]

    def _texts(self, value: Any) -> Iterable[str]:
        return value


class Goals(Repeated):
    """Goals in order, each typed as X,Y or X,Y,YAW."""

    def check(self, name: str, value: Any) -> list[Goal]:
        # One goal may be given without a list around it.
        value = value if isinstance(value, str) else list(value)
        is_one = isinstance(value, str) or not all(isinstance(each, Iterable) for each in value)
        goals = [value] if is_one else value
        return [as_goal(each, f'the goal {each!r:.60}', 'X,Y or X,Y,YAW') for each in goals]

    def _texts(self, value: list[Goal]) -> Iterator[str]:
        return (goal.as_typed() for goal in value)


class Settings(Repeated):
    """Parameters by name, each typed as NAME=VALUE."""

    def parse(self, typed: list[str]) -> dict[str, Any]:
        return dict(_assignment(self.flag, text) for text in typed)

    def check(self, name: str, value: Mapping[str, Any]) -> dict[str, Any]:
        return _by_parameter_name(value)

    def _texts(self, value: Mapping[str, Any]) -> Iterator[str]:
        return (f'{name}={_typable(each)}' for name, each in value.items())


class Events(Repeated):
    """Changes of parameters by simulated time, each typed as TIME:NAME=VALUE."""

    def parse(self, typed: list[str]) -> dict[float, dict[str, Any]]:
        events: dict[float, dict[str, Any]] = {}
        for text in typed:
            time, _, change = text.partition(':')
            try:
                events.setdefault(float(time), {}).update([_assignment(self.flag, change)])
            except ValueError:
                raise UserError(
                    f'{self.flag} {text} must be TIME:NAME=VALUE, such as 10:road_friction=0.5'
                ) from None
        return events

    def check(self, name: str, value: Any) -> dict[float, dict[str, Any]]:
        from vehicle_sim.simulation.changes import by_time

        events: dict[float, dict[str, Any]] = {}
        for time, changes in by_time(value):
            events.setdefault(time, {}).update(_by_parameter_name(changes))
        return events

    def _texts(self, value: Mapping[float, Mapping[str, Any]]) -> Iterator[str]:
        for time, changes in value.items():
            for name, each in changes.items():
                # Only an obstacle or a zone can be None, which removes it.
                change = f'{name}.shape=none' if each is None else f'{name}={_typable(each)}'
                yield f'{time:.15g}:{change}'


class Remappings(Repeated):
    """New names for topics, each typed as FROM:=TO."""

    def parse(self, typed: list[str]) -> dict[str, str]:
        remappings = {}
        for text in typed:
            old, _, new = text.partition(':=')
            if not old or not new:
                raise UserError(
                    f'{self.flag} {text} must be FROM:=TO, such as odom:=/ego_racecar/odom'
                )
            remappings[old] = new
        return remappings

    def check(self, name: str, value: Mapping[str, str]) -> dict[str, str]:
        return dict(value)

    def _texts(self, value: Mapping[str, str]) -> Iterator[str]:
        return (f'{old}:={new}' for old, new in value.items())


class VariedArguments(Repeated):
    """A list of values for each name, typed as NAME=A,B, or a range, typed as NAME=LOW..HIGH.

    A single value is a list of one, and so is a range.
    """

    def parse(self, typed: list[str]) -> dict[str, list[Any]]:
        lists: dict[str, list[Any]] = {}
        for text in typed:
            name, _, listed = text.partition('=')
            name = name.rstrip(':').strip()
            items = [each.strip() for each in _LIST_ITEM.findall(listed)]
            if not name or not all(items):
                raise UserError(f'{self.flag} {text} must be NAME=A,B with no empty value')
            lists.setdefault(name, []).extend(Typed(item, _parsed(item)) for item in items)
        return lists

    def check(self, name: str, value: Mapping[str, Any]) -> dict[str, list[Any]]:
        from vehicle_sim.parameters.declaration import flatten

        return {key: _as_list(key, values) for key, values in flatten(value)}

    def _texts(self, value: Mapping[str, list[Any]]) -> Iterator[str]:
        for name, values in value.items():
            texts = [_typable(each) for each in values]
            if '' in texts:
                raise NotTypableError
            yield f'{name}={",".join(texts)}'


class VariedParameters(VariedArguments):
    """As VariedArguments, for the simulator's parameters."""

    def check(self, name: str, value: Mapping[str, Any]) -> dict[str, list[Any]]:
        lists = super().check(name, _by_parameter_name(value))
        return {key: [value_of(each) for each in values] for key, values in lists.items()}


class VariedNodeParameters(VariedArguments):
    """As VariedArguments, for the ROS parameters of a stack, each named as NODE:PARAMETER."""

    def check(self, name: str, value: Mapping[str, Any]) -> dict[str, list[Any]]:
        lists = super().check(name, value)
        for key in lists:
            if not all(key.partition(':')):
                raise UserError(f'{self.flag} {key} must be NODE:PARAMETER=A,B')
        return {key: [value_of(each) for each in values] for key, values in lists.items()}


def as_goal(given: Any, what: str, form: str) -> Goal:
    """A Goal from its numbers, or a UserError that says `what` must have that `form`."""
    numbers = _finite_numbers(given)
    if len(numbers) not in (2, 3):
        raise UserError(f'{what} must be {form}, in meters and radians')
    return Goal(*numbers)


def split_assignment(flag: str, text: str) -> tuple[str, str]:
    """The two sides of NAME=VALUE, or of NAME:=VALUE as in ROS. `flag` is for the UserError."""
    name, equals, value = text.partition('=')
    if not equals:
        raise UserError(f'{flag} {text} must be NAME=VALUE')
    return name.rstrip(':').strip(), value


def value_of(argument: Any) -> Any:
    """What a Python controller gets for an argument, which may have been typed."""
    return argument.value if isinstance(argument, Typed) else argument


def qualified_name(value: Any) -> str:
    """MODULE:NAME of a function or a class, or '' for anything else."""
    is_named = isinstance(value, FunctionType | type)
    return f'{value.__module__}:{value.__qualname__}' if is_named else ''


def as_typed(value: Any) -> str:
    """A value as it is written on a command line."""
    if isinstance(value, Typed):
        return value.text
    if isinstance(value, Range):
        return f'{value.low!r}..{value.high!r}'
    if isinstance(value, list | tuple):
        return f'[{",".join(map(as_typed, value))}]'
    if hasattr(value, 'shape'):
        # NumPy would give each row of an array a line of its own.
        return ' '.join(str(value).split())
    return str(value).lower() if isinstance(value, bool) else str(value)


class _StoreOnce(Action):
    """argparse would keep the last of two values, and drop the first in silence."""

    def __call__(
        self, parser: ArgumentParser, found: Namespace, value: Any, flag: str | None = None
    ) -> None:
        if getattr(found, self.dest) is not None:
            parser.error(f'{flag} is given twice')
        setattr(found, self.dest, value)


def _typable(value: Any) -> str:
    """As `as_typed`, but only for a value that would be read back as itself."""
    if isinstance(value, Typed | Range | float | int | os.PathLike):
        return as_typed(value)
    if isinstance(value, list | tuple):
        return f'[{",".join(map(_typable, value))}]'
    if isinstance(value, str) and ',' not in value and (not value or _parsed(value) == value):
        return value
    raise NotTypableError


def _parsed(text: str) -> Any:
    from vehicle_sim.parameters.ros_yaml import parse_value

    return parse_value(text)


def _assignment(flag: str, text: str) -> tuple[str, Any]:
    name, value = split_assignment(flag, text)
    return name, _parsed(value)


def _by_parameter_name(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nested or dotted keys, in any letter case, as the names that a Config holds."""
    from vehicle_sim.parameters.declaration import flatten
    from vehicle_sim.parameters.world import as_held

    return {as_held(name): value for name, value in flatten(values)}


def _as_list(name: str, values: Any) -> list[Any]:
    import numpy as np

    is_single = isinstance(values, str | Typed | Range) or not isinstance(values, Iterable)
    listed = [values] if is_single else list(islice(values, MAX_RUNS + 1))
    if not 0 < len(listed) <= MAX_RUNS:
        count = 'too many' if listed else 'no'
        raise UserError(f'{name} has {count} values; the limit is {MAX_RUNS:,} cases')
    listed = [each.item() if isinstance(each, np.generic) else _as_range(each) for each in listed]
    for each in listed:
        if isinstance(each, Range) and not (len(listed) == 1 and each.low < each.high):
            raise UserError(f'{name} must have either values or one range, with LOW below HIGH')
    return listed


def _as_range(value: Any) -> Any:
    """The Range that a text such as 0..8 stands for. Any other value is left as it is."""
    text = value.text if isinstance(value, Typed) else value
    match = _RANGE.fullmatch(text) if isinstance(text, str) else None
    return Range(*numbers) if match and (numbers := _finite_numbers(match.groups())) else value


def _finite_numbers(given: Any) -> tuple[float, ...]:
    """The numbers in a text with commas or in a sequence, or none if any is not a number."""
    items = given.split(',') if isinstance(given, str) else given
    with suppress(TypeError, ValueError):
        items = items if isinstance(items, Iterable) else [items]
        numbers = tuple(float(item) for item in items if item is not None)
        if all(abs(number) <= _MAX_NUMBER for number in numbers):
            return numbers
    return ()
