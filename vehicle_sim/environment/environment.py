"""The map, the still obstacles, the friction zones, and the routes of the moving obstacles."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.contact import (
    TOUCH,
    contact_fractions,
    gaps,
    overlap_depth,
    part_way,
    travel,
)
from vehicle_sim.environment.rays import Beams, cast_shapes
from vehicle_sim.environment.routes import MovingObstacle, RouteTable
from vehicle_sim.environment.shapes import Edges, Outlines, Shape, ShapeTable
from vehicle_sim.environment.wall_rays import WallCaster
from vehicle_sim.environment.walls import Walls
from vehicle_sim.formats.map_files import GridMap

# How many times as far each further search for the nearest wall looks.
_SEARCH_GROWTH = 4
# In meters: how far the first search looks, and the last.
_FIRST_SEARCH, _LAST_SEARCH = 0.5, 1e9
# In meters: a point that is deeper in a wall than this counts as this deep.
_DEEPEST = 50.0
# In meters: the start of a move that shows whether it leads deeper into something.
_PROBE = 1e-3
_DEPTHS_KEPT = 1000


class Solid(NamedTuple):
    """Something that can be hit. Its kind is `wall`, `obstacle` or `vehicle`."""

    kind: str
    name: str = ''

    def __str__(self) -> str:
        return f'the {self.kind} {self.name}' if self.name else f'a {self.kind}'


# All the walls of a map are one solid.
WALL = Solid('wall')


class Impact(NamedTuple):
    """What a move runs into, and after which fraction of its length."""

    fraction: float
    solid: Solid


class Zone(NamedTuple):
    """An area, and the factor by which it multiplies the road's friction."""

    shape: Shape
    friction: float


class Environment:
    """All positions are in the map frame, in meters. It never changes; a new one replaces it.

    Args:
        grid: The map, or an environment whose map this one shares.
        obstacles: The boxes and circles that stand still, by name.
        zones: By name.
        routes: The obstacles that move, by name. Where they are is up to a world's Traffic, so
            the methods here leave them out.
    """

    def __init__(
        self,
        grid: 'GridMap | Walls | Environment | None' = None,
        obstacles: Mapping[str, Shape] = MappingProxyType({}),
        zones: Mapping[str, Zone] = MappingProxyType({}),
        routes: Mapping[str, MovingObstacle] = MappingProxyType({}),
    ) -> None:
        self.walls: Walls | None = None
        self._caster: WallCaster | None = None
        if isinstance(grid, Environment):
            self.walls, self._caster = grid.walls, grid._caster
        elif grid:
            self.walls = grid if isinstance(grid, Walls) else Walls(grid)
            self._caster = WallCaster(self.walls)
        self.obstacles, self.zones, self.routes = dict(obstacles), dict(zones), dict(routes)
        self.route_table: RouteTable | None = None
        if isinstance(grid, Environment) and list(grid.routes.items()) == list(routes.items()):
            self.route_table = grid.route_table
        elif routes:
            self.route_table = RouteTable(routes)
        self._depths: dict[tuple[Shape, Solid], float] = {}
        self._names = list(obstacles)
        self._table = ShapeTable.of(obstacles.values())
        self._zone_table = ShapeTable.of(zone.shape for zone in zones.values())
        self._frictions = np.array([zone.friction for zone in zones.values()])

    @property
    def grid(self) -> GridMap | None:
        """The map's cells, if there is a map."""
        return self.walls.grid if self.walls else None

    @property
    def has_solids(self) -> bool:
        """Whether there is anything to hit."""
        return bool(self.walls or self.obstacles or self.routes)

    def friction_at(self, points: Complexes) -> tuple[Array, Array]:
        """Return at each point the product of its zones' factors, and how far that holds."""
        margins = self._zone_table.margins(points)
        factors = np.where(margins <= 0, self._frictions, 1.0).prod(axis=-1)
        return factors, np.abs(margins).min(axis=-1, initial=math.inf)

    def cast(
        self,
        beams: Beams,
        poses: Sequence[Sequence[float]],
        moving: Sequence[Sequence[ShapeTable]] = (),
    ) -> Array:
        """Return the distances as [sensor, beam], with infinity where nothing is within reach.

        Args:
            beams: Their directions and their reach.
            poses: Each sensor's x, y and yaw.
            moving: For each sensor, what else its beams can meet, such as vehicles.
        """
        if self._caster:
            ranges = self._caster.cast(beams, poses)
        else:
            ranges = np.full((len(poses), beams.count), math.inf)
        if moving or self.obstacles:
            for index, (x, y, yaw) in enumerate(poses):
                sensor, shapes = complex(x, y), moving[index] if moving else ()
                if self.obstacles:
                    shapes = [*shapes, *self._table.within_reach(sensor, beams.reach)]
                if shapes:
                    cast_shapes(ranges[index], beams, sensor, yaw, ShapeTable.joined(shapes))
        ranges[ranges > beams.reach] = math.inf
        return ranges

    def clearance(self, outlines: Outlines, limit: float = math.inf) -> float:
        """Return the distance from the outlines to the nearest wall or obstacle, up to a limit.

        It is 0 if they overlap one. The work grows with the limit, if one is given.
        """
        if limit < math.inf:
            distances = (gap for shape in outlines for _, gap in self._distances(shape, limit))
            return min(limit, min(distances, default=limit))
        reach = _FIRST_SEARCH
        while (self.walls or self.obstacles) and reach < _LAST_SEARCH:
            if (distance := self.clearance(outlines, reach)) < reach:
                return distance
            reach *= _SEARCH_GROWTH
        return math.inf

    def room_around(self, outlines: Outlines, limit: float) -> float:
        """Return a lower bound on `clearance`, which is cheap far from everything."""
        room = limit
        for shape in outlines:
            center, radius = complex(shape.x, shape.y), shape.radius
            nearest = limit + radius
            if self.obstacles:
                nearest = min(nearest, float(self._table.margins(np.array(center)).min()))
            if self.walls and nearest > 0:
                is_buried = self.walls.contain(center)
                nearest = 0.0 if is_buried else self.walls.distance_to_faces(center, nearest)
            room = min(room, nearest - radius)
            if room < radius:
                return self.clearance(outlines, min(limit, max(room, 0) + 2 * radius))
        return room

    def within(self, outlines: Outlines, distance: float) -> list[Solid]:
        """Return the walls and obstacles that are no farther from the outlines than a distance."""
        found = (pair for shape in outlines for pair in self._distances(shape, distance))
        return list(dict.fromkeys(solid for solid, gap in found if gap <= distance))

    def overlapped(self, outlines: Outlines) -> list[Solid]:
        """Return the walls and obstacles that the outlines reach into, beyond touching them."""
        return self.within([shape.inset(TOUCH) for shape in outlines], 0.0)

    def first_impact(
        self, starts: Outlines, ends: Outlines, ignored: Collection[Solid] = ()
    ) -> Impact | None:
        """Return what the outlines run into first as they move from `starts` to `ends`."""
        impacts = []
        for start, end in zip(starts, ends, strict=True):
            for solids, edges in self._near(start, travel(start, end)):
                fractions = contact_fractions(start, end, edges).reshape(len(solids), -1).min(1)
                for index in np.flatnonzero(fractions < math.inf).tolist():
                    if solids[index] not in ignored:
                        impacts.append(Impact(float(fractions[index]), solids[index]))
        return min(impacts, default=None)

    def first_deepening(self, starts: Outlines, ends: Outlines, solid: Solid) -> Impact | None:
        """Return where a move takes the outlines deeper into something that they overlap."""
        first = math.inf
        for start, end in zip(starts, ends, strict=True):
            length = travel(start, end)
            # An outline whose very center is buried has no core to sweep.
            if buried := self._buried_depth(start, solid):
                probe = part_way(start, end, _PROBE / max(length, _PROBE))
                if max(self._buried_depth(each, solid) for each in (probe, end)) > buried + TOUCH:
                    return Impact(0.0, solid)
            depth = math.inf if buried else self._overlap_depth(start, solid)
            edges = self._edges_of(solid, start, length)
            fractions = contact_fractions(start.inset(depth), end.inset(depth), edges)
            first = float(fractions.min(initial=first))
        return Impact(first, solid) if first < math.inf else None

    def edges_near(self, shape: Shape, reach: float) -> list[Edges]:
        """Return at least the edges within reach of a shape, in groups."""
        return [edges for _, edges in self._near(shape, reach)]

    def _edges_of(self, solid: Solid, shape: Shape, reach: float) -> Edges:
        if self.walls and solid == WALL:
            return self.walls.edges_near(complex(shape.x, shape.y), shape.radius + reach)
        return self.obstacles[solid.name].edges()

    def _overlap_depth(self, shape: Shape, solid: Solid) -> float:
        """It is slow to find, and a vehicle that cannot go on asks for it in every step."""
        if (shape, solid) not in self._depths:
            if len(self._depths) > _DEPTHS_KEPT:
                self._depths.clear()
            self._depths[shape, solid] = overlap_depth(shape, self._edges_of(solid, shape, 0.0))
        return self._depths[shape, solid]

    def _buried_depth(self, shape: Shape, solid: Solid) -> float:
        """How far the shape's center is inside the solid, or 0."""
        center = complex(shape.x, shape.y)
        if self.walls and solid == WALL:
            is_buried = self.walls.contain(center)
            return self.walls.distance_to_faces(center, _DEEPEST) if is_buried else 0.0
        obstacle = self.obstacles[solid.name]
        if obstacle.distance_to(shape.x, shape.y):
            return 0.0
        return float(obstacle.edges().distances_to(np.array(center)).min())

    def _near(self, shape: Shape, reach: float) -> Iterator[tuple[list[Solid], Edges]]:
        """Groups of the solids near a shape, with the same number of edges for each in a group."""
        center, reach = complex(shape.x, shape.y), shape.radius + reach
        if self.walls and len((edges := self.walls.edges_near(center, reach)).starts):
            yield [WALL], edges
        if self.obstacles and len(near := self._table.near(center, reach)):
            solids = [Solid('obstacle', self._names[index]) for index in near.tolist()]
            yield solids, self._table.select(near).edges()

    def _distances(self, shape: Shape, reach: float) -> Iterator[tuple[Solid, float]]:
        if self.walls and self.walls.contain(complex(shape.x, shape.y)):
            yield WALL, 0.0
        for solids, edges in self._near(shape, reach):
            nearest = gaps(shape, edges).reshape(len(solids), -1).min(1).tolist()
            for solid, gap in zip(solids, nearest, strict=True):
                # A shape that lies wholly inside an obstacle is apart from all its edges.
                if solid != WALL and not self.obstacles[solid.name].distance_to(shape.x, shape.y):
                    gap = 0.0
                yield solid, gap
