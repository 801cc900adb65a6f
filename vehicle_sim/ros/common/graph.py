"""Names in the ROS graph."""

from typing import Any

from vehicle_sim.simulation.agent import Agent


def topic_of(agent: Agent, name: str) -> str:
    """Return the name of a vehicle's topic. Each of several has its topics under its own name."""
    return f'{agent.name}/{name}' if agent.name else name


def node_of(endpoint: Any) -> str:
    """Return the full name of the node that has a publisher or a subscription."""
    return f'{endpoint.node_namespace.rstrip("/")}/{endpoint.node_name}'


def type_name(message_type: type) -> str:
    """Return a message class's name as the graph has it, such as `std_msgs/msg/Bool`."""
    return f'{message_type.__module__.split(".")[0]}/msg/{message_type.__name__}'
