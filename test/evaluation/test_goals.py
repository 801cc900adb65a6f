"""Goals, judged on the true pose: for functions, for logs, and with a stack that reports."""

import json
import math
import shlex
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import UserError, evaluate, score, simulate

SEEK = 'evaluate jackal --controller mine:seek --json r.json'


def first_case():
    return json.loads(Path('r.json').read_text())['cases'][0]


def test_goals_are_reached_in_order_with_a_time_and_an_error_each(command):
    status, out, _ = command(f'{SEEK} --goal 3,0 --goal -2,3,1.57 --goal-tolerance 0.2,0.1')
    case = first_case()
    assert status == 0 and case['metrics']['goals_reached'] == 2
    assert [goal['goal'] for goal in case['goals']] == [[3, 0, None], [-2, 3, 1.57]]
    assert sum(goal['time'] for goal in case['goals']) == approx(case['metrics']['duration'])
    assert max(goal['error'] for goal in case['goals']) == case['metrics']['max_goal_error'] < 0.2
    assert case['goals'][1]['yaw_error'] <= 0.1 and 'goal 2, at (-2, 3, 1.57): reached' in out
    assert command('', *shlex.split(case['command'])[1:], '--json', 'r.json')[0] == 0
    assert first_case() == case


@pytest.mark.parametrize(
    ('options', 'reason'),
    [
        ('--vary-arg fault=stop_short', 'ended 0.8'),
        ('--vary-arg fault=stop_short', 'it came no nearer for 30 s'),
        ('--vary-arg fault=drive_through', 'it came no nearer for 180 s'),
        ('--vary-arg fault=keep_yaw', 'and 3 rad from it'),
        ('--duration 2', 'the time ran out at 2 s'),
    ],
)
def test_a_goal_that_is_not_reached_is_named(command, options, reason):
    assert command(f'{SEEK} --goal 4,0,3 --goal 0,0 {options}')[0] == 1
    case = first_case()
    assert case['reason'].startswith('goal 1 of 2, at (4, 0, 3), was not reached')
    assert reason in case['reason'] and case['metrics']['goals_reached'] == 0
    assert case['goals'][1]['time'] is None


def test_a_long_detour_is_no_reason_to_give_up():
    def away_and_back(time, state):
        return {'speed': -0.2 if time < 50 else 1.0 * (state.x < 2)}

    assert evaluate('jackal', away_and_back, goals=[(2, 0)])


def test_a_function_that_believes_drifting_odometry_does_not_pass():
    def by_odometry(time, state):
        return {'speed': 1.0 * (state.readings.odometry.x < state.goal.x)}

    options = {'goals': [(20, 0)], 'vary': {'noise.wheel_scale': [0, 0.2]}}
    exact, lost = evaluate(None, by_odometry, **options).cases
    assert exact.passed and 'was not reached' in lost.reason


def test_the_state_has_no_goal_without_goals():
    assert evaluate(None, lambda time, state: {'speed': 1 * (state.goal is None)}, duration=1)


def test_a_run_and_its_file_are_scored_against_goals(command):
    run = simulate(None, {'time': [0, 3, 4, 6, 7], 'speed': [1, 0, 1, 0, 0]})
    metrics = score(run, goals=[(3, 0.2), (5, -0.3)])
    assert (metrics.goals_reached, metrics.max_goal_error) == (2, approx(0.3))
    assert score(run, goals=[(5, 0), (3, 0)]).goals_reached == 1
    assert score(run, goals=[(1, 0)]).goals_reached == 0
    batch = simulate(None, {'time': [0, 3, 4], 'speed': np.array([[1, 0, 0], [2, 0, 0]])})
    assert list(score(batch, goals=[(3, 0)]).goals_reached) == [1, 0]
    run.write_csv('run.csv')
    assert command('score run.csv --goal 3,0 --goal 5,0')[0] == 0
    status, out, _ = command('score run.csv --goal 3,0 --goal 7,0')
    assert status == 1 and 'goal 2 of 2' in out and 'ended 2 m from it: the log ends' in out


@pytest.mark.parametrize(
    ('options', 'complaint'),
    [
        ({'goals': [(1, 0), (900, 0)]}, r'goal 2, at \(900.00, 0.00\), is off the map'),
        ({'goals': [(0, 1.25)]}, 'is inside a wall'),
        ({'goals': [(1, math.nan)]}, 'must be X,Y or X,Y,YAW'),
        ({'goals': ['1,2,3,4']}, 'must be X,Y or X,Y,YAW'),
        ({'goals': [(1, 0)], 'goal_tolerance': 0}, 'each more than 0'),
        ({'goals': [(1, 0)], 'path': 'race_track', 'laps': 1}, 'not both'),
        ({'require': 'goals_reached>0'}, 'needs goals'),
        ({'until_exit': 'mission'}, 'go with --launch'),
    ],
)
def test_a_goal_that_cannot_work_is_refused(monkeypatch, options, complaint):
    monkeypatch.setattr('os.fork', lambda: pytest.fail('a case ran'))
    with pytest.raises(UserError, match=complaint):
        evaluate('f1tenth', lambda t, s: None, overrides={'world.map': 'race_track'}, **options)


def test_a_walker_is_measured_apart_and_a_collision_says_who_was_moving(command):
    def crossing(time, state, speed, stop_at):
        return {'speed': speed * (state.x < stop_at or time > 9)}

    walker = {'radius': 0.25, 'route': [3.0, 4.0, 3.0, -4.0], 'speed': 1.0}
    world = {'world.obstacles': {'walker': walker, 'post': {'x': 1, 'y': 2, 'radius': 0.5}}}
    Path('c.csv').write_text('speed,stop_at\n2,99\n2,3\n0.6,99\n')
    options = {'overrides': {**world, 'vehicle.radius': 0.2}, 'duration': 7, 'cases': 'c.csv'}
    ahead, waits, late = evaluate(
        {'model': 'differential_drive'}, crossing, runs='runs', report='r.html', **options
    ).cases
    # Their nearest approach, for speeds of 2 and 1 m/s at right angles, is 5 / sqrt(5) m.
    assert ahead.metrics.min_moving_clearance == approx(math.sqrt(5) - 0.45, abs=1e-3)
    assert waits.passed and (waits.metrics.times_hit, waits.metrics.collisions) == (1, 0)
    assert waits.metrics.min_moving_clearance == approx(2.5 - 0.45, abs=0.03)
    assert late.passed and late.metrics.min_clearance == approx(1.3, abs=1e-3)
    assert Path('r.html').read_text().count('class="mover obstacle"') == 3
    for case in (ahead, waits):
        assert command(f'score runs/{case.number}.csv --json r.json')[0] == 0
        assert first_case()['metrics'] == approx(case.metrics)
    walker['route'] = [5.0, 0.0, -5.0, 0.0]
    (head_on,) = evaluate(
        'jackal', crossing, overrides=world, vary_args={'speed': 1, 'stop_at': 9}
    ).cases
    assert 'the obstacle walker at 1 m/s, while that was moving toward it too' in head_on.reason
    assert head_on.metrics.min_moving_clearance == 0 < head_on.metrics.min_clearance


def test_goals_may_be_an_iterator_and_lie_near_each_other(folder):
    goals = zip([0.3, 0.7], [0, 0], strict=True)
    (case,) = evaluate('jackal', 'mine:seek', goals=goals, require='max_goal_error<0.1').cases
    assert case.passed and case.metrics.goals_reached == 2


def test_a_log_that_jitters_at_its_goal_stands_there(command):
    time = np.arange(60) / 10
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(0, 0.01, (2, 60))
        table = np.column_stack([time, np.minimum(time, 4) + noise[0], noise[1]])
        np.savetxt('log.csv', table, delimiter=',', header='time,x,y', comments='')
        assert command('score log.csv --goal 4,0')[0] == 0
    assert command('score log.csv --goal 2,0')[0] == 1
    assert 'log.csv has none' in command('score log.csv --goal 4,0,0')[2]


def test_no_output_replaces_a_route_or_a_file_that_an_argument_names(command):
    Path('walk.csv').write_text('x,y\n5,5\n6,6\n')
    walker = ' '.join(
        f'--set world.obstacles.w.{v}' for v in ('radius=1', 'speed=1', 'route=walk.csv')
    )
    for options in (walker, '--vary-arg note=walk.csv'):
        line = f'evaluate --controller mine:circle {options} --json walk.csv'
        assert 'already an input' in command(line)[2]


def swings(time, state):
    """Drives to x = 2, and then 0.3 m to either side of that, without ever stopping."""
    return {'speed': 1.0 if time < 2 else 0.3 * math.cos(time - 2)}


@pytest.mark.parametrize(
    ('controller', 'goal'),
    [
        (swings, (2, 0)),
        (lambda time, state: {'speed': 1.0 * (time < 2), 'yaw_rate': 0.3 * (time > 3)}, (2, 0, 2)),
        (lambda time, state: {'speed': 0.0, 'yaw_rate': math.cos(time)}, (0, 0, 1)),
    ],
    ids=['reverses', 'spins', 'rocks'],
)
def test_having_no_speed_for_a_moment_is_no_stop(command, controller, goal):
    robot = {'model': 'differential_drive'}
    (case,) = evaluate(robot, controller, goals=[goal], duration=15, runs='runs').cases
    assert case.failure == 'goal not reached'
    assert command('score runs/1.csv --goal', ','.join(map(str, goal)))[0] == 1


def test_a_drive_may_end_in_the_moment_that_it_stops():
    run = simulate(None, {'time': [0, 3, 3.02], 'speed': [1, 0, 0]})
    assert score(run, goals=[(3, 0)]).goals_reached == 1
