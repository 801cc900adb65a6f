"""One vehicle's transforms."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from vehicle_sim.ros.common.poses import (
    NO_ROTATION,
    AxisRotation,
    Rotation,
    Vector,
    odom_in_map,
    rotated,
    set_yaw,
)
from vehicle_sim.ros.publishers.body import Body, BodyFrame
from vehicle_sim.ros.publishers.dated_ahead import DatedAhead
from vehicle_sim.ros.publishers.output import SampleFeed, set_stamp
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames


def make_transform(
    stamp: Time,
    parent: str,
    child: str,
    position: Vector = (0.0, 0.0, 0.0),
    rotation: Rotation = NO_ROTATION,
) -> TransformStamped:
    """Make a transform. It shares `stamp`, and `position` is x, y and z in m."""
    message = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
    move, turn = message.transform.translation, message.transform.rotation
    move.x, move.y, move.z = map(float, position)
    turn.w, turn.x, turn.y, turn.z = rotation
    return message


class Transforms:
    """Fills in and returns those of a vehicle's transforms that `publish.*` has switched on."""

    def __init__(self, agent: Agent, body: Body, present: Time) -> None:
        self._agent, self._body = agent, body
        self._frames = frames = FrameNames(agent.config)
        switches, measured = agent.config.publish, Time()
        self._odometry = SampleFeed(agent, 'odometry', measured)
        root = frames.of(body.root)
        self._root = make_transform(measured, frames.odom, root, (0.0, 0.0, frames.base_height))
        self._root_offset: tuple[float, float, AxisRotation] | None = None
        if body.root_pose:
            (x, y, z), rotation = body.root_pose
            self._root.transform.translation.z += z
            self._root_offset = x, y, AxisRotation.about_parents_z(rotation)
        self._odom = make_transform(measured, frames.map, frames.odom)
        self._ahead = DatedAhead(self._odom, agent.config.period_ns)
        # If odom -> base_link is another node's, map -> odom follows that: see MapCorrection.
        self._sends_odom = switches.map_tf and switches.odom_tf and frames.map != frames.odom
        self._pose = [self._odom] if self._sends_odom else []
        if switches.odom_tf:
            self._pose.append(self._root)
        self._odom_has_moved = False

        self._encoders = agent.sensors.track_joints()
        self._joint_messages = []
        # For each joint that the simulation turns: its quaternion, how that turns, and by what.
        self._driven = []
        for frame in self._switched_on():
            if frame.joint:
                message = self._message(present, frame)
                rotation = message.transform.rotation
                turning = AxisRotation.about(frame.axis, frame.rotation)
                simulated, factor, offset = frame.joint
                turning.set(rotation, offset)
                self._joint_messages.append(message)
                if simulated is not None:
                    self._driven.append((rotation, turning, simulated, factor, offset))

    @property
    def parents(self) -> dict[str, str]:
        """The parent of each frame that is ours to send."""
        frames, switches = self._frames, self._agent.config.publish
        parents = {frames.of(each.child): frames.of(each.parent) for each in self._switched_on()}
        if switches.odom_tf:
            parents[self._root.child_frame_id] = frames.odom
        if switches.map_tf and frames.map != frames.odom:
            parents[frames.odom] = frames.map
        return parents

    @property
    def shared_frames(self) -> set[str]:
        """The frames that the user's robot_state_publisher may send too, from the same URDF."""
        if not self._agent.config.vehicle.urdf:
            return set()
        return {self._frames.of(each.child) for each in self._body.frames()}

    def pose(self, time_ns: int, again: bool) -> list[TransformStamped]:
        """Return the transforms from map to the vehicle, if the odometry is new or `again`."""
        sample = self._odometry.next(time_ns, again)
        if sample is None and again:
            # While time stands still, a late reading would never come.
            sample = self._agent.sensors.present_sample('odometry')
            set_stamp(self._root.header.stamp, time_ns)
        if sample is None:
            return []
        believed = sample.reading
        if self._root_offset:
            # TF allows a frame one parent, so odom carries the tree's root, and not frames.base.
            ahead, left, turning = self._root_offset
            transform, (dx, dy) = self._root.transform, rotated(ahead, left, believed.yaw)
            transform.translation.x, transform.translation.y = believed.x + dx, believed.y + dy
            turning.set(transform.rotation, believed.yaw)
        else:
            _set_pose(self._root, believed.x, believed.y, believed.yaw)
        if not self._sends_odom:
            return self._pose
        # A sample has a memory if it comes from dead reckoning, which drifts.
        if sample.memory is not None or self._odom_has_moved:
            self._odom_has_moved = sample.memory is not None
            _set_pose(self._odom, *odom_in_map(sample.state, believed))
        return self._ahead.due(time_ns, self._odom_has_moved) + self._pose

    def joints(self) -> list[TransformStamped]:
        """Return the transforms of the links that are not fixed."""
        positions = self._encoders.motion.positions
        for rotation, turning, simulated, factor, offset in self._driven:
            turning.set(rotation, factor * positions[simulated] + offset)
        return self._joint_messages

    def usual(self, with_joints: bool) -> list[TransformStamped]:
        """Return what `pose` and `joints` return on most steps."""
        return self._pose + (self.joints() if with_joints else [])

    def static(self) -> list[TransformStamped]:
        """Return the transforms of the links that are fixed."""
        return [self._message(Time(), each) for each in self._switched_on() if not each.joint]

    def _switched_on(self) -> list[BodyFrame]:
        switches = self._agent.config.publish
        return [frame for frame in self._body.frames() if getattr(switches, frame.tf_parameter)]

    def _message(self, stamp: Time, frame: BodyFrame) -> TransformStamped:
        parent, child = self._frames.of(frame.parent), self._frames.of(frame.child)
        return make_transform(stamp, parent, child, frame.position, frame.rotation)


def _set_pose(message: TransformStamped, x: float, y: float, yaw: float) -> None:
    transform = message.transform
    translation = transform.translation
    translation.x, translation.y = x, y
    set_yaw(transform.rotation, yaw)
