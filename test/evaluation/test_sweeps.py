"""Sweeps that prove nothing, repeats, and the one declaration of the options."""

import inspect
import json
import shlex
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest

import vehicle_sim
from vehicle_sim import Scenario, UserError, evaluate
from vehicle_sim.evaluation.scenario import OPTIONS

ROOT = Path(__file__).parents[2]


def blind(time, state, note=''):
    return {'speed': 2}


def by_odometry(time, state):
    odometry = state.readings.odometry
    return {'speed': 2 if odometry is None or odometry.x < 1 else 0}


def glances(time, state):
    assert state.readings.imu
    return {'speed': 2}


@pytest.mark.parametrize(
    ('options', 'complaint'),
    [
        ({'vary': {'noise.gnss': [0, 5]}}, 'no GNSS receiver'),
        ({'vary': {'lidar.dropout': [0, 0.9]}}, 'no lidar'),
        ({'events': {1: {'lidar.dropout': 1}}}, 'no lidar'),
        (
            {'vary': {'world.zones.ice.friction': [0.1, 1]}},
            'makes no difference to kinematic_bicycle',
        ),
    ],
)
def test_varying_what_does_not_exist_is_refused(options, complaint):
    zone = {'world.zones.ice.radius': 5} if 'zones' in str(options) else {}
    with pytest.raises(UserError, match=complaint):
        evaluate('f1tenth', blind, duration=2, overrides=zone, **options)


@pytest.mark.parametrize(
    ('controller', 'overrides', 'vary', 'reason'),
    [
        (blind, {}, {'odometry.delay': [0, 1]}, 'never read the odometry'),
        (glances, {}, {'odometry.delay': [0, 1], 'drive.gain': [1, 2]}, 'never read the odometry'),
        (by_odometry, {}, {'seed': [1, 2]}, 'has noise'),
        (by_odometry, {'noise.gyro': 0.1}, {'seed': [1, 2]}, 'has noise'),
        (by_odometry, {}, {'odometry.delay': [0, 1]}, ''),
        (by_odometry, {'noise.wheel_scale': 0.1}, {'seed': [1, 2]}, ''),
        (glances, {}, {'noise.gyro': [0, 1]}, ''),
        (blind, {}, {'seed': [7]}, ''),
    ],
)
def test_varying_what_was_never_read_does_not_pass(controller, overrides, vary, reason):
    result = evaluate('f1tenth', controller, duration=2, overrides=overrides, vary=vary)
    assert result.passed == (not reason) and all(reason in case.reason for case in result.cases)


def test_another_name_that_changed_no_run_is_named_beside_the_verdict(command):
    varied = '--vary drive.max_speed=30,40 --vary-arg note=a,b --vary-arg speed=1,2'
    status, out, progress = command(f'evaluate --controller mine:circle --duration 1 {varied}')
    assert status == 0 and 'Varying drive.max_speed and note changed no run.\nPassed' in out
    assert progress.count('\n') == 8 and '[8/8] pass  case ' in progress


def test_presets_can_be_varied():
    result = evaluate(None, blind, duration=5, vary={'preset': ['turtlebot3_burger', 'jackal']})
    assert [case.metrics.max_speed for case in result.cases] == pytest.approx([0.22, 2], abs=0.01)
    with pytest.raises(UserError, match='jackal would beat it'):
        evaluate('jackal', blind, vary={'preset': ['sedan', 'f1tenth']})


def test_the_worst_of_repeated_runs_decides_and_is_counted(folder):
    def crashes_the_second_time(time, state):
        if time == 0:
            with Path('runs').open('a') as file:
                file.write('.')
        runs = len(Path('runs').read_text())
        return {'speed': 2, 'yaw_rate': 0 if runs == 3 else runs}

    post = {'world.obstacles.a': {'x': 3, 'radius': 0.2}}
    options = {'overrides': post, 'duration': 2, 'repeat': 3, 'jobs': 1}
    (case,) = evaluate('f1tenth', crashes_the_second_time, **options).cases
    assert case.reason.startswith('the vehicle collided') and 'in 1 of 3 runs' in case.reason


def test_all_of_our_warnings_are_shown_and_none_for_developers(folder, capsys):
    def careless(time, state):
        warnings.warn('unclosed file', ResourceWarning, stacklevel=1)
        return {'speed': 4, 'steering_angle': 2.0}

    (case,) = evaluate('f1tenth', careless, duration=1, events={0.999: {'drive.gain': 2}}).cases
    assert len(case.warnings) == 3 and 'unclosed file' not in case.warnings


def test_the_terminal_has_each_warning_of_a_case(command):
    line = 'evaluate small.yaml --controller mine:circle --path circle.csv --event 99:drive.gain=2'
    assert command(line)[1].count('Warning in case 1: ') == 2


@pytest.mark.parametrize(
    ('events', 'status'),
    [
        ('--event 9:drive.gain=0.5', 1),
        ('--event 1:drive.gain=0.9 --event 9:steering.gain=0.5', 1),
        ('--event 1:drive.gain=0.9 --event 9:drive.gain=1', 0),
        ('--event 9:drive.gain=0.5 --vary-arg speed=1,4', 0),
    ],
)
def test_a_lap_that_is_over_before_an_event_proves_nothing_of_it(command, events, status):
    found, out, _ = command(
        f'evaluate small.yaml --controller mine:circle --path circle.csv {events}'
    )
    assert found == status
    assert ('the drive was over before its event at 9 s' in out) == bool(status)


@pytest.mark.parametrize(('time', 'status'), [(1, 0), (9, 1)])
def test_a_model_with_no_use_for_an_event_does_not_vouch_for_it(command, time, status):
    found, out, _ = command(
        'evaluate f1tenth --controller mine:circle --path circle.csv '
        f'--vary model=kinematic_bicycle,pacejka_bicycle --event {time}:road_friction=0.9'
    )
    assert found == status
    assert ('since kinematic_bicycle has no use for it' in out) == bool(status)


def test_a_command_that_is_no_number_is_named_before_the_vehicle_has_moved(folder):
    (case,) = evaluate(None, lambda time, state: {'speed': [1, [2]]}, duration=1).cases
    assert case.reason.startswith('speed is [1, [2]]; it must be a number')


def test_junit_has_times_and_no_properties_in_a_test(folder):
    evaluate(None, blind, duration=1, junit='j.xml', require='distance>9')
    suite = ElementTree.parse('j.xml').find('testsuite')
    assert [child.tag for child in suite] == ['properties', 'testcase']
    assert [child.tag for child in suite[1]] == ['failure']
    assert float(suite.get('time')) == float(suite[1].get('time')) > 0
    assert suite[0][0].attrib == {'name': 'case 1 duration', 'value': '1.0'}


def test_a_scenario_comes_back_from_its_own_command(command):
    scenario = Scenario(
        config='small.yaml',
        controller='mine:circle',
        path='circle.csv',
        closed=False,
        overrides={'steering': {'Delay': 0.1}},
        events={0.5: {'drive.gain': 0.5}},
        vary={'rate': [50, 100]},
        vary_args={'note': "it's"},
        duration=1.5,
        require='laps>0.1',
        json='r.json',
    )
    assert evaluate(scenario).passed
    first = json.loads(Path('r.json').read_text())
    assert command('', *shlex.split(scenario.command())[1:])[0] == 0
    assert json.loads(Path('r.json').read_text()) == first
    assert first['scenario']['vary'] == '--vary rate=50,100'


def test_every_option_is_in_the_manual():
    manual = (ROOT / 'docs' / 'evaluating.md').read_text()
    assert list(inspect.signature(Scenario).parameters) == list(OPTIONS)
    for name, option in OPTIONS.items():
        assert f'`{name}`' in manual and f'`{option.flag}' in manual, name


def test_the_version_is_that_of_the_package(command):
    assert command('--version')[1] == f'vehicle-sim {vehicle_sim.__version__}\n'
    assert f"version='{vehicle_sim.__version__}'" in (ROOT / 'setup.py').read_text()
    assert f'<version>{vehicle_sim.__version__}<' in (ROOT / 'package.xml').read_text()


def test_reading_a_further_lidar_by_its_name_counts():
    def checks_its_age(time, state):
        return {'speed': 1 + state.readings.age('rear')}

    lidars = {'lidars.rear.rate': 10}
    assert evaluate(
        None, checks_its_age, duration=1, overrides=lidars, vary={'noise.lidar': [0, 1]}
    )
