"""What a vehicle carries from one step to the next."""

from typing import NamedTuple

from vehicle_sim.equations.functions import limit
from vehicle_sim.models.base import Model, Velocity
from vehicle_sim.parameters.declaration import Value


class State(NamedTuple):
    """Pose and velocities are base_link's, and accelerations the center of gravity's.

    The pose is in map, with yaw unwrapped. The rest is in the body frame.
    """

    x: Value = 0.0
    y: Value = 0.0
    yaw: Value = 0.0
    vx: Value = 0.0
    vy: Value = 0.0
    yaw_rate: Value = 0.0
    steering_angle: Value = 0.0
    ax: Value = 0.0
    ay: Value = 0.0
    # 1 once the motion has grown without bound and the vehicle has been stopped.
    diverged: Value = 0.0
    # The actuators' own states.
    steering_target: Value = 0.0
    steering_rate: Value = 0.0
    acceleration: Value = 0.0
    throttle: Value = 0.0
    speed_demand: Value = 0.0
    easing_jerk: Value = 0.0


def initial_state(model: Model) -> State:
    initial, steering = model.config.initial, model.config.steering
    straight_ahead = limit(steering.bias, steering.max_angle) if model.steered else 0.0
    return State(initial.x, initial.y, initial.yaw, initial.speed, steering_target=straight_ahead)


def cg_velocity(model: Model, state: State) -> Velocity:
    return Velocity(state.vx, state.vy + state.yaw_rate * model.cg_ahead, state.yaw_rate)


def with_cg_velocity(model: Model, state: State, velocity: Velocity) -> State:
    vx, vy, yaw_rate = velocity
    return state._replace(vx=vx, vy=vy - yaw_rate * model.cg_ahead, yaw_rate=yaw_rate)
