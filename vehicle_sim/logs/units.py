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
from vehicle_sim.formats.tables import UNITS
from vehicle_sim.logs.channels import COMMANDS, POSE, POSE_INTEGRALS, WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.logs.reader import Log
from vehicle_sim.logs.signals import Relation, peak, relation, rms

DEGREE = math.radians(1)
ONE_G = UNITS['m/s²']['g']

# No ground vehicle goes beyond these, in m/s, rad/s, m/s² and rad.
MAX_SPEED = 150.0
MAX_YAW_RATE = 15.0
MAX_LATERAL_ACCELERATION = 60.0
MAX_SLIP_ANGLE = 1.5
# In meters: the wheelbases that are considered when the user gives none.
WHEELBASE_RANGE = (0.2, 3.0)

# The correlations above which one channel is taken to follow another, and to follow it closely.
FOLLOWS = 0.5
FOLLOWS_CLOSELY = 0.95
# Two sensors that measure the same quantity differ in size by less than this factor.
MAX_SENSOR_DISAGREEMENT = 1.6
# A ratio within this factor of a unit's conversion factor is taken to be that unit.
UNIT_TOLERANCE = 1.08
# A log's clock is doubted if it seems to run faster or slower by more than this factor.
MAX_PACE_ERROR = 1.2
# Of two channels that should be alike, one that is this many times the other is in degrees. The
# true factor is 57.3, which understeer or a wrong wheelbase can shrink.
MIN_DEGREES_RATIO = 12.0
# A road wheel's angle lies within these multiples of the angle that the turning calls for.
STEERING_RATIO_RANGE = (0.3, 8.0)
# A larger multiple than this is an angle in degrees, since no steering wheel is geared so low.
MAX_STEERING_WHEEL_RATIO = 35.0
# Even a robot that mostly moves sideways has this share of its speed in the forward direction.
MIN_FORWARD_SHARE = 0.05

_STEERING = ('steering_angle', 'steering_command')


def check_units_for_fitting(log: Log, steered: bool, wheelbase: float | None) -> None:
    """Check a log that has a yaw rate. Channels are converted or left out in place, with a note.

    Args:
        log: The log to check.
        steered: Whether the vehicle is a car, and not a differential drive.
        wheelbase: The car's wheelbase in meters, if the user gave it.

    Raises:
        UserError: A sign is swapped or a unit is wrong. It names the option that mends it.
    """
    checker = _Checker(log, 'yaw_rate')
    checker.check_ranges()
    checker.check_commands()
    if steered:
        checker.check_steering(wheelbase)
    else:
        checker.check_wheels()
    checker.check_accelerometer()
    checker.check_pose()


def check_units_for_scoring(log: Log) -> None:
    """Make those checks of `check_units_for_fitting` that need only a position, and no vehicle."""
    checker = _Checker(log, 'x')
    checker.check_ranges()
    checker.check_against_position()
    checker.check_accelerometer()


def swapped_sign_error(log: Log, channel: str, evidence: str) -> UserError:
    """Return the error for a channel that `evidence` shows to have the wrong sign."""
    return UserError(
        f'{log.name}: a sign is swapped: {log.signals[channel].origin} {evidence}. Forward and '
        f'left are positive; flip the wrong one, as in {_column_option(log, channel, -1)}'
    )


def _column_option(
    log: Log, channel: str, factor: float = 1.0, unit: str = '', offset: float = 0.0
) -> str:
    """The --column option that reads a channel as now, but for this factor, unit or offset."""
    signal = log.signals[channel]
    if channel == 'yaw_rate' and POSE_INTEGRALS[channel] in log.signals:
        channel, unit = 'yaw', unit.removesuffix('/s')
    offset += factor * signal.offset
    factor *= signal.factor
    column = f'-{signal.origin}' if factor < 0 else signal.origin
    if unit or signal.unit:
        column += f'[{unit or signal.unit}]'
    if abs(factor) != 1 or offset:
        column += f'*{abs(factor):.3g}'
    if offset:
        column += f'{offset:+.3g}'
    return f'--column "{channel}={column}"'


def _is_near_one(ratio: float, factor: float = MAX_SENSOR_DISAGREEMENT) -> bool:
    return 1 / factor < ratio < factor


class _Checker:
    """Compares a log's channels at the stamps of the one named `clock`."""

    def __init__(self, log: Log, clock: str) -> None:
        self._log = log
        self._signals = log.signals
        self._time = log.signals[clock].time
        self._interval = log.signals[clock].interval
        self._speed = 'vx' if 'vx' in log.signals else 'speed_command'

    def check_ranges(self) -> None:
        """Values that no vehicle reaches are in another unit."""
        if (top := peak(self[self._speed])) > MAX_SPEED:
            if POSE_INTEGRALS['vx'] in self._signals:
                # The speed was taken from the position, so only that can be given a unit.
                options = ' '.join(self._option(name, 1, 'mm') for name in ('x', 'y'))
                raise UserError(
                    f'{self._log.name}: {self._origin("vx")} move at {top:.0f} per second, so '
                    f'they are not in m; give their unit or a factor, as in {options}'
                )
            raise UserError(
                f'{self._log.name}: {self._origin(self._speed)} reaches {top:.0f}, so it is not '
                f'in m/s; give its unit or a factor, as in {self._option(self._speed, 1, "mm/s")}'
            )
        for name in _STEERING:
            if peak(self[name]) > math.pi / 2 and not self._signals[name].unit:
                self._convert_degrees(name, f'reaches {peak(self[name]):.3g}')
        turning = peak(self['yaw_rate'])
        if turning > MAX_YAW_RATE or peak(self._centripetal) > MAX_LATERAL_ACCELERATION:
            self._convert_degrees('yaw_rate', f'reaches {turning:.3g}')
        correlation, ratio = self._relation(self._rate('yaw'), self['yaw_rate'])
        if abs(correlation) > FOLLOWS and _is_near_one(ratio * DEGREE):
            self._convert_degrees('yaw_rate', f'is {ratio:.0f} times the rate of yaw')
        # Slip is of the order of the steering angle, and more in a drift.
        steering = sum(rms(self[name]) for name in _STEERING)
        slip = rms(self['slip_angle'] * self[self._speed]) / (rms(self[self._speed]) or 1)
        if slip > min(MIN_DEGREES_RATIO * steering or math.inf, MAX_SLIP_ANGLE):
            self._convert_degrees('slip_angle', 'is far too large for this driving')

    def check_commands(self) -> None:
        """A command and the measurement of its effect have the same sign and unit."""
        for command, measured in (
            ('steering_command', 'steering_angle'),
            ('yaw_rate_command', 'yaw_rate'),
            ('speed_command', 'vx'),
        ):
            correlation, ratio = self._relation(self[command], self[measured])
            if correlation < -FOLLOWS:
                raise self._swapped(measured, f'is opposite to {self._origin(command)}')
            if correlation < FOLLOWS or _is_near_one(ratio, MIN_DEGREES_RATIO):
                continue
            if measured == 'vx':
                raise UserError(
                    f'{self._log.name}: {self._origin(command)} is {1 / ratio:.3g} times the '
                    f'speed, so it is not in m/s; scale it, as in {self._option(command, ratio)}'
                )
            larger, smaller = (measured, command) if ratio > 1 else (command, measured)
            self._convert_degrees(larger, f'is far larger than {self._origin(smaller)}')

    def check_steering(self, wheelbase: float | None) -> None:
        """A car's yaw rate is about its speed times its steering angle over its wheelbase."""
        names = [name for name in _STEERING if name in self._signals]
        if not names:
            return
        steering = names[0]
        self._check_steering_center(steering, wheelbase)
        correlation, ratio = self._relation(self[self._speed] * self[steering], self['yaw_rate'])
        if correlation < -FOLLOWS:
            evidence = f'turns against the yaw rate, {self._origin("yaw_rate")}'
            raise self._swapped(steering, evidence)
        if correlation < FOLLOWS:
            return
        # With no wheelbase given, the one that explains the turning best stands in.
        excess = 1 / ratio / (wheelbase or np.clip(1 / ratio, *WHEELBASE_RANGE))
        if excess < 1 / MIN_DEGREES_RATIO:
            self._convert_degrees('yaw_rate', 'is far more than the steering can cause')
            excess /= DEGREE
        elif excess > MAX_STEERING_WHEEL_RATIO and not self._signals[steering].unit:
            for name in (name for name in names if not self._signals[name].unit):
                self._convert_degrees(name, 'is far too large for the yaw rate')
            excess *= DEGREE
        if not STEERING_RATIO_RANGE[0] < excess < STEERING_RATIO_RANGE[1]:
            raise UserError(
                f'{self._log.name}: {self._origin(steering)} is {excess:.2g} times what the '
                "turning calls for. If it is the steering wheel's angle or a servo signal, "
                f'divide it by the steering ratio, as in {self._option(steering, 1 / excess)}'
            )

    def _check_steering_center(self, steering: str, wheelbase: float | None) -> None:
        """A signal that keeps its sign while the car turns both ways is no angle."""
        signal, speed, turning = self[steering], self[self._speed], self['yaw_rate']
        known = np.isfinite(signal + speed + turning)
        signal, speed, turning = signal[known], speed[known], turning[known]
        if not known.any() or signal.min() * signal.max() <= 0:
            return
        terms = np.column_stack([speed * signal, speed])
        slope, intercept = np.linalg.lstsq(terms, turning, rcond=None)[0]
        curvature = slope * signal + intercept
        turns_both_ways = min(curvature.max(), -curvature.min()) > peak(curvature) / 4
        if turns_both_ways and self._relation(speed * curvature, turning).correlation > FOLLOWS:
            length = wheelbase or np.clip(1 / abs(slope), *WHEELBASE_RANGE)
            option = _column_option(self._log, steering, slope * length, '', intercept * length)
            raise UserError(
                f'{self._log.name}: the car drives straight where {self._origin(steering)} is '
                f'{-intercept / slope:.3g}, as with a servo signal; make it an angle, as in '
                f'{option}'
            )

    def check_wheels(self) -> None:
        """The sum of the wheel speeds follows the speed, and their difference the yaw rate."""
        for left, right in (WHEEL_SPEEDS, WHEEL_COMMANDS):
            difference, total = self[right] - self[left], self[right] + self[left]
            driving = self._relation(total, self['vx']).correlation
            mirrored = self._relation(difference, self['vx']).correlation
            if abs(mirrored) > max(abs(driving) * UNIT_TOLERANCE, FOLLOWS):
                raise self._swapped(left if mirrored > 0 else right, 'counts backwards')
            if driving < -FOLLOWS:
                raise self._swapped('vx', 'is opposite to the wheel speeds')
            if self._relation(difference, self['yaw_rate']).correlation < -FOLLOWS:
                raise self._swapped('yaw_rate', 'is opposite to right minus left wheel speed')
        # A TurtleBot3 reports its wheels' speeds at the rim, which would give a radius of 1 m.
        rolling = (self[WHEEL_SPEEDS[0]] + self[WHEEL_SPEEDS[1]]) / 2
        correlation, radius = self._relation(rolling, self['vx'])
        if correlation > FOLLOWS and _is_near_one(radius, UNIT_TOLERANCE):
            self._leave_out(WHEEL_SPEEDS, 'is in m/s, and not in rad/s')

    def check_accelerometer(self) -> None:
        """The lateral acceleration is speed times yaw rate. If it is not, it is left out."""
        if 'ay' not in self._signals:
            return
        if 'yaw_rate' not in self._signals:
            self._leave_out(['ay'], 'cannot be checked without a yaw or a yaw rate')
            return
        lateral, forward = self._follows_cornering('ay'), self._follows_cornering('ax')
        is_turned = abs(forward.correlation) > max(FOLLOWS, abs(lateral.correlation))
        correlation, ratio = forward if is_turned else lateral
        if correlation > FOLLOWS_CLOSELY and not self._signals[self._speed].unit:
            self._check_speed_unit(ratio)
        is_in_g = abs(correlation) > FOLLOWS and _is_near_one(ratio * ONE_G)
        is_in_g = is_in_g and not self._signals['ay'].unit
        also = ', and it is in g' if is_in_g else ''
        if is_turned:
            self._leave_out(['ay'], f'is not lateral: the IMU is mounted at 90°{also}')
        elif correlation < -FOLLOWS:
            self._leave_out(['ay'], f'has a swapped sign{also}')
        elif is_in_g:
            self._signals['ay'] = self._signals['ay'].scaled(ONE_G)
            self._log.note(f'{self._origin("ay")} is in g; converted')
        elif correlation < FOLLOWS or not _is_near_one(ratio):
            self._leave_out(['ay'], 'does not follow speed x yaw rate')

    def _follows_cornering(self, name: str) -> Relation:
        if not self._signals.keys() >= {name, self._speed}:
            return Relation()
        expected, measured = self._centripetal, self[name]
        return self._relation(expected - np.nanmean(expected), measured - np.nanmean(measured))

    def _check_speed_unit(self, ratio: float) -> None:
        """`ratio` is the lateral acceleration over speed times yaw rate."""
        for unit in ('km/h', 'mph'):
            if _is_near_one(ratio / UNITS['m/s'][unit], UNIT_TOLERANCE):
                raise UserError(
                    f'{self._log.name}: judging by {self._origin("ay")}, '
                    f'{self._origin(self._speed)} is in {unit}; say so with '
                    f'{self._option(self._speed, 1, unit)}, or use --column ay=none'
                )

    def check_pose(self) -> None:
        """A pose that does not move as the rates say would give a false position error."""
        forward = self._rate('x') * np.cos(self['yaw']) + self._rate('y') * np.sin(self['yaw'])
        pairs = (forward, self[self._speed]), (self._rate('yaw'), self['yaw_rate'])
        driving, turning = relations = [self._relation(*pair) for pair in pairs]
        # If the speed and the yaw rate are both off by one factor, it is the clock that is off.
        is_one_factor = _is_near_one(driving.ratio / turning.ratio, MAX_PACE_ERROR)
        follows = min(driving.correlation, turning.correlation) > FOLLOWS
        if follows and is_one_factor and not _is_near_one(driving.ratio, MAX_PACE_ERROR):
            self._log.doubts.append(
                f'{self._origin("x")} and its yaw move at {1 / driving.ratio:.2g} times the '
                "logged rates, as if the time were not the vehicle's; time the log by its stamps"
            )
        if not all(each.correlation > FOLLOWS and _is_near_one(each.ratio) for each in relations):
            self._leave_out(POSE, 'and the rest of its pose do not follow the speed and yaw rate')

    def check_against_position(self) -> None:
        """The speed is the rate of the position, and the yaw rate that of the yaw."""
        travel = np.hypot(self._rate('x'), self._rate('y'))
        correlation, ratio = self._relation(travel, np.abs(self['vx']))
        is_possible = MIN_FORWARD_SHARE < ratio < MAX_SENSOR_DISAGREEMENT
        if correlation > FOLLOWS_CLOSELY and not is_possible:
            if _is_near_one(ratio / 1000):
                hint = '--column "time=time[ms]"'
            else:
                hint = self._option('x', 1, 'mm') if ratio < 1 else self._option('vx', 1, 'km/h')
            raise UserError(
                f'{self._log.name}: {self._origin("vx")} is {ratio:.4g} times the speed at which '
                f'{self._origin("x")} and y move; give the unit of the wrong one, as in {hint}'
            )
        correlation, ratio = self._relation(self._rate('yaw'), self['yaw_rate'])
        if abs(correlation) > FOLLOWS and _is_near_one(ratio / DEGREE):
            self._convert_degrees('yaw', f'turns {1 / ratio:.0f} times as fast as the yaw rate')

    def __getitem__(self, name: str) -> Array:
        """A channel at the clock's stamps. One that the log lacks is all NaN."""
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
        return _column_option(self._log, name, factor, unit)

    def _swapped(self, name: str, evidence: str) -> UserError:
        return swapped_sign_error(self._log, name, evidence)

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
        names = [name]
        if POSE_INTEGRALS.get(name) in self._signals:
            # The rate was taken from the yaw, so that is in degrees too.
            names += ['yaw', POSE_INTEGRALS[name]]
        for each in names:
            self._signals[each] = replace(self._signals[each].scaled(DEGREE), unit=unit)
        self._log.note(f'{signal.origin} {evidence}, so it is in {unit}; converted')
