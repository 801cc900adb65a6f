"""The exact barrier, for processes that we launched: Linux tells whether any thread has work.

A message wakes its receiver before the sender goes on. So if every thread is asleep, and none has
run while we looked, no message is on its way and nothing more will happen until we send one.
"""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# Parts of the names of the kernel functions in which a thread waits for work,
_IDLE = (b'futex', b'skb_wait')
# and of those in which it lets wall time pass. Python's sleep is a select up to 3.10.
_SLEEPING = (b'nanosleep', b'nsleep', b'select', b'poll_schedule')
# This thread of Cyclone DDS waits for work in a select.
_RECEIVER = b'recv'
# What the kernel gives for a thread that is not waiting.
_NOWHERE = b'0'
# Wall seconds before a thread that waits in an unknown place is taken to live there.
TOLERANCE = 1.0
# A thread that has gone back to sleep this often is in a loop, and not in one long sleep.
LOOP_ROUNDS = 3
# Keeping a thread's file open makes a look four times as fast, but a process may have only 1,024.
_MOST_OPEN_FILES = 400
# Linux derives the ids of CPU clocks from those of processes and threads.
_PROCESS_CLOCK, _THREAD_CLOCK = 2, 6
_GONE = (FileNotFoundError, ProcessLookupError)


def family(pid: int) -> Iterator[int]:
    """A process and its descendants, if it is still there."""
    with suppress(*_GONE):
        tasks = list(Path(f'/proc/{pid}/task').iterdir())
        yield pid
        for task in tasks:
            with suppress(*_GONE):
                for child in (task / 'children').read_text().split():
                    yield from family(int(child))


def uses_ros(pid: int) -> bool:
    with suppress(OSError):
        maps = Path(f'/proc/{pid}/maps').read_bytes()
        return any(b'/librmw_' + name in maps for name in (b'fastrtps', b'cyclonedds', b'zenoh'))
    return False


def _state(folder: Path) -> bytes:
    """R for running, S for asleep, Z for ended, and so on."""
    return (folder / 'stat').read_bytes().rpartition(b') ')[2][:1]


class _Thread:
    def __init__(self, pid: int, tid: int, owner: str, keep_open: bool) -> None:
        self.pid, self.tid, self.owner = pid, tid, owner
        self._folder = Path(f'/proc/{pid}/task/{tid}')
        self.is_receiver = (self._folder / 'comm').read_bytes().strip() == _RECEIVER
        self._file = os.open(self._folder / 'wchan', os.O_RDONLY) if keep_open else None
        # Where it waits for work, and where it may or may not.
        self.homes: set[bytes] = set()
        self.doubtful: set[bytes] = set()
        # Where it was first seen away from home, when, and after how many runs.
        self.away: tuple[bytes, float, int] | None = None

    def place(self) -> bytes:
        if self._file is None:
            return (self._folder / 'wchan').read_bytes()
        return os.pread(self._file, 64, 0)

    def state(self) -> bytes:
        return _state(self._folder)

    def runs(self) -> int:
        status = (self._folder / 'status').read_bytes()
        return int(status.partition(b'\nvoluntary_ctxt_switches:')[2].split()[0])

    def sleeps_in(self, place: bytes) -> bool:
        return not self.is_receiver and any(part in place for part in _SLEEPING)

    def has_looped(self, place: bytes) -> bool:
        """Whether it keeps coming back to this place, since the first call for it."""
        if not self.away or self.away[0] != place:
            self.away = place, time.monotonic(), self.runs()
        return self.runs() >= self.away[2] + LOOP_ROUNDS

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)


class ProcessBarrier:
    """Watches some processes with their descendants, and this process's other threads."""

    def __init__(self) -> None:
        # After a quiet look: whether a thread waits where it may be in the middle of a callback.
        self.is_in_doubt = False
        self._roots: Mapping[int, str] = {}
        self._ignored: set[int] = set()
        self._threads: dict[int, _Thread] = {}
        self._clocks: list[int] = []
        self._sizes: dict[str, int] = {}
        self._busy: _Thread | None = None
        self._pid, self._watcher = os.getpid(), 0

    @property
    def pids(self) -> set[int]:
        return {thread.pid for thread in self._threads.values()} - {self._pid}

    @property
    def busy_pid(self) -> int:
        return self._busy.pid if self._busy else self._pid

    @property
    def busy(self) -> str:
        """The process that the last look found at work, and how."""
        with suppress(*_GONE):
            if thread := self._busy:
                doing = 'is computing' if thread.state() == b'R' else 'is blocked or asleep'
                return f'{thread.owner} {doing}'
        return ''

    def watch(self, processes: Mapping[int, str]) -> None:
        """Set the processes, as names by id, and find their present threads and descendants."""
        self._roots, self._watcher = processes, threading.get_native_id()
        owners = {pid: name for root, name in processes.items() for pid in family(root)}
        owners[self._pid] = 'this process'
        known, self._threads, self._clocks, self._sizes = self._threads, {}, [], {}
        for pid in owners.keys() - self._ignored:
            with suppress(*_GONE):
                self._add(pid, owners[pid], known)
        for thread in known.values():
            thread.close()
        if self._busy and self._busy.tid not in self._threads:
            self._busy = None

    def _add(self, pid: int, owner: str, known: dict[int, _Thread]) -> None:
        folder = Path(f'/proc/{pid}/task')
        self._sizes[str(folder)] = folder.stat().st_nlink
        if _state(folder.parent) == b'Z':
            return
        if pid != self._pid:
            self._clocks.append(~pid << 3 | _PROCESS_CLOCK)
        for tid in {int(task.name) for task in folder.iterdir()} - {self._watcher}:
            # One thread that has just ended must not hide the others.
            with suppress(*_GONE):
                if tid not in known:
                    known[tid] = _Thread(pid, tid, owner, len(self._threads) < _MOST_OPEN_FILES)
                self._threads[tid] = known.pop(tid)
                if pid == self._pid:
                    self._clocks.append(~tid << 3 | _THREAD_CLOCK)

    def is_quiet(self, anywhere: bool = False) -> bool:
        """Take one look. With `anywhere`, it does not matter what a thread waits for."""
        try:
            if self._watcher == threading.get_native_id():
                if self._busy and not self._rests(self._busy, anywhere):
                    return False
                before = list(map(time.clock_gettime_ns, self._clocks))
                if not self._all_rest(anywhere):
                    return False
                # A folder's number of links tells of a new thread.
                if all(os.stat(each).st_nlink == size for each, size in self._sizes.items()):  # noqa: PTH116
                    return before == list(map(time.clock_gettime_ns, self._clocks))
        except OSError:
            pass  # A thread or a process has ended.
        self.watch(self._roots)
        return False

    def _all_rest(self, anywhere: bool) -> bool:
        self.is_in_doubt = bool(self._ignored)
        for thread in self._threads.values():
            if thread.place() not in thread.homes and not self._rests(thread, anywhere):
                self._busy = thread
                return False
        if self._busy and not anywhere:
            self._busy.away = None
        self._busy = None
        return True

    def _rests(self, thread: _Thread, anywhere: bool) -> bool:
        place = thread.place()
        if place in thread.homes:
            return True
        if place == _NOWHERE:
            if thread.tid == thread.pid and thread.state() == b'Z':
                # An ended process keeps its files until its parent collects it.
                raise ProcessLookupError
            return False
        if any(part in place for part in _IDLE):
            thread.homes.add(place)
            return True
        if thread.state() != b'S':
            return False
        if thread.pid == self._pid:
            thread.homes.add(place)
        if anywhere or thread.pid == self._pid:
            return True
        if place not in thread.doubtful and not self._lives_in(thread, place):
            return False
        thread.doubtful.add(place)
        self.is_in_doubt = True
        return True

    def _lives_in(self, thread: _Thread, place: bytes) -> bool:
        """One sleep ends by itself and is waited for. A loop, or a wait for input, may never."""
        has_looped = thread.has_looped(place)
        assert thread.away
        is_overdue = time.monotonic() > thread.away[1] + TOLERANCE
        return is_overdue and (has_looped or not thread.sleeps_in(place))

    def sleepers(self) -> list[str]:
        """The processes whose main thread is in one long sleep, as before a delayed start."""
        found = []
        for thread in self._threads.values():
            with suppress(*_GONE):
                if thread.tid == thread.pid != self._pid:
                    place = thread.place()
                    if thread.sleeps_in(place) and not thread.has_looped(place):
                        found.append(thread.owner)
        return found

    def settle(self) -> None:
        """Take the places where the threads wait now for those where they wait for work."""
        with_ros = set(filter(uses_ros, self.pids))
        for thread in self._threads.values():
            with suppress(*_GONE):
                if (place := thread.place()) != _NOWHERE:
                    # A node that sleeps in a loop finds its messages only when it wakes.
                    polls = thread.pid in with_ros and thread.sleeps_in(place)
                    (thread.doubtful if polls else thread.homes).add(place)
                thread.away = None

    def ignore_busy(self) -> str:
        """Stop watching the process that the last look found at work. Returns its name."""
        thread = self._busy
        if not thread or thread.pid == self._pid:
            return ''
        self._ignored.add(thread.pid)
        self.watch(self._roots)
        return thread.owner

    def close(self) -> None:
        for thread in self._threads.values():
            thread.close()
        self._threads, self._busy = {}, None
