"""What a vehicle carries from one step to the next."""

from collections import namedtuple
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Value


class Velocity(NamedTuple):
    """In the body frame."""

    vx: Value = 0.0
    vy: Value = 0.0
    yaw_rate: Value = 0.0


class _CommonFields(NamedTuple):
    x: Numbers = 0.0
    y: Numbers = 0.0
    yaw: Numbers = 0.0
    vx: Numbers = 0.0
    vy: Numbers = 0.0
    yaw_rate: Numbers = 0.0
    steering_angle: Numbers = 0.0
    ax: Numbers = 0.0
    ay: Numbers = 0.0
    # 1 once the motion has grown without bound and the vehicle has been stopped.
    diverged: Numbers = 0.0
    # 1 while it touches something that it has collided with.
    collided: Numbers = 0.0
    # The actuators' own states.
    steering_target: Numbers = 0.0
    steering_rate: Numbers = 0.0
    acceleration: Numbers = 0.0
    throttle: Numbers = 0.0
    speed_demand: Numbers = 0.0
    easing_jerk: Numbers = 0.0


class State(_CommonFields):
    """The fields that every vehicle has. A model's state type adds its own after them.

    Pose and velocities are base_link's, and accelerations the center of gravity's. The pose is in
    map, with yaw unwrapped. The rest is in the body frame.
    """

    # Only a state that comes from a World has these: what the sensors last gave, and each
    # Contact since the vehicle was placed or reset.
    readings: Any
    contacts: tuple[Any, ...] = ()

    if TYPE_CHECKING:
        # A model's own states.
        def __getattr__(self, name: str) -> Numbers: ...

    @property
    def pose(self) -> tuple[Numbers, Numbers, Numbers]:
        """The x, y and yaw of base_link, in map."""
        return self.x, self.y, self.yaw

    @property
    def velocity(self) -> Velocity:
        """That of base_link, in the body frame."""
        return Velocity(self.vx, self.vy, self.yaw_rate)

    def __reduce__(self) -> tuple[Any, ...]:
        # A model's type is made at run time, and readings refer to live sensors.
        return _rebuilt, (self._fields[len(State._fields) :], tuple(self))


@cache
def state_type(own_states: tuple[str, ...]) -> type[State]:
    """Return the named tuple with the common fields, and then these."""
    if not own_states:
        return State
    names = State._fields + own_states
    fields = namedtuple('State', names, defaults=[0.0] * len(names))  # type: ignore[misc]
    return type('State', (fields, State), {})


def _rebuilt(own_states: tuple[str, ...], values: tuple[Any, ...]) -> State:
    return state_type(own_states)._make(values)
