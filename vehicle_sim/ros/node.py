"""The simulator node: it puts the parts together, and does the housekeeping."""

import math
import time
from itertools import cycle, islice
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.ros_yaml import NODE_NAME
from vehicle_sim.ros.control import Control
from vehicle_sim.ros.entities import Entities
from vehicle_sim.ros.inputs import Inputs
from vehicle_sim.ros.map_correction import MapCorrection
from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.pacing.follow import OutsideClock, WallClock
from vehicle_sim.ros.pacing.lockstep import Lockstep
from vehicle_sim.ros.pacing.own_clock import OwnClock
from vehicle_sim.ros.parameters import NodeParameters
from vehicle_sim.ros.topics import looks_like_commands
from vehicle_sim.ros.world import World

# In wall seconds: between ticks; to look at every vehicle's publishers; between searches for
# reasons why nothing moves.
TICK = 0.1
_FOLLOW_ALL = 1.5
_DIAGNOSE_EVERY = 2.0


def make_node(**options: Any) -> Node:
    return Node(
        NODE_NAME,
        automatically_declare_parameters_from_overrides=True,
        # With several vehicles, any NAME.* may be set, and declaring them all would be slow.
        allow_undeclared_parameters=True,
        **options,
    )


class Simulator:
    """Runs on a node from `make_node`. Spin that node until `finished`, then call `close`."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.finished = Future()
        parameters = NodeParameters(node)
        self.world = world = World(node, parameters.configs)
        self.pacer = self._make_pacer(parameters.configs[0].clock.mode)
        parameters.declare(world)
        self._inputs = [Inputs(node, world, member, self.pacer) for member in world.members]
        self._in_turn = cycle(self._inputs)
        self._map_correction = MapCorrection(node, world)
        Control(node, world, self.pacer)
        Entities(node, world, self.pacer)
        self._started = self._diagnosed = time.monotonic()
        node.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.pacer.start(self._inputs)
        self._announce()

    def close(self) -> None:
        self.world.quitting = True
        self.pacer.join()

    def _make_pacer(self, mode: str) -> Pacer:
        node = self.node
        use_sim_time = node.get_parameter('use_sim_time').value
        if not isinstance(use_sim_time, bool):
            raise UserError(f'use_sim_time is {use_sim_time!r}; it must be true or false')
        if mode == 'follow':
            return (OutsideClock if use_sim_time else WallClock)(node, self.world)
        if use_sim_time:
            # rclpy would otherwise receive our own /clock, at the cost of a wake-up per step.
            node.set_parameters([Parameter('use_sim_time', value=False)])
        return (OwnClock if mode == 'publish' else Lockstep)(node, self.world)

    def _announce(self) -> None:
        for inputs in self._inputs:
            config = inputs.member.vehicle.config
            body = config.vehicle
            wheelbase = f'wheelbase {body.wheelbase:.4g} m, ' * inputs.member.vehicle.model.steered
            inputs.member.reporter.info(
                f'{config.model} ({wheelbase}track {body.track_width:.4g} m) '
                f'at {config.rate:g} Hz with {config.integrator}, {self.pacer.description}'
                f'{"" if self.world.playing else ", paused"}; listening on {inputs.topic_list}'
            )

    def _tick(self) -> None:
        world, now = self.world, time.monotonic()
        if world.quitting:
            if not self.finished.done():
                self.finished.set_result(None)
            return
        self._follow_publishers()
        with world.lock:
            self.pacer.tick(now - self._started)
        world.publish_markers()
        if now - self._diagnosed > _DIAGNOSE_EVERY:
            self._diagnosed = now
            self._diagnose()

    def _follow_publishers(self) -> None:
        count = math.ceil(len(self._inputs) * TICK / _FOLLOW_ALL)
        in_turn = set(islice(self._in_turn, count))
        everyone = self.pacer.is_meeting
        for inputs in self._inputs:
            if everyone or inputs.is_switching or inputs in in_turn:
                inputs.follow_publishers()

    def _diagnose(self) -> None:
        for inputs in self._inputs:
            inputs.explain_standstill()
        if not any(inputs.heard_any for inputs in self._inputs):
            self._name_unheard_commands()
        self._map_correction.explain_silence()
        if self.pacer.owns_clock and self.node.count_publishers('/clock') > 1:
            self.pacer.reporter.warn(
                'another node also publishes /clock, so time will jump about; stop it, or set '
                'clock.mode to follow and use_sim_time to true'
            )

    def _name_unheard_commands(self) -> None:
        node = self.node
        ours = {topic for outputs in self.world.outputs.values() for topic in outputs.topic_names}
        for topic, types in node.get_topic_names_and_types():
            suspect = topic not in ours and looks_like_commands(topic, types)
            if suspect and not node.count_subscribers(topic):
                self.pacer.reporter.warn(
                    f'nobody listens to {topic}; commands go to {self._inputs[0].topic_list}, '
                    'so check the namespace or remap it'
                )
