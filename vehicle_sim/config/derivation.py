"""From the values that were given to a whole Config: what is derived, and what must fit."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from vehicle_sim.config.keys import (
    checked,
    is_of_the_world,
)
from vehicle_sim.errors import UserError
from vehicle_sim.models import MODELS, make_model
from vehicle_sim.models.plugins import blaming
from vehicle_sim.parameters.declaration import build, flatten, replaced
from vehicle_sim.parameters.presets import presets
from vehicle_sim.parameters.ros_yaml import read_parameter_file
from vehicle_sim.parameters.schema import CONDITIONS, PARAMETERS, Config
from vehicle_sim.parameters.world import (
    OBSTACLES,
    check_shapes,
    is_shape_key,
)

# With room for the rounding in ±3.1416.
FULL_TURN = math.tau + 1e-4
MAX_BATCH = 1_000_000
# A time within this share of a step counts as on it, as a rounded one in a file should.
ON_STEP = 0.01


def make_config(given: dict[str, Any], name: str) -> Config:
    given = {**preset_values(given.get('preset', '')), **given}
    _check_batch(given)
    model = given.get('model', Config.model).lower()
    values = {**_scaled_sizes(given, MODELS[model].typical_sizes), **given, 'model': model}
    values.setdefault('vehicle.cg_to_rear_axle', 0.59 * values['vehicle.wheelbase'])
    values = {**_derived_times(given), 'odometry.source': _odometry_source(given, model), **values}
    declared = {key: each.default for key, each in MODELS[model].declared_parameters().items()}
    declared.update((k, v) for k, v in values.items() if not (k in PARAMETERS or is_shape_key(k)))
    values = {**_derived_lidar(given), **values}
    config = build(
        Config, {**values, 'name': name, 'given': given, 'declared_by_models': declared}
    )
    with blaming(model):
        vehicle = make_model(config)
        vehicle.check()
    _check_frames(config)
    _check_lidar(config)
    _check_lockstep(config)
    x, y, height = vehicle.cg_position
    mount = {'imu.x': x, 'imu.y': y, 'imu.z': height - config.frames.base_height}
    return replaced(config, {key: place for key, place in mount.items() if key not in given})


def _derived_times(given: Mapping[str, Any]) -> dict[str, float]:
    return {'clock.control_period': 1 / given.get('rate', Config.rate)}


def _derived_lidar(given: Mapping[str, Any]) -> dict[str, float]:
    has_solids = given.get('world.map') or any(key.startswith(OBSTACLES) for key in given)
    first, beams = (
        given.get(f'lidar.{n}', getattr(Config.lidar, n)) for n in ('angle_min', 'beams')
    )
    return {
        'lidar.rate': given.get('lidar.default_rate', 0.0) if has_solids else 0.0,
        'lidar.angle_max': first + math.tau * (1 - 1 / beams),
    }


def _odometry_source(given: Mapping[str, Any], model: str) -> str:
    noises = (name for name in given if name.startswith(('noise.wheel', 'noise.steering')))
    noisy = any(MODELS[model].uses(name) and np.any(given[name]) for name in noises)
    return 'wheels' if noisy else 'exact'


def world_settings(given: Mapping[str, Any]) -> Config:
    given = {name: value for name, value in given.items() if is_of_the_world(name)}
    check_shapes(given)
    return build(Config, {**_derived_times(given), **given, 'given': given})


def with_changes(config: Config, changes: Mapping[str, Any]) -> Config:
    values = dict(checked(key, value, '', [config.model]) for key, value in flatten(changes))
    given = {**config.given, **values}
    if values.keys() <= CONDITIONS:
        # Nothing is derived from these, and they may change with every step.
        _check_batch(given)
        return replaced(config, {**values, 'given': given})
    if given.get('preset', '') != config.preset:
        raise UserError('preset cannot be changed in a Config; load that preset instead')
    return make_config(given, config.name)


def steps_per_command(config: Config) -> int:
    period = config.clock.control_period
    steps = period * config.rate
    if round(steps) < 1 or abs(steps - round(steps)) > ON_STEP:
        raise UserError(
            f'clock.control_period is {period:g}; it must be a whole number of steps, which last '
            f'{config.period:g} s at rate {config.rate:g}'
        )
    return round(steps)


@cache
def preset_values(preset: str) -> dict[str, Any]:
    if not preset:
        return {}
    if preset.lower() not in presets():
        raise UserError(f'preset is {preset!r}; it must be one of {", ".join(presets())}')
    values = read_parameter_file(presets()[preset.lower()])
    if 'vehicles' in values:
        raise UserError(f'preset is {preset!r}, which holds several vehicles; use it as config')
    converted = dict(checked(name, value) for name, value in values.items())
    return {**preset_values(converted.get('preset', '')), **converted}


def _scaled_sizes(given: Mapping[str, Any], typical: Mapping[str, float]) -> dict[str, Any]:
    sizes = {name if '.' in name else f'vehicle.{name}': size for name, size in typical.items()}
    # The body's outline must not change how the vehicle drives.
    leading = [
        f'vehicle.{n}' for n in typical if n in ('wheelbase', 'track_width', 'wheel_radius')
    ]
    scale = next((given[name] / sizes[name] for name in leading if name in given), 1.0)
    scaled = {name: size * scale for name, size in sizes.items()}
    track = given.get('vehicle.track_width', scaled['vehicle.track_width'])
    scaled['vehicle.width'] = track * (typical['width'] / typical['track_width'])
    return scaled


def _check_batch(given: Mapping[str, Any]) -> None:
    sizes = {name: value.size for name, value in given.items() if isinstance(value, np.ndarray)}
    if len(set(sizes.values())) > 1:
        listed = ', '.join(f'{name} has {size}' for name, size in sizes.items())
        raise UserError(f'the arrays of a batch must be equally long, but {listed}')
    for name, size in sizes.items():
        if size > MAX_BATCH:
            raise UserError(f'{name} has {size:,} values; the limit of a batch is {MAX_BATCH:,}')


def _check_frames(config: Config) -> None:
    frames = config.frames
    if frames.odom == frames.base or (frames.map == frames.base and not frames.prefix):
        raise UserError(f'frames.base is {frames.base!r}; it must differ from map and odom')


def _check_lidar(config: Config) -> None:
    lidar = config.lidar
    spread = lidar.angle_max - lidar.angle_min
    if not (0 < spread <= FULL_TURN or (lidar.beams == 1 and spread == 0)):
        raise UserError(
            f'lidar.angle_max is {lidar.angle_max:g}; it must be above lidar.angle_min, '
            f'{lidar.angle_min:g} rad, by at most a full turn'
        )
    if lidar.range_max <= lidar.range_min:
        raise UserError(
            f'lidar.range_max is {lidar.range_max:g}; it must be above lidar.range_min, '
            f'{lidar.range_min:g} m'
        )


def _check_lockstep(config: Config) -> None:
    clock = config.clock
    for name in clock.wait_for:
        if name not in config.vehicles:
            raise UserError(f'clock.wait_for has {name!r}, which is not in vehicles')
    if clock.mode != 'lockstep':
        return
    steps_per_command(config)
    if 0 < config.command_timeout < clock.control_period:
        raise UserError(
            f'clock.control_period is {clock.control_period:g}; it must be no longer than '
            f'command_timeout, {config.command_timeout:g} s'
        )
