"""The textbook single-track model: tire force is proportional to slip angle.

Forward speed is an input, and angles are small. Valid up to about 3° of tire slip. At walking
pace it turns at V δ / L, which is the kinematic rate only for small steering angles.
"""

import math
from functools import cached_property

from vehicle_sim.equations import (
    Condition,
    Value,
    atan2,
    clip,
    limit,
    maximum,
    minimum,
    sqrt,
    where,
)
from vehicle_sim.models.base import GRAVITY, Inputs
from vehicle_sim.models.dynamic_bicycle import SPEED_FLOOR, DynamicBicycle
from vehicle_sim.models.state import State, Velocity

LINEAR_SLIP = math.radians(3)
# tan δ is 3% more than δ here.
SMALL_STEERING = 0.3
# Past this sine of the sideslip, in a spin, the forward speed falls no further.
_STEEPEST_SIDESLIP = 0.95


class LinearBicycle(DynamicBicycle):
    """Its states are the sideways speed and the yaw rate."""

    states = ('vy', 'yaw_rate')
    parameters = (
        *DynamicBicycle.parameters,
        'tires.load_sensitive',
        'vehicle.cg_height',
        'drive.holds_path_speed',
    )
    moves_as_driven = True

    @property
    def needs_acceleration(self) -> bool:
        """Whether acceleration moves load between the axles, or acts along the path."""
        return self.config.tires.load_sensitive or self.config.drive.holds_path_speed

    @cached_property
    def drive_leads(self) -> dict[str, str]:
        """The speed along the path is more than vx, so the drive needs a state for the rest."""
        return {'vx_lead': 'vx'} if self.config.drive.holds_path_speed else {}

    def relative_loads(self, acceleration: Value) -> tuple[Value, Value]:
        """Return the front and the rear axle's load over its load at rest. Neither is negative."""
        if not self.config.tires.load_sensitive:
            return 1.0, 1.0
        # As if the center of gravity stood this much further back.
        shift = acceleration * self.config.vehicle.cg_height / GRAVITY
        shift = clip(shift, -self.to_front, self.to_rear)
        return 1 - shift / self.to_rear, 1 + shift / self.to_front

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return the velocity of base_link, whose forward part the drive sets."""
        forward = inputs.speed
        if self.config.drive.holds_path_speed:
            forward = forward * self._sideslip(state, inputs.speed)[1]
        return Velocity(forward, state.vy, state.yaw_rate)

    def slips(self, state: State, steering_angle: Value) -> tuple[Value, Value]:
        """Return the slip angles of the front and the rear axle, in rad."""
        (front, rear), divisor = self.axles, maximum(abs(state.vx), SPEED_FLOOR)
        return (
            (state.vy + front * state.yaw_rate - state.vx * steering_angle) / divisor,
            (state.vy + rear * state.yaw_rate) / divisor,
        )

    def rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """Return the derivatives of vy and the yaw rate."""
        if not self.config.drive.holds_path_speed:
            return self._small_angle_rates(state, inputs)
        # The same equations, with the sideslip angle in place of vy over the forward speed.
        speed, yaw_rate = inputs.speed, state.yaw_rate
        sideslip, cos, sin = self._sideslip(state, speed)
        sideways = sideslip * maximum(abs(speed), SPEED_FLOOR) - yaw_rate * self.cg_ahead
        rates = self._small_angle_rates(state._replace(vx=speed, vy=sideways), inputs)
        swing = rates['yaw_rate'] * self.cg_ahead
        gain = where(speed > 0, inputs.acceleration, -inputs.acceleration)
        gain = where(abs(speed) > SPEED_FLOOR, gain, 0.0)
        return {**rates, 'vy': (rates['vy'] + swing) * cos + gain * sin - swing}

    def _small_angle_rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        front_slip, rear_slip = self.slips(state, inputs.steering_angle)
        front_load, rear_load = self.relative_loads(inputs.acceleration)
        front_force = -self.front_stiffness * front_load * front_slip
        rear_force = -self.rear_stiffness * rear_load * rear_slip
        return self.lateral_rates(state, inputs.conditions, front_force, rear_force)

    def _sideslip(self, state: State, path_speed: Value) -> tuple[Value, Value, Value]:
        """The angle of the center of gravity's path to the body, its cosine and its sine."""
        sin = self.cg_velocity(state).vy / maximum(abs(path_speed), SPEED_FLOOR)
        limited = limit(sin, _STEEPEST_SIDESLIP)
        cos = sqrt(1 - limited * limited)
        return atan2(limited, cos) + (sin - limited) / cos, cos, sin

    def fastest_pole(self, state: State, inputs: Inputs, duration: Value) -> Value:
        """Return a bound on the poles in 1/s, which are fastest at the step's lowest speed."""
        start, end = state.vx, inputs.speed
        pole = self.lateral_pole(where(start * end > 0, minimum(abs(start), abs(end)), 0.0))
        return pole * maximum(*self.relative_loads(inputs.acceleration))

    def range_warnings(self, state: State) -> dict[str, Condition]:
        """Return whether the tires slip, or the wheels are steered, too far to be linear."""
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
