"""Logs as they come: untidy, in other units, in several files, or damaged."""

import math

import numpy as np
import pytest
from fitting_logs import LATERAL, SEDAN, STEERING, misses, only, record, weaving, write_csv

from vehicle_sim import UserError, fit
from vehicle_sim.fitting.preparation import MAX_STEPS
from vehicle_sim.logs.reader import LogReader
from vehicle_sim.logs.signals import Signal

LINEAR = {**SEDAN, 'model': 'linear_bicycle', 'reference_point': 'rear_axle'}
MEASURED = ('vx', 'yaw_rate', 'steering_angle')
SMALL_CAR = {'vehicle.wheelbase': 0.33}
SERVO = STEERING | {'steering.bias': 0.03}
DEGREES = 180 / math.pi


@pytest.fixture(scope='module')
def log():
    return only(record(LINEAR | LATERAL, weaving(30)), *MEASURED, 'vy', 'ay')


@pytest.fixture(scope='module')
def small_car():
    return record(SMALL_CAR | SERVO, weaving(25, 1.5, 0.3))


def test_a_file_per_topic_with_uneven_stamps_is_one_log(small_car, tmp_path):
    random = np.random.default_rng(0)

    def save(name, share, **columns):
        rows = np.flatnonzero(random.random(len(small_car['time'])) < share)
        seconds, fraction = np.divmod(small_car['time'][rows], 1)
        stamps = {'s': seconds + 1_651_541_251, 'ns': np.round(fraction * 1e9)}
        write_csv(tmp_path / name, stamps | {key: each[rows] for key, each in columns.items()})

    save('commandData.csv', 1, delta=small_car['steering_command'])
    save('imuData.csv', 0.4, wz=small_car['yaw_rate'] * DEGREES)
    save('odomData.csv', 0.3, vx=small_car['vx'], wz=small_car['yaw_rate'] * 2)
    result = fit(tmp_path, overrides=SMALL_CAR)
    assert not misses(result, SERVO)
    assert result.channels['yaw_rate'].startswith('imuData.csv:wz')
    assert any('imuData.csv:wz' in note and 'deg/s' in note for note in result.notes)
    (loose,) = LogReader({}).read(sorted(tmp_path.iterdir()))
    assert loose.signals.keys() == result.channels.keys()


def test_a_wrapped_pose_stands_in_for_speed_and_yaw_rate():
    commands = weaving(20, 1.5, 0.1)
    commands['steering_angle'] += 0.2
    log = only(record(SMALL_CAR, commands), 'x', 'y', 'yaw', 'steering_angle')
    assert np.ptp(log['yaw']) > 4 * math.pi
    half = log.pop('yaw') / 2
    quaternion = {'q.x': 0 * half, 'q.y': 0 * half, 'q.z': np.sin(half), 'q.w': np.cos(half)}
    assert not misses(fit(log | quaternion), SMALL_CAR)
    compass = fit(log | {'yaw': 2 * half * DEGREES % 360})
    assert not misses(compass, SMALL_CAR)
    assert any('in degrees' in note for note in compass.notes)


def test_gaps_spikes_and_standing_still_do_not_spoil_a_fit():
    commands = weaving(50)
    commands['speed'] *= np.interp(np.arange(5000), [500, 1000, 4000, 4500], [0, 1, 1, 0])
    log = only(record(LINEAR | LATERAL, commands), *MEASURED, 'vy')
    log['steering_angle'][[1200, 2500, 3900]] = 0.4
    log['yaw_rate'][[1500, 1501]] = -3
    log['vy'][2800:3000] = log['vx'][3100] = np.nan
    kept = (log['time'] < 20) | (log['time'] > 22)
    result = fit({name: values[kept] for name, values in log.items()}, overrides=LINEAR)
    assert not misses(result, LATERAL)
    assert result.validation.rmse['yaw_rate'] < 0.005
    notes = ' '.join(result.notes)
    assert '3 of steering_angle' in notes
    assert '2 stretches' in notes


def test_steps_are_not_taken_for_spikes():
    time = np.arange(300) / 100
    signal = Signal(time, np.floor(time) % 2, 'square')
    assert len(signal.without_spikes().time) == 300


def test_a_command_between_steps_keeps_its_timing():
    command = Signal(np.array([0.0, 0.0125]), np.array([0.0, 1.0]), 'step')
    assert command.held(np.array([0.01, 0.02, 0.03]), 0.01) == pytest.approx([0, 0.75, 1])


def test_several_logs_make_one_fit(tmp_path):
    logs = [
        only(record(LINEAR | LATERAL, weaving(15, seed=k), k), *MEASURED, 'ay') for k in (0, 1)
    ]
    paths = [write_csv(tmp_path / f'{k}.csv', log) for k, log in enumerate(logs)]
    both = fit(paths, overrides=LINEAR)
    assert both.validation.runs == 2
    assert not misses(both, LATERAL)


def test_columns_can_be_named_with_units_signs_and_factors(log, tmp_path):
    path = write_csv(
        tmp_path / 'logger.csv',
        {
            'Clock': log['time'] * 1000,
            'Wheel Angle': log['steering_angle'] * DEGREES * 16,
            'Speed (km/h)': log['vx'] * 3.6,
            'R': -log['yaw_rate'],
        },
    )
    columns = {
        'time': 'Clock[ms]',
        'steering_angle': 'Wheel Angle[deg]*0.0625',
        'yaw_rate': '-logger:R',
    }
    mapped = fit(path, overrides=LINEAR, columns=columns).parameters
    assert mapped == pytest.approx(
        fit(only(log, *MEASURED), overrides=LINEAR).parameters, rel=1e-3
    )


def test_inputs_are_commands_only_if_that_is_said(small_car):
    log = only(small_car, 'vx', 'yaw_rate') | {'steering_angle': small_car['steering_command']}
    result = fit(log, overrides=SMALL_CAR, inputs='commands')
    assert not misses(result, SERVO)
    assert result.channels['steering_command'].endswith('commanded')
    measured = fit(only(small_car, *MEASURED), overrides=SMALL_CAR)
    assert list(measured.parameters) == ['vehicle.wheelbase']


@pytest.mark.parametrize(
    ('channel', 'factor', 'unit'),
    [
        ('steering_angle', DEGREES, 'degrees'),
        ('yaw_rate', DEGREES, 'deg/s'),
        ('ay', 1 / 9.81, 'g;'),
    ],
)
def test_a_wrong_unit_is_converted_and_named(log, channel, factor, unit):
    result = fit(log | {channel: log[channel] * factor}, overrides=LINEAR)
    assert not misses(result, LATERAL)
    assert any(f':{channel}' in note and f'is in {unit}' in note for note in result.notes)


def test_an_accelerometer_that_is_flipped_or_turned_is_left_out_and_named(log):
    flipped = fit(log | {'ay': -log['ay']}, overrides=LINEAR)
    noise = np.random.default_rng(0).normal(0, 0.01, len(log['ay']))
    turned = fit(log | {'ax': log['ay'] / 9.81, 'ay': noise}, overrides=LINEAR)
    for result, fault in ((flipped, 'swapped sign'), (turned, 'mounted at 90°, and it is in g')):
        assert 'ay' not in result.channels
        assert any(fault in note for note in result.notes)


@pytest.mark.parametrize(
    ('channel', 'factor', 'message'),
    [
        ('steering_angle', -1, 'sign is swapped.*steering_angle'),
        ('yaw_rate', -1, 'sign is swapped.*yaw_rate'),
        ('vy', -1, 'sign is swapped.*vy'),
        ('steering_angle', 16, "steering wheel's angle"),
        ('vx', 3.6, 'km/h'),
        ('vx', 1000, 'not in m/s'),
        ('time', 1000, 'not in seconds'),
        ('yaw_rate', 0, 'has no yaw rate'),
        ('vx', 0, 'has no speed'),
        ('steering_angle', np.nan, 'has no steering angle'),
    ],
)
def test_a_wrong_channel_is_refused_by_name(log, channel, factor, message):
    with pytest.raises(UserError, match=message):
        fit(log | {channel: log[channel] * factor}, overrides=LINEAR)


@pytest.mark.parametrize('rows', [1, 9, 200])
def test_a_short_log_is_refused(log, rows):
    with pytest.raises(UserError, match='too short'):
        fit({name: values[:rows] for name, values in log.items()})


def test_time_that_starts_again_is_refused_with_its_line(log, tmp_path):
    path = write_csv(tmp_path / 'two.csv', log | {'time': log['time'] % 20})
    with pytest.raises(UserError, match='line 2002: time runs backwards'):
        fit(path)


def test_files_on_different_clocks_are_refused(log, tmp_path):
    write_csv(tmp_path / 'imu.csv', only(log, 'yaw_rate'))
    write_csv(tmp_path / 'can.csv', only(log, 'vx', 'steering_angle') | {'time': log['time'] + 99})
    with pytest.raises(UserError, match='share no time'):
        fit(tmp_path)


def test_a_log_past_the_limit_is_refused(log):
    with pytest.raises(UserError, match=f'limit is {MAX_STEPS:,}'):
        hours = {name: np.tile(values, 10) for name, values in log.items()}
        fit(hours | {'time': np.arange(30000) * 0.4})
