"""Finding the shipped parameter files, with or without ROS."""

import os
from functools import cache
from pathlib import Path

from vehicle_sim.errors import UserError
from vehicle_sim.files import user_path


@cache
def presets() -> dict[str, Path]:
    """Return each preset's file, by the preset's name."""
    # A checkout keeps config/ beside the package; pip and colcon put it under the prefix.
    package = Path(__file__).resolve().parent.parent
    installed = (parent / 'share' / 'vehicle_sim' for parent in package.parents)
    for root in (package.parent, *installed):
        if (root / 'package.xml').exists() and (root / 'config').is_dir():
            return {path.stem: path for path in sorted(root.glob('config/*.yaml'))}
    return {}


def find_config(source: str | os.PathLike[str]) -> Path:
    """The file that a preset's name or a path means."""
    if isinstance(source, str) and source.lower() in presets():
        return presets()[source.lower()]
    path = user_path(source)
    if not path.exists():
        raise UserError(f'{source} is neither a file nor a preset ({", ".join(presets())})')
    return path
