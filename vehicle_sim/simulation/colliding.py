"""Stepping vehicles that can collide. A step far from everything only counts down their room."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array, Integers
from vehicle_sim.environment.collisions import CachedEnvironment
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.outlines import compiled_travel
from vehicle_sim.environment.traffic import Traffic
from vehicle_sim.errors import UserError
from vehicle_sim.models.state import State
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.impacts import Impacts
from vehicle_sim.simulation.step_counter import StepCounter
from vehicle_sim.vehicle.stepper import RawState

# From a vehicle's states before and after a step to the state that it does reach.
Correction = Callable[[RawState, RawState], RawState]


class CollidingFleet:
    """The vehicles of one world, which can hit each other.

    Args:
        agents: None of them may be a batch.
        stops: Whether a contact stops a vehicle.
        counter: The world's time.
    """

    def __init__(self, agents: Sequence[Agent], stops: bool, counter: StepCounter) -> None:
        if any(agent.vehicle.batch_size for agent in agents):
            raise UserError('several vehicles that can collide cannot also be a batch')
        self._agents, self._counter = agents, counter
        self._impacts = Impacts(agents, stops, counter)

    def place(
        self, environment: Environment, traffic: Sequence[Traffic], moved: Collection[Agent]
    ) -> None:
        """Start over after any change: of the environment, of sizes, or of where some are."""
        agents = self._agents
        travels = (compiled_travel(agent.vehicle.kernels) for agent in agents)
        self._tracked = list(zip(agents, self._impacts.collider.bodies, travels, strict=True))
        numbers = {number for number, agent in enumerate(agents) if agent in moved}
        still = CachedEnvironment(environment, len(agents))
        self._has_traffic = bool(environment.routes)
        states = [agent.vehicle.state for agent in agents]
        states = self._impacts.place(still, traffic[0], states, numbers)
        for agent, state in zip(agents, states, strict=True):
            agent.vehicle.state = state

    def move(self) -> None:
        """Move every vehicle by a step, as far as it gets."""
        befores: list[State] = []
        due = []
        step = self._counter.total + 1 if self._has_traffic else 0
        for agent, body, travel in self._tracked:
            before = agent.vehicle.state
            agent.move()
            body.room -= travel(before, agent.vehicle.state)
            if body.room < 0 or step >= body.due_step:
                due.append(len(befores))
            befores.append(before)
        if due:
            states = [agent.vehicle.state for agent in self._agents]
            for number, state in self._impacts.resolve(due, befores, states).items():
                self._agents[number].vehicle.state = state

    def correction(self) -> Correction:
        """Return what `move` does after a lone vehicle's own step. It also counts the step."""
        ((agent, body, travel),) = self._tracked
        make, counter = agent.model.state_type._make, self._counter
        has_traffic = self._has_traffic

        def correct(before: RawState, state: RawState) -> RawState:
            body.room -= travel(before, state)
            if body.room < 0 or (has_traffic and counter.total + 1 >= body.due_step):
                state = self._impacts.resolve([0], [make(before)], [make(state)])[0]
            counter.steps += 1
            return state

        return correct


class CollidingBatch:
    """A batch, each of whose vehicles is alone in its world. Its methods are CollidingFleet's."""

    def __init__(self, agent: Agent, stops: bool, counter: StepCounter) -> None:
        self._agent, self._counter = agent, counter
        self._rooms = np.zeros(agent.vehicle.batch_size or 0)
        self._due_steps = np.full_like(self._rooms, np.inf)
        self._worlds = [Impacts([agent], stops, counter, i) for i in range(len(self._rooms))]

    def place(
        self, environment: Environment, traffic: Sequence[Traffic], moved: Collection[Agent]
    ) -> None:
        """Start over after any change: of the environment, of sizes, or of where the batch is."""
        vehicle, still = self._agent.vehicle, CachedEnvironment(environment, len(self._rooms))
        self._travel = compiled_travel(vehicle.kernels)
        table = self._table(vehicle.state)
        for index, world, state in self._each(np.arange(len(self._rooms)), table):
            (table[:, index],) = world.place(still, traffic[index], [state], [0] if moved else [])
        vehicle.state = vehicle.model.state_type._make(table)
        # The states before and after the last step that was looked at, and those that it reached.
        self._last = (np.full_like(table, np.nan),) * 3

    def move(self) -> None:
        """Move the batch by a step, each vehicle as far as it gets."""
        vehicle = self._agent.vehicle
        before = vehicle.state
        self._agent.move()
        vehicle.state = vehicle.model.state_type._make(self._correct(before, vehicle.state))

    def correction(self) -> Correction:
        """Return what `move` does after the batch's own step. It also counts the step."""

        def correct(before: RawState, state: RawState) -> RawState:
            state = self._correct(before, state)
            self._counter.steps += 1
            return state

        return correct

    def _correct(self, before: RawState, state: RawState) -> RawState:
        self._rooms -= self._travel(before, state)
        is_due = self._rooms < 0
        has_company = self._due_steps <= self._counter.total + 1
        if not (is_due | has_company).any():
            return state
        starts, ends = self._table(before), self._table(state)
        last_starts, last_ends, last_reached = self._last
        # Most vehicles that have crashed go on pushing in just the same way.
        repeats = ((starts == last_starts) & (ends == last_ends)).all(axis=0)
        repeats &= ~has_company
        reached = np.where(repeats, last_reached, ends)
        due = np.flatnonzero((is_due | has_company) & ~repeats)
        for index, world, start, end in self._each(due, starts, ends):
            reached[:, index] = world.resolve([0], [start], [end])[0]
        self._last = starts, ends, reached
        return tuple(reached)

    def _table(self, state: RawState) -> Array:
        """The state as [field, vehicle]."""
        return np.array(np.broadcast_arrays(self._rooms, *state)[1:])

    def _each(self, indices: Integers, *tables: Array) -> Iterator[Any]:
        """Yield each of these vehicles' index, its world, and its state from each table.

        Its room is lent to its world for as long as the caller works on it.
        """
        make = self._agent.model.state_type._make
        columns = (table[:, indices].T.tolist() for table in tables)
        for index, *states in zip(indices.tolist(), *columns, strict=True):
            world = self._worlds[index]
            (body,) = world.collider.bodies
            body.room = self._rooms.item(index)
            yield index, world, *map(make, states)
            self._rooms[index], self._due_steps[index] = body.room, body.due_step
