"""One vehicle of the node's world, with its sensors, wheels and timeout."""

import math
from functools import partial
from typing import Any

from vehicle_sim.equations.compiler import compile_function
from vehicle_sim.equations.functions import limit
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Inputs, Model
from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.frames import FrameNames, PlanarPose, rotated
from vehicle_sim.ros.reporter import Reporter
from vehicle_sim.sensors.suite import Sensors
from vehicle_sim.sensors.wheels import Wheels
from vehicle_sim.vehicle.physics import DIVERGENCE_ADVICE
from vehicle_sim.vehicle.state import State, cg_velocity, initial_state, with_cg_velocity
from vehicle_sim.vehicle.vehicle import Vehicle
from vehicle_sim.vehicle.watchdog import Watchdog


class Member:
    def __init__(self, config: Config, logger: Any) -> None:
        self.name = config.name
        self.frames = FrameNames(config)
        self.reporter = Reporter(logger, config.name)
        self.vehicle = vehicle = Vehicle(config)
        self.watchdog = Watchdog(vehicle)
        self.sensors = Sensors(config, vehicle.state)
        self.wheels = Wheels(vehicle.model, vehicle.state)
        self.timeouts = 0
        # Counts the times that the vehicle was put somewhere, and did not drive there.
        self.placements = 0
        self._range_advice = list(_range_warnings(vehicle.model, State()))
        self._out_of_range = compile_function(partial(_range_flags, vehicle.model), State())

    def topic(self, name: str) -> str:
        return f'{self.name}/{name}' if self.name else name

    def step(self) -> None:
        vehicle = self.vehicle
        if self.watchdog.check():
            self._report_timeout()
        before, state = vehicle.state, vehicle.step()
        self.sensors.update(state)
        self.wheels.update(state)
        if state.diverged > before.diverged:
            self.reporter.error(
                f'the motion diverged, so the vehicle is stopped until initialpose or a reset: '
                f'{DIVERGENCE_ADVICE}'
            )
        if self._range_advice and any(flags := self._out_of_range(state)):
            for advice, flag in zip(self._range_advice, flags, strict=True):
                if flag:
                    self.reporter.warn(f'{vehicle.config.model}: {advice}')

    def reset(self, state: State | None = None) -> None:
        self.vehicle.reset(state)
        self.watchdog.reset()
        self.sensors.reset(self.vehicle.state)
        self.wheels.reset(self.vehicle.state)
        self.placements += 1

    def place(self, pose: PlanarPose, twist: PlanarPose = (0.0, 0.0, 0.0)) -> None:
        """Start afresh at a pose in map, with a twist in the body frame."""
        model = self.vehicle.model
        (x, y, yaw), (vx, vy, yaw_rate) = pose, twist
        state = initial_state(model)._replace(x=x, y=y, yaw=yaw, vx=vx, vy=vy, yaw_rate=yaw_rate)
        if model.steered and vx and yaw_rate:
            angle = math.atan(yaw_rate * model.config.vehicle.wheelbase / vx)
            angle = limit(angle, model.config.steering.max_angle)
            state = state._replace(steering_angle=angle, steering_target=angle)
        imposed = Inputs(state.steering_angle, vx, yaw_rate)
        state = with_cg_velocity(model, state, model.velocity(cg_velocity(model, state), imposed))
        if math.dist(state[3:6], twist) > 1e-3:
            raise UserError(
                f'{model.config.model} cannot move like that; the nearest twist in its own frame '
                f'is vx {state.vx:.4g}, vy {state.vy:.4g}, yaw rate {state.yaw_rate:.4g}'
            )
        self.reset(state)

    def odom_in_map(self) -> PlanarPose:
        """Where the odom frame must be for the believed pose to land on the true one."""
        true, believed = self.vehicle.state, self.sensors.odometry
        yaw = true.yaw - believed.yaw
        x, y = rotated(believed.x, believed.y, yaw)
        return true.x - x, true.y - y, yaw

    def in_map(self, frame: str, pose: PlanarPose) -> PlanarPose:
        if frame.lstrip('/') in ('', self.frames.map):
            return pose
        if frame.lstrip('/') != self.frames.odom:
            raise UserError(f'its frame is {frame!r:.80}; it must be {self.frames.map}')
        origin_x, origin_y, turn = self.odom_in_map()
        x, y = rotated(pose[0], pose[1], turn)
        return origin_x + x, origin_y + y, turn + pose[2]

    def _report_timeout(self) -> None:
        self.timeouts += 1
        timeout = self.vehicle.config.command_timeout
        self.reporter.warn(
            f'no drive command for {timeout:g} s, so the vehicle stops; publish more often, or '
            'raise command_timeout (0 is never)',
            every=0.25,
        )


def _range_warnings(model: Model, state: State) -> dict[str, Any]:
    return model.range_warnings(cg_velocity(model, state), state.steering_angle, state.ax)


def _range_flags(model: Model, state: State) -> tuple[Any, ...]:
    return tuple(_range_warnings(model, state).values())
