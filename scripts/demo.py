"""Launch the demo: in RViz if there is one, or else for a lap, with progress and a picture."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from vehicle_sim import load_path
from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.environment.environment import Environment
from vehicle_sim.formats.map_files import read_map
from vehicle_sim.parameters.shipped_maps import find_map, shipped_center_lines
from vehicle_sim.plotting.figures import new_figure, save
from vehicle_sim.plotting.runs import draw_paths
from vehicle_sim.plotting.world import draw_world
from vehicle_sim.ros.isolation import local_only, private_domain
from vehicle_sim.ros.launch.rviz import can_show_rviz

# Wall seconds without a further tenth of the lap.
PATIENCE = 60.0
TRACK = 'race_track'
RACE = {'example_drivers': 'all', 'model': 'pacejka_bicycle'}


class LapWatcher:
    """Follows the first vehicle along a line, or else along the path that its controller sends.

    Attributes:
        driven: The positions that were heard, in m.
        share: How much of a lap has been driven, from 0 to 1.
        worst_error: The greatest distance from the line, in m.
    """

    def __init__(self, line: Polyline | None) -> None:
        self.node = rclpy.create_node('lap_watcher')
        self.line = line
        self.driven: list[tuple[float, float]] = []
        self.share = 0.0
        self.worst_error = 0.0
        self.has_vehicle = False
        self._progress = 0.0

    def look_for_vehicle(self) -> None:
        """Subscribe to the first vehicle's topics, if they have appeared."""
        topics = [name for name, _ in self.node.get_topic_names_and_types()]
        namespaces = sorted(name[: -len('/odom')] for name in topics if name.endswith('/odom'))
        if not namespaces:
            return
        self.has_vehicle = True
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(PathMessage, f'{namespaces[0]}/path', self._on_path, latched)
        pose = 'odom' if self.line else 'ground_truth'
        self.node.create_subscription(Odometry, f'{namespaces[0]}/{pose}', self._on_pose, 100)

    def _on_path(self, path: PathMessage) -> None:
        self.line = Polyline([(each.pose.position.x, each.pose.position.y) for each in path.poses])

    def _on_pose(self, odometry: Odometry) -> None:
        line, place = self.line, odometry.pose.pose.position
        if line is None:
            return
        # Discovery takes a moment, so the lap counts from wherever the vehicle is first seen.
        reach = line.length / (10 if self.driven else 2)
        point, last = np.array([complex(place.x, place.y)]), np.array([self._progress])
        (progress,), (error,) = line.nearest_places(point, last, (last - reach, last + reach))
        if self.driven:
            self.share += (progress - self._progress) / line.length
        self._progress = progress
        self.driven.append((place.x, place.y))
        self.worst_error = max(self.worst_error, abs(error))


def watch_one_lap(
    launch: 'subprocess.Popen[bytes]', stops: list[object], line: Polyline | None
) -> LapWatcher:
    """Print the progress of a lap, and exit if the launch ends or the vehicle gets stuck.

    Args:
        launch: The running launch.
        stops: Is not empty once a signal has asked the demo to stop.
        line: The line to lap, or None for the controller's own path.
    """
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    watcher = LapWatcher(line)
    tenths, give_up = 0, time.monotonic() + PATIENCE
    while tenths < 10:
        if stops:
            sys.exit(0)
        if launch.poll() is not None or time.monotonic() > give_up:
            sys.exit('The vehicle did not finish its lap; the lines above say why.')
        if not watcher.has_vehicle:
            watcher.look_for_vehicle()
        rclpy.spin_once(watcher.node, timeout_sec=0.1)
        if watcher.share * 10 >= tenths + 1:
            tenths, give_up = tenths + 1, time.monotonic() + PATIENCE
            print(f'{tenths * 10}% of the lap', flush=True)
    return watcher


def stop(launch: 'subprocess.Popen[bytes]') -> None:
    """End the launch as Ctrl-C would, and wait for it."""
    if launch.poll() is None:
        os.killpg(launch.pid, signal.SIGINT)
        launch.wait()


def main(arguments: list[str]) -> int:
    """Run the demo with these launch arguments, and return the exit status."""
    given = dict(argument.partition(':=')[::2] for argument in arguments)
    is_race = not given.keys() & {'config', 'preset', 'model'}
    with_rviz = can_show_rviz() and given.get('rviz') != 'false'
    if is_race and 'world_map' in given:
        sys.exit(f'The demo knows only {TRACK}; for another map, launch race.launch.py.')
    # With nobody watching there is no need to keep to real time.
    defaults = {'clock_mode': 'follow' if with_rviz else 'lockstep', **(RACE if is_race else {})}
    settings = [f'{name}:={value}' for name, value in defaults.items() if name not in given]
    file = 'race.launch.py' if is_race else 'demo.launch.py'
    command = ['ros2', 'launch', 'vehicle_sim', file, *settings, *arguments]
    os.environ.update(local_only())
    stops: list[object] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *details: stops.append(details))
    center_line = load_path(shipped_center_lines()[TRACK]) if is_race else None
    with ExitStack() as stack:
        if 'ROS_DOMAIN_ID' not in os.environ:
            print(f'Running on ROS_DOMAIN_ID={stack.enter_context(private_domain())}', flush=True)
        launch = subprocess.Popen(command, start_new_session=True)
        stack.callback(stop, launch)
        if with_rviz:
            while not stops and launch.poll() is None:
                time.sleep(0.1)
            return launch.returncode or 0
        watcher = watch_one_lap(launch, stops, center_line)
        print('Stopping the launch, as Ctrl-C would', flush=True)
    figure = new_figure(*((8, 5) if is_race else (5, 7)))
    axes = figure.subplots()
    draw_paths(axes, {'driven': np.transpose(watcher.driven)}, watcher.line)
    if is_race:
        draw_world(axes, Environment(read_map(find_map(TRACK))))
    picture = Path(tempfile.mkdtemp(prefix='vehicle_sim_'), 'lap.png')
    save(figure, picture)
    lap = 'One lap driven by lidar' if is_race else 'One lap driven'
    course = 'center line' if is_race else 'path'
    print(f'{lap}, at most {watcher.worst_error:.2f} m off the {course}. Picture: {picture}')
    return 0


if __name__ == '__main__':
    sys.exit(main(sys.argv[1:]))
