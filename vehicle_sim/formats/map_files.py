"""Map files: a YAML file that names an image, as Nav2's map_server reads it, or a track."""

import math
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import yaml
from numpy.typing import NDArray

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.track_files import draw_track, is_track_file, read_track

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 150_000_000
MAX_YAML_BYTES = 100_000
MIN_RESOLUTION, MAX_RESOLUTION = 1e-4, 1e3
MAX_ORIGIN = 1e8
MODES = ('trinary', 'scale', 'raw')

_BOOLEANS = {
    **dict.fromkeys(('y', 'yes', 'true', 'on'), True),
    **dict.fromkeys(('n', 'no', 'false', 'off'), False),
}
# Pixels are converted a band of rows at a time, so that a large map needs little extra memory.
_PIXELS_PER_BAND = 1 << 18
_MOST_CHECKED_BYTES = 30_000_000
_TRACK_WALL_CELLS = 2
_T = TypeVar('_T')


@dataclass(frozen=True, eq=False)
class GridMap:
    """The content of an OccupancyGrid.

    Attributes:
        cells: By row and column, from the bottom up. `FREE` to `OCCUPIED`, or `UNKNOWN`.
        resolution: The side of a cell, in m.
        origin: The x and y of the bottom left corner in m, and the grid's yaw about it.
    """

    cells: NDArray[np.int8]
    resolution: float
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)


def read_map(source: PathLike) -> GridMap:
    """Read a map's YAML file and its image, or a track's center line with widths.

    Raises:
        UserError: A file is missing or wrong, or the map is too large.
    """
    path = user_path(source)
    if is_track_file(path):
        return _track_map(path)
    try:
        keys = _read_keys(path)
        image = _image(path, keys)
        resolution = _value(
            keys,
            'resolution',
            lambda text: _number(text, MIN_RESOLUTION, MAX_RESOLUTION),
            f'a number from {MIN_RESOLUTION:g} to {MAX_RESOLUTION:g} m per cell',
        )
        origin = _value(keys, 'origin', _pose, 'three numbers, as in [x, y, yaw]')
        occupancy, keeps_translucent = _occupancy_by_gray(keys)
        cells = _read_cells(image, occupancy, keeps_translucent)
    except UserError as error:
        raise UserError(f'map {path}: {error}') from None
    return GridMap(cells, resolution, origin)


def coarse_kinds(cells: NDArray[np.int8], stride: int) -> NDArray[np.uint8]:
    """Return a pixel for each square of `stride` cells: 0 if free, 1 if unknown, 2 for a wall.

    The highest kind in a square wins, so that a thin wall still shows.
    """
    kinds = (cells == OCCUPIED) * np.uint8(2) + (cells == UNKNOWN)
    for axis in (0, 1):
        kinds = np.maximum.reduceat(kinds, np.arange(0, kinds.shape[axis], stride), axis)
    return kinds


def image_of(path: Path) -> Path | None:
    """Return the image that a map's YAML file names, or None if there is no such name."""
    with suppress(UserError, ValueError):
        return _image(path, _read_keys(path))
    return None


def fingerprint(path: Path) -> tuple[str, int] | None:
    """Return a value that changes when the map does, or None if it cannot be checked quickly."""
    with suppress(UserError, OSError, ValueError):
        keys = {} if is_track_file(path) else _read_keys(path)
        image = _image(path, keys) if keys else path
        if image.is_file() and image.stat().st_size <= _MOST_CHECKED_BYTES:
            return repr(keys), zlib.crc32(image.read_bytes())
    return None


def _track_map(path: Path) -> GridMap:
    """The track is free, a thin wall runs around it, and all else is unknown."""
    track = read_track(path)
    try:
        is_free, resolution, origin = draw_track(track)
    except UserError as error:
        raise UserError(f'map {path}: {error}') from None
    near = is_free.copy()
    for _ in range(_TRACK_WALL_CELLS):
        for view in (near, near.T):
            view[1:] |= np.copy(view[:-1])
            view[:-1] |= np.copy(view[1:])
    cells = np.full(is_free.shape, UNKNOWN, np.int8)
    cells[near] = OCCUPIED
    cells[is_free] = FREE
    cells.flags.writeable = False
    return GridMap(cells, resolution, (origin.real, origin.imag, 0.0))


def _image(path: Path, keys: dict[str, Any]) -> Path:
    return path.parent / _value(keys, 'image', _file_name, "an image file's name")


def _read_keys(path: Path) -> dict[str, Any]:
    """The top-level values as text or lists of text, since Nav2 converts each by its key."""
    try:
        with path.open('rb') as file:
            content = file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise UserError(error.strerror) from None
    if len(content) > MAX_YAML_BYTES or path.suffix.lower() in ('.pgm', '.png', '.bmp'):
        raise UserError("this is no map's YAML file; give the file that names the image")
    try:
        # Nav2 takes a tab for a space, and reads only the first document.
        root = next(yaml.compose_all(content.replace(b'\t', b' '), yaml.BaseLoader), None)
    except RecursionError:
        raise UserError('its values are nested too deeply') from None
    except yaml.YAMLError as error:
        mark = getattr(error, 'problem_mark', None)
        place = f' at line {mark.line + 1}' if mark else ''
        problem = getattr(error, 'problem', 'not text')
        raise UserError(f'not valid YAML{place}: {problem}') from None
    if not isinstance(root, yaml.MappingNode):
        raise UserError('it has no keys, such as image and resolution')
    # Of repeated keys, Nav2 takes the first.
    return {_text(key): _content(value) for key, value in reversed(root.value)}


def _text(node: yaml.Node) -> str:
    return node.value if isinstance(node, yaml.ScalarNode) else '...'


def _content(node: yaml.Node) -> str | list[str]:
    return list(map(_text, node.value)) if isinstance(node, yaml.SequenceNode) else _text(node)


def _value(keys: dict[str, Any], key: str, convert: Callable[[Any], _T], allowed: str) -> _T:
    if key not in keys:
        raise UserError(f'the key {key} is missing; it must be {allowed}')
    try:
        return convert(keys[key])
    except (AttributeError, TypeError, ValueError):
        raise UserError(f'{key} is {keys[key]!r:.60}; it must be {allowed}') from None


def _file_name(text: str) -> str:
    if not text.strip():
        raise ValueError(text)
    return text


def _number(text: str, low: float = -MAX_ORIGIN, high: float = MAX_ORIGIN) -> float:
    if not low <= float(text) <= high:
        raise ValueError(text)
    return float(text)


def _pose(texts: list[str]) -> tuple[float, float, float]:
    x, y, yaw = map(_number, texts if isinstance(texts, list) else ())
    return x, y, yaw


def _flag(text: str) -> bool:
    return _BOOLEANS[text.lower()] if text.lower() in _BOOLEANS else bool(int(text))


def _occupancy_by_gray(keys: dict[str, Any]) -> tuple[NDArray[np.int8], bool]:
    """The cell that each of the 256 grays stands for, and whether transparency is ignored."""
    free = _value(keys, 'free_thresh', _number, 'a number, such as 0.196')
    occupied = _value(keys, 'occupied_thresh', _number, 'a number, such as 0.65')
    negate = _value(keys, 'negate', _flag, '0, 1, true or false')
    mode = _value(
        {'mode': MODES[0], **keys},
        'mode',
        lambda text: MODES[MODES.index(text.lower())],
        f'one of {", ".join(MODES)}',
    )
    grays = np.arange(256)
    if mode == 'raw':
        return np.where(grays <= OCCUPIED, grays, UNKNOWN).astype(np.int8), True
    # In single precision, as in Nav2: it decides a gray that lies on a threshold.
    single = np.float32
    brightness = grays.astype(single) / single(255)
    shares = brightness if negate else single(1) - brightness

    def cell(share: np.float32) -> int:
        if share <= single(free):
            return FREE
        if share >= single(occupied):
            return OCCUPIED
        if mode == 'trinary':
            return UNKNOWN
        percent = (share - single(free)) / single(occupied - free) * single(100)
        return math.floor(float(percent) + 0.5)

    return np.array([cell(share) for share in shares], np.int8), False


def _read_cells(
    path: Path, occupancy: NDArray[np.int8], keeps_translucent: bool
) -> NDArray[np.int8]:
    # Imported here, so that a node without a map does not pay for it.
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore', Image.DecompressionBombWarning)
            with Image.open(path) as image:
                width, height = image.size
                if width * height > MAX_CELLS:
                    raise Image.DecompressionBombError
                cells = np.empty((height, width), np.int8)
                rows = max(1, _PIXELS_PER_BAND // width)
                for top in range(0, height, rows):
                    gray, opaque = _gray(image.crop((0, top, width, min(top + rows, height))))
                    band = cells[::-1][top : top + rows]
                    band[:] = occupancy[gray]
                    if opaque is not None and not keeps_translucent:
                        band[~opaque] = UNKNOWN
    except Image.DecompressionBombError:
        raise UserError(
            f'the image {path} has more than the limit of {MAX_CELLS:,} cells'
        ) from None
    except UnidentifiedImageError:
        raise UserError(f'{path} is not an image; save it as PNG or binary PGM') from None
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, 'strerror', None) or f'it is damaged or cut short ({error})'
        raise UserError(f'cannot read the image {path}: {reason}') from None
    cells.flags.writeable = False
    return cells


def _gray(image: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Each pixel's 8-bit gray, rounded as by Nav2's GraphicsMagick, and whether it is opaque."""
    transparent = image.info.get('transparency')
    if image.mode.startswith('I'):
        deep = np.asarray(image)
        return deep.clip(0, 65535) // 257, None if transparent is None else deep != transparent
    if image.mode == 'L' and transparent is None:
        return np.asarray(image), None
    red, green, blue, alpha = np.moveaxis(np.asarray(image.convert('RGBA'), np.int32), 2, 0)
    luma = ((299 * red + 587 * green + 114 * blue) * 257 + 500) // 1000
    return luma // 257, alpha == 255
