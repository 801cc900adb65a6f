"""An example controller that drives by lidar alone, toward the deepest gap that the car fits."""

import math

import numpy as np
from ackermann_msgs.msg import AckermannDriveStamped
from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from vehicle_sim.ros.examples.spinning import spin_until_stopped

# In meters: the half width that the car claims, how far it looks, and what it keeps free ahead.
HALF_WIDTH = 0.45
HORIZON = 6.0
STOPPING_GAP = 0.3
# The car aims at a point this far along the chosen heading, in meters.
AIM_DISTANCE = 1.0
# In m/s², for braking and for cornering.
GRIP = 3.0
# The headings to choose from, in radians.
HEADINGS = np.linspace(-1.3, 1.3, 53)
# Meters of free distance that a turn of one radian must gain to be worth it.
TURN_COST = 0.5


def free_distances(points: NDArray[np.complex128], half_width: float) -> NDArray[np.float64]:
    """Return, for each of `HEADINGS`, how far a strip runs before it meets a point, in m.

    Args:
        points: What the lidar sees, as x + iy in m.
        half_width: Of the strip, in m.
    """
    seen = points * np.exp(-1j * HEADINGS)[:, None]
    in_the_way = (np.abs(seen.imag) < half_width) & (seen.real > 0)
    return np.where(in_the_way, seen.real, HORIZON).min(axis=1, initial=HORIZON)


def choose(points: NDArray[np.complex128], top_speed: float) -> tuple[float, float]:
    """Return the speed in m/s and the curvature in 1/m to drive.

    Args:
        points: What the lidar sees, as x + iy in m.
        top_speed: In m/s.
    """
    distances = free_distances(points, HALF_WIDTH)
    best = np.argmax(distances - TURN_COST * np.abs(HEADINGS))
    curvature = 2 * math.sin(HEADINGS[best]) / AIM_DISTANCE
    room = max(distances[best] - STOPPING_GAP, 0.0)
    radius = 1 / max(abs(curvature), 1e-6)
    return min(top_speed, math.sqrt(GRIP * min(room, radius))), curvature


class FollowTheGap(Node):
    """Answers each `scan` on `drive`. Its parameters are the top `speed` and the `wheelbase`."""

    def __init__(self) -> None:
        super().__init__('follow_the_gap')
        self._top_speed = self.declare_parameter('speed', 4.0).value
        self._wheelbase = self.declare_parameter('wheelbase', 0.33).value
        self._commands = self.create_publisher(AckermannDriveStamped, 'drive', 10)
        # Only the newest scan is worth an answer.
        self.create_subscription(LaserScan, 'scan', self._on_scan, 1)

    def _on_scan(self, scan: LaserScan) -> None:
        ranges = np.asarray(scan.ranges)
        angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        near = (ranges > scan.range_min) & (ranges < min(HORIZON, scan.range_max))
        speed, curvature = choose(ranges[near] * np.exp(1j * angles[near]), self._top_speed)
        command = AckermannDriveStamped(header=scan.header)
        command.drive.speed = speed
        command.drive.steering_angle = math.atan(curvature * self._wheelbase)
        self._commands.publish(command)


def main() -> None:
    """Run the controller until it is stopped."""
    spin_until_stopped(FollowTheGap)
