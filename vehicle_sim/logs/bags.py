"""ROS 1 and ROS 2 bags, as a sheet per topic. Needs no ROS."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.formats.orientation import yaw_of
from vehicle_sim.logs.channels import POSE, SAYS_COMMANDED, SAYS_MEASURED
from vehicle_sim.logs.frames import FrameNames, TransformTree
from vehicle_sim.logs.sheets import Sheet
from vehicle_sim.logs.signals import MIN_SAMPLES
from vehicle_sim.progress import progress_bar

MAX_MESSAGES = 10_000_000
OLDEST_ROSBAGS = (0, 11)
BAG_SUFFIXES = ('.mcap', '.db3', '.bag')
TF_TYPES = ('tf2_msgs/msg/TFMessage', 'tf/msg/tfMessage')
# Older SQLite bags hold no definitions, and rosbags does not know these.
ACKERMANN_TYPES = {
    'ackermann_msgs/msg/AckermannDrive': 'float32 steering_angle\n'
    'float32 steering_angle_velocity\nfloat32 speed\nfloat32 acceleration\nfloat32 jerk',
    'ackermann_msgs/msg/AckermannDriveStamped': 'std_msgs/Header header\nAckermannDrive drive',
}

Row = dict[str, float]
# For each message type, what turns a message and its topic into values by channel.
Decoders = dict[str, Callable[[Any, str], Row]]


def is_bag(path: Path) -> bool:
    """Whether a path is a bag's file, or a folder that holds one."""
    files = path.glob('*') if path.is_dir() else [path]
    return any(each.suffix in BAG_SUFFIXES or each.name == 'metadata.yaml' for each in files)


def bag_sheets(
    path: Path,
    topics: Sequence[str],
    joints: Mapping[str, str],
    frames: FrameNames | None,
    progress: bool,
) -> list[Sheet]:
    """Read the topics of a bag that hold motion or commands.

    Args:
        path: The bag's folder or file.
        topics: If there are any, only these topics or namespaces are read.
        joints: The names of the vehicle's joints, as the `joints.*` parameters give them.
        frames: If given, TF is read too, and poses are moved into `frames.map` where it allows.
        progress: Whether a terminal shows a progress bar.

    Returns:
        A sheet per topic, with the columns `stamp` and `received` in seconds but no time yet.

    Raises:
        UserError: The bag is damaged or too large, or lacks the topics; or rosbags is missing.
    """
    if _rosbags_version() < OLDEST_ROSBAGS:
        raise UserError(
            f"reading the bag {path} needs rosbags 0.11 or later: pip install 'rosbags>=0.11'"
        )
    if path.is_dir() and not (path / 'metadata.yaml').exists():
        raise UserError(f'{path} has no metadata.yaml; name a file in it, or run ros2 bag reindex')
    try:
        recorded, transforms = _read(path, topics, _decoders(joints), frames is not None, progress)
    except UserError:
        raise
    # Damage surfaces as errors of SQLite, the decompressors, YAML, struct and rosbags itself.
    except Exception as error:
        reason = ' '.join(str(error).split())[:200] or type(error).__name__
        raise UserError(f'{path} cannot be read as a bag: {reason}') from None
    if frames:
        return _sheets_in_map(recorded, TransformTree(transforms), frames)
    return [_sheet(name, topic.message_type, topic.columns) for name, topic in recorded.items()]


def _rosbags_version() -> tuple[int, ...]:
    try:
        return tuple(map(int, re.findall(r'\d+', metadata.version('rosbags'))))
    except metadata.PackageNotFoundError:
        return ()


@dataclass
class _Recording:
    """The rows of one topic or one transform, while they are read."""

    message_type: str = ''
    frame: str = ''
    values: dict[str, Any] = field(default_factory=lambda: defaultdict(partial(array, 'd')))

    def append(self, row: Row, message: Any, received_ns: int) -> None:
        stamp = 0.0
        if header := getattr(message, 'header', None):
            self.frame = header.frame_id.lstrip('/')
            stamp = header.stamp.sec + header.stamp.nanosec * 1e-9
        for name, value in {**row, 'stamp': stamp, 'received': received_ns * 1e-9}.items():
            self.values[name].append(value)

    @property
    def columns(self) -> dict[str, Array]:
        return {name: np.array(values) for name, values in self.values.items()}


def _read(
    path: Path, topics: Sequence[str], decoders: Decoders, with_tf: bool, progress: bool
) -> tuple[dict[str, _Recording], dict[tuple[str, str], dict[str, Array]]]:
    """Each topic's recording, and the columns of each transform by its parent and child frame."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    ros1 = path.suffix == '.bag'
    store = get_typestore(Stores.EMPTY if ros1 else Stores.ROS2_HUMBLE)
    deserialize = store.deserialize_ros1 if ros1 else store.deserialize_cdr
    recorded: dict[str, _Recording] = {}
    transforms: dict[tuple[str, str], _Recording] = defaultdict(_Recording)
    with rosbag1.Reader(path) if ros1 else rosbag2.Reader(path) as reader:
        filled = [each for each in reader.connections if each.msgcount]
        tf = [each for each in filled if with_tf and each.msgtype in TF_TYPES]
        usable = [each for each in filled if each.msgtype in decoders]
        if not (usable or tf):
            raise UserError(f'{path} has no commands, odometry or IMU messages')
        connections = _chosen(path, usable, topics)
        connections += [each for each in tf if _is_tf_of(each.topic, connections)]
        definitions = {c.msgtype: c.msgdef.data for c in connections} if ros1 else ACKERMANN_TYPES
        for name, text in definitions.items():
            store.register(get_types_from_msg(text, name))
        count = sum(each.msgcount for each in connections)
        if count > MAX_MESSAGES:
            raise UserError(f'{path} has {count:,} messages; the limit is {MAX_MESSAGES:,}')
        with progress_bar(count, 'reading', 'message', progress) as advance:
            for connection, received, raw in reader.messages(connections):
                topic, message_type = connection.topic, connection.msgtype
                message: Any = deserialize(raw, message_type)
                if message_type in TF_TYPES:
                    for each in message.transforms:
                        pair = each.header.frame_id.lstrip('/'), each.child_frame_id.lstrip('/')
                        transforms[pair].append(_transform(each.transform), each, received)
                elif row := decoders[message_type](message, topic):
                    if topic not in recorded:
                        recorded[topic] = _Recording(message_type)
                    recorded[topic].append(row, message, received)
                advance(1)
    return recorded, {pair: each.columns for pair, each in transforms.items()}


def _is_tf_of(tf_topic: str, connections: list[Any]) -> bool:
    """Whether a TF topic is the global one, or lies in the namespace of one of these topics."""
    namespace = tf_topic.rpartition('/')[0]
    return not namespace or any(_is_within(each.topic, namespace) for each in connections)


def _is_within(topic: str, name: str) -> bool:
    return f'/{topic.strip("/")}/'.startswith(f'/{name.strip("/")}/')


def _sheets_in_map(
    recorded: Mapping[str, _Recording], tree: TransformTree, frames: FrameNames
) -> list[Sheet]:
    """A sheet per topic, with each pose in the map's frame if TF links its own frame to that."""
    sheets = []
    for name, topic in recorded.items():
        columns, chain = topic.columns, []
        if 'x' in columns:
            chain = tree.chain(topic.frame, frames.map) or [topic.frame]
            columns = tree.transformed(columns, chain)
        sheets.append(replace(_sheet(name, topic.message_type, columns), pose_frames=chain))
    has_pose = any(
        sheet.pose_frames[-1:] == [frames.map] and len(sheet.read('x')) >= MIN_SAMPLES
        for sheet in sheets
    )
    if not has_pose and (chain := tree.chain(frames.base, frames.map)):
        busiest = tree.busiest_transform(chain)
        origin = {**busiest, **dict.fromkeys(POSE, np.zeros(len(busiest['stamp'])))}
        sheet = _sheet('/tf', TF_TYPES[0], tree.transformed(origin, chain))
        sheets.append(replace(sheet, pose_frames=chain))
    return sheets


def _chosen(path: Path, connections: list[Any], topics: Sequence[str]) -> list[Any]:
    """The connections to read. A bag with several vehicles needs `topics` to pick one."""
    listed = ', '.join(sorted({each.topic for each in connections}))[:300]
    for name in topics:
        if not any(_is_within(each.topic, name) for each in connections):
            raise UserError(f'{path} has no usable topic {name}, only {listed}')
    if topics:
        chosen = {c.topic for c in connections if any(_is_within(c.topic, t) for t in topics)}
        # Choosing a vehicle's pose must not hide that it collided.
        chosen |= {f'{topic.rpartition("/")[0]}/collision' for topic in chosen}
        return [each for each in connections if each.topic in chosen]
    for name in ('ground_truth', 'drive_state', 'joint_states', 'odom'):
        namesakes = sorted({each.topic for each in connections if each.topic.endswith(f'/{name}')})
        if len(namesakes) > 1 and f'/{name}' not in namesakes:
            raise UserError(
                f'{path} has {" and ".join(namesakes):.200}; pick one vehicle with '
                '--topic NAMESPACE, or name each topic with --topic'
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
        'geometry_msgs/msg/TransformStamped': lambda m, _: _transform(m.transform),
        'geometry_msgs/msg/PoseStamped': lambda m, _: _pose(m.pose),
        'geometry_msgs/msg/PoseWithCovarianceStamped': lambda m, _: _pose(m.pose.pose),
        'nav_msgs/msg/Odometry': lambda m, _: _pose(m.pose.pose) | _twist(m.twist.twist),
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


def _transform(transform: Any) -> Row:
    return _placement(transform.translation, transform.rotation)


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
