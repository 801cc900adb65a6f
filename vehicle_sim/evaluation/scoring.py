"""Reading a path, and the metrics of a run, for use from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vehicle_sim.analysis.polyline import Polyline, as_polyline
from vehicle_sim.analysis.tracking import Tracker, check_run
from vehicle_sim.arrays import Numbers
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.evaluation.goals import GoalProgress, GoalResult
from vehicle_sim.evaluation.metrics import Drive, Metrics, measure
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.path_progress import apply_finish
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.task import Task
from vehicle_sim.files import PathLike
from vehicle_sim.formats.paths import read_path
from vehicle_sim.parameters.shipped_maps import shipped_center_lines
from vehicle_sim.simulation.run import Run


def load_path(file: PathLike, closed: bool | None = None) -> Polyline:
    """Read a race line, a center line or waypoints, from a table with or without a header.

    Args:
        file: The table, or the name of a shipped map that has a center line.
        closed: Whether the path is a lap. By default it is if it returns to its start.

    Returns:
        The path. It serves as an array of (x, y) in meters, and has `length`, `closed`, and the
        file's `speeds` or None.

    Raises:
        UserError: If the file cannot be read, or it is unclear which columns are x and y.
    """
    shipped = None if Path(file).is_file() else shipped_center_lines().get(str(file))
    with enough_memory(f'read {file}'):
        points, speeds = read_path(shipped or file)
    try:
        return Polyline(points, closed, speeds)
    except UserError as error:
        raise UserError(f'{file}: {error}') from None


def score(
    run: Run,
    path: PathLike | ArrayLike | None = None,
    closed: bool | None = None,
    *,
    goals: Sequence[Sequence[float]] = (),
    goal_tolerance: float | Sequence[float] | None = None,
) -> Metrics:
    """Measure a whole run, or each vehicle of a batch. This gives no verdict.

    Args:
        run: What `simulate` or `Rig.run` returned.
        path: A file or (x, y) points in meters, for the metrics that need a path.
        closed: Whether the path is a lap. By default it is if it returns to its start.
        goals: (x, y) or (x, y, yaw) for each place at which the vehicle had to stop, in order.
        goal_tolerance: How near to a goal or to the path's end counts as there: meters, or a pair
            of meters and radians.

    Returns:
        The metrics by name, with None for what cannot be measured. For a batch each is an array,
        with NaN in place of None.

    Raises:
        UserError: If `run` is no Run, or `path` is no path.
    """
    check_run(run, 'score')
    line, motion = polyline_of(path, closed), Motion.of_run(run)
    task, tracking = Task.of(Scenario(goals=goals, goal_tolerance=goal_tolerance), line), None
    with enough_memory('score the run'):
        if line:
            tracking = Tracker(line).extend(motion.position)
            finish: Numbers = line.length
            if line.closed:
                # The finish lies a whole number of laps after the start: the number nearest to
                # the laps that were driven, and at least one.
                start, end = tracking.progress[..., :1], tracking.progress[..., -1:]
                finish = start + line.length * np.maximum(np.rint((end - start) / line.length), 1)
            apply_finish(line, tracking, motion.position, motion.speed, finish, task.tolerance)
        reached = [_goal_results(each, task) for each in run.vehicles()] if task.goals else []
        return measure(Drive(motion, task, tracking, reached))


def polyline_of(path: PathLike | ArrayLike | None, closed: bool | None) -> Polyline | None:
    """The path that a file or points give, or None for None."""
    if isinstance(path, str | os.PathLike):
        return load_path(path, closed)
    return None if path is None else as_polyline(path, closed)


def _goal_results(run: Run, task: Task) -> list[GoalResult]:
    progress = GoalProgress(task.goals, (task.tolerance, task.yaw_tolerance), is_patient=True)
    progress.take_rest(Motion.of_run(run))
    return progress.results
