"""A race track as a center line with widths, as TUM's and f1tenth_racetracks' files have it."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.formats.closure import is_lap
from vehicle_sim.formats.paths import has_columns, read_point_table, si_column

TRACK_SUFFIXES = ('.csv', '.tsv', '.txt')
MAX_TRACK_POINTS = 100_000

# A track is drawn with this many cells across its usual width, unless that makes too many in all.
_CELLS_ACROSS = 50
_MOST_CELLS = 25_000_000
# With fewer cells across its narrowest place, the walls would not be where the file has them.
_FEWEST_CELLS_ACROSS = 8
_MOST_CELLS_ALONG = 5_000_000
_MARGIN_CELLS = 4


class Track(NamedTuple):
    """A center line, with no point repeated.

    Attributes:
        points: As x + iy, in m.
        right: From each point to the right edge, in m.
        left: From each point to the left edge, in m.
    """

    points: NDArray[np.complex128]
    right: Array
    left: Array


class TrackSurface(NamedTuple):
    """A track on a grid.

    Attributes:
        is_on_track: By row and column, with row 0 at the bottom.
        resolution: The side of a cell, in m.
        origin: The grid's bottom left corner, as x + iy in m.
    """

    is_on_track: NDArray[np.bool_]
    resolution: float
    origin: complex


def is_track_file(path: Path) -> bool:
    """Whether a map's file is a table, and not a YAML file that names an image."""
    return path.suffix.lower() in TRACK_SUFFIXES


def read_track(path: Path) -> Track:
    """Read a table of x, y, the width to the right and the width to the left.

    Without a header, the columns must be just those four, in that order.

    Raises:
        UserError: It is no such table.
    """
    table, quantities = read_point_table(path, MAX_TRACK_POINTS), ('x', 'y', 'right', 'left')
    if has_columns(table, *quantities):
        x, y, right, left = (si_column(table, each) for each in quantities)
    elif len(table.names) == 4 and not has_columns(table, 'x', 'y'):
        x, y, right, left = map(table.column, table.names)
    else:
        raise UserError(
            f'{path} has no track widths; as a map it needs the columns x_m, y_m, '
            'w_tr_right_m and w_tr_left_m'
        )
    if (is_wrong := (right < 0) | (left < 0) | (right + left == 0)).any():
        raise UserError(f'{table.place(is_wrong.argmax())}: the widths must be positive')
    points = x + 1j * y
    is_new = np.append(True, np.diff(points) != 0)
    if is_new.sum() < 2:
        raise UserError(f'{path} has fewer than two different points')
    return Track(points[is_new], right[is_new], left[is_new])


def draw_track(track: Track) -> TrackSurface:
    """Mark the cells between a track's edges.

    An open track runs on at both ends for its own width, so that a vehicle can start on its first
    point. Where a track crosses itself, both ways are open.

    Raises:
        UserError: The track is too narrow for its size.
    """
    # Imported here, so that a node without a map does not pay for it.
    from PIL import Image, ImageDraw

    points, right, left = _joined(track) if is_lap(track.points) else _extended(track)
    reach, widths = max(right.max(), left.max()), right + left
    low = complex(points.real.min() - reach, points.imag.min() - reach)
    size = complex(points.real.max() + reach, points.imag.max() + reach) - low
    resolution = max(
        float(np.median(widths)) / _CELLS_ACROSS,
        math.sqrt(size.real * size.imag / _MOST_CELLS),
        float(np.abs(np.diff(points)).sum()) / _MOST_CELLS_ALONG,
    )
    if not widths.min() >= _FEWEST_CELLS_ACROSS * resolution:
        raise UserError(
            f'the track is {widths.min():g} m wide at its narrowest, which is too little to draw '
            f'with cells of {resolution:.2g} m; are all its columns in meters?'
        )
    origin = low - _MARGIN_CELLS * resolution * (1 + 1j)
    columns, rows = (math.ceil(s / resolution) + 2 * _MARGIN_CELLS for s in (size.real, size.imag))
    image = Image.new('1', (columns, rows))
    draw = ImageDraw.Draw(image)
    # Pillow also fills most cells that an edge passes through, which adds a quarter of a cell.
    in_cells = (points - origin) / resolution, right / resolution - 0.25, left / resolution - 0.25
    for corners in _quadrilaterals(*in_cells):
        draw.polygon(corners, fill=1)
    return TrackSurface(np.asarray(image), resolution, origin)


def _joined(track: Track) -> Track:
    """With the first two points again at the end, so that the corner at the start is filled."""
    end = -1 if track.points[0] == track.points[-1] else None
    points, right, left = (np.concatenate([column[:end], column[:2]]) for column in track)
    return Track(points, right, left)


def _extended(track: Track) -> Track:
    ends, inner = track.points[[0, -1]], track.points[[1, -2]]
    widths = (track.right + track.left)[[0, -1]]
    before, after = ends + (ends - inner) / np.abs(ends - inner) * widths
    right, left = (np.pad(column, 1, mode='edge') for column in (track.right, track.left))
    return Track(np.concatenate([[before], track.points, [after]]), right, left)


def _quadrilaterals(points: NDArray[np.complex128], right: Array, left: Array) -> list[Any]:
    """Four corners, as x, y, x, y..., for each segment and for the gaps beside each joint."""
    normals = 1j * np.diff(points) / np.abs(np.diff(points))
    start_left, start_right = points[:-1] + left[:-1] * normals, points[:-1] - right[:-1] * normals
    end_left, end_right = points[1:] + left[1:] * normals, points[1:] - right[1:] * normals
    segments = np.column_stack([start_left, end_left, end_right, start_right])
    joints = np.column_stack([end_left[:-1], start_left[1:], end_right[:-1], start_right[1:]])
    return np.floor(np.concatenate([segments, joints]).view(float)).tolist()
