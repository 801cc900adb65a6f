"""Publishing /clock, at a chosen speed."""

import time
from typing import Any

from rclpy.node import Node

from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.world import World

# Wall seconds of lag that are made up. Past that, simulated time just runs slower.
_LONGEST_CATCH_UP = 0.25


class OwnClock(Pacer):
    description = 'publishing /clock'

    def __init__(self, node: Node, world: World) -> None:
        super().__init__(node, world)
        self._last_due = time.monotonic()
        self._speed: float | None = None
        self._state_is_unsent = True

    def start(self, inputs: Any) -> None:
        self.run_in_thread(self._turn)

    def resumed(self) -> None:
        self._last_due = time.monotonic()

    def disturbed(self) -> None:
        super().disturbed()
        self._state_is_unsent = self.world.playing and self.world.time_ns == 0

    def stepped_while_paused(self) -> None:
        self.world.publish()

    def _turn(self) -> float:
        world, now = self.world, time.monotonic()
        if self._state_is_unsent:
            self._state_is_unsent = False
            world.publish(world.members)
        speed = world.members[0].vehicle.config.clock.speed
        if speed != self._speed:
            self._speed, self._last_due = speed, now
        interval = world.period_ns / 1e9 / speed if speed else 0.0
        due = self._last_due + interval if speed else now
        if now < due:
            return due - now
        if now - due > _LONGEST_CATCH_UP:
            due = now
            self.reporter.warn(
                f'overloaded or held up: simulated time runs slower than clock.speed, {speed:g}',
                every=5.0,
                key='overload',
            )
        self._last_due = due
        world.step()
        world.publish()
        return due + interval - time.monotonic()
