"""The models that can be fitted, and the model and the values that a fit starts from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.config.derivation import with_changes
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.config.merging import merge_vehicle
from vehicle_sim.errors import UserError
from vehicle_sim.logs.reader import Log
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import Config

KINEMATIC, LINEAR, PACEJKA = 'kinematic_bicycle', 'linear_bicycle', 'pacejka_bicycle'
DIFFERENTIAL = 'differential_drive'

AXLES = ('tires.front', 'tires.rear')
STIFFNESSES = tuple(f'{axle}.stiffness' for axle in AXLES)
# Cornering stiffness over axle load, per radian. A higher one at the rear keeps the car stable.
TYPICAL_STIFFNESS = {'tires.front': 10.0, 'tires.rear': 13.0}

_CORNERING = (*STIFFNESSES, 'vehicle.yaw_inertia')
_GRIP = tuple(f'{axle}.{name}' for axle in AXLES for name in ('friction', 'shape'))


class ModelTraits(NamedTuple):
    """What fitting must know of a model.

    Attributes:
        steered: Whether it is a car, and not a differential drive.
        tires: The parameters that its tire forces depend on in any driving.
        grip: The parameters that they depend on only in hard driving.
        simpler: The models that a fit of it must not be worse than.
    """

    steered: bool = True
    tires: tuple[str, ...] = ()
    grip: tuple[str, ...] = ()
    simpler: tuple[str, ...] = ()


_TRAITS = {
    KINEMATIC: ModelTraits(),
    LINEAR: ModelTraits(tires=_CORNERING, simpler=(KINEMATIC,)),
    PACEJKA: ModelTraits(tires=_CORNERING, grip=_GRIP, simpler=(LINEAR, KINEMATIC)),
    DIFFERENTIAL: ModelTraits(steered=False),
}


def traits_of(model: str) -> ModelTraits:
    """Return a model's traits, or raise a UserError if it cannot be fitted."""
    if model not in _TRAITS:
        raise UserError(f'{model} cannot be fitted; model must be one of {", ".join(_TRAITS)}')
    return _TRAITS[model]


def given_values(source: ConfigSource, overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return what the user has set, even if that is too little for the model to run."""
    _, given = merge_vehicle(source, overrides)
    if any(isinstance(value, np.ndarray) for value in given.values()):
        raise UserError('fit starts from one vehicle, not a batch')
    traits_of(given.get('model', KINEMATIC).lower())
    return {name: given[name] for name in given if name not in ('vehicles', 'clock.wait_for')}


def choose_model(given: Mapping[str, Any], logs: list[Log]) -> tuple[str, str]:
    """Return the model to fit, and the reason for it if the user named none."""
    if 'model' in given:
        return given['model'].lower(), ''
    channels = set().union(*(log.signals for log in logs))
    angles = (log.signals['steering_angle'] for log in logs if 'steering_angle' in log.signals)
    steers = 'steering_command' in channels or any(np.any(each.values) for each in angles)
    turns_by_wheels = channels & {'yaw_rate_command', 'left_wheel_speed', 'left_wheel_command'}
    if turns_by_wheels and not steers and 'vehicle.wheelbase' not in given:
        return DIFFERENTIAL, 'the log has no steering'
    if 'vehicle.mass' in given and 'vehicle.wheelbase' in given:
        return PACEJKA, 'mass and wheelbase are given'
    return KINEMATIC, 'tires can be fitted only if vehicle.mass and vehicle.wheelbase are given'


def starting_config(given: Mapping[str, Any], model: str) -> Config:
    """Return the user's values, with typical ones for what a model with tires also needs.

    Raises:
        UserError: Only one of the mass and the wheelbase is given for a model with tires.
    """
    values = {**given, 'model': model}
    if not traits_of(model).tires:
        return load_config(None, values)
    if 'vehicle.wheelbase' not in given and 'vehicle.mass' in given:
        raise UserError(f'{model} needs vehicle.wheelbase, which a log cannot tell; measure it')
    sized = load_config(None, {**given, 'model': KINEMATIC})
    if 'vehicle.mass' not in given and sized.vehicle.wheelbase != load_config().vehicle.wheelbase:
        raise UserError(f'{model} needs vehicle.mass, which a log cannot tell; weigh the vehicle')
    return load_config(
        None, {'vehicle.mass': sized.vehicle.mass, **typical_values(sized), **values}
    )


def axle_load(config: Config, axle: str) -> float:
    """Return the weight on one of AXLES at rest, in newtons."""
    body = config.vehicle
    front_share = body.cg_to_rear_axle / body.wheelbase
    return body.mass * GRAVITY * (front_share if axle == AXLES[0] else 1 - front_share)


def typical_values(config: Config) -> dict[str, float]:
    """Return the stiffnesses and the yaw inertia that are usual for its mass and size."""
    body = config.vehicle
    values = {f'{a}.stiffness': TYPICAL_STIFFNESS[a] * axle_load(config, a) for a in AXLES}
    to_front_axle = body.wheelbase - body.cg_to_rear_axle
    values['vehicle.yaw_inertia'] = body.mass * to_front_axle * body.cg_to_rear_axle
    return {name: float(f'{value:.3g}') for name, value in values.items()}


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """Change some values, and keep the sizes that would otherwise be derived from them."""
    kept: dict[str, Any] = {}
    if not traits_of(config.model).steered:
        kept = {name: config[name] for name in ('vehicle.track_width', 'vehicle.wheel_radius')}
    elif 'vehicle.wheelbase' in values and 'vehicle.cg_to_rear_axle' in config.given:
        body, wheelbase = config.vehicle, values['vehicle.wheelbase']
        # An effective wheelbase may be too short to hold the center of gravity where it was.
        share = body.cg_to_rear_axle / body.wheelbase
        fits = body.cg_to_rear_axle < wheelbase
        kept['vehicle.cg_to_rear_axle'] = np.where(fits, body.cg_to_rear_axle, share * wheelbase)
    return with_changes(config, {**kept, **values})
