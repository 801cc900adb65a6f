"""A drive in numbers."""

import math
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.analysis.tracking import Tracking, track_positions
from vehicle_sim.arrays import Array
from vehicle_sim.evaluation.motion import Motion

# Slower than this, in m/s, a vehicle stands.
STANDING_SPEED = 0.02
# A vehicle that stops this near to an open path's end has arrived: in m, within shares of the
# path's length. Nav2's default goal tolerance is 0.25 m.
_ARRIVAL = 0.5
_ARRIVAL_SHARES = 0.005, 0.1
# Of a lap. Progress that is summed over laps may miss a whole number by its rounding.
_ROUNDING = 1e-12


class Metric(NamedTuple):
    unit: str
    # What it is measured against: 'path', 'world' or nothing.
    needs: str = ''


METRICS = {
    'duration': Metric('s'),
    'distance': Metric('m'),
    'laps': Metric('', 'path'),
    'lap_time': Metric('s', 'path'),
    'max_cross_track_error': Metric('m', 'path'),
    'rms_cross_track_error': Metric('m', 'path'),
    'mean_speed': Metric('m/s'),
    'max_speed': Metric('m/s'),
    'max_lateral_acceleration': Metric('m/s²'),
    'rms_steering_rate': Metric('rad/s'),
    'collisions': Metric(''),
    'min_clearance': Metric('m', 'world'),
}


class Metrics(dict[str, Any]):
    """Each metric by name, also as an attribute. What could not be measured is None.

    For a batch each is an array with a value per vehicle, and NaN in place of None.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f'{name} is not a metric')
        return self[name]


def with_unit(name: str, value: float) -> str:
    return f'{figure(value)} {METRICS[name].unit}'.strip()


def figure(value: float) -> str:
    """Four significant digits, with no exponent where it can be helped."""
    return f'{value:.0f}' if 1e4 <= abs(value) < 1e9 else f'{round(value, 6) + 0:.4g}'


def arrival_distance(line: Polyline) -> float:
    least, most = (share * line.length for share in _ARRIVAL_SHARES)
    return min(max(_ARRIVAL, least), most)


def follow(motion: Motion, line: Polyline) -> Tracking:
    """As `track`, but a vehicle that stops at an open path's end, or crosses it, is at its end."""
    tracking = track_positions(motion.x, motion.y, motion.yaw, line)
    error, progress, length = tracking
    if not line.closed:
        at_end = progress >= length
        # The step that crosses the finish goes past the path, which is no error.
        *vehicles, rows = np.nonzero(at_end[..., 1:] & ~at_end[..., :-1])
        crossing = (*vehicles, rows + 1)
        beyond = motion.x[crossing] + 1j * motion.y[crossing] - line.starts[-1]
        error[crossing] = (beyond / line.directions[-1]).imag
        near = np.hypot(length - progress, error) <= arrival_distance(line)
        stands = np.abs(motion.speed) < STANDING_SPEED
        progress[near & stands & (progress > progress[..., :1])] = length
    return tracking


def measure(motion: Motion, line: Polyline | None, tracking: Tracking | None) -> Metrics:
    periods = np.diff(motion.time)
    duration = float(periods.sum())
    # Means are over time, since a log's rows may be unevenly spaced.
    per_second = 1 / duration if duration else math.nan
    distance = motion.distance()
    clearance = np.nan_to_num(motion.min_clearance(), nan=math.nan, posinf=math.nan)
    steering = (np.diff(motion.steering_angle) ** 2 / periods).sum(axis=-1)
    contacts = np.diff(motion.collided, prepend=0.0)
    values = {
        'duration': duration,
        'distance': distance,
        'mean_speed': distance * per_second,
        'max_speed': np.abs(motion.speed).max(axis=-1),
        'max_lateral_acceleration': np.abs(motion.lateral_acceleration).max(axis=-1),
        'rms_steering_rate': np.sqrt(steering * per_second),
        'collisions': np.maximum(contacts, 0).sum(axis=-1),
        # A vehicle is stopped a hair short of what it hits.
        'min_clearance': clearance * ~(motion.collided > 0).any(axis=-1),
    }
    if line and tracking:
        squares = tracking.cross_track_error**2
        integral = ((squares[..., 1:] + squares[..., :-1]) / 2 * periods).sum(axis=-1)
        values['max_cross_track_error'] = np.sqrt(squares.max(axis=-1))
        values['rms_cross_track_error'] = np.sqrt(integral * per_second)
        laps = _laps_so_far(tracking.progress, line)
        values['laps'] = laps[..., -1]
        values['lap_time'] = _fastest_laps(motion.time, laps)
    if motion.x.ndim == 2:
        vehicles = len(motion.x)
        return Metrics({name: np.full(vehicles, values.get(name, math.nan)) for name in METRICS})
    return Metrics({name: _plain(name, values.get(name, math.nan)) for name in METRICS})


def _laps_so_far(progress: Array, line: Polyline) -> Array:
    start = progress[..., :1]
    if line.closed:
        return (progress - start) / line.length + _ROUNDING * (progress > start)
    # An open path is one lap. A start just after its first point does not cut that short.
    whole = line.length - np.where(start <= arrival_distance(line), start, 0.0)
    return (np.maximum.accumulate(progress, axis=-1) - start) / whole


def _fastest_laps(time: Array, laps: Array) -> Array:
    furthest = np.atleast_2d(np.maximum.accumulate(laps, axis=-1))
    fastest = np.full(len(furthest), math.nan)
    for vehicle in np.flatnonzero(furthest[:, -1] >= 1):
        counts = furthest[vehicle]
        lines = np.arange(1, int(counts[-1]) + 1)
        after = counts.searchsorted(lines)
        share = (lines - counts[after - 1]) / (counts[after] - counts[after - 1])
        crossings = time[after - 1] + share * (time[after] - time[after - 1])
        fastest[vehicle] = np.diff(crossings, prepend=time[0]).min()
    return fastest.reshape(laps.shape[:-1])


def _plain(name: str, value: Any) -> float | None:
    if not np.isfinite(value):
        return None
    return int(value) if name == 'collisions' else float(value)
