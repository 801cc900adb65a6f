"""A process for one piece of work, so that its crash, hang or leftover state harms no other."""

import bisect
import os
import pickle
import select
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

from vehicle_sim.temporary_files import (
    create_memory_file,
    full_temporary_folder_error,
    using_temporary_folder,
)

# In wall seconds: how long a child has to end by itself once it is asked to, and how often the
# parent checks on it.
_GRACE_PERIOD = 5.0
_POLL_PERIOD = 0.1
# The exit code of a child that could not write its result to the temporary folder.
_NO_ROOM_FOR_RESULT = 174
# How much of a child's last output is kept.
_OUTPUT_BYTES = 4000
_OUTPUT_LINES = 30
# In simulated seconds: how exactly it is known when a line was printed.
_OUTPUT_RESOLUTION = 0.1
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

# The work is given a heartbeat: a function that it must call often, to show that it does not hang.
Work = Callable[[Callable[[], None]], Any]


class Ending(NamedTuple):
    """How a child process ended.

    Attributes:
        result: What the work returned, or None if the process ended before the work did.
        output: The last lines that it printed.
        how: Such as 'exited with code 3'.
        stalled: Whether it was stopped because its heartbeat had ceased.
        seconds: How long it ran, in wall time.
    """

    result: Any
    output: str
    how: str
    stalled: bool
    seconds: float


class Child:
    """A fork of this process that does one piece of work. Its own children end with it.

    Make it within `stop_signals_held`, so that no Ctrl-C comes before it has been recorded.

    Args:
        work: What it does. The result must be picklable.
        timeout: Wall seconds without a heartbeat after which it is stopped.
        starts_afresh: Whether to do the work in a new interpreter. The work must then be
            picklable.
    """

    def __init__(self, work: Work, timeout: float, starts_afresh: bool) -> None:
        self._timeout = timeout
        self._stalled = False
        self._kill_at: float | None = None
        self._started_at = self._last_heartbeat = time.monotonic()
        with using_temporary_folder():
            self._output, self._result = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._heartbeats, beats = os.pipe()
        os.set_blocking(self._heartbeats, False)
        parent = os.getpid()
        try:
            self._pid = os.fork()
            if not self._pid:
                self._serve(work, beats, parent, starts_afresh)
        finally:
            os.close(beats)

    def fileno(self) -> int:
        """The pipe of its heartbeats, which `select` can wait on."""
        return self._heartbeats

    def ask_to_stop(self) -> None:
        """Interrupt it as Ctrl-C would. After a grace period it counts as over."""
        if self._kill_at is None:
            self._kill_at = time.monotonic() + _GRACE_PERIOD
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGINT)

    def is_over(self) -> bool:
        """Whether `end` should be called. Call this often, as it also enforces the timeout."""
        now = time.monotonic()
        with suppress(BlockingIOError):
            if not os.read(self._heartbeats, 4096):
                return True
            self._last_heartbeat = now
        if self._kill_at is None and now > self._last_heartbeat + self._timeout:
            self._stalled = True
            self.ask_to_stop()
        # A process that the child forked may hold the pipe open, so look for the exit as well.
        exited = os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return bool(exited) or (self._kill_at is not None and now > self._kill_at)

    def end(self) -> Ending:
        """Kill whatever is left of its process group, and collect its result. Call this once."""
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError):
                kill(self._pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        os.close(self._heartbeats)
        with self._output as output, self._result as result:
            lines = _last_lines(output.fileno(), output.seek(0, os.SEEK_END))
            result.seek(0)
            try:
                value = pickle.load(result)
            except (EOFError, pickle.UnpicklingError):
                value = None
        if code == _NO_ROOM_FOR_RESULT:
            raise full_temporary_folder_error()
        how = f'exited with code {code}' if code >= 0 else f'died: {signal.strsignal(-code)}'
        seconds = time.monotonic() - self._started_at
        return Ending(value, '\n'.join(lines), how, self._stalled, seconds)

    def _serve(self, work: Work, beats: int, parent: int, starts_afresh: bool) -> NoReturn:
        try:
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(self._output.fileno(), stream)
            # Keep a reference to the parent's streams. If they were garbage collected, they would
            # flush the parent's buffered text into this child's output.
            self._inherited = sys.stdout, sys.stderr
            sys.stdout = sys.stderr = os.fdopen(
                1, 'w', buffering=1, encoding='utf-8', errors='replace', closefd=False
            )
            arguments = work, beats, self._result.fileno(), parent
            if starts_afresh:
                _restart_python(*arguments)
            work_and_exit(*arguments)
        except BaseException:
            traceback.print_exc()
        os._exit(1)


def work_and_exit(work: Work, beats: int, result: int, parent: int) -> NoReturn:
    """In a Child, do the work, and pickle what it returns into the open file `result`."""
    code = 1
    try:
        signal.set_wakeup_fd(-1)
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        value = work(_heartbeat(beats))
        try:
            with os.fdopen(result, 'wb', closefd=False) as file:
                pickle.dump(value, file)
            code = 0
        except OSError:
            code = _NO_ROOM_FOR_RESULT
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(Exception):
            sys.stdout.flush()
        os._exit(code)


def _restart_python(work: Work, beats: int, result: int, parent: int) -> NoReturn:
    """Replace this process by a new interpreter, which reads its work from a file in memory."""
    with os.fdopen(create_memory_file('work'), 'w+b') as file:
        pickle.dump(sys.path, file)
        pickle.dump(partial(work_and_exit, work, beats, result, parent), file)
        file.seek(0)
        os.dup2(file.fileno(), 0)
    for descriptor in (beats, result):
        os.set_inheritable(descriptor, True)
    program = (
        'import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); '
        'pickle.load(sys.stdin.buffer)()'
    )
    os.execv(sys.executable, [sys.executable, '-u', '-c', program])


class TimedOutput:
    """In a Child, remembers how much had been printed by each simulated time."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._offsets: list[int] = []
        self._due = 0.0

    def note(self, simulated_time: float) -> None:
        """Call this as time goes on."""
        if simulated_time >= self._due:
            self._due = simulated_time + _OUTPUT_RESOLUTION
            self._times.append(simulated_time)
            self._offsets.append(os.lseek(1, 0, os.SEEK_CUR))

    def lines_at(self, simulated_time: float) -> list[str]:
        """The last lines that had been printed just after that time."""
        later = self._offsets[bisect.bisect(self._times, simulated_time) :]
        return _last_lines(1, later[0] if later else os.lseek(1, 0, os.SEEK_CUR))


def wait_for_any(children: Sequence[Child]) -> list[Child]:
    """Wait until at least one of the children is over, and return those that are."""
    poller = select.poll()
    for child in children:
        poller.register(child, select.POLLIN)
    while not (over := [child for child in children if child.is_over()]):
        poller.poll(1000 * _POLL_PERIOD)
    return over


def stop_all(children: Sequence[Child]) -> None:
    """Ask the children to stop. Kill them after the grace period, or on another Ctrl-C."""
    try:
        for child in children:
            child.ask_to_stop()
        for child in children:
            wait_for_any([child])
    finally:
        for child in children:
            child.end()


@contextmanager
def stop_signals_held() -> Iterator[None]:
    """Put off Ctrl-C and the like until the block has ended."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _last_lines(file: int, end: int) -> list[str]:
    start = max(end - _OUTPUT_BYTES, 0)
    text = os.pread(file, end - start, start).decode(errors='replace')
    return text.splitlines()[-_OUTPUT_LINES:]


def _heartbeat(pipe: int) -> Callable[[], None]:
    due = 0.0

    def beat() -> None:
        nonlocal due
        if (now := time.monotonic()) > due:
            due = now + _POLL_PERIOD
            os.write(pipe, b'.')

    return beat


def _end_with(parent: int) -> None:
    """Wait until the parent is gone, and then kill this child's whole process group."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(0, signal.SIGKILL)
