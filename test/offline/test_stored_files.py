"""Files that earlier releases wrote open whole."""

import json
import pickle
from pathlib import Path

import numpy as np
from pytest import approx

from vehicle_sim import Maneuver, evaluate, load_config, plot_run, simulate
from vehicle_sim.analysis.clearance import min_clearance
from vehicle_sim.cli.main import main
from vehicle_sim.parameters.ros_yaml import read_parameter_file
from vehicle_sim.simulation.run_files import read_runs

STORED = Path(__file__).with_name('stored')
# What the stored runs were driven with.
MANEUVER = Maneuver('sine', 10, 0.05)
CRASH_COMMANDS = {'speed': 1.5, 'steering_angle': 0.05}


def test_a_parameter_file_of_the_first_release_opens_whole():
    path = STORED / 'parameters_by_0.1.0.yaml'
    config, stored = load_config(path), read_parameter_file(path)
    assert len(stored) > 80 and all(config[name] == value for name, value in stored.items())


def test_a_run_file_of_the_first_release_is_scored_and_its_columns_keep_their_places(tmp_path):
    path = STORED / 'run_by_0.1.0.csv'
    stored = np.genfromtxt(path, delimiter=',', names=True)
    run = simulate(load_config('sedan', {'rate': 10, 'model': 'pacejka_bicycle'}), MANEUVER, 4)
    for name, (our_name, column) in zip(stored.dtype.names, run.columns().items(), strict=False):
        assert name == our_name and column == approx(stored[name], abs=1e-9)
    assert main(['score', str(path), '--json', str(tmp_path / 'score.json')]) == 0
    (case,) = json.loads((tmp_path / 'score.json').read_text())['cases']
    assert case['metrics']['distance'] == approx(40, abs=0.1)


def test_a_pickled_run_of_the_first_release_is_a_whole_run(tmp_path):
    run = pickle.loads((STORED / 'run_by_0.1.0.pickle').read_bytes())
    assert simulate(run.config, MANEUVER, 4).y == approx(run['y'], abs=1e-9)
    run.write_csv(tmp_path / 'run.csv')
    assert not run.collided.any() and plot_run(run).axes


def test_a_parameter_file_of_the_second_release_opens_whole():
    path = STORED / 'parameters_by_0.2.0.yaml'
    config, stored = load_config(path), read_parameter_file(path)
    assert len(stored) > 130 and all(config[name] == value for name, value in stored.items())


def test_the_runs_of_the_second_release_open_and_drive_as_they_did():
    pickled = pickle.loads((STORED / 'run_by_0.2.0.pickle').read_bytes())
    (from_file,) = read_runs(STORED / 'run_by_0.2.0.csv', STORED / 'parameters_by_0.2.0.yaml')
    again = simulate(pickled.config, CRASH_COMMANDS, 4, events=pickled.events)
    (crash,) = again.contacts
    for stored in pickled, from_file:
        assert [each.time for each in stored.contacts] == approx([crash.time])
        for name, column in again.columns().items():
            # That release left the stop out of the accelerations.
            rows = (again.time != crash.time) | (name not in ('ax', 'ay'))
            assert column[rows] == approx(stored[name][rows], abs=1e-9)
    assert min_clearance(pickled) == approx(0, abs=1e-4) and plot_run(pickled).axes


def test_the_runs_of_the_third_release_open_with_their_parameters_and_drive_as_they_did():
    path = STORED / 'parameters_by_0.3.0.yaml'
    config, stored = load_config(path), read_parameter_file(path)
    assert len(stored) > 150
    assert all(np.array_equal(config[name], value) for name, value in stored.items())
    pickled = pickle.loads((STORED / 'run_by_0.3.0.pickle').read_bytes())
    for run in pickled, *read_runs(STORED / 'run_by_0.3.0.csv'):
        again = simulate(run.config, CRASH_COMMANDS, 4, events=run.events)
        assert run.collided.any() and min_clearance(run) == approx(0, abs=1e-4)
        for name, column in again.columns().items():
            assert column == approx(run[name], abs=1e-9)


def test_a_result_of_the_third_release_serves_as_a_baseline():
    result = evaluate(
        'f1tenth',
        lambda *given: CRASH_COMMANDS,
        duration=1,
        vary={'drive.max_speed': [1, 2]},
        require='distance>2',
        baseline=STORED / 'results_by_0.3.0.json',
    )
    assert len(result.changes.newly_failed) == 1
