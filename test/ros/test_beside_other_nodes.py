"""Beside a localizer, a robot_state_publisher, a teleop or another simulator."""

import math
import re

from bench import NODE, PAUSED, PLAYING, motion, nanoseconds, settings, twist
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped, Twist
from pytest import approx
from rclpy import create_node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import Imu, JointState
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityState
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformListener

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def listen_to_tf(bench):
    buffer = Buffer()
    bench.listener = TransformListener(buffer, bench.node)
    return buffer


def transform(parent, child):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    return TFMessage(transforms=[message])


def test_a_localizers_pose_estimate_moves_nothing_and_odometry_never_jumps(bench):
    bench.start('publish.map_tf:=false', 'initial.x:=1', 'frames.prefix:=/car1')
    odometry, truth = bench.record(), bench.record('ground_truth')
    estimate = PoseWithCovarianceStamped()
    estimate.pose.pose.position.x = 9.0
    bench.publisher('initialpose', PoseWithCovarianceStamped).publish(estimate)
    bench.expect_log('left to the localizer')
    assert motion(bench.more(truth, 5)[-1])[0] == 1
    state = EntityState(pose=estimate.pose.pose)
    assert bench.call(srv.SetEntityState, entity='vehicle', state=state).result.result == 1
    bench.wait(lambda: motion(truth[-1])[0] == 9)
    assert motion(bench.more(odometry, 5)[-1])[0] == 1
    assert odometry[-1].header.frame_id == 'car1/odom'


def test_map_to_odom_is_dated_ahead_and_still_exact_at_each_stamp(bench):
    bench.start_paused('preset:=noisy_f1tenth', 'noise.wheel_scale:=0.2', 'command_timeout:=0')
    truth, buffer = bench.record('ground_truth'), listen_to_tf(bench)
    bench.connect(truth)
    bench.wait(lambda: buffer.can_transform('map', 'base_link', Time()))
    bench.command_paused('cmd_vel', twist(2, 0.5))
    for steps in range(1, 7):
        bench.step(40)
        end = Time(nanoseconds=steps * 4 * 10**8)
        bench.wait(lambda: buffer.can_transform('map', 'base_link', end))  # noqa: B023
        bench.wait(lambda: nanoseconds(truth[-1]) == end.nanoseconds)  # noqa: B023
    assert buffer.can_transform('map', 'odom', Time(seconds=3.3))
    for true in truth[-239:]:
        place = buffer.lookup_transform(
            'map', 'base_link', true.header.stamp
        ).transform.translation
        assert (place.x, place.y) == approx(motion(true)[:2], abs=1e-9)


def test_the_burger_has_turtlebot3s_chain_even_while_paused(bench):
    bench.start('preset:=turtlebot3_burger', 'clock.start_paused:=true')
    buffer = listen_to_tf(bench)
    for parent, child, expected in [
        ('odom', 'base_footprint', (0, 0, 0)),
        ('base_footprint', 'base_link', (0, 0, 0.01)),
        ('base_link', 'imu_link', (-0.032, 0, 0.068)),
        ('base_link', 'wheel_left_link', (0, 0.08, 0.023)),
    ]:
        bench.wait(lambda: buffer.can_transform('map', child, Time()))  # noqa: B023
        assert f"{child}: \n  parent: '{parent}'" in buffer.all_frames_as_yaml()
        place = buffer.lookup_transform(parent, child, Time()).transform.translation
        assert (place.x, place.y, place.z) == approx(expected)
    joints = bench.record('joint_states', JointState)
    bench.set_state(PLAYING)
    assert bench.more(joints, 1)[0].name == ['wheel_left_joint', 'wheel_right_joint']


def test_a_node_that_sends_one_of_our_frames_is_named_and_no_other(bench):
    bench.start()
    urdf = create_node('urdf', context=bench.context)
    static = urdf.create_publisher(TFMessage, '/tf_static', LATCHED)
    static.publish(transform('base_footprint', 'base_link'))
    harmless = bench.keep_sending('/tf', transform('base_link', 'camera'))
    bench.expect_log('/urdf sends base_footprint -> base_link, but this node')
    harmless.cancel()
    bench.keep_sending('/tf', transform('map', 'odom'))
    bench.expect_log('/bench sends map -> odom, but this node')
    assert len(bench.simulator.said('but this node')) == 2
    urdf.destroy_node()


def test_an_idle_teleop_beside_a_controller_is_named(bench):
    bench.start('preset:=turtlebot3_burger')
    teleop = create_node('teleop', context=bench.context)
    zeros = teleop.create_publisher(Twist, 'cmd_vel', 10)
    bench.keep_sending('cmd_vel', twist(0.2))
    bench.node.create_timer(0.1, lambda: zeros.publish(twist(0)))
    assert bench.expect_log('the publishers are /bench on /cmd_vel, /teleop on /cmd_vel')
    teleop.destroy_node()


def test_idle_topics_and_another_simulator_get_no_advice_and_noise_differs(bench):
    noisy = 'preset:=noisy_f1tenth', 'clock.start_paused:=true'
    bench.run(*NODE, *settings(*noisy, 'frames.prefix:=b'), '-r', '__ns:=/b')
    bench.start(*noisy, 'frames.prefix:=a', arguments=['-r', '__ns:=/a'])
    bench.node.create_publisher(Twist, 'cmd_vel_nav', 10)
    readings = []
    for name in 'ab':
        imu = bench.record(f'{name}/imu/data', Imu)
        bench.wait(lambda: bench.call(srv.ResetSimulation, f'{name}/reset_simulation') and imu)  # noqa: B023
        readings.append(imu[-1].angular_velocity.z)
    assert readings[0] != readings[1]
    bench.keep_sending('elsewhere', twist(1))
    bench.expect_log('nobody listens to /elsewhere')
    assert len(bench.simulator.said('WARN')) == 1


def test_a_car_that_has_moved_is_told_that_it_cannot_turn_on_the_spot(bench):
    bench.start('preset:=f1tenth', 'initial.speed:=1')
    bench.keep_sending('cmd_vel', twist(0, 1))
    assert bench.expect_log('turn on the spot')


def test_steps_on_the_wall_clock_agree_with_their_stamps_under_a_live_controller(bench):
    bench.start()
    odometry = bench.record()
    bench.keep_sending('cmd_vel', twist(2))
    bench.wait(lambda: odometry and motion(odometry[-1])[3] == 2)
    bench.set_state(PAUSED)
    start = bench.call(srv.GetEntityState, entity='vehicle').state
    for steps in (1, 1, 100):
        bench.step(steps)
    bench.wait(lambda: nanoseconds(odometry[-1]) == nanoseconds(start) + 102 * 10**7)
    assert motion(odometry[-1])[0] - start.pose.position.x == approx(2.04)
    refusal = bench.call(srv.StepSimulation, steps=10_000).result
    assert 'set clock.mode to publish' in refusal.error_message
    assert not bench.simulator.said('no drive command')


def test_what_was_dated_ahead_spoils_no_lookup_after_a_new_pose(bench):
    drifting = 'model:=differential_drive', 'noise.wheel_scale:=0.05', 'command_timeout:=0'
    bench.start_paused(*drifting, 'odometry.rate:=10', 'odometry.delay:=0.1')
    truth, buffer = bench.record('ground_truth'), listen_to_tf(bench)
    bench.connect(truth)
    # Paused, although the first odometry is still on its way.
    bench.wait(lambda: buffer.can_transform('map', 'base_link', Time()))
    bench.command_paused('cmd_vel', twist(1))
    for step in range(1, 8):
        if step == 6:
            bench.call(srv.SetEntityState, entity='vehicle', state=EntityState())
        bench.step(80)
        bench.wait(lambda: nanoseconds(truth[-1]) == step * 8 * 10**8)  # noqa: B023
    for true in truth[-150:-20]:
        bench.wait(lambda: buffer.can_transform('map', 'base_link', true.header.stamp))  # noqa: B023
        place = buffer.lookup_transform(
            'map', 'base_link', true.header.stamp
        ).transform.translation
        assert (place.x, place.y) == approx((0, 0), abs=1e-9)


def test_a_lidar_that_the_users_urdf_has_elsewhere_is_named_with_the_cure(bench):
    """As on a TurtleBot 4, whose lidar is turned by 90° and stands on a shell."""
    values = 'preset:=turtlebot3_burger', 'lidar.rate:=5', 'lidar.frame:=rplidar_link'
    values += 'frames.base:=base_link', 'publish.body_tf:=false'
    (shell,) = transform('base_link', 'shell_link').transforms
    (lidar,) = transform('shell_link', 'rplidar_link').transforms
    shell.transform.translation.x, lidar.transform.translation.x = 0.01, -0.05
    lidar.transform.rotation.z = lidar.transform.rotation.w = math.sqrt(0.5)
    wrong = bench.start(*values)
    bench.publisher('/tf_static', TFMessage, LATCHED).publish(TFMessage(transforms=[shell, lidar]))
    (line,) = bench.expect_log('rplidar_link in another place')
    cure = {name: float(value) for name, value in re.findall(r'(lidar.\w+) to ([-\d.]+)', line)}
    assert cure == approx({'lidar.x': -0.04, 'lidar.y': 0, 'lidar.yaw': math.pi / 2}, abs=1e-4)
    wrong.end()

    # The second vehicle's frames are missing, which is said only after the first was checked.
    cured = [f'{name}:={value}' for name, value in cure.items()]
    bench.start(*values, *cured, 'vehicles:=[a, b]', "a.frames.prefix:=''")
    bench.expect_log('b: .* does not link b/rplidar_link to b/base_link')
    assert not bench.simulator.said('a: .*rplidar_link')
