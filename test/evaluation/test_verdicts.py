import json
import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import SimulationWarning, UserError, evaluate

LAP = 'evaluate small.yaml --path circle.csv --json r.json'


def cases():
    return json.loads(Path('r.json').read_text())['cases']


def test_every_combination_is_a_case_in_the_order_given(command):
    line = f'{LAP} --controller mine:circle --vary drive.gain=1,0.5 --vary-arg radius=2,2.2'
    status, out, _ = command(f'{line} --laps 2 --require', 'max_cross_track_error<0.1')
    assert status == 1 and out.endswith('Failed: 2 of 4 cases.\n')
    assert 'radius=2.2 hurts most' in out
    assert [tuple(case['parameters'].values()) for case in cases()] == [
        (1, 2), (1, 2.2), (0.5, 2), (0.5, 2.2)
    ]  # fmt: skip
    assert [case['passed'] for case in cases()] == [True, False, True, False]
    metrics = [case['metrics'] for case in cases()]
    assert [m['lap_time'] for m in metrics] == approx(np.pi * np.array([1, 1.1, 2, 2.2]), 1e-3)
    assert [m['laps'] for m in metrics] == approx([2] * 4, abs=0.005)
    assert metrics[1]['max_cross_track_error'] == approx(0.4, abs=0.002)
    assert command(f'{line} --require', 'max_cross_track_error<0.5')[0] == 0


def test_a_fault_fails_its_case_with_the_reason_and_the_others_go_on(command):
    reasons = {
        'raise': 'the controller raised ValueError: lost at 1.01 s',
        'exit': 'the controller raised SystemExit',
        'vanish': 'exited with code 0',
        'die': 'died: Killed',
        'park': 'never moved',
        'stop': 'did not finish, with 0.31 of 1 lap: no headway after 1.0 s',
        'reverse': 'the wrong way',
        'garble': 'speed is nan',
        'misname': 'sped',
        'wrap': 'gave an array',
        'none': '',
    }
    status, *_ = command(f'{LAP} --controller mine:faulty --vary-arg fault={",".join(reasons)}')
    assert status == 1
    for (fault, reason), case in zip(reasons.items(), cases(), strict=True):
        assert reason in case['reason'] and case['passed'] == (fault == 'none')
    assert all('about to' in case['output'] for case in cases()[:4])
    assert cases()[0]['metrics']['duration'] == approx(1.02)


def test_a_controller_that_hangs_fails_with_where_it_hangs(command):
    assert command(f'{LAP} --controller mine.py:faulty --vary-arg fault=hang --timeout 1')[0] == 1
    (case,) = cases()
    assert 'no answer for 1 wall seconds' in case['reason'] and 'sleep(600)' in case['output']


@pytest.mark.parametrize(
    ('options', 'reason'),
    [
        ('--vary-arg fault=none --laps 1 --duration 2', 'the time ran out at 2 s'),
        ('--vary-arg fault=stop --duration 5', 'no headway after 1.0 s'),
        ('--vary-arg fault=chance --repeat 2', 'does not repeat: two runs part at 0.01 s'),
        ('--vary-arg fault=count --repeat 3 --jobs 1', ''),
        ('--vary-arg fault=none --duration 2', ''),
    ],
)
def test_durations_and_repeats(command, options, reason):
    assert command(f'{LAP} --controller mine:faulty {options}')[0] == bool(reason)
    assert reason in cases()[0]['reason']


def test_a_small_circle_around_the_middle_is_no_lap(command):
    line = f'{LAP} --controller mine:circle --vary-arg radius=0.5 --set initial.y=1.5'
    assert command(line)[0] == 1 and 'cut the course' in cases()[0]['reason']


def test_an_open_path_is_finished_by_crossing_or_by_stopping_at_its_end(folder):
    arguments = {'speed': 7, 'stop_short': [None, 0.3, 2]}
    result = evaluate(None, 'mine:Follower', path=[(3, 1), (13, 1)], vary_args=arguments)
    crossed, stopped, short = result.cases
    assert crossed.passed and stopped.passed and 'did not finish' in short.reason
    assert crossed.metrics.lap_time == approx(10 / 7, abs=0.01)
    assert crossed.metrics.max_cross_track_error == approx(0, abs=1e-9)
    assert not result


def test_the_vehicle_starts_on_the_path_unless_it_is_placed(folder):
    def error(overrides):
        line = [(3, 4), (3, 9), (3, 99)]
        go = lambda time, state: {'speed': 1}  # noqa: E731
        result = evaluate(None, go, path=line, duration=1, overrides=overrides)
        return result.cases[0].metrics.max_cross_track_error

    assert error({'initial.speed': 1}) == approx(0, abs=1e-9)
    assert error({'initial': {'x': 2, 'y': 4, 'yaw': math.pi / 2}}) == approx(1)


def test_an_event_acts_at_its_time_and_one_that_is_missed_is_told(command):
    events = '--event 1:drive.gain=0.5 --event 100:drive.gain=1'
    assert command(f'{LAP} --controller mine:circle {events}')[0] == 0
    assert cases()[0]['metrics']['lap_time'] == approx(2 * math.pi - 1, abs=0.02)
    assert 'event at 100 s has no effect' in cases()[0]['warnings'][-1]


def test_friction_is_never_varied_in_vain(folder):
    arguments = {'controller': 'mine:circle', 'duration': 2, 'vary': {'road_friction': [0.1, 1]}}
    with pytest.warns(SimulationWarning, match='the cases run on pacejka_bicycle'):
        icy, dry = evaluate('f1tenth', **arguments).cases
    assert icy.metrics.max_lateral_acceleration < 1.1 < 4 < dry.metrics.max_lateral_acceleration
    with pytest.raises(UserError, match='road_friction makes no difference'):
        evaluate('f1tenth', overrides={'model': 'kinematic_bicycle'}, **arguments)


@pytest.mark.parametrize(
    ('options', 'complaint'),
    [
        ('--require max_crosstrack_error<1', 'did you mean max_cross_track_error?'),
        ('--require laps', 'must be like'),
        ('--require distance<nan', 'must end in a number'),
        ('--require lap_time<9', 'lap_time needs a path'),
        ('--require min_clearance>0', 'needs a map'),
        ('--vary steering.dealy=0,1', 'did you mean steering.delay?'),
        ('--vary steering.delay=0,-1', 'steering.delay is -1'),
        ('--vary steering.delay=0,,1', 'no empty value'),
        ('--vary rate=50 --set rate=20', 'both set and varied'),
        ('--set steering.delay=[0,1]', 'a case is one vehicle'),
        ('--vary-arg raduis=1,2', 'did you mean radius?'),
        ('--controller mine:faulty', "missing a required argument: 'fault'"),
        ('--controller mine:cirle', 'did you mean circle?'),
        ('--controller yours:circle', 'cannot import yours'),
        ('--controller mine', 'must be MODULE:FUNCTION'),
        ('--event soon:drive.gain=2', 'must be TIME:NAME=VALUE'),
        ('--event 1:drive.gian=2', 'did you mean drive.gain?'),
        ('--event 9:drive.gain=2 --duration 5', 'past the end'),
        ('--event 1:rate=50', 'fixed at the start'),
        ('--laps 1', '--laps needs a path'),
        ('--laps 2 --path circle.csv --open', 'the path is open'),
        ('--laps 0 --path circle.csv', 'laps is 0'),
        ('--jobs 1 --controller mine:faulty', '--controller is given twice'),
        ('--jobs 0', 'jobs is 0'),
        ('--rviz', 'go with --launch'),
        ('--vary seed=1,2,3 --repeat 4000', '12,000 cases, counting repeats; the limit is 10,000'),
        ('--path circle.csv --report circle.csv', 'already an input'),
        ('--report mine.py', 'already an input'),
        ('--report nowhere/r.html', 'cannot write nowhere/r.html'),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(command, monkeypatch, options, complaint):
    monkeypatch.setattr('os.fork', lambda: pytest.fail('a case ran'))
    Path('r.json').write_text('earlier')
    controller = '' if options.startswith('--controller') else '--controller mine:circle'
    status, out, error = command(f'evaluate --json r.json {controller} {options}')
    assert status and not out and complaint in error and error.count('\n') == 1
    assert Path('r.json').read_text() == 'earlier'


@pytest.mark.parametrize(
    ('options', 'hint'),
    [
        ('mine:circle --vary radius=1,2', 'use --vary-arg'),
        ('mine:circle --vary-arg steering.delay=0.1', 'use --vary\n'),
        ('mine:Follower', 'give --path'),
    ],
)
def test_a_value_under_the_wrong_option_is_pointed_to_the_right_one(command, options, hint):
    status, _, error = command(f'evaluate f1tenth --controller {options}')
    assert status == 1 and hint in error
