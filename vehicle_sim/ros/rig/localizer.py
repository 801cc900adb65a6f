"""Noticing a localizer in the stack, whose errors the simulator's exact map -> odom would hide."""

import re
from typing import Any

from tf2_msgs.msg import TFMessage

from vehicle_sim.ros.common.endpoints import subscribe
from vehicle_sim.ros.lockstep.graph import Graph, writers
from vehicle_sim.ros.rig.faults import WrongSetup
from vehicle_sim.ros.runner import Runner
from vehicle_sim.vehicle.frames import FrameNames


class LocalizerWatch:
    """Counts map -> odom on /tf. If more arrive than the simulator sent, another node sends it.

    The messages are searched as bytes, since decoding them all would cost more than a step.
    """

    def __init__(self, runner: Runner) -> None:
        self.fault: WrongSetup | None = None
        self._node = runner.node
        self._tf = runner.publishers.tf
        frames = [
            FrameNames(agent.config)
            for agent in runner.world.agents
            if agent.config.publish.map_tf
        ]
        self._pairs = {(each.map, each.odom) for each in frames if each.map != each.odom}
        self._pattern = re.compile(b'|'.join(map(_serialized_pair, self._pairs)), re.DOTALL)
        self._senders: list[str] = []
        self._is_listening = False
        self._sent = self._heard = 0

    def update(self, graph: Graph) -> None:
        """Begin to listen once the graph has another publisher of /tf."""
        self._senders = writers(graph, [self._tf.publisher.topic_name]) or self._senders
        if self._senders and self._pairs and not self._is_listening:
            self._is_listening = True
            self._tf.observers.append(self._on_sent)
            subscribe(self._node, TFMessage, '/tf', self._on_heard, raw=True)

    def _on_sent(self, message: Any) -> None:
        for each in message.transforms:
            self._sent += (each.header.frame_id, each.child_frame_id) in self._pairs

    def _on_heard(self, message: bytes) -> None:
        self._heard += len(self._pattern.findall(message))
        if self._heard > self._sent:
            self.fault = WrongSetup(
                f'{" or ".join(self._senders)} sends map -> odom, and so does the simulator, '
                'whose exact transform would hide a localizer that is lost; set publish.map_tf '
                'to false'
            )


def _serialized_pair(pair: tuple[str, str]) -> bytes:
    """A pattern for two strings in CDR: each has a length before it, a zero and padding after."""
    parent, child = (re.escape(name.encode()) for name in pair)
    return rb'\0/?' + parent + rb'\0.{3,6}\0/?' + child + rb'\0'
