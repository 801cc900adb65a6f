"""Poses, to and from messages.

transforms3d is imported where it is used, since most runs of the node never need it.
"""

import math
from typing import NamedTuple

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

Vector = tuple[float, float, float]
# A unit quaternion's w, x, y and z, which is the order that transforms3d takes.
Rotation = tuple[float, float, float, float]
NO_ROTATION = (1.0, 0.0, 0.0, 0.0)

_WORLD_EDGE = PARAMETERS['initial.x'].high


class AxisRotation(NamedTuple):
    """A rotation about one axis, prepared so that setting it to an angle is cheap.

    The quaternion is a blend of those at no turn and at half a turn.
    """

    at_zero: Rotation
    at_half_turn: Rotation

    @classmethod
    def about(cls, axis: Vector, rotation: Rotation) -> 'AxisRotation':
        """Turn a frame about a unit vector in that frame itself, as a joint does."""
        return cls(rotation, multiplied(rotation, (0.0, *axis)))

    @classmethod
    def about_parents_z(cls, rotation: Rotation) -> 'AxisRotation':
        """Turn a frame about the vertical, as the vehicle that carries it does."""
        return cls(rotation, multiplied((0.0, 0.0, 0.0, 1.0), rotation))

    def set(self, quaternion: Quaternion, angle: float) -> None:
        """Set a message to the rotation at that angle, in rad."""
        cos, sin = math.cos(angle / 2), math.sin(angle / 2)
        (w0, x0, y0, z0), (w1, x1, y1, z1) = self
        quaternion.w, quaternion.x = cos * w0 + sin * w1, cos * x0 + sin * x1
        quaternion.y, quaternion.z = cos * y0 + sin * y1, cos * z0 + sin * z1


def multiplied(first: Rotation, second: Rotation) -> Rotation:
    """Return the rotation `first`, followed by `second` about the turned axes."""
    (w0, x0, y0, z0), (w1, x1, y1, z1) = first, second
    return (
        w0 * w1 - x0 * x1 - y0 * y1 - z0 * z1,
        w0 * x1 + x0 * w1 + y0 * z1 - z0 * y1,
        w0 * y1 - x0 * z1 + y0 * w1 + z0 * x1,
        w0 * z1 + x0 * y1 - y0 * x1 + z0 * w1,
    )


def set_yaw(rotation: Quaternion, yaw: float) -> None:
    """Set a quaternion whose x and y are zero to a rotation about z, in rad."""
    rotation.z = math.sin(yaw / 2)
    rotation.w = math.cos(yaw / 2)


def components(rotation: Quaternion) -> Rotation:
    """Return the rotation in a message."""
    return rotation.w, rotation.x, rotation.y, rotation.z


def rotation_matrix(rotation: Rotation) -> Matrix:
    """Return a rotation as a 3 x 3 matrix."""
    from transforms3d.quaternions import quat2mat

    return quat2mat(rotation)


def split_matrix(pose: Matrix) -> tuple[Vector, Rotation]:
    """Return the position and the rotation of a pose."""
    from transforms3d.quaternions import mat2quat

    return tuple(pose[:3, 3].tolist()), tuple(mat2quat(pose[:3, :3]).tolist())


def matrix_of(transform: Transform) -> Matrix | None:
    """Return a transform as a matrix, or None if it is not valid, as TF would ignore it."""
    move, rotation = transform.translation, components(transform.rotation)
    if not (math.isfinite(move.x + move.y + move.z) and abs(math.hypot(*rotation) - 1) < 0.01):
        return None
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation_matrix(rotation), (move.x, move.y, move.z)
    return pose


def planar_matrix(x: float, y: float, yaw: float, height: float) -> Matrix:
    """Return a level pose, in m and rad, as a matrix."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, height], [0, 0, 0, 1.0]])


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


def pose_message(x: float, y: float, yaw: float = 0.0) -> PoseMessage:
    """Return the message for a pose on the ground, in m and rad."""
    message = PoseMessage()
    message.position.x, message.position.y = x, y
    set_yaw(message.orientation, yaw)
    return message


def rotated(x: float, y: float, yaw: float) -> tuple[float, float]:
    """Return a vector turned counterclockwise by `yaw`, in rad."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return x * cos - y * sin, x * sin + y * cos


def odom_in_map(true: State, believed: OdometryReading) -> Pose:
    """Return where the odom frame must be for the believed pose to land on the true one."""
    yaw = true.yaw - believed.yaw
    x, y = rotated(believed.x, believed.y, yaw)
    return Pose(true.x - x, true.y - y, yaw)
