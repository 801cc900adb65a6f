"""The shapes that a vehicle covers on the ground, as equations of its state."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any, TypeVar

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.environment.shapes import Box, Circle, Contour, Polygon, Shape
from vehicle_sim.equations import Value, maximum, sqrt
from vehicle_sim.equations.compiler import Kernel
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Outline, Pose, footprint, link_poses
from vehicle_sim.models.state import State
from vehicle_sim.vehicle.kernels import Kernels

_Row = TypeVar('_Row', bound=tuple[object, ...])


def outlines_of(model: Model, state: State) -> tuple[Shape, ...]:
    """Return the shapes that a vehicle covers in a state, in the map frame.

    The state's fields may be arrays, and those of the shapes then are too. For the shapes in
    base_link, pass the default state, `model.state_type()`.
    """
    outlines = [link.outline for link in model.links if link.outline]
    return tuple(map(_shape, outlines, _placements(model, state)))


class CompiledOutlines:
    """A fast `outlines_of` for one vehicle's model."""

    def __init__(self, kernels: Kernels) -> None:
        links = kernels.model.links
        self._outlines = [link.outline for link in links if link.outline]
        self._placements = kernels.compiled(_placements, kernels.model.state_type())
        swinging: set[str] = set()
        for link in links:
            if link.turn or link.parent in swinging:
                swinging.add(link.name)
        # Which of the outlines swing on a joint, as a trailer's does.
        self.swings = [link.name in swinging for link in links if link.outline]

    def __call__(self, state: State) -> tuple[Shape, ...]:
        """Return the shapes that the vehicle covers in this state."""
        return tuple(map(_shape, self._outlines, self._placements(state)))

    def swinging(self, state: State) -> list[Shape]:
        """Return the outlines that swing on a joint, in base_link."""
        shapes = self(state._replace(x=0.0, y=0.0, yaw=0.0))
        return [shape for shape, swings in zip(shapes, self.swings, strict=True) if swings]


def compiled_travel(kernels: Kernels) -> Kernel:
    """Return a function of two states that gives an upper bound on how far any point moves."""
    example = kernels.model.state_type()
    return kernels.compiled(_travel, example, example)


def pick(fields: _Row, index: int) -> _Row:
    """Return one vehicle's or one row's part of a named tuple whose fields may be arrays."""
    return tuple.__new__(type(fields), [_picked(each, index) for each in fields])


def _picked(value: Any, index: int) -> Any:
    if isinstance(value, np.ndarray) and value.ndim:
        return value.item(index)
    return value.item() if isinstance(value, np.ndarray | np.generic) else value


def _placements(model: Model, state: State) -> tuple[tuple[Value, ...], ...]:
    """For each outline, the x, y and yaw of its middle, and its length and width."""
    return tuple(
        (*middle, outline.length, outline.width)
        for middle, outline in footprint(model.links, state)
    )


def _shape(outline: Outline, placement: Sequence[Numbers]) -> Shape:
    if not (outline.corners or outline.is_round):
        return Box._make(placement)
    x, y, yaw, _, width = placement
    if outline.is_round:
        return Circle(x, y, width / 2, yaw)
    center, contour = _centered_contour(outline.corners)
    middle = Pose(x, y, yaw).compose(center.real, center.imag)
    return Polygon(middle.x, middle.y, yaw, contour)


@lru_cache(maxsize=256)
def _centered_contour(corners: tuple[tuple[float, float], ...]) -> tuple[complex, Contour]:
    """A point well inside a polygon, and the polygon's contour about that point."""
    points = np.array(corners) @ np.array([1, 1j])
    is_clockwise = (points.conj() * np.roll(points, -1)).imag.sum() < 0
    points = points if is_clockwise else points[::-1]
    center = Contour(points).innermost_point()
    return center, Contour(points - center)


def _travel(model: Model, before: State, state: State) -> Value:
    starts, ends = (link_poses(model.links, each, Pose(*each.pose)) for each in (before, state))
    distances = []
    for link in model.links:
        if outline := link.outline:
            start, end = starts[link.name], ends[link.name]
            dx, dy, turn = end.x - start.x, end.y - start.y, abs(end.yaw - start.yaw)
            reach = abs(outline.ahead) + sqrt(outline.length**2 + outline.width**2) / 2
            # An arc is at most 1 + turn times as long as its chord.
            distances.append(sqrt(dx * dx + dy * dy) * (1 + turn) + reach * turn)
    return reduce(maximum, distances)
