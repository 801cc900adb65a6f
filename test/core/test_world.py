"""The world without ROS: several vehicles, readings, events and outside forces."""

import copy
import math
import pickle

import numpy as np
import pytest
from driving import DYNAMIC, config, hold, last
from pytest import approx

from vehicle_sim import SimulationWarning, UserError, Vehicle, World, load_config, simulate
from vehicle_sim.equations import compiler
from vehicle_sim.models.links import Pose

TURN = {'speed': 2.0, 'steering_angle': 0.1}


def readings_of(vehicle, seconds=1, **options):
    seen = []
    simulate(vehicle, lambda time, state: seen.append(state.readings) or TURN, seconds, **options)
    return seen


def test_a_world_a_vehicle_and_simulate_give_the_same_numbers():
    world, vehicle = World('noisy_f1tenth'), Vehicle('noisy_f1tenth')
    states = [world.step(**TURN) for _ in range(100)]
    assert states == [vehicle.step(**TURN) for _ in range(100)]
    assert [state.y for state in states] == hold('noisy_f1tenth', 1, **TURN).y[1:].tolist()
    offline = readings_of('noisy_f1tenth')
    assert [s.readings.odometry for s in states[:-1]] == [each.odometry for each in offline[1:]]
    assert states[-1].readings.odometry.x != states[-1].x
    assert pickle.loads(pickle.dumps(states[-1])) == copy.deepcopy(states[-1]) == states[-1]


def test_the_vehicles_of_a_world_are_commanded_and_changed_by_name():
    world = World({'vehicles': ['a', 'b'], 'b.model': 'differential_drive', 'b.drive.gain': 2})
    world['b'].command(speed=1, yaw_rate=1)
    world.change({'drive.gain': 3})
    assert (world.step(speed=1).vx, world['b'].state.vx) == (3, 2)
    world.change({'a.drive.gain': 3, 'drive.gain': 5, 'b.drive.gain': 4})
    assert (world.step().vx, world['b'].state.vx) == (3, 4)
    with pytest.raises(UserError, match='no vehicle'):
        world['c']


def test_a_controller_is_called_once_per_control_period():
    times = []
    vehicle = load_config({'clock.control_period': 0.05})
    run = simulate(vehicle, lambda time, state: times.append(time) or {'speed': time}, 0.2)
    assert times == approx([0, 0.05, 0.1, 0.15])
    assert run.vx[1:] == approx(np.repeat(times, 5))
    with pytest.raises(UserError, match='whole number of steps'):
        simulate({'clock.control_period': 0.015}, lambda time, state: None, 1)


@pytest.mark.parametrize('commands', [TURN, lambda time, state: TURN], ids=['table', 'function'])
def test_an_event_is_a_live_change_at_its_time(commands):
    car = config('pacejka_bicycle', 'f1tenth')
    events = {0.5: {'road_friction': 0.05}, 0: {'drive': {'gain': 2}}, 0.704: {'drive.delay': 0.1}}
    by_step = {50: events[0.5], 0: events[0], 71: events[0.704]}
    vehicle, expected = Vehicle(car), [0]
    for step in range(100):
        vehicle.change(by_step.get(step, {}))
        expected.append(vehicle.step(**TURN).y)
    assert simulate(car, commands, 1, events=events).y.tolist() == expected


@pytest.mark.parametrize(
    ('events', 'complaint'),
    [
        ({5: {'road_friction': 0.3}}, 'at 5 s: road_friction makes no difference'),
        ({5: {'rate': 10}}, 'at 5 s: rate is fixed at the start'),
        ({5: {'drive.gian': 2}}, 'did you mean drive.gain'),
        ({5: {'drive.gain': [1, 2]}}, 'one number for all'),
        ({-1: {'drive.gain': 2}}, "an event's time is -1"),
        ([(5, {'drive.gain': 2})], 'changes by time'),
        ({5: 'drive.gain=2'}, 'give them by name'),
    ],
)
def test_a_bad_event_is_refused_before_the_run(events, complaint):
    with pytest.raises(UserError, match=complaint):
        simulate(None, lambda time, state: pytest.fail('it ran'), 9, events=events)


def test_an_event_after_the_end_is_named():
    with pytest.warns(SimulationWarning, match='event at 5 s has no effect'):
        simulate(None, TURN, 1, events={5: {'drive.gain': 2}})


def test_seeds_and_noise_may_differ_across_a_batch():
    values = {'seed': [1, 2, 3], 'noise.wheel_speed': [0, 0.02, 0.1], 'noise.gyro': [0.1, 0, 0.2]}
    base = load_config('noisy_f1tenth', {'odometry.dropout': 0.5})
    batch = readings_of(load_config(base, values))[-5:]
    for index in range(3):
        own = {name: each[index] for name, each in values.items()}
        for many, one in zip(batch, readings_of(load_config(base, own))[-5:], strict=True):
            assert many.odometry.y[index] == approx(one.odometry.y, abs=1e-9)
            assert many.odometry.pose_covariance[0][index] == approx(
                one.odometry.pose_covariance[0]
            )
            assert np.broadcast_to(many.age('odometry'), 3)[index] == one.age('odometry')
            assert many.imu.yaw[index] == approx(one.imu.yaw, abs=1e-9)


def test_noise_can_be_switched_on_and_off_while_driving():
    noise = {'noise.gyro': 0.1, 'noise.wheel_speed': 0.1}
    seen = readings_of(None, 3, events={1: noise, 2: dict.fromkeys(noise, 0)})
    for values in ([r.odometry.vx for r in seen], [r.imu.angular_velocity[2] for r in seen]):
        spreads = [np.std(values[start + 2 : start + 100]) for start in (0, 100, 200)]
        assert spreads == approx([0, 0.1, 0], rel=0.25, abs=1e-12)
    assert np.abs(np.diff([each.odometry.x for each in seen])).max() < 0.03


def test_noise_differs_by_namespace_and_is_as_offline_in_the_root():
    a, b, root, offline = (
        World('noisy_f1tenth', namespace=name).step().readings.imu
        for name in ('/a', '/b', '/', '')
    )
    assert a != b != root == offline


def test_a_side_force_meets_its_reference():
    """Fixed in the map, it equals one that turns with the body while the yaw is small."""
    run = hold(
        config(
            'linear_bicycle',
            reference_point='center_of_gravity',
            initial__speed=20,
            disturbance__force_y=1000,
        ),
        2,
        speed=20,
    )
    assert last(run, 'vy', 'yaw_rate') == approx([0.085820, 0.011166], rel=1e-3)


def test_on_ice_outside_forces_move_a_car_as_newton_says():
    pushes = {
        'disturbance__force_x': 1500,
        'disturbance__force_y': -750,
        'disturbance__yaw_moment': 2873,
    }
    car = config('pacejka_bicycle', road_friction=0, reference_point='center_of_gravity', **pushes)
    assert last(hold(car, 2, throttle=0), 'x', 'y', 'yaw') == approx([2, -1, 2], abs=1e-6)


@pytest.mark.parametrize('model', DYNAMIC)
def test_a_commanded_speed_holds_against_a_headwind(model):
    run = hold(config(model, initial__speed=10, disturbance__force_x=-1000), 1, speed=10)
    assert run.vx == approx(10)


@pytest.mark.parametrize('mass', [1500, [1400, 1600]], ids=['one', 'batch'])
def test_new_friction_and_forces_are_not_compiled(monkeypatch, mass):
    start = {'initial__speed': 15, 'disturbance__force_y': 1, 'vehicle__mass': mass}
    world = World(config('pacejka_bicycle', **start))
    world.step(speed=15, steering_angle=0.1)
    monkeypatch.setattr(compiler, '_Writer', None)
    world.change({'road_friction': np.full(np.shape(mass), 0.01), 'disturbance.force_y': 9000})
    assert world.step().ay == approx(9000 / np.array(mass), abs=0.11)


def test_a_world_says_once_that_a_vehicle_left_its_range():
    world = World()
    with pytest.warns(SimulationWarning, match='at 0.01 s, kinematic_bicycle: cornering') as said:
        for _ in range(10):
            world.step(speed=20, steering_angle=0.3)
    assert len(said) == 1


@pytest.mark.parametrize(
    ('model', 'command', 'timeouts'),
    [
        ('kinematic_bicycle', {'speed': 1}, 1),
        ('kinematic_bicycle', {'speed': 0, 'yaw_rate': 1}, 0),
        ('differential_drive', {'speed': 0, 'yaw_rate': 1}, 1),
        ('differential_drive', {'left_wheel_speed': 0, 'right_wheel_speed': 0}, 0),
        ('kinematic_bicycle', {'acceleration': 0}, 1),
        ('pacejka_bicycle', {'throttle': -0.5}, 0),
    ],
)
def test_silence_after_a_command_to_stop_is_no_timeout(model, command, timeouts):
    said = []
    world = World(config(model, initial__speed=1), timeouts=True, notify=lambda *n: said.append(n))
    world.step(**command)
    state = [world.step() for _ in range(100)][-1]
    assert (state.vx, state.yaw_rate, len(said)) == (0, 0, timeouts)


@pytest.mark.parametrize('preset', ['f1tenth', 'noisy_f1tenth'])
def test_a_vehicle_that_is_carried_keeps_its_odometry(preset):
    world = World(preset)
    before = [world.step(**TURN) for _ in range(100)][-1].readings.odometry
    world.agents[0].place(Pose(50, 50, 3), keep_odometry=True)
    assert world.state.readings.odometry[:3] == before[:3]
    state = [world.step(speed=1, steering_angle=0) for _ in range(100)][-1]
    after, driven = state.readings.odometry, math.dist((50, 50), (state.x, state.y))
    moved = after.x - before.x, after.y - before.y
    assert moved == approx(
        [driven * math.cos(before.yaw), driven * math.sin(before.yaw)], abs=0.02
    )


def test_a_run_is_judged_by_the_parameters_that_held_at_the_time():
    car, events = config('pacejka_bicycle', initial__speed=30), {1: {'vehicle.cg_height': 3}}
    with pytest.warns(SimulationWarning, match='at 1.01 s: an axle lost all its load'):
        simulate(car, {'speed': 0}, 2, events=events)
