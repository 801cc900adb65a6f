"""Bags with the node's topics, written without ROS."""

from functools import reduce
from importlib import metadata

import numpy as np
import pytest
from fitting_logs import (
    DRIVE,
    LATERAL,
    SEDAN,
    STEERING,
    misses,
    off_by_two,
    record,
    steps,
    weaving,
)

from vehicle_sim import UserError, fit
from vehicle_sim.logs.bags import ACKERMANN_TYPES
from vehicle_sim.logs.drives import read_drive
from vehicle_sim.logs.reader import LogReader

pytest.importorskip('rosbags')

from rosbags import rosbag1
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

LINEAR = {**SEDAN, 'model': 'linear_bicycle', 'reference_point': 'rear_axle'}
TRUTH = LATERAL | STEERING | DRIVE
ACKERMANN = 'ackermann_msgs/msg/AckermannDriveStamped'
ODOMETRY = 'nav_msgs/msg/Odometry'
IMU = 'sensor_msgs/msg/Imu'

STORE = get_typestore(Stores.ROS2_HUMBLE)
for type_name, definition in ACKERMANN_TYPES.items():
    STORE.register(get_types_from_msg(definition, type_name))


def blank(message_type):
    def value(kind, details):
        if kind.name == 'NAME':
            return blank(details)
        if kind.name == 'BASE':
            return '' if details[0] == 'string' else 0
        return np.zeros(details[1])

    fields = STORE.fielddefs[message_type][1]
    return STORE.types[message_type](**{name: value(*field) for name, field in fields})


def fill(message, fields, row, seconds):
    for field, values in fields.items():
        *parents, name = field.split('.')
        setattr(reduce(getattr, parents, message), name, values[row])
    if seconds is not None and hasattr(message, 'header'):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(round(seconds * 1e9), 10**9)


def write_bag(path, time, topics, storage=StoragePlugin.MCAP, latencies=None, pace=5):
    """Stamps are simulated time, which runs at `pace` times the recorder's. Commands have none."""
    with Writer(path, version=9, storage_plugin=storage) as writer:
        for topic, (message_type, fields) in topics.items():
            connection = writer.add_connection(topic, message_type, typestore=STORE)
            message, commanded = blank(message_type), topic.endswith(('drive', 'cmd_vel'))
            latency = np.broadcast_to((latencies or {}).get(topic, 500_000 * commanded), len(time))
            for row, seconds in enumerate(time):
                fill(message, fields, row, None if commanded else seconds)
                received = 1_700_000_000 * 10**9 + round(seconds * 1e9 / pace) + int(latency[row])
                writer.write(connection, received, STORE.serialize_cdr(message, message_type))
    return path


def car_topics(log, namespace=''):
    twist = {'twist.twist.linear.x': log['vx'], 'twist.twist.linear.y': log['vy']}
    commands = {
        'drive.speed': log['speed_command'],
        'drive.steering_angle': log['steering_command'],
    }
    state = {'drive.speed': log['vx'], 'drive.steering_angle': log['steering_angle']}
    imu = {'angular_velocity.z': log['yaw_rate'], 'linear_acceleration.y': log['ay']}
    return {
        f'{namespace}/drive': (ACKERMANN, commands),
        f'{namespace}/drive_state': (ACKERMANN, state),
        f'{namespace}/odom': (ODOMETRY, twist | {'twist.twist.angular.z': 1.2 * log['yaw_rate']}),
        f'{namespace}/imu/data': (IMU, imu),
    }


@pytest.fixture(scope='module')
def log():
    return record(LINEAR | TRUTH, weaving(25, speed_steps=True))


def test_a_bag_gives_the_true_parameters(log, tmp_path):
    bag = write_bag(tmp_path / 'bag', log['time'], car_topics(log, '/car1'), StoragePlugin.SQLITE3)
    result = fit(bag, overrides=LINEAR | off_by_two(TRUTH))
    assert not misses(result, TRUTH)
    assert result.channels['yaw_rate'].startswith('/car1/imu/data')
    assert result.channels['steering_command'].startswith('/car1/drive:')


def write_live_bag(path, topics):
    """In real time. Each topic is its type, its arrivals, its clock's offset, and its fields."""
    ros1 = path.suffix == '.bag'
    with rosbag1.Writer(path) if ros1 else Writer(path, version=9) as writer:
        for topic, (message_type, arrivals, offset, fields) in topics.items():
            connection = writer.add_connection(topic, message_type, typestore=STORE)
            message = blank(message_type)
            serialize = STORE.serialize_ros1 if ros1 else STORE.serialize_cdr
            stamps = (arrivals + offset).round(6) + 1000
            for row, seconds in enumerate(arrivals + 1000):
                fill(message, fields, row, stamps[row])
                writer.write(connection, round(seconds * 1e9), serialize(message, message_type))
    return path


@pytest.fixture(scope='module')
def robot():
    time = np.arange(2000) / 100
    commands = {'speed': steps(time, 0.1, 0.8, 2, 0), 'yaw_rate': steps(time, -1, 1, 2, 1)}
    return record({'model': 'differential_drive'} | DRIVE, commands)


def robot_topics(log, every=10, offset=0.0):
    sent, read = ({n: v[::step] for n, v in log.items()} for step in (every, 4))
    twist = {'twist.linear.x': sent['speed_command'], 'twist.angular.z': sent['yaw_rate_command']}
    odometry = {'twist.twist.linear.x': read['vx'], 'twist.twist.angular.z': read['yaw_rate']}
    odometry |= {'pose.pose.position.x': read['x'], 'pose.pose.position.y': read['y']}
    return {
        '/cmd_vel': ('geometry_msgs/msg/TwistStamped', sent['time'], 0, twist),
        '/odom': (ODOMETRY, read['time'], offset, odometry),
    }


@pytest.mark.parametrize(('offset', 'words'), [(0.775, '0.775 s ahead'), (-0.1, '0.100 s behind')])
def test_a_sensors_clock_offset_is_named_and_is_no_delay(robot, tmp_path, offset, words):
    result = fit(write_live_bag(tmp_path / 'bag', robot_topics(robot, offset=offset)))
    assert not misses(result, DRIVE)
    assert any(f'/odom is {words}' in note for note in result.notes)


def test_a_ros_1_bag_with_a_command_per_key_is_fitted(robot, tmp_path):
    bag = write_live_bag(tmp_path / 'keys.bag', robot_topics(robot, every=200))
    result = fit(bag)
    assert not misses(result, DRIVE)
    assert any('held until the next' in note for note in result.notes)
    assert read_drive(bag).columns['x'] == pytest.approx(robot['x'][::4])


@pytest.mark.parametrize('topic', ['/cmd_vel', '/odom'])
@pytest.mark.parametrize('share', [0.2, 0.7, 1])
def test_a_repeated_old_stamp_gives_way_to_the_arrival(robot, tmp_path, topic, share):
    topics = robot_topics(robot) | {
        '/imu': (IMU, robot['time'][::2], 0, {'angular_velocity.z': robot['yaw_rate'][::2]})
    }
    kind, time, _, fields = topics[topic]
    topics[topic] = kind, time, np.where(time >= 20 * (1 - share), -5 - time, 0), fields
    (log,) = LogReader({}).read([write_live_bag(tmp_path / 'bag', topics)])
    signal = log.signals['vx' if topic == '/odom' else 'speed_command']
    assert signal.time == pytest.approx(time + 1000, abs=1e-6)
    assert f'messages of {topic} repeat an old stamp' in log.notes[0]


def test_the_command_topic_is_the_one_that_the_vehicle_follows(robot, tmp_path):
    topics = robot_topics(robot)
    kind, time, _, twist = topics['/mux/cmd_out'] = topics['/cmd_vel']
    topics['/cmd_vel'] = kind, time, 0, {name: values[::-1] for name, values in twist.items()}
    rpm = {'data': 4614 * twist['twist.linear.x']}
    topics['/commands/motor/speed'] = 'std_msgs/msg/Float64', time, 0, rpm
    signals = LogReader({}).read([write_live_bag(tmp_path / 'bag', topics)])[0].signals
    assert signals['speed_command'].origin == '/mux/cmd_out:vx'
    assert signals['yaw_rate_command'].origin == '/mux/cmd_out:yaw_rate'


@pytest.mark.parametrize(
    ('pace', 'latencies'),
    [
        (5, {'/drive': np.random.default_rng(0).choice([500_000, 2_200_000], 500)}),
        (5, {'/imu/data': 200_000, '/odom': 800_000, '/drive': 2_400_000}),
        (5, {'/odom': 50_000_000}),
        (1, {'/odom': 5_000_000}),
        (1, {'/odom': 50_000_000}),
    ],
    ids=[
        'often after the next step',
        'always within the next step',
        'beside a late topic',
        'in real time before its own odometry',
        'in real time beside a late topic',
    ],
)
def test_a_command_keeps_its_step_wherever_the_recorder_puts_it(log, tmp_path, pace, latencies):
    time = log['time'][:500]
    bag = write_bag(tmp_path / 'bag', time, car_topics(log), latencies=latencies, pace=pace)
    commands = LogReader({}).read([bag])[0].signals['speed_command']
    assert commands.time[:-1] == pytest.approx(time[:-1], abs=0.001)


def test_one_of_two_vehicles_must_be_picked(log, tmp_path):
    bag = write_bag(
        tmp_path / 'bag', log['time'][:100], car_topics(log, '/a') | car_topics(log, '/b')
    )
    with pytest.raises(UserError, match='pick one vehicle'):
        fit(bag)
    with pytest.raises(UserError, match='no usable topic c'):
        fit(bag, topics=['c'])
    signals = LogReader({}, ['b']).read([bag])[0].signals
    assert all(signal.origin.startswith('/b/') for signal in signals.values())


@pytest.mark.parametrize('storage', [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_cut_off_bag_is_refused_in_one_line(log, tmp_path, storage):
    bag = write_bag(tmp_path / 'bag', log['time'][:300], car_topics(log), storage)
    (data,) = (path for path in bag.iterdir() if path.suffix != '.yaml')
    data.write_bytes(data.read_bytes()[:100_000])
    with pytest.raises(UserError, match=r'^[^\n]*cannot be read as a bag[^\n]*$'):
        fit(bag)


@pytest.mark.parametrize('installed', [None, '0.9.23', '0.10.11'])
def test_a_missing_or_old_rosbags_is_named_with_the_cure(tmp_path, monkeypatch, installed):
    def version(name):
        if not installed:
            raise metadata.PackageNotFoundError(name)
        return installed

    (tmp_path / 'run.mcap').touch()
    monkeypatch.setattr(metadata, 'version', version)
    with pytest.raises(UserError, match=r"pip install 'rosbags>=0\.11'"):
        fit(tmp_path / 'run.mcap')
