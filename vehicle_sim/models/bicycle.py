"""What all car-like models share: geometry, steering, and odometry."""

from collections.abc import Iterator
from types import MappingProxyType
from typing import ClassVar

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Value, atan2, cos, sin, tan
from vehicle_sim.errors import UserError
from vehicle_sim.models.appearance import body_links, car_parts, wheel_links
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Link
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.schema import Config


class Bicycle(Model):
    """A car with two axles, one of which steers, and with one wheel in the middle of each."""

    commands = frozenset({'speed', 'acceleration', 'steering_angle', 'steering_rate', 'yaw_rate'})
    actuators = ('speed', 'steering_angle')
    parameters: ClassVar[tuple[str, ...]] = (
        'reference_point',
        'vehicle.axle_offset',
        'vehicle.cg_to_rear_axle',
    )
    typical_sizes = MappingProxyType(
        {
            'wheelbase': 2.68,
            'track_width': 1.55,
            'wheel_radius': 0.26,
            'length': 4.2,
            'width': 1.75,
        }
    )
    steered_axle = 'front'

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.wheelbase = config.vehicle.wheelbase
        self.to_rear = config.vehicle.cg_to_rear_axle
        self.to_front = self.wheelbase - self.to_rear
        self.base_ahead_of_rear = {
            'rear_axle': 0.0,
            'center_of_gravity': self.to_rear,
            'front_axle': self.wheelbase,
        }[config.reference_point] - config.vehicle.axle_offset

    def check(self) -> None:
        """Refuse a center of gravity outside the axles, and two places for base_link."""
        if np.any(self.config.vehicle.axle_offset) and self.config.reference_point != 'rear_axle':
            raise UserError(
                'vehicle.axle_offset and reference_point both say where base_link is; set only one'
            )
        if np.any(self.to_front <= 0):
            raise UserError(
                f'vehicle.cg_to_rear_axle is {np.max(self.to_rear):g}; it must be less than '
                f'vehicle.wheelbase, {np.min(self.wheelbase):g} m'
            )

    @property
    def cg_ahead(self) -> Numbers:
        """How far the center of gravity is ahead of base_link."""
        return self.to_rear - self.base_ahead_of_rear

    @property
    def axles(self) -> tuple[Numbers, ...]:
        """How far the front and the rear axle are ahead of base_link."""
        return self.wheelbase - self.base_ahead_of_rear, -self.base_ahead_of_rear

    @property
    def description(self) -> str:
        """The wheelbase and the track, for the log."""
        return f'wheelbase {self.wheelbase:.4g} m, {super().description}'

    def rim_speeds(self, velocity: Velocity) -> tuple[Value, ...]:
        """Return the one speed that its encoder reads: the forward speed."""
        return (velocity.vx,)

    def rolling_velocity(self, rim_speeds: tuple[Value, ...], steering_angle: Value) -> Velocity:
        """Return the velocity at which the rear axle does not slide sideways."""
        (speed,) = rim_speeds
        yaw_rate = speed * tan(steering_angle) / self.wheelbase
        return Velocity(speed, yaw_rate * self.base_ahead_of_rear, yaw_rate)

    def make_links(self) -> Iterator[Link]:
        """Yield the body, and each axle with its two wheels."""
        config, (front, rear) = self.config, self.axles
        middle, left = (front + rear) / 2, config.vehicle.track_width / 2
        yield from body_links(config, car_parts(config, middle), middle, self.cg_position)
        for axle, x in (('front', front), ('rear', rear)):
            yield Link(f'{axle}_axle', (x, 0.0, config.vehicle.wheel_radius))
            yield from self._wheel(axle, 'left', x, left)
            yield from self._wheel(axle, 'right', x, -left)

    def _wheel(self, axle: str, side: str, x: Numbers, y: Numbers) -> Iterator[Link]:
        steered = axle == self.steered_axle

        def angle(state: State) -> Value:
            """Ackermann geometry: both steered axes meet the other axle's in one point."""
            vx, vy, yaw_rate = self.rolling_velocity((1.0,), state.steering_angle)
            return atan2(vy + yaw_rate * x, vx - yaw_rate * y) if steered else 0.0

        def rim_speed(state: State) -> Value:
            forward, sideways = state.vx - state.yaw_rate * y, state.vy + state.yaw_rate * x
            return forward * cos(angle(state)) + sideways * sin(angle(state))

        return wheel_links(
            self.config, f'{axle}_{side}', x, y, rim_speed, angle if steered else None
        )
