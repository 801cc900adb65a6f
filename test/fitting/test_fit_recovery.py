"""Noisy logs give back the true parameters, from guesses that are off by a factor of two."""

import numpy as np
import pytest
from fitting_logs import (
    DRIVE,
    LATERAL,
    SEDAN,
    STEERING,
    misses,
    off_by_two,
    only,
    record,
    steps,
    weaving,
)

from vehicle_sim import UserError, fit, load_config

LINEAR = {**SEDAN, 'model': 'linear_bicycle'}
PACEJKA = {**SEDAN, 'model': 'pacejka_bicycle'}
ROBOT = {'model': 'differential_drive', 'vehicle.track_width': 0.4, 'vehicle.wheel_radius': 0.1}
MEASURED = ('vx', 'yaw_rate', 'steering_angle')
COMMANDED = ('vx', 'yaw_rate', 'speed_command', 'steering_command')
POSE = ('x', 'y', 'yaw')
TIME = np.arange(2500) / 100


@pytest.mark.parametrize(
    ('extra', 'first'), [((), 2), ((), 0.5), (('ay',), 2), (('vy', 'ay'), 0.5)]
)
def test_stiffness_and_inertia_come_from_measured_inputs(extra, first):
    log = only(record(LINEAR | LATERAL, weaving()), *MEASURED, *extra)
    result = fit(log, overrides=LINEAR | off_by_two(LATERAL, first))
    assert not misses(result, LATERAL)
    assert result.parameters.keys() == LATERAL.keys()
    assert result.validation.rmse['yaw_rate'] < 0.005 < result.validation.rmse_before['yaw_rate']


def test_friction_and_shape_come_from_driving_past_the_limit():
    truth = LATERAL | {
        'tires.front.friction': 0.9,
        'tires.rear.friction': 1.0,
        'tires.front.shape': 1.4,
        'tires.rear.shape': 1.25,
    }
    log = only(record(PACEJKA | truth, weaving(60, steering=0.2)), *MEASURED, 'vy', 'ay')
    assert not misses(fit(log, overrides=PACEJKA | off_by_two(truth)), truth)


def test_actuators_and_tires_come_from_commands_and_measurements():
    truth = LATERAL | STEERING | DRIVE
    result = fit(
        record(LINEAR | truth, weaving(speed_steps=True)), None, LINEAR | off_by_two(truth)
    )
    assert not misses(result, truth)
    assert not [name for name in result.parameters if 'max_' in name]


def test_steering_that_is_only_commanded_is_fitted_with_the_tires():
    truth = LATERAL | STEERING | {'steering.bias': 0.02}
    log = only(record(LINEAR | truth, weaving(60, steering=0.05)), *COMMANDED, 'ay')
    del log['speed_command']
    assert not misses(fit(log, overrides=LINEAR | off_by_two(truth)), truth)


def test_a_preset_with_limits_and_load_transfer_is_recovered():
    names = [*LATERAL, 'steering.delay', 'steering.time_constant', 'drive.delay']
    truth = {name: load_config('sedan')[name] for name in [*names, 'drive.time_constant']}
    model = {'model': 'pacejka_bicycle'}
    log = record(model, weaving(30, 15, 0.1, speed_steps=True), source='sedan')
    result = fit(log, 'sedan', model | off_by_two(truth))
    assert not misses(result, truth)
    assert result.config.drive.max_acceleration == load_config('sedan').drive.max_acceleration


def test_measured_steering_gives_the_effective_wheelbase():
    truth = {'vehicle.wheelbase': 1.2}
    log = only(record(truth | {'steering.max_angle': 1.0}, weaving(15, 4, 0.9)), *MEASURED)
    result = fit(log, overrides={'vehicle.wheelbase': 2.4, 'vehicle.cg_to_rear_axle': 1.3})
    assert not misses(result, truth)
    assert result.config.steering.max_angle > 0.99 * np.abs(log['steering_angle']).max() > 0.6


def test_of_wheelbase_and_steering_gain_the_measured_one_stays():
    truth = {'vehicle.wheelbase': 2.0} | STEERING | DRIVE
    log = only(record(truth, weaving(25, 5, 0.3, speed_steps=True)), *COMMANDED)
    measured = fit(log, overrides={'vehicle.wheelbase': 2.0} | off_by_two(STEERING | DRIVE))
    assert not misses(measured, truth)
    assert 'vehicle.wheelbase' not in measured.parameters

    del log['speed_command']
    unmeasured = fit(log, overrides={'steering.gain': 0.85})
    assert 'steering.gain' not in unmeasured.parameters
    assert not misses(unmeasured, {'vehicle.wheelbase': 2.0})


def test_a_delay_with_no_lag_is_found():
    truth = {'steering.delay': 0.1, 'steering.time_constant': 0.0}
    log = only(record(truth, weaving(20, 5, 0.3)), *MEASURED, 'steering_command')
    assert not misses(fit(log, overrides={'steering.delay': 0.2}), truth)


def test_limits_that_the_log_reaches_are_found():
    truth = {'drive.max_speed': 5.0, 'drive.max_acceleration': 1.5, 'steering.max_rate': 0.5}
    log = record(truth | STEERING | DRIVE, weaving(30, 5.5, 0.3, speed_steps=True))
    assert not misses(fit(log), truth | STEERING)


def test_a_robot_is_recognized_and_fitted_from_twist_commands():
    truth = DRIVE | {'drive.yaw_rate_gain': 0.8}
    commands = {'speed': steps(TIME, -0.2, 0.8, 2.1, 0), 'yaw_rate': steps(TIME, -1, 1, 1.3, 1)}
    log = only(
        record(ROBOT | truth, commands), 'vx', 'yaw_rate', 'speed_command', 'yaw_rate_command'
    )
    result = fit(log, overrides=off_by_two(truth))
    assert result.config.model == 'differential_drive'
    assert not misses(result, truth)


def test_a_robots_wheel_speed_limit_is_found_while_it_turns():
    speed, yaw_rate = steps(TIME, 0.05, 0.5, 1.7, 0), steps(TIME, -0.5, 0.5, 1.3, 1)
    commands = {'speed': speed, 'yaw_rate': np.where(speed > 0.2, 0.7, yaw_rate)}
    truth = {'drive.max_wheel_speed': 0.3, 'drive.time_constant': 0.1}
    log = record(ROBOT | truth, commands, noise={'noise.wheel_speed': 0.005})
    result = fit(only(log, 'vx', 'yaw_rate', 'speed_command', 'yaw_rate_command'), ROBOT)
    assert not misses(result, truth)
    assert [name for name in result.parameters if 'max_' in name] == ['drive.max_wheel_speed']
    assert result.verdict == 'good'
    unmeasured = fit(only(log, 'vx', 'yaw_rate', 'speed_command', 'yaw_rate_command'))
    assert 'vehicle.track_width' not in unmeasured.parameters
    assert 'give vehicle.track_width' in unmeasured.reasons[-1]


def test_noisy_poses_give_a_robots_drive_and_its_position_error():
    commands = {
        'speed': steps(TIME, 0.03, 0.1, 2.1, 0),
        'yaw_rate': steps(TIME, -0.2, 0.2, 1.3, 1),
    }
    log = only(
        record(ROBOT | DRIVE, commands, noise={}), *POSE, 'speed_command', 'yaw_rate_command'
    )
    result = fit(with_motion_capture_noise(log))
    assert not misses(result, DRIVE | {'drive.yaw_rate_gain': 1.0})
    assert (
        result.validation.position_error < 0.003 < 0.01 < result.validation.position_error_before
    )


def test_noisy_poses_give_a_small_cars_soft_tires():
    car = {'model': 'linear_bicycle', 'vehicle.wheelbase': 0.33, 'vehicle.mass': 5.1}
    car['vehicle.cg_to_rear_axle'] = 0.165
    truth = dict(zip(LATERAL, (0.13, 35, 45), strict=True))
    log = only(record(car | truth, weaving(25, 2.5, 0.2), noise={}), *POSE, 'steering_angle')
    assert not misses(fit(with_motion_capture_noise(log), car), truth)


def with_motion_capture_noise(log):
    draw = np.random.default_rng(0).normal
    sizes = dict(zip(POSE, (3e-4, 3e-4, 2e-3), strict=True))
    return log | {name: draw(log[name], size) for name, size in sizes.items()}


def test_wheel_speeds_give_a_robots_effective_geometry():
    wheels = {
        'left_wheel_speed': steps(TIME, -2, 8, 2.1, 0),
        'right_wheel_speed': steps(TIME, -2, 8, 1.3, 1),
    }
    log = only(record(ROBOT | {'vehicle.skid_factor': 1.5}, wheels), 'vx', 'yaw_rate')
    log |= {name: np.roll(values, 1) for name, values in wheels.items()}
    taped = fit(log, overrides=ROBOT | {'vehicle.wheel_radius': 0.2})
    assert not misses(taped, {'vehicle.wheel_radius': 0.1, 'vehicle.skid_factor': 1.5})
    assert taped.config.vehicle.track_width == 0.4
    assert not misses(fit(log), {'vehicle.wheel_radius': 0.1, 'vehicle.track_width': 0.6})
    with pytest.raises(UserError, match='left_wheel_speed counts backwards'):
        fit(log | {'left_wheel_speed': -log['left_wheel_speed']})


@pytest.mark.parametrize('point', ['center_of_gravity', 'front_axle'])
def test_the_place_where_vy_was_measured_is_found_and_stated(point):
    log = record(LINEAR | LATERAL | {'reference_point': point}, weaving(25))
    result = fit(only(log, *MEASURED, 'vy'), overrides=LINEAR)
    assert not misses(result, LATERAL)
    assert point.replace('_', ' ') in result.channels['vy']
    assert 'reference_point' not in result.config.given
