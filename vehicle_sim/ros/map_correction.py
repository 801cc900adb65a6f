"""map -> odom for vehicles whose odom -> base_link is sent by another node, such as an EKF."""

import math
from bisect import bisect_left
from collections import deque

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from tf2_msgs.msg import TFMessage

from vehicle_sim.formats.urdf import Matrix
from vehicle_sim.models.links import Pose
from vehicle_sim.ros.common.endpoints import subscribe
from vehicle_sim.ros.common.poses import matrix_of, planar_matrix, split_matrix
from vehicle_sim.ros.common.reporter import Reporter
from vehicle_sim.ros.publishers.transforms import make_transform
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames

# How old the other node's transform may be, in simulated seconds.
HISTORY = 5.0


class MapCorrection:
    """Answers each odom -> base_link, at its stamp, so that map -> base_link is exact."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        vehicles = (
            _CorrectedVehicle(agent, runner.reporter)
            for agent in runner.world.agents
            if agent.config.publish.map_tf and not agent.config.publish.odom_tf
        )
        self._vehicles = {
            (each.frames.odom, each.frames.base): each
            for each in vehicles
            if each.frames.map != each.frames.odom
        }
        if self._vehicles:
            subscribe(runner.node, TFMessage, '/tf', self._on_tf)
            runner.publishers.after_stamp.append(self._record)

    def look(self) -> None:
        """Warn of each vehicle whose odom -> base_link nobody has sent."""
        for (odom, base), vehicle in self._vehicles.items():
            if not vehicle.heard:
                vehicle.reporter.warn(
                    f'publish.odom_tf is off and no other node sends {odom} -> {base}, '
                    'so the vehicle is not connected to the map'
                )

    def _record(self) -> None:
        """Note the true poses at the present stamp, and answer what has waited for it."""
        for vehicle in self._vehicles.values():
            vehicle.record(self._runner.time_ns)
            self._answer(vehicle)

    def _on_tf(self, message: TFMessage) -> None:
        for each in message.transforms:
            if vehicle := self._vehicles.get((each.header.frame_id, each.child_frame_id)):
                with self._runner.lock:
                    vehicle.receive(each)
                    self._answer(vehicle)

    def _answer(self, vehicle: '_CorrectedVehicle') -> None:
        if corrections := vehicle.corrections():
            self._runner.publishers.tf.send(TFMessage(transforms=corrections))


class _CorrectedVehicle:
    """One vehicle's recent true poses, and the received transforms that are newer than those."""

    def __init__(self, agent: Agent, reporter: Reporter) -> None:
        self.reporter = reporter.about(agent.name)
        self.frames = FrameNames(agent.config)
        self.heard = False
        self._agent = agent
        # Each is a stamp in ns, x, y and yaw.
        steps_kept = math.ceil(HISTORY * agent.config.rate)
        self._poses: deque[tuple[float, ...]] = deque(maxlen=steps_kept)
        self._waiting: deque[tuple[Time, Matrix]] = deque(maxlen=1000)

    def record(self, time_ns: int) -> None:
        if self._poses and time_ns < self._poses[-1][0]:
            self._poses.clear()
            self._waiting.clear()
        self._poses.append((time_ns, *self._agent.vehicle.state.pose))

    def receive(self, message: TransformStamped) -> None:
        if (in_odom := matrix_of(message.transform)) is not None:
            self.heard = True
            self._waiting.append((message.header.stamp, in_odom))

    def corrections(self) -> list[TransformStamped]:
        if not self._poses:
            return []
        ready, frames = [], self.frames
        oldest, newest = self._poses[0][0], self._poses[-1][0]
        for _ in range(len(self._waiting)):
            stamp, in_odom = self._waiting.popleft()
            time_ns = stamp.sec * 10**9 + stamp.nanosec
            if abs(time_ns - newest) > HISTORY * 1e9:
                self.reporter.warn(
                    f'{frames.odom} -> {frames.base} is stamped by another clock, '
                    'so map -> odom cannot follow it; check use_sim_time'
                )
            elif time_ns > newest:
                self._waiting.append((stamp, in_odom))
            elif time_ns >= oldest:
                in_map = planar_matrix(*self._pose_at(time_ns), height=frames.base_height)
                correction = split_matrix(in_map @ np.linalg.inv(in_odom))
                ready.append(make_transform(stamp, frames.map, frames.odom, *correction))
        return ready

    def _pose_at(self, time_ns: int) -> Pose:
        """The true pose at a stamp, interpolated between the two that were recorded around it."""
        index = bisect_left(self._poses, (time_ns,))
        (start, *before), (end, *after) = self._poses[max(index - 1, 0)], self._poses[index]
        share = (time_ns - start) / (end - start or 1)
        return Pose(*(old + share * (new - old) for old, new in zip(before, after, strict=True)))
