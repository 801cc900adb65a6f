import math

import numpy as np
import pytest
from driving import config, hold, last
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import solve_ivp

from vehicle_sim import Maneuver, Vehicle, simulate
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Conditions, Inputs
from vehicle_sim.models.state import State
from vehicle_sim.models.tires import magic_formula
from vehicle_sim.parameters.schema import Tire

G = 9.81
RESISTANCES = {'vehicle__drag_area': 0.7, 'vehicle__rolling_resistance': 0.012}
PRESETS = st.sampled_from([None, 'sedan', 'f1tenth', 'bmw_320i', 'formula_student'])
RATES = st.sampled_from([10, 30, 100, 1000])


def car(preset=None, **values):
    return config('pacejka_bicycle', preset, **values)


def rows(low, high):
    return st.lists(st.floats(low, high) | st.sampled_from([low, 0, high]), min_size=5, max_size=5)


def test_at_small_slip_it_is_the_linear_model():
    maneuver = Maneuver('sweep', speed=20, amplitude=0.002)
    ours, linear = simulate(car(), maneuver), simulate(config('linear_bicycle'), maneuver)
    for name in ('yaw_rate', 'slip_angle', 'ay'):
        assert np.abs(ours[name] - linear[name]).max() < 0.005 * np.abs(linear[name]).max()


def test_coasting_meets_its_reference_and_ends_at_rest():
    run = hold(car(initial__speed=30, **RESISTANCES), 175, throttle=0)
    assert run.time[np.argmax(run.vx == 0)] == approx(168.26, abs=0.03)
    assert run.x[-1] == approx(2026.6, abs=0.05)
    assert run.vx.min() == 0


@pytest.mark.parametrize('command', [{'throttle': 1}, {'speed': 100}])
def test_top_speed_meets_its_reference(command):
    vehicle = car(drive__max_force=600, initial__speed=30, rate=10, **RESISTANCES)
    assert hold(vehicle, 800, **command).vx[-1] == approx(31.4256, abs=1e-4)


@pytest.mark.parametrize('height', [0, 0.5])
@pytest.mark.parametrize('command', [{'throttle': -1}, {'speed': 0}])
def test_hardest_braking_meets_its_reference(command, height):
    run = hold(car(road_friction=0.5, initial__speed=20, vehicle__cg_height=height), 6, **command)
    assert run.x[-1] == approx(40.77, abs=0.01)
    assert run.vx.min() == approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ('front_share', 'expected'),
    [(0, G * 1.0988 / (2.68 - 0.5)), (1, G * 1.5812 / (2.68 + 0.5))],
    ids=['rear', 'front'],
)
def test_load_transfer_sets_the_traction_limit(front_share, expected):
    run = hold(car(vehicle__cg_height=0.5, drive__front_share=front_share), 1, speed=50)
    assert run.ax[-1] == approx(expected)


@pytest.mark.parametrize('front_share', [0, 0.4, 1])
@pytest.mark.parametrize('control', [True, False])
def test_speed_and_acceleration_are_met_exactly_while_grip_allows(front_share, control):
    vehicle = car(
        initial__speed=10,
        drive__front_share=front_share,
        drive__traction_control=control,
        **RESISTANCES,
    )
    assert hold(vehicle, 3, speed=10, steering_angle=0.1).vx == approx(10, abs=1e-9)
    run = hold(vehicle, 3, acceleration=-1, steering_angle=0.1)
    assert run.vx == approx(10 - run.time, abs=1e-9)


def test_a_push_weaker_than_rolling_resistance_moves_nothing():
    assert not hold(car(**RESISTANCES), 2, throttle=0.01).x.any()
    assert hold(car(**RESISTANCES), 2, throttle=0.03).x[-1] > 0.01


def test_the_throttle_respects_the_top_speed():
    run = hold(car(drive__max_speed=5, **RESISTANCES), 10, throttle=0.5)
    assert run.vx.max() == approx(5) and run.vx[-1] == approx(5)


@pytest.mark.parametrize('preset', [None, 'sedan'])
def test_the_sedan_understeers_at_the_limit(preset):
    run = hold(car(preset, initial__speed=20), 20, speed=20, steering_rate=0.02)
    assert 0.8 * G < run.ay.max() <= G
    assert np.abs(run.slip_angle).max() < math.radians(15)
    curvature = run.yaw_rate / run.vx
    assert (curvature < 0.6 * np.tan(run.steering_angle) / 2.68)[500:].all()


@pytest.mark.parametrize('preset', [None, 'sedan'])
def test_full_throttle_spins_rear_drive_and_not_front_drive(preset):
    rear, front = (
        hold(
            car(preset, initial__speed=12, drive__front_share=share),
            6,
            throttle=1,
            steering_angle=0.15,
        )
        for share in (0, 1)
    )
    assert np.abs(rear.slip_angle).max() > math.radians(60)
    assert np.abs(front.slip_angle).max() < math.radians(10)


@pytest.mark.parametrize(('speed', 'steering'), [(8, 0.26), (15, 0.09), (30, 0.04)])
def test_traction_control_pulls_away_and_stops_in_a_bend(speed, steering):
    vehicle = Vehicle(car())
    states = [vehicle.step(speed=speed, steering_angle=steering) for _ in range(1500)]
    assert 0.5 * G < states[-1].ay < 0.62 * G
    vehicle.brake()
    states += [vehicle.step() for _ in range(1700)]
    assert states[-1].vx == approx(0, abs=1e-9)
    slips = [math.atan2(s.vy + 1.5812 * s.yaw_rate, s.vx) for s in states if s.vx > 0.01]
    assert max(map(abs, slips)) < math.radians(10)


def test_ice_can_be_put_under_a_running_car():
    vehicle = Vehicle(car(initial__speed=15))
    dry = [vehicle.step(speed=15, steering_angle=0.08).ay for _ in range(300)]
    vehicle.change({'road_friction': 0.1})
    assert dry[-1] > 5
    assert max(abs(vehicle.step().ay) for _ in range(100)) <= 0.1 * G + 1e-9


@given(
    PRESETS,
    st.tuples(st.floats(-40, 40), st.floats(-20, 20), st.floats(-5, 5)),
    st.floats(-0.6, 0.6),
    st.floats(-100, 100),
    st.none() | st.floats(-1, 1),
    st.booleans(),
    st.floats(0, 1.5),
)
def test_no_axle_exceeds_its_grip(preset, velocity, steering, demand, throttle, control, road):
    vehicle = car(preset, drive__traction_control=control)
    inputs = Inputs(
        steering, acceleration=demand, throttle=throttle, conditions=Conditions((road, road))
    )
    axles = make_model(vehicle).axle_forces(State(0, 0, 0, *velocity), inputs)
    for axle in axles:
        assert math.hypot(axle.longitudinal, axle.lateral) <= axle.grip * (1 + 1e-9) + 1e-9
    loads = (
        axles[0].grip / vehicle.tires.front.friction + axles[1].grip / vehicle.tires.rear.friction
    )
    assert loads == approx(road * vehicle.vehicle.mass * G)


@settings(max_examples=60)
@given(
    PRESETS,
    RATES,
    st.floats(-15, 40),
    st.floats(-1, 1),
    rows(-0.6, 0.6),
    rows(-1, 0),
    st.sampled_from([0.1, 1]),
)
def test_with_no_drive_the_energy_never_rises(preset, rate, speed, spin, steering, brake, road):
    vehicle = Vehicle(
        car(
            preset,
            rate=rate,
            road_friction=road,
            drive__delay=0,
            reference_point='center_of_gravity',
        )
    )
    vehicle.reset(State(vx=speed, vy=5 * spin, yaw_rate=3 * spin))
    states = [vehicle.state]
    for angle, pedal in zip(steering, brake, strict=True):
        states += [
            vehicle.step(steering_angle=angle, throttle=pedal) for _ in range(min(rate, 200))
        ]
    body = vehicle.config.vehicle
    energy = [body.mass * (s.vx**2 + s.vy**2) + body.yaw_inertia * s.yaw_rate**2 for s in states]
    assert np.diff(energy).max() <= 1e-12 * energy[0]


@settings(max_examples=60)
@given(
    PRESETS,
    RATES,
    st.sampled_from(['speed', 'acceleration', 'throttle']),
    rows(-1, 1),
    rows(-1.5, 1.5),
    st.floats(-15, 50),
)
def test_it_stays_finite_whatever_it_is_asked(preset, rate, kind, drive, steering, speed):
    commands = {
        'time': np.arange(5) * (0.5 if rate == 1000 else 3),
        kind: np.multiply(drive, 1 if kind == 'throttle' else 60),
        'steering_angle': steering,
    }
    run = simulate(car(preset, rate=rate, initial__speed=speed), commands)
    assert not run.diverged
    assert (
        np.hypot(run.vx, run.vy)
        < abs(speed) + 1.6 * G * run.time + 2 * np.abs(run.yaw_rate) + 1e-6
    ).all()


@given(st.floats(0.5, 4), st.floats(-5, 3), st.floats(1e-4, 1.57))
def test_no_tire_set_pushes_along_its_slip(shape, curvature, slip):
    tire = Tire(80000.0, 1.0, shape, curvature)
    assert -1 <= magic_formula(tire, 7000.0, slip) <= 0
    assert 7000 * magic_formula(tire, 7000.0, 1e-7) == approx(-80000 * 1e-7)


def test_a_published_curvature_above_one_holds_its_force():
    tire = car(tires__rear__curvature=1.2875).tires.rear
    assert magic_formula(tire, 6000.0, 1.5) == magic_formula(tire, 6000.0, 0.5) < -0.7


@pytest.mark.parametrize('frequency', [0.05, 0.2])
@pytest.mark.parametrize('speed', [10, 20, 30])
def test_it_follows_commonroads_single_track_model(speed, frequency):
    pytest.importorskip('vehiclemodels')
    from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
    from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st

    bmw, omega = parameters_vehicle2(), math.tau * frequency
    amplitude = 2.0 * (bmw.a + bmw.b) / speed**2
    time = np.arange(1001) / 100
    ideal = car('bmw_320i', initial__speed=speed, steering__delay=0, steering__time_constant=0)
    steering = amplitude * np.sin(omega * (time + 0.005))
    run = simulate(ideal, {'time': time, 'speed': speed, 'steering_angle': steering})
    theirs = solve_ivp(
        lambda t, x: vehicle_dynamics_st(x, [amplitude * omega * math.cos(omega * t), 0], bmw),
        (0, 10),
        [0, 0, 0, speed, 0, 0, 0],
        t_eval=time,
        rtol=1e-8,
        atol=1e-10,
    ).y[5]
    assert run.ay.max() > 1.8
    assert np.abs(run.yaw_rate - theirs).max() < 0.02 * np.abs(theirs).max()
    assert last(run, 'vx') == approx([speed], rel=1e-3)
