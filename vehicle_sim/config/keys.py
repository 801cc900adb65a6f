"""Which parameter a user's key means: a shared one, a model's own, or one vehicle's."""

from collections.abc import Container, Iterable
from typing import Any

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.models import MODELS, SHIPPED_PARAMETERS, all_parameters
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.lidars import as_main_lidar_key, is_lidar_key
from vehicle_sim.parameters.topics import is_topic_key, topic_parameter
from vehicle_sim.parameters.world import as_held, is_shape_key, shape_parameter

# Parameters that rclpy gives to every node.
ROS_PARAMETERS = ('use_sim_time', 'start_type_description_service', 'qos_overrides.')

_GROUPS = frozenset(name.partition('.')[0] for name in SHIPPED_PARAMETERS)
# Other nodes have groups of these names too, and may share a file's /** section with us.
_COMMON_GROUPS = frozenset({'disturbance', 'gnss', 'imu', 'lidar', 'odometry', 'trailer', 'world'})


class UnknownParameterError(UserError):
    """No parameter has the name that was given."""


def split_owner(key: str, vehicles: Container[str]) -> tuple[str, str]:
    """The vehicle that a key is for, or '' if it is for all, and the rest of the key."""
    owner, _, rest = key.partition('.')
    # A vehicle may be named like a group of parameters, such as trailer.
    is_shared = key.lower() in SHIPPED_PARAMETERS or is_shape_key(key)
    return (owner, rest) if owner in vehicles and not is_shared else ('', key)


def find_parameter(name: str, owner: str = '', models: Iterable[str] = ()) -> Parameter:
    """The declaration of a name that was given for the vehicle `owner`, if for any.

    The `models` that are in use come before other plug-ins, which may have the same names.
    """
    parameter = SHIPPED_PARAMETERS.get(name.lower())
    if is_shape_key(name):
        parameter = shape_parameter(name)
    elif is_topic_key(name):
        parameter = topic_parameter(name)
    elif is_lidar_key(name):
        parameter = _lidar_parameter(name)
    parameter = (
        parameter or _declared_by(models).get(name.lower()) or all_parameters().get(name.lower())
    )
    if parameter is None:
        key = f'{owner}.{name}' if owner else name
        hint = suggestion(name.lower(), all_parameters())
        raise UnknownParameterError(f'{key} is not a parameter{hint}')
    if owner and not parameter.per_vehicle:
        raise UserError(f'{owner}.{name} cannot differ between vehicles; set {name.lower()}')
    return parameter


def checked(name: str, value: Any, owner: str = '', models: Iterable[str] = ()) -> tuple[str, Any]:
    """A parameter's name and value as a Config holds them."""
    key = f'{owner}.{name}' if owner else name
    return as_held(name), find_parameter(name, owner, models).convert(key, value)


def is_declared(name: str) -> bool:
    """Whether we or a plug-in declare this name. Obstacles and zones do not count."""
    return name in SHIPPED_PARAMETERS or (not is_shape_key(name) and name in all_parameters())


def is_of_the_world(name: str) -> bool:
    """Whether a declared parameter cannot differ between vehicles."""
    shipped = SHIPPED_PARAMETERS.get(name)
    return is_shape_key(name) or (shipped is not None and not shipped.per_vehicle)


def is_meant_for_us(key: str, models: Iterable[str] = ()) -> bool:
    """Whether a key in a file is one of our parameters, or lies in a group that is ours alone."""
    group = key.lower().partition('.')[0]
    if is_topic_key(key) or is_lidar_key(key):
        return True
    if group in _COMMON_GROUPS:
        return key.lower() in SHIPPED_PARAMETERS or is_shape_key(key)
    return group in _GROUPS or any(name.startswith(f'{group}.') for name in _declared_by(models))


def _lidar_parameter(key: str) -> Parameter:
    main = as_main_lidar_key(key)
    if main not in SHIPPED_PARAMETERS:
        fields = [n.removeprefix('lidar.') for n in SHIPPED_PARAMETERS if n.startswith('lidar.')]
        hint = suggestion(main.removeprefix('lidar.'), fields)
        raise UnknownParameterError(f'{key} is not a parameter{hint}')
    return SHIPPED_PARAMETERS[main]


def _declared_by(models: Iterable[str]) -> dict[str, Parameter]:
    return {n: p for model in set(models) for n, p in MODELS[model].declared_parameters().items()}
