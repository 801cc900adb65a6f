"""A progress bar for work that turns out to be long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    total: int | None, what: str, unit: str, shown: bool
) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the units done. The bar appears on stderr after a second."""
    if not shown:
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=what, unit=unit, delay=1, leave=False, mininterval=0.5) as bar:
        yield bar.update
