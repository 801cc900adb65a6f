"""An evaluation for a terminal, as JSON, and as JUnit XML."""

import json
import re
from typing import Any, TextIO
from xml.etree import ElementTree

from vehicle_sim.evaluation.metrics import figure, with_unit
from vehicle_sim.evaluation.results import CaseResult, Evaluation

_CASES_IN_A_TERMINAL = 12
_OUTPUT_LINES_IN_A_TERMINAL = 6
# Terminals' color codes, and the characters that XML cannot hold.
_UNPRINTABLE = re.compile(
    r'\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]'
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub('', text)


def what_hurts_most(evaluation: Evaluation) -> str:
    """A sentence; '' if nothing is varied."""
    metric = evaluation.key_requirement().metric
    for name, (worst, *_, best) in evaluation.influences()[:1]:
        against = f'with {name}={best.value}'
        tallies = ('failed', worst.failed, best.failed), ('broke down', worst.broken, best.broken)
        for verb, at_worst, at_best in tallies:
            if at_worst * best.cases > at_best * worst.cases:
                return (
                    f'{name}={worst.value} hurts most: {at_worst} of {worst.cases} cases {verb} '
                    f'with it, and {at_best} of {best.cases} {against}.'
                )
        if worst.mean is not None and best.mean is not None and worst.mean != best.mean:
            return (
                f'{name}={worst.value} hurts most: {metric} averages '
                f'{with_unit(metric, worst.mean)}, and {with_unit(metric, best.mean)} {against}.'
            )
        if worst.reach < best.reach:
            return (
                f'{name}={worst.value} hurts most: with it, cases broke down after '
                f'{figure(worst.reach)} m on average, and after {figure(best.reach)} m {against}.'
            )
        return f'No varied value changes the verdict or {metric}.'
    return ''


def as_text(evaluation: Evaluation) -> str:
    """The worst cases and the verdict. A single case is given with all of its metrics."""
    cases, metric = evaluation.worst_first(), evaluation.key_requirement().metric
    lines = []
    for case in cases[:_CASES_IN_A_TERMINAL]:
        value = case.metrics[metric]
        measured = '' if value is None else f'{metric} is {with_unit(metric, value)}'
        parts = filter(None, [_name(case), case.reason or measured])
        lines.append(f'{"pass" if case.passed else "FAIL"}  {": ".join(parts)}')
        if case is cases[0] and not case.counts:
            output = case.output.splitlines()[-_OUTPUT_LINES_IN_A_TERMINAL:]
            lines += [f'      | {line}' for line in output]
    if len(cases) > _CASES_IN_A_TERMINAL:
        lines.append(f'      and {len(cases) - _CASES_IN_A_TERMINAL} more')
    if len(cases) == 1:
        measured_ones = ((k, v) for k, v in cases[0].metrics.items() if v is not None)
        lines += [f'      {name:<26}{with_unit(name, value)}' for name, value in measured_ones]
    if warned := [case for case in cases if case.warnings]:
        others = f' ({len(warned)} cases have warnings)' if len(warned) > 1 else ''
        lines += [f'Warning in case {warned[0].number}{others}: {warned[0].warnings[0]}']
    lines += filter(None, [what_hurts_most(evaluation), f'{evaluation.verdict}.'])
    return printable('\n'.join(lines))


def write_json(evaluation: Evaluation, file: TextIO) -> None:
    keys = 'parameters', 'metrics', 'passed', 'reason', 'output', 'warnings', 'command'
    document: dict[str, Any] = {
        'passed': evaluation.passed,
        'verdict': evaluation.verdict,
        'planned': evaluation.planned,
        'requirements': [str(each) for each in evaluation.requirements],
        'cases': [
            {'number': case.number, **{key: getattr(case, key) for key in keys}}
            for case in evaluation.cases
        ],
    }
    json.dump(document, file, indent=2, default=str)
    file.write('\n')


def write_junit(evaluation: Evaluation, file: TextIO) -> None:
    def add(parent: ElementTree.Element, tag: str, text: str = '', **attributes: object) -> Any:
        named = {name: printable(str(value)) for name, value in attributes.items()}
        element = ElementTree.SubElement(parent, tag, named)
        element.text = printable(text) or None
        return element

    missing = evaluation.planned - len(evaluation.cases)
    root = ElementTree.Element('testsuites')
    suite = add(
        root,
        'testsuite',
        name=evaluation.title,
        tests=len(evaluation.cases) + bool(missing),
        failures=sum(not case.passed for case in evaluation.cases),
        errors=int(bool(missing)),
    )
    for case in evaluation.cases:
        test = add(suite, 'testcase', classname='vehicle_sim', name=_name(case))
        properties = add(test, 'properties')
        for name, value in case.metrics.items():
            if value is not None:
                add(properties, 'property', name=name, value=value)
        if not case.passed:
            add(test, 'failure', f'{case.reason}\n{case.command}', message=case.reason)
        if case.output:
            add(test, 'system-out', case.output)
    if missing:
        test = add(suite, 'testcase', classname='vehicle_sim', name='the cases that did not run')
        add(test, 'error', message=evaluation.verdict)
    file.write('<?xml version="1.0" encoding="utf-8"?>\n')
    ElementTree.ElementTree(root).write(file, encoding='unicode')


def _name(case: CaseResult) -> str:
    return f'case {case.number}' + (f' ({case.label})' if case.parameters else '')
