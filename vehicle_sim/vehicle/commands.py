"""Commands by name, such as `speed`, and the two tuples that the actuators take."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.declaration import Value

# Kinds of command. Plain integers, because every step looks its code up by them.
HOLD = 0
SPEED, FORWARD_SPEED, RAMPED_SPEED, SMOOTH_SPEED, ACCELERATION, THROTTLE = range(1, 7)
ANGLE, RAMPED_ANGLE, RATE, TURN = range(1, 5)


class Quantity(NamedTuple):
    unit: str
    # Far above any vehicle's, and low enough to keep every state finite.
    largest: float


QUANTITIES = {
    'speed': Quantity('m/s', 1e3),
    'acceleration': Quantity('m/s²', 1e4),
    'steering_angle': Quantity('rad', 1e3),
    'steering_rate': Quantity('rad/s', 1e4),
    'yaw_rate': Quantity('rad/s', 1e3),
    'throttle': Quantity('', 1e3),
    'left_wheel_speed': Quantity('rad/s', 1e5),
    'right_wheel_speed': Quantity('rad/s', 1e5),
}
# Those of an AckermannDrive message, by the command that each applies to. 0 is no limit.
LIMITS = {
    'acceleration_limit': 'speed',
    'jerk_limit': 'speed',
    'steering_rate_limit': 'steering_angle',
}
# A limit this large is none, as where a controller fills the field with the largest float.
UNLIMITED = 1e9
_LARGEST = {name: quantity.largest for name, quantity in QUANTITIES.items()}
_LARGEST.update(dict.fromkeys(LIMITS, math.inf))
_EXCLUSIVE = (
    ('speed', 'acceleration', 'throttle', 'left_wheel_speed'),
    ('steering_angle', 'steering_rate', 'yaw_rate', 'left_wheel_speed'),
)
_NEEDS = {
    'yaw_rate': 'speed',
    'left_wheel_speed': 'right_wheel_speed',
    'right_wheel_speed': 'left_wheel_speed',
    **LIMITS,
}


class DriveCommand(NamedTuple):
    kind: int = HOLD
    value: Value = 0.0
    yaw_rate: Value = 0.0
    acceleration_limit: Value = 0.0
    jerk_limit: Value = 0.0


class SteeringCommand(NamedTuple):
    kind: int = HOLD
    value: Value = 0.0
    # Of a TURN, whose value is a yaw rate.
    speed: Value = 0.0
    rate_limit: Value = 0.0


@cache
def check_names(model: str, names: tuple[str, ...]) -> None:
    """Raise a UserError unless that model can be given these commands together."""
    takes = MODELS[model].commands
    for name in names:
        quantity = LIMITS.get(name, name)
        if quantity not in QUANTITIES:
            known = suggestion(name, QUANTITIES) or f'; they are {", ".join(QUANTITIES)}'
            raise UserError(f'{name} is not a command{known}')
        if quantity not in takes:
            others = [other for other in MODELS if quantity in MODELS[other].commands]
            usable = [other for other in QUANTITIES if other in takes]
            raise UserError(
                f'{model} cannot use {quantity}; command {", ".join(usable)}, '
                f'or set model to {" or ".join(others)}'
            )
        if _NEEDS.get(name, name) not in names:
            raise UserError(f'{name} needs {_NEEDS[name]} as well')
    for group in _EXCLUSIVE:
        clash = [name for name in group if name in names]
        if len(clash) > 1:
            raise UserError(f'{" and ".join(clash)} set the same motion; give only one')


def checked_value(name: str, value: Value) -> Value:
    """The value as a float or an array of floats, if it is finite and in range."""
    largest = _LARGEST[name]
    if type(value) is float and -largest <= value <= largest:
        return value
    try:
        numbers = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise UserError(f'{name} is {value!r:.40}; it must be a number') from None
    bad = numbers[~(np.abs(numbers) <= largest)]
    if bad.size:
        allowed = f'within ±{largest:g}' if math.isfinite(bad[0]) else 'finite'
        raise UserError(f'{name} is {bad[0]:g}; it must be {allowed}')
    return numbers if numbers.ndim else float(numbers)


def drive_command(
    model: Model, inputs: Mapping[str, Value], previous: DriveCommand
) -> DriveCommand:
    """What the inputs ask of the drive; `previous` itself if they ask nothing."""
    if 'speed' in inputs:
        speed = inputs['speed']
        if 'yaw_rate' in inputs:
            return DriveCommand(FORWARD_SPEED, speed, inputs['yaw_rate'])
        ramp, jerk = _limit(inputs, 'acceleration_limit'), _limit(inputs, 'jerk_limit')
        kind = SMOOTH_SPEED if jerk else RAMPED_SPEED if ramp else SPEED
        return DriveCommand(kind, speed, previous.yaw_rate, ramp, jerk)
    if 'acceleration' in inputs:
        return DriveCommand(ACCELERATION, inputs['acceleration'])
    if 'throttle' in inputs:
        return DriveCommand(THROTTLE, inputs['throttle'])
    if 'left_wheel_speed' in inputs:
        radius = model.config.vehicle.wheel_radius
        left, right = inputs['left_wheel_speed'] * radius, inputs['right_wheel_speed'] * radius
        speed, _, yaw_rate = model.twist_from((left, right))
        return DriveCommand(FORWARD_SPEED, speed, yaw_rate)
    return previous


def steering_command(
    model: Model, inputs: Mapping[str, Value], previous: SteeringCommand
) -> SteeringCommand:
    """What the inputs ask of the steering; `previous` itself if they ask nothing."""
    if 'steering_angle' in inputs:
        ramp = _limit(inputs, 'steering_rate_limit')
        return SteeringCommand(
            RAMPED_ANGLE if ramp else ANGLE, inputs['steering_angle'], 0.0, ramp
        )
    if 'steering_rate' in inputs:
        return SteeringCommand(RATE, inputs['steering_rate'])
    if 'yaw_rate' in inputs and model.steered:
        return SteeringCommand(TURN, inputs['yaw_rate'], inputs['speed'])
    return previous


def _limit(inputs: Mapping[str, Value], name: str) -> Value:
    size = abs(inputs.get(name, 0.0))
    return size if size < UNLIMITED else 0.0
