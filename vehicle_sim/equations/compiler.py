"""Turns a function that is written as equations into flat code for floats or for arrays.

In Python, calls and tuples cost several times the arithmetic they hold. So the function runs
once on symbols, and the operations that its result needs are written out as one Python function.
No text from a user gets into that code: only operators and generated names.
"""

import math
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from vehicle_sim.equations.symbols import Symbol, Trace

Kernel = Callable[..., Any]

# Python's parser takes only so many nested brackets.
_LONGEST_EXPRESSION = 400
_GLOBALS = {**vars(math), 'np': np, '__name__': __name__}


def compile_function(function: Callable[..., Any], *examples: Any, batch: bool = False) -> Kernel:
    """A fast equivalent of `function`, which takes and returns plain tuples.

    Each example shows one argument: a float, or a tuple or named tuple of examples. Floats stand
    for any number. Anything else is passed on as it is, and ignored in later calls.
    """
    trace = Trace()
    arguments = [_with_symbols(example, trace) for example in examples]
    result = function(*arguments)
    return _Writer(trace, result, batch).write(arguments)


def _with_symbols(example: Any, trace: Trace) -> Any:
    if isinstance(example, tuple):
        return tuple.__new__(type(example), [_with_symbols(each, trace) for each in example])
    return Symbol(trace) if isinstance(example, float) else example


class _Writer:
    def __init__(self, trace: Trace, result: Any, batch: bool) -> None:
        self._symbols = trace.symbols
        self._result = result
        self._batch = batch
        self._uses = self._count_uses(trace)
        self._code = [f'v{symbol.index}' for symbol in trace.symbols]
        # The text holds a quoted index in place of each, so it is the same for other values.
        self._constants: list[Any] = []

    def write(self, arguments: list[Any]) -> Kernel:
        names = [f'argument{index}' for index in range(len(arguments))]
        lines = [f'def kernel({", ".join(names)}):']
        for argument, name in zip(arguments, names, strict=True):
            if any(self._uses[symbol.index] for symbol in _symbols_in(argument)):
                lines.append(f'{self._target(argument)} = {name}')
        lines += self._assignments()
        lines.append(f'return {self._expression(self._result)}')
        code = _code_of('\n    '.join(lines))
        return FunctionType(code.replace(co_consts=self._filled_in(code.co_consts)), _GLOBALS)

    def _filled_in(self, constant: Any) -> Any:
        if type(constant) is tuple:
            return tuple(map(self._filled_in, constant))
        return self._constants[int(constant)] if type(constant) is str else constant

    def _count_uses(self, trace: Trace) -> list[int]:
        uses = [0] * len(self._symbols)
        for symbol in _symbols_in(self._result):
            trace.check_own(symbol)
            uses[symbol.index] += 1
        for symbol in reversed(self._symbols):
            if uses[symbol.index] and symbol.operation:
                for place in _places_in(self._template(symbol)):
                    if type(operand := symbol.operands[place]) is Symbol:
                        uses[operand.index] += 1
        return uses

    def _assignments(self) -> Iterator[str]:
        """A line for each value that is used twice. The others are written where they are used."""
        for symbol, uses in zip(self._symbols, self._uses, strict=True):
            if uses and symbol.operation:
                code = self._template(symbol).format(*map(self._expression, symbol.operands))
                if uses > 1 or len(code) > _LONGEST_EXPRESSION:
                    yield f'{self._code[symbol.index]} = {code}'
                else:
                    self._code[symbol.index] = code

    def _template(self, symbol: Symbol) -> str:
        assert symbol.operation
        return symbol.operation.for_arrays if self._batch else symbol.operation.for_floats

    def _target(self, argument: Any) -> str:
        if isinstance(argument, tuple):
            return f'[{", ".join(map(self._target, argument))}]'
        return self._code[argument.index] if type(argument) is Symbol else '_'

    def _expression(self, value: Any) -> str:
        if type(value) is Symbol:
            return self._code[value.index]
        if isinstance(value, tuple):
            return f'({"".join(f"{self._expression(item)}, " for item in value)})'
        if isinstance(value, bool | np.bool_):
            return repr(bool(value))
        self._constants.append(value if isinstance(value, np.ndarray) else float(value))
        return f'"{len(self._constants) - 1}"'


@lru_cache(maxsize=256)
def _code_of(definition: str) -> CodeType:
    """Python's compiler takes as long as tracing, and vehicles of one kind share its result."""
    namespace: dict[str, Any] = {}
    exec(compile(definition, '<compiled equations>', 'exec'), namespace)
    return namespace['kernel'].__code__


@cache
def _places_in(template: str) -> list[int]:
    """Which operand each of its fields stands for."""
    return [int(place) for place in re.findall(r'{(\d)}', template)]


def _symbols_in(value: Any) -> list[Symbol]:
    if isinstance(value, tuple):
        return [symbol for item in value for symbol in _symbols_in(item)]
    return [value] if type(value) is Symbol else []
