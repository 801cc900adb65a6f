"""A car's linear handling at one speed. A and B come from the simulator's own linear bicycle."""

import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from vehicle_sim.analysis.linearization import linearize
from vehicle_sim.arrays import Array
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.errors import UserError
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.models.dynamic_bicycle import SPEED_FLOOR
from vehicle_sim.models.linear_bicycle import LinearBicycle
from vehicle_sim.models.state import State
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.schema import Config

# In rad per m/s²: a thousandth of a degree per g, which rounded data cannot tell from zero.
NEUTRAL = math.radians(0.001) / GRAVITY

# The cars whose handling at small angles is the linear bicycle's.
_COVERED = 'kinematic_bicycle', 'linear_bicycle', 'pacejka_bicycle'
_SPEED = Parameter(0.0, '', 'm/s', SPEED_FLOOR, 200, batch=False)
_STEERING = Parameter(0.0, '', 'rad', -1.55, 1.55, batch=False)


@dataclass(frozen=True)
class SteadyState:
    """Cornering at a constant steering angle. Angles are in radians, and forces in newtons."""

    steering_angle: float
    slip_angle: float
    yaw_rate: float
    lateral_acceleration: float
    front_force: float
    rear_force: float
    front_slip: float
    rear_slip: float


@dataclass(frozen=True, eq=False)
class Handling:
    """A car's linear handling at one speed, in SI units and radians.

    Attributes:
        speed: Forward, in m/s.
        stability_derivatives: Of the side force `Y` and the yaw moment `N`, by the slip angle
            `beta`, the yaw rate `r` and the steering angle `delta`, as in `Y_beta`.
        A: The system matrix. Its states are the slip angle and the yaw rate.
        B: The input vector, for the steering angle.
        poles: The two eigenvalues of A, in 1/s.
        stable: If not, `natural_frequency`, `damping_ratio` and `steady_state` are None.
        natural_frequency: In rad/s.
        damping_ratio: Below 1, the response oscillates.
        transfer_functions: From steering to each state: `numerator` and `denominator`, with the
            highest power of s first.
        steady_state: Cornering at the given steering angle.
        steer_character: 'understeer', 'oversteer' or 'neutral'.
        understeer_gradient: In rad per m/s².
        characteristic_speed: At which a car that understeers turns most for its steering, or None.
        critical_speed: Above which a car that oversteers is unstable, or None.
        limiting_axle: Which runs out of grip first: 'front', 'rear' or 'both'.
        max_lateral_acceleration: The steady one at which it does, in m/s².
        config: The car as a `linear_bicycle`, with base_link at its center of gravity.
    """

    speed: float
    stability_derivatives: dict[str, float]
    A: Array
    B: Array
    poles: Any
    stable: bool
    natural_frequency: float | None
    damping_ratio: float | None
    transfer_functions: dict[str, dict[str, list[float]]]
    steady_state: SteadyState | None
    steer_character: str
    understeer_gradient: float
    characteristic_speed: float | None
    critical_speed: float | None
    limiting_axle: str
    max_lateral_acceleration: float
    config: Config = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """Plain types, for JSON. A pole is its real and its imaginary part."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        del values['config']
        return values | {
            'A': self.A.tolist(),
            'B': self.B.tolist(),
            'poles': [[pole.real, pole.imag] for pole in self.poles.tolist()],
            'steady_state': self.steady_state and asdict(self.steady_state),
        }


def analyze(
    config: ConfigSource, speed: float, steering_angle: float = math.radians(1)
) -> Handling:
    """Return a car's linear handling.

    Args:
        config: A preset's name, a parameter file, values by name, or a Config.
        speed: Forward, in m/s.
        steering_angle: Of the road wheels for the steady state, in radians.

    Raises:
        UserError: The model is no shipped bicycle, or the config is a batch.
    """
    car = _as_linear(load_config(config))
    speed = _SPEED.convert('speed', speed)
    steering_angle = _STEERING.convert('steering_angle', steering_angle)
    a, b = _state_space(car.config, speed)
    trace, determinant = a[0, 0] + a[1, 1], a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]
    stable = bool(determinant > 1e-9 * trace**2)
    numerators = {
        'slip_angle': [b[0], a[0, 1] * b[1] - a[1, 1] * b[0]],
        'yaw_rate': [b[1], a[1, 0] * b[0] - a[0, 0] * b[1]],
    }
    gradient = car.to_rear / car.front_stiffness - car.to_front / car.rear_stiffness
    gradient *= car.mass / car.wheelbase
    special_speed = math.sqrt(car.wheelbase / abs(gradient)) if abs(gradient) > NEUTRAL else None
    character = 'understeer' if gradient > 0 else 'oversteer'
    front, rear = car.config.tires.front.friction, car.config.tires.rear.friction
    return Handling(
        speed=speed,
        stability_derivatives=_derivatives(car, speed, a, b),
        A=a,
        B=b,
        poles=np.sort_complex(np.linalg.eigvals(a))[::-1],
        stable=stable,
        natural_frequency=math.sqrt(determinant) if stable else None,
        damping_ratio=float(-trace / (2 * math.sqrt(determinant))) if stable else None,
        transfer_functions={
            name: {
                'numerator': list(map(float, numerator)),
                'denominator': [1.0, float(-trace), float(determinant)],
            }
            for name, numerator in numerators.items()
        },
        steady_state=_steady_state(car, speed, a, b, steering_angle) if stable else None,
        steer_character=character if special_speed else 'neutral',
        understeer_gradient=gradient,
        characteristic_speed=special_speed if gradient > 0 else None,
        critical_speed=special_speed if gradient < 0 else None,
        limiting_axle=_limiting_axle(rear - front, gradient if special_speed else 0.0),
        max_lateral_acceleration=min(front, rear) * car.config.road_friction * GRAVITY,
        config=car.config,
    )


def _state_space(config: Config, speed: float) -> tuple[Array, Array]:
    """A and B in slip angle and yaw rate."""
    linear = linearize(config, speed=speed)
    to_slip = np.array([1 / speed, 1.0])
    return linear.A[3:, 3:] * np.outer(to_slip, 1 / to_slip), linear.B[3:, 1] * to_slip


def _as_linear(config: Config) -> LinearBicycle:
    if not MODELS[config.model].has_actuator('steering_angle'):
        raise UserError(f'{config.model} has no steering to analyze; in Python, see linearize')
    if config.model not in _COVERED:
        raise UserError(
            f'analyze covers only {", ".join(_COVERED)}; for {config.model}, see linearize'
        )
    if config.batch_size:
        raise UserError('analyze takes one vehicle, not a batch')
    at_the_cg = {'reference_point': 'center_of_gravity', 'vehicle.axle_offset': 0.0}
    return LinearBicycle(load_config(config, {'model': 'linear_bicycle', **at_the_cg}))


def _limiting_axle(rear_friction_lead: float, gradient: float) -> str:
    """In a steady turn force follows load, so the axle with less friction gives out first.

    With equal friction, it is the one that slips more, and so leaves the linear range first.
    """
    front_weakness = rear_friction_lead or gradient
    return 'front' if front_weakness > 0 else 'rear' if front_weakness < 0 else 'both'


def _derivatives(car: LinearBicycle, speed: float, a: Array, b: Array) -> dict[str, float]:
    momentum = car.mass * speed
    return {
        'Y_beta': float(a[0, 0] * momentum),
        'Y_r': float((a[0, 1] + 1) * momentum),
        'Y_delta': float(b[0] * momentum),
        'N_beta': float(a[1, 0] * car.yaw_inertia),
        'N_r': float(a[1, 1] * car.yaw_inertia),
        'N_delta': float(b[1] * car.yaw_inertia),
    }


def _steady_state(
    car: LinearBicycle, speed: float, a: Array, b: Array, steering: float
) -> SteadyState:
    slip_angle, yaw_rate = np.linalg.solve(a, -b * steering).tolist()
    state = State(vx=speed, vy=slip_angle * speed, yaw_rate=yaw_rate)
    front_slip, rear_slip = map(float, np.array(car.slips(state, steering)))
    return SteadyState(
        steering,
        slip_angle,
        yaw_rate,
        speed * yaw_rate,
        -car.front_stiffness * front_slip,
        -car.rear_stiffness * rear_slip,
        front_slip,
        rear_slip,
    )
