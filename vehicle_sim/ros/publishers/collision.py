"""The topic collision."""

from rclpy.node import Node
from std_msgs.msg import Bool

from vehicle_sim.ros.graph import topic_of
from vehicle_sim.ros.publishers.output import LATCHED, make_publisher
from vehicle_sim.simulation.agent import Agent


class CollisionOutput:
    """Latched, and sent on each change."""

    def __init__(self, node: Node, agent: Agent) -> None:
        self._agent = agent
        self._publisher = make_publisher(node, Bool, topic_of(agent, 'collision'), LATCHED)
        self._sent: bool | None = None
        self.publish()

    def publish(self) -> None:
        collided = self._agent.touching is not None
        if collided is not self._sent:
            self._sent = collided
            self._publisher.publish(Bool(data=collided))
