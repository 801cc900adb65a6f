"""Stacks of several nodes in a rig, which is used here without launch_testing."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from launch.actions import ExecuteProcess, GroupAction, Shutdown, TimerAction
from launch_ros.actions import Node, PushRosNamespace
from stacks import NODES, part
from std_msgs.msg import Float64

from vehicle_sim import UserError
from vehicle_sim.ros.rig import startup
from vehicle_sim.ros.testing import Rig, RunFailedError

RESET = [('reset_simulation', '/reset_simulation')]
REPEATS = int(os.environ.get('VEHICLE_SIM_REPEATS', 2)) - 1


def assert_plans_are_fresh(run):
    """The follower's speed tells the time of the state that its plan was made from."""
    steps = np.arange(11, len(run.time))
    assert not run.vx[:11].any()
    assert run.vx[11:] == pytest.approx(1 + (steps - 1) // 10 / 10)


def test_a_chain_in_three_processes_repeats():
    chain = part('estimator', 'threads'), part('planner', 'events'), part('follower')
    with Rig(*chain) as rig:
        assert_plans_are_fresh(rig.run(seconds=1))
        rig.repeat(REPEATS)
    assert rig.topics_read == {'odom', 'imu/data'}


@pytest.mark.parametrize('middleware', ['rmw_cyclonedds_cpp'], indirect=True)
def test_the_same_on_cyclone_dds(middleware):
    """A process keeps the middleware that it first loads."""
    test = f'{__file__}::{test_a_chain_in_three_processes_repeats.__name__}'
    assert subprocess.run([sys.executable, '-m', 'pytest', '-q', test]).returncode == 0


def test_a_chain_in_one_process_is_awaited_while_it_computes():
    with Rig(part('follower,planner,estimator', 'threads', compute=0.3)) as rig:
        assert_plans_are_fresh(rig.run(seconds=0.6))
        rig.repeat(REPEATS - 1)


def test_without_stepped_clocks_a_chain_is_awaited_while_it_sleeps_too():
    chain = part('estimator'), part('follower,planner', 'threads', sleep=0.3, compute=0.1)
    with Rig(*chain, step_clocks=False) as rig:
        assert_plans_are_fresh(rig.run(seconds=0.6))
        rig.repeat(REPEATS - 1)


def test_a_chain_behind_a_relay_starts_with_its_last_node():
    late = TimerAction(period=1.5, actions=[part('estimator')])
    follower = part('planner,follower', remappings=[('cmd_vel', 'upstream')])
    never = TimerAction(period=600.0, actions=[Shutdown()])
    with Rig(part('relay'), follower, late, never) as rig:
        assert_plans_are_fresh(rig.run(seconds=0.6))
        rig.repeat(REPEATS - 1)


def test_odd_timers_tf_and_a_late_latched_goal_give_the_same_run_as_an_early_one():
    with Rig(part('navigator'), part('mapper', sleep=1.5)) as late:
        late.run(seconds=1)
        late.repeat(REPEATS - 1)
    with Rig(part('navigator', 'threads')) as early:
        early.publish_latched('goal', Float64(data=0.5))
        run = early.run(seconds=1)
    assert run.y[-1] > 0.1 and run.y.tolist() == late.trajectory().y.tolist()


def test_none_or_many_commands_with_a_reset_and_events_in_a_fleet():
    stack = [
        GroupAction([PushRosNamespace(name), part('stutterer', remappings=RESET, **parameters)])
        for name, parameters in (('a', {'reset_at': 30}), ('b', {}))
    ]
    with Rig(*stack, overrides={'vehicles': ['a', 'b']}) as rig:
        rig.run(seconds=0.2)
        rig.set_parameters({'b.drive.max_speed': 1.25})
        run = rig.run(seconds=0.6, events={0.4: {'a.drive.max_speed': 0.5}})
        rig.repeat(REPEATS)
    # Of each three states, the second gets no answer and keeps the one before.
    assert run.vx[1:30] == pytest.approx([1 + (n - (n % 3 == 1)) / 100 for n in range(29)])
    assert run.x[30] < 0.02 < run.x[29] and run.vx[-1] == 0.5
    # The reset at 0.29 s set the clock back, and with it the event.
    assert list(run.events) == [0.2, 0.69]
    assert rig.trajectory('b').vx[-1] == 1.25
    assert run.commanded('speed')[0] == 1


@pytest.mark.parametrize('period', [0.0, 0.05], ids=['on odometry', 'on a timer'])
def test_a_controller_that_stops_at_its_goal_and_falls_silent_passes(period):
    with Rig(part('parker', period=period)) as rig:
        run = rig.run(seconds=2)
    assert run.x[-1] == pytest.approx(1, abs=0.11) and run.vx[-1] == 0 and not rig.on_wall_clock


@pytest.mark.parametrize(
    ('style', 'stepped'), [('polls', False), ('spins', False), ('spins', True)]
)
def test_a_node_that_polls_or_busy_waits_is_asked_instead(style, stepped, monkeypatch, capfd):
    monkeypatch.setattr(startup, 'START_TIMEOUT', 2.0)
    with Rig(part('stutterer', style), step_clocks=stepped) as rig:
        run = rig.run(seconds=0.2)
    assert run.vx[1:] == pytest.approx([1 + (n - (n % 3 == 1)) / 100 for n in range(20)])
    assert ('(stack_nodes.py) keeps a processor busy' in capfd.readouterr().err) == (
        style == 'spins'
    )


@pytest.mark.parametrize(
    ('how', 'complaint'),
    [
        ('spin', r'deadline of 2 .* at 0.5 .*stack_nodes.py\) is computing; /hanger does not'),
        ('lock', 'the drive command timed out; /hanger does not answer'),
        ('exit', r'commands ended .*stack_nodes.py\) exited with code 0'),
    ],
)
def test_a_node_that_hangs_or_ends_is_named(how, complaint):
    overrides = {'command_timeout': 0} if how == 'exit' else {}
    with Rig(part('hanger', how=how), overrides=overrides) as rig:
        rig.run(seconds=0.4)
        with pytest.raises(RunFailedError, match=complaint) as caught:
            rig.run(seconds=2, deadline=2 if how == 'spin' else None)
    assert caught.value.output[0].endswith('] ready')


def test_a_bump_from_a_moving_obstacle_does_not_fail_the_run():
    walker = {'radius': 0.2, 'route': [-0.5, 0.0, 9.0, 0.0], 'speed': 9.0}
    overrides = {'world': {'obstacles': {'walker': walker}}}
    with Rig(part('rammer'), config='f1tenth', overrides=overrides) as rig:
        run = rig.run(seconds=0.3, may_stay_parked=True)
    assert [(each.drove_into, each.was_hit) for each in run.contacts] == [(False, True)]


def test_a_scan_reader_repeats_and_a_collision_fails_the_run():
    post = {'shape': 'circle', 'x': 1.5, 'y': 0, 'radius': 0.2}
    overrides = {'world': {'obstacles': {'post': post}}, 'noise.lidar': 0.01}
    with Rig(part('rammer'), config='f1tenth', overrides=overrides) as rig:
        with pytest.raises(RunFailedError, match='the vehicle collided with the obstacle post'):
            rig.run(seconds=3)
        assert rig.run(seconds=0.1, may_collide=True, may_stay_parked=True).collided.any()
        rig.repeat(REPEATS)


def test_a_repeat_tells_where_two_runs_part():
    with Rig(part('gambler')) as rig:
        with pytest.raises(UserError, match='nothing to repeat'):
            rig.repeat()
        rig.run(seconds=0.7)
        with pytest.raises(RunFailedError, match=r'run 2 parts .* at 0\.51 simulated .* x is'):
            rig.repeat()


def test_a_stack_on_the_wall_clock_is_not_outrun_and_is_named_once(capfd):
    wallflower = part('wallflower', start=0.3, env={'VEHICLE_SIM_STEP_CLOCKS': '0'})
    with Rig(wallflower, overrides={'command_timeout': 5}) as rig:
        rig.run(seconds=5, until=lambda state: state.x > 0)
        started = time.monotonic()
        rig.run(seconds=1)
        assert time.monotonic() - started > 0.7 and rig.on_wall_clock
    (line,) = (line for line in capfd.readouterr().err.splitlines() if 'wall clock' in line)
    assert '/wallflower' in line and 'use_sim_time' not in line


def test_a_timer_that_cannot_be_given_simulated_time_fails_with_the_cause():
    with (
        Rig(ExecuteProcess(cmd=[sys.executable, NODES, 'gambler']), step_clocks=False) as rig,
        pytest.raises(RunFailedError, match=r'/gambler .* its use_sim_time is off'),
    ):
        rig.run(seconds=5)


LAUNCH_FILES = {
    'py': """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

def generate_launch_description():
    values = dict(use_sim_time=False, period=0.05, odom='ego/odom')
    values['speed'] = LaunchConfiguration('speed')
    node = Node(executable='PYTHON', arguments=['NODES', 'parker'], name='p', parameters=[values])
    return LaunchDescription([DeclareLaunchArgument('speed'), node])
""",
    'xml': """<launch>
  <arg name="speed" default="9"/>
  <node exec="PYTHON" args="NODES parker" name="p">
    <param name="use_sim_time" value="false"/>
    <param name="period" value="0.05"/>
    <param name="odom" value="ego/odom"/>
    <param name="speed" value="$(var speed)"/>
  </node>
</launch>""",
    'yaml': """launch:
- arg: {name: speed, default: '9'}
- executable:
    cmd: PYTHON NODES parker --ros-args -p period:=0.05 -p odom:=ego/odom -p speed:=$(var speed)
""",
}


@pytest.mark.parametrize('kind', LAUNCH_FILES)
def test_a_launch_file_runs_unchanged_on_simulated_time_in_any_thread(kind, tmp_path):
    path = tmp_path / f'stack.launch.{kind}'
    path.write_text(LAUNCH_FILES[kind].replace('PYTHON', sys.executable).replace('NODES', NODES))

    def drive():
        with Rig(path, launch_arguments={'speed': 3}, remappings={'odom': 'ego/odom'}) as rig:
            return rig.run(seconds=0.2).vx.tolist()

    with ThreadPoolExecutor() as pool:
        assert pool.submit(drive).result() == [0] * 6 + [3] * 15
    with pytest.raises(UserError, match="no argument 'sped'; it has speed"):
        Rig(path, launch_arguments={'sped': 3})


def test_a_parked_run_names_the_topics_that_lead_nowhere():
    with (
        Rig(part('parker', odom='ego/odom')) as rig,
        pytest.raises(RunFailedError, match=r'never moved; nobody publishes /ego/odom$'),
    ):
        rig.run(seconds=0.2)


def test_mistakes_in_the_description_are_named(tmp_path):
    (broken := tmp_path / 'broken.launch.py').write_text('import nowhere')
    with pytest.raises(UserError, match="No module named 'nowhere'"):
        Rig(broken)
    with pytest.raises(UserError, match='there is no launch file'):
        Rig(tmp_path / 'missing.launch.xml')
    with pytest.raises(UserError, match="'a b', which is not a topic name"):
        Rig(remappings={'odom': 'a b'})
    with pytest.raises(UserError, match='has not been launched'):
        Rig().run(seconds=1)
    for action, complaint in (
        (Node(package='nowhere', executable='nothing'), "package 'nowhere' not found"),
        (ExecuteProcess(cmd=['/no/such/program']), '/no/such/program could not be started'),
        (Node(package='vehicle_sim', executable='vehicle_sim_node'), 'starts a simulator too'),
    ):
        with Rig(action) as rig, pytest.raises((UserError, RunFailedError), match=complaint):
            rig.run(seconds=1)


def test_an_interruption_leaves_no_process_and_no_setting_behind():
    def interrupt(state):
        if state.x > 0.1:
            family.extend(set(psutil.Process().children(recursive=True)) - others)
            raise KeyboardInterrupt

    family, others, environment = [], set(psutil.Process().children(True)), dict(os.environ)
    wrapped = ExecuteProcess(cmd=['sh', '-c', '"$0" "$1" parker & wait', sys.executable, NODES])
    with pytest.raises(KeyboardInterrupt), Rig(wrapped) as rig:
        rig.run(seconds=1, until=interrupt)
    _, alive = psutil.wait_procs(family, timeout=5)
    # The shell, its node and the process that cleans up.
    assert len(family) == 3 and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert dict(os.environ) == environment


@pytest.mark.parametrize(
    'overrides', [{'initial.speed': 2.0, 'command_timeout': 0.0}, {'disturbance.force_y': 5.0}]
)
def test_motion_that_no_command_caused_does_not_pass(overrides, tmp_path):
    deaf = Node(package='vehicle_sim', executable='pure_pursuit', remappings=[('odom', 'wrong')])
    plot = tmp_path / 'absent' / 'failed.png'
    with (
        Rig(deaf, config='bmw_320i', overrides=overrides, plot_on_failure=plot) as rig,
        pytest.raises(RunFailedError, match=r'not by any command.*there is no plot'),
    ):
        rig.run(seconds=0.5)


def test_a_run_knows_each_change_by_when_it_was_made_and_the_rig_the_first_warning():
    driver = Node(package='vehicle_sim', executable='pure_pursuit')
    with Rig(driver, config='bmw_320i', overrides={'world.obstacles.a.radius': 1.0}) as rig:
        rig.run(seconds=0.2, may_collide=True)
        rig.set_parameters({'world.obstacles.a.y': 9.0})
        rig.run(seconds=0.2, may_collide=True)
        run = rig.run(seconds=0.2, may_collide=True, events={0.1: {'road_friction': 0.5}})
        assert run.events == {0.2: {'world.obstacles.a.y': 9}, 0.4: {'road_friction': 0.5}}
        assert 'is inside the obstacle a' in rig.warnings[0]
