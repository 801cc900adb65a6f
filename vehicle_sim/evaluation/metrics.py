"""A drive in numbers. A new metric is a function here, and an entry in METRICS."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.analysis.tracking import Tracking
from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.solids import least_gap
from vehicle_sim.evaluation.task import Task

# Laps are rounded to these, or progress that is summed over laps could miss a whole number.
_LAP_DECIMALS = 11


class Drive:
    """What metrics are computed from: a motion, its task, and where it was along the path."""

    def __init__(self, motion: Motion, task: Task, tracking: Tracking | None) -> None:
        self.motion, self.task, self.tracking = motion, task, tracking
        self.periods = np.diff(motion.time)
        self.duration = float(self.periods.sum())

    def per_second(self, total: Numbers) -> Numbers:
        """A total over the drive's duration. It is NaN for a drive of one row."""
        return total / self.duration if self.duration else total * math.nan

    @cached_property
    def errors(self) -> Array:
        """The cross-track error at each step, in meters."""
        assert self.tracking
        return self.tracking.cross_track_error

    @cached_property
    def laps(self) -> Array:
        """The laps that are done at each step."""
        assert self.tracking and self.task.path
        _, progress, length = self.tracking
        start = progress[..., :1]
        if self.task.path.closed:
            return np.round((progress - start) / length, _LAP_DECIMALS)
        # An open path is one lap. A start just after its first point does not cut that short.
        whole = length - np.where(start <= min(self.task.tolerance, length / 2), start, 0.0)
        return (np.maximum.accumulate(progress, axis=-1) - start) / whole


def _fastest_lap(drive: Drive) -> Array:
    time, furthest = drive.motion.time, np.atleast_2d(np.maximum.accumulate(drive.laps, axis=-1))
    fastest = np.full(len(furthest), math.nan)
    for vehicle in np.flatnonzero(furthest[:, -1] >= 1):
        laps = furthest[vehicle]
        whole_laps = np.arange(1, int(laps[-1]) + 1)
        after = laps.searchsorted(whole_laps)
        share = (whole_laps - laps[after - 1]) / (laps[after] - laps[after - 1])
        crossings = time[after - 1] + share * (time[after] - time[after - 1])
        fastest[vehicle] = np.diff(crossings, prepend=time[0]).min()
    return fastest.reshape(drive.laps.shape[:-1])


def _rms_error(drive: Drive) -> Numbers:
    # The mean is over time, since a log's rows may be unevenly spaced.
    squares = drive.errors**2
    integral = ((squares[..., 1:] + squares[..., :-1]) / 2 * drive.periods).sum(axis=-1)
    return np.sqrt(drive.per_second(integral))


def _rms_steering_rate(drive: Drive) -> Numbers:
    integral = (np.diff(drive.motion.steering_angle) ** 2 / drive.periods).sum(axis=-1)
    return np.sqrt(drive.per_second(integral))


def _collisions(drive: Drive) -> Numbers:
    return np.maximum(np.diff(drive.motion.collided, prepend=0.0), 0).sum(axis=-1)


def _min_clearance(drive: Drive) -> Numbers:
    # A vehicle is stopped a hair short of what it hits, which counts as no clearance.
    has_collided = (drive.motion.collided > 0).any(axis=-1)
    gap = least_gap(drive.motion)
    return np.where(has_collided & np.isfinite(gap), 0.0, gap)


def _peak(values: Array) -> Numbers:
    return np.abs(values).max(axis=-1)


class Metric(NamedTuple):
    """How one metric is found.

    Attributes:
        unit: Its unit, or '' for a count or a ratio.
        compute: Gives its value, or one for each vehicle of a batch. It is not finite if unknown.
        needs: What it is measured against: 'path', 'world', or '' for neither.
        kind: The type of its value.
    """

    unit: str
    compute: Callable[[Drive], Numbers]
    needs: str = ''
    kind: type = float


METRICS = {
    'duration': Metric('s', lambda drive: drive.duration),
    'distance': Metric('m', lambda drive: drive.motion.distance),
    'laps': Metric('', lambda drive: drive.laps[..., -1], 'path'),
    'lap_time': Metric('s', _fastest_lap, 'path'),
    'max_cross_track_error': Metric('m', lambda drive: _peak(drive.errors), 'path'),
    'rms_cross_track_error': Metric('m', _rms_error, 'path'),
    'mean_speed': Metric('m/s', lambda drive: drive.per_second(drive.motion.distance)),
    'max_speed': Metric('m/s', lambda drive: _peak(drive.motion.speed)),
    'max_lateral_acceleration': Metric('m/s²', lambda d: _peak(d.motion.lateral_acceleration)),
    'rms_steering_rate': Metric('rad/s', _rms_steering_rate),
    'collisions': Metric('', _collisions, kind=int),
    'min_clearance': Metric('m', _min_clearance, 'world'),
}


class Metrics(dict[str, Any]):
    """Each metric by name, also as an attribute. What could not be measured is None.

    For a batch each is an array with a value per vehicle, and NaN in place of None.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f'{name} is not a metric')
        return self[name]


def measure(drive: Drive) -> Metrics:
    """All metrics of a drive, or of a batch."""
    metrics = Metrics()
    for name, metric in METRICS.items():
        is_measurable = metric.needs != 'path' or drive.tracking
        value = metric.compute(drive) if is_measurable else math.nan
        if drive.motion.x.ndim == 2:
            metrics[name] = np.full(len(drive.motion.x), np.where(np.isinf(value), np.nan, value))
        else:
            metrics[name] = metric.kind(value) if np.isfinite(value) else None
    return metrics


def with_unit(name: str, value: float | None) -> str:
    """A value of the named metric as text, such as '0.25 m'."""
    return 'not measured' if value is None else f'{figure(value)} {METRICS[name].unit}'.strip()


def figure(value: float) -> str:
    """A number with four significant digits, and with no exponent where that can be helped."""
    # Adding zero turns -0 into 0.
    return f'{value:.0f}' if 1e4 <= abs(value) < 1e9 else f'{round(value, 6) + 0:.4g}'
