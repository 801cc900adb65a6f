"""What an evaluation found: the result of each case, and the verdict of the whole."""

import math
from dataclasses import dataclass, field
from typing import Any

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
        reason: Why it failed, or '' if it passed.
        broke_down: Whether it failed whatever is required, as by a crash or an unfinished lap.
        metrics: By name. What could not be measured is None.
        output: The last lines that the controller printed.
        warnings: What the simulator or the controller warned of.
        command: The command that runs this case alone, or '' if there is none.
        wall_time: How many seconds it took.
        fingerprint: It is equal for two cases only if they drove and scored the same.
        unread: Its varied parameters that never reached the controller, each with the reason.
        drawing: Its pictures for the report.
    """

    number: int
    varied: dict[str, Any]
    reason: str = ''
    broke_down: bool = False
    metrics: Metrics = field(default_factory=lambda: Metrics(dict.fromkeys(METRICS)))
    output: str = ''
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
    def parameters(self) -> dict[str, Any]:
        """Its varied values, in a form that JSON can hold."""
        return {name: _without_infinity(value_of(value)) for name, value in self.varied.items()}

    @property
    def label(self) -> str:
        """Its varied values as text, such as 'gain=2 steering.delay=0.1'."""
        return ' '.join(f'{name}={as_typed(value)}' for name, value in self.varied.items())

    @property
    def name(self) -> str:
        """Such as 'case 3 (gain=2)'."""
        return f'case {self.number} ({self.label})' if self.varied else f'case {self.number}'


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
    """

    title: str
    scenario: Scenario = field(repr=False)
    cases: list[CaseResult] = field(repr=False)
    planned: int
    requirements: list[Requirement]
    setup: dict[str, str] = field(repr=False)
    idle_names: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether every case ran and passed."""
        return len(self.cases) == self.planned and all(case.passed for case in self.cases)

    def __bool__(self) -> bool:
        """So that `assert evaluate(...)` cannot pass by accident."""
        return self.passed

    @property
    def verdict(self) -> str:
        """Such as 'Failed: 2 of 4 cases'."""
        ran, failed = len(self.cases), sum(not case.passed for case in self.cases)
        if ran < self.planned:
            return f'Interrupted: {ran} of {self.planned} cases ran, and {failed} of those failed'
        if ran == 1:
            return 'Failed' if failed else 'Passed'
        return f'Failed: {failed} of {ran} cases' if failed else f'Passed: all {ran} cases'

    def key_requirement(self) -> Requirement:
        """What cases are compared by: the requirement that is missed most, or else the error."""
        finished = [case.metrics for case in self.cases if not case.broke_down]
        has_path = self.scenario.path is not None
        metric = 'max_cross_track_error' if has_path else 'max_lateral_acceleration'
        return max(
            self.requirements,
            key=lambda each: sum(not each.holds(metrics) for metrics in finished),
            default=Requirement(metric, '<', 0.0),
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


class EvaluationInterrupt(KeyboardInterrupt):
    """Ctrl-C. `evaluation` holds the cases that had finished."""

    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__(evaluation.verdict)
        self.evaluation = evaluation


def _without_infinity(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become text."""
    if isinstance(value, list):
        return list(map(_without_infinity, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
