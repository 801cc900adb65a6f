"""Letting the sleeps of a process that is still starting pass, before simulated time begins.

So a node may start after any delay without changing the run. A launched process counts as starting
until its main thread, or that of a descendant, first spins or publishes.
"""

from collections import Counter
from collections.abc import Mapping

from vehicle_sim.ros.rig.stepping.page import SECOND, Page, Sleeper, WaitKind

# Each launched process may sleep this long. What sleeps for longer is no delay but its work.
_LONGEST_DELAY = 60 * SECOND
# Each sleep counts as at least this long, so that a loop of them soon comes to an end. Once there
# is a node, that loop may be a controller that waits for its first state.
_LEAST_CHARGE = SECOND // 100
_LEAST_CHARGE_WITH_A_NODE = 6 * SECOND


class DelayedStarts:
    """Wakes the starting processes of one launch, in the order in which real time would."""

    def __init__(self, page: Page) -> None:
        self._page = page
        # All of these go by the name of the launched process.
        self._started: set[str] = set()
        self._with_nodes: set[str] = set()
        self._slept: Counter[str] = Counter()
        self._charged: Counter[str] = Counter()
        # By thread: the deadline of the sleep that it was last woken from.
        self._last_deadlines: dict[int, int] = {}

    def wake_one(self, owners: Mapping[int, str]) -> bool:
        """End the next sleep, and return whether there was one. Call it while the stack is idle.

        Args:
            owners: By process id, the name of the launched process that it descends from.
        """
        page = self._page
        for process in page.live_processes().values():
            if process.has_started:
                self._started.add(owners.get(process.pid, ''))
            if process.nodes_made:
                self._with_nodes.add(owners.get(process.pid, ''))
        delays = [
            (owner in self._with_nodes, self._slept[owner] + each.deadline, owner, each)
            for each in page.waiting()
            if (owner := owners.get(each.tid)) and self._is_delay(each, owner)
        ]
        if not delays:
            return False
        *_, owner, sleeper = min(delays, key=lambda delay: delay[:3])
        duration = sleeper.deadline - page.now
        # A thread that waits for the same deadline again has seen that its clocks stood still.
        # Only then are its process's clocks set forward.
        if self._last_deadlines.get(sleeper.tid) == sleeper.deadline:
            page.processes[sleeper.process].skew += duration
        self._last_deadlines[sleeper.tid] = sleeper.deadline
        self._charged[owner] += self._charge(sleeper, owner)
        self._slept[owner] += duration
        page.wake(sleeper)
        return True

    def _is_delay(self, sleeper: Sleeper, owner: str) -> bool:
        # Once there is a node, any other wait may be for a message, and must not time out.
        is_sleep = sleeper.kind == WaitKind.PLAIN_SLEEP or owner not in self._with_nodes
        is_affordable = self._charged[owner] + self._charge(sleeper, owner) <= _LONGEST_DELAY
        return is_sleep and is_affordable and owner not in self._started

    def _charge(self, sleeper: Sleeper, owner: str) -> int:
        least = _LEAST_CHARGE_WITH_A_NODE if owner in self._with_nodes else _LEAST_CHARGE
        return max(sleeper.deadline - self._page.now, least)
