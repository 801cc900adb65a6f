"""One vehicle's topics. Messages are built once and reused, and unread topics are skipped."""

from collections.abc import Callable
from typing import Any

from ackermann_msgs.msg import AckermannDriveStamped
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Header

from vehicle_sim.ros.compat import no_publisher_events
from vehicle_sim.ros.frames import set_yaw
from vehicle_sim.ros.member import Member

# A Kalman filter cannot take a variance of zero.
VARIANCE_FLOOR = 1e-9
# Enough for a reader to get the burst of steps that follows a hiccup.
QUEUE_DEPTH = 100

# Where the upper triangle of (x, y, yaw), and then its mirror image, lie in a 6 x 6 covariance.
_UPPER = (0, 1, 5, 7, 11, 35)
_LOWER = (0, 6, 30, 7, 31, 35)
_FLOORS = (VARIANCE_FLOOR, 0.0, 0.0, VARIANCE_FLOOR, 0.0, VARIANCE_FLOOR)


def make_publisher(
    node: Node, message_type: type, topic: str, qos: Any = QUEUE_DEPTH
) -> Publisher:
    return node.create_publisher(message_type, topic, qos, event_callbacks=no_publisher_events())


class Outputs:
    """All headers share `stamp`, which the world sets."""

    def __init__(self, node: Node, member: Member, stamp: Time) -> None:
        self._member = member
        frames, model = member.frames, member.vehicle.model
        self._steered = [index for index, wheel in enumerate(model.wheels) if wheel.steered]
        self._topics: list[tuple[Publisher, Any, Callable[[Any], None]]] = []

        self._read = self._topics

        def add(topic: str, message: Any, frame: str, fill: Callable[[Any], None]) -> None:
            message.header = Header(stamp=stamp, frame_id=frame)
            publisher = make_publisher(node, type(message), member.topic(topic))
            self._topics.append((publisher, message, fill))

        add('ground_truth', _odometry(frames.base), frames.map, self._fill_truth)
        if model.steered:
            add('drive_state', AckermannDriveStamped(), frames.base, self._fill_drive_state)
        add('joint_states', self._joint_state(), '', self._fill_joints)
        add('imu/data', self._imu(), frames.imu, self._fill_imu)
        # Last, since it is what most controllers act on, and they may read the others too.
        fill = self._fill_odometry if member.sensors.drifts else self._fill_truth
        add('odom', _odometry(frames.base), frames.odom, fill)

    @property
    def topic_names(self) -> list[str]:
        return [publisher.topic_name for publisher, _, _ in self._topics]

    def find_readers(self) -> None:
        self._read = [topic for topic in self._topics if topic[0].get_subscription_count()]

    def publish(self) -> None:
        for publisher, message, fill in self._read:
            fill(message)
            publisher.publish(message)

    def _fill_truth(self, message: Odometry) -> None:
        _fill_motion(message, self._member.vehicle.state)

    def _fill_odometry(self, message: Odometry) -> None:
        odometry = self._member.sensors.odometry
        _fill_motion(message, odometry)
        pose, twist = message.pose.covariance, message.twist.covariance
        entries = zip(_UPPER, _LOWER, odometry.pose_covariance, _FLOORS, strict=True)
        for upper, lower, value, floor in entries:
            pose[upper] = pose[lower] = value + floor
        for index, variance in zip((0, 7, 35), odometry.twist_variance, strict=True):
            twist[index] = variance + VARIANCE_FLOOR

    def _fill_drive_state(self, message: AckermannDriveStamped) -> None:
        vehicle = self._member.vehicle
        state = vehicle.state
        message.drive.steering_angle = state.steering_angle
        message.drive.speed = state.vx / vehicle.model.forward_share(state.steering_angle)

    def _joint_state(self) -> JointState:
        model = self._member.vehicle.model
        joints = [f'{model.wheels[index].name}_steering' for index in self._steered]
        joints += [f'{wheel.name}_wheel' for wheel in model.wheels]
        return JointState(name=[getattr(model.config.joints, joint) for joint in joints])

    def _fill_joints(self, message: JointState) -> None:
        wheels, rate = self._member.wheels, self._member.vehicle.config.rate
        angles, before = wheels.angles, wheels.previous_angles
        message.position = [*(angles[i] for i in self._steered), *wheels.rotations]
        message.velocity = [
            *((angles[i] - before[i]) * rate for i in self._steered),
            *wheels.speeds,
        ]

    def _imu(self) -> Imu:
        sensors, message = self._member.sensors, Imu()
        message.orientation_covariance[::4] = VARIANCE_FLOOR
        message.angular_velocity_covariance[::4] = sensors.gyro_variance + VARIANCE_FLOOR
        message.linear_acceleration_covariance[::4] = (
            sensors.accelerometer_variance + VARIANCE_FLOOR
        )
        return message

    def _fill_imu(self, message: Imu) -> None:
        imu = self._member.sensors.imu
        turning, force = message.angular_velocity, message.linear_acceleration
        turning.x, turning.y, turning.z = imu.angular_velocity
        force.x, force.y, force.z = imu.acceleration
        set_yaw(message.orientation, imu.yaw)
        message.orientation_covariance[8] = imu.yaw_variance + VARIANCE_FLOOR


def _odometry(child_frame: str) -> Odometry:
    message = Odometry(child_frame_id=child_frame)
    message.pose.covariance[::7] = message.twist.covariance[::7] = VARIANCE_FLOOR
    return message


def _fill_motion(message: Odometry, motion: tuple[Any, ...]) -> None:
    pose, twist = message.pose.pose, message.twist.twist
    position, linear = pose.position, twist.linear
    position.x, position.y, yaw, linear.x, linear.y, twist.angular.z = motion[:6]
    set_yaw(pose.orientation, yaw)
