"""Turns a function written with `models.functions` into flat code for floats or for arrays.

In Python, calls and tuples cost several times the arithmetic they hold. So the function runs
once on symbols, and the operations that its result needs are written out as one Python function.
No text from a user gets into that code: only operators, generated names and numbers.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from vehicle_sim.equations.functions import Symbol
from vehicle_sim.parameters.declaration import Value

Kernel = Callable[..., Any]


def compile_function(function: Callable[..., Any], *examples: Any, batch: bool = False) -> Kernel:
    """A fast equivalent of `function`, which takes and returns plain tuples.

    Each example shows one argument: a float, or a tuple or named tuple of examples. Floats stand
    for any number. Anything else is passed on as it is, and ignored in later calls.
    """
    writer = _Writer(batch)
    arguments = [writer.argument(example) for example in examples]
    return writer.write(arguments, function(*arguments))


class _Writer:
    def __init__(self, batch: bool) -> None:
        self._batch = batch
        self._recorded: dict[Any, Symbol] = {}
        self._code: dict[Symbol, str] = {}
        self._namespace: dict[str, Any] = {**vars(math), 'np': np, '__name__': __name__}

    def argument(self, example: Any) -> Any:
        if isinstance(example, tuple):
            return tuple.__new__(type(example), map(self.argument, example))
        if not isinstance(example, float):
            return example
        symbol = Symbol(self._recorded)
        self._code[symbol] = f'a{len(self._code)}'
        return symbol

    def write(self, arguments: list[Any], result: Any) -> Kernel:
        names = [f'argument{index}' for index in range(len(arguments))]
        lines = [f'def kernel({", ".join(names)}):']
        lines += [f'{self._target(item)} = {n}' for item, n in zip(arguments, names, strict=True)]
        lines += self._assignments(result)
        lines.append(f'return {self._expression(result)}')
        exec(compile('\n    '.join(lines), '<compiled equations>', 'exec'), self._namespace)
        return self._namespace['kernel']

    def _assignments(self, result: Any) -> list[str]:
        """A line for each value that is used twice. The others are written where they are used."""
        uses = self._count_uses(result)
        lines: list[str] = []
        for symbol in self._recorded.values():
            if uses[symbol]:
                code = self._template(symbol).format(*map(self._expression, symbol.operands))
                # Python's parser takes only so many nested brackets.
                if uses[symbol] > 1 or len(code) > 400:
                    self._code[symbol] = f'v{len(lines)}'
                    lines.append(f'{self._code[symbol]} = {code}')
                else:
                    self._code[symbol] = code
        return lines

    def _count_uses(self, result: Any) -> Counter[Symbol]:
        uses = Counter(_symbols_in(result))
        for symbol in reversed(self._recorded.values()):
            if uses[symbol]:
                for index, operand in enumerate(symbol.operands):
                    if isinstance(operand, Symbol):
                        uses[operand] += self._template(symbol).count(f'{{{index}}}')
        return uses

    def _template(self, symbol: Symbol) -> str:
        assert symbol.operation
        return symbol.operation.for_arrays if self._batch else symbol.operation.for_floats

    def _target(self, argument: Any) -> str:
        if isinstance(argument, tuple):
            return f'[{", ".join(map(self._target, argument))}]'
        return self._code[argument] if isinstance(argument, Symbol) else '_'

    def _expression(self, value: Value) -> str:
        if isinstance(value, Symbol):
            return self._code[value]
        if isinstance(value, tuple):
            return f'({"".join(f"{self._expression(item)}, " for item in value)})'
        if isinstance(value, np.ndarray):
            name = f'c{len(self._namespace)}'
            self._namespace[name] = value
            return name
        return f'({float(value)!r})'


def _symbols_in(value: Any) -> list[Symbol]:
    if isinstance(value, tuple):
        return [symbol for item in value for symbol in _symbols_in(item)]
    return [value] if isinstance(value, Symbol) else []
