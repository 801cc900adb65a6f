"""Any model as x' = A x + B u about any state, from the equations that the simulator runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Inputs, Model, Velocity
from vehicle_sim.parameters.declaration import Parameter, Value
from vehicle_sim.vehicle.config import ConfigSource, load_config
from vehicle_sim.vehicle.physics import motion_rates
from vehicle_sim.vehicle.state import State, cg_velocity, with_cg_velocity

_POSE = ('x', 'y', 'yaw')
_COORDINATE = Parameter(0.0, '', '', -1e8, 1e8, batch=False)
_NUDGE = 1e-6
_LOAD_TRANSFER_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Linearization:
    """Near the operating point, x' = rates + A (x - x0) + B (u - u0)."""

    states: tuple[str, ...]
    inputs: tuple[str, ...]
    A: Array
    B: Array
    rates: Array

    def discretized(self, period: float) -> tuple[Array, Array]:
        """A and B for inputs that are held over each period."""
        return discretize(self.A, self.B, period)


def discretize(a: Array, b: Array, period: float) -> tuple[Array, Array]:
    # SciPy takes longer to load than a whole analysis does to run.
    from scipy.linalg import expm

    size, inputs = b.shape
    joint = np.zeros((size + inputs, size + inputs))
    joint[:size] = np.hstack([a, b])
    exact = expm(joint * period)
    return exact[:size, :size], exact[:size, size:]


def linearize(config: ConfigSource = None, /, **point: float) -> Linearization:
    """About the states and inputs that are named; the others are 0. Actuators are left out.

    States are base_link's, as in a run. The result lists those of the model, and its inputs.
    """
    model = make_model(load_config(config))
    if model.config.batch_size:
        raise UserError('linearize takes one vehicle, not a batch')
    states = (*_POSE, *model.dynamic_states)
    driving = 'acceleration' if 'vx' in states else 'speed'
    inputs = (driving, 'steering_angle' if model.steered else 'yaw_rate')
    names = states + inputs
    for name in point.keys() - set(names):
        raise UserError(f'{model.config.model} has no {name}; it has {", ".join(names)}')
    center = np.array([_COORDINATE.convert(name, point.get(name, 0.0)) for name in names])
    # The point itself, then a step up and a step down in each variable, as one batch.
    steps = _NUDGE * np.eye(len(names))
    points = np.vstack([center, center + steps, center - steps])
    rates = _rates(model, dict(zip(names, points.T, strict=True)))
    table = np.array([np.broadcast_to(rates[name], len(points)) for name in states])
    up, down = np.split(table[:, 1:], 2, axis=1)
    slopes = (up - down) / (2 * _NUDGE)
    a, b = np.split(slopes, [len(states)], axis=1)
    return Linearization(states, inputs, a, b, table[:, 0])


def _rates(model: Model, point: Mapping[str, Value]) -> dict[str, Value]:
    state = State(**{name: point[name] for name in State._fields[:7] if name in point})
    inputs = Inputs(
        state.steering_angle,
        point.get('speed', 0.0) * model.forward_share(state.steering_angle),
        state.yaw_rate,
        point.get('acceleration', 0.0),
    )
    velocity = cg_velocity(model, state)
    for _ in range(_LOAD_TRANSFER_ROUNDS if np.any(model.config.vehicle.cg_height) else 1):
        rates = motion_rates(model, (*state[:3], *velocity), inputs)
        inputs = inputs._replace(recent_ax=rates[3] - velocity.yaw_rate * velocity.vy)
    # The change from the center of gravity to base_link is linear, so it holds for rates too.
    at_base = with_cg_velocity(model, State(*rates[:3]), Velocity(*rates[3:]))
    return at_base._asdict()
