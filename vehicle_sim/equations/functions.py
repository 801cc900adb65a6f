"""The functions that equations are written in.

Given numbers or arrays they compute at once. Given symbols they record the operation, so that the
compiler can turn one equation into flat code for a vehicle or for a batch. Whatever depends on
parameters alone is therefore computed once, and a branch that they rule out is dropped.
Equations must not use `if` on a state or a command: use `where`, whose arms must both be finite.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from vehicle_sim.equations.symbols import (
    Condition,
    Operation,
    Symbol,
    Value,
    identity,
    is_constant,
)

TINY = 1e-12

_WHERE = Operation(np.where, '({1} if {0} else {2})', 'np.where({0}, {1}, {2})', conditions=1)
_MINIMUM = Operation(np.minimum, '({0} if {0} < {1} else {1})', 'np.minimum({0}, {1})')
_MAXIMUM = Operation(np.maximum, '({0} if {0} > {1} else {1})', 'np.maximum({0}, {1})')


def where(condition: Condition, if_true: Value, if_false: Value) -> Value:
    """Return one value or the other, in place of an `if`. Both must be finite."""
    known: Any = condition
    if isinstance(known, np.ndarray) and known.all() == known.any():
        known = known.any()
    if not isinstance(known, (Symbol, np.ndarray)):
        return if_true if known else if_false
    if identity(if_true) == identity(if_false):
        return if_true
    return _WHERE(known, if_true, if_false)


def always(condition: Condition) -> bool:
    """Whether the parameters alone make it true. An `if` on this spares tracing an unused arm."""
    return condition is True


def minimum(first: Value, second: Value) -> Value:
    """Return the smaller of two values."""
    return first if first is second or is_constant(second, math.inf) else _MINIMUM(first, second)


def maximum(first: Value, second: Value) -> Value:
    """Return the larger of two values."""
    return first if first is second or is_constant(second, -math.inf) else _MAXIMUM(first, second)


def clip(value: Value, low: Value, high: Value) -> Value:
    """Return the value, held from `low` to `high`."""
    return minimum(maximum(value, low), high)


def limit(value: Value, size: Value) -> Value:
    """Return the value, held within ±size."""
    return clip(value, -size, size)


def or_unlimited(bound: Value) -> Value:
    """Return a bound for which 0 means none, as a number to compare with."""
    return where(bound > 0, bound, math.inf)


def rotated(x: Value, y: Value, yaw: Value) -> tuple[Value, Value]:
    """Return the vector (x, y), turned counterclockwise by a yaw in radians."""
    return x * cos(yaw) - y * sin(yaw), x * sin(yaw) + y * cos(yaw)


def _of_one(compute: np.ufunc, name_in_math: str) -> Callable[[Value], Value]:
    return Operation(compute, f'{name_in_math}({{0}})', f'np.{compute.__name__}({{0}})')


def _of_signs(compute: np.ufunc, name_in_math: str) -> Callable[[Value, Value], Value]:
    """Adding zero turns -0 into 0, since folding keeps no zero's sign."""
    arguments = '({0} + 0.0, {1} + 0.0)'
    return Operation(
        lambda first, second: compute(first + 0.0, second + 0.0),
        name_in_math + arguments,
        f'np.{compute.__name__}{arguments}',
    )


atan = _of_one(np.arctan, 'atan')
atan2 = _of_signs(np.arctan2, 'atan2')
copysign = _of_signs(np.copysign, 'copysign')
cos = _of_one(np.cos, 'cos')
exp = _of_one(np.exp, 'exp')
log = _of_one(np.log, 'log')
sin = _of_one(np.sin, 'sin')
sqrt = _of_one(np.sqrt, 'sqrt')
tan = _of_one(np.tan, 'tan')
