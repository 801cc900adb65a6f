"""The parameters of the world. Obstacles and zones go by names of the user's."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.parameters.declaration import Parameter, declarations, declare
from vehicle_sim.parameters.lidars import LIDARS, is_lidar_key, split_lidar_key

MAX_SHAPES = 5000
# In meters and m/s.
MAX_COORDINATE, MAX_SPEED = 1e8, 1000.0
OBSTACLES, ZONES = 'world.obstacles.', 'world.zones.'
SHAPE_GROUPS = OBSTACLES, ZONES
SHAPE_NAME = re.compile(r'[\w-]+')

_shared = partial(declare, per_vehicle=False, batch=False)
_movable = partial(_shared, live=True)
_size = partial(_movable, None, unit='m', low=0.001, high=1e6, derived='required')


@dataclass(frozen=True)
class WorldSettings:
    """`world.*`: the map, and what a collision does."""

    map: str = _shared(
        '',
        "A map's YAML file, relative to the parameter file, or a shipped map's name.",
        pattern=r'[^\0\n]*',
        pattern_in_words="a map's file or name",
    )
    collisions: str = _shared(
        'stop',
        'Stop a vehicle in contact, or only tell. Setting it lets vehicles collide in an empty '
        'world too.',
        choices=('stop', 'report'),
    )


@dataclass(frozen=True)
class ShapeSettings:
    """The place and the size of an obstacle or a zone."""

    shape: str = _movable(
        'box',
        '`none` takes it away until it is given a shape again.',
        choices=('box', 'circle', 'none'),
        derived='`circle` if it has a radius, else `box`',
    )
    x: float = _movable(0.0, 'Of its center, in map.', 'm', -1e8, 1e8)
    y: float = _movable(0.0, 'Of its center, in map.', 'm', -1e8, 1e8)
    yaw: float = _movable(0.0, "Of a box's length.", 'rad', -1e6, 1e6)
    length: float = _size('Of a box.')
    width: float = _size('Of a box.')
    radius: float = _size('Of a circle.')


def _route(given: Any) -> str | tuple[float, ...]:
    """A file's path, '' for no route, or the x and y of each point in turn."""
    if isinstance(given, str) and given.lstrip().startswith('['):
        given = [float(number) for number in re.findall(r'[^][,\s]+', given)]
    if isinstance(given, str | os.PathLike):
        if '\0' in (path := os.fspath(given)):
            raise ValueError(given)
        return path
    numbers = np.array(given, dtype=float)
    if not numbers.size:
        return ''
    points = numbers if numbers.ndim == 2 else numbers.reshape(len(numbers) // 2, 2)
    if points.shape[1] != 2 or len(points) < 2 or not (abs(points) <= MAX_COORDINATE).all():
        raise ValueError(given)
    return tuple(points.ravel().tolist())


@dataclass(frozen=True)
class ObstacleSettings(ShapeSettings):
    """An obstacle, which moves if it has a route."""

    route: str = _movable(
        '',
        'It moves along this, facing ahead: [x0, y0, x1, y1, ...], or a path file.',
        pattern_in_words="[x0, y0, x1, y1, ...] with two points or more, or a path file's name",
        parse=_route,
    )
    speed: float = _movable(None, 'Along its route.', 'm/s', 0, MAX_SPEED, derived="the file's")
    start_time: float = _movable(0.0, "It stands at the route's start until then.", 's', 0, 1e9)
    start_distance: float = _movable(
        0.0, 'It also waits until a vehicle has been this near; 0 is off.', 'm', 0, 1e6
    )
    repeat: str = _movable(
        'once',
        'What it does at the end of its route: stand, start over, or go back and forth.',
        choices=('once', 'loop', 'shuttle'),
        derived='`loop` on a closed route, else `once`',
    )


@dataclass(frozen=True)
class ZoneSettings(ShapeSettings):
    """`world.zones.NAME.*`: a patch of ground with another friction."""

    friction: float = _movable(
        None,
        'Multiplies road_friction under each axle in the zone.',
        '',
        0,
        10,
        derived='required',
    )


SHAPE_PARAMETERS = {
    OBSTACLES: dict(declarations(ObstacleSettings)),
    ZONES: dict(declarations(ZoneSettings)),
}
_REQUIRED = {'box': ('length', 'width'), 'circle': ('radius',), 'none': ()}
_OF_ROUTES = 'speed', 'start_time', 'start_distance', 'repeat'


def is_shape_key(key: str) -> bool:
    """Whether a key lies in `world.obstacles` or `world.zones`."""
    return f'{key}.'.lower().startswith(SHAPE_GROUPS)


def split_shape_key(key: str) -> tuple[str, str, str]:
    """Its group, the shape's name as it was typed, and the field, which may be empty."""
    group = OBSTACLES if f'{key}.'.lower().startswith(OBSTACLES) else ZONES
    name, _, field = key[len(group) :].partition('.')
    return group, name, field.lower()


def as_held(key: str) -> str:
    """A parameter's name in lower case, but for the name of an obstacle, a zone or a lidar."""
    if is_lidar_key(key):
        return '{}{}.{}'.format(LIDARS, *split_lidar_key(key))
    if not is_shape_key(key):
        return key.lower()
    return '{}{}.{}'.format(*split_shape_key(key)).removesuffix('.')


def shape_parameter(key: str) -> Parameter:
    """Return the declaration of an obstacle's or a zone's key, or raise a UserError."""
    group, name, field = split_shape_key(key)
    fields = SHAPE_PARAMETERS[group]
    if not (field and SHAPE_NAME.fullmatch(name)):
        raise UserError(
            f'{key} is not a parameter; write {group}NAME.x and so on, with a name of letters, '
            'digits, _ and -'
        )
    if field not in fields:
        hint = suggestion(field, fields) or f'; there are {", ".join(fields)}'
        raise UserError(f'{key} is not a parameter{hint}')
    return fields[field]


def shapes_in(given: Mapping[str, Any], group: str) -> dict[str, dict[str, Any]]:
    """The values of each obstacle or zone that is there, by name and field."""
    found: dict[str, dict[str, Any]] = {}
    for key, value in given.items():
        if key.startswith(group):
            name, _, field = key[len(group) :].partition('.')
            found.setdefault(name, {'x': 0.0, 'y': 0.0, 'yaw': 0.0})[field] = value
    if len(found) > MAX_SHAPES:
        raise UserError(f'{group[:-1]} has {len(found):,} names; the limit is {MAX_SHAPES:,}')
    for name, values in found.items():
        shape = values.setdefault('shape', 'circle' if 'radius' in values else 'box')
        required = _REQUIRED[shape] + (('friction',) if group == ZONES and shape != 'none' else ())
        if missing := [field for field in required if field not in values]:
            raise UserError(f'{group}{name} is a {shape}, and needs its {" and ".join(missing)}')
        if 'route' not in values and (idle := [field for field in _OF_ROUTES if field in values]):
            raise UserError(f'{group}{name}.{idle[0]} makes no difference without a route')
    return {name: values for name, values in found.items() if values['shape'] != 'none'}


def check_shapes(given: Mapping[str, Any]) -> None:
    """Raise a UserError if an obstacle or a zone lacks a value that it needs."""
    for group in SHAPE_GROUPS:
        shapes_in(given, group)
