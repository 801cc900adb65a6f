"""A single-track car with Magic Formula tires, driven and braked by forces.

No small angles. Each axle's force stays inside its friction circle, and load moves between the
axles with acceleration. Valid from standstill to the limit of grip and through spins. Wheels have
no spin dynamics, and there is no roll, lateral load transfer or downforce.
"""

from typing import NamedTuple

from vehicle_sim.equations import (
    TINY,
    Condition,
    Value,
    atan,
    clip,
    cos,
    limit,
    maximum,
    minimum,
    or_unlimited,
    sin,
    where,
)
from vehicle_sim.models.base import GRAVITY, Conditions, Inputs, speed_range
from vehicle_sim.models.dynamic_bicycle import SPEED_FLOOR, DynamicBicycle, outside_force
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.models.tires import magic_formula, spare_grip
from vehicle_sim.parameters.schema import Config

AIR_DENSITY = 1.225
# Brakes and rolling resistance fade over the last STOP_TIME seconds of a stop, so they never
# push backwards. Below REST_SPEED, in m/s, they hold the vehicle.
STOP_TIME = 0.01
REST_SPEED = 1e-4


class Axle(NamedTuple):
    """Forces in the wheel's frame, and the most that their resultant can be."""

    longitudinal: Value
    lateral: Value
    grip: Value


class PacejkaBicycle(DynamicBicycle):
    """The model `pacejka_bicycle`."""

    commands = DynamicBicycle.commands | {'throttle'}
    actuators = ('acceleration', 'steering_angle')
    states = ('vx', 'vy', 'yaw_rate')
    parameters = (
        *DynamicBicycle.parameters,
        *('road_friction', 'tires.front.', 'tires.rear.'),
        *('vehicle.cg_height', 'vehicle.drag_area', 'vehicle.rolling_resistance'),
        *('drive.traction_control', 'drive.max_force', 'drive.max_brake', 'drive.front_share'),
    )

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        drive, tires = config.drive, config.tires
        self.weight = self.mass * GRAVITY
        self.front_load_share = self.to_rear / self.wheelbase
        self.rolling_force = config.vehicle.rolling_resistance * self.weight
        dry_grip = maximum(tires.front.friction, tires.rear.friction) * self.weight
        self.full_throttle = where(drive.max_force > 0, drive.max_force, self.weight / 2)
        self.full_brake = where(drive.max_brake_force > 0, drive.max_brake_force, dry_grip)

    def timeout_deceleration(self, conditions: Conditions) -> Value:
        """Return what a fifth of the grip gives, in m/s²."""
        # Hard braking in a bend unloads the rear axle and spins the car.
        return 0.2 * GRAVITY * maximum(minimum(*self._frictions(conditions)), TINY)

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return the state's, since all of it is integrated."""
        return state.velocity

    def rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """Return the rates of vx, vy and yaw_rate that the axles' forces give."""
        front, rear = self.axle_forces(state, inputs)
        steering = inputs.steering_angle
        front_sideways = front.longitudinal * sin(steering) + front.lateral * cos(steering)
        forward = self._forward_acceleration(front, rear, state, inputs)
        return {
            'vx': forward + state.yaw_rate * self.cg_velocity(state).vy,
            **self.lateral_rates(state, inputs.conditions, front_sideways, rear.lateral),
        }

    def axle_forces(self, state: State, inputs: Inputs) -> tuple[Axle, Axle]:
        """Return the forces of the front and the rear axle, in newtons."""
        # Forces move load and load limits forces: one round from the last step's answer.
        front, rear = self._axles_under(state.ax, state, inputs)
        ax = self._forward_acceleration(front, rear, state, inputs)
        return self._axles_under(ax, state, inputs)

    def settle(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """Bring a vehicle that creeps under its brakes or its rolling resistance to rest."""
        if inputs.throttle is None:
            return {}
        holding = self.rolling_force - inputs.throttle * self.full_throttle
        vx, vy, yaw_rate = self.cg_velocity(state)
        motion = abs(vx) + abs(vy) + abs(yaw_rate) * self.wheelbase
        at_rest = motion < where(holding > 0, REST_SPEED, 0.0)
        return {name: where(at_rest, 0.0, getattr(state, name)) for name in Velocity._fields}

    def fastest_pole(self, state: State, inputs: Inputs, duration: Value) -> Value:
        """Return a bound from the tires and the brakes, at the lowest speed of the step."""
        vx, vy, yaw_rate = self.cg_velocity(state)
        friction = maximum(*self._frictions(inputs.conditions))
        slowest = abs(vx) - (friction * GRAVITY + abs(yaw_rate * vy)) * duration
        braking = 0.0
        if inputs.throttle is not None:
            yawing = self.mass * self.front_load_share * self.to_front**2 / self.yaw_inertia
            braking = (2 + yawing) / STOP_TIME * SPEED_FLOOR
        return self.lateral_pole(slowest, braking) + 4 * abs(yaw_rate)

    def range_warnings(self, state: State) -> dict[str, Condition]:
        """Warn of an axle that lifts."""
        lever = state.ax * (self.config.vehicle.cg_height / GRAVITY)
        lifting = maximum(lever - self.to_rear, -lever - self.to_front)
        advice = 'an axle lost all its load, so a real vehicle would tip; check vehicle.cg_height'
        return {advice: lifting > 0}

    def _frictions(self, conditions: Conditions) -> tuple[Value, Value]:
        tires, (front, rear) = self.config.tires, conditions.friction
        return tires.front.friction * front, tires.rear.friction * rear

    def _axles_under(self, ax: Value, state: State, inputs: Inputs) -> tuple[Axle, Axle]:
        front_friction, rear_friction = self._frictions(inputs.conditions)
        static_front = self.weight * self.front_load_share
        transfer = ax * (self.mass * self.config.vehicle.cg_height / self.wheelbase)
        front_load = clip(static_front - transfer, 0.0, self.weight)
        front_grip = front_friction * front_load
        rear_grip = rear_friction * (self.weight - front_load)

        front_slip, rear_slip = self._slips(state, inputs.steering_angle)
        tires = self.config.tires
        front_use = magic_formula(tires.front, front_friction * static_front, front_slip)
        rear_use = magic_formula(
            tires.rear, rear_friction * (self.weight - static_front), rear_slip
        )
        front = Axle(0.0, front_grip * front_use, front_grip)
        rear = Axle(0.0, rear_grip * rear_use, rear_grip)

        if inputs.throttle is not None:
            front_ask, rear_ask = self._pedal_forces(inputs.throttle, front, rear, state, inputs)
        elif not self.config.drive.traction_control:
            front_ask, rear_ask = self._holding_forces(front, front_grip, rear_grip, state, inputs)
        else:
            front_spare = spare_grip(front_grip, front.lateral)
            rear_spare = spare_grip(rear_grip, rear.lateral)
            front_ask, rear_ask = self._holding_forces(
                front, front_spare, rear_spare, state, inputs
            )
            return (
                front._replace(longitudinal=limit(front_ask, front_spare)),
                rear._replace(longitudinal=limit(rear_ask, rear_spare)),
            )
        return _drive_first(front, front_ask), _drive_first(rear, rear_ask)

    def _slips(self, state: State, steering: Value) -> tuple[Value, Value]:
        forward, sideways = self._front_wheel_velocity(state, steering)
        front_slip = atan(sideways / maximum(abs(forward), SPEED_FLOOR))
        rear_slip = atan(
            (state.vy + self.axles[1] * state.yaw_rate) / maximum(abs(state.vx), SPEED_FLOOR)
        )
        return front_slip, rear_slip

    def _front_wheel_velocity(self, state: State, steering: Value) -> tuple[Value, Value]:
        vx, vy = state.vx, state.vy + self.axles[0] * state.yaw_rate
        return vx * cos(steering) + vy * sin(steering), vy * cos(steering) - vx * sin(steering)

    def _holding_forces(
        self, front: Axle, front_room: Value, rear_room: Value, state: State, inputs: Inputs
    ) -> tuple[Value, Value]:
        """Each axle's force for the wanted acceleration. Brakes share it by the room they have."""
        drive = self.config.drive
        needed = self._needed_force(front, state, inputs) + self._rolling(state.vx, 0.0)
        braking = needed * state.vx < 0
        brake_share = front_room / maximum(front_room + rear_room, TINY)
        share = where(braking, brake_share, drive.front_share)
        most = where(braking, or_unlimited(drive.max_brake_force), or_unlimited(drive.max_force))
        force = limit(needed / (share * cos(inputs.steering_angle) + (1 - share)), most)
        return share * force, (1 - share) * force

    def _pedal_forces(
        self, throttle: Value, front: Axle, rear: Axle, state: State, inputs: Inputs
    ) -> tuple[Value, Value]:
        drive = self.config.drive
        push = maximum(throttle, 0.0) * self.full_throttle
        governed = self._needed_force(front, state, inputs) + self.rolling_force
        push = where(drive.max_speed + drive.max_acceleration > 0, clip(governed, 0.0, push), push)

        brake = self._brake_force(
            maximum(-throttle, 0.0) * self.full_brake, push, front, state, inputs
        )
        brake_share = front.grip / maximum(front.grip + rear.grip, TINY)
        front_forward, _ = self._front_wheel_velocity(state, inputs.steering_angle)
        front_stop = front_forward * (self.mass * self.front_load_share / STOP_TIME)
        rear_stop = state.vx * (self.mass * (1 - self.front_load_share) / STOP_TIME)
        return (
            drive.front_share * push - limit(front_stop, brake_share * brake),
            (1 - drive.front_share) * push - limit(rear_stop, (1 - brake_share) * brake),
        )

    def _brake_force(
        self, brake: Value, push: Value, front: Axle, state: State, inputs: Inputs
    ) -> Value:
        """What the pedal or a speed above the top asks for, within the deceleration limit."""
        drive, vx = self.config.drive, state.vx
        excess = abs(vx - clip(vx, *speed_range(drive)))
        slowing = self._drag(state, inputs) + front.lateral * sin(inputs.steering_angle) - push
        slowing = where(vx < 0, -slowing, slowing) + self.rolling_force
        governed = clip(excess * (self.mass / self.config.period) - slowing, 0.0, self.full_brake)
        brake = where(excess > 0, maximum(brake, governed), brake)
        return minimum(
            brake, maximum(self.mass * or_unlimited(drive.max_deceleration) - slowing, 0.0)
        )

    def _needed_force(self, front: Axle, state: State, inputs: Inputs) -> Value:
        """Along the body, to change forward speed as asked, before rolling resistance."""
        inertia = self.mass * (inputs.acceleration - state.yaw_rate * self.cg_velocity(state).vy)
        return inertia + self._drag(state, inputs) + front.lateral * sin(inputs.steering_angle)

    def _forward_acceleration(
        self, front: Axle, rear: Axle, state: State, inputs: Inputs
    ) -> Value:
        steering = inputs.steering_angle
        force = front.longitudinal * cos(steering) - front.lateral * sin(steering)
        force = force + rear.longitudinal - self._drag(state, inputs)
        push = 0.0 if inputs.throttle is None else where(inputs.throttle > 0, force, 0.0)
        return (force - self._rolling(state.vx, push)) / self.mass

    def _rolling(self, vx: Value, push: Value) -> Value:
        """Rolling resistance. At rest it opposes the push, so that a weak one moves nothing."""
        to_stop = vx * (self.mass / STOP_TIME)
        to_hold = to_stop + where(abs(to_stop) < self.rolling_force, push, 0.0)
        return where(self.rolling_force > 0, limit(to_hold, self.rolling_force), 0.0)

    def _drag(self, state: State, inputs: Inputs) -> Value:
        """What the air and an outside force hold the vehicle back with."""
        air = 0.5 * AIR_DENSITY * self.config.vehicle.drag_area * state.vx * abs(state.vx)
        return air - outside_force(state, inputs.conditions)[0]


def _drive_first(axle: Axle, asked: Value) -> Axle:
    """The drive or brake force takes what grip it can, and cornering gets the rest."""
    longitudinal = limit(asked, axle.grip)
    return Axle(longitudinal, limit(axle.lateral, spare_grip(axle.grip, longitudinal)), axle.grip)
