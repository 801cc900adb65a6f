"""The steering actuator: gain, bias, deadband, range, then a rate-limited lag."""

import math
from typing import NamedTuple

from vehicle_sim.equations import Value, clip, limit, minimum, or_unlimited, where
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.vehicle.commands import HOLD, RAMPED_ANGLE, RATE, TURN, SteeringCommand
from vehicle_sim.vehicle.responses import lagged_rate, remaining


class SteeringOutput(NamedTuple):
    """The wheels' angle and their target in rad, and the rate of a rate command in rad/s."""

    angle: Value
    target: Value
    rate: Value = 0.0


def steer(model: Model, state: State, command: SteeringCommand, time: Value) -> SteeringOutput:
    """Return the actuator's output `time` seconds after `state`, under a held command."""
    steering = model.config.steering
    max_rate = or_unlimited(steering.max_rate)
    if command.kind == RATE:
        wanted = limit(steering.gain * command.value, max_rate)
        rate, turned = lagged_rate(state.steering_rate, wanted, steering.time_constant, time)
        angle = limit(state.steering_angle + turned, steering.max_angle)
        angle = _ramp(state.steering_angle, angle, max_rate, time)
        return SteeringOutput(angle, angle, rate)

    if command.kind == RAMPED_ANGLE:
        max_rate = minimum(or_unlimited(command.rate_limit), max_rate)
    target = _target(model, state, command)
    slack = where(
        steering.deadband > 0, limit(target - state.steering_angle, steering.deadband), 0
    )
    reachable = limit(target - slack, steering.max_angle)
    error = state.steering_angle - reachable
    angle = reachable + error * remaining(error, max_rate, steering.time_constant, time)
    # The lag does not hold up the return from past a lowered max_angle.
    returned = _ramp(state.steering_angle, limit(angle, steering.max_angle), max_rate, time)
    return SteeringOutput(where(steering.time_constant > 0, returned, angle), target)


def _ramp(start: Value, end: Value, max_rate: Value, time: Value) -> Value:
    reach = where(max_rate < math.inf, max_rate, 0.0) * time
    return where(max_rate < math.inf, clip(end, start - reach, start + reach), end)


def _target(model: Model, state: State, command: SteeringCommand) -> Value:
    steering = model.config.steering
    if command.kind == HOLD:
        return state.steering_target
    if command.kind != TURN:
        return steering.gain * command.value + steering.bias
    moving = abs(command.speed) > 1e-9
    angle = model.steering_for(where(moving, command.speed, 1.0), command.value)
    return where(moving, steering.gain * angle + steering.bias, state.steering_target)
