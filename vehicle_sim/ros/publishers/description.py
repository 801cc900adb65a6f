"""The topic robot_description."""

from rclpy.node import Node
from std_msgs.msg import String

from vehicle_sim.ros.common.graph import topic_of
from vehicle_sim.ros.publishers.body import Body
from vehicle_sim.ros.publishers.output import LATCHED, make_publisher
from vehicle_sim.simulation.agent import Agent


class DescriptionOutput:
    """Sends a vehicle's URDF, latched."""

    def __init__(self, node: Node, agent: Agent, body: Body) -> None:
        self._body = body
        topic = topic_of(node, agent.config, 'robot_description')
        self._publisher = make_publisher(node, String, topic, LATCHED)
        self._sent = ''
        self.publish()

    def publish(self) -> None:
        """Send the URDF, if it differs from the last."""
        if (urdf := self._body.urdf()) != self._sent:
            self._sent = urdf
            self._publisher.publish(String(data=urdf))
