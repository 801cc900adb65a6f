"""Log lines that do not repeat themselves."""

import math
import time
from collections.abc import Callable
from typing import Any

ONCE = math.inf


class Reporter:
    def __init__(self, logger: Any, subject: str = '') -> None:
        self._logger = logger
        # Each is given every warning, of any vehicle.
        self.listeners: list[Callable[[str], None]] = []
        self._prefix = f'{subject}: ' if subject else ''
        self._subjects: dict[str, Reporter] = {}
        self._quiet_until: dict[str, float] = {}

    def about(self, subject: str) -> 'Reporter':
        """The one reporter for the vehicle of that name."""
        if subject not in self._subjects:
            self._subjects[subject] = Reporter(self._logger, subject)
            self._subjects[subject].listeners = self.listeners
        return self._subjects[subject]

    def info(self, message: str) -> None:
        self._logger.info(self._prefix + message)

    def warn(self, message: str, every: float = ONCE, key: str = '') -> None:
        """At most once in `every` wall seconds for this key, which defaults to the message."""
        now = time.monotonic()
        if now >= self._quiet_until.get(key or message, now):
            self._quiet_until[key or message] = now + every
            self._logger.warning(self._prefix + message)
            for listener in self.listeners:
                listener(self._prefix + message)
