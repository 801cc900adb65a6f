"""`World` with a map and a lidar: beside f1tenth_gym, and over ten hours."""

import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from checkouts import TRACK, TRACK_START, checkouts, import_gym
from lidar import STRIDE, cpu_time, wander
from report import heading, row

from vehicle_sim import SimulationWarning, World
from vehicle_sim.formats.map_files import read_map
from vehicle_sim.ros.racing import BASE_PRESET, racing_layout

SPEED = 3.0
# In meters between cars.
SPACING = 3.0
HOURS = 10
WAREHOUSE = 'navigation2/nav2_bringup/maps/warehouse.yaml'

# Drives so many steps from the start, and returns the CPU seconds and how far the first car got.
Race = Callable[[int], tuple[float, float]]


def steer(ranges: np.ndarray) -> float:
    """Toward the side with more room. It is cheap, so that the simulators are what is timed."""
    return max(-0.4, min(0.4, 0.3 * (min(ranges.item(770), 3) - min(ranges.item(309), 3))))


def our_race(folder: Path, poses: list) -> Race:
    layout = racing_layout(len(poses), preset=BASE_PRESET)
    values = {**layout.parameters, 'model': 'linear_bicycle'}
    for name, pose in zip(values['vehicles'], poses, strict=True):
        values[name] = {'initial': dict(zip(('x', 'y', 'yaw'), pose, strict=True))}
    values = {key: value for key, value in values.items() if '.initial.' not in key}

    def race(steps: int) -> tuple[float, float]:
        world = World({**values, 'world.map': folder / TRACK})

        def drive() -> None:
            for _ in range(steps):
                for car in world.agents:
                    angle = steer(car.state.readings.scan.ranges)
                    car.command(speed=SPEED, steering_angle=angle)
                world.advance()

        return cpu_time(drive), math.dist(world.state.pose[:2], poses[0][:2])

    return race


def peer_race(folder: Path, poses: list) -> Race:
    from f110_gym.envs.f110_env import F110Env

    track = str((folder / TRACK).with_suffix(''))
    gym = F110Env(map=track, map_ext='.png', num_agents=len(poses), lidar_dist=0.275)

    def race(steps: int) -> tuple[float, float]:
        seen, start = gym.reset(np.array(poses))[0], time.process_time()
        for _ in range(steps):
            seen = gym.step(np.array([(steer(scan), SPEED) for scan in seen['scans']]))[0]
        seconds = time.process_time() - start
        return seconds, math.dist((seen['poses_x'][0], seen['poses_y'][0]), poses[0][:2])

    return race


def closed_loop() -> None:
    folder = checkouts()
    if not (folder and import_gym(folder)):
        return
    warnings.simplefilter('ignore', SimulationWarning)
    heading('A closed loop with a scan at each step, f1tenth_gym', baseline='peer')
    line = wander(read_map(folder / TRACK), TRACK_START)[:: round(SPACING / STRIDE)]
    for cars, steps in ((1, 3000), (10, 300)):
        races = our_race(folder, line[:cars]), peer_race(folder, line[:cars])
        seconds, distances = np.min([[race(steps) for race in races] for _ in range(3)], axis=0).T
        row(f'steps per second, {cars} in the race', *steps / seconds, '≥ 2')
        row('from the start to where the first car ended, m', *distances)


def ten_hours() -> None:
    """A robot that drives until it hits something, backs away, and turns by a random angle."""
    folder = checkouts()
    if not folder:
        return
    warnings.simplefilter('ignore', SimulationWarning)
    lidar = {'rate': 2.0, 'beams': 360, 'range_max': 12.0}
    robot = {'preset': 'jackal', 'rate': 10, 'noise.lidar': 0.01, 'noise.gyro': 0.003}
    world = World({**robot, 'lidar': lidar, 'world.map': folder / WAREHOUSE})
    random, process = np.random.default_rng(1), psutil.Process()
    grid = world.environment.grid
    corner, size = np.array(grid.origin[:2]), np.array(grid.cells.shape[::-1]) * grid.resolution
    megabytes, visited, hits, turn = [], np.zeros(np.ceil(size).astype(int), bool), 0, 0.0
    for second in range(HOURS * 3600):
        backs = bool(world.state.collided)
        hits += backs
        world.agents[0].command(speed=-0.5 if backs else 1.0 - abs(turn) / 2, yaw_rate=turn)
        turn = random.uniform(-2, 2) if backs else 0.0
        for _ in range(robot['rate']):
            state = world.step()
            scan = state.readings.scan
        place = state.pose[:2] - corner
        if np.all((place >= 0) & (place < size)) and not (backs and state.collided):
            visited[tuple(place.astype(int))] = True
        else:
            # It has left through a gap in the walls, or is stuck.
            world.agents[0].place((0.0, 0.0, random.uniform(-math.pi, math.pi)))
        if (second + 1) % 3600 == 0:
            megabytes.append(process.memory_info().rss / 1e6)
    heading(f'{HOURS} h in the warehouse, with lidar and collisions', 'at the end', 'after 1 h')
    row('memory, MB', megabytes[-1], megabytes[0], '1')
    print(f'  by the hour: {", ".join(f"{each:.1f}" for each in megabytes)}')
    print(f'  {hits:,} collisions, {visited.sum():,} m² visited, {scan.ranges.size} beams')
