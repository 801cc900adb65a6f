"""Logs that must not pass by accident."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import load_config, score, simulate

POST = '--set world.obstacles.a.x=10 --set world.obstacles.a.radius=1'


def write_log(**columns):
    table = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt('log.csv', table, delimiter=',', header=','.join(columns), comments='')


def scored(command, options=''):
    command(f'score log.csv --json s.json {options}')
    return json.loads(Path('s.json').read_text())['cases'][0]


@pytest.fixture(scope='module')
def weave():
    time = np.arange(3000) / 100
    run = simulate('f1tenth', {'time': time, 'speed': 3, 'steering_angle': 0.25 * np.sin(time)})
    names = 'time', 'x', 'y', 'yaw', 'vx', 'yaw_rate', 'steering_angle', 'ay'
    return {name: run[name] for name in names}


@pytest.mark.parametrize(
    ('name', 'factor', 'without'),
    [
        ('ay', 1 / 9.81, ()),
        ('ay', 1 / 9.81, ('yaw', 'yaw_rate')),
        ('yaw', 57.2958, ()),
        ('yaw', 57.2958, ('yaw_rate', 'ay')),
        ('yaw_rate', 57.2958, ('ay',)),
        ('steering_angle', 57.2958, ()),
    ],
)
def test_other_units_give_the_same_metrics_and_are_named(command, weave, name, factor, without):
    post = '--config f1tenth --set world.obstacles.a.y=-3 --set world.obstacles.a.radius=1'
    options = '' if 'yaw' in without else post
    write_log(**weave)
    expected = scored(command, options)
    write_log(
        **{k: v * (factor if k == name else 1) for k, v in weave.items() if k not in without}
    )
    found = scored(command, options)
    assert found['metrics'] == approx(expected['metrics'], rel=0.05)
    assert f'log.csv:{name} ' in found['warnings'][0] and not expected['warnings']


@pytest.mark.parametrize('factors', [{'vx': 3.6}, {'x': 100, 'y': 100}])
def test_a_speed_that_the_position_does_not_have_is_refused(command, weave, factors):
    write_log(**{name: values * factors.get(name, 1) for name, values in weave.items()})
    status, _, error = command('score log.csv')
    assert status == 1 and 'times the speed at which' in error


@pytest.mark.parametrize(('start', 'passes'), [(0, True), (15, False)])
def test_an_open_path_must_be_driven_from_its_start(command, start, passes):
    Path('line.csv').write_text('x,y\n0,0\n20,0\n')
    time = np.arange(0, 20.1 - start, 0.05)
    write_log(time=time, x=start + time, y=0)
    case = scored(command, '--path line.csv --laps 1')
    assert case['passed'] == passes and ('began 15 m along' in case['reason']) != passes


@pytest.mark.parametrize(('lost', 'passes'), [(1, True), (10, False)])
def test_a_gap_in_the_position_is_named_and_a_large_one_fails(command, lost, passes):
    time = np.arange(0, 20, 0.05)
    write_log(time=time, x=np.where((time > 5) & (time < 5 + lost), np.nan, time), y=0)
    case = scored(command)
    assert case['passed'] == passes
    assert 'no position is logged for' in case['reason'] + ''.join(case['warnings'])


@pytest.mark.parametrize('name', ['x', 'y'])
@pytest.mark.parametrize(('start', 'end'), [(0, 15), (3, 17), (5, 20)])
def test_a_position_with_one_coordinate_is_a_gap(command, name, start, end):
    time = np.arange(0, 20, 0.05)
    position = {'x': time, 'y': time}
    position[name] = np.where((time >= start) & (time < end), np.nan, time)
    write_log(time=time, **position)
    assert 'no position is logged for' in scored(command)['reason']


def test_a_drive_through_an_obstacle_fails(command):
    time = np.arange(0, 20, 0.05)
    write_log(time=time, x=time, y=0, yaw=0.001)
    assert 'reaches into' in scored(command, f'--config f1tenth {POST}')['reason']
    write_log(time=time, x=time, y=0)
    case = scored(command, f'--config f1tenth {POST}')
    assert case['metrics']['min_clearance'] is None and 'not checked' in case['warnings'][0]


def test_jitter_is_neither_motion_nor_distance(command, weave):
    noise = np.random.default_rng(0).normal(size=(2, len(weave['time'])))
    write_log(time=weave['time'], x=1e-4 * noise[0], y=1e-4 * noise[1])
    assert scored(command)['reason'] == 'the vehicle never moved'
    write_log(time=weave['time'], x=weave['x'] + 0.03 * noise[0], y=weave['y'] + 0.03 * noise[1])
    assert scored(command)['metrics']['distance'] == approx(weave['vx'].sum() / 100, rel=0.02)


def test_a_sideways_speed_counts(command):
    time = np.arange(0, 20, 0.05)
    write_log(time=time, x=0.3 * time, y=0.4 * time, vx=0.3, vy=0.4)
    assert scored(command)['metrics']['max_speed'] == approx(0.5)


def test_a_trailers_clearance_needs_its_angle(command):
    post = {'x': 0, 'y': 12, 'radius': 1}
    truck = load_config('semi_truck', {'world.obstacles.a': post})
    run = simulate(truck, {'speed': 4, 'steering_angle': 0.25}, 25)
    options = '--config semi_truck --set world.obstacles.a.y=12 --set world.obstacles.a.radius=1'
    run.write_csv('log.csv')
    assert scored(command, options)['metrics'] == approx(score(run), rel=1e-6)
    write_log(time=run.time, x=run.x, y=run.y, yaw=run.yaw)
    assert scored(command, options)['metrics']['min_clearance'] is None


@pytest.mark.parametrize(
    ('options', 'said'),
    [
        ('--column time=nosuch', 'no values of nosuch'),
        ('--column x=x*1e999', 'the factor of x is inf'),
        ('--set vehicle.length=[1,2]', 'one vehicle'),
        ('--path ~$nobody/a.csv', '~$nobody/a.csv'),
    ],
)
def test_a_bad_option_gets_one_line(command, weave, options, said):
    write_log(**weave)
    status, _, error = command(f'score log.csv {options}')
    assert status == 1 and said in error and error.count('\n') == 1


@pytest.mark.parametrize('options', ['', '--config f1tenth', '--set vehicle.length=4'])
def test_only_a_run_that_is_known_to_be_kinematic_fails_past_the_grip(command, options):
    line = (
        'evaluate --controller mine:circle --vary-arg speed=20 --vary-arg radius=10 --duration 2'
    )
    assert 'a real car would slide' in command(f'{line} --runs out')[1]
    assert 'a real car would slide' in command(f'score out/1.csv {options}')[1]
    # A real car with wings can corner like that, whichever model its config names.
    time = np.arange(200) / 100
    write_log(time=time, x=10 * np.sin(2 * time), y=10 - 10 * np.cos(2 * time), yaw=2 * time)
    assert scored(command, options)['passed']


def test_a_config_takes_the_place_of_a_run_files_own_that_no_longer_loads(command):
    simulate({'model': 'kinematic_bicycle'}, {'speed': 1}, 1).write_csv('log.csv', True)
    Path('log.csv').write_text(Path('log.csv').read_text().replace('kinematic_bicycle', 'gone'))
    assert 'log.csv: ' in command('score log.csv')[2]
    assert scored(command, '--config f1tenth')['passed']


def test_a_position_in_millimeters_is_refused_with_options_that_mend_it(command, weave):
    write_log(time=weave['time'], x=1000 * weave['x'], y=1000 * weave['y'])
    status, _, error = command('score log.csv')
    assert status == 1 and 'are not in m;' in error
    options = error.partition('as in ')[2].replace('"', '')
    assert scored(command, options)['metrics']['max_speed'] == approx(3, rel=0.01)


def test_an_accelerometer_is_left_out_of_a_turn_on_the_spot(command):
    time = np.arange(0, 10, 0.05)
    write_log(time=time, x=0, y=0, yaw=time, yaw_rate=1, ay=0.01 * np.sin(time))
    case = scored(command)
    assert case['passed'] and 'log.csv:ay does not follow' in case['warnings'][0]
