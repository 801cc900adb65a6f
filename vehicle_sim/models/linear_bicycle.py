"""The textbook single-track model: tire force is proportional to slip angle.

Forward speed is an input, and angles are small. Valid up to about 3° of tire slip. At walking
pace it turns at V δ / L, which is the kinematic rate only for small steering angles.
"""

import math

from vehicle_sim.equations.functions import maximum, minimum, where
from vehicle_sim.models.base import Inputs, Velocity
from vehicle_sim.models.bicycle import FORCE_PARAMETERS, ROBOT_PARAMETERS
from vehicle_sim.models.dynamic_bicycle import SPEED_FLOOR, DynamicBicycle
from vehicle_sim.parameters.declaration import Value

LINEAR_SLIP = math.radians(3)
# tan δ is 3% more than δ here.
SMALL_STEERING = 0.3


class LinearBicycle(DynamicBicycle):
    ignores = (*FORCE_PARAMETERS, *ROBOT_PARAMETERS)
    dynamic_states = ('vy', 'yaw_rate')

    def velocity(self, integrated: Velocity, inputs: Inputs) -> Velocity:
        return integrated._replace(vx=inputs.speed)

    def slips(self, velocity: Velocity, steering_angle: Value) -> tuple[Value, Value]:
        speed, vy, yaw_rate = velocity
        divisor = maximum(abs(speed), SPEED_FLOOR)
        front_slip = (vy + self.to_front * yaw_rate - speed * steering_angle) / divisor
        rear_slip = (vy - self.to_rear * yaw_rate) / divisor
        return front_slip, rear_slip

    def rates(self, velocity: Velocity, inputs: Inputs) -> Velocity:
        front_slip, rear_slip = self.slips(velocity, inputs.steering_angle)
        front_force = -self.front_stiffness * front_slip
        rear_force = -self.rear_stiffness * rear_slip
        return Velocity(
            vy=(front_force + rear_force) / self.mass - velocity.vx * velocity.yaw_rate,
            yaw_rate=(self.to_front * front_force - self.to_rear * rear_force) / self.yaw_inertia,
        )

    def fastest_pole(self, velocity: Velocity, inputs: Inputs, duration: Value) -> Value:
        start, end = velocity.vx, inputs.speed
        return self.lateral_pole(where(start * end > 0, minimum(abs(start), abs(end)), 0.0))

    def range_warnings(
        self, velocity: Velocity, steering_angle: Value, ax: Value
    ) -> dict[str, Value]:
        front_slip, rear_slip = self.slips(velocity, steering_angle)
        slip = maximum(abs(front_slip), abs(rear_slip))
        steering_in_motion = where(abs(velocity.vx) > 0, abs(steering_angle), 0.0)
        return {
            'tire slip passed 3°, where real tires stop being linear; use pacejka_bicycle': (
                slip > LINEAR_SLIP
            ),
            f'steering passed {SMALL_STEERING} rad, which is no small angle; '
            'use kinematic_bicycle or pacejka_bicycle': steering_in_motion > SMALL_STEERING,
        }
