"""From a drive, simulated or logged, to its metrics and its verdict."""

import os
from pathlib import Path

from numpy.typing import ArrayLike

from vehicle_sim.analysis.polyline import Polyline, as_polyline
from vehicle_sim.analysis.tracking import check_run
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.evaluation.drawing import draw_case
from vehicle_sim.evaluation.metrics import Metrics, follow, measure
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.plan import Case
from vehicle_sim.evaluation.requirements import Requirement
from vehicle_sim.evaluation.results import CaseResult, shown_parameters
from vehicle_sim.evaluation.verdict import why_it_does_not_count
from vehicle_sim.files import PathLike
from vehicle_sim.formats.paths import read_path
from vehicle_sim.parameters.shipped_maps import shipped_center_lines
from vehicle_sim.simulation.run import Run


def load_path(file: PathLike, closed: bool | None = None) -> Polyline:
    """A race line, a center line or waypoints, from a table with or without a header.

    A shipped map's name gives its center line.

    The result serves as an array of (x, y) in meters, and has `length`, `closed`, and the file's
    `speeds` or None. It is closed if it plainly is a lap, unless `closed` says otherwise.
    """
    shipped = None if Path(file).is_file() else shipped_center_lines().get(str(file))
    with enough_memory(f'read {file}'):
        points, speeds = read_path(shipped or file)
    try:
        return Polyline(points, closed, speeds)
    except UserError as error:
        raise UserError(f'{file}: {error}') from None


def score(
    run: Run, path: PathLike | ArrayLike | None = None, closed: bool | None = None
) -> Metrics:
    """The metrics of a run or a batch, by name. Those of a path need its points or its file."""
    check_run(run, 'score')
    line, motion = path_from(path, closed), Motion.of_run(run)
    with enough_memory('score the run'):
        return measure(motion, line, follow(motion, line) if line else None)


def path_from(path: PathLike | ArrayLike | None, closed: bool | None) -> Polyline | None:
    if isinstance(path, str | os.PathLike):
        return load_path(path, closed)
    return None if path is None else as_polyline(path, closed)


def judge(
    case: Case,
    motion: Motion,
    line: Polyline | None,
    laps: float | None,
    requirements: list[Requirement],
    cases: int,
    problem: str = '',
) -> CaseResult:
    """The more `cases` there are, the coarser each is drawn."""
    tracking = follow(motion, line) if line else None
    metrics = measure(motion, line, tracking)
    fault = why_it_does_not_count(motion, metrics, line, tracking, laps)
    problem = '; '.join(filter(None, [fault, problem])) if metrics.collisions else problem or fault
    missed = [each.complaint(metrics) for each in requirements if not each.holds(metrics)]
    limits = [
        each.limit
        for each in requirements
        if each.metric == 'max_cross_track_error' and '<' in each.comparison and each.limit > 0
    ]
    return CaseResult(
        number=case.number,
        given=shown_parameters(case),
        metrics=metrics,
        reason=problem or '; '.join(missed),
        counts=not problem,
        drawing=draw_case(motion, line, tracking, min(limits, default=None), cases),
    )
