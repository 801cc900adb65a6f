"""The friction under a vehicle's axles, as it drives through zones."""

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.environment.environment import Environment
from vehicle_sim.models.state import State
from vehicle_sim.vehicle.stepper import RawState
from vehicle_sim.vehicle.vehicle import Vehicle

_X, _Y, _YAW = map(State._fields.index, ('x', 'y', 'yaw'))


class Ground:
    """Keeps a vehicle's friction up to date. It looks at the zones only near the edge of one."""

    def __init__(self, vehicle: Vehicle, environment: Environment) -> None:
        self._vehicle, self._environment = vehicle, environment
        self._axles = vehicle.model.axles
        self._reach = max(float(np.max(np.abs(axle))) for axle in self._axles)
        # Where the zones were last looked at, and how far an axle was from the edge of any.
        self._pose = 0.0, 0.0, 0.0
        self._room: Numbers = -1.0

    def update_friction(self, state: RawState) -> None:
        """Set the friction for the step that starts at this state."""
        x, y, yaw = state[_X], state[_Y], state[_YAW]
        last_x, last_y, last_yaw = self._pose
        is_due = abs(x - last_x) + abs(y - last_y) + self._reach * abs(yaw - last_yaw) > self._room
        if is_due.any() if isinstance(is_due, np.ndarray) else is_due:
            axles = [x + 1j * y + axle * np.exp(1j * yaw) for axle in self._axles]
            factors, margins = self._environment.friction_at(np.array(np.broadcast_arrays(*axles)))
            self._pose, room = (x, y, yaw), margins.min(axis=0)
            self._room = room if room.ndim else float(room)
            self._vehicle.set_ground(tuple(factors if room.ndim else factors.tolist()))
