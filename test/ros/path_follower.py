"""A racing node: it follows `path` with what it hears on /ego_racecar/odom, and sends /drive."""

import math
import os
import sys
from pathlib import Path as File

import rclpy
from ackermann_msgs.msg import AckermannDriveStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile

rclpy.init()
node = rclpy.create_node('path_follower')
fault = node.declare_parameter('fault', 'none').value
drive = node.create_publisher(AckermannDriveStamped, '/drive', 10)
ahead = []


def on_odometry(odometry):
    place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
    if odometry.header.stamp.sec and fault == 'crash':
        sys.exit('the solver gave up')
    if odometry.header.stamp.sec and fault == 'hang':
        File(f'{os.getpid()}.pid').write_text(os.environ['ROS_DOMAIN_ID'])
        while True:
            pass
    while ahead and math.dist(ahead[0], (place.x, place.y)) < 0.8:
        ahead.append(ahead.pop(0))
    if ahead:
        x, y = ahead[0]
        bearing = math.atan2(y - place.y, x - place.x) - 2 * math.atan2(turn.z, turn.w)
        command = AckermannDriveStamped()
        command.drive.speed = 3.0
        command.drive.steering_angle = math.atan(0.66 * math.sin(bearing) / 0.8)
        drive.publish(command)


def on_path(path):
    ahead[:] = [(each.pose.position.x, each.pose.position.y) for each in path.poses]


latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(Path, 'path', on_path, latched)
node.create_subscription(Odometry, '/ego_racecar/odom', on_odometry, 10)
rclpy.spin(node)
