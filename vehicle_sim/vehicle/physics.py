"""The pure step, from a model, a state and the commands that have reached the actuators."""

from functools import cache

from vehicle_sim.equations.functions import TINY, cos, maximum, sin, where
from vehicle_sim.equations.integrators import INTEGRATORS, Values
from vehicle_sim.models.base import Inputs, Model, Velocity
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.vehicle.commands import (
    FORWARD_SPEED,
    HOLD,
    THROTTLE,
    DriveCommand,
    SteeringCommand,
)
from vehicle_sim.vehicle.drive import DriveActuator, DriveOutput
from vehicle_sim.vehicle.state import State, cg_velocity, with_cg_velocity
from vehicle_sim.vehicle.steering import SteeringOutput, steer

# Sideways speed in m/s plus yaw rate in rad/s that no real vehicle comes near.
DIVERGED = 1000.0
DIVERGENCE_ADVICE = 'it is unstable at this speed, or the step is too coarse for the integrator'


def motion_rates(model: Model, values: Values, inputs: Inputs) -> Values:
    """The derivatives of base_link's x, y and yaw, and of the center of gravity's Velocity."""
    _, _, yaw, *integrated = values
    velocity = model.velocity(Velocity(*integrated), inputs)
    vx, vy, yaw_rate = with_cg_velocity(model, State(), velocity)[3:6]
    return (
        vx * cos(yaw) - vy * sin(yaw),
        vx * sin(yaw) + vy * cos(yaw),
        yaw_rate,
        *model.rates(velocity, inputs),
    )


class Physics:
    """One model under one pair of held commands."""

    def __init__(self, model: Model, drive_command: DriveCommand, steering: SteeringCommand):
        self._model = model
        self._drive = drive_command
        self._steering = steering
        self._integrator = INTEGRATORS[model.config.integrator]

    def pieces(self, state: State, duration: Value) -> Value:
        """Into how many pieces, not rounded, `duration` must be cut to integrate stably."""
        model = self._model
        start, end = (self._inputs(state, time, duration, duration) for time in (0.0, duration))
        pole = model.fastest_pole(model.velocity(cg_velocity(model, state), start), end, duration)
        return pole * (duration / self._integrator.stability_limit)

    def advance(self, state: State, duration: Value, horizon: Value) -> State:
        """Integrate one piece. The commands stay as they are for `horizon` seconds."""
        model = self._model

        @cache
        def inputs_at(time: Value) -> Inputs:
            return self._inputs(state, time, duration, horizon)

        def rates(time: Value, values: Values) -> Values:
            return motion_rates(model, values, inputs_at(time))

        start = (state.x, state.y, state.yaw, *cg_velocity(model, state))
        x, y, yaw, *integrated = self._integrator.step(rates, start, duration)
        inputs = inputs_at(duration)
        steering, driving = self._actuators(state, duration, duration)
        moved = state._replace(
            x=x,
            y=y,
            yaw=yaw,
            steering_angle=steering.angle,
            steering_target=steering.target,
            steering_rate=steering.rate,
            acceleration=driving.acceleration,
            throttle=0.0 if driving.throttle is None else driving.throttle,
            speed_demand=inputs.acceleration,
            easing_jerk=driving.easing_jerk,
        )
        return with_cg_velocity(model, moved, model.velocity(Velocity(*integrated), inputs))

    def finish(self, state: State, before: State) -> State:
        """End the step that began at `before`: add accelerations, and catch divergence."""
        model = self._model
        throttle = state.throttle if self._drive.kind == THROTTLE else None
        inputs = Inputs(
            state.steering_angle, state.vx, state.yaw_rate, state.speed_demand, throttle, state.ax
        )
        velocity = model.settle(cg_velocity(model, state), inputs)
        rates, previous = model.rates(velocity, inputs), cg_velocity(model, before)
        # What the actuators impose can jump, so its rate is the mean over the step.
        vx_rate, vy_rate, _ = (
            rate if name in model.dynamic_states else (new - old) / model.config.period
            for name, rate, new, old in zip(
                Velocity._fields, rates, velocity, previous, strict=True
            )
        )
        state = state._replace(
            ax=vx_rate - velocity.yaw_rate * velocity.vy,
            ay=vy_rate + velocity.yaw_rate * velocity.vx,
        )
        if not model.dynamic_states:
            return state
        if throttle is not None:
            state = with_cg_velocity(model, state, velocity)
        sound = abs(state.vy) + abs(state.yaw_rate) + before.diverged * DIVERGED < DIVERGED
        stopped = state._replace(x=before.x, y=before.y, yaw=before.yaw, diverged=1.0)
        stopped = stopped._replace(vx=0.0, vy=0.0, yaw_rate=0.0, ax=0.0, ay=0.0)
        return State(*(where(sound, *pair) for pair in zip(state, stopped, strict=True)))

    def _actuators(
        self, state: State, time: Value, duration: Value
    ) -> tuple[SteeringOutput, DriveOutput]:
        model = self._model
        steering = SteeringOutput(0.0, 0.0)
        if model.steered:
            steering = steer(model.config, state, self._steering, time)
        before = after = 1.0
        if self._drive.kind not in (FORWARD_SPEED, HOLD):
            before, after = map(model.forward_share, (state.steering_angle, steering.angle))
        start = Velocity(state.vx / before, 0.0, 0.0 if model.steered else state.yaw_rate)
        driving = DriveActuator(model, self._drive, state, start).at(time, duration)
        velocity = driving.velocity._replace(vx=driving.velocity.vx * after)
        return steering, driving._replace(velocity=velocity)

    def _inputs(self, state: State, time: Value, duration: Value, horizon: Value) -> Inputs:
        steering, driving = self._actuators(state, time, duration)
        demand = 0.0
        if 'vx' in self._model.dynamic_states:
            # A jump in speed is spread over all pieces of a step; a gradual change is followed.
            limits = self._model.config.drive
            gradual = limits.time_constant + limits.max_acceleration + limits.max_deceleration > 0
            horizon = where(gradual, duration, horizon)
            aim = self._actuators(state, horizon, duration)[1].velocity.vx
            demand = (aim - state.vx) / maximum(horizon, TINY)
        return Inputs(
            steering.angle,
            driving.velocity.vx,
            driving.velocity.yaw_rate,
            demand,
            driving.throttle,
            state.ax,
        )
