"""One vehicle, or a batch, stepped by the caller."""

from collections.abc import Mapping
from typing import Any

from vehicle_sim.errors import UserError
from vehicle_sim.models import make_model
from vehicle_sim.parameters.declaration import Value, flatten
from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.commands import (
    RAMPED_SPEED,
    DriveCommand,
    SteeringCommand,
    check_names,
    checked_value,
    drive_command,
    steering_command,
)
from vehicle_sim.vehicle.config import (
    ConfigSource,
    ignored_parameters,
    load_config,
    with_changes,
)
from vehicle_sim.vehicle.state import State, initial_state
from vehicle_sim.vehicle.stepper import Stepper


class Vehicle:
    """A vehicle that holds each command until the next, with no timeout.

    It is a batch if its config or a command has arrays.
    """

    def __init__(self, config: ConfigSource = None) -> None:
        self.config = load_config(config)
        self.model = make_model(self.config)
        self.reset()

    @property
    def time(self) -> float:
        return self.steps * self.config.period_ns / 1e9

    @property
    def batch_size(self) -> int | None:
        return self._shape[0] if self._shape else None

    def reset(self, state: State | None = None) -> None:
        """Start afresh, from the config's initial state or from this one."""
        self.state = initial_state(self.model) if state is None else state
        self.steps = 0
        self.drive = DriveCommand()
        self.steering = SteeringCommand()
        self._shape = next((value.shape for value in self.state if getattr(value, 'ndim', 0)), ())
        if self.config.batch_size:
            self._shape = (self.config.batch_size,)
        self._stepper = Stepper(self.config, bool(self._shape))

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change parameters from the next step on, keeping the state."""
        if ignored := ignored_parameters([self.config], dict(flatten(changes))):
            raise UserError(ignored)
        self.configure(with_changes(self.config, changes))

    def configure(self, config: Config) -> None:
        for name in ('model', 'rate', 'reference_point', 'batch_size'):
            if config[name] != self.config[name]:
                raise UserError(f'{name} cannot change in a running vehicle')
        self.config, self.model = config, make_model(config)
        self._stepper = Stepper(config, bool(self._shape), self._stepper)

    def command(self, **inputs: Value) -> None:
        """Set commands, named as in a commands file. If any is bad, none is taken."""
        check_names(self.config.model, tuple(inputs))
        for name, value in inputs.items():
            inputs[name] = value = checked_value(name, value)
            if type(value) is not float and value.shape != self._shape:
                self._become_batch(name, value.shape)
        self.drive = drive_command(self.model, inputs, self.drive)
        self.steering = steering_command(self.model, inputs, self.steering)

    def brake(self) -> None:
        """Come to a stop, as gently as the model needs."""
        self.drive = DriveCommand(RAMPED_SPEED, 0.0, 0.0, self.model.timeout_deceleration)

    def step(self, **inputs: Value) -> State:
        """Take any commands, and advance by one period."""
        if inputs:
            self.command(**inputs)
        values = self._stepper.step(self.state, self.drive, self.steering)
        self.state = state = tuple.__new__(State, values)
        self.steps += 1
        return state

    def _become_batch(self, name: str, shape: tuple[int, ...]) -> None:
        if self._shape or len(shape) != 1:
            raise UserError(f'{name} has shape {shape}; it must be a number, or one per vehicle')
        self._shape = shape
        self._stepper = Stepper(self.config, True, self._stepper)
