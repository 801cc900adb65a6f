"""The moving obstacle that a set of parameters describes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array, Complexes
from vehicle_sim.environment.routes import MovingObstacle, Route
from vehicle_sim.environment.shapes import Shape
from vehicle_sim.errors import UserError
from vehicle_sim.files import file_version
from vehicle_sim.formats.closure import count_points_in_lap, is_lap
from vehicle_sim.formats.paths import read_path
from vehicle_sim.parameters.world import MAX_COORDINATE, MAX_SHAPES, MAX_SPEED, OBSTACLES

# In meters: points that are nearer to each other than this count as one.
_SAME_POINT = 1e-6
# In m/s. A file's speeds may fall to zero at a point, but not along a whole segment.
_SLOWEST = 1e-3

Source = str | tuple[float, ...]


def moving_obstacle(name: str, values: Mapping[str, Any], shape: Shape) -> MovingObstacle:
    """Make an obstacle from its values by field, which include a route.

    Raises:
        UserError: The route's file cannot be read, or the route has no length or no speed.
    """
    source, speed = values['route'], values.get('speed')
    try:
        version = file_version(source) if isinstance(source, str) else None
        route = _route(source, version, speed is None, values.get('repeat', ''))
    except UserError as error:
        raise UserError(f'{OBSTACLES}{name}.route: {error}') from None
    start = values.get('start_time', 0.0), values.get('start_distance', 0.0)
    return MovingObstacle(shape, route, 1.0 if speed is None else speed, *start)


# Each change of any obstacle makes a new environment, which must not read the files again.
@lru_cache(maxsize=MAX_SHAPES)
def _route(source: Source, version: object, uses_speeds: bool, repeat: str) -> Route:
    points, speeds = _corners(source)
    if uses_speeds and speeds is None:
        raise UserError("it has no speeds; set the obstacle's speed, in m/s")
    is_closed = is_lap(points)
    repeat = repeat or ('loop' if is_closed else 'once')
    order = np.arange(count_points_in_lap(points) if is_closed else len(points))
    if is_closed or repeat == 'loop':
        order = np.append(order, 0)
    if repeat == 'shuttle':
        order = np.append(order, order[-2::-1])
    if speeds is None or not uses_speeds:
        return Route(points[order], None, repeat != 'once')
    # A race line's speeds are negative where it reverses.
    at_corners = np.abs(speeds[order])
    means = (at_corners[:-1] + at_corners[1:]) / 2
    is_possible = (means >= _SLOWEST) & (means <= MAX_SPEED)
    if not is_possible.all():
        place, speed = points[order][is_possible.argmin()], means[is_possible.argmin()]
        raise UserError(
            f'the speed after ({place.real:g}, {place.imag:g}) is {speed:g} m/s; mend the file, '
            "or set the obstacle's speed"
        )
    return Route(points[order], means, repeat != 'once')


def _corners(source: Source) -> tuple[Complexes, Array | None]:
    """A route's points without those that repeat the one before, and their speeds if known."""
    rows, speeds = (
        read_path(source) if isinstance(source, str) else (np.reshape(source, (-1, 2)), None)
    )
    if np.abs(rows).max() > MAX_COORDINATE:
        raise UserError(f'its points must be within {MAX_COORDINATE:g} m of the origin')
    points = rows[:, 0] + 1j * rows[:, 1]
    kept = np.flatnonzero(np.abs(np.diff(points, prepend=np.inf)) > _SAME_POINT)
    if len(kept) < 2:
        raise UserError('it needs two different points')
    return points[kept], None if speeds is None else speeds[kept]
