"""Scans beside f1tenth_gym's, and what maps, collisions and many lidars cost.

The peer and the maps are not part of this project. VEHICLE_SIM_PEERS names a folder with checkouts
of f1tenth_gym, f1tenth_gym_ros and navigation2 (jazzy), and the peer needs Numba and Gym.
"""

import math
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from checkouts import checkouts, import_gym
from PIL import Image
from report import heading, row

from vehicle_sim import World, simulate
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.rays import Beams
from vehicle_sim.environment.shapes import Box, ShapeTable
from vehicle_sim.formats.map_files import FREE, OCCUPIED, GridMap, read_map
from vehicle_sim.parameters.shipped_maps import find_map, shipped_center_lines

BEAMS, HALF_VIEW, REACH = 1080, 2.35, 30.0
# Enough for a lap of Spielberg.
SCANS = 3400
# In meters between scans: 4 m/s at 40 Hz.
STRIDE = 0.1
MAPS = {
    'Spielberg': ('f1tenth_gym_ros/maps/Spielberg_map.yaml', (0.0, 0.0, -2.88)),
    'levine': ('f1tenth_gym_ros/maps/levine.yaml', (0.0, 0.0, 0.0)),
    'berlin': ('f1tenth_gym/gym/f110_gym/envs/maps/berlin.yaml', (0.0, 0.0, 0.0)),
    'depot': ('navigation2/nav2_bringup/maps/depot.yaml', (0.0, 0.0, 0.0)),
    'warehouse': ('navigation2/nav2_bringup/maps/warehouse.yaml', (0.0, 0.0, 0.0)),
    'tb3_sandbox': ('navigation2/nav2_bringup/maps/tb3_sandbox.yaml', (-2.0, -0.5, 0.0)),
}
# Levine's corridors are open at the ends. These keep the drive inside, and are not scanned.
GATES = {
    'levine': [
        Box(11, 0, 0, 1, 9),
        Box(9.7, -1.5, 0, 4, 1),
        Box(-14, -1.5, 0, 4, 1),
        Box(-14, 10.5, 0, 4, 1),
    ]
}
GYM_BEAMS = Beams(BEAMS, -HALF_VIEW, HALF_VIEW, REACH)


def cpu_time(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def wander(grid: GridMap, pose: tuple, gates: Sequence[Box] = ()) -> list[tuple]:
    """A drive over mapped free space that always turns toward the longest lane, up to 4 m."""
    fenced = np.where(grid.cells == FREE, FREE, OCCUPIED).astype(np.int8)
    fenced[[0, -1]] = fenced[:, [0, -1]] = OCCUPIED
    environment, (x, y, yaw), poses = Environment(replace(grid, cells=fenced)), pose, []
    closed = [[ShapeTable.of(gates)]] if gates else []
    turns = np.linspace(-2, 2, 41)
    bearings = np.exp(1j * (np.linspace(-HALF_VIEW, HALF_VIEW, BEAMS) - turns[:, None]))
    for _ in range(SCANS):
        poses.append((x, y, yaw))
        hits = np.minimum(environment.cast(GYM_BEAMS, poses[-1:], closed), REACH) * bearings
        lanes = np.where((abs(hits.imag) < 0.25) & (hits.real > 0), hits.real, 4).min(1).clip(0, 4)
        yaw += float(turns[np.argmax(lanes - abs(turns) / 2)].clip(-0.2, 0.2))
        if lanes[len(turns) // 2] > 0.35:
            x, y = x + STRIDE * math.cos(yaw), y + STRIDE * math.sin(yaw)
    return poses


def our_scans(file: Path, poses: list) -> float:
    """CPU seconds for the drive, as a user calls it, starting with an empty cache."""
    lidar = {'beams': BEAMS, 'angle_min': -HALF_VIEW, 'angle_max': HALF_VIEW, 'range_max': REACH}
    start = dict(zip(('x', 'y', 'yaw'), poses[0], strict=True))
    world = World({'world.map': file, 'lidar': lidar, 'initial': start, 'vehicle.wheelbase': 0.1})
    world.environment._caster._tile.cache_clear()
    return cpu_time(lambda: [world.scan(pose)[0] for pose in poses])


def our_casts(grid: GridMap, poses: list) -> float:
    environment = Environment(grid)
    return cpu_time(lambda: [environment.cast(GYM_BEAMS, [pose])[0, 0] for pose in poses])


def peer_scans(scanner: object, poses: list) -> float:
    arrays = list(np.array(poses))
    return cpu_time(lambda: [scanner.scan(pose, None)[0] for pose in arrays])


def microseconds_per_scan(*drives: Callable[[], float]) -> list[float]:
    rounds = [[drive() for drive in drives] for _ in range(3)]
    return (np.min(rounds, axis=0) * 1e6 / SCANS).tolist()


def beside_the_peer(folder: Path) -> None:
    from f110_gym.envs import laser_models as peer

    heading(f'A scan of {BEAMS} beams along a drive, µs', baseline='peer')
    times = []
    for name, (file, start) in MAPS.items():
        grid, scanner = read_map(folder / file), peer.ScanSimulator2D(BEAMS, 2 * HALF_VIEW)
        image = yaml.safe_load((folder / file).read_text())['image']
        scanner.set_map(str(folder / file), Path(image).suffix)
        poses = wander(grid, start, GATES.get(name, ()))
        drives = partial(our_scans, folder / file, poses), partial(peer_scans, scanner, poses)
        times.append(microseconds_per_scan(*drives))
        row(name, *times[-1], '≤ 1.25')
    row('geometric mean', *map(statistics.geometric_mean, zip(*times, strict=True)), '≤ 0.5')


def few_beams_and_batches() -> None:
    """The cars of the batch stand all along one drive."""
    poses = wander(read_map(find_map('race_track')), (0.0, 0.0, 0.0))
    x, y, yaw = np.array(poses[:1000]).T

    def per_scan(beams: int, is_batch: bool) -> float:
        values = {'preset': 'f1tenth', 'world.map': 'race_track', 'lidar.beams': beams}
        if is_batch:
            batch = World({**values, 'vehicle.mass': np.linspace(3, 4, len(x))})
            return min(cpu_time(lambda: batch.scan((x, y, yaw))) for _ in range(3)) / len(x) * 1e6
        world = World(values)
        rounds = (cpu_time(lambda: [world.scan(pose)[0] for pose in poses]) for _ in range(3))
        return min(rounds) / SCANS * 1e6

    heading(f'A scan beside one of {BEAMS} beams by a single car, µs', baseline='single')
    single = per_scan(BEAMS, is_batch=False)
    row('20 beams', per_scan(20, is_batch=False), single, '≤ 0.33')
    row('per car in a batch of 1,000', per_scan(BEAMS, is_batch=True), single, '≤ 0.5')
    row('20 beams, per car in a batch of 1,000', per_scan(20, is_batch=True), single)


def scaling() -> None:
    track = read_map(find_map('race_track'))
    # Both are wider than the lidar reaches, so both scans have the same walls in range.
    small, large = (
        GridMap(np.tile(track.cells, (count, count)), track.resolution, origin)
        for count, origin in ((5, _centered(track, 2)), (16, _centered(track, 8)))
    )
    poses = wander(track, (0.0, 0.0, 0.0))
    heading('Ten times the area', 'large', 'small')
    drives = partial(our_casts, large, poses), partial(our_casts, small, poses)
    row('a scan, µs', *microseconds_per_scan(*drives), '≤ 1.1')

    heading('Loading a map of 2000 × 2000', baseline='limit')
    with tempfile.TemporaryDirectory() as folder:
        grays = np.where(small.cells[:2000, :2000] == OCCUPIED, 0, 254).astype(np.uint8)
        Image.fromarray(grays).save(Path(folder, 'race_track.png'))
        path = Path(folder, 'large.yaml')
        path.write_text(find_map('race_track').read_text())
        row('time, s', cpu_time(lambda: Environment(read_map(path))), 1, '≤ 1')
        tracemalloc.start()
        Environment(read_map(path))
        row('peak memory, MB', tracemalloc.get_traced_memory()[1] / 1e6, 100, '≤ 1')
        tracemalloc.stop()


def collisions() -> None:
    heading('A step 2 m or more from the walls, µs', 'map', 'no map')
    # A circle of 0.8 m radius in the track's infield.
    steps, commands = 20_000, {'speed': 1.0, 'steering_angle': 0.4}
    start = {'initial.x': -5.8, 'initial.y': 4.4}

    def stepped(values: dict) -> float:
        world = World(values)
        world.step(**commands)
        return cpu_time(lambda: all(world.step() for _ in range(steps)))

    def simulated(values: dict) -> float:
        schedule = {name: [value] for name, value in commands.items()}
        return cpu_time(lambda: simulate(values, schedule, steps / 100))

    for model in ('kinematic_bicycle', 'pacejka_bicycle'):
        car = {'preset': 'f1tenth', 'model': model, 'lidar.rate': 0, **start}
        for name, job in (('World.step', stepped), ('simulate', simulated)):
            rounds = [[job({**car, 'world.map': 'race_track'}), job(car)] for _ in range(3)]
            row(f'{model}, {name}', *np.min(rounds, axis=0) * 1e6 / steps, '≤ 1.5')


def twenty_cars() -> None:
    """They follow the center line at 3 m/s and 100 Hz, and each scan is read."""
    line = np.loadtxt(shipped_center_lines()['race_track'], delimiter=',', skiprows=1)
    points = line[:-1, 0] + 1j * line[:-1, 1]
    values = {'preset': 'f1tenth', 'world.map': 'race_track', 'noise.lidar': 0.01}
    names = [f'car{index}' for index in range(20)]
    for name, index in zip(names, range(0, len(points), 17), strict=False):
        here, yaw = points[index], np.angle(points[index + 1] - points[index])
        values[f'{name}.initial'] = {'x': here.real, 'y': here.imag, 'yaw': yaw}
    world, seconds, used = World({**values, 'vehicles': names}), 5, 0.0

    def step() -> list:
        world.advance()
        return [agent.sensors.scan for agent in world.agents]

    for count in range(100 * seconds):
        for agent in world.agents if count % 5 == 0 else ():
            x, y, yaw = agent.state.pose
            offsets = (points - complex(x, y)) * np.exp(-1j * yaw)
            target = offsets[(np.abs(offsets).argmin() + 5) % len(points)]
            agent.command(speed=3.0, steering_angle=0.66 * target.imag / abs(target) ** 2)
        used += cpu_time(step)
    heading('Twenty cars that see each other, with 40 Hz lidars', baseline='limit')
    row('CPU at 100 Hz, % of one core', 100 * used / seconds, 100, '≤ 1')


def walkers() -> None:
    """Fifty people cross a circle of 20 m, to and fro, with a robot in its middle."""
    heading('What fifty walkers add to a step, µs', 'added', 'one scan')
    random, steps = np.random.default_rng(1), 2000
    robot = {'preset': 'jackal', 'world.map': 'office', 'lidar': {'beams': BEAMS, 'rate': 40}}
    ends = np.exp(1j * random.uniform(0, math.tau, (50, 2))) * 10
    person = {'radius': 0.25, 'speed': 1.4, 'repeat': 'shuttle'}
    people = {f'p{i}': {**person, 'route': each.view(float)} for i, each in enumerate(ends)}
    world = World(robot)
    scan = cpu_time(lambda: [world.scan((0.001 * k, 0.0, 0.0)) for k in range(1000)]) / 1000

    def per_step(obstacles: dict, speed: float, reads: bool) -> float:
        world = World({**robot, 'world.obstacles': obstacles}, notify=lambda *notice: None)

        def drive() -> None:
            for _ in range(steps):
                state = world.step(speed=speed, yaw_rate=2.5 * speed)
                if reads:
                    state.readings.scan  # noqa: B018

        return cpu_time(drive) / steps

    def add_row(label: str, crowd: dict, still_count: int, speed: float, reads: bool) -> None:
        places = random.uniform(40, 90, (still_count, 2)).tolist()
        still = {f's{i}': {'x': x, 'y': y, 'radius': 0.1} for i, (x, y) in enumerate(places)}
        rounds = [
            [per_step(each, speed, reads) for each in (still, still | crowd)] for _ in range(2)
        ]
        row(label, np.diff(np.min(rounds, axis=0)).item() * 1e6, scan * 1e6, '≤ 1')

    # The routes that stay 1.7 m from the middle, and so miss the robot.
    misses = np.abs((ends[:, 0].conj() * ends[:, 1]).imag / np.abs(np.diff(ends))[:, 0]) > 1.7
    add_row('it stands, and some wait against it', people, 0, 0.0, False)
    add_row('it keeps pushing against some', people, 0, 0.4, False)
    passing = [each for each, does in zip(people.values(), misses, strict=True) if does]
    crowd = {f'p{i}': {**passing[i % len(passing)], 'start_time': i / 10} for i in range(50)}
    for count in 0, 20, 2000:
        add_row(f'it drives among them and {count} still obstacles', crowd, count, 0.4, False)
    add_row('it drives among them, and reads 40 Hz scans', crowd, 0, 0.4, True)


def fleets() -> None:
    """Cars circle at different speeds, 2.6 m apart, beside a wall."""
    heading('A step of a fleet among walls, ms', '200 cars', '20 cars')

    def per_step(count: int, rate: float) -> float:
        names = [f'car{index}' for index in range(count)]
        places = {
            n: {'initial': {'x': i % 20 * 2.6, 'y': i // 20 * 2.6}} for i, n in enumerate(names)
        }
        wall = {'world.obstacles.wall': {'x': -3, 'length': 1, 'width': 200}}
        values = {'preset': 'f1tenth', 'vehicles': names, 'lidar.rate': rate, **wall, **places}
        world = World(values, notify=lambda *notice: None)
        for index, agent in enumerate(world.agents):
            agent.command(speed=1 + index % 7 / 7, steering_angle=0.4)

        def drive() -> None:
            for _ in range(100):
                world.advance()
                all(not rate or agent.sensors.scan for agent in world.agents)

        return min(cpu_time(drive) for _ in range(3)) * 10

    for label, rate in ('no scans', 0), ('10 Hz scans', 10):
        row(label, per_step(200, rate), per_step(20, rate), 'about 10')


def _centered(grid: GridMap, copies: int) -> tuple[float, float, float]:
    rows, columns = grid.cells.shape
    shift = copies * grid.resolution
    return grid.origin[0] - columns * shift, grid.origin[1] - rows * shift, 0.0


def lidar() -> None:
    print(f'\nNumPy {np.__version__}')
    folder = checkouts()
    if folder and import_gym(folder):
        beside_the_peer(folder)
    few_beams_and_batches()
    scaling()
    collisions()
    twenty_cars()
    fleets()
    walkers()


if __name__ == '__main__':
    lidar()
