"""Keeping up with the launched processes: which there are, and whose clocks are stepped."""

import os
import time
from collections.abc import Iterable, Mapping

from vehicle_sim.ros.common.reporter import Reporter
from vehicle_sim.ros.lockstep.graph import is_viewer
from vehicle_sim.ros.lockstep.processes import ProcessBarrier
from vehicle_sim.ros.rig.running_launch import RunningLaunch
from vehicle_sim.ros.rig.stepping.preload import SWITCH
from vehicle_sim.ros.rig.stepping.scheduler import Scheduler

# Wall seconds between two searches for children, since one without the library tells nobody.
_FIND_CHILDREN_EVERY = 0.25
# CPU seconds that the stack may use while a thread waits for a turn.
_LONGEST_HOLD = 3.0


class WatchedProcesses:
    """The barrier and the scheduler of a launch, kept up to date with its processes.

    Attributes:
        has_newcomers: Whether there are processes whose threads' places of rest are yet to be
            learned.
        are_all_stepped: Whether nothing can happen in the launch while simulated time stands.
    """

    def __init__(self, launch: RunningLaunch) -> None:
        self.launch = launch
        self.scheduler = Scheduler(launch.preload.page)
        self.barrier = ProcessBarrier(self.scheduler.timeout_of)
        self.has_newcomers = True
        self.are_all_stepped = False
        self._roots: Mapping[int, str] = {}
        self._process_changes = 0
        self._next_search = 0.0
        self._may_hold_threads = True
        # The CPU time of the stack when a thread was first found waiting for its turn.
        self._held_since = 0.0

    @property
    def has_launch_changed(self) -> bool:
        """Whether the launch has started or lost a process since `update`, or is about to."""
        return self.launch.is_starting or self.launch.processes is not self._roots

    def update(self, force: bool = False) -> bool:
        """Search for processes and threads if there is a reason to. Returns whether it did."""
        roots, changes = self.launch.processes, self.scheduler.page.process_changes
        is_same = roots is self._roots and changes == self._process_changes
        if is_same and not force and time.monotonic() < self._next_search:
            return False
        self.has_newcomers |= not roots.keys() <= self._roots.keys()
        self._roots, self._process_changes = roots, changes
        self.scheduler.refresh()
        stepped = self.scheduler.stepped_pids
        self.barrier.watch({p: name for p, name in roots.items() if not is_viewer(name)}, stepped)
        for node, pid in self.scheduler.nodes.items():
            if owner := self.barrier.owners.get(pid):
                self.launch.names.add_node(owner, node)
        self.are_all_stepped = self.barrier.pids <= stepped and not self.barrier.ignored
        self._next_search = time.monotonic() + _FIND_CHILDREN_EVERY
        return True

    def give_turns(self, is_on: bool) -> None:
        """Have threads wait for a turn, so that none races the one that started or woke it."""
        self.scheduler.give_turns(is_on and self._may_hold_threads)

    def free_awaited_threads(self) -> None:
        """Stop holding threads for good, if the stack seems to busy-wait for one."""
        if not (
            self.scheduler.page.held_threads
            and self.barrier.busy_pid in self.scheduler.stepped_pids
        ):
            self._held_since = 0.0
            return
        cpu_time = self.barrier.cpu_time()
        if not self._held_since:
            self._held_since = cpu_time
        elif cpu_time > self._held_since + _LONGEST_HOLD:
            self._may_hold_threads = False
            self.give_turns(False)

    def not_watched_exactly(self, nodes: Iterable[str]) -> list[str]:
        """Those of these nodes that may look idle in the middle of their work."""
        pids, ignored = self.scheduler.nodes, self.barrier.ignored
        return [name for name in nodes if name not in pids or pids[name] in ignored]

    def settle(self, reporter: Reporter) -> None:
        """A handshake is over: learn where the threads rest, and name what is not stepped."""
        self.update(force=True)
        if self.has_newcomers:
            self.barrier.settle()
            self.has_newcomers = False
        self.launch.cleanup.note_shared_memory([os.getpid(), *self.barrier.pids])
        preload, scheduler = self.launch.preload, self.scheduler
        if preload.problem:
            reporter.warn(f'wall timers and sleeps keep real time, because {preload.problem}')
        elif preload.is_active:
            for pid in self.barrier.pids - scheduler.stepped_pids - scheduler.real_time_pids:
                reporter.warn(
                    f'wall timers and sleeps keep real time in {self.barrier.owners[pid]}, which '
                    'ignores LD_PRELOAD; link it dynamically, without setuid or capabilities, '
                    f'and let it keep its environment, or set {SWITCH}=0 for it'
                )
