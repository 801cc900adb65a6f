"""The model and the values that a fit starts from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vehicle_sim.config.derivation import with_changes
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.config.merging import merge_vehicle
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.coverage import RICHEST_CAR, ROBOT, SIMPLEST_CAR, coverage
from vehicle_sim.logs.reader import Log
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import Config

# Cornering stiffness over axle load, per radian. A higher rear one keeps the guess stable.
TYPICAL_STIFFNESS = {'front': 10.0, 'rear': 13.0}


def given_values(source: ConfigSource, overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """What the user has set, even if that is too little for the model to run."""
    _, given = merge_vehicle(source, overrides)
    if any(isinstance(value, np.ndarray) for value in given.values()):
        raise UserError('fit starts from one vehicle, not a batch')
    return {name: given[name] for name in given if name not in ('vehicles', 'clock.wait_for')}


def choose_model(given: Mapping[str, Any], logs: list[Log]) -> tuple[str, str]:
    """The model, and why if the user named none."""
    if 'model' in given:
        return given['model'].lower(), ''
    channels = set().union(*(log.signals for log in logs))
    steering = logs[0].signals.get('steering_angle')
    steers = 'steering_command' in channels or (steering and np.any(steering.values))
    driven_by_sides = channels & {'yaw_rate_command', 'left_wheel_speed', 'left_wheel_command'}
    if driven_by_sides and not steers and 'vehicle.wheelbase' not in given:
        return ROBOT, 'the log has no steering'
    if 'vehicle.mass' in given and 'vehicle.wheelbase' in given:
        return RICHEST_CAR, 'mass and wheelbase are given'
    return SIMPLEST_CAR, 'tires can be fitted only if vehicle.mass and vehicle.wheelbase are given'


def starting_config(given: Mapping[str, Any], model: str) -> Config:
    """The user's values, with guesses for what a dynamic model cannot do without."""
    values = {**given, 'model': model}
    if not coverage(model).tires:
        return load_config(None, values)
    if 'vehicle.wheelbase' not in given and 'vehicle.mass' in given:
        raise UserError(f'{model} needs vehicle.wheelbase, which a log cannot tell; measure it')
    body = load_config(None, {**given, 'model': SIMPLEST_CAR})
    if 'vehicle.mass' not in given and body.vehicle.wheelbase != load_config().vehicle.wheelbase:
        raise UserError(f'{model} needs vehicle.mass, which a log cannot tell; weigh the vehicle')
    return load_config(None, {**typical_values(body), **values})


def typical_values(config: Config) -> dict[str, float]:
    body = config.vehicle
    to_rear, to_front = body.cg_to_rear_axle, body.wheelbase - body.cg_to_rear_axle
    weight = body.mass * GRAVITY
    loads = {'front': to_rear / body.wheelbase, 'rear': to_front / body.wheelbase}
    values = {f'tires.{a}.stiffness': TYPICAL_STIFFNESS[a] * weight * loads[a] for a in loads}
    values['vehicle.yaw_inertia'] = body.mass * to_front * to_rear
    return {'vehicle.mass': body.mass, **{n: float(f'{v:.3g}') for n, v in values.items()}}


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """Change some values, and keep the sizes that must not follow them."""
    kept: dict[str, Any] = {}
    if not coverage(config.model).steered:
        kept = {name: config[name] for name in ('vehicle.track_width', 'vehicle.wheel_radius')}
    elif 'vehicle.wheelbase' in values and 'vehicle.cg_to_rear_axle' in config.given:
        body, wheelbase = config.vehicle, values['vehicle.wheelbase']
        # An effective wheelbase may be too short to hold the center of gravity where it was.
        share = body.cg_to_rear_axle / body.wheelbase
        fits = body.cg_to_rear_axle < wheelbase
        kept['vehicle.cg_to_rear_axle'] = np.where(fits, body.cg_to_rear_axle, share * wheelbase)
    return with_changes(config, {**kept, **values})
