"""The topics odom and ground_truth."""

from typing import Any

from nav_msgs.msg import Odometry

from vehicle_sim.ros.common.poses import set_yaw
from vehicle_sim.ros.publishers.output import VARIANCE_FLOOR, Output
from vehicle_sim.sensors.dead_reckoning import OdometryReading

# Where the upper triangle of (x, y, yaw), and then its mirror image, lie in a 6 x 6 covariance.
_UPPER = (0, 1, 5, 7, 11, 35)
_LOWER = (0, 6, 30, 7, 31, 35)
_DIAGONAL = (0, 7, 35)
_FLOORS = (VARIANCE_FLOOR, 0.0, 0.0, VARIANCE_FLOOR, 0.0, VARIANCE_FLOOR)


class GroundTruthOutput(Output):
    """The exact pose in map, and the exact twist."""

    topic = 'ground_truth'

    def make_message(self) -> tuple[Odometry, str]:
        """Return a message with the least variances, in the map frame."""
        message = Odometry(child_frame_id=self.frames.base)
        message.pose.covariance[::7] = message.twist.covariance[::7] = VARIANCE_FLOOR
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.z = self.frames.base_height
        # Looking up an inner message is slow.
        self._parts = pose.position, pose.orientation, twist.linear, twist.angular
        return message, self.frames.map

    def fill(self, message: Odometry, motion: Any) -> None:
        """Put in the pose and the twist of a state or of an odometry reading."""
        position, orientation, linear, angular = self._parts
        position.x, position.y = motion.x, motion.y
        linear.x, linear.y, angular.z = motion.vx, motion.vy, motion.yaw_rate
        set_yaw(orientation, motion.yaw)


class OdometryOutput(GroundTruthOutput):
    """The pose and twist that the vehicle believes in, with their covariances."""

    topic = 'odom'
    reading = 'odometry'

    def make_message(self) -> tuple[Odometry, str]:
        """Return a message with the least variances, in the odom frame."""
        self._covariances = OdometryReading().pose_covariance, OdometryReading().twist_variance
        message, _ = super().make_message()
        return message, self.frames.odom

    def fill(self, message: Odometry, odometry: OdometryReading) -> None:
        """Put in the pose and the twist, and the covariances if they have changed."""
        super().fill(message, odometry)
        covariances = odometry.pose_covariance, odometry.twist_variance
        if covariances == self._covariances:
            return
        self._covariances = covariances
        pose, twist = message.pose.covariance, message.twist.covariance
        entries = zip(_UPPER, _LOWER, odometry.pose_covariance, _FLOORS, strict=True)
        for upper, lower, value, floor in entries:
            pose[upper] = pose[lower] = value + floor
        for index, variance in zip(_DIAGONAL, odometry.twist_variance, strict=True):
            twist[index] = variance + VARIANCE_FLOOR
