import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import load_config, score, simulate

# 5 m in radius at 2 m/s, so a lap takes 5π s.
CIRCLING = {'speed': 2, 'yaw_rate': 0.4}


def circle(radius, points=4000):
    angles = np.linspace(0, math.tau, points, endpoint=False)
    return np.column_stack([radius * np.sin(angles), 5 - radius * np.cos(angles)])


def test_a_circle_has_the_metrics_of_its_closed_form():
    run = simulate(load_config(None, {'initial.speed': 2}), CIRCLING, 40)
    metrics = score(run, circle(5.2))
    assert metrics.duration == 40
    assert (metrics.distance, metrics.mean_speed, metrics.max_speed) == approx((80, 2, 2), 1e-5)
    assert (metrics.laps, metrics.lap_time) == approx((16 / math.tau, 5 * math.pi), 1e-4)
    assert metrics['max_cross_track_error'] == approx(0.2, abs=1e-5)
    assert metrics['rms_cross_track_error'] == approx(0.2, abs=1e-5)
    assert pickle.loads(pickle.dumps(metrics)) == metrics


def test_a_slanted_line_has_the_errors_of_a_ramp():
    run = simulate(load_config(None, {'initial.yaw': 0.1}), {'speed': 1}, 10)
    metrics = score(run, [(0, 0), (20, 0)])
    assert metrics.max_cross_track_error == approx(10 * math.sin(0.1))
    assert metrics.rms_cross_track_error == approx(10 * math.sin(0.1) / math.sqrt(3), 1e-5)
    assert metrics.laps == approx(math.cos(0.1) / 2) and metrics.lap_time is None


def test_a_sine_has_the_steering_rate_and_lateral_acceleration_of_its_closed_form():
    time = np.arange(2001) / 100
    steering = 0.05 * np.sin(math.tau * 0.25 * time)
    # With the center of gravity on the rear axle, the acceleration is v² tan δ / L.
    car = load_config(None, {'vehicle.cg_to_rear_axle': 0.001, 'initial.speed': 10})
    metrics = score(simulate(car, {'time': time, 'speed': 10, 'steering_angle': steering}))
    assert metrics.rms_steering_rate == approx(0.05 * math.tau * 0.25 / math.sqrt(2), 1e-3)
    assert metrics.max_lateral_acceleration == approx(100 * math.tan(0.05) / 2.68, 1e-3)
    assert metrics.laps is None and metrics.min_clearance is None


def test_the_lap_time_is_of_the_fastest_lap():
    run = simulate(None, {'time': [0, 5 * math.pi], 'speed': [2, 4], 'yaw_rate': [0.4, 0.8]}, 25)
    assert score(run, circle(5)).lap_time == approx(2.5 * math.pi, abs=0.01)


def test_a_lap_the_wrong_way_is_no_lap():
    metrics = score(simulate(None, CIRCLING, 20), circle(5)[::-1])
    assert metrics.laps == approx(-8 / math.tau, 1e-3) and metrics.lap_time is None


def test_a_batch_has_the_metrics_of_its_vehicles():
    runs = simulate(None, {'speed': [[0], [1], [2]], 'steering_angle': 0.5}, 20)
    together = score(runs, circle(5, 300))
    for vehicle in range(3):
        for name, value in score(runs[vehicle], circle(5, 300)).items():
            expected = math.nan if value is None else value
            assert together[name][vehicle] == approx(expected, nan_ok=True), name


@pytest.mark.parametrize('speed', [2, [[2], [3]]])
def test_a_run_file_scores_as_its_run(command, speed):
    run = simulate(None, {'speed': speed, 'steering_angle': 0.5}, 20)
    run.write_csv('run.csv')
    np.savetxt('line.csv', circle(5, 300))
    status, out, _ = command(
        'score run.csv --path line.csv --json s.json --report s.html --laps 1'
    )
    assert status == 0 and 'Passed' in out and 'Passed' in Path('s.html').read_text()
    last = json.loads(Path('s.json').read_text())['cases'][-1]
    assert last['metrics'] == approx(score(run[1] if run.batch_size else run, 'line.csv'))
    assert command('score run.csv --path line.csv --require', 'lap_time<1')[0] == 1
    assert 'did not finish' in command('score run.csv --path line.csv --laps 3')[1]


def test_a_log_of_positions_at_uneven_times_is_scored(command):
    time = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.03, 1000))
    rows = np.column_stack([1.7e9 + time, 5 * np.sin(0.4 * time), 5 - 5 * np.cos(0.4 * time)])
    np.savetxt('mocap.csv', rows, delimiter=',', header='t,pos_x,pos_y', comments='')
    np.savetxt('line.csv', circle(5.1))
    assert command('score mocap.csv --path line.csv --json s.json')[0] == 0
    metrics = json.loads(Path('s.json').read_text())['cases'][0]['metrics']
    assert metrics['lap_time'] == approx(5 * math.pi, 1e-3)
    assert metrics['rms_cross_track_error'] == approx(0.1, 1e-3)
    assert metrics['max_lateral_acceleration'] == approx(0.8, 0.02)
    assert metrics['rms_steering_rate'] is None and metrics['collisions'] is None
    status, out, _ = command('score mocap.csv --require', 'collisions<1')
    assert status == 1 and 'collisions was not measured' in out
