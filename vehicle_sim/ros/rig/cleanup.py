"""A process that outlives the rig, and ends what the rig or a crashed node has left behind.

It runs this file as a script, which for a quick start imports only the standard library.
"""

import fcntl
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from pathlib import Path

_MARK = 'VEHICLE_SIM_LAUNCH'
_SHARED_MEMORY = Path('/dev/shm')
_SEGMENT = re.compile(r'/dev/shm/(fast(?:rtps|dds)_\w+)$', re.MULTILINE)
# A killed process gives up its locks a moment after it has left /proc. In wall seconds.
_FILES_CLOSE_WITHIN = 0.2


class CleanupProcess:
    """Starts the process, which acts when `close` is called or when this process dies."""

    def __init__(self) -> None:
        self._id = uuid.uuid4().hex
        self._noted: set[str] = set()
        # In a session of its own, so that a signal to the whole group does not reach it.
        self._process = subprocess.Popen(
            [sys.executable, '-I', '-S', __file__, self._id],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def mark(self, environment: MutableMapping[str, str]) -> None:
        """Have the process with this environment, and its descendants, ended with the rig."""
        environment[_MARK] = self._id

    def note_shared_memory(self, pids: Iterable[int]) -> None:
        """Have Fast DDS's present segments of these processes removed, if they are left over."""
        new = _segments_of(pids) - self._noted
        self._noted |= new
        self._tell(''.join(f'{name}\n' for name in new))

    def close(self) -> None:
        """Returns once it has cleaned up."""
        # A fork of this process may hold the pipe open, so its end would not be noticed.
        self._tell('\n')
        self._process.communicate()

    def _tell(self, text: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write(text.encode())


def _segments_of(pids: Iterable[int]) -> set[str]:
    names = set()
    for pid in pids:
        with suppress(OSError):
            names.update(_SEGMENT.findall(Path(f'/proc/{pid}/maps').read_text(errors='replace')))
    return names


def _marked_processes(launch_id: str) -> list[int]:
    mark, pids = f'{_MARK}={launch_id}'.encode(), []
    for file in Path('/proc').glob('[0-9]*/environ'):
        with suppress(OSError):
            if mark in file.read_bytes():
                pids.append(int(file.parent.name))
    return pids


def _remove_if_unused(segment: str) -> None:
    """Fast DDS holds a lock on a file beside each segment for as long as it uses that."""
    locks = [_SHARED_MEMORY / f'{segment}_{kind}' for kind in ('el', 'sl')]
    with suppress(OSError):
        for lock in filter(Path.exists, locks):
            with lock.open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for path in (_SHARED_MEMORY / segment, _SHARED_MEMORY / f'sem.{segment}_mutex', *locks):
            path.unlink(missing_ok=True)


def _clean_up(launch_id: str) -> None:
    segments = set(iter(lambda: sys.stdin.readline().strip(), ''))
    has_killed = False
    while pids := _marked_processes(launch_id):
        segments |= _segments_of(pids)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        has_killed = True
    if has_killed:
        time.sleep(_FILES_CLOSE_WITHIN)
    for segment in segments:
        _remove_if_unused(segment)


if __name__ == '__main__':
    _clean_up(sys.argv[1])
