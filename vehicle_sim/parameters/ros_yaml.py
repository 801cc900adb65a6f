"""ROS parameter files, read by ROS's rules: repeated keys merge, and `1e-3` is a number."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from vehicle_sim.errors import UserError
from vehicle_sim.files import read_bytes, user_path
from vehicle_sim.parameters.shipped_maps import MAP_PARAMETER, map_from

NODE_NAME = 'vehicle_sim'
MAX_FILE_BYTES = 1_000_000
MAX_NESTING = 20

_PATH_KEYS = re.compile(r'(.*\.)?vehicle\.urdf|world\.obstacles\.[^.]+\.route')
_SECTION = 'ros__parameters'
_BOOLEANS = {
    spelling: truth
    for truth, words in ((True, 'y yes true on'), (False, 'n no false off'))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}


class NotForThisNodeError(UserError):
    """A sound parameter file whose sections are all for other nodes."""


def read_parameter_file(path: Path, node: str | None = None) -> dict[str, Any]:
    """The values, by dotted name, that a file gives to the node of that full name.

    With no name, the node is vehicle_sim, in whichever one namespace the file mentions.
    """
    sections = _read_sections(path)
    if node is None:
        named = {key for key in sections if key.endswith(f'/{NODE_NAME}') and '*' not in key}
        if len(named) > 1:
            raise UserError(f'{path} has sections for {" and ".join(sorted(named))}; keep one')
        node = named.pop() if named else f'/{NODE_NAME}'
    matching = [values for key, values in sections.items() if _matches(key, node)]
    if not matching:
        raise NotForThisNodeError(
            f'{path} has no parameters for {node}, only for {", ".join(sections)}; '
            'key them to /** to reach any node'
        )
    return {
        name: path_from(path.parent, name, value)
        for values in matching
        for name, value in values.items()
    }


def path_from(folder: Path, key: str, value: Any) -> Any:
    """Return a parameter's value so that it holds in any folder.

    Args:
        folder: Where a relative path starts.
        key: The parameter's name, which may come after a vehicle's.
        value: Comes back unchanged unless the parameter is a file's path.
    """
    if key.lower() == MAP_PARAMETER:
        return map_from(folder, value)
    is_text = isinstance(value, str | os.PathLike) and str(value).strip()[:1] not in ('', '[')
    if is_text and _PATH_KEYS.fullmatch(key.lower()):
        return str(folder.absolute() / user_path(value))
    return value


def paths_as_meant(values: Mapping[str, Any], files: Sequence[Path], node: str) -> dict[str, Any]:
    """Make the paths among a node's parameters absolute, if they came from one of its files.

    ROS gives a node each path as it was typed, but one in a file is relative to that file.
    """
    meant = dict(values)
    paths = {key: value for key, value in values.items() if path_from(Path(), key, value) != value}
    for file in files if paths else ():
        with suppress(NotForThisNodeError):
            in_file = read_parameter_file(file, node)
            for key, typed in paths.items():
                if in_file.get(key) == path_from(file.parent, key, typed):
                    meant[key] = in_file[key]
    return meant


def check_parameter_file(path: Path) -> None:
    """Raise a UserError for a file that ROS would refuse with a page of errors."""
    _read_sections(path)


def check_any_is_for(node: str, paths: Sequence[Path]) -> None:
    """ROS passes over a file that is keyed to other nodes without a word.

    That is right for one of several, as a launch file may give a file to all of its nodes.
    """
    complaints = []
    for path in paths:
        try:
            read_parameter_file(path, node)
        except NotForThisNodeError as error:
            complaints.append(error)
    if paths and len(complaints) == len(paths):
        raise complaints[-1]


def parse_value(text: str) -> Any:
    """A value typed on a command line, read as in a file."""
    text = text.strip()
    # ROS has no nested lists, so one stays a text, as a footprint does.
    if text.startswith('[') and text.endswith(']') and '[' not in text[1:]:
        return [parse_value(item) for item in text[1:-1].split(',') if item.strip()]
    if len(text) > 1 and text[0] == text[-1] and text[0] in '\'"':
        return text[1:-1]
    return _plain_scalar(text)


def format_parameter_file(values: Mapping[str, Any]) -> str:
    """The text of a file that gives these values to any node."""
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *groups, key = name.split('.')
        branch = tree
        for group in groups:
            branch = branch.setdefault(group, {})
        # ROS cannot read an empty list, which is every list's default.
        if value != ():
            branch[key] = value
    return format_section('/**', tree)


def format_section(nodes: str, values: Mapping[str, Any]) -> str:
    """The text of a file that gives these values, as they are, to the nodes of a pattern."""
    return yaml.dump({nodes: {_SECTION: dict(values)}}, Dumper=_Dumper, sort_keys=False)


class _Dumper(yaml.SafeDumper):
    def represent_data(self, data: Any) -> yaml.Node:
        # ROS takes more words for numbers and booleans than PyYAML does.
        if isinstance(data, str) and _plain_scalar(data) != data:
            return self.represent_scalar('tag:yaml.org,2002:str', data, style='"')
        return super().represent_data(list(data) if isinstance(data, tuple) else data)


def _read_sections(path: Path) -> dict[str, dict[str, Any]]:
    content = read_bytes(path, MAX_FILE_BYTES)
    sections: dict[str, dict[str, Any]] = {}
    try:
        for keys, value in _leaves(content):
            if _SECTION not in keys[1:-1]:
                raise UserError(
                    f'{".".join(keys) or repr(value)} is not under a node; start the file with '
                    f'"/**:" and, indented, "{_SECTION}:"'
                )
            split = keys.index(_SECTION, 1)
            node = '/' + '/'.join(key.strip('/') for key in keys[:split])
            sections.setdefault(node, {})['.'.join(keys[split + 1 :])] = value
    except (UserError, yaml.YAMLError) as error:
        reason = re.sub(r'\s+in "<byte string>",', ' at', str(error))
        raise UserError(f'{path}: {" ".join(reason.split())}') from None
    if not sections:
        raise UserError(f'{path} holds no parameters')
    return sections


def _leaves(content: bytes) -> Iterator[tuple[list[str], Any]]:
    """Each value with the keys above it. Parser events keep what loading would drop: repeats."""
    events = yaml.parse(content, Loader=getattr(yaml, 'CSafeLoader', yaml.SafeLoader))
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            yield from _walk(event, events, [])


def _walk(event: Any, events: Iterator[Any], keys: list[str]) -> Iterator[tuple[list[str], Any]]:
    if isinstance(event, yaml.MappingStartEvent):
        if len(keys) >= MAX_NESTING:
            raise UserError(f'keys are nested deeper than the limit of {MAX_NESTING}')
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            _scalar(key)
            yield from _walk(next(events), events, [*keys, key.value])
    elif isinstance(event, yaml.SequenceStartEvent):
        items = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_scalar(item))
        yield keys, items
    elif isinstance(event, yaml.ScalarEvent) and not (event.value or event.style):
        if keys:
            raise UserError(f'{_line(event)}: {keys[-1]} has no value')
    else:
        yield keys, _scalar(event)


def _scalar(event: Any) -> Any:
    if not isinstance(event, yaml.ScalarEvent):
        what = 'aliases' if isinstance(event, yaml.AliasEvent) else 'nested lists'
        raise UserError(f'{_line(event)}: ROS does not read {what}')
    return event.value if event.style else _plain_scalar(event.value)


def _line(event: Any) -> str:
    return f'line {event.start_mark.line + 1}'


def _plain_scalar(text: str) -> Any:
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if '_' not in text:
        with suppress(ValueError):
            return int(text, 8 if re.fullmatch(r'[-+]?0[0-7]+', text) else 0)
        with suppress(ValueError):
            return float(text)
    return text


def _matches(key: str, node: str) -> bool:
    wildcards = {'**': r'(/\w+)*', '*': r'/\w+'}
    parts = (wildcards.get(part, '/' + re.escape(part)) for part in key.split('/')[1:])
    return re.fullmatch(''.join(parts), node) is not None
