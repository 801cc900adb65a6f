"""The world that a finished run went through: its environments, and its moving obstacles."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.derivation import ON_STEP
from vehicle_sim.config.loading import as_fleet
from vehicle_sim.environment.contact import gaps, placed
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.outlines import outlines_of, pick
from vehicle_sim.environment.routes import MovingObstacle
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Edges, Shape
from vehicle_sim.environment.traffic import RouteMark
from vehicle_sim.models import make_model
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.world import is_shape_key
from vehicle_sim.simulation.changes import by_time, changed_fleet
from vehicle_sim.simulation.run import Run

# Rows that are worked on together, which bounds the memory.
_ROWS_AT_ONCE = 8192


class ObstacleTrace(NamedTuple):
    """A moving obstacle during some rows of a run. Its shape's x, y and yaw are columns."""

    name: str
    rows: slice
    shape: Shape


def environments_of(run: Run) -> Iterator[tuple[slice, Environment]]:
    """Yield each environment, in order, with the rows of the run that were reached in it."""
    fleet = as_fleet(run.config)
    start, environment = 0, environment_of(fleet.settings)
    for time, changes in by_time(run.events):
        if shapes := {key: value for key, value in flatten(changes) if is_shape_key(key)}:
            end = min(run.row_at(time) + 1, len(run.time))
            if end > start:
                yield slice(start, end), environment
            fleet, _ = changed_fleet(fleet, shapes)
            start, environment = max(start, end), environment_of(fleet.settings, environment)
    if start < len(run.time):
        yield slice(start, len(run.time)), environment


class TrafficHistory:
    """Where the moving obstacles of one vehicle's run were.

    In a run that has no `route_marks`, each obstacle sets off at its start time and never waits.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._environments = [each for each in environments_of(run) if each[1].routes]
        by_name: dict[str, list[RouteMark]] = defaultdict(list)
        for mark in run.route_marks:
            by_name[mark.obstacle].append(mark)
        self._marks = {
            name: np.array([(each.time, each.progress, each.resume_time) for each in marks]).T
            for name, marks in by_name.items()
        }

    def at(self, row: int) -> dict[str, Shape]:
        """Return each moving obstacle's shape in one row of the run, by name."""
        row = range(len(self._run.time))[row]
        return {each.name: pick(each.shape, 0) for each in self.traces(slice(row, row + 1))}

    def traces(self, rows: slice = slice(None)) -> Iterator[ObstacleTrace]:
        """Yield each obstacle through these rows: in one trace for each environment."""
        first, last, _ = rows.indices(len(self._run.time))
        for span, environment in self._environments:
            own = slice(max(span.start, first), min(span.stop, last))
            table = environment.route_table
            if table and own.start < own.stop:
                for number, (name, obstacle) in enumerate(environment.routes.items()):
                    progress = self._progress(name, obstacle, self._run.time[own])
                    yield ObstacleTrace(name, own, table.shape_at(progress, number))

    def _progress(self, name: str, obstacle: MovingObstacle, time: Array) -> Array:
        unhindered = np.array([[0.0], [0.0], [obstacle.start_time]])
        starts, stood_at, resumes = self._marks.get(name, unhindered)
        latest = starts.searchsorted(time + ON_STEP * self._run.config.period, 'right') - 1
        return stood_at[latest] + obstacle.pace * np.maximum(time - resumes[latest], 0)


def moving_obstacles_at(run: Run, row: int) -> dict[str, Shape]:
    """Return each moving obstacle's shape in a row. For many rows, keep a TrafficHistory."""
    return TrafficHistory(run).at(row)


def moving_gaps(run: Run) -> Array:
    """Return, for each row of one vehicle's run, the least gap to an obstacle with a route.

    It is in meters, and infinite in a row that has no such obstacle.
    """
    history, model = TrafficHistory(run), make_model(run.config)
    least = np.full(len(run.time), math.inf)
    for start in range(0, len(run.time), _ROWS_AT_ONCE):
        for _, rows, obstacle in history.traces(slice(start, start + _ROWS_AT_ONCE)):
            for outline in outlines_of(model, run.state_at(rows)):
                _lower_to_gaps(least[rows], outline, obstacle)
    return least


def _lower_to_gaps(least: Array, outline: Shape, obstacle: Shape) -> None:
    """Lower each row of `least` to the gap between two shapes whose poses are columns."""
    centers = obstacle.x + 1j * np.asarray(obstacle.y)
    offsets = outline.x + 1j * np.asarray(outline.y) - centers
    rows = np.flatnonzero(abs(offsets) - outline.radius - obstacle.radius < least)
    headings = np.exp(1j * np.asarray(obstacle.yaw)[rows])
    near = placed(outline, *np.array([outline.x, outline.y, outline.yaw])[:, rows])
    # A vehicle that lies wholly inside an obstacle is apart from all its edges.
    found = obstacle.local_distances(offsets[rows] / headings)
    local = placed(obstacle, 0.0, 0.0, 0.0).edges()
    for start, direction, length, radius in zip(*local, strict=True):
        edges = Edges(centers[rows] + start * headings, direction * headings, length, radius)
        found = np.minimum(found, gaps(near, edges))
    least[rows] = np.minimum(least[rows], found)
