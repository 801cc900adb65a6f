"""A whole run in one call."""

import math
import os
import struct
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, repeat, starmap
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.equations.functions import clip
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.files import PathLike
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model, speed_range
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.schema import Config
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.maneuvers import SHAPES, Maneuver
from vehicle_sim.simulation.run import RECORDED, Run
from vehicle_sim.simulation.schedule import Schedule, make_schedule, read_schedule
from vehicle_sim.vehicle.commands import (
    DriveCommand,
    SteeringCommand,
    check_names,
    drive_command,
    steering_command,
)
from vehicle_sim.vehicle.config import ConfigSource, ignored_parameters, load_config
from vehicle_sim.vehicle.delays import Command
from vehicle_sim.vehicle.physics import DIVERGENCE_ADVICE
from vehicle_sim.vehicle.state import State, cg_velocity, initial_state
from vehicle_sim.vehicle.stepper import RawState, Stepper
from vehicle_sim.vehicle.vehicle import Vehicle

# Steps times vehicles. Each takes 88 bytes.
MAX_VEHICLE_STEPS = 50_000_000

Controller = Callable[[float, State], dict[str, Any] | None]

_CHUNK = 4096
# A time within this share of a step counts as on it, as a rounded one in a file should.
_ON_STEP = 0.01
_DURATION = Parameter(0.0, '', 's', 0, 1e12, batch=False)
_pack_state = struct.Struct(f'{len(State._fields)}d').pack


def simulate(
    config: ConfigSource,
    commands: PathLike | Mapping[str, Any] | Maneuver | Controller,
    duration: float | None = None,
    progress: bool = False,
) -> Run:
    """Drive one vehicle, or a batch, and return its ground truth.

    `commands` is a commands file, a mapping with the same columns, a Maneuver or its name, or
    `controller(time, state)` that returns commands by name. The run lasts for `duration`, or else
    until the last row.
    """
    config = load_config(config)
    swept = [name for name, value in config.given.items() if isinstance(value, np.ndarray)]
    if ignored := ignored_parameters([config], swept):
        warnings.warn(ignored, SimulationWarning, stacklevel=2)
    if duration is not None:
        duration = _DURATION.convert('duration', duration)
    if isinstance(commands, str) and commands in SHAPES:
        commands = Maneuver(commands)
    if callable(commands):
        if duration is None:
            raise UserError('simulate needs a duration with a controller')
        steps = _count_steps(config, duration, config.batch_size)
        vehicles, states = _closed_loop(Vehicle(config), commands, steps)
    else:
        if isinstance(commands, Maneuver):
            config, commands = _plan(config, commands, duration)
        schedule = _schedule(config, commands, duration)
        vehicles = _batch_size(config, schedule)
        steps = _count_steps(config, schedule.time[-1] if duration is None else duration, vehicles)
        states = _open_loop(make_model(config), schedule, steps, vehicles)
    recorded = _record(states, steps + 1, vehicles, progress)
    _warn(make_model(config), recorded)
    return Run.from_states(config, recorded)


def _plan(
    config: Config, maneuver: Maneuver, duration: float | None
) -> tuple[Config, dict[str, Any]]:
    model = make_model(config)
    speed = maneuver.speed_for(model)
    if np.any(clip(speed, *speed_range(config.drive)) != speed):
        raise UserError(
            'the speed of the maneuver is past drive.max_speed or drive.max_reverse_speed'
        )
    vehicles = max(np.size(speed), np.size(maneuver.amplitude), config.batch_size or 1)
    seconds = maneuver.duration_for(model) if duration is None else duration
    time = np.arange(_count_steps(config, seconds, vehicles) + 1) / config.rate
    return load_config(config, {'initial.speed': speed}), maneuver.commands(model, time)


def _schedule(config: Config, commands: Any, duration: float | None) -> Schedule:
    if isinstance(commands, str | os.PathLike):
        schedule = read_schedule(commands)
    else:
        schedule = make_schedule({**({} if duration is None else {'time': [0]}), **commands})
    check_names(config.model, tuple(schedule.columns))
    return schedule


def _batch_size(config: Config, schedule: Schedule) -> int | None:
    sizes = {config.batch_size, schedule.batch_size} - {None}
    if len(sizes) > 1:
        raise UserError(
            f'the config has {config.batch_size} vehicles and the commands {schedule.batch_size}'
        )
    return sizes.pop() if sizes else None


def _count_steps(config: Config, duration: float, vehicles: int | None) -> int:
    steps = duration * config.rate + _ON_STEP
    if steps * (vehicles or 1) >= MAX_VEHICLE_STEPS + 1:
        each = f' for each of {vehicles:,} vehicles' if (vehicles or 1) > 1 else ''
        raise UserError(
            f'{duration:g} s at {config.rate:g} Hz is {steps:,.0f} steps{each}; the limit is '
            f'{MAX_VEHICLE_STEPS:,} in all, and time counts seconds from 0'
        )
    return math.floor(steps)


def _closed_loop(
    vehicle: Vehicle, controller: Controller, steps: int
) -> tuple[int | None, Iterator[RawState]]:
    def states() -> Iterator[RawState]:
        for _ in range(steps):
            answer = controller(vehicle.time, vehicle.state)
            if not isinstance(answer, dict) and answer is not None:
                raise UserError(f'a controller must return commands by name, not {answer!r:.60}')
            yield vehicle.step(**(answer or {}))

    # The controller's first answer shows whether it drives a batch.
    start: list[RawState] = [vehicle.state]
    later = states()
    start += islice(later, 1)
    _count_steps(vehicle.config, steps / vehicle.config.rate, vehicle.batch_size)
    return vehicle.batch_size, chain(start, later)


def _open_loop(
    model: Model, schedule: Schedule, steps: int, vehicles: int | None
) -> Iterator[RawState]:
    step = Stepper(model.config, vehicles is not None).step
    state: RawState = initial_state(model)
    yield state
    row_starts = schedule.time * model.config.rate - _ON_STEP
    idle = min(max(math.ceil(row_starts[0]), 0), steps)
    held = repeat((DriveCommand(), SteeringCommand()), idle)
    chunk = max(_CHUNK // (vehicles or 1), 16)
    row_chunks = (
        np.searchsorted(row_starts, np.arange(start, min(start + chunk, steps)), 'right') - 1
        for start in range(idle, steps, chunk)
    )
    scheduled = (_commands_of(model, schedule, rows, vehicles) for rows in row_chunks)
    for drive, steering in chain(held, chain.from_iterable(scheduled)):
        state = step(state, drive, steering)
        yield state


def _commands_of(
    model: Model, schedule: Schedule, rows: Any, vehicles: int | None
) -> Iterable[tuple[Command, Command]]:
    """Both commands for each of these rows, translated for all rows at once."""
    inputs = {name: column[rows] for name, column in schedule.columns.items()}
    if vehicles:
        inputs = {name: values.reshape(len(rows), -1) for name, values in inputs.items()}

    def per_row(value: Any) -> Iterable[Any]:
        if not isinstance(value, np.ndarray):
            return repeat(value, len(rows))
        return value.ravel().tolist() if value.size == len(rows) else value

    drive = drive_command(model, inputs, DriveCommand())
    steering = steering_command(model, inputs, SteeringCommand())
    drives, steerings = (zip(*map(per_row, each), strict=True) for each in (drive, steering))
    return zip(drives, steerings, strict=True)


def _record(states: Iterator[RawState], rows: int, vehicles: int | None, progress: bool) -> Array:
    with progress_bar(rows, 'simulating', 'step', progress) as advance:
        if vehicles:
            recorded: Array = np.empty((rows, RECORDED, vehicles))
            for row, state in zip(recorded, states, strict=True):
                for field, value in zip(row, state, strict=False):
                    field[:] = value
                advance(1)
            return recorded
        recorded = np.empty((RECORDED, rows)).T
        for start in range(0, rows, _CHUNK):
            try:
                packed = b''.join(starmap(_pack_state, islice(states, _CHUNK)))
            except struct.error:
                raise UserError(
                    'the controller gave arrays, but not in its first answer'
                ) from None
            block = np.frombuffer(packed).reshape(-1, len(State._fields))
            recorded[start : start + _CHUNK] = block[:, :RECORDED]
            advance(len(block))
        return recorded


def _warn(model: Model, recorded: Array) -> None:
    """Say once each way in which the run left the model's range, and when it first did."""
    found: dict[str, float] = {}
    chunk = max(16 * _CHUNK * RECORDED // recorded[0].size, 1)
    for start in range(0, len(recorded), chunk):
        state = State(*np.moveaxis(recorded[start : start + chunk], 1, 0))
        flags = model.range_warnings(cg_velocity(model, state), state.steering_angle, state.ax)
        flags[f'diverged and was stopped: {DIVERGENCE_ADVICE}'] = state.diverged > 0
        for message, flag in flags.items():
            if message not in found and np.any(flag):
                found[message] = (start + np.argwhere(flag)[0, 0]) * model.config.period
    for message, time in found.items():
        text = f'{model.config.model} at {time:g} s: {message}'
        warnings.warn(text, SimulationWarning, stacklevel=3)
