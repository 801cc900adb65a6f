"""One channel of a log with its own stamps, and how it is cleaned and resampled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import convolve1d, gaussian_filter1d, median_filter

from vehicle_sim.arrays import Array

# A measurement is interpolated over this many seconds, or over five of its usual intervals.
LONGEST_BRIDGE = 0.25
# In m/s²: what noise in a measured speed may ask of the tires.
ACCELERATION_NOISE = 0.1
# Over how many neighboring frequencies power is averaged.
SPECTRUM_BINS = 31


@dataclass(frozen=True, eq=False)
class Signal:
    """Finite values in SI units at rising times. `origin` tells the user where they are from."""

    time: Array
    values: Array
    origin: str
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

    def scaled(self, factor: float) -> 'Signal':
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
        leap = np.maximum(max(8 * self.noise, 0.15 * (high - low), 1e-6), 2 * trend)
        keep = np.abs(self.values - usual) <= leap
        return replace(self, time=self.time[keep], values=self.values[keep])

    def rate(self) -> 'Signal':
        slopes = np.diff(self.values) / np.diff(self.time)
        keep = np.diff(self.time) <= self.longest_bridge
        middles = (self.time[1:] + self.time[:-1]) / 2
        return Signal(middles[keep], slopes[keep], f'the rate of {self.origin}')


def smooth_speed(speed: Array, source: Signal, period: float) -> Array:
    """Just smooth enough that following it does not use up the tires' grip."""
    ratio = source.noise / source.interval / ACCELERATION_NOISE
    seconds = min((0.14 * ratio**2) ** (1 / 3) * source.interval, 0.3)
    return smoothed(speed, seconds / period)


def noise_in(values: Array, source: Signal, period: float) -> Array:
    """What a Wiener filter takes out: the frequencies at which there is little but white noise.

    Noise in an input would pass for steering that the vehicle ignores, and so for inertia.
    """
    spectrum = dct(values, norm='ortho')
    power = convolve1d(spectrum**2, np.full(SPECTRUM_BINS, 1 / SPECTRUM_BINS))
    floor = source.noise**2 * max(source.interval / period, 1)
    return idct(spectrum * np.minimum(floor / (power + 1e-300), 1), norm='ortho')


def smoothed(values: Array, rows: float) -> Array:
    return gaussian_filter1d(values, rows, mode='nearest') if rows > 0.5 else values


def rms(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if known.size else 0.0


def peak(values: Array) -> float:
    """The largest size, but for outliers."""
    known = values[np.isfinite(values)]
    return float(np.percentile(np.abs(known), 99)) if known.size else 0.0
