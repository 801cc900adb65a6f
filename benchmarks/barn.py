"""Nav2 in the worlds of the BARN challenge, beside its published results in Gazebo.

    scripts/with-ros python3 benchmarks/barn.py BARN_CHECKOUT ROS2_CHECKOUT [--samples N]

The first checkout is Daffan/the-barn-challenge, which has the worlds. The second is
Saadmaghani/The-Barn-Challenge-Ros2, which has Nav2's parameters and the results.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from vehicle_sim import evaluate
from vehicle_sim.simulation.run_files import read_runs

# The challenge's rules. Its clock starts when the robot has moved 0.1 m.
START, GOAL, GOAL_RADIUS, TIME_LIMIT, START_RADIUS = (
    (-2.25, 3.0, 1.57),
    (-2.25, 13.0),
    1.0,
    100,
    0.1,
)
# The Jackal with a Hokuyo UST-10LX, as Clearpath and Hokuyo give their sizes. It steps and scans
# at the 20 Hz of Nav2's controller.
ROBOT = {
    'vehicle': {'length': 0.508, 'width': 0.43},
    'lidar': {'rate': 20, 'beams': 720, 'range_max': 10},
    'noise.lidar': 0.01,
    'rate': 20,
    'initial': dict(zip(('x', 'y', 'yaw'), START, strict=True)),
}
# As in the published launch file, which also points each costmap at the one scan.
REMAPPINGS = {
    'cmd_vel': 'cmd_vel_nav',
    'cmd_vel_smoothed': 'cmd_vel',
    'platform/odom/filtered': '/odom',
    'sensors/lidar2d_0/scan': '/scan',
}
SERVERS = {
    'controller_server': 'nav2_controller',
    'smoother_server': 'nav2_smoother',
    'planner_server': 'nav2_planner',
    'behavior_server': 'nav2_behaviors',
    'bt_navigator': 'nav2_bt_navigator',
    'velocity_smoother': 'nav2_velocity_smoother',
}


def write_launch_file(file: Path, parameters: Path) -> None:
    """The servers that the published runs had, which use no map and no localizer."""
    launch = ElementTree.Element('launch')
    for name, package in SERVERS.items():
        node = ElementTree.SubElement(launch, 'node', pkg=package, exec=name)
        ElementTree.SubElement(node, 'param', {'from': str(parameters.absolute())})
        for old, new in REMAPPINGS.items():
            ElementTree.SubElement(node, 'remap', {'from': old, 'to': new})
    manager = ElementTree.SubElement(
        launch, 'node', pkg='nav2_lifecycle_manager', exec='lifecycle_manager'
    )
    ElementTree.SubElement(manager, 'param', name='autostart', value='true')
    ElementTree.SubElement(manager, 'param', name='node_names', value=f'[{", ".join(SERVERS)}]')
    ElementTree.ElementTree(launch).write(file)


def cylinders(world: Path) -> dict[str, dict[str, float]]:
    """The saved state repeats each model, so only the world's own children count."""
    found = {}
    for model in ElementTree.parse(world).findall('world/model'):
        if radius := model.findtext('link/collision/geometry/cylinder/radius'):
            x, y = map(float, model.findtext('pose').split()[:2])
            found[model.get('name')] = {'x': x, 'y': y, 'radius': float(radius)}
    return found


def by_the_rules(file: Path) -> tuple[str, float]:
    """The challenge does not ask the robot to stop, so a run is judged again from its file."""
    (run,) = read_runs(file)
    set_off = run.time[np.argmax(np.hypot(run.x - START[0], run.y - START[1]) > START_RADIUS)]
    is_there = np.hypot(run.x - GOAL[0], run.y - GOAL[1]) <= GOAL_RADIUS
    is_over = (is_there | run.collided) & (run.time - set_off < TIME_LIMIT)
    if not is_over.any():
        return 'timeout', TIME_LIMIT
    row = is_over.argmax()
    return 'collision' if run.collided[row] else 'success', run.time[row] - set_off


def published(results: Path, world: int) -> list[tuple[str, float]]:
    rows = [line.split() for line in results.read_text().splitlines() if line.strip()]
    kinds = 'success', 'collision', 'timeout'
    return [(kinds[row[1:4].index('1')], float(row[4])) for row in rows if int(row[0]) == world]


def summary(outcomes: list[tuple[str, float]]) -> str:
    counts = Counter(kind for kind, _ in outcomes)
    times = [seconds for kind, seconds in outcomes if kind == 'success']
    median = f'{np.median(times):.0f} s' if times else ''
    return f'{counts["success"]:>9}{counts["timeout"]:>9}{counts["collision"]:>11}{median:>8}'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('barn', type=Path)
    parser.add_argument('ros2', type=Path)
    parser.add_argument('--samples', type=int, default=10, help='runs of each world')
    parser.add_argument('--worlds', type=int, nargs='+', default=range(0, 48, 6))
    options = parser.parse_args()
    columns = 'successes timeouts collisions  median'
    print(f'{"":6}{"ours":^46}|{"Gazebo":^38}\nworld {columns}    wall | {columns}', flush=True)
    for world in options.worlds:
        file = options.barn / f'jackal_helper/worlds/BARN/world_{world}.world'
        with tempfile.TemporaryDirectory() as folder:
            launch, began = Path(folder, 'nav2.launch.xml'), time.monotonic()
            write_launch_file(launch, options.ros2 / 'jackal_helper/config/nav2.yaml')
            result = evaluate(
                'jackal',
                launch=launch,
                overrides={**ROBOT, 'world.obstacles': cylinders(file)},
                goals=[(*GOAL, START[2])],
                goal_tolerance=GOAL_RADIUS,
                duration=TIME_LIMIT + 10,
                samples=options.samples,
                timeout=300,
                runs=folder,
            )
            files = [Path(folder, f'{case.number}.csv') for case in result.cases if case.was_run]
            ours = summary([by_the_rules(each) for each in files])
        theirs = summary(published(options.ros2 / 'res/mppi_out.txt', world))
        print(f'{world:>5} {ours}{time.monotonic() - began:>6.0f} s | {theirs}', flush=True)
        for case in result.cases:
            if not case.passed:
                print(f'      {case.reason}', flush=True)


if __name__ == '__main__':
    main()
