"""What a vehicle's odometry and IMU read. They only observe: noise never moves the vehicle."""

from functools import partial
from random import Random
from typing import Any, NamedTuple

from vehicle_sim.equations.compiler import compile_function
from vehicle_sim.errors import UserError
from vehicle_sim.models import make_model
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.odometry import Odometry, reckon
from vehicle_sim.vehicle.state import State


class Imu(NamedTuple):
    """At the center of gravity. Acceleration is specific force, and yaw the gyro's integral."""

    angular_velocity: tuple[float, float, float]
    acceleration: tuple[float, float, float]
    yaw: float
    yaw_variance: float


class Sensors:
    """Call `update` with each new state of one vehicle, then read `odometry` and `imu`."""

    def __init__(self, config: Config, state: State) -> None:
        if config.batch_size:
            raise UserError('Sensors observe one vehicle, not a batch')
        self._config = config
        noise, model = config.noise, make_model(config)
        self.drifts = any(map(any, model.reading_noise((1.0, 1.0))))
        self._imu_white = (noise.gyro,) * 3 + (noise.accelerometer,) * 3
        self._imu_spread = (noise.gyro_bias,) * 3 + (noise.accelerometer_bias,) * 3
        self._imu_is_noisy = any(self._imu_white + self._imu_spread)
        self.gyro_variance = noise.gyro**2 + noise.gyro_bias**2
        self.accelerometer_variance = noise.accelerometer**2 + noise.accelerometer_bias**2
        if self.drifts:
            examples = Odometry(), State(), State(), (0.0,) * 4, (0.0,) * 2
            self._reckon = compile_function(partial(reckon, model), *examples)
        self.reset(state)

    def reset(self, state: State) -> None:
        """Start afresh at this state, with the same noise as before."""
        # A stream each, so that switching one sensor on leaves the other's noise as it was.
        self._wheel_draw, self._imu_draw = (
            partial(Random(f'{self._config.seed} {self._config.name} {sensor}').gauss, 0.0)
            for sensor in ('odometry', 'imu')
        )
        self._constant_draws = [self._wheel_draw(1.0) for _ in range(4)]
        self._imu_bias = self._imu_error = [self._imu_draw(size) for size in self._imu_spread]
        self._imu_yaw_error = 0.0
        self._imu_steps = 0
        self._state = state
        self._odometry: tuple[Any, ...] = Odometry(*state[:6])

    def update(self, state: State) -> None:
        if self.drifts:
            white = self._wheel_draw(1.0), self._wheel_draw(1.0)
            self._odometry = self._reckon(
                self._odometry, self._state, state, self._constant_draws, white
            )
        if self._imu_is_noisy:
            errors = zip(self._imu_bias, self._imu_white, strict=True)
            self._imu_error = [bias + self._imu_draw(size) for bias, size in errors]
            self._imu_yaw_error += self._imu_error[2] * self._config.period
            self._imu_steps += 1
        self._state = state

    @property
    def odometry(self) -> Odometry:
        return Odometry._make(self._odometry) if self.drifts else Odometry(*self._state[:6])

    @property
    def imu(self) -> Imu:
        state, noise, steps = self._state, self._config.noise, self._imu_steps
        wx, wy, wz, ax, ay, az = self._imu_error
        return Imu(
            (wx, wy, state.yaw_rate + wz),
            (state.ax + ax, state.ay + ay, GRAVITY + az),
            state.yaw + self._imu_yaw_error,
            (steps * noise.gyro**2 + (steps * noise.gyro_bias) ** 2) * self._config.period**2,
        )
