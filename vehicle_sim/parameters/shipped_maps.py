"""Finding the shipped maps, which are installed beside the presets."""

from pathlib import Path

from vehicle_sim.files import PathLike, user_path
from vehicle_sim.parameters.presets import find_file, shipped_files

MAP_PARAMETER = 'world.map'


def shipped_maps() -> dict[str, Path]:
    """Return each shipped map's YAML file, by the map's name."""
    return shipped_files('maps')


def find_map(source: PathLike) -> Path:
    """Return the YAML file that a shipped map's name or a path means."""
    return find_file(source, shipped_maps(), 'shipped map', 'the map ')


def map_from(folder: Path, source: object) -> object:
    """What a map's name or path means in that folder, put so that it holds in any other."""
    if not (source and isinstance(source, str)) or source.lower() in shipped_maps():
        return source
    return str(folder.absolute() / user_path(source))


def center_line_of(source: PathLike) -> Path | None:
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
