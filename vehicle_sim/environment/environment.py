"""Everything that stands still: the map, the obstacles and the friction zones."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.contact import TOUCH, contact_fractions, gaps, travel
from vehicle_sim.environment.rays import Beams, WallCaster, cast_shapes
from vehicle_sim.environment.shapes import Box, Edges, Shape, ShapeTable
from vehicle_sim.environment.walls import Walls
from vehicle_sim.formats.map_files import GridMap

# How many times as far each further search for the nearest wall looks.
_SEARCH_GROWTH = 4
# In meters: how far the first search looks, and the last.
_FIRST_SEARCH, _HORIZON = 0.5, 1e9


class Thing(NamedTuple):
    """Something that can be hit. Its kind is `wall`, `obstacle` or `vehicle`."""

    kind: str
    name: str = ''

    def __str__(self) -> str:
        return f'the {self.kind} {self.name}' if self.name else f'a {self.kind}'


WALL = Thing('wall')


class Contact(NamedTuple):
    fraction: float
    thing: Thing


class Zone(NamedTuple):
    shape: Shape
    friction: float


class Environment:
    """All positions are in the map frame, in meters. It never changes; a new one replaces it."""

    def __init__(
        self,
        grid: 'GridMap | Walls | Environment | None' = None,
        obstacles: Mapping[str, Shape] = MappingProxyType({}),
        zones: Mapping[str, Zone] = MappingProxyType({}),
    ) -> None:
        """In place of a map, `grid` may be an environment whose map this one shares."""
        self.walls: Walls | None = None
        self._caster: WallCaster | None = None
        if isinstance(grid, Environment):
            self.walls, self._caster = grid.walls, grid._caster
        elif grid:
            self.walls = grid if isinstance(grid, Walls) else Walls(grid)
            self._caster = WallCaster(self.walls)
        self.obstacles, self.zones = dict(obstacles), dict(zones)
        self._things = [Thing('obstacle', name) for name in obstacles]
        self._table = ShapeTable.of(list(obstacles.values()))
        self._zone_table = ShapeTable.of([zone.shape for zone in zones.values()])
        self._frictions = np.array([zone.friction for zone in zones.values()])

    @property
    def grid(self) -> GridMap | None:
        return self.walls.grid if self.walls else None

    @property
    def has_solids(self) -> bool:
        return bool(self.walls or self.obstacles)

    def friction_at(self, points: Complexes) -> tuple[Array, Array]:
        """At each point, the product of its zones' factors, and within what distance it holds."""
        margins = self._zone_table.margins(points)
        factors = np.where(margins <= 0, self._frictions, 1.0).prod(axis=-1)
        return factors, np.abs(margins).min(axis=-1, initial=math.inf)

    def cast(self, beams: Beams, pose: Sequence[float], vehicles: Sequence[Box] = ()) -> Array:
        """Each beam's distance from a sensor's pose, or infinity if nothing is within reach."""
        x, y, yaw = pose
        sensor = complex(x, y)
        if self._caster:
            ranges = self._caster.cast(beams, sensor, yaw)
        else:
            ranges = np.full(beams.count, math.inf)
        if self.obstacles and len(near := self._table.near(sensor, beams.reach)):
            cast_shapes(ranges, beams, sensor, yaw, self._table.select(near))
        if vehicles:
            cast_shapes(ranges, beams, sensor, yaw, ShapeTable.of(vehicles))
        ranges[ranges > beams.reach] = math.inf
        return ranges

    def clearance(self, outlines: Sequence[Box], limit: float = math.inf) -> float:
        """The distance from the outlines to the nearest wall or obstacle, up to a limit.

        It is 0 if they overlap one. The work grows with the limit, if one is given.
        """
        if limit < math.inf:
            distances = (gap for box in outlines for _, gap in self._distances(box, limit))
            return min(limit, min(distances, default=limit))
        reach = _FIRST_SEARCH
        while self.has_solids and reach < _HORIZON:
            if (distance := self.clearance(outlines, reach)) < reach:
                return distance
            reach *= _SEARCH_GROWTH
        return math.inf

    def room_around(self, outlines: Sequence[Box], limit: float) -> float:
        """At most the clearance. Far from everything, it is found from the centers alone."""
        room = limit
        for box in outlines:
            center, nearest = complex(box.x, box.y), limit + box.radius
            if self.obstacles:
                nearest = min(nearest, float(self._table.margins(np.array(center)).min()))
            if self.walls and nearest > 0:
                nearest = self.walls.distance_to(center, nearest)
            room = min(room, nearest - box.radius)
            if room < box.radius:
                return self.clearance(outlines, min(limit, max(room, 0) + 2 * box.radius))
        return room

    def overlapped(self, outlines: Sequence[Box]) -> list[Thing]:
        """The things that the outlines reach into, beyond touching them."""
        shrunk = (
            box._replace(length=box.length - 2 * TOUCH, width=box.width - 2 * TOUCH)
            for box in outlines
        )
        inside = (thing for box in shrunk for thing, gap in self._distances(box, 0) if gap == 0)
        return list(dict.fromkeys(inside))

    def first_contact(
        self, starts: Sequence[Box], ends: Sequence[Box], ignored: Collection[Thing] = ()
    ) -> Contact | None:
        """What the outlines run into first as they move, and after which fraction of the move."""
        contacts = []
        for start, end in zip(starts, ends, strict=True):
            for things, edges in self._near(start, travel(start, end)):
                fractions = contact_fractions(start, end, edges).reshape(len(things), -1).min(1)
                for index in np.flatnonzero(fractions < math.inf).tolist():
                    if things[index] not in ignored:
                        contacts.append(Contact(float(fractions[index]), things[index]))
        return min(contacts, default=None)

    def edges_near(self, box: Box, reach: float) -> list[Edges]:
        """At least the edges within reach of a box, in groups."""
        return [edges for _, edges in self._near(box, reach)]

    def _near(self, box: Box, reach: float) -> Iterator[tuple[list[Thing], Edges]]:
        """Groups of the things near a box, with the same number of edges for each in a group."""
        center, reach = complex(box.x, box.y), box.radius + reach
        if self.walls and len((edges := self.walls.edges_near(center, reach)).starts):
            yield [WALL], edges
        if self.obstacles and len(near := self._table.near(center, reach)):
            yield [self._things[index] for index in near], self._table.select(near).edges()

    def _distances(self, box: Box, reach: float) -> Iterator[tuple[Thing, float]]:
        if self.walls and self.walls.contain(complex(box.x, box.y)):
            yield WALL, 0.0
        for things, edges in self._near(box, reach):
            nearest = gaps(box, edges).reshape(len(things), -1).min(1).tolist()
            for thing, gap in zip(things, nearest, strict=True):
                # A box that lies wholly inside an obstacle is apart from all its edges.
                inside = thing != WALL and not self.obstacles[thing.name].distance_to(box.x, box.y)
                yield thing, 0.0 if inside else gap
