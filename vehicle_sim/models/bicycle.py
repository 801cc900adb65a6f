"""What all car-like models share: geometry, steering, and odometry."""

from types import MappingProxyType

import numpy as np

from vehicle_sim.equations.functions import atan2, tan, where
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Model, ReadingNoise, Wheel
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.parameters.schema import Config

LATERAL_PARAMETERS = (
    'vehicle.mass',
    'vehicle.yaw_inertia',
    'tires.front.stiffness',
    'tires.rear.stiffness',
)
FORCE_PARAMETERS = (
    'road_friction',
    *(f'vehicle.{name}' for name in ('cg_height', 'drag_area', 'rolling_resistance')),
    *(f'drive.{name}' for name in ('traction_control', 'max_force', 'max_brake', 'front_share')),
    *(
        f'tires.{axle}.{name}'
        for axle in ('front', 'rear')
        for name in ('friction', 'shape', 'curvature')
    ),
)
ROBOT_PARAMETERS = (
    'drive.max_wheel_speed',
    'drive.max_yaw_rate',
    'drive.yaw_rate_gain',
    'vehicle.skid_factor',
    'vehicle.four_wheels',
)


class Bicycle(Model):
    commands = frozenset({'speed', 'acceleration', 'steering_angle', 'steering_rate', 'yaw_rate'})
    typical_sizes = MappingProxyType(
        {
            'wheelbase': 2.68,
            'track_width': 1.55,
            'wheel_radius': 0.26,
            'length': 4.2,
            'width': 1.75,
        }
    )
    steered = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.wheelbase = config.vehicle.wheelbase
        self.to_rear = config.vehicle.cg_to_rear_axle
        self.to_front = self.wheelbase - self.to_rear
        self.base_ahead_of_rear = {
            'rear_axle': 0.0,
            'center_of_gravity': self.to_rear,
            'front_axle': self.wheelbase,
        }[config.reference_point]

    def check(self) -> None:
        if np.any(self.to_front <= 0):
            raise UserError(
                f'vehicle.cg_to_rear_axle is {np.max(self.to_rear):g}; it must be less than '
                f'vehicle.wheelbase, {np.min(self.wheelbase):g} m'
            )

    @property
    def cg_ahead(self) -> Value:
        return self.to_rear - self.base_ahead_of_rear

    @property
    def wheels(self) -> tuple[Wheel, ...]:
        rear, left = -self.base_ahead_of_rear, self.config.vehicle.track_width / 2
        return (
            Wheel('front_left', rear + self.wheelbase, left, steered=True),
            Wheel('front_right', rear + self.wheelbase, -left, steered=True),
            Wheel('rear_left', rear, left),
            Wheel('rear_right', rear, -left),
        )

    def wheel_angle(self, wheel: Wheel, steering_angle: Value) -> Value:
        """Ackermann geometry: both front axes meet the rear axle's in one point."""
        if not wheel.steered:
            return 0.0
        slope = tan(steering_angle)
        return atan2(slope, 1 - slope * (wheel.y / self.wheelbase))

    def readings(self, vx: Value, yaw_rate: Value, steering_angle: Value) -> tuple[Value, Value]:
        return vx, steering_angle

    def reading_noise(self, readings: tuple[Value, Value]) -> tuple[ReadingNoise, ReadingNoise]:
        noise = self.config.noise
        turning_wheel = where(abs(readings[0]) > 1e-6, noise.wheel_speed, 0.0)
        return (
            ReadingNoise(turning_wheel, noise.wheel_scale, 0.0),
            ReadingNoise(noise.steering, noise.steering_scale, noise.steering_bias),
        )

    def twist_from(self, readings: tuple[Value, Value]) -> tuple[Value, Value, Value]:
        speed, steering_angle = readings
        yaw_rate = speed * tan(steering_angle) / self.wheelbase
        return speed, yaw_rate * self.base_ahead_of_rear, yaw_rate
