"""Built-in open-loop maneuvers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.equations import or_unlimited
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import Velocity
from vehicle_sim.parameters.declaration import Parameter

# Seconds of driving straight before a step or a lane change.
LEAD_IN = 1.0

# Each takes the times, a frequency and the duration, and gives the steering from -1 to 1.
SHAPES: dict[str, Callable[[Array, float, float], Numbers]] = {
    'step': lambda time, frequency, duration: 1.0 * (time > LEAD_IN - 1e-6),
    'sine': lambda time, frequency, duration: np.sin(math.tau * frequency * time),
    'sweep': lambda time, frequency, duration: np.sin(math.pi * frequency * time**2 / duration),
    'circle': lambda time, frequency, duration: np.ones_like(time),
    'lane_change': lambda time, frequency, duration: np.sin(
        math.tau * np.clip(frequency * (time - LEAD_IN), 0, 1)
    ),
}
_FREQUENCIES = {'sweep': 2.0, 'lane_change': 0.4}
_AMPLITUDES = {'steering_angle': math.radians(2), 'yaw_rate': 0.5}
_SPEED = Parameter(0.0, '', 'm/s', -200, 200)
_AMPLITUDE = Parameter(0.0, '', '', -1000, 1000)
_FREQUENCY = Parameter(0.0, '', 'Hz', 0.0001, 1000, batch=False)


def turning_command(model: Model) -> str:
    """Return the command that a maneuver's amplitude is of."""
    return next(name for name in _AMPLITUDES if model.has_actuator(name))


@dataclass(frozen=True, eq=False)
class Maneuver:
    """A steering pattern at a constant speed, at which the vehicle also starts.

    What is left out suits the vehicle's size. The speed and the amplitude may be arrays, with a
    value for each vehicle of a batch.

    Attributes:
        name: `step`, `sine`, `sweep`, `circle` or `lane_change`.
        speed: In m/s.
        amplitude: A steering angle in rad, or a robot's yaw rate in rad/s.
        frequency: In Hz. A sweep ends at it.
    """

    name: str
    speed: Numbers = None
    amplitude: Numbers = None
    frequency: float | None = None

    def __post_init__(self) -> None:
        if self._shape not in SHAPES:
            raise UserError(f'maneuver is {self.name!r}; it must be one of {", ".join(SHAPES)}')

    @property
    def _shape(self) -> str:
        return self.name.lower().replace('-', '_').replace(' ', '_')

    def speed_for(self, model: Model) -> Numbers:
        """Return the speed in m/s, or a typical one for this vehicle if none is given."""
        if self.speed is not None:
            return _SPEED.convert('speed', self.speed)
        # At equal steering, this gives vehicles of any size the same lateral acceleration.
        by_size = 9 * np.sqrt(np.mean(model.config.vehicle.wheelbase))
        typical = by_size if turning_command(model) == 'steering_angle' else 0.5
        top = np.asarray(or_unlimited(model.config.drive.max_speed))
        return float(np.min(top, initial=typical))

    def amplitude_for(self, model: Model) -> Numbers:
        """Return the amplitude, or a typical one for this vehicle if none is given."""
        if self.amplitude is not None:
            return _AMPLITUDE.convert('amplitude', self.amplitude)
        return _AMPLITUDES[turning_command(model)]

    def duration_for(self, model: Model) -> float:
        """Return the seconds that it lasts by default."""
        if self._shape != 'circle':
            return 10.0
        yaw_rate = np.abs(self.amplitude_for(model))
        if turning_command(model) == 'steering_angle':
            rolling = model.rim_speeds(Velocity(self.speed_for(model)))
            yaw_rate = abs(model.rolling_velocity(rolling, yaw_rate).yaw_rate)
        # Two laps without slip, so that an understeering car closes its circle too.
        return math.ceil(2 * math.tau / max(np.min(yaw_rate), 0.02))

    def commands(self, model: Model, time: Array) -> dict[str, Numbers]:
        """Return the columns of commands at these times, as `simulate` takes them."""
        frequency = (
            _FREQUENCIES.get(self._shape, 0.2) if self.frequency is None else self.frequency
        )
        frequency, rate = _FREQUENCY.convert('frequency', frequency), model.config.rate
        if self._shape not in ('step', 'circle') and frequency >= rate / 2:
            raise UserError(
                f'frequency is {frequency:g} Hz; it must be under half of rate, {rate:g} Hz'
            )
        shape = SHAPES[self._shape](time, frequency, time[-1] or 1)
        return {
            'time': time,
            'speed': np.expand_dims(self.speed_for(model), -1),
            turning_command(model): np.multiply.outer(self.amplitude_for(model), shape),
        }
