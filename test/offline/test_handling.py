import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from vehicle_sim import UserError, Vehicle, analyze, linearize, load_config
from vehicle_sim.models import MODELS

SPEED = 80 / 3.6
TAIL_HEAVY = load_config(None, {'vehicle.cg_to_rear_axle': 1.0988})


def test_the_sedan_meets_its_reference():
    handling = analyze(None, SPEED)
    assert handling.A.ravel() == approx([-4.8, -0.947901, 13.432649, -4.645735], abs=1e-6)
    assert handling.B.tolist() == approx([2.4, 30.596589], abs=1e-6)
    assert handling.poles == approx([-4.722868 + 3.567474j, -4.722868 - 3.567474j], abs=1e-6)
    assert (handling.natural_frequency, handling.damping_ratio) == approx(
        (5.918813, 0.797942), abs=1e-6
    )
    slip, yaw = handling.transfer_functions.values()
    assert slip['numerator'] + yaw['numerator'] == approx([2.4, -17.852766, 30.596589, 179.101984])
    assert yaw['denominator'] == approx([1, 9.445735, 35.032348])
    assert list(vars(handling.steady_state).values())[1:6] == approx(
        [-0.00889434, 0.0892295, 1.982878, 1754.847, 1219.470]
    )
    assert handling.understeer_gradient == approx(0.003375)
    assert handling.characteristic_speed == approx(28.1793, abs=1e-4)
    assert (handling.steer_character, handling.critical_speed) == ('understeer', None)


@settings(max_examples=30)
@given(st.floats(1, 60), st.floats(0.8, 2), st.floats(4e4, 2e5), st.floats(4e4, 2e5))
def test_the_derivatives_are_the_textbooks(speed, rear_arm, front, rear):
    values = {
        'vehicle.cg_to_rear_axle': rear_arm,
        'tires': {'front.stiffness': front, 'rear.stiffness': rear},
    }
    handling, front_arm = analyze(load_config(None, values), speed), 2.68 - rear_arm
    moment = rear * rear_arm - front * front_arm
    damping = (front * front_arm**2 + rear * rear_arm**2) / speed
    expected = [-front - rear, moment / speed, front, moment, -damping, front * front_arm]
    assert list(handling.stability_derivatives.values()) == approx(expected, abs=0.01)
    assert handling.stable == (speed < (handling.critical_speed or math.inf))


def test_an_unstable_car_has_no_steady_state():
    handling = analyze(TAIL_HEAVY, 30)
    assert not handling.stable and handling.poles.real.max() > 0
    assert (
        handling.steady_state
        is handling.natural_frequency
        is handling.characteristic_speed
        is None
    )
    assert handling.critical_speed == approx(28.1793, abs=1e-4)
    assert analyze(TAIL_HEAVY, 28).steady_state.yaw_rate > 1


@pytest.mark.parametrize(
    ('car', 'character', 'axle'),
    [
        (None, 'understeer', 'front'),
        (TAIL_HEAVY, 'oversteer', 'rear'),
        ('bmw_320i', 'neutral', 'both'),
        (load_config(None, {'tires.rear.friction': 0.8}), 'understeer', 'rear'),
    ],
)
def test_character_and_weaker_axle(car, character, axle):
    handling = analyze(car, 10)
    assert (handling.steer_character, handling.limiting_axle) == (character, axle)


@pytest.mark.parametrize(
    ('car', 'speed', 'complaint'), [(None, 0, 'speed is 0'), ('jackal', 1, 'no steering')]
)
def test_what_cannot_be_analyzed_is_refused(car, speed, complaint):
    with pytest.raises(UserError, match=complaint):
        analyze(car, speed)


def test_the_kinematic_linearization_is_the_closed_form():
    linear = linearize(None, yaw=0.5, speed=4, steering_angle=0.2)
    assert (linear.states, linear.inputs) == (('x', 'y', 'yaw'), ('speed', 'steering_angle'))
    assert linear.A[:, 2] == approx([-4 * math.sin(0.5), 4 * math.cos(0.5), 0])
    assert linear.B[2] == approx([math.tan(0.2) / 2.68, 4 / 2.68 / math.cos(0.2) ** 2])
    with pytest.raises(UserError, match='kinematic_bicycle has no vy'):
        linearize(None, vy=1)


@pytest.mark.parametrize('model', MODELS)
def test_a_linearization_predicts_how_the_simulator_responds(model):
    values = {
        'model': model,
        'rate': 1000,
        'vehicle.cg_height': 0.5,
        'reference_point': 'front_axle',
    }
    config = load_config(None, values)
    shape = linearize(config)
    names = shape.states + shape.inputs
    known = {
        'yaw': 0.7,
        'vx': 12,
        'vy': 0.2,
        'yaw_rate': 0.3,
        'speed': 12,
        'acceleration': 1,
        'steering_angle': 0.08,
    }
    point = np.array([known.get(name, 0.0) for name in names], dtype=float)

    def stepped(values):
        named = dict(zip(names, values, strict=True))
        vehicle = Vehicle(config)
        vehicle.reset(
            vehicle.state._replace(
                **{'vx': 12.0, 'ax': 1.0, **{name: named[name] for name in shape.states}}
            )
        )
        state = vehicle.step(**{name: named[name] for name in shape.inputs})
        return np.array([getattr(state, name) for name in shape.states])

    slopes = np.column_stack(
        [(stepped(point + d) - stepped(point - d)) / 2e-4 for d in 1e-4 * np.eye(len(names))]
    )
    a, b = linearize(config, **dict(zip(names, point, strict=True))).discretized(0.001)
    unchanged = np.eye(*slopes.shape)
    assert slopes - unchanged == approx(np.hstack([a, b]) - unchanged, rel=0.02, abs=1e-5)
