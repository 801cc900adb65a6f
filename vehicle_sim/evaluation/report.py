"""An evaluation as one HTML page, with no script and nothing to load."""

import html
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from vehicle_sim.evaluation.drawing import COLORS
from vehicle_sim.evaluation.metrics import METRICS, figure, with_unit
from vehicle_sim.evaluation.plan import as_typed
from vehicle_sim.evaluation.results import CaseResult, Evaluation
from vehicle_sim.evaluation.scenery import SceneryBook
from vehicle_sim.evaluation.summaries import printable, what_hurts_most

# The cases after these have only their row in the table.
MOST_SECTIONS = 1000

_OPEN_SECTIONS = 8
# All cases share these characters of output, and each keeps its last ones.
_OUTPUT_IN_ALL = 400_000
_ALWAYS_IN_THE_TABLE = 'lap_time', 'max_cross_track_error', 'min_clearance'
_BAR_WIDTH = 200
_MARKS = {
    'start': '<path d="M16 0L-12 12-6 0-12-12Z" style="fill:#1d2330" stroke="#fff"/>',
    'worst': '<circle r="15" fill="none" stroke="#1d2330" stroke-width="3"/>',
    'event': '<path d="M0-13L13 0 0 13-13 0Z" style="fill:#8a3ab9" stroke="#fff"/>',
    'hit': '<path d="M-13-13L13 13M13-13L-13 13" stroke="#c81e28" stroke-width="7"/>',
    'shades': ''.join(
        f'<rect x="{32 * index}" width="32" height="16" fill="{color}"/>'
        for index, color in enumerate(COLORS[:-1])
    ),
}
_KEY = {
    'start': '<use href="#start"/>',
    'largest error': '<use href="#worst"/>',
    'event': '<use href="#event"/>',
    'collision': '<use href="#hit"/>',
    'path': '<path d="M-22 0h44" stroke="#aab1bd" stroke-width="4"/>',
    'actual': '<path class="actual" d="M-22 0h44"/>',
    'commanded': '<path class="commanded" d="M-22 0h44"/>',
    'required': '<path class="limit" d="M-22 0h44"/>',
}


def write_report(evaluation: Evaluation, file: TextIO) -> None:
    file.writelines(f'{part}\n' for part in _page(evaluation))


def _text(value: object) -> str:
    return html.escape(printable(str(value)), quote=False)


def _page(evaluation: Evaluation) -> Iterator[str]:
    cases = evaluation.worst_first()
    style = Path(__file__).with_suffix('.css').read_text(encoding='utf-8')
    shades = ''.join(f'.c{index}{{stroke:{color}}}' for index, color in enumerate(COLORS))
    yield (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f'<title>{evaluation.verdict} · {_text(evaluation.title)}</title>'
        f'<style>{style}{shades}</style></head><body>'
    )
    yield from _verdict(evaluation, cases)
    yield from _table(evaluation, cases)
    yield from _influences(evaluation)
    yield '<h2>What was run</h2><dl>'
    yield from (f'<dt>{k}</dt><dd>{_text(value)}</dd>' for k, value in evaluation.setup.items())
    yield '</dl><h2>Each case</h2><p class="note key">'
    for name, shape in _KEY.items():
        yield f'<span><svg viewBox="-24 -18 48 36">{shape}</svg> {name}</span>'
    yield '</p>'
    book = SceneryBook(evaluation.path)
    sections = cases[:MOST_SECTIONS]
    for rank, case in enumerate(sections):
        yield from _section(case, book, rank < _OPEN_SECTIONS, _OUTPUT_IN_ALL // len(sections))
    if len(cases) > MOST_SECTIONS:
        yield f'<p class="note">Only the worst {MOST_SECTIONS:,} cases are drawn.</p>'
    yield '<svg width="0" height="0" aria-hidden="true"><defs>'
    yield from (f'<g id="{name}">{shape}</g>' for name, shape in _MARKS.items())
    yield from book.definitions()
    yield '</defs></svg></body></html>'


def _verdict(evaluation: Evaluation, cases: list[CaseResult]) -> Iterator[str]:
    yield f'<header class="{"pass" * evaluation.passed}"><h1>{evaluation.verdict}</h1>'
    yield f'<p class="note">{_text(evaluation.title)}</p>'
    counting = [case for case in cases if case.counts]
    if len(counting) < len(cases):
        count = len(cases) - len(counting)
        which = f'{count} cases broke down. In case' if count > 1 else 'In case'
        yield f'<p>{which} {_link(cases[0])}, {_text(cases[0].reason)}.</p>'
    for requirement in evaluation.requirements if counting else ():
        held = sum(requirement.holds(case.metrics) for case in counting)
        worst = max(counting, key=lambda case: requirement.excess(case.metrics))
        value = worst.metrics[requirement.metric]
        found = 'not measured' if value is None else with_unit(requirement.metric, value)
        others = ' other' * (len(counting) < len(cases))
        result = f'held in {held} of {len(counting)}{others} cases. The worst is {found}, in case '
        if len(counting) == 1:
            result = f'{"held" if held else "did not hold"}. It is {found} in case '
        yield f'<p><b>{_text(requirement)}</b> {result}{_link(worst)}.</p>'
    if not evaluation.requirements:
        yield '<p>No metric is required, so a case only has to drive and finish.</p>'
    yield f'<p>{_text(what_hurts_most(evaluation))}</p></header>'


def _link(case: CaseResult) -> str:
    return f'<a href="#case{case.number}">{case.number}</a>'


def _badge(case: CaseResult) -> str:
    return '<b class="pass">pass</b>' if case.passed else '<b class="fail">FAIL</b>'


def _heading(name: str) -> str:
    return _text(name).replace('_', '_<wbr>').replace('.', '.<wbr>')


def _table(evaluation: Evaluation, cases: list[CaseResult]) -> Iterator[str]:
    names = list(cases[0].parameters)
    required = [each.metric for each in evaluation.requirements]
    usual = [*_ALWAYS_IN_THE_TABLE, *([] if evaluation.path else ['distance'])]
    measured = [name for name in usual if any(c.metrics[name] is not None for c in cases)]
    metrics = list(dict.fromkeys([*required, evaluation.key_requirement().metric, *measured]))
    yield '<h2>Cases, worst first</h2><div class="scroll"><table><thead><tr><th>Case<th>Verdict'
    yield from (f'<th>{_heading(name)}' for name in names)
    yield from (f'<th class="n">{_heading(m)}<small>{METRICS[m].unit}</small>' for m in metrics)
    yield '<th>Reason</thead><tbody>'
    for rank, case in enumerate(cases):
        missed = {each.metric for each in evaluation.requirements if not each.holds(case.metrics)}
        cells = [f'<td>{_link(case) if rank < MOST_SECTIONS else case.number}<td>{_badge(case)}']
        cells += [f'<td>{_text(as_typed(case.given[name]))}' for name in names]
        for metric in metrics:
            value = case.metrics[metric]
            kind = 'n miss' if metric in missed and value is not None else 'n'
            cells.append(f'<td class="{kind}">{"–" if value is None else figure(value)}')
        yield f'<tr>{"".join(cells)}<td class="why">{_text(case.reason)}'
    yield '</tbody></table></div>'


def _influences(evaluation: Evaluation) -> Iterator[str]:
    influences, metric = evaluation.influences(), evaluation.key_requirement().metric
    if not influences:
        return
    largest = max(abs(level.mean or 0.0) for each in influences for level in each.levels) or 1.0
    yield (
        '<h2>What hurts most</h2><p class="note">First is the name whose worst value differs most '
        'from its best. A case breaks down by a crash, a collision or an unfinished lap, and is '
        'then left out of the mean; its bar is red.</p><div class="scroll"><table>'
        '<thead><tr><th>Name<th>Value<th class="n">Failed<th class="n">Broke down'
        f'<th class="n">Mean {metric}<small>{METRICS[metric].unit}</small><th></thead><tbody>'
    )
    for name, levels in influences:
        for index, level in enumerate(levels):
            # The mean of the survivors would make the worst value look best.
            width = _BAR_WIDTH * (1 if level.broken else abs(level.mean or 0.0) / largest)
            kind = 'bar broken' if level.broken else 'bar'
            yield (
                '<tr>'
                + (f'<th rowspan="{len(levels)}">{_text(name)}' if index == 0 else '')
                + f'<td>{_text(level.value)}<td class="n">{level.failed} of {level.cases}'
                f'<td class="n">{level.broken}'
                f'<td class="n">{"–" if level.mean is None else figure(level.mean)}'
                f'<td><i class="{kind}" style="width:{width:.0f}px"></i>'
            )
    yield '</tbody></table></div>'


def _section(case: CaseResult, book: SceneryBook, is_open: bool, output: int) -> Iterator[str]:
    yield (
        f'<details{" open" * is_open}><summary>{_badge(case)} Case {case.number}'
        f'{": " * bool(case.label)}{_text(case.label)}</summary><div id="case{case.number}">'
    )
    if case.reason:
        yield f'<p class="fail">{_text(case.reason)}</p>'
    yield from (f'<p>Warning: {_text(warning)}</p>' for warning in case.warnings)
    if case.drawing:
        yield f'<figure>{case.drawing.svg(book.name_of(case.drawing.scenery))}</figure>'
    measured = ((name, value) for name, value in case.metrics.items() if value is not None)
    yield f'<ul>{"".join(f"<li>{k} <b>{with_unit(k, value)}</b>" for k, value in measured)}</ul>'
    if case.output and not case.passed:
        yield f'<h3>Last output</h3><pre class="output">{_text(case.output[-output:])}</pre>'
    if case.command:
        yield f'<h3>To run it again</h3><pre class="command">{_text(case.command)}</pre>'
    yield '</div></details>'
