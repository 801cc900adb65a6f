"""An evaluation as text for a terminal, as JSON, and as JUnit XML."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO
from xml.etree import ElementTree

from vehicle_sim.evaluation.influences import what_hurts_most
from vehicle_sim.evaluation.metrics import with_unit
from vehicle_sim.evaluation.results import CaseResult, Evaluation

# A terminal gets this many cases, lines of the worst one's output, and warnings of further cases.
_MAX_CASES, _MAX_OUTPUT_LINES, _MAX_FURTHER_WARNINGS = 12, 6, 12
_INDENT = ' ' * 6
# Terminals' color codes, and the characters that XML cannot hold.
_UNPRINTABLE = re.compile(
    r'\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]'
)
_CASE_KEYS = 'number', 'parameters', 'metrics', 'passed', 'reason', 'output', 'warnings', 'command'


def printable(text: str) -> str:
    """The text without color codes and control characters."""
    return _UNPRINTABLE.sub('', text)


def case_line(case: CaseResult, detail: str = '') -> str:
    """One line with a case's verdict, and its reason or else the given detail."""
    parts = filter(None, [case.name, case.reason or detail])
    return printable(f'{"pass" if case.passed else "FAIL"}  {": ".join(parts)}')


def findings(evaluation: Evaluation) -> list[str]:
    """Sentences on what the varied values did, which stand beside the verdict."""
    sentences = [what_hurts_most(evaluation)]
    if evaluation.idle_names:
        sentences.append(f'Varying {" and ".join(evaluation.idle_names)} changed no run.')
    return list(filter(None, sentences))


def as_text(evaluation: Evaluation) -> str:
    """The worst cases and the verdict. A single case is given with all of its metrics."""
    cases, metric = evaluation.worst_first(), evaluation.key_requirement().metric
    lines = []
    for case in cases[:_MAX_CASES]:
        value = case.metrics[metric]
        detail = '' if value is None else f'{metric} is {with_unit(metric, value)}'
        lines.append(case_line(case, detail))
        if case is cases[0] and case.broke_down:
            lines += [
                f'{_INDENT}| {line}' for line in case.output.splitlines()[-_MAX_OUTPUT_LINES:]
            ]
    if len(cases) > _MAX_CASES:
        lines.append(f'{_INDENT}and {len(cases) - _MAX_CASES} more')
    if len(cases) == 1:
        measured = ((k, value) for k, value in cases[0].metrics.items() if value is not None)
        lines += [f'{_INDENT}{name:<26}{with_unit(name, value)}' for name, value in measured]
    if evaluation.setup.get('Pose'):
        lines.append(f'The pose is from {evaluation.setup["Pose"]}.')
    lines += [*_warning_lines(cases), *findings(evaluation), f'{evaluation.verdict}.']
    return printable('\n'.join(lines))


def _warning_lines(cases: list[CaseResult]) -> Iterator[str]:
    """Each different warning once. All of the worst case's are shown, and some of the others'."""
    numbers_by_warning: dict[str, list[int]] = {}
    for case in cases:
        for warning in case.warnings:
            numbers_by_warning.setdefault(warning, []).append(case.number)
    shown = (
        next((len(case.warnings) for case in cases if case.warnings), 0) + _MAX_FURTHER_WARNINGS
    )
    for warning, (first, *others) in list(numbers_by_warning.items())[:shown]:
        also = f' and {len(others)} more' if others else ''
        yield f'Warning in case {first}{also}: {warning}'
    if len(numbers_by_warning) > shown:
        yield f'The report and the JSON have {len(numbers_by_warning) - shown} more warnings.'


def write_json(evaluation: Evaluation, file: TextIO) -> None:
    """Write the verdict and every case."""
    document: dict[str, Any] = {
        'passed': evaluation.passed,
        'verdict': evaluation.verdict,
        'planned': evaluation.planned,
        'requirements': [str(each) for each in evaluation.requirements],
        'scenario': evaluation.scenario.as_typed(),
        'idle_names': evaluation.idle_names,
        'cases': [{key: getattr(case, key) for key in _CASE_KEYS} for case in evaluation.cases],
    }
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
