"""The errors of a log's sensors, which are fitted with the vehicle and then taken off the log.

An error is named by its channel and its kind, as in `vy.lag`. Lags count from the yaw rate.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.fitting.preparation import FED_COLUMNS, SIDEWAYS, Stretch, speed_column
from vehicle_sim.logs.channels import CHANNELS, POSE, POSE_INTEGRALS

# An error is significant if it is this many standard deviations from zero.
SIGNIFICANT = 2
# In seconds. A shorter lag is never reported, and a long one is however uncertain it is.
SHORTEST_LAG = 0.015
LONG_LAG = 0.05


def reading_error(
    channel: str, errors: Mapping[str, Numbers], speed: Numbers, yaw_rate: Numbers
) -> Numbers:
    """Return by how much a channel reads too high, at this speed and yaw rate."""
    offset = errors.get(f'{channel}.offset', 0.0)
    return offset * speed + errors.get('vy.arm', 0.0) * yaw_rate if channel == 'vy' else offset


def low_passed(values: Array, rows: float) -> Array:
    """Return the values through a first-order lag of so many rows along their last axis."""
    if not rows:
        return values
    # Tustin's form, which has the right phase also for a lag of less than a row.
    output, outputs = values.T[0], []
    for before, value in pairwise([output, *values.T]):
        output = output + ((before + value) / 2 - output) / (0.5 + rows)
        outputs.append(output)
    return np.array(outputs).T


def shifted(values: Array, rows: float) -> Array:
    """Return the values so many rows later along their last axis, on a Catmull-Rom spline."""
    if not rows:
        return values
    whole, t = divmod(rows, 1)
    weights = (-t * (1 - t) ** 2, 2 - t * t * (5 - 3 * t), t + t * t * (4 - 3 * t), t**3 - t * t)
    index = np.arange(values.shape[-1]) + int(whole) - 1
    return np.stack([values.take(index + k, -1, mode='clip') for k in range(4)], -1) @ weights / 2


@dataclass
class SensorErrors:
    """The errors that were found, and the standard deviation of each, by name and in SI units."""

    values: dict[str, float] = field(default_factory=dict)
    deviations: dict[str, float] = field(default_factory=dict)

    @property
    def earliest_lag(self) -> float:
        """The lag of the channel that shows the motion first, and so is closest to the truth."""
        names = (f'{channel}.lag' for channel in FED_COLUMNS)
        return min([0.0, *(self.values[name] for name in names if self.is_significant(name))])

    def is_significant(self, name: str, compared_to: float = 0.0) -> bool:
        """Whether the log clearly shows that an error differs from zero, or from that value."""
        least = SHORTEST_LAG if name.endswith(('lag', 'filter')) else 0.0
        least = max(least, SIGNIFICANT * self.deviations.get(name, math.inf))
        return abs(self.values.get(name, 0.0) - compared_to) > least

    def taken_off(self, stretch: Stretch) -> Stretch:
        """Return a stretch as perfect sensors would have logged it."""
        columns, earliest = dict(stretch.columns), self.earliest_lag
        speed, yaw_rate = columns[speed_column(columns)], columns['yaw_rate']
        for channel in columns.keys() & {'yaw_rate', *SIDEWAYS, *FED_COLUMNS}:
            lag = self.values.get(f'{channel}.lag', 0.0) - earliest
            lags = {channel: lag}
            if channel in FED_COLUMNS:
                # An actuator is fitted to this channel, so only a significant error may change it.
                sure_lag = lag if self.is_significant(f'{channel}.lag', earliest) else 0.0
                integral = POSE_INTEGRALS.get(channel, channel)
                lags = {FED_COLUMNS[channel]: lag, channel: sure_lag, integral: sure_lag}
            for column in lags.keys() & columns.keys():
                reading = shifted(columns[column], lags[column] / stretch.period)
                if time_constant := self.values.get(f'{channel}.filter'):
                    reading = reading + time_constant * np.gradient(reading, stretch.period)
                if column not in FED_COLUMNS or self.is_significant(f'{channel}.offset'):
                    reading = reading - reading_error(channel, self.values, speed, yaw_rate)
                columns[column] = reading * self.values.get(f'{channel}.scale', 1.0)
        if columns.keys() >= {'vy', *POSE}:
            # What measures the sideways speed is taken to measure the pose too.
            rows = (self.values.get('vy.lag', 0.0) - earliest) / stretch.period
            x, y, yaw = (shifted(columns[name], rows) for name in POSE)
            yaw, arm = yaw + self.values.get('vy.offset', 0.0), self.values.get('vy.arm', 0.0)
            columns.update(x=x - arm * np.cos(yaw), y=y - arm * np.sin(yaw), yaw=yaw)
        return replace(stretch, columns=columns)

    def notes(self) -> Iterator[str]:
        """Yield each error that is worth reporting, in words."""
        for name, value in self.values.items():
            channel, _, kind = name.partition('.')
            is_long = kind in ('lag', 'filter') and abs(value) > LONG_LAG
            if not (is_long or self.is_significant(name)):
                continue
            seconds = f'{abs(value):.3f} ± {self.deviations[name]:.3f} s'
            if kind == 'lag':
                yield f'{channel} {"lags" if value > 0 else "leads"} yaw_rate by {seconds}'
            elif kind == 'filter':
                yield f'{channel} is filtered with a time constant of {seconds}'
            elif kind == 'offset':
                unit = 'rad' if channel == 'vy' else CHANNELS[channel].unit
                yield f'{channel} reads {value:+.2g} {unit} off zero'
