"""Which varied value hurts most."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vehicle_sim.evaluation.metrics import figure, with_unit
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.results import CaseGroup, CaseResult, Evaluation

# A range is looked at in this many equal parts.
_PARTS = 4


class Influence(NamedTuple):
    """How the cases fare with each value of a varied name.

    Attributes:
        name: The varied name.
        levels: The cases with each value, or in each part of its range, in the order given. A
            level's label is that value as it is typed.
        worst_first: The same levels, by how much they hurt.
    """

    name: str
    levels: list[CaseGroup]
    worst_first: list[CaseGroup]


def varied_names(cases: Iterable[CaseResult]) -> list[str]:
    """Each name that any of the cases has a value for."""
    return list(dict.fromkeys(name for case in cases for name in case.varied))


def numbers_of(name: str, cases: Iterable[CaseResult]) -> list[float] | None:
    """Each case's value of a varied name, or None unless all are numbers."""
    values = [case.parameters.get(name) for case in cases]
    return values if all(type(each) in (int, float) for each in values) else None  # type: ignore[return-value]


def influences(evaluation: Evaluation) -> list[Influence]:
    """The varied names, first the one whose worst value differs most from its best."""
    key = evaluation.key_requirement()

    def harm(level: CaseGroup) -> tuple[float, ...]:
        count, excess = len(level.cases), key.excess({key.metric: level.mean(key.metric)})
        return (
            level.failures / count,
            level.breakdowns / count,
            excess,
            -level.distance_to_breakdown,
        )

    def spread(influence: Influence) -> list[float]:
        kinds = zip(*map(harm, influence.levels), strict=True)
        measured = ([each for each in kind if math.isfinite(each)] or [0.0] for kind in kinds)
        return [max(values) - min(values) for values in measured]

    found = []
    for name in varied_names(evaluation.cases):
        is_noise = name == 'seed' and evaluation.scenario.samples
        if not (is_noise or name in evaluation.idle_names):
            groups = _grouped(name, [case for case in evaluation.cases if name in case.varied])
            levels = [CaseGroup(cases, value) for value, cases in groups.items()]
            if len(levels) > 1:
                found.append(Influence(name, levels, sorted(levels, key=harm, reverse=True)))
    return sorted(found, key=spread, reverse=True)


def what_hurts_most(evaluation: Evaluation) -> str:
    """A sentence on the worst value of the name that matters most, or '' if there is none."""
    ranked, metric = influences(evaluation), evaluation.key_requirement().metric
    if not ranked:
        return ''
    name, _, (worst, *_, best) = ranked[0]
    opening, against = f'{name}={worst.label} hurts most', f'with {name}={best.label}'
    for verb, at_worst, at_best in (
        ('failed', worst.failures, best.failures),
        ('broke down', worst.breakdowns, best.breakdowns),
    ):
        if at_worst / len(worst.cases) > at_best / len(best.cases):
            return (
                f'{opening}: {at_worst} of {len(worst.cases)} cases {verb} with it, '
                f'and {at_best} of {len(best.cases)} {against}.'
            )
    worst_mean, best_mean = worst.mean(metric), best.mean(metric)
    if None not in (worst_mean, best_mean) and worst_mean != best_mean:
        return (
            f'{opening}: {metric} averages {with_unit(metric, worst_mean)}, '
            f'and {with_unit(metric, best_mean)} {against}.'
        )
    if worst.distance_to_breakdown < best.distance_to_breakdown:
        return (
            f'{opening}: with it, cases broke down after {figure(worst.distance_to_breakdown)} m '
            f'on average, and after {figure(best.distance_to_breakdown)} m {against}.'
        )
    return f'No varied value changes the verdict or {metric}.'


def _grouped(name: str, cases: list[CaseResult]) -> dict[str, list[CaseResult]]:
    """The cases by their value, or by the part of the range if many numbers were drawn."""
    groups = defaultdict(list)
    for case in cases:
        groups[as_typed(case.varied[name])].append(case)
    if name in cases[0].combination or len(groups) <= _PARTS:
        return groups
    if (numbers := numbers_of(name, cases)) is None:
        return groups if len(groups) < len(cases) else {}
    # The ends are rounded outward, so that the parts have round names.
    step = 10.0 ** math.floor(math.log10(max(numbers) - min(numbers) or 1) - 1)
    low, high = step * math.floor(min(numbers) / step), step * math.ceil(max(numbers) / step)
    edges = np.linspace(low, high, _PARTS + 1)
    parts: list[list[CaseResult]] = [[] for _ in range(_PARTS)]
    for case, part in zip(cases, edges[1:-1].searchsorted(numbers, 'right'), strict=True):
        parts[part].append(case)
    return {f'{edges[k]:.4g}..{edges[k + 1]:.4g}': part for k, part in enumerate(parts) if part}
