"""The baseline: the simulator's odometry and TF from rclpy at its cheapest, with no physics.

Usage: bare_node.py RATE. With rate 0 it answers each command instead, as in lockstep.
"""

import sys
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from tf2_msgs.msg import TFMessage

from vehicle_sim.ros.common.compat import fastest_executor


def main(rate: float) -> None:
    rclpy.init()
    node = rclpy.create_node('bare')
    odometry = Odometry(child_frame_id='base_link')
    odometry.header.frame_id = 'odom'
    stamp = odometry.header.stamp
    tf = TFMessage(transforms=[TransformStamped(child_frame_id=f) for f in ('odom', 'base_link')])
    for transform, parent in zip(tf.transforms, ('map', 'odom'), strict=True):
        transform.header.stamp, transform.header.frame_id = stamp, parent
    odometry_publisher = node.create_publisher(Odometry, 'odom', 100)
    tf_publisher = node.create_publisher(TFMessage, '/tf', 100)

    def publish(*command: object) -> None:
        stamp.sec, stamp.nanosec = divmod(time.time_ns(), 1_000_000_000)
        if rate:
            tf_publisher.publish(tf)
        odometry_publisher.publish(odometry)

    node.create_subscription(Twist, 'cmd_vel', (lambda twist: None) if rate else publish, 10)
    if rate:
        node.create_timer(1 / rate, publish)
    executor = fastest_executor()
    executor.add_node(node)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        executor.spin()


if __name__ == '__main__':
    main(float(sys.argv[1]))
