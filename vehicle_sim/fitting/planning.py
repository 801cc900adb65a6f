"""Planning a fit: which unknowns are fitted to which channels, and how each is searched for.

A fit has up to three stages. An actuator whose output is measured is fitted alone, and the chassis
is fed that measurement. So an error in one part does not leak into another, and each search is
small.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.fitting.preparation import FED_COLUMNS, SIDEWAYS, STANDSTILL, Stretch, joined
from vehicle_sim.fitting.replay import Feed
from vehicle_sim.fitting.starting import AXLES, STIFFNESSES, traits_of, typical_values
from vehicle_sim.logs.signals import COMPARISON_SMOOTHING, peak, smoothed
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import PARAMETERS, Config

# In steps. With a shorter lag, the cost would not change smoothly with the delay.
SHORTEST_TIME_CONSTANT = 0.25
# The share of the cost that a limit must explain to be kept, since a false one does harm.
MIN_GAIN_OF_LIMIT = 0.1
# The same for a refinement of the tires.
MIN_GAIN_OF_REFINEMENT = 0.03
# What tires do at their limit is not fitted if the log uses less than this share of their grip.
MIN_GRIP_USED = 0.25
# In rad/s. A gyro's errors can account for a smaller yaw rate.
MIN_YAW_RATE = 0.01
# The share of the driving that a sideways channel must cover to be used.
MIN_COVERAGE = 0.3
# The search for a limit must begin where it acts: at this share of the top value or the top rate.
SHARE_OF_TOP_VALUE = 0.97
SHARE_OF_TOP_RATE = 0.8
# In seconds: how long a servo might take from straight ahead to its widest angle.
SERVO_TRAVEL_TIME = 0.15
# Tires that change can show only in this many seconds of driving, whose speed and cornering
# correlate with time by no more than this.
MIN_DRIVING_FOR_DRIFT = 100
MAX_TREND = 0.4
# In seconds: a sensor's usual and longest lag, and the standstill that shows a gyro's offset.
USUAL_LAG = 0.2
MAX_LAG = 1.0
MIN_STANDSTILL = 1.0
# How far off zero each sensor usually is, in SI units. For vy, the angle by which it is askew.
USUAL_OFFSETS = {
    'steering_angle': 0.01,
    'yaw_rate': 0.005,
    'ay': 0.3,
    'vy': 0.01,
    'slip_angle': 0.01,
}

_ACTUATOR = ('delay', 'time_constant', 'gain', 'bias')
_FITTABLE = [
    name
    for name, declared in PARAMETERS.items()
    if declared.kind is float
    and name.startswith(('vehicle.', 'tires.', 'steering.', 'drive.', 'road_friction'))
    and name not in ('vehicle.length', 'vehicle.width', 'vehicle.radius', 'vehicle.axle_offset')
]


@dataclass(frozen=True)
class Unknown:
    """A parameter, or an error of a sensor such as `vy.lag`, that is searched for.

    The search works on a coordinate: the value over `scale`, or the value's logarithm.

    Attributes:
        name: Its dotted name.
        start: Its value before the fit, which it keeps if the log does not determine it.
        low: The least value that is searched.
        high: The greatest.
        scale: The value per unit of the coordinate, or 0 for a logarithmic coordinate.
        spread: The standard deviation of the coordinate before the log is seen.
        tolerance: The largest standard deviation of the coordinate that counts as determined.
        seed: The value at which the search begins, if not at `start`.
        scatter: How far around the seed's coordinate other beginnings are tried.
        maneuver: The driving that would determine it. With none, it goes unreported until found.
        must_gain: If it is optional, the share of the cost that it must explain to be kept.
        is_limit: It acts only where it is reached, and its start may be 0 for no limit.
    """

    name: str
    start: float
    low: float
    high: float
    scale: float = 0.0
    spread: float = 1.0
    tolerance: float = 0.1
    seed: float | None = None
    scatter: float = 0.0
    maneuver: str = ''
    must_gain: float = 0.0
    is_limit: bool = False

    def coordinate(self, value: float) -> float:
        """Return the coordinate of a value."""
        return value / self.scale if self.scale else math.log(max(value, self.low))

    def value(self, coordinate: Numbers) -> Numbers:
        """Return the value at a coordinate, or at each of an array, within its range."""
        value = coordinate * self.scale if self.scale else np.exp(coordinate)
        return np.clip(value, self.low, self.high)

    @property
    def first_guess(self) -> float:
        """The value at which the search begins."""
        return self.start if self.seed is None else self.seed

    @property
    def prior(self) -> float:
        """The coordinate to which a weak pull keeps it, if the log says nothing of it."""
        return self.coordinate(self.first_guess if self.is_limit else self.start)

    def bounds(self, period: float) -> tuple[float, float]:
        """Return the range of the coordinate, for steps of `period` seconds."""
        low = SHORTEST_TIME_CONSTANT * period if self.name.endswith('time_constant') else self.low
        return self.coordinate(low), self.coordinate(self.high)


STEERING_SCALE = Unknown('steering_angle.scale', 1.0, 0.2, 5.0, spread=0.15, tolerance=0)
GYRO_FILTER = Unknown('yaw_rate.filter', 0, 0, MAX_LAG, USUAL_LAG, tolerance=math.inf, seed=0.1)
# Tires change as they warm up. Each of these adds to the logarithm of its stiffness, times the
# share of the driving that is still to come.
_drift = partial(Unknown, start=0, low=-1, high=1, scale=0.1, spread=3, tolerance=math.inf)
DRIFTS = {name: _drift(f'{name}.drift', must_gain=MIN_GAIN_OF_REFINEMENT) for name in STIFFNESSES}


@dataclass
class Stage:
    """One search.

    Attributes:
        feed: Which inputs are the log's commands.
        outputs: The channels that are compared with the log.
        unknowns: What is searched for.
        actuator_only: An actuator is the same in every model, so the cheapest one can stand in.
    """

    feed: Feed
    outputs: tuple[str, ...]
    unknowns: list[Unknown]
    actuator_only: bool = False


@dataclass
class Planner:
    """Decides the stages of a fit.

    Attributes:
        config: The vehicle that the fit starts from.
        given: The values that the user set.
        stretches: The driving to fit to.
        fixed: The parameters that the user wants kept.
        freed: Those that the user wants fitted.
        skipped: Is filled with the parameters that this driving plainly cannot show.
    """

    config: Config
    given: Mapping[str, Any]
    stretches: list[Stretch]
    fixed: set[str]
    freed: set[str]
    skipped: list[Unknown] = field(default_factory=list)

    def stages(self) -> list[Stage]:
        """Return the stages in order, or raise a UserError if there is nothing to fit."""
        steered = traits_of(self.config.model).steered
        stages = [self._chassis(), *self._actuators()] if steered else self._differential_drive()
        planned = {each.name for stage in stages for each in stage.unknowns}
        for name in sorted(self.freed - planned):
            self._stage_for(name, stages).unknowns.append(_parameter(name, self.config))
        turning = peak(smoothed(joined(self.stretches, 'yaw_rate'), 10))
        if turning < MIN_YAW_RATE and steered:
            self.skipped += [each for each in stages.pop(0).unknowns if each.maneuver]
            if not stages:
                raise UserError(f'the log has no turns to fit to: {turning:.2g} rad/s at the most')
        stages = [s for s in stages if any(each.name in PARAMETERS for each in s.unknowns)]
        if not stages:
            raise NothingToFitError(
                'nothing is left to fit: every parameter that this log shows is fixed'
            )
        return stages

    def _has(self, channel: str) -> bool:
        return channel in self.stretches[0].columns

    def _chassis(self) -> Stage:
        """A car's turning. It includes the steering, if only its commands are logged."""
        has_tires = bool(traits_of(self.config.model).tires)
        feed = Feed.measurements_of(self.stretches[0].columns)
        names = self._tire_parameters() if has_tires else []
        if feed.steering_commanded:
            names += ['steering.delay', 'steering.time_constant', 'steering.bias']
            # A yaw rate command is turned into an angle with the wheelbase, which then cancels.
            if has_tires or not self._has('steering_command'):
                names.append('steering.gain')
            else:
                names += self._one_of('vehicle.wheelbase', 'steering.gain')
        elif not has_tires:
            names.append('vehicle.wheelbase')
        outputs = ['yaw_rate']
        for name in filter(self._has, SIDEWAYS if has_tires else ()):
            if np.isfinite(joined(self.stretches, name)).mean() > MIN_COVERAGE:
                outputs.append(name)
        inputs = filter(self._has, FED_COLUMNS if has_tires else ['steering_angle'])
        unknowns = self._parameters(names) + self._sensor_errors([*outputs, *inputs])
        if has_tires and self._has('steering_angle') and 'steering.gain' not in self.fixed:
            unknowns.append(STEERING_SCALE)
        # With one axle fixed, the drift of both would be put down to the other.
        if has_tires and not self.fixed & DRIFTS.keys() and _can_show_drift(self.stretches):
            unknowns += DRIFTS.values()
        if feed.steering_commanded and self._has('steering_command'):
            widest = peak(joined(self.stretches, 'steering_command'))
            unknowns += self._limits({'steering.max_rate': widest / SERVO_TRAVEL_TIME})
        return Stage(feed, tuple(outputs), unknowns)

    def _tire_parameters(self) -> list[str]:
        traits = traits_of(self.config.model)
        names, at_the_limit = list(traits.tires), list(traits.grip)
        if 'vehicle.wheelbase' in self.given and 'vehicle.cg_to_rear_axle' not in self.given:
            names.append('vehicle.cg_to_rear_axle')
        if at_the_limit and 'vehicle.cg_height' not in self.given:
            at_the_limit.append('vehicle.cg_height')
        grip = min(self.config[f'{axle}.friction'] for axle in AXLES) * self.config.road_friction
        if hardest_cornering(self.stretches) > MIN_GRIP_USED * min(grip, 1.0):
            return names + at_the_limit
        self.skipped += self._parameters(name for name in at_the_limit if name not in self.freed)
        return names

    def _sensor_errors(self, channels: list[str]) -> list[Unknown]:
        """The offsets of these channels, and their lags behind the first, the yaw rate."""
        sizes = {f'{n}.offset': USUAL_OFFSETS[n] for n in channels if n in USUAL_OFFSETS}
        if 'vy' in channels and 'reference_point' not in self.given:
            # How far ahead of the rear axle it is measured.
            sizes['vy.arm'] = self.config.vehicle.wheelbase
        errors = [Unknown(n, 0, -30 * s, 30 * s, s, tolerance=math.inf) for n, s in sizes.items()]
        at_rest = np.abs(joined(self.stretches, 'speed')) < STANDSTILL
        if at_rest.sum() * self.stretches[0].period > MIN_STANDSTILL:
            # Standing still shows a gyro's offset, which banked bends would otherwise pass for.
            reading = float(np.median(joined(self.stretches, 'yaw_rate')[at_rest]))
            errors[0] = replace(errors[0], start=reading, spread=0.1)
        return errors + [_lag(name) for name in channels[1:]]

    def _actuators(self) -> list[Stage]:
        """A stage for each of a car's actuators whose command and output are both logged."""
        columns, stages = self.stretches[0].columns, []
        commanded, measured = Feed.commands_of(columns), Feed.measurements_of(columns)
        if commanded.steering_commanded and self._has('steering_angle'):
            widest = peak(joined(self.stretches, 'steering_angle'))
            fastest = np.abs(self._rate_of('steering_angle', smoothing=0.02)).max()
            reached = {
                'steering.max_angle': SHARE_OF_TOP_VALUE * widest,
                'steering.max_rate': SHARE_OF_TOP_RATE * fastest,
            }
            unknowns = self._parameters(f'steering.{n}' for n in _ACTUATOR) + self._limits(reached)
            feed = measured._replace(steering_commanded=True)
            stages.append(Stage(feed, ('steering_angle',), unknowns, actuator_only=True))
        if commanded.drive_commanded and self._has('vx'):
            unknowns = self._parameters(f'drive.{n}' for n in _ACTUATOR) + self._drive_limits()
            feed = measured._replace(drive_commanded=True)
            stages.append(Stage(feed, ('vx',), unknowns, actuator_only=True))
        return stages

    def _differential_drive(self) -> list[Stage]:
        """The sizes from the wheel speeds, and then the drive from the commands."""
        stages, outputs = [], ('vx', 'yaw_rate')
        track = self._one_of('vehicle.track_width', 'vehicle.skid_factor')
        if self._has('left_wheel_speed'):
            sizes = self._parameters(['vehicle.wheel_radius', *track])
            stages.append(Stage(Feed(), outputs, sizes))
        if Feed.commands_of(self.stretches[0].columns).drive_commanded:
            names = ['drive.delay', 'drive.time_constant', 'drive.bias']
            if stages or self._has('yaw_rate_command'):
                names += ['drive.gain', 'drive.yaw_rate_gain']
            else:
                names += [*self._one_of('vehicle.wheel_radius', 'drive.gain'), *track]
            speed, turning = (np.abs(joined(self.stretches, n)) for n in ('speed', 'yaw_rate'))
            rim_speed = speed + turning * self.config.vehicle.track_width / 2
            # The wheel's limit comes last, so that it is the one kept where others would do too.
            reached = {
                'drive.max_yaw_rate': SHARE_OF_TOP_VALUE * peak(turning),
                'drive.max_wheel_speed': SHARE_OF_TOP_VALUE * peak(rim_speed),
            }
            limits = self._drive_limits() + self._limits(reached)
            unknowns = [*self._parameters(names), _lag('vx'), *limits]
            stages.append(Stage(Feed(drive_commanded=True), outputs, unknowns))
        return stages

    def _one_of(self, *names: str) -> list[str]:
        """Of parameters that trade off exactly, the one to fit: not what the user measured."""
        if freed := [name for name in names if name in self.freed]:
            return freed
        unmeasured = [name for name in names if name not in (*self.fixed, *self.given)]
        return unmeasured[:1] or [names[-1]]

    def _parameters(self, names: Iterable[str]) -> list[Unknown]:
        return [_parameter(name, self.config) for name in names if name not in self.fixed]

    def _limits(self, reached: Mapping[str, float]) -> list[Unknown]:
        return [_limit(n, self.config, size) for n, size in reached.items() if n not in self.fixed]

    def _drive_limits(self) -> list[Unknown]:
        speed = joined(self.stretches, 'fed_speed')
        speeding_up = self._rate_of('fed_speed', smoothing=0.05) * np.sign(speed)
        reached = {
            'drive.max_speed': SHARE_OF_TOP_VALUE * float(np.percentile(np.abs(speed), 95)),
            'drive.max_acceleration': SHARE_OF_TOP_RATE * speeding_up.max(),
            'drive.max_deceleration': SHARE_OF_TOP_RATE * -speeding_up.min(),
        }
        return self._limits(reached)

    def _rate_of(self, channel: str, smoothing: float) -> Array:
        period = self.stretches[0].period
        parts = (smoothed(stretch[channel], smoothing / period) for stretch in self.stretches)
        return np.concatenate([np.gradient(part, period) for part in parts])

    def _stage_for(self, name: str, stages: list[Stage]) -> Stage:
        """The first stage in which a parameter that the user freed has an effect."""
        if not MODELS[self.config.model].uses(name):
            raise UserError(f'{name} cannot be fitted: {self.config.model} does not use it')
        for stage in stages:
            if name not in stage.feed.ideal_actuators():
                return stage
        raise UserError(
            f'{name} cannot be fitted: an actuator needs its commands in the log; '
            'if the inputs are commands, say so with --inputs commands'
        )


class NothingToFitError(UserError):
    """Every parameter of the model that the log could show is fixed."""


def matching_parameters(patterns: Sequence[str]) -> set[str]:
    """Return the parameters that the names, groups or wildcards of --fix or --free mean."""
    found: set[str] = set()
    for pattern in patterns:
        text = pattern.strip().lower()
        names = {n for n in _FITTABLE if fnmatchcase(n, text) or n.startswith(f'{text}.')}
        if not names:
            raise UserError(f'{pattern} cannot be fixed or fitted{suggestion(text, _FITTABLE)}')
        found |= names
    return found


def hardest_cornering(stretches: list[Stretch]) -> float:
    """Return the top lateral acceleration of the driving, in g."""
    centripetal = joined(stretches, 'speed') * joined(stretches, 'yaw_rate')
    return peak(smoothed(centripetal, COMPARISON_SMOOTHING / stretches[0].period)) / GRAVITY


def _can_show_drift(stretches: list[Stretch]) -> bool:
    """Only one long log can, and only if its speed and cornering do not change with time."""
    speed = np.abs(joined(stretches, 'speed'))
    is_long = len(speed) * stretches[0].period >= MIN_DRIVING_FOR_DRIFT
    if not is_long or len({stretch.log for stretch in stretches}) > 1:
        return False
    order = np.arange(20)
    for values in (speed, speed * np.abs(joined(stretches, 'yaw_rate'))):
        levels = np.array([part.mean() for part in np.array_split(values, len(order))])
        # What is all but constant may follow time closely, and still change nothing.
        variation = max(levels.std(), levels.mean() / 10)
        if abs(np.cov(order, levels)[0, 1]) > MAX_TREND * order.std() * variation:
            return False
    return True


def _parameter(name: str, config: Config) -> Unknown:
    """A parameter's unknown, whose range holds any real vehicle and the starting value too."""
    start, declared = config[name], PARAMETERS[name]
    usual = _in_usual_range(name, config)
    room = 1 if usual.scale else 2
    low, high = min(usual.low, start / room), max(usual.high, start * room)
    return replace(usual, low=max(low, declared.low), high=min(high, declared.high))


def _in_usual_range(name: str, config: Config) -> Unknown:
    """How each kind of parameter is searched for, and the driving that would determine it."""
    start, declared, wheelbase = config[name], PARAMETERS[name], config.vehicle.wheelbase
    group, _, kind = name.rpartition('.')
    between = partial(Unknown, name, start)
    tires = f'the {group.removeprefix("tires.")} tires'
    past_the_limit = f'corner at, and briefly past, the grip of {tires}'
    turns = 'drive straight and turn both ways, at several speeds'
    steps = 'command steps between several speeds'
    if group == 'steering':
        steps = 'command steering steps of several sizes to both sides while driving'
    if kind in ('stiffness', 'yaw_inertia'):
        usual = typical_values(config)[name]
        low = usual / (50 if kind == 'stiffness' else 10)
        sweep = 'steer a sine sweep or sharp steps, at two or more brisk speeds'
        return between(low, usual * 10, tolerance=0.25, seed=usual, scatter=0.7, maneuver=sweep)
    circles = f'drive circles ever faster until {tires} slide'
    refinement = partial(between, maneuver=past_the_limit)
    timing = partial(between, 0, 5, scale=0.2, scatter=2, maneuver=steps)
    on_the_body = partial(between, 0.05 * wheelbase, 0.95 * wheelbase, scale=wheelbase)
    height = between(0, wheelbase, scale=wheelbase / 4, maneuver='speed up and brake in bends')
    by_kind = {
        # Tires that slide too soon give the search no slope to follow, so it begins high.
        'friction': between(
            0.02, 5, spread=0.7, tolerance=0.05, seed=max(start, 1), maneuver=circles
        ),
        'shape': refinement(
            0.5, 3, spread=0.3, tolerance=0.05, seed=1.3, must_gain=MIN_GAIN_OF_REFINEMENT
        ),
        'curvature': refinement(-10, 1, scale=1, spread=0.7),
        'cg_height': replace(height, seed=max(start, wheelbase / 20)),
        'cg_to_rear_axle': on_the_body(spread=0.15, tolerance=0.03, maneuver='weigh each axle'),
        'delay': timing(spread=3, tolerance=0.15, seed=max(start, 0.05)),
        'time_constant': timing(spread=5, tolerance=0.25, seed=max(start, 0.1)),
        'gain': between(0.02, 50, scatter=0.7, maneuver=steps),
        'bias': between(-5, 5, scale=0.2, tolerance=0.25, maneuver=steps),
    }
    if name == 'steering.bias':
        return between(-0.5, 0.5, scale=0.05, maneuver=turns)
    if kind in by_kind:
        return by_kind[kind]
    if start > 0 and declared.low > 0:
        return between(start / 100, start * 100, spread=2, scatter=0.7, maneuver=turns)
    scale = start or min(declared.high / 10, 1.0)
    anywhere = between(declared.low, declared.high, scale, spread=3, seed=start or scale / 10)
    return replace(anywhere, maneuver='drive so that it matters')


def _limit(name: str, config: Config, reached: float) -> Unknown:
    """A limit that may lie at about what the log `reached`."""
    high = PARAMETERS[name].high
    seed = min(max(reached, 0.01), high / 1.1)
    near = Unknown(name, config[name], seed / 10, min(seed * 10, high), spread=2, seed=seed)
    return replace(near, tolerance=math.inf, must_gain=MIN_GAIN_OF_LIMIT, is_limit=True)


def _lag(channel: str) -> Unknown:
    lag = Unknown(f'{channel}.lag', 0, -MAX_LAG, MAX_LAG, USUAL_LAG, tolerance=math.inf)
    if channel == 'vx':
        # This lag must explain much, or it would hide the model's own errors under braking.
        return replace(lag, must_gain=MIN_GAIN_OF_LIMIT)
    return replace(lag, scatter=1.0) if channel == 'steering_angle' else lag
