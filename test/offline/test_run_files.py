"""A run file holds what is needed to replay its world."""

import csv
import pickle
import warnings

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import UserError, World, load_config, simulate
from vehicle_sim.analysis.clearance import min_clearance
from vehicle_sim.simulation.notices import CollisionNotice, RangeNotice
from vehicle_sim.simulation.recording import Recorder
from vehicle_sim.simulation.run_files import read_runs

CAR = {'preset': 'f1tenth', 'world.obstacles.Old-crate': {'x': 3, 'radius': 0.2}}
EVENTS = {
    0.5: {'world.obstacles.Old-crate.y': 1.0, 'drive.max_speed': 5},
    1.0: {'world.obstacles.new.shape': 'none', 'integrator': 'euler'},
    4.0: {'world.obstacles.Old-crate': None},
}


@pytest.mark.parametrize('rate', [100, 30])
def test_events_come_back_and_are_replayed(tmp_path, rate):
    run = simulate({**CAR, 'rate': rate}, {'speed': 1}, 5, events=EVENTS)
    run.write_csv(tmp_path / 'run.csv')
    (read,) = read_runs(tmp_path / 'run.csv', CAR)
    assert list(read.events.values()) == list(EVENTS.values())
    assert list(read.events) == approx(list(EVENTS))
    assert read.x == approx(run.x)
    assert min_clearance(read) == approx(1 - 0.2 - 0.155, abs=1e-4)


def test_other_programs_still_read_a_run_with_events(tmp_path):
    run, path = simulate(CAR, {'speed': 1}, 5, events=EVENTS), tmp_path / 'run.csv'
    run.write_csv(path)
    assert np.loadtxt(path, delimiter=',', skiprows=1)[:, 1] == approx(run.x)
    assert np.genfromtxt(path, delimiter=',', names=True)['events'].sum() == 5
    with path.open() as file:
        assert [float(row['x']) for row in csv.DictReader(file)] == approx(run.x)


def test_each_vehicle_of_a_batch_has_its_own_events(tmp_path):
    cars = load_config('f1tenth', {'drive.max_speed': np.array([3.0, 4.0])})
    events = {0.5: {'drive.max_speed': np.array([1.0, 2.0])}}
    simulate(cars, {'speed': 5}, 1, events=events).write_csv(tmp_path / 'run.csv')
    assert [run.events for run in read_runs(tmp_path / 'run.csv')] == [
        {0.5: {'drive.max_speed': speed}} for speed in (1, 2)
    ]


def test_a_spoiled_cell_of_events_is_named_and_another_table_is_no_run(tmp_path):
    path = tmp_path / 'run.csv'
    simulate(CAR, {'speed': 1}, 5, events=EVENTS).write_csv(path)
    path.write_text(path.read_text().replace(' drive.max_speed=5', ''))
    with pytest.raises(UserError, match='line 52: events is'):
        read_runs(path)
    path.write_text('time,x,y\n0,0,0\n1,1,0\n')
    assert read_runs(path) == []


def test_recording_step_by_step_gives_what_simulate_does():
    world = World(CAR, EVENTS)
    recorder = Recorder(world, world.agents[0])
    for _ in range(5000):
        world.step(speed=0.1, steering_angle=0.1)
        recorder.record_step()
    whole = simulate(CAR, lambda time, state: {'speed': 0.1, 'steering_angle': 0.1}, 50)
    for run, expected in (recorder.run(), whole), (recorder.run(75), whole.first_rows(76)):
        assert run.y == approx(expected.y, abs=1e-3)
        assert run.commanded('speed') == approx(expected.commanded('speed'))
    assert recorder.run().events == EVENTS
    assert list(recorder.run(75).events) == list(recorder.run().first_rows(76).events) == [0.5]


def test_warnings_have_types_and_fields():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter('always')
        simulate(CAR, {'speed': 5}, 2)
        simulate('f1tenth', {'speed': 5, 'steering_angle': 0.3}, 2)
    crash, too_fast = (pickle.loads(pickle.dumps(each.message)) for each in caught)
    assert isinstance(crash, CollisionNotice) and 0.5 < crash.time < 1
    assert isinstance(too_fast, RangeNotice)
    assert str(too_fast).startswith(f'kinematic_bicycle at {too_fast.time:g} s: cornering')
