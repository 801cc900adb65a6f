"""A drive in numbers. A new metric is a function here, and an entry in METRICS."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.analysis.tracking import Tracking
from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.evaluation.goals import GoalResult
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.solids import (
    has_routes,
    has_solids,
    is_moving_obstacle,
    least_gap,
    least_moving_gap,
)
from vehicle_sim.evaluation.task import Task
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.contacts import Contact

# What a metric can need, in the words of the message that says it is missing.
_PATH, _GOALS = 'a path; give --path', 'goals; give --goal'
_SOLIDS = 'a map or obstacles; set world.map'
_ROUTES = 'an obstacle that moves; set world.obstacles.NAME.route'

# Laps are rounded to these, or progress that is summed over laps could miss a whole number.
_LAP_DECIMALS = 11


@dataclass(frozen=True, eq=False)
class Drive:
    """What metrics are computed from.

    Attributes:
        motion: Of one vehicle, or of a batch.
        task: What it had to do.
        tracking: Where it was along the task's path, if there is one.
        goals: How the task's goals went, for each vehicle.
    """

    motion: Motion
    task: Task
    tracking: Tracking | None
    goals: Sequence[list[GoalResult]]

    def first_rows(self, count: int) -> 'Drive':
        """One vehicle's drive, cut off after so many rows."""
        tracking = self.tracking
        if tracking:
            error, progress, length = tracking
            tracking = Tracking(error[:count], progress[:count], length)
        return replace(self, motion=self.motion.first_rows(count), tracking=tracking)

    @cached_property
    def periods(self) -> Array:
        """The seconds from each row to the next."""
        return np.diff(self.motion.time)

    @property
    def duration(self) -> float:
        """In seconds."""
        return float(self.periods.sum())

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


def _count_contacts(drive: Drive, counts: Callable[[Contact], bool]) -> Numbers:
    motion = drive.motion
    vehicles = [contact.batch_index or 0 for contact in motion.contacts if counts(contact)]
    found = np.bincount(np.array(vehicles, dtype=int), minlength=motion.x[..., 0].size)
    is_logged = np.isfinite(motion.collided[..., 0])
    return np.where(is_logged, found.reshape(is_logged.shape), math.nan)


def _collisions(drive: Drive) -> Numbers:
    return _count_contacts(drive, lambda contact: contact.drove_into)


def _times_hit(drive: Drive) -> Numbers:
    # Only a simulation knows who was moving.
    return _count_contacts(drive, lambda c: c.was_hit) if drive.motion.run else math.nan


def _clearance(drive: Drive, to_moving: bool) -> Numbers:
    config = drive.motion.config

    def counts(contact: Contact) -> bool:
        return contact.drove_into and is_moving_obstacle(contact.other, config) == to_moving

    gap = least_moving_gap(drive.motion) if to_moving else least_gap(drive.motion)
    # A vehicle is stopped a hair short of what it hits, which counts as no clearance.
    return np.where((_count_contacts(drive, counts) > 0) & np.isfinite(gap), 0.0, gap)


def _goals_reached(drive: Drive) -> Numbers:
    counts = [sum(goal.reached for goal in goals) for goals in drive.goals]
    return np.reshape(counts, drive.motion.x.shape[:-1])


def _max_goal_error(drive: Drive) -> Numbers:
    errors = [max(goal.error or 0.0 for goal in goals) for goals in drive.goals]
    return np.reshape(errors, drive.motion.x.shape[:-1])


def _peak(values: Array) -> Numbers:
    return np.abs(values).max(axis=-1)


class Metric(NamedTuple):
    """How one metric is found.

    Attributes:
        unit: Its unit, or '' for a count or a ratio.
        compute: Gives its value, or one for each vehicle of a batch. It is not finite if unknown.
        needs: What it cannot be measured without, or ''.
        better: 'lower' or 'higher', or '' if that depends on what is wanted.
        only_worsens: Whether a longer drive can only make it worse, as with a maximum. Then there
            is a first moment at which it misses a limit.
        kind: The type of its value.
    """

    unit: str
    compute: Callable[[Drive], Numbers]
    needs: str = ''
    better: str = 'lower'
    only_worsens: bool = False
    kind: type = float


METRICS = {
    'duration': Metric('s', lambda drive: drive.duration),
    'distance': Metric('m', lambda drive: drive.motion.distance, better=''),
    'laps': Metric('', lambda drive: drive.laps[..., -1], _PATH, better='higher'),
    'lap_time': Metric('s', _fastest_lap, _PATH),
    'max_cross_track_error': Metric('m', lambda d: _peak(d.errors), _PATH, only_worsens=True),
    'rms_cross_track_error': Metric('m', _rms_error, _PATH),
    'goals_reached': Metric('', _goals_reached, _GOALS, better='higher', kind=int),
    'max_goal_error': Metric('m', _max_goal_error, _GOALS),
    'mean_speed': Metric('m/s', lambda d: d.per_second(d.motion.distance), better=''),
    'max_speed': Metric('m/s', lambda d: _peak(d.motion.speed), better='', only_worsens=True),
    'max_lateral_acceleration': Metric(
        'm/s²', lambda drive: _peak(drive.motion.lateral_acceleration), only_worsens=True
    ),
    'rms_steering_rate': Metric('rad/s', _rms_steering_rate),
    'collisions': Metric('', _collisions, only_worsens=True, kind=int),
    'times_hit': Metric('', _times_hit, only_worsens=True, kind=int),
    'min_clearance': Metric(
        'm', partial(_clearance, to_moving=False), _SOLIDS, 'higher', only_worsens=True
    ),
    'min_moving_clearance': Metric(
        'm', partial(_clearance, to_moving=True), _ROUTES, 'higher', only_worsens=True
    ),
}


class Metrics(dict[str, Any]):
    """Each metric by name, also as an attribute. What could not be measured is None.

    For a batch each is an array with a value per vehicle, and NaN in place of None.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f'{name} is not a metric')
        return self[name]


def measurable_in(task: Task, config: Config | None) -> set[str]:
    """Those of the metrics' needs that this task and this config meet."""
    met = {
        _PATH: task.path,
        _GOALS: task.goals,
        _SOLIDS: has_solids(config),
        _ROUTES: has_routes(config),
    }
    return {need for need, is_met in met.items() if is_met}


def measure(drive: Drive) -> Metrics:
    """All metrics of a drive, or of a batch."""
    metrics = Metrics()
    # An event may bring obstacles into an empty world, so clearances are always looked for.
    measurable = {'', _SOLIDS, _ROUTES, *measurable_in(drive.task, None)}
    for name, metric in METRICS.items():
        value = metric.compute(drive) if metric.needs in measurable else math.nan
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
