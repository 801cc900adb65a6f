import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import pytest

import vehicle_sim
from vehicle_sim import evaluate


@contextmanager
def dask_executor():
    local = {'host': '127.0.0.1', 'dashboard_address': None}
    distributed = pytest.importorskip('distributed')
    with distributed.Client(n_workers=2, threads_per_worker=1, **local) as client:
        yield client.get_executor()


def wait_for(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


@pytest.mark.parametrize(
    'make',
    [ThreadPoolExecutor, lambda: ProcessPoolExecutor(2, get_context('spawn')), dask_executor],
)
def test_an_executor_gives_the_same_results(folder, make):
    faults = {'fault': ['count', 'die', 'chance', 'none']}
    options = {'path': 'circle.csv', 'vary_args': faults, 'repeat': 2}
    here = evaluate('small.yaml', 'mine:faulty', **options).cases
    with make() as executor:
        there = evaluate('small.yaml', 'mine:faulty', executor=executor, **options).cases
    assert [case.passed for case in there] == [True, False, False, True]
    assert (there[0], there[1], there[3]) == (here[0], here[1], here[3])


def test_cases_run_side_by_side(folder):
    def meet(time, state, name):
        Path(name).touch()
        wait_for(lambda: Path('a').exists() and Path('b').exists())
        return {'speed': 1}

    assert evaluate(None, meet, duration=0.1, vary_args={'name': ['a', 'b']}, jobs=2)


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_being_stopped_leaves_no_process_and_keeps_the_finished_cases(folder, number):
    line = 'evaluate small.yaml --controller mine:faulty --path circle.csv --jobs 2 --json r.json'
    more = ['--vary-arg', 'fault=none,hang,hang,none', '--report', 'r.html', '--junit', 'r.xml']
    root = Path(vehicle_sim.__file__).parent.parent
    process = subprocess.Popen(
        [sys.executable, '-m', 'vehicle_sim', *line.split(), *more],
        env={**os.environ, 'PYTHONPATH': os.pathsep.join([str(root), *sys.path])},
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_for(lambda: len(list(folder.glob('*.pid'))) == 2)
    finally:
        process.send_signal(number)
        status = process.wait()

    def is_gone(file):
        try:
            return ') Z ' in Path('/proc', file.stem, 'stat').read_text()
        except OSError:
            return True

    wait_for(lambda: all(map(is_gone, folder.glob('*.pid'))))
    if number != signal.SIGKILL:
        result = json.loads(Path('r.json').read_text())
        assert status == 130 and not result['passed']
        assert [case['passed'] for case in result['cases']] == [True]
        assert all('Interrupted: 1 of 4' in Path(name).read_text() for name in ('r.html', 'r.xml'))


def test_being_stopped_before_any_case_ends_still_writes_the_files(folder):
    line = 'evaluate --controller mine:faulty --vary-arg fault=hang --json r.json --report r.html'
    root = Path(vehicle_sim.__file__).parent.parent
    process = subprocess.Popen(
        [sys.executable, '-m', 'vehicle_sim', *line.split(), '--junit', 'r.xml'],
        env={**os.environ, 'PYTHONPATH': os.pathsep.join([str(root), *sys.path])},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        wait_for(lambda: list(folder.glob('*.pid')))
    finally:
        process.terminate()
    assert process.communicate()[0] == 'Interrupted: 0 of 1 cases ran, and 0 of those failed.\n'
    assert process.returncode == 130
    assert all('Interrupted' in Path(f'r.{kind}').read_text() for kind in ('json', 'html', 'xml'))
