"""A vehicle's frame names, and poses on the plane.

These few rotations are written out, since loading transforms3d would cost every node 5 MB.
"""

import math
from typing import Any

from geometry_msgs.msg import Pose, Quaternion

from vehicle_sim.errors import UserError
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.parameters.schema import PARAMETERS, Config

PlanarPose = tuple[float, float, float]

_WORLD_EDGE = PARAMETERS['initial.x'].high


class FrameNames:
    def __init__(self, config: Config) -> None:
        prefix = config.frames.prefix
        self._prefix = prefix if not prefix or prefix.endswith(('/', '_')) else f'{prefix}/'
        self.map = config.frames.map
        self.odom = self.of(config.frames.odom)
        self.base = self.of(config.frames.base)
        self.imu = self.of('imu_link')

    def of(self, name: str) -> str:
        return self._prefix + name


def set_yaw(rotation: Quaternion, yaw: float) -> None:
    rotation.z = math.sin(yaw / 2)
    rotation.w = math.cos(yaw / 2)


def set_yaw_then_pitch(rotation: Quaternion, yaw: float, pitch: float) -> None:
    """A steered and spinning wheel."""
    z, w = math.sin(yaw / 2), math.cos(yaw / 2)
    sin, cos = math.sin(pitch / 2), math.cos(pitch / 2)
    rotation.x, rotation.y, rotation.z, rotation.w = -z * sin, w * sin, z * cos, w * cos


def components(rotation: Quaternion) -> tuple[float, float, float, float]:
    """In the order that transforms3d takes."""
    return rotation.w, rotation.x, rotation.y, rotation.z


def set_components(rotation: Quaternion, values: Any) -> None:
    rotation.w, rotation.x, rotation.y, rotation.z = values.tolist()


def planar_pose(pose: Pose) -> PlanarPose:
    """x, y and yaw. Height, roll and pitch are ignored."""
    x, y = pose.position.x, pose.position.y
    if not (abs(x) <= _WORLD_EDGE and abs(y) <= _WORLD_EDGE):
        raise UserError(f'the position is ({x:g}, {y:g}); it must be within ±{_WORLD_EDGE:g} m')
    rotation = components(pose.orientation)
    if not 1e-6 < math.hypot(*rotation) < 1e6:
        raise UserError('the quaternion is zero or not finite; for no rotation, set w to 1')
    w, i, j, k = rotation
    return x, y, float(yaw_of(i, j, k, w))


def rotated(x: float, y: float, yaw: float) -> tuple[float, float]:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return x * cos - y * sin, x * sin + y * cos
