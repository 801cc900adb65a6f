"""What the vehicles of a World meet: its environment, and each other."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Box
from vehicle_sim.errors import UserError
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.lidar import Lidar, Scanner, View
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.collisions import BatchCollisions, FleetCollisions
from vehicle_sim.simulation.ground import Ground
from vehicle_sim.simulation.notices import NoEffectNotice
from vehicle_sim.vehicle.stepper import RawState

Correction = Callable[[RawState, RawState], RawState]


class Surroundings:
    """Moves the vehicles through the environment, and shows it to their lidars.

    If it `says_once`, a vehicle tells of each thing only the first time that it hits it.
    """

    def __init__(self, settings: Config, agents: Sequence[Agent], says_once: bool) -> None:
        self.environment = environment_of(settings)
        self._agents, self._settings, self._says_once = agents, settings, says_once
        self._collisions: FleetCollisions | BatchCollisions | None = None
        self._batch_size: int | None = None
        self._grounds: dict[Agent, Ground] = {}
        self._told_of_zones: set[Agent] = set()
        self._scanners: dict[Agent, Scanner] = {}
        self._lidars = {
            agent: lidar
            for agent in agents
            if isinstance(lidar := agent.sensors.fitted.get('scan'), Lidar)
        }
        for agent, lidar in self._lidars.items():
            lidar.look = partial(self._view, agent)
        self.placed(agents)

    def change(self, settings: Config) -> None:
        """Take changed obstacles and zones."""
        self.environment = environment_of(settings, self.environment)
        self.placed(())

    def placed(self, moved: Collection[Agent]) -> None:
        """After any change of the environment or the vehicles. Those `moved` start afresh."""
        self._find_collisions(moved)
        self._find_grounds()
        for agent in moved:
            if agent in self._lidars:
                self._lidars[agent].restart_timing(agent.vehicle.state)

    def move(self) -> None:
        """Move every vehicle by a step."""
        if self._collisions:
            self._collisions.move()
        else:
            for agent in self._agents:
                agent.move()
        if self._grounds:
            for agent, ground in self._grounds.items():
                ground.feel(agent.vehicle.state)

    def correction(self) -> Correction | None:
        """For a lone vehicle's `follow`: what `move` does after the vehicle's own step."""
        correct = self._collisions.corrector() if self._collisions else None
        if not self._grounds:
            return correct
        (ground,) = self._grounds.values()

        def correct_and_feel(before: RawState, state: RawState) -> RawState:
            state = correct(before, state) if correct else state
            ground.feel(state)
            return state

        return correct_and_feel

    def scan(self, agent: Agent, pose: Sequence[Numbers]) -> Array:
        if agent not in self._scanners:
            self._scanners[agent] = Scanner(agent.config.lidar)
        return self._scanners[agent].scan_each(self._view(agent), _checked_pose(pose))

    def _view(self, viewer: Agent) -> View:
        if len(self._agents) == 1:
            return View(self.environment)
        others = [(agent, agent.vehicle.state) for agent in self._agents if agent is not viewer]

        def boxes() -> list[Box]:
            return [box for agent, state in others for box in agent.outlines(state)]

        return View(self.environment, boxes)

    def _find_collisions(self, moved: Collection[Agent]) -> None:
        agents, settings = self._agents, self._settings
        if not (self.environment.has_solids or 'world.collisions' in settings.given):
            if self._collisions:
                self._collisions = None
                for agent in agents:
                    agent.touching = None
                    agent.vehicle.state = agent.vehicle.state._replace(collided=0.0)
            return
        batch_size = max(agent.vehicle.batch_size or 0 for agent in agents)
        if not self._collisions or batch_size != self._batch_size:
            stops, self._batch_size, moved = (
                settings.world.collisions == 'stop',
                batch_size,
                agents,
            )
            if batch_size and len(agents) == 1:
                self._collisions = BatchCollisions(agents[0], stops)
            else:
                self._collisions = FleetCollisions(agents, stops, self._says_once)
        self._collisions.place(self.environment, moved)

    def _find_grounds(self) -> None:
        earlier, self._grounds = self._grounds, {}
        for agent in self._agents:
            if agent.model.uses('road_friction') and (self.environment.zones or agent in earlier):
                ground = Ground(agent.vehicle, self.environment)
                ground.feel(agent.vehicle.state)
                if self.environment.zones:
                    self._grounds[agent] = ground
            elif self.environment.zones and agent not in self._told_of_zones:
                self._told_of_zones.add(agent)
                text = f'friction zones make no difference to {agent.config.model}'
                cure = 'set model to one that uses road_friction'
                agent.notify(agent, NoEffectNotice, f'{text}; {cure}')


def _checked_pose(pose: Sequence[Numbers]) -> Sequence[Numbers]:
    try:
        x, y, yaw = pose
        if isinstance(total := x + y + yaw, float | int):
            if math.isfinite(total):
                return float(x), float(y), float(yaw)
        elif np.isfinite(total).all():
            return x, y, yaw
    except (TypeError, ValueError):
        pass
    raise UserError(f'the pose is {pose!r:.60}; it must be three finite numbers: x, y and yaw')
