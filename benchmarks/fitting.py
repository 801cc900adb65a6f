"""Time, memory and accuracy of fitting: on your logs, or with none on a log of our simulator's."""

import argparse
import math
import multiprocessing
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from report import heading, row

import vehicle_sim
from vehicle_sim.cli.options import overrides

SECONDS = 330
MEASURED = {'vehicle.mass': 1500, 'vehicle.wheelbase': 2.68, 'vehicle.cg_to_rear_axle': 1.58}
TRUTH = {
    'vehicle.yaw_inertia': 2873,
    'tires.front.stiffness': 80_000,
    'tires.rear.stiffness': 95_000,
    'tires.front.friction': 0.9,
    'tires.rear.friction': 1.0,
    'tires.front.shape': 1.4,
    'tires.rear.shape': 1.25,
}
GUESSES = {name: value * (2, 0.5)[k % 2] for k, (name, value) in enumerate(TRUTH.items())}
NOISE = {'steering_angle': 0.0005, 'vx': 0.02, 'vy': 0.01, 'yaw_rate': 0.003, 'ay': 0.05}


def write_log(path: Path, seconds: int) -> None:
    random = np.random.default_rng(0)
    clock = np.arange(seconds * 100) / 100
    turns = random.uniform(-0.7, 0.7, seconds)[(clock / 1.3).astype(int)] + 0.3 * np.sin(5 * clock)
    commands = {'speed': 18 + 4.5 * np.sin(clock / 4), 'steering_angle': 0.2 * turns}
    values = {**MEASURED, **TRUTH, 'model': 'pacejka_bicycle', 'initial.speed': 18}
    run = vehicle_sim.simulate(vehicle_sim.load_config(None, values), {'time': clock, **commands})
    noisy = [run[name] + random.normal(0, size, len(clock)) for name, size in NOISE.items()]
    header = ','.join(['time', *NOISE])
    np.savetxt(path, np.column_stack([clock, *noisy]), '%.8g', ',', header=header, comments='')


def peak_megabytes() -> float:
    """Not ru_maxrss, which a new process inherits from its parent."""
    return int(re.findall(r'VmHWM:\s*(\d+)', Path('/proc/self/status').read_text())[0]) / 1024


def measured_fit(logs: Any, values: dict[str, Any], validate: Any = None) -> dict[str, Any]:
    """A fit's JSON, with the CPU time and the memory that it took, reading included."""
    fitter = vehicle_sim.fit
    memory, start = peak_megabytes(), time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', vehicle_sim.SimulationWarning)
        result = fitter(logs, overrides=values, validate=validate)
    seconds = time.process_time() - start
    megabytes = peak_megabytes() - memory
    return {**result.as_dict(), 'seconds': seconds, 'megabytes': megabytes}


def apart(job: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, so that its peak memory is its own."""
    with multiprocessing.get_context('spawn').Pool(1) as pool:
        return pool.apply(job, arguments)


def fit() -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for seconds in (SECONDS, 10 * SECONDS):
            apart(write_log, Path(folder, 'log.csv'), seconds)
            results.append(apart(measured_fit, Path(folder, 'log.csv'), MEASURED | GUESSES))
    short, long = results
    heading(
        f'Fitting {SECONDS} s at 100 Hz, from guesses off by a factor of two', 'fitted', 'true'
    )
    for name, value in TRUTH.items():
        row(name, short['parameters'][name], value, '0.97 to 1.03')
    heading('Cost of fitting')
    row('CPU seconds, beside the length of the log', short['seconds'], SECONDS, '< 0.1')
    row('CPU seconds for ten times the log', long['seconds'], short['seconds'], '≤ 10')
    row('MB for ten times the log', long['megabytes'], short['megabytes'], '≤ 10')


def fit_logs(logs: list[str], values: dict[str, Any], validate: list[str] | None) -> None:
    result = apart(measured_fit, logs, values, validate)
    validation = result['validation']
    after = validation['rmse']
    heading(f'RMS error of {result["model"]} over {validation["source"]}', 'fitted')
    for name, error in after.items():
        factor, unit = (math.degrees(1), 'deg') if 'angle' in name else (1, 'SI')
        before = validation['rmse_before'][name]
        row(f'{name} ({unit}), beside the starting values', error * factor, before * factor)
    for name, error in validation['rmse_kinematic'].items():
        row(f'{name}, beside the unfitted kinematic model', after[name], error)
        if name in validation['rmse_at_measured_speed']:
            row(
                'the same, at the measured speed',
                validation['rmse_at_measured_speed'][name],
                error,
            )
    print(f'\n{result["seconds"]:.1f} CPU seconds, {result["megabytes"]:.0f} MB')


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('logs', nargs='*', metavar='LOG')
    parser.add_argument('--validate', nargs='+', metavar='LOG')
    parser.add_argument('--set', action='append', default=[], metavar='NAME=VALUE')
    options = parser.parse_args(arguments)
    if options.logs:
        fit_logs(options.logs, overrides(options.set), options.validate)
    else:
        fit()


if __name__ == '__main__':
    main()
