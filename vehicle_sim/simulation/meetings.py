"""Telling the user, once, that vehicles pass through each other in a world with no collisions."""

from collections.abc import Sequence

import numpy as np

from vehicle_sim.environment.collisions import bounding_circle
from vehicle_sim.environment.environment import Solid
from vehicle_sim.environment.moves import Move, first_touch, overlap
from vehicle_sim.environment.outlines import compiled_travel
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.notices import CollisionNotice

# In simulated seconds. The vehicles are swept from one look to the next, so that most steps of
# an empty world cost nothing.
_LOOK_PERIOD = 0.2


class MeetingWatch:
    """Watches several vehicles, none of which is a batch, from where they are now.

    Vehicles that start on top of each other have not met until they have parted.
    """

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._agents = agents
        self._steps_per_look = max(round(_LOOK_PERIOD * agents[0].config.rate), 1)
        self._steps_left = self._steps_per_look
        self._states = [agent.vehicle.state for agent in agents]
        self._travels = [compiled_travel(agent.vehicle.kernels) for agent in agents]
        # In meters: how much nearer two vehicles can come before any can meet.
        self._room = 0.0
        # For each pair, whether they overlapped when they were last near each other.
        self._on_top = np.zeros((len(agents),) * 2, bool)

    def report_meeting(self) -> bool:
        """Call after each step. Warns if two vehicles have met, and returns whether it did."""
        self._steps_left -= 1
        if self._steps_left:
            return False
        self._steps_left = self._steps_per_look
        befores, self._states = self._states, [agent.vehicle.state for agent in self._agents]
        steps = zip(self._travels, befores, self._states, strict=True)
        lengths = [travel(before, state) for travel, before, state in steps]
        self._room -= 2 * max(lengths)
        if self._room >= 0:
            return False
        moves = [
            Move(Solid('vehicle', each.name), each.outlines(before), each.outlines(state))
            for each, before, state in zip(self._agents, befores, self._states, strict=True)
        ]
        for one, other in self._close_pairs(moves, np.array(lengths)):
            if overlap(moves[one].starts, moves[other].starts):
                self._on_top[one, other] = True
            elif first_touch(moves[one], moves[other]) <= 1:
                text = (
                    f'passes through {moves[other].solid}, since vehicles do not collide in an '
                    'empty world; set world.collisions to stop if they should'
                )
                self._agents[one].notify(CollisionNotice, text)
                return True
        return False

    def _close_pairs(self, moves: Sequence[Move], lengths: np.ndarray) -> list[list[int]]:
        """The pairs that may have met since the last look. This also renews the room."""
        centers, radii = map(
            np.array, zip(*(bounding_circle(move.ends) for move in moves), strict=True)
        )
        gaps = np.abs(centers - centers[:, None]) - radii - radii[:, None]
        np.fill_diagonal(gaps, np.inf)
        is_close = np.triu(gaps <= lengths + lengths[:, None])
        self._room = max(float(gaps.min()), 0.0)
        self._on_top &= is_close
        return np.argwhere(is_close & ~self._on_top).tolist()
