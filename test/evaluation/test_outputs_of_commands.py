"""What commands write: never over an input, whole whoever reads, and true to what was given."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vehicle_sim
from vehicle_sim import evaluate
from vehicle_sim.parameters.shipped_maps import find_map

DRIVE = 'evaluate f1tenth --controller mine:circle --duration 0.5'


@pytest.mark.parametrize(
    'line',
    [
        'simulate --maneuver step --set world.map=office.yaml --plot office.png',
        'analyze --speed 5 --set world.map=office.yaml --plot office.png',
        'fit circle.csv --set world.map=office.yaml --out office.yaml',
        'score circle.csv --set world.map=office.yaml --json office.yaml',
        f'{DRIVE} --vary world.map=race_track,office.yaml --report office.png',
    ],
)
def test_no_output_replaces_a_maps_files(command, line):
    files = [Path(shutil.copy(find_map('office').with_suffix(s), '.')) for s in ('.yaml', '.png')]
    before = [each.read_bytes() for each in files]
    status, _, error = command(line)
    assert status == 1 and 'already an input' in error
    assert [each.read_bytes() for each in files] == before


def test_a_reader_that_has_gone_changes_neither_the_verdict_nor_the_files(folder):
    reader, writer = os.pipe()
    os.close(reader)
    line = f'{DRIVE} --require distance>99 --json /dev/stdout --junit j.xml'
    environment = {**os.environ, 'PYTHONPATH': str(Path(vehicle_sim.__file__).parents[1])}
    with os.fdopen(writer) as gone:
        program = [sys.executable, '-m', 'vehicle_sim', *line.split()]
        assert subprocess.run(program, stdout=gone, env=environment, check=False).returncode == 1
    assert '<failure' in Path('j.xml').read_text()


def test_cases_are_named_as_they_were_typed(command):
    out = command(f'{DRIVE} --vary-arg note=1.1,1.10,off,[1,inf] --json r.json')[1]
    assert all(f'(note={text})' in out for text in ('1.1', '1.10', 'off', '[1,inf]'))
    cases = json.loads(Path('r.json').read_text(), parse_constant=pytest.fail)['cases']
    assert [case['parameters']['note'] for case in cases] == [1.1, 1.1, False, [1, 'inf']]


def test_a_command_is_given_only_if_it_runs_the_same_case(command):
    result = evaluate(
        'f1tenth',
        'mine:circle',
        duration=2,
        overrides={'world.obstacles.a': {'x': 2, 'y': 2, 'radius': 0.3}},
        events={0.1: {'world.obstacles.a': None}},
        vary_args={'note': ['plain', 'off', 'a,b', None]},
    )
    first, *others = result.cases
    assert first.passed and not any(case.command for case in others)
    assert command('', *shlex.split(first.command)[1:], '--json', 'r.json')[0] == 0
    assert json.loads(Path('r.json').read_text())['cases'][0]['metrics'] == first.metrics


def test_a_compiled_controller_needs_no_signature(command):
    status, out, _ = command('evaluate f1tenth --controller math:hypot --duration 1')
    assert status == 1 and 'TypeError' in out
