"""The routes of moving obstacles, and where on them a given progress is.

An obstacle's progress grows at its pace, per second. With a speed of its own, progress is the
distance along the route and the pace is that speed. With a file's speeds, progress is the time
that it has driven and the pace is 1.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers
from vehicle_sim.environment.contact import placed
from vehicle_sim.environment.shapes import Circle, Shape, ShapeTable

# An obstacle turns at a corner within this much progress. So it faces ahead, and yet its motion
# has no jump that could put it inside a vehicle.
_TURN_SPAN = 1e-3


class Route:
    """Straight segments, each with the progress that it takes.

    Args:
        points: The corners as x + iy in meters, no two in a row alike.
        speeds: In m/s for each segment, or None if the progress is the distance.
        repeats: Whether it starts over at its end, which must then be its first point.
    """

    def __init__(self, points: Complexes, speeds: Array | None, repeats: bool) -> None:
        self.points, self.repeats = points, repeats
        steps = np.diff(points)
        spans = np.abs(steps) if speeds is None else np.abs(steps) / speeds
        # At each corner.
        self.distances = np.append(0.0, np.abs(steps).cumsum())
        self.progresses = np.append(0.0, spans.cumsum())
        self.period = float(self.progresses[-1])
        # For each segment, in meters per progress.
        self.velocities = steps / spans
        self.headings = np.angle(steps)
        # A box looks the same from both ends, so it reverses where it would turn around.
        turns = np.diff(self.headings, append=self.headings[0 if repeats else -1])
        self.turns = (turns + math.pi / 2) % math.pi - math.pi / 2
        self.turn_spans = np.minimum(spans / 2, _TURN_SPAN)
        turn_starts = (self.progresses[1:] - self.turn_spans)[np.abs(self.turns) > 0]
        self._bends = np.union1d(self.progresses[1:], turn_starts)

    def bends_between(self, start: float, end: float) -> list[float]:
        """Return the progresses between these two at which the motion is not smooth."""
        laps = range(int(start // self.period), int(end // self.period) + 1)
        found: list[float] = []
        for lap in laps if self.repeats else [0]:
            base = lap * self.period
            first, last = self._bends.searchsorted([start - base, end - base])
            found += (self._bends[first:last] + base).tolist()
        return [bend for bend in found if start < bend < end]

    def same_place_on(self, other: 'Route', progress: float) -> float:
        """Return the progress at the same place on another route with the same points."""
        within = progress % self.period if self.repeats else progress
        distance = np.interp(within, self.progresses, self.distances)
        return float(np.interp(distance, other.distances, other.progresses))


class MovingObstacle(NamedTuple):
    """An obstacle that follows a route.

    Attributes:
        shape: A box or a circle, whose own pose does not count.
        route: Where it goes.
        pace: Its progress per second.
        start_time: In seconds; it stands at the route's start until then.
        start_distance: In meters, or 0. It also waits until a vehicle has been this near.
    """

    shape: Shape
    route: Route
    pace: float
    start_time: float = 0.0
    start_distance: float = 0.0


class RouteTable:
    """All the moving obstacles of an environment in arrays, so that all are placed at once.

    Its methods take a `progress` and the obstacle that each is of, by number: `which`.
    """

    def __init__(self, obstacles: Mapping[str, MovingObstacle]) -> None:
        self.names, self.obstacles = list(obstacles), list(obstacles.values())
        self.shapes = ShapeTable.of(each.shape for each in self.obstacles)
        self.has_boxes = not self.shapes.roundings.all()
        self.paces = np.array([each.pace for each in self.obstacles])
        self.start_distances = np.array([each.start_distance for each in self.obstacles])
        # Where a step ends, the next one starts, so each obstacle's last shape is kept.
        self._last_swept: dict[int, tuple[float, Shape]] = {}
        # The routes lie end to end on one axis of progress, a little apart.
        routes = list(dict.fromkeys(each.route for each in self.obstacles))
        bases = np.append(0.0, np.cumsum([route.period + 1 for route in routes]))
        numbers = {route: number for number, route in enumerate(routes)}
        own = [numbers[each.route] for each in self.obstacles]
        self._bases = bases[own]
        self._ends = np.array([route.period for route in routes])[own]
        self._periods = np.where(np.array([r.repeats for r in routes])[own], self._ends, math.inf)
        self._turn_per_lap = np.array([route.turns.sum() for route in routes])[own]
        self.top_speeds = np.array([abs(r.velocities).max() for r in routes])[own] * self.paces

        starts = [route.progresses + base for route, base in zip(routes, bases, strict=False)]
        self._segment_starts = np.concatenate([each[:-1] for each in starts])
        self._segment_ends = np.concatenate([each[1:] for each in starts])
        self._corners = np.concatenate([route.points[:-1] for route in routes])
        self._velocities = np.concatenate([route.velocities for route in routes])
        self._headings = np.concatenate([route.headings for route in routes])
        self._turns = np.concatenate([route.turns for route in routes])
        self._turn_spans = np.concatenate([route.turn_spans for route in routes])
        unwrapped = [route.headings[0] + route.turns.cumsum() - route.turns for route in routes]
        self._unwrapped = np.concatenate(unwrapped)

    def centers(self, progress: Array) -> Complexes:
        """Return where the centers of all obstacles are."""
        return self._centers(*self._locate(progress, slice(None)))

    def poses(self, progress: Array, which: Any = slice(None)) -> tuple[Complexes, Array]:
        """Return their centers, and the yaws with which they face ahead."""
        place, segments = self._locate(progress, which)
        yaws = self._headings[segments] + self._turned(place, segments)
        return self._centers(place, segments), yaws

    def shape_at(self, progress: Any, which: int) -> Shape:
        """Return one obstacle's shape, whose fields are columns if the progress is one."""
        center, yaw = self.poses(progress, which)
        pose: Any = center.real, center.imag, yaw
        return placed(self.obstacles[which].shape, *(pose if yaw.ndim else map(float, pose)))

    def shape_to_sweep(self, progress: float, which: int) -> Shape:
        """As `shape_at`, but with a yaw that never jumps, and that is 0 for a circle."""
        if self._last_swept.get(which, (None,))[0] != progress:
            self._last_swept[which] = progress, self._shape_to_sweep(progress, which)
        return self._last_swept[which][1]

    def _shape_to_sweep(self, progress: float, which: int) -> Shape:
        place, segment = self._locate(progress, which)
        center = complex(self._centers(place, segment))
        shape, yaw = self.obstacles[which].shape, 0.0
        if not isinstance(shape, Circle):
            earlier_laps = progress // self._periods[which] * self._turn_per_lap[which]
            yaw = float(earlier_laps + self._unwrapped[segment] + self._turned(place, segment))
        return placed(shape, center.real, center.imag, yaw)

    def _locate(self, progress: Any, which: Any) -> tuple[Array, Integers]:
        """The place on the shared axis of progress, and the segment that it is in."""
        within = np.minimum(np.fmod(progress, self._periods[which]), self._ends[which])
        place = within + self._bases[which]
        return place, self._segment_starts.searchsorted(place, 'right') - 1

    def _centers(self, place: Array, segments: Integers) -> Complexes:
        into = place - self._segment_starts[segments]
        return self._corners[segments] + self._velocities[segments] * into

    def _turned(self, place: Array, segments: Integers) -> Array:
        """How far the obstacles have turned already toward their next segments."""
        left = (self._segment_ends[segments] - place) / self._turn_spans[segments]
        return self._turns[segments] * np.maximum(1 - left, 0)
