"""Slow and plain ways to the answers that vehicle_sim.environment gives quickly."""

import math

import numpy as np

from vehicle_sim.environment.shapes import Box, Circle
from vehicle_sim.formats.map_files import GridMap


def random_grid(rng, size=40, share=0.03):
    rows, columns = rng.integers(1, size, 2)
    cells = rng.choice([0, -1, 50], (rows, columns))
    cells[rng.random((rows, columns)) < share] = 100
    for _ in range(rng.integers(6)):
        row, column, height, width = rng.integers([rows, columns, rows, columns])
        inner = cells[row + 1 : row + height, column + 1 : column + width].copy()
        cells[row : row + height + 1, column : column + width + 1] = 100
        cells[row + 1 : row + height, column + 1 : column + width] = inner
    origin = (*rng.uniform(-20, 20, 2), rng.choice([0, rng.uniform(-4, 4)]))
    return GridMap(cells.astype(np.int8), rng.uniform(0.03, 0.2), origin)


def on_grid(grid, column, row):
    x, y, yaw = grid.origin
    point = complex(x, y) + complex(column, row) * grid.resolution * np.exp(1j * yaw)
    return float(point.real), float(point.imag)


def walk(grid, x, y, angle, reach):
    """The distance along a ray to the first wall, cell by cell."""
    start = complex(x - grid.origin[0], y - grid.origin[1]) * np.exp(-1j * grid.origin[2])
    x, y, angle = (
        start.real / grid.resolution,
        start.imag / grid.resolution,
        angle - grid.origin[2],
    )
    dx, dy = math.cos(angle), math.sin(angle)
    column, row, distance = math.floor(x), math.floor(y), 0.0
    rows, columns = grid.cells.shape
    while distance * grid.resolution <= reach:
        if 0 <= row < rows and 0 <= column < columns and grid.cells[row, column] == 100:
            return distance * grid.resolution
        to_column = (column + (dx > 0) - x) / dx if dx else math.inf
        to_row = (row + (dy > 0) - y) / dy if dy else math.inf
        distance = min(to_column, to_row)
        if to_column < to_row:
            column += 1 if dx > 0 else -1
        else:
            row += 1 if dy > 0 else -1
    return math.inf


def signed_distance(shape, points):
    """From points (x + iy) to a shape; negative inside it."""
    offsets = points - complex(shape.x, shape.y)
    if isinstance(shape, Circle):
        return abs(offsets) - shape.radius
    local = offsets * np.exp(-1j * shape.yaw)
    x, y = abs(local.real) - shape.length / 2, abs(local.imag) - shape.width / 2
    return np.hypot(x.clip(0), y.clip(0)) + np.minimum(np.maximum(x, y), 0)


def wall_boxes(grid):
    size = grid.resolution
    return [
        Box(*on_grid(grid, column + 0.5, row + 0.5), grid.origin[2], size, size)
        for row, column in np.argwhere(grid.cells == 100)
    ]


def distance_between(box, shapes):
    """From a box to the nearest shape, as the widest gap along any of many axes."""
    if not shapes:
        return math.inf
    return min(_widest_gap(box, shape) for shape in shapes)


def _widest_gap(box, shape):
    if isinstance(shape, Circle):
        return signed_distance(box, np.array(complex(shape.x, shape.y))) - shape.radius
    ours, theirs = box.boundary(), shape.boundary()
    # The shortest way is across a side or from corner to corner.
    sides = np.exp(1j * np.add.outer([box.yaw, shape.yaw], np.arange(4) * math.pi / 2))
    axes = np.append(sides, np.exp(1j * np.angle(theirs[:, None] - ours)))[:, None]
    return ((theirs / axes).real.min(1) - (ours / axes).real.max(1)).max()


def random_shape(rng, x=0.0, y=0.0, spread=3.0):
    x, y = rng.uniform(-spread, spread, 2) + np.array([x, y])
    if rng.random() < 0.5:
        return Circle(x, y, rng.uniform(0.01, 0.8))
    return Box(x, y, rng.uniform(-4, 4), *rng.uniform(0.01, 1.5, 2))
