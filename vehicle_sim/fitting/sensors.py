"""What is wrong with a log's sensors. It is fitted with the vehicle, and then taken off.

Lags count from the yaw rate. A name is a channel and an error of it, such as `vy.lag`.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.fitting.stretches import (
    FED,
    POSED,
    SIDEWAYS,
    STANDSTILL,
    Stretch,
    joined,
    speed_column,
)
from vehicle_sim.fitting.unknowns import CLEAR_GAIN, Unknown
from vehicle_sim.logs.channels import CHANNELS, POSE

# In standard deviations, and in seconds: what it takes for an error to be named. A long lag is
# named however uncertain it is.
SIGNIFICANT = 2
SHORTEST_LAG, LONG_LAG = 0.015, 0.05
# In seconds.
MAX_LAG = 1.0
MIN_REST = 1.0

# How far off each sensor usually is, in SI units. That of vy is the angle by which it is askew.
_OFFSETS = {'steering_angle': 0.01, 'yaw_rate': 0.005, 'ay': 0.3, 'vy': 0.01, 'slip_angle': 0.01}
_USUAL_LAG = 0.2
STEERING_SCALE = Unknown('steering_angle.scale', 1.0, 0.2, 5.0, spread=0.15, tolerance=0)
GYRO_FILTER = Unknown('yaw_rate.filter', 0, 0, MAX_LAG, _USUAL_LAG, tolerance=math.inf, seed=0.1)


def sensor_unknowns(
    stretches: list[Stretch], channels: list[str], wheelbase: float, located: bool
) -> list[Unknown]:
    """The yaw rate is the first channel. `located` says that vy's place is known."""
    sizes = {f'{name}.offset': _OFFSETS[name] for name in channels if name in _OFFSETS}
    if 'vy' in channels and not located:
        sizes['vy.arm'] = wheelbase
    unknowns = [
        Unknown(n, 0, -30 * size, 30 * size, size, tolerance=math.inf) for n, size in sizes.items()
    ]
    at_rest = np.abs(joined(stretches, speed_column(stretches[0].columns))) < STANDSTILL
    if at_rest.sum() * stretches[0].period > MIN_REST:
        # Standing still shows a gyro's offset, which banked bends would otherwise pass for.
        reading = float(np.median(joined(stretches, 'yaw_rate')[at_rest]))
        unknowns[0] = replace(unknowns[0], start=reading, spread=0.1)
    return unknowns + [lag(name) for name in channels if name != 'yaw_rate']


def lag(channel: str) -> Unknown:
    found = Unknown(f'{channel}.lag', 0, -MAX_LAG, MAX_LAG, _USUAL_LAG, tolerance=math.inf)
    # The speed's would otherwise stand in for what the model lacks under braking.
    return replace(
        found, scatter=float(channel == 'steering_angle'), must_gain=CLEAR_GAIN * (channel == 'vx')
    )


def bias(
    channel: str, errors: Mapping[str, Numbers], speed: Numbers, yaw_rate: Numbers
) -> Numbers:
    """By how much a channel reads too high."""
    offset = errors.get(f'{channel}.offset', 0.0)
    return offset * speed + errors.get('vy.arm', 0.0) * yaw_rate if channel == 'vy' else offset


def filtered(values: Array, rows: float) -> Array:
    """Through a first-order lag of so many rows along the last axis, from a steady state."""
    if not rows:
        return values
    # Tustin's form, which has the right phase also for a lag of less than a row.
    steady, outputs = values.T[0], []
    for before, value in pairwise([steady, *values.T]):
        steady = steady + ((before + value) / 2 - steady) / (0.5 + rows)
        outputs.append(steady)
    return np.array(outputs).T


def shifted(values: Array, rows: float) -> Array:
    """The values so many rows later along the last axis, on a Catmull-Rom spline."""
    if not rows:
        return values
    whole, t = divmod(rows, 1)
    weights = (-t * (1 - t) ** 2, 2 - t * t * (5 - 3 * t), t + t * t * (4 - 3 * t), t**3 - t * t)
    index = np.arange(values.shape[-1]) + int(whole) - 1
    return np.stack([values.take(index + k, -1, mode='clip') for k in range(4)], -1) @ weights / 2


@dataclass
class SensorErrors:
    values: dict[str, float] = field(default_factory=dict)
    deviations: dict[str, float] = field(default_factory=dict)

    @property
    def earliest(self) -> float:
        """The lag of the channel that shows the motion first, and so is closest to the truth."""
        lags = (self.values[f'{name}.lag'] for name in FED if self._shows(f'{name}.lag'))
        return min([0.0, *lags])

    def taken_off(self, stretch: Stretch) -> Stretch:
        columns, earliest = dict(stretch.columns), self.earliest
        speed, yaw_rate = columns[speed_column(columns)], columns['yaw_rate']
        for name in columns.keys() & {'yaw_rate', *SIDEWAYS, *FED}:
            seconds = self.values.get(f'{name}.lag', 0.0) - earliest
            shifts = {name: seconds}
            if name in FED:
                # An actuator is fitted to this channel, so a guess must not move it.
                shown = seconds * self._shows(f'{name}.lag', earliest)
                shifts = {FED[name]: seconds, name: shown, POSED.get(name, name): shown}
            for column in shifts.keys() & columns.keys():
                reading = shifted(columns[column], shifts[column] / stretch.period)
                if time_constant := self.values.get(f'{name}.filter'):
                    reading = reading + time_constant * np.gradient(reading, stretch.period)
                if column not in FED or self._shows(f'{name}.offset'):
                    reading = reading - bias(name, self.values, speed, yaw_rate)
                columns[column] = reading * self.values.get(f'{name}.scale', 1.0)
        if columns.keys() >= {'vy', *POSE}:
            # What measures the sideways speed is taken to measure the pose too.
            rows = (self.values.get('vy.lag', 0.0) - earliest) / stretch.period
            x, y, yaw = (shifted(columns[name], rows) for name in POSE)
            yaw, arm = yaw + self.values.get('vy.offset', 0.0), self.values.get('vy.arm', 0.0)
            columns.update(x=x - arm * np.cos(yaw), y=y - arm * np.sin(yaw), yaw=yaw)
        return replace(stretch, columns=columns)

    def notes(self) -> Iterator[str]:
        for name in self.values:
            channel, _, kind = name.partition('.')
            value, unit = self.values[name], 'rad' if channel == 'vy' else CHANNELS[channel].unit
            is_long = kind in ('lag', 'filter') and abs(value) > LONG_LAG
            if not (is_long or self._shows(name)):
                continue
            amount = f'{abs(value):.3f} ± {self.deviations[name]:.3f} s'
            if kind == 'lag':
                yield f'{channel} {"lags" if value > 0 else "leads"} yaw_rate by {amount}'
            elif kind == 'filter':
                yield f'{channel} is filtered with a time constant of {amount}'
            elif kind == 'offset':
                yield f'{channel} reads {value:+.2g} {unit} off zero'

    def _shows(self, name: str, origin: float = 0.0) -> bool:
        least = SHORTEST_LAG if name.endswith(('lag', 'filter')) else 0.0
        least = max(least, SIGNIFICANT * self.deviations.get(name, math.inf))
        return abs(self.values.get(name, 0.0) - origin) > least
