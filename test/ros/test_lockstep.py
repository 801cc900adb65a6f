import os
import sys
import time
from pathlib import Path

import pytest
from bench import NODE, PAUSED, PLAYING, nanoseconds, settings, twist
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu
from simulation_interfaces import srv

from vehicle_sim.ros.lockstep.rules import LONGEST_CATCH_UP

CONTROLLER = sys.executable, str(Path(__file__).with_name('controller.py')), '--ros-args'
NODES = str(Path(__file__).with_name('stack_nodes.py'))
LOCKSTEP = 'clock.mode:=lockstep'
# Four cover both start orders, idle and overloaded.
REPEATS = int(os.environ.get('VEHICLE_SIM_REPEATS', 4))


def control(bench, *options, namespace='/', **environment):
    return bench.run(*CONTROLLER, *settings(*options), '-r', f'__ns:={namespace}', **environment)


def milliseconds(bench):
    return nanoseconds(bench.call(srv.GetEntitiesStates).states[0]) // 10**6


def stands_at(bench, silence='which is silent on'):
    """The simulated time once the controller has stopped answering."""
    bench.expect_log(silence)
    return milliseconds(bench)


def test_runs_repeat_bit_for_bit_whoever_starts_first_idle_or_overloaded(bench, middleware):
    results = set()
    for repeat in range(REPEATS):
        busy = 2 * os.cpu_count() if repeat & 2 else 0
        programs = [bench.run('sh', '-c', 'while :; do :; done') for _ in range(busy)]
        if repeat & 1:
            programs.append(controller := control(bench, 'answers:=300'))
            bench.wait(lambda: controller.said('ready'))
        programs.append(bench.run(*NODE, *settings(LOCKSTEP, 'preset:=noisy_f1tenth')))
        if not repeat & 1:
            bench.wait(lambda: programs[-1].said('listening on'))  # noqa: B023
            programs.append(controller := control(bench, 'answers:=300'))
        results.update(bench.wait(lambda: controller.said('done'), 60))
        for program in programs:
            program.end()
    assert len(results) == 1 and results.pop().startswith('done 300 ')


def test_only_the_end_of_each_period_is_published_and_silence_is_named(bench):
    bench.start(LOCKSTEP, 'clock.control_period:=0.05')
    bench.expect_log('lockstep waits for a controller')
    odometry = bench.record()
    control(bench, 'answers:=20')
    assert (
        stands_at(bench, 'waits for /controller, which is silent on /cmd_vel; time stands still')
        == 1000
    )
    assert [nanoseconds(each) // 10**6 for each in odometry] == list(range(0, 1001, 50))


@pytest.mark.parametrize(
    'options',
    [
        ('split:=true',),
        ('split:=true', 'unused:=true'),
        ('skip:=1',),
        ('use_sim_time:=true',),
        ('first_delay:=2',),
    ],
    ids=' '.join,
)
def test_each_answer_advances_one_period(bench, options):
    bench.start(LOCKSTEP)
    controller = control(bench, 'answers:=30', *options)
    states = 31 if 'skip:=1' in options else 30
    bench.wait(lambda: controller.said(f'done {states} '))
    del bench.simulator.lines[:]
    assert stands_at(bench, 'time stands still') == 10 * states


@pytest.mark.parametrize(('timer', 'control_period'), [(0.05, 0.05), (0.05, 0.01), (1 / 30, 0.01)])
def test_a_controller_on_a_timer_keeps_its_rate_and_sees_fresh_states(
    bench, timer, control_period
):
    controller = control(
        bench, 'use_sim_time:=true', f'timer:={timer}', 'exit_after:=60', 'warm_up:=1'
    )
    bench.start(LOCKSTEP, f'clock.control_period:={control_period}')
    odometry = bench.record()
    bench.wait(lambda: controller.poll() == 3)
    ages = [int(line.split()[1]) for line in controller.said('^age')]
    assert len(ages) == 60 and not any(ages)
    # 60 commands, after a second of silence. Each is followed by its period's odometry.
    moving = [nanoseconds(each) / 1e9 for each in odometry if each.twist.twist.linear.x]
    assert moving[0] == pytest.approx(1, abs=0.15)
    end = stands_at(bench, 'which has gone') / 1000
    assert end == pytest.approx(1 + 60 * timer, abs=timer + 1e-9)


def test_a_controller_on_a_wall_timer_is_named_once_and_not_outrun(bench):
    bench.start(LOCKSTEP)
    control(bench, 'timer:=0.02')
    bench.expect_log('use_sim_time is off for /controller, so .* wall clock')
    started, before = time.monotonic(), milliseconds(bench)
    bench.wait(lambda: milliseconds(bench) > before + 1000)
    assert time.monotonic() - started > 1 - LONGEST_CATCH_UP - 0.02
    assert len(bench.simulator.said('wall clock')) == 1


def test_a_controller_on_the_wrong_topic_is_given_a_hint(bench):
    bench.start(LOCKSTEP)
    control(bench, namespace='/robot')
    assert bench.expect_log('waits for a controller.* nobody listens to /robot/cmd_vel')


def test_other_topics_are_fresh_and_no_number_of_commands_makes_one_late(bench):
    commands, imu, seen = bench.node.create_publisher(Twist, 'cmd_vel', 10), [], []

    def answer(odometry):
        state = nanoseconds(odometry) // 10**7
        seen.append((state, nanoseconds(imu[-1]) // 10**7, odometry.twist.twist.linear.x))
        for speed in [-1] * (state % 3) + [state + 1]:
            commands.publish(twist(speed))

    bench.node.create_subscription(Odometry, 'odom', answer, 10)
    bench.node.create_subscription(Imu, 'imu/data', imu.append, 10)
    bench.start(LOCKSTEP)
    bench.wait(lambda: len(seen) >= 60)
    assert seen[:60] == [(state, state, state) for state in range(60)]


def test_time_waits_for_a_planner_in_front_of_a_timer(bench):
    odometry = bench.record('ground_truth')
    for kind in ('estimator', 'planner', 'follower'):
        options = settings('use_sim_time:=true', 'sleep:=1.2')
        bench.run(sys.executable, NODES, kind, '--ros-args', '-r', '/clock:=~/clock', *options)
    bench.wait(lambda: all(program.said('ready') for program in bench.programs))
    bench.wait(lambda: len(bench.node.get_node_names()) == 4)
    bench.start(LOCKSTEP)
    bench.wait(lambda: odometry and nanoseconds(odometry[-1]) >= 10**9)
    for state in odometry[-50:]:
        planned_at = (nanoseconds(state) - 1) // 10**8 / 10
        assert state.twist.twist.linear.x == pytest.approx(1 + planned_at)


def test_a_slow_answer_is_awaited_on_an_executor_that_seems_idle(bench):
    bench.start(LOCKSTEP)
    controller = control(bench, 'answers:=30', 'threads:=true', 'slow_at:=20')
    bench.wait(lambda: controller.said('done 30 '))
    bench.wait(lambda: milliseconds(bench) == 300)


@pytest.mark.parametrize(
    'options', [('first_delay:=2',), ('use_sim_time:=true', 'timer:=0.01')], ids=' '.join
)
def test_a_controller_behind_a_relay_is_found(bench, options):
    relay = bench.node.create_publisher(Twist, 'cmd_vel', 10)
    bench.node.create_subscription(Twist, 'upstream', relay.publish, 10)
    controller = bench.run(
        *CONTROLLER, *settings('answers:=30', *options), '-r', 'cmd_vel:=upstream'
    )
    bench.wait(lambda: controller.said('ready'))
    bench.start(LOCKSTEP)
    assert bench.wait(lambda: controller.said('done 30 ' if len(options) == 1 else 'done'))


def test_a_killed_controller_can_be_started_again(bench):
    bench.start(LOCKSTEP)
    first = control(bench, 'answers:=10')
    bench.wait(lambda: milliseconds(bench) == 100)
    first.kill()
    second = control(bench, 'answers:=15')
    assert bench.wait(lambda: second.said('done 15 '))
    bench.wait(lambda: milliseconds(bench) == 250)


def test_a_reset_in_full_flight_leaves_no_spare_command(bench):
    bench.start(LOCKSTEP)
    controller = control(bench, 'answers_after_reset:=40')
    bench.wait(lambda: milliseconds(bench) > 100)
    assert bench.call(srv.ResetSimulation).result.result == 1
    bench.wait(lambda: controller.said('done'))
    assert stands_at(bench) == 400


def test_a_pause_keeps_the_answer_that_was_on_its_way(bench):
    bench.start(LOCKSTEP)
    controller = control(bench, 'answers:=500')
    bench.wait(lambda: milliseconds(bench) > 0)
    bench.set_state(PAUSED)
    assert milliseconds(bench) == milliseconds(bench) < 5000
    bench.set_state(PLAYING)
    bench.wait(lambda: controller.said('done 500 '))
    bench.wait(lambda: milliseconds(bench) == 5000)


def test_time_waits_for_each_driven_vehicle_and_not_for_a_parked_one(bench):
    bench.start(
        LOCKSTEP, 'vehicles:=[a,b,parked]', 'clock.wait_for:=[b]', 'b.model:=differential_drive'
    )
    control(bench, 'answers:=50', namespace='/a')
    assert stands_at(bench, 'b: lockstep waits for a controller on one of /b/cmd_vel') == 0
    control(bench, 'answers:=20', namespace='/b')
    assert stands_at(bench, 'b: lockstep waits for /b/controller') == 200
