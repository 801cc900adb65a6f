"""Draw the shipped maps. As a program: draw_maps.py [FOLDER], by default into maps/."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

RESOLUTION = 0.05
# The grays that Nav2's map saver writes.
WALL, FREE, UNKNOWN = 0, 254, 205

TRACK_WIDTH = 2.4
BARRIER = 0.15
CENTER_LINE_SPACING = 0.2
# The center line is a closed spline through these points. It passes (0, 0) along +x.
TRACK_POINTS = [
    (0, 0), (2, 0), (4, 0), (6, 0), (9, 0.2), (12, 1.5), (13.2, 4.5), (12.5, 8), (10.5, 11),
    (7.8, 11.8), (5.8, 10), (5, 7.2), (3, 5.4), (0.3, 5.8), (-1.5, 8), (-3.5, 10.8), (-6.5, 11.6),
    (-9.5, 10), (-10.8, 6.5), (-10.5, 3), (-8.7, 0.7), (-6, 0), (-4, 0), (-2, 0),
]  # fmt: skip

# Rectangles are (left, bottom, right, top), and pillars are (x, y, radius).
OFFICE_FLOOR = (-4.0, -3.5, 8.0, 5.5)
OFFICE_WALL = 0.15
OFFICE_BLOCKS = [
    # The wall to the two northern rooms, with a door to each, and the wall between them.
    (-4.0, 1.9, -2.2, 2.0), (-0.8, 1.9, 3.6, 2.0), (5.0, 1.9, 8.0, 2.0), (1.9, 2.0, 2.0, 3.2),
    (1.9, 4.6, 2.0, 5.5),
    # Desks, shelves and a counter.
    (-4.0, 4.7, -2.0, 5.5), (-0.6, 5.1, 1.0, 5.5), (6.0, 3.2, 6.8, 4.4), (7.6, -1.0, 8.0, 1.0),
    (-4.0, -3.5, -3.2, -1.9), (0.0, -3.5, 0.1, -1.9), (3.4, -1.6, 5.4, -0.9),
]  # fmt: skip
OFFICE_PILLARS = [(-1.8, -1.6, 0.2), (2.0, -1.6, 0.2), (6.2, 0.6, 0.15), (7.5, -3.0, 0.3)]

Grid = NDArray[np.float64]


def cell_centers(left: float, bottom: float, right: float, top: float) -> tuple[Grid, Grid]:
    """Return the x and y of each cell in a rectangle, with the bottom row first."""
    x, y = np.meshgrid(
        np.arange(left + RESOLUTION / 2, right, RESOLUTION),
        np.arange(bottom + RESOLUTION / 2, top, RESOLUTION),
    )
    return x, y


def save(folder: Path, name: str, grays: NDArray[np.int_], left: float, bottom: float) -> None:
    """Write a map's image and YAML file. `left` and `bottom` are its origin, in m."""
    Image.fromarray(grays[::-1].astype(np.uint8)).save(folder / f'{name}.png', optimize=True)
    (folder / f'{name}.yaml').write_text(
        f'# Drawn by scripts/draw_maps.py.\nimage: {name}.png\nmode: trinary\n'
        f'resolution: {RESOLUTION}\norigin: [{left:.2f}, {bottom:.2f}, 0.0]\nnegate: 0\n'
        'occupied_thresh: 0.65\nfree_thresh: 0.196\n'
    )


def draw_race_track(folder: Path) -> None:
    """Write the race track and its center line."""
    points = np.array([*TRACK_POINTS, TRACK_POINTS[0]], float)
    chords = lengths_along(points)
    fine = CubicSpline(chords, points, bc_type='periodic')(np.linspace(0, chords[-1], 10_000))
    along = lengths_along(fine)
    even = np.linspace(0, along[-1], round(along[-1] / CENTER_LINE_SPACING) + 1)
    line = np.column_stack([np.interp(even, along, column) for column in fine.T]).round(3) + 0.0
    np.savetxt(folder / 'race_track_center_line.csv', line, '%.3f', ',', header='x,y', comments='')

    left, bottom = np.floor(fine.min(axis=0) - TRACK_WIDTH / 2 - 0.5)
    right, top = np.ceil(fine.max(axis=0) + TRACK_WIDTH / 2 + 0.5)
    distances = KDTree(fine).query(np.dstack(cell_centers(left, bottom, right, top)))[0]
    bands = [distances < TRACK_WIDTH / 2, distances < TRACK_WIDTH / 2 + BARRIER]
    save(folder, 'race_track', np.select(bands, [FREE, WALL], UNKNOWN), left, bottom)


def lengths_along(points: Grid) -> Grid:
    """Return the distance along a line to each of its points."""
    return np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())


def draw_office(folder: Path) -> None:
    """Write the office."""
    outward = np.array([-1, -1, 1, 1])
    left, bottom, right, top = OFFICE_FLOOR + 0.5 * outward
    x, y = cell_centers(left, bottom, right, top)

    def inside(left: float, bottom: float, right: float, top: float) -> NDArray[np.bool_]:
        return (x > left) & (x < right) & (y > bottom) & (y < top)

    grays = np.full(x.shape, UNKNOWN)
    grays[inside(*(OFFICE_FLOOR + OFFICE_WALL * outward))] = WALL
    grays[inside(*OFFICE_FLOOR)] = FREE
    for block in OFFICE_BLOCKS:
        grays[inside(*block)] = WALL
    for center_x, center_y, radius in OFFICE_PILLARS:
        grays[np.hypot(x - center_x, y - center_y) < radius] = WALL
    save(folder, 'office', grays, left, bottom)


if __name__ == '__main__':
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / 'maps'
    target.mkdir(exist_ok=True)
    draw_race_track(target)
    draw_office(target)
