"""A base on four mecanum wheels, which moves in any direction while it turns.

The rollers do not slip. The center of gravity lies midway between the wheels, and base_link is
vehicle.axle_offset behind that. Valid while the wheels grip.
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

# Each wheel's name, and the signs of its x and y.
_WHEELS = {
    'front_left': (1, 1),
    'front_right': (1, -1),
    'rear_left': (-1, 1),
    'rear_right': (-1, -1),
}


class Omnidirectional(Model):
    """The model `omnidirectional`."""

    commands = frozenset({'speed', 'lateral_speed', 'yaw_rate'})
    actuators = ('speed', 'lateral_speed', 'yaw_rate')
    parameters = ('vehicle.axle_offset',)
    moves_as_driven = True
    typical_sizes = MappingProxyType(
        {'wheelbase': 0.4, 'track_width': 0.3, 'wheel_radius': 0.05, 'length': 0.56, 'width': 0.36}
    )

    @property
    def lever(self) -> Numbers:
        """Rim speed per yaw rate."""
        return (self.config.vehicle.wheelbase + self.config.vehicle.track_width) / 2

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return what the drive delivers."""
        return Velocity(inputs.speed, inputs.lateral_speed, inputs.yaw_rate)

    def rim_speeds(self, velocity: Velocity) -> tuple[Value, ...]:
        """Return those of the front left, front right, rear left and rear right wheel."""
        vx, turning = velocity.vx, velocity.yaw_rate * self.lever
        vy = velocity.vy + velocity.yaw_rate * self.config.vehicle.axle_offset
        return vx - vy - turning, vx + vy + turning, vx + vy - turning, vx - vy + turning

    def rolling_velocity(self, rim_speeds: tuple[Value, ...], steering_angle: Value) -> Velocity:
        """Return the velocity that fits the four rim speeds best."""
        front_left, front_right, rear_left, rear_right = rim_speeds
        vx = (front_left + front_right + rear_left + rear_right) / 4
        vy = (front_right + rear_left - front_left - rear_right) / 4
        yaw_rate = (front_right + rear_right - front_left - rear_left) / (4 * self.lever)
        return Velocity(vx, vy - yaw_rate * self.config.vehicle.axle_offset, yaw_rate)

    def make_links(self) -> Iterator[Link]:
        """Yield the body and the four wheels."""
        config, body = self.config, self.config.vehicle
        yield from body_links(config, robot_parts(config, four_wheels=True), 0.0, self.cg_position)
        for index, (name, (ahead, left)) in enumerate(_WHEELS.items()):
            place = body.axle_offset + ahead * body.wheelbase / 2, left * body.track_width / 2
            yield from wheel_links(config, name, *place, partial(self.rim_speed, index))
