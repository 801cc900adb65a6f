"""Telling when all that was launched has started, so that no run begins before another would."""

import time
from collections import defaultdict

from vehicle_sim.ros.lockstep.graph import is_viewer
from vehicle_sim.ros.lockstep.processes import ProcessBarrier, uses_ros
from vehicle_sim.ros.lockstep.requests import RequestBarrier
from vehicle_sim.ros.lockstep.stack import START_PATIENCE, Stack

# The bytes of an endpoint's id that name its DDS participant, of which a process has its own.
_PARTICIPANT = 12
_LAUNCH_NODE = '/launch_ros_'
# Wall seconds for an idle node to answer, once patience has run out.
LAST_CALL = 1.0
# A longer time between two looks is a break between runs, and counts as this many wall seconds.
_LONGEST_LOOK = 0.1


class Startup:
    """A process that computes is waited for however long it takes, and an idle one for a while."""

    def __init__(self, stack: Stack, processes: ProcessBarrier, requests: RequestBarrier) -> None:
        # What the last look found missing, and what has been waited for in vain.
        self.missing: list[str] = []
        self.given_up: list[str] = []
        # Whether there are processes whose threads' places of rest are yet to be learned.
        self.has_newcomers = True
        self._stack = stack
        self._processes = processes
        self._requests = requests
        self._has_driven = False
        self._ros_processes: set[int] = set()
        self._looked_at = 0.0
        self.restart()

    def restart(self) -> None:
        self._has_asked = False
        # Wall seconds in which the stack was idle, and in which each process has been busy since.
        self._idle_for = 0.0
        self._busy_for: dict[int, float] = defaultdict(float)

    def is_over(self) -> bool:
        is_idle = self._look()
        if not self._stack.is_settled:
            return False
        if not self._has_asked:
            self._has_asked = True
            self._requests.begin(self._stack.upstream)
        self._requests.is_quiet()
        if not is_idle:
            self._leave_out_busy_process()
            return False
        self.missing = self._find_missing()
        if self.missing and self._idle_for > START_PATIENCE:
            self.give_up(self.missing)
            self._requests.give_up()
            self._idle_for -= LAST_CALL
        if self.missing or not self._stack.is_graph_unchanged():
            return False
        if self.has_newcomers:
            self._processes.settle()
        self._has_driven, self.has_newcomers, self.missing = True, False, []
        return True

    def give_up(self, signs: list[str]) -> None:
        for sign in signs:
            if sign not in self.given_up:
                self.given_up.append(sign)
                self._stack.reporter.warn(
                    f'time moves on after {START_PATIENCE:g} s, although {sign}'
                )

    def _look(self) -> bool:
        now = time.monotonic()
        elapsed, self._looked_at = min(now - self._looked_at, _LONGEST_LOOK), now
        if self._processes.is_quiet(anywhere=self.has_newcomers):
            self._idle_for += elapsed
            self._busy_for.clear()
            return True
        self._busy_for[self._processes.busy_pid] += elapsed
        return False

    def _leave_out_busy_process(self) -> None:
        """One that is busy though all its nodes have started, and answer, must be busy-waiting."""
        if self._busy_for[self._processes.busy_pid] < START_PATIENCE:
            return
        self._busy_for.clear()
        if not self._find_missing() and (name := self._processes.ignore_busy()):
            self._stack.reporter.warn(
                f'{name} keeps a processor busy while it is sent nothing, so its nodes are asked '
                'whether they are done, which is slower and misses their other threads'
            )

    def _find_missing(self) -> list[str]:
        stack = self._stack
        signs = [f'{name} sleeps' for name in self._processes.sleepers()]
        participants = {
            instance[:_PARTICIPANT]
            for name, node in stack.graph.items()
            for instance in node.instances
            if not (is_viewer(name) or name.startswith(_LAUNCH_NODE))
        }
        pids = self._processes.pids
        self._ros_processes.update(filter(uses_ros, pids - self._ros_processes))
        if len(pids & self._ros_processes) > len(participants):
            signs.append('a launched process shows no node')
        if self._requests.waiting_for:
            signs.append(f'{self._requests.waiting_for} does not spin')
        for name in () if self._has_driven else stack.undriven:
            signs.append(f'nobody publishes on any of {", ".join(stack.command_topics[name])}')
        return [sign for sign in signs if sign not in self.given_up]
