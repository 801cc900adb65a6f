"""Explains why valid commands do not do what was probably meant."""

import math
from collections import deque
from collections.abc import Iterator

from vehicle_sim.vehicle.commands import HOLD, PAST_A_RIGHT_ANGLE
from vehicle_sim.vehicle.vehicle import Vehicle
from vehicle_sim.vehicle.watchdog import is_at_rest, is_told_to_stand

# This many stop-and-go cycles within this many simulated seconds suggest two publishers fighting.
_CYCLES = 3
_CYCLES_WINDOW = 2.5


def advice_on(inputs: dict[str, float], vehicle: Vehicle) -> Iterator[str]:
    """Yield what is odd about a command, each as the rest of a sentence about its topic.

    Args:
        inputs: The quantities that the message asked for, by name.
        vehicle: The vehicle that has just taken them.
    """
    speed, model = inputs.get('speed'), vehicle.model
    if abs(inputs.get('steering_angle', 0.0)) > math.pi / 2:
        yield PAST_A_RIGHT_ANGLE
    if speed and abs(speed) < vehicle.config.drive.deadband:
        yield 'asks for less than drive.deadband, which counts as zero'
    if inputs.get('lateral_speed') and not model.has_actuator('lateral_speed'):
        yield 'asks to move sideways, which this vehicle cannot; use linear.x'
    if speed != 0 or not is_at_rest(vehicle):
        return
    if inputs.get('yaw_rate') and not model.has_actuator('yaw_rate'):
        yield (
            'asks to turn on the spot, which a car cannot; give it a speed, '
            'or set model to differential_drive'
        )
    if inputs.get('acceleration_limit'):
        yield (
            'has an acceleration but zero speed; that field is only a limit, so set the speed '
            'too, or publish on acceleration'
        )


def is_only_steered(vehicle: Vehicle) -> bool:
    """Whether the vehicle stands because it has been told to steer, but never to drive."""
    return vehicle.drive.kind == HOLD and vehicle.steering.kind != HOLD and is_at_rest(vehicle)


class StopAndGoDetector:
    """Notices commands that keep changing between a stop and motion, as when two nodes publish."""

    def __init__(self) -> None:
        self._was_stopped = False
        self._restarts: deque[float] = deque(maxlen=_CYCLES)

    def notice(self, vehicle: Vehicle) -> bool:
        """Call this after each command. Returns whether the command completes the pattern."""
        was_stopped, self._was_stopped = self._was_stopped, is_told_to_stand(vehicle)
        if self._was_stopped or not was_stopped:
            return False
        self._restarts.append(vehicle.time)
        span = self._restarts[-1] - self._restarts[0]
        return len(self._restarts) == _CYCLES and 0 <= span < _CYCLES_WINDOW
