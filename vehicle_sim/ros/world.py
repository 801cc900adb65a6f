"""The node's vehicles on one clock. A pacer decides when they step and publish."""

import threading
import time
from collections.abc import Callable, Collection

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.markers import Markers
from vehicle_sim.ros.member import Member
from vehicle_sim.ros.outputs import Outputs, make_publisher
from vehicle_sim.ros.transforms import Transforms

# In wall seconds. Asking who reads a topic costs a fifth of publishing on it.
_FIND_READERS_EVERY = 0.025


class FairLock:
    """A plain lock would let a thread that steps flat out starve the callbacks."""

    def __init__(self) -> None:
        self._queue = threading.Lock()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._queue:
            self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()


class World:
    """Hold `lock` for everything but `publish_markers`."""

    def __init__(self, node: Node, configs: list[Config]) -> None:
        self.lock = FairLock()
        self.members = [Member(config, node.get_logger()) for config in configs]
        self.period_ns = configs[0].period_ns
        self.time_ns = 0
        self.playing = not configs[0].clock.start_paused
        # Set from a signal handler, so it is no Event, whose lock that could deadlock on.
        self.quitting = False
        self.after_step: list[Callable[[], None]] = []
        self.after_publish: list[Callable[[], None]] = []

        self._stamp = Time()
        self.outputs = {member: Outputs(node, member, self._stamp) for member in self.members}
        self._markers = [Markers(node, member) for member in self.members]
        self._transforms = [Transforms(member, self._stamp) for member in self.members]
        each_step = [message for each in self._transforms for message in each.each_step]
        wheels = [message for each in self._transforms for message in each.wheels]
        self._tf = TFMessage(transforms=each_step)
        self._tf_with_wheels = TFMessage(transforms=each_step + wheels)
        self.tf_publisher = make_publisher(node, TFMessage, '/tf')
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._static_publisher = make_publisher(node, TFMessage, '/tf_static', latched)
        self.publish_static()

        self._steps_per_visual = max(round(configs[0].rate / configs[0].publish.visual_rate), 1)
        self._steps_to_visual = 0
        self._clock = Clock(clock=self._stamp)
        owns_clock = configs[0].clock.mode != 'follow'
        self._clock_publisher = make_publisher(node, Clock, '/clock') if owns_clock else None
        self._readers_found_at = 0.0

    def step(self) -> None:
        for member in self.members:
            member.step()
        self.time_ns += self.period_ns
        self._steps_to_visual -= 1
        for observer in self.after_step:
            observer()

    def publish(self, members: Collection[Member] | None = None) -> None:
        """Send the present state. Naming the members sends only their topics, but all frames."""
        self._stamp.sec, self._stamp.nanosec = divmod(self.time_ns, 1_000_000_000)
        visual = self._steps_to_visual <= 0 or members is not None
        if visual:
            self._steps_to_visual = self._steps_per_visual
            for markers in self._markers:
                markers.extend_trail()
        now = time.monotonic()
        if now > self._readers_found_at + _FIND_READERS_EVERY or members is not None:
            self._readers_found_at = now
            self._find_readers()
        # TF goes first and the clock last, so that what a message sets off finds the rest there.
        if self._tf_is_read:
            self._publish_tf(visual)
        for member in self.members if members is None else members:
            self.outputs[member].publish()
        if self._clock_is_read and self._clock_publisher:
            self._clock_publisher.publish(self._clock)
        for observer in self.after_publish:
            observer()

    def publish_static(self) -> None:
        transforms = [message for each in self._transforms for message in each.static()]
        self._static_publisher.publish(TFMessage(transforms=transforms))

    def publish_markers(self) -> None:
        for markers in self._markers:
            with self.lock:
                message = markers.due()
            if message:
                markers.publish(message)

    def _find_readers(self) -> None:
        self._tf_is_read = self.tf_publisher.get_subscription_count()
        self._clock_is_read = (
            self._clock_publisher and self._clock_publisher.get_subscription_count()
        )
        for outputs in self.outputs.values():
            outputs.find_readers()

    def _publish_tf(self, with_wheels: bool) -> None:
        for transforms in self._transforms:
            transforms.update()
            if with_wheels:
                transforms.update_wheels()
        message = self._tf_with_wheels if with_wheels else self._tf
        if message.transforms:
            self.tf_publisher.publish(message)
