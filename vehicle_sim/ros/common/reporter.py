"""Log lines that do not repeat themselves."""

import math
import time
from typing import Any

ONCE = math.inf
_WARNINGS_KEPT = 100


class Reporter:
    """Writes to a ROS logger, and keeps a warning from flooding it.

    Args:
        logger: The node's logger.
        subject: A vehicle's name, which is put before each line.

    Attributes:
        warnings: The first 100 warnings, about any vehicle.
    """

    def __init__(self, logger: Any, subject: str = '') -> None:
        self.warnings: list[str] = []
        self._logger = logger
        self._prefix = f'{subject}: ' if subject else ''
        self._subjects: dict[str, Reporter] = {}
        # For each key, when its present period ends, and what has been said in it.
        self._periods: dict[str, tuple[float, set[str]]] = {}
        self._most_periods = 0

    def about(self, subject: str) -> 'Reporter':
        """Return the one reporter for the vehicle of that name."""
        if subject not in self._subjects:
            self._subjects[subject] = Reporter(self._logger, subject)
            self._subjects[subject].warnings = self.warnings
        return self._subjects[subject]

    def info(self, message: str) -> None:
        """Log a line of information."""
        self._logger.info(self._prefix + message)

    def warn(self, message: str, every: float = ONCE, key: str = '', variants: int = 1) -> None:
        """Log a warning, unless it has been logged recently.

        Args:
            message: The line to log.
            every: Wall seconds until the same key is logged again. By default it never is.
            key: What counts as the same warning. By default it is the message.
            variants: How many different messages of one key may be logged within that time.
        """
        now, key = time.monotonic(), key or message
        ends_at, said = self._periods.get(key, (now, set()))
        if now >= ends_at:
            if len(self._periods) > self._most_periods:
                # Periods that are over are dropped, or each collision's line would be kept.
                self._periods = {k: v for k, v in self._periods.copy().items() if now < v[0]}
                self._most_periods = 2 * len(self._periods)
            said = set()
            self._periods[key] = now + every, said
        if message in said or len(said) >= variants:
            return
        said.add(message)
        self._logger.warning(self._prefix + message)
        if len(self.warnings) < _WARNINGS_KEPT:
            self.warnings.append(self._prefix + message)
