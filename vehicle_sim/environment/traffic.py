"""How far each moving obstacle of a world has come.

An obstacle that nothing holds up needs no work in a step. All that is kept is the progress at
which it last stood, and when it went on from there. Its place follows from those on demand.
"""

import math
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.environment import Solid
from vehicle_sim.environment.moves import Move
from vehicle_sim.environment.routes import MovingObstacle, RouteTable
from vehicle_sim.environment.shapes import Outlines, Shape, ShapeTable


class RouteMark(NamedTuple):
    """From `time` on, an obstacle stands at `progress` until `resume_time`, and then goes on.

    Its marks say where an obstacle was at any time of a run. Times are in seconds.

    Attributes:
        resume_time: Infinite while it waits for a vehicle to come near, or to get out of its way.
            It may be before `time`.
        batch_index: Which world of a batch it holds for; None for all.
    """

    time: float
    obstacle: str
    progress: float
    resume_time: float
    batch_index: int | None = None


class TrafficSnapshot:
    """The moving obstacles at one step. Nothing is worked out until it is asked for."""

    def __init__(self, table: RouteTable, stood_at: Array, resumes: Array, time: float) -> None:
        self._table, self._stood_at, self._resumes, self.time = table, stood_at, resumes, time

    @cached_property
    def progress(self) -> Array:
        """Of each obstacle."""
        return self._stood_at + self._table.paces * np.maximum(self.time - self._resumes, 0)

    @cached_property
    def centers(self) -> Complexes:
        """Of each obstacle, in the map frame."""
        return self._table.centers(self.progress)

    def shapes(self) -> dict[str, Shape]:
        """Return each obstacle's shape where it is, by name."""
        table = self._table
        centers, yaws = table.poses(self.progress)
        poses = zip(table.names, table.obstacles, centers.tolist(), yaws.tolist(), strict=True)
        return {
            name: each.shape._replace(x=center.real, y=center.imag, yaw=yaw)
            for name, each, center, yaw in poses
        }

    def seen_from(self, sensor: complex, reach: float) -> list[ShapeTable]:
        """Return the obstacles that are within reach of a sensor."""
        return self._placed.within_reach(sensor, reach)

    @cached_property
    def _placed(self) -> ShapeTable:
        shapes = self._table.shapes
        if not self._table.has_boxes:
            return ShapeTable(self.centers, *shapes[1:])
        centers, yaws = self._table.poses(self.progress)
        return ShapeTable(centers, np.exp(1j * yaws), *shapes[2:])


class Traffic:
    """The moving obstacles of one world, or of one vehicle of a batch.

    Its methods count steps from when the world was made, through any reset.

    Args:
        period: Seconds per step.
        first_step: At which the obstacles' start times count from 0.
        on_mark: Is called with each new RouteMark.

    Attributes:
        table: The obstacles and their routes, or None if there are none.
        strides: The farthest that each obstacle's center can move in a step, in meters. That
            holds for one that stands too, since any vehicle may let it go on at any step.
        changes: How often any obstacle has been stopped, held up or started.
    """

    def __init__(
        self, period: float, first_step: int, on_mark: Callable[[RouteMark], None]
    ) -> None:
        self.table: RouteTable | None = None
        self._period, self._first_step, self._on_mark = period, first_step, on_mark
        self._batch_index: int | None = None
        # For each obstacle. Snapshots share these arrays, so they are replaced and never edited.
        self._stood_at = self._resumes = np.zeros(0)
        self._snapshot: TrafficSnapshot | None = None
        # The obstacles that wait for a vehicle to come near.
        self._waiting = np.zeros(0, np.intp)
        # The obstacles that stand since a vehicle that stands is in their way.
        self._blocked: frozenset[int] = frozenset()
        self.strides, self.changes = np.zeros(0), 0

    def for_vehicle(self, batch_index: int) -> 'Traffic':
        """Return a copy that goes on by itself, for one vehicle of a batch."""
        own = copy(self)
        own._batch_index = batch_index
        return own

    def take(self, table: RouteTable | None, step: int) -> None:
        """Go on with changed obstacles. One that is new, or has a new route, starts afresh."""
        old, now = self.table, self._seconds(step)
        self.release(self._blocked, step)
        if table is old:
            return
        numbers = {name: number for number, name in enumerate(old.names)} if old else {}
        entries = []
        for name, obstacle in zip(table.names, table.obstacles, strict=True) if table else ():
            start = math.inf if obstacle.start_distance else max(obstacle.start_time, now)
            entry = self._carried_over(numbers[name], obstacle, step) if name in numbers else None
            entries.append(entry or (0.0, start))
        self.table = table
        self.strides = table.top_speeds * self._period if table else np.zeros(0)
        self._set(*np.array(entries).reshape(-1, 2).T)
        # The present state has been recorded already, with the obstacles as they were.
        for mark in self.marks(step + 1):
            self._on_mark(mark)

    def marks(self, step: int) -> list[RouteMark]:
        """Return a mark for each obstacle that holds from this step on."""
        return [self._mark(number, step) for number in range(len(self._resumes))]

    def at(self, step: int) -> TrafficSnapshot:
        """Return the obstacles after so many steps, if nothing holds them up until then."""
        assert self.table
        time = self._seconds(step)
        if not self._snapshot or self._snapshot.time != time:
            self._snapshot = TrafficSnapshot(self.table, self._stood_at, self._resumes, time)
        return self._snapshot

    def gaps_around(self, center: complex, radius: float, step: int) -> Array:
        """Return a lower bound on each obstacle's distance from a circle, however it turns."""
        assert self.table
        return np.abs(self.at(step).centers - center) - (self.table.shapes.radii + radius)

    def outlines(self, number: int, step: int) -> tuple[Solid, Outlines]:
        """Return who an obstacle is, and what it covers after so many steps."""
        assert self.table
        shape = self.table.shape_to_sweep(self._progress(number, step), number)
        return Solid('obstacle', self.table.names[number]), (shape,)

    def move(self, number: int, step: int) -> Move:
        """Return what an obstacle would do in the step that ends with this count."""
        table = self.table
        assert table
        start, end = self._progress(number, step - 1), self._progress(number, step)

        def path(fraction: float) -> Outlines:
            return (table.shape_to_sweep(start + fraction * (end - start), number),)

        bends = table.obstacles[number].route.bends_between(start, end) if end > start else []
        starts, ends = path(0.0), path(1.0)
        is_straight = not bends and starts[0].yaw == ends[0].yaw
        return Move(
            Solid('obstacle', table.names[number]),
            starts,
            ends,
            None if is_straight else path,
            [(bend - start) / (end - start) for bend in bends],
        )

    def hold_up(self, number: int, fraction: float, step: int) -> None:
        """Let an obstacle have made only a fraction of the step that ends with this count."""
        start, end = self._progress(number, step - 1), self._progress(number, step)
        self._restart(number, start + fraction * (end - start), self._seconds(step), step)

    def block(self, number: int, step: int) -> None:
        """Let an obstacle stand where it was before this step, until it is released."""
        self._blocked |= {number}
        self._restart(number, self._progress(number, step - 1), math.inf, step)

    def release(self, numbers: Iterable[int], step: int) -> None:
        """Let blocked obstacles go on after so many steps."""
        for number in sorted(self._blocked.intersection(numbers)):
            self._blocked -= {number}
            self._restart(number, self._stood_at.item(number), self._seconds(step), step + 1)

    def start_those_near(self, vehicle: complex, step: int) -> float:
        """Start the obstacles that wait for a vehicle to come as near as this one is.

        Returns:
            How far the vehicle can travel before it may start another, in meters.
        """
        table, waiting = self.table, self._waiting
        if not (table and len(waiting)):
            return math.inf
        left = np.abs(self.at(step).centers[waiting] - vehicle) - table.start_distances[waiting]
        for number in waiting[left <= 0].tolist():
            start_time = max(table.obstacles[number].start_time, self._seconds(step))
            self._restart(number, 0.0, start_time, step + 1)
        return float(left[left > 0].min(initial=math.inf))

    def _seconds(self, step: int) -> float:
        return (step - self._first_step) * self._period

    def _progress(self, number: int, step: int) -> float:
        assert self.table
        driven = max(self._seconds(step) - self._resumes.item(number), 0.0)
        return self._stood_at.item(number) + self.table.paces.item(number) * driven

    def _carried_over(
        self, number: int, new: MovingObstacle, step: int
    ) -> tuple[float, float] | None:
        """A changed obstacle's progress and resume time, or None if it must start afresh."""
        assert self.table
        old, progress = self.table.obstacles[number], self._progress(number, step)
        if old[1:] == new[1:]:
            return self._stood_at[number], self._resumes[number]
        if not progress and old[3:] != new[3:]:
            return None
        if new.route is not old.route:
            if not np.array_equal(old.route.points, new.route.points):
                return None
            progress = old.route.same_place_on(new.route, progress)
        return progress, max(self._resumes[number], self._seconds(step))

    def _restart(self, number: int, progress: float, resume: float, marked_from: int) -> None:
        stood_at, resumes = self._stood_at.copy(), self._resumes.copy()
        stood_at[number], resumes[number] = progress, resume
        self._set(stood_at, resumes)
        self._on_mark(self._mark(number, marked_from))

    def _set(self, stood_at: Array, resumes: Array) -> None:
        self._stood_at, self._resumes, self._snapshot = stood_at, resumes, None
        is_waiting = np.isinf(resumes)
        is_waiting[list(self._blocked)] = False
        self._waiting = is_waiting.nonzero()[0]
        self.changes += 1

    def _mark(self, number: int, step: int) -> RouteMark:
        assert self.table
        return RouteMark(
            step * self._period,
            self.table.names[number],
            self._stood_at.item(number),
            self._resumes.item(number) + self._first_step * self._period,
            self._batch_index,
        )
