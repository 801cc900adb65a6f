"""The URDF beside TF, and sensors that are late, on the running node."""

from xml.etree import ElementTree

import numpy as np
import pytest
from bench import motion, nanoseconds, twist
from pytest import approx
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import JointState, NavSatFix
from std_msgs.msg import String
from tf2_ros import Buffer, TransformListener
from transforms3d.axangles import axangle2mat
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from vehicle_sim import World
from vehicle_sim.ros.common.poses import components

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def numbers(element, name):
    return [float(each) for each in element.get(name).split()]


@pytest.mark.parametrize('preset', ['semi_truck', 'turtlebot3_burger', 'ridgeback'])
def test_the_urdf_and_the_joint_states_give_our_transforms(bench, preset):
    extras = (
        'lidar.rate:=5',
        'lidar.yaw:=1',
        'gnss.rate:=5',
        'frames.prefix:=a',
        'command_timeout:=0',
    )
    bench.start_paused(f'preset:={preset}', *extras)
    described, joints = (
        bench.record('robot_description', String, LATCHED),
        bench.record('joint_states', JointState),
    )
    buffer = Buffer()
    bench.listener = TransformListener(buffer, bench.node)
    bench.connect(described, joints)
    bench.wait(lambda: buffer.can_transform('map', 'a/imu_link', Time()))
    command = twist(2, 0.2)
    command.linear.y = 0.5
    bench.command_paused('cmd_vel', command)
    bench.step(200)
    end = Time(seconds=2)
    bench.wait(lambda: nanoseconds(joints[-1]) == end.nanoseconds)
    angles = dict(zip(joints[-1].name, joints[-1].position, strict=True))
    assert all(angles.values())
    for joint in ElementTree.fromstring(described[0].data).findall('joint'):
        frames = joint.find('parent').get('link'), joint.find('child').get('link')
        bench.wait(lambda: buffer.can_transform(*frames, end))  # noqa: B023
        ours = buffer.lookup_transform(*frames, end).transform
        rotation = euler2mat(*numbers(joint.find('origin'), 'rpy'))
        if joint.get('type') != 'fixed':
            rotation = rotation @ axangle2mat(
                numbers(joint.find('axis'), 'xyz'), angles.pop(joint.get('name'))
            )
        place = ours.translation
        assert [place.x, place.y, place.z] == approx(numbers(joint.find('origin'), 'xyz'))
        assert quat2mat(components(ours.rotation)) == approx(rotation, abs=1e-9)
    assert not angles


def test_late_sensors_give_in_the_node_what_they_give_offline(bench):
    values = {
        'preset': 'noisy_f1tenth', 'initial.speed': 2.0, 'command_timeout': 0,
        'odometry.rate': 30, 'odometry.delay': 0.15, 'odometry.dropout': 0.3,
        'gnss.rate': 10, 'gnss.delay': 0.2, 'gnss.latitude': 52.5, 'noise.gnss': 0.5,
    }  # fmt: skip
    bench.start_paused(*(f'{name}:={value}' for name, value in values.items()))
    odometry, fixes, buffer = bench.record(), bench.record('gnss/fix', NavSatFix), Buffer()
    bench.listener = TransformListener(buffer, bench.node)
    bench.wait(lambda: bench.step(1) or (odometry and fixes))
    truth = bench.record('ground_truth')
    bench.connect(truth)
    odometry.clear()
    fixes.clear()
    bench.step(100)

    world, poses, latitudes = World(values), {}, {}
    for step in range(1, 101):
        readings = world.step().readings
        for seen, name, field in ((poses, 'odometry', 'x'), (latitudes, 'gnss', 'latitude')):
            if reading := getattr(readings, name):
                seen[(step - round(readings.age(name) * 100)) * 10**7] = getattr(reading, field)
    assert 10 < len(poses) < 26 and len(latitudes) == 9
    bench.wait(lambda: poses.items() <= {nanoseconds(m): motion(m)[0] for m in odometry}.items())
    bench.wait(lambda: latitudes.items() <= {nanoseconds(m): m.latitude for m in fixes}.items())
    assert np.diag(fixes[-1].position_covariance.reshape(3, 3)) == approx(0.25)

    def newest_frame():
        is_there = buffer.can_transform('odom', 'base_link', Time())
        return is_there and nanoseconds(buffer.lookup_transform('odom', 'base_link', Time()))

    bench.wait(lambda: newest_frame() == max(poses))
