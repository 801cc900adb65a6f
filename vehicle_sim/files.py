"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vehicle_sim.errors import UserError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, with the same suffix. It replaces `path` if the block succeeds."""
    given = Path(path).expanduser()
    if given.is_dir():
        raise UserError(f'cannot write {path}: it is a folder')
    target = given.resolve()
    draft = target.with_name(f'.{target.stem}.{os.getpid()}{target.suffix}')
    try:
        if given.exists() and not given.is_file():
            # A device or a pipe, such as /dev/stdout, holds nothing to keep.
            yield given
            return
        draft.touch()
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f'cannot write {path}: {error.strerror or error}') from None
