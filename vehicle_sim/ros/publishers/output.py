"""What every topic of a vehicle is made from. Messages are built once and reused."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Header

from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.common.endpoints import (
    LATCHED,
    count_readers,
    make_publisher,
    publish_serialized,
)
from vehicle_sim.ros.common.names import topic_of
from vehicle_sim.ros.publishers.body import Body
from vehicle_sim.ros.publishers.stencil import Stencil
from vehicle_sim.sensors.base import Sample
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames

# A Kalman filter cannot take a variance of zero.
VARIANCE_FLOOR = 1e-9


def set_stamp(stamp: Time, time_ns: int) -> None:
    """Set a stamp in place."""
    stamp.sec, stamp.nanosec = divmod(time_ns, 1_000_000_000)


class LatchedValue:
    """A vehicle's latched topic with one value, which is sent whenever it changes.

    Args:
        node: The node that publishes.
        config: The vehicle.
        topic: Our own name for the topic.
        kind: A message class of std_msgs, whose one field is `data`.
    """

    def __init__(self, node: Node, config: Config, topic: str, kind: type) -> None:
        self._publisher = make_publisher(node, kind, topic_of(node, config, topic), LATCHED)
        self.value: object = None

    def send(self, value: object, repeat: bool = False) -> None:
        """Send the value if it is new, or if `repeat` is set and someone reads the topic."""
        if value != self.value or (repeat and count_readers(self._publisher)):
            self.value = value
            self._publisher.publish(self._publisher.msg_type(data=value))


class SampleFeed:
    """Gives each of a sensor's samples once.

    Args:
        agent: The vehicle that has the sensor.
        reading: The name of the sensor's reading, such as `odometry`.
        stamp: Is set to the time at which each sample was measured.
    """

    def __init__(self, agent: Agent, reading: str, stamp: Time) -> None:
        self._agent = agent
        self._reading = reading
        self._stamp = stamp
        self._period_ns = agent.config.period_ns
        # The count of placements and the step, of the last sample that was given.
        self._given: tuple[int, int] | None = None

    def next(self, time_ns: int, again: bool) -> Sample | None:
        """Return the latest sample that has arrived, or None if there is no new one.

        Args:
            time_ns: The present time.
            again: Whether to return it even if it has been given before.
        """
        sensors = self._agent.sensors
        sample = sensors.sample(self._reading)
        if sample is None or (self._given == (self._agent.placements, sample.step) and not again):
            return None
        measured_ns = time_ns - (sensors.steps - sample.step) * self._period_ns
        if measured_ns < 0:
            # It is from before time was reset.
            return None
        self._given = self._agent.placements, sample.step
        set_stamp(self._stamp, measured_ns)
        return sample


class Output(ABC):
    """A vehicle's topic, with a message for each step or for each of a sensor's readings.

    A subclass sets `topic` and `reading`, and writes `make_message` and `fill`.

    Args:
        node: The node that publishes.
        agent: The vehicle.
        body: Its frames and joints.
        present: A stamp that is kept at the present time, for all of the node's messages.
        topic: One of `topics_of`.

    Attributes:
        topic: Our own name for the topic, before `topics.*` and remapping.
        reading: The name of the sensor's reading that it carries, or '' for the true state.
    """

    topic: str
    reading = ''

    def __init__(self, node: Node, agent: Agent, body: Body, present: Time, topic: str) -> None:
        self.agent, self.body, self.topic = agent, body, topic
        self.frames = FrameNames(agent.config)
        self.message, frame = self.make_message()
        stamp = Time() if self.reading else present
        self.message.header = Header(stamp=stamp, frame_id=frame)
        self.publisher = make_publisher(node, type(self.message), self.name_in_graph(node))
        self._feed = SampleFeed(agent, self.reading, stamp) if self.reading else None

    @classmethod
    def topics_of(cls, agent: Agent) -> list[str]:
        """Return the topics of this kind that a vehicle has. Each gets an instance."""
        return [cls.topic] if not cls.reading or cls.reading in agent.sensors.fitted else []

    def name_in_graph(self, node: Node) -> str:
        """Return the name to publish under."""
        return topic_of(node, self.agent.config, self.topic)

    @abstractmethod
    def make_message(self) -> tuple[Any, str]:
        """Return the message, with what never changes filled in, and the frame for its header."""

    @abstractmethod
    def fill(self, message: Any, content: Any) -> None:
        """Put the reading, or else the state, into the message's numbers."""

    def publish(self, time_ns: int, again: bool = False) -> bool:
        """Send a message, if there is a new one.

        Args:
            time_ns: The present time.
            again: Whether to send the latest reading even if it has been sent before.

        Returns:
            Whether a message was sent.
        """
        if self._feed is None:
            self.fill(self.message, self.agent.vehicle.state)
        elif sample := self._feed.next(time_ns, again):
            self.fill(self.message, sample.reading)
        else:
            return False
        publish_serialized(self.publisher, self._stencil.serialized())
        return True

    @cached_property
    def _stencil(self) -> Stencil:
        return Stencil(self.message)
