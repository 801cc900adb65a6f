"""The frames and joints of a vehicle's body, as TF, joint_states and a viewer need them."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from vehicle_sim.models.links import Link
from vehicle_sim.ros.common.poses import NO_ROTATION, Rotation, Vector, multiplied
from vehicle_sim.sensors.joints import joints_of
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import frame_tree, joint_name
from vehicle_sim.vehicle.urdf import urdf_of


class JointSource(NamedTuple):
    """A joint's position is `factor` times the simulated joint's, plus `offset`.

    Attributes:
        simulated: That joint's index in `joints_of`, or None for a joint that stays at `offset`.
    """

    simulated: int | None
    factor: float = 1.0
    offset: float = 0.0


class BodyFrame(NamedTuple):
    """A frame of the body. Names have no prefix.

    Attributes:
        position: In the parent, in m.
        rotation: In the parent, before any joint has turned it.
        tf_parameter: Which of the parameters publish.* sends it.
        joint: What turns it about `axis`, or None for a frame that belongs on /tf_static.
    """

    parent: str
    child: str
    position: Vector
    rotation: Rotation
    tf_parameter: str
    joint: JointSource | None = None
    axis: Vector = (0.0, 0.0, 1.0)


class Body(ABC):
    """A tree of frames: the model's own, or that of the user's URDF.

    Attributes:
        root: The frame at the top of the tree, which hangs from odom.
        root_pose: Its position and rotation in `frames.base`, or None if it is that frame.
        joints: Each joint that is not fixed, by its name in joint_states.
        has_own_look: Whether a viewer draws the body from its URDF, and so needs no markers.
    """

    root: str
    root_pose: tuple[Vector, Rotation] | None = None
    joints: dict[str, JointSource]
    has_own_look = False

    @abstractmethod
    def frames(self) -> list[BodyFrame]:
        """Return all frames but the root, for the vehicle's present parameters."""

    @abstractmethod
    def urdf(self) -> str:
        """Return the text for robot_description."""

    def rotation_of(self, frame: str) -> Rotation:
        """Return how a sensor's frame is turned in `frames.base`."""
        return NO_ROTATION


class ModelBody(Body):
    """The links that the vehicle's model and its sensors declare."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.root = agent.config.frames.base
        self.joints = {
            joint_name(agent.config, joint): JointSource(index)
            for index, joint in enumerate(joints_of(agent.model))
        }

    def frames(self) -> list[BodyFrame]:
        """Return all frames but the root, for the vehicle's present parameters."""
        config, frames = self._agent.config, []
        for link in frame_tree(config, self._agent.links)[1:]:
            frame = fixed_frame(link)
            if moving := link.turn or link.spin:
                axis = (0.0, 0.0, 1.0) if link.turn else (0.0, 1.0, 0.0)
                frame = frame._replace(joint=self.joints[joint_name(config, moving)], axis=axis)
            frames.append(frame)
        return frames

    def urdf(self) -> str:
        """Return a URDF of the links."""
        config, (base, *others) = self._agent.config, self._agent.links
        # A viewer would show an error for a bare frame that nobody sends.
        parents = {link.parent for link in others}
        shown = [
            link
            for link in others
            if getattr(config.publish, link.tf_parameter) or link.parts or link.name in parents
        ]
        return urdf_of(config, [base, *shown])


def fixed_frame(link: Link) -> BodyFrame:
    """Return a link's frame, as if it had no joint."""
    x, y, z = map(float, link.position)
    yaw = math.cos(link.yaw / 2), 0.0, 0.0, math.sin(link.yaw / 2)
    roll = math.cos(link.roll / 2), math.sin(link.roll / 2), 0.0, 0.0
    return BodyFrame(link.parent, link.name, (x, y, z), multiplied(yaw, roll), link.tf_parameter)
