"""The launch actions for the simulator, RViz and the example controllers."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from launch import Action
from launch.logging import get_logger
from launch_ros.actions import Node

from vehicle_sim.config.keys import split_owner
from vehicle_sim.config.loading import ignored_parameters, make_fleet
from vehicle_sim.errors import UserError
from vehicle_sim.parameters.presets import find_config, presets
from vehicle_sim.parameters.ros_yaml import NODE_NAME, read_parameter_file
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.ros.common.compat import is_installed
from vehicle_sim.ros.launch.arguments import GivenArguments
from vehicle_sim.ros.launch.parameters import inherited_parameters, temporary_file, winning_file
from vehicle_sim.ros.launch.rviz import can_show_rviz, fitted_layout

NAMESPACED_TF = [('/tf', 'tf'), ('/tf_static', 'tf_static')]
_START_POSE = ('initial.x', 'initial.y', 'initial.yaw')
_EXAMPLES_TOPICS = ('cmd_vel', 'drive', 'odom', 'scan')


class SimulatorLaunch:
    """Works out the simulator's parameters, so that a bad one ends the launch before it starts.

    From the strongest to the weakest, parameters come from the arguments, the user's file, the
    launch file's `defaults`, a preset, and what a parent launch file sets for all its nodes.

    Args:
        given: The launch file's arguments.
        default_config: The preset to use if the argument `config` is empty.
        defaults: The launch file's own parameters, by dotted name.
        remappings: New names for the simulator's topics, within its namespace.

    Attributes:
        configs: The vehicles and the world, as the node will have them.
        full_namespace: The node's absolute namespace, or '' for none.

    Raises:
        UserError: An argument or a parameter is wrong.
    """

    def __init__(
        self,
        given: GivenArguments,
        default_config: str = '',
        defaults: Mapping[str, Any] | None = None,
        remappings: Mapping[str, str] | None = None,
    ) -> None:
        self._given = given
        self._remappings = remappings or {}
        self._tf_remappings = NAMESPACED_TF if given.is_true('remap_tf') else []
        self.full_namespace = str(Path('/', given.outer_namespace, given['namespace'])).rstrip('/')
        node = f'{self.full_namespace}/{NODE_NAME}'
        self._inherited = inherited_parameters(given.context, node)
        # The parameter `preset` may be given as an argument, like any other.
        source = given['config'] or given['preset'] or default_config
        values = read_parameter_file(find_config(source), node) if source else {}
        preset, self._users_file = (values, {}) if source.lower() in presets() else ({}, values)
        self._defaults = {**preset, **(defaults or {})}
        names = {**self._inherited, **self._defaults, **self._users_file}.get('vehicles', ())
        self._vehicles = PARAMETERS['vehicles'].convert('vehicles', names)
        self._overrides = given.parameters(self._vehicles)
        self.add_defaults({'use_sim_time': self._inherited.get('use_sim_time', False)})
        if ignored := ignored_parameters(self.configs, self._overrides):
            get_logger('vehicle_sim').warning(ignored)

    def add_defaults(self, defaults: Mapping[str, Any]) -> None:
        """Add defaults that were worked out from `configs`, and update `configs`."""
        self._defaults.update(defaults)
        self._load()

    def override(self, overrides: Mapping[str, Any]) -> None:
        """Set parameters that beat all others, and update `configs`."""
        self._overrides.update(overrides)
        self._load()

    def _load(self) -> None:
        values = {**self._defaults, **self._users_file}
        self._values = _overridden(values, self._overrides, self._vehicles)
        self.configs = make_fleet({**self._inherited, **self._values}, on_stray=lambda text: None)

    @property
    def on_simulated_time(self) -> bool:
        """Whether other nodes must set use_sim_time to agree with the simulator."""
        return self.configs.settings.clock.mode != 'follow' or bool(self._values['use_sim_time'])

    def actions(self, plan_topic: str = '') -> list[Action]:
        """Return the simulator's node, and RViz if it is wanted.

        Args:
            plan_topic: A planner's topic for RViz to draw, in place of `path`.
        """
        simulator = Node(
            package='vehicle_sim',
            executable='vehicle_sim_node',
            namespace=self._given['namespace'] or None,
            parameters=[winning_file(self._given.context, self._values)],
            remappings=[*self._remappings.items(), *self._tf_remappings],
            output='screen',
        )
        is_auto = self._given['rviz'].lower() == 'auto'
        wanted = can_show_rviz() if is_auto else self._given.is_true('rviz')
        return [simulator, *([self._rviz(plan_topic)] if wanted else [])]

    def pure_pursuit(self, config: Config) -> Node:
        """Return the example controller that laps a figure of eight, tuned to one vehicle."""
        return self._example('pure_pursuit', config, pursuit_settings(config))

    def follow_the_gap(self, config: Config) -> Node:
        """Return the example controller that drives one car by its lidar."""
        return self._example('follow_the_gap', config, {'wheelbase': config.vehicle.wheelbase})

    def _example(self, program: str, config: Config, settings: Mapping[str, float]) -> Node:
        space = self.full_namespace
        remappings = [
            (f'{space}/{old}', f'{space}/{new}') for old, new in self._remappings.items()
        ]
        remappings += [(name, config.topic(name)) for name in _EXAMPLES_TOPICS]
        return Node(
            package='vehicle_sim',
            executable=program,
            namespace='/'.join(filter(None, [self._given['namespace'], config.name])) or None,
            parameters=[settings],
            remappings=remappings,
            output='screen',
        )

    def _rviz(self, plan_topic: str) -> Node:
        if not is_installed('rviz2'):
            raise UserError('rviz is true, but the package rviz2 is not installed')
        layout = fitted_layout(self.configs, self.full_namespace, self._remappings, plan_topic)
        return Node(
            package='rviz2',
            executable='rviz2',
            namespace=self._given['namespace'] or None,
            arguments=['-d', str(temporary_file(self._given.context, 'vehicle_sim.rviz', layout))],
            parameters=[{'use_sim_time': self.on_simulated_time}],
            remappings=self._tf_remappings,
        )


def _overridden(
    values: Mapping[str, Any], overrides: Mapping[str, Any], vehicles: tuple[str, ...]
) -> dict[str, Any]:
    """An override beats each vehicle's own value too, but a start pose is the first vehicle's."""
    placed = {
        f'{vehicles[0]}.{name}' if vehicles and name in _START_POSE else name: value
        for name, value in overrides.items()
    }
    kept = {
        key: value for key, value in values.items() if split_owner(key, vehicles)[1] not in placed
    }
    return {**kept, **placed}


def pursuit_settings(config: Config) -> Mapping[str, float]:
    """Return parameters for pure_pursuit that suit a vehicle's size and its actuators' lag."""
    radius = max(5 * config.vehicle.wheelbase, 2 * config.vehicle.track_width)
    speed = min(math.sqrt(2.5 * radius), 0.9 * (config.drive.max_speed or math.inf))
    lag = max(each.delay + each.time_constant for each in (config.steering, config.drive))
    return {
        'radius': radius,
        'speed': speed,
        'lookahead': max(0.3 * radius, min(1.5 * lag * speed, radius)),
        'x': config.initial.x,
        'y': config.initial.y,
    }
