"""An example controller that answers each odometry message: pure pursuit of a figure of eight."""

import math
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry, Path
from numpy.typing import NDArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from vehicle_sim.ros.examples.spinning import spin_until_stopped

POINTS_PER_LOOP = 200


def figure_of_eight(radius: float) -> NDArray[np.float64]:
    """Return the rows of x and y of a figure of eight that starts at the origin along +x.

    Args:
        radius: Of its two circles, in m. The first turns left and the second right.
    """
    angle = np.linspace(0, 2 * math.tau, 2 * POINTS_PER_LOOP + 1)
    side = np.where(angle <= math.tau, 1, -1)
    return radius * np.column_stack([np.sin(angle), side * (1 - np.cos(angle))])


class PurePursuit(Node):
    """Answers each `odom` on `cmd_vel`, and shows its course on `path`.

    Its parameters are `speed` in m/s, `lookahead` in m, and the figure's `radius`, `x` and `y`.
    """

    def __init__(self) -> None:
        super().__init__('pure_pursuit')
        self._speed = self.declare_parameter('speed', 5.0).value
        self._lookahead = self.declare_parameter('lookahead', 5.0).value
        radius = self.declare_parameter('radius', 13.0).value
        center = [self.declare_parameter(name, 0.0).value for name in ('x', 'y')]
        self._points = (figure_of_eight(radius) + center).tolist()
        self._target = 0
        self._commands = self.create_publisher(Twist, 'cmd_vel', 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        show_path = partial(self.create_publisher(Path, 'path', latched).publish, self._path())
        show_path()
        # RViz forgets what it was shown when time is reset.
        self.create_timer(2.0, show_path, clock=Clock(clock_type=ClockType.STEADY_TIME))
        # Answering a backlog of old poses would make the vehicle weave.
        self.create_subscription(Odometry, 'odom', self._on_odometry, 1)

    def _path(self) -> Path:
        path = Path()
        path.header.frame_id = 'map'
        for x, y in self._points:
            pose = PoseStamped(header=path.header)
            pose.pose.position.x, pose.pose.position.y = x, y
            path.poses.append(pose)
        return path

    def _on_odometry(self, odometry: Odometry) -> None:
        position, rotation = odometry.pose.pose.position, odometry.pose.pose.orientation
        # The target only moves forward, so the crossing cannot send the vehicle the wrong way.
        for _ in self._points:
            x, y = self._points[self._target]
            dx, dy = x - position.x, y - position.y
            if math.hypot(dx, dy) >= self._lookahead:
                break
            self._target = (self._target + 1) % len(self._points)
        bearing = math.atan2(dy, dx) - 2 * math.atan2(rotation.z, rotation.w)
        curvature = 2 * math.sin(bearing) / self._lookahead

        command = Twist()
        # Pulling away gently keeps the tires of a powerful car gripping.
        command.linear.x = min(self._speed, abs(odometry.twist.twist.linear.x) + self._speed / 3)
        command.angular.z = curvature * command.linear.x
        self._commands.publish(command)


def main() -> None:
    """Run the controller until it is stopped."""
    spin_until_stopped(PurePursuit)
