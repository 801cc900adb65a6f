"""Poses on the plane, to and from messages."""

import math
from typing import Any

from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import Quaternion

from vehicle_sim.errors import UserError
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.sensors.dead_reckoning import OdometryReading

_WORLD_EDGE = PARAMETERS['initial.x'].high


def set_yaw(rotation: Quaternion, yaw: float) -> None:
    rotation.z = math.sin(yaw / 2)
    rotation.w = math.cos(yaw / 2)


def set_yaw_then_pitch(rotation: Quaternion, yaw: float, pitch: float) -> None:
    """For a steered and spinning wheel. Written out, since it runs for each wheel of each set."""
    z, w = math.sin(yaw / 2), math.cos(yaw / 2)
    sin, cos = math.sin(pitch / 2), math.cos(pitch / 2)
    rotation.x, rotation.y, rotation.z, rotation.w = -z * sin, w * sin, z * cos, w * cos


def components(rotation: Quaternion) -> tuple[float, float, float, float]:
    """In the order that transforms3d takes."""
    return rotation.w, rotation.x, rotation.y, rotation.z


def set_components(rotation: Quaternion, values: Any) -> None:
    rotation.w, rotation.x, rotation.y, rotation.z = values.tolist()


def planar_pose(pose: PoseMessage) -> Pose:
    """x, y and yaw. Height, roll and pitch are ignored."""
    x, y = pose.position.x, pose.position.y
    if not (abs(x) <= _WORLD_EDGE and abs(y) <= _WORLD_EDGE):
        raise UserError(f'the position is ({x:g}, {y:g}); it must be within ±{_WORLD_EDGE:g} m')
    rotation = components(pose.orientation)
    if not 1e-6 < math.hypot(*rotation) < 1e6:
        raise UserError('the quaternion is zero or not finite; for no rotation, set w to 1')
    w, i, j, k = rotation
    return Pose(x, y, float(yaw_of(i, j, k, w)))


def rotated(x: float, y: float, yaw: float) -> tuple[float, float]:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return x * cos - y * sin, x * sin + y * cos


def odom_in_map(true: State, believed: OdometryReading) -> Pose:
    """Where the odom frame must be for the believed pose to land on the true one."""
    yaw = true.yaw - believed.yaw
    x, y = rotated(believed.x, believed.y, yaw)
    return Pose(true.x - x, true.y - y, yaw)
