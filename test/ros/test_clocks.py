import signal
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from bench import NODE, PLAYING, motion, nanoseconds, settings, twist
from pytest import approx
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from simulation_interfaces.srv import GetSimulationState

STALLING_NODE = sys.executable, str(Path(__file__).with_name('stalling_node.py')), '--ros-args'


def assert_stamps_match_motion(odometry, speed):
    for before, after in pairwise(odometry):
        seconds = (nanoseconds(after) - nanoseconds(before)) / 1e9
        assert seconds > 0 and motion(after)[0] - motion(before)[0] == approx(speed * seconds)


def test_on_the_wall_clock_stamps_are_one_period_apart(bench):
    start = time.time_ns()
    bench.start('rate:=50')
    stamps = [nanoseconds(each) for each in bench.more(bench.record(), 30)]
    assert start < stamps[0] < stamps[-1] < time.time_ns()
    assert min(np.diff(stamps)) == 20_000_000 and not any(np.diff(stamps) % 20_000_000)


@pytest.mark.parametrize('within_a_step', [False, True])
def test_a_process_that_was_held_up_loses_no_distance_and_says_so(bench, within_a_step):
    # At 2 kHz, catching up takes long enough that messages must be skipped.
    program = STALLING_NODE if within_a_step else (*NODE, *settings('rate:=2000'))
    simulator = bench.simulator = bench.run(*program, *settings('command_timeout:=1'))
    odometry = bench.record()
    bench.more(odometry, 1)
    bench.keep_sending('cmd_vel', twist(2))
    bench.wait(lambda: motion(odometry[-1])[3] == 2)
    del odometry[:-1]
    if within_a_step:
        bench.expect_log('stalling')
    else:
        simulator.send_signal(signal.SIGSTOP)
    resume = time.time_ns() + 2 * 10**9
    bench.wait(lambda: time.time_ns() > resume)
    simulator.send_signal(signal.SIGCONT)
    bench.wait(lambda: nanoseconds(odometry[-1]) > resume + 10**9)
    assert_stamps_match_motion(odometry, 2)
    bench.expect_log('behind the clock')


def test_a_process_that_is_held_up_again_and_again_still_steps(bench):
    simulator = bench.start()
    odometry = bench.record()
    bench.more(odometry, 1)

    def spin_for(seconds):
        end = time.monotonic() + seconds
        bench.wait(lambda: time.monotonic() > end)

    def throttled():
        for number, seconds in ((signal.SIGSTOP, 0.6), (signal.SIGCONT, 0.1)):
            simulator.send_signal(number)
            spin_for(seconds)
        return nanoseconds(odometry[-1]) > start + 10**9

    start = time.time_ns()
    assert bench.wait(throttled)


def test_an_outside_clock_is_followed_through_jumps(bench):
    bench.start('use_sim_time:=true', 'initial.speed:=1', 'command_timeout:=0')
    bench.expect_log('use_sim_time is true, but /clock is silent.*set use_sim_time to false')
    odometry, clock = bench.record(), bench.publisher('/clock', Clock)

    def set_clock(milliseconds):
        def arrived():
            clock.publish(Clock(clock=Time(nanoseconds=milliseconds * 10**6).to_msg()))
            return odometry and nanoseconds(odometry[-1]) == milliseconds * 10**6

        bench.wait(arrived)
        return motion(odometry[-1])[0]

    # Each reading starts the node anew, until the subscription has connected.
    readings = iter(range(90_000_000, 0, -1000))
    bench.wait(
        lambda: clock.publish(Clock(clock=Time(seconds=next(readings)).to_msg())) or odometry
    )
    assert set_clock(100_000) == 0
    assert set_clock(100_500) == approx(0.5)
    assert set_clock(90_500) == approx(0.5)
    assert set_clock(90_600) == approx(0.6)
    assert set_clock(3_690_600) == approx(0.6)
    assert set_clock(3_690_610) == approx(0.61)
    assert bench.simulator.said('the clock jumped')


def test_the_nodes_own_clock_never_outruns_its_speed_which_can_change(bench):
    start = time.monotonic()
    bench.start('clock.mode:=publish', 'clock.speed:=0.1', 'use_sim_time:=true')
    clock = bench.record('/clock', Clock, 1)
    assert nanoseconds(bench.more(clock, 5)[-1]) / 1e9 < 0.1 * (time.monotonic() - start)
    assert bench.set_parameter('clock.speed', 0).successful
    bench.wait(lambda: nanoseconds(clock[-1]) > 60e9)
    assert bench.call(GetSimulationState).state.state == PLAYING


def test_a_second_clock_is_named(bench):
    bench.start('clock.mode:=publish')
    bench.node.create_publisher(Clock, '/clock', 1)
    assert bench.expect_log('another node also publishes /clock')


def test_a_flood_of_commands_does_not_stop_the_steps(bench):
    bench.start('rate:=20')
    odometry = bench.record()
    bench.keep_sending('cmd_vel', twist(2), period=0.0005)
    bench.wait(lambda: odometry and motion(odometry[-1])[3] == 2)
    assert_stamps_match_motion(bench.more(odometry, 20), 2)


@pytest.mark.parametrize(
    ('number', 'parameters'),
    [
        (signal.SIGINT, ()),
        (signal.SIGTERM, ('clock.start_paused:=true',)),
        (signal.SIGINT, ('clock.mode:=publish', 'clock.speed:=0')),
        (signal.SIGTERM, ('clock.mode:=lockstep',)),
        (signal.SIGINT, ('use_sim_time:=true',)),
    ],
)
def test_a_signal_ends_the_node_quietly(bench, number, parameters):
    simulator = bench.start(*parameters)
    bench.call(GetSimulationState)
    simulator.send_signal(number)
    assert simulator.finish() == 0
    assert simulator.lines[-1:] == simulator.said('listening on|WARN')[-1:]


def test_an_unstable_car_is_stopped_and_never_sends_nan(bench):
    unstable = (
        'model:=linear_bicycle',
        'vehicle.cg_to_rear_axle:=1.0',
        'initial.speed:=60',
        'steering.bias:=0.01',
    )
    bench.start(*unstable, 'clock.mode:=publish', 'clock.speed:=3', 'command_timeout:=0')
    odometry = bench.record()
    bench.expect_log('diverged')
    bench.wait(lambda: odometry and motion(odometry[-1])[3] == 0)
    assert np.isfinite([motion(each) for each in odometry]).all()
    assert (
        len(bench.simulator.said('diverged'))
        == len(bench.simulator.said('slip passed 3°.*pacejka'))
        == 1
    )
