"""The topic imu/data."""

from sensor_msgs.msg import Imu

from vehicle_sim.ros.common.poses import set_yaw
from vehicle_sim.ros.publishers.output import VARIANCE_FLOOR, Output
from vehicle_sim.sensors.imu import ImuReading


class ImuOutput(Output):
    """The IMU's rates, specific force and heading."""

    topic = 'imu/data'
    reading = 'imu'

    def make_message(self) -> tuple[Imu, str]:
        """Return a message with the least variances, in the IMU's frame."""
        message = Imu()
        message.orientation_covariance[::4] = VARIANCE_FLOOR
        return message, self.frames.of('imu_link')

    def fill(self, message: Imu, imu: ImuReading) -> None:
        """Put in the readings and their variances."""
        turning, force = message.angular_velocity, message.linear_acceleration
        turning.x, turning.y, turning.z = imu.angular_velocity
        force.x, force.y, force.z = imu.acceleration
        set_yaw(message.orientation, imu.yaw)
        message.orientation_covariance[8] = imu.yaw_variance + VARIANCE_FLOOR
        message.angular_velocity_covariance[::4] = imu.gyro_variance + VARIANCE_FLOOR
        message.linear_acceleration_covariance[::4] = imu.accelerometer_variance + VARIANCE_FLOOR
