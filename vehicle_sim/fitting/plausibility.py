"""Catching wrong units and signs by comparing channels that physics ties together.

Degrees for radians are off by a known factor, so they are converted and named, unless the unit
was stated. With a swapped sign nothing says which channel is the wrong one, so the log is refused.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.coverage import coverage
from vehicle_sim.fitting.stretches import POSED
from vehicle_sim.formats.tables import UNITS
from vehicle_sim.logs.channels import COMMANDS, POSE, WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.logs.reader import Log
from vehicle_sim.logs.signals import Relation, peak, relation, rms
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import Config

DEGREE = math.pi / 180
# Beyond any ground vehicle, in m/s, rad/s, m/s², rad and m.
MAX_SPEED = 150.0
MAX_YAW_RATE = 15.0
MAX_LATERAL_ACCELERATION = 60.0
MAX_SLIP_ANGLE = 1.5
SHORTEST_WHEELBASE, LONGEST_WHEELBASE = 0.2, 3.0
# Correlations at which one channel follows another, and does so closely.
FOLLOWS, FOLLOWS_CLOSELY = 0.5, 0.95
# Two channels that differ by this factor differ by 57.3, give or take understeer or a poor guess.
DEGREES_RATIO = 12.0
# How many times the angle that its turning calls for a car may steer, at the least and the most.
# Only an angle in degrees, and no steering wheel's, is the third many times too large.
LEAST_STEERING, MOST_STEERING, DEGREES_STEERING = 0.3, 8.0, 35.0
# The factor by which two readings of one quantity may differ, and by which a unit's may be missed.
ALIKE, SAME = 1.6, 1.08
# Of the speed of a robot that moves sideways. Less shows a position in smaller units than meters.
LEAST_FORWARD_SHARE = 0.05


def check_units_and_signs(log: Log, config: Config) -> None:
    checker = _Checker(log, 'yaw_rate')
    checker.check_ranges()
    checker.check_commands()
    if coverage(config.model).steered:
        checker.check_steering(config.given.get('vehicle.wheelbase'))
    else:
        checker.check_wheels()
    checker.check_accelerometer()
    checker.check_pose()


def check_units_by_position(log: Log) -> None:
    """The checks that need no vehicle, for a log whose position is what matters."""
    checker = _Checker(log, 'x')
    checker.check_ranges()
    checker.check_against_position()
    checker.check_accelerometer()


def swapped(log: Log, channel: str, evidence: str) -> UserError:
    return UserError(
        f'{log.name}: a sign is swapped: {log.signals[channel].origin} {evidence}. Forward and '
        f'left are positive; flip the wrong one, as in {_option(log, channel, -1)}'
    )


def _option(log: Log, channel: str, factor: float = 1.0, unit: str = '') -> str:
    """The option that reads a channel as it was read, but for this factor or unit."""
    signal = log.signals[channel]
    if channel == 'yaw_rate' and POSED[channel] in log.signals:
        channel, unit = 'yaw', unit.removesuffix('/s')
    factor, unit = factor * signal.factor, unit or signal.unit
    column = '-' * (factor < 0) + signal.origin + f'[{unit}]' * bool(unit)
    return f'--column "{channel}={column}{f"*{abs(factor):.3g}" * (abs(factor) != 1)}"'


def _alike(ratio: float, factor: float = ALIKE) -> bool:
    return 1 / factor < ratio < factor


class _Checker:
    def __init__(self, log: Log, clock: str) -> None:
        """Channels are compared at the stamps of the one named `clock`."""
        self._log = log
        self._signals = log.signals
        self._time = log.signals[clock].time
        self._interval = log.signals[clock].interval
        self._speed = 'vx' if 'vx' in log.signals else 'speed_command'

    def check_ranges(self) -> None:
        if (top := peak(self[self._speed])) > MAX_SPEED:
            raise UserError(
                f'{self._log.name}: {self._origin(self._speed)} reaches {top:.0f}, so it is not '
                f'in m/s; give its unit or a factor, as in {self._option(self._speed, 1, "mm/s")}'
            )
        for name in ('steering_angle', 'steering_command'):
            if peak(self[name]) > math.pi / 2 and not self._signals[name].unit:
                self._convert_degrees(name, f'reaches {peak(self[name]):.3g}')
        turning = peak(self['yaw_rate'])
        if turning > MAX_YAW_RATE or peak(self._centripetal) > MAX_LATERAL_ACCELERATION:
            self._convert_degrees('yaw_rate', f'reaches {turning:.3g}')
        follows, ratio = self._relation(self._rate('yaw'), self['yaw_rate'])
        if abs(follows) > FOLLOWS and _alike(ratio * DEGREE):
            self._convert_degrees('yaw_rate', f'is {ratio:.0f} times the rate of yaw')
        # Slip is of the order of the steering angle, and more in a drift.
        usual = sum(rms(self[name]) for name in ('steering_angle', 'steering_command'))
        slip = rms(self['slip_angle'] * self[self._speed]) / (rms(self[self._speed]) or 1)
        if slip > min(DEGREES_RATIO * usual or math.inf, MAX_SLIP_ANGLE):
            self._convert_degrees('slip_angle', 'is far too large for this driving')

    def check_commands(self) -> None:
        for command, measured in (
            ('steering_command', 'steering_angle'),
            ('yaw_rate_command', 'yaw_rate'),
            ('speed_command', 'vx'),
        ):
            follows, ratio = self._relation(self[command], self[measured])
            if follows < -FOLLOWS:
                raise swapped(self._log, measured, f'is opposite to {self._origin(command)}')
            if follows < FOLLOWS or _alike(ratio, DEGREES_RATIO):
                continue
            if measured == 'vx':
                raise UserError(
                    f'{self._log.name}: {self._origin(command)} is {1 / ratio:.3g} times the '
                    f'speed, so it is not in m/s; scale it, as in {self._option(command, ratio)}'
                )
            larger, smaller = (measured, command) if ratio > 1 else (command, measured)
            self._convert_degrees(larger, f'is far larger than {self._origin(smaller)}')

    def check_steering(self, wheelbase: float | None) -> None:
        names = [name for name in ('steering_angle', 'steering_command') if name in self._signals]
        if not names:
            return
        follows, ratio = self._relation(self[self._speed] * self[names[0]], self['yaw_rate'])
        if follows < -FOLLOWS:
            evidence = f'turns against the yaw rate, {self._origin("yaw_rate")}'
            raise swapped(self._log, names[0], evidence)
        if follows < FOLLOWS:
            return
        # With no wheelbase given, the one that explains the turning best stands in.
        excess = (
            1 / ratio / (wheelbase or np.clip(1 / ratio, SHORTEST_WHEELBASE, LONGEST_WHEELBASE))
        )
        if excess < 1 / DEGREES_RATIO:
            self._convert_degrees('yaw_rate', 'is far more than the steering can cause')
            excess /= DEGREE
        elif excess > DEGREES_STEERING and not self._signals[names[0]].unit:
            for name in (name for name in names if not self._signals[name].unit):
                self._convert_degrees(name, 'is far too large for the yaw rate')
            excess *= DEGREE
        if not LEAST_STEERING < excess < MOST_STEERING:
            raise UserError(
                f'{self._log.name}: {self._origin(names[0])} is {excess:.2g} times what the '
                "turning calls for. If it is the steering wheel's angle or a servo signal, "
                f'divide it by the steering ratio, as in {self._option(names[0], 1 / excess)}'
            )

    def check_wheels(self) -> None:
        for left, right in (WHEEL_SPEEDS, WHEEL_COMMANDS):
            apart, together = self[right] - self[left], self[right] + self[left]
            driving = self._relation(together, self['vx']).correlation
            mirrored = self._relation(apart, self['vx']).correlation
            if abs(mirrored) > max(abs(driving) * SAME, FOLLOWS):
                raise swapped(self._log, left if mirrored > 0 else right, 'counts backwards')
            if driving < -FOLLOWS:
                raise swapped(self._log, 'vx', 'is opposite to the wheel speeds')
            if self._relation(apart, self['yaw_rate']).correlation < -FOLLOWS:
                raise swapped(self._log, 'yaw_rate', 'is opposite to right minus left wheel speed')
        # A TurtleBot3 reports its wheels' speeds at the rim, which would give a radius of 1 m.
        rolling = (self[WHEEL_SPEEDS[0]] + self[WHEEL_SPEEDS[1]]) / 2
        follows, radius = self._relation(rolling, self['vx'])
        if follows > FOLLOWS and _alike(radius, SAME):
            self._leave_out(WHEEL_SPEEDS, 'is in m/s, and not in rad/s')

    def check_accelerometer(self) -> None:
        """The lateral acceleration is optional, so one that does not fit is only left out."""
        if 'ay' not in self._signals:
            return
        if 'yaw_rate' not in self._signals:
            self._leave_out(['ay'], 'cannot be checked without a yaw or a yaw rate')
            return
        lateral, forward = (
            self._relation(*(each - np.nanmean(each) for each in (self._centripetal, self[name])))
            if name in self._signals
            else Relation()
            for name in ('ay', 'ax')
        )
        turned = abs(forward.correlation) > max(FOLLOWS, abs(lateral.correlation))
        follows, ratio = forward if turned else lateral
        in_g = abs(follows) > FOLLOWS and _alike(ratio * GRAVITY) and not self._signals['ay'].unit
        for unit in ('km/h', 'mph') if not self._signals[self._speed].unit else ():
            if follows > FOLLOWS_CLOSELY and _alike(ratio / UNITS['m/s'][unit], SAME):
                raise UserError(
                    f'{self._log.name}: judging by {self._origin("ay")}, '
                    f'{self._origin(self._speed)} is in {unit}; say so with '
                    f'{self._option(self._speed, 1, unit)}, or use --column ay=none'
                )
        unit = ', and it is in g' * in_g
        if turned:
            self._leave_out(['ay'], f'is not lateral: the IMU is mounted at 90°{unit}')
        elif follows < -FOLLOWS:
            self._leave_out(['ay'], f'has a swapped sign{unit}')
        elif in_g:
            self._signals['ay'] = self._signals['ay'].scaled(GRAVITY)
            self._log.note(f'{self._origin("ay")} is in g; converted')
        elif follows < FOLLOWS or not _alike(ratio):
            self._leave_out(['ay'], 'does not follow speed x yaw rate')

    def check_pose(self) -> None:
        """A pose that does not move as the rates say would give a false position error."""
        forward = self._rate('x') * np.cos(self['yaw']) + self._rate('y') * np.sin(self['yaw'])
        pairs = (forward, self[self._speed]), (self._rate('yaw'), self['yaw_rate'])
        relations = (self._relation(*pair) for pair in pairs)
        if not all(follows > FOLLOWS and _alike(ratio) for follows, ratio in relations):
            self._leave_out(POSE, 'and the rest of its pose do not follow the speed and yaw rate')

    def check_against_position(self) -> None:
        travel = np.hypot(self._rate('x'), self._rate('y'))
        follows, ratio = self._relation(travel, np.abs(self['vx']))
        if follows > FOLLOWS_CLOSELY and not LEAST_FORWARD_SHARE < ratio < ALIKE:
            hint = self._option('x', 1, 'mm') if ratio < 1 else self._option('vx', 1, 'km/h')
            hint = '--column "time=time[ms]"' if _alike(ratio / 1000) else hint
            raise UserError(
                f'{self._log.name}: {self._origin("vx")} is {ratio:.4g} times the speed at which '
                f'{self._origin("x")} and y move; give the unit of the wrong one, as in {hint}'
            )
        follows, ratio = self._relation(self._rate('yaw'), self['yaw_rate'])
        if abs(follows) > FOLLOWS and _alike(ratio / DEGREE):
            self._convert_degrees('yaw', f'turns {1 / ratio:.0f} times as fast as the yaw rate')

    def __getitem__(self, name: str) -> Array:
        """A channel that the log lacks is all NaN."""
        if name not in self._signals:
            return np.full(len(self._time), np.nan)
        if name in COMMANDS:
            return self._signals[name].held(self._time, self._interval)
        return self._signals[name].at(self._time)

    def _rate(self, name: str) -> Array:
        return self._signals[name].rate().at(self._time) if name in self._signals else self[name]

    @property
    def _centripetal(self) -> Array:
        return self[self._speed] * self['yaw_rate']

    def _origin(self, name: str) -> str:
        return self._signals[name].origin

    def _option(self, name: str, factor: float, unit: str = '') -> str:
        return _option(self._log, name, factor, unit)

    def _relation(self, cause: Array, effect: Array) -> Relation:
        return relation(cause, effect, self._interval)

    def _leave_out(self, names: Sequence[str], fault: str) -> None:
        removed = [self._signals.pop(name) for name in names if name in self._signals]
        if len(removed) == len(names):
            self._log.note(f'{removed[0].origin} {fault}; left out')

    def _convert_degrees(self, name: str, evidence: str) -> None:
        signal, unit = self._signals[name], 'deg/s' if 'rate' in name else 'degrees'
        if signal.unit:
            raise UserError(
                f'{self._log.name}: {signal.origin}, taken in {signal.unit}, {evidence}; check '
                f'the given sizes, or mend its unit or factor in {self._option(name, 1)}'
            )
        posed = ('yaw', POSED[name]) if POSED.get(name) in self._signals else ()
        for each in (name, *posed):
            self._signals[each] = replace(self._signals[each].scaled(DEGREE), unit=unit)
        self._log.note(f'{signal.origin} {evidence}, so it is in {unit}; converted')
