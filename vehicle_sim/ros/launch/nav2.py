"""Starts Nav2 from its own launch files, beside the simulator."""

import yaml
from ament_index_python import get_package_share_path
from launch import Action, LaunchContext
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import get_logger
from launch_ros.actions import Node, PushRosNamespace

from vehicle_sim.config.loading import Fleet
from vehicle_sim.errors import UserError
from vehicle_sim.files import user_path
from vehicle_sim.models import make_model
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.ros_yaml import check_parameter_file, parse_value
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.shipped_maps import find_map
from vehicle_sim.ros.common.compat import is_installed, nav2_is_on_wall_clock
from vehicle_sim.ros.launch import nav2_parameters
from vehicle_sim.ros.launch.arguments import GivenArguments
from vehicle_sim.ros.launch.nav2_parameters import Sections
from vehicle_sim.ros.launch.parameters import temporary_file, winning_file
from vehicle_sim.ros.launch.simulator import NAMESPACED_TF, SimulatorLaunch

# Scans per second, for a vehicle that has no lidar of its own.
LIDAR_RATE = 10.0
_SERVER_TIMEOUT = Parameter(20, '', 'ms', 1, 1_000_000, batch=False)
# Replanning at a steady rate would make a car change its mind in the middle of a three-point turn.
_CAR_TREES = {
    'default_nav_to_pose_bt_xml': (
        'navigate_w_recovery_and_replanning_only_if_path_becomes_invalid.xml'
    ),
    'default_nav_through_poses_bt_xml': 'navigate_through_poses_w_replanning_and_recovery.xml',
}


def nav2_actions(given: GivenArguments) -> list[Action]:
    if not is_installed('nav2_bringup'):
        raise UserError('this launch file needs Nav2; install the package nav2_bringup')
    with_amcl = given['localization'] == 'amcl'
    defaults = {'world.map': 'office', 'publish.map_tf': not with_amcl}
    simulator = SimulatorLaunch(given, 'turtlebot3_burger', defaults)
    _check(simulator.configs, with_amcl)
    if not simulator.configs[0].lidar.rate:
        simulator.add_defaults({'lidar.rate': LIDAR_RATE})

    namespace = simulator.full_namespace
    sections = _sections(given, simulator, with_amcl)
    parameters = _written(given.context, sections)
    get_logger('vehicle_sim').info(
        f"while this launch runs, Nav2's parameters are in {parameters}"
    )
    clock = winning_file(given.context, {'use_sim_time': simulator.on_simulated_time})
    # One process, as Nav2's own bringup has it. The costmaps take their parameters from it.
    container = Node(
        package='rclcpp_components',
        executable='component_container_isolated',
        name='nav2_container',
        parameters=[
            _written(given.context, {namespace: sections}) if namespace else parameters,
            clock,
        ],
        remappings=NAMESPACED_TF,
        output='screen',
    )
    arguments = {
        'namespace': namespace,
        'use_sim_time': str(simulator.on_simulated_time),
        'use_composition': 'True',
        'params_file': parameters,
    }
    nav2 = [container, _include('navigation_launch.py', arguments)]
    if with_amcl:
        map_file = find_map(simulator.configs.settings.world.map).absolute()
        nav2.append(_include('localization_launch.py', {**arguments, 'map': str(map_file)}))
    # Not forwarding keeps a parent's `map` or `autostart` from reaching Nav2.
    group = GroupAction([PushRosNamespace(namespace or '/'), *nav2], forwarding=False)
    return [*simulator.actions(plan_topic='plan'), group]


def _check(fleet: Fleet, with_amcl: bool) -> None:
    if fleet.settings.vehicles or fleet[0].frames.prefix:
        raise UserError(
            'this launch file takes one vehicle with plain frame names; for several, start it '
            'once for each, with a namespace'
        )
    if with_amcl and fleet[0].publish.map_tf:
        raise UserError('publish.map_tf is true, but with localization amcl that is for AMCL')
    clock = fleet.settings.clock
    off_pace = clock.mode == 'lockstep' or (clock.mode == 'publish' and clock.speed != 1)
    if off_pace and nav2_is_on_wall_clock():
        cause = 'clock.mode is lockstep' if clock.mode == 'lockstep' else 'clock.speed is not 1'
        raise UserError(
            f"{cause}, but this Nav2's control loops follow the wall clock, so it would miss its "
            'goals; run it in real time, with clock.mode follow, or publish at clock.speed 1'
        )


def _sections(given: GivenArguments, simulator: SimulatorLaunch, with_amcl: bool) -> Sections:
    """The user's own stay as they are, but for AMCL's first pose and `server_timeout`."""
    stock = get_package_share_path('nav2_bringup') / 'params' / 'nav2_params.yaml'
    path = user_path(given['params_file'] or stock)
    check_parameter_file(path)
    sections: Sections = yaml.safe_load(path.read_bytes())
    config = simulator.configs[0]
    if not given['params_file']:
        nav2_parameters.move_topics(sections, simulator.full_namespace)
        _fit(given.context, sections, config)
    elif make_model(config).has_actuator('steering_angle') and nav2_parameters.is_for_a_robot(
        sections
    ):
        get_logger('vehicle_sim').warning(
            f'{path} has MPPI turn on the spot, which a car cannot; without params_file, the '
            'log names a file for this car, which you can copy'
        )
    if given['server_timeout']:
        timeout = _SERVER_TIMEOUT.convert('server_timeout', parse_value(given['server_timeout']))
        nav2_parameters.node_parameters(sections, 'bt_navigator')['default_server_timeout'] = (
            timeout
        )
    if with_amcl:
        nav2_parameters.start_amcl_at_the_vehicle(sections, config)
    return sections


def _written(context: LaunchContext, sections: Sections) -> str:
    text = yaml.safe_dump(sections, sort_keys=False)
    return str(temporary_file(context, 'nav2_params.yaml', text))


def _fit(context: LaunchContext, sections: Sections, config: Config) -> None:
    model = make_model(config)
    outline = nav2_parameters.outline_of(model)
    if not model.has_actuator('steering_angle'):
        nav2_parameters.fit_to_robot(sections, outline)
        return
    folder = get_package_share_path('nav2_bt_navigator') / 'behavior_trees'
    trees = {}
    for parameter, name in _CAR_TREES.items():
        tree = nav2_parameters.without_spin((folder / name).read_text())
        trees[parameter] = str(temporary_file(context, name, tree))
    nav2_parameters.fit_to_car(sections, config, outline, trees)


def _include(name: str, arguments: dict[str, str]) -> Action:
    path = get_package_share_path('nav2_bringup') / 'launch' / name
    source = PythonLaunchDescriptionSource(str(path))
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())
