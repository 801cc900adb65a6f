"""The node beside Nav2's loopback simulator and f1tenth_gym_ros, with the same map and scan."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from ackermann_msgs.msg import AckermannDriveStamped
from builtin_interfaces.msg import Time
from checkouts import TRACK, TRACK_START, checkouts, import_gym
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from nav_msgs.msg import Odometry
from nav_msgs.srv import GetMap
from nodes import ROUNDS, SECONDS, ours, settings
from probe import COMMAND_RATE, TF_ONLY, Probe, probing
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from report import heading, row
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from vehicle_sim.formats.map_files import read_map
from vehicle_sim.ros.common.endpoints import LATCHED
from vehicle_sim.ros.publishers.transforms import make_transform
from vehicle_sim.ros.racing import BASE_PRESET, racing_layout

DEPOT = 'navigation2/nav2_bringup/maps/depot.yaml'
# The loopback simulator's default scan.
SCAN = {
    'lidar.rate': 10.0,
    'lidar.beams': 240,
    'lidar.angle_min': -math.pi,
    'lidar.range_min': 0.05,
    'lidar.range_max': 30.0,
    'noise.lidar': 0.01,
}
# It sends a transform ten times a second while it sets itself up.
SETUP_ROUNDS = 30
# f1tenth_gym_ros steps at 100 Hz, and sends everything at this rate.
BRIDGE_RATE = 250.0
BRIDGE = 'f1tenth_gym_ros/f1tenth_gym_ros/gym_bridge.py'


class Load(NamedTuple):
    percent: float
    odometry_rate: float
    scan_rate: float
    # In meters, of the last scan. It shows that both saw the same walls.
    median_range: float
    megabytes: float


def load_of(command: Sequence[str], prepare: Callable[[Probe], None], odom: str) -> Load:
    """With `odom`, `scan` and TF read. `prepare` sets up the commands and all else."""
    with probing() as probe:
        poses: list[bytes] = []
        scans: list[bytes] = []
        probe.listen({odom: Odometry}, poses.append)
        probe.listen({'scan': LaserScan}, scans.append, qos_profile_sensor_data)
        probe.listen(TF_ONLY)
        prepare(probe)
        probe.launch(command)
        probe.spin_until(lambda: poses and scans, 180)
        probe.spin_for(2.0)
        del poses[:], scans[:]
        start = time.monotonic()
        share = probe.cpu_share_over(SECONDS)
        span = time.monotonic() - start
        ranges = deserialize_message(scans[-1], LaserScan).ranges
        if not np.isfinite(np.median(ranges)):
            raise SystemExit(f'no walls are seen by: {" ".join(command)}')
        rates = len(poses) / span, len(scans) / span
        return Load(100 * share, *rates, float(np.median(ranges)), probe.megabytes())


def in_turns(*jobs: Callable[[], Load]) -> list[Load]:
    rounds = [[job() for job in jobs] for _ in range(ROUNDS)]
    return [Load(*map(median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]


def compare(title: str, mine: Load, peer: Load, target: str) -> None:
    heading(title, baseline='peer')
    names = 'CPU, %', 'odometry, Hz', 'scans, Hz', 'median range, m', 'memory, MB'
    for name, *figures in zip(names, mine, peer, strict=True):
        row(name, *figures)
    # This still compares when one of them cannot hold its rate.
    row('CPU per odometry, µs', *(1e4 * x.percent / x.odometry_rate for x in (mine, peer)), target)


def repeat(probe: Probe, topic: str, message: Any) -> None:
    publisher = probe.node.create_publisher(type(message), topic, 10)
    probe.node.create_timer(1 / COMMAND_RATE, lambda: publisher.publish(message))


def serve_robot(map_file: Path, probe: Probe, as_nav2: bool) -> None:
    """Drive in a circle. The loopback simulator also needs its map, its lidar and a pose."""
    node, twist = probe.node, Twist()
    twist.linear.x = twist.angular.z = 0.5
    repeat(probe, 'cmd_vel', twist)
    if not as_nav2:
        return
    grid, answer = read_map(map_file), GetMap.Response()
    info = answer.map.info
    info.resolution, (info.height, info.width) = grid.resolution, grid.cells.shape
    info.origin.position.x, info.origin.position.y = grid.origin[:2]
    answer.map.data.frombytes(grid.cells.tobytes())
    node.create_service(GetMap, '/map_server/map', lambda request, response: answer)
    mount = TFMessage(transforms=[make_transform(Time(), 'base_footprint', 'base_scan')])
    node.create_publisher(TFMessage, '/tf_static', LATCHED).publish(mount)
    placer = node.create_publisher(PoseWithCovarianceStamped, 'initialpose', 10)
    transforms: list[bytes] = []
    probe.listen(TF_ONLY, transforms.append)

    def place() -> None:
        # It looks for its lidar only until it is placed, and without one it casts no beam.
        if len(transforms) > SETUP_ROUNDS:
            placer.publish(PoseWithCovarianceStamped())

    timer = node.create_timer(1.0, place)
    probe.listen({'odom': Odometry}, lambda data: timer.cancel())


def loopback(commands: Sequence[str]) -> None:
    folder = checkouts()
    if not folder:
        return
    depot = folder / DEPOT
    robot = ours('model:=differential_drive', *assignments({**SCAN, 'world.map': depot}))
    options = 'publish_clock:=false', 'enable_stamped_cmd_vel:=false', 'autostart_node:=true'
    peers = [[*shlex.split(command), *settings(*options)] for command in commands]
    mine, *others = in_turns(
        *(
            partial(load_of, each, partial(serve_robot, depot, as_nav2=each is not robot), 'odom')
            for each in (robot, *peers)
        )
    )
    for command, other in zip(commands, others, strict=True):
        print(f'\n{command}', end='')
        compare('A robot at 100 Hz with a scan', mine, other, '≤ 0.25 of Python, 0.75 of C++')


def assignments(values: dict[str, Any]) -> list[str]:
    return [f'{name}:={value}' for name, value in values.items()]


def serve_cars(cars: int, probe: Probe) -> None:
    command = AckermannDriveStamped()
    command.drive.speed = 1.0
    repeat(probe, 'drive', command)
    for team in ['opp', *(f'opp{number}' for number in range(2, cars))][: cars - 1]:
        repeat(probe, f'{team}_drive', command)
        probe.listen({f'{team}_racecar/odom': Odometry, f'{team}_scan': LaserScan})
    if cars > 1:
        probe.listen({f'{team}_racecar/opp_odom': Odometry for team in ('ego', 'opp')})


def our_cars(folder: Path, cars: int) -> list[str]:
    parameters, remappings = racing_layout(cars, TRACK_START, BASE_PRESET)
    parameters.update({'rate': BRIDGE_RATE, 'lidar.rate': BRIDGE_RATE, 'model': 'linear_bicycle'})
    parameters.update({'world.map': folder / TRACK, 'ego_racecar.initial.yaw': TRACK_START[2]})
    remaps = [word for each in assignments(remappings) for word in ('-r', each)]
    return [*ours(*assignments(parameters)), *remaps]


def bridge(folder: Path, cars: int) -> list[str]:
    opponent = racing_layout(2, TRACK_START).parameters
    values = {
        'map_path': (folder / TRACK).with_suffix(''),
        'num_agent': cars,
        'stheta': TRACK_START[2],
        'sx1': opponent['opp_racecar.initial.x'],
        'sy1': opponent['opp_racecar.initial.y'],
        'stheta1': TRACK_START[2],
    }
    defaults = '--ros-args', '--params-file', str(folder / 'f1tenth_gym_ros/config/sim.yaml')
    own = settings(*(f'bridge:{each}' for each in assignments(values)))
    return [sys.executable, str(folder / BRIDGE), *defaults, '-r', '__node:=bridge', *own]


def racing() -> None:
    folder = checkouts()
    if not (folder and import_gym(folder)):
        return

    def job(command: Callable[[Path, int], list[str]], cars: int) -> Callable[[], Load]:
        prepare = partial(serve_cars, cars)
        return partial(load_of, command(folder, cars), prepare, 'ego_racecar/odom')

    one, peers_one, two, peers_two, four = in_turns(
        job(our_cars, 1), job(bridge, 1), job(our_cars, 2), job(bridge, 2), job(our_cars, 4)
    )
    compare('One racing car, f1tenth_gym_ros', one, peers_one, '≤ 0.5')
    compare('Two racing cars', two, peers_two, '≤ 0.5')
    compare('Four, beside its two, since it takes no more', four, peers_two, '≤ 1')
