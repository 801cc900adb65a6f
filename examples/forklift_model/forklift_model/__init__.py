"""A forklift: it steers with its rear wheels, and stops when its battery is empty."""

from collections.abc import Iterator
from types import MappingProxyType

from vehicle_sim.equations import Condition, Value, maximum, tan, where
from vehicle_sim.modeling import (
    Inputs,
    KinematicBicycle,
    Link,
    Outline,
    Parameter,
    Part,
    State,
    Velocity,
)  # fmt: skip


class Forklift(KinematicBicycle):
    states = ('charge',)
    steered_axle = 'rear'
    own_parameters = MappingProxyType(
        {
            'initial.charge': Parameter(1.0, 'Of a full battery.', '', 0, 1),
            'forklift.range': Parameter(20000.0, 'On a full battery.', 'm', 1, 1e6, live=True),
            'forklift.fork_length': Parameter(1.1, 'Ahead of the body.', 'm', 0.1, 5),
        }
    )

    def rolling_velocity(self, rim_speeds: tuple[Value, ...], steering_angle: Value) -> Velocity:
        """The front axle does not slide sideways. A positive angle still turns to the left."""
        yaw_rate = rim_speeds[0] * tan(steering_angle) / self.wheelbase
        return Velocity(rim_speeds[0], -yaw_rate * self.axles[0], yaw_rate)

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        speed = where(state.charge > 0, inputs.speed, 0.0)
        return self.rolling_velocity((speed,), inputs.steering_angle)

    def rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        return {'charge': -abs(state.vx) / self.config['forklift.range']}

    def settle(self, state: State, inputs: Inputs) -> dict[str, Value]:
        return {'charge': maximum(state.charge, 0.0)}

    def standstills(self, state: State) -> dict[str, Condition]:
        return {'the battery is empty; reset the vehicle': state.charge <= 0}

    def make_links(self) -> Iterator[Link]:
        yield from super().make_links()
        body, length = self.config.vehicle, self.config['forklift.fork_length']
        nose, steel = sum(self.axles) / 2 + body.length / 2, (0.3, 0.3, 0.3)
        parts = (
            Part('mast', 'box', (0, 0, 1.1), (0.1, 0.7, 2.0), steel),
            Part('left_fork', 'box', (length / 2, 0.3, 0.1), (length, 0.1, 0.04), steel),
            Part('right_fork', 'box', (length / 2, -0.3, 0.1), (length, 0.1, 0.04), steel),
        )
        yield Link('forks', (nose, 0, 0), parts=parts, outline=Outline(length / 2, length, 0.7))
