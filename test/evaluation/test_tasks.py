"""When a drive is done, and whether it counts: no wrong pass, and no wrong failure."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from random_paths import path_and_drive

from vehicle_sim import UserError, evaluate, score, simulate, track
from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.analysis.tracking import Tracker

LINE = [(x, 0.0) for x in np.linspace(0, 5, 51)]
ANGLES = np.linspace(0, math.tau, 400, endpoint=False)
RING = 3 * np.column_stack([np.sin(ANGLES), 1 - np.cos(ANGLES)])
AROUND_THE_RING = math.atan(0.3302 / 3)
WALL = '--config f1tenth --set world.obstacles.w.length=0.05 --set world.obstacles.w.width=9'


def scripted(*phases):
    """Each phase is the time until which it lasts, a speed and a steering angle."""

    def controller(time, state):
        _, speed, angle = next((each for each in phases if time < each[0]), (0, 0, 0))
        return {'speed': speed, 'steering_angle': angle}

    return controller


def only_case(*arguments, **options):
    (case,) = evaluate(*arguments, **options).cases
    return case


def write_table(name, **columns):
    table = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(name, table, delimiter=',', header=','.join(columns), comments='')


def scored(command, options):
    command(f'score log.csv --json s.json {options}')
    return json.loads(Path('s.json').read_text())['cases'][0]


THREE_POINT_TURN = (6, 1, 0.5), (11, -1, -0.5), (16, 1, 0.5)
PARKING = (8, 1, 0), (11, -1, -0.5), (14, -1, 0.5)


@pytest.mark.parametrize('phases', [THREE_POINT_TURN, PARKING])
def test_a_maneuver_that_is_driven_beside_its_path_has_that_error_and_is_finished(phases):
    planned, beside = (simulate({'initial.y': y}, scripted(*phases), 18) for y in (0, 0.03))
    path = np.column_stack([planned.x, planned.y])[::25]
    assert abs(track(beside, path).cross_track_error).max() == approx(0.03, abs=0.003)
    assert score(beside, path).laps == approx(1)
    case = only_case(
        None, scripted(*phases), path=path, overrides={'initial': {'y': 0.03, 'yaw': 0}}
    )
    assert case.passed and case.metrics.max_cross_track_error == approx(0.03, abs=0.003)


@pytest.mark.parametrize('path', [LINE + LINE[-2::-1], [(0, 0), (5, 0), (0, 0)]])
@pytest.mark.parametrize(('turn', 'passes'), [(5, 1), (4.7, 1), (5.3, 1), (3.5, 0), (1, 0)])
def test_there_and_back_is_finished_only_by_turning_near_the_cusp(path, turn, passes):
    case = only_case(None, scripted((turn, 1, 0), (2 * turn, -1, 0)), path=path)
    assert case.passed == passes
    assert case.metrics.max_cross_track_error == approx(max(turn - 5, 0), abs=0.02)


@pytest.mark.parametrize('seed', range(90))
def test_a_drive_near_a_random_path_keeps_that_error_and_finishes(seed):
    points, drive, bound = path_and_drive(seed)
    path = Polyline(points, closed=False)
    pieces, tracker = np.array_split(drive, 1 + seed % 4), Tracker(path)
    error, progress = np.hstack([tracker.extend(piece)[:2] for piece in pieces])
    assert abs(error).max() <= bound * 1.001
    assert progress[0] < path.cusp_tolerance and progress.max() > path.length - path.cusp_tolerance


@pytest.mark.parametrize('seed', range(12))
def test_a_log_near_a_random_path_passes_and_its_first_half_does_not(command, seed):
    points, drive, bound = path_and_drive(3 * seed)
    write_table('path.csv', x=points[:, 0], y=points[:, 1])
    for part, passes in ((drive, True), (drive[: len(drive) // 2], False)):
        write_table('log.csv', time=np.arange(len(part)) / 20, x=part.real, y=part.imag)
        case = scored(
            command, f'--path path.csv --open --require max_cross_track_error<{bound * 1.01}'
        )
        assert case['passed'] == passes, case['reason']


def test_a_path_that_was_recorded_with_a_pause_adds_no_error():
    jitter = np.random.default_rng(0).normal(0, 0.004, (600, 2)) + np.array([2.5, 0])
    run = simulate(None, {'speed': 1}, 5)
    assert score(run, [*LINE[:25], *jitter, *LINE[26:]]).max_cross_track_error < 0.01


def test_a_mecanum_base_that_strafes_is_not_standing():
    def strafes(time, state):
        return {'speed': 0, 'lateral_speed': 0.5 * (state.y < 5)}

    case = only_case('ridgeback', strafes, path=np.fliplr(LINE), overrides={'initial.yaw': 0})
    assert case.passed and case.metrics.distance == approx(5, abs=0.02)


@pytest.mark.parametrize(('tolerance', 'passes'), [(None, False), (1.5, True)])
def test_passing_wide_of_an_open_paths_end_is_no_finish(tolerance, passes):
    options = {'path': LINE, 'overrides': {'initial.yaw': 0.2}, 'goal_tolerance': tolerance}
    case = only_case(None, scripted((99, 2, 0)), **options)
    assert case.passed == passes and (case.metrics.laps == 1) == passes
    assert case.metrics.max_cross_track_error == approx(5 * math.tan(0.2), abs=0.01)
    assert ("1.02 m beside the path's end" in case.reason) != passes


@pytest.mark.parametrize(('distance', 'passes'), [(0.43, True), (0.06, False)])
def test_a_short_path_is_finished_by_parking_near_its_end(distance, passes):
    case = only_case(None, scripted((distance / 0.2, 0.2, 0)), path=[(0, 0), (0.5, 0)])
    assert case.passed == passes


@pytest.mark.parametrize('first', [(19, 0.05), (19, 2)])
def test_turning_around_fails_a_case_that_only_has_to_last(first):
    controller = scripted((*first, AROUND_THE_RING), (99, -2, AROUND_THE_RING))
    assert 'the wrong way' in only_case('f1tenth', controller, path=RING, duration=35).reason


@pytest.mark.parametrize(
    ('answer', 'overrides', 'passes'),
    [
        ({}, {'initial.speed': 5}, False),
        (None, {'initial.speed': 5}, False),
        ({'steering_angle': 0.01}, {'initial.speed': 5}, True),
        ({'throttle': 0}, {'model': 'pacejka_bicycle', 'disturbance.force_x': 3000}, False),
    ],
)
def test_a_vehicle_that_nobody_drives_fails(answer, overrides, passes):
    case = only_case(None, lambda time, state: answer, duration=3, overrides=overrides)
    assert case.passed == passes and ('not by any command' in case.reason) != passes


@pytest.mark.parametrize(
    ('model', 'phases', 'passes'),
    [
        ('kinematic_bicycle', [(9, 8.5, AROUND_THE_RING)], False),
        ('kinematic_bicycle', [(9, 6.3, AROUND_THE_RING)], True),
        ('kinematic_bicycle', [(2, 8.5, 0), (2.3, 8.5, AROUND_THE_RING), (9, 8.5, 0)], True),
        ('linear_bicycle', [(9, 8.5, 0.3)], True),
    ],
)
def test_a_kinematic_car_cannot_corner_far_past_its_grip(model, phases, passes):
    case = only_case('f1tenth', scripted(*phases), duration=4, overrides={'model': model})
    assert case.passed == passes and ('use the model pacejka_bicycle' in case.reason) != passes


@pytest.mark.parametrize(
    ('options', 'error'),
    [
        ({'overrides': {'initial.x': 7.1}}, 0.1),
        ({'vary': {'initial.y': [2.8]}}, 0.2),
        ({'overrides': {'initial.yaw': math.pi / 2 + 0.02}}, 0.1),
    ],
)
def test_what_is_not_set_of_the_start_comes_from_the_path(options, error):
    case = only_case(None, scripted((99, 2, 0)), path=[(7, 3), (7, 8)], **options)
    assert case.passed and case.metrics.max_cross_track_error == approx(error, abs=0.002)


@pytest.mark.parametrize(
    ('mode', 'require', 'reason'),
    [
        ('report', 'collisions<=5', ''),
        ('report', 'collisions<2', 'collisions is 2, and must be < 2'),
        ('report', 'distance>1', 'the vehicle collided'),
        ('stop', 'collisions<=5', 'the vehicle collided'),
    ],
)
def test_a_requirement_decides_on_collisions_that_stop_nothing(mode, require, reason):
    posts = {'a': {'x': 2, 'radius': 0.1}, 'b': {'x': 4, 'radius': 0.1}}
    world = {'world': {'obstacles': posts, 'collisions': mode}}
    case = only_case('f1tenth', scripted((9, 2, 0)), duration=3, overrides=world, require=require)
    assert case.reason.startswith(reason) and case.passed == (not reason)


@pytest.mark.parametrize(
    ('path', 'complaint'),
    [([(0, 0), (0, 3)], 'runs through a wall'), ([(500, 0), (505, 0)], 'is off the map')],
)
def test_a_path_that_does_not_fit_the_map_is_refused(monkeypatch, path, complaint):
    monkeypatch.setattr('os.fork', lambda: pytest.fail('a case ran'))
    with pytest.raises(UserError, match=f'the path {complaint}'):
        evaluate('f1tenth', scripted(), path=path, overrides={'world.map': 'race_track'})


def test_what_a_controller_does_after_the_finish_does_not_count():
    def fails_past_the_end(time, state):
        assert state.x < 5.1
        return {'speed': 3}

    case = only_case(None, fails_past_the_end, path=LINE)
    assert case.passed and case.metrics.distance == approx(5, abs=0.031)


@pytest.mark.parametrize(
    ('rows', 'options', 'reason'),
    [
        (40, '', 'with 0.09 of 1 lap: the log ends at 3.9 s'),
        (40, '--laps 0.09', ''),
        (40, '--duration 3', ''),
        (40, '--duration 30', 'lasts for only 3.9 of the 30 s'),
        (400, '', ''),
        (390, '', 'did not finish'),
        (400, '--laps 1 --duration 30', 'did not finish'),
    ],
)
def test_a_log_is_held_to_the_same_task_as_a_run(command, rows, options, reason):
    write_table('ring.csv', x=RING[:, 0], y=RING[:, 1])
    write_table('log.csv', time=np.arange(rows) / 10, x=RING[:rows, 0], y=RING[:rows, 1])
    case = scored(command, f'--path ring.csv {options}')
    assert reason in case['reason'] and case['passed'] == (not reason)


def test_a_log_ends_where_it_finishes_an_open_path(command):
    write_table('line.csv', x=[0, 5], y=0)
    write_table('log.csv', time=np.arange(90) / 10, x=np.arange(90) / 10, y=0)
    case = scored(command, '--path line.csv --require max_cross_track_error<0.01')
    assert case['passed'] and 'the last 3.9 s of the log are not judged' in case['warnings'][-1]


@pytest.mark.parametrize('yaw', [{'yaw': 1e-4}, {}])
def test_a_log_cannot_jump_a_thin_wall_between_its_rows(command, yaw):
    time = np.arange(12) / 10
    write_table('log.csv', time=time, x=10 * time, y=0, **yaw)
    assert (
        'a wall or an obstacle'
        in scored(command, f'{WALL} --set world.obstacles.w.x=4.6')['reason']
    )
    assert scored(command, f'{WALL} --set world.obstacles.w.x=14.6')['passed']


def test_a_sparse_log_is_swept_around_a_bend_and_not_across_it(command):
    angles = np.arange(14) * 0.9
    write_table('log.csv', time=angles, x=3 * np.sin(angles), y=3 - 3 * np.cos(angles), yaw=angles)
    island = '--set world.obstacles.a.y=3 --set world.obstacles.a.radius=2.7'
    case = scored(command, f'--config f1tenth {island}')
    assert case['passed'] and case['metrics']['min_clearance'] == approx(0.3 - 0.155, abs=0.01)


def test_a_log_in_another_frame_than_the_map_does_not_pass(command):
    write_table('log.csv', time=np.arange(50) / 10, x=500 + np.arange(50) / 10, y=0, yaw=0.001)
    assert (
        'off the map' in scored(command, '--config f1tenth --set world.map=race_track')['reason']
    )


def test_a_run_file_is_scored_with_its_events(command):
    post = {'preset': 'f1tenth', 'world.obstacles.a': {'x': 4, 'radius': 0.2}}
    simulate(post, {'speed': 2}, 4, events={1: {'world.obstacles.a': None}}).write_csv('log.csv')
    given = '--config f1tenth --set world.obstacles.a.x=4 --set world.obstacles.a.radius=0.2'
    assert scored(command, given)['passed']


def test_a_log_passes_neither_by_a_late_start_nor_by_undoing_its_lap(command):
    write_table('line.csv', x=[0, 10], y=0)
    write_table('log.csv', time=np.arange(30) / 20, x=9 + np.arange(30) / 20, y=0)
    assert 'began 9 m along' in scored(command, '--path line.csv --duration 60')['reason']
    rows = np.r_[0:440, 440:-440:-1] % 400
    write_table('ring.csv', x=RING[:, 0], y=RING[:, 1])
    write_table('log.csv', time=np.arange(len(rows)) / 10, x=RING[rows, 0], y=RING[rows, 1])
    assert 'the wrong way' in scored(command, '--path ring.csv')['reason']
