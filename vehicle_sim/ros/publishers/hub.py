"""All that the node publishes. A new topic of a vehicle is an Output, and an entry in OUTPUTS."""

import math
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from vehicle_sim.parameters.schema import CONDITIONS
from vehicle_sim.parameters.world import is_shape_key
from vehicle_sim.ros.common.endpoints import count_readers, make_publisher
from vehicle_sim.ros.common.reporter import Reporter
from vehicle_sim.ros.publishers.body import Body, ModelBody
from vehicle_sim.ros.publishers.collision import CollisionOutput
from vehicle_sim.ros.publishers.gnss import GnssOutput
from vehicle_sim.ros.publishers.imu import ImuOutput
from vehicle_sim.ros.publishers.joints import DriveStateOutput, JointStateOutput
from vehicle_sim.ros.publishers.map import offer_map
from vehicle_sim.ros.publishers.markers import VehicleMarkers
from vehicle_sim.ros.publishers.odometry import GroundTruthOutput, OdometryOutput
from vehicle_sim.ros.publishers.output import LatchedValue, Output, set_stamp
from vehicle_sim.ros.publishers.racing import LapOutput, RivalOdometryOutput, finish_line_of
from vehicle_sim.ros.publishers.scan import ScanOutput
from vehicle_sim.ros.publishers.tf import TfOutput
from vehicle_sim.ros.publishers.urdf_body import UrdfBody
from vehicle_sim.ros.publishers.world_markers import WorldMarkers
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.world import World

# In the order of sending. Odometry is last, since it is what most controllers act on, and they
# may read the others too.
OUTPUTS: tuple[type[Output], ...] = (
    GroundTruthOutput,
    RivalOdometryOutput,
    DriveStateOutput,
    JointStateOutput,
    ImuOutput,
    GnssOutput,
    ScanOutput,
    OdometryOutput,
)

# In wall seconds. Asking in each step who reads each topic would add a tenth to the step.
_FIND_READERS_EVERY = 0.025
# RViz forgets the map and the frames when time runs backward. They are sent again after this many
# wall seconds, by when it has done so.
_VIEWERS_RESET_WITHIN = 1.0


class Publishers:
    """Every publisher of the node. A topic that nobody reads is skipped.

    Call its methods with the runner's lock held, except `publish_markers`.

    Attributes:
        outputs: Each vehicle's topics, in the order of sending.
        tf: The transforms of all vehicles.
        laps: Each car's lap counter in a race, whose `after_step` must be called.
        stamp_ns: The time that the messages were last stamped with, or -1 before the first.
        after_stamp: Observers, called once the messages have the present state's stamp.
        clock: The message for /clock, which always has the present stamp.
        clock_publisher: Its publisher, or None if the node follows another clock.
    """

    def __init__(self, node: Node, world: World, reporter: Reporter) -> None:
        self._world = world
        self._present = present = Time()
        bodies = {agent: _body_of(agent, reporter) for agent in world.agents}
        self.outputs = {
            agent: [
                kind(node, agent, body, present, topic)
                for kind in OUTPUTS
                for topic in kind.topics_of(agent)
            ]
            for agent, body in bodies.items()
        }
        self.tf = TfOutput(node, bodies, present)
        self._markers = [VehicleMarkers(node, agent, body) for agent, body in bodies.items()]
        self._collisions = [CollisionOutput(node, agent) for agent in world.agents]
        self._world_markers = WorldMarkers(node, world, self._collisions)
        self._send_map = offer_map(node, world)
        self._map_due_at = math.inf
        self._frames_are_due = False
        self.stamp_ns = -1
        self.after_stamp: list[Callable[[], None]] = []
        # Users turn the wheel frames off when their own node sends a URDF.
        self._descriptions = {
            body: LatchedValue(node, agent.config, 'robot_description', String)
            for agent, body in bodies.items()
            if agent.config.publish.wheel_tf
        }
        self._describe_bodies()
        settings = world.settings
        self.laps = []
        if settings.publish.racing:
            line = finish_line_of(settings.world.map, reporter)
            self.laps = [LapOutput(node, agent, line, reporter) for agent in world.agents]
        self.clock = Clock(clock=present)
        owns_clock = settings.clock.mode != 'follow'
        self.clock_publisher = make_publisher(node, Clock, '/clock') if owns_clock else None
        self._steps_per_visual = max(round(settings.rate / settings.publish.visual_rate), 1)
        self._last_visual = -math.inf
        self._readers_found_at = -math.inf
        self._tf_readers = 0
        world.after_change.append(self._on_change)

    def prepare(self, time_ns: int, again: bool) -> bool:
        """Stamp the messages, and send the latched ones that have changed.

        Args:
            time_ns: The stamp of the world's present state.
            again: Whether this state is being sent once more, as while time stands still.

        Returns:
            Whether the joints' transforms are due, which are sent at `publish.visual_rate`.
        """
        steps = self._world.steps
        if time_ns < self.stamp_ns:
            self._map_due_at = time.monotonic() + _VIEWERS_RESET_WITHIN
        self.stamp_ns = time_ns
        set_stamp(self._present, time_ns)
        since_visual = steps - self._last_visual
        # After a reset of time, the count of steps has gone back.
        visual = again or since_visual >= self._steps_per_visual or since_visual < 0
        if visual:
            self._last_visual = steps
            for markers in self._markers:
                markers.extend_trail()
        # Racing stacks do not ask for latched messages, since f1tenth_gym_ros keeps sending them.
        repeat = visual and bool(self.laps)
        for collision in self._collisions:
            collision.publish(repeat)
        for laps in self.laps:
            laps.publish(repeat)
        for observer in self.after_stamp:
            observer()
        return visual

    def publish(self, time_ns: int, again_for: Collection[Agent] | None = None) -> None:
        """Send all that is new in the world's present state.

        Args:
            time_ns: The stamp of that state.
            again_for: If given, send all transforms and these vehicles' topics, new or not.
        """
        again = again_for is not None
        visual = self.prepare(time_ns, again)
        if again or time.monotonic() > self._readers_found_at + _FIND_READERS_EVERY:
            self._find_readers()
        # TF goes first and the clock last, so that what a message sets off finds the rest there.
        if self._tf_readers:
            self.tf.publish(time_ns, visual, again)
        for agent in self._world.agents if again_for is None else again_for:
            for output in self._read[agent]:
                output.publish(time_ns, again)
        if self._clock_is_read and self.clock_publisher:
            self.clock_publisher.publish(self.clock)

    def publish_all_next_time(self) -> None:
        """Make the next `publish` include the joints and the newest readers, as before a pause."""
        self._last_visual = self._readers_found_at = -math.inf

    def resend_tf_for_viewers(self, time_ns: int) -> None:
        """While time stands still, send the transforms to a viewer that is new or was reset."""
        readers = count_readers(self.tf.publisher)
        if readers > self._tf_readers or self._frames_are_due:
            self._frames_are_due = False
            set_stamp(self._present, time_ns)
            self.tf.publish(time_ns, with_joints=True, again=True)
        self._tf_readers = readers

    def publish_markers(self, lock: AbstractContextManager[None]) -> None:
        """Send the markers that are due. `lock` is held only while they are filled in."""
        for markers in self._markers:
            markers.publish(lock)
        self._world_markers.publish(lock)

    def resend_map_after_reset(self) -> None:
        """Send the map again, if time was reset a moment ago."""
        if time.monotonic() > self._map_due_at:
            self._map_due_at = math.inf
            self._send_map()
            self._frames_are_due = True

    def _on_change(self, names: set[str], changes: object) -> None:
        if not all(name in CONDITIONS or is_shape_key(name) for name in names):
            self._describe_bodies()

    def _describe_bodies(self) -> None:
        self.tf.publish_static()
        for body, description in self._descriptions.items():
            description.send(body.urdf())

    def _find_readers(self) -> None:
        self._readers_found_at = time.monotonic()
        self._tf_readers = count_readers(self.tf.publisher)
        clock = self.clock_publisher
        self._clock_is_read = bool(clock and count_readers(clock))
        self._read = {
            agent: [each for each in outputs if count_readers(each.publisher)]
            for agent, outputs in self.outputs.items()
        }


def _body_of(agent: Agent, reporter: Reporter) -> Body:
    if agent.config.vehicle.urdf:
        return UrdfBody(agent, reporter.about(agent.name).warn)
    return ModelBody(agent)
