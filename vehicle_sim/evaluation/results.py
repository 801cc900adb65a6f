"""What an evaluation found: each case's result, their order, and what hurts most."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.evaluation.drawing import Drawing
from vehicle_sim.evaluation.metrics import METRICS, Metrics
from vehicle_sim.evaluation.plan import Case, as_typed, value_of
from vehicle_sim.evaluation.requirements import Requirement


@dataclass
class CaseResult:
    # From 1, in the order given.
    number: int
    # The varied parameters and arguments, whose values may be `Typed`.
    given: dict[str, Any]
    metrics: Metrics
    # Why it failed; '' if it passed.
    reason: str
    # False if it failed whatever is required, as by a crash or an unfinished lap.
    counts: bool
    # The last lines that the controller printed.
    output: str = ''
    warnings: list[str] = field(default_factory=list)
    # The command that runs this case alone; '' if there is none.
    command: str = ''
    drawing: Drawing | None = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        return not self.reason

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: _without_infinity(value_of(value)) for name, value in self.given.items()}

    @property
    def label(self) -> str:
        return ' '.join(f'{name}={as_typed(value)}' for name, value in self.given.items())


class Level(NamedTuple):
    """The cases that have one value of a varied name."""

    value: str
    cases: int
    failed: int
    # Those of the failed that do not count.
    broken: int
    # Of the key metric, over the cases that count.
    mean: float | None
    # The mean distance of the cases that broke down, in m.
    reach: float


class Influence(NamedTuple):
    name: str
    # Worst first.
    levels: list[Level]


@dataclass
class Evaluation:
    """`cases` are those that finished, in the order given."""

    title: str
    cases: list[CaseResult] = field(repr=False)
    planned: int
    requirements: list[Requirement]
    path: Polyline | None
    # What all cases share, in words, by heading.
    setup: dict[str, str] = field(repr=False)

    @property
    def passed(self) -> bool:
        """Whether every case ran and passed."""
        return len(self.cases) == self.planned and all(case.passed for case in self.cases)

    def __bool__(self) -> bool:
        """So that `assert evaluate(...)` cannot pass by accident."""
        return self.passed

    @property
    def verdict(self) -> str:
        ran, failed = len(self.cases), sum(not case.passed for case in self.cases)
        if ran < self.planned:
            return f'Interrupted: {ran} of {self.planned} cases ran, and {failed} of those failed'
        if ran == 1:
            return 'Failed' if failed else 'Passed'
        return f'Failed: {failed} of {ran} cases' if failed else f'Passed: all {ran} cases'

    def key_requirement(self) -> Requirement:
        """What cases are compared by: the requirement that is missed most, or else the error."""
        counting = [case.metrics for case in self.cases if case.counts]
        metric = 'max_cross_track_error' if self.path else 'max_lateral_acceleration'
        return max(
            self.requirements,
            key=lambda each: sum(not each.holds(metrics) for metrics in counting),
            default=Requirement(metric, '<', 0.0),
        )

    def worst_first(self) -> list[CaseResult]:
        """First those that broke down, soonest first, and then by what they miss most."""
        key = self.key_requirement()

        def rank(case: CaseResult) -> tuple[bool, bool, float]:
            if not case.counts:
                return False, False, case.metrics.distance or 0.0
            judged = [key] if case.passed else self.requirements or [key]
            return case.passed, case.counts, -max(each.excess(case.metrics) for each in judged)

        return sorted(self.cases, key=rank)

    def influences(self) -> list[Influence]:
        """The varied names, first the one whose worst value differs most from its best."""
        key = self.key_requirement()

        def harm(level: Level) -> tuple[float, ...]:
            excess = key.excess({key.metric: level.mean})
            return level.failed / level.cases, level.broken / level.cases, excess, -level.reach

        def spread(influence: Influence) -> list[float]:
            kinds = zip(*map(harm, influence.levels), strict=True)
            measured = ([each for each in kind if math.isfinite(each)] or [0.0] for kind in kinds)
            return [max(values) - min(values) for values in measured]

        groups: dict[str, dict[str, list[CaseResult]]] = defaultdict(lambda: defaultdict(list))
        for case in self.cases:
            for name, value in case.given.items():
                groups[name][as_typed(value)].append(case)
        found = []
        for name, by_value in groups.items():
            levels = [_level(value, cases, key.metric) for value, cases in by_value.items()]
            if len(levels) > 1:
                found.append(Influence(name, sorted(levels, key=harm, reverse=True)))
        return sorted(found, key=spread, reverse=True)


class EvaluationInterrupt(KeyboardInterrupt):
    """Ctrl-C. `evaluation` holds the cases that had finished."""

    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__(evaluation.verdict)
        self.evaluation = evaluation


def failed_case(case: Case, reason: str) -> CaseResult:
    nothing = Metrics(dict.fromkeys(METRICS))
    return CaseResult(case.number, shown_parameters(case), nothing, reason, counts=False)


def shown_parameters(case: Case) -> dict[str, Any]:
    shown = dict(case.parameters)
    for name, value in case.arguments.items():
        shown[f'argument {name}' if name in shown else name] = value
    return shown


def _without_infinity(value: Any) -> Any:
    """JSON has none, so it becomes text."""
    if isinstance(value, list):
        return list(map(_without_infinity, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _level(value: str, cases: list[CaseResult], metric: str) -> Level:
    values = [c.metrics[metric] for c in cases if c.counts and c.metrics[metric] is not None]
    failed = sum(not case.passed for case in cases)
    reaches = [case.metrics.distance or 0.0 for case in cases if not case.counts]
    mean = fmean(values) if values else None
    return Level(value, len(cases), failed, len(reaches), mean, fmean(reaches or [0.0]))
