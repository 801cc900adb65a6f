"""A path to follow, as straight segments, and the place on it that is nearest to a point."""

import math
import os
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError

# Points of the plane, as x + iy.
Points = NDArray[np.complex128]
Indices = NDArray[np.intp]

MAX_COORDINATE = 1e9
_SAME_POINT = 1e-9
# Shares of the length. Ends this near are one point, as a rounded file has them.
_SAME_END = 1e-6
# A recorded lap stops this near to its start, short of it or past it.
_RECORDED_GAP = 0.01
# A lap that leaves out its last segment has a gap of one spacing. A few corners may well be open.
_FEWEST_CORNERS = 6
_SEGMENT_GAP = 0.25
_SPACINGS_IN_GAP = 1.5
# The ends of a way out and back are near too, but head apart.
_SHARPEST_JOINT = math.radians(135)
_SHARPEST_CLOSING_CORNER = math.radians(91)
# Of places that are equally near, the one that continues the motion wins.
_COST_OF_A_JUMP = 1e-6


class Polyline:
    """(x, y) points in meters, which also serves as an array of them.

    It is closed if it plainly is a lap, unless `closed` says otherwise. The last point of a closed
    one is its first. `speeds` holds a planned speed for each point, where there are any.
    """

    def __init__(
        self, points: ArrayLike, closed: bool | None = None, speeds: ArrayLike | None = None
    ) -> None:
        given = _as_points(points)
        kept = np.flatnonzero(np.abs(np.diff(given, prepend=np.inf)) > _SAME_POINT)
        if len(kept) < 2:
            raise UserError('a path needs two different points')
        self.closed = _is_lap(given[kept]) if closed is None else bool(closed)
        if self.closed:
            kept = np.append(kept[: _points_in_lap(given[kept])], kept[0])
        corners = given[kept]
        self.points: Array = np.column_stack([corners.real, corners.imag])
        self.speeds = None if speeds is None else np.asarray(speeds, dtype=float)[kept]
        self.starts = corners[:-1]
        self._lengths = np.abs(np.diff(corners))
        self.directions = np.diff(corners) / self._lengths
        self._unturn = self.directions.conj()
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

    def locate(self, point: complex, near: float, reach: float) -> tuple[float, float]:
        """The progress and cross-track error of the nearest place within `reach` of `near`."""
        first, last = self.segments_at(np.array([near - reach, near + reach]))
        progress, error = self.project(np.array(point), np.arange(first, last + 1))
        best = np.argmin(np.abs(error) + _COST_OF_A_JUMP * np.abs(progress - near))
        return float(progress[best]), float(error[best])

    def locate_all(self, points: Points, near: Array, reach: Array) -> tuple[Array, Array]:
        """As `locate`, for many points at once."""
        first = self.segments_at(near - reach)
        counts = self.segments_at(near + reach) - first + 1
        # The candidate segments of all points lie end to end in one array.
        ends = counts.cumsum()
        offsets = ends - counts
        segments = np.arange(ends[-1]) + (first - offsets).repeat(counts)
        progress, error = self.project(points.repeat(counts), segments)
        cost = np.abs(error) + _COST_OF_A_JUMP * np.abs(progress - near.repeat(counts))
        least = np.flatnonzero(cost == np.minimum.reduceat(cost, offsets).repeat(counts))
        best = least[least.searchsorted(offsets)]
        return progress[best], error[best]

    def project(self, points: Points, segments: Indices) -> tuple[Array, Array]:
        """The progress and the signed distance of each point's nearest place on its segment."""
        laps = segments // len(self.starts)
        segments = segments - laps * len(self.starts)
        local = (points - self.starts[segments]) * self._unturn[segments]
        along = np.minimum(np.maximum(local.real, 0), self._lengths[segments])
        miss = np.sqrt((local.real - along) ** 2 + local.imag**2)
        return laps * self.length + self.distances[segments] + along, np.copysign(miss, local.imag)

    def segments_at(self, progress: Array) -> Indices:
        """On a closed path the segments' numbers count on through the laps."""
        if not self.closed:
            return np.maximum(self.distances.searchsorted(progress, 'right') - 1, 0)
        laps = np.floor(progress / self.length)
        within = self.distances.searchsorted(progress - laps * self.length, 'right') - 1
        return laps.astype(np.intp) * len(self.starts) + within

    @cached_property
    def half_turns(self) -> Array:
        """How far from each segment the path has turned by 180°, and so could meet itself."""
        bends = np.abs(np.angle(self.directions / np.roll(self.directions, 1)))
        if not self.closed:
            bends[0] = 0.0
        # With a lap before and a lap after. A corner is at the start of its segment.
        turned, count = np.tile(bends, 3).cumsum(), len(bends)
        places = np.concatenate([self.distances + lap * self.length for lap in (-1, 0, 1)])
        own = turned[count : 2 * count]
        ahead = np.minimum(turned.searchsorted(own + math.pi), 3 * count - 1)
        behind = turned.searchsorted(own - math.pi)
        room = np.minimum(places[ahead] - self.distances, self.distances - places[behind])
        return np.maximum(room, self._lengths)


def as_polyline(path: ArrayLike, closed: bool | None = None) -> Polyline:
    if not isinstance(path, Polyline):
        return Polyline(path, closed)
    if closed is None or closed == path.closed:
        return path
    return Polyline(path.points, closed, path.speeds)


def _as_points(points: ArrayLike) -> Points:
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


def _is_lap(corners: Points) -> bool:
    steps, closing = np.diff(corners), corners[0] - corners[-1]
    lengths = np.abs(steps)
    gap = abs(closing) / lengths.sum()
    if gap < _SAME_END:
        return True
    if gap <= _RECORDED_GAP:
        leaving, arriving = _end_headings(corners)
        return bool(abs(np.angle(leaving / arriving)) <= _SHARPEST_JOINT)
    spacing = max(np.median(lengths), lengths[0], lengths[-1])
    bends = np.abs(np.angle([closing / steps[-1], steps[0] / closing]))
    return bool(
        len(corners) >= _FEWEST_CORNERS
        and gap <= _SEGMENT_GAP
        and abs(closing) <= _SPACINGS_IN_GAP * spacing
        and bends.max() <= _SHARPEST_CLOSING_CORNER
    )


def _end_headings(corners: Points) -> tuple[complex, complex]:
    """Over a stretch at each end, since a recording jitters where the vehicle stood."""
    stretch = _RECORDED_GAP * np.abs(np.diff(corners)).sum()

    def away(points: Points) -> complex:
        return points[max(int(np.argmax(np.abs(points - points[0]) > stretch)), 1)] - points[0]

    return away(corners), -away(corners[::-1])


def _points_in_lap(corners: Points) -> int:
    """How many come before the path is back at its start, or runs on past it."""
    to_end = np.abs(np.diff(corners, append=corners[-1]))[::-1].cumsum()[::-1]
    length, (leaving, arriving) = to_end[0], _end_headings(corners)
    offsets = corners - corners[0]
    back = np.abs(offsets) < _SAME_END * length
    if abs(np.angle(leaving / arriving)) < math.pi / 4:
        back |= ((offsets / leaving).real > 0) & (np.abs(offsets) <= _RECORDED_GAP * length)
    back &= to_end <= 2 * _RECORDED_GAP * length
    return max(int(np.argmax(back)), 2) if back[-1] else len(corners)
