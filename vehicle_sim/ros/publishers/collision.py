"""The topic collision."""

from collections.abc import Sequence

from rclpy.node import Node
from std_msgs.msg import Bool

from vehicle_sim.environment.shapes import Shape
from vehicle_sim.ros.publishers.output import LatchedValue
from vehicle_sim.simulation.agent import Agent

_HITS_KEPT = 10


class CollisionOutput:
    """Says whether a vehicle is in contact. It is latched, and sent on each change.

    Attributes:
        hits: The vehicle's outlines at its latest collisions since it was last placed.
    """

    def __init__(self, node: Node, agent: Agent) -> None:
        self._agent = agent
        self._topic = LatchedValue(node, agent.config, 'collision', Bool)
        self.hits: tuple[Sequence[Shape], ...] = ()
        self._placements = agent.placements
        self.publish()

    def publish(self, repeat: bool = False) -> None:
        """Send the state of contact, if it has changed, or if `repeat` is set and it is read."""
        agent = self._agent
        if agent.placements != self._placements:
            self._placements, self.hits = agent.placements, ()
        collided = agent.touching is not None
        if collided and not (self._topic.value and self.hits):
            self.hits = (*self.hits, agent.outlines(agent.vehicle.state))[-_HITS_KEPT:]
        self._topic.send(collided, repeat)
