"""Time, memory and accuracy of fitting: on your logs, or with none on a log of our simulator's."""

import argparse
import math
import multiprocessing
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from report import heading, peak_megabytes, row

import vehicle_sim
from vehicle_sim.cli.options import assignments, overrides
from vehicle_sim.logs.channels import COMMANDS, parse_selectors
from vehicle_sim.logs.reader import LogReader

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


def measured_fit(logs: Any, values: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """A fit's JSON, with the CPU time and the memory that it took, reading included."""
    fitter = vehicle_sim.fit
    memory, start = peak_megabytes(), time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', vehicle_sim.SimulationWarning)
        result = fitter(logs, overrides=values, **options)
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
            results.append(apart(measured_fit, Path(folder, 'log.csv'), MEASURED | GUESSES, {}))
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


def fit_logs(logs: list[str], values: dict[str, Any], options: dict[str, Any]) -> str:
    result = apart(measured_fit, logs, values, options)
    validation = result['validation']
    after = validation['rmse']
    heading(f'RMS error of {result["model"]} over {validation["source"]}', 'fitted')
    for name, error in after.items():
        factor, unit = (math.degrees(1), 'deg') if 'angle' in name else (1, 'SI')
        before = validation['rmse_before'][name]
        row(f'{name} ({unit}), beside the starting values', error * factor, before * factor)
    for name, error in validation['rmse_kinematic'].items():
        row(f'{name}, beside the unfitted kinematic model', after[name], error)
    if validation['position_error'] is not None:
        misses = validation['position_error'], validation['position_error_before']
        row('position after 5 s (m), beside the starting values', *misses)
    cost = f'{result["seconds"]:.1f} CPU seconds, {result["megabytes"]:.0f} MB'
    print(f'\n{result["verdict"]}, in {cost}', *result['reasons'], sep='\n')
    return result['model']


def fit_halves(logs: list[str], values: dict[str, Any], options: dict[str, Any]) -> None:
    """Whether the stated deviations hold: each half of the first log is fitted by itself."""
    reader = LogReader(parse_selectors(options['columns']), options['topics'])
    signals = reader.read(logs)[0].signals
    middle = np.median(signals['yaw_rate' if 'yaw_rate' in signals else 'yaw'].time)
    halves = []
    for later in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            for name, signal in signals.items():
                # A command may hold from the first half into the second.
                rows = ((signal.time > middle) == later) | (name in COMMANDS)
                table = np.column_stack([signal.time, signal.values])[rows]
                np.savetxt(f'{folder}/{name}.csv', table, delimiter=',', header=f'time,{name}')
            halves.append(measured_fit(folder, values, {}))
    heading('Fits to the two halves', 'first', 'second')
    gaps = []
    for name in sorted(halves[0]['uncertainty'].keys() & halves[1]['uncertainty'].keys()):
        first, second = (half['parameters'][name] for half in halves)
        gaps.append(abs(first - second) / math.hypot(*(h['uncertainty'][name] for h in halves)))
        row(f'{name}, {gaps[-1]:.1f} deviations apart', first, second or math.nan)
    print(f'\n{sum(gap <= 3 for gap in gaps)} of {len(gaps)} agree within three deviations')


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('logs', nargs='*', metavar='LOG')
    parser.add_argument('--validate', nargs='+', metavar='LOG')
    parser.add_argument('--halves', action='store_true', help='compare fits to its two halves')
    for option in ('--set', '--column', '--topic'):
        parser.add_argument(option, action='append', default=[], help='as for vehicle-sim fit')
    options = parser.parse_args(arguments)
    values, columns = overrides(options.set), assignments('--column', options.column)
    reading = {'columns': columns, 'topics': options.topic}
    if options.logs:
        model = fit_logs(options.logs, values, {**reading, 'validate': options.validate})
        if options.halves:
            fit_halves(options.logs, {**values, 'model': model}, reading)
    else:
        fit()


if __name__ == '__main__':
    main()
