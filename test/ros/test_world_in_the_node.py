"""The conventions that Nav2, SLAM and racing nodes rely on, checked on the real node."""

import math
import shutil

import numpy as np
import pytest
from bench import nanoseconds, twist
from geometry_msgs.msg import Point, Pose, PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from nav_msgs.srv import GetMap
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityState
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from vehicle_sim import World
from vehicle_sim.formats.map_files import read_map
from vehicle_sim.parameters.shipped_maps import find_map

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_map_scan_and_collision(bench, tmp_path):
    shutil.copytree(find_map('office').parent, tmp_path / 'maps')
    file = tmp_path / 'robot.yaml'
    file.write_text(
        '/**: {ros__parameters: {preset: turtlebot3_burger, world: {map: maps/office.yaml}}}'
    )
    extra = 'initial.x:=7.3', 'command_timeout:=0'
    bench.start_paused(*extra, arguments=['--params-file', str(file)])
    maps, static = (
        bench.record('map', OccupancyGrid, LATCHED),
        bench.record('/tf_static', TFMessage, LATCHED),
    )
    collisions = bench.record('collision', Bool, LATCHED)
    scans, best_effort = (
        bench.record('scan', LaserScan, qos) for qos in (99, qos_profile_sensor_data)
    )
    poses = bench.record('ground_truth', Odometry)
    bench.connect(maps, static, collisions, scans, best_effort, poses)

    grid, (message,) = read_map(find_map('office')), maps
    info = message.info
    assert (message.header.frame_id, info.height, info.width) == ('map', *grid.cells.shape)
    assert (info.origin.position.x, info.origin.position.y, info.origin.orientation.w) == (
        -4.5,
        -4,
        1,
    )
    assert list(message.data) == grid.cells.ravel().tolist()
    assert bench.call(GetMap, 'map_server/map').map == message
    (mount,) = (each for each in static[-1].transforms if each.child_frame_id == 'base_scan')
    place = mount.transform.translation
    assert (mount.header.frame_id, place.x, place.z) == ('base_link', -0.032, pytest.approx(0.172))

    bench.command_paused('cmd_vel', twist(0.2))
    bench.step(200)
    bench.wait(lambda: nanoseconds(scans[-1]) == nanoseconds(poses[-1]) == 2 * 10**9)
    stamped = {nanoseconds(scan): scan for scan in scans}
    assert list(stamped) == list(range(0, 2 * 10**9 + 1, 2 * 10**8))
    scan = stamped[6 * 10**8]
    assert (scan.header.frame_id, scan.time_increment, scan.angle_min) == ('base_scan', 0, 0)
    assert scan.angle_max == pytest.approx((len(scan.ranges) - 1) * scan.angle_increment)
    (pose,) = (each.pose.pose.position for each in poses if each.header.stamp == scan.header.stamp)
    assert np.array(scan.ranges) == pytest.approx(World(file).scan((pose.x, pose.y, 0)))
    assert scan.ranges[180] == math.inf

    bench.wait(lambda: [each.data for each in collisions] == [False, True])
    bench.expect_log('collided with a wall at x 7.52')


def test_beside_a_localizer_the_map_is_left_to_it_and_nothing_else_sends_a_scan(bench):
    bench.start_paused('world.map:=office', 'publish.map_tf:=false', 'vehicle.wheelbase:=0.3')
    bench.wait(lambda: bench.node.count_publishers('collision'))
    bench.expect_log('no lidar; set lidar.rate')
    bench.connect(bench.record())
    assert bench.node.count_publishers('map') == bench.node.count_publishers('scan') == 0


def test_obstacles_are_spawned_moved_deleted_and_reset(bench):
    post = 'world.obstacles.post.x:=9', 'world.obstacles.post.radius:=1'
    bench.start_paused(
        'lidar.rate:=100',
        'lidar.angle_min:=0',
        'preset:=turtlebot3_burger',
        'lidar.range_max:=20',
        'lidar.x:=0',
        *post,
    )
    scans = bench.record('scan', LaserScan)
    bench.connect(scans)

    def ahead():
        bench.step(1)
        now = nanoseconds(bench.call(srv.GetEntityState, entity='vehicle').state)
        # Stamps start again after a reset.
        bench.wait(lambda: scans and nanoseconds(scans[-1]) == now)
        distance = scans[-1].ranges[0]
        scans.clear()
        return distance

    def at(x):
        return Pose(position=Point(x=float(x)))

    def spawn(**fields):
        response = bench.call(srv.SpawnEntity, initial_pose=PoseStamped(pose=at(3)), **fields)
        return response.result.result, response.entity_name

    def move(name, x):
        return bench.call(srv.SetEntityState, entity=name, state=EntityState(pose=at(x))).result

    codes = srv.SpawnEntity.Response
    assert ahead() == pytest.approx(8)
    assert spawn(name='Crate', resource_string='{length: 2, width: 1}') == (1, 'Crate')
    assert ahead() == pytest.approx(2)
    assert spawn(name='Crate', uri='box')[0] == codes.NAME_NOT_UNIQUE
    assert spawn(name='a.b', uri='box')[0] == codes.NAME_INVALID
    assert spawn(name='a')[0] == codes.NO_RESOURCE
    assert spawn(name='a', uri='model://table')[0] == codes.UNSUPPORTED_FORMAT
    assert spawn(name='a', resource_string='{radius: -1}')[0] == codes.RESOURCE_PARSE_ERROR
    assert spawn(name='a', resource_string='{shape: none}')[0] == codes.RESOURCE_PARSE_ERROR
    for garbled in (r'{radius: "\U00110000"}', r'{radius: 1, "\ud800": 1}'):
        assert spawn(name='a', resource_string=garbled)[0] != 1
    assert spawn(name='Crate', uri='circle', allow_renaming=True) == (1, 'Crate_1')
    assert bench.call(srv.GetEntities).entities == ['vehicle', 'post', 'Crate', 'Crate_1']
    assert move('Crate', 6).result == 1
    assert bench.call(srv.GetEntityState, entity='Crate').state.pose == at(6)
    assert ahead() == pytest.approx(2.5)
    assert bench.call(srv.DeleteEntity, entity='Crate_1').result.result == 1
    assert bench.call(srv.DeleteEntity, entity='vehicle').result.result != 1
    assert ahead() == pytest.approx(5)
    assert bench.set_parameter('world.obstacles.post.radius', 0.5).successful
    assert move('post', 2).result == 1
    assert ahead() == pytest.approx(1.5)
    bench.call(srv.ResetSimulation)
    assert bench.call(srv.GetEntities).entities == ['vehicle', 'post']
    assert ahead() == pytest.approx(8.5)
    assert bench.call(srv.DeleteEntity, entity='post').result.result == 1
    assert spawn(name='post', uri='box') == (1, 'post')
    assert ahead() == pytest.approx(2.5)
    bench.call(srv.ResetSimulation)
    assert ahead() == pytest.approx(8.5)
