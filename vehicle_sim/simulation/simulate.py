"""A whole run in one call."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from vehicle_sim.config.derivation import ON_STEP, steps_per_command
from vehicle_sim.config.loading import ConfigSource, ignored_parameters, load_config
from vehicle_sim.equations import clip
from vehicle_sim.errors import SimulationWarning, UserError, enough_memory
from vehicle_sim.files import PathLike
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model, speed_range
from vehicle_sim.models.state import State
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.changes import Events, by_time, step_of
from vehicle_sim.simulation.maneuvers import SHAPES, Maneuver
from vehicle_sim.simulation.model_range import warn_of_range
from vehicle_sim.simulation.recording import CHUNK, Recorder
from vehicle_sim.simulation.run import Run
from vehicle_sim.simulation.schedule import Schedule, make_schedule, read_schedule
from vehicle_sim.simulation.world import World
from vehicle_sim.vehicle.commands import (
    PAST_A_RIGHT_ANGLE,
    DriveCommand,
    SteeringCommand,
    check_names,
    drive_command,
    steering_command,
)
from vehicle_sim.vehicle.delays import Command
from vehicle_sim.vehicle.stepper import RawState

# The most steps of a run, times its vehicles. Each takes about 100 bytes.
MAX_VEHICLE_STEPS = 50_000_000

Controller = Callable[[float, State], dict[str, Any] | None]

_DURATION = Parameter(0.0, '', 's', 0, 1e12, batch=False)


def simulate(
    config: ConfigSource,
    commands: PathLike | Mapping[str, Any] | Maneuver | Controller,
    duration: float | None = None,
    progress: bool = False,
    events: Events | None = None,
    until: Callable[[State], bool] | None = None,
) -> Run:
    """Drive one vehicle, or a batch, and return its ground truth.

    Args:
        config: A preset's name, a parameter file, values by name, or a Config.
        commands: A commands file, a mapping with the same columns, a Maneuver or its name, or
            `controller(time, state)`. That is called once per clock.control_period, and returns
            commands by name.
        duration: In seconds. By default the run lasts until the last row of commands.
        progress: Whether a terminal shows a progress bar.
        events: Live changes of parameters by time, such as {5.0: {'road_friction': 0.3}}.
        until: With a controller, the run ends early at the first state for which this holds.

    Returns:
        A row for the start and for each step.

    Raises:
        UserError: A parameter, a command or an event is wrong, or the run is too long.
    """
    config = load_config(config)
    swept = [name for name, value in config.given.items() if isinstance(value, np.ndarray)]
    if ignored := ignored_parameters([config], swept):
        warnings.warn(ignored, SimulationWarning, stacklevel=2)
    if duration is not None:
        duration = _DURATION.convert('duration', duration)
    if isinstance(commands, str) and commands in SHAPES:
        commands = Maneuver(commands)
    with enough_memory('simulate'):
        if isinstance(commands, Maneuver):
            config, commands = _maneuver_commands(config, commands, duration)
        world = World(config, events)
        world.checks_range = False
        (agent,) = world.agents
        models = {0: agent.model}
        world.after_change.append(lambda *change: models.update({world.steps + 1: agent.model}))
        recorder = Recorder(world, agent)
        if callable(commands):
            steps, states = _closed_loop(world, commands, duration, until, recorder)
        elif until:
            raise UserError('until goes with a controller function')
        else:
            recorder.schedule = _schedule(config, commands, duration)
            steps, states = _open_loop(world, recorder.schedule, duration)
        recorder.record_states(states, steps, progress)
        warn_of_range(recorder.fields(), models)
        run = recorder.run()
    _warn_of_inputs(run, events or {})
    return run


def _warn_of_inputs(run: Run, events: Events) -> None:
    """Warn of events that came too late, and of steering that looks like degrees."""
    for time, _ in by_time(events):
        if step_of(time, run.config.rate) >= len(run.time) - 1:
            text = f'the event at {time:g} s has no effect, since the run ends by then'
            warnings.warn(text, SimulationWarning, stacklevel=3)
    steering = run.commands.columns.get('steering_angle', 0.0) if run.commands else 0.0
    if np.any(np.abs(steering) > math.pi / 2):
        warnings.warn(f'the controller {PAST_A_RIGHT_ANGLE}', SimulationWarning, stacklevel=3)


def _maneuver_commands(
    config: Config, maneuver: Maneuver, duration: float | None
) -> tuple[Config, dict[str, Any]]:
    model = make_model(config)
    speed = maneuver.speed_for(model)
    allowed = np.asarray(clip(speed, *speed_range(config.drive))).ravel()
    if (is_too_fast := allowed != speed).any():
        top = allowed[is_too_fast][0]
        raise UserError(
            'the speed of the maneuver is past drive.max_speed or drive.max_reverse_speed, '
            f'which allow {top:g} m/s'
        )
    is_steered = model.has_actuator('steering_angle')
    if is_steered and np.any(abs(maneuver.amplitude_for(model)) > config.steering.max_angle):
        text = 'the maneuver steers past steering.max_angle, and is held at that limit'
        warnings.warn(text, SimulationWarning, stacklevel=3)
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
    steps = duration * config.rate + ON_STEP
    if steps * (vehicles or 1) >= MAX_VEHICLE_STEPS + 1:
        each = f' for each of {vehicles:,} vehicles' if (vehicles or 1) > 1 else ''
        raise UserError(
            f'{duration:g} s at {config.rate:g} Hz is {steps:,.0f} steps{each}; the limit is '
            f'{MAX_VEHICLE_STEPS:,} in all, and time counts seconds from 0'
        )
    return math.floor(steps)


def _closed_loop(
    world: World,
    controller: Controller,
    duration: float | None,
    until: Callable[[State], bool] | None,
    recorder: Recorder,
) -> tuple[int, Iterator[RawState]]:
    """Return the most steps that the run can take, and the state after each step."""
    if duration is None:
        raise UserError('simulate needs a duration with a controller')
    (agent,) = world.agents
    steps = _count_steps(agent.config, duration, agent.vehicle.batch_size)
    period, period_ns = steps_per_command(world.settings), world.settings.period_ns

    def states() -> Iterator[RawState]:
        for step in range(steps):
            if until and until(agent.state):
                return
            if step % period == 0:
                time = step * period_ns / 1e9
                answer = controller(time, agent.state)
                if isinstance(answer, dict):
                    agent.take(dict(answer))
                    recorder.note_commands(time)
                elif answer is not None:
                    raise UserError(
                        f'a controller must return commands by name, not {answer!r:.60}'
                    )
            world.advance()
            yield agent.vehicle.state

    # The controller's first answer shows whether it drives a batch.
    later = states()
    start = list(islice(later, 1))
    _count_steps(agent.config, duration, agent.vehicle.batch_size)
    return steps, chain(start, later)


def _open_loop(
    world: World, schedule: Schedule, duration: float | None
) -> tuple[int, Iterator[RawState]]:
    (agent,) = world.agents
    model, config = agent.model, agent.config
    vehicles = _batch_size(config, schedule)
    steps = _count_steps(config, schedule.time[-1] if duration is None else duration, vehicles)
    if vehicles and not config.batch_size:
        agent.become_batch(vehicles)
    row_starts = schedule.time * config.rate - ON_STEP
    idle = min(max(math.ceil(row_starts[0]), 0), steps)
    held = repeat((DriveCommand(), SteeringCommand()), idle)
    chunk = max(CHUNK // (vehicles or 1), 16)
    row_chunks = (
        np.searchsorted(row_starts, np.arange(start, min(start + chunk, steps)), 'right') - 1
        for start in range(idle, steps, chunk)
    )
    scheduled = (_commands_of(model, schedule, rows, vehicles) for rows in row_chunks)
    commands = chain(held, chain.from_iterable(scheduled))
    return steps, world.open_loop(commands, steps)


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
