"""The steering actuator: gain, bias, deadband, range, then a rate-limited lag."""

import math
from typing import NamedTuple

from vehicle_sim.equations.functions import atan, clip, limit, minimum, or_unlimited, where
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.commands import HOLD, RAMPED_ANGLE, RATE, TURN, SteeringCommand
from vehicle_sim.vehicle.responses import lagged_rate, remaining
from vehicle_sim.vehicle.state import State


class SteeringOutput(NamedTuple):
    angle: Value
    target: Value
    rate: Value = 0.0


def steer(config: Config, state: State, command: SteeringCommand, time: Value) -> SteeringOutput:
    """The actuator, `time` seconds after `state`, under a held command."""
    steering = config.steering
    max_rate = or_unlimited(steering.max_rate)
    if command.kind == RATE:
        wanted = limit(steering.gain * command.value, max_rate)
        rate, turned = lagged_rate(state.steering_rate, wanted, steering.time_constant, time)
        angle = limit(state.steering_angle + turned, steering.max_angle)
        angle = _ramp(state.steering_angle, angle, max_rate, time)
        return SteeringOutput(angle, angle, rate)

    if command.kind == RAMPED_ANGLE:
        max_rate = minimum(command.rate_limit, max_rate)
    target = _target(config, state, command)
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


def _target(config: Config, state: State, command: SteeringCommand) -> Value:
    steering = config.steering
    if command.kind == HOLD:
        return state.steering_target
    if command.kind != TURN:
        return steering.gain * command.value + steering.bias
    moving = abs(command.speed) > 1e-9
    angle = atan(command.value * config.vehicle.wheelbase / where(moving, command.speed, 1.0))
    return where(moving, steering.gain * angle + steering.bias, state.steering_target)
