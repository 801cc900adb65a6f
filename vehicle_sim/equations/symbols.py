"""Symbols, which record the operations that an equation applies to them.

Each of Python's operators either means on a symbol what it means on a number, or raises an error
that says what to write. So compiled code cannot differ from the equation run directly.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

import numpy as np

MAX_EXPONENT = 64
_PLAIN_NUMBER = (float, int)


class Value(Protocol):
    """A number, an array with a number per vehicle, or a symbol that stands for either."""

    def __add__(self, other: Any, /) -> Value: ...
    def __radd__(self, other: Any, /) -> Value: ...
    def __sub__(self, other: Any, /) -> Value: ...
    def __rsub__(self, other: Any, /) -> Value: ...
    def __mul__(self, other: Any, /) -> Value: ...
    def __rmul__(self, other: Any, /) -> Value: ...
    def __truediv__(self, other: Any, /) -> Value: ...
    def __rtruediv__(self, other: Any, /) -> Value: ...
    def __neg__(self) -> Value: ...
    def __abs__(self) -> Value: ...
    def __lt__(self, other: Any, /) -> Condition: ...
    def __le__(self, other: Any, /) -> Condition: ...
    def __gt__(self, other: Any, /) -> Condition: ...
    def __ge__(self, other: Any, /) -> Condition: ...


class Condition(Protocol):
    """The result of a comparison."""

    def __and__(self, other: Any, /) -> Condition: ...
    def __or__(self, other: Any, /) -> Condition: ...


class EquationError(TypeError):
    """An equation cannot be compiled. The message says what to write."""


@dataclass(frozen=True, eq=False)
class Operation:
    """How to compute something now, and how to write it for floats and for arrays."""

    compute: Callable[..., Any]
    for_floats: str
    for_arrays: str
    # How many of the leading operands are conditions. The others are numbers.
    conditions: int = 0
    gives_condition: bool = False

    def __call__(self, *operands: Any) -> Any:
        for operand in operands:
            if type(operand) is Symbol:
                return operand.trace.record(self, operands)
        result = self.compute(*operands)
        return result.item() if result.ndim == 0 else result


class Trace:
    """The symbols of one run of an equation, in the order in which they were made."""

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self._known: dict[tuple[Any, ...], Symbol] = {}

    def record(self, operation: Operation, operands: tuple[Any, ...]) -> Symbol:
        """Return the symbol for an operation's result. The same operation is recorded once."""
        key = (operation, *[o.key if type(o) is Symbol else identity(o) for o in operands])
        symbol = self._known.get(key)
        if symbol is None:
            for index, operand in enumerate(operands):
                if type(operand) is not float or operation.conditions:
                    self._check(operand, index < operation.conditions)
            symbol = self._known[key] = Symbol(self, operation, operands)
        return symbol

    def check_own(self, symbol: Symbol) -> None:
        """Raise an EquationError for a symbol that an earlier trace has made."""
        if symbol.trace is not self:
            raise EquationError('an equation cannot keep a value between calls; add a state')

    def _check(self, operand: Any, as_condition: bool) -> None:
        if type(operand) is Symbol:
            self.check_own(operand)
            is_condition = operand.is_condition
        else:
            is_condition = type(operand) is not float and np.asarray(operand).dtype == bool
        if is_condition and not as_condition:
            raise EquationError('a comparison is not a number; write where(condition, 1.0, 0.0)')
        if as_condition and not is_condition:
            raise EquationError('a number is not a condition; compare it, as in value != 0')


def identity(value: Any) -> Any:
    """A key that is equal for values that may stand for each other."""
    if type(value) is Symbol:
        return value.key
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return repr(value) if isinstance(value, bool) else value


def is_constant(value: Any, number: float) -> bool:
    """Whether a value is this very number, and not a symbol or an array."""
    return isinstance(value, _PLAIN_NUMBER) and value == number


def _arithmetic(compute: np.ufunc, code: str) -> Operation:
    return Operation(compute, code, code)


def _comparison(compute: np.ufunc, sign: str, conditions: int = 0) -> Operation:
    code = f'({{0}} {sign} {{1}})'
    return Operation(compute, code, code, conditions, gives_condition=True)


_ADD = _arithmetic(np.add, '({0} + {1})')
_SUBTRACT = _arithmetic(np.subtract, '({0} - {1})')
_MULTIPLY = _arithmetic(np.multiply, '({0} * {1})')
_DIVIDE = _arithmetic(np.divide, '({0} / {1})')
_FLOOR_DIVIDE = _arithmetic(np.floor_divide, '({0} // {1})')
_REMAINDER = _arithmetic(np.remainder, '({0} % {1})')
_NEGATE = _arithmetic(np.negative, '(-{0})')
_ABSOLUTE = _arithmetic(np.abs, 'abs({0})')
_LESS = _comparison(np.less, '<')
_AT_MOST = _comparison(np.less_equal, '<=')
_EQUAL = _comparison(np.equal, '==')
_UNEQUAL = _comparison(np.not_equal, '!=')
_AND = _comparison(np.logical_and, '&', conditions=2)
_OR = _comparison(np.logical_or, '|', conditions=2)


def _forward(operation: Operation) -> Callable[[Any, Any], Any]:
    return lambda symbol, other: operation(symbol, other)


def _reflected(operation: Operation) -> Callable[[Any, Any], Any]:
    return lambda symbol, other: operation(other, symbol)


def _refused(advice: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise EquationError(advice)

    return refuse


_POWER_ADVICE = f'** takes a whole number up to {MAX_EXPONENT}; write sqrt(a) or exp(b * log(a))'
_FUNCTION_ADVICE = 'use the functions of vehicle_sim.equations, and not those of math or NumPy'
# NumPy hands `array + symbol` to the symbol, as the function of that operator.
_REFLECTIONS = {
    np.add: '__radd__',
    np.subtract: '__rsub__',
    np.multiply: '__rmul__',
    np.divide: '__rtruediv__',
    np.floor_divide: '__rfloordiv__',
    np.remainder: '__rmod__',
    np.power: '__rpow__',
    np.less: '__gt__',
    np.less_equal: '__ge__',
    np.greater: '__lt__',
    np.greater_equal: '__le__',
    np.equal: '__eq__',
    np.not_equal: '__ne__',
    np.bitwise_and: '__rand__',
    np.bitwise_or: '__ror__',
}


class Symbol:
    """A value that is known only when the compiled code runs."""

    __slots__ = ('index', 'is_condition', 'key', 'operands', 'operation', 'trace')

    def __init__(
        self, trace: Trace, operation: Operation | None = None, operands: tuple[Any, ...] = ()
    ) -> None:
        self.trace = trace
        self.operation = operation
        self.operands = operands
        self.is_condition = operation is not None and operation.gives_condition
        self.index = len(trace.symbols)
        # What stands for it in a dict, since == on a symbol is an operation.
        self.key = (id(self),)
        trace.symbols.append(self)

    # Zeros and ones are folded, so that an effect that is switched off leaves no code.
    def __add__(self, other: Any) -> Any:
        return self if is_constant(other, 0) else _ADD(self, other)

    def __sub__(self, other: Any) -> Any:
        if other is self:
            return 0.0
        return self if is_constant(other, 0) else _SUBTRACT(self, other)

    def __rsub__(self, other: Any) -> Any:
        return -self if is_constant(other, 0) else _SUBTRACT(other, self)

    def __mul__(self, other: Any) -> Any:
        if is_constant(other, 0):
            return 0.0
        return self if is_constant(other, 1) else _MULTIPLY(self, other)

    def __truediv__(self, other: Any) -> Any:
        return self if is_constant(other, 1) else _DIVIDE(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return 0.0 if is_constant(other, 0) else _DIVIDE(other, self)

    def __pow__(self, exponent: Any) -> Any:
        whole = isinstance(exponent, float | int) and exponent % 1 == 0
        if not whole or abs(exponent) > MAX_EXPONENT:
            raise EquationError(_POWER_ADVICE)
        product: Any = 1.0
        for _ in range(abs(int(exponent))):
            product = self * product
        return product if exponent >= 0 else 1.0 / product

    def __pos__(self) -> Any:
        return self

    def __neg__(self) -> Any:
        return _NEGATE(self)

    def __abs__(self) -> Any:
        return _ABSOLUTE(self)

    def __array_ufunc__(self, function: np.ufunc, how: str, *operands: Any, **options: Any) -> Any:
        if function not in _REFLECTIONS or how != '__call__' or options or operands[1] is not self:
            raise EquationError(_FUNCTION_ADVICE)
        first = operands[0]
        if isinstance(first, np.ndarray | np.generic) and first.ndim == 0:
            first = first.item()
        return getattr(self, _REFLECTIONS[function])(first)

    __radd__ = __add__
    __rmul__ = __mul__
    __floordiv__, __rfloordiv__ = _forward(_FLOOR_DIVIDE), _reflected(_FLOOR_DIVIDE)
    __mod__, __rmod__ = _forward(_REMAINDER), _reflected(_REMAINDER)
    __lt__, __gt__ = _forward(_LESS), _reflected(_LESS)
    __le__, __ge__ = _forward(_AT_MOST), _reflected(_AT_MOST)
    __eq__, __ne__ = _forward(_EQUAL), _forward(_UNEQUAL)
    __and__ = __rand__ = _forward(_AND)
    __or__ = __ror__ = _forward(_OR)

    __bool__ = __hash__ = _refused(
        'an equation cannot branch on a state or a command; use where(), minimum() or maximum(), '
        'and & and | in place of "and" and "or"'
    )
    __invert__ = __xor__ = __rxor__ = _refused('write the opposite comparison in place of ~ or ^')
    __rpow__ = _refused(_POWER_ADVICE)
    __float__ = __int__ = __index__ = __array_function__ = _refused(_FUNCTION_ADVICE)
    __round__ = __trunc__ = __floor__ = __ceil__ = _refused('to round down, write value // 1')
    __divmod__ = __rdivmod__ = _refused('write a // b and a % b in place of divmod')
