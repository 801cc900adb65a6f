"""Finding the shipped parameter files, with or without ROS."""

from functools import cache
from pathlib import Path

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path


@cache
def shipped_files(folder: str) -> dict[str, Path]:
    """Return the YAML files in one of the package's data folders, by their names."""
    # A checkout keeps its data beside the package; pip and colcon put it under the prefix.
    package = Path(__file__).resolve().parent.parent
    installed = (parent / 'share' / 'vehicle_sim' for parent in package.parents)
    for root in (package.parent, *installed):
        if (root / 'package.xml').exists() and (root / 'config').is_dir():
            return {path.stem: path for path in sorted(root.glob(f'{folder}/*.yaml'))}
    return {}


def presets() -> dict[str, Path]:
    """Return each preset's file, by the preset's name."""
    return shipped_files('config')


def find_file(source: PathLike, shipped: dict[str, Path], kind: str, prefix: str = '') -> Path:
    """Return the shipped file of that name, or else the file at that path.

    Raises:
        UserError: There is neither. It starts with `prefix`, and calls a shipped file a `kind`.
    """
    if isinstance(source, str) and source.lower() in shipped:
        return shipped[source.lower()]
    if not user_path(source).exists():
        raise UserError(f'{prefix}{source} is neither a file nor a {kind} ({", ".join(shipped)})')
    return user_path(source)


def find_config(source: PathLike) -> Path:
    """Return the file that a preset's name or a path means."""
    return find_file(source, presets(), 'preset')
