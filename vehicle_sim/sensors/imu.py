"""A gyro and an accelerometer, each with white noise and a bias that is drawn once."""

from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.models.links import Link, Triple
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.vehicle.kernels import Kernels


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


class Imu(Sensor):
    name = 'imu'

    def configure(self, config: Config, kernels: Kernels) -> None:
        super().configure(config, kernels)
        noise = config.noise
        self._white = (noise.gyro,) * 3 + (noise.accelerometer,) * 3
        self._spread = (noise.gyro_bias,) * 3 + (noise.accelerometer_bias,) * 3
        self._is_noisy = any(map(np.any, self._white + self._spread))
        self._period = config.period
        self._lever = config.imu.x - kernels.model.cg_ahead, config.imu.y

    @property
    def link(self) -> Link:
        imu, height = self.config.imu, self.config.frames.base_height
        return Link('imu_link', (imu.x, imu.y, imu.z + height), switch='imu_tf')

    def start(self, state: State) -> None:
        self.memory = None
        self.reconfigured(state)

    def reconfigured(self, state: State) -> None:
        if self._is_noisy and self.memory is None:
            self._draw = self.stream().normal
            self._bias_draws = [self._draw() for _ in self._spread]
            biases = zip(self._spread, self._bias_draws, strict=True)
            self.memory = _Errors(tuple(size * draw for size, draw in biases))

    def advance(self, before: State, state: State) -> _Errors:
        draw, period, noise, old = self._draw, self._period, self.config.noise, self.memory
        sizes = zip(self._spread, self._bias_draws, self._white, strict=True)
        axes = tuple([spread * bias + white * draw() for spread, bias, white in sizes])
        return _Errors(
            axes,
            old.yaw + axes[2] * period,
            old.yaw_walk + (noise.gyro * period) ** 2,
            old.yaw_drift + noise.gyro_bias * period,
        )

    def read(self, sample: Sample) -> ImuReading:
        state, errors, noise = sample.state, sample.memory or _EXACT, self.config.noise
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
            noise.gyro**2 + noise.gyro_bias**2,
            noise.accelerometer**2 + noise.accelerometer_bias**2,
        )


_EXACT = _Errors()
