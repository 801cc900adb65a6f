"""What a metric has to be, such as max_cross_track_error<0.3."""

import math
import operator
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.evaluation.metrics import METRICS, with_unit
from vehicle_sim.evaluation.scenario import Scenario

_COMPARISONS = {
    '<=': operator.le,
    '>=': operator.ge,
    '==': operator.eq,
    '<': operator.lt,
    '>': operator.gt,
}
_FORM = re.compile(r'\s*(\w+)\s*(<=|>=|==|<|>|=)(.*)')

MetricValues = Mapping[str, float | None]


class Requirement(NamedTuple):
    """A metric's name, a comparison such as `<`, and a limit in the metric's unit."""

    metric: str
    comparison: str
    limit: float

    def __str__(self) -> str:
        return f'{self.metric}{self.comparison}{self.limit:.15g}'

    def holds(self, metrics: MetricValues) -> bool:
        """Whether the metrics meet it. What was not measured meets no requirement."""
        value = metrics.get(self.metric)
        return value is not None and bool(_COMPARISONS[self.comparison](value, self.limit))

    def excess(self, metrics: MetricValues) -> float:
        """How far the metric is on the wrong side, as a share of the limit; below 0 is margin."""
        value = metrics.get(self.metric)
        if value is None:
            return math.inf
        over = (value - self.limit) / (abs(self.limit) or 1.0)
        return {'<': over, '>': -over, '=': abs(over)}[self.comparison[0]]

    def complaint(self, metrics: MetricValues) -> str:
        """A sentence on how the metrics miss it."""
        found = with_unit(self.metric, metrics.get(self.metric))
        verb = 'was' if metrics.get(self.metric) is None else 'is'
        return f'{self.metric} {verb} {found}, and must be {self.comparison} {self.limit:.15g}'


def parse_requirements(scenario: Scenario, measurable: Collection[str]) -> list[Requirement]:
    """Read a scenario's requirements, and check the metric that it minimizes or maximizes.

    Args:
        scenario: Its requirements are texts such as 'max_cross_track_error<0.3'.
        measurable: What `measurable_in` gives for its task and its world.

    Raises:
        UserError: If a text has another form, or a metric is unknown or cannot be measured.
    """
    requirements = [_parse(text) for text in scenario.require]
    if scenario.minimize and scenario.maximize:
        raise UserError('give either --minimize or --maximize')
    objectives = filter(None, [scenario.minimize, scenario.maximize])
    for metric in [*(each.metric for each in requirements), *map(_metric_named, objectives)]:
        if (needs := METRICS[metric].needs) and needs not in measurable:
            raise UserError(f'{metric} needs {needs}')
    return requirements


def _metric_named(name: str) -> str:
    if name.lower() not in METRICS:
        hint = suggestion(name.lower(), METRICS) or f'; the metrics are {", ".join(METRICS)}'
        raise UserError(f'{name:.80} is not a metric{hint}')
    return name.lower()


def _parse(text: str) -> Requirement:
    match = _FORM.fullmatch(str(text))
    if not match:
        raise UserError(
            f"the requirement {text!r:.80} must be like 'max_cross_track_error<0.3', in quotes"
        )
    name = _metric_named(match[1])
    try:
        limit = float(match[3])
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit):
        raise UserError(f'the requirement {text!r:.80} must end in a number, with no unit')
    return Requirement(name, '==' if match[2] == '=' else match[2], limit)
