"""One vehicle's subscriptions: commands and initialpose."""

import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped

from vehicle_sim.errors import UserError
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import Velocity
from vehicle_sim.ros.commands.advice import StopAndGoDetector, advice_on, is_only_steered
from vehicle_sim.ros.commands.subscription import MatchingSubscription
from vehicle_sim.ros.commands.topics import COMMAND_TOPICS
from vehicle_sim.ros.common.names import node_of, topic_of
from vehicle_sim.ros.common.poses import odom_in_map, planar_pose
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames

# A topic's dropped messages get at most this many lines in the log, in this many wall seconds.
_DROP_LINES = 3
_DROP_WINDOW = 5.0
# Wall seconds between looks at the publishers, while commands arrive. Looking on every tick would
# be a tenth of the node's work.
_MATCH_PERIOD_WHILE_DRIVEN = 0.5


class CommandInputs:
    """Passes the messages on a vehicle's command topics to that vehicle.

    Attributes:
        agent: The vehicle.
        reporter: Writes log lines about it.
        usable: The subscriptions whose commands its model takes, by their key in `COMMAND_TOPICS`.
        heard_any: Whether any command has ever arrived.
        is_switching: Whether a subscription is being replaced, and so hears nothing for now.
    """

    def __init__(self, runner: Runner, agent: Agent) -> None:
        self.agent = agent
        self.reporter = runner.reporter.about(agent.name)
        self.heard_any = False
        self.is_switching = False
        self._runner = runner
        self._matched_at = self._settled_until = 0.0
        self._stop_and_go = StopAndGoDetector()

        def subscribe(topic: str, types: list[type], callback: Any) -> MatchingSubscription:
            name = topic_of(runner.node, agent.config, topic)
            return MatchingSubscription(runner.node, name, types, callback, self.reporter)

        # Topics that the model cannot use are heard too, so that the log can say so.
        self._commands = {
            name: subscribe(name, list(topic.decoders), partial(self._on_command, name))
            for name, topic in COMMAND_TOPICS.items()
        }
        pose_types = [PoseWithCovarianceStamped, PoseStamped]
        self._pose = subscribe('initialpose', pose_types, self._on_pose)
        self.usable = {
            name: subscription
            for name, subscription in self._commands.items()
            if COMMAND_TOPICS[name].quantity in agent.model.commands
        }

    @property
    def topic_list(self) -> str:
        """The full names of the usable topics, for a log line."""
        return ', '.join(subscription.topic for subscription in self.usable.values())

    @property
    def is_settled(self) -> bool:
        """Whether commands have arrived since a recent `match_publishers`, so another can wait."""
        return time.monotonic() < self._settled_until

    def match_publishers(self) -> None:
        """Make each subscription take on its publishers' message type and reliability."""
        self._matched_at = time.monotonic()
        switching = [each.match() for each in (*self._commands.values(), self._pose)]
        self.is_switching = any(switching)

    def explain_standstill(self) -> None:
        """Warn if the commands so far cannot move the vehicle."""
        if is_only_steered(self.agent.vehicle):
            self.reporter.warn('only steering has been commanded; publish a speed as well')

    def _on_command(self, topic: str, message: Any) -> None:
        self.heard_any = True
        self._settled_until = self._matched_at + _MATCH_PERIOD_WHILE_DRIVEN
        agent, pacer = self.agent, self._runner.pacer
        with self._runner.lock:
            if topic in self.usable and not pacer.accepts_commands():
                return
            try:
                asked = COMMAND_TOPICS[topic].decoders[type(message)](message)
                inputs = dict(asked)
                # Every Twist has a sideways speed, which must not make a car refuse the rest.
                if 'lateral_speed' not in agent.model.commands:
                    inputs.pop('lateral_speed', None)
                agent.take(inputs, pacer.steps_behind())
            except UserError as error:
                self._drop(self._commands[topic], error)
            else:
                self._explain(self._commands[topic].topic, asked)
            if topic in self.usable:
                # A bad message is an answer too, or lockstep would wait forever.
                pacer.heard(agent, topic)

    def _explain(self, topic: str, inputs: dict[str, float]) -> None:
        warn, vehicle = self.reporter.warn, self.agent.vehicle
        if not self._runner.playing:
            warn('commands arrive, but the simulation is not playing; call set_simulation_state')
        for advice in advice_on(inputs, vehicle):
            warn(f'{topic} {advice}')
        if self._stop_and_go.notice(vehicle):
            sources = [
                f'{node_of(publisher)} on {subscription.topic}'
                for subscription in self.usable.values()
                for publisher in subscription.publishers
            ]
            # Discovery may not have brought a node's name yet.
            if len(sources) > 1 and all(source.startswith('/') for source in sources):
                warn(
                    'commands keep changing between a stop and motion, and the later one wins; '
                    f'the publishers are {", ".join(sorted(sources))}. If more than one is '
                    'sending, stop the idle one or use a mux'
                )

    def _on_pose(self, message: PoseWithCovarianceStamped | PoseStamped) -> None:
        if not self.agent.config.publish.map_tf:
            self.reporter.info(
                f'{self._pose.topic} is left to the localizer, since publish.map_tf is off; '
                'to move the vehicle, call set_entity_state'
            )
            return
        with self._runner.lock:
            try:
                given = message.pose if isinstance(message, PoseStamped) else message.pose.pose
                pose = self._in_map(message.header.frame_id, planar_pose(given))
                self._runner.place(self.agent, pose, Velocity())
            except UserError as error:
                self._drop(self._pose, error)

    def _in_map(self, frame: str, pose: Pose) -> Pose:
        frames = FrameNames(self.agent.config)
        if frame.lstrip('/') in ('', frames.map):
            return pose
        if frame.lstrip('/') != frames.odom:
            raise UserError(f'its frame is {frame!r:.80}; it must be {frames.map}')
        sample = self.agent.sensors.sample('odometry')
        return odom_in_map(sample.state, sample.reading).compose(*pose) if sample else pose

    def _drop(self, subscription: MatchingSubscription, error: UserError) -> None:
        topic = subscription.topic
        line = f'dropped a message on {topic}: {error}'
        self.reporter.warn(line, _DROP_WINDOW, key=topic, variants=_DROP_LINES)
