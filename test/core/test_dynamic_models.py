import math

import numpy as np
import pytest
from driving import BICYCLES, DYNAMIC, config, hold, last
from pytest import approx

from vehicle_sim import Maneuver, SimulationWarning, simulate

SINE_STUDY = Maneuver('sine', speed=80 / 3.6, amplitude=math.radians(10))
SMALL_CAR = {
    'vehicle__wheelbase': 0.3302,
    'vehicle__cg_to_rear_axle': 0.17145,
    'vehicle__mass': 3.74,
    'vehicle__yaw_inertia': 0.04712,
    'tires__front__stiffness': 94.27,
    'tires__rear__stiffness': 100.95,
}


@pytest.mark.parametrize(
    ('integrator', 'expected'),
    [
        ('rk4', [149.419635, 128.322847, 0.973590, -0.121974]),
        ('euler', [149.361703, 128.277848, 0.965919, -0.116318]),
    ],
)
def test_the_sine_study_meets_its_reference(integrator, expected):
    car = config('linear_bicycle', reference_point='center_of_gravity', integrator=integrator)
    run = simulate(car, SINE_STUDY)
    assert last(run, 'x', 'y', 'vy', 'yaw_rate') == approx(expected, abs=1e-6)


def test_the_linear_steady_state_meets_its_reference():
    run = simulate(config('linear_bicycle'), Maneuver('step', 80 / 3.6, math.radians(1)))
    expected = [math.atan(-0.00889434), 0.0892295, 1.982878]
    assert last(run, 'slip_angle', 'yaw_rate', 'ay') == approx(expected, rel=1e-6)


@pytest.mark.parametrize('model', BICYCLES)
def test_nothing_creeps_at_rest_on_full_lock(model):
    run = hold(config(model, 'sedan'), 60, speed=0, steering_angle=0.6)
    assert max(np.abs(run[name]).max() for name in ('x', 'y', 'yaw')) < 1e-9
    assert run.steering_angle[-1] == approx(0.6)


@pytest.mark.parametrize('rate', [10, 100, 1000])
@pytest.mark.parametrize('car', [{}, SMALL_CAR], ids=['sedan', 'small'])
@pytest.mark.parametrize('model', DYNAMIC)
def test_reversing_on_full_lock_is_continuous(model, car, rate):
    top = 1.5 if car else 5
    vehicle = config(model, rate=rate, initial__speed=-top, **car)
    commands = {'time': [0, 10, 20], 'acceleration': [top / 5, -top / 5, 0], 'steering_angle': 0.6}
    run = simulate(vehicle, commands)
    settled = run.yaw_rate[rate:]
    assert not run.diverged
    assert run.vx[-1] < -0.9 * top and run.vx.max() > 0.9 * top
    assert np.abs(np.diff(settled)).max() < 0.4 * np.abs(settled).max() / rate


@pytest.mark.parametrize('rate', [10, 100])
@pytest.mark.parametrize('speed', [-0.6, -0.1, 0.02, 0.55])
@pytest.mark.parametrize('car', [{}, SMALL_CAR], ids=['sedan', 'small'])
@pytest.mark.parametrize(
    ('model', 'slope'), [('linear_bicycle', 0.2), ('pacejka_bicycle', math.tan(0.2))]
)
def test_walking_pace_follows_the_geometry(model, slope, car, speed, rate):
    vehicle = config(model, rate=rate, **car)
    run = hold(vehicle, 3, speed=speed, steering_angle=0.2)
    assert run.yaw_rate[-1] == approx(speed * slope / vehicle.vehicle.wheelbase, rel=0.005)


def test_the_linear_model_says_once_that_it_left_its_range():
    with pytest.warns(SimulationWarning) as caught:
        simulate(config('linear_bicycle'), SINE_STUDY)
    assert [str(each.message) for each in caught] == [
        'linear_bicycle at 0.31 s: tire slip passed 3°, where real tires stop being linear; '
        'use pacejka_bicycle'
    ]


@pytest.mark.filterwarnings('error')
def test_the_linear_model_is_silent_within_its_range():
    assert simulate(config('linear_bicycle'), Maneuver('sine', 20, 0.01)).yaw_rate.max() > 0.04


@pytest.mark.parametrize('speed', [60, np.array([60.0, 10.0])], ids=['one', 'batch'])
def test_an_unstable_car_is_stopped_and_reported(speed):
    car = config('linear_bicycle', vehicle__cg_to_rear_axle=1.0988)
    with pytest.warns(SimulationWarning, match='diverged and was stopped'):
        run = simulate(car, Maneuver('step', speed, 0.01), 60)
    assert all(np.isfinite(column).all() for column in run.columns().values())
    assert np.array_equal(run.diverged, speed > 30)
    assert np.array_equal(run.vx[..., -1], np.where(speed > 30, 0, speed))


@pytest.mark.parametrize('model', DYNAMIC)
def test_a_car_that_has_stopped_has_no_slip_angle(model):
    commands = {'time': [0, 3, 9], 'speed': [10, 0, 0], 'steering_angle': 0.02}
    run = simulate(config(model, initial__speed=10, drive__max_deceleration=5), commands)
    assert np.abs(run.slip_angle).max() < math.radians(10) and not run.slip_angle[-300:].any()
