"""The exact barrier, for processes that we launched: Linux tells whether any thread has work.

A message wakes its receiver before the sender goes on. So if every thread is asleep, and none has
run while we looked, no message is on its way and nothing more will happen until we send one.
"""

import itertools
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from vehicle_sim.ros.lockstep.graph import is_viewer
from vehicle_sim.ros.lockstep.threads import (
    GONE,
    RUNNING,
    Thread,
    family,
    name_of,
    state_of,
    uses_ros,
)

# After this many wall seconds in an unknown place, a thread is taken to be idle there, and its
# node is asked whether it is done. A stepped node is not asked, so its threads get longer.
TOLERANCE = 1.0
STEPPED_TOLERANCE = 8.0
# A process may have only 1,024 open files.
_MOST_OPEN_FILES = 400
# A look begins with the thread that was last found at work, and this many more before it.
_LATELY_BUSY = 3
_LOOKS_PER_DEATH_CHECK = 32
# Most callbacks end within this many wall seconds. Until then we only let others go first, since
# a sleep and the waking from it would add a fifth to the wait. After that, this share of the wait
# so far is slept between two looks.
_YIELD_FOR = 0.002
_SLEEP_SHARE = 0.08
# Linux derives the ids of CPU clocks from those of processes and threads.
_PROCESS_CLOCK, _THREAD_CLOCK = 2, 6


class ProcessBarrier:
    """Watches some processes with their descendants, and this process's other threads.

    Args:
        timeout_of: Gives the simulated seconds that are left of a stepped thread's wait, by the
            thread's id, or None if the wait has no timeout.

    Attributes:
        is_in_doubt: After a quiet look, whether a thread may be in the middle of a callback.
        owners: By process id, the name of the launched process that it is or descends from.
        ignored: The processes that never rest, and are no longer watched.
        abandoned: In words, the waits of stepped threads that were awaited in vain.
    """

    def __init__(self, timeout_of: Callable[[int], float | None] = lambda tid: None) -> None:
        self.is_in_doubt = False
        self.owners: dict[int, str] = {}
        self.ignored: set[int] = set()
        self.abandoned: list[str] = []
        self._timeout_of = timeout_of
        self._roots: Mapping[int, str] = {}
        self._stepped: Collection[int] = ()
        self._threads: dict[int, Thread] = {}
        self._clocks: list[int] = []
        # By each process's folder of threads: its number of links, which grows with the threads.
        self._sizes: dict[str, int] = {}
        self._busy: Thread | None = None
        self._lately_busy: list[Thread] = []
        self._looks = itertools.count()
        self._pid, self._watcher = os.getpid(), 0

    @property
    def pids(self) -> set[int]:
        """The launched processes and their descendants that are watched."""
        return {thread.pid for thread in self._threads.values()} - {self._pid}

    @property
    def busy_pid(self) -> int:
        """The process that the last look found at work."""
        return self._busy.pid if self._busy else self._pid

    @property
    def busy(self) -> str:
        """That process and what it does, in words, or '' if there is none."""
        with suppress(*GONE):
            if self._busy:
                return self._busy.describe()
        return ''

    def watch(self, processes: Mapping[int, str], stepped: Collection[int] = ()) -> None:
        """Set the processes, and find their present threads and descendants.

        Args:
            processes: The names of the launched processes, by id.
            stepped: The ids of the processes whose sleeps and timeouts are in simulated time.
        """
        self._roots, self._stepped = processes, stepped
        self._watcher = threading.get_native_id()
        self.owners = {pid: name for root, name in processes.items() for pid in family(root)}
        # A daemon has left its family, but is still ours.
        for pid in set(stepped) - self.owners.keys():
            with suppress(*GONE):
                self.owners[pid] = f'{name_of(Path(f"/proc/{pid}"))} (process {pid})'
        self.ignored &= self.owners.keys()
        known, self._threads, self._clocks, self._sizes = self._threads, {}, [], {}
        for pid, owner in {**self.owners, self._pid: 'this process'}.items():
            with suppress(*GONE):
                self._add(pid, owner, known)
        for thread in known.values():
            thread.close()
        self._lately_busy = [each for each in self._lately_busy if each.tid not in known]
        if self._busy and self._busy.tid in known:
            self._busy = None

    def is_quiet(self, anywhere: bool = False) -> bool:
        """Take one look. With `anywhere`, it does not matter what a thread waits for."""
        try:
            if self._watcher == threading.get_native_id():
                # Most looks end here, at a fraction of the cost of a full one.
                if not self._are_idle(self._lately_busy, anywhere):
                    return False
                before = list(map(time.clock_gettime_ns, self._clocks))
                self.is_in_doubt = bool(self.ignored)
                if not self._are_idle(self._threads.values(), anywhere):
                    return False
                if self._busy and not anywhere:
                    self._busy.unknown_wait = None
                self._busy = None
                if all(os.stat(each).st_nlink == size for each, size in self._sizes.items()):  # noqa: PTH116
                    return before == list(map(time.clock_gettime_ns, self._clocks))
        except OSError:
            pass  # A thread or a process has ended, or a child has appeared.
        self.watch(self._roots, self._stepped)
        return False

    def wait(self, seconds: float) -> bool:
        """Look until all is quiet, and return True, or until these wall seconds have passed."""
        started = time.monotonic()
        while not self.is_quiet():
            waited = time.monotonic() - started
            if waited > seconds:
                return False
            if waited < _YIELD_FOR:
                os.sched_yield()
            else:
                time.sleep(waited * _SLEEP_SHARE)
        return True

    def cpu_time(self) -> float:
        """The CPU seconds that all watched threads have used, or 0 if one has just ended."""
        with suppress(OSError):
            return sum(map(time.clock_gettime, self._clocks))
        return 0.0

    def sleepers(self) -> list[str]:
        """The processes whose main thread is in one long, real sleep, as in a delayed start."""
        found = []
        for pid in self.pids.difference(self._stepped):
            with suppress(KeyError, *GONE):
                thread = self._threads[pid]
                place = thread.place()
                if thread.sleeps_in(place) and not thread.has_looped_in(place):
                    found.append(thread.owner)
        return found

    def settle(self) -> None:
        """Learn where each thread waits for work, from where it waits now."""
        may_poll = set(filter(uses_ros, self.pids.difference(self._stepped)))
        for thread in self._threads.values():
            with suppress(*GONE):
                place = thread.place()
                if place != RUNNING and not thread.is_idle_in(place):
                    # A node that sleeps in a loop finds its messages only when it wakes.
                    polls = thread.pid in may_poll and thread.sleeps_in(place)
                    (thread.uncertain_places if polls else thread.idle_places).add(place)
                thread.unknown_wait = None

    def ignore_busy(self) -> str:
        """Stop watching the process that the last look found at work. Returns its name."""
        thread = self._busy
        if not thread or thread.pid == self._pid:
            return ''
        self.ignored.add(thread.pid)
        self.watch(self._roots, self._stepped)
        return thread.owner

    def close(self) -> None:
        """Close the threads' files."""
        for thread in self._threads.values():
            thread.close()
        self._threads, self._busy, self._lately_busy = {}, None, []

    def _add(self, pid: int, owner: str, known: dict[int, Thread]) -> None:
        folder = Path(f'/proc/{pid}/task')
        if pid in self.ignored or (pid != self._pid and is_viewer(name_of(folder.parent))):
            return
        self._sizes[str(folder)] = folder.stat().st_nlink
        tids = {int(task.name) for task in folder.iterdir()} - {self._watcher}
        if state_of(folder.parent) == b'Z':
            # The main thread has ended. Until the others have too, nobody is told of the exit.
            tids.discard(pid)
        if tids and pid != self._pid:
            self._clocks.append(~pid << 3 | _PROCESS_CLOCK)
        for tid in tids:
            # One thread that has just ended must not hide the others.
            with suppress(*GONE):
                if tid not in known:
                    known[tid] = Thread(pid, tid, owner, len(self._threads) < _MOST_OPEN_FILES)
                self._threads[tid] = known.pop(tid)
                if pid == self._pid:
                    self._clocks.append(~tid << 3 | _THREAD_CLOCK)

    def _are_idle(self, threads: Iterable[Thread], anywhere: bool) -> bool:
        for thread in threads:
            if thread.place() not in thread.idle_places and not self._is_idle(thread, anywhere):
                if thread is not self._busy:
                    others = [each for each in self._lately_busy if each is not thread]
                    self._busy, self._lately_busy = thread, [thread, *others[:_LATELY_BUSY]]
                return False
        return True

    def _is_idle(self, thread: Thread, anywhere: bool) -> bool:
        """Judge a thread that was not in one of its known idle places, and learn new ones."""
        place = thread.place()
        if place in thread.idle_places:
            return True
        if place == RUNNING:
            # An ended process keeps its files until its parent collects it. That is slow to tell.
            if next(self._looks) % _LOOKS_PER_DEATH_CHECK == 0 and thread.state() == b'Z':
                raise ProcessLookupError
            return False
        if thread.is_idle_in(place):
            thread.idle_places.add(place)
            return True
        if thread.state() != b'S':
            return False
        if thread.pid == self._pid:
            thread.idle_places.add(place)
        if anywhere or thread.pid == self._pid:
            return True
        if thread.pid in self._stepped:
            return self._is_stepped_thread_idle(thread, place)
        if place not in thread.uncertain_places and not _may_stay_in(thread, place):
            return False
        thread.uncertain_places.add(place)
        self.is_in_doubt = True
        return True

    def _is_stepped_thread_idle(self, thread: Thread, place: bytes) -> bool:
        """Its sleeps count as idle already, so it waits for a child or for input from outside."""
        if children := thread.children():
            if not children <= self.owners.keys():
                raise ChildProcessError
            # They are watched themselves, and may be waiting for simulated time.
            return True
        timeout = self._timeout_of(thread.tid)
        is_short = timeout is not None and timeout < STEPPED_TOLERANCE
        if thread.seconds_in(place) < (timeout if timeout and is_short else STEPPED_TOLERANCE):
            return False
        if not is_short:
            self.abandoned.append(thread.describe())
        thread.idle_places.add(place)
        return True


def _may_stay_in(thread: Thread, place: bytes) -> bool:
    """One sleep ends by itself and is waited for. A loop, or a wait for input, may never end."""
    is_overdue = thread.seconds_in(place) > TOLERANCE
    return is_overdue and (thread.has_looped_in(place) or not thread.sleeps_in(place))
