"""Sampled cases, tables of cases, pass rates, the best case, and baselines."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import UserError, evaluate, simulate

CIRCLE = 'evaluate small.yaml --controller mine:circle --duration 0.2 --json r.json'
CLEAN = 'name,speed,drive.gain\nslow,1.5,\nfast,3,0.5\n'


def results():
    return json.loads(Path('r.json').read_text())


def test_draws_are_even_seeded_and_shared_by_the_combinations(command):
    line = f'{CIRCLE} --vary drive.gain=1,2 --vary-arg speed=1..3 --samples 10'
    assert command(f'{line} --min-pass-rate 0.5 --require max_speed<3')[0] == 1
    found = results()
    slow, fast = np.reshape([case['parameters']['speed'] for case in found['cases']], (2, 10))
    assert list(slow) == list(fast) and sorted((slow - 1) // 0.2) == list(range(10))
    assert len({case['parameters']['seed'] for case in found['cases']}) == 10
    assert [each['pass_rate'] for each in found['combinations']] == [1, approx(0.25, abs=0.051)]
    # Wilson's lower bound for n of n is n / (n + z²).
    assert found['combinations'][0]['pass_rate_interval'] == approx([10 / 13.8415, 1], abs=1e-4)
    assert found['pass_rate_interval'][0] < found['pass_rate'] < found['pass_rate_interval'][1]
    wanted = found['cases'][13]
    command('', *shlex.split(wanted['command'])[1:], '--json', 'r.json')
    assert results()['cases'][0]['metrics'] == wanted['metrics']
    assert command(f'{line} --min-pass-rate 0.2 --require max_speed<3')[0] == 0
    assert results()['cases'] == found['cases']
    command(f'{line} --set seed=5')
    assert results()['cases'][0]['parameters']['speed'] != slow[0]


def test_a_whole_parameter_is_drawn_whole_and_a_range_without_effect_is_named(folder):
    options = {'overrides': {'lidar.rate': 5}, 'vary': {'lidar.beams': '1..4'}, 'samples': 4}
    result = evaluate(
        None, lambda t, s: {'speed': bool(s.readings.scan) + 0}, duration=1, **options
    )
    assert sorted(case.parameters['lidar.beams'] for case in result.cases) == [1, 2, 3, 4]
    assert result.passed and result.idle_names == ['lidar.beams']


def test_samples_with_nothing_random_prove_nothing(command):
    status, out, _ = command(f'{CIRCLE} --samples 3')
    assert status == 1 and 'changing seed proves nothing' in out


@pytest.mark.parametrize(('fault', 'status'), [('raise', 0), ('die', 1)])
def test_a_case_that_could_not_be_run_is_never_tolerated(command, fault, status):
    line = f'evaluate --controller mine:faulty --duration 2 --vary-arg fault=none,{fault}'
    assert command(f'{line} --min-pass-rate 0.5')[0] == status


@pytest.mark.parametrize(
    'table',
    [
        CLEAN,
        f'My cases, March\n{CLEAN}',
        '\ufeffMy cases;;\r\n\r\nName;Speed;Drive.Gain\r\nslow;1,5;\r\n;;\r\nfast;3;0,5\r\n',
        '# a comment\n\tname\tspeed\tdrive.gain\n0\t"slow"\t1.5\n1\tfast\t3\t0.5\n',
    ],
)
def test_a_table_is_read_as_users_save_it(command, table):
    Path('cases.csv').write_text(table, encoding='utf-8', newline='')
    assert command(f'{CIRCLE} --cases cases.csv')[0] == 0
    cases = results()['cases']
    assert [case['parameters']['name'] for case in cases] == ['slow', 'fast']
    assert [case['metrics']['max_speed'] for case in cases] == approx([1.5, 1.5], rel=1e-3)


@pytest.mark.parametrize(
    'table', ['speed\n1,5\n2,5\n', '# m/s\nMy cases\nspeed\n"1,5"\n2.5\n', 'speed,\n1.5,\n2.5,\n']
)
def test_a_single_column_may_have_decimal_commas(command, table):
    Path('cases.csv').write_text(table)
    assert command(f'{CIRCLE} --cases cases.csv')[0] == 0
    assert [case['parameters'] for case in results()['cases']] == [{'speed': 1.5}, {'speed': 2.5}]


@pytest.mark.parametrize(
    ('table', 'goals'),
    [
        ('name;goal\n1,5;4,2\n', [[4, 2, None]]),
        ('name,goal\na,"4,2"\n', [[4, 2, None]]),
        ('goal\n4,2\n', [[4, 2, None]]),
        ('Goal\n1,5 2,5 > 4,2\n', [[1.5, 2.5, None], [4, 2, None]]),
    ],
)
def test_a_goal_cell_may_be_written_as_on_the_command_line(command, table, goals):
    Path('cases.csv').write_text(table)
    assert (
        command('evaluate jackal --controller mine:seek --cases cases.csv --json r.json')[0] == 0
    )
    assert [each['goal'] for each in results()['cases'][0]['goals']] == goals


def test_each_row_can_have_its_own_map_start_path_and_goals(command):
    Path('sub').mkdir()
    Path('sub/line.csv').write_text('x,y\n5,5\n5,8\n')
    rows = 'world.map,initial.x,path,goal\noffice,0.2,,1 0 > 0 0 3\n,,line.csv,5 8\n'
    Path('sub/cases.csv').write_text(rows)
    line = 'evaluate jackal --controller mine:seek --json r.json'
    assert command(f'{line} --cases sub/cases.csv')[0] == 0
    first, second = results()['cases']
    assert first['metrics']['goals_reached'] == 2 and first['metrics']['min_clearance'] > 0
    assert second['metrics']['max_cross_track_error'] < 0.01
    for case in (first, second):
        command('', *shlex.split(case['command'])[1:], '--json', 'r.json')
        assert results()['cases'][0]['metrics'] == case['metrics']


@pytest.mark.parametrize(
    ('table', 'options', 'complaint'),
    [
        (CLEAN, '--vary-arg speed=1,2', 'both varied and a column'),
        ('sped\n1\n', '', 'did you mean speed?'),
        ('speed\n', '', 'at least one row'),
        ('1,2\n3,4\n', '', 'must name the columns'),
        ('speed,speed\n1,2\n', '', 'two columns are named speed'),
        ('name,speed\na,1,5\n', '', "line 2: '5' stands under no column name"),
        ('name;speed\na;1,500\n', '', 'may be a fraction or thousands'),
        ('speed\n1,500\n2,250\n', '', 'line 2: 1,500 may be a fraction or thousands'),
        ('name,goal\na,4,2\n', '', "'2' stands under no column name; if it belongs"),
        ('name,speed\n,m/s\na,1\nb,\n', '', "line 2: speed is 'm/s', above numbers"),
        ('speed;radius\n[knots];-\n1,5;2\n', '', 'a row of units'),
        (f'{CLEAN}Total,4.5,0.5\n', '', "line 4: 'Total' begins a row of totals"),
        (',speed\n0,1\n1,2\nSUM:,3\n', '', 'a row of totals'),
        ('goal\n1 north\n', '', 'line 2: the goal'),
        ('a:b\n1\n', '', 'a function has none'),
        (CLEAN, '--vary-arg radius=1..2', 'needs --samples'),
        (CLEAN, '--vary-arg radius=2..1 --samples 2', 'with LOW below HIGH'),
        (CLEAN, '--vary seed=1,2 --samples 2', 'a seed of its own'),
        (CLEAN, '--vary drive.delay=-0.001..1 --samples 2', 'drive.delay is -0.001'),
        (CLEAN, '--vary-node gain=1', 'must be NODE:PARAMETER'),
        (CLEAN, '--minimize lap_time', 'lap_time needs a path'),
        (CLEAN, '--baseline cases.csv', 'not a file that --json wrote'),
        (CLEAN, '--report cases.csv', 'already an input'),
    ],
)
def test_a_bad_table_or_range_is_refused(command, monkeypatch, table, options, complaint):
    monkeypatch.setattr('os.fork', lambda: pytest.fail('a case ran'))
    Path('cases.csv').write_text(table)
    status, _, error = command(f'{CIRCLE} --cases cases.csv {options}')
    assert status == 1 and complaint in error and error.count('\n') == 1


def test_the_best_case_is_one_that_passed(command):
    line = f'{CIRCLE} --vary-arg speed=1,2,3 --require max_speed<2.5'
    assert 'The best is case 2 (speed=2)' in command(f'{line} --maximize distance')[1]
    assert results()['best'] == 2
    assert 'try speed below 1' in command(f'{line} --minimize distance')[1]
    command(f'{line} --minimize distance --require distance>9')
    assert results()['best'] is None


def test_combinations_rank_by_pass_rate_and_then_by_the_mean(command):
    line = f'{CIRCLE} --vary-arg speed=1,2,4 --vary drive.gain=0.5..1 --samples 4'
    command(f'{line} --require max_speed<3 --maximize distance')
    found = results()
    assert [each['parameters']['speed'] for each in found['combinations']] == [2, 1, 4]
    assert found['best'] in found['combinations'][0]['cases']


def test_a_baseline_is_matched_by_values_and_not_by_order(command):
    line = f'{CIRCLE} --require max_speed<2.5'
    command(f'{line} --vary-arg speed=1,2,3')
    assert 'Nothing differs' in command(f'{line} --vary-arg speed=1,2,3 --baseline r.json')[1]
    out = command(f'{line} --vary-arg speed=4,2.0,1 --set drive.gain=1.5 --baseline r.json')[1]
    found = results()
    assert (found['newly_failed'], found['newly_passed'], found['unmatched']) == ([2], [], [1])
    assert 'Newly failed since the baseline: case 2.' in out and 'Worse since the baseline' in out
    moved = {(each['case'], each['metric']): each for each in found['moved_metrics']}
    assert moved[3, 'max_speed']['verdict'] == 'worse' and (3, 'duration') not in moved


def test_runs_are_kept_and_never_replace_an_input(command):
    line = 'evaluate small.yaml --controller mine:faulty --path circle.csv --json r.json'
    command(f'{line} --vary-arg fault=a,b --runs out')
    command(f'{line} --vary-arg fault=none,die --event 1:drive.gain=0.5 --runs out')
    assert [file.name for file in Path('out').iterdir()] == ['1.csv']
    expected = results()['cases'][0]['metrics']
    assert command('score out/1.csv --path circle.csv --json r.json')[0] == 0
    assert results()['cases'][0]['metrics'] == approx(expected)
    with pytest.raises(UserError, match='would be replaced by a run'):
        evaluate(None, 'mine:circle', path='out/1.csv', runs='out')


def test_only_the_runs_of_an_earlier_sweep_are_removed(command):
    line = 'evaluate --controller mine:circle --duration 0.2 --runs out'
    command(f'{line} --vary-arg speed=1,2,3,4')
    Path('out/3.csv').rename('out/7.csv')
    Path('out/5.csv').write_text('my own notes')
    Path('out/8.csv').mkdir()
    simulate('f1tenth', {'speed': 1}, 1).write_csv('out/6.csv', with_parameters=True)
    before = sorted(Path('out').iterdir())
    assert command(f'{line} --require nothing<1')[0] == 1
    assert sorted(Path('out').iterdir()) == before
    assert command(f'{line} --path out/4.csv')[0] == 0
    assert sorted(file.stem for file in Path('out').iterdir()) == list('145678')


def test_a_missed_limit_has_its_moment_and_the_output_from_then(folder):
    def speeds_up(time, state):
        print(f'at {time:.2f}')
        return {'speed': time}

    (case,) = evaluate(None, speeds_up, duration=9, require='max_speed<2').cases
    assert case.failed_at == approx(2, abs=0.021) and case.failure == 'max_speed'
    assert 'at 2.00' in case.output_at_failure and 'at 2.20' not in case.output_at_failure


def test_no_row_of_a_table_is_lost_or_left_without_a_task(command):
    Path('cases.csv').write_text('name;speed;radius\n#1 stopped;0;\nb;;\nc;;\nd;;\n')
    assert 'Failed: 1 of 4' in command(f'{CIRCLE} --cases cases.csv')[1]
    Path('cases.csv').write_text('name,goal\na,1 0\nb,\n')
    assert 'case 2 has no goal' in command('evaluate --controller mine:seek --cases cases.csv')[2]


def test_a_bad_command_on_the_way_is_a_failure_like_any_other():
    def garbles(time, state, at):
        return {'speed': np.nan if time >= at else 1}

    result = evaluate(None, garbles, duration=1, vary_args={'at': [0.5, 9]}, min_pass_rate=0.5)
    assert result.passed and not result.idle_names and 'at 0.5 s' in result.cases[0].reason


def test_a_baseline_matches_across_settings_and_folders(command, folder):
    Path('cases.csv').write_text('path\ncircle.csv\n./circle.csv\n')
    command(f'{CIRCLE} --cases cases.csv --vary-arg speed=4')
    command(f'{CIRCLE} --cases {folder}/cases.csv --vary-arg speed=0 --baseline ./r.json')
    assert results()['newly_failed'] == [1, 2]


@pytest.mark.parametrize(
    'gains',
    [
        [np.eye(2), 2 * np.eye(2)],
        [{0: np.full(2, 1.0), 'limit': np.inf}, {0: np.full(2, 2.0), 'limit': np.inf}],
    ],
)
def test_an_argument_may_be_an_array_or_hold_one(folder, gains):
    def drives(time, state, gain):
        return {'speed': gain[0][0]}

    options = {'duration': 0.2, 'vary_args': {'gain': gains}, 'json': 'r.json'}
    first = evaluate(None, drives, **options)
    assert [case.metrics.max_speed for case in first.cases] == [1, 2]
    assert not any('\n' in case.name for case in first.cases)
    assert 'Infinity' not in Path('r.json').read_text()
    assert not any(evaluate(None, drives, baseline='r.json', **options).changes)


def test_no_command_is_given_for_an_array(command):
    vary_args = {'note': [np.eye(2)]}
    (case,) = evaluate('f1tenth', 'mine:circle', duration=0.2, vary_args=vary_args).cases
    assert case.passed and case.command == ''
