"""A robot that turns by driving its left and right wheels at different speeds.

The wheels do not slip, and base_link and the center of gravity lie midway between them. A
skid-steered robot is the same with a wider effective track. Valid while the tires grip.
"""

from collections.abc import Iterator
from functools import partial
from types import MappingProxyType

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Value
from vehicle_sim.models.appearance import body_links, robot_parts, wheel_links
from vehicle_sim.models.base import Inputs, Model
from vehicle_sim.models.links import Link
from vehicle_sim.models.state import State, Velocity


class DifferentialDrive(Model):
    commands = frozenset({'speed', 'yaw_rate', 'left_wheel_speed', 'right_wheel_speed'})
    actuators = ('speed', 'yaw_rate')
    parameters = ('vehicle.skid_factor', 'vehicle.four_wheels')
    moves_as_driven = True
    # The track and wheel radius are the TurtleBot3 Burger's.
    typical_sizes = MappingProxyType(
        {
            'track_width': 0.16,
            'wheelbase': 0.11,
            'wheel_radius': 0.033,
            'length': 0.16,
            'width': 0.178,
        }
    )

    @property
    def effective_track(self) -> Numbers:
        return self.config.vehicle.track_width * self.config.vehicle.skid_factor

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        return Velocity(inputs.speed, 0.0, inputs.yaw_rate)

    def rim_speeds(self, velocity: Velocity) -> tuple[Value, ...]:
        turning = velocity.yaw_rate * (self.effective_track / 2)
        return velocity.vx - turning, velocity.vx + turning

    def rolling_velocity(self, rim_speeds: tuple[Value, ...], steering_angle: Value) -> Velocity:
        left, right = rim_speeds
        return Velocity((right + left) / 2, 0.0, (right - left) / self.effective_track)

    def make_links(self) -> Iterator[Link]:
        config, body = self.config, self.config.vehicle
        yield from body_links(config, robot_parts(config, body.four_wheels), 0.0, self.cg_position)
        half, y = body.wheelbase / 2, body.track_width / 2
        axles = {'front_': half, 'rear_': -half} if body.four_wheels else {'': 0.0}
        for axle, x in axles.items():
            yield Link(f'{axle}axle', (x, 0.0, body.wheel_radius))
            yield from wheel_links(config, f'{axle}left', x, y, partial(self.rim_speed, 0))
            yield from wheel_links(config, f'{axle}right', x, -y, partial(self.rim_speed, 1))
