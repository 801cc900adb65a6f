"""The simulator node inside the test's own process, with a record of every state."""

import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stderr
from functools import partial
from typing import Any, cast

import rclpy
from rclpy.context import Context
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.ros.common.compat import fastest_executor
from vehicle_sim.ros.launch.parameters import as_ros_value
from vehicle_sim.ros.node import Simulator, make_node
from vehicle_sim.ros.rig.faults import LaunchFailed, Stalled
from vehicle_sim.ros.rig.goals import GoalSender
from vehicle_sim.ros.rig.node_parameters import OverrideCheck
from vehicle_sim.ros.rig.pacer import RigLockstep
from vehicle_sim.ros.rig.running_launch import RunningLaunch
from vehicle_sim.ros.runner import RunState
from vehicle_sim.simulation.recording import Recorder

# The default deadline: this many wall seconds, and so many more for each simulated second that
# has been driven. A stack that is slower than that still gets the first amount for each step.
_DEADLINE = 60.0
_DEADLINE_PER_SECOND = 2.0


class RigSimulator:
    """Makes the node, and spins it in a thread until `close` is called.

    Args:
        launched: The launch of the stack.
        domain: The ROS domain of that launch.
        has_rosout: Whether it logs to /rosout, which only one node of a name in a process can.
        values: The simulator's parameters.
        namespace: Its namespace.
        remappings: Other names for its topics.

    Attributes:
        launched: As given.
        recorders: The record of each vehicle's states, by the vehicle's name.
        goal_senders: What sends each vehicle's goals, likewise.
        override_check: Reads the overridden parameters of the stack's nodes back.
    """

    def __init__(
        self,
        launched: RunningLaunch,
        domain: int,
        has_rosout: bool,
        values: Mapping[str, Any],
        namespace: str,
        remappings: Mapping[str, str],
    ) -> None:
        self.launched = launched
        with ExitStack() as resources:
            context = Context()
            no_signals = SignalHandlerOptions.NO
            rclpy.init(
                args=[], context=context, domain_id=domain, signal_handler_options=no_signals
            )
            resources.callback(context.try_shutdown)
            rules = [word for pair in remappings.items() for word in ('-r', ':='.join(pair))]
            self._node = node = make_node(
                context=context,
                namespace=namespace,
                enable_rosout=has_rosout,
                cli_args=['--ros-args', *rules],
                parameter_overrides=_as_parameters(values),
            )
            resources.callback(node.destroy_node)
            simulator = Simulator(node, lockstep=partial(RigLockstep, launch=launched))
            self.runner = simulator.runner
            self.pacer = cast(RigLockstep, self.runner.pacer)
            resources.callback(self.pacer.stack.close)
            world, stack = self.runner.world, self.pacer.stack
            self.recorders = {agent.name: Recorder(world, agent) for agent in world.agents}
            self.runner.after_step += [each.record_step for each in self.recorders.values()]
            self.override_check = OverrideCheck(launched.overrides, stack, stack.exchanges)
            self.goal_senders = {
                name: GoalSender(self.runner, stack, name) for name in self.recorders
            }
            launched.now = lambda: self.steps * self.runner.period_ns / 1e9
            # The events executor hands standard error to faulthandler, which needs a real file.
            with redirect_stderr(sys.__stderr__):
                executor = fastest_executor(context)
            executor.add_node(node)
            resources.callback(executor.shutdown)
            spinner = threading.Thread(target=self._spin, args=[executor, simulator], daemon=True)
            spinner.start()
            resources.callback(spinner.join)
            resources.callback(simulator.close)
            self.close = resources.pop_all().close

    @property
    def steps(self) -> int:
        """The steps since the rig started, which a reset does not set back."""
        return self.runner.world.steps_taken

    def drive(self, has_ended: Callable[[], bool], deadline: float | None) -> Stalled | None:
        """Move time until `has_ended` holds after a step, and the stack has seen that state.

        Args:
            has_ended: Is called now, and after each step.
            deadline: In wall seconds, or None for the default.

        Returns:
            The fault, if the deadline passed.
        """
        runner, rules, faults = self.runner, self.pacer.rules, self.launched.faults
        started, first = time.monotonic(), self.steps
        page, progress, progressed_at = self.launched.preload.page, (first, 0), started
        ended = has_ended()

        def watch() -> None:
            nonlocal ended
            ended = ended or has_ended()

        runner.after_step.append(watch)
        with runner.lock:
            runner.set_state(RunState.PLAYING)
        try:
            while not faults and not (ended and (rules.is_between_periods or self.steps == first)):
                now = time.monotonic()
                if progress != (self.steps, page.graph_changes):
                    progress, progressed_at = (self.steps, page.graph_changes), now
                limit = deadline
                if limit is None:
                    driven = (self.steps - first) * runner.period_ns / 1e9
                    limit = _DEADLINE + max(_DEADLINE_PER_SECOND * driven, progressed_at - started)
                if now > started + limit:
                    return self._stall(limit if deadline else round(limit))
                if self.pacer.stack.wrong_setup:
                    break
                self.pacer.advance()
        finally:
            runner.after_step.remove(watch)
            self.pacer.stack.pause()
        return None

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Change live parameters. Raises a UserError if one is refused."""
        result = self._node.set_parameters_atomically(_as_parameters(changes))
        if not result.successful:
            raise UserError(result.reason)

    def _spin(self, executor: Any, simulator: Simulator) -> None:
        try:
            executor.spin_until_future_complete(simulator.finished)
        finally:
            self.launched.faults.append(LaunchFailed('the simulator node has ended'))

    def _stall(self, deadline: float) -> Stalled:
        runner = self.runner
        awaited = self.pacer.stack.awaited if runner.playing else 'the simulation is paused'
        return Stalled(deadline, runner.time_ns / 1e9, awaited)


def _as_parameters(values: Mapping[str, Any]) -> list[Parameter]:
    return [Parameter(name, value=as_ros_value(value)) for name, value in flatten(values)]
