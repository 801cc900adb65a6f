"""What the vehicles of a World meet: its environment, and each other."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.traffic import RouteMark, Traffic
from vehicle_sim.environment.views import Crowd, View
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.colliding import CollidingBatch, CollidingFleet, Correction
from vehicle_sim.simulation.ground import Ground
from vehicle_sim.simulation.meetings import MeetingWatch
from vehicle_sim.simulation.notices import NoEffectNotice
from vehicle_sim.simulation.step_counter import StepCounter
from vehicle_sim.vehicle.stepper import RawState


class Scene:
    """Moves the vehicles through the environment, and shows it to their lidars.

    Attributes:
        environment: The map, obstacles and zones as they are now.
        traffic: The moving obstacles: of the world, or of each vehicle of a batch.
        on_mark: Each of these is called with every new RouteMark.
    """

    def __init__(self, settings: Config, agents: Sequence[Agent], counter: StepCounter) -> None:
        self.environment = environment_of(settings)
        self._agents, self._settings, self._counter = agents, settings, counter
        self._grounds: dict[Agent, Ground] = {}
        self._meetings: MeetingWatch | None = None
        self.on_mark: list[Callable[[RouteMark], None]] = []
        for number, agent in enumerate(agents):
            for lidar in agent.sensors.lidars.values():
                lidar.look = partial(self.view, number)
        self.restart()

    def restart(self) -> None:
        """Start afresh, with every vehicle where it is now."""
        self._colliding: CollidingFleet | CollidingBatch | None = None
        self._batch_size = 0
        self.traffic = [Traffic(self._settings.period, self._counter.total, self._pass_on)]
        self._told_of_zones: set[Agent] = set()
        self._told_of_meeting = False
        self.refresh(self._agents)

    def take_shapes(self, settings: Config) -> None:
        """Take changed obstacles and zones. Call `refresh` or `restart` next."""
        self.environment = environment_of(settings, self.environment)

    def refresh(self, moved: Collection[Agent] = ()) -> None:
        """Catch up with a change of the environment or the vehicles. Those `moved` were placed."""
        self._crowd: Crowd | None = None
        for traffic in self.traffic:
            traffic.take(self.environment.route_table, self._counter.total)
        self._find_collisions(moved)
        self._find_grounds()
        for agent in moved:
            for lidar in agent.sensors.lidars.values():
                lidar.restart_timing(agent.vehicle.state)

    def move(self) -> None:
        """Move every vehicle by a step."""
        self._crowd = None
        if self._colliding:
            self._colliding.move()
        else:
            for agent in self._agents:
                agent.move()
            if self._meetings and self._meetings.report_meeting():
                self._meetings, self._told_of_meeting = None, True
        if self._grounds:
            for agent, ground in self._grounds.items():
                ground.update_friction(agent.vehicle.state)

    def correction(self) -> Correction | None:
        """Return what `move` does after a lone vehicle's own step, if it does anything."""
        correct = self._colliding.correction() if self._colliding else None
        if not self._grounds:
            return correct
        (ground,) = self._grounds.values()

        def correct_with_friction(before: RawState, state: RawState) -> RawState:
            state = correct(before, state) if correct else state
            ground.update_friction(state)
            return state

        return correct_with_friction

    def view(self, viewer: int) -> View:
        """Return what the vehicle of that number can see now."""
        if not self._crowd and len(self._agents) > 1:
            states = [(agent, agent.vehicle.state) for agent in self._agents]
            self._crowd = Crowd(lambda: [agent.outlines(state) for agent, state in states])
        if not self.environment.routes:
            return View(self.environment, self._crowd, viewer)
        traffic = [each.at(self._counter.total) for each in self.traffic]
        return View(self.environment, self._crowd, viewer, traffic)

    def _pass_on(self, mark: RouteMark) -> None:
        for observer in self.on_mark:
            observer(mark)

    def _find_collisions(self, moved: Collection[Agent]) -> None:
        agents, settings = self._agents, self._settings
        batch_size = max(agent.vehicle.batch_size or 0 for agent in agents)
        self._meetings = None
        if not (self.environment.has_solids or 'world.collisions' in settings.given):
            for agent in agents if self._colliding else ():
                agent.touching = None
                agent.vehicle.state = agent.vehicle.state._replace(collided=0.0)
            self._colliding = None
            if len(agents) > 1 and not (batch_size or self._told_of_meeting):
                self._meetings = MeetingWatch(agents)
            return
        if not self._colliding or batch_size != self._batch_size:
            stops = settings.world.collisions == 'stop'
            self._batch_size, moved = batch_size, agents
            if batch_size and len(agents) == 1:
                self.traffic = [self.traffic[0].for_vehicle(index) for index in range(batch_size)]
                self._colliding = CollidingBatch(agents[0], stops, self._counter)
            else:
                self._colliding = CollidingFleet(agents, stops, self._counter)
        self._colliding.place(self.environment, self.traffic, moved)

    def _find_grounds(self) -> None:
        earlier, self._grounds = self._grounds, {}
        zones = self.environment.zones
        for agent in self._agents:
            if agent.model.uses('road_friction') and (zones or agent in earlier):
                ground = Ground(agent.vehicle, self.environment)
                ground.update_friction(agent.vehicle.state)
                if zones:
                    self._grounds[agent] = ground
            elif zones and agent not in self._told_of_zones:
                self._told_of_zones.add(agent)
                text = (
                    f'friction zones make no difference to {agent.config.model}; '
                    'set model to one that uses road_friction'
                )
                agent.notify(NoEffectNotice, text)
