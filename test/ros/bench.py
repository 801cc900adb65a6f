"""A test's own ROS node, and the real programs that it talks to."""

import contextlib
import math
import os
import re
import signal
import subprocess
import sys
import threading
import time

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from simulation_interfaces import srv
from simulation_interfaces.msg import SimulationState

PATIENCE = 30
NODE = (sys.executable, '-m', 'vehicle_sim.ros.main', '--ros-args')
STOPPED, PLAYING, PAUSED, QUITTING = range(4)


def twist(speed, yaw_rate=0):
    message = Twist()
    message.linear.x, message.angular.z = float(speed), float(yaw_rate)
    return message


def nanoseconds(message):
    stamp = message.header.stamp if hasattr(message, 'header') else message.clock
    return stamp.sec * 10**9 + stamp.nanosec


def yaw_of(rotation):
    return 2 * math.atan2(rotation.z, rotation.w)


def motion(odometry):
    """x, y, yaw, vx, vy and yaw rate."""
    pose, velocity = odometry.pose.pose, odometry.twist.twist
    place = pose.position.x, pose.position.y, yaw_of(pose.orientation)
    return (*place, velocity.linear.x, velocity.linear.y, velocity.angular.z)


def settings(*parameters):
    return [word for parameter in parameters for word in ('-p', parameter)]


class Program(subprocess.Popen):
    def __init__(self, command, **environment):
        super().__init__(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        self.lines = []
        self._reader = threading.Thread(target=lambda: [*map(self.lines.append, self.stdout)])
        self._reader.start()

    def said(self, pattern):
        return [line for line in self.lines if re.search(pattern, line)]

    def finish(self):
        code = self.wait(PATIENCE)
        self._reader.join()
        return code

    def end(self):
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGCONT)
            os.killpg(self.pid, signal.SIGINT)
        try:
            self.wait(PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._reader.join()
            self.stdout.close()


class Bench:
    def __enter__(self):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node('bench', context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.programs = []
        self.simulator = None
        self._clients = {}
        return self

    def __exit__(self, *error):
        with contextlib.ExitStack() as stack:
            for close in (self.context.shutdown, self.node.destroy_node, self.executor.shutdown):
                stack.callback(close)
            for program in self.programs:
                stack.callback(program.end)
        for program in self.programs:
            print(*program.lines[-25:], sep='')
        # ROS's own `topic` tools can trip over Ctrl-C.
        ours = [program for program in self.programs if 'topic' not in program.args]
        assert not [line for program in ours for line in program.said('Traceback')]

    def run(self, *command, **environment):
        self.programs.append(Program(command, **environment))
        return self.programs[-1]

    def start(self, *parameters, arguments=(), **environment):
        self.simulator = self.run(*NODE, *settings(*parameters), *arguments, **environment)
        self.expect_log('listening on')
        return self.simulator

    def start_paused(self, *parameters, **options):
        """On its own clock, for a test that calls `step`."""
        return self.start(
            'clock.mode:=publish', 'clock.start_paused:=true', *parameters, **options
        )

    def wait(self, condition, patience=PATIENCE):
        give_up = time.monotonic() + patience
        while not (result := condition()):
            assert time.monotonic() < give_up, 'the condition never held'
            assert not (self.simulator and self.simulator.poll()), 'the simulator died'
            self.executor.spin_once(0.01)
        return result

    def expect_log(self, pattern):
        return self.wait(lambda: self.simulator.said(pattern))

    def record(self, topic='odom', message_type=Odometry, qos=2000):
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def more(self, messages, count):
        """Wait for that many further messages, and return them."""
        start = len(messages)
        self.wait(lambda: len(messages) >= start + count)
        return messages[start : start + count]

    def publisher(self, topic, message_type, qos=10):
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def keep_sending(self, topic, message, qos=10, period=0.02):
        publisher = self.node.create_publisher(type(message), topic, qos)
        return self.node.create_timer(period, lambda: publisher.publish(message))

    def call(self, service, name=None, /, **fields):
        name = name or re.sub(r'(?<!^)([A-Z])', r'_\1', service.__name__).lower()
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service, name)
        self.wait(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(service.Request(**fields))
        self.wait(future.done)
        return future.result()

    def set_state(self, state):
        return self.call(srv.SetSimulationState, state=SimulationState(state=state)).result.result

    def step(self, steps):
        assert self.call(srv.StepSimulation, steps=steps).result.result == 1

    def connect(self, *recordings):
        """Reset the paused simulator until each recording gets its messages."""
        self.wait(lambda: self.call(srv.ResetSimulation) and all(recordings))

    def command_paused(self, topic, message):
        """Returns once the paused simulator has the command, which it says only the first time."""
        self.publisher(topic, type(message)).publish(message)
        self.expect_log('not playing')

    def set_parameter(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        service = 'vehicle_sim/set_parameters_atomically'
        return self.call(SetParametersAtomically, service, parameters=parameters).result
