"""A body whose frames, joints and meshes are those of the user's own URDF."""

import math
from collections.abc import Callable
from copy import deepcopy
from urllib.parse import urlsplit
from xml.etree import ElementTree

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.files import user_path
from vehicle_sim.formats.urdf import UrdfJoint, read_urdf
from vehicle_sim.ros.common.compat import is_installed
from vehicle_sim.ros.common.poses import Rotation, split_matrix
from vehicle_sim.ros.publishers.body import Body, BodyFrame, JointSource, fixed_frame
from vehicle_sim.sensors.joints import joints_of
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames, joint_name

_ROTARY = ('continuous', 'revolute')
# The joints that robot_state_publisher expects in joint_states.
_MOVABLE = (*_ROTARY, 'prismatic')


class UrdfBody(Body):
    """The file in `vehicle.urdf`.

    The joints that `joints.*` name turn as the simulated wheels do, and so do those that mimic
    them. All others, such as casters and arms, rest. A sensor whose frame the file lacks is added.

    Args:
        agent: The vehicle.
        warn: Is called with a line on what will look wrong in a viewer.

    Raises:
        UserError: The file is no URDF, or does not have a link or a joint that was named.
    """

    def __init__(self, agent: Agent, warn: Callable[[str], None]) -> None:
        self._agent, self._warn = agent, warn
        self._urdf = urdf = read_urdf(user_path(agent.config.vehicle.urdf).absolute())
        self._base = agent.config.frames.base
        self._check_frames()
        self.root = urdf.root
        if self.root != self._base:
            self.root_pose = split_matrix(urdf.pose(self.root, self._base))
        self.has_own_look = urdf.xml.find('link/visual') is not None
        driven = self._driven_joints()
        self.joints = {
            name: self._source(joint, driven)
            for name, joint in urdf.joints.items()
            if joint.type in _MOVABLE
        }
        self._frames = [self._frame(joint) for joint in urdf.joints.values()]
        self._text = self._for_viewers()

    def frames(self) -> list[BodyFrame]:
        """Return the file's frames, and those of the sensors that it lacks."""
        added = []
        for link in self._agent.sensors.links:
            if link.name not in self._urdf.links:
                x, y, above_ground = link.position
                position = x, y, above_ground - FrameNames(self._agent.config).base_height
                added.append(fixed_frame(link._replace(parent=self._base, position=position)))
        return self._frames + added

    def urdf(self) -> str:
        """Return the file, with the frames' prefix and with meshes that a viewer can find."""
        return self._text

    def rotation_of(self, frame: str) -> Rotation:
        """Return how a sensor's frame is turned in `frames.base`."""
        if frame not in self._urdf.links:
            return super().rotation_of(frame)
        return split_matrix(self._urdf.pose(frame, self._base))[1]

    def _check_frames(self) -> None:
        urdf, frames = self._urdf, self._agent.config.frames
        if frames.base not in urdf.links:
            raise UserError(
                f'frames.base is {frames.base!r}, which is no link of {urdf.path}; '
                f'its root is {urdf.root}'
            )
        if fixed := {frames.map, frames.odom}.intersection(urdf.links):
            name = min(fixed)
            raise UserError(f'{urdf.path} has a link {name}; remove it, since that frame is fixed')

    def _driven_joints(self) -> dict[str, JointSource]:
        """The file's joints that stand for simulated ones. Their axes may point either way."""
        config, urdf, model = self._agent.config, self._urdf, self._agent.model
        steering = [link.turn for link in model.links if link.turn]
        driven = {}
        for index, simulated in enumerate(joints_of(model)):
            name, key = joint_name(config, simulated), f'joints.{simulated.name}'
            joint = urdf.joints.get(name)
            if joint is None and key in config.given:
                hint = suggestion(name, urdf.joints)
                raise UserError(f'{key} is {name!r}, which is no joint of {urdf.path}{hint}')
            if joint is not None and joint.type in _ROTARY:
                _, left, up = urdf.pose(joint.child, self._base)[:3, :3] @ joint.axis
                sign = math.copysign(1.0, up if simulated in steering else left)
                driven[name] = JointSource(index, sign)
        if not driven and any(joint.type in _ROTARY for joint in urdf.joints.values()):
            self._warn(f'the wheels of {urdf.path} will not turn; set joints.* to their joints')
        return driven

    def _source(self, joint: UrdfJoint, driven: dict[str, JointSource]) -> JointSource:
        factor, offset, seen = 1.0, 0.0, {joint.name}
        can_turn = joint.type in _ROTARY
        while joint.name not in driven and (mimic := joint.mimic) and mimic.joint not in seen:
            seen.add(mimic.joint)
            factor, offset = factor * mimic.multiplier, offset + factor * mimic.offset
            joint = self._urdf.joints.get(mimic.joint, joint)
        if can_turn and joint.name in driven:
            simulated, sign, _ = driven[joint.name]
            return JointSource(simulated, factor * sign, offset)
        return JointSource(None, 0.0, factor * _resting_position(joint) + offset)

    def _frame(self, joint: UrdfJoint) -> BodyFrame:
        origin, source = joint.origin.copy(), self.joints.get(joint.name)
        if source and joint.type == 'prismatic':
            origin[:3, 3] += origin[:3, :3] @ joint.axis * source.offset
            source = JointSource(None, 0.0, 0.0)
        x, y, z = joint.axis.tolist()
        switch = 'wheel_tf' if source else 'body_tf'
        return BodyFrame(
            joint.parent, joint.child, *split_matrix(origin), switch, source, (x, y, z)
        )

    def _for_viewers(self) -> str:
        robot, frames = deepcopy(self._urdf.xml), FrameNames(self._agent.config)
        for link in robot.iterfind('link'):
            link.set('name', frames.of(link.attrib['name']))
        for end in (*robot.iterfind('joint/parent'), *robot.iterfind('joint/child')):
            end.set('link', frames.of(end.attrib['link']))
        for resource in (*robot.iterfind('.//mesh'), *robot.iterfind('.//texture')):
            if uri := resource.get('filename'):
                resource.set('filename', self._viewable(uri))
        return f'<?xml version="1.0"?>\n{ElementTree.tostring(robot, encoding="unicode")}\n'

    def _viewable(self, uri: str) -> str:
        """A viewer finds files in sourced packages, and at absolute file:// addresses."""
        address = urlsplit(uri)
        is_sourced = address.scheme == 'package' and is_installed(address.netloc)
        if is_sourced or address.scheme in ('http', 'https'):
            return uri
        if path := self._urdf.find_file(uri):
            return f'file://{path}'
        self._warn(f'a viewer will lack the mesh {uri}, since no such file or package was found')
        return uri


def _resting_position(joint: UrdfJoint) -> float:
    """Zero, or the nearest position that the joint's limits allow."""
    if joint.type == 'continuous':
        return 0.0
    return min(max(0.0, joint.limits.get('lower', 0.0)), joint.limits.get('upper', math.inf))
