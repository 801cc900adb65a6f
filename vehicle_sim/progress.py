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
    """Yield a function to call with the number of units just done.

    Args:
        total: How many units there are, if that is known.
        what: The work, such as 'reading'.
        unit: The name of one unit.
        shown: Whether a terminal shows a bar, once the work has taken a second.
    """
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
