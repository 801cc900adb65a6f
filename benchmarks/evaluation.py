"""Scoring beside simulating, and how an evaluation grows with its cores and its cases."""

import json
import runpy
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from report import heading, peak_megabytes, row

from vehicle_sim import evaluate, load_config, load_path, score, simulate

CENTER_LINE = 'race_track'
Pursuit = runpy.run_path(str(Path(__file__).parents[1] / 'examples' / 'pursuit.py'))['Pursuit']
REPEATS = 5


def least_cpu(work):
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def scoring(work, drive, path):
    simulating, run = least_cpu(drive)
    each = 1e6 / run.x.size
    row(work, least_cpu(partial(score, run, path))[0] * each, simulating * each, '≤ 0.2')


def sweep(cases, jobs, laps):
    """In a new process: the wall seconds, its peak memory in MB, and its report's size in MB."""
    command = [sys.executable, __file__, *map(str, (cases, jobs, laps))]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def measure_sweep(cases, jobs, laps):
    with tempfile.TemporaryDirectory() as folder:
        report, start = Path(folder, 'report.html'), time.perf_counter()
        result = evaluate(
            'f1tenth',
            Pursuit,
            path=CENTER_LINE,
            laps=laps,
            vary={'steering.delay': np.linspace(0, 0.1, cases)},
            require='max_cross_track_error<0.1',
            jobs=jobs,
            report=report,
        )
        seconds = time.perf_counter() - start
        assert not any(case.broke_down for case in result.cases)
        print(json.dumps([seconds, peak_megabytes(), report.stat().st_size / 1e6]))


def evaluation():
    path = load_path(CENTER_LINE)

    def lapping(config, seconds):
        return lambda: simulate(config, Pursuit(path), seconds)

    heading('Scoring, µs of CPU per step', 'score', 'simulate')
    scoring('one lap of f1tenth under pure pursuit', lapping('f1tenth', 24), path)
    scoring('25 laps', lapping('f1tenth', 600), path)
    walled = load_config('f1tenth', {'world.map': 'race_track'})
    scoring('5 laps between walls, with the clearance', lapping(walled, 120), path)

    heading('Evaluating')
    one, two = (min(sweep(40, jobs, 3)[0] for _ in range(2)) for jobs in (1, 2))
    row('40 cases of 3 laps, s: on one core, and on two', one, two, '≥ 1.7')
    few, many = sweep(100, 2, 1), sweep(1000, 2, 1)
    row('1,000 cases of a lap, and 100: s', many[0], few[0], '≤ 10')
    row('the same: peak memory, MB', many[1], few[1], '≈ 1')
    row('the report of 1,000 cases, and its limit: MB', many[2], 10, '< 1')


if __name__ == '__main__':
    measure_sweep(*map(int, sys.argv[1:]))
