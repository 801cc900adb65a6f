"""Files that last no longer than the work: in memory, or in the temporary folder."""

import ctypes
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from vehicle_sim.errors import UserError
from vehicle_sim.files import NO_ROOM


def create_memory_file(name: str) -> int:
    """Open a new file in memory that has no path, and return its descriptor.

    Args:
        name: What /proc shows for the file, after `memfd:`.
    """
    # Portable builds of Python, such as conda's, lack os.memfd_create.
    close_on_exec = 1
    file: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), close_on_exec)
    if file < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return file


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
