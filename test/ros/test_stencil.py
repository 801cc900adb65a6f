import random
from copy import deepcopy

import pytest
from ackermann_msgs.msg import AckermannDriveStamped
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu, JointState, LaserScan, NavSatFix, NavSatStatus
from tf2_msgs.msg import TFMessage

from vehicle_sim.ros.publishers.stencil import Stencil
from vehicle_sim.ros.publishers.transforms import make_transform


def messages(name):
    """Each length of a name pads what follows differently."""
    shared = Time()
    return [
        Odometry(child_frame_id=name),
        Imu(),
        AckermannDriveStamped(),
        NavSatFix(status=NavSatStatus(status=2, service=1), position_covariance_type=3),
        JointState(name=[name, 'b'], position=[0.0, 0.0], velocity=[0.0, 0.0]),
        LaserScan(ranges=[0.0] * len(name)),
        TFMessage(transforms=[make_transform(shared, name, name * count) for count in range(4)]),
    ]


def shuffle(message, draw):
    for name in message.get_fields_and_field_types():
        value = getattr(message, name)
        if name in ('sec', 'nanosec'):
            setattr(message, name, draw.randrange(10**9))
        elif isinstance(value, float):
            setattr(message, name, draw.uniform(-1e3, 1e3))
        elif hasattr(value, 'tobytes'):
            for index in range(len(value)):
                value[index] = draw.uniform(-1e3, 1e3)
        for part in value if isinstance(value, list) else [value]:
            if hasattr(part, 'get_fields_and_field_types'):
                shuffle(part, draw)


@pytest.mark.parametrize('name', ['', 'é{', *('base_link'[:length] for length in range(1, 9))])
def test_it_gives_the_message_that_rclpy_would_send(name):
    draw = random.Random(name)
    for message in messages(name):
        if hasattr(message, 'header'):
            message.header.frame_id = name
        stencil, kind = Stencil(message), type(message)
        for _ in range(3):
            expected = deserialize_message(serialize_message(message), kind)
            assert deserialize_message(stencil.serialized(), kind) == expected
            shuffle(message, draw)
            assert message != expected


@pytest.mark.parametrize(
    'change',
    [
        lambda joints, fix, tf: setattr(joints.header, 'frame_id', 'other'),
        lambda joints, fix, tf: joints.name.__setitem__(1, 'longer'),
        lambda joints, fix, tf: joints.name.append('c'),
        lambda joints, fix, tf: joints.position.append(3.0),
        lambda joints, fix, tf: joints.velocity.pop(),
        lambda joints, fix, tf: joints.effort.append(3.0),
        lambda joints, fix, tf: setattr(fix.status, 'status', -1),
        lambda joints, fix, tf: setattr(fix.header, 'stamp', Time()),
        lambda joints, fix, tf: tf.transforms.pop(),
        lambda joints, fix, tf: tf.transforms.__setitem__(0, deepcopy(tf.transforms[0])),
    ],
)
def test_a_change_of_anything_else_is_sent_too(change):
    _, _, _, fix, joints, _, tf = messages('a')
    stencils = [(Stencil(message), message) for message in (joints, fix, tf)]
    change(joints, fix, tf)
    for stencil, message in stencils:
        for _ in range(2):
            shuffle(message, random.Random(1))
            expected = deserialize_message(serialize_message(message), type(message))
            assert deserialize_message(stencil.serialized(), type(message)) == expected
