"""Messages that a test sends to the stack, such as a path, each in a turn of its own."""

from typing import Any

from vehicle_sim.ros.common.endpoints import LATCHED, make_publisher
from vehicle_sim.ros.lockstep.graph import is_lifecycle_node, readers
from vehicle_sim.ros.rig.pacer import RigLockstep


class LatchedMessages:
    """Publishes latched messages from the simulator's node, and knows which nobody took."""

    def __init__(self, pacer: RigLockstep) -> None:
        self._pacer = pacer
        self._publishers: dict[str, Any] = {}
        # The topics that no node was ready for when their message went out.
        self._untaken: list[str] = []

    def publish(self, topic: str, message: Any) -> None:
        """Send the message before time next moves."""
        stack = self._pacer.stack
        if topic not in self._publishers:
            node = self._pacer.runner.node
            self._publishers[topic] = make_publisher(node, type(message), topic, LATCHED)
        publisher = self._publishers[topic]
        if not self._pacer.rules.accepts_commands:
            # A node may not finish starting without it. The turn is for those that do not latch.
            publisher.publish(message)

        def send() -> None:
            names = readers(stack.graph, publisher.topic_name)
            # A lifecycle node drops messages until it is active, which takes simulated time.
            if all(is_lifecycle_node(stack.graph, name) for name in names):
                self._untaken.append(publisher.topic_name)
            publisher.publish(message)

        stack.outputs.send_once(send)
        stack.forget_graph()

    def lost(self) -> list[str]:
        """A clue for each goal that was sent while no node was ready for it."""
        return [
            f'nothing took the goal on {topic}, which was sent before any node was ready for it; '
            'send_goal waits until Nav2 is active'
            for topic in dict.fromkeys(self._untaken)
            if topic.endswith('/goal_pose')
        ]
