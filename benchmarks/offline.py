"""The Python API and the command line beside their peers, or beside the library that they call."""

import io
import math
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.figure import Figure
from report import heading, row
from vehiclemodels.init_std import init_std
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_ks import vehicle_dynamics_ks
from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st
from vehiclemodels.vehicle_dynamics_std import vehicle_dynamics_std

from vehicle_sim import (
    Maneuver,
    SimulationWarning,
    Vehicle,
    World,
    animate,
    load_config,
    plot_run,
    simulate,
)
from vehicle_sim.simulation.schedule import read_schedule

STEP = 0.01
STEPS = 20_000
BATCH = 4096
SINE = Maneuver('sine', speed=20, amplitude=0.02)


def best_times(
    *jobs: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """The least time of each job. Taking turns lets the machine's noise hit all alike."""
    times = np.empty((rounds, len(jobs)))
    for turn, index in np.ndindex(*times.shape):
        start = clock()
        jobs[index]()
        times[turn, index] = clock() - start
    return times.min(axis=0).tolist()


def commonroad(dynamics: Callable, state: list[float], steps: int = STEPS) -> Callable[[], object]:
    """The same sine under RK4, in the peer's fastest plain form: lists."""
    car, half, sixth = parameters_vehicle2(), STEP / 2, STEP / 6
    inputs = [[0.025 * math.cos(0.4 * math.pi * STEP * step), 0.0] for step in range(steps)]

    def run() -> list[list[float]]:
        x, states = state, []
        for u in inputs:
            k1 = dynamics(x, u, car)
            k2 = dynamics([a + half * b for a, b in zip(x, k1)], u, car)
            k3 = dynamics([a + half * b for a, b in zip(x, k2)], u, car)
            k4 = dynamics([a + STEP * b for a, b in zip(x, k3)], u, car)
            x = [a + sixth * (b + 2 * (c + d) + e) for a, b, c, d, e in zip(x, k1, k2, k3, k4)]
            states.append(x)
        return states

    return run


def ir_sim(steps: int) -> Callable[[], object]:
    with redirect_stdout(io.StringIO()), tempfile.TemporaryDirectory() as folder:
        import irsim

        world = Path(folder, 'world.yaml')
        world.write_text(
            f'world: {{step_time: {STEP}}}\nrobot: [{{kinematics: {{name: diff}}}}]\n'
        )
        environment = irsim.make(
            str(world), display=False, disable_all_plot=True, log_level='ERROR'
        )
    action = np.array([[0.5], [0.5]])
    return lambda: [environment.step(action) for _ in range(steps)]


def ours(model: str, steps: int = STEPS, **values: object) -> Callable[[], object]:
    return lambda: simulate(load_config(None, {'model': model, **values}), SINE, steps * STEP)


def per_step(
    work: str, mine: Callable, peer: Callable, steps: tuple[int, int], target: str
) -> None:
    times = best_times(mine, peer)
    row(work, *(1e6 * each / size for each, size in zip(times, steps, strict=True)), target)


def simulation() -> None:
    warnings.simplefilter('ignore', SimulationWarning)
    heading('simulate, µs per vehicle and step', baseline='peer')
    start = [0.0, 0.0, 0.0, 20.0, 0.0, 0.0, 0.0]
    single_track, same = commonroad(vehicle_dynamics_st, start), (STEPS, STEPS)
    per_step('linear_bicycle, CommonRoad ST', ours('linear_bicycle'), single_track, same, '≤ 0.5')
    batch = ours('linear_bicycle', 500, **{'vehicle.mass': np.linspace(1200, 1800, BATCH)})
    per_step(
        f'the same in a batch of {BATCH:,}', batch, single_track, (500 * BATCH, STEPS), '≤ 0.033'
    )
    masses = iter(range(1200, 1800))
    per_step(
        'the same for 10 s, with compiling a new vehicle',
        lambda: ours('linear_bicycle', 1000, **{'vehicle.mass': next(masses)})(),
        single_track,
        (1000, STEPS),
        '≤ 0.5',
    )
    vehicle = Vehicle(load_config(None, {'model': 'linear_bicycle'}))
    per_step(
        'the same through Vehicle.step',
        lambda: [vehicle.step(speed=20.0, steering_angle=0.02) for _ in range(STEPS)],
        single_track,
        same,
        '',
    )
    kinematic = commonroad(vehicle_dynamics_ks, start[:5])
    per_step(
        'kinematic_bicycle, CommonRoad KS', ours('kinematic_bicycle'), kinematic, same, '≤ 0.5'
    )
    drift = commonroad(vehicle_dynamics_std, init_std(start, parameters_vehicle2()), 2000)
    pacejka = ours('pacejka_bicycle', **{'vehicle.cg_height': 0.5})
    per_step('pacejka_bicycle, CommonRoad STD', pacejka, drift, (STEPS, 2000), '≤ 0.5')
    if find_spec('irsim'):
        per_step(
            'differential_drive, ir-sim',
            ours('differential_drive'),
            ir_sim(500),
            (STEPS, 500),
            '≤ 0.5',
        )
    else:
        print('  differential_drive: install ir-sim to compare with it')

    heading('An hour of driving, and six minutes', 'an hour', '6 minutes')
    jobs = ours('linear_bicycle', 360_000), ours('linear_bicycle', 36_000)
    row('time, s', *best_times(*jobs, rounds=3), '≤ 10')
    row('peak memory, MB', *map(peak_megabytes, jobs), '≤ 10')


def costs() -> None:
    warnings.simplefilter('ignore', SimulationWarning)
    _new_models()
    _unread_sensors()
    _new_friction()


def _new_models() -> None:
    heading('Other models, µs per vehicle and step', baseline='kinematic')
    for model in ('omnidirectional', 'tractor_trailer'):
        for size, steps in ((1, STEPS), (BATCH, 200)):
            batch = {'initial.yaw': np.linspace(0, 1, size)} if size > 1 else {}
            jobs = (ours(each, steps, **batch) for each in (model, 'kinematic_bicycle'))
            per_step(f'{model}, {size:,} at once', *jobs, (size * steps,) * 2, '≤ 2')


def _unread_sensors() -> None:
    heading('World.step with an unread sensor, µs', 'with', 'without')
    imu = {'noise.gyro': 0.003, 'noise.accelerometer': 0.05}
    sensors = {
        'a noisy IMU': imu,
        'a noisy IMU in a batch of 1,000 seeds': {**imu, 'seed': np.arange(1000)},
        'a noisy lidar at 40 Hz': {'lidar.rate': 40, 'noise.lidar': 0.01},
        'a noisy GNSS at 10 Hz': {'gnss.rate': 10, 'noise.gnss': 0.5},
        'noisy wheel odometry, which must add up each step': {'noise.wheel_speed': 0.02},
    }
    for work, values in sensors.items():
        car, steps = {'preset': 'f1tenth'}, 5000
        if 'seed' in values:
            car, steps = {**car, 'initial.yaw': np.linspace(0, 1, 1000)}, 200
        jobs = (partial(_steps, World(each), steps) for each in ({**car, **values}, car))
        per_step(work, *jobs, (steps, steps), '1')


def _steps(world: World, steps: int) -> None:
    for _ in range(steps):
        world.step(speed=2.0, steering_angle=0.1)


def _new_friction() -> None:
    heading('A step after a new road_friction, µs', baseline='plain step')
    frictions = count(0.5, 1e-4)
    for work, mass in (('alone', 1500), ('in a batch of 100', np.linspace(1200, 1800, 100))):
        car = Vehicle({'model': 'pacejka_bicycle', 'initial.speed': 20, 'vehicle.mass': mass})
        car.step(speed=20.0)

        def steps(car: Vehicle, changes: bool) -> None:
            for _ in range(100):
                if changes:
                    car.change({'road_friction': next(frictions)})
                car.step()

        per_step(work, partial(steps, car, True), partial(steps, car, False), (100, 100), '≤ 20')


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def python(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def library_plot(table: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(11, 7), dpi=100, constrained_layout=True)
    grid = figure.add_gridspec(5, 2)
    figure.add_subplot(grid[:, 0]).plot(table[:, 1], table[:, 2])
    for index in range(5):
        figure.add_subplot(grid[index, 1]).plot(table[:, 0], table[:, 4 + index])
    figure.savefig(path)


def library_animation(table: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(4.8, 4.8), dpi=100)
    (line,) = figure.subplots().plot(table[:, 1], table[:, 2])
    frames = range(0, len(table), 5)
    animation = FuncAnimation(figure, lambda end: line.set_data(table[:end, 1:3].T), frames)
    animation.save(path, writer=PillowWriter(fps=20))


def files() -> None:
    heading('Files and pictures, ms', baseline='library')

    def compare(work: str, mine: Callable, library: Callable, target: str = '≤ 1.5') -> None:
        times = best_times(mine, library, rounds=3, clock=time.perf_counter)
        row(work, *(1000 * each for each in times), target)

    with tempfile.TemporaryDirectory() as name:
        csv, png, gif = (Path(name, f'run.{suffix}') for suffix in ('csv', 'png', 'gif'))
        for seconds in (1000, 10):
            run = simulate(None, SINE, seconds)
            table, size = np.column_stack(list(run.columns().values())), f'{seconds * 100:,} rows'
            compare(
                f'write {size}, np.savetxt',
                partial(run.write_csv, csv),
                partial(np.savetxt, csv, table, '%.12g', ','),
            )
            np.savetxt(
                csv,
                table[:, [0, 4, 7]],
                '%.12g',
                ',',
                header='time,speed,steering_angle',
                comments='',
            )
            compare(
                f'read {size}, np.loadtxt',
                partial(read_schedule, csv),
                partial(np.loadtxt, csv, delimiter=',', skiprows=1),
            )
            compare(
                f'plot {size}, Matplotlib',
                partial(plot_run, run, png),
                partial(library_plot, table, png),
            )
        compare(
            'animate 10 s, FuncAnimation',
            partial(animate, run, gif),
            partial(library_animation, table, gif),
        )
        numpy = python('-c', 'import numpy')
        compare(
            'vehicle-sim --help, importing NumPy',
            python('-m', 'vehicle_sim', '--help'),
            numpy,
            '≤ 2',
        )
        command = python(
            '-m', 'vehicle_sim', 'simulate', '--commands', str(csv), '--out', f'{name}/out.csv'
        )
        compare('vehicle-sim simulate for 10 s, importing NumPy', command, numpy, '')
