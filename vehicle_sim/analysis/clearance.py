"""How close a vehicle came to the walls and the obstacles."""

import math
from collections import deque

import numpy as np

from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.shapes import Box
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.simulation.history import environments_of
from vehicle_sim.simulation.outlines import outlines, travel
from vehicle_sim.simulation.run import Run

# In meters: by how much the result may exceed the true minimum.
TOLERANCE = 1e-4


def min_clearance(run: Run) -> float:
    """The least gap between a vehicle's outlines and anything solid; infinite with nothing."""
    model, least = make_model(run.config), math.inf
    for rows, environment in environments_of(run):
        least = least_clearance(environment, model, run.state_at(rows), least)
    return least


def least_clearance(
    environment: Environment, model: Model, states: State, at_most: float = math.inf
) -> float:
    """As `min_clearance`, for a state whose fields are columns.

    The gap changes no faster than the vehicle moves, so most rows need not be looked at.
    """
    if not environment.has_solids:
        return at_most
    states = states._make(np.broadcast_arrays(*states))
    steps = (states._make(each[part] for each in states) for part in (slice(-1), slice(1, None)))
    way = np.append(0.0, np.cumsum(travel(model, *steps)))
    columns = [np.broadcast_arrays(*box) for box in outlines(model, states)]

    def gap(row: int, limit: float) -> float:
        boxes = [Box._make(column.item(row) for column in box) for box in columns]
        return environment.clearance(boxes, limit)

    spans = deque([(0, gap(0, math.inf), len(way) - 1, gap(-1, math.inf))])
    least = min(at_most, *spans[0][1::2])
    while spans and least > 0:
        first, first_gap, last, last_gap = spans.popleft()
        lowest = (first_gap + last_gap - way.item(last) + way.item(first)) / 2
        if last - first > 1 and lowest < least - TOLERANCE:
            middle = (first + last) // 2
            # A gap that is cut off at a limit is still a true lower bound.
            middle_gap = gap(middle, 2 * max(first_gap, last_gap))
            least = min(least, middle_gap)
            spans += (first, first_gap, middle, middle_gap), (middle, middle_gap, last, last_gap)
    return least
