"""The checks that span several parameters, made in the second step of loading a config."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.lidars import LIDARS
from vehicle_sim.parameters.schema import Config, LidarSettings
from vehicle_sim.parameters.topics import check_topics

# In radians, with room for the rounding in ±3.1416.
FULL_TURN = math.tau + 1e-4
MAX_BATCH = 1_000_000


def check_config(config: Config) -> None:
    """Raise a UserError if values contradict each other. A model checks its own parameters."""
    drive, frames = config.drive, config.frames
    if np.any((drive.power_limit_speed > 0) & (drive.max_acceleration == 0)):
        raise UserError('drive.power_limit_speed lowers drive.max_acceleration; set that too')
    if frames.odom == frames.base or (frames.map == frames.base and not frames.prefix):
        raise UserError(f'frames.base is {frames.base!r}; it must differ from map and odom')
    _check_outline(config)
    _check_lidar(config.lidar, 'lidar')
    for name, lidar in config.lidars.items():
        _check_lidar(lidar, LIDARS + name)
    _check_lockstep(config)
    check_topics(config.given, config.lidars)


def check_batch(given: Mapping[str, Any]) -> None:
    """Raise a UserError unless the arrays among these values make one batch."""
    sizes = {name: value.size for name, value in given.items() if isinstance(value, np.ndarray)}
    if len(set(sizes.values())) > 1:
        listed = ', '.join(f'{name} has {size}' for name, size in sizes.items())
        raise UserError(f'the arrays of a batch must be equally long, but {listed}')
    for name, size in sizes.items():
        if size > MAX_BATCH:
            raise UserError(f'{name} has {size:,} values; the limit of a batch is {MAX_BATCH:,}')


def _check_outline(config: Config) -> None:
    body = config.vehicle
    if np.any(body.radius) and body.footprint:
        raise UserError(
            'vehicle.radius and vehicle.footprint are both set; set the radius to 0, or the '
            'footprint to "[]"'
        )
    if np.any(body.radius) and not np.all(body.radius):
        raise UserError('vehicle.radius must be above 0 for all vehicles of a batch, or for none')


def _check_lidar(lidar: LidarSettings, group: str) -> None:
    spread = lidar.angle_max - lidar.angle_min
    if not (0 < spread <= FULL_TURN or (lidar.beams == 1 and spread == 0)):
        raise UserError(
            f'{group}.angle_max is {lidar.angle_max:g}; it must be above {group}.angle_min, '
            f'{lidar.angle_min:g} rad, by at most a full turn'
        )
    if lidar.range_max <= lidar.range_min:
        raise UserError(
            f'{group}.range_max is {lidar.range_max:g}; it must be above {group}.range_min, '
            f'{lidar.range_min:g} m'
        )


def _check_lockstep(config: Config) -> None:
    clock = config.clock
    for name in clock.wait_for:
        if name not in config.vehicles:
            raise UserError(f'clock.wait_for has {name!r}, which is not in vehicles')
    if clock.mode == 'lockstep' and 0 < config.command_timeout < clock.control_period:
        raise UserError(
            f'clock.control_period is {clock.control_period:g}; it must be no longer than '
            f'command_timeout, {config.command_timeout:g} s'
        )
