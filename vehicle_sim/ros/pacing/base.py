"""What all pacers have in common."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from rclpy.node import Node

from vehicle_sim.ros.member import Member
from vehicle_sim.ros.reporter import Reporter
from vehicle_sim.ros.world import World

if TYPE_CHECKING:
    from vehicle_sim.ros.inputs import Inputs

# The longest that a stepping thread sleeps, in seconds, before it looks for news.
_LONGEST_SLEEP = 0.05


class Pacer:
    """All methods but `start` and `join` are called with the world's lock held."""

    description: str
    owns_clock = True

    def __init__(self, node: Node, world: World) -> None:
        self.node = node
        self.world = world
        self.reporter = Reporter(node.get_logger())
        self.failed = False
        self._thread: threading.Thread | None = None

    @property
    def is_meeting(self) -> bool:
        """Whether the pacer needs a fresh view of every vehicle's publishers on each tick."""
        return False

    def start(self, inputs: list['Inputs']) -> None:
        """Begin pacing."""

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def tick(self, age: float) -> None:
        """Housekeeping, several times a second, `age` wall seconds after the start."""

    def resumed(self) -> None:
        """The world is playing again."""

    def disturbed(self) -> None:
        """A request has changed the time or the state of a vehicle."""
        if not self.world.playing:
            self.world.publish(self.world.members)

    def step_paused(self, steps: int) -> None:
        for left in range(steps, 0, -1):
            if self.world.quitting:
                return
            self.world.step()
            if left > 1:
                self.stepped_while_paused()
        self.disturbed()

    def stepped_while_paused(self) -> None:
        """Called between the steps of one request."""

    def steps_behind(self) -> int:
        """How far the world lags behind a command that arrives now."""
        return 0

    def listens_to(self, member: Member) -> bool:
        return True

    def heard(self, member: Member, topic: str) -> None:
        """A command has arrived."""

    def run_in_thread(self, turn: Callable[[], float]) -> None:
        """Call `turn` while playing, and sleep as long as it says.

        A thread's sleep costs a fraction of an executor's wake-up, above all on Humble.
        """
        self._thread = threading.Thread(target=self._loop, args=[turn], daemon=True)
        self._thread.start()

    def _loop(self, turn: Callable[[], float]) -> None:
        world = self.world
        try:
            while not world.quitting:
                with world.lock:
                    wait = turn() if world.playing else _LONGEST_SLEEP
                if wait > 0:
                    time.sleep(min(wait, _LONGEST_SLEEP))
        finally:
            self.failed = not world.quitting
            world.quitting = True
