"""Log lines that do not repeat themselves."""

import math
import time
from typing import Any

ONCE = math.inf
_WARNINGS_KEPT = 100


class Reporter:
    def __init__(self, logger: Any, subject: str = '') -> None:
        self._logger = logger
        # The first ones, of all vehicles.
        self.warnings: list[str] = []
        self._prefix = f'{subject}: ' if subject else ''
        self._subjects: dict[str, Reporter] = {}
        self._quiet_until: dict[str, float] = {}

    def about(self, subject: str) -> 'Reporter':
        """The one reporter for the vehicle of that name."""
        if subject not in self._subjects:
            self._subjects[subject] = Reporter(self._logger, subject)
            self._subjects[subject].warnings = self.warnings
        return self._subjects[subject]

    def info(self, message: str) -> None:
        self._logger.info(self._prefix + message)

    def warn(self, message: str, every: float = ONCE, key: str = '') -> None:
        """At most once in `every` wall seconds for this key, which defaults to the message."""
        now = time.monotonic()
        if now >= self._quiet_until.get(key or message, now):
            self._quiet_until[key or message] = now + every
            self._logger.warning(self._prefix + message)
            if len(self.warnings) < _WARNINGS_KEPT:
                self.warnings.append(self._prefix + message)
