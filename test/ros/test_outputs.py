import math

import numpy as np
import pytest
from ackermann_msgs.msg import AckermannDrive, AckermannDriveStamped
from bench import motion, nanoseconds, twist, yaw_of
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from pytest import approx
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import Imu, JointState
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformListener
from transforms3d.euler import euler2quat, quat2euler
from transforms3d.quaternions import quat2mat
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim import load_config, simulate
from vehicle_sim.ros.common.poses import components
from vehicle_sim.ros.publishers.markers import TRAIL_POINTS

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def listen_to_tf(bench):
    buffer = Buffer()
    bench.listener = TransformListener(buffer, bench.node)
    return buffer


def look_up(bench, buffer, parent, child, time_ns=0):
    bench.wait(lambda: buffer.can_transform(parent, child, Time(nanoseconds=time_ns)))
    return buffer.lookup_transform(parent, child, Time(nanoseconds=time_ns))


def vector(message):
    return np.array([message.x, message.y, message.z])


def at(bench, messages, time_ns):
    return bench.wait(lambda: [each for each in messages if nanoseconds(each) == time_ns])[-1]


@pytest.mark.parametrize(
    'model', ['differential_drive', 'kinematic_bicycle', 'linear_bicycle', 'pacejka_bicycle']
)
def test_the_ground_truth_is_what_simulate_gives_with_or_without_noise(bench, model):
    bench.start_paused('preset:=noisy_f1tenth', f'model:={model}', 'command_timeout:=0')
    truth = bench.record('ground_truth')
    bench.connect(truth)
    bench.command_paused('cmd_vel', twist(2, 1))
    bench.step(90)
    run = simulate(load_config('f1tenth', {'model': model}), {'speed': 2, 'yaw_rate': 1}, 0.9)
    for step in range(90, -1, -1):
        x, y, yaw, *velocity = motion(at(bench, truth, step * 10**7))
        assert [x, y, *velocity] == [
            run[name][step] for name in ('x', 'y', 'vx', 'vy', 'yaw_rate')
        ]
        assert yaw == approx(run.yaw[step])


def test_every_output_shows_what_the_steering_did(bench):
    bench.start_paused('steering.delay:=0.1', 'steering.time_constant:=0.2')
    joints, drive = (
        bench.record('joint_states', JointState),
        bench.record('drive_state', AckermannDriveStamped),
    )
    buffer = listen_to_tf(bench)
    bench.connect(joints, drive, bench.record('/tf', TFMessage))
    bench.command_paused('drive', AckermannDrive(speed=2.0, steering_angle=0.3))
    bench.step(30)
    assert (
        at(bench, drive, 10**8).drive.steering_angle == at(bench, joints, 10**8).position[0] == 0
    )
    state = at(bench, drive, 3 * 10**8).drive
    assert (state.speed, state.steering_angle) == approx((2, 0.190), abs=5e-4)
    last = at(bench, joints, 3 * 10**8)
    positions = dict(zip(last.name, last.position, strict=True))
    for side, left in (('left', 0.775), ('right', -0.775)):
        expected = math.atan(2.68 / (2.68 / math.tan(state.steering_angle) - left))
        frame = look_up(bench, buffer, 'base_link', f'front_{side}_wheel', 3 * 10**8).transform
        axle = quat2mat(components(frame.rotation))[:, 1]
        assert (
            math.atan2(-axle[0], axle[1])
            == approx(expected)
            == positions[f'front_{side}_steering_joint']
        )
    assert positions['rear_left_wheel_joint'] + positions['rear_right_wheel_joint'] == approx(
        2 * 0.6 / 0.26
    )


def test_a_robots_twist_wheels_and_imu_follow_the_conventions(bench):
    geometry = (
        'vehicle.wheel_radius:=0.05',
        'vehicle.track_width:=0.3',
        f'initial.yaw:={math.pi / 2}',
    )
    bench.start_paused('model:=differential_drive', 'joints.left_wheel:=port', *geometry)
    odometry, joints, imu = (
        bench.record(),
        bench.record('joint_states', JointState),
        bench.record('imu/data', Imu),
    )
    buffer = listen_to_tf(bench)
    bench.connect(odometry, joints, imu, bench.record('/tf', TFMessage))
    bench.command_paused('cmd_vel', twist(0.5, 1))
    bench.step(10)
    odometry, joints, imu = (at(bench, each, 10**8) for each in (odometry, joints, imu))
    assert (odometry.header.frame_id, odometry.child_frame_id) == ('odom', 'base_link')
    assert motion(odometry)[1:] == approx((0.5 * math.sin(0.1), math.pi / 2 + 0.1, 0.5, 0, 1))
    assert min(*odometry.pose.covariance[::7], *odometry.twist.covariance[::7]) > 0
    assert (joints.name, list(joints.velocity)) == (['port', 'right_wheel_joint'], approx([7, 13]))
    wheel = look_up(bench, buffer, 'base_link', 'left_wheel', 10**8).transform
    assert quat2euler(components(wheel.rotation)) == approx((0, 0.7, 0), abs=1e-6)
    assert [*vector(imu.linear_acceleration), imu.angular_velocity.z] == approx([0, 0.5, 9.81, 1])
    assert look_up(bench, buffer, 'map', imu.header.frame_id)


def test_map_to_base_link_is_exact_while_odometry_drifts(bench):
    bench.start('preset:=noisy_f1tenth', 'noise.wheel_scale:=0.2', 'frames.prefix:=car')
    odometry, truth, buffer = bench.record(), bench.record('ground_truth'), listen_to_tf(bench)
    look_up(bench, buffer, 'map', 'car/base_footprint')
    bench.keep_sending('cmd_vel', twist(2, 0.5))
    believed = bench.wait(lambda: odometry and motion(odometry[-1])[0] > 1 and odometry[-1])
    true = at(bench, truth, nanoseconds(believed))
    assert math.dist(motion(believed)[:2], motion(true)[:2]) > 0.01
    for parent, expected in (('map', true), ('car/odom', believed)):
        frame = look_up(bench, buffer, parent, 'car/base_link', nanoseconds(believed)).transform
        assert (*vector(frame.translation)[:2], yaw_of(frame.rotation)) == approx(
            motion(expected)[:3]
        )
    covariance = believed.pose.covariance.reshape(6, 6)
    assert (covariance == covariance.T).all() and np.linalg.eigvalsh(covariance).min() > 0
    assert covariance[0, 0] > 0.01


def test_map_to_base_link_is_exact_when_another_node_owns_the_odometry_frame(bench):
    bench.start(
        'publish.odom_tf:=false', 'initial.speed:=3', 'initial.yaw:=1', 'command_timeout:=0'
    )
    bench.expect_log('no other node sends odom -> base_link')
    truth, buffer = bench.record('ground_truth'), listen_to_tf(bench)
    publisher = bench.publisher('/tf', TFMessage)

    def filter_badly(odometry):
        theirs = TransformStamped(header=odometry.header, child_frame_id='base_link')
        theirs.transform.translation.x, theirs.transform.translation.z = (
            2 * motion(odometry)[1],
            0.3,
        )
        tilt = theirs.transform.rotation
        tilt.w, tilt.x, tilt.y, tilt.z = euler2quat(0.1, -0.05, -2).tolist()
        publisher.publish(TFMessage(transforms=[theirs]))

    bench.node.create_subscription(Odometry, 'odom', filter_badly, 10)
    frame = look_up(bench, buffer, 'map', 'base_link')
    x, y, yaw = motion(at(bench, truth, nanoseconds(frame)))[:3]
    assert vector(frame.transform.translation) == approx([x, y, 0], abs=1e-9)
    assert quat2euler(components(frame.transform.rotation)) == approx((0, 0, yaw), abs=1e-9)


@pytest.mark.parametrize(
    ('switched_off', 'children'),
    [
        (
            ('map', 'wheel', 'imu'),
            'base_link base_footprint center_of_gravity front_axle rear_axle',
        ),
        (
            ('body', 'footprint'),
            'odom base_link imu_link front_left_steering front_right_steering '
            'front_left_wheel front_right_wheel rear_left_wheel rear_right_wheel',
        ),
    ],
)
def test_each_transform_has_a_switch_and_tf_can_be_remapped(bench, switched_off, children):
    remaps = ['-r', '__ns:=/car', '-r', '/tf:=tf', '-r', '/tf_static:=tf_static']
    bench.start(*(f'publish.{name}_tf:=false' for name in switched_off), arguments=remaps)
    moving, static = (
        bench.record('/car/tf', TFMessage),
        bench.record('/car/tf_static', TFMessage, LATCHED),
    )
    bench.wait(lambda: static and len(moving) > 10)
    assert {t.child_frame_id for message in moving + static for t in message.transforms} == set(
        children.split()
    )
    assert bench.simulator.said('listening on /car/cmd_vel')


@pytest.mark.parametrize(
    ('preset', 'extra', 'places'),
    [
        (
            'sedan',
            'reference_point:=front_axle',
            [(0, 0.775), (0, -0.775), (-2.68, 0.775), (-2.68, -0.775)],
        ),
        (
            'f1tenth',
            'publish.wheel_tf:=false',
            [(0.3302, 0.13), (0.3302, -0.13), (0, 0.13), (0, -0.13)],
        ),
        ('turtlebot3_burger', 'frames.prefix:=one_', [(0, 0.08), (0, -0.08)]),
        ('jackal', 'rate:=50', [(x, y) for x in (0.13, -0.13) for y in (0.187795, -0.187795)]),
    ],
)
def test_markers_obey_rviz_and_each_wheel_stands_in_its_place(bench, preset, extra, places):
    bench.start(f'preset:={preset}', extra)
    buffer, arrays = listen_to_tf(bench), bench.record('markers', MarkerArray)
    bench.keep_sending('cmd_vel', twist(0.2, 0.05))
    markers = bench.more(arrays, 4)[-1].markers
    assert len({(each.ns, each.id) for each in markers}) == len(markers)
    for marker in markers:
        assert marker.color.a == 1 and vector(marker.scale).min() > 0
        assert marker.frame_locked and nanoseconds(marker) == 0
        assert math.hypot(*components(marker.pose.orientation)) == approx(1)
        assert look_up(bench, buffer, 'map', marker.header.frame_id)
    tires = [marker for marker in markers if marker.ns.endswith('_wheel')]
    for tire, place in zip(tires, places, strict=True):
        frame = look_up(bench, buffer, markers[0].header.frame_id, tire.header.frame_id).transform
        turn = quat2mat(components(frame.rotation))
        center = vector(frame.translation) + turn @ vector(tire.pose.position)
        axis = turn @ quat2mat(components(tire.pose.orientation))[:, 2]
        assert tire.type == Marker.CYLINDER and center == approx([*place, tire.scale.x / 2])
        assert axis[2] == approx(0, abs=1e-9) and abs(axis[1]) > 0.8


def test_an_hours_drive_keeps_the_same_markers_and_a_bounded_trail(bench):
    bench.start(
        'clock.mode:=publish',
        'clock.speed:=0',
        'rate:=5',
        'initial.speed:=9',
        'command_timeout:=0',
    )
    arrays = bench.record('markers', MarkerArray)
    bench.wait(lambda: len(arrays) > 3 and arrays[-1].markers[-1].points[-1].x > 9 * 3600)
    assert len({tuple((each.ns, each.id) for each in array.markers) for array in arrays}) == 1
    assert len(arrays[-1].markers[-1].points) == TRAIL_POINTS + 1


def test_the_end_of_the_trail_moves_with_the_vehicle_and_spans_a_sending(bench):
    bench.start('initial.speed:=10', 'initial.yaw:=1', 'command_timeout:=0')
    arrays = bench.record('markers', MarkerArray)
    bench.wait(lambda: arrays and len(arrays[-1].markers[-1].points) > 10)
    end = arrays[-1].markers[-2]
    assert end.header.frame_id == 'base_link' and end.points[0].x == 0
    assert -4 < end.points[-1].x < -10 * 0.25 and end.points[-1].y == approx(0, abs=1e-6)
