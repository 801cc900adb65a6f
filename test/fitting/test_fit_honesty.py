"""A fit says what it does not know, and is tested on driving that it did not see."""

import re

import numpy as np
import pytest
from fitting_logs import DRIVE, LATERAL, SEDAN, misses, only, record, steps, weaving

from vehicle_sim import SimulationWarning, UserError, fit, simulate

LINEAR = {**SEDAN, 'model': 'linear_bicycle'}
MEASURED = ('vx', 'yaw_rate', 'steering_angle')


@pytest.fixture(scope='module')
def log():
    return only(record(LINEAR | LATERAL, weaving(30)), *MEASURED, 'ay')


def test_friction_stays_at_its_start_after_gentle_driving():
    gentle = record(SEDAN | LATERAL | {'model': 'pacejka_bicycle'}, weaving(25, steering=0.015))
    result = fit(only(gentle, *MEASURED, 'ay'), overrides=SEDAN | {'tires.front.friction': 1.2})
    assert result.config.model == 'pacejka_bicycle'
    assert 'pacejka_bicycle was chosen' in result.notes[0]
    assert result.config.tires.front.friction == 1.2
    assert 'front tires slide' in result.undetermined['tires.front.friction']
    assert 'tires.front.friction' not in result.uncertainty
    assert not misses(result, LATERAL)


def test_inertia_stays_at_its_start_after_steady_circling():
    commands = {'speed': np.full(2500, 15.0), 'steering_angle': np.full(2500, 0.03)}
    circle = only(record(LINEAR | LATERAL, commands), *MEASURED)
    settled = {name: values[500:] for name, values in circle.items()}
    result = fit(settled, overrides=LINEAR | {'vehicle.yaw_inertia': 2000.0})
    assert result.config.vehicle.yaw_inertia == 2000
    assert 'sweep' in result.undetermined['vehicle.yaw_inertia']


def test_driving_straight_gives_the_drive_and_nothing_else():
    straight = record(DRIVE, weaving(20, 5, steering=0, speed_steps=True))
    with pytest.warns(SimulationWarning, match='no turns'):
        result = fit(only(straight, *MEASURED, 'speed_command'))
    assert not misses(result, DRIVE)
    assert 'vehicle.wheelbase' in result.undetermined
    with pytest.raises(UserError, match='no turns'):
        fit(only(straight, *MEASURED))


def test_noise_in_the_steering_does_not_pass_for_inertia():
    log = only(record(LINEAR | LATERAL, weaving(60)), *MEASURED, 'vy', 'ay')
    log['steering_angle'] += np.random.default_rng(1).normal(0, 0.005, 6000)
    assert not misses(fit(log, overrides=LINEAR), LATERAL)


def test_uncertainties_match_the_real_errors():
    scores = []
    for seed in range(4):
        log = only(record(LINEAR | LATERAL, weaving(30, seed=seed), seed), *MEASURED)
        result = fit(log, overrides=LINEAR)
        scores += [
            (result.config[n] - true) / result.uncertainty[n] for n, true in LATERAL.items()
        ]
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 2


def test_the_held_back_part_does_not_reach_the_fit(log):
    spoiled = log | {'yaw_rate': log['yaw_rate'] * np.where(log['time'] > 23, 0.5, 1.0)}
    clean = fit(log, overrides=LINEAR, columns={'ay': 'none'})
    with pytest.warns(SimulationWarning, match='failed.*unseen yaw_rate is missed'):
        result = fit(spoiled, overrides=LINEAR, columns={'ay': 'none'})
    assert result.parameters == clean.parameters
    assert result.validation.rmse['yaw_rate'] > 5 * clean.validation.rmse['yaw_rate']
    assert clean.validation.seconds == pytest.approx(7.5, abs=0.1)


def test_the_reported_error_is_that_of_simulating_the_written_file(log, tmp_path):
    commands = weaving(15, seed=5)
    commands['steering_angle'][:100] = 0
    time = np.arange(1500) / 100
    heavier = LINEAR | LATERAL | {'vehicle.mass': 2000.0}
    unseen = only(record(heavier, commands), *MEASURED)
    result = fit(log, overrides=LINEAR, validate=unseen)
    result.write(tmp_path / 'car.yaml')
    run = simulate(tmp_path / 'car.yaml', {'time': time, **commands})
    error = np.sqrt(np.mean((run.yaw_rate - unseen['yaw_rate']) ** 2))
    assert error > 0.005
    assert result.validation.rmse['yaw_rate'] == pytest.approx(error, rel=0.05)


def test_a_log_cannot_validate_itself(log):
    with pytest.raises(UserError, match='cannot validate'):
        fit(log, overrides=LINEAR, validate=log)


def test_parameters_can_be_fixed_and_freed(log):
    given = LINEAR | {'vehicle.mass': 3000.0, 'vehicle.yaw_inertia': 2873.0}
    result = fit(log, overrides=given, fix=['vehicle.yaw_inertia'], free=['vehicle.mass'])
    assert 'vehicle.yaw_inertia' not in result.parameters
    assert not misses(result, LATERAL | {'vehicle.mass': 1500.0})


def test_an_unmeasured_center_of_gravity_is_fitted():
    truth = LATERAL | {'vehicle.cg_to_rear_axle': 1.3}
    log = only(record(LINEAR | truth, weaving(25)), *MEASURED, 'vy', 'ay')
    given = {'model': 'linear_bicycle', 'vehicle.mass': 1500, 'vehicle.wheelbase': 2.68}
    assert not misses(fit(log, overrides=given | {'reference_point': 'rear_axle'}), truth)


@pytest.mark.parametrize('model', ['linear_bicycle', 'kinematic_bicycle'])
def test_the_file_drives_as_validated_on_a_steering_with_an_offset(model, tmp_path):
    truth, commands = LINEAR | LATERAL | {'model': model}, weaving(30)
    log = only(record(truth, commands), *MEASURED)
    log['steering_angle'] += 0.004
    result = fit(log, overrides=LINEAR | {'model': model})
    assert any('steering_angle reads +0.00' in note for note in result.notes)
    assert result.parameters['steering.bias'] == pytest.approx(-0.004, abs=0.0005)
    result.write(tmp_path / 'car.yaml')
    raw = {**commands, 'time': log['time'], 'steering_angle': commands['steering_angle'] + 0.004}
    run = simulate(tmp_path / 'car.yaml', raw)
    error = np.sqrt(np.mean((run.yaw_rate - log['yaw_rate'])[-750:] ** 2))
    assert error < 1.5 * result.validation.rmse['yaw_rate']


def test_a_steering_offset_that_the_file_must_not_hold_is_named(log):
    askew = log | {'steering_angle': log['steering_angle'] + 0.004}
    result = fit(askew, overrides=LINEAR, fix=['steering.bias'])
    assert not misses(result, LATERAL) and result.config.steering.bias == 0
    assert any('the file lacks the -0.00' in note for note in result.notes)


@pytest.mark.parametrize('speed', [np.full(3000, 3.0), np.linspace(2, 4, 3000)])
def test_one_steady_circle_is_never_good(speed):
    log = record({'steering.bias': 0.1}, {'speed': speed, 'steering_angle': np.full(3000, 0.1)})
    result = fit(only(log, 'vx', 'yaw_rate') | {'steering_angle': np.full(3000, 0.1)})
    assert result.verdict == 'doubtful' and 'one steady circle' in result.reasons[-1]


@pytest.mark.parametrize(('rows', 'speed'), [(5, 1), (100, 1), (1000, 0), (1000, 1e-5)])
def test_a_short_log_among_several_is_left_out_and_named(log, rows, speed):
    short = {name: log[name][:rows] for name in ('time', *MEASURED)}
    short |= {name: short[name] * speed for name in ('vx', 'yaw_rate')}
    result = fit([short, log], overrides=LINEAR)
    assert result.verdict == 'good' and 'ay' in result.channels
    assert any(note.startswith('log 1') and 'is left out' in note for note in result.notes)


def test_a_size_that_no_vehicle_has_is_never_good():
    time = np.arange(2000) / 100
    left, right = steps(time, 1, 2, 2.1, 0), steps(time, 1, 2, 1.3, 1)
    motion = {'vx': 0.03 * (left + right) / 2, 'yaw_rate': 0.03 * (right - left) / 0.027}
    result = fit({'time': time, 'left_wheel_speed': left, 'right_wheel_speed': right, **motion})
    assert result.verdict == 'doubtful'
    assert 'no vehicle has a vehicle.track_width of 0.027 m' in result.reasons[0]


def test_a_fit_that_makes_the_speed_worse_is_never_good():
    log = only(record({}, weaving(30, 5, 0.2, speed_steps=True)), *MEASURED, 'speed_command')
    log['speed_command'] *= np.where(log['time'] < 22, 1.03, 1)
    result = fit(log)
    assert result.verdict == 'doubtful' and 'the unseen vx is missed' in result.reasons[-1]


def test_a_log_that_is_timed_by_a_slower_simulators_wall_clock_is_never_good():
    log = only(record({}, weaving(20, 5, 0.2)), *MEASURED, 'x', 'y', 'yaw')
    result = fit(log | {'time': log['time'] / 0.7})
    assert result.verdict == 'doubtful' and 'at 0.7 times the logged rates' in result.reasons[0]


def test_a_servo_signal_is_refused_with_a_factor_and_an_offset_that_work():
    log = only(record({'vehicle.wheelbase': 0.33}, weaving(20, 2, 0.3)), *MEASURED)
    log['steering_angle'] = 0.53 - 1.2 * log['steering_angle']
    with pytest.raises(UserError, match=r'straight where .* is 0\.53') as refusal:
        fit(log, {'vehicle.wheelbase': 0.33})
    (advised,) = re.findall(r'--column "steering_angle=(.*)"', str(refusal.value))
    for column in (advised, 'steering_angle*-0.8333 + 0.4417'):
        result = fit(log, columns={'steering_angle': column})
        assert result.verdict == 'good' and not misses(result, {'vehicle.wheelbase': 0.33})


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ({'free': ['steering.delay']}, 'needs its commands'),
        ({'free': ['tires.front.friction']}, 'does not use it'),
        ({'fix': ['yaw_inertia']}, 'did you mean vehicle.yaw_inertia'),
        ({'fix': ['tires', 'vehicle.*']}, 'nothing is left to fit'),
        ({'inputs': 'both'}, 'commands, measured'),
        ({'columns': {'yawrate': 'r'}}, 'did you mean yaw_rate'),
        ({'overrides': {'model': 'linear_bicycle', 'vehicle.wheelbase': 2}}, 'needs vehicle.mass'),
        ({'overrides': {'model': 'linear_bicycle', 'vehicle.mass': 9}}, 'needs vehicle.wheelbase'),
        ({'overrides': {'model': 'unicycle'}}, 'must be one of'),
        ({'overrides': {'vehicle.mass': [1, 2]}}, 'not a batch'),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(log, arguments, message):
    with pytest.raises(UserError, match=message):
        fit(log, **{'overrides': LINEAR, **arguments})


def test_columns_in_the_command_lines_form_are_refused(log):
    with pytest.raises(UserError, match='give them by channel'):
        fit(log, columns=['vx=speed'])
