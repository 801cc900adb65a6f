"""What missions need of a rig: goals, the nodes' own parameters, and the exits of processes."""

import os
import sys
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped
from launch_ros.actions import Node
from stacks import NODES, composed, part

from vehicle_sim import UserError
from vehicle_sim.ros.common.poses import pose_message
from vehicle_sim.ros.rig import faults
from vehicle_sim.ros.testing import Rig, RunFailedError

PROGRAMS = str(Path(__file__).with_name('wall_clock_nodes.py'))


def test_goals_wait_until_nav2_is_active_and_bring_back_its_verdict_in_every_repeat():
    def has_ended(state):
        if goals[-1].status == 'succeeded':
            goals.append(rig.send_goal(-1, 0))
        return goals[-1].status == 'aborted'

    with Rig(part('nav2')) as rig:
        goals = [rig.send_goal(0.2, 0)]
        rig.run(seconds=0.2, may_stay_parked=True)
        assert (goals[0].status, goals[0].awaited) == ('waiting', '/nav2 has not become active')
        run = rig.run(seconds=2, until=has_ended)
        rig.repeat()
    first, second = goals
    assert 0.3 < first.sent_at < 0.45 and not first.error
    assert run.x[-1] == pytest.approx(0.2, abs=0.011)
    assert second.error == ('' if os.environ['ROS_DISTRO'] == 'humble' else 'NO_VALID_PATH (208)')


def test_without_the_action_goals_go_on_the_topic_in_their_order():
    with Rig(part('seeker')) as rig:
        first, second = rig.send_goal(1, 0), rig.send_goal(2, 0)
        assert rig.run(seconds=0.2).vx[-1] == 2
        with pytest.raises(UserError, match='must be finite'):
            rig.send_goal(float('nan'), 0)
    assert (first.status, second.status) == ('published', 'published')


def test_latched_messages_arrive_in_their_order_before_time_moves():
    def send(*speeds):
        for speed in speeds:
            rig.publish_latched('goal_pose', PoseStamped(pose=pose_message(speed, 0.0)))

    with Rig(part('seeker')) as rig:
        send(1.0, 2.0)
        rig.run(seconds=0.02)
        send(3.0, 4.0)
        assert rig.run(seconds=0.02).vx.tolist() == [0, 2, 2, 4, 4]


def test_a_repeat_has_the_events_of_a_run_that_ended_at_once():
    with Rig(part('seeker')) as rig:
        rig.send_goal(2, 0)
        events = {0.1: {'drive.max_speed': 0.5}}
        rig.run(seconds=1, until=lambda state: True, may_stay_parked=True, events=events)
        assert rig.run(seconds=0.2).vx[-1] == 0.5
        rig.repeat()


def test_a_goal_that_nothing_takes_says_so():
    with Rig(part('parker')) as rig:
        first, second = rig.send_goal(1, 0), rig.send_goal(2, 0)
        rig.run(seconds=0.2)
    assert (first.status, second.status) == ('canceled', 'waiting')
    assert second.awaited == 'no node serves /navigate_to_pose or subscribes to /goal_pose'


@pytest.mark.parametrize('is_composed', [False, True])
def test_a_nodes_parameters_beat_its_file_and_1_will_do_for_a_double(is_composed, tmp_path):
    file = tmp_path / 'mine.yaml'
    file.write_text('tuned:\n  ros__parameters:\n    drive.speed: 0.25\n    factor: 7\n')
    plain = Node(executable=sys.executable, arguments=[NODES, 'tuned'], parameters=[file])
    stack = composed('tuned', factor=7) if is_composed else [plain]
    values = {'tuned': {'drive': {'speed': 1}, 'factor': 3}}
    with Rig(*stack, node_parameters=values) as rig:
        assert rig.run(seconds=0.2).vx[-1] == 3


@pytest.mark.parametrize(
    ('node', 'name', 'problem'),
    [
        ('tunde', 'factor', 'there is no such node; did you mean tuned?'),
        ('/tuned', 'drive.sped', 'the node has no such parameter'),
        ('tuned', 'fixed', 'the node has 1.0, and not 2.5'),
    ],
)
def test_a_parameter_that_takes_no_effect_fails_the_run(node, name, problem):
    with (
        Rig(part('tuned'), node_parameters={node: {name: 2.5}}) as rig,
        pytest.raises(RunFailedError) as caught,
    ):
        rig.run(seconds=0.2)
    assert caught.value.fault == faults.WrongNodeParameter(node, name, problem)


def test_a_value_that_the_node_refuses_or_that_ros_cannot_have_fails():
    with (
        Rig(part('tuned'), node_parameters={'tuned': {'drive.speed': 9.5}}) as rig,
        pytest.raises(RunFailedError, match=r'exited with code 1, .*drive\.speed'),
    ):
        rig.run(seconds=0.2)
    with pytest.raises(UserError, match='which no ROS parameter can be'):
        Rig(node_parameters={'tuned': {'factor': None}})
    with pytest.raises(UserError, match="'a b' is not the name of a node"):
        Rig(node_parameters={'a b': {'factor': 1}})


def test_an_exit_is_known_by_the_name_of_the_script_or_its_node():
    script = Node(executable=sys.executable, arguments=[PROGRAMS, 'script'])
    with Rig(script, part('mapper')) as rig:
        run = rig.run(seconds=2, until=lambda state: rig.exit_of('driver'))
        assert rig.exit_of('wall_clock_nodes.py')[1:] == (0, 0.25) and run.time[-1] == 0.26
        assert rig.exit_of('/mapper') is None
        with pytest.raises(UserError, match="is named 'drivr'; did you mean driver"):
            rig.exit_of('drivr')
        with pytest.raises(UserError, match=r'fits .*\.py\) and .*\.py\)'):
            rig.exit_of(Path(sys.executable).name)
