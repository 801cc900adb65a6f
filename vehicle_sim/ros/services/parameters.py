"""The node's ROS parameters: read at the start, declared, and changed live."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from vehicle_sim.config.keys import find_parameter, is_meant_for_us, split_owner
from vehicle_sim.config.loading import ROS_PARAMETERS, make_fleet
from vehicle_sim.errors import UserError
from vehicle_sim.parameters.lidars import is_lidar_key
from vehicle_sim.parameters.ros_yaml import paths_as_meant
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.parameters.world import as_held, is_shape_key
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.changes import fixed_at_the_start


class NodeParameters:
    """Turns the node's parameters into configs, and later changes into changes of the world.

    Args:
        node: A node that has declared its overrides automatically, so that unknown ones show.
        files: The parameter files that it was given. A path in one is relative to that file.

    Attributes:
        fleet: The vehicles and the world, as the parameters were at the start.

    Raises:
        UserError: A parameter is wrong.
    """

    def __init__(self, node: Node, files: Sequence[Path] = ()) -> None:
        self._node = node
        given = {
            name: parameter.value
            for name, parameter in node.get_parameters_by_prefix('').items()
            if parameter.value is not None and not name.startswith(ROS_PARAMETERS)
        }
        self._given = paths_as_meant(given, files, node.get_fully_qualified_name())
        self.fleet = make_fleet(self._given, on_stray=node.get_logger().warning)
        for config in self.fleet:
            for name, value in config.given.items():
                if isinstance(value, np.ndarray):
                    raise _no_batch(name)

    def declare(self, runner: Runner) -> None:
        """Declare every parameter with its description, and pass changes on to the runner."""
        self._runner = runner
        self._node.declare_parameters('', self._declarations(), ignore_override=True)
        self._node.add_on_set_parameters_callback(self._on_set)

    def _declarations(self) -> list[tuple[str, Any, ParameterDescriptor]]:
        declarations = []
        for key, (name, config) in self._sources().items():
            if self._node.has_parameter(key):
                self._node.undeclare_parameter(key)
            value = config[name]
            if isinstance(value, tuple):
                # An empty list has no type, and `ros2 param dump` could not be read back.
                value = list(value) or ''
            declarations.append((key, value, _descriptor(name, config)))
        return declarations

    def _sources(self) -> dict[str, tuple[str, Config]]:
        """For each key to declare, its parameter's name and a config that has its value."""
        fleet = self.fleet
        vehicles = {config.name: config for config in fleet}
        if not fleet.settings.vehicles:
            (config,) = fleet
            named = (key for key in config.given if is_shape_key(key) or is_lidar_key(key))
            names = *PARAMETERS, *config.declared_by_models, *named
            return {name: (name, config) for name in names}
        # Several vehicles have no one value in common, so only what was set is declared.
        sources = {
            n: (n, fleet.settings) for n, each in PARAMETERS.items() if not each.per_vehicle
        }
        for key in self._given:
            owner, name = split_owner(key, vehicles)
            name = as_held(name)
            sharing = (c for c in fleet if f'{c.name}.{name}' not in fleet.overridden)
            holder = vehicles[owner] if owner else next(sharing, None)
            if holder and is_meant_for_us(name, [holder.model]):
                sources[key] = name, holder
        return sources

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._change({parameter.name: parameter.value for parameter in parameters})
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: dict[str, Any]) -> None:
        for key in [key for key in changes if key.startswith(ROS_PARAMETERS)]:
            if changes.pop(key) != self._node.get_parameter(key).value:
                raise fixed_at_the_start(key)
        for key, value in changes.items():
            if not is_shape_key(key) and np.ndim(value) and np.asarray(value).dtype.kind in 'if':
                raise _no_batch(key)
        with self._runner.lock:
            self._runner.world.change(changes)


def _no_batch(name: str) -> UserError:
    return UserError(f'{name} is a list; in the node it must be one number')


def _descriptor(name: str, config: Config) -> ParameterDescriptor:
    parameter = find_parameter(name, '', [config.model])
    return ParameterDescriptor(
        description=parameter.description,
        additional_constraints=parameter.allowed
        + ('' if parameter.live else '; fixed at the start'),
        # So that 1500 can stand for 1500.0.
        dynamic_typing=True,
    )
