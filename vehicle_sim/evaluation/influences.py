"""Which varied value hurts most."""

import math
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from vehicle_sim.evaluation.metrics import figure, with_unit
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.results import CaseResult, Evaluation


class Level(NamedTuple):
    """The cases that have one value of a varied name.

    Attributes:
        value: As it is typed.
        cases: How many there are.
        failed: How many of them failed.
        broke_down: How many of those broke down.
        mean: Of the key metric, over the cases that did not break down.
        distance_to_breakdown: The mean distance of those that did, in meters.
    """

    value: str
    cases: int
    failed: int
    broke_down: int
    mean: float | None
    distance_to_breakdown: float


class Influence(NamedTuple):
    """A varied name, and its values with the worst first."""

    name: str
    levels: list[Level]


def influences(evaluation: Evaluation) -> list[Influence]:
    """The varied names, first the one whose worst value differs most from its best."""
    key = evaluation.key_requirement()

    def harm(level: Level) -> tuple[float, ...]:
        shares = level.failed / level.cases, level.broke_down / level.cases
        return *shares, key.excess({key.metric: level.mean}), -level.distance_to_breakdown

    def spread(influence: Influence) -> list[float]:
        kinds = zip(*map(harm, influence.levels), strict=True)
        measured = ([each for each in kind if math.isfinite(each)] or [0.0] for kind in kinds)
        return [max(values) - min(values) for values in measured]

    groups: dict[str, dict[str, list[CaseResult]]] = defaultdict(lambda: defaultdict(list))
    for case in evaluation.cases:
        for name, value in case.varied.items():
            groups[name][as_typed(value)].append(case)
    found = []
    for name, by_value in groups.items():
        levels = [_level(value, cases, key.metric) for value, cases in by_value.items()]
        if len(levels) > 1 and name not in evaluation.idle_names:
            found.append(Influence(name, sorted(levels, key=harm, reverse=True)))
    return sorted(found, key=spread, reverse=True)


def what_hurts_most(evaluation: Evaluation) -> str:
    """A sentence that names the worst value of the most telling name, or '' if there is none."""
    ranked, metric = influences(evaluation), evaluation.key_requirement().metric
    if not ranked:
        return ''
    name, (worst, *_, best) = ranked[0]
    opening, against = f'{name}={worst.value} hurts most', f'with {name}={best.value}'
    for verb, at_worst, at_best in (
        ('failed', worst.failed, best.failed),
        ('broke down', worst.broke_down, best.broke_down),
    ):
        if at_worst / worst.cases > at_best / best.cases:
            return (
                f'{opening}: {at_worst} of {worst.cases} cases {verb} with it, '
                f'and {at_best} of {best.cases} {against}.'
            )
    if None not in (worst.mean, best.mean) and worst.mean != best.mean:
        return (
            f'{opening}: {metric} averages {with_unit(metric, worst.mean)}, '
            f'and {with_unit(metric, best.mean)} {against}.'
        )
    if worst.distance_to_breakdown < best.distance_to_breakdown:
        return (
            f'{opening}: with it, cases broke down after {figure(worst.distance_to_breakdown)} m '
            f'on average, and after {figure(best.distance_to_breakdown)} m {against}.'
        )
    return f'No varied value changes the verdict or {metric}.'


def _level(value: str, cases: list[CaseResult], metric: str) -> Level:
    values = [case.metrics[metric] for case in cases if not case.broke_down]
    values = [each for each in values if each is not None]
    distances = [case.metrics.distance or 0.0 for case in cases if case.broke_down]
    failed = sum(not case.passed for case in cases)
    mean = fmean(values) if values else None
    return Level(value, len(cases), failed, len(distances), mean, fmean(distances or [0.0]))
