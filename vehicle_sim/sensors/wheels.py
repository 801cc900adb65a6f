"""How far each wheel is steered, and how it rolls."""

from functools import partial

from vehicle_sim.equations.compiler import compile_function
from vehicle_sim.equations.functions import cos, sin
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.sensors.odometry import body_motion
from vehicle_sim.vehicle.state import State

PerWheel = tuple[Value, ...]


class Wheels:
    """Follows a vehicle's states. Values are in the order of `model.wheels`."""

    def __init__(self, model: Model, state: State) -> None:
        self._at_rest = (0.0,) * len(model.wheels)
        self._roll = compile_function(partial(_rolled, model), self._at_rest, State(), State())
        self._angles = compile_function(partial(wheel_angles, model), 0.0)
        self._speeds = compile_function(partial(_rolling, model), 0.0, 0.0, 0.0, 0.0)
        self.reset(state)

    def reset(self, state: State) -> None:
        self._state = self._previous = state
        self.rotations: PerWheel = self._at_rest

    def update(self, state: State) -> None:
        self.rotations = self._roll(self.rotations, self._state, state)
        self._previous, self._state = self._state, state

    @property
    def angles(self) -> PerWheel:
        return self._angles(self._state.steering_angle)

    @property
    def previous_angles(self) -> PerWheel:
        return self._angles(self._previous.steering_angle)

    @property
    def speeds(self) -> PerWheel:
        """In rad/s about +y, so forward is positive."""
        return self._speeds(*self._state[3:7])


def wheel_angles(model: Model, steering_angle: Value) -> PerWheel:
    return tuple(model.wheel_angle(wheel, steering_angle) for wheel in model.wheels)


def _rolling(model: Model, forward: Value, left: Value, turn: Value, steering: Value) -> PerWheel:
    """Rotation from base_link's displacement, or rotation rate from its velocity."""
    distances = (
        (forward - turn * model.rolling_offset(wheel)) * cos(angle)
        + (left + turn * wheel.x) * sin(angle)
        for wheel, angle in zip(model.wheels, wheel_angles(model, steering), strict=True)
    )
    return tuple(distance / model.config.vehicle.wheel_radius for distance in distances)


def _rolled(model: Model, rotations: PerWheel, before: State, after: State) -> PerWheel:
    forward, left, turn = body_motion(before, after)
    arc_over_chord = 1 + turn * turn / 24
    turned = _rolling(
        model, forward * arc_over_chord, left * arc_over_chord, turn, after.steering_angle
    )
    return tuple(old + new for old, new in zip(rotations, turned, strict=True))
