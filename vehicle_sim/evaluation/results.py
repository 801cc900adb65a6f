"""What an evaluation found: the result of each case, and the verdict of the whole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from vehicle_sim.evaluation.goals import GoalResult
from vehicle_sim.evaluation.metrics import METRICS, Metrics
from vehicle_sim.evaluation.options import as_typed, value_of
from vehicle_sim.evaluation.pictures.drawing import Drawing
from vehicle_sim.evaluation.requirements import Requirement
from vehicle_sim.evaluation.scenario import Scenario


@dataclass
class CaseResult:
    """The result of one case.

    Attributes:
        number: From 1, in the order given.
        varied: Its values of the varied parameters and arguments, as they were given.
        combination: The names of those that were listed, and not drawn or read from a table.
        reason: Why it failed, or '' if it passed.
        failure: The kind of its failure in a few words, such as 'collision' or a metric's name.
        failed_at: The simulated time at which it failed, in seconds, if there is such a moment.
        broke_down: Whether it failed whatever is required, as by a crash or an unfinished lap.
        metrics: By name. What could not be measured is None.
        goals: How each goal went.
        output: The last lines that the controller printed.
        output_at_failure: Those that it had printed when the case failed.
        warnings: What the simulator or the controller warned of.
        command: The command that runs this case alone, or '' if there is none.
        wall_time: How many seconds it took.
        fingerprint: It is equal for two cases only if they drove and scored the same.
        unread: Its varied parameters that never reached the controller, each with the reason.
        drawing: Its pictures for the report.
    """

    number: int
    varied: dict[str, Any]
    combination: tuple[str, ...] = ()
    reason: str = ''
    failure: str = ''
    failed_at: float | None = None
    broke_down: bool = False
    metrics: Metrics = field(default_factory=lambda: Metrics(dict.fromkeys(METRICS)))
    goals: list[GoalResult] = field(default_factory=list)
    output: str = ''
    output_at_failure: str = ''
    warnings: list[str] = field(default_factory=list)
    command: str = ''
    wall_time: float = field(default=0.0, compare=False)
    fingerprint: bytes = field(default=b'', repr=False)
    unread: dict[str, str] = field(default_factory=dict, repr=False)
    drawing: Drawing | None = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        """Whether it did its task and met every requirement."""
        return not self.reason

    @property
    def was_run(self) -> bool:
        """False if the controller did not start or was stopped, which no pass rate tolerates."""
        return self.failure != 'not run'

    def fail(self, kind: str, reason: str, broke_down: bool = True) -> None:
        """Record why it failed."""
        self.failure, self.reason, self.broke_down = kind, reason, broke_down

    def comparable(self, metric: str) -> float | None:
        """A metric's value, or None if the case broke down and its drive was cut short."""
        return None if self.broke_down else self.metrics[metric]

    @property
    def parameters(self) -> dict[str, Any]:
        """Its varied values, in a form that JSON can hold."""
        return {name: _for_json(value_of(value)) for name, value in self.varied.items()}

    @property
    def label(self) -> str:
        """Its varied values as text, such as 'gain=2 steering.delay=0.1'."""
        return _label(self.varied)

    @property
    def name(self) -> str:
        """Such as 'case 3 (gain=2)'."""
        return f'case {self.number} ({self.label})' if self.varied else f'case {self.number}'


@dataclass(frozen=True)
class CaseGroup:
    """Some cases, and what they show together.

    Attributes:
        cases: The members.
        label: What they have in common, as text.
    """

    cases: list[CaseResult]
    label: str = ''

    @property
    def passes(self) -> int:
        """How many of the cases passed."""
        return sum(case.passed for case in self.cases)

    @property
    def pass_rate(self) -> float:
        """The share of the cases that passed, or 0 if there are none."""
        return self.passes / max(len(self.cases), 1)

    @property
    def pass_rate_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the true pass rate, if the cases are random samples."""
        from scipy.stats import binomtest

        low, high = binomtest(self.passes, len(self.cases)).proportion_ci(method='wilson')
        return float(low), float(high)

    @property
    def failures(self) -> int:
        """How many of the cases failed."""
        return len(self.cases) - self.passes

    @property
    def breakdowns(self) -> int:
        """How many of the cases broke down."""
        return sum(case.broke_down for case in self.cases)

    @property
    def distance_to_breakdown(self) -> float:
        """The mean distance of the cases that broke down, in meters, or 0 if none did."""
        return fmean([c.metrics.distance or 0.0 for c in self.cases if c.broke_down] or [0.0])

    def mean(self, metric: str) -> float | None:
        """A metric's mean over the cases that have a `comparable` value, if any has."""
        values = [value for case in self.cases if (value := case.comparable(metric)) is not None]
        return fmean(values) if values else None

    @property
    def parameters(self) -> dict[str, Any]:
        """Of a combination: the listed values that its cases share, by name."""
        return {name: self.cases[0].parameters[name] for name in self.cases[0].combination}


def grouped(cases: Iterable[CaseResult], names: Sequence[str] | None = None) -> list[CaseGroup]:
    """Group the cases by their values of these varied names, or by default of the listed ones."""
    groups = defaultdict(list)
    for case in cases:
        shared = case.combination if names is None else names
        groups[_label({name: case.varied.get(name) for name in shared})].append(case)
    return [CaseGroup(members, label) for label, members in groups.items()]


@dataclass
class Evaluation:
    """The results of all cases. It is true only if the evaluation passed.

    Attributes:
        title: What was evaluated, in a few words.
        scenario: What was asked for.
        cases: Those that finished, in the order given.
        planned: How many cases there should be. After Ctrl-C it is more than have finished.
        requirements: What each case's metrics had to be.
        setup: What all cases share, in words, by heading.
        idle_names: The varied names that changed no run.
        changes: What differs from the baseline, if one was given.
    """

    title: str
    scenario: Scenario = field(repr=False)
    cases: list[CaseResult] = field(repr=False)
    planned: int
    requirements: list[Requirement]
    setup: dict[str, str] = field(repr=False)
    idle_names: list[str] = field(default_factory=list)
    changes: 'Changes | None' = None

    @property
    def passed(self) -> bool:
        """Whether every case was run, and enough of them passed. By default all must."""
        groups = self.combinations or [CaseGroup(self.cases)]
        is_whole = len(self.cases) == self.planned and all(case.was_run for case in self.cases)
        return is_whole and all(each.pass_rate >= self.scenario.min_pass_rate for each in groups)

    @property
    def pass_rate(self) -> float:
        """The share of all finished cases that passed."""
        return CaseGroup(self.cases).pass_rate

    @property
    def pass_rate_interval(self) -> tuple[float, float] | None:
        """The 95% interval of `pass_rate`, or None if the cases are not samples."""
        is_sampled = self.scenario.samples and self.cases
        return CaseGroup(self.cases).pass_rate_interval if is_sampled else None

    @property
    def combinations(self) -> list[CaseGroup]:
        """With samples or a table, the cases of each combination of listed values. Else none."""
        return grouped(self.cases) if self.scenario.samples or self.scenario.cases else []

    @property
    def objective(self) -> Requirement | None:
        """The metric to minimize or maximize, as a requirement whose `excess` is to be least."""
        if metric := self.scenario.minimize or self.scenario.maximize:
            return Requirement(metric.lower(), '<' if self.scenario.minimize else '>', 0.0)
        return None

    def ranked_combinations(self) -> list[CaseGroup]:
        """The best first: by pass rate, and then by the objective's mean in the passed cases."""
        objective = self.objective or self.key_requirement()

        def rank(combination: CaseGroup) -> tuple[float, float]:
            excesses = [objective.excess(c.metrics) for c in combination.cases if c.passed]
            return -combination.pass_rate, fmean(excesses or [math.inf])

        return sorted(self.combinations, key=rank)

    @property
    def best(self) -> CaseResult | None:
        """The case that passed with the best objective, within the best combination if any."""
        if (objective := self.objective) is None:
            return None
        combinations = self.ranked_combinations()
        cases = combinations[0].cases if combinations else self.cases
        measured = [c for c in cases if c.passed and c.metrics[objective.metric] is not None]
        return min(measured, key=lambda case: objective.excess(case.metrics), default=None)

    def __bool__(self) -> bool:
        """So that `assert evaluate(...)` cannot pass by accident."""
        return self.passed

    @property
    def verdict(self) -> str:
        """Such as 'Failed: 2 of 4 cases'."""
        ran, failed = len(self.cases), CaseGroup(self.cases).failures
        if ran < self.planned:
            return f'Interrupted: {ran} of {self.planned} cases ran, and {failed} of those failed'
        if (rate := self.scenario.min_pass_rate) < 1:
            if not_run := sum(not case.was_run for case in self.cases):
                return f'Failed: {not_run} of {ran} cases could not be run'
            where = ' in each combination' if len(self.combinations) > 1 else ''
            counted = f'{ran - failed} of {ran} cases passed, and {100 * rate:g}% must{where}'
            return f'Passed: {counted}' if self.passed else f'Failed: {counted}'
        if ran == 1:
            return 'Failed' if failed else 'Passed'
        return f'Failed: {failed} of {ran} cases' if failed else f'Passed: all {ran} cases'

    def key_requirement(self) -> Requirement:
        """What cases are compared by: the requirement that is missed most, or else a metric."""
        finished = [case.metrics for case in self.cases if not case.broke_down]
        metric = 'max_lateral_acceleration'
        if any(case.metrics.max_cross_track_error is not None for case in self.cases):
            metric = 'max_cross_track_error'
        elif any(case.goals for case in self.cases):
            metric = 'duration'
        return max(
            self.requirements,
            key=lambda each: sum(not each.holds(metrics) for metrics in finished),
            default=self.objective or Requirement(metric, '<', 0.0),
        )

    def worst_first(self) -> list[CaseResult]:
        """The cases that broke down, soonest first, and then the rest by what they miss most."""
        key = self.key_requirement()

        def rank(case: CaseResult) -> tuple[bool, bool, float]:
            if case.broke_down:
                return False, False, case.metrics.distance or 0.0
            judged = [key] if case.passed else self.requirements or [key]
            return case.passed, True, -max(each.excess(case.metrics) for each in judged)

        return sorted(self.cases, key=rank)


class MetricChange(NamedTuple):
    """A metric of one case that differs from the baseline.

    Attributes:
        verdict: 'better', 'worse', or 'changed' where that depends on what is wanted.
    """

    case: int
    metric: str
    before: float | None
    now: float | None
    verdict: str


class Changes(NamedTuple):
    """How an evaluation differs from its baseline. Cases are given by their present numbers.

    Attributes:
        newly_failed: Those that passed in the baseline, and fail now.
        newly_passed: Those that failed in the baseline, and pass now.
        unmatched: Those that the baseline does not have.
        metrics: What moved in the matched cases, the largest share first.
    """

    newly_failed: list[int]
    newly_passed: list[int]
    unmatched: list[int]
    metrics: list[MetricChange]


class EvaluationInterrupt(KeyboardInterrupt):
    """Ctrl-C. `evaluation` holds the cases that had finished."""

    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__(evaluation.verdict)
        self.evaluation = evaluation


def _label(values: dict[str, Any]) -> str:
    return ' '.join(f'{name}={as_typed(value)}' for name, value in values.items())


def _for_json(value: Any) -> Any:
    """Tuples become lists, and infinity, NaN and whatever else JSON lacks become text."""
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, dict):
        return {str(key): _for_json(each) for key, each in value.items()}
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else str(value)
