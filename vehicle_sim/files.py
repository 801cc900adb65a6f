"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from vehicle_sim.errors import UserError, enough_memory

PathLike = str | os.PathLike[str]

# The user's name for each draft that is being written: writers are handed drafts too.
_names: dict[Path, PathLike] = {}
# So that the draft of a file with the longest name still has a name that is allowed.
_MOST_STEM_CHARACTERS = 40


def user_path(path: PathLike) -> Path:
    """With ~ as the home folder. Path.expanduser would fail on a name such as ~$run.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, with the same suffix. It replaces `path` if the block succeeds."""
    if not isinstance(path, str | os.PathLike):
        raise UserError(f'a file to write is given by its name, not as a {type(path).__name__}')
    name = _names.get(Path(path), path)
    with _naming_failures(name), enough_memory(f'write {name}'), _reserving(path) as draft:
        yield draft


def drafts(
    stack: ExitStack, outputs: Iterable[PathLike | None], inputs: Iterable[object]
) -> list[Any]:
    """A path to write each wanted output to. All take their places when the stack closes well.

    Call it before the work, so that an output that cannot be written fails at once.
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
    with _naming_failures(path):
        draft.touch()
    _names[draft] = path
    try:
        yield draft
        with _naming_failures(path):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        del _names[draft]
        draft.unlink(missing_ok=True)


@contextmanager
def _naming_failures(name: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        pass  # Its reader has seen enough, which must not cost the other outputs.
    except OSError as error:
        raise UserError(f'cannot write {name}: {error.strerror or error}') from None
