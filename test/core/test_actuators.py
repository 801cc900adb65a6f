import math

import numpy as np
import pytest
from driving import ALL_MODELS, BICYCLES, config, hold, last
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from vehicle_sim import UserError, Vehicle, simulate
from vehicle_sim.vehicle.watchdog import Watchdog


def car(**values):
    return config('kinematic_bicycle', **values)


def lag(time, delay, time_constant):
    return 1 - np.exp(-np.maximum(time - delay, 0) / time_constant)


@pytest.mark.parametrize('delay', [0.1, 0.1037, 0.004])
@pytest.mark.parametrize('model', BICYCLES)
def test_steering_shows_its_delay_and_lag(model, delay):
    run = hold(
        config(model, steering__delay=delay, steering__time_constant=0.2), 1, steering_angle=0.3
    )
    assert run.steering_angle == approx(0.3 * lag(run.time, delay, 0.2), abs=1e-12)


@pytest.mark.parametrize('model', ALL_MODELS)
def test_speed_shows_its_delay_and_lag(model):
    vehicle = config(model, drive__delay=0.255, drive__time_constant=0.5, steering__delay=0.102)
    run = hold(vehicle, 2, speed=1)
    assert run.vx == approx(lag(run.time, 0.255, 0.5), abs=1e-9)


@given(st.floats(0, 0.5), st.floats(0, 0.5))
@settings(max_examples=25)
def test_any_pair_of_delays_is_exact(drive_delay, steering_delay):
    run = hold(
        car(drive__delay=drive_delay, steering__delay=steering_delay),
        1,
        speed=2,
        steering_angle=0.2,
    )
    assert run.yaw[-1] == approx(
        2 * math.tan(0.2) / 2.68 * (1 - max(drive_delay, steering_delay)), abs=1e-8
    )


def test_a_rate_limit_ramps_and_then_hands_over_to_the_lag():
    run = hold(car(steering__max_rate=0.5, steering__time_constant=0.2), 2, steering_angle=-0.4)
    expected = np.where(run.time < 0.6, 0.5 * run.time, 0.3 + 0.1 * lag(run.time, 0.6, 0.2))
    assert run.steering_angle == approx(-expected, abs=1e-12)


@pytest.mark.parametrize(
    ('values', 'asked', 'reached'),
    [
        ({}, 1.0, 0.6),
        ({'steering__gain': 0.8, 'steering__bias': 0.02}, 0.3, 0.26),
        ({'steering__deadband': 0.05}, 0.04, 0),
        ({'steering__deadband': 0.05}, -0.3, -0.25),
        ({'steering__deadband': 0.05}, 1.0, 0.6),
    ],
)
def test_steering_settles_where_its_shaping_says(values, asked, reached):
    assert hold(car(**values), 1, steering_angle=asked).steering_angle[-1] == approx(reached)


def test_a_steering_rate_is_limited_in_rate_and_range():
    run = hold(car(steering__max_rate=0.5), 2, steering_rate=3)
    assert run.steering_angle == approx(np.minimum(0.5 * run.time, 0.6))


@pytest.mark.parametrize(
    ('values', 'asked', 'reached'),
    [
        ({'drive__max_speed': 3}, 5, 3),
        ({'drive__max_speed': 3}, -5, -3),
        ({'drive__max_speed': 3, 'drive__max_reverse_speed': 1}, -5, -1),
        ({'drive__gain': 0.9, 'drive__bias': -0.1}, -2, -1.7),
        ({'drive__bias': 0.1}, 0, 0),
        ({'drive__deadband': 0.2}, 0.1, 0),
        ({'drive__deadband': 0.2}, 0.3, 0.3),
    ],
)
@pytest.mark.parametrize('model', ALL_MODELS)
def test_speed_settles_where_its_shaping_says(model, values, asked, reached):
    assert hold(config(model, **values), 2, speed=asked).vx[-1] == approx(reached)


@pytest.mark.parametrize('sign', [1, -1])
@pytest.mark.parametrize('model', ALL_MODELS)
def test_reversing_brakes_at_one_limit_and_speeds_up_at_the_other(model, sign):
    vehicle = config(
        model, initial__speed=sign, drive__max_acceleration=1, drive__max_deceleration=3
    )
    run = hold(vehicle, 3, speed=-2 * sign)
    assert sign * run.vx == approx(np.interp(run.time, [0, 1 / 3, 7 / 3], [1, 0, -2]), abs=1e-9)


def test_an_acceleration_command_lags_and_respects_the_limits():
    run = hold(
        car(drive__time_constant=0.5, drive__max_acceleration=2, drive__max_speed=4),
        4,
        acceleration=5,
    )
    assert run.vx == approx(np.minimum(2 * (run.time - 0.5 * lag(run.time, 0, 0.5)), 4))


@pytest.mark.parametrize(('speed', 'yaw_rate'), [(1, 1), (0.1, 5), (-3, 9)])
def test_a_limited_robot_keeps_its_curvature(speed, yaw_rate):
    run = hold(
        config('differential_drive', 'turtlebot3_burger'), 2, speed=speed, yaw_rate=yaw_rate
    )
    assert run.yaw_rate * speed == approx(run.vx * yaw_rate, abs=1e-12)
    assert abs(run.vx[-1]) + 0.08 * run.yaw_rate[-1] == approx(0.2272)
    assert np.abs(np.diff(run.vx)).max() <= 0.01 + 1e-12


@pytest.mark.parametrize('model', BICYCLES)
def test_the_limits_of_an_ackermann_message_hold(model):
    vehicle = Vehicle(config(model, steering__max_rate=0.4))
    vehicle.command(speed=5, acceleration_limit=2, steering_angle=0.3, steering_rate_limit=0.1)
    state = [vehicle.step() for _ in range(100)][-1]
    assert (state.vx, state.steering_angle) == approx((2, 0.1))
    assert vehicle.step(steering_angle=0.3, steering_rate_limit=9).steering_angle == approx(0.104)


@pytest.mark.parametrize('model', BICYCLES)
def test_a_jerk_limit_eases_in_and_out(model):
    vehicle = Vehicle(config(model))
    vehicle.command(speed=3, acceleration_limit=1.5, jerk_limit=2)
    speeds = np.array([0, 0, *(vehicle.step().vx for _ in range(400))])
    assert np.diff(speeds).max() * 100 == approx(1.5)
    assert np.abs(np.diff(speeds, 2)).max() * 1e4 == approx(2, rel=0.1)
    assert (speeds.max(), speeds[-1]) == approx((3, 3), abs=1e-3)


@pytest.mark.parametrize('model', ALL_MODELS)
def test_a_replay_after_a_reset_equals_a_fresh_run(model):
    vehicle = Vehicle(config(model, 'sedan'))
    fresh = [vehicle.step(speed=3, yaw_rate=0.2) for _ in range(100)]
    vehicle.reset()
    assert not any(vehicle.step().vx for _ in range(50))
    vehicle.reset()
    assert [vehicle.step(speed=3, yaw_rate=0.2) for _ in range(100)] == fresh


def test_commands_on_their_way_survive_a_parameter_change():
    vehicle = Vehicle(car(drive__delay=0.1))
    speeds = [vehicle.step(speed=step).vx for step in range(1, 6)]
    vehicle.change({'steering.max_angle': 0.5})
    speeds += [vehicle.step().vx for _ in range(10)]
    assert speeds == [0] * 10 + [1, 2, 3, 4, 5]
    with pytest.raises(UserError, match='model cannot change'):
        vehicle.change({'model': 'linear_bicycle'})


def watched(vehicle_config, steps, each_step=None, **once):
    vehicle = Vehicle(vehicle_config)
    watchdog, timeouts = Watchdog(vehicle), 0
    watchdog.command(once)
    for _ in range(steps):
        watchdog.command(dict(each_step or {}))
        timeouts += watchdog.check()
        vehicle.step()
    return vehicle.state, timeouts


@pytest.mark.parametrize('model', ALL_MODELS[:3])
def test_one_command_drives_half_a_meter(model):
    state, timeouts = watched(config(model), 200, speed=1.0)
    assert (state.x, state.vx, timeouts) == approx((0.5, 0, 1))


def test_steering_does_not_refresh_the_timeout_and_a_stale_angle_holds():
    state, timeouts = watched(car(), 100, {'steering_angle': 0.1}, speed=1.0)
    assert (state.vx, state.steering_angle, timeouts) == (0, 0.1, 1)


def test_a_stale_steering_rate_is_zero():
    state, timeouts = watched(car(), 100, {'speed': 1.0}, steering_rate=0.2)
    assert (state.vx, state.steering_angle, timeouts) == approx((1, 0.1, 0))


def test_a_timeout_of_zero_is_never():
    assert watched(car(command_timeout=0), 500, speed=1.0)[0].x == approx(5)


def test_a_vehicle_that_starts_in_motion_times_out_too():
    assert watched(car(initial__speed=2), 100)[0].x == approx(1)


def test_a_run_has_no_timeout():
    assert last(simulate(car(), {'time': [0, 5], 'speed': [1, 1]}), 'x') == approx([5])
