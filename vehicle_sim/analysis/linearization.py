"""Any model as x' = A x + B u about any state, from the equations that the simulator runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.equations.integrators import Values
from vehicle_sim.errors import UserError
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Inputs, Model
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.vehicle.physics import integrated_states, motion_rates
from vehicle_sim.vehicle.stepper import conditions_of

_COORDINATE = Parameter(0.0, '', '', -1e8, 1e8, batch=False)
# The step of the central differences, in each variable's own unit.
_NUDGE = 1e-6
# How often the forward acceleration is fed back, until the load that it moves has settled.
_AX_ROUNDS = 11


@dataclass(frozen=True, eq=False)
class Linearization:
    """Near the operating point, x' = rates + A (x - x0) + B (u - u0). All is in SI units.

    Attributes:
        states: The names of the parts of x, in order.
        inputs: The names of the parts of u, in order.
        A: The derivative of each state's rate by each state.
        B: The derivative of each state's rate by each input.
        rates: Each state's rate at the operating point.
    """

    states: tuple[str, ...]
    inputs: tuple[str, ...]
    A: Array
    B: Array
    rates: Array

    def discretized(self, period: float) -> tuple[Array, Array]:
        """Return A and B of a step of `period` seconds, over which the inputs are held."""
        return discretize(self.A, self.B, period)


def discretize(a: Array, b: Array, period: float) -> tuple[Array, Array]:
    """Return A and B of x' = a x + b u, exactly, for inputs held over `period` seconds."""
    # SciPy takes longer to load than a whole analysis does to run.
    from scipy.linalg import expm

    size, inputs = b.shape
    joint = np.zeros((size + inputs, size + inputs))
    joint[:size] = np.hstack([a, b])
    exact = expm(joint * period)
    return exact[:size, :size], exact[:size, size:]


def linearize(config: ConfigSource = None, /, **point: float) -> Linearization:
    """Return a model as a linear system about one point. Actuators are left out.

    Args:
        config: A preset's name, a parameter file, values by name, or a Config.
        **point: States and inputs by name, in SI units; the others are 0. States are
            base_link's, as in a run.

    Raises:
        UserError: The model has no state or input of a name, or the config is a batch.
    """
    model = make_model(load_config(config))
    if model.config.batch_size:
        raise UserError('linearize takes one vehicle, not a batch')
    states = integrated_states(model)
    inputs = model.actuators
    names = states + inputs
    if unknown := sorted(point.keys() - set(names)):
        raise UserError(f'{model.config.model} has no {unknown[0]}; it has {", ".join(names)}')
    center = np.array([_COORDINATE.convert(name, point.get(name, 0.0)) for name in names])
    # The point itself, then a step up and a step down in each variable, as one batch.
    steps = _NUDGE * np.eye(len(names))
    points = np.vstack([center, center + steps, center - steps])
    rates = _rates(model, dict(zip(names, points.T, strict=True)))
    table = np.array([np.broadcast_to(np.asarray(rate), len(points)) for rate in rates])
    up, down = np.split(table[:, 1:], 2, axis=1)
    slopes = (up - down) / (2 * _NUDGE)
    a, b = np.split(slopes, [len(states)], axis=1)
    return Linearization(states, inputs, a, b, table[:, 0])


def _rates(model: Model, point: Mapping[str, Any]) -> Values:
    state = model.state_type(**{name: point[name] for name in integrated_states(model)})
    conditions = conditions_of(model.config, (1.0,) * len(model.axles))
    given: dict[str, Any] = {n: point[n] for n in point if n not in integrated_states(model)}
    inputs = Inputs(**given, conditions=conditions)
    inputs = inputs._replace(speed=inputs.speed * model.forward_share(inputs.steering_angle))
    # A model may read the last step's ax, as for load transfer, so that must settle first.
    for _ in range(_AX_ROUNDS if 'vx' in model.states else 0):
        rate = model.rates(state, inputs)['vx']
        state = state._replace(ax=rate - state.yaw_rate * model.cg_velocity(state).vy)
    return motion_rates(model, state, inputs)
