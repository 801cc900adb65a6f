import math

import pytest
from ackermann_msgs.msg import AckermannDrive, AckermannDriveStamped
from bench import motion, twist
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from pytest import approx
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Float32, Float64, Float64MultiArray

ROBOT = 'model:=differential_drive', 'vehicle.wheel_radius:=0.05', 'vehicle.track_width:=0.3'
DRIVE = AckermannDrive(speed=2.0, steering_angle=0.25)
TURNING = 2 * math.tan(0.25) / 2.68


def reaches(bench, odometry, speed, yaw_rate):
    return bench.wait(lambda: odometry and motion(odometry[-1])[3::2] == approx((speed, yaw_rate)))


@pytest.mark.parametrize(
    ('parameters', 'messages', 'qos', 'expected'),
    [
        ((), {'cmd_vel': twist(-2, 0.4)}, 10, (-2, 0.4)),
        ((), {'cmd_vel': TwistStamped(twist=twist(2, 0.4))}, qos_profile_sensor_data, (2, 0.4)),
        ((), {'drive': AckermannDriveStamped(drive=DRIVE)}, qos_profile_sensor_data, (2, TURNING)),
        ((), {'drive': DRIVE}, 10, (2, TURNING)),
        ((), {'speed': Float64(data=2.0), 'steering_angle': Float64(data=0.25)}, 10, (2, TURNING)),
        (
            ('drive.max_speed:=2', 'steering.max_angle:=0.25'),
            {'acceleration': Float64(data=9.0), 'steering_rate': Float64(data=2.0)},
            10,
            (2, TURNING),
        ),
        (
            ('model:=pacejka_bicycle', 'drive.max_speed:=1'),
            {'throttle': Float64(data=0.5)},
            10,
            (1, 0),
        ),
        (ROBOT, {'wheel_speeds': Float64MultiArray(data=[7.0, 13.0])}, 10, (0.5, 1)),
    ],
    ids=lambda value: '+'.join(value) if isinstance(value, dict) else '',
)
def test_every_command_type_and_qos_drives(bench, parameters, messages, qos, expected):
    bench.start(*parameters)
    for topic, message in messages.items():
        bench.keep_sending(topic, message, qos)
    assert reaches(bench, bench.record(), *expected)


def test_the_type_follows_the_publisher_and_a_clash_is_named(bench, middleware):
    bench.start()
    echo = bench.run(
        'ros2',
        'topic',
        'echo',
        '--no-daemon',
        '--field=twist.twist.linear.x',
        'odom',
        'nav_msgs/msg/Odometry',
        PYTHONUNBUFFERED='1',
    )

    def publish(kind, content):
        return bench.run(
            'ros2', 'topic', 'pub', '-r20', 'cmd_vel', f'geometry_msgs/msg/{kind}', content
        )

    stamped = publish('TwistStamped', '{twist: {linear: {x: 1.0}}}')
    assert bench.wait(lambda: echo.said('^1.0'))
    publish('Twist', '{linear: {x: 2.0}}')
    bench.expect_log('Twist on /cmd_vel is not heard while another publisher sends .*TwistStamped')
    stamped.end()
    assert bench.wait(lambda: echo.said('^2.0'))


def test_one_command_drives_half_a_meter_and_the_log_says_why_once(bench):
    bench.start()
    odometry = bench.record()
    bench.more(odometry, 1)
    bench.publisher('cmd_vel', Twist).publish(twist(1))
    bench.expect_log('no drive command for 0.5 s')
    assert reaches(bench, odometry, 0, 0)
    assert motion(bench.more(odometry, 60)[-1])[0] == approx(0.5)
    assert len(bench.simulator.said('no drive command')) == 1


@pytest.mark.parametrize(
    ('parameters', 'topic', 'message', 'advice'),
    [
        ((), 'cmd_vel', twist(0, 1), 'turn on the spot.*give it a speed'),
        ((), 'drive', AckermannDrive(acceleration=1.0), 'only a limit, so set the speed'),
        ((), 'throttle', Float64(data=1.0), 'cannot use throttle.*set model to pacejka_bicycle'),
        ((), 'steering_angle', Float64(data=0.2), 'only steering.*publish a speed'),
        (
            (),
            'speed',
            Float32(data=1.0),
            'Float32 on /speed is not heard; send std_msgs/msg/Float64',
        ),
        (
            (),
            'car/cmd_vel',
            twist(1),
            'nobody listens to /car/cmd_vel; commands go to /cmd_vel',
        ),
        ((), 'ackermann_cmd', DRIVE, 'nobody listens to /ackermann_cmd'),
        (ROBOT, 'drive', DRIVE, 'differential_drive cannot use steering_angle; command speed'),
        (ROBOT, 'wheel_speeds', Float64MultiArray(data=[1.0]), 'must have two'),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else '',
)
def test_when_nothing_moves_the_log_says_why_once(bench, parameters, topic, message, advice):
    bench.start(*parameters)
    odometry = bench.record()
    bench.keep_sending(topic, message)
    bench.expect_log(advice)
    assert motion(bench.more(odometry, 30)[-1]) == (0,) * 6
    assert len(bench.simulator.said(advice)) == 1


def test_a_bad_command_is_dropped_and_does_not_refresh_the_timeout(bench):
    bench.start()
    odometry = bench.record()
    publisher = bench.publisher('speed', Float64)
    publisher.publish(Float64(data=1.0))
    bench.keep_sending('cmd_vel', twist(3, math.nan))
    bench.expect_log('no drive command')
    assert len(bench.expect_log('dropped a message on /cmd_vel: yaw_rate is nan')) == 1
    publisher.publish(Float64(data=2.0))
    assert reaches(bench, odometry, 2, 0)
    assert {motion(each)[3] for each in odometry} <= {0, 1, 2}


def pose(x, y, yaw, frame='map'):
    message = PoseWithCovarianceStamped()
    message.header.frame_id = frame
    message.pose.pose.position.x, message.pose.pose.position.y = float(x), float(y)
    message.pose.pose.orientation.z, message.pose.pose.orientation.w = (
        math.sin(yaw / 2),
        math.cos(yaw / 2),
    )
    return message


def test_initialpose_starts_afresh_at_rest_and_a_bad_one_is_dropped(bench):
    bench.start('preset:=noisy_f1tenth', 'command_timeout:=0')
    odometry, truth = bench.record(), bench.record('ground_truth')
    bench.publisher('cmd_vel', Twist).publish(twist(1, 0.5))
    bench.wait(lambda: odometry and motion(odometry[-1])[0] > 0.3)
    placer = bench.publisher('initialpose', PoseWithCovarianceStamped)
    no_rotation = pose(9, 9, 0)
    no_rotation.pose.pose.orientation.w = 0.0
    for bad, cause in (
        (pose(math.nan, 9, 0), 'position'),
        (no_rotation, 'quaternion'),
        (pose(9, 9, 0, 'moon'), 'frame'),
    ):
        placer.publish(bad)
        bench.expect_log(f'dropped a message on /initialpose: .*{cause}')
    assert max(motion(each)[1] for each in odometry) < 8
    placer.publish(pose(30, -4, 2))
    bench.wait(lambda: motion(odometry[-1])[0] > 29)
    for messages in (odometry, truth):
        assert motion(bench.more(messages, 20)[-1]) == approx((30, -4, 2, 0, 0, 0))
    assert odometry[-1].pose.covariance[0] == approx(1e-9)
