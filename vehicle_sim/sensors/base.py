"""What all sensors share: a rate, a delay, dropouts, and a seed."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import Any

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
    """A measurement. Its reading is worked out only if someone asks for it.

    Attributes:
        step: On which it was taken.
        measured_on: The same, but earlier for the vehicles of a batch that lost this one.
        before: The vehicle's state before that step.
        state: Its state after that step.
        memory: The sensor's `snapshot` at that time.
    """

    __slots__ = ('_reading', '_sensor', 'before', 'measured_on', 'memory', 'state', 'step')

    def __init__(
        self, sensor: 'Sensor', step: int, before: State, state: State, memory: Any = None
    ) -> None:
        self._sensor = sensor
        self._reading = None
        self.step = step
        self.measured_on: Numbers = step
        self.before = before
        self.state = state
        self.memory = memory

    @property
    def reading(self) -> Any:
        """What the sensor made of it. All who ask share it, so nobody may edit it."""
        if self._reading is None:
            self._reading = self._sensor.read(self)
        return self._reading

    def keep_where(self, lost: Numbers, earlier: 'Sample') -> None:
        """Give the vehicles of a batch that lost this measurement their earlier reading."""
        self._reading = _merged(lost, earlier.reading, self.reading)
        self.measured_on = np.where(lost, earlier.measured_on, self.step)


class Sensor(ABC):
    """Observes one vehicle or batch. A subclass says at least `fitted_to` and `read`.

    Args:
        config: The vehicle's parameters.
        kernels: Its compiled equations.
        owner: The vehicle's name and namespace, which label the noise.
        group: The sensor's own parameters in the config, such as `imu` or `lidars.rear`.

    Attributes:
        settings: That group of parameters.
        memory: What it carries from step to step, and leaves with each sample: a value that is
            never changed in place. While it is None, `advance` is not called.
        latest: The last sample that has been delivered.
    """

    settings: Timing

    def __init__(self, config: Config, kernels: Kernels, owner: str, group: str) -> None:
        self._owner, self._group = owner, group
        self.memory: Any = None
        self.configure(config, kernels)

    @classmethod
    @abstractmethod
    def fitted_to(cls, config: Config) -> dict[str, str]:
        """Return the vehicle's sensors of this kind: each one's group, by its reading's name."""

    @abstractmethod
    def read(self, sample: Sample) -> Any:
        """Return the reading, as a named tuple, from nothing that changes but the sample."""

    def start(self, state: State) -> None:  # noqa: B027
        """Draw what is drawn once, and set `memory`, for a vehicle that starts afresh."""

    def advance(self, before: State, state: State) -> Any:
        """Return the memory after a step from one state to the next."""
        return self.memory

    def snapshot(self) -> Any:
        """Return what a sample that is taken now needs beside the vehicle's states."""
        return self.memory

    def configure(self, config: Config, kernels: Kernels) -> None:
        """Take the parameters, at the start and after each live change."""
        self.config, self.kernels = config, kernels
        self.settings = config[self._group]
        self._delay = math.ceil(self.settings.delay * config.rate - _ROUNDING)
        self._samples_per_step = min(self.settings.rate / config.rate, 1.0) or 1.0

    def reconfigured(self, step: int, state: State) -> None:  # noqa: B027
        """Go on after a live change, from the present step and state."""

    def copy_of(self, reading: Any) -> Any:
        """Return the reading with arrays of its own, which its reader may edit."""
        return _copied(reading) if self.kernels.is_batch else reading

    @property
    def link(self) -> Link | None:
        """Where it is mounted."""
        return None

    @property
    def is_immediate(self) -> bool:
        """Whether each step has a reading, at once."""
        return self._samples_per_step == 1 and not (self._delay or self.settings.dropout)

    @property
    def is_passive(self) -> bool:
        """Whether its reading follows from two states and a fixed `snapshot`, with no updates."""
        return self.is_immediate and self.snapshot() is None

    def stream(self, purpose: str = '') -> NoiseStream:
        """Return noise of its own, so that switching one sensor on leaves the others' alone."""
        return NoiseStream(self.config.seed, f'{self._owner} {self._group} {purpose}'.rstrip())

    def restart_timing(self, state: State) -> None:
        """Count steps from 0 again, with a first measurement."""
        self.latest: Sample | None = None
        self._on_their_way: deque[tuple[int, Sample]] = deque()
        self._losses: NoiseStream | None = None
        self._measure(0, state, state)
        if not self._delay:
            _, self.latest = self._on_their_way.pop()

    def update(self, step: int, before: State, state: State) -> None:
        """Take a step: measure if that is due, and deliver the sample whose delay is over."""
        if self.memory is not None:
            self.memory = self.advance(before, state)
        rate = self._samples_per_step
        # The count of samples that are due has passed a whole number in this step.
        if (step + _ROUNDING) * rate % 1 < rate:
            self._measure(step, before, state)
        if self._on_their_way and self._on_their_way[0][0] <= step:
            _, self.latest = self._on_their_way.popleft()

    def _measure(self, step: int, before: State, state: State) -> None:
        sample = Sample(self, step, before, state, self.snapshot())
        # The first is never lost, so that each vehicle of a batch has a reading to keep.
        if self.settings.dropout and step:
            self._losses = self._losses or self.stream('dropout')
            lost = self._losses.uniform() < self.settings.dropout
            if np.all(lost):
                return
            if np.any(lost):
                earlier = self._on_their_way[-1][1] if self._on_their_way else self.latest
                sample.keep_where(lost, earlier or sample)
        self._on_their_way.append((step + self._delay, sample))


def _copied(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _merged(lost: Numbers, old: Any, new: Any) -> Any:
    """A reading of a batch that has the old values for the vehicles that lost the new ones."""
    if isinstance(new, float) and isinstance(old, float) and new == old:
        return new
    if isinstance(new, tuple):
        parts = (_merged(lost, *pair) for pair in zip(old, new, strict=True))
        return tuple.__new__(type(new), parts)
    return np.where(np.expand_dims(lost, tuple(range(1, np.ndim(new)))), old, new)
