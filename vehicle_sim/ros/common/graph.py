"""Names in the ROS graph."""

from typing import Any

from vehicle_sim.simulation.agent import Agent


def topic_of(agent: Agent, name: str) -> str:
    """Each of several vehicles has its topics under its name."""
    return f'{agent.name}/{name}' if agent.name else name


def node_of(endpoint: Any) -> str:
    return f'{endpoint.node_namespace.rstrip("/")}/{endpoint.node_name}'


def type_name(message_type: type) -> str:
    return f'{message_type.__module__.split(".")[0]}/msg/{message_type.__name__}'
