"""One channel of a log with its own stamps, and how it is cleaned and resampled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from vehicle_sim.arrays import Array

# A measurement is interpolated across this many seconds, or across five of its usual intervals.
LONGEST_BRIDGE = 0.25
# A channel with fewer samples counts as missing.
MIN_SAMPLES = 10
# A spike leaps by this many times the noise, and also by this share of the channel's range.
SPIKE_OVER_NOISE = 8
SPIKE_SHARE_OF_RANGE = 0.15
# In seconds: how much two channels are smoothed before they are compared, and the lags tried.
COMPARISON_SMOOTHING = 0.1
COMPARISON_LAGS = (0.0, 0.2, 0.4, 0.7, 1.0)
# In seconds: how much a rate is smoothed.
RATE_SMOOTHING = 0.05
# A lag can make the right sign look wrong, so a negative match must be this many times stronger.
CLEARLY_OPPOSITE = 1.25


@dataclass(frozen=True, eq=False)
class Signal:
    """One channel of a log.

    Attributes:
        time: Rising times in seconds.
        values: Finite values in SI units.
        origin: The file or topic and the column, to tell the user where it is from.
        unit: The unit that the log or the user stated, if any. It is already converted.
        factor: The user's factor, which is already applied.
        offset: The user's offset, which is already applied.
        lifetime: For how many seconds a command holds.
    """

    time: Array
    values: Array
    origin: str
    unit: str = ''
    factor: float = 1.0
    offset: float = 0.0
    lifetime: float = np.inf

    @cached_property
    def interval(self) -> float:
        """The usual time between samples, in seconds."""
        return float(np.median(np.diff(self.time)))

    @property
    def longest_bridge(self) -> float:
        """The longest time between samples that is not a gap, in seconds."""
        return max(LONGEST_BRIDGE, 5 * self.interval)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of white noise, without what steps and spikes would add."""
        # The second differences of white noise have six times its variance. Leaving out the
        # largest tenth of them leaves about 3.4 times.
        bends = np.sort(np.diff(self.values, 2) ** 2)
        return float(np.sqrt(bends[: len(bends) * 9 // 10 + 1].sum() / len(self.values) / 3.4))

    def scaled(self, factor: float | Array) -> 'Signal':
        """Return it with its values multiplied."""
        return replace(self, values=self.values * factor)

    def at(self, time: Array) -> Array:
        """Return it interpolated at these times, with NaN in gaps and beyond the ends."""
        slack = self.interval / 100
        after = np.searchsorted(self.time, time - slack).clip(0, len(self.time) - 1)
        bridged = self.time[after] - self.time[np.maximum(after - 1, 0)] <= self.longest_bridge
        inside = (time > self.time[0]) & (time < self.time[-1]) & bridged
        known = inside | (np.abs(self.time[after] - time) <= slack)
        return np.where(known, np.interp(time, self.time, self.values), np.nan)

    def held(self, time: Array, period: float) -> Array:
        """Return it as a command that holds until the next, with NaN where there is none.

        Each value is the mean over the `period` that ends at that time, so no timing is lost.
        """
        latest = np.searchsorted(self.time, time + period / 100, 'right') - 1
        edges = np.append(self.time, max(self.time[-1], time[-1]) + period)
        integral = np.append(0.0, np.cumsum(self.values * np.diff(edges)))
        begin = np.maximum(time - period, edges[0])
        end = np.maximum(time, begin + period / 100)
        area = np.interp(end, edges, integral) - np.interp(begin, edges, integral)
        known = (latest >= 0) & (time - self.time[latest] <= self.lifetime)
        # Rounding keeps a command of zero at zero, which the actuators treat apart.
        return np.where(known, (area / (end - begin)).round(7), np.nan)

    def without_spikes(self) -> 'Signal':
        """Return it without the one or two samples that leap away and back. Steps stay."""
        low, high = np.percentile(self.values, [2, 98])
        usual = median_filter(self.values, 5, mode='mirror')
        padded = np.pad(usual, 2, mode='edge')
        trend = np.abs(padded[4:] - padded[:-4])
        leap = max(SPIKE_OVER_NOISE * self.noise, SPIKE_SHARE_OF_RANGE * (high - low), 1e-6)
        keep = np.abs(self.values - usual) <= np.maximum(leap, 2 * trend)
        return replace(self, time=self.time[keep], values=self.values[keep])

    def rate(self) -> 'Signal':
        """Return its smoothed derivative, midway between its samples and not across gaps."""
        keep, rows = np.diff(self.time) <= self.longest_bridge, RATE_SMOOTHING / self.interval
        rise, run = (smoothed(np.diff(each)[keep], rows) for each in (self.values, self.time))
        return replace(self, time=(self.time[1:] + self.time[:-1])[keep] / 2, values=rise / run)

    def unwrapped(self) -> 'Signal':
        """Return an angle without its jumps by a full turn."""
        return replace(self, values=np.unwrap(self.values))


class Relation(NamedTuple):
    """How one channel follows another.

    Attributes:
        correlation: From -1 to 1, at the lag that suits best. Means are not taken off.
        ratio: The effect's RMS over the cause's.
    """

    correlation: float = 0.0
    ratio: float = 1.0


def relation(cause: Array, effect: Array, interval: float) -> Relation:
    """Compare two channels that are sampled every `interval` seconds, where both are finite."""
    known = np.isfinite(cause + effect)
    cause, effect = (
        smoothed(each[known], COMPARISON_SMOOTHING / interval) for each in (cause, effect)
    )
    sizes = rms(cause) * rms(effect)
    if known.sum() < MIN_SAMPLES or not sizes:
        return Relation()
    shifts = [min(round(lag / interval), len(cause) // 2) for lag in COMPARISON_LAGS]
    matches = np.array([np.mean(cause[: len(cause) - k] * effect[k:]) for k in shifts]) / sizes
    best = matches.min() if -matches.min() > CLEARLY_OPPOSITE * matches.max() else matches.max()
    return Relation(float(best), rms(effect) / rms(cause))


def smoothed(values: Array, rows: float) -> Array:
    """Return the values through a Gaussian filter whose standard deviation is `rows` samples."""
    return gaussian_filter1d(values, rows, mode='nearest') if round(rows) else values


def rms(values: Array) -> float:
    """Return the root mean square of the finite values, or 0 if there are none."""
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if known.size else 0.0


def peak(values: Array) -> float:
    """Return the largest magnitude among the finite values, without the top 1% as outliers."""
    known = values[np.isfinite(values)]
    return float(np.percentile(np.abs(known), 99)) if known.size else 0.0
