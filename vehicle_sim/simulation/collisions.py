"""Collisions as part of a World's step. A step far from everything only counts down `room`."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array, Integers
from vehicle_sim.environment.collisions import Body, Collider, Outlines
from vehicle_sim.environment.environment import Environment, Thing
from vehicle_sim.environment.shapes import Box
from vehicle_sim.errors import UserError
from vehicle_sim.models.state import State
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.contacts import Party, place, resolve
from vehicle_sim.simulation.notices import CollisionNotice
from vehicle_sim.simulation.outlines import compiled_outlines, compiled_travel
from vehicle_sim.vehicle.stepper import RawState


class FleetCollisions:
    """Of the vehicles of one world, which can hit each other."""

    def __init__(self, agents: Sequence[Agent], stops: bool, says_once: bool) -> None:
        if any(agent.vehicle.batch_size for agent in agents):
            raise UserError('several vehicles that can collide cannot also be a batch')
        self._agents, self._stops = agents, stops
        self._parties = [
            Party(Body(Thing('vehicle', agent.name)), agent.outlines, _teller(agent, says_once))
            for agent in agents
        ]

    def place(self, environment: Environment, moved: Collection[Agent]) -> None:
        """After any change: of the environment, of shapes, or of where some vehicles are."""
        agents, parties = self._agents, self._parties
        self._collider = Collider(environment, self._stops, len(agents))
        bodies = (party.body for party in parties)
        travels = (compiled_travel(agent.vehicle.kernels) for agent in agents)
        self._tracked = list(zip(agents, bodies, travels, strict=True))
        self._set(place(self._collider, parties, self._states(), map(agents.index, moved)))

    def move(self) -> None:
        """Move every vehicle by a step, as far as it gets."""
        befores, is_due = [], False
        for agent, body, travel in self._tracked:
            befores.append(before := agent.vehicle.state)
            agent.move()
            body.room -= travel(before, agent.vehicle.state)
            if body.room < 0:
                is_due = True
        if is_due:
            self._set(resolve(self._collider, self._parties, befores, self._states()))

    def corrector(self) -> Callable[[RawState, RawState], RawState]:
        """For a lone vehicle: from its states before and after a step to the one it reaches."""
        ((agent, body, travel),) = self._tracked
        make = agent.model.state_type._make

        def correct(before: RawState, state: RawState) -> RawState:
            body.room -= travel(before, state)
            if body.room < 0:
                (state,) = resolve(self._collider, self._parties, [make(before)], [make(state)])
                agent.touching = body.touching
            return state

        return correct

    def _states(self) -> list[State]:
        return [agent.vehicle.state for agent in self._agents]

    def _set(self, states: list[State]) -> None:
        for (agent, body, _), state in zip(self._tracked, states, strict=True):
            agent.vehicle.state, agent.touching = state, body.touching


class BatchCollisions:
    """Of a batch, each of whose vehicles is alone in its world."""

    def __init__(self, agent: Agent, stops: bool) -> None:
        self._agent, self._stops = agent, stops
        self._rooms = np.zeros(agent.vehicle.batch_size or 0)
        tell = _teller(agent, says_once=True)
        self._parties = [
            Party(
                Body(Thing('vehicle')), partial(self._outlines, index), partial(tell, index=index)
            )
            for index in range(len(self._rooms))
        ]

    def place(self, environment: Environment, moved: Collection[Agent]) -> None:
        agent = self._agent
        self._collider = Collider(environment, self._stops, len(self._rooms))
        kernels = agent.vehicle.kernels
        self._kernel, self._travel = compiled_outlines(kernels), compiled_travel(kernels)
        table = self._table(agent.vehicle.state)
        self._each(partial(place, moved=range(len(moved))), np.arange(len(self._rooms)), table)
        agent.vehicle.state = agent.model.state_type._make(table)
        # The states before and after the last step that was looked at, and those that it reached.
        self._last = (np.full_like(table, np.nan),) * 3

    def move(self) -> None:
        vehicle = self._agent.vehicle
        before = vehicle.state
        self._agent.move()
        vehicle.state = self._correct(before, vehicle.state)

    def corrector(self) -> Callable[[RawState, RawState], RawState]:
        return self._correct

    def _correct(self, before: RawState, state: Any) -> Any:
        self._rooms -= self._travel(before, state)
        due = self._rooms < 0
        if not due.any():
            return state
        starts, ends = self._table(before), self._table(state)
        last_starts, last_ends, last_reached = self._last
        # Most vehicles that have crashed go on pushing in just the same way.
        repeats = ((starts == last_starts) & (ends == last_ends)).all(axis=0)
        reached = np.where(repeats, last_reached, ends)
        self._each(resolve, np.flatnonzero(due & ~repeats), starts, reached)
        self._last = starts, ends, reached
        return self._agent.model.state_type._make(reached)

    def _table(self, state: RawState) -> Array:
        """[field, vehicle]."""
        return np.array(np.broadcast_arrays(self._rooms, *state)[1:])

    def _each(self, work: Callable[..., list[State]], due: Integers, *tables: Array) -> None:
        """Do `work` on each due vehicle's states, and put what it reaches into the last table."""
        make = self._agent.model.state_type._make
        rows = (table[:, due].T.tolist() for table in tables)
        for index, *own in zip(due.tolist(), *rows, strict=True):
            party = self._parties[index]
            party.body.room = self._rooms[index]
            (reached,) = work(self._collider, [party], *([make(row)] for row in own))
            tables[-1][:, index], self._rooms[index] = reached, party.body.room

    def _outlines(self, index: int, state: State) -> Outlines:
        return tuple(
            Box._make(float(value[index] if getattr(value, 'ndim', 0) else value) for value in box)
            for box in self._kernel(state)
        )


def _teller(agent: Agent, says_once: bool) -> Callable[..., None]:
    said: set[Thing] = set()

    def tell(thing: Thing, describe: Callable[[], str], index: int | None = None) -> None:
        if thing not in said:
            subject = '' if index is None else f'vehicle {index} of the batch is the first: '
            agent.notify(agent, CollisionNotice, subject + describe())
        if says_once:
            said.add(thing)

    return tell
