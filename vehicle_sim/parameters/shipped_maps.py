"""Finding the shipped maps, which are installed beside the presets."""

import os
from functools import cache
from pathlib import Path

from vehicle_sim.errors import UserError
from vehicle_sim.files import user_path
from vehicle_sim.parameters.presets import presets

MAP_PARAMETER = 'world.map'


@cache
def shipped_maps() -> dict[str, Path]:
    """Return each shipped map's YAML file, by the map's name."""
    roots = {preset.parent.parent for preset in presets().values()}
    return {path.stem: path for root in roots for path in sorted(root.glob('maps/*.yaml'))}


def find_map(source: str | os.PathLike[str]) -> Path:
    """The YAML file that a shipped map's name or a path means."""
    if isinstance(source, str) and source.lower() in shipped_maps():
        return shipped_maps()[source.lower()]
    path = user_path(source)
    if not path.exists():
        raise UserError(
            f'the map {source} is neither a file nor a shipped map ({", ".join(shipped_maps())})'
        )
    return path


def map_from(folder: Path, source: object) -> object:
    """What a map's name or path means in that folder, put so that it holds in any other."""
    if not (source and isinstance(source, str)) or source.lower() in shipped_maps():
        return source
    return str(folder.absolute() / user_path(source))


def center_line_of(source: str | os.PathLike[str]) -> Path | None:
    """Return the center line that lies beside a map's YAML file, or None.

    For NAME.yaml or NAME_map.yaml, that file is NAME_centerline.csv or NAME_center_line.csv.
    """
    path = find_map(source)
    beside = (
        path.with_name(f'{name}_{ending}.csv')
        for name in (path.stem, path.stem.removesuffix('_map'))
        for ending in ('centerline', 'center_line')
    )
    return next(filter(Path.exists, beside), None)


def shipped_center_lines() -> dict[str, Path]:
    """Return the CSV file of each shipped map that has a center line, by the map's name."""
    return {name: path for name in shipped_maps() if (path := center_line_of(name))}
