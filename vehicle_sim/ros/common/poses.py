"""Poses, to and from messages.

transforms3d is imported where it is used, since most runs of the node never need it.
"""

import math

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import Quaternion, Transform

from vehicle_sim.errors import UserError
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.formats.urdf import Matrix
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.sensors.dead_reckoning import OdometryReading

_WORLD_EDGE = PARAMETERS['initial.x'].high


def set_yaw(rotation: Quaternion, yaw: float) -> None:
    """Set a quaternion whose x and y are zero to a rotation about z, in rad."""
    rotation.z = math.sin(yaw / 2)
    rotation.w = math.cos(yaw / 2)


def set_yaw_then_pitch(rotation: Quaternion, yaw: float, pitch: float) -> None:
    """Set a quaternion to the rotation of a wheel that is steered by `yaw` and spun by `pitch`."""
    z, w = math.sin(yaw / 2), math.cos(yaw / 2)
    sin, cos = math.sin(pitch / 2), math.cos(pitch / 2)
    rotation.x, rotation.y, rotation.z, rotation.w = -z * sin, w * sin, z * cos, w * cos


def components(rotation: Quaternion) -> tuple[float, float, float, float]:
    """Return w, x, y and z, the order that transforms3d takes."""
    return rotation.w, rotation.x, rotation.y, rotation.z


def matrix_of(transform: Transform) -> Matrix | None:
    """Return a transform as a matrix, or None if it is not valid, as TF would ignore it."""
    from transforms3d.quaternions import quat2mat

    move, rotation = transform.translation, components(transform.rotation)
    if not (math.isfinite(move.x + move.y + move.z) and abs(math.hypot(*rotation) - 1) < 0.01):
        return None
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = quat2mat(rotation), (move.x, move.y, move.z)
    return pose


def set_matrix(transform: Transform, pose: Matrix) -> None:
    """Set a transform to the pose in a matrix."""
    from transforms3d.quaternions import mat2quat

    move, rotation = transform.translation, transform.rotation
    move.x, move.y, move.z = pose[:3, 3].tolist()
    rotation.w, rotation.x, rotation.y, rotation.z = mat2quat(pose[:3, :3]).tolist()


def planar_matrix(x: float, y: float, yaw: float) -> Matrix:
    """Return a pose on the ground as a matrix."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def planar_pose(pose: PoseMessage) -> Pose:
    """Return the x, y and yaw of a message. Its height, roll and pitch are ignored.

    Raises:
        UserError: The position is outside the world, or the quaternion is no rotation.
    """
    x, y = pose.position.x, pose.position.y
    if not (abs(x) <= _WORLD_EDGE and abs(y) <= _WORLD_EDGE):
        raise UserError(f'the position is ({x:g}, {y:g}); it must be within ±{_WORLD_EDGE:g} m')
    rotation = components(pose.orientation)
    if not 1e-6 < math.hypot(*rotation) < 1e6:
        raise UserError('the quaternion is zero or not finite; for no rotation, set w to 1')
    w, i, j, k = rotation
    return Pose(x, y, float(yaw_of(i, j, k, w)))


def rotated(x: float, y: float, yaw: float) -> tuple[float, float]:
    """Return a vector turned counterclockwise by `yaw`, in rad."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return x * cos - y * sin, x * sin + y * cos


def odom_in_map(true: State, believed: OdometryReading) -> Pose:
    """Return where the odom frame must be for the believed pose to land on the true one."""
    yaw = true.yaw - believed.yaw
    x, y = rotated(believed.x, believed.y, yaw)
    return Pose(true.x - x, true.y - y, yaw)
