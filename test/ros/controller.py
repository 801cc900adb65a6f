"""A controller for the lockstep tests. Its memory makes a lost or repeated state show."""

import hashlib
import math
import signal
import sys
import time

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Float64


class Controller(Node):
    def __init__(self):
        super().__init__('controller', automatically_declare_parameters_from_overrides=True)
        self.states, self.answers, self.integral = 0, 0, 0.0
        self.digest = hashlib.sha256()
        self.latest = None
        self.last_answer = self.option('answers')
        if self.option('split'):
            self.speed = self.create_publisher(Float64, 'speed', 10)
            self.steering = self.create_publisher(Float64, 'steering_angle', 10)
        if self.option('unused') or not self.option('split'):
            self.twist = self.create_publisher(Twist, 'cmd_vel', 10)
        group = MutuallyExclusiveCallbackGroup()
        self.create_subscription(Odometry, 'odom', self.on_odometry, 10, callback_group=group)
        if self.option('timer'):
            self.create_timer(self.option('timer'), self.answer)
        print('ready', flush=True)

    def option(self, name, default=None):
        return self.get_parameter(name).value if self.has_parameter(name) else default

    def on_odometry(self, odometry):
        if self.answers > 5 and odometry.header.stamp.sec == odometry.header.stamp.nanosec == 0:
            self.last_answer = self.answers + self.option('answers_after_reset')
        self.latest = odometry
        self.states += 1
        if self.states == 1:
            time.sleep(self.option('first_delay', 0))
        if self.states == self.option('slow_at'):
            time.sleep(1.5)
        if not self.option('timer') and self.states > self.option('skip', 0):
            self.answer()

    def answer(self):
        if self.answers == self.option('exit_after'):
            sys.exit(3)
        if self.get_clock().now().nanoseconds < self.option('warm_up', 0) * 1e9:
            return
        if self.latest is None or self.answers == self.last_answer:
            return
        self.answers += 1
        position, stamp = self.latest.pose.pose.position, self.latest.header.stamp
        age = self.get_clock().now().nanoseconds - stamp.sec * 10**9 - stamp.nanosec
        if self.option('timer'):
            print(f'age {age // 10**6}', flush=True)
        self.digest.update(repr((position.x, position.y, stamp.sec, stamp.nanosec)).encode())
        self.integral += 1e-4 * (1 - position.y)
        speed, turn = (
            float(self.option('speed', 2)),
            self.integral + 0.1 * math.sin(self.answers / 9),
        )
        if self.option('split'):
            self.speed.publish(Float64(data=speed))
            self.steering.publish(Float64(data=turn))
        else:
            command = Twist()
            command.linear.x, command.angular.z = speed, turn
            self.twist.publish(command)
        if self.answers == self.last_answer:
            print(f'done {self.states} {self.digest.hexdigest()}', flush=True)


if __name__ == '__main__':
    stops = []
    signal.signal(signal.SIGINT, lambda *details: stops.append(details))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Controller()
    executor = MultiThreadedExecutor(2) if node.option('threads') else SingleThreadedExecutor()
    executor.add_node(node)
    while not stops:
        executor.spin_once(0.1)
