"""What a model declares, what it is given, and what it must answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Condition, Value, atan, or_unlimited, where
from vehicle_sim.errors import UserError
from vehicle_sim.models.links import Link, Triple, tree_faults
from vehicle_sim.models.outlines import covering_wheels, with_given_outline
from vehicle_sim.models.state import State, Velocity, state_type
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.schema import PARAMETERS, Config, Drive

GRAVITY = 9.81

# What a drive can deliver, and the part of the velocity that each stands for.
DRIVEN_PARTS = {'speed': 'vx', 'lateral_speed': 'vy', 'yaw_rate': 'yaw_rate'}
# The model-specific parameters that come with an actuator.
_OF_ACTUATORS = {
    'steering_angle': ('steering.', 'noise.steering'),
    'yaw_rate': (
        'drive.max_wheel_speed',
        'drive.max_yaw_rate',
        'drive.max_yaw_acceleration',
        'drive.yaw_rate_gain',
    ),
}


class Conditions(NamedTuple):
    """What the world does to a vehicle. It may change with each step, at no cost."""

    # Multiplies the tires' own friction, under each of the model's `axles`.
    friction: tuple[Value, ...] = (1.0, 1.0)
    # On the center of gravity, in map.
    force_x: Value = 0.0
    force_y: Value = 0.0
    yaw_moment: Value = 0.0


class Inputs(NamedTuple):
    """What the actuators deliver at one instant. Each model reads its own part."""

    steering_angle: Value = 0.0
    speed: Value = 0.0
    lateral_speed: Value = 0.0
    yaw_rate: Value = 0.0
    # For a model that is driven by forces: the rate of forward speed to aim for.
    acceleration: Value = 0.0
    # None unless the throttle is commanded; `acceleration` is then only a ceiling.
    throttle: Value | None = None
    conditions: Conditions = Conditions()


def speed_range(drive: Drive) -> tuple[Value, Value]:
    """Return the least and the greatest forward speed, in m/s."""
    forward = or_unlimited(drive.max_speed)
    return -where(drive.max_reverse_speed > 0, drive.max_reverse_speed, forward), forward


class Model(ABC):
    """A kind of vehicle. Its methods are equations, written with `vehicle_sim.equations`."""

    # What can be commanded, named as in a commands file.
    commands: ClassVar[frozenset[str]]
    # The fields of Inputs that it has actuators for, of speed, lateral_speed, yaw_rate and
    # steering_angle. A model that is driven by forces has acceleration in place of speed.
    actuators: ClassVar[tuple[str, ...]]
    # What is integrated beside the pose: any of vx, vy and yaw_rate, and states of its own. Each
    # of its own is a field of its State, a column of its runs, and a parameter initial.NAME.
    states: ClassVar[tuple[str, ...]] = ()
    # Names or prefixes of the model-specific parameters in the shared schema that it uses.
    parameters: ClassVar[tuple[str, ...]] = ()
    # Further parameters, by dotted name. Read them as `self.config[name]`.
    own_parameters: ClassVar[Mapping[str, Parameter]] = {}
    # Sizes that go together: the five of vehicle.* by their short names, and any of its own by
    # their dotted ones. The first of vehicle.* that is set scales those that are not.
    typical_sizes: ClassVar[Mapping[str, float]]

    # Whether what the drive delivers simply is the velocity, so that the drive needs no states of
    # its own. It is not inherited, since a subclass may change how the vehicle moves.
    moves_as_driven: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.moves_as_driven = vars(cls).get('moves_as_driven', False)

    def __init__(self, config: Config) -> None:
        self.config = config

    # What every model must say.

    @abstractmethod
    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return base_link's: the state's where it is integrated, or what the actuators impose."""

    @abstractmethod
    def rim_speeds(self, velocity: Velocity) -> tuple[Value, ...]:
        """What the driven wheels' encoders read at that velocity, in m/s."""

    @abstractmethod
    def rolling_velocity(self, rim_speeds: tuple[Value, ...], steering_angle: Value) -> Velocity:
        """The velocity of base_link that these readings imply if no wheel slips."""

    @abstractmethod
    def make_links(self) -> Iterable[Link]:
        """The tree of links, from base_link on, with parents before their children."""

    # What a model may say.

    def rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """The derivative of each of `states`."""
        return {}

    def settle(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """Changes to the state with which a step ends, such as a hard stop."""
        return {}

    def fastest_pole(self, state: State, inputs: Inputs, duration: Value) -> Value:
        """A bound on the poles, in 1/s, over a step that ends with these inputs."""
        return 0.0

    def range_warnings(self, state: State) -> dict[str, Condition]:
        """Each way to leave the model's range, as advice, and whether this state has."""
        advice = 'cornering passed 1 g, where a real vehicle slides or tips; slow down'
        return {advice: (state.vx**2 + state.vy**2) * state.yaw_rate**2 > GRAVITY**2}

    def standstills(self, state: State) -> dict[str, Condition]:
        """Each reason why the model may keep the vehicle from moving, and whether it does."""
        return {}

    def check(self) -> None:  # noqa: B027
        """Raise a UserError if the parameters, each valid alone, do not fit together."""

    def steering_for(self, speed: Value, yaw_rate: Value) -> Value:
        """The steering angle for that motion without slip. The speed is not zero."""
        rolling = self.rim_speeds(Velocity(speed))
        # Without slip, the yaw rate goes with the angle's tangent.
        return atan(yaw_rate / self.rolling_velocity(rolling, math.pi / 4).yaw_rate)

    def forward_share(self, steering_angle: Value) -> Value:
        """Forward speed over the speed that a `speed` command sets."""
        return 1.0

    def timeout_deceleration(self, conditions: Conditions) -> Value:
        """How hard to brake when commands stop; 0 is as hard as the drive allows."""
        return 0.0

    @property
    def needs_acceleration(self) -> bool:
        """Whether its equations read `Inputs.acceleration`, which is 0 otherwise."""
        return self.has_actuator('acceleration')

    @property
    def cg_ahead(self) -> Numbers:
        """How far the center of gravity is ahead of base_link. By default it is at the axle."""
        return self.config.vehicle.axle_offset if self.uses('vehicle.axle_offset') else 0.0

    @property
    def axles(self) -> tuple[Numbers, ...]:
        """How far ahead of base_link each axle is that feels the road's friction."""
        return (self.cg_ahead,)

    @property
    def description(self) -> str:
        """Its main sizes, for the log."""
        return f'track {self.config.vehicle.track_width:.4g} m'

    # What follows from the above.

    @classmethod
    def own_states(cls) -> tuple[str, ...]:
        """Return those of `states` that are not part of the velocity."""
        return tuple(name for name in cls.states if name not in Velocity._fields)

    @classmethod
    def declared_parameters(cls) -> dict[str, Parameter]:
        """Return the parameters that it adds: its own, and initial.NAME for each own state."""
        start = Parameter(0.0, 'At the start.', '', -1e8, 1e8)
        return {**{f'initial.{name}': start for name in cls.own_states()}, **cls.own_parameters}

    @classmethod
    def uses(cls, parameter: str) -> bool:
        """Return whether the parameter of that dotted name makes a difference to it."""
        if parameter not in PARAMETERS:
            return parameter in cls.declared_parameters()
        implied = (name for each in cls.actuators for name in _OF_ACTUATORS.get(each, ()))
        used = *cls.parameters, *implied
        return not PARAMETERS[parameter].model_specific or parameter.startswith(used)

    @classmethod
    def has_actuator(cls, name: str) -> bool:
        """Return whether this is one of its `actuators`."""
        return name in cls.actuators

    @cached_property
    def drive_leads(self) -> dict[str, str]:
        """The states that hold by how much the drive is ahead of a part of the velocity."""
        driven = (part for name, part in DRIVEN_PARTS.items() if self.has_actuator(name))
        return {} if self.moves_as_driven else {f'{part}_lead': part for part in driven}

    @cached_property
    def state_type(self) -> type[State]:
        """The named tuple of its state: the common fields, and then its own."""
        return state_type((*self.own_states(), *self.drive_leads))

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """The checked tree of links, with the user's outline, or one that covers the wheels."""
        links = list(self.make_links())
        if fault := next(tree_faults(links), None):
            raise UserError(f'the model {self.config.model} is broken: {fault}')
        base, *others = covering_wheels(links)
        return with_given_outline(base, self.config), *others

    @property
    def is_shipped(self) -> bool:
        """Whether it is one of this package's models, whose equations are finite everywhere."""
        return type(self).__module__.startswith(f'{__package__}.')

    @property
    def can_diverge(self) -> bool:
        """Whether its motion can grow without bound, or its equations can fail."""
        return bool(self.states) or not self.is_shipped

    @property
    def cg_position(self) -> Triple:
        """The center of gravity, from the ground under base_link, in meters."""
        body = self.config.vehicle
        return self.cg_ahead, 0.0, where(body.cg_height > 0, body.cg_height, body.wheel_radius)

    def rim_speed(self, index: int, state: State) -> Value:
        """Return one of `rim_speeds` in this state."""
        return self.rim_speeds(state.velocity)[index]

    def cg_velocity(self, state: State) -> Velocity:
        """Return the velocity of the center of gravity, in the body frame."""
        return Velocity(state.vx, state.vy + state.yaw_rate * self.cg_ahead, state.yaw_rate)

    def moving(self, state: State, inputs: Inputs) -> State:
        """The state, with the velocity that the actuators impose put in."""
        vx, vy, yaw_rate = self.velocity(state, inputs)
        return state._replace(vx=vx, vy=vy, yaw_rate=yaw_rate)
