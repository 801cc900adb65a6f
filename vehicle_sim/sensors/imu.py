"""A gyro and an accelerometer, each with white noise and a bias that is drawn once."""

from operator import add, mul
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import where
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.models.links import Link, Triple
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config, ImuSettings
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.sensors.noise import NoiseTable
from vehicle_sim.vehicle.kernels import Kernels

# The gyro has three axes, and then the accelerometer. This one is the yaw rate.
_AXES, _YAW_AXIS = 6, 2


class ImuReading(NamedTuple):
    """In the IMU's frame. Acceleration is specific force, and yaw is the gyro's integral."""

    angular_velocity: Triple
    acceleration: Triple
    yaw: Numbers
    yaw_variance: Numbers
    gyro_variance: Numbers
    accelerometer_variance: Numbers


class _Errors(NamedTuple):
    axes: tuple[Numbers, ...] = (0.0,) * _AXES
    yaw: Numbers = 0.0
    # The yaw's variance from white noise, and its standard deviation from the bias.
    yaw_walk: Numbers = 0.0
    yaw_drift: Numbers = 0.0


_NO_ERRORS = _Errors()


class _Deviations(NamedTuple):
    """The standard deviations of each axis."""

    white: tuple[Numbers, ...]
    bias: tuple[Numbers, ...]


class _Interval(NamedTuple):
    """The steps since the last sample, with the sums of their accelerations and contacts."""

    steps: int = 0
    ax: Numbers = 0.0
    ay: Numbers = 0.0
    yaw_rate_change: Numbers = 0.0
    contacts: Numbers = 0.0


_NO_STEPS = _Interval()


class _NoisePeriod:
    """The errors from the step `start` on, until the parameters change."""

    def __init__(
        self, imu: 'Imu', sizes: _Deviations, start: int, earlier: '_NoisePeriod | None'
    ) -> None:
        self._sizes, self._start, self._step_time = sizes, start, imu.config.period
        self._table: NoiseTable = (
            earlier._table if earlier else NoiseTable(imu.stream, _AXES, summed=_YAW_AXIS)
        )
        # The table's first row belongs to the step `_origin`, and gives the biases.
        self._origin: int = earlier._origin if earlier else start
        self._bias_draws: list[Numbers] = earlier._bias_draws if earlier else self._table.row(0)
        self._biases = tuple(map(mul, sizes.bias, self._bias_draws))
        self._first: _Errors = earlier.errors_at(start) if earlier else _Errors(self._biases)
        # Of the gyro, and of the accelerometer.
        self.variances = [sizes.white[axis] ** 2 + sizes.bias[axis] ** 2 for axis in (0, -1)]
        self._sum_at_start = self._table.row(start - self._origin)[-1]

    def errors_at(self, step: int) -> _Errors:
        first, steps, step_time = self._first, step - self._start, self._step_time
        if not steps:
            return first
        draws, (white, bias) = self._table.row(step - self._origin), self._sizes
        summed_draws = draws[-1] - self._sum_at_start
        turned = self._biases[_YAW_AXIS] * steps + white[_YAW_AXIS] * summed_draws
        return _Errors(
            tuple(map(add, self._biases, map(mul, white, draws))),
            first.yaw + turned * step_time,
            first.yaw_walk + (white[_YAW_AXIS] * step_time) ** 2 * steps,
            first.yaw_drift + bias[_YAW_AXIS] * step_time * steps,
        )


class Imu(Sensor):
    """Its errors follow from the step's number, so at full rate it does nothing until it is read.

    At a lower rate its memory is an _Interval, so that a crash between two samples is not lost.
    """

    settings: ImuSettings

    @classmethod
    def fitted_to(cls, config: Config) -> dict[str, str]:
        """Every vehicle has one."""
        return {'imu': 'imu'}

    def configure(self, config: Config, kernels: Kernels) -> None:
        """Take the parameters, and with them its place beside the center of gravity."""
        super().configure(config, kernels)
        self._step_time = config.period
        self._lever = config.imu.x - kernels.model.cg_ahead, config.imu.y

    @property
    def link(self) -> Link:
        """Where it is mounted."""
        imu, height = self.settings, self.config.frames.base_height
        return Link(imu.frame, (imu.x, imu.y, imu.z + height), tf_parameter='imu_tf')

    @property
    def is_passive(self) -> bool:
        """Whether it needs no updates, which noise does not change."""
        return self.is_immediate

    def start(self, state: State) -> None:
        """Draw the biases again."""
        self._noise: _NoisePeriod | None = None
        self.memory = _NO_STEPS if self._samples_per_step < 1 else None
        self.reconfigured(0, state)

    def reconfigured(self, step: int, state: State) -> None:
        """Go on with the present amounts of noise."""
        noise = self.config.noise
        sizes = _Deviations(
            (noise.gyro,) * 3 + (noise.accelerometer,) * 3,
            (noise.gyro_bias,) * 3 + (noise.accelerometer_bias,) * 3,
        )
        if self._noise or any(map(np.count_nonzero, sizes.white + sizes.bias)):
            self._noise = _NoisePeriod(self, sizes, step, self._noise)

    def advance(self, before: State, state: State) -> tuple[Numbers, ...]:
        """Add a step to the interval."""
        steps, ax, ay, change, contacts = self.memory
        change = change + state.yaw_rate - before.yaw_rate
        return steps + 1, ax + state.ax, ay + state.ay, change, contacts + state.collided

    def snapshot(self) -> tuple[_NoisePeriod | None, tuple[Numbers, ...] | None]:
        """Return the noise and the interval that ends now, and start the next interval."""
        interval = self.memory
        self.memory = interval and _NO_STEPS
        return self._noise, interval

    def read(self, sample: Sample) -> ImuReading:
        """Return what the sensor feels where it is mounted, with its errors."""
        state, (noise, interval) = sample.state, sample.memory
        errors = noise.errors_at(sample.step) if noise else _NO_ERRORS
        wx, wy, wz, ax_error, ay_error, az_error = errors.axes
        ax, ay, yaw_rate_change = state.ax, state.ay, state.yaw_rate - sample.before.yaw_rate
        if interval and (self.kernels.is_batch or interval[-1]):
            # A crash takes one step, so only the interval's mean adds up to the lost speed.
            steps, *sums, contacts = interval
            ax, ay, yaw_rate_change = (
                where(contacts > 0, total / max(steps, 1), present)
                for total, present in zip(sums, (ax, ay, yaw_rate_change), strict=True)
            )
        # Away from the center of gravity, turning accelerates the sensor too.
        ahead, left = self._lever
        yaw_acceleration = yaw_rate_change / self._step_time
        centripetal = state.yaw_rate * state.yaw_rate
        return ImuReading(
            (wx, wy, state.yaw_rate + wz),
            (
                ax - yaw_acceleration * left - centripetal * ahead + ax_error,
                ay + yaw_acceleration * ahead - centripetal * left + ay_error,
                GRAVITY + az_error,
            ),
            state.yaw + errors.yaw,
            errors.yaw_walk + errors.yaw_drift**2,
            *(noise.variances if noise else (0.0, 0.0)),
        )
