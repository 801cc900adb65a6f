"""Seeded noise, with a stream for each vehicle and purpose."""

from collections.abc import Callable
from functools import partial
from random import Random

import numpy as np

from vehicle_sim.arrays import Numbers


class NoiseStream:
    """Each vehicle of a batch draws what it would draw alone."""

    normal: Callable[[], Numbers]
    uniform: Callable[[], Numbers]

    def __init__(self, seed: Numbers, label: str) -> None:
        sources = [Random(f'{each} {label}') for each in np.ravel(seed).tolist()]
        self.normal = _joined(seed, [partial(each.gauss, 0.0, 1.0) for each in sources])
        self.uniform = _joined(seed, [each.random for each in sources])


def _joined(seed: Numbers, draws: list[Callable[[], float]]) -> Callable[[], Numbers]:
    return (lambda: np.array([draw() for draw in draws])) if np.ndim(seed) else draws[0]
