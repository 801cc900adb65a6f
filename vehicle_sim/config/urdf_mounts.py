"""Mounting a lidar where the user's URDF has its frame, unless the parameters place it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from vehicle_sim.files import file_version, user_path
from vehicle_sim.formats.urdf import Urdf, lidar_mount, read_urdf
from vehicle_sim.parameters.lidars import LIDARS
from vehicle_sim.parameters.schema import Config, LidarSettings


def with_urdf_mounts(config: Config) -> Config:
    """Return the Config with each lidar for which none of x, y and yaw is given in its place.

    Raises:
        UserError: `vehicle.urdf` cannot be read.
    """
    further = {n: _mounted(config, f'{LIDARS}{n}.', each) for n, each in config.lidars.items()}
    return replace(config, lidar=_mounted(config, 'lidar.', config.lidar), lidars=further)


def _mounted(config: Config, group: str, lidar: LidarSettings) -> LidarSettings:
    if not lidar.rate or any(group + field in config.given for field in ('x', 'y', 'yaw')):
        return lidar
    path = user_path(config.vehicle.urdf).absolute()
    urdf = _read_once(path, file_version(path))
    if lidar.frame not in urdf.links:
        return lidar
    mount: Mapping[str, Any] = lidar_mount(urdf.pose(lidar.frame, config.frames.base))._asdict()
    unset = {field: value for field, value in mount.items() if group + field not in config.given}
    return replace(lidar, **unset)


@lru_cache(maxsize=8)
def _read_once(path: Path, version: object) -> Urdf:
    """A config is made again for each change and each case, and a xacro is slow to expand."""
    return read_urdf(path)
