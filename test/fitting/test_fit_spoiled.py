"""Logs with the faults of real ones: each value is right within its deviation, or is none."""

import re

import numpy as np
import pytest
from fitting_logs import LATERAL, SEDAN, only, record, weaving, write_csv
from scipy.signal import lfilter

from vehicle_sim import UserError, fit
from vehicle_sim.fitting.starting import traits_of

LINEAR = {**SEDAN, 'model': 'linear_bicycle'}
MEASURED = ('vx', 'yaw_rate', 'steering_angle')
ACTUATORS = {
    'steering.delay': 0.08,
    'steering.time_constant': 0.1,
    'steering.gain': 0.9,
    'drive.delay': 0.1,
    'drive.time_constant': 0.4,
}
GRIP = {'tires.front.friction': 1.5, 'tires.rear.friction': 1.5}


def assert_right_or_undetermined(result, truth):
    for name in truth.keys() & result.uncertainty.keys():
        # A step of the simulator blurs what is determined more finely than that.
        allowed = 3 * result.uncertainty[name] + 0.01 * truth[name]
        assert result.parameters[name] == pytest.approx(truth[name], abs=allowed), name


def noted(result, pattern):
    return float(re.search(rf'{pattern} (\S+) ±', ' '.join(result.notes))[1])


def test_a_log_that_is_spoiled_in_many_ways_at_once(tmp_path):
    seed = 1
    random, truth = np.random.default_rng(seed), LATERAL | ACTUATORS | GRIP
    commands = weaving(30, steering=0.04, seed=seed, speed_steps=True)
    log = record(SEDAN | truth | {'model': 'pacejka_bicycle'}, commands, seed)
    gyro_lag, ins_lag, scale = random.uniform([0.1, 0.03, 1.04], [0.25, 0.1, 1.1])

    def save(name, lag, rows, columns):
        stamps = {'time': log['time'] + 1.7e9 + lag}
        write_csv(tmp_path / name, {n: values[rows] for n, values in (stamps | columns).items()})

    steering = np.degrees(log['steering_angle'] * scale + 0.003)
    steering[random.choice(3000, 5)] = 40
    askew = log['vy'] + 2.1 * log['yaw_rate'] + 0.008 * log['vx']
    sent = {name: log[name] for name in ('speed_command', 'steering_command')}
    save('sent.csv', 0, slice(None), sent)
    save('can.csv', 0, slice(None), {'steering [deg]': steering, 'speed (km/h)': log['vx'] * 3.6})
    save('imu.csv', gyro_lag, random.random(3000) < 0.7, {'wz': np.degrees(log['yaw_rate'])})
    save('ins.csv', ins_lag, slice(None, None, 2), {'vy': askew})

    result = fit(tmp_path, SEDAN)
    assert result.verdict == 'good'
    assert_right_or_undetermined(result, truth)
    assert result.uncertainty.keys() >= {*LATERAL, *ACTUATORS} - {'steering.gain'}
    assert result.undetermined.keys() >= GRIP.keys()
    assert noted(result, 'steering_angle leads yaw_rate by') == pytest.approx(gyro_lag, abs=0.01)


def test_a_filtered_gyro_is_no_inertia():
    log = only(
        record(LINEAR | LATERAL | {'steering.time_constant': 0.05}, weaving()), *MEASURED, 'vy'
    )
    kept = np.exp(-0.01 / 0.3)
    result = fit(log | {'yaw_rate': lfilter([1 - kept], [1, -kept], log['yaw_rate'])}, LINEAR)
    assert_right_or_undetermined(result, LATERAL)
    assert noted(result, 'time constant of') == pytest.approx(0.3, abs=0.02)


def test_a_robots_late_gyro_is_no_delay():
    log = record({'model': 'differential_drive', 'drive.delay': 0.05}, robot_commands())
    log = only(log, 'vx', 'yaw_rate', 'speed_command', 'yaw_rate_command')
    result = fit(log | {'yaw_rate': np.roll(log['yaw_rate'], 20)})
    assert result.parameters['drive.delay'] == pytest.approx(0.05, abs=0.01)
    assert noted(result, 'vx leads yaw_rate by') == pytest.approx(0.2, abs=0.01)


def robot_commands():
    commands = weaving(20, 0.8, 1.0, speed_steps=True)
    return {'speed': commands['speed'], 'yaw_rate': commands['steering_angle']}


def test_deviations_cover_what_the_model_lacks():
    """A kinematic model of a car with tires turns out to have another wheelbase at each speed."""
    commands = weaving(60, steering=0.02)
    commands['speed'] = np.linspace(5, 20, 6000)
    log = only(record(LINEAR | LATERAL, commands), *MEASURED)
    halves = [
        fit({n: values[rows] for n, values in log.items()})
        for rows in np.split(np.arange(6000), 2)
    ]
    apart = np.ptp([half.parameters['vehicle.wheelbase'] for half in halves])
    assert 0.5 < apart < 5 * np.hypot(*(half.uncertainty['vehicle.wheelbase'] for half in halves))


def test_a_simpler_model_that_is_clearly_better_is_given():
    rolling = only(record(SEDAN | {'steering.time_constant': 0.1}, weaving(10)), *MEASURED)
    result = fit(rolling, SEDAN | {'tires.front.stiffness': 2e4}, fix=['tires', '*.cg_height'])
    assert (result.config.model, result.verdict) == ('kinematic_bicycle', 'doubtful')
    assert 'so that one is given' in result.reasons[0]


def test_a_value_at_its_bound_is_no_result():
    log = only(record({'model': 'differential_drive'}, robot_commands()), 'vx', 'yaw_rate')
    commands = robot_commands()
    wheels = {
        f'{side}_wheel_speed': (commands['speed'] + sign * commands['yaw_rate']) / 0.033
        for side, sign in (('left', -1), ('right', 1))
    }
    result = fit(log | wheels, {'vehicle.track_width': 0.16, 'vehicle.wheel_radius': 0.033})
    assert result.config.vehicle.skid_factor == 1
    assert 'vehicle.skid_factor' in result.undetermined
    assert any('skid_factor would have to be 10 or beyond' in each for each in result.reasons)


def test_a_sideways_speed_that_is_computed_from_the_wheels_is_left_out():
    log = only(record(LINEAR | LATERAL, weaving(20)), *MEASURED)
    result = fit(log | {'vy': np.random.default_rng(0).normal(0, 0.01, 2000)}, LINEAR)
    assert_right_or_undetermined(result, LATERAL)
    assert 'vy' not in result.channels
    assert any('as if from the wheels' in note for note in result.notes)


def test_a_stated_unit_is_believed_and_the_cure_works(tmp_path):
    log = only(record(LINEAR | LATERAL, weaving(30, steering=0.015)), *MEASURED)
    log['steering [deg]'] = -12 * np.degrees(log.pop('steering_angle'))
    path, columns = write_csv(tmp_path / 'wheel.csv', log), {}
    for cause in ('sign is swapped', "steering wheel's angle"):
        with pytest.raises(UserError, match=cause) as refusal:
            fit(path, LINEAR, columns=columns)
        columns = dict(re.findall(r'--column "(\w+)=(.*)"', str(refusal.value)))
    result = fit(path, LINEAR, columns=columns)
    factor = float(columns['steering_angle'].rpartition('*')[2])
    assert factor * result.config.steering.gain == pytest.approx(1 / 12, rel=0.1)


def test_a_model_that_is_not_covered_is_refused():
    with pytest.raises(UserError, match='hovercraft cannot be fitted; model must be one of'):
        traits_of('hovercraft')
