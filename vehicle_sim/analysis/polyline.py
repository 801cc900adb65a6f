"""A path to follow, as straight segments, and the place on it that is nearest to a point.

Points of the plane are complex numbers, x + iy. A place on the path is given by its progress: the
distance along the path from its first point. On a closed path, progress counts on through laps.
"""

import math
import os
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vehicle_sim.arrays import Array, Complexes, Integers
from vehicle_sim.errors import UserError
from vehicle_sim.formats.closure import count_points_in_lap, is_lap

# No coordinate may be larger than this, in meters.
MAX_COORDINATE = 1e9
# Consecutive points within this many meters of each other count as one.
_SAME_POINT = 1e-9
# A cusp is where the path turns back. This is the largest `cusp_tolerance`, in meters.
_CUSP_TOLERANCE = 0.5

# At a cusp, the straight line from a place before it to a place after it is shorter than this
# share of the way along the path. That holds for corners sharper than 106°.
_CUSP_CHORD_SHARE = 0.6
# Cusps are looked for at these shares of `cusp_tolerance`, so that a short leg is found too.
_CUSP_SCALES = 1, 1 / 4, 1 / 16, 1 / 64
# Of two places that are equally near a point, this makes the one nearer the expected place win.
_COST_PER_METER_OF_JUMP = 1e-6
# The legs into and out of a cusp are about equally near, so the expected place counts for more.
_COST_PER_METER_OF_JUMP_AT_CUSPS = 0.1
# The most pairs of a point and a segment that are compared at once, which bounds the memory.
_MAX_PAIRS_AT_ONCE = 1 << 18


class Polyline:
    """A path of straight segments, which also serves as an array of its (x, y) points.

    Args:
        points: (x, y) pairs in meters. A point that repeats the one before it is dropped.
        closed: Whether the path is a lap. By default it is if it returns to its start.
        speeds: A planned speed for each point, in m/s.

    Attributes:
        points: The (x, y) pairs. The last point of a closed path is its first.
        corners: The same points as x + iy.
        length: In meters.
        starts: Each segment's first point.
        directions: Each segment's direction, as a complex number of length 1.
        distances: The progress at each segment's first point, in meters.

    Raises:
        UserError: If there are fewer than two different points, or any is not finite.
    """

    def __init__(
        self, points: ArrayLike, closed: bool | None = None, speeds: ArrayLike | None = None
    ) -> None:
        given = _as_complex(points)
        kept = np.flatnonzero(np.abs(np.diff(given, prepend=np.inf)) > _SAME_POINT)
        if len(kept) < 2:
            raise UserError('a path needs two different points')
        self.closed = is_lap(given[kept]) if closed is None else bool(closed)
        if self.closed:
            kept = np.append(kept[: count_points_in_lap(given[kept])], kept[0])
        self.corners = corners = given[kept]
        self.points: Array = np.column_stack([corners.real, corners.imag])
        self.speeds = None if speeds is None else np.asarray(speeds, dtype=float)[kept]
        self.starts = corners[:-1]
        self._lengths = np.abs(np.diff(corners))
        self.directions = np.diff(corners) / self._lengths
        self._to_segment_frame = self.directions.conj()
        self.distances = np.cumsum(self._lengths) - self._lengths
        self.length = float(self.distances[-1] + self._lengths[-1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.points, dtype=dtype)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> Any:
        return self.points[index]

    def __repr__(self) -> str:
        kind = 'closed' if self.closed else 'open'
        return f'<{kind} path of {len(self)} points and {self.length:.6g} m>'

    def point_at(self, progress: Array) -> Complexes:
        """The point at each progress. An open path gives its ends for places beyond them."""
        progress = progress % self.length if self.closed else np.clip(progress, 0, self.length)
        segments = self.distances.searchsorted(progress, 'right') - 1
        along = progress - self.distances[segments]
        return self.starts[segments] + along * self.directions[segments]

    def nearest_places(
        self,
        points: Complexes,
        expected: Array,
        window: tuple[Array, Array],
        motion: Complexes | None = None,
    ) -> tuple[Array, Array]:
        """Find the nearest place to each point, on the segments within a window of progress.

        Args:
            points: The points to place.
            expected: The progress to prefer among places that are equally near, for each point.
            window: The lowest and the highest progress to look at, for each point.
            motion: The direction in which each point moves. If it is given, a segment that runs
                against it counts as `cusp_tolerance` further away.

        Returns:
            The progress, and the distance to that place, positive for a point left of the path.
        """
        first, last = self.segments_at(np.array(window))
        counts = last - first + 1
        # The candidate segments of all points lie end to end in one array.
        ends = counts.cumsum()
        if ends[-1] > _MAX_PAIRS_AT_ONCE and len(points) > 1:
            halves = [
                self.nearest_places(
                    points[half],
                    expected[half],
                    (window[0][half], window[1][half]),
                    None if motion is None else motion[half],
                )
                for half in np.array_split(np.arange(len(points)), 2)
            ]
            progress, error = np.concatenate(halves, axis=1)
            return progress, error
        offsets = ends - counts
        segments = np.arange(ends[-1]) + (first - offsets).repeat(counts)
        progress, error = self.project(points.repeat(counts), segments)
        jump = np.abs(progress - expected.repeat(counts))
        if motion is None:
            cost = np.abs(error) + _COST_PER_METER_OF_JUMP * jump
        else:
            cost = np.abs(error) + _COST_PER_METER_OF_JUMP_AT_CUSPS * jump
            along = motion.repeat(counts) * self._to_segment_frame[segments % len(self.starts)]
            cost += self.cusp_tolerance * (along.real < 0)
        (cheapest,) = (cost == np.minimum.reduceat(cost, offsets).repeat(counts)).nonzero()
        best = cheapest[cheapest.searchsorted(offsets)]
        return progress[best], error[best]

    def project(self, points: Complexes, segments: Integers) -> tuple[Array, Array]:
        """The progress and the signed distance of each point's nearest place on its segment."""
        laps, segments = np.divmod(segments, len(self.starts))
        local = (points - self.starts[segments]) * self._to_segment_frame[segments]
        along = np.minimum(np.maximum(local.real, 0), self._lengths[segments])
        miss = np.sqrt((local.real - along) ** 2 + local.imag**2)
        return laps * self.length + self.distances[segments] + along, np.copysign(miss, local.imag)

    def segments_at(self, progress: Array) -> Integers:
        """The number of the segment at each progress. On a closed path it counts on with laps."""
        if not self.closed:
            return np.maximum(self.distances.searchsorted(progress, 'right') - 1, 0)
        laps = np.floor(progress / self.length)
        within = self.distances.searchsorted(progress - laps * self.length, 'right') - 1
        return laps.astype(np.intp) * len(self.starts) + within

    @cached_property
    def cusp_tolerance(self) -> float:
        """How far before a cusp a vehicle may turn back, in meters. It is less on a small path."""
        return min(_CUSP_TOLERANCE, math.hypot(*np.ptp(self.points, axis=0)) / 4)

    @cached_property
    def cusps(self) -> Array:
        """The progress of each point at which the path turns back, as where a car reverses."""
        is_cusp = np.zeros(len(self.starts), dtype=bool)
        for scale in _CUSP_SCALES:
            span = scale * self.cusp_tolerance
            before, after = self.distances - span, self.distances + span
            if not self.closed:
                before, after = np.maximum(before, 0), np.minimum(after, self.length)
            chord = np.abs(self.point_at(after) - self.point_at(before))
            is_cusp |= chord < _CUSP_CHORD_SHARE * (after - before)
        return self.distances[is_cusp]

    def distance_to_cusp(self, progress: Array) -> Array:
        """How far along the path the nearest cusp is from each place, in either direction."""
        cusps, ends = self.cusps, (-math.inf, math.inf)
        if self.closed and len(cusps):
            progress = progress % self.length
            ends = cusps[-1] - self.length, cusps[0] + self.length
        cusps = np.concatenate([ends[:1], cusps, ends[1:]])
        following = np.minimum(cusps.searchsorted(progress, 'right'), len(cusps) - 1)
        return np.minimum(cusps[following] - progress, progress - cusps[following - 1])

    @cached_property
    def half_turn_distances(self) -> Array:
        """For each segment, the distance along the path in which its turns add up to 180°.

        Only beyond that could the path meet itself. The nearer of ahead and behind counts. The
        result is raised to the segment's length, and then limited to half the path's length.
        """
        turns = np.abs(np.angle(self.directions / np.roll(self.directions, 1)))
        if not self.closed:
            turns[0] = 0.0
        # A lap is added before and after. Each turn is at the start of its segment.
        turned, count = np.tile(turns, 3).cumsum(), len(turns)
        places = np.concatenate([self.distances + lap * self.length for lap in (-1, 0, 1)])
        own = turned[count : 2 * count]
        ahead = np.minimum(turned.searchsorted(own + math.pi), 3 * count - 1)
        behind = turned.searchsorted(own - math.pi)
        nearer = np.minimum(places[ahead] - self.distances, self.distances - places[behind])
        return np.minimum(np.maximum(nearer, self._lengths), self.length / 2)


def as_polyline(path: ArrayLike, closed: bool | None = None) -> Polyline:
    """Make a Polyline of (x, y) points. A Polyline is returned as is, unless `closed` differs."""
    if not isinstance(path, Polyline):
        return Polyline(path, closed)
    if closed is None or closed == path.closed:
        return path
    return Polyline(path.points, closed, path.speeds)


def _as_complex(points: ArrayLike) -> Complexes:
    if isinstance(points, str | os.PathLike):
        raise UserError(f'a path is a list of (x, y) points; read {points} with load_path')
    try:
        xy = np.asarray(points, dtype=float)
    except (TypeError, ValueError):
        xy = np.empty(0)
    if xy.ndim != 2 or xy.shape[1] != 2 or not (np.abs(xy) <= MAX_COORDINATE).all():
        raise UserError(
            f'a path must be a list of finite (x, y) points, within ±{MAX_COORDINATE:g} m'
        )
    return xy[:, 0] + 1j * xy[:, 1]
