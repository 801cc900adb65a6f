"""One channel of a log with its own stamps, and how it is cleaned and resampled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from vehicle_sim.arrays import Array

# A measurement is interpolated over this many seconds, or over five of its usual intervals.
LONGEST_BRIDGE = 0.25
MIN_SAMPLES = 10
# A spike leaps by this many times the noise, and by this share of the channel's range.
SPIKE_NOISE, SPIKE_RANGE = 8, 0.15
# In seconds: over how long two channels are smoothed, and the lags at which they are compared.
COMPARED_OVER = 0.1
LAGS = (0.0, 0.2, 0.4, 0.7, 1.0)
# Over how many seconds a rate is smoothed.
RATE_SMOOTHING = 0.05
# A lag can make the right sign look wrong, so a match is negative only if it is this much better.
CLEARLY_OPPOSITE = 1.25


@dataclass(frozen=True, eq=False)
class Signal:
    """Finite values in SI units at rising times. `origin` tells the user where they are from."""

    time: Array
    values: Array
    origin: str
    # The unit that the log or the user gave, if any, and the user's factor. Both are applied.
    unit: str = ''
    factor: float = 1.0
    # Of a command: for how many seconds it holds.
    lifetime: float = np.inf

    @cached_property
    def interval(self) -> float:
        return float(np.median(np.diff(self.time)))

    @property
    def longest_bridge(self) -> float:
        return max(LONGEST_BRIDGE, 5 * self.interval)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of white noise, without what steps and spikes would add."""
        bends = np.sort(np.diff(self.values, 2) ** 2)
        return float(np.sqrt(bends[: len(bends) * 9 // 10 + 1].sum() / len(self.values) / 3.4))

    def scaled(self, factor: float | Array) -> 'Signal':
        return replace(self, values=self.values * factor)

    def at(self, time: Array) -> Array:
        """Interpolated, and NaN in gaps and beyond the ends."""
        slack = self.interval / 100
        after = np.searchsorted(self.time, time - slack).clip(0, len(self.time) - 1)
        bridged = self.time[after] - self.time[np.maximum(after - 1, 0)] <= self.longest_bridge
        inside = (time > self.time[0]) & (time < self.time[-1]) & bridged
        known = inside | (np.abs(self.time[after] - time) <= slack)
        return np.where(known, np.interp(time, self.time, self.values), np.nan)

    def held(self, time: Array, period: float) -> Array:
        """As a command: its mean over the step that ends at each time, so no timing is lost."""
        latest = np.searchsorted(self.time, time + period / 100, 'right') - 1
        edges = np.append(self.time, max(self.time[-1], time[-1]) + period)
        integral = np.append(0.0, np.cumsum(self.values * np.diff(edges)))
        begin = np.maximum(time - period, edges[0])
        end = np.maximum(time, begin + period / 100)
        mean = (np.interp(end, edges, integral) - np.interp(begin, edges, integral)) / (
            end - begin
        )
        known = (latest >= 0) & (time - self.time[latest] <= self.lifetime)
        # Rounding keeps a command of zero at zero, which the actuators treat apart.
        return np.where(known, mean.round(7), np.nan)

    def without_spikes(self) -> 'Signal':
        """Without the one or two samples that leap away and back. Steps stay."""
        low, high = np.percentile(self.values, [2, 98])
        usual = median_filter(self.values, 5, mode='mirror')
        padded = np.pad(usual, 2, mode='edge')
        trend = np.abs(padded[4:] - padded[:-4])
        leap = max(SPIKE_NOISE * self.noise, SPIKE_RANGE * (high - low), 1e-6)
        keep = np.abs(self.values - usual) <= np.maximum(leap, 2 * trend)
        return replace(self, time=self.time[keep], values=self.values[keep])

    def rate(self) -> 'Signal':
        keep, rows = np.diff(self.time) <= self.longest_bridge, RATE_SMOOTHING / self.interval
        rise, run = (smoothed(np.diff(each)[keep], rows) for each in (self.values, self.time))
        return replace(self, time=(self.time[1:] + self.time[:-1])[keep] / 2, values=rise / run)

    def unwrapped(self) -> 'Signal':
        return replace(self, values=np.unwrap(self.values))


class Relation(NamedTuple):
    """How well, at the best lag, and how strongly one channel follows another."""

    correlation: float = 0.0
    # Of their sizes.
    ratio: float = 1.0


def relation(cause: Array, effect: Array, interval: float) -> Relation:
    known = np.isfinite(cause + effect)
    cause, effect = (smoothed(each[known], COMPARED_OVER / interval) for each in (cause, effect))
    sizes = rms(cause) * rms(effect)
    if known.sum() < MIN_SAMPLES or not sizes:
        return Relation()
    shifts = [min(round(lag / interval), len(cause) // 2) for lag in LAGS]
    matches = np.array([np.mean(cause[: len(cause) - k] * effect[k:]) for k in shifts]) / sizes
    best = matches.min() if -matches.min() > CLEARLY_OPPOSITE * matches.max() else matches.max()
    return Relation(float(best), rms(effect) / rms(cause))


def smoothed(values: Array, rows: float) -> Array:
    return gaussian_filter1d(values, rows, mode='nearest') if round(rows) else values


def rms(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if known.size else 0.0


def peak(values: Array) -> float:
    """The largest size, but for outliers."""
    known = values[np.isfinite(values)]
    return float(np.percentile(np.abs(known), 99)) if known.size else 0.0
