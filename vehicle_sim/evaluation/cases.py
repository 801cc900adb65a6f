"""The cases of a scenario: every combination of the values that it varies."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.options import MAX_RUNS
from vehicle_sim.evaluation.scenario import Scenario


class Case(NamedTuple):
    """One combination of the varied values.

    Attributes:
        number: From 1, in the order given.
        parameters: Its values of the simulator's varied parameters.
        arguments: Its values of the controller's arguments.
    """

    number: int
    parameters: dict[str, Any]
    arguments: dict[str, Any]

    @property
    def varied(self) -> dict[str, Any]:
        """All of its values, by the names under which results show them."""
        varied = dict(self.parameters)
        for name, value in self.arguments.items():
            varied[f'argument {name}' if name in varied else name] = value
        return varied


def cases_of(scenario: Scenario) -> list[Case]:
    """All cases, in which the last name varies fastest and arguments come after parameters.

    Raises:
        UserError: If there are too many, or a parameter is both set and varied.
    """
    lists = [*scenario.vary.values(), *scenario.vary_args.values()]
    if (runs := math.prod(map(len, lists)) * scenario.repeat) > MAX_RUNS:
        raise UserError(f'that is {runs:,} cases, counting repeats; the limit is {MAX_RUNS:,}')
    if both := scenario.vary.keys() & scenario.overrides.keys():
        raise UserError(f'{min(both)} is both set and varied')
    pairs = itertools.product(_combinations(scenario.vary), _combinations(scenario.vary_args))
    return [Case(number, *pair) for number, pair in enumerate(pairs, 1)]


def _combinations(lists: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values()))
