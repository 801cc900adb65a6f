"""An evaluation as text for a terminal, as JSON, and as JUnit XML."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO
from xml.etree import ElementTree

from vehicle_sim.evaluation import findings
from vehicle_sim.evaluation.metrics import with_unit
from vehicle_sim.evaluation.results import CaseResult, Evaluation

# A terminal gets this many cases, lines of the worst one's output, and warnings of further cases.
_MAX_CASES, _MAX_OUTPUT_LINES, _MAX_FURTHER_WARNINGS = 12, 6, 3
_INDENT = ' ' * 6
# Terminals' color codes, and the characters that XML cannot hold.
_UNPRINTABLE = re.compile(
    r'\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]'
)
_CASE_KEYS = (
    'number', 'parameters', 'metrics', 'passed', 'reason', 'failure', 'failed_at', 'broke_down',
    'output', 'output_at_failure', 'warnings', 'command',
)  # fmt: skip


def printable(text: str) -> str:
    """The text without color codes and control characters."""
    return _UNPRINTABLE.sub('', text)


def case_line(case: CaseResult, detail: str = '') -> str:
    """One line with a case's verdict, and its reason or else the given detail."""
    parts = filter(None, [case.name, case.reason or detail])
    return printable(f'{"pass" if case.passed else "FAIL"}  {": ".join(parts)}')


def as_text(evaluation: Evaluation) -> str:
    """The worst cases, the findings and the verdict. A single case has all of its metrics."""
    cases, metric = evaluation.worst_first(), evaluation.key_requirement().metric
    lines = []
    for case in cases[:_MAX_CASES]:
        value = case.metrics[metric]
        detail = '' if value is None else f'{metric} is {with_unit(metric, value)}'
        lines.append(case_line(case, detail))
        if case is cases[0] and not case.passed:
            output = (case.output_at_failure or case.output).splitlines()[-_MAX_OUTPUT_LINES:]
            lines += [f'{_INDENT}| {line}' for line in output]
    if len(cases) > _MAX_CASES:
        lines.append(f'{_INDENT}and {len(cases) - _MAX_CASES} more')
    if len(cases) == 1:
        measured = ((k, value) for k, value in cases[0].metrics.items() if value is not None)
        lines += [f'{_INDENT}{name:<26}{with_unit(name, value)}' for name, value in measured]
        lines += [f'{_INDENT}{line}' for line in goal_lines(cases[0])]
    if evaluation.setup.get('Pose'):
        lines.append(f'The pose is from {evaluation.setup["Pose"]}.')
    lines += _warning_lines(cases)
    if len(cases) > 1 and not cases[0].passed and cases[0].command:
        lines.append(f'To run case {cases[0].number} again: {cases[0].command}')
    for told in (findings.changes, findings.advice, findings.pass_rates, findings.failures):
        lines += told(evaluation)
    return printable('\n'.join([*lines, f'{evaluation.verdict}.']))


def goal_lines(case: CaseResult) -> Iterator[str]:
    """A line on each goal whose turn came."""
    for number, each in enumerate(case.goals, 1):
        if each.time is not None:
            outcome = 'reached' if each.reached else 'not reached'
            which = f'goal {number}, at ({each.goal.as_typed(", ")})'
            yield f'{which}: {outcome} after {each.time:.4g} s, {each.error:.2g} m off'


def _warning_lines(cases: list[CaseResult]) -> Iterator[str]:
    """Each different warning once. All of the worst case's are shown, and some of the others'."""
    numbers_by_warning: dict[str, list[int]] = {}
    for case in cases:
        for warning in case.warnings:
            numbers_by_warning.setdefault(warning, []).append(case.number)
    of_the_worst = next((case.warnings for case in cases if case.warnings), [])
    shown = len(of_the_worst) + _MAX_FURTHER_WARNINGS
    for warning, (first, *others) in list(numbers_by_warning.items())[:shown]:
        also = f' and {len(others)} more' if others else ''
        yield f'Warning in case {first}{also}: {warning}'
    if len(numbers_by_warning) > shown:
        yield f'The report and the JSON have {len(numbers_by_warning) - shown} more warnings.'


def write_json(evaluation: Evaluation, file: TextIO) -> None:
    """Write the verdict and every case."""
    is_sampled, best = evaluation.scenario.samples, evaluation.best
    document: dict[str, Any] = {
        'passed': evaluation.passed,
        'verdict': evaluation.verdict,
        'planned': evaluation.planned,
        'pass_rate': evaluation.pass_rate,
        'pass_rate_interval': evaluation.pass_rate_interval,
        'best': best and best.number,
        'requirements': [str(each) for each in evaluation.requirements],
        'scenario': evaluation.scenario.as_typed(),
        'idle_names': evaluation.idle_names,
        'combinations': [
            {
                'parameters': each.parameters,
                'cases': [case.number for case in each.cases],
                'pass_rate': each.pass_rate,
                'pass_rate_interval': each.pass_rate_interval if is_sampled else None,
            }
            for each in evaluation.ranked_combinations()
        ],
    }
    if changes := evaluation.changes:
        document['newly_failed'], document['newly_passed'], document['unmatched'], _ = changes
        document['moved_metrics'] = [change._asdict() for change in changes.metrics]
    document['cases'] = [
        {**{key: getattr(case, key) for key in _CASE_KEYS}, 'goals': list(map(vars, case.goals))}
        for case in evaluation.cases
    ]
    json.dump(document, file, indent=2, default=str)
    file.write('\n')


def write_junit(evaluation: Evaluation, file: TextIO) -> None:
    """Write a test for each case, in the form that Jenkins' schema and GitLab accept."""

    def add(parent: ElementTree.Element, tag: str, text: str = '', **attributes: object) -> Any:
        named = {name: printable(str(value)) for name, value in attributes.items()}
        element = ElementTree.SubElement(parent, tag, named)
        element.text = printable(text) or None
        return element

    cases, was_interrupted = evaluation.cases, len(evaluation.cases) < evaluation.planned
    root = ElementTree.Element('testsuites')
    suite = add(
        root,
        'testsuite',
        name=evaluation.title,
        tests=len(cases) + was_interrupted,
        failures=sum(not case.passed for case in cases),
        errors=int(was_interrupted),
        skipped=0,
        time=f'{sum(case.wall_time for case in cases):.3f}',
    )
    # Strict schemas allow properties only in the suite, and not in a test.
    properties = add(suite, 'properties')
    for case in cases:
        for name, value in case.metrics.items():
            if value is not None:
                add(properties, 'property', name=f'case {case.number} {name}', value=value)
        seconds = f'{case.wall_time:.3f}'
        test = add(suite, 'testcase', classname='vehicle_sim', name=case.name, time=seconds)
        if not case.passed:
            details = f'{case.reason}\n{case.command}'
            add(test, 'failure', details, message=case.reason, type='failure')
        if case.output:
            add(test, 'system-out', case.output)
    if was_interrupted:
        name = 'the cases that did not run'
        test = add(suite, 'testcase', classname='vehicle_sim', name=name, time=0)
        add(test, 'error', message=evaluation.verdict, type='interrupted')
    if not len(properties):
        suite.remove(properties)
    file.write('<?xml version="1.0" encoding="utf-8"?>\n')
    ElementTree.ElementTree(root).write(file, encoding='unicode')
