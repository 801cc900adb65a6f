"""Dead reckoning from imperfect encoders, with the covariance of the error that noise causes.

The encoders are the model's rim speeds, and its steering angle if it has one. Each has a scale
error and a bias, drawn once, and white noise. Slip, which no encoder sees, comes on top.
"""

from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Value, cos, rotated, sin, where
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Triple
from vehicle_sim.models.state import State, Velocity

Values = tuple[Value, ...]

_ZEROS = (0.0, 0.0, 0.0)
_UPPER = np.triu_indices(3)
# In m/s. A slower wheel gives no pulses, and so no noise.
_TURNING = 1e-6


class OdometryReading(NamedTuple):
    """The believed pose and twist of base_link, and their uncertainty."""

    x: Numbers = 0.0
    y: Numbers = 0.0
    yaw: Numbers = 0.0
    vx: Numbers = 0.0
    vy: Numbers = 0.0
    yaw_rate: Numbers = 0.0
    # xx, xy, x-yaw, yy, y-yaw, yaw-yaw.
    pose_covariance: tuple[Numbers, ...] = _ZEROS * 2
    twist_variance: Triple = _ZEROS


class Reckoning(NamedTuple):
    """All that dead reckoning carries from one step to the next."""

    reading: OdometryReading
    # By how much each encoder is off.
    encoder_errors: Values
    # The part of the pose covariance that white noise causes.
    random_walk: Values
    # The pose error from one standard deviation of each encoder's scale error and bias.
    sensitivities: tuple[Triple, ...]


class EncoderNoise(NamedTuple):
    """The standard deviations of an encoder's white noise, scale error and bias."""

    white: Numbers = 0.0
    scale: Numbers = 0.0
    bias: Numbers = 0.0


def encoders(model: Model, state: State) -> Values:
    """Return the encoders' true values: the rim speeds, and then any steering angle."""
    steering = (state.steering_angle,) if model.has_actuator('steering_angle') else ()
    return *model.rim_speeds(state.velocity), *steering


def implied_state(model: Model, state: State, readings: Values) -> State:
    """Return the state with the steering and velocity that the readings imply without slip."""
    steering: Value = 0.0
    if model.has_actuator('steering_angle'):
        readings, steering = readings[:-1], readings[-1]
    vx, vy, yaw_rate = model.rolling_velocity(readings, steering)
    return state._replace(vx=vx, vy=vy, yaw_rate=yaw_rate, steering_angle=steering)


def body_motion(before: State, after: State) -> Triple:
    """Return a step's displacement, seen from its mean heading, and its turn."""
    heading = (before.yaw + after.yaw) / 2
    dx, dy = after.x - before.x, after.y - before.y
    return (
        dx * cos(heading) + dy * sin(heading),
        dy * cos(heading) - dx * sin(heading),
        after.yaw - before.yaw,
    )


def exact_reading(state: State) -> OdometryReading:
    """Return what odometry with no errors reads in this state."""
    return OdometryReading(state.x, state.y, state.yaw, state.vx, state.vy, state.yaw_rate)


def start_reckoning(model: Model, reading: OdometryReading) -> Reckoning:
    """Return dead reckoning that starts at this reading, with no uncertainty."""
    count = len(encoders(model, model.state_type()))
    return Reckoning(reading, (0.0,) * count, _ZEROS * 2, (_ZEROS,) * 2 * count)


def reckon(
    model: Model,
    from_wheels: bool,
    old: Reckoning,
    before: State,
    after: State,
    noise: tuple[EncoderNoise, EncoderNoise],
    constant_draws: Values,
    white_draws: Values,
) -> Reckoning:
    """One step, with the noise of a wheel and of the steering.

    The draws are standard normal: two per encoder for its scale and bias, and one of white noise.
    Unless it is `from_wheels`, the pose follows the true motion, whatever the encoders read.
    """
    period, true = model.config.period, _array(encoders(model, after))
    white, constant = _error_sizes(model, after, *noise)
    offsets = (constant * _array(constant_draws)).reshape(-1, 2).sum(axis=1)
    errors = offsets + white * _array(white_draws)

    def twist(readings: Any) -> Any:
        return _array(implied_state(model, after, tuple(readings)).velocity)

    believed, motion = _array(after.velocity), _array(body_motion(before, after))
    slopes = np.zeros((3, len(true)), dtype=object)
    if from_wheels:
        # The true motion less the slip is the wheels' own, without an integrator's error.
        slip = (_slip(model, before) + _slip(model, after)) / 2
        believed = twist(true + errors)
        motion = motion + (believed - twist(true) - slip) * period
        nudge = 1e-6
        nudged = _array([twist(true + nudge * row) for row in np.eye(len(true), dtype=object)])
        slopes = ((nudged - twist(true)) / nudge).T
    forward, left, turn = motion
    heading = old.reading.yaw + turn / 2
    dx, dy = rotated(forward, left, heading)

    # To first order: how an earlier pose error, and each encoder's error, move the new pose.
    carry = _array([[1.0, 0.0, -dy], [0.0, 1.0, dx], [0.0, 0.0, 1.0]])
    to_pose = _array(
        [[cos(heading), -sin(heading), -dy / 2], [sin(heading), cos(heading), dx / 2], [0, 0, 1.0]]
    )
    white_twist, constant_twist = slopes * white, slopes.repeat(2, axis=1) * constant
    white_pose = to_pose @ white_twist * period
    walk = carry @ _symmetric(old.random_walk) @ carry.T + white_pose @ white_pose.T
    sensitivities = carry @ _array(old.sensitivities).T + to_pose @ constant_twist * period
    twists = np.hstack([white_twist, constant_twist])
    reading = OdometryReading(
        old.reading.x + dx,
        old.reading.y + dy,
        old.reading.yaw + turn,
        *Velocity(*believed),
        tuple((walk + sensitivities @ sensitivities.T)[_UPPER]),
        tuple((twists @ twists.T).diagonal()),
    )
    return Reckoning(
        reading, tuple(errors), tuple(walk[_UPPER]), tuple(map(tuple, sensitivities.T))
    )


def _error_sizes(
    model: Model, state: State, wheel: EncoderNoise, steering: EncoderNoise
) -> tuple[Any, Any]:
    """Standard deviations: of each encoder's white noise, and of its scale error and bias."""
    white, constant = [], []
    for speed in model.rim_speeds(state.velocity):
        white.append(where(abs(speed) > _TURNING, wheel.white, 0.0))
        constant += [speed * wheel.scale, 0.0]
    if model.has_actuator('steering_angle'):
        white.append(steering.white)
        constant += [state.steering_angle * steering.scale, steering.bias]
    return _array(white), _array(constant)


def _slip(model: Model, state: State) -> Any:
    rolling = implied_state(model, state, encoders(model, state))
    return _array(state.velocity) - _array(rolling.velocity)


def _symmetric(upper: Values) -> Any:
    return _array(upper)[np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])]


def _array(values: Any) -> Any:
    """NumPy's matrix algebra works on symbols too, as objects."""
    return np.array(values, dtype=object)
