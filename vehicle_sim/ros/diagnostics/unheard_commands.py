"""Warns of commands that are sent where nobody listens."""

from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.commands.topics import COMMAND_TOPICS
from vehicle_sim.ros.common.endpoints import subscribe
from vehicle_sim.ros.common.names import type_name
from vehicle_sim.ros.publishers.hub import OUTPUTS
from vehicle_sim.ros.runner import Runner

_TYPES = {type_name(kind): kind for topic in COMMAND_TOPICS.values() for kind in topic.decoders}
# These types are commands on any topic. A Float64 or a TwistStamped may also be a measurement.
_COMMAND_ONLY_TYPES = ('/Twist', '/AckermannDrive', '/AckermannDriveStamped')
_OUTPUT_TOPICS = tuple(f'/{output.topic}' for output in OUTPUTS)


def command_like_topics(node: Node) -> dict[str, type]:
    """Return the topics in the graph whose name or type suggests a command, with their types."""
    return {
        topic: _TYPES[types[0]]
        for topic, types in node.get_topic_names_and_types()
        if types[0] in _TYPES
        and (topic.rpartition('/')[2] in COMMAND_TOPICS or types[0].endswith(_COMMAND_ONLY_TYPES))
        and not topic.endswith(_OUTPUT_TOPICS)
    }


class UnheardCommands:
    """Until the first command arrives, listens in on command topics that have no subscriber.

    Only a topic with messages is named, since a stack that is starting has many idle ones.
    """

    def __init__(self, runner: Runner, inputs: list[CommandInputs]) -> None:
        self._node = runner.node
        self._reporter = runner.reporter
        self._inputs = inputs
        self._subscriptions: dict[str, Any] = {}
        self._heard: set[str] = set()
        self._named: set[str] = set()

    def look(self) -> None:
        """Warn of the topics that had messages since the last look, and update the list."""
        node = self._node
        suspects = {} if any(each.heard_any for each in self._inputs) else self._suspects()
        for topic in self._heard & suspects.keys():
            self._named.add(topic)
            del suspects[topic]
            self._reporter.warn(
                f'nobody listens to {topic}; commands go to {self._inputs[0].topic_list}, '
                'so check the namespace or remap it'
            )
        self._heard.clear()
        for topic in self._subscriptions.keys() - suspects.keys():
            node.destroy_subscription(self._subscriptions.pop(topic))
        for topic in suspects.keys() - self._subscriptions.keys():
            self._subscriptions[topic] = subscribe(
                node,
                suspects[topic],
                topic,
                partial(self._on_message, topic),
                qos_profile_sensor_data,
            )

    def _on_message(self, topic: str, message: object) -> None:
        self._heard.add(topic)

    def _suspects(self) -> dict[str, type]:
        return {
            topic: kind
            for topic, kind in command_like_topics(self._node).items()
            if topic not in self._named and not self._has_other_subscribers(topic)
        }

    def _has_other_subscribers(self, topic: str) -> bool:
        ours = 1 if topic in self._subscriptions else 0
        return self._node.count_subscribers(topic) > ours
