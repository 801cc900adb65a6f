"""Exchanges of the rig's own node with the stack, such as sending a goal, that repeat exactly.

An exchange is a generator, which is resumed once in each control period while the stack is quiet.
It yields whether it has sent anything, for which the stack must then be given time.
"""

import math
from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

from rclpy.node import Node
from rclpy.publisher import Publisher

from vehicle_sim.ros.common.endpoints import LATCHED, make_publisher
from vehicle_sim.ros.lockstep.graph import Graph

_Result = TypeVar('_Result')
Exchange: TypeAlias = Generator[bool, None, _Result]


class Exchanges:
    """Runs exchanges in the order in which they were added.

    Args:
        node: The simulator's node.
        period: The control period, in seconds.
        on_new_endpoint: Must hold time still until a new client or publisher has connected.
    """

    def __init__(self, node: Node, period: float, on_new_endpoint: Callable[[], None]) -> None:
        self._node = node
        self._period = period
        self._on_new_endpoint = on_new_endpoint
        self._running: list[Exchange[None]] = []
        self._clients: dict[str, Any] = {}
        self._publishers: dict[str, Publisher] = {}

    def add(self, exchange: Exchange[None]) -> None:
        """Begin an exchange in the next turn."""
        self._running.append(exchange)

    def take_turn(self, again: bool) -> bool:
        """Resume the exchanges, until one sends something. Returns whether one did."""
        for exchange in tuple(self._running):
            has_sent = next(exchange, None)
            if has_sent is None:
                self._running.remove(exchange)
            elif has_sent:
                return True
        return False

    def unconnected(self, graph: Graph) -> list[str]:
        """The services in the graph that the exchanges' clients have not connected to yet."""
        return [
            service
            for service, client in self._clients.items()
            if any(service in node.serves for node in graph.values())
            and not client.service_is_ready()
        ]

    def pause(self, seconds: float) -> Exchange[None]:
        """Let this much simulated time pass."""
        for _ in range(max(round(seconds / self._period), 1)):
            yield False

    def call(
        self, kind: type, service: str, request: Any, seconds: float = math.inf
    ) -> Exchange[Any]:
        """Call the service of this full name. Returns its response, or None after `seconds`."""
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
            self._on_new_endpoint()
            yield True
        future = self._clients[service].call_async(request)
        yield True
        while not future.done() and seconds > 0:
            seconds -= self._period
            yield False
        return future.result()

    def publish(self, topic: str, message: Any) -> Exchange[None]:
        """Publish a latched message."""
        if topic not in self._publishers:
            self.publisher(topic, type(message))
            self._on_new_endpoint()
            yield True
        self._publishers[topic].publish(message)
        yield True

    def publisher(self, topic: str, kind: type) -> Publisher:
        """Return the one latched publisher for a topic, which is made on the first call."""
        if topic not in self._publishers:
            self._publishers[topic] = make_publisher(self._node, kind, topic, LATCHED)
        return self._publishers[topic]
