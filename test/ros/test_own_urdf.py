"""The node with the user's own URDF and topic names."""

import math
from xml.etree import ElementTree

import numpy as np
import pytest
from bench import NODE, motion, nanoseconds, settings, twist
from geometry_msgs.msg import TransformStamped
from launch_ros.actions import Node
from pytest import approx
from rclpy.time import Time
from sensor_msgs.msg import Imu, JointState, LaserScan
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformListener
from transforms3d.axangles import axangle2mat
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim import World, load_config
from vehicle_sim.errors import UserError
from vehicle_sim.ros.commands.topics import COMMAND_TOPICS
from vehicle_sim.ros.common.endpoints import LATCHED
from vehicle_sim.ros.common.poses import components
from vehicle_sim.ros.publishers.hub import OUTPUTS
from vehicle_sim.ros.testing import Rig

QUARTER = math.pi / 2
# Each is a child, its parent, the joint's type, xyz, rpy, axis, and more for the joint.
JOINTS = [
    ('base_link', 'floor', 'fixed', '0.1 0 0.05', f'0 0 {QUARTER}', '1 0 0', ''),
    ('left', 'base_link', 'continuous', '0 0.1 0', f'{-QUARTER} 0 0', '0 0 1', ''),
    ('right', 'base_link', 'continuous', '0 -0.1 0', f'{QUARTER} 0 0', '0 0 1', ''),
    ('gear', 'base_link', 'continuous', '0 0 0.1', '0 0 0', '1 0 0',
     '<mimic joint="right_joint" multiplier="2" offset="0.5"/>'),
    ('caster', 'base_link', 'continuous', '-0.1 0 0', '0 0 0', '0 0 1', ''),
    ('mast', 'base_link', 'prismatic', '0 0 0.1', '0 0 0', '0 0 1',
     '<limit lower="0.2" upper="1"/>'),
    ('lidar', 'base_link', 'fixed', '0.04 0 0.2', f'0 0 {QUARTER}', '0 0 0', ''),
    ('rear', 'base_link', 'fixed', '-0.1 0.05 0.1', f'0 {math.pi} 0.3', '0 0 0', ''),
    ('imu_link', 'base_link', 'fixed', '0 0 0', f'{math.pi} 0 {QUARTER}', '0 0 0', ''),
]  # fmt: skip
CONFIG = """
/**:
  ros__parameters:
    model: differential_drive
    command_timeout: 0.0
    vehicle: {urdf: robot.urdf, track_width: 0.2, wheel_radius: 0.05}
    joints: {left_wheel: left_joint, right_wheel: right_joint}
    lidar: {rate: 10.0, frame: lidar, x: 0.04, yaw: 1.5708}
    gnss.rate: 1.0
    topics: {cmd_vel: base/cmd_vel, odom: base/odom, imu/data: imu}
"""


@pytest.fixture
def robot(tmp_path):
    mesh = '<visual><geometry><mesh filename="meshes/body.stl"/></geometry></visual>'
    parts = [f'<link name="floor">{mesh}</link>']
    for child, parent, kind, xyz, rpy, axis, more in JOINTS:
        parts.append(
            f'<link name="{child}"/><joint name="{child}_joint" type="{kind}">{more}'
            f'<parent link="{parent}"/><child link="{child}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/></joint>'
        )
    (tmp_path / 'robot.urdf').write_text(f'<robot name="mine">{"".join(parts)}</robot>')
    (tmp_path / 'meshes').mkdir()
    (tmp_path / 'meshes' / 'body.stl').touch()
    (tmp_path / 'robot.yaml').write_text(CONFIG)
    return '--params-file', str(tmp_path / 'robot.yaml')


def numbers(text):
    return [float(each) for each in text.split()]


def test_tf_joint_states_and_the_imu_are_those_of_the_urdf(bench, robot, tmp_path):
    bench.start_paused('frames.prefix:=a', 'initial.yaw:=0.3', arguments=robot)
    odometry, joints = bench.record('base/odom'), bench.record('joint_states', JointState)
    imu, described = bench.record('imu', Imu), bench.record('robot_description', String, LATCHED)
    markers, buffer = bench.record('markers', MarkerArray), Buffer()
    bench.listener = TransformListener(buffer, bench.node)
    bench.connect(odometry, joints, imu, described, markers)
    bench.wait(lambda: buffer.can_transform('map', 'a/left', Time()))
    bench.command_paused('base/cmd_vel', twist(0.2, 0.5))
    bench.step(100)
    end = Time(seconds=1)
    bench.wait(lambda: {nanoseconds(each[-1]) for each in (odometry, joints, imu)} == {10**9})
    bench.wait(lambda: buffer.can_transform('map', 'a/left', end))

    def pose(parent, child):
        found = buffer.lookup_transform(parent, child, end).transform
        place = found.translation
        return [place.x, place.y, place.z], quat2mat(components(found.rotation))

    # The right wheel's axis points to the right, so it turns backward about it.
    angles = dict(zip(joints[-1].name, joints[-1].position, strict=True))
    expected = {'left': 3, 'right': -5, 'gear': -9.5, 'caster': 0, 'mast': 0.2}
    assert angles == approx({f'{name}_joint': each for name, each in expected.items()}, rel=0.01)
    assert list(joints[-1].velocity) == approx([3, -5, -10, 0, 0])
    for child, parent, kind, xyz, rpy, axis, _ in JOINTS:
        place, rotation = np.array(numbers(xyz)), euler2mat(*numbers(rpy))
        if kind == 'continuous':
            rotation = rotation @ axangle2mat(numbers(axis), angles[f'{child}_joint'])
        elif kind == 'prismatic':
            place[2] += 0.2
        found = pose(f'a/{parent}', f'a/{child}')
        assert found[0] == approx(place) and found[1] == approx(rotation, abs=1e-9), child

    # odom carries the root, in such a way that base_link is where the odometry says.
    assert "a/floor: \n  parent: 'a/odom'" in buffer.all_frames_as_yaml()
    x, y, yaw, *_ = motion(odometry[-1])
    place, rotation = pose('map', 'a/base_link')
    assert place == approx([x, y, 0]) and rotation == approx(euler2mat(0, 0, yaw))
    assert buffer.can_transform('map', 'a/gnss_link', end)
    assert not buffer.can_transform('map', 'a/left_wheel', end)

    # The IMU is upside down, with its x to the vehicle's left.
    force = imu[-1].linear_acceleration
    assert (force.x, force.y, force.z) == approx((0.1, 0, -9.81), abs=1e-6)
    assert imu[-1].angular_velocity.z == approx(-0.5)
    assert quat2mat(components(imu[-1].orientation)) == approx(pose('map', 'a/imu_link')[1])

    urdf = ElementTree.fromstring(described[-1].data)
    assert urdf.find('link').get('name') == urdf.find('joint/parent').get('link') == 'a/floor'
    assert urdf.find('.//mesh').get('filename') == f'file://{tmp_path}/meshes/body.stl'
    assert {each.type for each in markers[-1].markers} == {Marker.LINE_STRIP}
    assert len(bench.simulator.said('WARN')) == len(bench.simulator.said('not playing')) == 1


@pytest.mark.parametrize('with_urdf', [True, False])
def test_each_scan_lies_on_the_walls_through_tf(bench, robot, with_urdf):
    """The rear lidar is upside down. With the URDF, its mount comes from there."""
    values = ['world.map:=office', 'initial.yaw:=0.7', 'frames.base_height:=0.05']
    values += ['lidars.back.frame:=rear', 'topics.back:=rear/scan']
    if not with_urdf:
        values += ['model:=differential_drive']
        values += ['lidar.rate:=10', 'lidar.yaw:=2', 'lidars.back.upside_down:=true']
        values += ['lidars.back.yaw:=0.5', 'lidars.back.x:=-0.1']
    bench.start(arguments=(*(robot if with_urdf else ()), *settings(*values)))
    scans, buffer = [bench.record(name, LaserScan) for name in ('scan', 'rear/scan')], Buffer()
    bench.listener = TransformListener(buffer, bench.node)
    walls = World({'world.map': 'office'}).environment.walls
    for received in scans:
        scan = bench.wait(lambda: received and received[-1])  # noqa: B023
        bench.wait(lambda: buffer.can_transform('map', scan.header.frame_id, Time()))  # noqa: B023
        found = buffer.lookup_transform('map', scan.header.frame_id, Time()).transform
        angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        beams = np.array([np.cos(angles), np.sin(angles), 0 * angles]) * scan.ranges
        x, y, _ = quat2mat(components(found.rotation)) @ beams[:, np.isfinite(scan.ranges)]
        points = complex(found.translation.x, found.translation.y) + x + 1j * y
        nearby = points[:, None] + 1e-3 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        assert len(points) > 200 and all(any(map(walls.contain, each)) for each in nearby)
    base = buffer.lookup_transform('map', 'base_link', Time()).transform
    assert base.translation.z == approx(0.05)
    assert not bench.simulator.said('another place')


def test_a_robot_state_publisher_may_send_the_same_tree_but_no_other(bench, robot):
    def transform(parent, child):
        message = TransformStamped(child_frame_id=child)
        message.header.frame_id = parent
        return message

    bench.start(arguments=robot)
    theirs = [transform('base_link', 'left'), transform('elsewhere', 'caster')]
    bench.keep_sending('/tf', TFMessage(transforms=theirs))
    (line,) = bench.expect_log('sends those frames too')
    assert 'elsewhere -> caster' in line and 'left' not in line


def test_a_xacro_is_expanded_and_a_missing_mesh_is_named(bench, robot, tmp_path):
    text = (tmp_path / 'robot.urdf').read_text().replace('meshes/', 'package://absent/')
    text = text.replace('<robot ', '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" ')
    (tmp_path / 'robot.urdf').write_text(text.replace('0.04 0 0.2', '${0.02 * 2} 0 0.2'))
    bench.start(arguments=robot)
    assert bench.simulator.said('lack the mesh package://absent/body.stl')
    described = bench.record('robot_description', String, LATCHED)
    assert 'xyz="0.04 0 0.2"' in bench.wait(lambda: described)[0].data


def test_a_lidar_that_is_set_elsewhere_than_in_the_urdf_is_named(bench, robot):
    bench.start(arguments=(*robot, *settings('lidar.yaw:=0.0')))
    assert 'lidar.yaw to 1.5708' in bench.expect_log('lidar in another place')[0]


@pytest.mark.parametrize(
    ('setting', 'complaint'),
    [
        ('frames.base:=body', "frames.base is 'body', which is no link of .* its root is floor"),
        ('joints.left_wheel:=lft_joint', 'no joint of .* did you mean left_joint'),
        ('vehicle.urdf:=absent.urdf', 'absent.urdf: No such file'),
    ],
)
def test_a_name_that_the_urdf_lacks_ends_the_node_with_one_line(bench, robot, setting, complaint):
    node = bench.run(*NODE, *robot, *settings(setting))
    assert node.finish() == 1 and node.said(complaint) == node.lines != []


def test_a_remapping_beats_a_topics_parameter(bench):
    names = 'topics.odom:=base/odom', 'topics.scan:=front', 'lidar.rate:=10'
    bench.start(*names, arguments=('-r', 'odom:=first', '-r', 'front:=second'))
    first, second = bench.record('first'), bench.record('second', LaserScan)
    bench.wait(lambda: first and second)
    assert not any(map(bench.node.count_publishers, ('odom', 'base/odom', 'scan', 'front')))


def test_every_topic_can_be_renamed():

    for name in {*COMMAND_TOPICS, *(output.topic for output in OUTPUTS)} - {'opp_odom'}:
        assert load_config({f'topics.{name}': 'other'}).topic(name) == 'other'


@pytest.mark.parametrize(
    ('values', 'complaint'),
    [
        ({'topics.imu': 'a'}, 'did you mean imu/data'),
        ({'lidars.odom.x': 1}, 'named like one of our topics'),
        ({'topics.odom': 'a b'}, "it must be a topic's name"),
        ({'topics.odom': '/scan'}, 'taken; give topics.scan another name'),
        ({'topics.odom': 'a', 'topics.scan': 'a'}, 'taken'),
    ],
)
def test_a_wrong_topic_is_refused(values, complaint):
    with pytest.raises(UserError, match=complaint):
        load_config(values)


def test_a_rig_drives_the_robot_on_its_own_topics(robot):
    controller = Node(
        package='vehicle_sim',
        executable='pure_pursuit',
        parameters=[{'speed': 0.3, 'radius': 1.0, 'lookahead': 0.3}],
        remappings=[('cmd_vel', 'base/cmd_vel'), ('odom', 'base/odom')],
    )
    with Rig(controller, config=robot[1], echo=False) as rig:
        assert rig.run(1).x[-1] > 0.2 and not rig.warnings
        assert 'odom' in rig.topics_read
