"""Reading a user's file up to a limit, and writing one so that a failure leaves it whole."""

import errno
import glob
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from vehicle_sim.errors import UserError, enough_memory

PathLike = str | os.PathLike[str]

# The error numbers of a full disk, a full quota and a limit on the size of files.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# The drafts that are being written, each with the name that the user gave for its file.
_names: dict[Path, PathLike] = {}
# A draft's name takes only this much of the file's, so that it cannot get too long.
_MOST_STEM_CHARACTERS = 40


def user_path(path: PathLike) -> Path:
    """Return a path with ~ as the home folder."""
    # Path.expanduser would fail on a name such as ~$run.csv.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: PathLike, limit: int) -> bytes:
    """Return a file's content, or raise a UserError if it is unreadable or over `limit` bytes."""
    try:
        with user_path(path).open('rb') as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    if len(content) > limit:
        raise UserError(f'{path} is larger than the limit of {limit:,} bytes')
    return content


def file_version(path: PathLike) -> tuple[int, int, int]:
    """Return what tells a file from an earlier one of its name, or raise a UserError."""
    try:
        status = user_path(path).stat()
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    return status.st_ino, status.st_mtime_ns, status.st_size


def resolved_paths(names: Iterable[object]) -> set[Path]:
    """Return the true place of each name that is a path. Other values are passed over."""
    return {user_path(name).resolve() for name in names if isinstance(name, str | os.PathLike)}


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Raise a UserError if an output would replace one of the inputs, or another output."""
    taken = resolved_paths(inputs)
    for name in filter(None, outputs):
        if user_path(name).resolve() in taken:
            raise UserError(f'{name} is already an input or an output; write to another file')
        taken.add(user_path(name).resolve())


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write to, with the same suffix. It replaces `path` if the block succeeds.

    Raises:
        UserError: The file cannot be written. The old one is then left whole.
    """
    if not isinstance(path, str | os.PathLike):
        raise UserError(f'a file to write is given by its name, not as a {type(path).__name__}')
    name = _names.get(Path(path), path)
    with _naming_failures(name), enough_memory(f'write {name}'), _reserving(path) as draft:
        yield draft


@contextmanager
def drafts(outputs: Sequence[PathLike | None], inputs: Iterable[object]) -> Iterator[list[Any]]:
    """Reserve a command's outputs before its work, so that one that is unwritable fails at once.

    Args:
        outputs: The files to write, with None for each that is not wanted.
        inputs: What the command reads. Those that are paths may not be overwritten.

    Yields:
        For each output a draft to write to, or None. They replace the outputs if the block
        succeeds.
    """
    check_outputs(outputs, inputs)
    with ExitStack() as stack:
        yield [stack.enter_context(_reserving(name)) if name else None for name in outputs]


@contextmanager
def _reserving(path: PathLike) -> Iterator[Path]:
    """As `replacing`, around long work: a failure of the block is not blamed on this file."""
    given = user_path(path)
    with _naming_failures(path):
        if given.is_dir():
            raise UserError(f'cannot write {path}: it is a folder')
        # A draft, a device or a pipe, such as /dev/stdout, holds nothing to keep.
        direct = given in _names or (given.exists() and not given.is_file())
    if direct:
        yield given
        return
    target = given.resolve()
    stem = target.stem[:_MOST_STEM_CHARACTERS]
    draft = target.with_name(f'.{stem}.{os.urandom(4).hex()}{given.suffix}')
    with ExitStack() as stack:
        with _naming_failures(path):
            draft.touch()
            stack.callback(draft.unlink, missing_ok=True)
        if sys.platform != 'win32':
            # A file system may have no locks. Then no draft on it counts as abandoned.
            with suppress(OSError):
                stack.enter_context(_locked(draft))
            _remove_abandoned(draft.parent, stem, given.suffix)
        _names[draft] = path
        stack.callback(_names.pop, draft)
        yield draft
        with _naming_failures(path):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


@contextmanager
def _locked(draft: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so it marks a draft as being written."""
    import fcntl

    with draft.open('rb') as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def _remove_abandoned(folder: Path, stem: str, suffix: str) -> None:
    """Remove the drafts of one file that a killed process left behind."""
    for draft in folder.glob(f'.{glob.escape(stem)}.{"[0-9a-f]" * 8}{glob.escape(suffix)}'):
        with suppress(OSError), _locked(draft):
            draft.unlink()


@contextmanager
def _naming_failures(name: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        pass  # Its reader has seen enough, which must not cost the other outputs.
    except OSError as error:
        raise UserError(f'cannot write {name}: {error.strerror or error}') from None
