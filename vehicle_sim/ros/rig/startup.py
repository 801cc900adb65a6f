"""Telling when all that was launched has started, so that no run begins before another would."""

import time
from collections import defaultdict

from vehicle_sim.ros.lockstep.graph import is_viewer
from vehicle_sim.ros.lockstep.stack import SETTLE_TIME, START_TIMEOUT, Stack
from vehicle_sim.ros.lockstep.threads import uses_ros
from vehicle_sim.ros.rig.exchanges import Exchanges
from vehicle_sim.ros.rig.stepping.delayed_starts import DelayedStarts
from vehicle_sim.ros.rig.watched import WatchedProcesses

# The bytes of an endpoint's id that name its DDS participant, of which a process has its own.
_PARTICIPANT = 12
LAUNCH_NODE = '/launch_ros_'
# Wall seconds for an idle node to answer, after the wait for its start has been given up.
ANSWER_TIMEOUT = 1.0
# A longer time between two looks is a break between runs, and counts as this many wall seconds.
_LONGEST_LOOK = 0.1
# Idle wall seconds in which new endpoints connect, between nodes that know each other already.
# A stack that has made new ones this many times does it all the time, and is given no more.
_SHORT_SETTLE = 0.15
_MOST_SHORT_SETTLES = 100
# Idle wall seconds in which the launch finds a container, and has it load the next node.
_LOADING_SETTLE = 2.0


class Startup:
    """Decides when a handshake is over: at the start, and whenever the ROS graph has changed.

    A process that computes is waited for however long it takes, and an idle one for a while.

    Attributes:
        has_begun: Whether the first handshake is over.
        missing: What the last look found missing.
        given_up: What has been waited for in vain.
    """

    def __init__(self, stack: Stack, watched: WatchedProcesses, exchanges: Exchanges) -> None:
        self.missing: list[str] = []
        self.given_up: list[str] = []
        self._stack = stack
        self._watched = watched
        self._barrier = watched.barrier
        self._requests = stack.requests
        self._exchanges = exchanges
        self._delayed_starts = DelayedStarts(watched.scheduler.page)
        self.has_begun = False
        # The count of changes to the graph when a delayed start was last woken.
        self._woken_at: int | None = None
        # The nodes and the commanders when the last handshake ended.
        self._members: object = None
        self._short_settles = 0
        self._ros_processes: set[int] = set()
        self._looked_at = 0.0
        self.restart()

    @property
    def takes_early_commands(self) -> bool:
        """Whether a command now comes from a delayed start, over a connection that is sound.

        Such is the first command of a script that publishes, sleeps and publishes again.
        """
        return self._woken_at == self._watched.scheduler.page.graph_changes

    def restart(self) -> None:
        """Something has changed, so the waiting begins anew."""
        self._has_asked = False
        # Wall seconds in which the stack was idle, and in which each process has been busy since.
        self._idle_for = 0.0
        self._busy_for: dict[int, float] = defaultdict(float)

    def is_over(self) -> bool:
        """Take one look, and return whether time may move."""
        is_idle = self._look()
        if self._stack.is_settled and not self._has_asked:
            self._has_asked = True
            self._requests.begin(self._watched.not_watched_exactly(self._stack.upstream))
        self._requests.is_quiet()
        if not is_idle:
            self._leave_out_busy_process()
            return False
        if not self._is_settled():
            return False
        # A node may publish as soon as it wakes, so it sleeps until it is connected.
        if not self.has_begun and not self._unreached() and self._wake_a_delayed_start():
            return False
        self.missing = self._find_missing()
        if self.missing and self._idle_for > START_TIMEOUT:
            self.give_up(self.missing)
            self._requests.give_up()
            self._idle_for -= ANSWER_TIMEOUT
        if self.missing or not self._stack.is_graph_unchanged():
            return False
        self._watched.settle(self._stack.reporter)
        if self._members == self._present_members():
            self._short_settles += 1
        self.has_begun, self._woken_at, self._members = True, None, self._present_members()
        return True

    def give_up(self, reasons: list[str]) -> None:
        """Stop waiting for these things, and say so once."""
        for reason in reasons:
            if reason not in self.given_up:
                self.given_up.append(reason)
                self._stack.reporter.warn(
                    f'time moves on after {START_TIMEOUT:g} s, although {reason}'
                )

    def _wake_a_delayed_start(self) -> bool:
        if has_woken := self._delayed_starts.wake_one(self._barrier.owners):
            self._woken_at = self._watched.scheduler.page.graph_changes
        return has_woken

    def _unreached(self) -> list[str]:
        """A reason for each node that discovery has yet to show, unless it was given up."""
        graph, stepped = self._stack.graph, self._watched.scheduler.nodes
        names = [*sorted(stepped.keys() - graph), *self._exchanges.unconnected(graph)]
        reasons = (f'{name} cannot be reached' for name in names)
        return [reason for reason in reasons if reason not in self.given_up]

    def _present_members(self) -> object:
        return set(self._stack.graph), self._stack.commanders

    def _is_settled(self) -> bool:
        """Only idle time counts, since a busy machine is slow to connect the nodes too."""
        if self._watched.launch.is_loading and not self.has_begun:
            return self._idle_for > _LOADING_SETTLE
        if self._members == self._present_members() and self._watched.are_all_stepped:
            return self._idle_for > _SHORT_SETTLE or self._short_settles > _MOST_SHORT_SETTLES
        return self._idle_for > SETTLE_TIME and self._has_asked

    def _look(self) -> bool:
        now = time.monotonic()
        elapsed, self._looked_at = min(now - self._looked_at, _LONGEST_LOOK), now
        if self._barrier.is_quiet(anywhere=self._watched.has_newcomers):
            self._idle_for += elapsed
            self._busy_for.clear()
            return True
        self._busy_for[self._barrier.busy_pid] += elapsed
        return False

    def _leave_out_busy_process(self) -> None:
        """One that is busy though all its nodes have started, and answer, must be busy-waiting."""
        pid, graph = self._barrier.busy_pid, self._stack.graph
        busy_for = self._busy_for[pid]
        if busy_for < START_TIMEOUT:
            return
        nodes = [name for name in graph if self._watched.scheduler.nodes.get(name) == pid]
        if nodes and busy_for < START_TIMEOUT + ANSWER_TIMEOUT:
            # A stepped node has not been asked yet. It may be in a long callback.
            self._requests.connect(graph, {*self._stack.upstream, *nodes})
            self._requests.begin(nodes)
            self._busy_for[pid] += ANSWER_TIMEOUT
        elif not self._find_missing() and (name := self._barrier.ignore_busy()):
            self._has_asked = False
            self._stack.reporter.warn(
                f'{name} keeps a processor busy while it is sent nothing, so its nodes are asked '
                'whether they are done, which is slower and misses their other threads'
            )

    def _find_missing(self) -> list[str]:
        stack, stepped = self._stack, self._watched.scheduler.nodes
        reasons = [f'{name} sleeps' for name in self._barrier.sleepers()]
        reasons += self._unreached()
        if self._has_process_without_node():
            reasons.append('a launched process shows no node')
        if self._requests.waiting_for:
            reasons.append(f'{self._requests.waiting_for} does not spin')
        # A stepped stack does nothing more until time moves, and may need that to finish starting.
        if not self.has_begun and not (stepped and self._watched.are_all_stepped):
            reasons += stack.missing_commands()
        return [reason for reason in reasons if reason not in self.given_up]

    def _has_process_without_node(self) -> bool:
        """The graph does not tell a node's process, so those that are not stepped are counted."""
        scheduler = self._watched.scheduler
        participants = {
            instance[:_PARTICIPANT]
            for name, node in self._stack.graph.items()
            for instance in node.instances
            if not (name in scheduler.nodes or is_viewer(name) or name.startswith(LAUNCH_NODE))
        }
        pids = self._barrier.pids - {*scheduler.nodes.values(), *scheduler.sleeping_pids()}
        self._ros_processes.update(filter(uses_ros, pids - self._ros_processes))
        return len(pids & self._ros_processes) > len(participants)
