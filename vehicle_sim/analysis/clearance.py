"""How close a vehicle came to the walls and the obstacles."""

import math

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.environment.contact import gaps, placed
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.outlines import outlines_of, pick
from vehicle_sim.environment.shapes import Box, Edges, Shape
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.simulation.history import environments_of
from vehicle_sim.simulation.run import Run

# A span is a number of consecutive rows. These are its sizes, as it is split again and again.
_SPAN_SIZES = 64, 16, 4, 1
# Rows that are worked on together, which bounds the memory.
_ROWS_AT_ONCE = 2048
# In meters: by how much the result may exceed the true minimum.
TOLERANCE = 1e-4


def min_clearance(run: Run) -> float:
    """Return a run's least gap to the walls and still obstacles in meters, or infinity."""
    model, least = make_model(run.config), math.inf
    for rows, environment in environments_of(run):
        least = least_clearance(environment, model, run.state_at(rows), least)
    return least


def least_clearance(
    environment: Environment, model: Model, states: State, at_most: float = math.inf
) -> float:
    """As `min_clearance`, for a state whose fields are columns, and up to `at_most`.

    A span of rows comes no nearer to an edge than the box around all its outlines does. So only
    the pairs of a span and an edge that could beat the least gap so far are looked into.
    """
    if not environment.has_solids:
        return at_most
    least = at_most
    for shape in outlines_of(model, states):
        poses = np.array(np.broadcast_arrays(shape.x, shape.y, shape.yaw), dtype=float)
        for start in range(0, poses.shape[1], _ROWS_AT_ONCE):
            rows = poses[:, start : start + _ROWS_AT_ONCE]
            least = _least_gap(environment, pick(shape, 0), rows, least)
    return least


def _least_gap(environment: Environment, shape: Shape, poses: Array, least: float) -> float:
    """The least gap of a shape at these poses, which are [x y yaw, row], if it beats `least`."""
    # This also sees an outline that lies wholly inside something, and so meets no edge.
    for row in (0, -1):
        least = environment.clearance([placed(shape, *poses[:, row].tolist())], least)
    size = _SPAN_SIZES[0]
    poses = np.pad(poses, ((0, 0), (0, -poses.shape[1] % size)), 'edge')
    bounds = shape.bounding_box()
    found = [
        (span, edges)
        for span, box in enumerate(_swept(bounds, poses, size).T.tolist())
        for edges in environment.edges_near(Box(*box), least)
    ]
    if not found:
        return least
    spans = np.repeat([span for span, _ in found], [len(edges.starts) for _, edges in found])
    edges = Edges._make(map(np.concatenate, zip(*(edges for _, edges in found), strict=True)))
    for finer in _SPAN_SIZES[1:]:
        near = gaps(Box(*_swept(bounds, poses, size)[:, spans]), edges) < least - TOLERANCE
        spans, edges = spans[near], Edges._make(column[near] for column in edges)
        middles = placed(shape, *poses[:, spans * size + size // 2])
        least = gaps(middles, edges).min(initial=least)
        parts, size = size // finer, finer
        spans = (spans[:, None] * parts + np.arange(parts)).ravel()
        edges = Edges._make(column.repeat(parts) for column in edges)
    return float(gaps(placed(shape, *poses[:, spans]), edges).min(initial=least))


def _swept(box: Box, poses: Array, size: int) -> Array:
    """For each span of so many poses, the fields of a box that holds this box at all of them."""
    x, y, yaw = poses.reshape(len(poses), -1, size)
    heading = yaw[:, size // 2]
    turn = np.exp(1j * heading)
    centers, turned = (x + 1j * y) / turn[:, None], yaw - heading[:, None]
    cos, sin = np.abs(np.cos(turned)), np.abs(np.sin(turned))
    ahead = (box.length * cos + box.width * sin) / 2
    aside = (box.length * sin + box.width * cos) / 2
    low = (centers.real - ahead).min(axis=1) + 1j * (centers.imag - aside).min(axis=1)
    high = (centers.real + ahead).max(axis=1) + 1j * (centers.imag + aside).max(axis=1)
    middle, extent = (low + high) / 2 * turn, high - low
    return np.array([middle.real, middle.imag, heading, extent.real, extent.imag])
