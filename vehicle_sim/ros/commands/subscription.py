"""A subscription that takes on its publishers' message type and reliability."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from vehicle_sim.ros.common.endpoints import has_publishers, subscribe
from vehicle_sim.ros.common.names import type_name
from vehicle_sim.ros.common.reporter import Reporter


class MatchingSubscription:
    """A subscription that replaces itself to suit whoever publishes.

    It cannot subscribe to all types at once, since Fast DDS allows a process one type per topic.

    Args:
        node: The node that subscribes.
        topic: The name, before remapping.
        types: The message classes that it can take. It starts with the first.
        callback: Is called with each message.
        reporter: Is told of publishers that cannot be heard.

    Attributes:
        topic: The full name, after remapping.
        publishers: Those that the last `match` found and could connect to.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        callback: Callable[[Any], None],
        reporter: Reporter,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.publishers: list[Any] = []
        self._node = node
        self._unresolved = topic
        self._types = {type_name(each): each for each in types}
        self._callback = callback
        self._reporter = reporter
        # Reliable first: best effort would lose a command that is sent just once.
        self._type, self._reliability = next(iter(self._types)), ReliabilityPolicy.RELIABLE
        self._subscription: Any = self._subscribe()

    def match(self) -> bool:
        """Look at the topic's publishers, and start to switch if they need another subscription.

        Returns:
            Whether a switch is under way, which a call from a later callback will finish.
        """
        if self._subscription is None:
            self._subscription = self._subscribe()
        is_in_use = has_publishers(self._node, self.topic)
        found = self._node.get_publishers_info_by_topic(self._unresolved) if is_in_use else []
        offered = [each.topic_type for each in found if each.topic_type in self._types]
        chosen = self._type if self._type in offered or not offered else offered[0]
        self.publishers = [each for each in found if each.topic_type == chosen]
        for other in found:
            if other.topic_type != chosen:
                self._explain(other, chosen)
        reliability = ReliabilityPolicy.RELIABLE
        if any(each.qos_profile.reliability != reliability for each in self.publishers):
            reliability = ReliabilityPolicy.BEST_EFFORT
        if self.publishers and (chosen, reliability) != (self._type, self._reliability):
            # The executor holds on to the old type until this callback has returned.
            self._node.destroy_subscription(self._subscription)
            self._subscription, self._type, self._reliability = None, chosen, reliability
        return self._subscription is None

    def take_all(self) -> None:
        """Hand over the messages that have arrived, without waiting for the executor."""
        if self.publishers and (subscription := self._subscription):
            with subscription.handle:
                while taken := subscription.handle.take_message(subscription.msg_type, False):
                    self._callback(taken[0])

    def _subscribe(self) -> Any:
        kind, qos = self._types[self._type], QoSProfile(depth=10, reliability=self._reliability)
        return subscribe(self._node, kind, self._unresolved, self._callback, qos)

    def _explain(self, publisher: Any, chosen: str) -> None:
        if publisher.topic_type in self._types:
            why = f' while another publisher sends {chosen}; use one type on the topic'
        else:
            why = f'; send {" or ".join(self._types)}'
        self._reporter.warn(f'{publisher.topic_type} on {self.topic} is not heard{why}')
