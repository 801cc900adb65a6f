"""The node's ROS parameters: read at the start, declared, and changed live."""

from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.ros.world import World
from vehicle_sim.vehicle.config import (
    ROS_PARAMETERS,
    ignored_parameters,
    make_fleet,
    split_owner,
)


class NodeParameters:
    """The node must have declared its overrides automatically, so that strays can be seen."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._values = {
            name: parameter.value
            for name, parameter in node.get_parameters_by_prefix('').items()
            if parameter.value is not None and not name.startswith(ROS_PARAMETERS)
        }
        self.configs = make_fleet(self._values, on_stray=node.get_logger().warning)
        for config in self.configs:
            _refuse_batch(config)

    def declare(self, world: World) -> None:
        self._world = world
        self._node.declare_parameters('', self._declarations(), ignore_override=True)
        self._node.add_on_set_parameters_callback(self._on_set)

    def _declarations(self) -> list[tuple[str, Any, ParameterDescriptor]]:
        first = self.configs[0]
        # Several vehicles have no one value in common, so only what was set is declared.
        owners = {n: first for n, p in PARAMETERS.items() if not (first.name and p.per_vehicle)}
        owners.update((key, c) for c in self.configs for key in self._values if self._sets(key, c))
        declarations = []
        for key, config in owners.items():
            if self._node.has_parameter(key):
                self._node.undeclare_parameter(key)
            name = self._own_name(key)
            value = config[name]
            if isinstance(value, tuple):
                # An empty list has no type, and `ros2 param dump` could not be read back.
                value = list(value) or ''
            declarations.append((key, value, _descriptor(name)))
        return declarations

    def _own_name(self, key: str) -> str:
        return split_owner(key, self.configs[0].vehicles)[1].lower()

    def _sets(self, key: str, config: Config) -> bool:
        """Whether it is this key that gives the vehicle its value."""
        name = self._own_name(key)
        own_key = f'{config.name}.{name}'
        return name in PARAMETERS and key == (own_key if own_key in self._values else name)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._change({parameter.name: parameter.value for parameter in parameters})
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: dict[str, Any]) -> None:
        for key in [key for key in changes if key.startswith(ROS_PARAMETERS)]:
            if changes.pop(key) != self._node.get_parameter(key).value:
                raise _fixed(key)
        values = {**self._values, **changes}
        configs = make_fleet(values, strict=frozenset(changes), on_stray=lambda message: None)
        for config in configs:
            _refuse_batch(config)
        if configs[0].vehicles != self.configs[0].vehicles:
            raise _fixed('vehicles')
        for key in changes:
            self._check_effect(key, configs)
        with self._world.lock:
            for member, old, new in zip(self._world.members, self.configs, configs, strict=True):
                if new != old:
                    member.vehicle.configure(new)
            self._world.publish_static()
        self._values, self.configs = values, configs

    def _check_effect(self, key: str, configs: list[Config]) -> None:
        name = self._own_name(key)
        pairs = zip(self.configs, configs, strict=True)
        changed = [new for old, new in pairs if new[name] != old[name]]
        if not changed:
            return
        if not PARAMETERS[name].live:
            raise _fixed(key)
        if ignored := ignored_parameters(changed, [name]):
            raise UserError(ignored)
        clock = configs[0].clock
        if name == 'clock.speed' and clock.mode != 'publish':
            raise UserError(f'{key} makes no difference with clock.mode {clock.mode}')


def _fixed(key: str) -> UserError:
    return UserError(f'{key} is fixed at the start; restart the node to change it')


def _refuse_batch(config: Config) -> None:
    for name, value in config.given.items():
        if isinstance(value, np.ndarray):
            raise UserError(f'{name} is a list; in the node it must be one number')


def _descriptor(name: str) -> ParameterDescriptor:
    parameter = PARAMETERS[name]
    return ParameterDescriptor(
        description=parameter.description,
        additional_constraints=parameter.allowed
        + ('' if parameter.live else '; fixed at the start'),
        # So that 1500 can stand for 1500.0.
        dynamic_typing=True,
    )
