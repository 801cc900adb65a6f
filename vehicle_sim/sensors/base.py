"""What all sensors share: a rate, a delay, dropouts, and a seed."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import Any, ClassVar

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.models.links import Link
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config, Timing
from vehicle_sim.sensors.noise import NoiseStream
from vehicle_sim.vehicle.kernels import Kernels

# The share of a step by which a time may be early and still count as reached.
_ROUNDING = 1e-6


class Sample:
    """A measurement. Its reading is worked out only if someone asks for it."""

    __slots__ = ('_reading', '_sensor', 'before', 'measured_on', 'memory', 'state', 'step')

    def __init__(
        self, sensor: 'Sensor', step: int, before: State, state: State, memory: Any = None
    ) -> None:
        self._sensor = sensor
        self._reading = None
        self.step = step
        # The same, but for the vehicles of a batch that keep an earlier reading.
        self.measured_on: Numbers = step
        self.before = before
        self.state = state
        self.memory = memory

    @property
    def reading(self) -> Any:
        if self._reading is None:
            self._reading = self._sensor.read(self)
        return self._reading

    def keep_where(self, lost: Numbers, earlier: 'Sample') -> None:
        """The vehicles of a batch that lost this measurement keep their earlier reading."""
        self._reading = _merged(lost, earlier.reading, self.reading)
        self.measured_on = np.where(lost, earlier.measured_on, self.step)


class Sensor(ABC):
    """Observes one vehicle or batch. `name` is its group of parameters, and its noise's label."""

    name: ClassVar[str]

    def __init__(self, config: Config, kernels: Kernels, owner: str) -> None:
        self._owner = owner
        # What it carries from step to step, and leaves with each sample: a value that is never
        # changed in place. While it is None, `advance` is not called.
        self.memory: Any = None
        self.configure(config, kernels)

    @classmethod
    def is_fitted(cls, config: Config) -> bool:
        """Whether a vehicle with this config has such a sensor."""
        return True

    @abstractmethod
    def read(self, sample: Sample) -> Any:
        """The reading, as a named tuple, from nothing that changes but the sample."""

    def start(self, state: State) -> None:  # noqa: B027
        """Draw what is drawn once, and set `memory`, for a vehicle that starts afresh."""

    def advance(self, before: State, state: State) -> Any:
        """The memory after a step."""
        return self.memory

    def snapshot(self) -> Any:
        """What a sample needs beside the vehicle's states."""
        return self.memory

    def configure(self, config: Config, kernels: Kernels) -> None:
        """Take the parameters, at the start and after each live change."""
        self.config, self.kernels = config, kernels
        self.timing: Timing = config[self.name]
        self._delay = math.ceil(self.timing.delay * config.rate - _ROUNDING)
        self._per_step = min(self.timing.rate / config.rate, 1.0) or 1.0

    def reconfigured(self, step: int, state: State) -> None:  # noqa: B027
        """Called after a live change, with the present step and state."""

    @property
    def link(self) -> Link | None:
        """Where it is mounted."""
        return None

    @property
    def is_immediate(self) -> bool:
        """Whether each step has a reading, at once."""
        return self._per_step == 1 and not (self._delay or self.timing.dropout)

    @property
    def is_passive(self) -> bool:
        """Whether its reading follows from two states and a fixed `snapshot`, with no updates."""
        return self.is_immediate and self.snapshot() is None

    def stream(self, purpose: str = '') -> NoiseStream:
        """A stream of its own, so that switching one sensor on leaves the others' noise alone."""
        return NoiseStream(self.config.seed, f'{self._owner} {self.name} {purpose}'.rstrip())

    def restart_timing(self, state: State) -> None:
        """Count steps from 0 again, with a first measurement."""
        self.latest: Sample | None = None
        self._on_their_way: deque[tuple[int, Sample]] = deque()
        self._losses: NoiseStream | None = None
        self._measure(0, state, state)
        self._deliver(0)

    def update(self, step: int, before: State, state: State) -> None:
        if self.memory is not None:
            self.memory = self.advance(before, state)
        due = self._per_step
        if due == 1 or (step + _ROUNDING) * due // 1 > (step - 1 + _ROUNDING) * due // 1:
            self._measure(step, before, state)
        self._deliver(step)

    def _measure(self, step: int, before: State, state: State) -> None:
        sample = Sample(self, step, before, state, self.snapshot())
        # The first is never lost, so that each vehicle of a batch has a reading to keep.
        if self.timing.dropout and step:
            self._losses = self._losses or self.stream('dropout')
            lost = self._losses.uniform() < self.timing.dropout
            if np.all(lost):
                return
            if np.any(lost):
                earlier = self._on_their_way[-1][1] if self._on_their_way else self.latest
                sample.keep_where(lost, earlier or sample)
        self._on_their_way.append((step + self._delay, sample))

    def _deliver(self, step: int) -> None:
        if self._on_their_way and self._on_their_way[0][0] <= step:
            self.latest = self._on_their_way.popleft()[1]


def _merged(lost: Numbers, old: Any, new: Any) -> Any:
    if isinstance(new, float) and isinstance(old, float) and new == old:
        return new
    if isinstance(new, tuple):
        parts = (_merged(lost, *pair) for pair in zip(old, new, strict=True))
        return tuple.__new__(type(new), parts)
    return np.where(np.expand_dims(lost, tuple(range(1, np.ndim(new)))), old, new)
