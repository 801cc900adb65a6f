"""Expanding a xacro with the xacro library, and turning its failures into one line each."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest.mock import patch

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.formats.packages import Packages


class _Arguments(dict[str, str]):
    """Remembers which arguments the file declares or reads. xacro adds their defaults to it."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.known: dict[str, None] = {}

    def __contains__(self, name: Any) -> bool:
        self.known[name] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.known[name] = None
        return super().__getitem__(name)


def expand_xacro(
    path: Path, arguments: Mapping[str, str], packages: Packages
) -> tuple[str, dict[str, str]]:
    """Expand a xacro. This evaluates its Python expressions, as a launch file would.

    Args:
        path: The file.
        arguments: Values for its `<xacro:arg>`.
        packages: Where `$(find ...)` looks.

    Returns:
        The URDF's text, and the value that each argument had.

    Raises:
        UserError: It needs a package or an argument, does not take a given one, or has a mistake.
    """
    try:
        import xacro
        from xacro import substitution_args
    except ImportError:
        raise UserError(f'reading {path} needs xacro: pip install xacro') from None
    values = _Arguments(arguments)
    try:
        # xacro asks only a sourced ROS for packages, and has no way to be told of others.
        with patch.object(substitution_args, '_eval_find', lambda name: str(packages.find(name))):
            text = xacro.process_file(str(path.absolute()), mappings=values).toxml()
    # A file's own expressions can raise anything.
    except Exception as error:
        place = (xacro.filestack or [path])[-1] or path
        for cause in _causes(error):
            if isinstance(cause, UserError):
                raise UserError(f'{place}: {cause}') from None
            if isinstance(cause, FileNotFoundError):
                raise UserError(
                    f'{place} needs {cause.filename}, which does not exist; if its package lays '
                    'its files out as it is installed, build and source it'
                ) from None
            if isinstance(cause, substitution_args.ArgException):
                raise UserError(f'{place} needs an argument; add {cause}:=VALUE') from None
        raise UserError(f'{place}: {" ".join(str(error).split()):.300}') from None
    for name in arguments:
        if name not in values.known:
            known = ', '.join(values.known) or 'none'
            hint = suggestion(name, values.known) or f'; it has {known}'
            raise UserError(f'{path} has no argument {name}{hint}')
    return text, dict(values)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__
