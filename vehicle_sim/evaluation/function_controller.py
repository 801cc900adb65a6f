"""A controller that is a Python function, which runs with no ROS."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from vehicle_sim.config.keys import is_declared
from vehicle_sim.errors import OutOfMemoryError, UserError, suggestion
from vehicle_sim.evaluation.cases import Case
from vehicle_sim.evaluation.controller import Driven, StopCondition, Trial
from vehicle_sim.evaluation.options import qualified_name, value_of
from vehicle_sim.evaluation.processes import TimedOutput
from vehicle_sim.evaluation.task import Attempt
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.simulate import simulate
from vehicle_sim.vehicle.commands import QUANTITIES, checked_value

_MAX_MESSAGE_CHARACTERS = 300
_MOVING_COMMANDS = QUANTITIES.keys() - {'steering_angle', 'steering_rate'}
_BY_NAME = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


class FunctionController:
    """Calls `controller(time, state, **arguments)`, or a class that is made from the arguments.

    An argument named `path` gets the path.

    Args:
        controller: The function or class itself, or its name as MODULE:NAME or FILE.py:NAME.

    Raises:
        UserError: If it is neither.
    """

    uses_ros = False

    def __init__(self, controller: str | Callable[..., Any]) -> None:
        self._controller = controller
        self._folder = Path.cwd()
        if isinstance(controller, str):
            self.name = controller
        elif callable(controller):
            self.name = qualified_name(controller) or f'a {type(controller).__name__}'
        else:
            raise UserError(f'a controller is a function or MODULE:NAME, not {controller!r:.60}')
        module = self.name.rpartition(':')[0]
        self.files: list[PathLike] = [module, f'{module}.py']
        self.parameters: dict[str, Any] = {}

    def adapted(self, config: Config, case: Case) -> Config:
        """A function drives any vehicle as it is."""
        return config

    def check(self, trial: Trial) -> None:
        """Raise a UserError if it cannot be loaded, or not be called with these arguments."""
        if trial.case.node_parameters:
            name = next(iter(trial.case.node_parameters))
            raise UserError(f'{name} is the parameter of a node, and a function has none')
        controller = self._load(afresh=False)
        signature = _signature(controller)
        leading = () if inspect.isclass(controller) else ('time', 'state')
        parameters = list(signature.parameters.values())
        known = [each.name for each in parameters[len(leading) :] if each.kind in _BY_NAME]
        given = _arguments_for(controller, trial)
        takes_any_name = any(each.kind is each.VAR_KEYWORD for each in parameters)
        for name in given:
            if name not in known and not takes_any_name:
                hint = suggestion(name, known)
                if is_declared(name):
                    hint = '; for a parameter, use --vary'
                raise UserError(f'{self.name} has no argument {name}{hint}')
        try:
            signature.bind(*leading, **given)
        except TypeError as error:
            call = ', '.join([*leading, *(f'{name}=...' for name in given)])
            hint = '; give --path' if 'path' in known and 'path' not in given else ''
            raise UserError(f'{self.name} cannot be called with ({call}): {error}{hint}') from None

    def drive(self, trial: Trial, attempt: Attempt, should_stop: StopCondition) -> Driven:
        """Simulate the trial. The run is kept if the controller fails, to show where it did."""
        try:
            made = self._load(afresh=True)
            arguments = _arguments_for(made, trial)
            is_class = inspect.isclass(made)
            function: Any = made(**arguments) if is_class else partial(made, **arguments)
        except (Exception, SystemExit) as error:
            return Driven(None, _report(error, 'as it started'), could_start=False)
        problem, goals, output = '', attempt.at_goals, TimedOutput()
        last_call = 0.0
        sensors_read: set[str] = set()
        # Braking or steering a vehicle that starts in motion counts as driving it.
        starts_moving, has_driven = bool(trial.config.initial.speed), False

        def guarded(time: float, state: Any) -> Any:
            nonlocal problem, has_driven, last_call
            last_call = time
            output.note(time)
            state.goal = goals and goals.present
            state.readings = _WatchedReadings(state.readings, sensors_read)
            try:
                commands = function(time, state)
            except BaseException as error:
                problem = _report(error, f'at {time:g} s')
                return None
            if not has_driven and isinstance(commands, dict):
                has_driven = bool(commands) if starts_moving else _asks_to_move(commands)
            return commands

        def is_over(state: Any) -> bool:
            if isinstance(state.x, np.ndarray):
                raise UserError('the controller gave an array; its commands must be numbers')
            return should_stop(state) or bool(problem)

        events = trial.scenario.events
        try:
            run = simulate(trial.config, guarded, trial.time_limit, events=events, until=is_over)
        except OutOfMemoryError:
            raise
        except UserError as error:
            # The controller gave a bad command.
            return Driven(None, f'{error}, at {last_call:g} s', could_start=last_call > 0)
        if not (problem or has_driven) and (run.vx.any() or run.vy.any() or run.yaw_rate.any()):
            problem = 'the vehicle moved, but not by any command'
        could_start = not problem or len(run.time) > 2
        return Driven(run, problem, sensors_read, output.lines_at, could_start)

    def _load(self, afresh: bool) -> Callable[..., Any]:
        if not isinstance(self._controller, str):
            return self._controller
        module, _, name = self._controller.rpartition(':')
        if not module or not name:
            raise UserError(f'the controller {self._controller} must be MODULE:FUNCTION')
        if afresh:
            # A fork inherits NumPy's random state, so unseeded random numbers would repeat.
            np.random.seed()
        try:
            names = vars(self._import(module, afresh))
        except (Exception, SystemExit) as error:
            raise UserError(f'cannot import {module}: {_in_one_line(error)}') from None
        if not callable(names.get(name)):
            raise UserError(f'{module} has no function {name}{suggestion(name, names)}')
        return names[name]

    def _import(self, module: str, afresh: bool) -> ModuleType:
        file = self._folder / user_path(module)
        is_file = module.endswith('.py')
        folder = str(file.parent if is_file else self._folder)
        if folder not in sys.path:
            sys.path.insert(0, folder)
        importlib.invalidate_caches()
        spec = spec_from_file_location(file.stem, file) if is_file else find_spec(module)
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f'it is neither in {folder} nor installed')
        loaded = module_from_spec(spec)
        # Dataclasses need their module in sys.modules while it loads. Outside a case's own
        # process, any earlier module of that name is put back afterward.
        earlier = sys.modules.get(spec.name)
        sys.modules[spec.name] = loaded
        try:
            spec.loader.exec_module(loaded)
        finally:
            if not afresh:
                del sys.modules[spec.name]
                sys.modules.update({spec.name: earlier} if earlier else {})
        return loaded


class _WatchedReadings:
    """A state's readings, which note the name of each sensor that the controller asks for."""

    __slots__ = ('_names', '_readings')

    def __init__(self, readings: Any, names: set[str]) -> None:
        self._readings, self._names = readings, names

    def __getattr__(self, name: str) -> Any:
        if name.startswith('_'):
            raise AttributeError(name)
        self._names.add('scan' if name == 'scans' else name)
        return getattr(self._readings, name)

    def age(self, name: str) -> Any:
        self._names.add(name)
        return self._readings.age(name)


def _arguments_for(controller: Callable[..., Any], trial: Trial) -> dict[str, Any]:
    known = _signature(controller).parameters
    # A table's header may have a name in another letter case.
    spelled = {**{name.lower(): name for name in known}, **{name: name for name in known}}
    arguments = {
        spelled.get(name) or spelled.get(name.lower(), name): value_of(value)
        for name, value in trial.case.arguments.items()
    }
    if trial.task.path and 'path' in known:
        arguments.setdefault('path', trial.task.path)
    return arguments


def _asks_to_move(commands: dict[str, Any]) -> bool:
    moving = (checked_value(name, commands[name]) for name in commands if name in _MOVING_COMMANDS)
    return any(map(np.any, moving))


def _report(error: BaseException, when: str) -> str:
    """Print the controller's own part of the traceback, and return the failure in one line."""
    frames = error.__traceback__ and error.__traceback__.tb_next
    traceback.print_exception(type(error), error, frames)
    if isinstance(error, KeyboardInterrupt):
        return 'its output shows where it was'
    return f'the controller raised {_in_one_line(error)} {when}'


def _in_one_line(error: BaseException) -> str:
    said = ' '.join(str(error).split())[:_MAX_MESSAGE_CHARACTERS]
    return f'{type(error).__name__}: {said}' if said else type(error).__name__


def _signature(controller: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(controller)
    except ValueError:
        # A compiled function may have no signature, and is taken to accept anything.
        return inspect.signature(lambda *values, **named: None)
