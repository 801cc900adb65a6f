"""The drive actuator: deadband, gain, bias, range, then an acceleration-limited lag."""

import math
from typing import NamedTuple

from vehicle_sim.equations.functions import (
    TINY,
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
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.parameters.schema import Drive
from vehicle_sim.vehicle.commands import (
    ACCELERATION,
    HOLD,
    RAMPED_SPEED,
    SMOOTH_SPEED,
    THROTTLE,
    DriveCommand,
)
from vehicle_sim.vehicle.responses import decay, lagged_rate, remaining
from vehicle_sim.vehicle.state import State


class DriveOutput(NamedTuple):
    speed: Value
    yaw_rate: Value = 0.0
    acceleration: Value = 0.0
    throttle: Value = None


def drive(
    model: Model, state: State, speed: Value, command: DriveCommand, time: Value, duration: Value
) -> DriveOutput:
    """The actuator, `time` seconds into a step that starts at `state` and `speed`."""
    limits = model.config.drive
    if command.kind == HOLD:
        return DriveOutput(speed, state.yaw_rate)
    if command.kind == THROTTLE:
        pedal = limit(limits.gain * command.value, 1.0)
        pedal = pedal + (state.throttle - pedal) * decay(limits.time_constant, time)
        # The speed is only a governor's: a pedal knows no acceleration limit.
        return DriveOutput(limits.max_speed, throttle=pedal)

    speeding_up = or_unlimited(limits.max_acceleration)
    slowing_down = or_unlimited(limits.max_deceleration)
    if command.kind == ACCELERATION:
        wanted = limits.gain * command.value
        wanted = limit(wanted, where(wanted * speed < 0, slowing_down, speeding_up))
        acceleration, gained = lagged_rate(state.acceleration, wanted, limits.time_constant, time)
        allowed = speed_range(limits)
        return DriveOutput(clip(clip(speed, *allowed) + gained, *allowed), 0.0, acceleration)

    if command.kind in (RAMPED_SPEED, SMOOTH_SPEED):
        asked = or_unlimited(command.acceleration_limit)
        speeding_up, slowing_down = minimum(asked, speeding_up), minimum(asked, slowing_down)
    target, target_yaw_rate = _targets(model, command)
    if command.kind == SMOOTH_SPEED:
        left = _remaining(limits, speed, target, speeding_up, slowing_down, duration)
        acceleration = _jerk_limited(state, target - speed, left, command.jerk_limit, duration)
        return DriveOutput(speed + acceleration * time, 0.0, acceleration)
    # Speed and yaw rate close the same share of their errors, which keeps the path's curvature.
    left = _remaining(limits, speed, target, speeding_up, slowing_down, time)
    return DriveOutput(
        target + (speed - target) * left,
        target_yaw_rate + (state.yaw_rate - target_yaw_rate) * left,
    )


def speed_range(limits: Drive) -> tuple[Value, Value]:
    forward = or_unlimited(limits.max_speed)
    return -where(limits.max_reverse_speed > 0, limits.max_reverse_speed, forward), forward


def _targets(model: Model, command: DriveCommand) -> tuple[Value, Value]:
    limits = model.config.drive
    asked = command.value
    biased = copysign(maximum(limits.gain * abs(asked) + limits.bias, 0.0), asked)
    speed = where(abs(limits.bias) > 0, where(abs(asked) > 0, biased, 0.0), limits.gain * asked)
    speed = where(limits.deadband > 0, where(abs(asked) < limits.deadband, 0.0, speed), speed)
    allowed = clip(speed, *speed_range(limits))
    if model.steered:
        return allowed, 0.0
    # One factor for both, so that the robot slows down on the same circle.
    yaw_rate = limits.gain * limits.yaw_rate_gain * command.yaw_rate
    scale = minimum(
        _share(speed, allowed),
        _share(yaw_rate, limit(yaw_rate, or_unlimited(limits.max_yaw_rate))),
    )
    return speed * scale, yaw_rate * scale


def _share(asked: Value, allowed: Value) -> Value:
    return where(abs(asked - allowed) > 0, abs(allowed) / maximum(abs(asked), TINY), 1.0)


def _remaining(
    limits: Drive,
    speed: Value,
    target: Value,
    speeding_up: Value,
    slowing_down: Value,
    time: Value,
) -> Value:
    """The share of the speed error that is left. Reversing slows down first, then speeds up."""
    error, lag = speed - target, limits.time_constant
    error_at_rest = minimum(abs(target) / maximum(abs(error), TINY), 1.0)
    lag_to_rest = lag * -log(maximum(error_at_rest, TINY))
    reversing = speed * target < 0
    stop_time = where(reversing, maximum(abs(speed) / slowing_down, lag_to_rest), math.inf)
    first_limit = where(speed * error > 0, slowing_down, speeding_up)
    first = remaining(error, first_limit, lag, minimum(time, stop_time))
    first = where(reversing, maximum(first, error_at_rest), first)
    second = remaining(error * first, speeding_up, lag, maximum(time - stop_time, 0.0))
    return where(
        limits.max_acceleration == limits.max_deceleration,
        remaining(error, speeding_up, lag, time),
        where(time < stop_time, first, first * second),
    )


def _jerk_limited(state: State, error: Value, left: Value, jerk: Value, duration: Value) -> Value:
    """An acceleration for this step, from which there is still time to ease off."""
    change = jerk * duration
    easing = sqrt(change * change / 4 + 2 * jerk * abs(error)) - change / 2
    wanted = limit(error * (1 - left) / maximum(duration, TINY), easing)
    return clip(wanted, state.acceleration - change, state.acceleration + change)
