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

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.plotting.figures import new_figure, save
from vehicle_sim.plotting.runs import draw_paths
from vehicle_sim.ros.isolation import local_only, private_domain
from vehicle_sim.ros.launching import can_show_rviz

# Wall seconds without a further tenth of the lap.
PATIENCE = 60.0


class LapWatcher:
    """Follows the first vehicle that has a path."""

    def __init__(self) -> None:
        self.node = rclpy.create_node('lap_watcher')
        self.course: list[tuple[float, float]] = []
        self.driven: list[tuple[float, float]] = []
        self.share = 0.0
        self.worst_error = 0.0
        self._subscribed = False
        self._progress = 0.0

    def look_for_vehicle(self) -> None:
        topics = [name for name, _ in self.node.get_topic_names_and_types()]
        namespaces = sorted(name[: -len('/path')] for name in topics if name.endswith('/path'))
        if namespaces and not self._subscribed:
            self._subscribed = True
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self.node.create_subscription(
                PathMessage, f'{namespaces[0]}/path', self._on_path, latched
            )
            self.node.create_subscription(
                Odometry, f'{namespaces[0]}/ground_truth', self._on_pose, 100
            )

    def _on_path(self, path: PathMessage) -> None:
        self.course = [(each.pose.position.x, each.pose.position.y) for each in path.poses]
        self._line = Polyline(self.course)

    def _on_pose(self, odometry: Odometry) -> None:
        if not self.course:
            return
        line, place = self._line, odometry.pose.pose.position
        # Discovery takes a moment, so the lap counts from wherever the vehicle is first seen.
        reach = line.length / (10 if self.driven else 2)
        progress, error = line.locate(complex(place.x, place.y), self._progress, reach)
        if self.driven:
            self.share += (progress - self._progress) / line.length
        self._progress = progress
        self.driven.append((place.x, place.y))
        self.worst_error = max(self.worst_error, abs(error))


def watch_one_lap(launch: 'subprocess.Popen[bytes]', stops: list[object]) -> LapWatcher:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    watcher = LapWatcher()
    tenths, give_up = 0, time.monotonic() + PATIENCE
    while tenths < 10:
        if stops:
            sys.exit(0)
        if launch.poll() is not None or time.monotonic() > give_up:
            sys.exit('The vehicle did not finish its lap; the lines above say why.')
        if not watcher.course:
            watcher.look_for_vehicle()
        rclpy.spin_once(watcher.node, timeout_sec=0.1)
        if watcher.share * 10 >= tenths + 1:
            tenths, give_up = tenths + 1, time.monotonic() + PATIENCE
            print(f'{tenths * 10}% of the lap', flush=True)
    return watcher


def stop(launch: 'subprocess.Popen[bytes]') -> None:
    if launch.poll() is None:
        os.killpg(launch.pid, signal.SIGINT)
        launch.wait()


def main(arguments: list[str]) -> int:
    command = ['ros2', 'launch', 'vehicle_sim', 'demo.launch.py', *arguments]
    os.environ.update(local_only())
    stops: list[object] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *details: stops.append(details))
    with ExitStack() as stack:
        if 'ROS_DOMAIN_ID' not in os.environ:
            print(f'Running on ROS_DOMAIN_ID={stack.enter_context(private_domain())}', flush=True)
        launch = subprocess.Popen(command, start_new_session=True)
        stack.callback(stop, launch)
        if can_show_rviz() and 'rviz:=false' not in arguments:
            while not stops and launch.poll() is None:
                time.sleep(0.1)
            return launch.returncode or 0
        watcher = watch_one_lap(launch, stops)
        print('Stopping the launch, as Ctrl-C would', flush=True)
    figure = new_figure(5, 7)
    draw_paths(figure.subplots(), {'driven': np.transpose(watcher.driven)}, watcher.course)
    picture = Path(tempfile.mkdtemp(prefix='vehicle_sim_'), 'lap.png')
    save(figure, picture)
    print(f'One lap driven, at most {watcher.worst_error:.2f} m off the path. Picture: {picture}')
    return 0


if __name__ == '__main__':
    sys.exit(main(sys.argv[1:]))
