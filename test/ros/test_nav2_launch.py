"""What nav2.launch.py hands to Nav2, whose package is stood in for by its files' outlines."""

import ast
import math
import os
import re
import shlex
from copy import deepcopy
from pathlib import Path

import pytest
import yaml
from geometry_msgs.msg import Twist
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_source import LaunchDescriptionSource
from launch_ros.actions import SetParameter
from launches import include
from nav_msgs.msg import OccupancyGrid
from pytest import approx
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from vehicle_sim.config.loading import load_config, make_fleet
from vehicle_sim.errors import UserError
from vehicle_sim.ros.common.endpoints import LATCHED
from vehicle_sim.ros.launch.nav2 import nav2_description, simulator_parameters

COSTMAP = {
    'robot_radius': 0.22,
    'inflation_layer': {'inflation_radius': 0.7},
    'obstacle_layer': {'observation_sources': 'scan', 'scan': {'topic': '/scan'}},
    'voxel_layer': {'z_resolution': 0.05, 'z_voxels': 16},
}
STOCK = {
    'amcl': {'scan_topic': 'scan'},
    'bt_navigator': {'odom_topic': '/odom', 'default_server_timeout': 20},
    'controller_server': {
        'FollowPath': {'plugin': 'stock', 'CostCritic': {'consider_footprint': False}},
        'general_goal_checker': {'xy_goal_tolerance': 0.25},
    },
    'planner_server': {'GridBased': {'plugin': 'nav2_navfn_planner::NavfnPlanner'}},
    'velocity_smoother': {'max_velocity': [0.5, 0.0, 2.0]},
}
# It writes down what it was given.
LAUNCH_FILE = """
import pathlib, yaml
from launch import LaunchDescription
from launch.actions import OpaqueFunction

def note(context):
    given = dict(context.launch_configurations)
    given['parameters'] = yaml.safe_load(pathlib.Path(given['params_file']).read_text())
    navigator = given['parameters']['bt_navigator']['ros__parameters']
    given['trees'] = [pathlib.Path(v).read_text() for k, v in navigator.items() if 'xml' in k]
    given['global_params'] = dict(given.get('global_params', []))
    pathlib.Path(__file__).with_suffix('.given').write_text(yaml.safe_dump(given))

def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=note)])
"""
TREES = (
    'navigate_w_recovery_and_replanning_only_if_path_becomes_invalid.xml',
    'navigate_through_poses_w_replanning_and_recovery.xml',
)


class Nav2:
    def __init__(self, prefix):
        self._share = prefix / 'share'
        self.stock = {name: {'ros__parameters': deepcopy(each)} for name, each in STOCK.items()}
        for name in ('local_costmap', 'global_costmap'):
            self.stock[name] = {name: {'ros__parameters': deepcopy(COSTMAP)}}
        files = {
            'ament_index/resource_index/packages/rviz2': '',
            '../lib/rviz2/rviz2': '',
            'nav2_bringup/params/nav2_params.yaml': yaml.dump(self.stock),
            'nav2_bringup/launch/navigation_launch.py': LAUNCH_FILE,
            'nav2_bringup/launch/localization_launch.py': LAUNCH_FILE,
            '../lib/rclcpp_components/component_container_isolated': '#!/bin/sh\n',
            '../lib/rclcpp_components/component_container': '#!/bin/sh\n',
        }
        for name in TREES:
            files[f'nav2_bt_navigator/behavior_trees/{name}'] = '<a><b><Spin/><BackUp/></b></a>'
        for name in ('nav2_bringup', 'nav2_bt_navigator', 'rclcpp_components'):
            files[f'ament_index/resource_index/packages/{name}'] = ''
        for name, text in files.items():
            (self._share / name).parent.mkdir(parents=True, exist_ok=True)
            (self._share / name).write_text(text)
            (self._share / name).chmod(0o755)

    def write_stock(self):
        (self._share / 'nav2_bringup/params/nav2_params.yaml').write_text(yaml.dump(self.stock))

    def given(self, part='navigation'):
        path = self._share / 'nav2_bringup' / 'launch' / f'{part}_launch.given'
        return path.exists() and yaml.safe_load(path.read_text())

    def __getitem__(self, node):
        section = self.given()['parameters'][node]
        return section.get(node, section)['ros__parameters']


@pytest.fixture
def nav2(tmp_path, monkeypatch):
    monkeypatch.setenv('AMENT_PREFIX_PATH', f'{tmp_path}:{os.environ["AMENT_PREFIX_PATH"]}')
    monkeypatch.setenv('ROS_DISTRO', 'jazzy')
    monkeypatch.setenv('ROS_HOME', str(tmp_path / 'home'))
    return Nav2(tmp_path)


def start(launch, **arguments):
    return launch(include('nav2', rviz='false', **arguments))


def test_the_robot_runs_on_stock_parameters_and_our_localization(launch, nav2):
    assert start(launch).simulator.values.get('publish.map_tf', True) and not launch.said
    # The stock 20 ms lose goals on a busy machine.
    nav2.stock['bt_navigator']['ros__parameters']['default_server_timeout'] = 1000
    assert nav2.given()['parameters'] == nav2.stock and nav2.given()['use_sim_time'] == 'False'
    assert not nav2.given('localization')


def test_rviz_can_hear_the_plan_which_nav2_does_not_latch(launch, nav2):
    layout = yaml.safe_load(launch(include('nav2', rviz='true')).programs['rviz2'].layout)
    displays = {each['Name']: each for each in layout['Visualization Manager']['Displays']}
    topic = displays['Path']['Topic']
    assert (topic['Value'], topic['Durability Policy']) == ('/plan', 'Volatile')


def test_amcl_gets_the_map_the_start_pose_and_the_transform(launch, nav2):
    start(launch, localization='amcl', initial_x=1, initial_yaw=0.5)
    assert not launch.simulator.values['publish.map_tf']
    assert Path(nav2.given('localization')['map']).name == 'office.yaml'
    assert nav2['amcl']['set_initial_pose']
    assert nav2['amcl']['initial_pose'] == {'x': 1, 'y': 0, 'z': 0, 'yaw': 0.5}


def test_a_robot_larger_than_the_stock_one_gets_its_footprint(launch, nav2):
    start(launch, config='jackal')
    assert max(ast.literal_eval(nav2['global_costmap']['footprint']))[0] == 0.25
    assert nav2['controller_server']['FollowPath']['plugin'] == 'stock'


@pytest.mark.parametrize('preset', ['f1tenth', 'sedan'])
def test_a_car_is_planned_and_driven_as_a_car(launch, nav2, preset):
    (car,) = make_fleet(start(launch, config=preset).simulator.values)
    tightest = car.vehicle.wheelbase / math.tan(car.steering.max_angle)
    planner = nav2['planner_server']['GridBased']
    assert planner['plugin'] == 'nav2_smac_planner::SmacPlannerHybrid'
    assert planner['motion_model_for_search'] == 'REEDS_SHEPP'
    assert tightest < planner['minimum_turning_radius'] < 1.5 * tightest
    controller = nav2['controller_server']['FollowPath']
    assert controller['allow_reversing'] and not controller['use_rotate_to_heading']
    speed, _, yaw_rate = nav2['velocity_smoother']['max_velocity']
    assert speed / yaw_rate == approx(tightest)
    assert nav2.given()['trees'] == ['<a><b><BackUp /></b></a>'] * 2
    for costmap in (nav2['local_costmap'], nav2['global_costmap']):
        corners = ast.literal_eval(costmap['footprint'])
        (rear, right), (front, left) = min(corners), max(corners)
        size = car.vehicle.length, car.vehicle.width
        assert (front - rear, left - right) == approx(size, abs=2e-3) and front > -rear > 0
        assert costmap['inflation_layer']['inflation_radius'] > math.hypot(front, left)
    assert car.lidar.rate > 0


def test_a_namespace_moves_tf_and_the_stock_files_absolute_topics(launch, nav2):
    start(launch, namespace='robot1')
    for program in launch.programs.values():
        assert program.topic('/tf') == '/robot1/tf'
    assert nav2['local_costmap']['obstacle_layer']['scan']['topic'] == '/robot1/scan'
    assert nav2['amcl']['scan_topic'] == 'scan' and nav2.given()['ros_namespace'] == '/robot1'


def test_nav2_gets_the_true_outline(launch, nav2):
    start(launch, **{'vehicle.radius': 0.17})
    assert nav2['local_costmap']['robot_radius'] == nav2['global_costmap']['robot_radius'] == 0.17
    assert not nav2['controller_server']['FollowPath']['CostCritic']['consider_footprint']
    corners = [[0.2, 0.0], [-0.1, 0.15], [-0.1, -0.12]]
    start(launch, **{'vehicle.footprint': corners})
    assert sorted(ast.literal_eval(nav2['global_costmap']['footprint'])) == sorted(corners)
    assert nav2['controller_server']['FollowPath']['CostCritic']['consider_footprint']


def test_nav2_sees_by_every_lidar_however_high(launch, nav2):
    lidars = {'lidar.rate': 0, 'lidars.front.z': 1.5, 'lidars.rear.x': -0.1}
    start(launch, **lidars, **{'topics.rear': 'back/scan'})
    assert nav2['local_costmap']['obstacle_layer'] == {
        'observation_sources': 'front rear',
        'front': {'topic': '/front'},
        'rear': {'topic': '/back/scan'},
    }
    assert nav2['amcl']['scan_topic'] == 'front'
    assert 16 * nav2['local_costmap']['voxel_layer']['z_resolution'] > 1.51


def test_the_stock_file_gets_the_robots_own_frames_and_topics(launch, nav2, tmp_path):
    nav2.stock['amcl']['ros__parameters'].update(base_frame_id='base_footprint')
    nav2.write_stock()
    names = {'topics.scan': 'front/scan', 'topics.odom': 'base/odom', 'topics.cmd_vel': 'base/go'}
    start(launch, **names, **{'frames.base': 'chassis'})
    assert nav2['amcl'] == {'scan_topic': 'front/scan', 'base_frame_id': 'chassis'}
    assert nav2['local_costmap']['obstacle_layer']['scan']['topic'] == '/front/scan'
    assert nav2['bt_navigator']['odom_topic'] == '/base/odom'
    assert nav2['controller_server']['odom_topic'] == 'base/odom'
    assert launch.simulator.values['topics.cmd_vel'] == 'cmd_vel'

    mine = {**nav2.stock, 'collision_monitor': {'ros__parameters': {'cmd_vel_out_topic': 'safe'}}}
    (tmp_path / 'mine.yaml').write_text(yaml.dump(mine))
    start(launch, params_file=tmp_path / 'mine.yaml', **names)
    assert launch.simulator.values['topics.cmd_vel'] == 'safe'


def test_the_users_own_parameters_are_left_alone(launch, nav2, tmp_path):
    mine = {'bt_navigator': {'ros__parameters': {'odom_topic': '/mine'}}}
    (tmp_path / 'mine.yaml').write_text(yaml.dump(mine))
    start(launch, config='f1tenth', params_file=tmp_path / 'mine.yaml')
    assert nav2.given()['parameters'] == mine and not launch.said


@pytest.mark.parametrize('model', ['DiffDrive', 'diff_drive'])
def test_a_car_that_is_given_a_robots_parameters_is_warned(launch, nav2, tmp_path, model):
    stock = {'controller_server': {'ros__parameters': {'FollowPath': {'motion_model': model}}}}
    (tmp_path / 'mine.yaml').write_text(yaml.dump({**nav2.stock, **stock}))
    assert not start(launch, params_file=tmp_path / 'mine.yaml').said
    assert (
        'a car cannot' in start(launch, config='f1tenth', params_file=tmp_path / 'mine.yaml').said
    )


def copy_of_the_logged_file(nav2, folder):
    (folder / 'copy.yaml').write_text(yaml.dump(nav2.given()['parameters']))
    return folder / 'copy.yaml'


def test_a_copy_of_a_cars_file_works_later_and_on_another_machine(
    launch, nav2, tmp_path, monkeypatch
):
    start(launch, config='f1tenth')
    copy = copy_of_the_logged_file(nav2, tmp_path)
    trees = [Path(value) for key, value in nav2['bt_navigator'].items() if 'xml' in key]
    assert [tree.read_text() for tree in trees] == ['<a><b><BackUp /></b></a>'] * 2
    for tree in trees:
        tree.unlink()
    monkeypatch.setenv('ROS_HOME', str(tmp_path / 'another_home'))
    assert not start(launch, config='f1tenth', params_file=copy).failed
    assert nav2.given()['trees'] == ['<a><b><BackUp /></b></a>'] * 2


def test_amcl_starts_at_the_vehicle_whatever_pose_a_copied_file_has(launch, nav2, tmp_path):
    start(launch, localization='amcl', initial_x=1)
    copy = copy_of_the_logged_file(nav2, tmp_path)
    wildcard = '/**:\n  ros__parameters: {initial_pose.y: 7.0, set_initial_pose: false, a: 1}\n'
    copy.write_text(copy.read_text() + wildcard)
    start(launch, localization='amcl', initial_x=-2, params_file=copy)
    assert nav2['amcl']['initial_pose'] == {'x': -2, 'y': 0, 'z': 0, 'yaw': 0}
    assert nav2['amcl']['set_initial_pose'] and nav2['/**'] == {'a': 1}


@pytest.mark.parametrize('own_file', [False, True])
def test_the_zone_placeholders_of_kilted_become_false(launch, nav2, tmp_path, own_file):
    costmap = nav2.stock['global_costmap']['global_costmap']['ros__parameters']
    costmap['keepout_filter'] = {'enabled': 'KEEPOUT_ZONE_ENABLED'}
    costmap['speed_filter'] = {'enabled': 'SPEED_ZONE_ENABLED'}
    nav2.write_stock()
    (tmp_path / 'mine.yaml').write_text(yaml.dump(nav2.stock))
    start(launch, params_file=tmp_path / 'mine.yaml' if own_file else '')
    for name in ('keepout_filter', 'speed_filter'):
        assert nav2['global_costmap'][name] == {'enabled': False}


def test_on_lyrical_a_car_gets_its_path_handler_and_the_new_container(launch, nav2, monkeypatch):
    monkeypatch.setenv('ROS_DISTRO', 'lyrical')
    handler = {'prune_distance': 2.0, 'enforce_path_inversion': False}
    nav2.stock['controller_server']['ros__parameters']['PathHandler'] = handler
    nav2.write_stock()
    start(launch, config='sedan')
    handler, controller = (nav2['controller_server'][n] for n in ('PathHandler', 'FollowPath'))
    assert handler['enforce_path_inversion']
    assert handler['prune_distance'] > controller['lookahead_dist'] > 2
    assert controller['max_linear_vel'] > 0 and 'desired_linear_vel' not in controller
    assert '--isolated' in launch.programs['component_container'].command
    assert 'component_container_isolated' not in launch.programs


def test_nav2_alone_is_adapted_in_the_same_way(launch, nav2):
    start(launch, config='f1tenth', localization='amcl', initial_x=1)
    expected, config = nav2.given()['parameters'], load_config('f1tenth', {'initial.x': 1})
    with pytest.raises(UserError, match='needs a map'):
        simulator_parameters(config)
    config = load_config(config, {'world.map': 'office'})
    assert simulator_parameters(config, 'amcl') == {'publish.map_tf': False}
    source = LaunchDescriptionSource(nav2_description(config))
    alone = IncludeLaunchDescription(source, launch_arguments=[('localization', 'amcl')])
    launch.programs.clear()
    launch(GroupAction([SetParameter('for_all', 1), alone]))
    assert list(launch.programs) == ['component_container_isolated'] and not launch.failed
    given = nav2.given()
    assert (given['parameters'], given['use_sim_time']) == (expected, 'True')
    assert given['global_params'] == {'for_all': 1}


def test_the_recipe_for_your_own_nav2_gives_a_robot_with_a_scan_in_a_map(launch):
    recipes = (Path(__file__).parents[2] / 'docs' / 'recipes.md').read_text(encoding='utf-8')
    words = shlex.split(re.search(r'vehicle_sim sim\.launch\.py (.*)', recipes)[1])
    launch(include('sim', **dict(word.split(':=') for word in words)))
    (robot,) = make_fleet(launch.simulator.values)
    assert robot.lidar.rate and robot.world.map and robot.model == 'differential_drive'
    assert robot.vehicle.width / 2 < COSTMAP['robot_radius']


def test_a_longer_server_timeout_keeps_the_cars_setup(launch, nav2):
    assert not start(launch, config='f1tenth', server_timeout=900).said
    assert nav2['bt_navigator']['default_server_timeout'] == 900
    assert nav2['controller_server']['FollowPath']['allow_reversing']


@pytest.mark.parametrize(
    ('arguments', 'complaint'),
    [
        ({'clock_mode': 'publish', 'clock.speed': 5}, 'follow the wall clock'),
        ({'clock_mode': 'lockstep'}, 'follow the wall clock'),
        ({'config': 'fleet'}, 'one vehicle'),
        ({'server_timeout': 'long'}, 'server_timeout is'),
        ({'params_file': 'absent.yaml'}, 'absent.yaml: No such file'),
        ({'localization': 'amcl', 'publish.map_tf': True}, 'that is for AMCL'),
    ],
)
def test_what_nav2_cannot_drive_is_refused(launch, nav2, arguments, complaint):
    assert start(launch, **arguments).failed and complaint in launch.said
    assert not launch.programs


def test_on_our_clock_in_real_time_nav2_uses_it(launch, nav2):
    start(launch, clock_mode='publish')
    assert nav2.given()['use_sim_time'] == 'True'
    assert launch.programs['component_container_isolated'].values['use_sim_time']


def test_the_robot_offers_all_that_the_stock_parameters_read(bench, nav2):
    bench.simulator = bench.run('ros2', 'launch', 'vehicle_sim', 'nav2.launch.py', 'rviz:=false')
    odometry, scans = bench.record('odom'), bench.record('scan', LaserScan)
    maps, static = (
        bench.record('map', OccupancyGrid, LATCHED),
        bench.record('tf_static', TFMessage, LATCHED),
    )
    moving = bench.record('tf', TFMessage)
    bench.wait(lambda: len(scans) > 2 and odometry and maps and static and moving)
    parents = {t.child_frame_id: t.header.frame_id for m in moving + static for t in m.transforms}
    chain = [scans[-1].header.frame_id]
    while chain[-1] in parents:
        chain.append(parents[chain[-1]])
    assert chain == ['base_scan', 'base_link', 'base_footprint', 'odom', 'map']
    # The collision monitor stops the robot on a scan that is a second old.
    earlier, later = (
        each.header.stamp.sec + each.header.stamp.nanosec / 1e9 for each in scans[-2:]
    )
    assert 0 < later - earlier < 1
    command = Twist()
    command.linear.x = 0.5
    bench.keep_sending('cmd_vel', command)
    bench.wait(lambda: odometry[-1].twist.twist.linear.x > 0.2)
