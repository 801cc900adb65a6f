"""Which pose of a bag or a table `score` judges."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim.logs.drives import read_drive
from vehicle_sim.logs.frames import FrameNames

pytest.importorskip('rosbags')

from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_HUMBLE)
TIME = np.arange(200) / 20
# The vehicle drives along the map's y axis. Its odometry starts at the origin, and drifts.
IN_MAP = 3 + 1j * (2 + TIME)
ODOM_YAW = np.pi / 2 + 0.02 * TIME
ODOM_ORIGIN = 3 + 2j + 0.05 * TIME
IN_ODOM = (IN_MAP - ODOM_ORIGIN) * np.exp(-1j * ODOM_YAW)


def make(name, *fields):
    package = {'Time': 'builtin_interfaces', 'Header': 'std_msgs', 'TFMessage': 'tf2_msgs'}
    return STORE.types[f'{package.get(name, "geometry_msgs")}/msg/{name}'](*fields)


def parts(frame, seconds, position, yaw):
    header = make('Header', make('Time', *divmod(round((100 + seconds) * 1e9), 10**9)), frame)
    rotation = make('Quaternion', 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
    return header, (position.real, position.imag, 0), rotation


def poses(frame, positions, yaws, every=1):
    for row in list(zip(TIME, positions, np.broadcast_to(yaws, len(TIME)), strict=True))[::every]:
        header, point, rotation = parts(frame, *row)
        yield row[0], make('PoseStamped', header, make('Pose', make('Point', *point), rotation))


def transforms(parent, child, positions, yaws):
    for row in zip(TIME, positions, yaws, strict=False):
        header, point, rotation = parts(parent, *row)
        transform = make('Transform', make('Vector3', *point), rotation)
        yield row[0], make('TFMessage', [make('TransformStamped', header, child, transform)])


def write_bag(topics):
    with Writer('bag', version=9) as writer:
        for topic, messages in topics.items():
            messages = list(messages)
            kind = messages[0][1].__msgtype__
            connection = writer.add_connection(topic, kind, typestore=STORE)
            for seconds, message in messages:
                data = STORE.serialize_cdr(message, kind)
                writer.write(connection, round((100 + seconds) * 1e9), data)
    return 'bag'


def odometry():
    return {'/odom': poses('odom', IN_ODOM, np.pi / 2 - ODOM_YAW)}


def correction():
    return list(transforms('map', 'odom', ODOM_ORIGIN, ODOM_YAW))


def assert_in_map(drive, every=1):
    assert drive.columns['x'] + 1j * drive.columns['y'] == approx(IN_MAP[::every], abs=1e-6)
    assert drive.columns['yaw'] == approx(np.pi / 2)


@pytest.mark.parametrize('order', [1, -1])
@pytest.mark.parametrize('topic', ['/amcl_pose', '/pf/pose/odom'])
def test_a_pose_in_the_map_comes_before_odometry(folder, topic, order):
    topics = odometry() | {topic: poses('/map', IN_MAP, np.pi / 2, every=4)}
    drive = read_drive(write_bag(dict(list(topics.items())[::order])))
    assert_in_map(drive, every=4)
    assert drive.pose_source == f'{topic}, in map'


@pytest.mark.parametrize('topics', [(), ['/odom']])
def test_odometry_is_moved_into_the_map_by_tf(folder, topics):
    goal = {'/goal_pose': poses('map', IN_MAP, 0, every=100)}
    drive = read_drive(write_bag(goal | odometry() | {'/tf': correction()}), topics=topics)
    assert_in_map(drive)
    assert drive.pose_source == '/odom, through the transforms map -> odom'


def test_tf_alone_gives_the_pose_in_any_frame_above_the_vehicle(folder):
    moves = [*correction(), *transforms('odom', 'base_link', IN_ODOM, np.pi / 2 - ODOM_YAW)]
    bag = write_bag({'/tf': moves, '/tf_static': transforms('world', 'map', [10 + 0j], [0])})
    assert_in_map(read_drive(bag))
    assert read_drive(bag, frames=FrameNames('world')).columns['x'] == approx(13)


def test_another_robots_tf_is_not_used(folder):
    wrong = transforms('map', 'odom', ODOM_ORIGIN + 5, ODOM_YAW)
    bag = write_bag({'/a/odom': odometry()['/odom'], '/a/tf': correction(), '/b/tf': wrong})
    assert_in_map(read_drive(bag, topics=['/a/odom']))


def test_odometry_that_nothing_links_to_the_map_is_named(folder):
    drive = read_drive(write_bag(odometry()))
    assert drive.columns['x'] == approx(IN_ODOM.real)
    assert 'is in odom, which the bag does not link to map' in drive.notes[0]


def test_score_judges_the_pose_in_the_map_and_names_its_topic(command):
    write_bag(odometry() | {'/tf': correction()})
    Path('line.csv').write_text('x,y\n3,2\n3,11.95\n')
    status, output, _ = command('score bag --path line.csv --require max_cross_track_error<0.001')
    assert status == 0, output
    assert '/odom, through the transforms map -> odom' in output


def scored_past_a_post(command, config, **columns):
    table = np.column_stack(np.broadcast_arrays(TIME, TIME, *columns.values()))
    np.savetxt('log.csv', table, delimiter=',', header=','.join(['time', 'x', *columns]))
    post = (
        '--set world.obstacles.a.x=5 --set world.obstacles.a.y=-3 --set world.obstacles.a.radius=1'
    )
    command(f'score log.csv --json s.json --config {config} {post}')
    return json.loads(Path('s.json').read_text())['cases'][0]


@pytest.mark.parametrize(
    ('config', 'columns'),
    [
        ('f1tenth', {'y': 0}),
        ('f1tenth', {'y': np.random.default_rng(0).normal(0, 0.03, len(TIME))}),
        ('ridgeback', {'y': 0.1 * TIME}),
    ],
)
def test_a_yaw_that_is_always_zero_is_a_drive_along_x(command, config, columns):
    case = scored_past_a_post(command, config, yaw=0, **columns)
    turned_a_little = scored_past_a_post(command, config, yaw=1e-9, **columns)
    assert case['metrics']['min_clearance'] == approx(turned_a_little['metrics']['min_clearance'])
    assert not case['warnings']


@pytest.mark.parametrize('columns', [{'y': np.sin(TIME)}, {'y': 0, 'yaw_rate': 0.5}])
def test_a_yaw_of_zero_that_the_motion_contradicts_is_left_out(command, columns):
    case = scored_past_a_post(command, 'f1tenth', yaw=0, **columns)
    assert 'yaw is always 0' in ''.join(case['warnings'])
