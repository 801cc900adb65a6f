"""A robot that turns by driving its left and right wheels at different speeds.

The wheels do not slip. The center of gravity lies midway between them, and base_link is
vehicle.axle_offset behind that. A skid-steered robot is the same with a wider effective track.
Valid while the tires grip.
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
    """The model `differential_drive`."""

    commands = frozenset({'speed', 'yaw_rate', 'left_wheel_speed', 'right_wheel_speed'})
    actuators = ('speed', 'yaw_rate')
    parameters = ('vehicle.axle_offset', 'vehicle.skid_factor', 'vehicle.four_wheels')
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
        """The track in meters, widened by the skid factor."""
        return self.config.vehicle.track_width * self.config.vehicle.skid_factor

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return what the drive delivers."""
        return self._of_base(inputs.speed, inputs.yaw_rate)

    def rim_speeds(self, velocity: Velocity) -> tuple[Value, ...]:
        """Return the left wheel's and the right wheel's."""
        turning = velocity.yaw_rate * (self.effective_track / 2)
        return velocity.vx - turning, velocity.vx + turning

    def rolling_velocity(self, rim_speeds: tuple[Value, ...], steering_angle: Value) -> Velocity:
        """Return the velocity that the left and the right rim speed give."""
        left, right = rim_speeds
        return self._of_base((right + left) / 2, (right - left) / self.effective_track)

    def make_links(self) -> Iterator[Link]:
        """Yield the body, and one or two axles with their wheels."""
        config, body = self.config, self.config.vehicle
        yield from body_links(config, robot_parts(config, body.four_wheels), 0.0, self.cg_position)
        half, y = body.wheelbase / 2, body.track_width / 2
        axles = {'front_': half, 'rear_': -half} if body.four_wheels else {'': 0.0}
        for axle, ahead in axles.items():
            x = body.axle_offset + ahead
            yield Link(f'{axle}axle', (x, 0.0, body.wheel_radius))
            yield from wheel_links(config, f'{axle}left', x, y, partial(self.rim_speed, 0))
            yield from wheel_links(config, f'{axle}right', x, -y, partial(self.rim_speed, 1))

    def _of_base(self, speed: Value, yaw_rate: Value) -> Velocity:
        """Off the axle, base_link swings sideways as the robot turns."""
        return Velocity(speed, 0.0 - yaw_rate * self.config.vehicle.axle_offset, yaw_rate)
