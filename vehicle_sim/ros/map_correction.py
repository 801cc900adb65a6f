"""map -> odom for vehicles whose odom -> base_link is another node's, such as an EKF's."""

import math
from bisect import bisect_left
from collections import deque

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from vehicle_sim.ros.common.compat import no_subscription_events
from vehicle_sim.ros.common.poses import components, set_components
from vehicle_sim.ros.common.reporter import Reporter
from vehicle_sim.ros.publishers.transforms import make_transform
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames

# How old, in simulated seconds, the other node's transform may be.
HISTORY = 5.0


class _Track:
    """One vehicle's recent true poses, and the transforms that are newer than those."""

    def __init__(self, agent: Agent, reporter: Reporter) -> None:
        self.agent = agent
        self.reporter = reporter.about(agent.name)
        self.frames = FrameNames(agent.config)
        self.heard = False
        length = math.ceil(HISTORY * agent.config.rate)
        self._poses: deque[tuple[float, ...]] = deque(maxlen=length)
        self._waiting: deque[TransformStamped] = deque(maxlen=1000)

    def record(self, time_ns: int) -> None:
        if self._poses and time_ns < self._poses[-1][0]:
            self._poses.clear()
            self._waiting.clear()
        self._poses.append((time_ns, *self.agent.vehicle.state.pose))

    def receive(self, message: TransformStamped) -> None:
        move, rotation = message.transform.translation, components(message.transform.rotation)
        if math.isfinite(move.x + move.y + move.z) and abs(math.hypot(*rotation) - 1) < 0.01:
            self.heard = True
            self._waiting.append(message)

    def corrections(self) -> list[TransformStamped]:
        ready = []
        for _ in range(len(self._waiting) if self._poses else 0):
            message = self._waiting.popleft()
            time_ns = Time.from_msg(message.header.stamp).nanoseconds
            if not abs(time_ns - self._poses[-1][0]) <= HISTORY * 1e9:
                self.reporter.warn(
                    f'{message.header.frame_id} -> {message.child_frame_id} is stamped by another '
                    'clock, so map -> odom cannot follow it; check use_sim_time'
                )
            elif time_ns > self._poses[-1][0]:
                self._waiting.append(message)
            elif time_ns >= self._poses[0][0]:
                ready.append(self._correction(message, self._pose_at(time_ns)))
        return ready

    def _pose_at(self, time_ns: int) -> list[float]:
        index = bisect_left(self._poses, (time_ns,))
        (start, *before), (end, *after) = self._poses[max(index - 1, 0)], self._poses[index]
        share = (time_ns - start) / (end - start or 1)
        return [old + share * (new - old) for old, new in zip(before, after, strict=True)]

    def _correction(self, theirs: TransformStamped, true: list[float]) -> TransformStamped:
        from transforms3d.euler import euler2quat
        from transforms3d.quaternions import qinverse, qmult, quat2mat

        x, y, yaw = true
        move = theirs.transform.translation
        rotation = qmult(euler2quat(0, 0, yaw), qinverse(components(theirs.transform.rotation)))
        rotation /= np.linalg.norm(rotation)
        origin = np.array([x, y, 0.0]) - quat2mat(rotation) @ [move.x, move.y, move.z]
        frames = self.frames
        message = make_transform(theirs.header.stamp, frames.map, frames.odom, tuple(origin))
        set_components(message.transform.rotation, rotation)
        return message


class MapCorrection:
    """Answers each of those transforms, at its stamp, so that map -> base_link is exact."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        tracks = (
            _Track(agent, runner.reporter)
            for agent in runner.world.agents
            if agent.config.publish.map_tf and not agent.config.publish.odom_tf
        )
        self._tracks = {
            (track.frames.odom, track.frames.base): track
            for track in tracks
            if track.frames.map != track.frames.odom
        }
        if self._tracks:
            runner.node.create_subscription(
                TFMessage, '/tf', self._on_tf, 100, event_callbacks=no_subscription_events()
            )
            runner.after_publish.append(self._record)

    def explain_silence(self) -> None:
        for (odom, base), track in self._tracks.items():
            if not track.heard:
                track.reporter.warn(
                    f'publish.odom_tf is off and no other node sends {odom} -> {base}, '
                    'so the vehicle is not connected to the map'
                )

    def _record(self) -> None:
        for track in self._tracks.values():
            track.record(self._runner.time_ns)
            self._answer(track)

    def _on_tf(self, message: TFMessage) -> None:
        for transform in message.transforms:
            if track := self._tracks.get((transform.header.frame_id, transform.child_frame_id)):
                with self._runner.lock:
                    track.receive(transform)
                    self._answer(track)

    def _answer(self, track: _Track) -> None:
        if corrections := track.corrections():
            self._runner.publishers.tf.send(TFMessage(transforms=corrections))
