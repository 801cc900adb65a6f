"""What the shipped launch files are made of."""

import math
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_path
from launch import Action, LaunchContext
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.presets import find_config
from vehicle_sim.parameters.ros_yaml import NODE_NAME, read_parameter_file
from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.rviz_layout import fitted_layout
from vehicle_sim.vehicle.config import make_fleet

# Launch arguments that set a parameter unless they are empty.
_OVERRIDES = {
    'model': ('model', 'Replaces the model of the config.'),
    'frame_prefix': ('frames.prefix', 'Put before every frame but map.'),
    'clock_mode': ('clock.mode', 'follow, publish or lockstep.'),
}


def launch_arguments(rviz: str) -> list[Action]:
    declared = {
        'config': ('', "A preset's name or a ROS parameter file."),
        'namespace': ('', "The simulator's namespace."),
        'rviz': (rviz, 'true, false, or auto: if RViz and a display are there.'),
        'use_sim_time': ('', 'true to follow /clock.'),
        **{name: ('', description) for name, (_, description) in _OVERRIDES.items()},
    }
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in declared.items()
    ]


class SimulatorLaunch:
    """The launch arguments, checked: a bad one ends the launch before anything starts."""

    def __init__(self, context: LaunchContext, default_config: str = '') -> None:
        self._given = given = context.launch_configurations
        # Users who know the node's parameter `preset` try that name here too.
        source = given['config'] or given.get('preset') or default_config
        self._file = find_config(source) if source else None
        self._overrides: dict[str, Any] = {
            parameter: given[name] for name, (parameter, _) in _OVERRIDES.items() if given[name]
        }
        if given['use_sim_time']:
            self._overrides['use_sim_time'] = _is_true('use_sim_time', given['use_sim_time'])
        self.namespace = given['namespace']
        outer = '' if self.namespace.startswith('/') else given.get('ros_namespace', '')
        self._full_namespace = str(Path('/', outer, self.namespace)).rstrip('/')
        node = f'{self._full_namespace}/{NODE_NAME}'
        values = read_parameter_file(self._file, node) if self._file else {}
        self.configs = make_fleet({**values, **self._overrides}, on_stray=lambda message: None)

    def actions(self) -> list[Action]:
        files = [str(self._file)] if self._file else []
        overrides = {
            name: ParameterValue(value, value_type=type(value))
            for name, value in self._overrides.items()
        }
        simulator = Node(
            package='vehicle_sim',
            executable='vehicle_sim_node',
            namespace=self.namespace or None,
            parameters=[*files, *([overrides] if overrides else [])],
            output='screen',
        )
        rviz = self._given['rviz']
        wanted = can_show_rviz() if rviz.lower() == 'auto' else _is_true('rviz', rviz)
        return [simulator, *(self._rviz() if wanted else [])]

    def controller(self, config: Config) -> Node:
        """The example controller, tuned to one of the vehicles."""
        return Node(
            package='vehicle_sim',
            executable='pure_pursuit',
            namespace='/'.join(filter(None, [self.namespace, config.name])) or None,
            parameters=[pursuit_settings(config)],
            output='screen',
        )

    def _rviz(self) -> list[Action]:
        if not _has_rviz():
            raise UserError('rviz is true, but the package rviz2 is not installed')
        folder = tempfile.mkdtemp(prefix='vehicle_sim_')
        layout = Path(folder, 'vehicle_sim.rviz')
        template = get_package_share_path('vehicle_sim') / 'rviz' / layout.name
        layout.write_text(fitted_layout(template, self.configs, self._full_namespace))
        simulated = self.configs[0].clock.mode != 'follow' or self._overrides.get('use_sim_time')
        viewer = Node(
            package='rviz2',
            executable='rviz2',
            arguments=['-d', str(layout)],
            parameters=[{'use_sim_time': bool(simulated)}],
        )
        clean_up = OpaqueFunction(function=lambda context: shutil.rmtree(folder, True))
        return [viewer, RegisterEventHandler(OnShutdown(on_shutdown=[clean_up]))]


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


def _is_true(name: str, text: str) -> bool:
    if text.lower() not in ('true', 'false', '1', '0'):
        raise UserError(f'{name} is {text!r}; it must be true or false')
    return text.lower() in ('true', '1')
