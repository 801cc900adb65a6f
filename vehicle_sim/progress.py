"""A progress bar for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_SHOWN_AFTER = 1.0


@contextmanager
def progress_bar(
    total: int | None, what: str, unit: str, shown: bool
) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the units done. After a second, a terminal shows a bar."""
    # Not tqdm's own delay: Ubuntu 22.04's lacks it, and short work should not load tqdm at all.
    start, count = time.monotonic(), 0
    bar: Any = None
    shown = shown and sys.stderr.isatty()

    def advance(done: int) -> None:
        nonlocal bar, count
        count += done
        if bar is not None:
            bar.update(done)
        elif shown and time.monotonic() > start + _SHOWN_AFTER:
            from tqdm import tqdm

            options = {'desc': what, 'unit': unit, 'leave': False, 'mininterval': 0.5}
            bar = stack.enter_context(tqdm(total=total, initial=count, **options))

    with ExitStack() as stack:
        yield advance
