"""Following a clock that is not ours. Time is never skipped: a late node catches up."""

import math
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from vehicle_sim.ros.compat import no_subscription_events
from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.world import World

# A clock that moves on by more than this at once has been set, and has not run.
JUMP_NS = 60_000_000_000
LATE_NS = 100_000_000
# Wall seconds of one catch-up: in which every step is published, and in all.
_PUBLISHING_BUDGET = 0.05
_STEPPING_BUDGET = 0.15
# For commands that queued up during a stall to be taken: a share of it, and at most these seconds.
_DRAIN_SHARE = 0.25
_LONGEST_DRAIN = 0.5
_DRAIN_NAP = 0.025
_OVERLOAD_EVERY = 5.0


class Follower(Pacer):
    owns_clock = False

    def __init__(self, node: Node, world: World) -> None:
        super().__init__(node, world)
        # The clock's last reading, or None if the world is to start again from the next.
        self._reading: int | None = None

    def now(self) -> int | None:
        raise NotImplementedError

    def resumed(self) -> None:
        self._reading = None

    def disturbed(self) -> None:
        # Steps taken while paused must not carry the stamps ahead of the clock.
        if not self.world.playing:
            self.world.time_ns = self.now() or 0
        super().disturbed()

    def catch_up(self, now: int) -> None:
        world, last = self.world, self._reading
        self._reading = now
        if last is None or not 0 <= now - last <= JUMP_NS:
            if last is not None:
                self.reporter.warn(
                    f'the clock jumped by {(now - last) / 1e9:+.3f} s; the vehicle goes on from '
                    'where it was',
                    every=1.0,
                    key='jump',
                )
            world.time_ns = now
            world.publish(world.members)
            return
        due = (now - world.time_ns) // world.period_ns
        if due == 1:
            world.step()
            world.publish()
        elif due > 1:
            self._hurry(due)

    def _hurry(self, due: int) -> None:
        world, start, skipped = self.world, time.monotonic(), False
        for left in range(due, 0, -1):
            world.step()
            spent = time.monotonic() - start
            if left == 1 or not _PUBLISHING_BUDGET < spent < _STEPPING_BUDGET:
                world.publish()
            else:
                skipped = True
            if spent >= _STEPPING_BUDGET:
                break
        if skipped:
            self.report_overload(due * world.period_ns)

    def report_overload(self, behind_ns: int) -> None:
        self.reporter.warn(
            f'overloaded or held up: {behind_ns / 1e9:.2f} s behind the clock, and catching up. '
            'Stamps and motion agree, but messages are late or skipped; if it lasts, lower rate',
            _OVERLOAD_EVERY,
            key='overload',
        )


class WallClock(Follower):
    description = 'on the wall clock'

    def __init__(self, node: Node, world: World) -> None:
        super().__init__(node, world)
        # By the monotonic clock: from when the next turn counts as held up.
        self._stalled_at = math.inf
        self._left_to_drain = 0.0

    def start(self, inputs: Any) -> None:
        self.run_in_thread(self._turn)

    def now(self) -> int:
        return time.time_ns()

    def steps_behind(self) -> int:
        world = self.world
        lag = self.now() - world.time_ns
        late = world.playing and self._reading and LATE_NS < lag < JUMP_NS
        return lag // world.period_ns if late else 0

    def _turn(self) -> float:
        world, now, started = self.world, self.now(), time.monotonic()
        lag = now - world.time_ns - world.period_ns
        late = self._reading and LATE_NS < lag < JUMP_NS
        if late and started > self._stalled_at:
            # Or the vehicle would time out on a controller that never stopped.
            stall = started - self._stalled_at + LATE_NS / 1e9
            self._left_to_drain = min(_DRAIN_SHARE * stall, _LONGEST_DRAIN)
            self.report_overload(lag)
        if self._left_to_drain > 0:
            # A further stall does not start this anew, or a throttled node would never step.
            self._stalled_at = math.inf
            self._left_to_drain -= _DRAIN_NAP
            return _DRAIN_NAP
        # Set before stepping, since a stall may begin in the middle of a step.
        self._stalled_at = started + LATE_NS / 1e9 + (_STEPPING_BUDGET if late else 0)
        self.catch_up(now)
        return (world.time_ns + world.period_ns - self.now()) / 1e9


class OutsideClock(Follower):
    description = 'on /clock'

    def __init__(self, node: Node, world: World) -> None:
        super().__init__(node, world)
        self._latest: int | None = None
        self._moved_at = time.monotonic()

    def start(self, inputs: Any) -> None:
        self.node.create_subscription(
            Clock,
            '/clock',
            self._on_clock,
            qos_profile_sensor_data,
            event_callbacks=no_subscription_events(),
        )

    def now(self) -> int | None:
        return self._latest

    def tick(self, age: float) -> None:
        if self._latest is not None and self.world.playing:
            self.catch_up(self._latest)
        if time.monotonic() - self._moved_at > 2:
            trouble = 'is silent' if self._latest is None else 'stands still'
            self.reporter.warn(
                f'use_sim_time is true, but /clock {trouble}, so nothing moves; publish /clock, '
                'set use_sim_time to false, or set clock.mode to publish',
                every=30.0,
            )

    def _on_clock(self, message: Clock) -> None:
        now = message.clock.sec * 1_000_000_000 + message.clock.nanosec
        with self.world.lock:
            if now != self._latest:
                self._latest, self._moved_at = now, time.monotonic()
            if self.world.playing:
                self.catch_up(now)
