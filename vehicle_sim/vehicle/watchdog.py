"""The command timeout."""

import math

from vehicle_sim.vehicle.commands import RATE
from vehicle_sim.vehicle.vehicle import Vehicle


class Watchdog:
    """Brakes a vehicle whose drive command is stale, and zeroes a stale steering rate."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self.reset()

    def reset(self) -> None:
        # A vehicle that starts in motion counts as commanded then.
        moving = self._vehicle.state.vx or self._vehicle.state.yaw_rate
        self._driven_at = self._vehicle.steps if moving else math.inf
        self._steered_at = math.inf

    def command(self, inputs: dict[str, float], steps_behind: int = 0) -> None:
        """Give the vehicle a command that arrives `steps_behind` steps after its present."""
        vehicle = self._vehicle
        drive, steering = vehicle.drive, vehicle.steering
        vehicle.command(**inputs)
        now = vehicle.steps + steps_behind
        if vehicle.drive is not drive:
            self._driven_at = now
        if vehicle.steering is not steering:
            self._steered_at = now if vehicle.steering.kind == RATE else math.inf

    def check(self) -> bool:
        """Call before each step. True when the drive command has just timed out."""
        vehicle = self._vehicle
        config = vehicle.config
        if not config.command_timeout:
            return False
        stale = vehicle.steps - config.command_timeout * config.rate + 1e-6
        if self._steered_at <= stale:
            self._steered_at = math.inf
            vehicle.command(steering_rate=0.0)
        if self._driven_at > stale:
            return False
        self._driven_at = math.inf
        vehicle.brake()
        return True
