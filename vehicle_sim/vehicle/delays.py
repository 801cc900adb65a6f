"""Dead time between a command and its actuator."""

from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.errors import UserError

MAX_BATCH_HISTORY = 50_000_000

Command = tuple[Any, ...]


class Segment(NamedTuple):
    """A part of a step in which each actuator follows the command of so many steps ago."""

    duration: Numbers
    drive_age: Numbers
    steering_age: Numbers


def split_step(period: float, drive_delay: Numbers, steering_delay: Numbers) -> list[Segment]:
    """Cut a step where delayed commands change, so that any delay is integrated exactly."""
    drive_steps, drive_part = divmod(np.round(drive_delay / period, 6), 1)
    steering_steps, steering_part = divmod(np.round(steering_delay / period, 6), 1)
    cuts = 0.0, np.minimum(drive_part, steering_part), np.maximum(drive_part, steering_part), 1.0
    return [
        Segment(
            (end - start) * period,
            _whole(drive_steps + (start < drive_part)),
            _whole(steering_steps + (start < steering_part)),
        )
        for start, end in pairwise(cuts)
        if np.count_nonzero(end > start)
    ]


class DelayLine(deque[Command]):
    """Recent commands, for vehicles that share one delay. `line[age]` is that many steps old.

    `push` adds this step's command, which makes the others a step older.
    """

    # The deque's own methods, since a method in Python would cost a twentieth of a step.
    push = deque.appendleft

    def __init__(self, recent: list[Command], oldest_age: int) -> None:
        padded = recent + recent[-1:] * oldest_age
        super().__init__(padded[: oldest_age + 1], maxlen=oldest_age + 1)

    def recent(self) -> list[Command]:
        """Return the commands, newest first."""
        return list(self)


class BatchDelayLine:
    """Recent commands, for a batch in which each vehicle has its own delay."""

    def __init__(self, recent: list[Command], oldest_age: int, vehicles: int) -> None:
        if (oldest_age + 1) * vehicles > MAX_BATCH_HISTORY:
            raise UserError(
                f'{vehicles:,} vehicles with delays of up to {oldest_age:,} steps pass the limit '
                f'of {MAX_BATCH_HISTORY:,} stored commands'
            )
        self._ring = np.empty((len(recent[0]), oldest_age + 1, vehicles))
        self._vehicles = np.arange(vehicles)
        self._newest = 0
        for command in reversed(DelayLine(recent, oldest_age).recent()):
            self.push(command)

    def push(self, command: Command) -> None:
        """Add this step's command, which makes the others a step older."""
        self._newest = (self._newest + 1) % self._ring.shape[1]
        for field, value in zip(self._ring, command, strict=True):
            field[self._newest] = value

    def recent(self) -> list[Command]:
        """Return the commands, newest first."""
        return [self[age] for age in range(self._ring.shape[1])]

    def __getitem__(self, age: Numbers) -> Command:
        slots = (self._newest - age) % self._ring.shape[1]
        fields = self._ring.reshape(len(self._ring), -1)
        return tuple(fields.take(slots * len(self._vehicles) + self._vehicles, axis=1))


def delay_line(recent: list[Command], ages: list[Numbers]) -> DelayLine | BatchDelayLine:
    """Return a line that reaches back to all these ages, and starts with `recent`."""
    oldest = max(int(np.max(age)) for age in ages)
    vehicles = max(np.size(value) for value in (*ages, recent[0][0]))
    return BatchDelayLine(recent, oldest, vehicles) if vehicles > 1 else DelayLine(recent, oldest)


def _whole(steps: Numbers) -> Numbers:
    if not isinstance(steps, np.ndarray):
        return int(steps)
    return int(steps.max()) if np.ptp(steps) == 0 else steps.astype(int)
