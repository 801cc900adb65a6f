"""How the package tells users of their mistakes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message is one line that names the cause."""


class OutOfMemoryError(UserError, MemoryError):
    """The work is within the limits, but too large for this machine."""


class SimulationWarning(UserWarning):
    """The work goes on, but its result may not be what was meant."""


@contextmanager
def enough_memory(task: str) -> Iterator[None]:
    """Names the task, such as 'read log.csv', if the block runs out of memory."""
    try:
        yield
    except OutOfMemoryError:
        raise
    except MemoryError as error:
        detail = f' ({error})' if str(error) else ''
        raise OutOfMemoryError(f'there is too little memory to {task}{detail}') from None


def suggestion(name: str, known: Iterable[str]) -> str:
    """'; did you mean X?' if a known name is close, or begins or ends with `name`; else ''."""
    names = list(known)
    nearest = [other for other in names if other.endswith(f'.{name}')]
    nearest += [other for other in names if name and other.startswith(name)]
    nearest += get_close_matches(name, names, n=1)
    return f'; did you mean {nearest[0]}?' if nearest else ''
