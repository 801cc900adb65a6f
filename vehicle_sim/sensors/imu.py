"""A gyro and an accelerometer, each with white noise and a bias that is drawn once."""

from operator import add, mul
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.models.links import Link, Triple
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.sensors.noise import NoiseTable
from vehicle_sim.vehicle.kernels import Kernels

# Which of the six axes is the yaw rate.
_YAW = 2


class ImuReading(NamedTuple):
    """In imu_link. Acceleration is specific force, and yaw is the gyro's integral."""

    angular_velocity: Triple
    acceleration: Triple
    yaw: Numbers
    yaw_variance: Numbers
    gyro_variance: Numbers
    accelerometer_variance: Numbers


class _Errors(NamedTuple):
    # Of the gyro's three axes, then of the accelerometer's.
    axes: tuple[Numbers, ...] = (0.0,) * 6
    yaw: Numbers = 0.0
    # The yaw's variance from white noise, and its deviation from the bias.
    yaw_walk: Numbers = 0.0
    yaw_drift: Numbers = 0.0


class _Sizes(NamedTuple):
    """Standard deviations for each axis."""

    white: tuple[Numbers, ...]
    bias: tuple[Numbers, ...]


class _Stage:
    """The errors from the step `start` on, until the parameters change."""

    def __init__(self, imu: 'Imu', sizes: _Sizes, start: int, earlier: '_Stage | None') -> None:
        self._sizes, self._start, self._period = sizes, start, imu.config.period
        # The table's first row belongs to the step `_origin`, and gives the biases.
        self._table: NoiseTable = earlier._table if earlier else NoiseTable(imu.stream, 6, _YAW)
        self._origin: int = earlier._origin if earlier else start
        self._bias_draws: list[Numbers] = earlier._bias_draws if earlier else self._table.row(0)
        self._biases = tuple(map(mul, sizes.bias, self._bias_draws))
        self._first: _Errors = earlier.errors_at(start) if earlier else _Errors(self._biases)
        # Of the gyro, and of the accelerometer.
        self.variances = [sizes.white[axis] ** 2 + sizes.bias[axis] ** 2 for axis in (0, -1)]
        self._sum_at_start = self._table.row(start - self._origin)[-1]

    def errors_at(self, step: int) -> _Errors:
        first, steps, period = self._first, step - self._start, self._period
        if not steps:
            return first
        draws, (white, bias) = self._table.row(step - self._origin), self._sizes
        turned = self._biases[_YAW] * steps + white[_YAW] * (draws[-1] - self._sum_at_start)
        return _Errors(
            tuple(map(add, self._biases, map(mul, white, draws))),
            first.yaw + turned * period,
            first.yaw_walk + (white[_YAW] * period) ** 2 * steps,
            first.yaw_drift + bias[_YAW] * period * steps,
        )


class Imu(Sensor):
    """Its errors follow from the step's number, so it does nothing until it is read."""

    name = 'imu'

    def configure(self, config: Config, kernels: Kernels) -> None:
        super().configure(config, kernels)
        self._period = config.period
        self._lever = config.imu.x - kernels.model.cg_ahead, config.imu.y

    @property
    def link(self) -> Link:
        imu, height = self.config.imu, self.config.frames.base_height
        return Link('imu_link', (imu.x, imu.y, imu.z + height), switch='imu_tf')

    @property
    def is_passive(self) -> bool:
        return self.is_immediate

    def start(self, state: State) -> None:
        self._stage: _Stage | None = None
        self.reconfigured(0, state)

    def reconfigured(self, step: int, state: State) -> None:
        noise = self.config.noise
        sizes = _Sizes(
            (noise.gyro,) * 3 + (noise.accelerometer,) * 3,
            (noise.gyro_bias,) * 3 + (noise.accelerometer_bias,) * 3,
        )
        if self._stage or any(map(np.count_nonzero, sizes.white + sizes.bias)):
            self._stage = _Stage(self, sizes, step, self._stage)

    def snapshot(self) -> _Stage | None:
        return self._stage

    def read(self, sample: Sample) -> ImuReading:
        state, stage = sample.state, sample.memory
        errors = stage.errors_at(sample.step) if stage else _EXACT
        wx, wy, wz, ax, ay, az = errors.axes
        # Away from the center of gravity, turning accelerates the sensor too.
        ahead, left = self._lever
        spin_up = (state.yaw_rate - sample.before.yaw_rate) / self._period
        spin = state.yaw_rate * state.yaw_rate
        return ImuReading(
            (wx, wy, state.yaw_rate + wz),
            (
                state.ax - spin_up * left - spin * ahead + ax,
                state.ay + spin_up * ahead - spin * left + ay,
                GRAVITY + az,
            ),
            state.yaw + errors.yaw,
            errors.yaw_walk + errors.yaw_drift**2,
            *(stage.variances if stage else (0.0, 0.0)),
        )


_EXACT = _Errors()
