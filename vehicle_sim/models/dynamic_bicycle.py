"""What the bicycles with tire forces share."""

from typing import ClassVar

import numpy as np

from vehicle_sim.equations import Value, cos, maximum, sin, sqrt
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Conditions, Inputs
from vehicle_sim.models.bicycle import Bicycle
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config

LATERAL_PARAMETERS = (
    'vehicle.mass',
    'vehicle.yaw_inertia',
    'tires.front.stiffness',
    'tires.rear.stiffness',
)
# Slip is sideways speed over forward speed. This floor under the divisor, in m/s, makes the tires
# dampers near standstill, so one set of equations parks and reverses.
SPEED_FLOOR = 0.5
MAX_POLE = 1e5


def outside_force(state: State, conditions: Conditions) -> tuple[Value, Value]:
    """Return the outside force in newtons: forward, and to the left."""
    x, y, yaw = conditions.force_x, conditions.force_y, state.yaw
    return x * cos(yaw) + y * sin(yaw), y * cos(yaw) - x * sin(yaw)


class DynamicBicycle(Bicycle):
    """A bicycle with mass, whose tires slip and so make lateral forces."""

    parameters: ClassVar[tuple[str, ...]] = (
        *Bicycle.parameters,
        *LATERAL_PARAMETERS,
        'disturbance.',
    )

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.mass = config.vehicle.mass
        self.yaw_inertia = config.vehicle.yaw_inertia
        self.front_stiffness = config.tires.front.stiffness
        self.rear_stiffness = config.tires.rear.stiffness

    def check(self) -> None:
        """Also refuse a sedan's defaults on a car of another size, and too stiff tires."""
        super().check()
        unset = [name for name in LATERAL_PARAMETERS if name not in self.config.given]
        if unset and not np.allclose(self.wheelbase, self.typical_sizes['wheelbase']):
            raise UserError(
                f'vehicle.wheelbase is {np.min(self.wheelbase):g} m, so {self.config.model} also '
                f"needs {', '.join(unset)}: the defaults are a sedan's"
            )
        pole = np.max(np.asarray(self.fastest_pole(self.state_type(), Inputs(), 0.0)))
        if pole > MAX_POLE:
            raise UserError(
                f'tires.*.stiffness is too high for vehicle.mass and vehicle.yaw_inertia: it '
                f'gives a pole of {pole:.3g}/s at rest, and the limit is {MAX_POLE:g}/s'
            )

    def lateral_rates(
        self, state: State, conditions: Conditions, front_force: Value, rear_force: Value
    ) -> dict[str, Value]:
        """Return the rates of vy and yaw_rate, from each axle's force across the body."""
        sideways = front_force + rear_force + outside_force(state, conditions)[1]
        moment = self.to_front * front_force - self.to_rear * rear_force + conditions.yaw_moment
        yawing = moment / self.yaw_inertia
        at_cg = sideways / self.mass - state.vx * state.yaw_rate
        return {'vy': at_cg - yawing * self.cg_ahead, 'yaw_rate': yawing}

    def lateral_pole(self, slowest: Value, extra_damping: Value = 0.0) -> Value:
        """A bound on the poles at speeds from `slowest` up, which may be negative."""
        front, rear = self.front_stiffness, self.rear_stiffness
        damping = (front + rear) / self.mass
        damping = damping + (front * self.to_front**2 + rear * self.to_rear**2) / self.yaw_inertia
        oscillation = sqrt(abs(rear * self.to_rear - front * self.to_front) / self.yaw_inertia)
        return (damping + extra_damping) / maximum(slowest, SPEED_FLOOR) + oscillation
