"""Checking that a vehicle model, such as a user's own, works with the rest of the simulator."""

import warnings
from collections.abc import Iterator

import numpy as np

from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.models import make_model, model_names
from vehicle_sim.models.base import Inputs, Model
from vehicle_sim.models.plugins import blaming
from vehicle_sim.models.state import Velocity
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.sensors.suite import Sensors
from vehicle_sim.simulation.simulate import simulate
from vehicle_sim.vehicle.frames import check_frames
from vehicle_sim.vehicle.physics import Physics
from vehicle_sim.vehicle.stepper import conditions_of
from vehicle_sim.vehicle.vehicle import Vehicle

_SPEEDS = {'at rest': 0.0, 'driving forward': 1.0, 'in reverse': -1.0}
_TURNS = {'steering_angle': 0.2, 'yaw_rate': 0.2, 'lateral_speed': 0.2}
_SECONDS = 1.0
_TOLERANCE = 1e-9
# In m/s or rad/s: how much the state is changed, to see whether a model's velocity reads it.
_NUDGE = 0.0123


def check_model(model: ConfigSource) -> None:
    """Raise a UserError that names the first fault of a model, given by its name or a config.

    Its state must stay finite at rest, forward and in reverse; its compiled step must equal its
    equations; its rates and its velocity must agree on what is integrated; each vehicle of a batch
    must equal its single run; and its links must form a tree.
    """
    is_name = isinstance(model, str) and model.lower() in model_names()
    config = load_config({'model': model} if is_name else model)
    with blaming(config.model), warnings.catch_warnings(), np.errstate(all='ignore'):
        warnings.simplefilter('ignore', SimulationWarning)
        built = make_model(config)
        check_frames(config, built.links)
        for check in (_step_faults, _velocity_faults, _batch_faults):
            if fault := next(check(built), None):
                raise UserError(f'the model {config.model} is broken: {fault}')


def _commands(model: Model, speed: float) -> dict[str, float]:
    return {'speed': speed} | {name: _TURNS[name] for name in model.actuators if name in _TURNS}


def _velocity_faults(model: Model) -> Iterator[str]:
    """A part of the velocity is either integrated and taken from the state, or neither."""
    for situation, speed in _SPEEDS.items():
        vehicle = Vehicle(model.config)
        state = vehicle.step(**_commands(model, speed))
        inputs = Inputs(state.steering_angle, *state.velocity)
        settled = model.settle(state, inputs)
        for part in Velocity._fields:
            probe = getattr(state, part) + _NUDGE
            answer = getattr(model.velocity(state._replace(**{part: probe}), inputs), part)
            is_from_state = np.allclose(answer, probe, 0, _TOLERANCE)
            if part in model.states and not is_from_state:
                yield (
                    f'{situation}, rates and velocity disagree: {part} is one of its states, so '
                    f'velocity must return state.{part}'
                )
            if is_from_state and part not in (*model.states, *settled):
                yield (
                    f'rates and velocity disagree: velocity returns state.{part}, which never '
                    f'changes; add {part} to its states and rates'
                )


def _step_faults(model: Model) -> Iterator[str]:
    config = model.config
    conditions = conditions_of(config, (1.0,) * len(model.axles))
    for situation, speed in _SPEEDS.items():
        vehicle = Vehicle(config)
        sensors = Sensors(config, vehicle.state)
        joints = sensors.track_joints()
        for _ in range(round(_SECONDS * config.rate)):
            sensors.update(state := vehicle.step(**_commands(model, speed)))
            if error := vehicle.equation_error:
                yield f'{situation}, an equation failed with "{error}"; keep each one finite'
            if state.diverged or not np.isfinite([*state, *joints.motion.velocities]).all():
                yield f'{situation}, its state does not stay finite'
        # A new model, since one that keeps values between calls would otherwise hide that.
        physics = Physics(make_model(config), vehicle.drive, vehicle.steering, conditions)
        kernel = vehicle.kernels[vehicle.drive.kind, vehicle.steering.kind, True].whole_step
        compiled = kernel(vehicle.drive, vehicle.steering, conditions, state)
        for name, first, second in zip(
            state._fields, compiled, physics.whole_step(state), strict=True
        ):
            if not np.isclose(first, second, _TOLERANCE, _TOLERANCE):
                yield (
                    f'{situation}, {name} is {first:g} when compiled and {second:g} when not; an '
                    'equation may depend only on its arguments and the parameters'
                )


def _batch_faults(model: Model) -> Iterator[str]:
    config = model.config
    # Given outright, since a model may refuse a default beside a changed wheelbase.
    values = {
        n: config[n] for n, each in PARAMETERS.items() if each.model_specific and model.uses(n)
    }
    for name in ('vehicle.wheelbase', 'vehicle.track_width', 'vehicle.wheel_radius'):
        values[name] = config[name] * np.array([1.0, 1.01])
    for name, parameter in model.declared_parameters().items():
        if parameter.kind is float and parameter.batch:
            nudged = config[name] * np.array([1.0, 0.99])
            values[name] = np.clip(nudged, parameter.low, parameter.high)
    for situation, speed in _SPEEDS.items():
        batch = simulate(load_config(config, values), _commands(model, speed), _SECONDS)
        for index in range(2):
            single = simulate(batch[index].config, _commands(model, speed), _SECONDS)
            for name, column in single.columns().items():
                if not np.allclose(batch[index][name], column, _TOLERANCE, _TOLERANCE):
                    yield f'{situation}, {name} differs between a batch and a single run'
