"""What a controller commanded, kept so that plots can show it beside what the vehicle did."""

import struct

import numpy as np

from vehicle_sim.simulation.schedule import Schedule
from vehicle_sim.vehicle.commands import (
    ANGLE,
    FORWARD_SPEED,
    RAMPED_ANGLE,
    RAMPED_SPEED,
    SMOOTH_SPEED,
    SPEED,
    TURN,
)
from vehicle_sim.vehicle.vehicle import Vehicle

_VALUES_PER_ROW = 6
_pack = struct.Struct(f'{_VALUES_PER_ROW}d').pack


class CommandLog:
    """The commands that one vehicle was given, each with its time."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._values = bytearray()

    def note(self, time: float) -> None:
        """Note that the present commands hold from this time on. A batch's are not kept."""
        vehicle = self._vehicle
        if vehicle.batch_size is None:
            drive, turn = vehicle.drive, vehicle.steering
            self._values += _pack(
                time, drive.kind, drive.value, drive.yaw_rate, turn.kind, turn.value
            )

    def schedule(self) -> Schedule | None:
        """Return the speed, steering angle and yaw rate, with NaN where another kind held."""
        if not self._values or self._vehicle.batch_size:
            return None
        rows = np.frombuffer(bytes(self._values)).reshape(-1, _VALUES_PER_ROW)
        time, drive, speed, yaw_rate, steering, value = rows.T
        is_speed = np.isin(drive, (SPEED, RAMPED_SPEED, SMOOTH_SPEED, FORWARD_SPEED))
        turns = is_speed & self._vehicle.model.has_actuator('yaw_rate')
        columns = {
            'speed': np.where(is_speed, speed, np.nan),
            'steering_angle': np.where(np.isin(steering, (ANGLE, RAMPED_ANGLE)), value, np.nan),
            'yaw_rate': np.select([steering == TURN, turns], [value, yaw_rate], np.nan),
        }
        return Schedule(time.copy(), {k: c for k, c in columns.items() if not np.isnan(c).all()})
