"""One vehicle, or a batch, stepped by the caller."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from vehicle_sim.arrays import Numbers
from vehicle_sim.config.derivation import with_changes
from vehicle_sim.config.loading import ConfigSource, ignored_parameters, load_config
from vehicle_sim.errors import UserError
from vehicle_sim.models import make_model
from vehicle_sim.models.state import State
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.schema import CONDITIONS, Config
from vehicle_sim.vehicle.commands import (
    RAMPED_SPEED,
    DriveCommand,
    SteeringCommand,
    check_names,
    checked_value,
    drive_command,
    steering_command,
)
from vehicle_sim.vehicle.delays import Command
from vehicle_sim.vehicle.kernels import Kernels
from vehicle_sim.vehicle.physics import initial_state
from vehicle_sim.vehicle.stepper import RawState, Stepper, conditions_of


class Vehicle:
    """A vehicle alone on a plane, which holds each command until the next, with no timeout.

    It is a batch if its config or a command has arrays.

    Args:
        config: A preset's name, a parameter file, values by name, or a Config.

    Attributes:
        state: The exact state after the last step.
        steps: How many it has taken since the last reset.
        batch_size: How many vehicles it is, or None if it is no batch.
    """

    def __init__(self, config: ConfigSource = None) -> None:
        self.config = load_config(config)
        self.model = make_model(self.config)
        self.reset()

    @property
    def time(self) -> float:
        """The simulated seconds since the last reset."""
        return self.steps * self.config.period_ns / 1e9

    @property
    def kernels(self) -> Kernels:
        """Its compiled equations."""
        return self._stepper.kernels

    @property
    def equation_error(self) -> str:
        """What a plug-in's equation raised, if that is why the vehicle has diverged; else ''."""
        return self._stepper.equation_error

    def reset(self, state: State | None = None, config: Config | None = None) -> None:
        """Start afresh: from this state and with this config, where they are given."""
        if config and config is not self.config:
            self.config, self.model = config, make_model(config)
        self.state = initial_state(self.model) if state is None else self.model.state_type(*state)
        self.steps = 0
        self.drive = DriveCommand()
        self.steering = SteeringCommand()
        sizes = (value.size for value in self.state if getattr(value, 'ndim', 0))
        self.batch_size: int | None = self.config.batch_size or next(sizes, None)
        self._ground: tuple[Numbers, ...] = (1.0,) * len(self.model.axles)
        self._stepper = Stepper(self.config, self.batch_size is not None)

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change parameters from the next step on, and keep the state.

        Raises:
            UserError: A change is wrong or has no effect, or it is of the model, the rate or the
                batch's size.
        """
        changes = dict(flatten(changes))
        config = with_changes(self.config, changes)
        if ignored := ignored_parameters([config], changes):
            raise UserError(ignored)
        for name in ('model', 'rate', 'reference_point'):
            if config[name] != self.config[name]:
                raise UserError(f'{name} cannot change in a running vehicle')
        if config.batch_size not in (None, self.batch_size):
            raise UserError('batch_size cannot change in a running vehicle')
        self.configure(config, recompile=not changes.keys() <= CONDITIONS)

    def configure(self, config: Config, recompile: bool = True) -> None:
        """Take a changed config that fits. A change of CONDITIONS alone needs no compiling."""
        self.config = config
        if recompile:
            self.model = make_model(config)
            self._stepper = Stepper(config, self.batch_size is not None, self._stepper)
        self.set_ground(self._ground)

    def set_ground(self, friction: tuple[Numbers, ...]) -> None:
        """Multiply road_friction under each of the model's axles, until further notice."""
        self._ground = friction
        self._stepper.set_conditions(conditions_of(self.config, friction))

    def command(self, **inputs: Numbers) -> None:
        """Set commands, named as in a commands file. If any is bad, none is taken."""
        self.take(inputs)

    def take(self, inputs: dict[str, Numbers]) -> None:
        """As `command`, from a dict, whose values become floats."""
        check_names(self.config.model, tuple(inputs))
        for name, value in inputs.items():
            inputs[name] = value = checked_value(name, value)
            if type(value) is not float and value.shape != (self.batch_size,):
                if self.batch_size or value.ndim != 1:
                    raise UserError(
                        f'{name} has shape {value.shape}; it must be a number, or one per vehicle'
                    )
                self.become_batch(value.size)
        self.drive = drive_command(self.model, inputs, self.drive)
        self.steering = steering_command(self.model, inputs, self.steering)

    def become_batch(self, size: int) -> None:
        """Become so many vehicles, each in the present state."""
        self.batch_size = size
        self.configure(self.config)

    def brake(self) -> None:
        """Come to a stop, as gently as the model needs."""
        deceleration = self.model.timeout_deceleration(self._stepper.conditions)
        self.drive = DriveCommand(RAMPED_SPEED, acceleration_limit=deceleration)

    def step(self, **inputs: Numbers) -> State:
        """Take any commands, named as in a commands file, and return the state a step later."""
        if inputs:
            self.take(inputs)
        values = self._stepper.step(self.state, self.drive, self.steering)
        self.state = state = tuple.__new__(type(self.state), values)
        self.steps += 1
        return state

    def open_loop(
        self,
        commands: Iterator[tuple[Command, Command]],
        steps: int,
        correct: Callable[[RawState, RawState], RawState] | None = None,
    ) -> Iterator[RawState]:
        """So many steps, each with the next drive and steering command, and nothing in between.

        `correct(before, after)` may change where a step ends. The vehicle's own state is
        brought up to date only at the end.
        """
        step = self._stepper.step
        state: RawState = self.state
        end = self.steps + steps
        if correct:
            for drive, steering in islice(commands, steps):
                state = correct(state, step(state, drive, steering))
                yield state
        else:
            for drive, steering in islice(commands, steps):
                state = step(state, drive, steering)
                yield state
        self.state, self.steps = type(self.state)(*state), end
