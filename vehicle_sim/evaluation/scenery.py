"""What a case drives among, drawn once for all the cases of a report that share it."""

import base64
import io
import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.derivation import world_settings
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Box, Shape
from vehicle_sim.formats.map_files import OCCUPIED, UNKNOWN, GridMap
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.world import OBSTACLES

# The parameters of a world, by name.
Scenery = tuple[tuple[str, object], ...]

_MOST_PATH_POINTS = 4000
# Along a map's longer side, once its empty border is cut off.
_MOST_PIXELS = 1600
# Of open, unknown and occupied cells.
_GRAYS = np.array([255, 240, 40], dtype=np.uint8)
_OUTLINE = 'stroke-width="1" vector-effect="non-scaling-stroke"'
_OBSTACLE = f'fill="#a07850" stroke="#503820" {_OUTLINE}'
_ZONE = f'fill="#70c0f060" stroke="#3080c0" {_OUTLINE}'


def has_world(config: Config) -> bool:
    return bool(config.world.map) or any(name.startswith(OBSTACLES) for name in config.given)


def scenery_of(config: Config | None) -> Scenery:
    given = config.given.items() if config else ()
    return tuple(sorted((name, value) for name, value in given if name.startswith('world.')))


class SceneryBook:
    """SVG in meters, from the path's first point, with y up."""

    def __init__(self, path: Polyline | None) -> None:
        self._path = path
        self._origin = path.starts[0] if path else 0j
        self._names: dict[Scenery, str] = {}

    def name_of(self, scenery: Scenery) -> str:
        return self._names.setdefault(scenery, f'scene{len(self._names)}')

    def definitions(self) -> Iterator[str]:
        if self._path:
            points = self._path.points
            rows = np.linspace(0, len(points) - 1, min(len(points), _MOST_PATH_POINTS)).round()
            listed = ' '.join(f'{v:.3f}' for v in (points[rows.astype(int)] - points[0]).flat)
            yield f'<path id="path" d="M{listed}" stroke="#8d96a5" {_OUTLINE}/>'
        maps: dict[str, tuple[int, Environment]] = {}
        for scenery, name in self._names.items():
            settings = world_settings(dict(scenery))
            number, known = maps.get(settings.world.map, (len(maps), None))
            world = environment_of(settings, known)
            maps[settings.world.map] = number, world
            if world.grid and not known:
                yield f'<g id="map{number}">{self._map(world.grid)}</g>'
            yield f'<g id="{name}">' + f'<use href="#map{number}"/>' * bool(world.grid)
            yield from (self._shape(zone.shape, _ZONE) for zone in world.zones.values())
            yield from (self._shape(shape, _OBSTACLE) for shape in world.obstacles.values())
            yield '<use href="#path"/>' * bool(self._path) + '</g>'

    def _placed(self, x: float, y: float, yaw: float) -> str:
        place = complex(x, y) - self._origin
        return f'translate({place.real:.3f} {place.imag:.3f})rotate({math.degrees(yaw):.4f})'

    def _shape(self, shape: Shape, style: str) -> str:
        if not isinstance(shape, Box):
            placed = self._placed(shape.x, shape.y, 0.0)
            return f'<circle r="{shape.radius:g}" transform="{placed}" {style}/>'
        return (
            f'<rect x="{-shape.length / 2:g}" y="{-shape.width / 2:g}" width="{shape.length:g}" '
            f'height="{shape.width:g}" transform="{self._placed(*shape[:3])}" {style}/>'
        )

    def _map(self, grid: GridMap) -> str:
        walls = grid.cells == OCCUPIED
        rows, columns = (np.flatnonzero(walls.any(axis=axis)) for axis in (1, 0))
        if not rows.size:
            return ''
        window = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        kinds = walls[window] * np.uint8(2) + (grid.cells[window] == UNKNOWN)
        # Where several cells share a pixel, a wall among them shows.
        stride = math.ceil(max(kinds.shape) / _MOST_PIXELS)
        for axis in (0, 1):
            kinds = np.maximum.reduceat(kinds, np.arange(0, kinds.shape[axis], stride), axis)
        picture = io.BytesIO()
        Image.fromarray(_GRAYS[kinds]).save(picture, 'png')
        height, width = (stride * size for size in kinds.shape)
        return (
            f'<image x="{columns[0]}" y="{rows[0]}" width="{width}" height="{height}" '
            f'transform="{self._placed(*grid.origin)}scale({grid.resolution:.9g})" '
            f'href="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"/>'
        )
