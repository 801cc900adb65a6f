"""Catching wrong units and signs by comparing channels that physics ties together.

A wrong unit is off by a known factor, so it is converted and named. With a swapped sign nothing
says which of two channels is the wrong one, so the log is refused.
"""

import math
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.formats.logs.channels import COMMANDS, WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.formats.logs.reader import Log
from vehicle_sim.formats.logs.signals import peak, rms, smoothed
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import Config

DEGREE = math.pi / 180
# Beyond any ground vehicle, in m/s, rad/s and m/s².
MAX_SPEED = 150.0
MAX_YAW_RATE = 15.0
MAX_LATERAL_ACCELERATION = 60.0
# Two channels that differ by this factor differ by 57.3, give or take understeer or a poor guess.
DEGREES_RATIO = 12.0
# The longest lag, in seconds, between an input and its effect that the comparison allows for.
LAGS = (0.0, 0.2, 0.4, 0.7, 1.0)


class Relation(NamedTuple):
    correlation: float
    # Of the sizes.
    ratio: float


def check_units_and_signs(log: Log, config: Config) -> None:
    checker = _Checker(log)
    checker.check_ranges()
    checker.check_commands()
    if MODELS[config.model].has_actuator('steering_angle'):
        known = 'vehicle.wheelbase' in config.given
        checker.check_steering(config.vehicle.wheelbase if known else None)
        checker.check_slip_angle()
    else:
        checker.check_wheels()
    checker.check_accelerometer()


def swapped(log: Log, channel: str, evidence: str) -> UserError:
    origin = log.signals[channel].origin
    column = origin.removeprefix('the rate of ')
    name = channel if column == origin else 'yaw'
    return UserError(
        f'{log.name}: a sign is swapped: {origin} {evidence}. Forward and left are positive; '
        f'flip the wrong one, as in --column {name}=-{column}'
    )


class _Checker:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._signals = log.signals
        self._time = log.signals['yaw_rate'].time
        self._interval = log.signals['yaw_rate'].interval

    def check_ranges(self) -> None:
        if peak(self['vx']) > MAX_SPEED:
            raise UserError(
                f'{self._log.name}: {self._origin("vx")} reaches {peak(self["vx"]):.0f}, so it is '
                'not in m/s; give its unit, as in --column "vx=COLUMN[km/h]"'
            )
        for name in ('steering_angle', 'steering_command'):
            if peak(self[name]) > math.pi / 2:
                self._convert_degrees(name, f'reaches {peak(self[name]):.3g}')
            if peak(self[name]) > math.pi / 2:
                raise self._not_at_the_wheels(name, 'passes 90 even as degrees')
        turning = peak(self['yaw_rate'])
        if turning > MAX_YAW_RATE or peak(self._centripetal) > MAX_LATERAL_ACCELERATION:
            self._convert_degrees('yaw_rate', f'reaches {turning:.3g}')
        if 'yaw' in self._signals:
            heading_rate = self._signals['yaw'].rate().at(self._time)
            relation = self._relation(heading_rate, self['yaw_rate'])
            if abs(relation.correlation) > 0.7 and 40 < relation.ratio < 80:
                self._convert_degrees('yaw_rate', f'is {relation.ratio:.0f} times the rate of yaw')

    def check_commands(self) -> None:
        for command, measured in (
            ('steering_command', 'steering_angle'),
            ('yaw_rate_command', 'yaw_rate'),
            ('speed_command', 'vx'),
        ):
            relation = self._relation(self[command], self[measured])
            if relation.correlation < -0.5:
                raise swapped(self._log, measured, f'is opposite to {self._origin(command)}')
            if relation.correlation > 0.5 and measured != 'vx':
                if relation.ratio > DEGREES_RATIO:
                    self._convert_degrees(measured, f'is {relation.ratio:.0f} times its command')
                elif relation.ratio < 1 / DEGREES_RATIO:
                    self._convert_degrees(command, f'is {1 / relation.ratio:.0f} times its effect')

    def check_steering(self, wheelbase: float | None) -> None:
        names = [name for name in ('steering_angle', 'steering_command') if name in self._signals]
        if not names:
            return
        # With no wheelbase to go by, anything from a model car's to a bus's passes.
        shortest, longest = (wheelbase, wheelbase) if wheelbase else (0.8, 1.2)
        relation = self._relation(self._speed * self[names[0]], self['yaw_rate'])
        if relation.correlation < -0.5:
            evidence = f'turns against the yaw rate, {self._origin("yaw_rate")}'
            raise swapped(self._log, names[0], evidence)
        if relation.correlation < 0.5:
            return
        if relation.ratio * shortest > DEGREES_RATIO:
            self._convert_degrees('yaw_rate', 'is far more than the steering can cause')
            return
        share = relation.ratio * longest
        if share < 0.025:
            for name in names:
                self._convert_degrees(name, 'is far too large for the yaw rate')
            share /= DEGREE
        if wheelbase and share < 0.1:
            evidence = f'would turn the vehicle {1 / share:.0f} times as fast as it turns'
            raise self._not_at_the_wheels(names[0], evidence)

    def _not_at_the_wheels(self, name: str, evidence: str) -> UserError:
        origin = self._origin(name)
        return UserError(
            f"{self._log.name}: {origin} {evidence}. If it is the steering wheel's angle or a "
            f'servo signal, scale it to the road wheels, as in --column "{name}={origin}*0.0625"'
        )

    def check_slip_angle(self) -> None:
        usual = rms(self['steering_angle']) + rms(self['steering_command'])
        usual += 0.01 * rms(self._centripetal)
        moving = np.abs(self._speed) > 0.3 * peak(self._speed)
        if rms(self['slip_angle'][moving]) > 5 * usual:
            self._convert_degrees('slip_angle', 'is far too large for this driving')

    def check_wheels(self) -> None:
        for left, right in (WHEEL_SPEEDS, WHEEL_COMMANDS):
            apart, together = self[right] - self[left], self[right] + self[left]
            driving = self._relation(together, self['vx']).correlation
            mirrored = self._relation(apart, self['vx']).correlation
            if abs(mirrored) > max(abs(driving), 0.7) + 0.1:
                raise swapped(self._log, left if mirrored > 0 else right, 'counts backwards')
            if driving < -0.5:
                raise swapped(self._log, 'vx', 'is opposite to the wheel speeds')
            if self._relation(apart, self['yaw_rate']).correlation < -0.5:
                raise swapped(self._log, 'yaw_rate', 'is opposite to right minus left wheel speed')

    def check_accelerometer(self) -> None:
        """The lateral acceleration is optional, so one that does not fit is only left out."""
        if 'ay' not in self._signals:
            return
        origin, expected = self._origin('ay'), self._centripetal
        lateral, forward = (self._relation(expected, self[n], True) for n in ('ay', 'ax'))
        turned = abs(forward.correlation) > max(0.7, abs(lateral.correlation))
        relation = forward if turned else lateral
        in_g = 0.6 < relation.ratio * GRAVITY < 1.6
        if lateral.correlation > 0.7 and not turned:
            for unit, factor in (('km/h', 3.6), ('mph', 2.237)):
                if lateral.correlation > 0.95 and abs(lateral.ratio * factor - 1) < 0.08:
                    speed = self._origin('vx' if 'vx' in self._signals else 'speed_command')
                    raise UserError(
                        f'{self._log.name}: judging by {origin}, {speed} is in {unit}; say so '
                        f'with --column "vx={speed}[{unit}]", or use --column ay=none'
                    )
            if in_g:
                self._signals['ay'] = self._signals['ay'].scaled(GRAVITY)
                self._log.note(f'{origin} is in g; converted')
            if in_g or 0.6 < lateral.ratio < 1.6:
                return
        fault = 'does not follow speed x yaw rate'
        if turned:
            fault = 'is not lateral: the IMU is mounted at 90°'
        elif lateral.correlation < -0.7:
            fault = 'has a swapped sign'
        unit = ', and it is in g' if in_g and abs(relation.correlation) > 0.7 else ''
        self._log.note(f'{origin} {fault}{unit}; left out')
        del self._signals['ay']

    def __getitem__(self, name: str) -> Array:
        """At the yaw rate's stamps. A channel that the log lacks is all NaN."""
        signal = self._signals.get(name)
        if signal is None:
            return np.full(len(self._time), np.nan)
        return (
            signal.held(self._time, self._interval) if name in COMMANDS else signal.at(self._time)
        )

    @property
    def _speed(self) -> Array:
        return self['vx' if 'vx' in self._signals else 'speed_command']

    @property
    def _centripetal(self) -> Array:
        return self._speed * self['yaw_rate']

    def _origin(self, name: str) -> str:
        return self._signals[name].origin

    def _convert_degrees(self, name: str, evidence: str) -> None:
        self._signals[name] = self._signals[name].scaled(DEGREE)
        unit = 'deg/s' if 'rate' in name else 'degrees'
        self._log.note(f'{self._origin(name)} {evidence}, so it is in {unit}; converted')

    def _relation(self, cause: Array, effect: Array, has_offset: bool = False) -> Relation:
        """How well, at the best lag, and how strongly one channel follows another."""
        known = np.isfinite(cause + effect)
        if known.sum() < 10:
            return Relation(0.0, 1.0)
        cause, effect = (smoothed(each[known], 0.1 / self._interval) for each in (cause, effect))
        if has_offset:
            cause, effect = cause - cause.mean(), effect - effect.mean()
        sizes = rms(cause) * rms(effect)
        if sizes < 1e-12:
            return Relation(0.0, 1.0)
        shifts = [min(round(lag / self._interval), len(cause) // 2) for lag in LAGS]
        matches = np.array([np.mean(cause[: len(cause) - k] * effect[k:]) for k in shifts]) / sizes
        # A lag can make the right sign look wrong, so only a match that no lag mends is negative.
        best = matches.max() if matches.max() > 0.8 * -matches.min() else matches.min()
        return Relation(float(best), rms(effect) / rms(cause))
