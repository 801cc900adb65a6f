"""Commands by name, such as `speed`, and the two tuples that the actuators take."""

import math
from collections.abc import Mapping
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import Model


class Kind(IntEnum):
    """What a command asks of its actuator. Each pair of kinds has its own compiled step."""

    # Nothing has been commanded yet.
    HOLD = auto()
    # The speed of base_link along its path; with an acceleration limit; with a jerk limit too.
    SPEED = auto()
    RAMPED_SPEED = auto()
    SMOOTH_SPEED = auto()
    # Along the body's axis, as in a Twist.
    FORWARD_SPEED = auto()
    ACCELERATION = auto()
    THROTTLE = auto()
    # A steering angle; with a rate limit; a steering rate; the angle that gives a yaw rate.
    ANGLE = auto()
    RAMPED_ANGLE = auto()
    RATE = auto()
    TURN = auto()


# These are plain names, since looking a member up in the enum would cost a twentieth of a step.
HOLD, SPEED, RAMPED_SPEED, SMOOTH_SPEED, FORWARD_SPEED, ACCELERATION, THROTTLE, *_STEERING = Kind
ANGLE, RAMPED_ANGLE, RATE, TURN = _STEERING


class Quantity(NamedTuple):
    """A command's SI unit, and the largest size that it may have."""

    unit: str
    # Far above any vehicle's, and low enough to keep every state finite.
    largest: float


QUANTITIES = {
    'speed': Quantity('m/s', 1e3),
    'lateral_speed': Quantity('m/s', 1e3),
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
PAST_A_RIGHT_ANGLE = 'steers past 90°, and is held at the limit; angles are in radians'
# A limit this large is none, as where a controller fills the field with the largest float.
UNLIMITED = 1e9
_LARGEST = {name: quantity.largest for name, quantity in QUANTITIES.items()}
_LARGEST.update(dict.fromkeys(LIMITS, math.inf))
# The commands of each group set the same motion, so only one of them can be given.
_EXCLUSIVE = (
    ('speed', 'acceleration', 'throttle', 'left_wheel_speed'),
    ('steering_angle', 'steering_rate', 'yaw_rate', 'left_wheel_speed'),
)
# Each of these commands can only be given together with another.
_NEEDS = {
    'yaw_rate': 'speed',
    'lateral_speed': 'speed',
    'left_wheel_speed': 'right_wheel_speed',
    'right_wheel_speed': 'left_wheel_speed',
    **LIMITS,
}


class DriveCommand(NamedTuple):
    """What the drive is told. `value` is a speed, an acceleration or a throttle, by `kind`."""

    kind: Kind = HOLD
    value: Numbers = 0.0
    yaw_rate: Numbers = 0.0
    acceleration_limit: Numbers = 0.0
    jerk_limit: Numbers = 0.0
    lateral_speed: Numbers = 0.0


class SteeringCommand(NamedTuple):
    """What the steering is told. `value` is an angle, a rate or a yaw rate, by `kind`."""

    kind: Kind = HOLD
    value: Numbers = 0.0
    # Of a TURN, whose value is a yaw rate.
    speed: Numbers = 0.0
    rate_limit: Numbers = 0.0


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
            switch = f', or set model to {" or ".join(others)}' if others else ''
            raise UserError(f'{model} cannot use {quantity}; command {", ".join(usable)}{switch}')
        if _NEEDS.get(name, name) not in names:
            raise UserError(f'{name} needs {_NEEDS[name]} as well')
    for group in _EXCLUSIVE:
        clash = [name for name in group if name in names]
        if len(clash) > 1:
            raise UserError(f'{" and ".join(clash)} set the same motion; give only one')


def checked_value(name: str, value: Numbers) -> Numbers:
    """Return a command as a float or an array. A UserError says if it is out of range."""
    largest = _LARGEST[name]
    if type(value) is float and -largest <= value <= largest:
        return value
    try:
        # A copy, since a controller may reuse its array while the command is still in a delay.
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise UserError(f'{name} is {value!r:.40}; it must be a number') from None
    bad = numbers[~(np.abs(numbers) <= largest)]
    if bad.size:
        allowed = f'within ±{largest:g}' if math.isfinite(bad[0]) else 'finite'
        raise UserError(f'{name} is {bad[0]:g}; it must be {allowed}')
    return numbers if numbers.ndim else float(numbers)


def drive_command(
    model: Model, inputs: Mapping[str, Numbers], previous: DriveCommand
) -> DriveCommand:
    """Return what the inputs ask of the drive, or `previous` itself if they ask nothing."""
    if 'speed' in inputs:
        kind, yaw_rate, ramp, jerk = SPEED, previous.yaw_rate, 0.0, 0.0
        if 'yaw_rate' in inputs:
            kind = FORWARD_SPEED
            yaw_rate = inputs['yaw_rate'] if 'yaw_rate' in model.actuators else 0.0
        if 'acceleration_limit' in inputs and _is_set(
            ramp := _limit(inputs['acceleration_limit'])
        ):
            kind = RAMPED_SPEED
        if 'jerk_limit' in inputs and _is_set(jerk := _limit(inputs['jerk_limit'])):
            kind = SMOOTH_SPEED
        sideways = inputs.get('lateral_speed', 0.0)
        return DriveCommand(kind, inputs['speed'], yaw_rate, ramp, jerk, sideways)
    if 'acceleration' in inputs:
        return DriveCommand(ACCELERATION, inputs['acceleration'])
    if 'throttle' in inputs:
        return DriveCommand(THROTTLE, inputs['throttle'])
    if 'left_wheel_speed' in inputs:
        radius = model.config.vehicle.wheel_radius
        rims = inputs['left_wheel_speed'] * radius, inputs['right_wheel_speed'] * radius
        speed, _, yaw_rate = model.rolling_velocity(rims, 0.0)
        return DriveCommand(FORWARD_SPEED, speed, yaw_rate)
    return previous


def steering_command(
    model: Model, inputs: Mapping[str, Numbers], previous: SteeringCommand
) -> SteeringCommand:
    """Return what the inputs ask of the steering, or `previous` itself if they ask nothing."""
    if 'steering_angle' in inputs:
        if 'steering_rate_limit' in inputs and _is_set(
            ramp := _limit(inputs['steering_rate_limit'])
        ):
            return SteeringCommand(RAMPED_ANGLE, inputs['steering_angle'], 0.0, ramp)
        return SteeringCommand(ANGLE, inputs['steering_angle'])
    if 'steering_rate' in inputs:
        return SteeringCommand(RATE, inputs['steering_rate'])
    if 'yaw_rate' in inputs and 'steering_angle' in model.actuators:
        return SteeringCommand(TURN, inputs['yaw_rate'], inputs['speed'])
    return previous


def _limit(field: Numbers) -> Numbers:
    size = abs(field)
    if type(size) is float:
        return size if size < UNLIMITED else 0.0
    return np.where(size < UNLIMITED, size, 0.0)


def _is_set(limit: Numbers) -> bool:
    return bool(limit if type(limit) is float else limit.any())
