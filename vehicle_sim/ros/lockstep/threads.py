"""What Linux's /proc shows of processes and their threads."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# What reading /proc raises for a thread or a process that has ended.
GONE = (FileNotFoundError, ProcessLookupError)
# The place of a thread that is not waiting.
RUNNING = b'0'
# Parts of the names of the kernel functions in which a thread waits for work,
_IDLE = (b'futex', b'skb_wait')
# and of those in which it lets wall time pass. Python's sleep is a select up to 3.10.
_SLEEPING = (b'nanosleep', b'nsleep', b'select', b'poll_schedule')
# This thread of Cyclone DDS waits for work in a select.
_RECEIVER = 'recv'
# A thread that has gone back to sleep this often is in a loop, and not in one long sleep.
_LOOP_ROUNDS = 3
_WAITS_IN_WORDS = {
    b'futex': 'waits for another thread',
    b'sleep': 'sleeps',
    b'pipe': 'waits for a pipe',
    b'partner': 'waits for a pipe',
    b'poll': 'waits for input',
    b'select': 'waits for input',
    b'woken': 'waits for a socket or a terminal',
    b'unix': 'waits for a socket',
    b'do_wait': 'waits for a child process',
    b'stop': 'is stopped',
}


def family(pid: int) -> Iterator[int]:
    """A process and its descendants, if it is still there."""
    with suppress(*GONE):
        tasks = list(Path(f'/proc/{pid}/task').iterdir())
        yield pid
        for task in tasks:
            with suppress(*GONE):
                for child in (task / 'children').read_text().split():
                    yield from family(int(child))


def is_running(pid: int) -> bool:
    """Whether a process has not ended."""
    with suppress(*GONE):
        return state_of(Path(f'/proc/{pid}')) != b'Z'
    return False


def uses_ros(pid: int) -> bool:
    """Whether a process has loaded a ROS middleware."""
    with suppress(OSError):
        maps = Path(f'/proc/{pid}/maps').read_bytes()
        return any(b'/librmw_' + name in maps for name in (b'fastrtps', b'cyclonedds'))
    return False


def state_of(folder: Path) -> bytes:
    """Of a process or a thread: R for running, S for asleep, Z for ended, and so on."""
    return (folder / 'stat').read_bytes().rpartition(b') ')[2][:1]


def name_of(folder: Path) -> str:
    """The first 15 characters of the name of a process or a thread."""
    return (folder / 'comm').read_text(errors='replace').strip()


class UnknownWait(NamedTuple):
    """When a thread was first found in a place, by the monotonic clock, and its `sleep_count`."""

    place: bytes
    since: float
    sleep_count: int


class Thread:
    """One thread. Its place is the name of the kernel function in which it waits.

    Args:
        pid: Its process.
        tid: Its own id.
        owner: The name of the launched process that it belongs to or descends from.
        keep_open: Whether to keep a file open, which makes `place` four times as fast.

    Attributes:
        idle_places: Where it is known to wait for work.
        uncertain_places: Where it may wait for work, or be in the middle of a callback.
        unknown_wait: Its wait in a place that is neither, if it is in one.
    """

    def __init__(self, pid: int, tid: int, owner: str, keep_open: bool) -> None:
        self.pid, self.tid, self.owner = pid, tid, owner
        self._folder = Path(f'/proc/{pid}/task/{tid}')
        self._file = os.open(self._folder / 'wchan', os.O_RDONLY) if keep_open else None
        self.idle_places: set[bytes] = set()
        self.uncertain_places: set[bytes] = set()
        self.unknown_wait: UnknownWait | None = None

    def place(self) -> bytes:
        """Where it waits now, or RUNNING."""
        if self._file is None:
            return (self._folder / 'wchan').read_bytes()
        return os.pread(self._file, 64, 0)

    def state(self) -> bytes:
        """As `state_of` gives it."""
        return state_of(self._folder)

    def sleep_count(self) -> int:
        """How often it has gone to sleep."""
        status = (self._folder / 'status').read_bytes()
        return int(status.partition(b'\nvoluntary_ctxt_switches:')[2].split()[0])

    def seconds_in(self, place: bytes) -> float:
        """The wall seconds since it was first found in this place, which is not an idle one."""
        return time.monotonic() - self._wait_in(place).since

    def has_looped_in(self, place: bytes) -> bool:
        """Whether it has kept coming back to this place since it was first found there."""
        return self.sleep_count() >= self._wait_in(place).sleep_count + _LOOP_ROUNDS

    def children(self) -> set[int]:
        """The processes that it has started."""
        return set(map(int, (self._folder / 'children').read_bytes().split()))

    def is_idle_in(self, place: bytes) -> bool:
        """Whether only work for it can end a wait in this place."""
        if any(part in place for part in _IDLE):
            return True
        return self.sleeps_in(place) and name_of(self._folder) == _RECEIVER

    def sleeps_in(self, place: bytes) -> bool:
        """Whether a wait in this place may end by itself."""
        return any(part in place for part in _SLEEPING)

    def describe(self) -> str:
        """Its process, and what it is doing, in words."""
        place = self.place()
        if place == RUNNING:
            return f'{self.owner} is computing'
        known = (words for part, words in _WAITS_IN_WORDS.items() if part in place)
        return f'{self.owner} {next(known, f"waits in the kernel function {place.decode()}")}'

    def close(self) -> None:
        """Close its file."""
        if self._file is not None:
            os.close(self._file)

    def _wait_in(self, place: bytes) -> UnknownWait:
        if not self.unknown_wait or self.unknown_wait.place != place:
            self.unknown_wait = UnknownWait(place, time.monotonic(), self.sleep_count())
        return self.unknown_wait
