"""The settings of a Gazebo plug-in or of a ROS node, read by name in one way for both."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import yaml

from vehicle_sim.errors import UserError
from vehicle_sim.files import read_bytes
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.ros_yaml import MAX_FILE_BYTES

# Aliases let a short YAML file stand for any number of values.
MAX_VALUES = 100_000
_SECTION = '.ros__parameters.'


@dataclass(frozen=True)
class Settings:
    """Each look-up takes several names, as they differ between releases, and uses the first found.

    Attributes:
        name: The plug-in's or the node's name.
        source: Where they are, in words.
        values: By dotted name. A tag that is repeated has all of its values.
        remappings: The new name of each topic that is remapped.
    """

    name: str
    source: str
    values: Mapping[str, list[Any]]
    remappings: Mapping[str, str] = field(default_factory=dict)

    def texts(self, *names: str) -> list[str]:
        """Return all values of the first of these names that is set."""
        found = next((self.values[name] for name in names if name in self.values), [])
        # Files of ROS 1 have prefixes such as $(arg prefix), which are mostly empty.
        texts = (re.sub(r'\$\(.*?\)', '', str(each)).strip() for each in found)
        return list(filter(None, texts))

    def text(self, *names: str) -> str | None:
        """Return a text, or None if it is not set."""
        return next(iter(self.texts(*names)), None)

    def frame(self, *names: str) -> str | None:
        """Return a frame's name without a leading slash, or None if it is not set."""
        return (self.text(*names) or '').lstrip('/') or None

    def is_off(self, *names: str) -> bool:
        """Whether a switch is set, and false."""
        return (self.text(*names) or '').lower() in ('false', '0')

    def number(self, *names: str) -> float | None:
        """Return a number, or None if it is not set or not finite.

        Raises:
            UserError: It is set to something else.
        """
        text = self.text(*names)
        try:
            number = float(text or 'nan')
        except ValueError:
            name = next(name for name in names if name in self.values)
            raise UserError(
                f'{name} of {self.source} is {text!r:.60}; it must be a number'
            ) from None
        return number if math.isfinite(number) else None

    def size(self, *names: str) -> float | None:
        """Return the magnitude of a size or a limit, or None if it is not set or is zero."""
        return abs(self.number(*names) or 0.0) or None

    def topic(self, name: str) -> str:
        """Return a topic's name after remapping and with the namespace, without a first slash."""
        namespace = self.text('ros.namespace', 'robot_namespace') or ''
        for old, new in self.remappings.items():
            if old.lstrip('/') == name.lstrip('/'):
                name = new
                break
        name = name.replace('~', self.name)
        return (name if name.startswith('/') else f'{namespace.strip("/")}/{name}').strip('/')


def tag_settings(element: Element, name: str, source: str) -> Settings:
    """Read a `<plugin>` or a `<sensor>`. Names such as `wheelSeparation` become snake case."""
    values: dict[str, list[str]] = {}
    pending = [('', child) for child in element]
    for prefix, child in pending:
        key = prefix + re.sub(r'(?<=[a-z])(?=[A-Z])', '_', child.tag).lower()
        pending += [(f'{key}.', each) for each in child]
        values.setdefault(key, []).append((child.text or '').strip())
    rules = (*values.get('ros.remapping', ()), *values.get('ros.argument', ()))
    pairs = (rule.split(':=', 1) for rule in rules if ':=' in rule)
    return Settings(name, source, values, {old.strip(): new.strip() for old, new in pairs})


def file_settings(path: Path) -> list[Settings]:
    """Read each node's settings from a parameter file of ROS 2, or of ROS 1.

    Raises:
        UserError: The file cannot be read, or is not YAML.
    """
    nodes: dict[str, dict[str, list[Any]]] = {}
    for key, value in _flattened(path):
        node, _, name = key.partition(_SECTION if _SECTION in key else '.')
        parts = (part for part in re.split('[./]', node) if part.strip('*'))
        values = nodes.setdefault('/'.join(parts), {})
        if value is not None:
            values[name] = value if isinstance(value, list) else [value]
    return [Settings(n, f'{path.name} ({n})' if n else path.name, v) for n, v in nodes.items()]


def _flattened(path: Path) -> Iterator[tuple[str, Any]]:
    content = read_bytes(path, MAX_FILE_BYTES)
    try:
        tree = yaml.safe_load(content) or {}
        if not isinstance(tree, dict):
            raise UserError(f'{path} is no parameter file; it must hold names with their values')
        values = list(islice(flatten(tree), MAX_VALUES + 1))
    except (yaml.YAMLError, RecursionError) as error:
        reason = re.sub(r'\s+in "<byte string>",', ' at', str(error))
        raise UserError(f'{path} is not valid YAML: {" ".join(reason.split()):.200}') from None
    if len(values) > MAX_VALUES:
        raise UserError(f'{path} has more than the limit of {MAX_VALUES:,} values')
    for key, value in values:
        # No setting that is read here has a list within a list, but for a footprint.
        is_nested = isinstance(value, list) and any(isinstance(v, list | dict) for v in value)
        if not is_nested:
            yield key, value
