"""Finding ROS packages, and the files that a URDF names in them, with or without ROS."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from vehicle_sim.errors import UserError

# How many levels below a given folder packages are looked for: enough for src/REPOSITORY/GROUP/.
MAX_DEPTH = 4


class MissingPackageError(UserError):
    """A package is neither near the file that names it, nor sourced, nor in a given folder."""


class Packages:
    """Looks in the given folders, then in the sourced ROS as a launch would, then around a file.

    Args:
        near: A file. Its own package and that package's siblings are found.
        folders: Packages, or folders with packages somewhere below them.
    """

    def __init__(self, near: Path, folders: Sequence[Path] = ()) -> None:
        self._near, self._folders = near.absolute(), folders

    def find(self, name: str) -> Path:
        """Return the folder that `$(find NAME)` means, or raise a MissingPackageError."""
        folder = self._in_folders.get(name) or sourced_package(name) or self._nearby.get(name)
        if not folder:
            raise MissingPackageError(
                f'the package {name} is not found; source its workspace, or give its folder to '
                'vehicle-sim import with --packages DIR'
            )
        return folder

    def resolve(self, uri: str) -> Path:
        """Return the file that a package://, model:// or file:// address, or a path, means.

        Raises:
            MissingPackageError: It names a package that is not found. The file need not exist.
        """
        scheme, separator, rest = uri.strip().partition('://')
        if separator and scheme in ('package', 'model'):
            name, _, inside = rest.lstrip('/').partition('/')
            return self.find(name) / inside.lstrip('/')
        return self._near.parent / (unquote(rest) if separator and scheme == 'file' else uri)

    @cached_property
    def _in_folders(self) -> dict[str, Path]:
        return _by_name([path for each in self._folders for path in _manifests(each, MAX_DEPTH)])

    @cached_property
    def _nearby(self) -> dict[str, Path]:
        for folder in self._near.resolve().parents:
            if (folder / 'package.xml').is_file():
                return _by_name([folder / 'package.xml', *_manifests(folder.parent, depth=1)])
        return {}


def sourced_package(name: str) -> Path | None:
    """Return a package's share folder in the sourced ROS, if it is there."""
    for prefix in filter(None, os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep)):
        if Path(prefix, 'share/ament_index/resource_index/packages', name).is_file():
            return Path(prefix, 'share', name)
    return None


def _manifests(folder: Path, depth: int) -> Iterator[Path]:
    """Each package.xml down to that depth. As in colcon, COLCON_IGNORE hides a folder."""
    try:
        entries = {entry.name: entry for entry in folder.absolute().iterdir()}
    except OSError:
        return
    if 'package.xml' in entries:
        yield entries['package.xml']
    elif depth:
        for name, entry in sorted(entries.items()):
            if not (name.startswith('.') or os.path.lexists(entry / 'COLCON_IGNORE')):
                yield from _manifests(entry, depth - 1)


def _by_name(manifests: list[Path]) -> dict[str, Path]:
    """Each package's folder. Of two with one name, the first stays."""
    return {_name_in(path): path.parent for path in reversed(manifests)}


def _name_in(manifest: Path) -> str:
    try:
        return ElementTree.parse(manifest).findtext('name', '').strip()
    except (OSError, ElementTree.ParseError):
        return manifest.parent.name
