"""The state of a vehicle that is put somewhere."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import limit, where
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Inputs
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.declaration import replaced
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.vehicle.physics import initial_state
from vehicle_sim.vehicle.vehicle import Vehicle

# In m/s and rad/s: how far a twist that is asked for may be from one that the model can have.
_TWIST_TOLERANCE = 1e-3


def checked_pose(pose: Sequence[Numbers]) -> Pose:
    """Return x, y and yaw, each as a float or an array. A UserError says if they are not."""
    try:
        x, y, yaw = pose
        if type(x) is type(y) is type(yaw) is float and math.isfinite(x + y + yaw):
            return Pose(x, y, yaw)
        arrays = [np.array(each, dtype=float) for each in pose]
        if np.isfinite(sum(arrays)).all():
            return Pose._make(each if each.ndim else float(each) for each in arrays)
    except (TypeError, ValueError):
        pass
    raise UserError(f'the pose is {pose!r:.60}; it must be three finite numbers: x, y and yaw')


def check_batch_size(values: Sequence[Numbers], batch_size: int | None) -> None:
    """Raise a UserError unless each value is a number, or has one for each vehicle of a batch."""
    shapes = {np.shape(value) for value in values} - {()}
    if batch_size:
        shapes.add((batch_size,))
    if len(shapes) > 1 or any(len(shape) > 1 or not shape[0] for shape in shapes):
        vehicles = f'the {batch_size} vehicles' if batch_size else 'the vehicles of a batch'
        raise UserError(f'a pose or a seed must have one value, or one for each of {vehicles}')


def start_values(config: Config, seed: Numbers, pose: Sequence[Numbers] | None) -> dict[str, Any]:
    """Return a reset's seed and pose, where they are given, as checked parameters by name."""
    values = {}
    if seed is not None:
        values['seed'] = PARAMETERS['seed'].convert('seed', seed)
    if pose is not None:
        values.update((f'initial.{n}', each) for n, each in checked_pose(pose)._asdict().items())
    check_batch_size(list(values.values()), config.batch_size)
    return values


def with_start(config: Config, values: Mapping[str, Any]) -> Config:
    """Return the config with those `start_values`, from which nothing else is derived."""
    return replaced(config, {**values, 'given': {**config.given, **values}}) if values else config


def placed_state(vehicle: Vehicle, pose: Sequence[Numbers], twist: Velocity) -> State:
    """Return the state at a pose in map, with a twist in the body frame. See `Agent.place`."""
    model, present, place = vehicle.model, vehicle.state, checked_pose(pose)
    check_batch_size([*place, *twist], vehicle.batch_size)
    state = initial_state(model)._replace(**place._asdict(), **Velocity(*twist)._asdict())
    # A vehicle that stays where it is keeps its own states, such as a trailer's angle.
    stays = (state.x == present.x) & (state.y == present.y) & (state.yaw == present.yaw)
    state = state._replace(
        **{n: where(stays, getattr(present, n), getattr(state, n)) for n in model.own_states()}
    )
    if model.has_actuator('steering_angle'):
        turns = (state.vx != 0) & (state.yaw_rate != 0)
        angle = model.steering_for(where(turns, state.vx, 1.0), state.yaw_rate)
        angle = limit(angle, model.config.steering.max_angle)
        state = state._replace(
            steering_angle=where(turns, angle, 0.0),
            steering_target=where(turns, angle, state.steering_target),
        )
    asked: Any = state.velocity
    state = model.moving(state, Inputs(state.steering_angle, *asked))
    _check_twist(model.config.model, asked, state.velocity)
    if vehicle.batch_size:
        # It stays a batch even if all are put in one place.
        state = state._replace(x=np.full(vehicle.batch_size, state.x))
    return state


def _check_twist(model: str, asked: Any, possible: Any) -> None:
    table = np.array(np.broadcast_arrays(*asked, *possible)).reshape(2, 3, -1)
    errors = np.linalg.norm(table[0] - table[1], axis=0)
    if errors.max() > _TWIST_TOLERANCE:
        vx, vy, yaw_rate = table[1, :, errors.argmax()]
        raise UserError(
            f'{model} cannot move like that; the nearest twist in its own frame is '
            f'vx {vx:.4g}, vy {vy:.4g}, yaw rate {yaw_rate:.4g}'
        )
