"""One vehicle's subscriptions: commands and initialpose."""

import math
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from rclpy.node import Node

from vehicle_sim.errors import UserError
from vehicle_sim.ros.frames import planar_pose
from vehicle_sim.ros.member import Member
from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.subscription import FollowingSubscription
from vehicle_sim.ros.topics import COMMAND_TOPICS
from vehicle_sim.ros.world import World
from vehicle_sim.vehicle.commands import HOLD

_BAD_MESSAGE_EVERY = 5.0


class Inputs:
    def __init__(self, node: Node, world: World, member: Member, pacer: Pacer) -> None:
        self.member = member
        self._world = world
        self._pacer = pacer
        self._reporter = member.reporter
        self.heard_any = False
        self.is_switching = False

        def subscribe(topic: str, types: list[type], callback: Any) -> FollowingSubscription:
            return FollowingSubscription(
                node, member.topic(topic), types, callback, member.reporter
            )

        # Topics that the model cannot use are heard too, so that the log can say so.
        self._commands = {
            name: subscribe(name, list(topic.decoders), partial(self._on_command, name))
            for name, topic in COMMAND_TOPICS.items()
        }
        self._pose = subscribe('initialpose', [PoseWithCovarianceStamped], self._on_pose)
        self.usable = {
            name: subscription
            for name, subscription in self._commands.items()
            if COMMAND_TOPICS[name].quantity in member.vehicle.model.commands
        }

    @property
    def topic_list(self) -> str:
        return ', '.join(subscription.topic for subscription in self.usable.values())

    def follow_publishers(self) -> None:
        again = [subscription.follow() for subscription in (*self._commands.values(), self._pose)]
        self.is_switching = any(again)

    def explain_standstill(self) -> None:
        """Say so if the commands so far cannot move the vehicle."""
        vehicle = self.member.vehicle
        if vehicle.drive.kind == HOLD and vehicle.steering.kind != HOLD and not vehicle.state.vx:
            self._reporter.warn('only steering has been commanded; publish a speed as well')

    def _on_command(self, topic: str, message: Any) -> None:
        self.heard_any = True
        with self._world.lock:
            if topic in self.usable and not self._pacer.listens_to(self.member):
                return
            try:
                inputs = COMMAND_TOPICS[topic].decoders[type(message)](message)
                self.member.watchdog.command(inputs, self._pacer.steps_behind())
            except UserError as error:
                self._drop(self._commands[topic], error)
            else:
                self._explain(self._commands[topic].topic, inputs, message)
            if topic in self.usable:
                # A bad message is an answer too, or lockstep would wait for ever.
                self._pacer.heard(self.member, topic)

    def _explain(self, topic: str, inputs: dict[str, float], message: Any) -> None:
        """Say, once, why a valid command will not do what was probably meant."""
        vehicle, warn = self.member.vehicle, self._reporter.warn
        speed = inputs.get('speed')
        if not self._world.playing:
            warn('commands arrive, but the simulation is not playing; call set_simulation_state')
        if abs(inputs.get('steering_angle', 0.0)) > math.pi / 2:
            warn(f'{topic} steers past 90°, and is held at the limit; angles are in radians')
        if speed and abs(speed) < vehicle.config.drive.deadband:
            warn(f'{topic} asks for less than drive.deadband, which counts as zero')
        if speed != 0 or vehicle.state.vx:
            return
        if inputs.get('yaw_rate') and vehicle.model.steered:
            warn(
                f'{topic} asks to turn on the spot, which a car cannot; give it a speed, '
                'or set model to differential_drive'
            )
        if inputs.get('acceleration_limit'):
            warn(
                f'{topic} has an acceleration but zero speed; that field is only a limit, so set '
                'the speed too, or publish on acceleration'
            )
        twist = getattr(message, 'twist', message)
        if isinstance(twist, Twist) and twist.linear.y:
            warn(f'{topic} asks to move sideways, which this vehicle cannot; use linear.x')

    def _on_pose(self, message: PoseWithCovarianceStamped) -> None:
        with self._world.lock:
            try:
                pose = self.member.in_map(message.header.frame_id, planar_pose(message.pose.pose))
            except UserError as error:
                self._drop(self._pose, error)
                return
            self.member.place(pose)
            self._pacer.disturbed()

    def _drop(self, subscription: FollowingSubscription, error: UserError) -> None:
        topic = subscription.topic
        # A key for each cause, whatever the bad value.
        key = f'{topic} {str(error).partition(" is ")[0][:30]}'
        self._reporter.warn(f'dropped a message on {topic}: {error}', _BAD_MESSAGE_EVERY, key)
