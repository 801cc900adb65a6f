"""The drive's further limits and f1tenth_gym's car, against closed forms and that simulator."""

import math

import numpy as np
import pytest
from driving import config, hold, last
from pytest import approx
from scipy.integrate import solve_ivp

from vehicle_sim import UserError, World, load_config, simulate

LAGS = {'drive__time_constant': 0.4, 'drive__brake_time_constant': 0.1}
POWER = {'drive__max_acceleration': 4, 'drive__power_limit_speed': 6}


@pytest.mark.parametrize('model', ['kinematic_bicycle', 'linear_bicycle', 'differential_drive'])
@pytest.mark.parametrize(
    ('start', 'target', 'lag'), [(1, 3, 0.4), (3, 1, 0.1), (-1, -3, 0.4), (-3, 0, 0.1)]
)
def test_slowing_down_has_its_own_lag(model, start, target, lag):
    run = hold(config(model, initial__speed=start, **LAGS), 1, speed=target)
    assert run.vx == approx(target + (start - target) * np.exp(-run.time / lag), abs=1e-9)


def test_reversing_brakes_with_one_lag_and_pulls_away_with_the_other():
    run = hold(config('kinematic_bicycle', initial__speed=2, rate=10, **LAGS), 1, speed=-2)
    stop = 0.1 * math.log(2)
    assert run.vx[1:] == approx(-2 + 2 * np.exp(-(run.time[1:] - stop) / 0.4), abs=1e-9)


def test_the_brake_lag_follows_the_other_until_it_is_set():
    world = World({'drive.time_constant': 0.4})
    world.change({'drive.time_constant': 0.2})
    assert world.fleet[0].drive.brake_time_constant == 0.2


@pytest.mark.parametrize('rate', [1, 100])
@pytest.mark.parametrize('command', [{'speed': 50}, {'acceleration': 9}])
def test_above_the_power_limit_the_kinetic_energy_grows_steadily(rate, command):
    run = hold(config('kinematic_bicycle', rate=rate, **POWER), 6, **command)
    past = np.maximum(run.time - 1.5, 0)
    assert run.vx == approx(np.minimum(4 * run.time, np.sqrt(36 + 2 * 24 * past)), abs=1e-9)


def test_the_power_limit_leaves_braking_alone_and_can_differ_in_a_batch():
    values = {**POWER, 'drive__max_deceleration': 4}
    braking = hold(config('kinematic_bicycle', initial__speed=20, **values), 1, speed=0)
    assert braking.vx[-1] == approx(16)
    values['drive__power_limit_speed'] = np.array([0, 6])
    run = hold(config('kinematic_bicycle', **values), 3, speed=50)
    assert run.vx[:, -1] == approx([12, math.sqrt(108)])


@pytest.mark.parametrize('model', ['differential_drive', 'omnidirectional'])
def test_a_limit_on_yaw_acceleration_keeps_a_robot_on_its_path(model):
    robot = config(model, drive__max_yaw_acceleration=2, drive__max_acceleration=9)
    run = hold(robot, 1, speed=0.5, yaw_rate=1)
    assert run.yaw_rate == approx(np.minimum(2 * run.time, 1)) == 2 * run.vx
    assert hold(robot, 0.1, speed=0.5, yaw_rate=0).vx[-1] == approx(0.5)


def test_a_power_limit_needs_an_acceleration_limit():
    with pytest.raises(UserError, match='set that too'):
        config('kinematic_bicycle', drive__power_limit_speed=5)


@pytest.mark.parametrize('acceleration', [3, -3])
def test_load_sensitive_tires_follow_the_textbook_equations(acceleration):
    car = config(
        'linear_bicycle',
        tires__load_sensitive=True,
        vehicle__cg_height=0.6,
        reference_point='center_of_gravity',
        initial__speed=15,
        drive__max_acceleration=5,
    )
    body = car.vehicle
    rear, front = body.cg_to_rear_axle, body.wheelbase - body.cg_to_rear_axle

    def rates(time, state):
        (vy, r), speed = state, 15 + acceleration * time
        front_force = 80000 * (1 - acceleration * 0.6 / (9.81 * rear))
        front_force *= 0.02 - (vy + front * r) / speed
        rear_force = 80000 * (1 + acceleration * 0.6 / (9.81 * front)) * (rear * r - vy) / speed
        return (
            (front_force + rear_force) / body.mass - speed * r,
            (front * front_force - rear * rear_force) / body.yaw_inertia,
        )

    expected = solve_ivp(rates, (0, 2), (0, 0), rtol=1e-9, atol=1e-12).y[:, -1]
    run = hold(car, 2, acceleration=acceleration, steering_angle=0.02)
    assert last(run, 'vy', 'yaw_rate') == approx(expected, rel=1e-4)


def test_a_sliding_car_keeps_its_path_speed_and_comes_out_of_a_spin():
    run = hold(load_config('f1tenth_gym', {'initial.speed': 8}), 2, speed=8, steering_angle=0.15)
    sideways = run.vy + run.yaw_rate * 0.17145
    assert np.hypot(run.vx, sideways) == approx(8) and sideways[-1] < -2

    def brake_in_a_bend(time, state):
        return {'speed': 8 if time < 1 else 3, 'steering_angle': 0.2 if time < 2 else 0}

    run = simulate(load_config('f1tenth_gym', {'initial.speed': 8}), brake_in_a_bend, 5)
    assert np.abs(run.vy).max() > 5 and last(run, 'vx', 'vy') == approx([3, 0], abs=1e-6)


def test_a_car_that_slides_into_a_wall_can_back_away():
    def commands(time, state):
        if time > 4:
            return {'speed': -1, 'steering_angle': 0}
        return {'speed': 5, 'steering_angle': 0.25 if state.x > 1.5 else 0}

    run = simulate(load_config('f1tenth_gym', {'world.map': 'office'}), commands, 4.5)
    assert run.collided[400] and not run.collided[-1] and run.vx[-1] < -0.8


@pytest.mark.parametrize(
    ('seconds', 'speed', 'steering', 'end'),
    [
        (3, {0: 12}, {0: 0}, (28.052, 0)),
        (3, {0: 6, 2: 1}, {0: 0}, (12.208, 0)),
        (5, {0: 5}, {0: 0, 2: 0.096}, (7.736, 8.145)),
        (3, {0: 3, 2: 7}, {0: 0, 1: 0.096}, (7.386, 6.326)),
        (3.5, {0: 6, 2.5: 3}, {0: 0, 2: 0.064}, (14.316, 3.147)),
    ],
)
def test_the_preset_ends_where_f1tenth_gym_does(seconds, speed, steering, end):
    """The ends are those of its center of gravity, from its own code at commit 4fdb9c7."""

    def commands(time, state):
        def present(values):
            return values[max(start for start in values if start <= time + 1e-9)]

        return {'speed': present(speed), 'steering_angle': present(steering)}

    ahead = 0.17145
    run = simulate(load_config('f1tenth_gym', {'initial.x': -ahead}), commands, seconds)
    x, y, yaw = last(run, 'x', 'y', 'yaw')
    assert math.dist((x + ahead * math.cos(yaw), y + ahead * math.sin(yaw)), end) < 0.05
