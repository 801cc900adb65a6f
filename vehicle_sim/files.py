"""Writing a file so that a failure leaves the old one whole."""

import errno
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from vehicle_sim.errors import UserError, enough_memory

PathLike = str | os.PathLike[str]

# The error numbers of a full disk, a full quota and a limit on the size of files.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# The user's name for each draft that is being written: writers are handed drafts too.
_names: dict[Path, PathLike] = {}
# A draft's name takes only this much of the file's, so that it cannot get too long.
_MOST_STEM_CHARACTERS = 40


def user_path(path: PathLike) -> Path:
    """Return a path with ~ as the home folder."""
    # Path.expanduser would fail on a name such as ~$run.csv.
    return Path(os.path.expanduser(path))  # noqa: PTH111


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


def drafts(
    stack: ExitStack, outputs: Iterable[PathLike | None], inputs: Iterable[object]
) -> list[Any]:
    """Reserve a command's outputs before its work, so that one that is unwritable fails at once.

    Args:
        stack: The drafts replace the outputs when it closes without an error.
        outputs: The files to write, with None for each that is not wanted.
        inputs: What the command reads. Those that are paths may not be overwritten.

    Returns:
        For each output, the draft to write to, or None.
    """
    named = (name for name in inputs if isinstance(name, str | os.PathLike))
    taken = {user_path(name).resolve() for name in named}
    paths: list[Path | None] = []
    for name in outputs:
        if name:
            if user_path(name).resolve() in taken:
                raise UserError(f'{name} is already an input or an output; write to another file')
            taken.add(user_path(name).resolve())
        paths.append(stack.enter_context(_reserving(name)) if name else None)
    return paths


def full_temporary_folder_error() -> UserError:
    """Return the error for a temporary file that could not be written for lack of room."""
    return UserError(
        f'there is no room in the temporary folder {tempfile.gettempdir()}; '
        'make some, or set TMPDIR to another folder'
    )


@contextmanager
def using_temporary_folder() -> Iterator[None]:
    """Blame a lack of room during the block on the temporary folder."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise full_temporary_folder_error() from None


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
