"""Checking a drive or a task against the walls and obstacles of its world."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.analysis.clearance import least_clearance, min_clearance
from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.arrays import Array, Numbers, concatenated_ranges
from vehicle_sim.environment.environment import Environment, Solid
from vehicle_sim.environment.moves import STANDING_SPEED, STANDING_YAW_RATE
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Box
from vehicle_sim.environment.walls import Walls
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.task import Task
from vehicle_sim.formats.map_files import UNKNOWN
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.world import OBSTACLES, shapes_in
from vehicle_sim.simulation.history import environments_of, moving_gaps

# Between the rows of a log, the outline is checked each time that it has moved by this share of
# the track width, and no more than so many times.
_SWEEP_STEP_SHARE, _MAX_SWEEP_STEPS = 1 / 8, 200
# Rows that are this many times as far apart as usual have a gap between them. Where the vehicle
# drove in a gap is unknown.
_GAP_FACTOR = 5
# In meters: a line that comes this near to a wall touches it, and walls are sought this far away.
_TOUCH, _SEARCH_RADIUS = 1e-3, 2.0


def has_solids(config: Config | None) -> bool:
    """Whether this config starts with a map, or with obstacles that stand still."""
    return bool(config and config.world.map) or not all(_moves_by_obstacle(config).values())


def has_routes(config: Config | None) -> bool:
    """Whether this config starts with obstacles that move."""
    return any(_moves_by_obstacle(config).values())


def least_moving_gap(motion: Motion) -> Numbers:
    """The least distance to an obstacle with a route, in meters, while the vehicle moves.

    It is not finite if there is none. Only a run tells where such obstacles were.
    """
    run = motion.run
    if run is None or not (has_routes(motion.config) or (motion.config and run.events)):
        return math.nan
    gaps = np.reshape([moving_gaps(each) for each in run.vehicles()], motion.x.shape)
    drives = np.abs(motion.speed) >= STANDING_SPEED
    turns = np.abs(motion.yaw_rate) >= STANDING_YAW_RATE
    return gaps.min(axis=-1, where=drives | turns, initial=math.inf)


def is_moving_obstacle(solid: Solid, config: Config | None) -> bool:
    """Whether something that was touched is an obstacle with a route."""
    return solid.kind == 'obstacle' and _moves_by_obstacle(config).get(solid.name, False)


def least_gap(motion: Motion) -> Numbers:
    """The least distance from the outline to a wall or an obstacle, in meters.

    It is not finite where there is nothing to hit, or where a log lacks the outline's pose.
    """
    config, run = motion.config, motion.run
    if config is None or not (has_solids(config) or (run and run.events)):
        return math.nan
    if run and not motion.is_recorded:
        return np.reshape([min_clearance(each) for each in run.vehicles()], motion.x.shape[:-1])
    model, least = make_model(config), math.inf
    own = run.own_states if run else dict.fromkeys(model.own_states(), motion.x * math.nan)
    # Only some of a model's own states move its outline, as a trailer's angle does.
    if not motion.has_yaw or not _outline_is_known(model, own):
        return math.nan
    for rows, environment in environments_of(run) if run else [(np.s_[:], environment_of(config))]:
        states = _swept_states(motion, own, rows, model)
        least = least_clearance(environment, model, states, least)
    return least


def check_task_fits_map(task: Task, config: Config) -> None:
    """Read the config's map, and raise a UserError if the path or a goal is off it or in a wall.

    Obstacles do not count, since a controller may be meant to steer around them.
    """
    bare_map = Environment(environment_of(config))
    if (walls := bare_map.walls) is None:
        return
    advice = f'the map {config.world.map}; are the two in the same frame?'
    if task.path:
        points = task.path.corners
        is_in_image, is_known = _is_mapped(walls, points)
        if not (is_in_image.all() and is_known.any()):
            place = _as_text(points[is_in_image.argmin()])
            raise UserError(f'at {place}, the path is off {advice}')
        if place := _first_touch(bare_map, task.path):
            raise UserError(f'at {place}, the path runs through a wall of {advice}')
    _, starts_known = _is_mapped(walls, complex(config.initial.x, config.initial.y))
    for number, goal in enumerate(task.goals, 1):
        point = complex(goal.x, goal.y)
        which = f'goal {number}, at {_as_text(point)},'
        is_in_image, is_known = _is_mapped(walls, point)
        if not is_in_image:
            raise UserError(f'{which} is off {advice}')
        if _gap_at(bare_map, point) < _TOUCH:
            raise UserError(f'{which} is inside a wall of {advice}')
        # Mapping never sees the inside of a thick wall, or what lies beyond the outer walls.
        if starts_known and not is_known:
            raise UserError(f'{which} is inside a wall, or off the known part of {advice}')


def why_log_misfits_world(motion: Motion, knows_outline: bool) -> str:
    """Why a recorded drive cannot have happened in the given world, or '' if it can.

    If its outline is known, that has been checked against the walls, so its line is not.
    """
    if motion.config is None or not has_solids(motion.config):
        return ''
    environment = environment_of(motion.config)
    # A drive may leave the map through an open door, but must be on it at some time.
    if environment.walls and not _is_mapped(environment.walls, motion.position)[1].any():
        return 'the whole drive lies off the map; are the two in the same frame?'
    if knows_outline:
        return ''
    for stretch in _logged_stretches(motion):
        if place := _first_touch(environment, stretch):
            return f'at {place}, the drive runs through a wall or an obstacle of the given world'
    return ''


def _moves_by_obstacle(config: Config | None) -> dict[str, bool]:
    obstacles = shapes_in(config.given, OBSTACLES) if config else {}
    return {name: len(values.get('route', ())) > 0 for name, values in obstacles.items()}


def _outline_is_known(model: Model, own_states: dict[str, Array]) -> bool:
    first = model.state_type(**{name: values[0] for name, values in own_states.items()})
    values: list[Numbers] = [shape.x + shape.yaw for shape in outlines_of(model, first)]
    return bool(np.isfinite(values).all())


def _swept_states(motion: Motion, own: dict[str, Array], rows: slice, model: Model) -> State:
    """These rows and poses between them, so that no wall fits between two outlines."""
    position, yaw = motion.position[rows], motion.yaw[rows]
    moves, turns = np.diff(position, append=position[-1]), np.diff(yaw, append=yaw[-1])
    width = model.config.vehicle.track_width
    steps = np.ceil((np.abs(moves) / width + np.abs(turns)) / _SWEEP_STEP_SHARE)
    steps = np.where(_starts_gap(motion)[rows], 1, np.clip(steps, 1, _MAX_SWEEP_STEPS)).astype(int)
    row = np.arange(len(steps)).repeat(steps)
    share = concatenated_ranges(np.zeros_like(steps), steps) / steps[row]
    # The way between two rows is an arc, since a chord would cut the inside of a bend.
    half_turn = np.clip(turns[row], -math.pi, math.pi) / 2
    chord_share = share * np.sinc(share * half_turn / math.pi) / np.sinc(half_turn / math.pi)
    swept = position[row] + moves[row] * chord_share * np.exp(1j * half_turn * (share - 1))
    between = {n: np.interp(row + share, np.arange(len(steps)), v[rows]) for n, v in own.items()}
    return model.state_type(swept.real, swept.imag, yaw[row] + share * turns[row], **between)


def _starts_gap(motion: Motion) -> NDArray[np.bool_]:
    periods = np.diff(motion.time, append=motion.time[-1])
    return periods > _GAP_FACTOR * np.median(periods)


def _logged_stretches(motion: Motion) -> Iterator[Polyline]:
    points = np.column_stack([motion.x, motion.y])
    for stretch in np.split(points, np.flatnonzero(_starts_gap(motion)) + 1):
        if len(stretch) and np.ptp(stretch, axis=0).max() > _TOUCH:
            yield Polyline(stretch, closed=False)


def _first_touch(environment: Environment, line: Polyline) -> str:
    """Where the line first touches something, as text, or '' if it does not."""
    progress = 0.0
    while progress <= line.length:
        point = complex(line.point_at(np.array(progress)))
        if (gap := _gap_at(environment, point)) < _TOUCH:
            return _as_text(point)
        progress += gap
    return ''


def _gap_at(environment: Environment, point: complex) -> float:
    dot = Box(point.real, point.imag, 0.0, _TOUCH, _TOUCH)
    return environment.clearance([dot], _SEARCH_RADIUS)


def _is_mapped(walls: Walls, points: Numbers) -> tuple[Array, Array]:
    """For each point x + iy, whether it is in the map's image, and whether its cell is known."""
    cells, grid = walls.to_cells(points), walls.grid
    rows, columns = np.floor(cells.imag).astype(int), np.floor(cells.real).astype(int)
    height, width = grid.cells.shape
    is_in_image = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    kinds = grid.cells[rows * is_in_image, columns * is_in_image]
    return is_in_image, is_in_image & (kinds != UNKNOWN)


def _as_text(point: complex) -> str:
    return f'({point.real:.2f}, {point.imag:.2f})'
