"""Finding the fault of a run in a rig, and the place where two runs part."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vehicle_sim.environment.environment import Solid
from vehicle_sim.ros.rig import faults
from vehicle_sim.ros.rig.faults import Fault
from vehicle_sim.ros.rig.node_parameters import DECLARED_WITHIN
from vehicle_sim.ros.rig.simulator import RigSimulator
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.run import Run
from vehicle_sim.vehicle.watchdog import is_told_to_stand

# A vehicle that stays within this many meters and radians has not moved.
_PARKED_WITHIN = 1e-6
# If no command has come for this many simulated seconds, a process that exited was the controller.
_ABANDONED_AFTER = 1.0


class FaultFinder:
    """Watches the run that starts now.

    Args:
        simulator: The rig's simulator.
        driven: The names of the vehicles that must move.
        may_collide: Whether a collision is allowed.
    """

    def __init__(self, simulator: RigSimulator, driven: Sequence[str], may_collide: bool) -> None:
        self._simulator = simulator
        self._launched = simulator.launched
        self._driven = driven
        self._may_collide = may_collide
        self._first: Fault | None = None
        self._first_step = simulator.steps
        self._world = simulator.runner.world
        self._stack = simulator.pacer.stack
        self._earlier_timeouts = self._timeouts()

    def first(self) -> Fault | None:
        """The first fault that ends the run at once, if there has been one."""
        self._first = self._first or self._fault_of_the_stack() or self._fault_of_the_drive()
        return self._first

    def parked(self) -> faults.Parked | None:
        """The fault of a run in which a vehicle that must move was not driven."""
        if stood := tuple(filter(self._stood, self._driven)):
            return faults.Parked(stood, moved=False)
        if undriven := tuple(filter(self._was_undriven, self._driven)):
            return faults.Parked(undriven, moved=True)
        return None

    def clues(self) -> list[str]:
        """What may explain a fault. This can take a few seconds."""
        if self._fault_of_the_stack():
            return []
        stack = self._stack
        clues = [f'{name} does not answer requests' for name in stack.unresponsive()]
        clues += map(str, self._launched.exits)
        if self.parked():
            # A lost goal explains all, and the other topics that lead nowhere would mislead.
            lost = [
                f'nothing took the goal on {topic}, which was sent before any node was ready for '
                'it; send_goal waits until Nav2 is active'
                for topic in sorted(stack.untaken_topics)
                if topic.endswith('/goal_pose')
            ]
            reasons = [
                *stack.startup.given_up,
                *stack.missing_commands(),
                *stack.dangling_topics(),
            ]
            clues += lost or dict.fromkeys(reasons)
        return clues

    def _fault_of_the_stack(self) -> Fault | None:
        stack = self._stack
        if self._launched.faults:
            return self._launched.faults[0]
        names = stack.off_simulated_time() if stack.on_wall_clock else []
        if names and names == stack.all_commanders:
            return faults.WrongSetup(
                f'{" and ".join(names)} sends commands on the wall clock, because its '
                'use_sim_time is off; launch it as a Node, and do not set that in its code'
            )
        check = self._simulator.override_check
        is_overdue = self._world.time > DECLARED_WITHIN
        return stack.wrong_setup or check.wrong_value() or (check.unread if is_overdue else None)

    def _collided_with(self, agent: Agent) -> Solid | None:
        """What the vehicle touches, unless that is a moving obstacle which only bumped into it."""
        if not agent.touching:
            return None
        # One step can bring several contacts.
        latest = [each for each in agent.contacts if each.time == agent.contacts[-1].time]
        routes = self._world.environment.routes
        counted = (c.other for c in latest if c.drove_into or c.other.name not in routes)
        return next(counted, None)

    def _fault_of_the_drive(self) -> Fault | None:
        agents = self._world.agents
        for agent in agents:
            if not self._may_collide and (solid := self._collided_with(agent)):
                return faults.Collided(agent.name, str(solid))
            if agent.vehicle.state.diverged:
                return faults.Diverged()
        if self._timeouts() > self._earlier_timeouts:
            return faults.CommandsStopped(timed_out=True)
        if self._launched.exits and any(map(self._is_abandoned, agents)):
            return faults.CommandsStopped(timed_out=False)
        return None

    def _timeouts(self) -> int:
        return sum(agent.timeouts for agent in self._world.agents)

    def _is_abandoned(self, agent: Agent) -> bool:
        commanded_at = self._simulator.pacer.commanded_at.get(agent.name, math.inf)
        is_silent = self._world.time > commanded_at + _ABANDONED_AFTER
        return is_silent and not is_told_to_stand(agent.vehicle)

    def _was_undriven(self, name: str) -> bool:
        """Whether a vehicle had no command to move. For one that starts in motion, any will do."""
        pacer, start = self._simulator.pacer, self._simulator.recorders[name].first_state
        return name not in (pacer.commanded_at if start.vx else pacer.told_to_move)

    def _stood(self, name: str) -> bool:
        fields = self._simulator.recorders[name].fields()
        poses = np.array([fields[each][self._first_step :] for each in ('x', 'y', 'yaw')]).T
        return bool(np.linalg.norm(poses - poses[0], axis=1).max() < _PARKED_WITHIN)


def first_parting(number: int, runs: Mapping[str, tuple[Run, Run]]) -> faults.RunsParted | None:
    """Where a repeat first differs from the first run, if it does.

    Args:
        number: The repeat's number, from 2.
        runs: By the vehicle's name, its first run and its repeat.
    """
    partings = []
    for vehicle, (first, repeat) in runs.items():
        rows = min(len(first.time), len(repeat.time))
        if len(first.time) != len(repeat.time):
            partings.append((rows, first.time[rows - 1], 'one of them ends'))
        for name, column in first.columns().items():
            differing = np.flatnonzero(column[:rows] != repeat[name][:rows])
            if differing.size:
                row, label = int(differing[0]), f'{vehicle}.{name}'.lstrip('.')
                difference = f'{label} is {repeat[name][row]}, not {column[row]}'
                partings.append((row, first.time[row], difference))
    if not partings:
        return None
    _, time, difference = min(partings, key=lambda parting: parting[0])
    return faults.RunsParted(number, float(time), difference)
