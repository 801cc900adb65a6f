"""Names in the ROS graph."""

from typing import Any

from rclpy.node import Node

from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.topics import WORLD_TOPICS


def configured_topic(config: Config, name: str) -> str:
    """Return the name that the parameters give to one of our topics, before any remapping.

    Each of several vehicles has its topics under its own name.
    """
    return _in_vehicles_namespace(config, name, config.topic(name))


def topic_of(node: Node, config: Config, name: str) -> str:
    """Return `configured_topic`, unless the node has a remapping for our own name, which wins."""
    own, configured = _in_vehicles_namespace(config, name, name), configured_topic(config, name)
    if own == configured:
        return own
    is_remapped = node.resolve_topic_name(own) != node.resolve_topic_name(own, only_expand=True)
    return own if is_remapped else configured


def node_of(endpoint: Any) -> str:
    """Return the full name of the node that has a publisher or a subscription."""
    return f'{endpoint.node_namespace.rstrip("/")}/{endpoint.node_name}'


def type_name(message_type: type) -> str:
    """Return a message class's name as the graph has it, such as `std_msgs/msg/Bool`."""
    return f'{message_type.__module__.split(".")[0]}/msg/{message_type.__name__}'


def _in_vehicles_namespace(config: Config, name: str, topic: str) -> str:
    if not config.name or name in WORLD_TOPICS or topic.startswith('/'):
        return topic
    return f'{config.name}/{topic}'
