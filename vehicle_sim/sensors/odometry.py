"""Dead reckoning from two imperfect readings, with the covariance of its real error.

Each reading has a scale error and a bias, drawn once, and white noise. The errors that they cause
are added to the true motion, so tire slip, which no covariance could describe, causes no drift.
"""

from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.equations.functions import cos, sin
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.vehicle.state import State

Triple = tuple[Value, Value, Value]
_ZEROS = (0.0, 0.0, 0.0)
_UPPER = np.triu_indices(3)


class Odometry(NamedTuple):
    """The believed pose and twist of base_link, and their uncertainty."""

    x: Value = 0.0
    y: Value = 0.0
    yaw: Value = 0.0
    vx: Value = 0.0
    vy: Value = 0.0
    yaw_rate: Value = 0.0
    # xx, xy, x-yaw, yy, y-yaw, yaw-yaw.
    pose_covariance: tuple[Value, ...] = _ZEROS * 2
    twist_variance: Triple = _ZEROS
    # The part of the pose covariance that white noise causes.
    random_walk: tuple[Value, ...] = _ZEROS * 2
    # The pose error from one standard deviation of each reading's scale error and bias.
    sensitivities: tuple[Triple, ...] = (_ZEROS,) * 4


def body_motion(before: State, after: State) -> Triple:
    """A step's displacement, seen from its mean heading, and its turn."""
    heading = (before.yaw + after.yaw) / 2
    dx, dy = after.x - before.x, after.y - before.y
    return (
        dx * cos(heading) + dy * sin(heading),
        dy * cos(heading) - dx * sin(heading),
        after.yaw - before.yaw,
    )


def reckon(
    model: Model,
    odometry: Odometry,
    before: State,
    after: State,
    constant_draws: tuple[Value, ...],
    white_draws: tuple[Value, ...],
) -> Odometry:
    """One step. The draws are standard normal: scale and bias per reading, and one per reading."""
    period = model.config.period
    true = model.readings(after.vx, after.yaw_rate, after.steering_angle)
    noise = model.reading_noise(true)
    # Per reading: the size of one standard deviation of its scale error, and of its bias.
    constant = [size for i in (0, 1) for size in (true[i] * noise[i].scale, noise[i].bias)]
    offsets = [size * draw for size, draw in zip(constant, constant_draws, strict=True)]
    first, second = (
        true[i] + offsets[2 * i] + offsets[2 * i + 1] + noise[i].white * white_draws[i]
        for i in (0, 1)
    )
    twist_error = _array(model.twist_from((first, second))) - _array(model.twist_from(true))

    forward, left, turn = _array(body_motion(before, after)) + twist_error * period
    heading = odometry.yaw + turn / 2
    dx = forward * cos(heading) - left * sin(heading)
    dy = forward * sin(heading) + left * cos(heading)

    # To first order: how an earlier pose error, and each reading's error, move the new pose.
    carry = _array([[1.0, 0.0, -dy], [0.0, 1.0, dx], [0.0, 0.0, 1.0]])
    to_pose = _array(
        [[cos(heading), -sin(heading), -dy / 2], [sin(heading), cos(heading), dx / 2], [0, 0, 1.0]]
    )
    slopes = _twist_slopes(model, true)
    white_twist = slopes * _array([each.white for each in noise])
    constant_twist = slopes[:, [0, 0, 1, 1]] * _array(constant)
    white = to_pose @ white_twist * period
    walk = carry @ _symmetric(odometry.random_walk) @ carry.T + white @ white.T
    # An error source that is switched off stays zero, and so costs nothing.
    active = _array([float(not _is_zero(size)) for size in constant])
    sensitivities = carry @ (_array(odometry.sensitivities).T * active)
    sensitivities = sensitivities + to_pose @ constant_twist * period
    twists = np.hstack([white_twist, constant_twist])
    vx, vy, yaw_rate = _array(after[3:6]) + twist_error
    return Odometry(
        odometry.x + dx,
        odometry.y + dy,
        odometry.yaw + turn,
        vx,
        vy,
        yaw_rate,
        tuple((walk + sensitivities @ sensitivities.T)[_UPPER]),
        tuple((twists @ twists.T).diagonal()),
        tuple(walk[_UPPER]),
        tuple(map(tuple, sensitivities.T)),
    )


def _twist_slopes(model: Model, readings: tuple[Value, Value]) -> Any:
    nudge = 1e-6
    first, second = readings
    twist = _array(model.twist_from(readings))
    nudged = model.twist_from((first + nudge, second)), model.twist_from((first, second + nudge))
    return ((_array(nudged) - twist) / nudge).T


def _symmetric(upper: tuple[Value, ...]) -> Any:
    return _array(upper)[np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])]


def _is_zero(value: Value) -> bool:
    return isinstance(value, float) and value == 0


def _array(values: Any) -> Any:
    """NumPy's matrix algebra works on symbols too, as objects."""
    return np.array(values, dtype=object)
