"""A car whose wheels roll where they point.

No forces and no slip, so it needs only a wheelbase. Valid for parking and gentle driving; it
turns too sharply once the tires have real work to do.
"""

from vehicle_sim.equations.functions import minimum, sqrt, tan
from vehicle_sim.models.base import GRAVITY, Inputs, Velocity
from vehicle_sim.models.bicycle import (
    FORCE_PARAMETERS,
    LATERAL_PARAMETERS,
    ROBOT_PARAMETERS,
    Bicycle,
)
from vehicle_sim.parameters.declaration import Value


class KinematicBicycle(Bicycle):
    ignores = (*FORCE_PARAMETERS, *LATERAL_PARAMETERS, *ROBOT_PARAMETERS)

    def velocity(self, integrated: Velocity, inputs: Inputs) -> Velocity:
        vx, _, yaw_rate = self.twist_from((inputs.speed, inputs.steering_angle))
        return Velocity(vx, yaw_rate * self.to_rear, yaw_rate)

    def forward_share(self, steering_angle: Value) -> Value:
        """cos β, where tan β = l tan δ / L at a point l ahead of the rear axle."""
        slope = tan(steering_angle) * (self.base_ahead_of_rear / self.wheelbase)
        return 1 / sqrt(1 + slope * slope)

    def range_warnings(
        self, velocity: Velocity, steering_angle: Value, ax: Value
    ) -> dict[str, Value]:
        tires = self.config.tires
        grip = minimum(tires.front.friction, tires.rear.friction) * GRAVITY
        advice = 'cornering took over half the grip, where real tires slip; use pacejka_bicycle'
        return {advice: abs(velocity.vx * velocity.yaw_rate) > grip / 2}
