"""The omnidirectional base, and the tractor with a trailer."""

import math

import numpy as np
import pytest
from driving import config, hold, last
from pytest import approx
from scipy.integrate import solve_ivp

from vehicle_sim import (
    Sensors,
    SimulationWarning,
    UserError,
    Vehicle,
    World,
    analyze,
    fit,
    linearize,
    load_config,
    simulate,
)
from vehicle_sim.models.links import footprint

TWIST = {'speed': 0.4, 'lateral_speed': 0.3, 'yaw_rate': 0.5}


def wheel_rates(vehicle_config, **commands):
    vehicle = Vehicle(vehicle_config)
    sensors = Sensors(vehicle.config, vehicle.state)
    joints = sensors.track_joints()
    for _ in range(3000):
        sensors.update(vehicle.step(**commands))
    return joints.motion.velocities


def test_a_mecanum_base_meets_its_reference():
    base = config('omnidirectional')
    assert last(hold(base, 10, **TWIST), 'x', 'y') == approx([-1.196942, -0.002284], abs=1e-6)
    assert wheel_rates(base, **TWIST) == approx([-1.5, 17.5, 10.5, 5.5])


@pytest.mark.parametrize(
    ('limit', 'value', 'share'),
    [('max_wheel_speed', 0.4375, 0.5), ('max_speed', 0.1, 0.2), ('max_yaw_rate', 0.2, 0.4)],
)
def test_a_limit_scales_all_three_together(limit, value, share):
    run = hold(load_config({'model': 'omnidirectional', f'drive.{limit}': value}), 1, **TWIST)
    assert last(run, 'vx', 'vy', 'yaw_rate') == approx([share * each for each in TWIST.values()])


def test_a_mecanum_bases_odometry_drifts_sideways_too():
    world = World(config('omnidirectional', noise__wheel_speed=0.02))
    readings = [world.step(speed=0, lateral_speed=0.5).readings.odometry for _ in range(2000)]
    assert np.mean([each.vy for each in readings]) == approx(0.5, abs=1e-3)
    for index in range(3):
        spread = np.var([each[3 + index] for each in readings])
        assert spread == approx(readings[-1].twist_variance[index], rel=0.1)
    assert readings[-1].twist_variance[1] == approx(0.02**2 / 4)


@pytest.mark.parametrize(
    ('speed', 'steering', 'start', 'seconds', 'expected'),
    [(5, 0.2, 0, 1, -0.258770), (5, 0.2, 0, 30, -0.342640), (-1, 0, 0.05, 5, 0.207928)],
)
def test_the_hitch_angle_meets_its_reference(speed, steering, start, seconds, expected):
    rig = config('tractor_trailer', initial__hitch_angle=start)
    run = hold(rig, seconds, speed=speed, steering_angle=steering)
    assert run.hitch_angle[-1] == run['hitch_angle'][-1] == approx(expected, abs=1e-6)


def test_the_trailers_wheels_roll_along_their_own_circle():
    radius = 2.68 / math.tan(0.2)
    trailer_radius = math.sqrt(radius**2 + 1 - 3.5**2)
    rates = wheel_rates(config('tractor_trailer'), speed=5, steering_angle=0.2)[-2:]
    assert np.mean(rates) * 0.26 == approx(5 * trailer_radius / radius)


def test_the_truck_follows_commonroads_model():
    pytest.importorskip('vehiclemodels')
    from vehiclemodels.parameters_vehicle4 import parameters_vehicle4
    from vehiclemodels.vehicle_dynamics_kst import vehicle_dynamics_kst

    ideal = {'steering.delay': 0, 'steering.time_constant': 0, 'initial.speed': 4}
    run = hold(load_config('semi_truck', ideal), 10, speed=4, steering_rate=0.04)
    truck = parameters_vehicle4()
    x, y, _, _, yaw, hitch_angle = solve_ivp(
        lambda time, state: vehicle_dynamics_kst(state, [0.04, 0], truck),
        (0, 10),
        [0, 0, 0, 4, 0, 0],
        rtol=1e-11,
        atol=1e-11,
    ).y[:, -1]
    assert last(run, 'x', 'y', 'yaw', 'hitch_angle') == approx([x, y, yaw, hitch_angle], abs=1e-7)
    ends = [
        pose.x + side * box.length / 2
        for pose, box in footprint(Vehicle('semi_truck').model.links, run.state_at(0))
        for side in (1, -1)
    ]
    assert max(ends) - min(ends) == approx(truck.trailer.l_total, abs=0.2)


@pytest.mark.parametrize('rate', [5, 100])
def test_a_jackknifed_rig_stops_says_so_each_time_and_pulls_out(rate):
    world = World(config('tractor_trailer', rate=rate))
    for _ in range(2):
        with pytest.warns(SimulationWarning, match='jackknifed') as said:
            states = [world.step(speed=-2, steering_angle=0.3) for _ in range(20 * rate)]
        assert len(said) == 1 and max(each.hitch_angle for each in states) == 1.4
        assert states[-1][:6] == states[-5 * rate][:6] and states[-1].vx == 0
        state = [world.step(speed=2, steering_angle=0) for _ in range(15 * rate)][-1]
        assert abs(state.hitch_angle) < 0.01


def test_a_trailer_collides_and_is_seen_by_another_lidar():
    post = {'world.obstacles.post': {'shape': 'circle', 'x': -10.0, 'radius': 0.2}}
    run = hold(load_config({'model': 'tractor_trailer', **post}), 10, speed=-1)
    assert run.collided[-1] and run.x[-1] == approx(-9.8 + 1 + 3.5 + 1.3, abs=0.01)
    world = World(
        {
            'vehicles': ['car', 'trailer'],
            'trailer.model': 'tractor_trailer',
            'car.lidar.angle_min': 0,
        }
    )
    assert world.scan((-20, 0, 0))[0] == approx(20 - 5.8)


def test_a_trailers_run_has_its_column_in_a_batch_and_in_a_file(tmp_path):
    batch = hold(
        config('tractor_trailer', trailer__wheelbase=[3.5, 7]), 1, speed=5, steering_angle=0.2
    )
    batch[0].write_csv(tmp_path / 'run.csv')
    table = np.genfromtxt(tmp_path / 'run.csv', delimiter=',', names=True)
    assert table['hitch_angle'][-1] == approx(-0.258770, abs=1e-6) != batch.hitch_angle[1, -1]


def test_a_trailer_in_reverse_has_its_unstable_pole():
    linear = linearize({'model': 'tractor_trailer'}, speed=-1)
    assert linear.states[-1] == 'hitch_angle' and linear.A[-1, -1] == approx(1 / 3.5)
    assert linearize('ridgeback').inputs == ('speed', 'lateral_speed', 'yaw_rate')


@pytest.mark.parametrize('preset', ['ridgeback', 'semi_truck'])
def test_analyze_and_fit_refuse_what_they_do_not_cover(preset, tmp_path):
    model = load_config(preset).model
    with pytest.raises(UserError, match=model):
        analyze(preset, 5)
    simulate(preset, 'sweep', 30).write_csv(tmp_path / 'log.csv')
    with pytest.raises(UserError, match=model):
        fit(tmp_path / 'log.csv', preset)


def test_what_a_model_cannot_use_is_named():
    with pytest.raises(UserError, match='set model to omnidirectional'):
        Vehicle('jackal').step(speed=0, lateral_speed=1)
    with pytest.raises(UserError, match=r'trailer\.max_angle makes no difference'):
        Vehicle('sedan').change({'trailer.max_angle': 1})


def test_a_stop_stops_a_mecanum_base_and_a_deadband_keeps_its_direction():
    base = Vehicle(config('omnidirectional', drive__deadband=0.1))
    assert base.step(speed=1, lateral_speed=0.09).velocity == approx((1, 0.09, 0))
    assert base.step(speed=0, yaw_rate=0).velocity == (0, 0, 0)
