import math

import numpy as np
import pytest
from driving import BICYCLES, config, hold, last
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from vehicle_sim import Sensors, Vehicle, simulate
from vehicle_sim.models import make_model
from vehicle_sim.models.state import State

ROBOT = {'vehicle__wheel_radius': 0.05, 'vehicle__track_width': 0.3}
POINTS = ('rear_axle', 'center_of_gravity', 'front_axle')


def test_differential_drive_meets_its_reference():
    run = hold(config('differential_drive', **ROBOT), 10, left_wheel_speed=7, right_wheel_speed=13)
    assert last(run, 'vx', 'yaw_rate', 'x', 'y') == approx([0.5, 1, -0.272011, 0.919536], abs=1e-6)


@pytest.mark.parametrize(
    ('point', 'expected'),
    [
        ('rear_axle', [0.378190, -7.898732, 23.822791]),
        ('center_of_gravity', [0.375514, -10.486220, 23.119936]),
        ('front_axle', [0.370652, -12.021420, 22.952827]),
    ],
)
def test_kinematic_bicycle_meets_its_reference(point, expected):
    run = hold(config('kinematic_bicycle', reference_point=point), 10, speed=5, steering_angle=0.2)
    assert last(run, 'yaw_rate', 'x', 'y') == approx(expected, abs=1e-6)
    assert math.hypot(*last(run, 'vx', 'vy')) == approx(5)


def test_steering_by_rate_meets_its_reference():
    car = config('kinematic_bicycle', reference_point='center_of_gravity')
    run = hold(car, 10, speed=5, steering_rate=0.05)
    assert last(run, 'x', 'y', 'yaw') == approx([8.328498, 13.138448, 4.757282], abs=1e-6)


@given(st.floats(-20, 20), st.floats(0.01, 0.6), st.floats(-3, 3))
def test_the_rear_axle_stays_on_its_circle(speed, steering, yaw):
    run = hold(
        config('kinematic_bicycle', initial__yaw=yaw), 1, speed=speed, steering_angle=steering
    )
    radius = 2.68 / math.tan(steering)
    distances = np.hypot(run.x + radius * math.sin(yaw), run.y - radius * math.cos(yaw))
    assert distances == approx(radius, abs=1e-6)
    assert run.yaw[-1] == approx(yaw + speed / radius)


@pytest.mark.parametrize('point', POINTS)
@pytest.mark.parametrize('speed', [2, -2])
def test_a_twist_gives_its_yaw_rate_and_forward_speed(point, speed):
    run = hold(config('kinematic_bicycle', reference_point=point), 1, speed=speed, yaw_rate=0.4)
    assert run.steering_angle[-1] == approx(math.copysign(0.4920, speed), abs=1e-4)
    assert last(run, 'vx', 'yaw_rate') == approx([speed, 0.4])


@pytest.mark.parametrize('model', BICYCLES)
def test_a_car_keeps_its_steering_and_its_place_when_asked_to_spin(model):
    assert not hold(config(model), 1, speed=0, yaw_rate=1).yaw.any()
    run = simulate(config(model), {'time': [0, 1, 3], 'speed': [2, 0, 0], 'yaw_rate': [0.4, 1, 1]})
    assert last(run, 'steering_angle', 'vx') == approx([0.4920, 0], abs=1e-4)


@pytest.mark.parametrize('point', POINTS)
@pytest.mark.parametrize('model', BICYCLES)
def test_base_link_is_the_same_point_in_every_bicycle(model, point):
    ours, kinematic = (
        hold(
            config(each, reference_point=point, initial__speed=0.5),
            20,
            speed=0.5,
            steering_angle=0.1,
        )
        for each in (model, 'kinematic_bicycle')
    )
    assert np.hypot(ours.x - kinematic.x, ours.y - kinematic.y).max() < 0.06


def test_acceleration_integrates_and_shows_in_ax():
    run = hold(config('kinematic_bicycle'), 4, acceleration=1.5)
    assert last(run, 'x', 'vx', 'ax') == approx([12, 6, 1.5])


def test_accelerations_and_slip_are_the_center_of_gravitys():
    run = hold(config('kinematic_bicycle'), 1, speed=5, steering_angle=0.2)
    yaw_rate = 5 * math.tan(0.2) / 2.68
    expected = [-(yaw_rate**2) * 1.5812, 5 * yaw_rate, math.atan(1.5812 * math.tan(0.2) / 2.68), 0]
    assert last(run, 'ax', 'ay', 'slip_angle', 'vy') == approx(expected)


def test_the_inner_wheel_turns_more():
    model = make_model(config('kinematic_bicycle'))
    for steering, expected in ((0.3, [0.327493, 0.276656]), (-0.3, [-0.276656, -0.327493])):
        state = State(steering_angle=steering)
        angles = [link.turn.equation(state) for link in model.links if link.turn]
        assert angles == approx(expected, abs=1e-6)


def rolled(vehicle_config, **commands):
    vehicle = Vehicle(vehicle_config)
    sensors = Sensors(vehicle.config, vehicle.state)
    joints = sensors.track_joints()
    for _ in range(100):
        sensors.update(vehicle.step(**commands))
    wheels = sum(1 for link in vehicle.model.links if link.spin)
    rotations, speeds = (values[-wheels:] for values in joints.motion)
    assert rotations == approx(speeds)
    return speeds


def test_a_robots_wheels_roll_as_its_twist_needs():
    assert rolled(config('differential_drive', **ROBOT), speed=0.5, yaw_rate=1) == approx([7, 13])
    skidding = config('differential_drive', vehicle__skid_factor=1.5, **ROBOT)
    assert rolled(skidding, speed=0.5, yaw_rate=1) == approx([5.5, 14.5])


@pytest.mark.parametrize('point', POINTS)
def test_each_car_wheel_rolls_along_its_own_circle(point):
    speeds = rolled(config('kinematic_bicycle', reference_point=point), speed=2, yaw_rate=0.4)
    radii = [math.hypot(ahead, 5 - left) for ahead in (2.68, 0) for left in (0.775, -0.775)]
    assert speeds == approx([0.4 * radius / 0.26 for radius in radii])
