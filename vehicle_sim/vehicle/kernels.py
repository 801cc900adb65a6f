"""A vehicle's equations, compiled on first use and shared by vehicles that move alike."""

import pickle
from collections import deque
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np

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
# What Python's floats and `math` raise where NumPy gives infinity or NaN.
NUMERIC_ERRORS = ArithmeticError, ValueError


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
    """The methods of Physics, compiled for one kind of drive command and one of steering.

    Each takes both commands and the conditions, and then that method's own arguments.
    """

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
        """`Physics.pieces`, compiled."""
        return self._compile(Physics.pieces, 0.0)

    @cached_property
    def advance(self) -> Kernel:
        """`Physics.advance`, compiled."""
        return self._compile(Physics.advance, 0.0, 0.0)

    @cached_property
    def finish(self) -> Kernel:
        """`Physics.finish`, compiled."""
        return self._compile(Physics.finish, self._model.state_type())

    @cached_property
    def whole_step(self) -> Kernel:
        """`Physics.whole_step`, compiled."""
        return self._compile(Physics.whole_step)

    def _compile(self, method: Callable[..., Any], *after_state: Any) -> Kernel:
        def function(drive: Any, steering: Any, conditions: Any, *arguments: Any) -> Any:
            return method(Physics(self._model, drive, steering, conditions), *arguments)

        examples = *self._examples, self._model.state_type(), *after_state
        with blaming(self._model.config.model):
            kernel = compile_function(function, *examples, batch=self._batch)
        # A batch's step gives NaN where a single vehicle's raises, and both count as diverged.
        return _quiet(kernel) if self._batch and not self._model.is_shipped else kernel


class Kernels(dict[tuple[int, int, bool], StepKernels]):
    """A vehicle's compiled code. Get it from `kernels_for`.

    As a dict, it has the step by drive kind, steering kind and whether an outside force acts.

    Attributes:
        model: It knows only the parameters that equations may depend on.
        is_batch: Whether the code is for arrays.
    """

    def __init__(self, config: Config, batch: bool) -> None:
        super().__init__()
        self.model = make_model(config)
        self.is_batch = batch
        self._others: dict[Any, Kernel] = {}

    def __missing__(self, key: tuple[int, int, bool]) -> StepKernels:
        drive, steering, pushed = key
        self[key] = StepKernels(self.model, self.is_batch, Kind(drive), Kind(steering), pushed)
        return self[key]

    def compiled(self, equation: Callable[..., Any], *examples: Any) -> Kernel:
        """Return `equation(model, *arguments)` as a fast function of the arguments.

        The examples are those of `compile_function`. Where a plug-in's equation has no finite
        value, the function gives infinity or NaN, and does not raise.
        """
        key = equation, examples
        if key not in self._others:
            make = partial(compile_function, partial(equation, self.model), *examples)
            with blaming(self.model.config.model):
                kernel = make(batch=self.is_batch)
            if not self.model.is_shipped:
                for_arrays = cache(lambda: _quiet(make(batch=True)))
                kernel = _quiet(kernel) if self.is_batch else _never_raising(kernel, for_arrays)
            self._others[key] = kernel
        return self._others[key]


_in_use: 'WeakValueDictionary[Any, Kernels]' = WeakValueDictionary()
# Keeps the latest alive. A batch's are not among them, since they hold its arrays.
_latest: deque[Kernels] = deque(maxlen=_VEHICLES_KEPT)


def kernels_for(config: Config, batch: bool) -> Kernels:
    """Return the compiled code for a config, which vehicles that move alike share."""
    own = {n: v for n, v in config.declared_by_models.items() if not n.startswith('initial.')}
    given = {n: v for n, v in config.given.items() if n in own or n.startswith(_COMPILED_IN)}
    kept = {name: config[name] for name in _COMPILED_IN}
    bare = Config(
        **kept, **dict.fromkeys(_WITHHELD, _NOT_FOR_EQUATIONS), declared_by_models=own, given=given
    )
    # Arrays cannot be keys.
    key = pickle.dumps((kept, own)) if bare.batch_size else bare, batch
    if (kernels := _in_use.get(key)) is None:
        kernels = _in_use[key] = Kernels(bare, batch)
        if not bare.batch_size:
            _latest.append(kernels)
    return kernels


def _quiet(kernel: Kernel) -> Kernel:
    """The same kernel for arrays, without NumPy's warnings of infinity and NaN."""

    return np.errstate(all='ignore')(kernel)


def _never_raising(kernel: Kernel, for_arrays: Callable[[], Kernel]) -> Kernel:
    """The same kernel for floats, which turns to NumPy's arithmetic where Python's raises."""

    def forgiving(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except NUMERIC_ERRORS:
            return _converted(for_arrays()(*_converted(arguments, np.float64)), float)

    return forgiving


def _converted(value: Any, kind: type) -> Any:
    if isinstance(value, tuple | list):
        return tuple(_converted(each, kind) for each in value)
    return value if value is None else kind(value)
