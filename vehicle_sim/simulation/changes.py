"""Live changes of parameters, at once or as events at set times."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.config.derivation import ON_STEP, with_changes, world_settings
from vehicle_sim.config.keys import checked, find_parameter, is_of_the_world, split_owner
from vehicle_sim.config.loading import Fleet, ignored_parameters
from vehicle_sim.environment.settings import routes_of
from vehicle_sim.errors import UserError
from vehicle_sim.parameters.declaration import Parameter, flatten
from vehicle_sim.parameters.lidars import is_lidar_key, split_lidar_key
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.parameters.world import OBSTACLES, is_shape_key, shapes_in, split_shape_key

# Changes by the simulated time at which they take effect.
Events = Mapping[float, Mapping[str, Any]]

_EVENT_TIME = Parameter(0.0, '', 's', 0, 1e12, batch=False)


class Event(NamedTuple):
    """Changes that are made before the step that starts after so many steps, at `time` seconds."""

    step: int
    time: float
    changes: dict[str, Any]


def fixed_at_the_start(key: str) -> UserError:
    """Return the error for a change of a parameter that is not live."""
    return UserError(f'{key} is fixed at the start, and cannot change while running')


def changed_fleet(fleet: Fleet, changes: Mapping[str, Any]) -> tuple[Fleet, set[str]]:
    """Apply live changes to a fleet.

    Args:
        fleet: It is left as it is.
        changes: Nested or by dotted name. A name may start with a vehicle's.

    Returns:
        The changed fleet, and the names of the parameters that differ in it.

    Raises:
        UserError: A change is wrong, has no effect, or is of a parameter that is not live.
    """
    by_vehicle: dict[str, dict[str, Any]] = {config.name: {} for config in fleet}
    overridden = set(fleet.overridden)
    flat = dict(flatten(changes))
    shapes = {key: flat.pop(key) for key in list(flat) if is_shape_key(key)}
    keys = {key: (*split_owner(key, by_vehicle), value) for key, value in flat.items()}
    # A vehicle's own keys go first, since they hide the shared ones.
    for key, (owner, name, value) in sorted(keys.items(), key=lambda item: not item[1][0]):
        name, value = checked(
            name, value, owner, (c.model for c in fleet if owner in ('', c.name))
        )
        if owner:
            overridden.add(f'{owner}.{name}')
        meant = [
            c
            for c in fleet
            if c.name == owner or (not owner and f'{c.name}.{name}' not in overridden)
        ]
        differing = [config for config in meant if not _has_value(config, name, value)]
        if differing:
            _check_effect(key, name, differing, fleet.settings)
        for config in differing:
            by_vehicle[config.name][name] = value
    vehicles = [with_changes(c, by_vehicle[c.name]) if by_vehicle[c.name] else c for c in fleet]
    for old, new in zip(fleet, vehicles, strict=True):
        if new.batch_size not in (None, old.batch_size):
            raise UserError(
                'a change must be one number for all, unless the config is such a batch'
            )
    values = {name: value for own in by_vehicle.values() for name, value in own.items()}
    settings = fleet.settings
    if any(map(is_of_the_world, values)):
        settings = world_settings({**settings.given, **values})
    if shapes:
        settings = world_settings(_with_shapes(settings.given, shapes))
        _check_routes(fleet.settings.given, settings.given, shapes)
    return Fleet(vehicles, settings, overridden), {*values, *shapes}


def with_possible_changes(fleet: Fleet, changes: Mapping[str, Any]) -> Fleet:
    """Return the fleet with the changes, less any to an obstacle or a zone that it lacks."""
    with suppress(UserError):
        return changed_fleet(fleet, changes)[0]
    groups: dict[tuple[str, ...], dict[str, Any]] = {}
    for key, value in flatten(changes):
        groups.setdefault(split_shape_key(key)[:2] if is_shape_key(key) else (), {})[key] = value
    for group in groups.values():
        with suppress(UserError):
            fleet = changed_fleet(fleet, group)[0]
    return fleet


def differences(old: Fleet, new: Fleet) -> dict[str, Any]:
    """Return the live changes that lead from one fleet to another."""
    changes: dict[str, Any] = {}
    if old is new:
        return changes
    for one, other in zip(old, new, strict=True):
        for name in {**one.given, **other.given}:
            if not (is_shape_key(name) or _has_value(one, name, other[name])):
                is_own = other.name and not is_of_the_world(name)
                changes[f'{other.name}.{name}' if is_own else name] = other[name]
    before, after = old.settings.given, new.settings.given
    keys = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    for shape in dict.fromkeys(key.rpartition('.')[0] for key in filter(is_shape_key, keys)):
        if _fields_of(before, shape):
            changes[shape] = None
        changes.update(_fields_of(after, shape))
    return changes


def _check_routes(old: Mapping[str, Any], new: Mapping[str, Any], keys: Collection[str]) -> None:
    """Raise a UserError for a changed route that cannot be read, or a pose that a route hides."""
    shapes = {''.join(split_shape_key(key)[:2]) for key in keys}
    for shape in (each for each in shapes if new.get(f'{each}.route')):
        routes_of(shapes_in(_fields_of(new, shape), OBSTACLES))
        for key in (f'{shape}.{field}' for field in ('x', 'y', 'yaw')):
            if old.get(f'{shape}.route') and shape not in keys and old.get(key) != new.get(key):
                raise UserError(f"{key} makes no difference while it has a route; set that to ''")


def _fields_of(given: Mapping[str, Any], shape: str) -> dict[str, Any]:
    return {key: value for key, value in given.items() if key.startswith(f'{shape}.')}


def _with_shapes(given: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Only the world's settings follow these. A whole obstacle or zone set to None is removed."""
    changed = dict(given)
    for key, value in changes.items():
        group, name, field = split_shape_key(key)
        if field or value is not None:
            changed.update([checked(key, value)])
        elif own := _fields_of(changed, group + name):
            for each in own:
                del changed[each]
        else:
            raise UserError(f'there is no {key} to remove')
    return changed


def by_time(events: Events) -> list[tuple[float, Mapping[str, Any]]]:
    """Return each event's checked time and its changes, in order of time."""
    if not isinstance(events, Mapping):
        raise UserError("events must be changes by time, as {5.0: {'road_friction': 0.3}}")
    timed = [(_EVENT_TIME.convert("an event's time", time), events[time]) for time in events]
    return sorted(timed, key=lambda event: event[0])


def step_of(time: float, rate: float) -> int:
    """Return after how many steps an event at that time in seconds is made."""
    return math.ceil(time * rate - ON_STEP)


def checked_events(fleet: Fleet, events: Events) -> list[Event]:
    """Return the events in order. A UserError says now if one would fail when it is due."""
    planned = []
    for time, changes in by_time(events):
        try:
            fleet, _ = changed_fleet(fleet, changes)
        except UserError as error:
            raise UserError(f'the event at {time:g} s: {error}') from None
        planned.append(Event(step_of(time, fleet.settings.rate), time, dict(changes)))
    return planned


def in_words(changes: Mapping[str, Any]) -> str:
    """Return changes as NAME=VALUE, for a message or a legend."""
    return ', '.join(f'{name}={value}' for name, value in flatten(changes))


def _has_value(config: Config, name: str, value: Any) -> bool:
    is_held = name in PARAMETERS or name in config.declared_by_models
    if is_lidar_key(name):
        is_held = split_lidar_key(name)[0] in config.lidars
    return is_held and np.array_equal(config[name], value)


def _check_effect(key: str, name: str, configs: list[Config], settings: Config) -> None:
    if not find_parameter(name, '', (config.model for config in configs)).live:
        raise fixed_at_the_start(key)
    if is_lidar_key(name) and any(split_lidar_key(name)[0] not in c.lidars for c in configs):
        raise UserError(f'{key} is of no lidar that is there, and none can be added while running')
    if ignored := ignored_parameters(configs, [name]):
        raise UserError(ignored)
    if name == 'clock.speed' and settings.clock.mode != 'publish':
        raise UserError(f'{key} makes no difference with clock.mode {settings.clock.mode}')
