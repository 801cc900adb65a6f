"""Models that other packages register, as entry points of the group vehicle_sim.models."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.schema import PARAMETERS

GROUP = 'vehicle_sim.models'
_OUR_FOLDER = Path(__file__).parents[1]


def plugin_names() -> list[str]:
    """Return the names of the installed plug-ins, without loading any."""
    return sorted(_entry_points())


@cache
def load_plugin(name: str) -> type[Model]:
    """Return a plug-in's class. A UserError says why it cannot be used."""
    with blaming(name):
        model = _entry_points()[name].load()
        if not (inspect.isclass(model) and issubclass(model, Model)):
            raise TypeError(f'{_entry_points()[name].value} is not a subclass of Model')
        missing = [n for n in ('commands', 'actuators', 'typical_sizes') if not hasattr(model, n)]
        if missing := [*missing, *sorted(model.__abstractmethods__)]:
            raise TypeError(f'it lacks {", ".join(missing)}')
        if taken := sorted(model.declared_parameters().keys() & PARAMETERS.keys()):
            raise TypeError(f'{taken[0]} is a shared parameter; list it in `parameters` to use it')
        if capitals := [name for name in model.declared_parameters() if name != name.lower()]:
            raise TypeError(
                f'{capitals[0]} has capitals; write states and parameters in lower case'
            )
        return model


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turns what goes wrong in a plug-in's code into one line that says where."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if name not in _entry_points():
            raise
        files = [
            each for each in traceback.extract_tb(error.__traceback__) if _is_theirs(each.filename)
        ]
        place = f' ({files[-1].filename} line {files[-1].lineno})' if files else ''
        cause = ' '.join(f'{type(error).__name__}: {error}'.split())
        raise UserError(f'the model {name} is broken: {cause}{place}') from error


def _is_theirs(file: str) -> bool:
    is_library = (
        Path(file).is_relative_to(Path(inspect.__file__).parent) and '-packages' not in file
    )
    return not (file.startswith('<') or is_library or Path(file).is_relative_to(_OUR_FOLDER))


@cache
def _entry_points() -> dict[str, Any]:
    # Slow to import and to search, so a run of a shipped model does neither.
    from importlib.metadata import entry_points

    return {each.name.lower(): each for each in entry_points(group=GROUP)}
