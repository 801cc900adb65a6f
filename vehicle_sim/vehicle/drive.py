"""The drive actuator: deadband, gain, bias, range, then an acceleration-limited lag.

Where limits conflict, the acceleration limits win, then the top speeds, then the jerk limit.
"""

import math
from functools import reduce
from typing import NamedTuple

from vehicle_sim.equations import (
    TINY,
    Condition,
    Value,
    clip,
    copysign,
    limit,
    log,
    maximum,
    minimum,
    or_unlimited,
    sqrt,
    where,
)
from vehicle_sim.equations.functions import always
from vehicle_sim.models.base import Model, speed_range
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.schema import Drive
from vehicle_sim.vehicle.commands import (
    ACCELERATION,
    HOLD,
    RAMPED_SPEED,
    SMOOTH_SPEED,
    THROTTLE,
    UNLIMITED,
    DriveCommand,
)
from vehicle_sim.vehicle.responses import decay, lagged_rate, remaining


class DriveOutput(NamedTuple):
    """What the drive delivers at one instant.

    Attributes:
        velocity: The parts of the velocity that it sets. Under a throttle, their upper bound.
        acceleration: In m/s², under an acceleration command or a jerk limit, and else 0.
        throttle: From -1 to 1, or None if the throttle is not commanded.
        easing_jerk: How fast `acceleration` may be given up again, in m/s³.
    """

    velocity: Velocity
    acceleration: Value = 0.0
    throttle: Value | None = None
    easing_jerk: Value = 0.0


class _Lags(NamedTuple):
    """The drive's time constants, in s."""

    speeding_up: Value = 0.0
    slowing_down: Value = 0.0

    def chosen(self, is_slowing: Condition) -> Value:
        if always(self.speeding_up == self.slowing_down):
            return self.speeding_up
        return where(is_slowing, self.slowing_down, self.speeding_up)


class DriveActuator:
    """The drive's response to one held command, during one piece of a step.

    Args:
        model: The vehicle's model.
        command: What has reached the drive.
        state: The state in which the piece starts.
        start: What the drive delivers in that state.
        share: The forward speed over the speed along the path, for which the top speeds hold.
    """

    def __init__(
        self, model: Model, command: DriveCommand, state: State, start: Velocity, share: Value
    ) -> None:
        self._model = model
        self._share = share
        self._limits = limits = model.config.drive
        self._command = command
        self._state = state
        self._start = start
        self._speeding_up = or_unlimited(limits.max_acceleration)
        self._slowing_down = or_unlimited(limits.max_deceleration)
        if command.kind in (RAMPED_SPEED, SMOOTH_SPEED):
            asked = or_unlimited(command.acceleration_limit)
            self._speeding_up = minimum(asked, self._speeding_up)
            self._slowing_down = minimum(asked, self._slowing_down)

    def at(self, time: Value, duration: Value) -> DriveOutput:
        """Return the output `time` seconds into a piece that lasts for `duration` seconds."""
        kind = self._command.kind
        if kind == HOLD:
            return DriveOutput(self._follow(self._allowed(self._start), time))
        if kind == THROTTLE:
            return self._pedal(time)
        if kind == ACCELERATION:
            return self._accelerate(time)
        if kind == SMOOTH_SPEED:
            return self._ease(time, duration)
        return DriveOutput(self._follow(self._target(), time))

    def _pedal(self, time: Value) -> DriveOutput:
        """The lagged throttle, with the greatest velocity that the limits allow by then."""
        limits = self._limits
        pedal = limit(limits.gain * self._command.value, 1.0)
        pedal = pedal + (self._state.throttle - pedal) * decay(limits.time_constant, time)
        top = Velocity(where(limits.max_speed > 0, limits.max_speed, UNLIMITED))
        return DriveOutput(self._rush(top, time), throttle=pedal)

    def _accelerate(self, time: Value) -> DriveOutput:
        limits, speed = self._limits, self._start.vx
        wanted = limits.gain * self._command.value
        wanted = limit(wanted, where(wanted * speed < 0, self._slowing_down, self._speeding_up))
        acceleration, gained = lagged_rate(
            self._state.acceleration, wanted, limits.time_constant, time
        )
        return DriveOutput(self._rush(self._allowed(Velocity(speed + gained)), time), acceleration)

    def _ease(self, time: Value, duration: Value) -> DriveOutput:
        """Keep one acceleration through the piece, from which there is still time to ease off."""
        start, target, before = self._start, self._target(), self._state.acceleration
        jerk = where(self._command.jerk_limit > 0, self._command.jerk_limit, UNLIMITED)
        span = maximum(duration, TINY)
        unsmoothed = self._follow(target, duration)
        change, room = jerk * span, 2 * jerk * abs(target.vx - start.vx)
        easing = room / maximum(sqrt(change * change / 4 + room) + change / 2, TINY)
        wanted = limit((unsmoothed.vx - start.vx) / span, easing)
        # An acceleration may be given up as fast as it was built up, or a jerk limit that is
        # lowered on the way would carry the vehicle far past its target.
        built_at = self._state.easing_jerk
        easing_jerk = maximum(jerk, where(built_at > 0, built_at, UNLIMITED))
        eased = before - limit(before, easing_jerk * span)
        acceleration = clip(
            wanted, minimum(before - change, eased), maximum(before + change, eased)
        )
        speed = start.vx + acceleration * span
        # Brakes stop a vehicle. Only a command to reverse takes it further.
        speed = where(speed * target.vx > 0, speed, where(speed * start.vx > 0, speed, 0.0))
        end = self._rush(self._allowed(unsmoothed._replace(vx=speed)), duration)
        acceleration = where(duration > 0, (end.vx - start.vx) / span, before)
        easing_jerk = where(acceleration * before > 0, easing_jerk, jerk)
        easing_jerk = maximum(easing_jerk, abs(acceleration - before) / span)
        return DriveOutput(_between(start, end, 1 - time / span), acceleration, None, easing_jerk)

    def _target(self) -> Velocity:
        limits, command = self._limits, self._command
        turning = limits.gain * limits.yaw_rate_gain * command.yaw_rate
        target = Velocity(self._shaped(command.value), 0.0, turning)
        if self._model.has_actuator('lateral_speed'):
            # As a whole, so that a deadband or a bias does not change the direction.
            asked = sqrt(command.value**2 + command.lateral_speed**2)
            factor = self._shaped(asked) / maximum(asked, TINY)
            factor = where(limits.deadband + abs(limits.bias) > 0, factor, limits.gain)
            target = Velocity(command.value * factor, command.lateral_speed * factor, turning)
        return self._allowed(driven_part(self._model, target))

    def _shaped(self, asked: Value) -> Value:
        limits = self._limits
        if always((limits.bias == 0) & (limits.deadband == 0)):
            return limits.gain * asked
        biased = copysign(maximum(limits.gain * abs(asked) + limits.bias, 0.0), asked)
        biased = where(abs(asked) > 0, biased, 0.0)
        speed = where(abs(limits.bias) > 0, biased, limits.gain * asked)
        return where(limits.deadband > 0, where(abs(asked) < limits.deadband, 0.0, speed), speed)

    def _ranges(self, velocity: Velocity) -> list[tuple[Value, Value, Value]]:
        """Each speed that may have a top value, with its least and its greatest."""
        limits = self._limits
        low, high = speed_range(limits)
        ranges = [(velocity.vx, low * self._share, high * self._share)]
        if self._model.has_actuator('lateral_speed'):
            top = or_unlimited(limits.max_speed)
            ranges.append((sqrt(velocity.vx * velocity.vx + velocity.vy * velocity.vy), -top, top))
        for name, speeds in (
            ('drive.max_yaw_rate', [velocity.yaw_rate]),
            ('drive.max_wheel_speed', self._model.rim_speeds(velocity)),
        ):
            if self._model.uses(name):
                top = or_unlimited(self._model.config[name])
                ranges += [(speed, -top, top) for speed in speeds]
        return ranges

    def _allowed(self, velocity: Velocity) -> Velocity:
        """Within the top speeds. One factor for all parts keeps a robot on its path."""
        ranges = self._ranges(velocity)
        if len(ranges) == 1:
            return velocity._replace(vx=clip(*ranges[0]))
        shares = (_share_inside(0.0, *each) for each in ranges)
        return _between(velocity, Velocity(), reduce(minimum, shares))

    def _follow(self, target: Velocity, time: Value) -> Velocity:
        """Approach a target through the lag, but leave a speed above the top one without it."""
        lags = _Lags(self._limits.time_constant, self._limits.brake_time_constant)
        lagged = self._remaining(target, lags, time)
        has_no_lag: Condition = lags.speeding_up + lags.slowing_down == 0
        never_too_fast = has_no_lag | _has_no_top_speed(self._limits)
        if always(never_too_fast):
            return _between(self._start, target, lagged)
        pairs = zip(self._ranges(target), self._ranges(self._start), strict=True)
        inside = reduce(minimum, (_share_inside(end[0], *start) for end, start in pairs))
        rushed = maximum(self._remaining(target, _Lags(), time), inside)
        return _between(
            self._start, target, where(never_too_fast, lagged, minimum(lagged, rushed))
        )

    def _rush(self, target: Velocity, time: Value) -> Velocity:
        """As fast as the acceleration limits allow."""
        return _between(self._start, target, self._remaining(target, _Lags(), time))

    def _remaining(self, target: Velocity, lags: _Lags, time: Value) -> Value:
        """The share of the way that is left. All keep pace with the slowest of body and wheels."""
        starts, ends = map(self._accelerated_speeds, (self._start, target))
        # A car's wheels and body share one speed, which need not be followed twice.
        pairs = {
            (id(start), id(end)): (start, end) for start, end in zip(starts, ends, strict=True)
        }
        shares = [self._left(*pair, lags, time) for pair in pairs.values()]
        most = self._limits.max_yaw_acceleration
        if self._model.has_actuator('yaw_rate') and not always(most == 0):
            error = self._start.yaw_rate - target.yaw_rate
            shares.append(remaining(error, or_unlimited(most), 0.0, time))
        return reduce(maximum, shares)

    def _accelerated_speeds(self, velocity: Velocity) -> tuple[Value, ...]:
        sideways = [velocity.vy] if self._model.has_actuator('lateral_speed') else []
        return velocity.vx, *sideways, *self._model.rim_speeds(velocity)

    def _left(self, speed: Value, target: Value, lags: _Lags, time: Value) -> Value:
        """The share of one speed's error that is left. To reverse, it slows and then speeds up."""
        limits, slowing_down = self._limits, self._slowing_down
        speeding_up = self._within_power(where(speed * target > 0, abs(speed), 0.0), time)
        error = speed - target
        symmetric = (
            (limits.max_acceleration == limits.max_deceleration)
            & (lags.speeding_up == lags.slowing_down)
            & (limits.power_limit_speed == 0)
        )
        if always(symmetric):
            return remaining(error, speeding_up, lags.speeding_up, time)
        error_at_rest = minimum(abs(target) / maximum(abs(error), TINY), 1.0)
        lag_to_rest = lags.slowing_down * -log(maximum(error_at_rest, TINY))
        reversing, is_slowing = speed * target < 0, speed * error > 0
        stop_time = where(reversing, maximum(abs(speed) / slowing_down, lag_to_rest), math.inf)
        first_limit = where(is_slowing, slowing_down, speeding_up)
        first = remaining(error, first_limit, lags.chosen(is_slowing), minimum(time, stop_time))
        first = where(reversing, maximum(first, error_at_rest), first)
        after_stop = maximum(time - stop_time, 0.0)
        second = remaining(error * first, speeding_up, lags.speeding_up, after_stop)
        return where(
            symmetric,
            remaining(error, speeding_up, lags.speeding_up, time),
            where(time < stop_time, first, first * second),
        )

    def _within_power(self, speed: Value, time: Value) -> Value:
        """The greatest mean acceleration over `time` seconds, starting at `speed`.

        It is constant up to `power_limit_speed`. From there the speed's square grows steadily.
        """
        corner = self._limits.power_limit_speed
        if always(corner == 0):
            return self._speeding_up
        full = maximum(self._limits.max_acceleration, TINY)
        limited_time = maximum(time - maximum(corner - speed, 0.0) / full, 0.0)
        start, power = maximum(speed, corner), full * corner
        end = sqrt(start * start + 2 * power * limited_time)
        limited = 2 * power / maximum(start + end, TINY)
        mean = full + (limited - full) * limited_time / maximum(time, TINY)
        return where(corner > 0, minimum(mean, self._speeding_up), self._speeding_up)


def driven_part(model: Model, velocity: Velocity) -> Velocity:
    """Return the parts of a velocity that the model's drive sets, with the others at zero."""
    return Velocity(
        velocity.vx,
        velocity.vy if model.has_actuator('lateral_speed') else 0.0,
        velocity.yaw_rate if model.has_actuator('yaw_rate') else 0.0,
    )


def _has_no_top_speed(limits: Drive) -> Condition:
    tops = limits.max_speed, limits.max_reverse_speed, limits.max_yaw_rate, limits.max_wheel_speed
    return sum(tops) == 0


def _between(start: Velocity, end: Velocity, left: Value) -> Velocity:
    return Velocity(*(new + (old - new) * left for old, new in zip(start, end, strict=True)))


def _share_inside(inside: Value, value: Value, low: Value, high: Value) -> Value:
    """How much of the way from a value inside a range to another one stays in the range."""
    excess = abs(value - clip(value, low, high))
    return 1 - excess / maximum(abs(value - inside), TINY)
