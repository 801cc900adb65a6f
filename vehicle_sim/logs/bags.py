"""ROS 1 and ROS 2 bags, as a sheet per topic. Needs no ROS."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.logs.channels import SAYS_COMMANDED, SAYS_MEASURED
from vehicle_sim.logs.sheets import Sheet
from vehicle_sim.progress import progress_bar

MAX_MESSAGES = 10_000_000
BAG_SUFFIXES = ('.mcap', '.db3', '.bag')
# Older SQLite bags hold no definitions, and rosbags does not know these.
ACKERMANN_TYPES = {
    'ackermann_msgs/msg/AckermannDrive': 'float32 steering_angle\n'
    'float32 steering_angle_velocity\nfloat32 speed\nfloat32 acceleration\nfloat32 jerk',
    'ackermann_msgs/msg/AckermannDriveStamped': 'std_msgs/Header header\nAckermannDrive drive',
}

Row = dict[str, float]
Decoders = dict[str, Callable[[Any, str], Row]]


def is_bag(path: Path) -> bool:
    files = path.glob('*') if path.is_dir() else [path]
    return any(each.suffix in BAG_SUFFIXES or each.name == 'metadata.yaml' for each in files)


def bag_sheets(
    path: Path, topics: Sequence[str], joints: Mapping[str, str], progress: bool
) -> list[Sheet]:
    """The topics with motion or commands; of those, only `topics` or their namespaces if given."""
    try:
        import rosbags  # noqa: F401
    except ImportError:
        raise UserError(f'reading the bag {path} needs rosbags: pip install rosbags') from None
    if path.is_dir() and not (path / 'metadata.yaml').exists():
        raise UserError(f'{path} has no metadata.yaml; name a file in it, or run ros2 bag reindex')
    try:
        return _read(path, topics, _decoders(joints), progress)
    except UserError:
        raise
    # Damage surfaces as errors of SQLite, the decompressors, YAML, struct and rosbags itself.
    except Exception as error:
        reason = ' '.join(str(error).split())[:200] or type(error).__name__
        raise UserError(f'{path} cannot be read as a bag: {reason}') from None


def _read(path: Path, topics: Sequence[str], decoders: Decoders, progress: bool) -> list[Sheet]:
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    ros1 = path.suffix == '.bag'
    store = get_typestore(Stores.EMPTY if ros1 else Stores.ROS2_HUMBLE)
    deserialize = store.deserialize_ros1 if ros1 else store.deserialize_cdr
    recorded: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(partial(array, 'd')))
    with rosbag1.Reader(path) if ros1 else rosbag2.Reader(path) as reader:
        usable = [c for c in reader.connections if c.msgtype in decoders and c.msgcount]
        connections = _chosen(path, usable, topics)
        definitions = {c.msgtype: c.msgdef.data for c in connections} if ros1 else ACKERMANN_TYPES
        for name, text in definitions.items():
            store.register(get_types_from_msg(text, name))
        count = sum(each.msgcount for each in connections)
        if count > MAX_MESSAGES:
            raise UserError(f'{path} has {count:,} messages; the limit is {MAX_MESSAGES:,}')
        with progress_bar(count, 'reading', 'message', progress) as advance:
            for connection, received, raw in reader.messages(connections):
                message: Any = deserialize(raw, connection.msgtype)
                if row := decoders[connection.msgtype](message, connection.topic):
                    stamp = message.header.stamp if hasattr(message, 'header') else None
                    row['stamp'] = stamp.sec + stamp.nanosec * 1e-9 if stamp else 0.0
                    row['received'] = received * 1e-9
                    for name, value in row.items():
                        recorded[connection.topic][name].append(value)
                advance(1)
    types = {each.topic: each.msgtype for each in connections}
    return [
        _sheet(topic, types[topic], {name: np.array(values) for name, values in columns.items()})
        for topic, columns in recorded.items()
    ]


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
        chosen = {each.topic for each in connections if any(within(each.topic, t) for t in topics)}
        # Choosing a vehicle's pose must not hide that it collided.
        chosen |= {f'{topic.rpartition("/")[0]}/collision' for topic in chosen}
        return [each for each in connections if each.topic in chosen]
    for name in ('ground_truth', 'drive_state', 'joint_states', 'odom'):
        twins = sorted({each.topic for each in connections if each.topic.endswith(f'/{name}')})
        if len(twins) > 1 and f'/{name}' not in twins:
            raise UserError(
                f'{path} has {" and ".join(twins):.200}; pick one vehicle with --topic NAMESPACE, '
                'or name each topic with --topic'
            )
    return connections


def _sheet(topic: str, message_type: str, columns: dict[str, Array]) -> Sheet:
    if 'Twist' in message_type:
        commands = bool(SAYS_COMMANDED.search(topic))
    else:
        can_command = message_type.startswith(('ackermann_msgs', 'std_msgs/msg/Float'))
        commands = can_command and not SAYS_MEASURED.search(topic)
    return Sheet(
        topic,
        dict.fromkeys(columns, ''),
        columns.__getitem__,
        lambda row: f'{topic} message {row}',
        {'Imu': 'imu', 'JointState': 'joints'}.get(message_type.rpartition('/')[2], topic),
        commands,
    )


def _decoders(joints: Mapping[str, str]) -> Decoders:
    return {
        'ackermann_msgs/msg/AckermannDrive': lambda m, _: _ackermann(m),
        'ackermann_msgs/msg/AckermannDriveStamped': lambda m, _: _ackermann(m.drive),
        'geometry_msgs/msg/Twist': lambda m, _: _twist(m),
        'geometry_msgs/msg/TwistStamped': lambda m, _: _twist(m.twist),
        'geometry_msgs/msg/TwistWithCovarianceStamped': lambda m, _: _twist(m.twist.twist),
        'geometry_msgs/msg/TransformStamped': lambda m, _: _placement(
            m.transform.translation, m.transform.rotation
        ),
        'geometry_msgs/msg/PoseStamped': lambda m, _: _pose(m.pose),
        'geometry_msgs/msg/PoseWithCovarianceStamped': lambda m, _: _pose(m.pose.pose),
        'nav_msgs/msg/Odometry': lambda m, _: {
            **_pose(m.pose.pose),
            **_twist(m.twist.twist),
        },
        'sensor_msgs/msg/Imu': lambda m, _: {
            'yaw_rate': m.angular_velocity.z,
            'ax': m.linear_acceleration.x,
            'ay': m.linear_acceleration.y,
        },
        'sensor_msgs/msg/JointState': lambda m, _: _joints(m, joints),
        'std_msgs/msg/Bool': _collision,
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
    return _placement(pose.position, pose.orientation)


def _placement(position: Any, turn: Any) -> Row:
    return {'x': position.x, 'y': position.y, 'yaw': yaw_of(turn.x, turn.y, turn.z, turn.w)}


def _collision(message: Any, topic: str) -> Row:
    return {'collided': float(message.data)} if topic.endswith('/collision') else {}


def _wheel_speeds(message: Any, topic: str) -> Row:
    if 'wheel_speed' not in topic or len(message.data) != 2:
        return {}
    return {'left_wheel_speed': message.data[0], 'right_wheel_speed': message.data[1]}


def _joints(message: Any, joints: Mapping[str, str]) -> Row:
    """`joints` gives the joints' names by their part, as the `joints.*` parameters do."""

    def reading(values: Any, *parts: str) -> float:
        named = dict(zip(message.name, values, strict=False))
        return next((named[joints[p]] for p in parts if joints.get(p) in named), math.nan)

    sides = ('left', 'right')
    left, right = (np.tan(reading(message.position, f'front_{s}_steering')) for s in sides)
    # The center wheel's cotangent is the mean of the two.
    center = (left + right) / 2 if left * right <= 0 else 2 * left * right / (left + right)
    speeds = {
        f'{side}_wheel_speed': reading(message.velocity, f'{side}_wheel', f'rear_{side}_wheel')
        for side in sides
    }
    return {'steering_angle': math.atan(center), **speeds}
