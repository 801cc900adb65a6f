"""The command timeout."""

import math

from vehicle_sim.vehicle.commands import ACCELERATION, HOLD, RATE, THROTTLE
from vehicle_sim.vehicle.vehicle import Vehicle

# In m/s and rad/s. A lag never quite reaches zero.
AT_REST = 1e-3


def is_at_rest(vehicle: Vehicle) -> bool:
    """Whether the vehicle neither moves nor turns."""
    state = vehicle.state
    return abs(state.vx) + abs(state.vy) + abs(state.yaw_rate) < AT_REST


def is_told_to_stand(vehicle: Vehicle) -> bool:
    """Whether its drive command, held for ever, would stop it or leave it standing."""
    drive = vehicle.drive
    if drive.kind == THROTTLE:
        return drive.value < 0 or (drive.value == 0 and is_at_rest(vehicle))
    if drive.kind in (HOLD, ACCELERATION):
        return drive.value == 0 and is_at_rest(vehicle)
    return not (drive.value or drive.yaw_rate or drive.lateral_speed)


class Watchdog:
    """Brakes a vehicle whose drive command is stale, and zeroes a stale steering rate."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self.reset()

    def reset(self) -> None:
        """Count the timeout from now."""
        # A vehicle that starts in motion counts as commanded then.
        self._driven_at: float = self._vehicle.steps
        self._steered_at = math.inf

    def command(self, inputs: dict[str, float], steps_behind: int = 0) -> None:
        """Give the vehicle a command that arrives `steps_behind` steps after its present."""
        vehicle = self._vehicle
        drive, steering = vehicle.drive, vehicle.steering
        vehicle.take(inputs)
        now = vehicle.steps + steps_behind
        if vehicle.drive is not drive:
            self._driven_at = now
        if vehicle.steering is not steering:
            self._steered_at = now if vehicle.steering.kind == RATE else math.inf

    def extend(self, steps: int) -> None:
        """Let the present commands last that much longer."""
        self._driven_at += steps
        self._steered_at += steps

    def check(self) -> bool:
        """Call before each step. True when a command to move has just timed out."""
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
        if is_told_to_stand(vehicle):
            return False
        vehicle.brake()
        return True
