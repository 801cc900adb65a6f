"""A controller that is a Python function, which runs with no ROS."""

import importlib
import inspect
import re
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
from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.evaluation.plan import Drive, Plan, Trial, value_of
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.simulation.simulate import simulate

_MOST_CHARACTERS = 300
_BY_NAME = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


class FunctionDriver:
    """`controller(time, state, **arguments)`, or a class that makes one from the arguments.

    It is given as itself, or as MODULE:NAME or FILE.py:NAME. An argument named `path` gets the
    path.
    """

    def __init__(self, controller: str | Callable[..., Any]) -> None:
        self._controller = controller
        self._folder = Path.cwd()
        if isinstance(controller, str):
            self.name = controller
        elif inspect.isfunction(controller) or inspect.isclass(controller):
            self.name = f'{controller.__module__}:{controller.__qualname__}'
        elif callable(controller):
            self.name = f'a {type(controller).__name__}'
        else:
            raise UserError(f'a controller is a function or MODULE:NAME, not {controller!r:.60}')
        # A lambda or an inner function cannot be named to a command.
        named = isinstance(controller, str) or re.fullmatch(r'(?!__main__:)[\w.]+:\w+', self.name)
        self.options = ['--controller', self.name] if named else []
        module = self.name.rpartition(':')[0]
        self.files: list[PathLike] = [module, f'{module}.py']
        self.parameters: dict[str, Any] = {}

    def check(self, plan: Plan) -> None:
        controller = self._load(afresh=False)
        signature = _signature(controller)
        leading = () if inspect.isclass(controller) else ('time', 'state')
        parameters = list(signature.parameters.values())
        known = [each.name for each in parameters[len(leading) :] if each.kind in _BY_NAME]
        given = dict.fromkeys(
            [*plan.vary_args, *(['path'] if plan.path and 'path' in known else [])]
        )
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            for name in given:
                if name not in known:
                    hint = '; for a parameter, use --vary' * is_declared(name) or suggestion(
                        name, known
                    )
                    raise UserError(f'{self.name} has no argument {name}{hint}')
        try:
            signature.bind(*leading, **given)
        except TypeError as error:
            call = ', '.join([*leading, *(f'{name}=...' for name in given)])
            hint = '; give --path' * ('path' in known and 'path' not in given)
            raise UserError(f'{self.name} cannot be called with ({call}): {error}{hint}') from None

    def drive(self, trial: Trial, until: Callable[[Any], bool]) -> Drive:
        problems: list[str] = []

        def fail(error: BaseException, when: str) -> None:
            frames = error.__traceback__ and error.__traceback__.tb_next
            traceback.print_exception(type(error), error, frames)
            stopped = isinstance(error, KeyboardInterrupt)
            raised = f'the controller raised {_in_one_line(error)} {when}'
            problems.append('its output shows where it was' if stopped else raised)

        try:
            controller = self._make(trial)
        except (Exception, SystemExit) as error:
            fail(error, 'as it started')
            return Drive(None, problems[0])

        # The run ends and is kept, since where the controller failed is worth a look.
        def guarded(time: float, state: Any) -> Any:
            try:
                return controller(time, state)
            except BaseException as error:
                fail(error, f'at {time:g} s')
                return None

        def is_over(state: Any) -> bool:
            if isinstance(state.x, np.ndarray):
                raise UserError('the controller gave an array; its commands must be numbers')
            return until(state) or bool(problems)

        run = simulate(trial.config, guarded, trial.duration, events=trial.events, until=is_over)
        return Drive(run, problems[0] if problems else '')

    def _make(self, trial: Trial) -> Any:
        controller = self._load(afresh=True)
        arguments = {name: value_of(value) for name, value in trial.arguments.items()}
        if trial.path and 'path' in _signature(controller).parameters:
            arguments.setdefault('path', trial.path)
        if inspect.isclass(controller):
            return controller(**arguments)
        return partial(controller, **arguments)

    def _load(self, afresh: bool) -> Callable[..., Any]:
        if not isinstance(self._controller, str):
            return self._controller
        module, _, name = self._controller.rpartition(':')
        if not module or not name:
            raise UserError(f'the controller {self._controller} must be MODULE:FUNCTION')
        if afresh:
            # As in a new process, or chance that has no seed would seem to repeat.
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
        folder = str(file.parent if module.endswith('.py') else self._folder)
        if folder not in sys.path:
            sys.path.insert(0, folder)
        importlib.invalidate_caches()
        spec = (
            spec_from_file_location(file.stem, file)
            if module.endswith('.py')
            else find_spec(module)
        )
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f'it is neither in {folder} nor installed')
        loaded = module_from_spec(spec)
        # Dataclasses look their module up. Only a case's own process may lose one of that name.
        earlier = sys.modules.get(spec.name)
        sys.modules[spec.name] = loaded
        try:
            spec.loader.exec_module(loaded)
        finally:
            if not afresh:
                del sys.modules[spec.name]
                sys.modules.update({spec.name: earlier} if earlier else {})
        return loaded


def _in_one_line(error: BaseException) -> str:
    said = ' '.join(str(error).split())[:_MOST_CHARACTERS]
    return f'{type(error).__name__}: {said}' if said else type(error).__name__


def _signature(controller: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(controller)
    except ValueError:
        # A compiled function may not tell, and is taken to accept anything.
        return inspect.signature(lambda *values, **named: None)
