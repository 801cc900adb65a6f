"""Loading a config in two steps: merging the given values, and checking the vehicles they make."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from vehicle_sim.config.derivation import make_config, with_changes, world_settings
from vehicle_sim.config.keys import ROS_PARAMETERS as ROS_PARAMETERS
from vehicle_sim.config.keys import is_declared, split_owner
from vehicle_sim.config.merging import ConfigSource as ConfigSource
from vehicle_sim.config.merging import (
    MergedValues,
    merge_file,
    merge_values,
    merge_vehicle,
    naming_vehicle,
    warn_of_stray_key,
)
from vehicle_sim.files import PathLike
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import Config


class Fleet(list[Config]):
    """The Config of each vehicle of a world.

    Attributes:
        settings: The world's own settings: the parameters that cannot differ between vehicles.
        overridden: The keys NAME.* that are set, and so hide a shared value from that vehicle.
    """

    def __init__(
        self, vehicles: Iterable[Config], settings: Config, overridden: Iterable[str] = ()
    ) -> None:
        super().__init__(vehicles)
        self.settings = settings
        self.overridden = frozenset(overridden)


def load_config(source: ConfigSource = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load and check the parameters of one vehicle, or of a batch.

    Args:
        source: A preset's name, a ROS parameter file, a mapping of values, or a Config. With
            None, every parameter has its default.
        overrides: Values that beat the source's, nested or by dotted name. An array gives each
            vehicle of a batch its own value.

    Returns:
        The Config, with every value that was not given derived or at its default.

    Raises:
        UserError: A name is unknown, a value is not allowed, the values do not make a vehicle
            together, or the source has several vehicles.
    """
    if isinstance(source, Config):
        if vars(source).keys() < Config.__dataclass_fields__.keys():
            # It was pickled by an earlier release.
            source = make_config(source.given, source.name)
        return with_changes(source, overrides) if overrides else source
    name, given = merge_vehicle(source, overrides)
    return _checked_fleet(MergedValues(given, {name: given}))[0]


def load_fleet(
    source: PathLike | None = None, overrides: Mapping[str, Any] | None = None
) -> Fleet:
    """Load a Config for each name in `vehicles`, or just one, as `load_config` would."""
    return _checked_fleet(merge_file(source, overrides))


def make_fleet(
    values: Mapping[str, Any],
    strict: frozenset[str] = frozenset(),
    on_stray: Callable[[str], object] = warn_of_stray_key,
) -> Fleet:
    """Load a Fleet from values by dotted key. The arguments are those of `merge_values`."""
    return _checked_fleet(merge_values(values, strict, on_stray))


def as_fleet(source: ConfigSource | Fleet) -> Fleet:
    """Return a Fleet as it is, and load anything else that `load_config` takes as one."""
    if isinstance(source, Fleet):
        return source
    if isinstance(source, Config):
        return Fleet([load_config(source)], world_settings(source.given))
    return load_fleet(None, source) if isinstance(source, Mapping) else load_fleet(source)


def _checked_fleet(merged: MergedValues) -> Fleet:
    settings = world_settings(merged.shared)
    configs = []
    for name, given in merged.vehicles.items():
        with naming_vehicle(name):
            configs.append(make_config(given, name))
    return Fleet(configs, settings, merged.overridden)


def ignored_parameters(configs: Iterable[Config], keys: Iterable[str]) -> str:
    """Return a line that names the keys which none of the vehicles' models uses, or ''."""
    vehicles = {config.name: config.model for config in configs}

    def has_effect(key: str) -> bool:
        owner, name = split_owner(key, vehicles)
        models = [vehicles[owner]] if owner else vehicles.values()
        is_used = any(MODELS[model].uses(name.lower()) for model in models)
        return is_used or key.startswith(ROS_PARAMETERS) or not is_declared(name.lower())

    ignored = ', '.join(key for key in keys if not has_effect(key))
    if not ignored:
        return ''
    models = ' or '.join(sorted(set(vehicles.values())))
    return f'{ignored} makes no difference to {models}; set model to one that uses it'
