"""race.launch.py keeps the conventions that stacks written for f1tenth_gym_ros rely on."""

import math
from contextlib import closing

import numpy as np
import pytest
from ackermann_msgs.msg import AckermannDriveStamped
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from launches import Started, include
from nav_msgs.srv import GetMap
from pytest import approx
from sensor_msgs.msg import LaserScan
from simulation_interfaces.srv import ResetSimulation
from std_msgs.msg import Bool, Float32, Int32
from tf2_msgs.msg import TFMessage

from vehicle_sim import World, load_config
from vehicle_sim.config.loading import make_fleet
from vehicle_sim.ros.common.endpoints import LATCHED
from vehicle_sim.ros.racing import racing_layout


def drive(speed):
    command = AckermannDriveStamped()
    command.drive.speed = speed
    return command


def parents(messages):
    return {each.child_frame_id: each for message in messages for each in message.transforms}


def test_two_cars_have_the_gyms_topics_frames_and_scan(bench):
    command = 'ros2', 'launch', 'vehicle_sim', 'race.launch.py', 'cars:=2', 'rviz:=false'
    bench.simulator = bench.run(*command)
    ego, opponent = bench.record('ego_racecar/odom'), bench.record('opp_racecar/odom')
    seen_by_ego, seen_by_opponent = (bench.record(f'{x}_racecar/opp_odom') for x in ('ego', 'opp'))
    scans, opponents_scans = (bench.record(name, LaserScan, 1) for name in ('scan', 'opp_scan'))
    moving, static = bench.record('tf', TFMessage), bench.record('tf_static', TFMessage, LATCHED)
    everything = ego, opponent, seen_by_ego, seen_by_opponent, scans, opponents_scans
    bench.wait(lambda: all(everything) and moving and static)

    assert (ego[-1].header.frame_id, ego[-1].child_frame_id) == ('map', 'ego_racecar/base_link')
    assert seen_by_opponent[-1].child_frame_id == 'ego_racecar/base_link'
    place = seen_by_ego[-1].pose.pose.position
    assert (place.x, place.y) == (2, 0.5)
    frames = parents([*moving, *static])
    assert frames['ego_racecar/base_link'].header.frame_id == 'map'
    assert not [name for name in frames if name.endswith('odom')]
    laser = frames['ego_racecar/laser']
    assert laser.header.frame_id == 'ego_racecar/base_link'
    assert laser.transform.translation.x == 0.275

    scan = scans[-1]
    assert (scan.header.frame_id, len(scan.ranges)) == ('ego_racecar/laser', 1080)
    assert (scan.angle_min, scan.angle_max, scan.range_max) == approx((-2.35, 2.35, 30))
    toward_opponent = round((math.atan2(0.5, 1.6) - scan.angle_min) / scan.angle_increment)
    assert scan.ranges[toward_opponent] == approx(1.68, abs=0.06)
    assert bench.call(GetMap, '/map_server/map').map.info.width > 0

    # One message each, since there is no timeout.
    bench.publisher('drive', AckermannDriveStamped).publish(drive(0.25))
    bench.publisher('opp_drive', AckermannDriveStamped).publish(drive(0.5))
    bench.wait(lambda: ego[-1].pose.pose.position.x > 0.3)
    bench.wait(lambda: opponent[-1].twist.twist.linear.x == approx(0.5, abs=0.01))

    own, other = PoseWithCovarianceStamped(), PoseStamped()
    own.pose.pose.position.x, other.pose.position.x = -3.0, -5.0
    bench.publisher('initialpose', PoseWithCovarianceStamped).publish(own)
    bench.publisher('goal_pose', PoseStamped).publish(other)
    bench.wait(lambda: [x[-1].pose.pose.position.x for x in (ego, opponent)] == [-3, -5])


def test_each_of_three_cars_has_its_rivals_odometry_and_its_laps(bench, tmp_path):
    """The first car drives a circle of 2 m radius at 4 m/s, from half a meter before the line."""
    turns = np.linspace(0, math.tau, 40, endpoint=False)
    rows = [(0.5 + 2 * math.sin(each), 2 - 2 * math.cos(each), 1.5, 1.5) for each in turns]
    np.savetxt(tmp_path / 'ring.csv', rows, delimiter=',')
    parameters, remappings = racing_layout(3, preset="''")
    parameters.update({'world.map': tmp_path / 'ring.csv', 'vehicle.wheelbase': 0.33})
    bench.start_paused(
        *(f'{name}:={value}' for name, value in parameters.items()),
        'opp_racecar.initial.y:=50',
        'opp_racecar2.initial.y:=60',
        arguments=[word for rule in remappings.items() for word in ('-r', ':='.join(rule))],
    )
    rivals = {
        'ego_racecar/opp_odom': 'opp_racecar',
        'ego_racecar/opp_odom2': 'opp_racecar2',
        'opp_racecar/opp_odom': 'ego_racecar',
        'opp_racecar2/opp_odom': 'ego_racecar',
    }
    seen = {topic: bench.record(topic) for topic in rivals}
    counts, others = (bench.record(f'{n}/lap_count', Int32) for n in parameters['vehicles'][::2])
    times = bench.record('ego_racecar/lap_time', Float32)
    contacts = bench.record('opp_racecar2/collision', Bool)
    bench.connect(*seen.values(), counts, others, times, contacts)
    for topic, car in rivals.items():
        assert seen[topic][-1].child_frame_id == f'{car}/base_link'

    command = drive(4.0)
    command.drive.steering_angle = math.atan(0.33 / 2)
    bench.command_paused('drive', command)
    bench.step(700)
    bench.wait(lambda: counts[-1].data == 2 and times[-1].data)
    assert times[-1].data == approx(math.pi, abs=1e-3) and others[-1].data == 0
    bench.call(ResetSimulation)
    bench.wait(lambda: counts[-1].data == 0 == times[-1].data)


def test_a_miss_reads_the_greatest_range(launch):
    launch(include('race', initial_x=500, rviz='false'))
    assert set(World(make_fleet(launch.simulator.values)).scan((500, 0, 0))) == {30}


def test_eight_cars_start_clear_of_the_walls_and_each_other(launch):
    launch(include('race', cars=8, rviz='false'))
    world = World(make_fleet(launch.simulator.values))
    world.advance()
    assert len(world.agents) == 8 and not [each for each in world.agents if each.touching]
    assert launch.simulator.topic('opp_racecar7/drive') == '/opp_drive7'
    assert launch.simulator.topic('opp_racecar2/initialpose') == '/goal_pose2'


def test_the_opponent_lines_up_with_the_start_pose(launch):
    launch(include('race', cars=2, initial_x=1, initial_yaw=math.pi / 2, rviz='false'))
    start = make_fleet(launch.simulator.values)[1].initial
    assert (start.x, start.y, start.yaw) == approx((0.5, 2, math.pi / 2))


def test_the_layout_beats_a_preset_and_a_users_file_beats_the_layout(launch, tmp_path):
    launch(include('race', config='f1tenth', rviz='false'))
    assert launch.simulator.values['lidar.beams'] == 1080
    (tmp_path / 'car.yaml').write_text('/**:\n  ros__parameters: {lidar.beams: 360}\n')
    launch(include('race', config=tmp_path / 'car.yaml', rviz='false'))
    assert launch.simulator.values['lidar.beams'] == 360


def test_the_car_is_the_gyms_unless_there_is_a_config(launch):
    (car,) = make_fleet(launch(include('race', rviz='false')).simulator.values)
    assert car.tires.load_sensitive and car.model == 'linear_bicycle'
    (car,) = make_fleet(launch(include('race', config='f1tenth', rviz='false')).simulator.values)
    assert (car.model, car.drive) == ('kinematic_bicycle', load_config('f1tenth').drive)


def test_the_example_drives_the_opponent_on_the_gyms_topics(launch):
    launch(include('race', cars=2, example_drivers='opponents', namespace='a', rviz='false'))
    driver = launch.programs['follow_the_gap']
    assert (driver.topic('scan'), driver.topic('drive')) == ('/a/opp_scan', '/a/opp_drive')


@pytest.mark.parametrize('cars', ['0', 'two', '100000'])
def test_a_bad_number_of_cars_ends_the_launch(launch, cars):
    assert launch(include('race', cars=cars)).failed and 'cars is ' in launch.said


@pytest.mark.parametrize(
    ('old', 'own'),
    [
        ('drive', 'ego_racecar/drive'),
        ('/scan', 'ego_racecar/scan'),
        ('opp_drive', 'opp_racecar/drive'),
        ('odom', 'ego_racecar/odom'),
        ('/ego_racecar/odom', 'ego_racecar/odom'),
        ('map', 'map'),
    ],
)
def test_a_users_rule_renames_a_topic_that_the_layout_has_renamed(old, own):
    rules = racing_layout(2).remapped({old: 'mine'})
    words = [word for rule in rules.items() for word in ('-r', ':='.join(rule))]
    with closing(Started(['node', '--ros-args', *words])) as node:
        assert node.topic(own) == '/mine' and node.topic('ego_racecar/cmd_vel') == '/cmd_vel'
