"""What a lidar can see at one moment. Nothing is worked out until a scan is read."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.shapes import Outlines, Polygon, Shape, ShapeTable
from vehicle_sim.environment.traffic import TrafficSnapshot


class _Layout(NamedTuple):
    shapes: list[Shape]
    centers: Complexes
    radii: Array
    # Where each vehicle's shapes start, and then their number.
    firsts: list[int]
    table: ShapeTable
    shape_of_row: Integers


class Crowd:
    """The outlines of all vehicles at one moment, which their lidars share."""

    def __init__(self, find_outlines: Callable[[], Sequence[Outlines]]) -> None:
        self._find_outlines = find_outlines

    def seen_by(self, viewer: int, sensor: complex, reach: float) -> list[ShapeTable]:
        """Return the other vehicles within reach of a sensor on the vehicle of that number."""
        shapes, centers, radii, firsts, table, shape_of_row = self._layout
        beyond = np.abs(centers - sensor) - radii
        beyond[firsts[viewer] : firsts[viewer + 1]] = np.inf
        # Vehicles that start on top of each other would otherwise be blind.
        for index in (beyond <= 0).nonzero()[0].tolist():
            if not shapes[index].distance_to(sensor.real, sensor.imag):
                beyond[index] = np.inf
        rows = (beyond[shape_of_row] <= reach).nonzero()[0]
        return [table.select(rows)] if len(rows) else []

    @cached_property
    def _layout(self) -> _Layout:
        outlines = self._find_outlines()
        shapes = [shape for own in outlines for shape in own]
        rows = [len(s.local_corners()) if isinstance(s, Polygon) else 1 for s in shapes]
        return _Layout(
            shapes,
            np.array([complex(shape.x, shape.y) for shape in shapes]),
            np.array([shape.radius for shape in shapes]),
            [0, *accumulate(map(len, outlines))],
            ShapeTable.of(shapes),
            np.arange(len(shapes)).repeat(rows),
        )


class View(NamedTuple):
    """The world as the vehicle numbered `viewer` finds it.

    `traffic` has the moving obstacles, if there are any: once, or for each vehicle of a batch.
    """

    environment: Environment
    crowd: Crowd | None = None
    viewer: int = 0
    traffic: Sequence[TrafficSnapshot] = ()

    def moving_shapes(self, sensor: complex, reach: float, batch_index: int) -> list[ShapeTable]:
        """Return the vehicles and the moving obstacles that are within reach of a sensor."""
        shapes = self.crowd.seen_by(self.viewer, sensor, reach) if self.crowd else []
        if self.traffic:
            shapes += self.traffic[batch_index % len(self.traffic)].seen_from(sensor, reach)
        return shapes
