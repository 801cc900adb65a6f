"""What an evaluation shows, in sentences. The terminal and the report both give these."""

from collections import Counter

from vehicle_sim.evaluation.influences import influences, numbers_of, what_hurts_most
from vehicle_sim.evaluation.metrics import METRICS, with_unit
from vehicle_sim.evaluation.results import CaseGroup, CaseResult, Evaluation, MetricChange

# A sentence names no more than this many cases, combinations or metrics.
_MAX_LISTED = 8


def pass_rates(evaluation: Evaluation) -> list[str]:
    """The pass rate of each combination, the best first. Samples have an interval."""
    ranked = evaluation.ranked_combinations()
    # The worst of them decides the verdict, so it is never left out.
    shown = ranked if len(ranked) <= _MAX_LISTED else [*ranked[: _MAX_LISTED - 1], ranked[-1]]
    return [_pass_rate(each, evaluation) for each in shown]


def failures(evaluation: Evaluation) -> list[str]:
    """How the cases fail, and under which conditions."""
    counts = Counter(case.failure for case in evaluation.cases if not case.passed)
    kinds = (
        f'{count} missed {kind}' if kind in METRICS else f'{count} × {kind}'
        for kind, count in counts.most_common()
    )
    sentences = [f'Failures: {", ".join(kinds)}.'] if counts and evaluation.planned > 1 else []
    sentences.append(what_hurts_most(evaluation))
    if evaluation.idle_names:
        sentences.append(f'Varying {" and ".join(evaluation.idle_names)} changed no run.')
    return list(filter(None, sentences))


def changes(evaluation: Evaluation) -> list[str]:
    """What differs from the baseline, if there is one."""
    if evaluation.changes is None:
        return []
    newly_failed, newly_passed, unmatched, moved = evaluation.changes
    sentences = [
        f'{heading}: {_numbered(numbers)}.'
        for heading, numbers in (
            ('Newly failed since the baseline', newly_failed),
            ('Newly passed since the baseline', newly_passed),
            ('Not in the baseline', unmatched),
        )
        if numbers
    ]
    for verdict in ('worse', 'better', 'changed'):
        by_metric: dict[str, list[MetricChange]] = {}
        for change in moved:
            if change.verdict == verdict:
                by_metric.setdefault(change.metric, []).append(change)
        if told := [_moved(each) for each in by_metric.values()][:_MAX_LISTED]:
            sentences.append(f'{verdict.capitalize()} since the baseline: {"; ".join(told)}.')
    return sentences or ['Nothing differs from the baseline.']


def advice(evaluation: Evaluation) -> list[str]:
    """What to try next: the best case, values with which all pass, or the nearest miss."""
    cases, objective = evaluation.cases, evaluation.objective
    if (best := evaluation.best) and objective:
        value = with_unit(objective.metric, best.metrics[objective.metric])
        sentence = f'The best is {best.name}, with {objective.metric} {value}.'
        if len(ranked := evaluation.ranked_combinations()) > 1:
            label, rate = ranked[0].label, ranked[0].pass_rate
            sentence = f'The best combination is {label}, with which {rate:.0%} passed. {sentence}'
        return [sentence, *_beyond_the_sweep(best, evaluation)]
    if len(cases) < 2 or all(case.passed for case in cases):
        return [f'No case passed with a {objective.metric}.'] if objective else []
    least_bad = evaluation.worst_first()[-1]
    if not least_bad.passed:
        if all(case.failure in ('not run', 'proves nothing') for case in cases):
            return []
        nearest = f'No case passed. The nearest is {least_bad.name}: {least_bad.reason}.'
        return [nearest, *_beyond_the_sweep(least_bad, evaluation)]
    for name, levels, _ in influences(evaluation):
        if safe := [level.label for level in levels if not level.failures][:_MAX_LISTED]:
            return [f'Every case passed with {name}={" or ".join(safe)}.']
    return [f'The case that passed with most to spare is {least_bad.name}.']


def _pass_rate(combination: CaseGroup, evaluation: Evaluation) -> str:
    subject = f'With {combination.label}, ' if combination.label else ''
    text = f'{subject}{combination.passes} of {len(combination.cases)} passed'
    text += f': {combination.pass_rate:.0%}'
    if evaluation.scenario.samples:
        low, high = combination.pass_rate_interval
        text += f' (95% interval {low:.0%} to {high:.0%})'
    if objective := evaluation.objective:
        values = [c.metrics[objective.metric] for c in combination.cases if c.passed]
        if values and None not in values:
            mean = with_unit(objective.metric, sum(values) / len(values))
            text += f', and their {objective.metric} averages {mean}'
    return f'{text}.'


def _beyond_the_sweep(case: CaseResult, evaluation: Evaluation) -> list[str]:
    """Name the controller's settings in which a good case lies at the edge of what was tried."""
    directions = []
    for name in case.combination:
        # The simulator's parameters are conditions to cope with, and not settings to choose.
        is_setting = name not in evaluation.scenario.vary and name not in evaluation.idle_names
        if is_setting and (tried := numbers_of(name, evaluation.cases)):
            value = case.parameters[name]
            # If that value already fails in other cases, going further is bad advice.
            alike = (each for each in evaluation.cases if each.parameters[name] == value)
            is_safe = not case.passed or all(each.passed for each in alike)
            if is_safe and value in (min(tried), max(tried)):
                side = 'above' if value == max(tried) else 'below'
                directions.append(f'{name} {side} {value:g}')
    if not directions:
        return []
    return [f'That is at the edge of the sweep, so try {" or ".join(directions)}.']


def _moved(of_one_metric: list[MetricChange]) -> str:
    (case, metric, before, now, _), count = of_one_metric[0], len(of_one_metric)
    where = f'in {count} cases, most in case {case}' if count > 1 else f'in case {case}'
    return f'{metric} {where}, from {with_unit(metric, before)} to {with_unit(metric, now)}'


def _numbered(numbers: list[int]) -> str:
    listed = ', '.join(map(str, numbers[:_MAX_LISTED]))
    more = f' and {len(numbers) - _MAX_LISTED} more' if len(numbers) > _MAX_LISTED else ''
    return f'case {listed}' if len(numbers) == 1 else f'cases {listed}{more}'
