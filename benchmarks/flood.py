"""Publishes cmd_vel at 10 kHz, which `ros2 topic pub` cannot, and prints its rate each second."""

import time

import rclpy
from geometry_msgs.msg import Twist

rclpy.init()
node = rclpy.create_node('flood')
publisher, twist = node.create_publisher(Twist, 'cmd_vel', 10), Twist()
twist.linear.x = 1.0
while True:
    start = time.monotonic()
    for burst in range(1, 1001):
        for _ in range(10):
            publisher.publish(twist)
        time.sleep(max(start + burst / 1000 - time.monotonic(), 0))
    print(10_000 / (time.monotonic() - start), flush=True)
