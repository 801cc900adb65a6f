"""An evaluation as one HTML page that loads nothing."""

from typing import Any, TextIO

from vehicle_sim.evaluation.influences import influences
from vehicle_sim.evaluation.metrics import METRICS, figure, with_unit
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.pictures import drawing
from vehicle_sim.evaluation.pictures.scenery import draw_sceneries
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.summaries import findings, printable

# The cases after these have only their row in the table.
MAX_SECTIONS = 1000
# All cases share these characters of output, and each keeps its last ones.
_OUTPUT_IN_ALL = 400_000
_USUAL_METRICS = 'lap_time', 'max_cross_track_error', 'min_clearance'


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
    templates.filters.update(figure=figure, typed=as_typed, printable=printable)
    templates.globals.update(METRICS=METRICS, with_unit=with_unit, drawing=drawing)
    file.writelines(templates.get_template('report.html').generate(_contents(evaluation)))


def _contents(evaluation: Evaluation) -> dict[str, Any]:
    cases = evaluation.worst_first()
    sections = cases[:MAX_SECTIONS]
    scenes, maps = draw_sceneries(case.drawing.scenery for case in sections if case.drawing)
    usual = [*_USUAL_METRICS, *(['distance'] if evaluation.scenario.path is None else [])]
    measured = [name for name in usual if any(case.metrics[name] is not None for case in cases)]
    required = [each.metric for each in [*evaluation.requirements, evaluation.key_requirement()]]
    return {
        'evaluation': evaluation,
        'cases': cases,
        'sections': sections,
        'columns': list(dict.fromkeys([*required, *measured])),
        'findings': findings(evaluation),
        'influences': influences(evaluation),
        'scenes': scenes.values(),
        'scene_numbers': {scenery: number for number, scenery in enumerate(scenes)},
        'maps': maps,
        'output_length': _OUTPUT_IN_ALL // max(len(sections), 1),
    }
