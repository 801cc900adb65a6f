"""The pure step, from a model, a state and the commands that have reached the actuators."""

from typing import Any

from vehicle_sim.equations import TINY, Value, limit, maximum, rotated, where
from vehicle_sim.equations.integrators import INTEGRATORS, Values
from vehicle_sim.equations.symbols import EquationError, identity
from vehicle_sim.models.base import Conditions, Inputs, Model
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.vehicle.commands import (
    FORWARD_SPEED,
    HOLD,
    THROTTLE,
    DriveCommand,
    SteeringCommand,
)
from vehicle_sim.vehicle.drive import DriveActuator, DriveOutput, driven_part
from vehicle_sim.vehicle.steering import SteeringOutput, steer

# Sideways speed in m/s plus yaw rate in rad/s that no real vehicle comes near, and the same for a
# state of a model's own, whose unit is unknown.
DIVERGED = 1000.0
OWN_STATE_DIVERGED = 1e12
# A step that would need more pieces than this has a pole that is not finite.
_MAX_PIECES = 1e6

Actuators = tuple[SteeringOutput, DriveOutput]


def initial_state(model: Model) -> State:
    """Return the state that the parameters initial.* give."""
    config = model.config
    initial, steering = config.initial, config.steering
    return model.state_type(initial.x, initial.y, initial.yaw, initial.speed)._replace(
        steering_target=limit(steering.bias, steering.max_angle) * model.uses('steering.bias'),
        **{name: config[f'initial.{name}'] for name in model.own_states()},
    )


def integrated_states(model: Model) -> tuple[str, ...]:
    """Return the names of what the integrator advances: the pose, and the model's `states`."""
    return 'x', 'y', 'yaw', *model.states


def motion_rates(model: Model, state: State, inputs: Inputs) -> Values:
    """Return the derivative of each of `integrated_states`."""
    state = model.moving(state, inputs)
    rates = model.rates(state, inputs)
    if rates.keys() != set(model.states):
        raise EquationError(
            f'{type(model).__name__} has the states {list(model.states)}, but rates for {[*rates]}'
        )
    return (
        *rotated(state.vx, state.vy, state.yaw),
        state.yaw_rate,
        *(rates[n] for n in model.states),
    )


def diverged_state(model: Model, state: State, before: State) -> State:
    """Return the state of a vehicle that is stopped where it was before a step that diverged."""
    return state._replace(
        **{name: getattr(before, name) for name in ('x', 'y', 'yaw', *model.own_states())},
        **dict.fromkeys((*Velocity._fields, *model.drive_leads, 'ax', 'ay'), 0.0),
        diverged=1.0,
    )


def _delivered(model: Model, state: State) -> Velocity:
    """The velocity that the drive delivers, which may be ahead of the vehicle's own."""
    leads = model.drive_leads.items()
    return state.velocity._replace(**{p: getattr(state, p) + getattr(state, n) for n, p in leads})


def _leads(model: Model, state: State, delivered: Velocity) -> dict[str, Value]:
    """By how much the drive is ahead. It does not wind up while its vehicle is held."""
    leads = {n: getattr(delivered, p) - getattr(state, p) for n, p in model.drive_leads.items()}
    for is_held in model.standstills(state).values() if leads else ():
        leads = {name: where(is_held, 0.0, lead) for name, lead in leads.items()}
    return leads


class Physics:
    """One model under one pair of held commands."""

    def __init__(
        self, model: Model, drive: DriveCommand, steering: SteeringCommand, conditions: Conditions
    ) -> None:
        self._model = model
        self._drive = drive
        self._steering = steering
        self._conditions = conditions
        self._integrator = INTEGRATORS[model.config.integrator]
        self._solved: dict[Any, Actuators] = {}

    def pieces(self, state: State, duration: Value) -> Value:
        """Into how many pieces, not rounded, `duration` must be cut to integrate stably."""
        model = self._model
        start, end = (self._inputs(state, time, duration, duration) for time in (0.0, duration))
        pole = model.fastest_pole(model.moving(state, start), end, duration)
        count = pole * (duration / self._integrator.stability_limit)
        # A pole that is not finite cannot be integrated, and is left to diverge.
        return count if model.is_shipped else where(count < _MAX_PIECES, count, 1.0)

    def advance(self, state: State, duration: Value, horizon: Value) -> State:
        """Integrate one piece. The commands stay as they are for `horizon` seconds."""
        model, names = self._model, integrated_states(self._model)

        def having(values: Values) -> State:
            return state._replace(**dict(zip(names, values, strict=True)))

        def rates(time: Value, values: Values) -> Values:
            return motion_rates(
                model, having(values), self._inputs(state, time, duration, horizon)
            )

        end = self._integrator.step(rates, tuple(getattr(state, n) for n in names), duration)
        inputs = self._inputs(state, duration, duration, horizon)
        steering, driving = self._actuators(state, duration, duration)
        moved = model.moving(having(end), inputs)
        return moved._replace(
            steering_angle=steering.angle,
            steering_target=steering.target,
            steering_rate=steering.rate,
            acceleration=driving.acceleration,
            throttle=0.0 if driving.throttle is None else driving.throttle,
            speed_demand=inputs.acceleration,
            easing_jerk=driving.easing_jerk,
            **_leads(model, moved, driving.velocity),
        )

    def finish(self, state: State, before: State) -> State:
        """End the step that began at `before`: add accelerations, and catch divergence."""
        model = self._model
        throttle = state.throttle if self._drive.kind == THROTTLE else None
        delivered = _delivered(model, state)
        inputs = Inputs(
            state.steering_angle, *delivered, state.speed_demand, throttle, self._conditions
        )
        state = state._replace(**model.settle(state, inputs))
        # What the actuators impose can jump, so its rate is the mean over the step.
        means = zip(Velocity._fields, state.velocity, before.velocity, strict=True)
        rates = {name: (new - old) / model.config.period for name, new, old in means}
        rates.update(model.rates(state, inputs))
        vx, vy, yaw_rate = model.cg_velocity(state)
        state = state._replace(
            ax=rates['vx'] - yaw_rate * vy,
            ay=rates['vy'] + rates['yaw_rate'] * model.cg_ahead + yaw_rate * vx,
        )
        return self._stopped_if_diverged(state, before) if model.can_diverge else state

    def whole_step(self, state: State) -> State:
        """`advance` and `finish` for a step that needs no cutting."""
        period = self._model.config.period
        return self.finish(self.advance(state, period, period), state)

    def _inputs(self, state: State, time: Value, duration: Value, horizon: Value) -> Inputs:
        steering, driving = self._actuators(state, time, duration)
        demand: Value = 0.0
        if self._model.needs_acceleration:
            # A jump in speed is spread over all pieces of a step; a gradual change is followed.
            limits = self._model.config.drive
            lag = limits.time_constant + limits.brake_time_constant
            gradual = lag + limits.max_acceleration + limits.max_deceleration > 0
            horizon = where(gradual, duration, horizon)
            aim = self._actuators(state, horizon, duration)[1].velocity.vx
            demand = (aim - _delivered(self._model, state).vx) / maximum(horizon, TINY)
        return Inputs(
            steering.angle, *driving.velocity, demand, driving.throttle, self._conditions
        )

    def _actuators(self, state: State, time: Value, duration: Value) -> Actuators:
        """Their outputs `time` seconds into a piece that starts at `state`."""
        # An integrator asks for the same instants again, and tracing them twice is slow.
        key = tuple(map(identity, (time, duration, *state)))
        if key not in self._solved:
            self._solved[key] = self._solve_actuators(state, time, duration)
        return self._solved[key]

    def _solve_actuators(self, state: State, time: Value, duration: Value) -> Actuators:
        model = self._model
        steering = SteeringOutput(0.0, 0.0)
        if model.has_actuator('steering_angle'):
            steering = steer(model, state, self._steering, time)
        # A speed command is along base_link's path. These shares turn that into forward speed.
        before: Value = 1.0
        after: Value = 1.0
        share = model.forward_share(steering.angle)
        if self._drive.kind not in (FORWARD_SPEED, HOLD):
            before, after, share = model.forward_share(state.steering_angle), share, 1.0
        start = _delivered(model, state)
        start = driven_part(model, start._replace(vx=start.vx / before))
        driving = DriveActuator(model, self._drive, state, start, share).at(time, duration)
        velocity = driving.velocity._replace(vx=driving.velocity.vx * after)
        return steering, driving._replace(velocity=velocity)

    def _stopped_if_diverged(self, state: State, before: State) -> State:
        model = self._model
        # One sum of all that must stay bounded, so that a NaN in any part fails the comparison.
        size = before.diverged * DIVERGED
        for name in model.states:
            if name != 'vx':
                scale = 1.0 if name in Velocity._fields else DIVERGED / OWN_STATE_DIVERGED
                size = size + abs(getattr(state, name)) * scale
        if not model.is_shipped:
            for name in ('x', 'y', 'yaw', 'vx', 'ax', 'ay'):
                size = size + abs(getattr(state, name)) * (DIVERGED / OWN_STATE_DIVERGED)
        stopped = diverged_state(model, state, before)
        is_sound = size < DIVERGED
        return type(state)(*(where(is_sound, *pair) for pair in zip(state, stopped, strict=True)))
