"""Lockstep in a rig: the test's thread moves the rules on, while the node spins in another."""

import time
from collections.abc import Sequence

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.lockstep.lockstep import Lockstep
from vehicle_sim.ros.lockstep.rules import Phase
from vehicle_sim.ros.rig.launched_stack import LaunchedStack
from vehicle_sim.ros.rig.running_launch import RunningLaunch
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.watchdog import is_told_to_stand

# In wall seconds.
_LONGEST_SLEEP = 0.01
_EXPLAIN_AFTER = _EXPLAIN_EVERY = 10.0
# Between two looks for a node's answer, this share of the wait so far is slept.
_SLEEP_SHARE = 0.15


class RigLockstep(Lockstep):
    """The pacer of a rig's simulator.

    Attributes:
        commanded_at: The simulated time of each vehicle's last command.
        told_to_move: The vehicles that have had a command other than to stand.
    """

    stack: LaunchedStack

    def __init__(
        self, runner: Runner, inputs: Sequence[CommandInputs], launch: RunningLaunch
    ) -> None:
        super().__init__(runner, inputs, LaunchedStack(runner, inputs, launch))
        self.commanded_at: dict[str, float] = {}
        self.told_to_move: set[str] = set()

    @property
    def may_resend(self) -> bool:
        """A message at a moment of the wall clock would make runs part."""
        return self.stack.on_wall_clock

    def accepts_commands(self) -> bool:
        """A script's first command may come before the first state."""
        return super().accepts_commands() or self.stack.startup.takes_early_commands

    def heard(self, agent: Agent, topic: str) -> None:
        """Tell the rules of the command, and note it for the verdict."""
        super().heard(agent, topic)
        self.commanded_at[agent.name] = self.runner.world.time
        if not is_told_to_stand(agent.vehicle):
            self.told_to_move.add(agent.name)

    def advance(self) -> None:
        """Do the next thing, or wait a little. Call it without the lock."""
        rules, stack, runner = self.rules, self.stack, self.runner
        has_changed = stack.survey()
        in_handshake = has_changed or rules.phase is Phase.HANDSHAKE
        if (in_handshake or rules.phase is Phase.TURNS) and not stack.on_wall_clock:
            stack.look(in_handshake)
        with runner.lock:
            now = time.monotonic()
            if has_changed:
                rules.stack_changed(now)
            wait = rules.advance(now) if runner.playing else _LONGEST_SLEEP
        if wait is None and now > rules.since + _EXPLAIN_AFTER and (awaited := stack.awaited):
            runner.reporter.warn(f'time waits while {awaited}', _EXPLAIN_EVERY, 'rig waits')
        if wait is None and (in_handshake or stack.requests.waiting_for):
            wait = _LONGEST_SLEEP if in_handshake else (now - rules.since) * _SLEEP_SHARE
        if wait:
            time.sleep(min(wait, _LONGEST_SLEEP))
