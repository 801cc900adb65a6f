"""The functions that equations are written in.

Given numbers or arrays they compute at once. Given symbols they record the operation, so that
`simulation.compiler` can turn one equation into flat code for a vehicle or for a batch. Whatever
depends on parameters alone is therefore computed once, and a branch that they rule out is dropped.
Equations must not use `if` on a state or a command: use `where`, whose arms must both be finite.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vehicle_sim.parameters.declaration import Value

TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Operation:
    """How to compute something now, and how to write it for floats and for arrays."""

    compute: Callable[..., Value]
    for_floats: str
    for_arrays: str


class Symbol:
    """A value that is known only when the compiled code runs."""

    # Makes `array * symbol` call __rmul__, and not loop over the array.
    __array_ufunc__ = None

    def __init__(
        self,
        recorded: dict[Any, Symbol],
        operation: Operation | None = None,
        operands: tuple[Value, ...] = (),
    ) -> None:
        self.recorded = recorded
        self.operation = operation
        self.operands = operands

    def __bool__(self) -> bool:
        raise TypeError('an equation cannot branch on a state or a command; use where()')

    def __add__(self, other: Value) -> Value:
        return self if _is(other, 0) else _apply(_ADD, self, other)

    def __sub__(self, other: Value) -> Value:
        if other is self:
            return 0.0
        return self if _is(other, 0) else _apply(_SUBTRACT, self, other)

    def __rsub__(self, other: Value) -> Value:
        return -self if _is(other, 0) else _apply(_SUBTRACT, other, self)

    def __mul__(self, other: Value) -> Value:
        if _is(other, 0):
            return 0.0
        return self if _is(other, 1) else _apply(_MULTIPLY, self, other)

    def __truediv__(self, other: Value) -> Value:
        return self if _is(other, 1) else _apply(_DIVIDE, self, other)

    def __rtruediv__(self, other: Value) -> Value:
        return 0.0 if _is(other, 0) else _apply(_DIVIDE, other, self)

    def __neg__(self) -> Value:
        return _apply(_NEGATE, self)

    def __abs__(self) -> Value:
        return _apply(_ABSOLUTE, self)

    def __lt__(self, other: Value) -> Value:
        return _apply(_LESS, self, other)

    def __gt__(self, other: Value) -> Value:
        return _apply(_LESS, other, self)

    __radd__ = __add__
    __rmul__ = __mul__


_UNKNOWN_OR_MANY = (Symbol, np.ndarray)


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    if isinstance(condition, np.ndarray) and condition.all() == condition.any():
        condition = condition.any()
    if not isinstance(condition, _UNKNOWN_OR_MANY):
        return if_true if condition else if_false
    if _identity(if_true) == _identity(if_false):
        return if_true
    return _apply(_WHERE, condition, if_true, if_false)


def minimum(first: Value, second: Value) -> Value:
    return first if first is second or _is(second, math.inf) else _apply(_MINIMUM, first, second)


def maximum(first: Value, second: Value) -> Value:
    return first if first is second or _is(second, -math.inf) else _apply(_MAXIMUM, first, second)


def clip(value: Value, low: Value, high: Value) -> Value:
    return minimum(maximum(value, low), high)


def limit(value: Value, size: Value) -> Value:
    return clip(value, -size, size)


def or_unlimited(bound: Value) -> Value:
    """A bound for which 0 means none, as a number to compare with."""
    return where(bound > 0, bound, math.inf)


def _apply(operation: Operation, *operands: Value) -> Value:
    for operand in operands:
        if isinstance(operand, Symbol):
            key = (operation, *map(_identity, operands))
            recorded = operand.recorded
            if key not in recorded:
                recorded[key] = Symbol(recorded, operation, operands)
            return recorded[key]
    result = operation.compute(*operands)
    return result.item() if result.ndim == 0 else result


def _identity(value: Value) -> Any:
    return value.tobytes() if isinstance(value, np.ndarray) else value


def _is(value: Value, number: float) -> bool:
    return type(value) not in _UNKNOWN_OR_MANY and value == number


def _operator(compute: Callable[..., Value], code: str) -> Operation:
    return Operation(compute, code, code)


def _function(compute: np.ufunc, name_in_math: str) -> Callable[..., Value]:
    arguments = '({0})' if compute.nin == 1 else '({0}, {1})'
    code = (name_in_math + arguments, f'np.{compute.__name__}{arguments}')
    return partial(_apply, Operation(compute, *code))


_ADD = _operator(np.add, '({0} + {1})')
_SUBTRACT = _operator(np.subtract, '({0} - {1})')
_MULTIPLY = _operator(np.multiply, '({0} * {1})')
_DIVIDE = _operator(np.divide, '({0} / {1})')
_NEGATE = _operator(np.negative, '(-{0})')
_ABSOLUTE = _operator(np.abs, 'abs({0})')
_LESS = _operator(np.less, '({0} < {1})')
_WHERE = Operation(np.where, '({1} if {0} else {2})', 'np.where({0}, {1}, {2})')
_MINIMUM = Operation(np.minimum, '({0} if {0} < {1} else {1})', 'np.minimum({0}, {1})')
_MAXIMUM = Operation(np.maximum, '({0} if {0} > {1} else {1})', 'np.maximum({0}, {1})')

atan = _function(np.arctan, 'atan')
atan2 = _function(np.arctan2, 'atan2')
copysign = _function(np.copysign, 'copysign')
cos = _function(np.cos, 'cos')
exp = _function(np.exp, 'exp')
log = _function(np.log, 'log')
sin = _function(np.sin, 'sin')
sqrt = _function(np.sqrt, 'sqrt')
tan = _function(np.tan, 'tan')
