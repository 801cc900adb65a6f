"""The step's physics, compiled on first use for each kind of command."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from vehicle_sim.equations.compiler import Kernel, compile_function
from vehicle_sim.models import make_model
from vehicle_sim.parameters.declaration import Value
from vehicle_sim.parameters.schema import Config, Frames, Initial
from vehicle_sim.vehicle.commands import DriveCommand, SteeringCommand
from vehicle_sim.vehicle.physics import Physics
from vehicle_sim.vehicle.state import State


class Kernels:
    """Physics' methods as fast functions, whose first arguments are the two commands."""

    def __init__(self, config: Config, batch: bool, drive_kind: int, steering_kind: int) -> None:
        self._model = make_model(config)
        self._batch = batch
        self._commands = DriveCommand(drive_kind), SteeringCommand(steering_kind)

    @cached_property
    def pieces(self) -> Kernel:
        return self._compile(Physics.pieces, State(), 0.0)

    @cached_property
    def advance(self) -> Kernel:
        return self._compile(Physics.advance, State(), 0.0, 0.0)

    @cached_property
    def finish(self) -> Kernel:
        return self._compile(Physics.finish, State(), State())

    @cached_property
    def whole_step(self) -> Kernel:
        """`advance` and `finish` for a step that needs no cutting."""
        period = self._model.config.period

        def step(physics: Physics, state: State) -> State:
            return physics.finish(physics.advance(state, period, period), state)

        return self._compile(step, State())

    def _compile(self, method: Callable[..., Value], *examples: Any) -> Kernel:
        def function(drive: DriveCommand, steering: SteeringCommand, *arguments: Any) -> Value:
            return method(Physics(self._model, drive, steering), *arguments)

        return compile_function(function, *self._commands, *examples, batch=self._batch)


class KernelTable(dict[tuple[int, int], Kernels]):
    """Kernels by drive kind and steering kind."""

    def __init__(self, config: Config, batch: bool) -> None:
        super().__init__()
        self._config = config
        self._batch = batch

    def __missing__(self, kinds: tuple[int, int]) -> Kernels:
        self[kinds] = Kernels(self._config, self._batch, *kinds)
        return self[kinds]


def kernel_table(config: Config, batch: bool) -> KernelTable:
    """Vehicles that differ only in where they start and what they are called share one table."""
    if config.batch_size:
        return KernelTable(config, batch)
    anonymous = replace(config, initial=Initial(), frames=Frames(), name='', color='', seed=0)
    return _shared_table(anonymous, batch)


_shared_table = lru_cache(maxsize=32)(KernelTable)
