"""A process for one piece of work, so that its crash, hang or leftover state harms no other."""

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
from typing import Any, NamedTuple, NoReturn

# In wall seconds: how long a child has to end by itself once it is asked to.
_GRACE = 5.0
_LOOK_PERIOD = 0.1
_OUTPUT_BYTES = 4000
_OUTPUT_LINES = 30
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

# It is given a function to call whenever it gets on.
Work = Callable[[Callable[[], None]], Any]


class Ending(NamedTuple):
    # None if the process ended before the work did.
    result: Any
    # The last lines that it printed.
    output: str
    # Such as 'exited with code 3'.
    how: str
    stalled: bool


class Child:
    """A fork of this process, which leads a process group. That group ends with it."""

    def __init__(self, work: Work, timeout: float, started: Callable[['Child'], object]) -> None:
        """`started` is told of the child before any Ctrl-C can strike, so that none is lost."""
        self._timeout = timeout
        self._stalled = False
        self._kill_at: float | None = None
        self._heard = time.monotonic()
        self._output, self._result = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._pulse, beats = os.pipe()
        os.set_blocking(self._pulse, False)
        parent = os.getpid()
        with _signals_held():
            try:
                self._pid = os.fork()
                if not self._pid:
                    self._serve(work, beats, parent)
            finally:
                os.close(beats)
            started(self)

    def fileno(self) -> int:
        return self._pulse

    def ask_to_stop(self) -> None:
        if self._kill_at is None:
            self._kill_at = time.monotonic() + _GRACE
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGINT)

    def is_over(self) -> bool:
        """Call it often. It asks a child that does not get on to stop."""
        now = time.monotonic()
        with suppress(BlockingIOError):
            if not os.read(self._pulse, 4096):
                return True
            self._heard = now
        if self._kill_at is None and now > self._heard + self._timeout:
            self._stalled = True
            self.ask_to_stop()
        # A fork of the child's may hold the pipe open.
        exited = os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return bool(exited) or (self._kill_at is not None and now > self._kill_at)

    def end(self) -> Ending:
        """End whatever is left of the process group, and collect. Call it once."""
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError):
                kill(self._pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        os.close(self._pulse)
        with self._output as output, self._result as result:
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
            lines = output.read().decode(errors='replace').splitlines()[-_OUTPUT_LINES:]
            result.seek(0)
            try:
                value = pickle.load(result)
            except (EOFError, pickle.UnpicklingError):
                value = None
        how = f'exited with code {code}' if code >= 0 else f'died: {signal.strsignal(-code)}'
        return Ending(value, '\n'.join(lines), how, self._stalled)

    def _serve(self, work: Work, beats: int, parent: int) -> NoReturn:
        code = 1
        try:
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(self._output.fileno(), stream)
            # The parent's streams are kept, or they would flush its text here as they close.
            self._inherited = sys.stdout, sys.stderr
            sys.stdout = sys.stderr = os.fdopen(
                1, 'w', buffering=1, encoding='utf-8', errors='replace', closefd=False
            )
            signal.set_wakeup_fd(-1)
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.default_int_handler)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            threading.Thread(target=_end_with, args=[parent], daemon=True).start()
            pickle.dump(work(_heartbeat(beats)), self._result)
            self._result.flush()
            code = 0
        except BaseException:
            traceback.print_exc()
        finally:
            with suppress(Exception):
                sys.stdout.flush()
            os._exit(code)


def wait_for_any(children: Sequence[Child]) -> list[Child]:
    """Those that are over, once any is."""
    poller = select.poll()
    for child in children:
        poller.register(child, select.POLLIN)
    while not (over := [child for child in children if child.is_over()]):
        poller.poll(1000 * _LOOK_PERIOD)
    return over


def stop_all(children: Sequence[Child]) -> None:
    """Ask them to stop, and end them after a moment, or at once on another Ctrl-C."""
    try:
        for child in children:
            child.ask_to_stop()
        for child in children:
            wait_for_any([child])
    finally:
        for child in children:
            child.end()


@contextmanager
def _signals_held() -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _heartbeat(pipe: int) -> Callable[[], None]:
    due = 0.0

    def beat() -> None:
        nonlocal due
        if (now := time.monotonic()) > due:
            due = now + _LOOK_PERIOD
            os.write(pipe, b'.')

    return beat


def _end_with(parent: int) -> None:
    """Leaves nothing behind if the parent is killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(0, signal.SIGKILL)
