"""Starts Nav2 from its own launch files, with parameters that suit the simulated vehicle."""

from pathlib import Path
from typing import Any

import yaml
from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import get_logger
from launch_ros.actions import Node, PushRosNamespace
from launch_ros.parameter_descriptions import ParameterFile

from vehicle_sim.config.loading import Fleet
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.track_files import is_track_file
from vehicle_sim.models import make_model
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.ros_yaml import check_parameter_file, parse_value
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.shipped_maps import find_map
from vehicle_sim.ros.common.compat import (
    is_installed,
    isolated_container,
    nav2_has_collision_monitor,
    nav2_is_on_wall_clock,
)
from vehicle_sim.ros.launch import nav2_parameters, nav2_trees
from vehicle_sim.ros.launch.arguments import GivenArguments
from vehicle_sim.ros.launch.nav2_parameters import Sections
from vehicle_sim.ros.launch.parameters import temporary_file, winning_file
from vehicle_sim.ros.launch.simulator import NAMESPACED_TF, SimulatorLaunch

DEFAULT_CONFIG = 'turtlebot3_burger'
DEFAULT_MAP = 'office'
# Scans per second, for a vehicle that has no lidar of its own.
LIDAR_RATE = 10.0
# The launch arguments, by name, as `DeclareLaunchArgument` takes them.
NAV2_ARGUMENTS: dict[str, dict[str, Any]] = {
    'localization': {
        'default_value': 'exact',
        'choices': ['exact', 'amcl'],
        'description': "Who sends map -> odom: the simulator, or Nav2's AMCL.",
    },
    'params_file': {
        'default_value': '',
        'description': "Nav2's parameters. By default its stock ones, adapted to the vehicle.",
    },
    'server_timeout': {
        'default_value': '',
        'description': "Milliseconds that Nav2's servers may need to take a goal.",
    },
}

_SERVER_TIMEOUT = Parameter(20, '', 'ms', 1, 1_000_000, batch=False)


def nav2_arguments() -> list[Action]:
    """Declare the launch arguments that set up Nav2."""
    return [DeclareLaunchArgument(name, **details) for name, details in NAV2_ARGUMENTS.items()]


def nav2_description(config: Config) -> LaunchDescription:
    """Describe a launch of Nav2 alone, on simulated time, as a rig needs it.

    The description takes the launch arguments in `NAV2_ARGUMENTS`.

    Args:
        config: The vehicle to drive, with `simulator_parameters` applied.

    Raises:
        UserError: Nav2 is not installed.
    """
    _require_nav2()
    start = OpaqueFunction(function=_start_nav2, args=[config, '', True])
    return LaunchDescription([*nav2_arguments(), start])


def simulator_parameters(
    config: Config, localization: str = 'exact', params_file: PathLike = ''
) -> dict[str, Any]:
    """Return the simulator's parameters that must change for Nav2 to drive this vehicle.

    Args:
        config: The vehicle, as the user has described it.
        localization: The launch argument of that name, `exact` or `amcl`.
        params_file: The user's own Nav2 parameters, or '' for the stock ones.

    Returns:
        Values by dotted name, to apply on top of `config`.

    Raises:
        UserError: Nav2 could not drive this vehicle, or the file cannot be read.
    """
    if localization not in NAV2_ARGUMENTS['localization']['choices']:
        raise UserError(f'localization is {localization!r}; it must be exact or amcl')
    with_amcl = localization == 'amcl'
    if config.name or config.frames.prefix:
        raise UserError(
            'Nav2 is started for one vehicle with plain frame names; for several, start '
            'nav2.launch.py once for each, with a namespace'
        )
    if not config.world.map and (with_amcl or not params_file):
        raise UserError(f'Nav2 needs a map; set world.map, for example to {DEFAULT_MAP}')
    if with_amcl and is_track_file(find_map(config.world.map)):
        raise UserError("AMCL's map server cannot read a center line; use localization exact")
    if with_amcl and config.given.get('publish.map_tf'):
        raise UserError('publish.map_tf is true, but with localization amcl that is for AMCL')
    changes: dict[str, Any] = {}
    if with_amcl:
        changes['publish.map_tf'] = False
    if not config.all_lidars and 'lidar.rate' not in config.given:
        changes['lidar.rate'] = LIDAR_RATE
    # On a real robot a mux or a remapping links the two topics, and neither is launched here.
    commands = 'cmd_vel'
    if params_file and nav2_has_collision_monitor():
        commands = nav2_parameters.command_topic(_read(user_path(params_file)))
    if config.topic('cmd_vel') != commands:
        changes['topics.cmd_vel'] = commands
    return changes


def simulator_and_nav2(given: GivenArguments) -> list[Action]:
    """Return all that nav2.launch.py starts: the simulator, RViz if it is wanted, and Nav2."""
    _require_nav2()
    simulator = SimulatorLaunch(given, DEFAULT_CONFIG, {'world.map': DEFAULT_MAP})
    _check_clock(simulator.configs)
    needed = simulator_parameters(
        simulator.configs[0], given['localization'], given['params_file']
    )
    simulator.override(needed)
    nav2 = _start_nav2(
        given.context, simulator.configs[0], simulator.full_namespace, simulator.on_simulated_time
    )
    return [*simulator.actions(plan_topic='plan'), *nav2]


def _require_nav2() -> None:
    if not is_installed('nav2_bringup'):
        raise UserError('Nav2 is needed; install the package nav2_bringup')


def _check_clock(fleet: Fleet) -> None:
    clock = fleet.settings.clock
    off_pace = clock.mode == 'lockstep' or (clock.mode == 'publish' and clock.speed != 1)
    if off_pace and nav2_is_on_wall_clock():
        cause = 'clock.mode is lockstep' if clock.mode == 'lockstep' else 'clock.speed is not 1'
        raise UserError(
            f"{cause}, but this Nav2's control loops follow the wall clock, so it would miss its "
            'goals; run it in real time, with clock.mode follow, or publish at clock.speed 1'
        )


def _start_nav2(
    context: LaunchContext, config: Config, namespace: str, use_sim_time: bool
) -> list[Action]:
    """Do what Nav2's bringup_launch.py does, which before Kilted always starts a localizer."""
    sections = _parameters(context, config, namespace)
    params_file = _write(context, sections)
    get_logger('vehicle_sim').info(
        f"while this launch runs, Nav2's parameters are in {params_file}"
    )
    # The costmaps are not loaded as components, so they read their parameters from the process.
    for_costmaps = _write(context, {namespace: sections}) if namespace else params_file
    executable, options = isolated_container()
    container = Node(
        package='rclcpp_components',
        executable=executable,
        arguments=options,
        name='nav2_container',
        parameters=[
            ParameterFile(for_costmaps, allow_substs=True),
            winning_file(context, {'use_sim_time': use_sim_time}),
        ],
        remappings=NAMESPACED_TF,
        output='screen',
    )
    # An included file sees its parents' arguments, so those with defaults are given too.
    arguments = {
        'namespace': namespace,
        'use_sim_time': str(use_sim_time),
        'params_file': params_file,
        'autostart': 'True',
        'use_composition': 'True',
        'container_name': 'nav2_container',
    }
    actions = [container, _include('navigation_launch.py', arguments)]
    if context.launch_configurations['localization'] == 'amcl':
        map_file = find_map(config.world.map).absolute()
        actions.append(_include('localization_launch.py', {**arguments, 'map': str(map_file)}))
    return [GroupAction([PushRosNamespace(namespace or '/'), *actions])]


def _parameters(context: LaunchContext, config: Config, namespace: str) -> Sections:
    """Adapt the stock file. Of a user's own, change only what the arguments ask for."""
    arguments, logger = context.launch_configurations, get_logger('vehicle_sim')
    is_car = make_model(config).has_actuator('steering_angle')
    if arguments['params_file']:
        sections = _read(user_path(arguments['params_file']))
        nav2_trees.restore_missing_trees(sections)
        if is_car and nav2_parameters.turns_on_the_spot(sections):
            logger.warning(
                f'{arguments["params_file"]} has MPPI turn on the spot, which a car cannot; '
                'without params_file, the log names a file for this car, which you can copy'
            )
    else:
        sections = _read(get_package_share_path('nav2_bringup') / 'params' / 'nav2_params.yaml')
        nav2_parameters.adapt_stock(sections, config, namespace)
        if is_car:
            nav2_trees.use_car_trees(sections)
    if arguments['server_timeout']:
        timeout = parse_value(arguments['server_timeout'])
        navigator = nav2_parameters.node_parameters(sections, 'bt_navigator')
        navigator['default_server_timeout'] = _SERVER_TIMEOUT.convert('server_timeout', timeout)
    if arguments['localization'] == 'amcl':
        nav2_parameters.start_amcl_at(sections, config.initial)
    return sections


def _read(path: Path) -> Sections:
    check_parameter_file(path)
    sections: Sections = yaml.safe_load(path.read_bytes())
    nav2_parameters.turn_zones_off(sections)
    return sections


def _write(context: LaunchContext, sections: Sections) -> str:
    text = yaml.safe_dump(sections, sort_keys=False)
    return str(temporary_file(context, 'nav2_params.yaml', text))


def _include(name: str, arguments: dict[str, str]) -> Action:
    path = get_package_share_path('nav2_bringup') / 'launch' / name
    source = PythonLaunchDescriptionSource(str(path))
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())
