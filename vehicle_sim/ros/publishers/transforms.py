"""One vehicle's transforms."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from vehicle_sim.models.links import Link
from vehicle_sim.ros.common.poses import odom_in_map, set_yaw, set_yaw_then_pitch
from vehicle_sim.ros.publishers.dated_ahead import DatedAhead
from vehicle_sim.ros.publishers.output import SampleFeed, set_stamp
from vehicle_sim.sensors.joints import joints_of
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames, frame_tree


def make_transform(
    stamp: Time, parent: str, child: str, position: tuple[float, ...] = (0.0, 0.0, 0.0)
) -> TransformStamped:
    """Make a transform with no rotation. It shares `stamp`, and `position` is x, y and z in m."""
    message = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
    translation = message.transform.translation
    translation.x, translation.y, translation.z = map(float, position)
    return message


class Transforms:
    """Fills in and returns those of a vehicle's transforms that `publish.*` has switched on."""

    def __init__(self, agent: Agent, present: Time) -> None:
        self._agent = agent
        self._frames = frames = FrameNames(agent.config)
        switches, measured = agent.config.publish, Time()
        self._odometry = SampleFeed(agent, 'odometry', measured)
        self._base = make_transform(measured, frames.odom, frames.base)
        self._odom = make_transform(measured, frames.map, frames.odom)
        self._ahead = DatedAhead(self._odom, agent.config.period_ns)
        # If odom -> base_link is another node's, map -> odom follows that: see MapCorrection.
        self._sends_odom = switches.map_tf and switches.odom_tf and frames.map != frames.odom
        self._pose = [self._odom] if self._sends_odom else []
        if switches.odom_tf:
            self._pose.append(self._base)
        self._odom_has_moved = False

        self._encoders = agent.sensors.follow_joints()
        self._joint_names = [joint.name for joint in joints_of(agent.model)]
        self._moving = [
            (link, self._message(present, link))
            for link in self._links()
            if link.turn or link.spin
        ]

    @property
    def children(self) -> set[str]:
        """The frames that are ours to send."""
        frames, switches = self._frames, self._agent.config.publish
        names = {frames.of(link.name) for link in self._links()}
        if switches.odom_tf:
            names.add(frames.base)
        if switches.map_tf and frames.map != frames.odom:
            names.add(frames.odom)
        return names

    def pose(self, time_ns: int, again: bool) -> list[TransformStamped]:
        """Return the transforms from map to the vehicle, if the odometry is new or `again`."""
        sample = self._odometry.next(time_ns, again)
        if sample is None and again:
            # While time stands still, a late reading would never come.
            sample = self._agent.sensors.present_sample('odometry')
            set_stamp(self._base.header.stamp, time_ns)
        if sample is None:
            return []
        believed = sample.reading
        _set_pose(self._base, believed.x, believed.y, believed.yaw)
        if not self._sends_odom:
            return self._pose
        # A sample has a memory if it comes from dead reckoning, which drifts.
        if sample.memory is not None or self._odom_has_moved:
            self._odom_has_moved = sample.memory is not None
            _set_pose(self._odom, *odom_in_map(sample.state, believed))
        return self._ahead.due(time_ns, self._odom_has_moved) + self._pose

    def joints(self) -> list[TransformStamped]:
        """Return the transforms of the links that move."""
        angles = dict(zip(self._joint_names, self._encoders.motion.positions, strict=True))
        for link, message in self._moving:
            turn = angles[link.turn.name] if link.turn else 0.0
            spin = angles[link.spin.name] if link.spin else 0.0
            set_yaw_then_pitch(message.transform.rotation, link.yaw + turn, spin)
        return [message for _, message in self._moving]

    def usual(self, with_joints: bool) -> list[TransformStamped]:
        """Return what `pose` and `joints` return on most steps."""
        return self._pose + (self.joints() if with_joints else [])

    def static(self) -> list[TransformStamped]:
        """Return the transforms of the links that are fixed."""
        fixed = (link for link in self._links() if not (link.turn or link.spin))
        return [self._message(Time(), link) for link in fixed]

    def _links(self) -> list[Link]:
        config = self._agent.config
        tree = frame_tree(config, self._agent.links)
        return [link for link in tree if link.parent and getattr(config.publish, link.switch)]

    def _message(self, stamp: Time, link: Link) -> TransformStamped:
        parent, child = map(self._frames.of, (link.parent, link.name))
        message = make_transform(stamp, parent, child, link.position)
        set_yaw(message.transform.rotation, link.yaw)
        return message


def _set_pose(message: TransformStamped, x: float, y: float, yaw: float) -> None:
    transform = message.transform
    translation = transform.translation
    translation.x, translation.y = x, y
    set_yaw(transform.rotation, yaw)
