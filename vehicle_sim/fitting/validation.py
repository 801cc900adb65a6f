"""Testing a fit by free runs over driving that it did not see, and the reasons for its verdict."""

import math
from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.derivation import with_changes
from vehicle_sim.fitting.planning import MIN_YAW_RATE
from vehicle_sim.fitting.preparation import STANDSTILL, Stretch, joined
from vehicle_sim.fitting.replay import Feed, free_run
from vehicle_sim.fitting.starting import KINEMATIC, traits_of
from vehicle_sim.logs.channels import POSE
from vehicle_sim.logs.signals import COMPARISON_SMOOTHING, rms, smoothed
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.simulation.run import slip_angle

# In seconds: after how much driving the position is compared.
POSITION_HORIZON = 5.0
# A miss is a run's RMS error as a share of the channel. A good fit misses at most the first share,
# and a fit that misses more than the second has failed.
MAX_GOOD_MISS = 0.3
MAX_MISS = 0.7
# A miss is worse than another if it is this many times as large ...
WORSE_FACTOR = 1.25
# ... and noticeably or clearly so if it is also larger by this much.
NOTICEABLE_MISS = 0.005
NEGLIGIBLE_MISS = 0.05
# The driving is one circle if a constant curvature explains all but this share of the yaw rate.
MIN_VARIED_TURNING = 0.1
# No vehicle has values outside these ranges, in SI units.
POSSIBLE_VALUES = {
    'vehicle.wheelbase': (0.05, 20.0),
    'vehicle.track_width': (0.05, 10.0),
    'vehicle.wheel_radius': (0.005, 2.5),
    'vehicle.skid_factor': (0.7, 5.0),
    'tires.front.friction': (0.05, 3.5),
    'tires.rear.friction': (0.05, 3.5),
}

# These channels decide where the vehicle goes.
_DECISIVE = ('yaw_rate', 'vx')
_LIMITS_OF_WHEELS = ('drive.max_wheel_speed', 'drive.max_acceleration', 'drive.max_deceleration')
_SIZES = ('vehicle.wheelbase', 'vehicle.track_width', 'vehicle.wheel_radius')


@dataclass(frozen=True, eq=False)
class Validation:
    """Free runs over unseen driving. Runs and errors are by channel, in SI units.

    Attributes:
        source: Which driving it is, in words.
        runs: How many runs there are: one, unless the log has gaps.
        time: The time of each row, with the gaps closed.
        measured: The log, with NaN where the vehicle stands.
        before: The run with the starting values.
        after: The run with the fitted values.
        rmse: The RMS error of the fitted vehicle.
        rmse_before: That with the starting values.
        rmse_at_measured_speed: That of a fitted car whose speed is commanded, when it is fed its
            measured speed instead.
        rmse_kinematic: That of a car's unfitted kinematic model, with ideal actuators, fed
            measurements where there are any.
        position_error_before: The RMS distance from the logged pose after POSITION_HORIZON, with
            the starting values. None if the log has no pose.
        position_error: The same with the fitted values.
    """

    source: str
    runs: int
    time: Array = field(repr=False)
    measured: dict[str, Array] = field(repr=False)
    before: dict[str, Array] = field(repr=False)
    after: dict[str, Array] = field(repr=False)
    rmse: dict[str, float]
    rmse_before: dict[str, float]
    rmse_at_measured_speed: dict[str, float]
    rmse_kinematic: dict[str, float]
    position_error_before: float | None
    position_error: float | None

    @property
    def seconds(self) -> float:
        """How long the unseen driving lasts."""
        return float(self.time[-1] - self.time[0])

    @cached_property
    def decisive_misses(self) -> dict[str, float]:
        """The fitted vehicle's miss of each channel that decides where it goes."""
        return {name: self.miss(self.after, name) for name in _DECISIVE if name in self.after}

    def miss(self, run: dict[str, Array], channel: str) -> float:
        """Return a run's error as a share of the channel, without the noise of the sensor."""
        measured = self.measured[channel]
        rows = COMPARISON_SMOOTHING / (self.time[1] - self.time[0])
        error = smoothed(np.nan_to_num(run[channel] - measured), rows)
        size = smoothed(np.nan_to_num(measured), rows)
        return rms(error) / max(rms(size), MIN_YAW_RATE if channel == 'yaw_rate' else 1e-9)


def run_validation(
    before: Config, after: Config, stretches: list[Stretch], source: str
) -> Validation:
    """Run the vehicle as it was before and after the fit through the unseen stretches."""
    columns, steered = stretches[0].columns, traits_of(after.model).steered
    feed = Feed.commands_of(columns)
    measured = _measured(after, feed, stretches)
    kinematic, at_measured_speed = {}, {}
    if steered:
        ideal = with_changes(before, {'model': KINEMATIC, **Feed().ideal_actuators()})
        kinematic = free_run(ideal, Feed.measurements_of(columns), stretches, ['yaw_rate'])
        if feed.drive_commanded and 'vx' in columns:
            paced = feed._replace(drive_commanded=False)
            at_measured_speed = free_run(after, paced, stretches, ['yaw_rate'])
    old, new = (free_run(each, feed, stretches, [*measured, *POSE]) for each in (before, after))
    misses = [_position_error([run.pop(name) for name in POSE], stretches) for run in (old, new)]
    time = stretches[0]['time'][0] + np.arange(sum(map(len, stretches))) * stretches[0].period

    def rmse_of(run: dict[str, Array]) -> dict[str, float]:
        return {name: rms(values - measured[name]) for name, values in run.items()}

    errors = rmse_of(new), rmse_of(old), rmse_of(at_measured_speed), rmse_of(kinematic)
    return Validation(source, len(stretches), time, measured, old, new, *errors, *misses)


def is_clearly_worse(miss: float, other: float) -> bool:
    """Whether one miss is clearly larger than another."""
    return miss > max(WORSE_FACTOR * other, other + NEGLIGIBLE_MISS)


def objections(validation: Validation) -> tuple[list[str], list[str]]:
    """Return the reasons for which the runs fail the fit, and those for which they doubt it."""
    failures: list[str] = []
    doubts: list[str] = []
    if rms(validation.measured['yaw_rate']) < MIN_YAW_RATE:
        doubts.append('the unseen driving has no turns, so it tests little; add --validate LOG')
    for name in validation.measured:
        before = validation.miss(validation.before, name)
        after = validation.miss(validation.after, name)
        is_decisive = name in _DECISIVE
        got_worse = (
            f'the unseen {name} is missed by {after:.1%}, and by {before:.1%} before the fit'
        )
        if is_clearly_worse(after, before):
            (failures if is_decisive else doubts).append(got_worse)
        elif is_decisive and after > MAX_GOOD_MISS:
            (failures if after > MAX_MISS else doubts).append(
                f'the unseen {name} is missed by {after:.0%}; check the channels and the model'
            )
        elif is_decisive and after > max(WORSE_FACTOR * before, before + NOTICEABLE_MISS):
            doubts.append(got_worse)
    return failures, doubts


def doubts_about_values(
    start: Config, config: Config, fitted: Set[str], guessed: list[str]
) -> list[str]:
    """Return a doubt about each fitted value that no vehicle has, and about important guesses.

    Args:
        start: The vehicle before the fit.
        config: The fitted vehicle.
        fitted: The parameters that were searched for.
        guessed: Those that the log does not determine, though it rules out their starting values.
    """
    doubts = []
    for name, (low, high) in POSSIBLE_VALUES.items():
        if name in fitted and not low <= config[name] <= high:
            value = f'{config[name]:.3g} {PARAMETERS[name].unit}'.strip()
            doubts.append(f'no vehicle has a {name} of {value}; check the given values and units')
    important = (*_SIZES, *traits_of(config.model).tires)
    if names := [name for name in important if name in guessed]:
        doubts.append(f'the log gives only a guess at {", ".join(names)}')
    knows_track = 'vehicle.track_width' in {*start.given, *fitted}
    limits = [name for name in _LIMITS_OF_WHEELS if name in fitted]
    if limits and not (knows_track or traits_of(config.model).steered):
        doubts.append(
            f"{limits[0]} acts on each wheel, and so depends on the robot's track, which this log "
            'cannot tell; give vehicle.track_width'
        )
    return doubts


def doubts_about_driving(stretches: list[Stretch]) -> list[str]:
    """Return a doubt if the fitted driving is one circle, which any number of vehicles match."""
    rows = COMPARISON_SMOOTHING / stretches[0].period
    speed, turning = (smoothed(joined(stretches, name), rows) for name in ('speed', 'yaw_rate'))
    curvature = speed @ turning / (speed @ speed or math.inf)
    is_one_circle = rms(turning - curvature * speed) < MIN_VARIED_TURNING * rms(turning)
    if not is_one_circle or rms(turning) < MIN_YAW_RATE:
        return []
    return [
        'the fitted driving is one steady circle, which cannot tell a size or a gain from an '
        'offset; drive straight and turn both ways'
    ]


def _measured(config: Config, feed: Feed, stretches: list[Stretch]) -> dict[str, Array]:
    """The channels to compare, with NaN where the vehicle stands and is not commanded to move."""
    columns = stretches[0].columns
    compared = ['yaw_rate', 'slip_angle', 'vy', 'ay']
    if feed.drive_commanded or not traits_of(config.model).steered:
        compared.append('vx')
    if feed.steering_commanded:
        compared.append('steering_angle')
    found = {name: joined(stretches, name) for name in compared if name in columns}
    in_motion = driven = np.concatenate([stretch.moving for stretch in stretches])
    if 'speed_command' in columns:
        driven = in_motion | (np.abs(joined(stretches, 'speed_command')) > STANDSTILL)
    if 'vy' in found and 'slip_angle' not in found and 'vx' in columns:
        motion = joined(stretches, 'vx'), found['vy'], found['yaw_rate']
        found['slip_angle'] = slip_angle(make_model(config), *motion)
    found = {
        name: np.where(in_motion if name == 'slip_angle' else driven, found[name], np.nan)
        for name in compared
        if name in found
    }
    return {name: values for name, values in found.items() if np.isfinite(values).any()}


def _position_error(pose: list[Array], stretches: list[Stretch]) -> float | None:
    """The RMS miss after POSITION_HORIZON, from the measured pose at every moment of driving."""
    if not stretches[0].columns.keys() >= set(POSE):
        return None
    ahead = round(POSITION_HORIZON / stretches[0].period)

    def travel(x: Array, y: Array, yaw: Array) -> Array:
        place = x + 1j * y
        return (place[ahead:] - place[:-ahead]) * np.exp(-1j * yaw[:-ahead])

    misses = travel(*pose) - travel(*(joined(stretches, name) for name in POSE))
    starts = np.concatenate([s.moving & (np.arange(len(s)) < len(s) - ahead) for s in stretches])
    misses = np.abs(misses[starts[:-ahead]])
    return rms(misses) if np.isfinite(misses).any() else None
