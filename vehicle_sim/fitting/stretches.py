"""Logs resampled to the simulator's steps, and cut at gaps."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import convolve1d

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.logs.channels import COMMANDS, POSE, POSE_INTEGRALS
from vehicle_sim.logs.reader import Log
from vehicle_sim.logs.signals import Signal, peak, smoothed

MAX_STEPS = 1_000_000
# In Hz: the rate of the steps, unless a log is evenly sampled within this range.
USUAL_RATE = 100.0
SLOWEST_RATE, FASTEST_RATE = 19, 201
# The share of a log's intervals that must be equal for it to count as evenly sampled.
MOSTLY = 0.9
# Seconds of driving in a log, and in a piece between gaps.
MIN_DRIVING = 4.0
MIN_STRETCH = 1.0
HELD_BACK = 0.25
# In m/s, as a share of the top speed, and in rad/s.
STANDSTILL = 0.02
CRAWLING = 0.03
TURNING = 0.1
# In seconds. A recorder can find a new publisher this much sooner than the vehicle does.
DISCOVERY = 0.3
# In m/s²: what noise in a measured speed may ask of the tires.
ACCELERATION_NOISE = 0.1
# Over how many neighboring frequencies power is averaged.
SPECTRUM_BINS = 31
# A gap in these leaves the rest of the log usable.
SIDEWAYS = ('vy', 'slip_angle', 'ay')
# Measured inputs, and the columns that hold them cleaned of noise, to feed a model with.
FED = {'vx': 'fed_speed', 'steering_angle': 'fed_steering'}
# For a rate that is taken from a pose: the column of which it is the rate.
POSED = POSE_INTEGRALS
_OPTIONAL = frozenset({*SIDEWAYS, *POSE, POSED['vy']})


@dataclass(frozen=True, eq=False)
class Stretch:
    """Rows `start` to `stop` of unbroken columns. Earlier rows give the commands' history.

    As in a Run, a row's commands are those of the step that ended there.
    """

    columns: dict[str, Array]
    period: float
    start: int
    stop: int
    log: Log

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, name: str) -> Array:
        return self.columns[name][self.start : self.stop]

    def changed(self, name: str, values: Array) -> 'Stretch':
        return replace(self, columns={**self.columns, name: values})

    def without(self, name: str) -> 'Stretch':
        return replace(self, columns={n: v for n, v in self.columns.items() if n != name})

    def thinned(self, factor: int) -> 'Stretch':
        """With steps `factor` times as long."""
        columns = {name: values[::factor] for name, values in self.columns.items()}
        for name in columns.keys() & COMMANDS:
            later = self.columns[name][1 : (len(columns[name]) - 1) * factor + 1]
            columns[name] = np.append(columns[name][0], later.reshape(-1, factor).mean(axis=1))
        if factor > 1 and 'steering_jumps' in columns:
            columns['steering_jumps'] = 0 * columns['steering_jumps']
        start, stop = self.start // factor, self.stop // factor
        return Stretch(columns, self.period * factor, start, stop, self.log)


def step_rate(logs: list[Log]) -> float:
    """That of evenly sampled logs, which then need no resampling, unless it is extreme."""
    intervals = np.concatenate([np.diff(log.signals['yaw_rate'].time) for log in logs])
    usual = float(np.median(intervals))
    even = np.mean(np.abs(intervals - usual) < usual / 100) > MOSTLY
    return round(1 / usual, 1) if even and SLOWEST_RATE < 1 / usual < FASTEST_RATE else USUAL_RATE


def check_size(logs: list[Log], period: float) -> None:
    signals = [log.signals['yaw_rate'] for log in logs]
    seconds = sum(np.diff(each.time).clip(max=each.longest_bridge).sum() for each in signals)
    if seconds / period > MAX_STEPS:
        raise UserError(
            f'{seconds:,.0f} s of log at {1 / period:g} Hz is {seconds / period:,.0f} steps; the '
            f'limit is {MAX_STEPS:,}, so use a part of it'
        )


def stretches_of(log: Log, period: float) -> list[Stretch]:
    clock = log.signals['yaw_rate']
    breaks = np.flatnonzero(np.diff(clock.time) > clock.longest_bridge) + 1
    pieces = [
        part[0] + np.arange(math.floor((part[-1] - part[0]) / period + 0.01) + 1) * period
        for part in np.split(clock.time, breaks)
    ]
    # The row after each piece lies in a gap, and so parts it from the next.
    time = np.concatenate([np.append(piece, piece[-1] + period) for piece in pieces])
    columns = {
        name: signal.held(time, period) if name in COMMANDS else signal.at(time)
        for name, signal in log.signals.items()
    }
    known = np.isfinite(sum(columns[name] for name in columns if name not in _OPTIONAL))
    if not known.any():
        spans = (f'{s.origin} {s.time[0]:.1f} to {s.time[-1]:.1f}' for s in log.signals.values())
        raise UserError(f'{log.name}: its channels share no time: {", ".join(spans):.400}')
    columns['time'] = time - clock.time[0]
    edges = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
    stretches = [
        _stretch(log, {name: values[start:stop] for name, values in columns.items()}, period)
        for start, stop in edges
        if (stop - start) * period >= MIN_STRETCH
    ]
    if stretches:
        stretches[0] = replace(stretches[0], start=round(DISCOVERY * log.is_bag / period))
    if len(stretches) > 1:
        log.note(f'gaps cut it into {len(stretches)} stretches')
    driving = sum(moving(stretch).sum() for stretch in stretches) * period
    if driving < MIN_DRIVING:
        gappy = max(log.signals.keys() - _OPTIONAL, key=lambda n: np.isnan(columns[n]).sum())
        cause = f'; {log.signals[gappy].origin} has gaps' if len(edges) > 1 else ''
        raise UserError(
            f'{log.name} is too short: it has {driving:.1f} s of unbroken driving, '
            f'and needs {MIN_DRIVING:g} s{cause}'
        )
    return stretches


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


def speed_column(columns: Container[str]) -> str:
    """Where a resampled log has its speed: the measured one if there is any."""
    return 'fed_speed' if 'fed_speed' in columns else 'speed_command'


def moving(stretch: Stretch) -> Any:
    speed = stretch[speed_column(stretch.columns)]
    rolling = np.abs(speed) > max(STANDSTILL, CRAWLING * peak(speed))
    return rolling | (np.abs(stretch['yaw_rate']) > TURNING)


def hold_back(stretches: list[Stretch]) -> tuple[list[Stretch], list[Stretch]]:
    """One log's stretches to fit, and the last quarter of its driving to validate with."""
    driven = np.cumsum(np.concatenate([moving(stretch) for stretch in stretches]))
    left = int(np.searchsorted(driven, (1 - HELD_BACK) * driven[-1]))
    fitted, held = [], []
    for stretch in stretches:
        cut = stretch.start + min(max(left, 0), len(stretch))
        fitted.append(replace(stretch, stop=cut))
        held.append(replace(stretch, start=cut))
        left -= len(stretch)
    shortest = MIN_STRETCH / 2 / stretches[0].period
    return [s for s in fitted if len(s) > shortest], [s for s in held if len(s) > shortest]


def joined(stretches: list[Stretch], name: str) -> Array:
    return np.concatenate([stretch[name] for stretch in stretches])


def _stretch(log: Log, columns: dict[str, Array], period: float) -> Stretch:
    if 'vx' in columns:
        columns['fed_speed'] = smooth_speed(columns['vx'], log.signals['vx'], period)
    if 'steering_angle' in columns:
        angle, source = columns['steering_angle'], log.signals['steering_angle']
        columns['fed_steering'] = angle - noise_in(angle, source, period)
        # Real wheels move evenly between samples. A simulator's ideal steering jumps.
        moves = np.diff(columns['fed_steering'])
        jumps = moves[1:] @ moves[:-1] < moves @ moves / 2
        columns['steering_jumps'] = np.full(len(angle), float(jumps))
    return Stretch(columns, period, 0, len(columns['time']), log)
