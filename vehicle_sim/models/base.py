"""What a model is given, and what it must answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from vehicle_sim.equations.functions import or_unlimited, where
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.parameters.schema import Config, Drive

GRAVITY = 9.81


class Velocity(NamedTuple):
    """Of the center of gravity in the body frame; also used for the rates of these three."""

    vx: Value = 0.0
    vy: Value = 0.0
    yaw_rate: Value = 0.0


class Inputs(NamedTuple):
    """What the actuators deliver at one instant. Each model reads its own part."""

    steering_angle: Value = 0.0
    speed: Value = 0.0
    yaw_rate: Value = 0.0
    # For a model that is driven by forces: the rate of forward speed to aim for.
    acceleration: Value = 0.0
    # None unless the throttle is commanded; `acceleration` is then only a ceiling.
    throttle: Value = None
    # The last step's ax, from which load transfer is solved.
    recent_ax: Value = 0.0


class Wheel(NamedTuple):
    """A wheel's name, and its place on the ground in base_link."""

    name: str
    x: Value
    y: Value
    steered: bool = False


class ReadingNoise(NamedTuple):
    """Standard deviations of the errors in one of the two readings that odometry is made from."""

    white: Value
    scale: Value
    bias: Value


def speed_range(drive: Drive) -> tuple[Value, Value]:
    """The least and the greatest forward speed."""
    forward = or_unlimited(drive.max_speed)
    return -where(drive.max_reverse_speed > 0, drive.max_reverse_speed, forward), forward


class Model(ABC):
    """A vehicle's equations of motion, written with `models.functions`."""

    # The quantities that can be commanded, named as in a commands file.
    commands: ClassVar[frozenset[str]]
    # Names or prefixes of the parameters that make no difference.
    ignores: ClassVar[tuple[str, ...]]
    # The parts of Velocity that are integrated, and not imposed by the actuators.
    dynamic_states: ClassVar[tuple[str, ...]] = ()
    # Sizes that go together. The first one that is set scales those that are not.
    typical_sizes: ClassVar[Mapping[str, float]]
    steered: ClassVar[bool]

    def __init__(self, config: Config) -> None:
        self.config = config

    @classmethod
    def uses(cls, parameter: str) -> bool:
        return not parameter.startswith(cls.ignores)

    def check(self) -> None:  # noqa: B027
        """Raise a UserError if the parameters, each valid alone, do not fit together."""

    @property
    @abstractmethod
    def cg_ahead(self) -> Value:
        """How far the center of gravity is ahead of base_link."""

    @property
    @abstractmethod
    def wheels(self) -> tuple[Wheel, ...]: ...

    @property
    def timeout_deceleration(self) -> Value:
        """How hard to brake when commands stop; 0 is as hard as the drive allows."""
        return 0.0

    @abstractmethod
    def velocity(self, integrated: Velocity, inputs: Inputs) -> Velocity:
        """The integrated velocity, with what the actuators impose put in."""

    def rates(self, velocity: Velocity, inputs: Inputs) -> Velocity:
        """The derivatives of the dynamic states."""
        return Velocity()

    def settle(self, velocity: Velocity, inputs: Inputs) -> Velocity:
        """The velocity with which a step ends."""
        return velocity

    def fastest_pole(self, velocity: Velocity, inputs: Inputs, duration: Value) -> Value:
        """A bound on the poles, in 1/s, over a step that ends with these inputs."""
        return 0.0

    def forward_share(self, steering_angle: Value) -> Value:
        """Forward speed over the speed that a `speed` command sets."""
        return 1.0

    def range_warnings(
        self, velocity: Velocity, steering_angle: Value, ax: Value
    ) -> dict[str, Value]:
        """Each way to leave the model's range, as advice, and whether this state has."""
        return {}

    def wheel_angle(self, wheel: Wheel, steering_angle: Value) -> Value:
        return 0.0

    def rolling_offset(self, wheel: Wheel) -> Value:
        """How far to the left the wheel seems to be, judging by how it rolls in a turn."""
        return wheel.y

    @abstractmethod
    def readings(self, vx: Value, yaw_rate: Value, steering_angle: Value) -> tuple[Value, Value]:
        """The two true quantities from which odometry is made."""

    @abstractmethod
    def reading_noise(
        self, readings: tuple[Value, Value]
    ) -> tuple[ReadingNoise, ReadingNoise]: ...

    @abstractmethod
    def twist_from(self, readings: tuple[Value, Value]) -> tuple[Value, Value, Value]:
        """The vx, vy and yaw rate of base_link that the readings imply if no wheel slips."""
