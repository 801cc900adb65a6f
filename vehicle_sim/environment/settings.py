"""The environment that a set of parameters describes."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from vehicle_sim.environment.environment import Environment, Zone
from vehicle_sim.environment.route_settings import moving_obstacle
from vehicle_sim.environment.routes import MovingObstacle
from vehicle_sim.environment.shapes import Box, Circle, Shape
from vehicle_sim.environment.walls import Walls
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.formats.map_files import fingerprint, image_of, read_map
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.shipped_maps import find_map
from vehicle_sim.parameters.world import OBSTACLES, ZONES, shapes_in


def environment_of(config: Config, same_map: Environment | None = None) -> Environment:
    """Make the environment that a config describes.

    Args:
        config: Its parameters world.* count.
        same_map: An environment with the same map, which spares reading the map's files.

    Raises:
        UserError: The map or a route cannot be read.
    """
    obstacles, zones = (shapes_in(config.given, group) for group in (OBSTACLES, ZONES))
    return Environment(
        same_map or (_walls_of(find_map(config.world.map)) if config.world.map else None),
        {name: _shape(values) for name, values in obstacles.items() if not values.get('route')},
        {name: Zone(_shape(values), values['friction']) for name, values in zones.items()},
        routes_of(obstacles),
    )


def routes_of(obstacles: Mapping[str, Mapping[str, Any]]) -> dict[str, MovingObstacle]:
    """Return those that have a route, of obstacles that are given as values by name and field."""
    return {
        name: moving_obstacle(name, values, _shape(values))
        for name, values in obstacles.items()
        if values.get('route')
    }


def files_named_by(values: Mapping[str, Any]) -> list[PathLike | None]:
    """Return the files that these parameters have us read, which no output may replace."""
    files: list[PathLike | None] = [
        value
        for name, value in values.items()
        if isinstance(value, str) and name.endswith(('.route', 'vehicle.urdf'))
    ]
    if world_map := values.get('world.map'):
        with suppress(UserError):
            path = find_map(world_map)
            files += path, image_of(path)
    return files


def _walls_of(path: Path) -> Walls:
    """The last map is kept, since each run of a sweep and its score would read it again."""
    mark = fingerprint(path)
    return _kept_walls(path, mark) if mark else Walls(read_map(path))


@lru_cache(maxsize=1)
def _kept_walls(path: Path, mark: object) -> Walls:
    return Walls(read_map(path))


def _shape(values: Mapping[str, Any]) -> Shape:
    kind = Box if values['shape'] == 'box' else Circle
    return kind._make(values[field] for field in kind._fields)
