"""The pacers that publish /clock in step with the controllers, by the rules in rules.py."""

import time
from collections.abc import Sequence

from rclpy.clock import Clock, ClockType

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.lockstep.free_stack import FreeStack
from vehicle_sim.ros.lockstep.rules import Phase, Rules
from vehicle_sim.ros.lockstep.stack import Stack
from vehicle_sim.ros.pacer import Pacer
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent

# After this many wall seconds the rules take a break, so that the executor can do its other work.
_LONGEST_RUN = 0.01
_BREAK = 1e-4
# Wall seconds that a node gets to answer as we quit. It would log an error if it found us gone.
_LAST_ANSWER = 0.1


class Lockstep(Pacer):
    """Tells the rules what happens. A subclass moves them on."""

    description = 'in lockstep with the controller, publishing /clock'

    def __init__(self, runner: Runner, inputs: Sequence[CommandInputs], stack: Stack) -> None:
        self.runner = runner
        self.stack = stack
        self.rules = Rules(stack, stack.outputs.period)
        self.rules.stack_changed(time.monotonic())
        self._inputs = {each.agent.name: each for each in inputs}

    @property
    def watches_publishers(self) -> bool:
        """A handshake must not end with a command's type still unknown."""
        return self.rules.phase is Phase.HANDSHAKE

    def accepts_commands(self) -> bool:
        """Commands count once the stack has been sent the present state."""
        return self.rules.accepts_commands

    def heard(self, agent: Agent, topic: str) -> None:
        """Tell the rules of the command."""
        self.rules.hear(agent.name, self._inputs[agent.name].usable[topic].topic, time.monotonic())

    def state_changed(self) -> None:
        """Have the new state sent, after another handshake."""
        self.stack.outputs.stamp_changed_state()
        self.stack.restart_handshake()
        self.rules.state_changed(time.monotonic())

    def tick(self) -> None:
        """Hold time while a subscription changes its type, since commands would be lost."""
        if any(each.is_switching for each in self._inputs.values()):
            self.stack.restart_handshake()
            self.rules.stack_changed(time.monotonic())


class FreeLockstep(Lockstep):
    """For a free-standing node. The executor's callbacks move the rules on."""

    stack: FreeStack

    def __init__(self, runner: Runner, inputs: Sequence[CommandInputs]) -> None:
        super().__init__(runner, inputs, FreeStack(runner, inputs, self._on_answer))
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._alarm = runner.node.create_timer(1.0, self._on_alarm, clock=steady)
        self._alarm.cancel()

    @property
    def may_resend(self) -> bool:
        """A resent transform could prompt a command, so not while a controller reads TF."""
        topic = self.runner.publishers.tf.publisher.topic_name
        return not (self.runner.playing and self.stack.is_read_upstream(topic))

    def join(self) -> None:
        """Give a node that is being asked the time to answer."""
        if self.stack.requests.waiting_for:
            time.sleep(_LAST_ANSWER)

    def heard(self, agent: Agent, topic: str) -> None:
        """Tell the rules of the command, and move on."""
        super().heard(agent, topic)
        self.stack.heard()
        # In a turn, more commands may be waiting behind this one.
        if self.rules.phase is not Phase.TURNS:
            self._advance()

    def resumed(self) -> None:
        """Move on."""
        self._advance()

    def tick(self) -> None:
        """Look for changes in the graph, move on, and explain a long wait."""
        super().tick()
        if self.stack.survey():
            self.rules.stack_changed(time.monotonic())
        if self.runner.playing:
            self._advance()
            self.stack.explain_wait(self.rules)

    def _on_answer(self, node: str) -> None:
        for vehicle, commanders in self.stack.commanders.items():
            if node in commanders:
                for subscription in self._inputs[vehicle].usable.values():
                    subscription.take_all()
        with self.runner.lock:
            self._advance()

    def _on_alarm(self) -> None:
        self._alarm.cancel()
        with self.runner.lock:
            self._advance()

    def _advance(self) -> None:
        end = time.monotonic() + _LONGEST_RUN
        wait: float | None = 0.0
        while wait == 0 and self.runner.playing:
            now = time.monotonic()
            wait = self.rules.advance(now) if now < end else _BREAK
        if wait:
            self._alarm.timer_period_ns = round(max(wait, _BREAK) * 1e9)
            self._alarm.reset()
