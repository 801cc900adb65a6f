"""What a case drives among. It is drawn once for all the cases of a report that share it."""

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
from vehicle_sim.formats.map_files import OCCUPIED, UNKNOWN, GridMap
from vehicle_sim.parameters.schema import Config

_MAX_PATH_POINTS = 2000
# Along a map's longer side, once its empty border is cut off.
_MAX_PIXELS = 1600
# Of free, unknown and occupied cells.
_GRAYS = np.array([255, 240, 40], dtype=np.uint8)


class Scenery(NamedTuple):
    """A world and a path, in a form that is equal for cases which share them.

    Attributes:
        world: The world's parameters, as pairs of a name and a value.
        path: The path's points from `origin`, as SVG lists them. It is '' without a path.
        origin: The place, as x + iy, that it is drawn from. Browsers round large coordinates.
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
        shapes: The kind, 'zone' or 'obstacle', and the SVG points of each shape.
        path: The SVG points of the path.
    """

    map_number: int | None
    map_origin: complex
    shapes: list[tuple[str, str]]
    path: str


def scenery_of(config: Config | None, path: Polyline | None) -> Scenery:
    """The scenery of a case with this config and this path."""
    given = config.given.items() if config else ()
    world = tuple(sorted((name, value) for name, value in given if name.startswith('world.')))
    if path is None:
        return Scenery(world, '', 0j)
    rows = np.linspace(0, len(path) - 1, min(len(path), _MAX_PATH_POINTS)).round().astype(int)
    points = path.points[rows] @ np.array([1, 1j])
    return Scenery(world, _as_svg_points(points - points[0]), complex(points[0]))


def draw_sceneries(sceneries: Iterable[Scenery]) -> tuple[dict[Scenery, Scene], list[MapImage]]:
    """A scene for each different scenery, and the images of the maps that they use."""
    scenes: dict[Scenery, Scene] = {}
    images: list[MapImage] = []
    map_numbers: dict[str, int] = {}
    for scenery in dict.fromkeys(sceneries):
        settings = world_settings(dict(scenery.world))
        environment, corner = environment_of(settings), 0j
        if grid := environment.grid:
            corner = complex(*grid.origin[:2]) - scenery.origin
            if settings.world.map not in map_numbers:
                map_numbers[settings.world.map] = len(images)
                images.append(_image_of(grid))
        shapes = [('zone', zone.shape) for zone in environment.zones.values()]
        shapes += [('obstacle', shape) for shape in environment.obstacles.values()]
        outlines = [(kind, _as_svg_points(s.boundary() - scenery.origin)) for kind, s in shapes]
        scenes[scenery] = Scene(
            map_numbers.get(settings.world.map), corner, outlines, scenery.path
        )
    return scenes, images


def _as_svg_points(points: Complexes) -> str:
    return ' '.join(f'{point.real:.3f} {point.imag:.3f}' for point in points.tolist())


def _image_of(grid: GridMap) -> MapImage:
    walls = grid.cells == OCCUPIED
    rows, columns = (np.flatnonzero(walls.any(axis=axis)).tolist() or [0] for axis in (1, 0))
    window = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    kinds = walls[window] * np.uint8(2) + (grid.cells[window] == UNKNOWN)
    # Where several cells share a pixel, a wall among them shows.
    stride = math.ceil(max(kinds.shape) / _MAX_PIXELS)
    for axis in (0, 1):
        kinds = np.maximum.reduceat(kinds, np.arange(0, kinds.shape[axis], stride), axis)
    picture = io.BytesIO()
    Image.fromarray(_GRAYS[kinds]).save(picture, 'png')
    png = base64.b64encode(picture.getvalue()).decode()
    height, width = (stride * size for size in kinds.shape)
    return MapImage(png, columns[0], rows[0], width, height, grid)
