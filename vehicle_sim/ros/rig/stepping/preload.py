"""Compiling clock.c, and having the launched processes load it."""

import hashlib
import os
import platform
import subprocess
import tempfile
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path

from vehicle_sim.ros.rig.stepping.page import create_page

# Set to 0, it switches stepping off: for a whole rig, or in the environment of one process.
SWITCH = 'VEHICLE_SIM_STEP_CLOCKS'
SOURCE = Path(__file__).with_name('clock.c')
# Exceptions let a wait give back its entry in the page when its thread is canceled.
COMPILE = ('cc', '-std=gnu11', '-O2', '-fPIC', '-shared', '-fexceptions')


class CompilerError(Exception):
    """The library could not be built. The message names the cause and the cure."""


class Preload:
    """The page and the library of one launch.

    Args:
        seed: Sets the date that the stack sees.
        is_wanted: Whether to step the clocks at all. If not, the page stays empty.

    Attributes:
        page: The page of shared memory.
        problem: Why the clocks cannot be stepped though that is wanted, or ''.
    """

    def __init__(self, seed: int, is_wanted: bool) -> None:
        self.page, self._page_file = create_page(seed)
        self.problem = ''
        self._library: int | None = None
        if is_wanted and os.environ.get(SWITCH) != '0':
            try:
                self._library = _open_library()
            except CompilerError as error:
                self.problem = str(error)

    @property
    def is_active(self) -> bool:
        """Whether the launched processes are given the library."""
        return self._library is not None

    def add_to(self, environment: MutableMapping[str, str]) -> None:
        """Change the environment of a process that is about to start."""
        if self._library is None:
            return
        # LD_PRELOAD cannot take a path with a space or a colon, which these never have.
        files = f'/proc/{os.getpid()}/fd'
        library, others = f'{files}/{self._library}', environment.get('LD_PRELOAD', '')
        if library not in others.split():
            environment['LD_PRELOAD'] = f'{others} {library}'.lstrip()
        environment['VEHICLE_SIM_CLOCK_PAGE'] = f'{files}/{self._page_file}'
        # A program built with AddressSanitizer refuses to start behind a preloaded library.
        environment.setdefault('ASAN_OPTIONS', 'verify_asan_link_order=0')

    def close(self) -> None:
        """Call it once no more processes will start."""
        os.close(self._page_file)
        if self._library is not None:
            os.close(self._library)


def _open_library() -> int:
    """Compiles it unless the cache has it. Several rigs may do so at once."""
    system = repr((COMPILE, platform.machine(), os.confstr('CS_GNU_LIBC_VERSION')))
    digest = hashlib.sha256(SOURCE.read_bytes() + system.encode()).hexdigest()[:16]
    cache = Path(os.environ.get('XDG_CACHE_HOME') or '~/.cache', 'vehicle_sim').expanduser()
    cached = cache / f'clock-{digest}.so'
    with suppress(OSError):
        return os.open(cached, os.O_RDONLY)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        drafts = tempfile.TemporaryDirectory(dir=cache)
    except OSError:
        # With a home that cannot be written, each launch compiles for itself.
        drafts = tempfile.TemporaryDirectory()
    with drafts:
        draft = Path(drafts.name, cached.name)
        _compile(draft)
        library = os.open(draft, os.O_RDONLY)
        with suppress(OSError):
            os.link(draft, cached)
    return library


def _compile(library: Path) -> None:
    try:
        result = subprocess.run(
            [*COMPILE, '-o', library, SOURCE], capture_output=True, text=True, errors='replace'
        )
    except OSError:
        raise CompilerError('there is no C compiler, cc; install gcc') from None
    if result.returncode:
        lines = result.stderr.splitlines() or [f'exit code {result.returncode}']
        cause = next((line for line in lines if 'error' in line), lines[0])
        raise CompilerError(
            f'cc could not build {SOURCE.name} ({cause}); it needs the headers of a 64-bit glibc '
            '2.35 or later, as in libc6-dev'
        )
