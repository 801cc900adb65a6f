"""The page of shared memory from which the stack reads its clocks, as clock.c lays it out.

Times are in nanoseconds. `now` counts from the launch, and goes on through a reset of ROS time.
"""

import ctypes
import mmap
import os
import signal
from ctypes import c_char, c_int64, c_uint64
from enum import IntEnum
from pathlib import Path

from vehicle_sim.ros.lockstep.graph import VIEWERS
from vehicle_sim.temporary_files import create_memory_file

NO_LIMIT = 2**63 - 1
SECOND = 1_000_000_000
_FILE_NAME = 'vehicle_sim_clock'
_PROCESSES, _NODES, _SLEEPERS, _NAME, _LIBRARIES = 512, 64, 4096, 256, 16

# With seed 0, the stack's date starts on 2001-09-10 at 00:00 UTC, and each seed adds a day. The
# days wrap around within the range of dates that clock.c knows to be simulated.
_FIRST_DATE = 1_000_080_000
_DAY, _DAYS = 86_400, 7001
# Programs that keep real time, as a pattern for the first four words of their command line.
_REAL_TIME_PROGRAMS = f'[ /]({"|".join(VIEWERS)})[a-z0-9_]*( |$)| bag record( |$)'
# The middleware's leases and heartbeats need real time, and so do certificates.
_REAL_TIME_LIBRARIES = (
    'libfastrtps',
    'libfastdds',
    'libddsc',
    'libiceoryx',
    'libnddsc',
    'librmw_',
    'libssl.',
    'libcrypto.',
)
# These nodes have an address in their name, which differs from run to run.
_HELPER_NODES = 'transform_listener_impl'
# A thread is taken to poll the clock once it has read one instant this often, or has gone on
# reading it for this much CPU time. Both are far beyond what a callback that only computes does.
_FIRST_READINGS = 20_000
_FIRST_CPU_TIME = 5 * SECOND
# From then on it is paused after this many readings of an instant, and again after every few.
_LATER_READINGS = 100
_READINGS_PER_PAUSE = 10

_libc = ctypes.CDLL(None)


class WaitKind(IntEnum):
    """What a thread is waiting in."""

    OTHER = 0
    PLAIN_SLEEP = 1
    EXECUTOR = 2
    # A thread that another has started or woken, for its turn.
    TURN = 3


class Process(ctypes.Structure):
    """A process that has loaded the library. `pid` is 0 in a free entry."""

    _fields_ = (
        ('pid', c_int64),
        ('keeps_real_time', c_int64),
        # Whether its main thread has spun or published.
        ('has_started', c_int64),
        ('nodes_made', c_int64),
        # Its wall clocks read the page's `now`, but no later than `limit`, plus `skew`.
        ('limit', c_int64),
        ('skew', c_int64),
        # A bit for each of its nodes that still reads `ros_before`.
        ('held_nodes', c_uint64),
        ('node_names', c_char * _NAME * _NODES),
    )

    def nodes(self) -> list[str]:
        """The full names of its nodes by index, with '' for one that has been destroyed."""
        return [name.value.decode() for name in self.node_names[: min(self.nodes_made, _NODES)]]


class Sleeper(ctypes.Structure):
    """A thread in a timed wait. `deadline` is on the page's clock, and 0 in a free entry."""

    _fields_ = (
        ('tid', c_int64),
        ('deadline', c_int64),
        # Indexes of its process in the page, and of its node in that process.
        ('process', c_int64),
        ('kind', c_int64),
        ('node', c_int64),
        # An id of the thread that is the same in every run, from the threads that started it.
        ('lineage', c_uint64),
        # A bit for each node whose ROS time the wait may be about.
        ('ros_clocks', c_uint64),
        # The date that the thread really waits for. It is 0 once the thread has been woken.
        ('until', c_int64),
        ('until_nanoseconds', c_int64),
    )


class Page(ctypes.Structure):
    """The whole page."""

    _fields_ = (
        ('now', c_int64),
        # ROS time in this control period and in the last, and `now` when ROS time was 0.
        ('ros_now', c_int64),
        ('ros_before', c_int64),
        ('ros_origin', c_int64),
        # In the period of a reset, the ROS time before it. Otherwise 0.
        ('rewound_from', c_int64),
        # Counts of the nodes and endpoints that were made, and of the processes that joined.
        ('graph_changes', c_int64),
        ('process_changes', c_int64),
        # The tables have no entries beyond these counts.
        ('processes_used', c_int64),
        ('sleepers_used', c_int64),
        # Whether threads wait for a turn once they are started or woken, and how many are waiting.
        ('gives_turns', c_int64),
        ('held_threads', c_int64),
        ('date', c_int64),
        ('first_readings', c_int64),
        ('first_cpu_time', c_int64),
        ('later_readings', c_int64),
        ('readings_per_pause', c_int64),
        ('real_time_programs', c_char * _NAME),
        ('real_time_libraries', c_char * 32 * _LIBRARIES),
        ('helper_nodes', c_char * 32),
        ('sleepers', Sleeper * _SLEEPERS),
        ('processes', Process * _PROCESSES),
    )

    def live_processes(self) -> dict[int, Process]:
        """The processes by their index. The entries of those that have ended are given back."""
        live = {}
        for index, process in enumerate(self.processes[: self.processes_used]):
            if not (pid := process.pid):
                continue
            if Path(f'/proc/{pid}').exists():
                live[index] = process
                continue
            for sleeper in self.waiting():
                if sleeper.process == index:
                    sleeper.deadline = sleeper.tid = 0
            process.pid = 0
        return live

    def waiting(self, by: int = NO_LIMIT) -> list[Sleeper]:
        """The threads in a timed wait, with a deadline no later than `by`."""
        return [each for each in self.sleepers[: self.sleepers_used] if 0 < each.deadline <= by]

    def wake(self, sleeper: Sleeper) -> None:
        """End a thread's wait, as if its deadline had come."""
        pid, tid = self.processes[sleeper.process].pid, sleeper.tid
        sleeper.until = 0
        if tid and _libc.tgkill(pid, tid, signal.SIGURG):
            # The thread was killed in its wait.
            sleeper.deadline = sleeper.tid = 0


def is_mapped_by(pid: int) -> bool:
    """Whether a process has a page in its memory. Raises an OSError if it has ended."""
    return f'memfd:{_FILE_NAME}'.encode() in Path(f'/proc/{pid}/maps').read_bytes()


def create_page(seed: int) -> tuple[Page, int]:
    """A page at time 0, with the date of this seed, and the open file behind it.

    The file has no path, so that nothing is left of it even after a crash.
    """
    file = create_memory_file(_FILE_NAME)
    os.ftruncate(file, ctypes.sizeof(Page))
    page = Page.from_buffer(mmap.mmap(file, 0))
    page.date = (_FIRST_DATE + seed % _DAYS * _DAY) * SECOND
    page.first_readings, page.first_cpu_time = _FIRST_READINGS, _FIRST_CPU_TIME
    page.later_readings, page.readings_per_pause = _LATER_READINGS, _READINGS_PER_PAUSE
    page.real_time_programs = _REAL_TIME_PROGRAMS.encode()
    page.helper_nodes = _HELPER_NODES.encode()
    for entry, name in zip(page.real_time_libraries, _REAL_TIME_LIBRARIES, strict=False):
        entry.value = name.encode()
    return page, file
