"""Odometry: the true motion, or dead reckoning from the wheels."""

import numpy as np

from vehicle_sim.equations.compiler import Kernel
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.sensors.dead_reckoning import (
    EncoderNoise,
    OdometryReading,
    Reckoning,
    Values,
    exact_reading,
    reckon,
    start_reckoning,
)
from vehicle_sim.vehicle.kernels import Kernels


class Odometry(Sensor):
    """Its memory is a Reckoning, or None for as long as it reads the true state."""

    @classmethod
    def fitted_to(cls, config: Config) -> dict[str, str]:
        """Every vehicle has it."""
        return {'odometry': 'odometry'}

    def configure(self, config: Config, kernels: Kernels) -> None:
        """Take the source and the amounts of noise."""
        super().configure(config, kernels)
        noise = config.noise
        self._noise = (
            EncoderNoise(noise.wheel_speed, noise.wheel_scale),
            EncoderNoise(noise.steering, noise.steering_scale, noise.steering_bias),
        )
        self._from_wheels = config.odometry.source == 'wheels'
        self._reckon: Kernel | None = None

    def start(self, state: State) -> None:
        """Start at the true pose."""
        self.memory = None
        # Whether the pose has ever parted from the true one.
        self._has_drifted = False
        self.reconfigured(0, state)

    def reconfigured(self, step: int, state: State) -> None:
        """Begin dead reckoning from the present pose, once there is noise or slip to follow."""
        self._has_drifted |= self._from_wheels
        is_noisy = any(np.any(size) for sizes in self._noise for size in sizes)
        if self.memory is None and (is_noisy or self._has_drifted):
            self.memory = start_reckoning(self.kernels.model, exact_reading(state))
            self._draw = self.stream().normal
            self._constant_draws = [self._draw() for _ in self.memory.sensitivities]

    def carry_on(self, left: State, state: State) -> None:
        """Keep the believed pose of a vehicle that has been carried from `left` to `state`."""
        believed = self.read(Sample(self, 0, left, left, self.memory))
        self._has_drifted = True
        self.reconfigured(0, state)
        believed = believed._replace(vx=state.vx, vy=state.vy, yaw_rate=state.yaw_rate)
        self.memory = Reckoning(*self.memory)._replace(reading=believed)

    @property
    def encoder_errors(self) -> Values | None:
        """By how much each encoder is off at present, or None if they are exact."""
        return self.memory and Reckoning(*self.memory).encoder_errors

    def advance(self, before: State, state: State) -> tuple[object, ...]:
        """Reckon one step."""
        white = [self._draw() for _ in range(len(self._constant_draws) // 2)]
        self._reckon = self._reckon or self._compile()
        return self._reckon(
            None, self.memory, before, state, self._noise, self._constant_draws, white
        )

    def read(self, sample: Sample) -> OdometryReading:
        """Return the believed pose and twist."""
        if sample.memory is None or not self._has_drifted:
            return exact_reading(sample.state)
        return OdometryReading(*Reckoning(*sample.memory).reading)

    def _compile(self) -> Kernel:
        model = self.kernels.model
        state, start = model.state_type(), start_reckoning(model, OdometryReading())
        draws = (0.0,) * len(start.encoder_errors)
        noise = EncoderNoise(), EncoderNoise()
        return self.kernels.compiled(
            reckon, self._from_wheels, start, state, state, noise, draws * 2, draws
        )
