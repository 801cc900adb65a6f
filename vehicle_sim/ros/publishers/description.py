"""The topic robot_description."""

from rclpy.node import Node
from std_msgs.msg import String

from vehicle_sim.ros.common.graph import topic_of
from vehicle_sim.ros.publishers.output import LATCHED, make_publisher
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.urdf import urdf_of


class DescriptionOutput:
    """Sends a vehicle's URDF, latched."""

    def __init__(self, node: Node, agent: Agent) -> None:
        self._agent = agent
        self._publisher = make_publisher(
            node, String, topic_of(agent, 'robot_description'), LATCHED
        )
        self._sent = ''
        self.publish()

    def publish(self) -> None:
        """Send the URDF, if it differs from the last."""
        config, (base, *others) = self._agent.config, self._agent.links
        # A viewer would show an error for a bare frame that nobody sends.
        parents = {link.parent for link in others}
        shown = [
            link
            for link in others
            if getattr(config.publish, link.switch) or link.parts or link.name in parents
        ]
        if (urdf := urdf_of(config, [base, *shown])) != self._sent:
            self._sent = urdf
            self._publisher.publish(String(data=urdf))
