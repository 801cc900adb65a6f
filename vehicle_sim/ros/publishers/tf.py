"""/tf and /tf_static, each with one message for all vehicles."""

from collections.abc import Callable, Mapping
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from vehicle_sim.ros.common.endpoints import LATCHED, make_publisher, publish_serialized
from vehicle_sim.ros.publishers.body import Body
from vehicle_sim.ros.publishers.stencil import Stencil
from vehicle_sim.ros.publishers.transforms import Transforms
from vehicle_sim.simulation.agent import Agent


class TfOutput:
    """Publishes the transforms of all vehicles.

    Attributes:
        publisher: That of /tf.
        observers: Functions that are shown each message on /tf, to tell ours from other nodes'.
        static_message: What was last sent on /tf_static.
    """

    def __init__(self, node: Node, bodies: Mapping[Agent, Body], present: Time) -> None:
        self.publisher = make_publisher(node, TFMessage, '/tf')
        self._static_publisher = make_publisher(node, TFMessage, '/tf_static', LATCHED)
        self._vehicles = [Transforms(agent, body, present) for agent, body in bodies.items()]
        self._parents = dict(pair for each in self._vehicles for pair in each.parents.items())
        self._shared_frames = {name for each in self._vehicles for name in each.shared_frames}
        self._message = TFMessage()
        # The transforms and the stencil of the two usual messages, without and with the joints.
        self._usual: dict[bool, tuple[list[Any], Stencil]] = {}
        self.observers: list[Callable[[TFMessage], None]] = []
        self.static_message = TFMessage()

    def is_contradicted_by(self, parent: str, child: str) -> bool:
        """Whether another node's transform between these frames would fight one of ours."""
        if child in self._shared_frames:
            return self._parents.get(child, parent) != parent
        return child in self._parents

    def publish(self, time_ns: int, with_joints: bool, again: bool = False) -> bool:
        """Send the moving frames.

        Args:
            time_ns: The present time.
            with_joints: Whether to include the wheels and other joints.
            again: Whether to include the poses even if the odometry has nothing new.

        Returns:
            Whether there was something to send.
        """
        transforms = self._message.transforms
        transforms.clear()
        for vehicle in self._vehicles:
            transforms += vehicle.pose(time_ns, again)
            if with_joints:
                transforms += vehicle.joints()
        if transforms:
            usual, stencil = self._usual.get(with_joints) or self._make_usual(with_joints)
            self.send(self._message, stencil if transforms == usual else None)
        return bool(transforms)

    def send(self, message: TFMessage, stencil: Stencil | None = None) -> None:
        """Send a message on /tf. A `stencil` of the same transforms makes that cheaper."""
        for observer in self.observers:
            observer(message)
        if stencil:
            publish_serialized(self.publisher, stencil.serialized())
        else:
            self.publisher.publish(message)

    def publish_static(self) -> None:
        """Send the fixed frames, if they differ from those that were last sent."""
        message = TFMessage(transforms=[t for each in self._vehicles for t in each.static()])
        if message != self.static_message:
            self.static_message = message
            self._static_publisher.publish(message)

    def _make_usual(self, with_joints: bool) -> tuple[list[Any], Stencil]:
        usual = [t for each in self._vehicles for t in each.usual(with_joints)]
        self._usual[with_joints] = usual, Stencil(TFMessage(transforms=usual))
        return self._usual[with_joints]
