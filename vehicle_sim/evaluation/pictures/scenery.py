"""The map, zones, obstacles and path behind a case's picture, which cases can share."""

import base64
import io
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.arrays import Complexes
from vehicle_sim.config.derivation import world_settings
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Circle, Shape
from vehicle_sim.formats.map_files import OCCUPIED, GridMap, coarse_kinds
from vehicle_sim.parameters.schema import Config

_MAX_PATH_POINTS = 2000
# A map's image has at most this many pixels on its longer side, after its empty border is cut off.
_MAX_PIXELS = 1600
# These are the gray levels of free, unknown and occupied cells.
_GRAYS = np.array([255, 240, 40], dtype=np.uint8)


class Scenery(NamedTuple):
    """A world and a path, in a form that is equal for cases which share them.

    Attributes:
        world: The world's parameters, as pairs of a name and a value.
        path: The path's points from `origin`, as SVG lists them. It is '' without a path.
        origin: The path's first point as x + iy, or 0 without a path. Everything is drawn relative
            to it, because browsers round large coordinates.
    """

    world: tuple[tuple[str, object], ...]
    path: str
    origin: complex


class MapImage(NamedTuple):
    """A map as a PNG in base 64, with the cell at its corner and its size in cells."""

    png: str
    column: int
    row: int
    width: int
    height: int
    grid: GridMap


class Scene(NamedTuple):
    """A scenery as the template draws it, in meters from its origin and with y up.

    Attributes:
        map_number: Which of the report's maps it has, or None.
        map_origin: Where that map's corner is.
        shapes: The kind, 'zone', 'obstacle' or 'route', and the SVG path data of each shape.
        path_number: Which of the report's paths it has, or None.
    """

    map_number: int | None
    map_origin: complex
    shapes: tuple[tuple[str, str], ...]
    path_number: int | None


def scenery_of(config: Config | None, path: Polyline | None) -> Scenery:
    """The scenery of a case with this config and this path."""
    given = config.given.items() if config else ()
    world = tuple(sorted((name, value) for name, value in given if name.startswith('world.')))
    if path is None:
        return Scenery(world, '', 0j)
    points = _thinned(path.corners)
    return Scenery(world, _as_svg_points(points - points[0]), complex(points[0]))


class SceneBook:
    """The scenes of a report, in which each map, path and scene is stored only once.

    Attributes:
        scenes: The different scenes, each with its number.
        numbers: The number of each scenery's scene.
        maps: The images that the scenes use.
        paths: The SVG points of the paths that they use, each with its number.
    """

    def __init__(self, sceneries: Iterable[Scenery]) -> None:
        self.scenes: dict[Scene, int] = {}
        self.maps: list[MapImage] = []
        self.paths: dict[str, int] = {}
        self._map_numbers: dict[str, int] = {}
        self.numbers = {
            scenery: self.scenes.setdefault(self._scene_of(scenery), len(self.scenes))
            for scenery in dict.fromkeys(sceneries)
        }

    def _scene_of(self, scenery: Scenery) -> Scene:
        settings = world_settings(dict(scenery.world))
        environment, corner = environment_of(settings), 0j
        if grid := environment.grid:
            corner = complex(*grid.origin[:2]) - scenery.origin
            if settings.world.map not in self._map_numbers:
                self._map_numbers[settings.world.map] = len(self.maps)
                self.maps.append(_image_of(grid))
        shapes = [('zone', zone.shape) for zone in environment.zones.values()]
        shapes += [('obstacle', shape) for shape in environment.obstacles.values()]
        outlines = tuple((kind, _as_svg_path(shape, scenery.origin)) for kind, shape in shapes)
        routes = (each.route.points - scenery.origin for each in environment.routes.values())
        outlines += tuple(('route', f'M{_as_svg_points(_thinned(each))}') for each in routes)
        path = self.paths.setdefault(scenery.path, len(self.paths)) if scenery.path else None
        return Scene(self._map_numbers.get(settings.world.map), corner, outlines, path)


def _as_svg_path(shape: Shape, origin: complex) -> str:
    if not isinstance(shape, Circle):
        return f'M{_as_svg_points(shape.boundary() - origin)}z'
    left, radius = complex(shape.x - shape.radius, shape.y) - origin, shape.radius
    halves = (f'a{radius:g} {radius:g} 0 1 0 {across * radius:g} 0' for across in (2, -2))
    return f'M{left.real:.3f} {left.imag:.3f}{"".join(halves)}'


def _thinned(points: Complexes) -> Complexes:
    count = min(len(points), _MAX_PATH_POINTS)
    return points[np.linspace(0, len(points) - 1, count).round().astype(int)]


def _as_svg_points(points: Complexes) -> str:
    return ' '.join(f'{point.real:.3f} {point.imag:.3f}' for point in points.tolist())


def _image_of(grid: GridMap) -> MapImage:
    walls = grid.cells == OCCUPIED
    rows, columns = (np.flatnonzero(walls.any(axis=axis)).tolist() or [0] for axis in (1, 0))
    cells = grid.cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    stride = math.ceil(max(cells.shape) / _MAX_PIXELS)
    kinds = coarse_kinds(cells, stride)
    picture = io.BytesIO()
    Image.fromarray(_GRAYS[kinds]).save(picture, 'png')
    png = base64.b64encode(picture.getvalue()).decode()
    height, width = (stride * size for size in kinds.shape)
    return MapImage(png, columns[0], rows[0], width, height, grid)
