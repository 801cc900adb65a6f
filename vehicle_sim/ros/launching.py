"""What the shipped launch files are made of."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_path
from launch import Action, LaunchContext
from launch.logging import get_logger
from launch_ros.actions import Node

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.presets import find_config
from vehicle_sim.parameters.ros_yaml import NODE_NAME, read_parameter_file
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.ros.launch_arguments import GivenArguments
from vehicle_sim.ros.launch_parameters import inherited_parameters, temporary_file, winning_file
from vehicle_sim.ros.rviz_layout import fitted_layout
from vehicle_sim.vehicle.config import ignored_parameters, make_fleet, split_owner

NAMESPACED_TF = [('/tf', 'tf'), ('/tf_static', 'tf_static')]
_START_POSE = ('initial.x', 'initial.y', 'initial.yaw')


class SimulatorLaunch:
    """The launch arguments, checked: a bad one ends the launch before anything starts.

    Arguments beat the config, which beats what a parent launch file sets for all its nodes.
    """

    def __init__(self, context: LaunchContext, default_config: str = '') -> None:
        self._context = context
        self.arguments = given = GivenArguments(context)
        self.namespace = given['namespace']
        self._full_namespace = str(Path('/', given.outer_namespace, self.namespace)).rstrip('/')
        self._tf_remappings = NAMESPACED_TF if given.is_true('remap_tf') else []
        node = f'{self._full_namespace}/{NODE_NAME}'
        inherited = inherited_parameters(context, node)
        # Users who know the node's parameter `preset` try that name here too.
        source = given['config'] or given['preset'] or default_config
        values = read_parameter_file(find_config(source), node) if source else {}
        vehicles = PARAMETERS['vehicles'].convert(
            'vehicles', {**inherited, **values}.get('vehicles', ())
        )
        overrides = given.parameters(vehicles)
        self._values = {
            'use_sim_time': inherited.get('use_sim_time', False),
            **_overridden(values, overrides, vehicles),
        }
        self.configs = make_fleet({**inherited, **self._values}, on_stray=lambda message: None)
        if ignored := ignored_parameters(self.configs, overrides):
            get_logger('vehicle_sim').warning(ignored)

    def actions(self) -> list[Action]:
        simulator = Node(
            package='vehicle_sim',
            executable='vehicle_sim_node',
            namespace=self.namespace or None,
            parameters=[winning_file(self._context, self._values)],
            remappings=self._tf_remappings,
            output='screen',
        )
        is_auto = self.arguments['rviz'].lower() == 'auto'
        wanted = can_show_rviz() if is_auto else self.arguments.is_true('rviz')
        return [simulator, *([self._rviz()] if wanted else [])]

    def controller(self, config: Config) -> Node:
        """The example controller, tuned to one of the vehicles."""
        return Node(
            package='vehicle_sim',
            executable='pure_pursuit',
            namespace='/'.join(filter(None, [self.namespace, config.name])) or None,
            parameters=[pursuit_settings(config)],
            output='screen',
        )

    def _rviz(self) -> Node:
        if not _has_rviz():
            raise UserError('rviz is true, but the package rviz2 is not installed')
        template = get_package_share_path('vehicle_sim') / 'rviz' / 'vehicle_sim.rviz'
        layout = fitted_layout(template, self.configs, self._full_namespace)
        simulated = self.configs[0].clock.mode != 'follow' or self._values['use_sim_time']
        return Node(
            package='rviz2',
            executable='rviz2',
            namespace=self.namespace or None,
            arguments=['-d', str(temporary_file(self._context, template.name, layout))],
            parameters=[{'use_sim_time': bool(simulated)}],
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
    """A course and a pace that suit the vehicle's size and the lag of its actuators."""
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


def can_show_rviz() -> bool:
    return _has_rviz() and bool(os.environ.get('DISPLAY') or os.environ.get('WAYLAND_DISPLAY'))


def _has_rviz() -> bool:
    try:
        return bool(get_package_prefix('rviz2'))
    except PackageNotFoundError:
        return False
