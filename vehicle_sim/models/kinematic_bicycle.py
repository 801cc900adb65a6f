"""A car whose wheels roll where they point.

No forces and no slip, so it needs only a wheelbase. Valid for parking and gentle driving; it
turns too sharply once the tires have real work to do.
"""

from vehicle_sim.equations import Condition, Value, minimum, sqrt
from vehicle_sim.models.base import GRAVITY, Inputs
from vehicle_sim.models.bicycle import Bicycle
from vehicle_sim.models.state import State, Velocity


class KinematicBicycle(Bicycle):
    """The model `kinematic_bicycle`."""

    moves_as_driven = True

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return the velocity at which no wheel slips."""
        return self.rolling_velocity((inputs.speed,), inputs.steering_angle)

    def forward_share(self, steering_angle: Value) -> Value:
        """cos β, where β is the angle between base_link's heading and its motion."""
        slope = self.rolling_velocity((1.0,), steering_angle).vy
        return 1 / sqrt(1 + slope * slope)

    def range_warnings(self, state: State) -> dict[str, Condition]:
        """Warn of cornering that takes over half the tires' grip."""
        tires = self.config.tires
        grip = minimum(tires.front.friction, tires.rear.friction) * GRAVITY
        advice = 'cornering took over half the grip, where real tires slip; use pacejka_bicycle'
        return {advice: abs(state.vx * state.yaw_rate) > grip / 2}
