"""Why a run cannot count as driven, and where two runs part."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vehicle_sim.ros.rig.launched import Launched
from vehicle_sim.ros.rig.simulator import RigSimulator
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.run import Run
from vehicle_sim.vehicle.watchdog import is_told_to_stand

# A vehicle that stays within this many meters and radians has not moved.
_PARKED = 1e-6
# Simulated seconds without a command, after which a process that has ended was the controller.
_ABANDONED = 1.0


class Faults:
    """Of the run that starts now."""

    def __init__(
        self, simulator: RigSimulator, launched: Launched, driven: Sequence[str], may_collide: bool
    ) -> None:
        self._simulator = simulator
        self._launched = launched
        self._driven = driven
        self._may_collide = may_collide
        self._first = ''
        self._world = simulator.runner.world
        self._stack = simulator.pacer.stack
        self._earlier_timeouts = self._timeouts()

    def first(self) -> str:
        """What ends the run at once, if anything has."""
        self._first = self._first or self._present()
        return self._first

    def _present(self) -> str:
        agents, launched = self._world.agents, self._launched
        if launched.failures:
            return launched.failures[0]
        if self._stack.has_other_simulator:
            return 'the launch starts a simulator too; leave that out, as the rig has its own'
        for agent in () if self._may_collide else agents:
            if agent.touching:
                return f'{agent.name or "the vehicle"} collided with {agent.touching}'
        if self._timeouts() > self._earlier_timeouts:
            return 'the drive command timed out'
        if any(agent.vehicle.state.diverged for agent in agents):
            return 'the motion diverged'
        if launched.finished and any(map(self._is_abandoned, agents)):
            return 'the commands ended while the vehicle was told to move'
        names = self._stack.off_simulated_time() if self._stack.on_wall_clock else []
        if names and names == self._stack.all_commanders:
            return (
                f'{" and ".join(names)} sends commands on the wall clock, because its '
                'use_sim_time is off; launch it as a Node, and do not set that in its code'
            )
        return ''

    def parked(self, first_step: int) -> str:
        stood = [name for name in self._driven if self._stood(name, first_step)]
        names = stood or list(filter(self._was_undriven, self._driven))
        fault = 'never moved' if stood else 'moved, but not by any command'
        return f'{" and ".join(name or "the vehicle" for name in names)} {fault}' if names else ''

    def clues(self, first_step: int) -> list[str]:
        """What may explain a fault. This can take a few seconds."""
        if self._launched.failures:
            return []
        clues = [f'{name} does not answer requests' for name in self._stack.unresponsive()]
        clues += self._launched.finished
        if self.parked(first_step):
            clues += [*self._stack.startup.given_up, *self._stack.loose_ends()]
        return clues

    def _timeouts(self) -> int:
        return sum(agent.timeouts for agent in self._world.agents)

    def _is_abandoned(self, agent: Agent) -> bool:
        commanded_at = self._simulator.pacer.commanded_at.get(agent.name, math.inf)
        return self._world.time > commanded_at + _ABANDONED and not is_told_to_stand(agent.vehicle)

    def _was_undriven(self, name: str) -> bool:
        """As one that coasts, or that a wind pushes. Braking one that starts in motion counts."""
        pacer, start = self._simulator.pacer, self._simulator.states[name][0]
        return name not in (pacer.commanded_at if start.vx else pacer.told_to_move)

    def _stood(self, name: str, first_step: int) -> bool:
        states = self._simulator.states[name][first_step:]
        return all(math.dist(state.pose, states[0].pose) < _PARKED for state in states)


def first_parting(runs: Mapping[str, tuple[Run, Run]]) -> str:
    """When and how the first of these vehicles' pairs of runs differs, or '' if none does."""
    partings = []
    for vehicle, (one, other) in runs.items():
        rows = min(len(one.time), len(other.time))
        if len(one.time) != len(other.time):
            partings.append((rows, one.time[rows - 1], 'one of them ends'))
        for name, column in one.columns().items():
            ours, theirs = column[:rows], other[name][:rows]
            for row in np.flatnonzero(ours != theirs)[:1].tolist():
                what = f'{vehicle}.{name}'.lstrip('.')
                partings.append((row, one.time[row], f'{what} is {theirs[row]}, not {ours[row]}'))
    if not partings:
        return ''
    _, time, how = min(partings, key=lambda parting: parting[0])
    return f'at {time:g} simulated seconds, where {how}'
