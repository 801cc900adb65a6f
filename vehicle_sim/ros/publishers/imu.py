"""The topic imu/data."""

import numpy as np
from sensor_msgs.msg import Imu

from vehicle_sim.ros.common.poses import NO_ROTATION, AxisRotation, rotation_matrix, set_yaw
from vehicle_sim.ros.publishers.output import VARIANCE_FLOOR, Output
from vehicle_sim.sensors.imu import ImuReading


class ImuOutput(Output):
    """The IMU's rates, specific force and orientation, along the axes of its frame."""

    topic = 'imu/data'
    reading = 'imu'

    def make_message(self) -> tuple[Imu, str]:
        """Return a message with the least variances, in the IMU's frame."""
        frame = self.agent.config.imu.frame
        # A reading is along the vehicle's axes, but the user's URDF may turn the IMU.
        mount = self.body.rotation_of(frame)
        self._is_turned = not np.allclose(mount, NO_ROTATION, rtol=0, atol=1e-9)
        if self._is_turned:
            self._axes, self._turning = rotation_matrix(mount), AxisRotation.about_parents_z(mount)
        self._variances: tuple[float, float] | None = None
        message = Imu()
        message.orientation_covariance[::4] = VARIANCE_FLOOR
        return message, self.frames.of(frame)

    def fill(self, message: Imu, imu: ImuReading) -> None:
        """Put in the readings and their variances."""
        rates, force = imu.angular_velocity, imu.acceleration
        if self._is_turned:
            rates, force = (np.array([rates, force]) @ self._axes).tolist()
            self._turning.set(message.orientation, imu.yaw)
        else:
            set_yaw(message.orientation, imu.yaw)
        angular, linear = message.angular_velocity, message.linear_acceleration
        angular.x, angular.y, angular.z = rates
        linear.x, linear.y, linear.z = force
        message.orientation_covariance[8] = imu.yaw_variance + VARIANCE_FLOOR
        variances = imu.gyro_variance, imu.accelerometer_variance
        if variances == self._variances:
            return
        self._variances = variances
        message.angular_velocity_covariance[::4] = imu.gyro_variance + VARIANCE_FLOOR
        message.linear_acceleration_covariance[::4] = imu.accelerometer_variance + VARIANCE_FLOOR
