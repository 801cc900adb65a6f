"""What is fitted to what.

An actuator whose output is measured is fitted alone, and the chassis is fed that measurement. So
an error in one part does not leak into another, and each search is small.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.fitting.replay import Feed, all_commands
from vehicle_sim.fitting.stretches import SIDEWAYS, Stretch, joined, speed_column
from vehicle_sim.fitting.unknowns import (
    STEERING_OFFSET,
    STIFFNESSES,
    Unknown,
    limit,
    unknown,
)
from vehicle_sim.formats.logs.signals import peak, smoothed
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import PARAMETERS, Config

# Below this share of their grip, what tires do at the limit would only be guessed.
GENTLE = 0.25
# A yaw rate, in rad/s, that a gyro's errors can account for.
STRAIGHT = 0.01


_ACTUATOR = ('delay', 'time_constant', 'gain', 'bias')
_AXLES = ('tires.front', 'tires.rear')
_GRIP = [f'{axle}.{name}' for name in ('friction', 'shape', 'curvature') for axle in _AXLES]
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
        model = MODELS[self.config.model]
        stages = self._of_car() if model.has_actuator('steering_angle') else self._of_robot()
        planned = {each.name for stage in stages for each in stage.unknowns}
        for name in sorted(self.freed - planned):
            self._stage_for(name, stages).unknowns.append(unknown(name, self.config))
        turning = peak(smoothed(joined(self.stretches, 'yaw_rate'), 10))
        if turning < STRAIGHT and model.has_actuator('steering_angle'):
            self.skipped += [each for each in stages.pop(0).unknowns if not each.is_limit]
            if not stages:
                raise UserError(f'the log has no turns to fit to: {turning:.2g} rad/s at the most')
        stages = [stage for stage in stages if stage.unknowns]
        if not stages:
            raise UserError('nothing is left to fit: every parameter that this log shows is fixed')
        for stage in stages:
            if self._has('steering_angle') and not stage.actuator_only:
                stage.unknowns.append(STEERING_OFFSET)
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
            for name in SIDEWAYS
            if self._has(name) and np.isfinite(joined(self.stretches, name)).mean() > 0.3
        ]
        if 'slip_angle' in sideways and 'vy' in sideways:
            sideways.remove('vy')
        stages = [Stage(feed, ('yaw_rate', *sideways), self._unknowns(names))]
        if feed.steering_commanded and self._has('steering_command'):
            swing = 2 * peak(joined(self.stretches, 'steering_command'))
            stages[0].unknowns += self._limits({'steering.max_rate': swing / 0.3})
        if commanded.steering_commanded and not feed.steering_commanded:
            unknowns = self._unknowns(f'steering.{name}' for name in _ACTUATOR)
            unknowns += self._limits(
                {
                    'steering.max_angle': 0.97 * peak(joined(self.stretches, 'steering_angle')),
                    'steering.max_rate': 0.8 * np.abs(self._rates('steering_angle', 0.02)).max(),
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
        model = MODELS[self.config.model]
        if not model.states:
            return ['vehicle.wheelbase']
        names = [*STIFFNESSES, 'vehicle.yaw_inertia']
        unmeasured = ['vehicle.cg_height']
        if 'vehicle.wheelbase' in self.given:
            unmeasured.append('vehicle.cg_to_rear_axle')
        names += [name for name in unmeasured if name not in self.given]
        speed = joined(self.stretches, speed_column(self.stretches[0].columns))
        cornering = peak(speed * joined(self.stretches, 'yaw_rate')) / GRAVITY
        friction = min(self.config[f'{axle}.friction'] for axle in _AXLES)
        grip = [name for name in _GRIP if model.uses(name)]
        if cornering < GENTLE * min(friction * self.config.road_friction, 1.0):
            beyond = [name for name in (*grip, 'vehicle.cg_height') if name in (*grip, *names)]
            beyond = [name for name in beyond if model.uses(name) and name not in self.freed]
            self.skipped += self._unknowns(beyond)
            return [name for name in names if model.uses(name) and name not in beyond]
        return [name for name in (*names, *grip) if model.uses(name)]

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
            turning = 0.97 * peak(joined(self.stretches, 'yaw_rate'))
            limits = self._drive_limits() + self._limits({'drive.max_yaw_rate': turning})
            stages.append(Stage(Feed(True), outputs, self._unknowns(names) + limits))
        return stages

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
                'drive.max_speed': 0.97 * float(np.percentile(np.abs(speed), 95)),
                'drive.max_acceleration': 0.8 * speeding_up.max(),
                'drive.max_deceleration': 0.8 * -speeding_up.min(),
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
