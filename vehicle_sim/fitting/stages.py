"""What is fitted to what.

An actuator whose output is measured is fitted alone, and the chassis is fed that measurement. So
an error in one part does not leak into another, and each search is small.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.fitting.coverage import AXLES, coverage
from vehicle_sim.fitting.replay import Feed, all_commands
from vehicle_sim.fitting.sensors import STEERING_SCALE, lag, sensor_unknowns
from vehicle_sim.fitting.stretches import FED, SIDEWAYS, Stretch, joined, speed_column
from vehicle_sim.fitting.unknowns import DRIFTS, Unknown, limit, unknown
from vehicle_sim.logs.signals import COMPARISON_SMOOTHING, peak, smoothed
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import PARAMETERS, Config

# Below this share of their grip, what tires do at the limit would only be guessed.
GENTLE = 0.25
# A yaw rate, in rad/s, that a gyro's errors can account for.
STRAIGHT = 0.01
# The share of the driving that a sideways channel must cover to be used.
MIN_COVERAGE = 0.3
# The search for a limit begins where it acts: at these shares of the top value and the top rate.
BELOW_TOP, BELOW_TOP_RATE = 0.97, 0.8
# To show tires that change: seconds of driving, and how far it may correlate with time.
LONG_DRIVE = 100
MAX_TREND = 0.4
# In seconds: how long a servo might take from straight ahead to its widest angle.
QUICK_STEERING = 0.15

_ACTUATOR = ('delay', 'time_constant', 'gain', 'bias')
_FITTABLE = [
    name
    for name, declared in PARAMETERS.items()
    if declared.kind is float
    and name.startswith(('vehicle.', 'tires.', 'steering.', 'drive.', 'road_friction'))
    and name not in ('vehicle.length', 'vehicle.width')
]


@dataclass
class Stage:
    feed: Feed
    outputs: tuple[str, ...]
    unknowns: list[Unknown]
    # An actuator is the same in every model, so the cheapest one can stand in.
    actuator_only: bool = False


@dataclass
class Planner:
    config: Config
    given: Mapping[str, Any]
    stretches: list[Stretch]
    fixed: set[str]
    freed: set[str]
    # Parameters that are plainly beyond this log.
    skipped: list[Unknown] = field(default_factory=list)

    def stages(self) -> list[Stage]:
        steered = coverage(self.config.model).steered
        stages = self._of_car() if steered else self._of_robot()
        planned = {each.name for stage in stages for each in stage.unknowns}
        for name in sorted(self.freed - planned):
            self._stage_for(name, stages).unknowns.append(unknown(name, self.config))
        turning = peak(smoothed(joined(self.stretches, 'yaw_rate'), 10))
        if turning < STRAIGHT and steered:
            self.skipped += [each for each in stages.pop(0).unknowns if each.maneuver]
            if not stages:
                raise UserError(f'the log has no turns to fit to: {turning:.2g} rad/s at the most')
        stages = [s for s in stages if any(each.name in PARAMETERS for each in s.unknowns)]
        if not stages:
            raise UserError('nothing is left to fit: every parameter that this log shows is fixed')
        return stages

    def _has(self, channel: str) -> bool:
        return channel in self.stretches[0].columns

    def _of_car(self) -> list[Stage]:
        commanded = all_commands(self.stretches[0].columns)
        feed = Feed(not self._has('vx'), not self._has('steering_angle'))
        names = self._chassis()
        if feed.steering_commanded:
            names += ['steering.delay', 'steering.time_constant', 'steering.bias']
            if 'vehicle.wheelbase' not in names:
                names.append('steering.gain')
            else:
                names.remove('vehicle.wheelbase')
                # A yaw rate command is turned into an angle with the wheelbase, which cancels.
                pair = ('vehicle.wheelbase',) * self._has('steering_command') + ('steering.gain',)
                names += self._one_of(*pair)
        sideways = [
            name
            for name in (SIDEWAYS if coverage(self.config.model).tires else ())
            if self._has(name) and np.isfinite(joined(self.stretches, name)).mean() > MIN_COVERAGE
        ]
        outputs = ['yaw_rate', *sideways]
        tires = coverage(self.config.model).tires
        channels = [*outputs, *filter(self._has, FED if tires else ['steering_angle'])]
        located = 'reference_point' in self.given
        sensors = sensor_unknowns(self.stretches, channels, self.config.vehicle.wheelbase, located)
        scale_shows = tires and self._has('steering_angle') and 'steering.gain' not in self.fixed
        sensors += [STEERING_SCALE] if scale_shows else []
        # With one axle fixed, the other would take the blame for both.
        if tires and not self.fixed & DRIFTS.keys() and _can_show_drift(self.stretches):
            sensors += DRIFTS.values()
        stages = [Stage(feed, tuple(outputs), self._unknowns(names) + sensors)]
        if feed.steering_commanded and self._has('steering_command'):
            widest = peak(joined(self.stretches, 'steering_command'))
            stages[0].unknowns += self._limits({'steering.max_rate': widest / QUICK_STEERING})
        if commanded.steering_commanded and not feed.steering_commanded:
            unknowns = self._unknowns(f'steering.{name}' for name in _ACTUATOR)
            unknowns += self._limits(
                {
                    'steering.max_angle': BELOW_TOP
                    * peak(joined(self.stretches, 'steering_angle')),
                    'steering.max_rate': BELOW_TOP_RATE
                    * np.abs(self._rates('steering_angle', 0.02)).max(),
                }
            )
            steering = feed._replace(steering_commanded=True)
            stages.append(Stage(steering, ('steering_angle',), unknowns, actuator_only=True))
        if commanded.drive_commanded and self._has('vx'):
            unknowns = self._unknowns(f'drive.{name}' for name in _ACTUATOR) + self._drive_limits()
            drive = feed._replace(drive_commanded=True)
            stages.append(Stage(drive, ('vx',), unknowns, actuator_only=True))
        return stages

    def _chassis(self) -> list[str]:
        covered = coverage(self.config.model)
        if not covered.tires:
            return ['vehicle.wheelbase']
        names, hard = list(covered.tires), list(covered.grip)
        if 'vehicle.wheelbase' in self.given and 'vehicle.cg_to_rear_axle' not in self.given:
            names.append('vehicle.cg_to_rear_axle')
        if hard and 'vehicle.cg_height' not in self.given:
            hard.append('vehicle.cg_height')
        friction = min(self.config[f'{axle}.friction'] for axle in AXLES)
        if cornering(self.stretches) > GENTLE * min(friction * self.config.road_friction, 1.0):
            return names + hard
        self.skipped += self._unknowns(name for name in hard if name not in self.freed)
        return names

    def _of_robot(self) -> list[Stage]:
        stages, outputs = [], ('vx', 'yaw_rate')
        track = self._one_of('vehicle.track_width', 'vehicle.skid_factor')
        if self._has('left_wheel_speed'):
            stages.append(Stage(Feed(), outputs, self._unknowns(['vehicle.wheel_radius', *track])))
        if all_commands(self.stretches[0].columns).drive_commanded:
            names = ['drive.delay', 'drive.time_constant', 'drive.bias']
            if stages or self._has('yaw_rate_command'):
                names += ['drive.gain', 'drive.yaw_rate_gain']
            else:
                names += [*self._one_of('vehicle.wheel_radius', 'drive.gain'), *track]
            unknowns = [lag('vx'), *self._robot_limits()]
            if 'vehicle.track_width' not in (*self.given, *names) and not stages:
                # In a turn, the speed of a wheel hangs on it.
                hanging = self._unknowns(['vehicle.track_width'])
                unknowns += [
                    replace(u, spread=1, maneuver='', needs='drive.max_wheel_speed')
                    for u in hanging
                ]
            stages.append(Stage(Feed(True), outputs, self._unknowns(names) + unknowns))
        return stages

    def _robot_limits(self) -> list[Unknown]:
        """The wheel's limit comes last, so that it is the one kept where others would do too."""
        speed, turning = (np.abs(joined(self.stretches, n)) for n in ('fed_speed', 'yaw_rate'))
        rim = speed + turning * self.config.vehicle.track_width / 2
        tops = {'drive.max_yaw_rate': peak(turning), 'drive.max_wheel_speed': peak(rim)}
        return self._drive_limits() + self._limits({n: BELOW_TOP * tops[n] for n in tops})

    def _one_of(self, *names: str) -> list[str]:
        """Of parameters that trade off exactly, the one to fit: not what the user measured."""
        if freed := [name for name in names if name in self.freed]:
            return freed
        open_names = [name for name in names if name not in self.fixed]
        unmeasured = [name for name in open_names if name not in self.given]
        return unmeasured[:1] or [name for name in names[-1:] if name in open_names]

    def _unknowns(self, names: Iterable[str]) -> list[Unknown]:
        return [unknown(name, self.config) for name in names if name not in self.fixed]

    def _limits(self, reached: Mapping[str, float]) -> list[Unknown]:
        return [limit(n, self.config, size) for n, size in reached.items() if n not in self.fixed]

    def _drive_limits(self) -> list[Unknown]:
        speed = joined(self.stretches, 'fed_speed')
        speeding_up = self._rates('fed_speed', 0.05) * np.sign(speed)
        return self._limits(
            {
                'drive.max_speed': BELOW_TOP * float(np.percentile(np.abs(speed), 95)),
                'drive.max_acceleration': BELOW_TOP_RATE * speeding_up.max(),
                'drive.max_deceleration': BELOW_TOP_RATE * -speeding_up.min(),
            }
        )

    def _rates(self, channel: str, smoothing: float) -> Any:
        period = self.stretches[0].period
        parts = (smoothed(stretch[channel], smoothing / period) for stretch in self.stretches)
        return np.concatenate([np.gradient(part, period) for part in parts])

    def _stage_for(self, name: str, stages: list[Stage]) -> Stage:
        if not MODELS[self.config.model].uses(name):
            raise UserError(f'{name} cannot be fitted: {self.config.model} does not use it')
        for stage in stages:
            if name not in stage.feed.bypassed():
                return stage
        raise UserError(
            f'{name} cannot be fitted: an actuator needs its commands in the log; '
            'if the inputs are commands, say so with --inputs commands'
        )


def _can_show_drift(stretches: list[Stretch]) -> bool:
    """Only one long log can, and only if its speed and cornering do not change with time."""
    speed = np.abs(joined(stretches, speed_column(stretches[0].columns)))
    if len(speed) * stretches[0].period < LONG_DRIVE or len({s.log for s in stretches}) > 1:
        return False
    levels = np.array([speed, speed * np.abs(joined(stretches, 'yaw_rate'))])
    parts = np.array_split(levels, 20, axis=1)
    trend = np.arange(len(parts))
    # What is all but constant may follow time closely, and still change nothing.
    return all(
        abs(np.cov(trend, level)[0, 1])
        <= MAX_TREND * trend.std() * max(level.std(), level.mean() / 10)
        for level in np.array([part.mean(axis=1) for part in parts]).T
    )


def cornering(stretches: list[Stretch]) -> float:
    """The hardest that the log corners, in g."""
    speed = joined(stretches, speed_column(stretches[0].columns))
    rows = COMPARISON_SMOOTHING / stretches[0].period
    return peak(smoothed(speed * joined(stretches, 'yaw_rate'), rows)) / GRAVITY


def matching(patterns: Sequence[str]) -> set[str]:
    """The parameters that these names, groups or wildcards mean."""
    found: set[str] = set()
    for pattern in patterns:
        text = pattern.strip().lower()
        names = {n for n in _FITTABLE if fnmatchcase(n, text) or n.startswith(f'{text}.')}
        if not names:
            raise UserError(f'{pattern} cannot be fixed or fitted{suggestion(text, _FITTABLE)}')
        found |= names
    return found
