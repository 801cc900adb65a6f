"""The nodes that a vehicle's commands come from, as the ROS graph shows them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from rclpy.node import Node

from vehicle_sim.ros.graph import node_of

# Nearly every node is connected through these, and no command comes of it.
_NOT_UPSTREAM = ('/clock', '/parameter_events', '/rosout', '/tf', '/tf_static')


class Pipeline(NamedTuple):
    # The command publishers, and the nodes behind them that read the state or the clock.
    nodes: frozenset[str] = frozenset()
    # Their command publishers and those subscriptions. A new one means a newcomer.
    endpoints: frozenset[tuple[Any, ...]] = frozenset()
    reads_state: bool = False
    reads_clock: bool = False


def find_pipeline(node: Node, publishers: Iterable[Any], state_topics: set[str]) -> Pipeline:
    """Look upstream from the command publishers, through any mux or relay."""
    endpoints = {(node_of(each), *each.endpoint_gid) for each in publishers}
    reads: set[tuple[str, str]] = set()
    seen, unseen = {node.get_fully_qualified_name()}, {endpoint[0] for endpoint in endpoints}
    while unseen:
        name = unseen.pop()
        seen.add(name)
        for topic in _subscriptions_of(node, name):
            if topic in state_topics or topic == '/clock':
                reads.add((name, topic))
            elif topic not in _NOT_UPSTREAM:
                unseen |= set(map(node_of, node.get_publishers_info_by_topic(topic))) - seen
    return Pipeline(
        frozenset(endpoint[0] for endpoint in endpoints | reads),
        frozenset(endpoints | reads),
        any(topic != '/clock' for _, topic in reads),
        any(topic == '/clock' for _, topic in reads),
    )


def _subscriptions_of(node: Node, other: str) -> list[str]:
    namespace, _, name = other.rpartition('/')
    # The node may have gone, or discovery may not have brought its name yet.
    with suppress(RuntimeError):
        if other.startswith('/'):
            found = node.get_subscriber_names_and_types_by_node(name, namespace or '/')
            return [topic for topic, _ in found]
    return []
