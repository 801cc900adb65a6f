import math
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from vehicle_sim import (
    Maneuver,
    SimulationWarning,
    UserError,
    Vehicle,
    load_config,
    simulate,
    track,
)
from vehicle_sim.models import MODELS
from vehicle_sim.simulation.maneuvers import SHAPES

SPREAD = {
    'initial.speed': (-2, 20),
    'initial.yaw': (-3, 3),
    'vehicle.wheelbase': (2.5, 3),
    'vehicle.mass': (1000, 2000),
    'tires.front.stiffness': (40000, 80000),
    'tires.rear.curvature': (-1, 1.3),
    'road_friction': (0.7, 1),
}
# Each of these is off for about half of the vehicles.
EFFECTS = {
    'vehicle.cg_height': 0.5,
    'vehicle.rolling_resistance': 0.02,
    'steering.delay': 0.2,
    'steering.time_constant': 0.2,
    'steering.max_rate': 1,
    'steering.deadband': 0.01,
    'drive.delay': 0.2,
    'drive.time_constant': 0.3,
    'drive.max_speed': 10,
    'drive.max_acceleration': 3,
    'drive.max_deceleration': 3,
    'drive.bias': 0.1,
}


@settings(max_examples=24)
@given(st.sampled_from(list(MODELS)), st.integers(0, 10**6), st.sampled_from([10, 100]))
def test_each_vehicle_of_a_batch_equals_its_single_run(model, seed, rate):
    random, size = np.random.default_rng(seed), 4
    values = {name: random.uniform(*bounds, size) for name, bounds in SPREAD.items()}
    values |= {n: np.maximum(random.uniform(-top, top, size), 0) for n, top in EFFECTS.items()}
    drive = random.choice(sorted(MODELS[model].commands & {'speed', 'acceleration', 'throttle'}))
    turn = (
        random.choice(['steering_angle', 'steering_rate'])
        if MODELS[model].has_actuator('steering_angle')
        else 'yaw_rate'
    )
    commands = {
        drive: random.uniform(-0.5, 1, (size, 4)),
        turn: random.uniform(-0.05, 0.05, (size, 4)),
    }
    base = load_config('sedan', {'model': model, 'rate': rate})
    time = [0.1, 0.5, 1.0, 1.5]
    batch = simulate(load_config(base, values), {'time': time, **commands})
    for index in range(size):
        own = {name: rows[index] for name, rows in commands.items()}
        single = simulate(batch[index].config, {'time': time, **own})
        for name, column in single.columns().items():
            assert batch[index][name] == approx(column, abs=1e-9, rel=0), name


def test_a_run_has_a_row_per_step_and_each_command_holds():
    run = simulate(None, {'time': [0.1, 0.3, 0.5], 'speed': [1, 2, 99]})
    assert run.time == approx(np.arange(51) / 100)
    assert run.vx.tolist() == [0] * 11 + [1] * 20 + [2] * 20


def test_a_vehicle_and_a_controller_give_the_same_numbers_as_a_table():
    car = load_config('sedan', {'model': 'pacejka_bicycle'})
    table = simulate(car, {'time': [0, 1, 2], 'speed': 5, 'steering_angle': [0.1, -0.1, 0]})

    def controller(time, state):
        return {'speed': 5, 'steering_angle': 0.1 if time < 1 else -0.1}

    vehicle = Vehicle(car)
    stepped = [vehicle.step(**controller(vehicle.time, vehicle.state)).y for _ in range(200)]
    assert simulate(car, controller, 2).y.tolist() == table.y.tolist() == [0, *stepped]


def test_a_controller_can_drive_a_batch():
    gains = np.array([0.05, 0.2])

    def controller(gain, time, state):
        return {'speed': 5, 'steering_angle': gain * (1 - state.y) - state.yaw}

    batch = simulate('sedan', partial(controller, gains), 5)
    for index, gain in enumerate(gains):
        assert batch.y[index] == approx(
            simulate('sedan', partial(controller, gain), 5).y, abs=1e-9
        )


def test_a_sweep_spreads_over_processes():
    configs = [
        load_config(None, {'model': 'linear_bicycle', 'vehicle.mass': m})
        for m in ([900, 1100], [1700])
    ]
    job = partial(simulate, commands=Maneuver('step', 20, 0.01))
    with ProcessPoolExecutor(1, get_context('spawn')) as pool:
        runs = list(pool.map(job, configs))
    assert [run.x.tolist() for run in runs] == [job(each).x.tolist() for each in configs]
    assert pickle.loads(pickle.dumps(runs[0]))[1].config.vehicle.mass == 1100


@pytest.mark.parametrize('name', SHAPES)
@pytest.mark.parametrize('preset', [None, 'jackal'])
def test_a_maneuver_starts_at_its_speed_and_reaches_its_amplitude(name, preset):
    run = simulate(preset, Maneuver(name, speed=1.5, amplitude=0.2))
    assert run.vx == approx(1.5)
    assert np.abs(run.yaw_rate if preset else run.steering_angle).max() == approx(0.2, rel=0.03)


def test_a_lane_change_ends_straight_and_a_circle_closes():
    change = simulate(None, Maneuver('lane_change'))
    assert change.yaw[-1] == approx(0, abs=1e-9) and change.y[-1] > 2
    assert simulate('bmw_320i', Maneuver('circle', 12, 0.1)).yaw[-1] > math.tau


@pytest.mark.parametrize(
    ('overrides', 'commands', 'duration', 'complaint'),
    [
        ({'drive.max_speed': 1}, Maneuver('step', 2), 1, 'past drive.max_speed'),
        ({}, {'speed': 1}, 1e9, 'the limit is 50,000,000'),
        ({}, Maneuver('sine'), 1e9, 'the limit is 50,000,000'),
        ({}, {'time': [1.7e9, 1.8e9], 'speed': 1}, None, 'counts seconds from 0'),
        ({'initial.x': np.zeros(10**5)}, {'speed': 1}, 100, 'for each of 100,000 vehicles'),
        ({'initial.x': np.zeros(10**6 + 1)}, {'speed': 1}, 0, 'limit of a batch'),
        ({'initial.x': [0, 1], 'initial.y': [0, 1, 2]}, {'speed': 1}, 1, 'equally long'),
        (
            {'initial.x': [0, 1]},
            {'speed': [[1], [2], [3]]},
            1,
            'has 2 vehicles and the commands 3',
        ),
        ({'vehicle.mass': np.array([1.0, -4.0])}, {'speed': 1}, 1, 'vehicle.mass is -4.0'),
        ({'rate': [10, 20]}, {'speed': 1}, 1, 'rate is'),
        ({}, {'speed': [1, 2, 3]}, 1, r'speed has shape \(3,\)'),
        ({}, {'speed': math.nan}, 1, 'speed is nan; it must be finite'),
        (['rate=10'], {'speed': 1}, 1, 'give them by name'),
        ({'rate': 10}, Maneuver('sine', frequency=5), 1, 'under half of rate, 10 Hz'),
        ({}, {'sped': 1}, 1, 'did you mean speed'),
        ({}, {'speed': 1}, None, 'need a time'),
        ({}, {'speed': 1}, -1, 'duration is -1'),
        ({}, {'throttle': 1}, 1, 'kinematic_bicycle cannot use throttle; .* pacejka_bicycle'),
        ({}, {'speed': 1, 'acceleration': 1}, 1, 'give only one'),
        ({}, {'speed': 1, 'acceleration_limit': 1}, 1, 'acceleration_limit is not a column'),
        ({}, {'yaw_rate': 1}, 1, 'yaw_rate needs speed'),
        ({}, lambda time, state: {'speed': math.inf}, 1, 'speed is inf'),
        ({}, lambda time, state: 1.0, 1, 'must return commands by name'),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(overrides, commands, duration, complaint):
    with pytest.raises(UserError, match=complaint):
        simulate(load_config(None, overrides), commands, duration)


def test_csv_keeps_twelve_digits_for_one_vehicle_and_a_batch(tmp_path):
    batch = simulate('sedan', Maneuver('sine', speed=[5, 10]), 50)
    batch.write_csv(tmp_path / 'batch.csv')
    batch[1].write_csv(tmp_path / 'one.csv')
    one, both = (
        np.genfromtxt(tmp_path / f'{n}.csv', delimiter=',', names=True) for n in ('one', 'batch')
    )
    assert (
        ','.join(one.dtype.names)
        == 'time,x,y,yaw,vx,vy,yaw_rate,steering_angle,slip_angle,ax,ay,collided'
    )
    assert one['y'] == approx(batch.y[1], rel=1e-11)
    assert np.array_equal(both['y'][both['vehicle'] == 1], one['y'])


def test_tracking_gives_the_signed_error_and_counts_laps():
    angles = np.linspace(0, math.tau, 2000)
    circle = np.column_stack([5.2 * np.sin(angles), 5 - 5.2 * np.cos(angles)])
    run = simulate(None, {'speed': 2, 'yaw_rate': 0.4}, 40)
    tracking = track(run, circle)
    assert tracking.cross_track_error == approx(0.2, abs=1e-4)
    assert tracking.progress == approx(5.2 * run.yaw, abs=1e-3)


def test_tracking_keeps_its_place_where_a_path_crosses_itself():
    path = [(0, 0.1), (10, 0.1), (10, 5), (5, 5), (5, -5)]
    tracking = track(simulate(None, {'speed': 1}, 9), path)
    assert tracking.progress == approx(np.arange(901) / 100)
    assert tracking.cross_track_error == approx(-0.1)


def test_a_run_ends_at_the_first_state_for_which_until_holds():
    run = simulate(None, lambda *_: {'speed': 1}, 1000, until=lambda state: state.x > 50.005)
    assert run.time[-1] == approx(50.01) and len(run.x) == len(run.time)
    batch = simulate(None, lambda *_: {'speed': [1, 2]}, 9, until=lambda s: np.any(s.x > 1.01))
    assert batch.x.shape == (2, 52)


def test_a_run_keeps_what_was_commanded():
    runs = simulate(None, {'time': [0.02, 0.04], 'speed': [[1, 2], [3, 4]]}, 0.05)
    assert runs[1].commanded('speed') == approx([np.nan, np.nan, 3, 3, 4, 4], nan_ok=True)
    assert runs.commanded('speed').shape == (2, 6) and runs.commanded('yaw_rate') is None
    run = simulate(None, lambda time, _: {'acceleration': 1} if time else {'speed': 2}, 0.02)
    assert run.commanded('speed') == approx([2, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ('commands', 'said'),
    [
        (lambda time, state: {'speed': 1, 'steering_angle': 15}, 'angles are in radians'),
        (Maneuver('step', 1, 1.0), 'past steering.max_angle'),
    ],
)
def test_steering_that_is_held_at_its_limit_is_named(commands, said):
    with pytest.warns(SimulationWarning, match=said):
        simulate('f1tenth', commands, 2)
