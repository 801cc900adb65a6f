"""Comparing an evaluation with the JSON of an earlier one."""

import json
import math
from collections import defaultdict, deque
from typing import Any, NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.metrics import METRICS
from vehicle_sim.evaluation.results import Changes, Evaluation, MetricChange
from vehicle_sim.files import PathLike, read_bytes

MAX_BYTES = 500_000_000
# A metric has moved if it differs by more than this share, and by more than this in its unit.
_MIN_SHARE, _MIN_DIFFERENCE = 0.01, 1e-4


class EarlierCase(NamedTuple):
    """A case of the baseline. `parameters` has its varied values."""

    parameters: dict[str, Any]
    passed: bool
    broke_down: bool
    metrics: dict[str, float | None]


def read_baseline(file: PathLike) -> list[EarlierCase]:
    """Read the cases from what `--json` wrote, in this or any earlier release.

    Raises:
        UserError: If the file cannot be read, or is no such file.
    """
    text = read_bytes(file, MAX_BYTES)
    try:
        return [
            EarlierCase(
                dict(case['parameters']),
                case['passed'] is True,
                case.get('broke_down') is True,
                {name: None if v is None else float(v) for name, v in case['metrics'].items()},
            )
            for case in json.loads(text)['cases']
        ]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise UserError(f'{file} is not a file that --json wrote') from None


def compare(evaluation: Evaluation, baseline: list[EarlierCase]) -> Changes:
    """Match each case with the earlier one that had the same values, and list what differs."""
    earlier: dict[str, deque[EarlierCase]] = defaultdict(deque)
    # A name with only one value on each side is not matched, so that two settings can be compared.
    names = _varied_names([case.parameters for case in baseline])
    names |= _varied_names([case.parameters for case in evaluation.cases])
    for each in baseline:
        earlier[_key(each.parameters, names)].append(each)
    better = {name: metric.better for name, metric in METRICS.items()}
    for wanted in filter(None, [*evaluation.requirements, evaluation.objective]):
        better[wanted.metric] = {'<': 'lower', '>': 'higher', '=': ''}[wanted.comparison[0]]
    changes = Changes([], [], [], [])
    for case in evaluation.cases:
        if not (matches := earlier[_key(case.parameters, names)]):
            changes.unmatched.append(case.number)
            continue
        before = matches.popleft()
        if before.passed != case.passed:
            (changes.newly_passed if case.passed else changes.newly_failed).append(case.number)
        # A drive that broke down is shorter and gentler, which does not make it better.
        is_comparable = not (case.broke_down or before.broke_down)
        for name, now in case.metrics.items():
            then = before.metrics.get(name, now)
            if verdict := _verdict(then, now, better[name] if is_comparable else ''):
                changes.metrics.append(MetricChange(case.number, name, then, now, verdict))
    changes.metrics.sort(key=lambda change: -_share_moved(change.before, change.now))
    return changes


def _varied_names(cases: list[dict[str, Any]]) -> set[str]:
    names = {name for case in cases for name in case}
    return {name for name in names if any(case.get(name) != cases[0].get(name) for case in cases)}


def _key(parameters: dict[str, Any], names: set[str]) -> str:
    values = json.dumps([parameters.get(name) for name in sorted(names)])
    # Reading whole numbers as floats makes 1 the same as 1.0.
    return repr(json.loads(values, parse_int=float))


def _share_moved(before: float | None, now: float | None) -> float:
    if before is None or now is None:
        return 0.0
    return abs(now - before) / max(abs(before), abs(now))


def _verdict(before: float | None, now: float | None, better: str) -> str:
    """'better', 'worse', 'changed' if neither can be said, or '' if the metric has not moved."""
    if before is None or now is None:
        return '' if before == now else 'changed'
    if math.isclose(before, now, rel_tol=_MIN_SHARE, abs_tol=_MIN_DIFFERENCE):
        return ''
    if not better:
        return 'changed'
    return 'better' if (now < before) == (better == 'lower') else 'worse'
