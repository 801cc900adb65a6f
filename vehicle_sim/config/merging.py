"""The first step of loading a config: merging a preset, a file and overrides.

Each value is checked against its own declaration here. Whether the values make a vehicle together
is left to the second step, so that `fit` can start from values that are still incomplete.
"""

import warnings
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any

from vehicle_sim.config.keys import ROS_PARAMETERS, checked, is_meant_for_us, split_owner
from vehicle_sim.errors import SimulationWarning, UserError, suggestion
from vehicle_sim.files import PathLike
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.presets import find_config, presets
from vehicle_sim.parameters.ros_yaml import read_parameter_file
from vehicle_sim.parameters.schema import COLORS, MAX_VEHICLES, PARAMETERS, Config

ConfigSource = Config | PathLike | Mapping[str, Any] | None
Values = dict[str, Any]


@dataclass(frozen=True)
class MergedValues:
    """The values that were given for a world, by dotted name, with their presets filled in.

    Attributes:
        shared: What was given for all vehicles.
        vehicles: All that applies to each vehicle, by its name. A lone vehicle's name is ''.
        overridden: The keys that were given for one vehicle, as NAME.key. For that vehicle, each
            takes the place of any shared value.
    """

    shared: Values
    vehicles: dict[str, Values]
    overridden: frozenset[str] = frozenset()


def warn_of_stray_key(message: str) -> None:
    """Report a key that is ignored, as a SimulationWarning."""
    warnings.warn(message, SimulationWarning, stacklevel=2)


def merge_vehicle(
    source: ConfigSource = None, overrides: Mapping[str, Any] | None = None
) -> tuple[str, Values]:
    """Merge what `load_config` takes, without checking that it makes a vehicle.

    Returns:
        The vehicle's name, or '', and its values by dotted name.

    Raises:
        UserError: A key or a value is wrong, or the source has several vehicles.
    """
    if isinstance(source, Config):
        return source.name, {**source.given, **checked_changes(source, overrides or {})}
    if isinstance(source, Mapping):
        return merge_vehicle(None, dict([*flatten(source), *flatten(overrides or {})]))
    first, *others = merge_file(source, overrides).vehicles.items()
    if others:
        raise UserError(
            f'{source or "vehicles"} names {len(others) + 1} vehicles; '
            f'pick one by setting vehicles={first[0]}'
        )
    return first


def checked_changes(config: Config, changes: Mapping[str, Any]) -> Values:
    """Convert nested or dotted changes to the names and values that this Config would hold."""
    values = dict(checked(key, value, '', [config.model]) for key, value in flatten(changes))
    if values.get('preset', config.preset) != config.preset:
        raise UserError('preset cannot be changed in a Config; load that preset instead')
    return values


def merge_file(source: PathLike | None, overrides: Mapping[str, Any] | None) -> MergedValues:
    """Merge a preset or a parameter file, if there is one, with the overrides that beat it."""
    values = {} if source is None else read_parameter_file(find_config(source))
    changes = dict(flatten(overrides or {}))
    # In a file, a stray key may be another node's. In an override it is a mistake.
    return merge_values({**values, **changes}, strict=frozenset(changes))


def merge_values(
    values: Mapping[str, Any],
    strict: frozenset[str] = frozenset(),
    on_stray: Callable[[str], object] = warn_of_stray_key,
) -> MergedValues:
    """Sort values by the vehicle that they are for, and fill in the presets that they name.

    Args:
        values: By dotted key. A key may start with a vehicle's name.
        strict: The keys that raise an error, and are not just ignored, if they are unknown.
        on_stray: Is called with a message for each key that is ignored because it may belong to
            another node.

    Raises:
        UserError: A key of ours is unknown, or its value is not allowed.
    """
    own: dict[str, Values] = {name: {} for name in _vehicle_names(values)}
    shared: Values = {}
    models = _models_named(values, own)
    for key, value in values.items():
        owner, rest = split_owner(key, own)
        if owner:
            candidates = [models[owner]] if owner in models else list(models.values())
            own[owner].update([checked(rest, value, owner, candidates)])
        elif key.startswith(ROS_PARAMETERS):
            continue
        elif key in strict or is_meant_for_us(key, models.values()):
            shared.update([checked(key, value, '', models.values())])
        else:
            hint = suggestion('preset' if key == 'config' else key, PARAMETERS)
            on_stray(f'{key} is not our parameter and is ignored{hint}')
    if not own:
        return MergedValues(_with_preset(shared), {'': _with_preset(shared)})
    prefix = shared.pop('frames.prefix', '').rstrip('/')
    vehicles = {}
    for name, color in zip(own, cycle(COLORS)):
        defaults = {'color': color, 'frames.prefix': f'{prefix}/{name}'.lstrip('/')}
        with naming_vehicle(name):
            vehicles[name] = _with_preset({**defaults, **shared, **own[name]})
    overridden = frozenset(f'{name}.{key}' for name in own for key in own[name])
    return MergedValues(_with_preset(shared), vehicles, overridden)


@contextmanager
def naming_vehicle(name: str) -> Iterator[None]:
    """Put a vehicle's name, if it has one, before any UserError of the block."""
    try:
        yield
    except UserError as error:
        if not name:
            raise
        raise UserError(f'{name}: {error}') from None


def _with_preset(values: Values) -> Values:
    return {**_preset_values(values.get('preset', '')), **values}


@cache
def _preset_values(preset: str) -> Values:
    if not preset:
        return {}
    if preset.lower() not in presets():
        raise UserError(f'preset is {preset!r}; it must be one of {", ".join(presets())}')
    values = read_parameter_file(presets()[preset.lower()])
    if 'vehicles' in values:
        raise UserError(f'preset is {preset!r}, which holds several vehicles; use it as config')
    return _with_preset(dict(checked(name, value) for name, value in values.items()))


def _models_named(values: Mapping[str, Any], vehicles: Container[str]) -> dict[str, str]:
    """The model that is set for each vehicle, and under '' the one that is set for all."""
    models = {}
    for key, value in values.items():
        owner, name = split_owner(key, vehicles)
        if name.lower() == 'model':
            models[owner] = PARAMETERS['model'].convert(key, value).lower()
            # Load it now, so that a broken plug-in is reported before its unknown keys are.
            MODELS[models[owner]].declared_parameters()
    return models


def _vehicle_names(values: Mapping[str, Any]) -> tuple[str, ...]:
    given = next((values[key] for key in values if key.lower() == 'vehicles'), ())
    names = PARAMETERS['vehicles'].convert('vehicles', given)
    if len(names) > MAX_VEHICLES:
        raise UserError(f'vehicles has {len(names)} names; the limit is {MAX_VEHICLES}')
    for name in names:
        if name.lower() in PARAMETERS:
            raise UserError(f'vehicles has {name!r}, which is the name of a parameter')
    return names
