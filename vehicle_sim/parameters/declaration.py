"""A parameter's one declaration, from which checks, ROS descriptors and the docs come."""

import os
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.errors import UserError


@dataclass(frozen=True)
class Parameter:
    """The declaration of one parameter.

    Attributes:
        default: It also gives the type. A number whose default is derived has None.
        description: A sentence for the docs and for ROS.
        unit: The SI unit of a number.
        low: The least value of a number.
        high: The greatest.
        choices: The texts that are allowed, if they can be listed.
        pattern: Otherwise, a regular expression that a text, or each text of a list, must match.
        pattern_in_words: What the pattern allows, for a message.
        is_frame: Whether it names a TF frame. Then a leading slash, which TF refuses, is dropped.
        derived: How the default follows from other values, in words.
        live: Whether it can change while the vehicle drives.
        per_vehicle: Whether it can differ between the vehicles of a world.
        batch: Whether it takes an array, with a value for each vehicle of a batch.
        model_specific: Whether it counts only for models that list it in their `parameters`.
        parse: For a value with a form of its own, what checks and converts it. It raises a
            ValueError, or a UserError with a reason that is better than `pattern_in_words`.
    """

    default: Any
    description: str
    unit: str = ''
    low: float = 0.0
    high: float = 0.0
    choices: tuple[str, ...] = ()
    pattern: str = ''
    pattern_in_words: str = ''
    is_frame: bool = False
    derived: str = ''
    live: bool = False
    per_vehicle: bool = True
    batch: bool = True
    model_specific: bool = False
    parse: Callable[[Any], Any] | None = None

    @property
    def kind(self) -> type:
        """The type of its values."""
        return float if self.default is None else type(self.default)

    @property
    def allowed(self) -> str:
        """Which values it takes, in words."""
        if self.choices:
            return f'one of {", ".join(self.choices)}'
        if self.kind is bool:
            return 'true or false'
        if self.kind in (str, tuple):
            return self.pattern_in_words
        number = 'a whole number' if self.kind is int else 'a number'
        return f'{number} from {self.low:g} to {self.high:g} {self.unit}'.strip()

    def convert(self, name: str, given: Any) -> Any:
        """Return a value as this parameter's type, or a UserError that says what is allowed."""
        try:
            return self._convert(given)
        except (TypeError, ValueError, OverflowError) as error:
            reason = str(error) if isinstance(error, UserError) else f'it must be {self.allowed}'
            shown = ' '.join(reprlib.repr(self._culprit(given)).split())
            raise UserError(f'{name} is {shown}; {reason}') from None

    def _convert(self, given: Any) -> Any:
        if self.parse:
            return self.parse(given)
        if self.kind is bool:
            return _require(given, isinstance(given, bool))
        if self.kind is str:
            return self._text(given)
        if self.kind is tuple:
            names = re.findall(r'[^\s,]+', given) if isinstance(given, str) else given
            return _require(tuple(map(self._text, names)), len(set(names)) == len(names))
        if type(given) is self.kind:
            return _require(given, self._in_range(given))
        numbers = np.array(given, dtype=float)
        _require(given, np.asarray(given).dtype != bool and self._in_range(numbers).all())
        if self.kind is int:
            numbers = _require(numbers.astype(int), not np.any(numbers % 1))
        if numbers.ndim == 0:
            return numbers.item()
        return _require(numbers, self.batch and numbers.ndim == 1 and numbers.size > 0)

    def _text(self, given: str) -> str:
        if self.choices:
            choice = str(given).strip().lower()
            return _require(choice, choice in self.choices)
        given = os.fspath(given) if isinstance(given, os.PathLike) else given
        text = re.sub('^/+', '', given) if self.is_frame else given
        return _require(text, re.fullmatch(self.pattern, text))

    def _in_range(self, numbers: Numbers) -> Numbers:
        return (numbers >= self.low) & (numbers <= self.high)

    def _culprit(self, given: Any) -> Any:
        """The value to show in a message: of an array, the first that is out of range."""
        if isinstance(given, np.ndarray | np.number) and given.dtype.kind in 'if':
            outside = np.extract(~self._in_range(given), given)
            return outside[0].item() if outside.size else given
        return given


def declare(default: Any, description: str, *args: Any, **details: Any) -> Any:
    """Return a dataclass field that is a parameter. The arguments are those of Parameter."""
    parameter = Parameter(default, description, *args, **details)
    return field(default=default, metadata={'parameter': parameter})


def declarations(group: type, prefix: str = '') -> Iterator[tuple[str, Parameter]]:
    """Yield every parameter of a dataclass and of those nested in it, by dotted name."""
    for member in fields(group):
        if 'parameter' in member.metadata:
            yield prefix + member.name, member.metadata['parameter']
        elif is_dataclass(member.default):
            yield from declarations(type(member.default), f'{prefix}{member.name}.')


def build(group: type, values: Mapping[str, Any], prefix: str = '') -> Any:
    """Make an instance of a parameter dataclass from values by dotted name."""
    arguments = {}
    for member, name, inner in _members(group, prefix):
        if name in values:
            arguments[member] = values[name]
        elif inner:
            arguments[member] = build(inner, values, f'{name}.')
    return group(**arguments) if arguments else _with_defaults(group)


@cache
def _members(group: type, prefix: str) -> list[tuple[str, str, type | None]]:
    """Each one's own name, its dotted name, and its dataclass if it is a group."""
    return [
        (each.name, prefix + each.name, type(each.default) if is_dataclass(each.default) else None)
        for each in fields(group)
    ]


@cache
def _with_defaults(group: type) -> Any:
    return group()


def replaced(group: Any, values: Mapping[str, Any]) -> Any:
    """Return a copy of a parameter dataclass's instance, with these values by dotted name."""
    changes: dict[str, Any] = {}
    for name, value in values.items():
        member, _, rest = name.partition('.')
        if rest:
            value = replaced(changes.get(member, getattr(group, member)), {rest: value})
        changes[member] = value
    return replace(group, **changes)


def flatten(values: Mapping[str, Any], prefix: str = '') -> Iterator[tuple[str, Any]]:
    """Yield each of the nested values with its dotted name."""
    if not isinstance(values, Mapping):
        raise UserError(f"parameters are {values!r:.80}; give them by name, as {{'rate': 50}}")
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f'{prefix}{key}.')
        else:
            yield f'{prefix}{key}', value


def _require(value: Any, condition: Any) -> Any:
    if not condition:
        raise ValueError(value)
    return value
