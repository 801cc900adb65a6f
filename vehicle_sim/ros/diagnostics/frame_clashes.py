"""Warns of other nodes that send one of our frames, which makes TF jump or loop."""

import time
from functools import partial
from typing import Any

from tf2_msgs.msg import TFMessage

from vehicle_sim.ros.common.endpoints import ALL_LATCHED, QUEUE_DEPTH, subscribe
from vehicle_sim.ros.common.names import node_of
from vehicle_sim.ros.runner import Runner

# The longest pause between two samples, in wall seconds.
_LONGEST_PAUSE = 30.0
_TOPICS = {'/tf': QUEUE_DEPTH, '/tf_static': ALL_LATCHED}


class FrameClashes:
    """Samples TF while other nodes publish on it.

    Listening all the time would double what our own transforms cost. So it listens from one look
    to the next when a publisher appears, and then again after pauses that grow.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._node = runner.node
        self._tf = runner.publishers.tf
        self._subscriptions: list[Any] = []
        self._ours: set[tuple[Any, ...]] = set()
        self._senders: dict[str, set[str]] = {}
        self._pause = self._listen_at = 0.0

    def look(self) -> None:
        """Start or stop listening, as is due."""
        if self._subscriptions:
            self._stop_listening()
            return
        senders = {topic: self._other_publishers(topic) for topic in _TOPICS}
        if senders != self._senders:
            self._senders, self._pause, self._listen_at = senders, 1.0, 0.0
        if any(senders.values()) and time.monotonic() >= self._listen_at:
            self._listen()

    def _other_publishers(self, topic: str) -> set[str]:
        publishers = self._node.get_publishers_info_by_topic(topic)
        names = [node_of(each) for each in publishers]
        if (own_name := self._node.get_fully_qualified_name()) in names:
            names.remove(own_name)
        return set(names)

    def _listen(self) -> None:
        with self._runner.lock:
            self._tf.observers.append(self._note_ours)
        self._subscriptions = [
            subscribe(self._node, TFMessage, topic, partial(self._on_tf, topic), qos)
            for topic, qos in _TOPICS.items()
            if self._senders[topic]
        ]

    def _note_ours(self, message: TFMessage) -> None:
        self._ours.add(_fingerprint(message))

    def _stop_listening(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        with self._runner.lock:
            self._tf.observers.remove(self._note_ours)
        self._subscriptions, self._ours = [], set()
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._listen_at = time.monotonic() + self._pause

    def _on_tf(self, topic: str, message: TFMessage) -> None:
        is_ours = _fingerprint(message) in self._ours or message == self._tf.static_message
        if is_ours or not self._subscriptions:
            return
        clashing = [
            f'{each.header.frame_id} -> {each.child_frame_id}'
            for each in message.transforms
            if self._tf.is_contradicted_by(
                each.header.frame_id.lstrip('/'), each.child_frame_id.lstrip('/')
            )
        ]
        senders = sorted(self._other_publishers(topic)) if clashing else []
        # Discovery may not have brought a node's name yet.
        if senders and all(name.startswith('/') for name in senders):
            # A message does not say which of a topic's publishers it is from.
            self._runner.reporter.warn(
                f'{" or ".join(senders)} sends {", ".join(clashing)}, but this node sends those '
                'frames too; turn ours off with publish.*_tf, or set frames.prefix',
                key=f'{topic} {min(clashing)}',
            )


def _fingerprint(message: TFMessage) -> tuple[Any, ...]:
    """Enough of a message to recognize it when it comes back to us."""
    return tuple(
        (each.child_frame_id, each.header.stamp.nanosec, each.transform.translation.x)
        for each in message.transforms
    )
