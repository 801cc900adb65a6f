"""The world that the node, `simulate` and the test rig all drive."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.config.loading import ConfigSource, Fleet, as_fleet
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.shapes import Shape
from vehicle_sim.environment.traffic import RouteMark
from vehicle_sim.errors import UserError
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import CONDITIONS, Config
from vehicle_sim.parameters.world import is_shape_key
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.changes import (
    Event,
    Events,
    changed_fleet,
    checked_events,
    differences,
    with_possible_changes,
)
from vehicle_sim.simulation.notices import Notice
from vehicle_sim.simulation.placing import checked_pose, start_values, with_start
from vehicle_sim.simulation.scene import Scene
from vehicle_sim.simulation.step_counter import StepCounter
from vehicle_sim.vehicle.delays import Command
from vehicle_sim.vehicle.kernels import Kernels
from vehicle_sim.vehicle.stepper import RawState


class World:
    """All of a config's vehicles on one clock, with their sensors. A batch is many such worlds.

    Args:
        config: A preset's name, a parameter file, values by name, or a Config.
        events: Live changes by simulated time, such as {5.0: {'road_friction': 0.3}}.
        timeouts: Whether `command_timeout` applies. If not, a command holds until the next.
        namespace: Gives the sensors other noise.
        notify: Is called with an agent and a line that the user should read. By default each
            line becomes a SimulationWarning.

    Raises:
        UserError: A parameter or an event is wrong, or the map cannot be read.

    Attributes:
        agents: One for each vehicle, in the order of the parameter `vehicles`.
        fleet: Their configs and the world's own settings, with the live changes so far.
        after_change: Each of these is called after a change, with the names of the parameters
            that differ and with the changes as they were given.
        event_time: While a scheduled event is being made, the time for which it was given.
        checks_range: Whether each step checks the models' ranges. Whoever checks a whole run
            afterwards can turn it off.
    """

    def __init__(
        self,
        config: ConfigSource | Fleet = None,
        events: Events | None = None,
        *,
        timeouts: bool = False,
        namespace: str = '',
        notify: Callable[[Agent, str], None] | None = None,
    ) -> None:
        self.fleet = as_fleet(config)
        # What a reset returns to: the fleet as it would be with only the calls of `change`.
        self._lasting_fleet = self.fleet
        self._listener = notify
        self._counter = StepCounter(self.settings.period_ns)
        self.agents = [
            Agent(each, self._notify, timeouts, namespace, says_once=not notify)
            for each in self.fleet
        ]
        self.after_change: list[Callable[[set[str], Mapping[str, Any]], None]] = []
        self.event_time: float | None = None
        self.checks_range = True
        self._made_events: list[Event] = []
        # In reverse, so that the next is the last.
        self._due_events: list[Event] = []
        self._kept_kernels: dict[int, list[Kernels]] = {}
        # For each vehicle, the values that the last reset has given in place of its parameters.
        self._starts: list[dict[str, Any]] = [{} for _ in self.fleet]
        self.schedule(events or {})
        self._scene = Scene(self.settings, self.agents, self._counter)
        for agent in self.agents:
            agent.on_placed = lambda agent: self._scene.refresh([agent])

    @property
    def settings(self) -> Config:
        """The parameters that belong to the world, and not to a vehicle."""
        return self.fleet.settings

    @property
    def environment(self) -> Environment:
        """The map, still obstacles, zones and routes. Each change makes a new one."""
        return self._scene.environment

    @property
    def moving_obstacles(self) -> dict[str, Shape]:
        """Each obstacle with a route, where it is now. In a batch, as the first vehicle has it."""
        if not self.environment.routes:
            return {}
        return self._scene.traffic[0].at(self.steps_taken).shapes()

    def watch_traffic(self, observer: Callable[[RouteMark], None]) -> None:
        """Call `observer` with a mark for each moving obstacle now, and with every later mark."""
        self._scene.on_mark.append(observer)
        for traffic in self._scene.traffic:
            for mark in traffic.marks(self.steps_taken):
                observer(mark)

    @property
    def steps(self) -> int:
        """The steps since time was last reset."""
        return self._counter.steps

    @property
    def steps_taken(self) -> int:
        """The steps since the world was made. Unlike `steps`, a reset does not set it back."""
        return self._counter.total

    @property
    def time(self) -> float:
        """The simulated seconds since time was last reset."""
        return self._counter.steps * self._counter.period_ns / 1e9

    @property
    def state(self) -> State:
        """The first vehicle's exact state, with its `readings` and `contacts`."""
        return self.agents[0].state

    def __getitem__(self, name: str) -> Agent:
        """Return one of several vehicles, to `command` it or read its `state`."""
        for agent in self.agents:
            if agent.name == name:
                return agent
        raise UserError(f'there is no vehicle {name!r}; set its name in the parameter vehicles')

    def step(self, **commands: Numbers) -> State:
        """Give the first vehicle any commands, advance all by one period, and return its state."""
        if commands:
            self.agents[0].take(commands)
        self.advance()
        return self.agents[0].state

    def scan(
        self, pose: Sequence[Numbers], vehicle: str | None = None, lidar: str = 'scan'
    ) -> Array:
        """Return the ranges, free of noise, that a lidar would give from somewhere else.

        Args:
            pose: The x, y and yaw of base_link in map. Each may be an array, for many scans.
            vehicle: Whose lidar it is; by default the first vehicle's.
            lidar: The NAME of one of `lidars`; by default it is `lidar`.

        Returns:
            In meters, as [beam] or [pose, beam].
        """
        number = self.agents.index(self[vehicle]) if vehicle else 0
        agent = self.agents[number]
        scanner = agent.sensors.scanner(lidar)
        return scanner.scan(self._scene.view(number), checked_pose(pose), agent.vehicle.state)

    def advance(self) -> None:
        """Take one step: make the events that are due, move and collide, and then sense."""
        if self._due_events:
            self._make_due_events()
        self._scene.move()
        self._counter.steps += 1
        for agent in self.agents:
            agent.sensors.update(agent.vehicle.state)
            if self.checks_range:
                agent.check_range()

    def open_loop(
        self, commands: Iterator[tuple[Command, Command]], steps: int
    ) -> Iterator[RawState]:
        """Step a lone vehicle with a drive and a steering command for each of so many steps.

        It yields the true state after each, and is faster than `advance` since nothing senses.
        """
        return chain.from_iterable(self._stretches(commands, self.steps + steps))

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change live parameters from the next step on. The changes outlast a reset.

        Raises:
            UserError: A change is wrong, or its parameter is not live. None is made then.
        """
        fleet, names = changed_fleet(self.fleet, changes)
        if self._lasting_fleet is self.fleet:
            self._lasting_fleet = fleet
        else:
            self._lasting_fleet = with_possible_changes(self._lasting_fleet, changes)
        self._take(fleet, names, changes)

    def schedule(self, events: Events) -> None:
        """Add changes for later. One whose time has passed is made before the next step.

        Raises:
            UserError: An event would fail when its time comes. None is added then.
        """
        planned = [*reversed(self._due_events), *checked_events(self.fleet, events)]
        self._due_events = _next_last(planned)

    def reset(
        self,
        time: bool = True,
        vehicles: bool = True,
        *,
        seed: Numbers = None,
        pose: Sequence[Numbers] | Mapping[str, Sequence[Numbers]] | None = None,
    ) -> State:
        """Start as a new world would, without compiling anything. What `change` has set stays.

        Args:
            time: Whether time returns to 0. Scheduled events are then undone, and due again.
            vehicles: Whether the vehicles, their sensors and the moving obstacles start afresh.
            seed: Of all noise, in place of the parameter `seed`, until the next reset.
            pose: The x, y and yaw at which the first vehicle starts this time, or such poses by
                vehicle. In a batch, each number and the seed may be an array.

        Returns:
            The first vehicle's state.

        Raises:
            UserError: The seed or a pose is wrong. Nothing is reset then.
        """
        if vehicles:
            if pose is not None and not isinstance(pose, Mapping):
                pose = {self.agents[0].name: pose}
            poses = {self[name].name: each for name, each in (pose or {}).items()}
            self._starts = [start_values(c, seed, poses.get(c.name)) for c in self.fleet]
        elif seed is not None or pose is not None:
            raise UserError('a seed or a pose needs a reset of the vehicles')
        fleet = self._lasting_fleet if time else self.fleet
        changes = differences(self.fleet, fleet)
        if time:
            self._rewind()
        if not vehicles:
            self._take(fleet, set(changes), changes)
            return self.state
        self.fleet = fleet
        for agent, config, start in zip(self.agents, self.fleet, self._starts, strict=True):
            agent.reset(with_start(config, start))
        if any(map(is_shape_key, changes)):
            self._scene.take_shapes(self.settings)
        self._scene.restart()
        for observer in self.after_change:
            observer(set(changes), changes)
        return self.state

    def _rewind(self) -> None:
        """Set time back to 0, with all events due again."""
        self._keep_kernels()
        self._counter.reset()
        events = [*self._made_events, *reversed(self._due_events)]
        self._made_events, self._due_events = [], _next_last(events)

    def _take(self, fleet: Fleet, names: set[str], changes: Mapping[str, Any]) -> None:
        """Go on with a changed fleet, in which these parameters differ."""
        earlier, self.fleet = self.fleet, fleet
        for agent, old, new, start in zip(self.agents, earlier, fleet, self._starts, strict=True):
            if new is not old:
                agent.configure(with_start(new, start), recompile=not names <= CONDITIONS)
        if any(map(is_shape_key, names)):
            self._scene.take_shapes(self.settings)
        if not names <= CONDITIONS:
            self._scene.refresh()
        for observer in self.after_change:
            observer(names, changes)

    def _keep_kernels(self) -> None:
        """Compiled code lasts while someone holds it, so this spares later episodes compiling."""
        self._kept_kernels[len(self._made_events)] = [each.vehicle.kernels for each in self.agents]

    def _make_due_events(self) -> None:
        while self._due_events and self._due_events[-1].step <= self.steps:
            self._keep_kernels()
            event = self._due_events.pop()
            self._made_events.append(event)
            self.event_time = event.time
            try:
                self._take(*changed_fleet(self.fleet, event.changes), event.changes)
            finally:
                self.event_time = None

    def _stretches(
        self, commands: Iterator[tuple[Command, Command]], end: int
    ) -> Iterator[Iterator[RawState]]:
        """The steps from each event to the next, in which only the vehicle has work to do."""
        (agent,) = self.agents
        while self.steps < end:
            self._make_due_events()
            stop = min(self._due_events[-1].step if self._due_events else end, end)
            yield agent.vehicle.open_loop(commands, stop - self.steps, self._scene.correction())
            self._counter.steps = stop

    def _notify(
        self, agent: Agent, kind: type[Notice], text: str, time: float | None = None
    ) -> None:
        if self._listener:
            self._listener(agent, text)
        else:
            time = self.time if time is None else time
            subject = f'{agent.name}: ' if agent.name else ''
            notice = kind(f'at {time:g} s, {subject}{text}', time, agent.name)
            warnings.warn(notice, stacklevel=5)


def _next_last(events: list[Event]) -> list[Event]:
    """The events in the reverse order of their making. Those of one step are made as listed."""
    return sorted(events, key=lambda event: event.step)[::-1]
