import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import vehicle_sim
from vehicle_sim.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path('in.csv').write_text('time,speed,steering_angle\n0,5,0.2\n10,5,0.2\n')

    def run(line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_simulate_writes_the_run_and_its_pictures(cli):
    line = (
        'simulate --commands in.csv --out run.csv --plot run.png --set reference_point=front_axle'
    )
    assert cli(line)[0] == 0
    run = np.genfromtxt('run.csv', delimiter=',', names=True)
    assert (len(run), run['x'][-1]) == approx((1001, -12.021420))
    assert cli('simulate f1tenth --maneuver lane-change --duration 0.5 --animate run.gif')[0] == 0
    assert sorted(path.name for path in Path().iterdir()) == [
        'in.csv',
        'run.csv',
        'run.gif',
        'run.png',
    ]


def test_models_are_compared_on_one_maneuver(cli):
    _, out, _ = cli(
        'simulate --maneuver step --speed 22.2222 --steer-deg 1 --compare linear_bicycle'
    )
    assert [line.split()[-2] for line in out.splitlines()] == ['0.1447', '0.0892']


def test_analyze_prints_json_or_a_report(cli):
    result = json.loads(cli('analyze sedan --speed 22.2222 --steer-deg 1 --json --plot h.png')[1])
    assert result['steady_state']['yaw_rate'] == approx(0.0892295, abs=1e-6)
    assert result['critical_speed'] is None and Path('h.png').exists()
    assert '1.897°/g' in cli('analyze --speed 22.2222')[1]
    report = cli('analyze --speed 30 --set vehicle.cg_to_rear_axle=1.0988')[1]
    assert 'UNSTABLE' in report and 'Steady state' not in report


@pytest.mark.parametrize(
    ('arguments', 'complaint'),
    [
        ('--commands none.csv', 'none.csv: No such file'),
        ('sedna --commands in.csv', 'sedna is neither a file nor a preset'),
        ('jackal --commands in.csv', 'differential_drive cannot use steering_angle'),
        ('--commands in.csv --set vehicle.mass=heavy', "vehicle.mass is 'heavy'"),
        ('--commands in.csv --set rate', 'must be NAME=VALUE'),
        ('--commands in.csv --speed 3', '--speed goes with --maneuver'),
        ('--commands in.csv --plot nowhere/run.png', 'cannot write nowhere/run.png'),
        ('--commands in.csv --plot run.txt', 'must end in'),
        ('--commands in.csv --out in.csv', 'already an input'),
        ('--maneuver slalom', 'one of step, sine'),
        ('--maneuver sine --steer-deg 400', '--steer-deg is 400'),
        ('--maneuver sine --speed nan', 'speed is nan'),
        ('--maneuver sine --speed fast', 'invalid float'),
        ('', 'required'),
    ],
)
def test_a_failed_command_says_one_line_and_leaves_files_whole(cli, arguments, complaint):
    Path('run.csv').write_text('earlier')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, error = cli(f'simulate --out run.csv {arguments}')
    assert code and not out
    assert complaint in error and error.count('\n') == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ('arguments', 'unwanted'),
    [
        ('--help', 'numpy'),
        ('simulate --maneuver step', 'scipy matplotlib rclpy'),
        ('analyze --speed 5', 'scipy matplotlib'),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, '-X', 'importtime', '-m', 'vehicle_sim', *arguments.split()]
    root = Path(vehicle_sim.__file__).parent.parent
    imports = subprocess.run(command, capture_output=True, text=True, check=True, cwd=root).stderr
    loaded = {line.rpartition('|')[2].strip() for line in imports.splitlines()}
    assert 'vehicle_sim.errors' in loaded and not loaded & set(unwanted.split())


def test_every_public_name_can_be_imported():
    assert all(getattr(vehicle_sim, name).__name__ == name for name in vehicle_sim.__all__)


def test_long_work_shows_a_progress_bar_only_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr('vehicle_sim.progress._SHOWN_AFTER', -1)
    assert not cli('simulate --maneuver sine --duration 100')[2]
    monkeypatch.setattr('sys.stderr.isatty', lambda: True)
    assert 'simulating:' in cli('simulate --maneuver sine --duration 100')[2]


def test_an_override_that_no_model_uses_is_named(cli):
    line = 'simulate sedan --maneuver step --set road_friction=0.1'
    assert 'road_friction makes no difference to kinematic_bicycle' in cli(line)[2]
    assert not cli(f'{line} --compare pacejka_bicycle')[2]
