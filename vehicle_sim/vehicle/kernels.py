"""A vehicle's equations, compiled on first use and shared by vehicles that move alike."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NoReturn

from vehicle_sim.equations.compiler import Kernel, compile_function
from vehicle_sim.equations.symbols import EquationError
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Conditions, Model
from vehicle_sim.models.plugins import blaming
from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.commands import DriveCommand, Kind, SteeringCommand
from vehicle_sim.vehicle.physics import Physics

# What equations may depend on, beside the parameters that models declare themselves.
_COMPILED_IN = (
    'model',
    'rate',
    'integrator',
    'reference_point',
    'vehicle',
    'tires',
    'steering',
    'drive',
)
_WITHHELD = 'road_friction', 'disturbance', 'initial', 'noise', 'seed'
_VEHICLES_KEPT = 32


class _Withheld:
    """Stands for parameters that differ between vehicles which share their compiled code."""

    def _refuse(self, *ignored: Any) -> NoReturn:
        raise EquationError(
            f'equations cannot read {", ".join(_WITHHELD)}; take friction and forces from '
            'inputs.conditions, and give other values parameters of your own'
        )

    __getattr__ = __mul__ = __rmul__ = _refuse


_NOT_FOR_EQUATIONS: Any = _Withheld()


class StepKernels:
    """Physics' methods for a pair of kinds. Each takes both commands and the conditions first."""

    def __init__(
        self, model: Model, batch: bool, drive: Kind, steering: Kind, pushed: bool
    ) -> None:
        self._model = model
        self._batch = batch
        # The compiler takes whole numbers as constants, and zero forces then leave no code.
        force = 0.0 if pushed else 0
        conditions = Conditions((1.0,) * len(model.axles), force, force, force)
        self._examples = DriveCommand(drive), SteeringCommand(steering), conditions

    @cached_property
    def pieces(self) -> Kernel:
        return self._compile(Physics.pieces, 0.0)

    @cached_property
    def advance(self) -> Kernel:
        return self._compile(Physics.advance, 0.0, 0.0)

    @cached_property
    def finish(self) -> Kernel:
        return self._compile(Physics.finish, self._model.state_type())

    @cached_property
    def whole_step(self) -> Kernel:
        return self._compile(Physics.whole_step)

    def _compile(self, method: Callable[..., Any], *after_state: Any) -> Kernel:
        def function(drive: Any, steering: Any, conditions: Any, *arguments: Any) -> Any:
            return method(Physics(self._model, drive, steering, conditions), *arguments)

        examples = *self._examples, self._model.state_type(), *after_state
        with blaming(self._model.config.model):
            return compile_function(function, *examples, batch=self._batch)


class Kernels(dict[tuple[int, int, bool], StepKernels]):
    """The step by drive kind, steering kind and whether an outside force acts, and more."""

    def __init__(self, config: Config, batch: bool) -> None:
        super().__init__()
        self.model = make_model(config)
        self._batch = batch
        self._others: dict[Any, Kernel] = {}

    def __missing__(self, key: tuple[int, int, bool]) -> StepKernels:
        drive, steering, pushed = key
        self[key] = StepKernels(self.model, self._batch, Kind(drive), Kind(steering), pushed)
        return self[key]

    def compiled(self, equation: Callable[..., Any], *examples: Any) -> Kernel:
        """`equation(model, *arguments)`, as a fast function of the arguments."""
        key = equation, examples
        if key not in self._others:
            with blaming(self.model.config.model):
                self._others[key] = compile_function(
                    partial(equation, self.model), *examples, batch=self._batch
                )
        return self._others[key]


def kernels_for(config: Config, batch: bool) -> Kernels:
    """The model here knows only the parameters that the kernels are told apart by."""
    own = {n: v for n, v in config.declared_by_models.items() if not n.startswith('initial.')}
    given = {n: v for n, v in config.given.items() if n in own or n.startswith(_COMPILED_IN)}
    kept = {name: config[name] for name in _COMPILED_IN}
    bare = Config(
        **kept, **dict.fromkeys(_WITHHELD, _NOT_FOR_EQUATIONS), declared_by_models=own, given=given
    )
    return Kernels(bare, batch) if bare.batch_size else _shared(bare, batch)


_shared = lru_cache(_VEHICLES_KEPT)(Kernels)
