"""Seeded noise, with a stream for each vehicle and purpose."""

import math
from collections import deque
from collections.abc import Callable
from random import Random

import numpy as np

from vehicle_sim.arrays import Array, Numbers

# So many numbers are made at once for each vehicle.
_BLOCK = 256
_ROWS_PER_BLOCK, _ROWS_PER_BATCH_BLOCK = 512, 32


class NoiseStream:
    """The numbers of `Random.random` or else of `Random.gauss`, made in blocks.

    Each vehicle of a batch draws what it would draw alone.
    """

    def __init__(self, seed: Numbers, label: str) -> None:
        self._sources = [Random(f'{each} {label}') for each in np.ravel(seed).tolist()]
        self.shape = np.shape(seed)
        self._ready: list[Numbers] = []

    def uniform(self) -> Numbers:
        """Return the next number from 0 to 1, or one for each vehicle."""
        self._ready = self._ready or _rows(self.uniforms(_BLOCK)[::-1])
        return self._ready.pop()

    def normal(self) -> Numbers:
        """Return the next standard normal number, or one for each vehicle."""
        self._ready = self._ready or _rows(self.normals(_BLOCK)[::-1])
        return self._ready.pop()

    def uniforms(self, count: int) -> Array:
        """Return [draw] or [draw, vehicle]. Each has 53 bits from two of its generator's words."""
        words = np.frombuffer(b''.join(each.randbytes(8 * count) for each in self._sources), '<u4')
        numbers = (words[::2] >> 5) / 2**27 + (words[1::2] >> 6) / 2**53
        return numbers.reshape(*self.shape, count).T

    def normals(self, count: int) -> Array:
        """Return an even count of standard normal numbers, by the method of Box and Muller."""
        uniforms = self.uniforms(count)
        angles, radii = uniforms[::2] * math.tau, np.sqrt(-2 * np.log(1 - uniforms[1::2]))
        numbers = np.empty(uniforms.shape)
        numbers[::2], numbers[1::2] = np.cos(angles) * radii, np.sin(angles) * radii
        return numbers


class NoiseTable:
    """A stream's normal numbers in rows of an even width, made when a row is first asked for."""

    def __init__(self, make_stream: Callable[[], NoiseStream], width: int, summed: int) -> None:
        self._make_stream, self._width, self._summed = make_stream, width, summed
        self._blocks: deque[Array] = deque(maxlen=2)
        self._made = 0
        self._size = 1

    def row(self, index: int) -> list[Numbers]:
        """Return a row's numbers, and after them the sum of the column `summed` up to there."""
        if index // self._size < self._made - len(self._blocks):
            # The row is gone, so the stream starts again. Keeping more blocks makes that rare.
            self._blocks, self._made = deque(maxlen=2 * len(self._blocks)), 0
        while index // self._size >= self._made:
            self._make_block()
        return _rows(self._blocks[index // self._size - self._made][index % self._size])

    def _make_block(self) -> None:
        if not self._made:
            self._stream = self._make_stream()
            self._size = _ROWS_PER_BATCH_BLOCK if self._stream.shape else _ROWS_PER_BLOCK
        numbers = self._stream.normals(self._size * self._width)
        numbers = numbers.reshape(self._size, self._width, *self._stream.shape)
        sums = numbers[:, self._summed].cumsum(0) + (self._blocks[-1][-1, -1] if self._made else 0)
        self._blocks.append(np.concatenate([numbers, sums[:, None]], axis=1))
        self._made += 1


def _rows(numbers: Array) -> list[Numbers]:
    return numbers.tolist() if numbers.ndim == 1 else list(numbers)
