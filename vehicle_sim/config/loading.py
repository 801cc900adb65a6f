"""From a preset, a file and overrides to a checked Config for each vehicle."""

import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import cycle
from typing import Any

from vehicle_sim.config.derivation import make_config, preset_values, with_changes, world_settings
from vehicle_sim.config.keys import (
    checked,
    is_declared,
    is_meant_for_us,
    split_owner,
)
from vehicle_sim.errors import SimulationWarning, UserError, suggestion
from vehicle_sim.files import PathLike
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.presets import find_config
from vehicle_sim.parameters.ros_yaml import read_parameter_file
from vehicle_sim.parameters.schema import COLORS, MAX_VEHICLES, PARAMETERS, Config

# Parameters that rclpy gives to every node.
ROS_PARAMETERS = ('use_sim_time', 'start_type_description_service', 'qos_overrides.')

ConfigSource = Config | PathLike | Mapping[str, Any] | None


class Fleet(list[Config]):
    """The Config of each vehicle of a world, and the world's own settings."""

    def __init__(
        self, vehicles: Iterable[Config], settings: Config, overridden: Iterable[str] = ()
    ) -> None:
        super().__init__(vehicles)
        # Holds only the parameters that cannot differ between vehicles.
        self.settings = settings
        # The keys NAME.* that are set, and so hide a shared value from that vehicle.
        self.overridden = frozenset(overridden)


def as_fleet(source: 'ConfigSource | Fleet') -> Fleet:
    if isinstance(source, Fleet):
        return source
    if isinstance(source, Config):
        return Fleet([load_config(source)], world_settings(source.given))
    return load_fleet(None, source) if isinstance(source, Mapping) else load_fleet(source)


def load_config(source: ConfigSource = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """The Config of a preset's name, a ROS parameter file, values or a Config, with overrides.

    Overrides are nested or have dotted names. An array gives each vehicle of a batch its value.
    """
    if isinstance(source, Mapping):
        return load_config(None, dict([*flatten(source), *flatten(overrides or {})]))
    if isinstance(source, Config):
        if vars(source).keys() < Config.__dataclass_fields__.keys():
            # It was pickled by an earlier release.
            source = make_config(source.given, source.name)
        return with_changes(source, overrides) if overrides else source
    configs = load_fleet(source, overrides)
    if len(configs) > 1:
        raise UserError(
            f'{source or "vehicles"} names {len(configs)} vehicles; '
            f'pick one by setting vehicles={configs[0].name}'
        )
    return configs[0]


def load_fleet(
    source: PathLike | None = None, overrides: Mapping[str, Any] | None = None
) -> Fleet:
    """One Config for each name in `vehicles`, or just one if there are none."""
    values = {} if source is None else read_parameter_file(find_config(source))
    changes = dict(flatten(overrides or {}))
    # In a file, a stray key may be another node's. In an override it is a mistake.
    return make_fleet({**values, **changes}, strict=frozenset(changes))


def _warn(message: str) -> None:
    warnings.warn(message, SimulationWarning, stacklevel=2)


def make_fleet(
    values: Mapping[str, Any],
    strict: frozenset[str] = frozenset(),
    on_stray: Callable[[str], object] = _warn,
) -> Fleet:
    """Keys outside our groups go to `on_stray`, unless they are in `strict`."""
    names = _vehicle_names(values)
    shared: dict[str, Any] = {}
    own: dict[str, dict[str, Any]] = {name: {} for name in names}
    models = _models_named(values, names)
    for key, value in values.items():
        owner, rest = split_owner(key, own)
        if owner:
            own[owner].update(
                [
                    checked(
                        rest, value, owner, [models[owner]] if owner in models else models.values()
                    )
                ]
            )
        elif key.startswith(ROS_PARAMETERS):
            continue
        elif key in strict or is_meant_for_us(key, models.values()):
            shared.update([checked(key, value, '', models.values())])
        else:
            hint = suggestion('preset' if key == 'config' else key, PARAMETERS)
            on_stray(f'{key} is not our parameter and is ignored{hint}')
    settings = world_settings({**preset_values(shared.get('preset', '')), **shared})
    if not names:
        return Fleet([make_config(shared, '')], settings)
    prefix = shared.pop('frames.prefix', '').rstrip('/')
    configs = []
    for name, color in zip(names, cycle(COLORS)):
        defaults = {'color': color, 'frames.prefix': f'{prefix}/{name}'.lstrip('/')}
        try:
            configs.append(make_config({**defaults, **shared, **own[name]}, name))
        except UserError as error:
            raise UserError(f'{name}: {error}') from None
    return Fleet(configs, settings, (f'{name}.{key}' for name in own for key in own[name]))


def _models_named(values: Mapping[str, Any], vehicles: Container[str]) -> dict[str, str]:
    """By vehicle, or '' for all. They are loaded now, so that a broken plug-in is named first."""
    models = {}
    for key, value in values.items():
        owner, name = split_owner(key, vehicles)
        if name.lower() == 'model':
            models[owner] = PARAMETERS['model'].convert(key, value).lower()
            MODELS[models[owner]].declared_parameters()
    return models


def ignored_parameters(configs: Iterable[Config], keys: Iterable[str]) -> str:
    """A line on those keys that none of the vehicles' models uses; '' if there are none."""
    vehicles = {config.name: config.model for config in configs}

    def has_effect(key: str) -> bool:
        owner, name = split_owner(key, vehicles)
        models = [vehicles[owner]] if owner else vehicles.values()
        is_used = any(MODELS[model].uses(name.lower()) for model in models)
        return is_used or key.startswith(ROS_PARAMETERS) or not is_declared(name.lower())

    ignored = ', '.join(key for key in keys if not has_effect(key))
    models = ' or '.join(sorted(set(vehicles.values())))
    return ignored and f'{ignored} makes no difference to {models}; set model to one that uses it'


def _vehicle_names(values: Mapping[str, Any]) -> tuple[str, ...]:
    given = next((values[key] for key in values if key.lower() == 'vehicles'), ())
    names = PARAMETERS['vehicles'].convert('vehicles', given)
    if len(names) > MAX_VEHICLES:
        raise UserError(f'vehicles has {len(names)} names; the limit is {MAX_VEHICLES}')
    for name in names:
        if name.lower() in PARAMETERS:
            raise UserError(f'vehicles has {name!r}, which is the name of a parameter')
    return names
