"""An evaluation as one HTML page that loads nothing."""

from typing import Any, TextIO

from vehicle_sim.evaluation import findings
from vehicle_sim.evaluation.influences import varied_names
from vehicle_sim.evaluation.metrics import METRICS, figure, with_unit
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.pictures import drawing
from vehicle_sim.evaluation.pictures.scenery import SceneBook
from vehicle_sim.evaluation.report import sweeps
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.summaries import goal_lines, printable

# The cases after these have only their row in the table.
MAX_SECTIONS = 1000
# All cases share these characters of output, and each keeps its last ones.
_OUTPUT_IN_ALL = 400_000
_USUAL_METRICS = (
    'lap_time',
    'max_cross_track_error',
    'goals_reached',
    'min_clearance',
    'min_moving_clearance',
)


def write_report(evaluation: Evaluation, file: TextIO) -> None:
    """Fill in the template `report.html`. Users' text is escaped, and so stays text."""
    # Only an evaluation that writes a report pays for loading Jinja.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__, '.'),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(figure=lambda v: '–' if v is None else figure(v), typed=as_typed)
    templates.globals.update(
        METRICS=METRICS,
        with_unit=with_unit,
        goal_lines=goal_lines,
        findings=findings,
        drawing=drawing,
        sweeps=sweeps,
    )
    parts = templates.get_template('report.html').generate(_contents(evaluation))
    file.writelines(map(printable, parts))


def _contents(evaluation: Evaluation) -> dict[str, Any]:
    cases, best = evaluation.worst_first(), evaluation.best
    sections = cases[:MAX_SECTIONS]
    if best and all(case is not best for case in sections):
        sections.append(best)
    book = SceneBook(case.drawing.scenery for case in sections if case.drawing)
    usual = [name for name in _USUAL_METRICS if any(c.metrics[name] is not None for c in cases)]
    wanted = [*evaluation.requirements, evaluation.key_requirement(), evaluation.objective]
    moved = evaluation.changes.metrics if evaluation.changes else []
    return {
        'evaluation': evaluation,
        'cases': cases,
        'sections': sections,
        'drawn': {case.number for case in sections},
        'varied': varied_names(cases),
        'columns': list(dict.fromkeys([*(each.metric for each in wanted if each), *usual])),
        'moved': {(change.case, change.metric): change for change in moved},
        'book': book,
        'output_length': _OUTPUT_IN_ALL // max(len(sections), 1),
    }
