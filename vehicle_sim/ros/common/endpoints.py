"""Publishers and subscriptions at the least cost: without default QoS handlers, or guards."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription

from vehicle_sim.ros.common.compat import qos_events

# Enough for a reader to get the burst of steps that follows a hiccup.
QUEUE_DEPTH = 100
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# For reading /tf_static, which has a latched message from each of its publishers.
ALL_LATCHED = QoSProfile(depth=QUEUE_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def make_publisher(node: Node, kind: type, topic: str, qos: Any = QUEUE_DEPTH) -> Publisher:
    """Make a publisher of the message class `kind`. `qos` is a profile or a queue depth."""
    events = qos_events.PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, qos, event_callbacks=events)


def subscribe(
    node: Node,
    kind: type,
    topic: str,
    callback: Callable[[Any], None],
    qos: Any = QUEUE_DEPTH,
    raw: bool = False,
) -> Subscription:
    """Make a subscription likewise. With `raw`, the callback gets each message's bytes."""
    events = qos_events.SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(kind, topic, callback, qos, event_callbacks=events, raw=raw)


# The functions below call rclpy's compiled part directly. Its own methods guard each call against
# a node that is being destroyed, at several times the cost, and we stop stepping before that.


def publish_serialized(publisher: Publisher, message: bytes) -> None:
    """Publish a message that is serialized already."""
    publisher.handle.publish_raw(message)


def count_readers(publisher: Publisher) -> int:
    """Return how many subscriptions a publisher is connected to."""
    return publisher.handle.get_subscription_count()


def has_publishers(node: Node, full_name: str) -> bool:
    """Return whether any node publishes on the topic of that full name."""
    return bool(node.handle.get_count_publishers(full_name))
