"""The simulator node: it puts the parts together, and does the housekeeping."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.ros_yaml import NODE_NAME
from vehicle_sim.ros.clocks.follow import OutsideClock, WallClock
from vehicle_sim.ros.clocks.own_clock import OwnClock
from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.diagnostics.frame_clashes import FrameClashes
from vehicle_sim.ros.diagnostics.sensor_mounts import SensorMounts
from vehicle_sim.ros.diagnostics.unheard_commands import UnheardCommands
from vehicle_sim.ros.lockstep.lockstep import FreeLockstep
from vehicle_sim.ros.map_correction import MapCorrection
from vehicle_sim.ros.pacer import Pacer
from vehicle_sim.ros.runner import Runner
from vehicle_sim.ros.services.control import ControlServices
from vehicle_sim.ros.services.entities import EntityServices
from vehicle_sim.ros.services.parameters import NodeParameters

# Wall seconds between two rounds of housekeeping.
TICK = 0.1
# Wall seconds in which each vehicle of a fleet has its turn to match its command publishers.
_MATCH_ALL_WITHIN = 1.5
# Wall seconds between two searches for trouble in the ROS graph.
_DIAGNOSE_EVERY = 2.0

PacerMaker = Callable[[Runner, list[CommandInputs]], Pacer]


def make_node(**options: Any) -> Node:
    """Make the rclpy node for a `Simulator`.

    Args:
        **options: Further arguments of `rclpy.node.Node`, such as `namespace`.
    """
    return Node(
        NODE_NAME,
        automatically_declare_parameters_from_overrides=True,
        # With several vehicles, any NAME.* may be set, and declaring them all would be slow.
        allow_undeclared_parameters=True,
        **options,
    )


class Simulator:
    """The whole simulator, on a ROS node. Spin that node until `finished`, then call `close`.

    Args:
        node: A node from `make_node`, whose parameters describe the world.
        parameter_files: The files that those came from. A path in a file is relative to it.
        lockstep: Makes the pacer for `clock.mode: lockstep`. The test rig has its own.

    Attributes:
        runner: Owns the world and its time.
        finished: A future that is done once the simulator has been told to quit.

    Raises:
        UserError: A parameter is wrong.
    """

    def __init__(
        self, node: Node, parameter_files: Sequence[Path] = (), lockstep: PacerMaker = FreeLockstep
    ) -> None:
        self.node = node
        self.finished = Future()
        parameters = NodeParameters(node, parameter_files)
        self.runner = runner = Runner(node, parameters.fleet)
        self._inputs = [CommandInputs(runner, agent) for agent in runner.world.agents]
        self._inputs_in_turn = cycle(self._inputs)
        runner.pacer = self._make_pacer(runner.world.settings.clock.mode, lockstep)
        parameters.declare(runner)
        self._diagnostics = (
            UnheardCommands(runner, self._inputs),
            FrameClashes(runner),
            SensorMounts(runner),
            MapCorrection(runner),
        )
        ControlServices(runner)
        EntityServices(runner)
        self._diagnosed_at = time.monotonic()
        self._time_at_last_tick = runner.time_ns
        node.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        runner.pacer.start()
        self._announce()

    def close(self) -> None:
        """Stop stepping, and wait for the thread that steps."""
        self.runner.quit()
        self.runner.pacer.join()

    def _make_pacer(self, mode: str, lockstep: PacerMaker) -> Pacer:
        node, runner = self.node, self.runner
        use_sim_time = node.get_parameter('use_sim_time').value
        if not isinstance(use_sim_time, bool):
            raise UserError(f'use_sim_time is {use_sim_time!r}; it must be true or false')
        if mode == 'follow':
            return (OutsideClock if use_sim_time else WallClock)(runner)
        if use_sim_time:
            # rclpy would otherwise receive our own /clock, at the cost of a wake-up per step.
            node.set_parameters([Parameter('use_sim_time', value=False)])
        return OwnClock(runner) if mode == 'publish' else lockstep(runner, self._inputs)

    def _announce(self) -> None:
        runner = self.runner
        for inputs in self._inputs:
            config = inputs.agent.config
            inputs.reporter.info(
                f'{config.model} ({inputs.agent.model.description}) '
                f'at {config.rate:g} Hz with {config.integrator}, {runner.pacer.description}'
                f'{"" if runner.playing else ", paused"}; listening on {inputs.topic_list}'
            )
            if config.world.map and not (config.all_lidars or 'lidar.rate' in config.given):
                inputs.reporter.info('this vehicle has no lidar; set lidar.rate to get a scan')

    def _tick(self) -> None:
        runner, now = self.runner, time.monotonic()
        if runner.quitting:
            if not self.finished.done():
                self.finished.set_result(None)
            return
        self._match_publishers()
        with runner.lock:
            runner.pacer.tick()
            if runner.pacer.may_resend:
                runner.publishers.resend_map_after_reset()
                if runner.time_ns == self._time_at_last_tick:
                    runner.publishers.resend_tf_for_viewers(runner.time_ns)
            self._time_at_last_tick = runner.time_ns
        runner.publishers.publish_markers(runner.lock)
        if now - self._diagnosed_at > _DIAGNOSE_EVERY:
            self._diagnosed_at = now
            self._diagnose()
            with runner.lock:
                for agent in runner.world.agents:
                    agent.sensors.catch_up()

    def _match_publishers(self) -> None:
        count = math.ceil(len(self._inputs) * TICK / _MATCH_ALL_WITHIN)
        in_turn = set(islice(self._inputs_in_turn, count))
        everyone = self.runner.pacer.watches_publishers
        for inputs in self._inputs:
            is_due = inputs in in_turn and not inputs.is_settled
            if everyone or is_due or inputs.is_switching:
                inputs.match_publishers()

    def _diagnose(self) -> None:
        for inputs in self._inputs:
            inputs.explain_standstill()
        for diagnostic in self._diagnostics:
            diagnostic.look()
        if self.runner.pacer.owns_clock and self.node.count_publishers('/clock') > 1:
            self.runner.reporter.warn(
                'another node also publishes /clock, so time will jump about; stop it, or set '
                'clock.mode to follow and use_sim_time to true'
            )
