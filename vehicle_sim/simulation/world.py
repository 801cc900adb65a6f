"""The world that the node, `simulate` and the test rig all drive."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.config.loading import ConfigSource, Fleet, as_fleet
from vehicle_sim.environment.environment import Environment
from vehicle_sim.errors import UserError
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import CONDITIONS, Config
from vehicle_sim.parameters.world import is_shape_key
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.changes import Event, Events, changed_fleet, checked_events
from vehicle_sim.simulation.notices import Notice
from vehicle_sim.simulation.surroundings import Surroundings
from vehicle_sim.vehicle.delays import Command
from vehicle_sim.vehicle.stepper import RawState


class World:
    """All of a config's vehicles on one clock, with their sensors. A batch is many such worlds.

    Commands hold until the next, unless `timeouts` turns `command_timeout` on. `events` are live
    changes by simulated time. `namespace` gives the sensors other noise. What a user should know
    goes to `notify`, and by default becomes a SimulationWarning.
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
        self._listener = notify
        self.agents = [Agent(each, self._notify, timeouts, namespace) for each in self.fleet]
        self.steps = self._steps_before_reset = 0
        # While a scheduled event is being made, the time for which it was given.
        self.event_time: float | None = None
        self._is_following = False
        # Whoever checks a whole run afterwards can spare each step this.
        self.checks_range = True
        # Each is told the names of the parameters that differ, and the changes as they were given.
        self.after_change: list[Callable[[set[str], Mapping[str, Any]], None]] = []
        self._events: deque[Event] = deque()
        self.schedule(events or {})
        self._surroundings = Surroundings(self.settings, self.agents, says_once=not notify)
        for agent in self.agents:
            agent.on_placed = lambda agent: self._surroundings.placed([agent])

    @property
    def settings(self) -> Config:
        """The parameters that belong to the world, and not to a vehicle."""
        return self.fleet.settings

    @property
    def environment(self) -> Environment:
        """The map, obstacles and zones as they are now. Each change makes a new one."""
        return self._surroundings.environment

    @property
    def time(self) -> float:
        return self.steps * self.settings.period_ns / 1e9

    @property
    def steps_taken(self) -> int:
        """The steps since the world was made. Unlike `steps`, a reset does not set it back."""
        return self._steps_before_reset + self._present_step()

    @property
    def state(self) -> State:
        """Of the first vehicle."""
        return self.agents[0].state

    def __getitem__(self, name: str) -> Agent:
        """One of several vehicles, to `command` it or read its `state`."""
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

    def scan(self, pose: Sequence[Numbers], vehicle: str | None = None) -> Array:
        """The ranges, free of noise, that a vehicle's lidar would give from (x, y, yaw).

        The pose is that of base_link, and the vehicle is by default the first.
        """
        return self._surroundings.scan(self[vehicle] if vehicle else self.agents[0], pose)

    def advance(self) -> None:
        """One step: the events that are due, then move all and collide, then sense."""
        if self._events:
            self._run_due_events()
        self._surroundings.move()
        self.steps += 1
        for agent in self.agents:
            agent.sensors.update(agent.vehicle.state)
            if self.checks_range:
                agent.check_range()

    def follow(
        self, commands: Iterator[tuple[Command, Command]], steps: int
    ) -> Iterator[RawState]:
        """A lone vehicle's true state after each of so many drive and steering commands."""
        return chain.from_iterable(self._stretches(commands, self.steps + steps))

    def _stretches(
        self, commands: Iterator[tuple[Command, Command]], end: int
    ) -> Iterator[Iterator[RawState]]:
        """Nobody reads the sensors, so between two events only the vehicle has work to do."""
        (agent,), self._is_following = self.agents, True
        while self.steps < end:
            self._run_due_events()
            steps = min(self._events[0].step if self._events else end, end) - self.steps
            yield agent.vehicle.follow(commands, steps, self._surroundings.correction())
            self.steps += steps

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change live parameters from the next step on. If any change is bad, none is made."""
        self.fleet, names = changed_fleet(self.fleet, changes)
        for agent, config in zip(self.agents, self.fleet, strict=True):
            if config is not agent.config:
                agent.configure(config, recompile=not names <= CONDITIONS)
        if any(map(is_shape_key, names)):
            self._surroundings.change(self.settings)
        elif not names <= CONDITIONS:
            self._surroundings.placed(())
        for observer in self.after_change:
            observer(names, changes)

    def schedule(self, events: Events) -> None:
        """Add changes for later. One whose time has passed is made before the next step."""
        planned = [*self._events, *checked_events(self.fleet, events)]
        self._events = deque(sorted(planned, key=lambda event: event.step))

    def reset(self, time: bool = True, vehicles: bool = True) -> None:
        """Start afresh. Changed parameters stay as they are."""
        if time:
            self._steps_before_reset, self.steps = self.steps_taken, 0
        if vehicles:
            for agent in self.agents:
                agent.reset()
            self._surroundings.placed(self.agents)

    def _run_due_events(self) -> None:
        while self._events and self._events[0].step <= self.steps:
            event = self._events.popleft()
            self.event_time = event.time
            try:
                self.change(event.changes)
            finally:
                self.event_time = None

    def _present_step(self) -> int:
        # While the world follows commands, only the vehicle counts the steps.
        return self.agents[0].vehicle.steps if self._is_following else self.steps

    def _notify(self, agent: Agent, kind: type[Notice], text: str) -> None:
        if self._listener:
            self._listener(agent, text)
        else:
            time = self._present_step() * self.settings.period
            subject = f'{agent.name}: ' if agent.name else ''
            warnings.warn(kind(f'at {time:g} s, {subject}{text}', time, agent.name), stacklevel=5)
