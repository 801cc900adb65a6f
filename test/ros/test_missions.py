"""`evaluate` and `Rig` with goals, a mission's own exit, and the nodes' parameters."""

import sys
from pathlib import Path

import pytest
from pytest import approx
from stacks import NODES, part

from vehicle_sim import UserError, evaluate
from vehicle_sim.ros.rig.faults import GoalNotReached
from vehicle_sim.ros.testing import Rig, RunFailedError

MISSION = """
import sys, rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

rclpy.init()
node = rclpy.create_node('mission')
out = node.create_publisher(Twist, 'cmd_vel', 10)

def drive(odometry):
    message = Twist()
    message.linear.x = 1.0
    out.publish(message)
    if odometry.pose.pose.position.x > float(sys.argv[1]):
        sys.exit(int(sys.argv[2]))

node.create_subscription(Odometry, 'odom', drive, 10)
rclpy.spin(node)
"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def launch_file(command):
    arguments = '<arg name="far" default="0.2"/><arg name="code" default="0"/>'
    program = f'<executable cmd="{sys.executable} {command} --ros-args"/>'
    Path('stack.launch.xml').write_text(f'<launch>{arguments}{program}</launch>')
    return 'stack.launch.xml'


def test_nav2_must_report_success_and_the_vehicle_must_truly_be_there():
    # That stand-in for Nav2 heeds only a goal's x, as one that is lost in y would.
    Path('goals.csv').write_text('goal\n0.3 0 > 0.5 0.1\n0.3 2\n0.3 0 > -1 0\n')
    reached, lost, aborted = evaluate(launch=launch_file(f'{NODES} nav2'), cases='goals.csv').cases
    assert reached.passed and reached.metrics.max_goal_error == approx(0.1, abs=0.002)
    assert reached.metrics.distance == approx(0.5, abs=0.02)
    assert 'ended 2 m from it' in lost.reason and 'Nav2 reported success' in lost.reason
    assert (
        aborted.reason.startswith('goal 2 of 2, at (-1, 0)') and 'Nav2 aborted' in aborted.reason
    )
    assert lost.metrics.duration < 1 > aborted.metrics.duration


def test_a_rig_drives_to_goals_or_says_why_not():
    with Rig(part('nav2')) as rig:
        assert rig.drive_to((0.3, 0), (0.6, 0)).x[-1] == approx(0.6, abs=0.02)
        with pytest.raises(RunFailedError, match='Nav2 was still working on it') as caught:
            rig.drive_to((9, 0), seconds=0.3)
    assert isinstance(caught.value.fault, GoalNotReached)


def test_a_mission_passes_only_by_exiting_well_and_in_time():
    Path('mission.py').write_text(MISSION)
    Path('ends.csv').write_text('far,code\n0.2,0\n0.2,3\n99,0\n')
    stack = launch_file('mission.py $(var far) $(var code)')
    well, badly, late = evaluate(
        launch=stack, until_exit='mission', duration=1, cases='ends.csv'
    ).cases
    assert well.passed and well.metrics.duration < 0.3
    assert 'exited with code 3' in badly.reason
    assert late.reason == 'mission had not exited: the time ran out at 1 s'


def test_a_stack_that_reads_only_tf_has_read_the_odometry():
    stack = launch_file(f'{NODES} navigator,mapper')
    evaluation = evaluate(launch=stack, duration=0.5, vary={'odometry.delay': [0.0, 0.05]})
    assert [case.reason for case in evaluation.cases] == ['', '']


def test_a_nodes_parameter_is_varied_and_an_unknown_one_is_never_tolerated():
    Path('values.csv').write_text('tuned:drive.speed,tuned:sped\n1.5,\n2.5,\n,1.5\n')
    options = {'duration': 0.5, 'cases': 'values.csv', 'min_pass_rate': 0.5}
    result = evaluate(launch=launch_file(f'{NODES} tuned'), **options)
    assert [case.metrics.max_speed for case in result.cases[:2]] == [1.5, 2.5]
    assert '--vary-node tuned:drive.speed=1.5' in result.cases[0].command
    assert 'no such parameter' in result.cases[2].reason and not result.passed


def test_a_sensor_that_no_node_subscribes_to_cannot_be_swept():
    Path('mission.py').write_text(MISSION)
    vary = {'noise.gyro': [0, 1]}
    result = evaluate(launch=launch_file('mission.py 9 0'), duration=0.3, vary=vary)
    assert all('never read the imu' in case.reason for case in result.cases)


@pytest.mark.parametrize(
    ('options', 'complaint'),
    [
        ({'launch': 'no_such_package:a.launch.py'}, 'there is no package no_such_package'),
        ({'launch': 'vehicle_sim:nothing.launch.py'}, 'has no file named nothing.launch.py'),
        ({'launch': 'vehicle_sim:sim.launch.py', 'vary_args': {'q': 1}}, "no argument 'q'"),
        ({'nav2': True}, '--nav2 needs a --goal'),
    ],
)
def test_a_stack_that_cannot_start_is_refused(options, complaint):
    with pytest.raises(UserError, match=complaint):
        evaluate(**options)


def test_a_launched_case_ends_at_its_collision():
    post = {'world.obstacles.post': {'x': 0.6, 'radius': 0.1}}
    (case,) = evaluate('jackal', launch=launch_file(f'{NODES} tuned'), overrides=post).cases
    assert 'drove into the obstacle post' in case.reason and case.metrics.duration < 1
