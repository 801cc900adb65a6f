"""Measures any node from outside, given its command line: it needs only cmd_vel and odom."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import psutil
import rclpy
from ackermann_msgs.msg import AckermannDriveStamped
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from vehicle_sim.ros.common.compat import fastest_executor
from vehicle_sim.ros.isolation import private_domain

SPEED = 1.0
COMMAND_RATE = 20
TF_ONLY = {'/tf': TFMessage}
EVERY_TOPIC = {
    **TF_ONLY,
    'ground_truth': Odometry,
    'drive_state': AckermannDriveStamped,
    'joint_states': JointState,
    'imu/data': Imu,
    'markers': MarkerArray,
}


@dataclass
class Measurement:
    rate: float
    cpu_share: float
    megabytes: float
    # The 99th percentile of the time between two messages, less the median.
    lateness: float

    @property
    def cpu_per_step(self) -> float:
        return self.cpu_share / self.rate


class Probe:
    def __init__(self) -> None:
        self.node = rclpy.create_node('probe')
        self._executor = fastest_executor()
        self._executor.add_node(self.node)
        self.twist = Twist()
        self.twist.linear.x = SPEED

    def launch(self, command: Sequence[str]) -> None:
        self.process = psutil.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)

    def listen(
        self, topics: dict[str, type], callback: Callable = lambda data: None, qos: object = 1000
    ) -> None:
        # Raw, so that the probe takes little of the machine.
        for topic, message_type in topics.items():
            self.node.create_subscription(message_type, topic, callback, qos, raw=True)

    def spin_for(self, seconds: float) -> None:
        self._executor.spin_until_future_complete(rclpy.Future(), seconds)

    def spin_until(self, condition: Callable[[], object], seconds: float = 60) -> None:
        give_up = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > give_up or self.process.poll() is not None:
                raise SystemExit(f'no answer from: {" ".join(self.process.args)}')
            self.spin_for(0.02)

    def cpu_seconds(self) -> float:
        # This is Linux's clock of a process's CPU time. psutil counts only hundredths.
        return sum(time.clock_gettime(~each.pid << 3 | 2) for each in self._family())

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self._family()) / 1e6

    def cpu_share_over(self, seconds: float) -> float:
        before, start = self.cpu_seconds(), time.monotonic()
        self.spin_for(seconds)
        return (self.cpu_seconds() - before) / (time.monotonic() - start)

    def close(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(10)
        self._executor.shutdown()
        self.node.destroy_node()

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


@contextmanager
def probing() -> Iterator[Probe]:
    with private_domain():
        rclpy.init(args=[])
        probe = Probe()
        try:
            yield probe
        finally:
            probe.close()
            rclpy.shutdown()


def measure(
    command: Sequence[str],
    seconds: float,
    topics: dict[str, type] = TF_ONLY,
    vehicles: Sequence[str] = ('.',),
) -> Measurement:
    """Drive straight ahead, with `odom` and these topics subscribed."""
    with probing() as probe:
        node, arrivals = probe.node, []
        first, *others = prefixes = ['' if name == '.' else f'{name}/' for name in vehicles]
        probe.listen({f'{first}odom': Odometry}, lambda data: arrivals.append(time.monotonic()))
        probe.listen({**topics, **{f'{prefix}odom': Odometry for prefix in others}})
        publishers = [node.create_publisher(Twist, f'{prefix}cmd_vel', 10) for prefix in prefixes]

        def drive() -> None:
            for publisher in publishers:
                publisher.publish(probe.twist)

        node.create_timer(1 / COMMAND_RATE, drive)
        probe.launch(command)
        probe.spin_until(lambda: arrivals)
        probe.spin_until(lambda: all(each.get_subscription_count() for each in publishers))
        probe.spin_for(1.5)
        del arrivals[:-1]
        cpu_share = probe.cpu_share_over(seconds)
        times = np.array(arrivals)
        span, gaps = times[-1] - times[0], np.diff(times)
        return Measurement(
            len(gaps) / span,
            cpu_share,
            probe.megabytes(),
            np.percentile(gaps, 99) - np.median(gaps),
        )


def seconds_to_first_message(command: Sequence[str]) -> float:
    with probing() as probe:
        arrivals: list[float] = []
        probe.listen({'odom': Odometry}, lambda data: arrivals.append(time.monotonic()))
        start = time.monotonic()
        probe.launch(command)
        probe.spin_until(lambda: arrivals)
        return arrivals[0] - start


def round_trips_per_second(command: Sequence[str], seconds: float, speak_first: bool) -> float:
    """Answer each odometry message with a command, as a controller would."""
    with probing() as probe:
        publisher, count = probe.node.create_publisher(Twist, 'cmd_vel', 10), 0

        def answer(odometry: Odometry) -> None:
            nonlocal count
            count += 1
            publisher.publish(probe.twist)

        probe.node.create_subscription(Odometry, 'odom', answer, 10)
        probe.launch(command)
        if speak_first:
            probe.spin_until(publisher.get_subscription_count)
            probe.spin_for(1.0)
            publisher.publish(probe.twist)
        probe.spin_until(lambda: count > 500)
        before, start = count, time.monotonic()
        probe.spin_for(seconds)
        return (count - before) / (time.monotonic() - start)
