"""Where a drive is along a path, and how far off it.

The vehicle's place on the path moves on from its last place, so it keeps to its branch where the
path crosses or retraces itself. To be quick, only a few rows, the anchors, are placed one after
another. Every other row lies between two known places, and all of those are placed at once.

Near a cusp, the legs before and after it lie side by side, and the vehicle could be on either.
There each anchor keeps the earliest and the latest place that the vehicle can have reached. The
error is the least distance to the path between those two, and the direction in which the vehicle
moves picks the leg that gives its progress.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vehicle_sim.analysis.polyline import Polyline, as_polyline
from vehicle_sim.arrays import Array, Complexes, Integers
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.simulation.run import Run

# The reach is how far the place can have moved along the path between two rows. It is a multiple
# of the vehicle's move, plus a multiple of its error, since cutting a corner makes the place jump.
_REACH_PER_MOVE = 2.0
_REACH_PER_ERROR = 3.0
# As a share of a lap. With more, a jump ahead could not be told from a jump back.
_MAX_REACH = 0.25

# Anchors are at most this share of a half turn apart, so that no second branch is in their reach.
_ANCHOR_SPACING = 0.25
# On the inside of a bend a half turn is shorter, but it counts as no less than this share.
_MIN_HALF_TURN_SHARE = 0.1
# These are multiples of the path's cusp tolerance: how far from a cusp the rules for cusps apply,
# and how far apart the anchors are there.
_CUSP_ZONE = 1.5
_ANCHOR_SPACING_AT_CUSPS = 0.25

# Where a lap passes its own start again, the first pass is taken for the start.
_COST_PER_METER_OF_LATE_START = 0.002

# Each pass over the rows between anchors places this many times as many as the pass before.
_REFINEMENT = 8
# NumPy is fastest on arrays that fit into the processor's cache.
_ROWS_AT_ONCE = 4096


class Tracking(NamedTuple):
    """A drive measured against a path, in meters. For a batch the arrays are [vehicle, step].

    Attributes:
        cross_track_error: The distance to the path at each step, positive to its left.
        progress: The distance along the path at each step. It counts on through laps.
        path_length: Of the whole path, or of one lap.
    """

    cross_track_error: Array
    progress: Array
    path_length: float


def track(run: Run, path: ArrayLike, closed: bool | None = None) -> Tracking:
    """Measure the motion of base_link against a path.

    Args:
        run: What `simulate` or `Rig.run` returned. It may be a batch.
        path: (x, y) points in meters, or what `load_path` returned. It may have cusps, and may
            cross or retrace itself.
        closed: Whether the path is a lap. By default it is if it returns to its start.

    Returns:
        The cross-track error and the progress at each step.

    Raises:
        UserError: If `run` is no Run, or `path` is no path.
    """
    check_run(run, 'track')
    with enough_memory('track the run'):
        return Tracker(as_polyline(path, closed)).extend(run.x + 1j * run.y)


def check_run(run: object, caller: str) -> None:
    """Raise a UserError if the function named `caller` was given something that is no Run."""
    if not isinstance(run, Run):
        raise UserError(
            f'{caller} takes a Run, as simulate and Rig.run return, not a {type(run).__name__}'
        )


class _Places(NamedTuple):
    """Where each of some rows is on the path. The last two differ from progress only at cusps."""

    progress: Array
    error: Array
    earliest: Array
    latest: Array


class Tracker:
    """Places a drive on a path, all at once or piece by piece as it goes on."""

    def __init__(self, path: Polyline) -> None:
        self._path = path
        # Each vehicle's position and place at the end of the last piece.
        self._last: tuple[Complexes, _Places] | None = None

    def extend(self, positions: Complexes) -> Tracking:
        """Place the next positions, given as x + iy in meters, by [step] or [vehicle, step].

        Raises:
            UserError: If a position is not finite.
        """
        if not np.isfinite(positions).all():
            raise UserError('the run has positions that are not finite')
        table = np.atleast_2d(positions)
        if self._last is None:
            starts = list(zip(table[:, 0].tolist(), self._departures(table).tolist(), strict=True))
            # The vehicles of a batch mostly start alike.
            by_start = {each: self._start(*each) for each in set(starts)}
            progress, error = np.transpose([by_start[each] for each in starts])
            start = _Places(progress, error, progress - self._path.cusp_tolerance, progress)
        else:
            last_positions, start = self._last
            table = np.column_stack([last_positions, table])
        places = _Piece(self._path, table).place_all(start)
        self._last = table[:, -1], _Places(*(each[:, -1].copy() for each in places))
        steps, shape = positions.shape[-1], positions.shape
        progress, error = (each[:, -steps:].reshape(shape) for each in places[:2])
        return Tracking(error, progress, self._path.length)

    def _departures(self, table: Complexes) -> Complexes:
        """Roughly the direction in which each vehicle drives off, or 0 if it never does."""
        offsets = table - table[:, :1]
        is_away = offsets.real**2 + offsets.imag**2 > (self._path.cusp_tolerance / 2) ** 2
        away = offsets[np.arange(len(table)), is_away.argmax(axis=1)]
        return (away != 0) * np.exp(1j * np.angle(away).round(1))

    def _start(self, position: complex, departure: complex) -> tuple[float, float]:
        """The progress and the error of one vehicle's first position.

        Several branches of the path may be near it. On an open path its beginning wins. On a
        closed one a lap may begin anywhere, so the branch that leads the way it drives off wins.
        """
        path, first = self._path, np.array([position])
        progress, error = path.project(first, np.arange(len(path.starts)))
        if path.closed:
            progress[progress > path.length / 2] -= path.length
        weight = max(path.cusp_tolerance, path.length / 100)
        cost = np.abs(error) + _COST_PER_METER_OF_LATE_START * np.abs(progress)
        cost += (0.5 if path.closed else 3.0) * np.minimum(np.abs(progress), weight)
        if departure:
            cost += weight * (1 - (path.directions / departure).real)
        best = [np.argmin(cost)]
        near, reach = progress[best], _reach(path, 0.0, error[best])
        progress, error = path.nearest_places(first, near, (near - reach, near + reach))
        return progress[0], error[0]


class _Piece:
    """Positions that are being placed. The rows of all vehicles lie end to end in flat arrays."""

    def __init__(self, path: Polyline, positions: Complexes) -> None:
        self._path = path
        self._steps = positions.shape[1]
        self._positions = positions.ravel()
        self._traveled = np.abs(np.diff(positions, prepend=positions[:, :1])).cumsum()
        self._is_placed = np.zeros(positions.size, dtype=bool)
        self._progress, self._error, self._earliest, self._latest = np.empty((4, positions.size))

    def place_all(self, start: _Places) -> _Places:
        """The places by [vehicle, step], given those of each vehicle's first row."""
        rows = np.arange(0, len(self._positions), self._steps)
        last_rows = rows + self._steps - 1
        self._store_anchors(rows, start)
        while (is_going := rows < last_rows).any():
            rows, last_rows = rows[is_going], last_rows[is_going]
            rows = self._place_next_anchors(rows, last_rows)
        anchors = np.flatnonzero(self._is_placed)
        spacing = _REFINEMENT ** int(np.log(self._steps) / np.log(_REFINEMENT))
        while spacing:
            self._place_between(spacing)
            spacing //= _REFINEMENT
        if len(self._path.cusps):
            self._measure_from_nearest_leg(anchors)
        columns = self._progress, self._error, self._earliest, self._latest
        return _Places(*(each.reshape(-1, self._steps) for each in columns))

    def _place_next_anchors(self, rows: Integers, last_rows: Integers) -> Integers:
        """Place the anchor that follows each of these, and return those rows."""
        path, traveled = self._path, self._traveled
        progress, error = self._progress[rows], np.abs(self._error[rows])
        half_turn = path.half_turn_distances[path.segments_at(progress) % len(path.starts)]
        half_turn = np.maximum(half_turn - np.pi * error, _MIN_HALF_TURN_SHARE * half_turn)
        spacing = _ANCHOR_SPACING * half_turn
        if len(path.cusps):
            free = self._distance_to_cusp_zone(rows) / _REACH_PER_MOVE
            at_cusps = _ANCHOR_SPACING_AT_CUSPS * path.cusp_tolerance
            spacing = np.maximum(np.minimum(spacing, free), at_cusps)
        anchors = traveled.searchsorted(traveled[rows] + spacing) - 1
        anchors = np.minimum(np.maximum(anchors, rows + 1), last_rows)
        move = traveled[anchors] - traveled[rows]
        reach = _reach(path, move, error)
        window = progress - reach, progress + reach
        progress, error = path.nearest_places(self._positions[anchors], progress, window)
        self._store_anchors(anchors, _Places(progress, error, progress, progress))
        if len(path.cusps) and (at_cusp := move > free).any():
            self._place_at_cusp(rows[at_cusp], anchors[at_cusp])
        return anchors

    def _place_at_cusp(self, rows: Integers, anchors: Integers) -> None:
        """Place each anchor again, by what can be reached from the anchor in `rows`."""
        path, positions = self._path, self._positions[anchors]
        motion, plain = positions - self._positions[rows], self._progress[anchors]
        radius = path.cusp_tolerance + np.abs(motion) + np.abs(self._error[anchors])
        circles = _Circles(path, positions, radius)
        previous = self._progress[rows]
        # The earliest place moves on only when the vehicle has left it behind. The latest runs
        # ahead for as long as the path stays near the vehicle.
        earliest = np.minimum(self._earliest[rows], previous - np.abs(self._error[rows]))
        earliest = circles.walk(earliest, np.maximum(earliest, plain), until_inside=True)
        latest = np.maximum(self._latest[rows], plain)
        latest = circles.walk(latest, plain, until_inside=True)
        latest = circles.walk(latest, latest + _reach(path, 0, path.length), until_inside=False)
        window = np.minimum(earliest, plain), latest
        expected = previous + np.abs(motion)
        found = path.nearest_places(positions, expected, window, motion)
        self._store_anchors(anchors, _Places(*found, *window))

    def _place_between(self, spacing: int) -> None:
        """Place every so many rows, each between the places of the placed rows around it."""
        placed = np.flatnonzero(self._is_placed)
        wanted = np.flatnonzero(~self._is_placed[::spacing]) * spacing
        for start in range(0, len(wanted), _ROWS_AT_ONCE):
            rows = wanted[start : start + _ROWS_AT_ONCE]
            index = placed.searchsorted(rows)
            before, after = placed[index - 1], placed[index]
            gained = np.abs(self._progress[after] - self._progress[before])
            moved = self._traveled[after] - self._traveled[before]
            # A vehicle that drove further than it gained may have been beyond either place.
            reach = np.maximum(gained, np.minimum(moved, self._path.length / 2)) / 2
            middle = (self._progress[before] + self._progress[after]) / 2
            window = middle - reach, middle + reach
            found = self._path.nearest_places(self._positions[rows], middle, window)
            self._progress[rows], self._error[rows] = found
            self._is_placed[rows] = True

    def _measure_from_nearest_leg(self, anchors: Integers) -> None:
        """At cusps, take each row's error from all of the path that the vehicle could be on."""
        rows = np.arange(len(self._positions))
        before = anchors[anchors.searchsorted(rows, 'right') - 1]
        after = anchors[anchors.searchsorted(rows)]
        is_in_doubt = self._latest[after] > self._earliest[after]
        if is_in_doubt.any():
            rows, before, after = rows[is_in_doubt], before[is_in_doubt], after[is_in_doubt]
            progress = self._progress[rows]
            earliest = np.minimum.reduce([self._earliest[before], self._earliest[after], progress])
            latest = np.maximum.reduce([self._latest[before], self._latest[after], progress])
            found = self._path.nearest_places(self._positions[rows], progress, (earliest, latest))
            self._error[rows] = found[1]

    def _distance_to_cusp_zone(self, anchors: Integers) -> Array:
        """Negative within that zone, which covers all places that the vehicle could be at."""
        earliest, latest = self._earliest[anchors], self._latest[anchors]
        zone = _CUSP_ZONE * self._path.cusp_tolerance + np.abs(self._error[anchors])
        middle, spread = (earliest + latest) / 2, (latest - earliest) / 2
        return self._path.distance_to_cusp(middle) - np.maximum(zone, spread)

    def _store_anchors(self, rows: Integers, places: _Places) -> None:
        self._progress[rows], self._error[rows], self._earliest[rows], self._latest[rows] = places
        self._is_placed[rows] = True


class _Circles(NamedTuple):
    """A circle around each of some positions."""

    path: Polyline
    centers: Complexes
    radii: Array

    def walk(self, start: Array, limit: Array, until_inside: bool) -> Array:
        """Walk along the path toward `limit`, until it enters each circle or else leaves it."""
        direction, longest = np.sign(limit - start), np.abs(limit - start)
        walked = np.zeros(len(start))
        while True:
            outside = np.abs(self.path.point_at(start + direction * walked) - self.centers)
            outside -= self.radii
            goes_on = ((outside > 0) == until_inside) & (walked < longest)
            if not goes_on.any():
                return start + direction * np.minimum(walked, longest)
            # The path cannot cross the circle sooner than this. The least step ends the walk.
            walked += goes_on * np.maximum(np.abs(outside), self.radii / 8)


def _reach(path: Polyline, move: Array | float, error: Array | float) -> Array:
    reach = _REACH_PER_MOVE * move + _REACH_PER_ERROR * np.abs(error)
    return np.minimum(reach, _MAX_REACH * path.length if path.closed else path.length)
