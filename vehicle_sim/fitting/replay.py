"""Feeding a log's inputs to the simulator."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.config.derivation import with_changes
from vehicle_sim.fitting.preparation import Stretch, speed_column
from vehicle_sim.logs.channels import WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.simulation.run import slip_angle
from vehicle_sim.vehicle import commands
from vehicle_sim.vehicle.commands import DriveCommand, SteeringCommand
from vehicle_sim.vehicle.stepper import Stepper

# The values of a log at one step, by column. In a batch they are arrays.
LogRow = Mapping[str, Numbers]

# In rad/s: a steering rate that stands for no limit.
UNLIMITED_RATE = 1e6

_STEERING = [name for name in PARAMETERS if name.startswith('steering.')]
# Forces and traction belong to the chassis, and act whether or not the speed is commanded.
_OF_THE_CHASSIS = ('max_force', 'max_brake_force', 'front_share', 'traction_control')
_DRIVE = [n for n in PARAMETERS if n.startswith('drive.') and not n.endswith(_OF_THE_CHASSIS)]


class Feed(NamedTuple):
    """Which of a model's inputs are the log's commands. The others are its measurements."""

    drive_commanded: bool = False
    steering_commanded: bool = False

    @classmethod
    def commands_of(cls, columns: Container[str]) -> 'Feed':
        """Return the feed that uses commands wherever the log has them."""
        drive = 'speed_command' in columns or 'left_wheel_command' in columns
        return cls(drive, 'steering_command' in columns or 'yaw_rate_command' in columns)

    @classmethod
    def measurements_of(cls, columns: Container[str]) -> 'Feed':
        """Return the feed that uses a car's measurements wherever the log has them."""
        return cls('vx' not in columns, 'steering_angle' not in columns)

    def ideal_actuators(self) -> dict[str, float]:
        """Return ideal actuators for the measured inputs, which have passed the real ones."""
        values = {}
        if not self.steering_commanded:
            values = {name: PARAMETERS[name].default for name in _STEERING}
            values['steering.max_angle'] = PARAMETERS['steering.max_angle'].high
        if not self.drive_commanded:
            for name in _DRIVE:
                # A derived default follows another lag or limit, and so is zero too.
                default = PARAMETERS[name].default
                values[name] = 0.0 if default is None else default
        return values


def history_steps(config: Config) -> int:
    """Return how many earlier commands the longest delay holds."""
    longest = max(np.max(config.steering.delay), np.max(config.drive.delay))
    return int(np.ceil(longest / config.period))


def replay(config: Config, feed: Feed, rows: Iterable[LogRow], batch: bool) -> Iterator[State]:
    """Yield a state for each row after the first `history_steps`, which only fill the delays.

    The first state is the measured one. From there on nothing but the inputs is read.
    """
    model, stepper, later = make_model(config), Stepper(config, batch), iter(rows)
    for row in islice(later, history_steps(config) + 1):
        state = _measured_state(model, row)
        if history_steps(config):
            stepper.step(state, _drive(model, feed, row), _steering(model, feed, row, state))
    yield state
    for row in later:
        drive, steering = _drive(model, feed, row), _steering(model, feed, row, state)
        state = State._make(stepper.step(state, drive, steering))
        yield state


def free_run(
    config: Config, feed: Feed, stretches: list[Stretch], channels: list[str]
) -> dict[str, Array]:
    """Run through each stretch, from its first measured state, fed only the inputs.

    Returns:
        Each of `channels`, with the runs end to end.
    """
    config = with_changes(config, {**feed.ideal_actuators(), 'rate': 1 / stretches[0].period})
    recorded = np.empty((sum(map(len, stretches)), len(State._fields)))
    slots = iter(recorded)
    for stretch in stretches:
        index = np.arange(stretch.start - history_steps(config), stretch.stop).clip(0)
        table = np.column_stack([values[index] for values in stretch.columns.values()])
        rows = (dict(zip(stretch.columns, row.tolist(), strict=True)) for row in table)
        for state in replay(config, feed, rows, batch=False):
            next(slots)[:] = state
    model, states = make_model(config), State(*recorded.T)
    return {name: observed(model, states, name) for name in channels}


def observed(model: Model, state: State, channel: str) -> Numbers:
    """Return a state's value of a log's channel."""
    if channel == 'slip_angle':
        return slip_angle(model, state.vx, state.vy, state.yaw_rate)
    return getattr(state, channel)


def _measured_state(model: Model, row: LogRow) -> State:
    limits = model.config.steering
    speed = row[speed_column(row)]
    yaw_rate = row['yaw_rate']
    steering, vy = 0.0, 0.0
    if model.has_actuator('steering_angle'):
        commanded = limits.gain * row.get('steering_command', 0.0) + limits.bias
        steering = row.get('fed_steering', commanded)
        # Unless it is measured, the rear axle starts with no sideways speed.
        vy = yaw_rate * (model.config.vehicle.cg_to_rear_axle - model.cg_ahead)
    if 'slip_angle' in row:
        vy = _if_known(np.tan(row['slip_angle']) * speed - yaw_rate * model.cg_ahead, vy)
    elif 'vy' in row:
        vy = _if_known(row['vy'], vy)
    return State(
        vx=speed, vy=vy, yaw_rate=yaw_rate, steering_angle=steering, steering_target=steering
    )


def _if_known(value: Numbers, otherwise: Numbers) -> Numbers:
    chosen = np.where(np.isfinite(value), value, otherwise)
    return chosen if chosen.ndim else float(chosen)


def _drive(model: Model, feed: Feed, row: LogRow) -> DriveCommand:
    if feed.drive_commanded and 'yaw_rate_command' in row:
        return DriveCommand(commands.FORWARD_SPEED, row['speed_command'], row['yaw_rate_command'])
    if not model.has_actuator('steering_angle'):
        sources = WHEEL_COMMANDS if feed.drive_commanded else WHEEL_SPEEDS
        wheels = {name: row[source] for name, source in zip(WHEEL_SPEEDS, sources, strict=True)}
        return commands.drive_command(model, wheels, DriveCommand())
    if not feed.drive_commanded:
        return DriveCommand(commands.FORWARD_SPEED, row['fed_speed'])
    if 'acceleration_limit' in row:
        limit = row['acceleration_limit']
        return DriveCommand(commands.RAMPED_SPEED, row['speed_command'], 0.0, limit)
    return DriveCommand(commands.SPEED, row['speed_command'])


def _steering(model: Model, feed: Feed, row: LogRow, state: State) -> SteeringCommand:
    if not model.has_actuator('steering_angle'):
        return SteeringCommand()
    if not feed.steering_commanded:
        angle = row['fed_steering']
        rate = abs(angle - state.steering_angle) / model.config.period + 1e-9
        rate = rate + row['steering_jumps'] * UNLIMITED_RATE
        return SteeringCommand(commands.RAMPED_ANGLE, angle, 0.0, rate)
    if 'steering_command' not in row:
        return SteeringCommand(commands.TURN, row['yaw_rate_command'], row['speed_command'])
    if 'steering_rate_limit' in row:
        limit = row['steering_rate_limit']
        # In a message, 0 is no limit.
        limit = limit + (limit == 0) * UNLIMITED_RATE
        return SteeringCommand(commands.RAMPED_ANGLE, row['steering_command'], 0.0, limit)
    return SteeringCommand(commands.ANGLE, row['steering_command'])
