"""The textbook single-track model: tire force is proportional to slip angle.

Forward speed is an input, and angles are small. Valid up to about 3° of tire slip. At walking
pace it turns at V δ / L, which is the kinematic rate only for small steering angles.
"""

import math

from vehicle_sim.equations import Condition, Value, maximum, minimum, where
from vehicle_sim.models.base import Inputs
from vehicle_sim.models.dynamic_bicycle import SPEED_FLOOR, DynamicBicycle
from vehicle_sim.models.state import State, Velocity

LINEAR_SLIP = math.radians(3)
# tan δ is 3% more than δ here.
SMALL_STEERING = 0.3


class LinearBicycle(DynamicBicycle):
    states = ('vy', 'yaw_rate')
    moves_as_driven = True

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        return Velocity(inputs.speed, state.vy, state.yaw_rate)

    def slips(self, state: State, steering_angle: Value) -> tuple[Value, Value]:
        (front, rear), divisor = self.axles, maximum(abs(state.vx), SPEED_FLOOR)
        return (
            (state.vy + front * state.yaw_rate - state.vx * steering_angle) / divisor,
            (state.vy + rear * state.yaw_rate) / divisor,
        )

    def rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        front_slip, rear_slip = self.slips(state, inputs.steering_angle)
        forces = -self.front_stiffness * front_slip, -self.rear_stiffness * rear_slip
        return self.lateral_rates(state, inputs.conditions, *forces)

    def fastest_pole(self, state: State, inputs: Inputs, duration: Value) -> Value:
        start, end = state.vx, inputs.speed
        return self.lateral_pole(where(start * end > 0, minimum(abs(start), abs(end)), 0.0))

    def range_warnings(self, state: State) -> dict[str, Condition]:
        front_slip, rear_slip = self.slips(state, state.steering_angle)
        slip = maximum(abs(front_slip), abs(rear_slip))
        steering_in_motion = where(abs(state.vx) > 0, abs(state.steering_angle), 0.0)
        return {
            'tire slip passed 3°, where real tires stop being linear; use pacejka_bicycle': (
                slip > LINEAR_SLIP
            ),
            f'steering passed {SMALL_STEERING} rad, which is no small angle; '
            'use kinematic_bicycle or pacejka_bicycle': steering_in_motion > SMALL_STEERING,
        }
