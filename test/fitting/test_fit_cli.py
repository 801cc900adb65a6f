"""vehicle-sim fit, on what vehicle-sim simulate writes."""

import json
import re
import shutil

import numpy as np
import pytest
from fitting_logs import LATERAL, SEDAN, STEERING, off_by_two, weaving, write_csv

from vehicle_sim import load_config
from vehicle_sim.cli.main import main
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.parameters.ros_yaml import format_parameter_file
from vehicle_sim.parameters.shipped_maps import find_map

LINEAR = {**SEDAN, 'model': 'linear_bicycle'}


def settings(values):
    return [f'--set={name}={value}' for name, value in values.items()]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv('in.csv', {'time': np.arange(1500) / 100, **weaving(15)})
    truth = settings(LINEAR | LATERAL | STEERING | {'initial.speed': 18})
    assert main(['simulate', '--commands', 'in.csv', '--out', 'run.csv', *truth]) == 0
    return tmp_path / 'run.csv'


def test_a_run_is_a_log_and_the_result_is_a_config(run, capsys):
    given = settings(LINEAR | off_by_two(LATERAL) | {'frames.prefix': "'007'"})
    assert main(['fit', 'run.csv', '--out', 'car.yaml', '--json', *given]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed['parameters'] == pytest.approx(LATERAL, rel=0.005)
    assert printed['uncertainty'].keys() == LATERAL.keys()
    for channel in ('yaw_rate', 'slip_angle', 'vy'):
        validation = printed['validation']
        assert validation['rmse'][channel] < 0.02 * validation['rmse_before'][channel]
    assert printed['verdict'] == 'good'
    assert '# Verdict: good' in (run.parent / 'car.yaml').read_text()
    config = load_config('car.yaml')
    assert {name: config[name] for name in LATERAL} == printed['parameters']
    assert (config.model, config.frames.prefix) == ('linear_bicycle', '007')


@pytest.mark.parametrize('in_a_file', [False, True])
def test_a_model_with_tires_starts_from_only_a_mass_and_a_wheelbase(run, capsys, in_a_file):
    measured = {'model': 'pacejka_bicycle', 'vehicle.mass': 1400, 'vehicle.wheelbase': 2.6}
    (run.parent / 'measured.yaml').write_text(format_parameter_file(measured))
    given = ['--config', 'measured.yaml'] if in_a_file else settings(measured)
    assert main(['fit', 'run.csv', '--out', 'car.yaml', *given]) == 0
    assert load_config('car.yaml').vehicle.mass == 1400


def test_a_failed_fit_says_so_and_writes_no_parameter_file(run, capsys):
    log = np.genfromtxt(run, delimiter=',', names=True)
    columns = {name: log[name] for name in ('time', 'vx', 'steering_angle', 'yaw_rate')}
    columns['yaw_rate'] *= np.where(log['time'] > 11.2, 0.3, 1)
    write_csv(run, columns)
    assert main(['fit', 'run.csv', '--json', '--out', 'car.yaml', '--plot', 'fit.svg']) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)['verdict'] == 'failed'
    assert re.fullmatch('vehicle-sim: the fit failed.*unseen yaw_rate.*\n', printed.err)
    assert sorted(path.name for path in run.parent.iterdir()) == ['fit.svg', 'in.csv', 'run.csv']


def test_a_commands_file_beside_its_run_gives_the_actuators(run, capsys):
    assert main(['fit', 'in.csv', 'run.csv', '--json', *settings(LINEAR)]) == 0
    parameters = json.loads(capsys.readouterr().out)['parameters']
    assert {name: parameters[name] for name in STEERING} == pytest.approx(STEERING, rel=0.01)


def test_the_report_and_the_plot_take_any_file_name(run, capsys):
    lines = run.read_text().splitlines()
    (run.parent / r'$\nosuch$.csv').write_text('\n'.join(lines[:1000]))
    arguments = ['--validate', r'$\nosuch$.csv', '--plot', 'fit.svg', *settings(LINEAR)]
    assert main(['fit', 'run.csv', *arguments]) == 0
    report = capsys.readouterr().out
    for expected in ('tires.front.stiffness', '±', 'before', 'after', r'over $\nosuch$.csv'):
        assert expected in report
    assert 'measured' in (run.parent / 'fit.svg').read_text()


@pytest.mark.parametrize(
    ('damage', 'message'),
    [
        (lambda text: '', 'needs a row of column names'),
        (lambda text: text[:9000], 'too short'),
        (lambda text: text.replace('steering_angle', 'lenkung'), 'no steering angle.*lenkung'),
        (lambda text: text.replace('time', 'zeit'), 'no column of time'),
        (lambda text: text.replace('\n7,', '\nseven,'), "line 702: time is 'seven'"),
    ],
)
def test_a_bad_log_gets_one_line_and_no_file_changes(run, capsys, damage, message):
    run.write_text(damage(run.read_text()))
    out = run.parent / 'car.yaml'
    out.write_text('old')
    assert main(['fit', 'run.csv', '--out', 'car.yaml', '--plot', 'fit.png']) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(message, line)
    assert out.read_text() == 'old'
    assert sorted(path.name for path in run.parent.iterdir()) == ['car.yaml', 'in.csv', 'run.csv']


@pytest.mark.parametrize('log', ['run.csv', '.'])
def test_a_log_is_never_overwritten(run, capsys, log):
    before = run.read_bytes()
    assert main(['fit', log, '--out', 'run.csv']) == 1
    assert 'already an input' in capsys.readouterr().err
    assert run.read_bytes() == before


def test_the_written_file_keeps_the_world_wherever_it_is_put(run):
    for suffix in ('.yaml', '.png'):
        shutil.copy(find_map('office').with_suffix(suffix), '.')
    (run.parent / 'out').mkdir()
    world = {'world.map': 'office.yaml', 'world.obstacles.Cone.radius': 0.2}
    assert main(['fit', 'run.csv', '--out', 'out/car.yaml', *settings(LINEAR | world)]) == 0
    environment = environment_of(load_config('out/car.yaml'))
    assert environment.grid and environment.obstacles['Cone'].radius == 0.2
