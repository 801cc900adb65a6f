"""ROS 2 bags, MCAP or SQLite, as a sheet per topic. Needs no ROS."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import percentile_filter

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.sheets import Sheet, check_order, rank_of
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.parameters.schema import Config, Joints
from vehicle_sim.progress import progress_bar

MAX_MESSAGES = 10_000_000
BAG_SUFFIXES = ('.mcap', '.db3')
# Older SQLite bags hold no definitions, and rosbags does not know these.
ACKERMANN_TYPES = {
    'ackermann_msgs/msg/AckermannDrive': 'float32 steering_angle\n'
    'float32 steering_angle_velocity\nfloat32 speed\nfloat32 acceleration\nfloat32 jerk',
    'ackermann_msgs/msg/AckermannDriveStamped': 'std_msgs/Header header\nAckermannDrive drive',
}

Row = dict[str, float]
Columns = dict[str, Array]

_MEASURED = re.compile('state|status|feedback|actual|measured|report')
_USUAL_COMMANDS = ('drive', 'cmd_vel', 'speed', 'steering_angle', 'wheel_speeds')


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(each.suffix in BAG_SUFFIXES for each in path.iterdir()) or (
            (path / 'metadata.yaml').exists()
        )
    return path.suffix in BAG_SUFFIXES


def bag_sheets(path: Path, config: Config, topics: Sequence[str], progress: bool) -> list[Sheet]:
    """The topics that fitting can use; of those, only `topics` or their namespaces if given."""
    try:
        import rosbags  # noqa: F401
    except ImportError:
        raise UserError(f'reading the bag {path} needs rosbags: pip install rosbags') from None
    if path.is_dir() and not (path / 'metadata.yaml').exists():
        raise UserError(f'{path} has no metadata.yaml; run ros2 bag reindex, or name a file in it')
    try:
        types, recorded = _read(path, config.joints, topics, progress)
    except UserError:
        raise
    # Damage surfaces as errors of SQLite, the decompressors, YAML, struct and rosbags itself.
    except Exception as error:
        reason = ' '.join(str(error).split())[:200] or type(error).__name__
        raise UserError(f'{path} cannot be read as a bag: {reason}') from None
    sheets = [_sheet(topic, types[topic], columns, config) for topic, columns in recorded.items()]
    _put_on_one_clock(sheets, config.period)
    for sheet in sheets:
        check_order(sheet)
    return sheets


def _read(
    path: Path, joints: Joints, topics: Sequence[str], progress: bool
) -> tuple[dict[str, str], dict[str, Columns]]:
    from rosbags.rosbag2 import Reader
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, text in ACKERMANN_TYPES.items():
        store.register(get_types_from_msg(text, name))
    decoders = _decoders(joints)
    recorded: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(partial(array, 'd')))
    with Reader(path) as reader:
        usable = [
            each for each in reader.connections if each.msgtype in decoders and each.msgcount
        ]
        connections = _chosen(path, usable, topics)
        count = sum(each.msgcount for each in connections)
        if count > MAX_MESSAGES:
            raise UserError(
                f'{path} has {count:,} messages to read; the limit is {MAX_MESSAGES:,}'
            )
        with progress_bar(count, 'reading', 'message', progress) as advance:
            for connection, received, raw in reader.messages(connections):
                message: Any = store.deserialize_cdr(raw, connection.msgtype)
                row = decoders[connection.msgtype](message, connection.topic)
                if row:
                    stamp = message.header.stamp if hasattr(message, 'header') else None
                    row['stamp'] = stamp.sec + stamp.nanosec * 1e-9 if stamp else 0.0
                    row['received'] = received * 1e-9
                    for name, value in row.items():
                        recorded[connection.topic][name].append(value)
                advance(1)
    return {each.topic: each.msgtype for each in connections}, {
        topic: {name: np.array(values) for name, values in columns.items()}
        for topic, columns in recorded.items()
    }


def _chosen(path: Path, connections: list[Any], topics: Sequence[str]) -> list[Any]:
    def within(topic: str, name: str) -> bool:
        return f'/{topic.strip("/")}/'.startswith(f'/{name.strip("/")}/')

    listed = ', '.join(sorted({each.topic for each in connections}))[:300]
    if not connections:
        raise UserError(f'{path} has no commands, odometry or IMU messages')
    for name in topics:
        if not any(within(each.topic, name) for each in connections):
            raise UserError(f'{path} has no usable topic {name}, only {listed}')
    if topics:
        return [each for each in connections if any(within(each.topic, t) for t in topics)]
    for name in ('ground_truth', 'drive_state', 'joint_states', 'odom'):
        twins = sorted({each.topic for each in connections if each.topic.endswith(f'/{name}')})
        if len(twins) > 1 and f'/{name}' not in twins:
            raise UserError(
                f'{path} has {" and ".join(twins):.200}; pick one vehicle with --topic NAMESPACE, '
                'or name each topic with --topic'
            )
    return connections


def _sheet(topic: str, message_type: str, columns: Columns, config: Config) -> Sheet:
    if 'Twist' in message_type:
        commands = bool(re.search('cmd|command', topic))
    else:
        can_command = message_type.startswith(('ackermann_msgs', 'std_msgs'))
        commands = can_command and not _MEASURED.search(topic)
    if commands:
        rank = int(topic.rpartition('/')[2] not in _USUAL_COMMANDS)
    else:
        rank = rank_of('imu' if message_type.endswith('Imu') else topic)
        rank = 5 if message_type.endswith('JointState') else rank
    return Sheet(
        topic,
        dict.fromkeys(columns, ''),
        columns.__getitem__,
        lambda row: f'{topic} message {row}',
        holds_commands=commands,
        rank=rank,
        command_lifetime=config.command_timeout or math.inf,
    )


def _put_on_one_clock(sheets: list[Sheet], period: float) -> None:
    """Use header stamps. What has none, or another clock's, is placed by when it arrived."""
    stamped = [s for s in sheets if not s.holds_commands and np.ptp(s.read('stamp')) > 0]
    if not stamped:
        for sheet in sheets:
            sheet.time = sheet.read('received')
        return
    clock = min(stamped, key=lambda sheet: sheet.rank)
    arrivals, stamps = clock.read('received'), clock.read('stamp')
    step = float(np.median(np.diff(stamps)))
    for sheet in sheets:
        received, own = sheet.read('received'), sheet.read('stamp')
        placed = np.interp(received, arrivals, stamps)
        if sheet.holds_commands and 0 < step < 1.01 * period:
            placed = _answered_steps(received, stamped, clock, step)
        # Beyond the clock's ends, time passes as it did for the recorder.
        placed = placed + received - received.clip(arrivals[0], arrivals[-1])
        trusted = np.ptp(own) > 0 and np.median(np.abs(own - placed)) < 1
        sheet.time = np.where(own > 0, own, placed) if trusted else placed


def _answered_steps(received: Array, stamped: list[Sheet], clock: Sheet, period: float) -> Array:
    """For each command, the stamp of the last state before it: a simulator applies it there."""
    steps, arrivals = clock.read('stamp'), clock.read('received')
    cycle = np.median(np.diff(arrivals))
    burst = [arrivals]
    for sheet in stamped:
        own = np.interp(steps, sheet.read('stamp'), sheet.read('received'), np.nan, np.nan)
        # A slower topic, or one that lags by a step or more, comes from somewhere else.
        each_step = np.median(np.diff(sheet.read('stamp'))) < 1.5 * period
        if each_step and np.mean(np.abs(own - arrivals) < cycle) > 0.5:
            burst.append(own)
    # In real time a step's first message marks it. In lockstep, that message overtakes the command
    # that set the step off.
    real_time = math.isclose(np.ptp(steps), np.ptp(arrivals), rel_tol=0.02)
    edges = np.maximum.accumulate((np.nanmin if real_time else np.nanmax)(burst, axis=0))
    stamps = steps[np.maximum(np.searchsorted(edges, received, 'right') - 1, 0)]
    if len(stamps) < 50:
        return stamps
    # In lockstep the next state races the command to the recorder. An even beat shows who lost.
    beat = np.arange(len(stamps)) * round(np.ptp(stamps) / len(stamps) / period) * period
    even = percentile_filter(stamps - beat, 10, 51, mode='nearest') + beat
    return np.where(np.abs(stamps - even - period) < period / 10, even, stamps)


def _decoders(joints: Joints) -> dict[str, Callable[[Any, str], Row]]:
    return {
        'ackermann_msgs/msg/AckermannDrive': lambda m, _: _ackermann(m),
        'ackermann_msgs/msg/AckermannDriveStamped': lambda m, _: _ackermann(m.drive),
        'geometry_msgs/msg/Twist': lambda m, _: _twist(m),
        'geometry_msgs/msg/TwistStamped': lambda m, _: _twist(m.twist),
        'geometry_msgs/msg/PoseStamped': lambda m, _: _pose(m.pose),
        'geometry_msgs/msg/PoseWithCovarianceStamped': lambda m, _: _pose(m.pose.pose),
        'nav_msgs/msg/Odometry': lambda m, _: {**_pose(m.pose.pose), **_twist(m.twist.twist)},
        'sensor_msgs/msg/Imu': lambda m, _: {
            'yaw_rate': m.angular_velocity.z,
            'ax': m.linear_acceleration.x,
            'ay': m.linear_acceleration.y,
        },
        'sensor_msgs/msg/JointState': lambda m, _: _joints(m, joints),
        'std_msgs/msg/Float64': lambda m, topic: {topic.rpartition('/')[2].lower(): m.data},
        'std_msgs/msg/Float64MultiArray': _wheel_speeds,
    }


def _ackermann(drive: Any) -> Row:
    return {
        'steering_angle': drive.steering_angle,
        'speed': drive.speed,
        'steering_rate_limit': abs(drive.steering_angle_velocity),
        'acceleration_limit': abs(drive.acceleration),
    }


def _twist(twist: Any) -> Row:
    return {'vx': twist.linear.x, 'vy': twist.linear.y, 'yaw_rate': twist.angular.z}


def _pose(pose: Any) -> Row:
    turn = pose.orientation
    yaw = yaw_of(turn.x, turn.y, turn.z, turn.w)
    return {'x': pose.position.x, 'y': pose.position.y, 'yaw': yaw}


def _wheel_speeds(message: Any, topic: str) -> Row:
    if 'wheel_speed' not in topic or len(message.data) != 2:
        return {}
    return {'left_wheel_speed': message.data[0], 'right_wheel_speed': message.data[1]}


def _joints(message: Any, joints: Joints) -> Row:
    angles: Row = dict(zip(message.name, message.position, strict=False))
    speeds: Row = dict(zip(message.name, message.velocity, strict=False))
    left = np.tan(angles.get(joints.front_left_steering, math.nan))
    right = np.tan(angles.get(joints.front_right_steering, math.nan))
    # The center wheel's cotangent is the mean of the two.
    center = (left + right) / 2 if left * right <= 0 else 2 * left * right / (left + right)
    return {
        'steering_angle': math.atan(center),
        'left_wheel_speed': speeds.get(
            joints.left_wheel, speeds.get(joints.rear_left_wheel, math.nan)
        ),
        'right_wheel_speed': speeds.get(
            joints.right_wheel, speeds.get(joints.rear_right_wheel, math.nan)
        ),
    }
