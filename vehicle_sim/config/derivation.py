"""The second step of loading a config: deriving what was not given, and checking the whole."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from vehicle_sim.config.checking import check_batch, check_config
from vehicle_sim.config.keys import is_of_the_world
from vehicle_sim.config.merging import checked_changes
from vehicle_sim.errors import UserError
from vehicle_sim.models import MODELS, make_model
from vehicle_sim.models.links import BASE
from vehicle_sim.models.plugins import blaming
from vehicle_sim.parameters.declaration import build, replaced
from vehicle_sim.parameters.lidars import LIDARS, is_lidar_key, lidar_names
from vehicle_sim.parameters.schema import CONDITIONS, PARAMETERS, Config, LidarSettings
from vehicle_sim.parameters.world import OBSTACLES, check_shapes, is_shape_key

# A time within this share of a step counts as on it, as a rounded one in a file should.
ON_STEP = 0.01
# In Hz: the rate of a further lidar that has none, on a vehicle whose `lidar` is off.
_FURTHER_LIDAR_RATE = 10.0


def make_config(given: dict[str, Any], name: str) -> Config:
    """Make a checked Config.

    Args:
        given: One vehicle's merged values, as `merge_vehicle` returns them.
        name: Which of `vehicles` it is, or ''.

    Raises:
        UserError: The values do not make a vehicle together.
    """
    check_batch(given)
    model = given.get('model', Config.model).lower()
    values = {**_scaled_sizes(given, MODELS[model].typical_sizes), **given, 'model': model}
    values.setdefault('vehicle.cg_to_rear_axle', 0.59 * values['vehicle.wheelbase'])
    values = {**_derived_times(given), 'odometry.source': _odometry_source(given, model), **values}
    values.setdefault('drive.brake_time_constant', values.get('drive.time_constant', 0.0))
    declared = {key: each.default for key, each in MODELS[model].declared_parameters().items()}
    declared.update(
        (key, value)
        for key, value in values.items()
        if not (key in PARAMETERS or is_shape_key(key) or is_lidar_key(key))
    )
    values = {**_derived_lidar(given, 'lidar.'), **values}
    values['lidars'] = {
        n: _further_lidar(n, given, values['lidar.rate']) for n in lidar_names(given)
    }
    config = build(
        Config, {**values, 'name': name, 'given': given, 'declared_by_models': declared}
    )
    if config.vehicle.urdf:
        # Imported here, so that a vehicle without a URDF does not load the XML parser.
        from vehicle_sim.config.urdf_mounts import with_urdf_mounts

        config = with_urdf_mounts(config)
    with blaming(model):
        vehicle = make_model(config)
        vehicle.check()
    check_config(config)
    if config.clock.mode == 'lockstep':
        steps_per_command(config)
    x, y, height = vehicle.cg_position
    if config.imu.frame in (config.frames.base, BASE):
        x, y, height = 0.0, 0.0, config.frames.base_height
    mount = {'imu.x': x, 'imu.y': y, 'imu.z': height - config.frames.base_height}
    return replaced(config, {key: place for key, place in mount.items() if key not in given})


def _derived_times(given: Mapping[str, Any]) -> dict[str, float]:
    return {'clock.control_period': 1 / given.get('rate', Config.rate)}


def _derived_lidar(given: Mapping[str, Any], group: str) -> dict[str, float]:
    has_solids = given.get('world.map') or any(key.startswith(OBSTACLES) for key in given)
    first, beams = (given.get(group + n, getattr(Config.lidar, n)) for n in ('angle_min', 'beams'))
    return {
        f'{group}rate': given.get(f'{group}default_rate', 0.0) if has_solids else 0.0,
        f'{group}angle_max': first + math.tau * (1 - 1 / beams),
    }


def _further_lidar(name: str, given: Mapping[str, Any], main_rate: float) -> LidarSettings:
    group = f'{LIDARS}{name}.'
    defaults = {**_derived_lidar(given, group), f'{group}frame': f'{name}_link'}
    if f'{group}default_rate' not in given:
        # A lidar that the user has named is meant to scan.
        defaults[f'{group}rate'] = main_rate or _FURTHER_LIDAR_RATE
    return build(LidarSettings, {**defaults, **given}, group)


def _odometry_source(given: Mapping[str, Any], model: str) -> str:
    noises = (name for name in given if name.startswith(('noise.wheel', 'noise.steering')))
    noisy = any(MODELS[model].uses(name) and np.any(given[name]) for name in noises)
    return 'wheels' if noisy else 'exact'


def world_settings(given: Mapping[str, Any]) -> Config:
    """Return a Config of only those given values that cannot differ between vehicles."""
    given = {name: value for name, value in given.items() if is_of_the_world(name)}
    check_shapes(given)
    return build(Config, {**_derived_times(given), **given, 'given': given})


def with_changes(config: Config, changes: Mapping[str, Any]) -> Config:
    """Return a checked copy of a Config with these changes, and all that follows from them."""
    values = checked_changes(config, changes)
    given = {**config.given, **values}
    if values.keys() <= CONDITIONS:
        # Nothing is derived from these, and they may change with every step.
        check_batch(given)
        return replaced(config, {**values, 'given': given})
    return make_config(given, config.name)


def steps_per_command(config: Config) -> int:
    """Return the steps in `clock.control_period`. A UserError says if they are not whole."""
    period = config.clock.control_period
    steps = period * config.rate
    if round(steps) < 1 or abs(steps - round(steps)) > ON_STEP:
        raise UserError(
            f'clock.control_period is {period:g}; it must be a whole number of steps, which last '
            f'{config.period:g} s at rate {config.rate:g}'
        )
    return round(steps)


def _scaled_sizes(given: Mapping[str, Any], typical: Mapping[str, float]) -> dict[str, Any]:
    """A model's typical sizes, scaled to match the first of its wheels' sizes that is given."""
    sizes = {name if '.' in name else f'vehicle.{name}': size for name, size in typical.items()}
    # Length and width never set the scale, since the outline must not change how it drives.
    leading = [
        f'vehicle.{n}' for n in typical if n in ('wheelbase', 'track_width', 'wheel_radius')
    ]
    scale = next((given[name] / sizes[name] for name in leading if name in given), 1.0)
    scaled = {name: size * scale for name, size in sizes.items()}
    track = given.get('vehicle.track_width', scaled['vehicle.track_width'])
    scaled['vehicle.width'] = track * (typical['width'] / typical['track_width'])
    return scaled
