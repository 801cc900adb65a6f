"""What a run file keeps beside its columns, as annotations of its rows.

| Name | Value | Means |
|---|---|---|
| A parameter | Its new value | An event that is made after this row |
| `given:` and a parameter | Its value | The run started with it |
| `case` | A number | `evaluate` wrote the file for that case |
| `drove_into`, `was_hit` | KIND:NAME | A contact that begins in this row |
| `route:` and an obstacle | [progress, resume time] | A RouteMark that holds from this row on |
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.arrays import Array
from vehicle_sim.environment.environment import Solid
from vehicle_sim.environment.traffic import RouteMark
from vehicle_sim.errors import UserError
from vehicle_sim.formats.run_tables import Annotations
from vehicle_sim.parameters.ros_yaml import path_from
from vehicle_sim.simulation.changes import Events, by_time
from vehicle_sim.simulation.contacts import Contact, contacts_in

CASE, _GIVEN, _ROUTE = 'case', 'given:', 'route:'
_BLAMES = 'drove_into', 'was_hit'
# A run is of one vehicle, so it cannot be loaded with the names of the others.
_OF_A_FLEET = 'vehicles', 'clock.wait_for'


class RunNotes(NamedTuple):
    """Of one vehicle. Parameters, and each event's changes, go by dotted name."""

    parameters: Mapping[str, Any]
    events: Events
    contacts: tuple[Contact, ...]
    route_marks: tuple[RouteMark, ...]
    case: int | None = None


def annotations_of(notes: RunNotes, row_at: Callable[[float], int]) -> Annotations:
    """Return the notes by row. There are none if the column `collided` says all there is."""
    annotations: Annotations = defaultdict(list)
    if notes.case:
        annotations[0].append((CASE, notes.case))
    for name, value in notes.parameters.items():
        if name not in _OF_A_FLEET:
            annotations[0].append((_GIVEN + name, path_from(Path.cwd(), name, value)))
    for time, changes in by_time(notes.events):
        annotations[row_at(time)] += [(n, path_from(Path.cwd(), n, v)) for n, v in changes.items()]
    for time, obstacle, progress, resume_time, _ in notes.route_marks:
        annotations[row_at(time)].append((_ROUTE + obstacle, [progress, resume_time]))
    if annotations or any(contact.was_hit for contact in notes.contacts):
        for contact in notes.contacts:
            other = ':'.join(contact.other)
            annotations[row_at(contact.time)] += [
                (n, other) for n in _BLAMES if getattr(contact, n)
            ]
    return annotations


def notes_of(annotations: Annotations, time: Array, collided: NDArray[np.bool_]) -> RunNotes:
    """Return the notes that one vehicle's annotations stand for.

    Raises:
        UserError: A route's entry is not two numbers.
    """
    parameters, marks, case = {}, [], None
    events: dict[float, dict[str, Any]] = defaultdict(dict)
    blames: dict[tuple[float, str], set[str]] = defaultdict(set)
    for row, entries in annotations.items():
        now = float(time[row])
        for name, value in entries:
            if name.startswith(_GIVEN):
                parameters[name.removeprefix(_GIVEN)] = value
            elif name.startswith(_ROUTE):
                marks.append(_mark(now, name.removeprefix(_ROUTE), value))
            elif name == CASE:
                case = value
            elif name in _BLAMES:
                blames[now, str(value)].add(name)
            else:
                events[now][name] = value
    contacts = [
        Contact(now, Solid(*other.partition(':')[::2]), 'drove_into' in own, 'was_hit' in own)
        for (now, other), own in blames.items()
    ]
    known = tuple(contacts) or contacts_in(time, collided)
    return RunNotes(parameters, dict(events), known, tuple(marks), case)


def _mark(time: float, obstacle: str, value: Any) -> RouteMark:
    match value:
        case [float() | int() as progress, float() | int() as resume] if 0 <= progress < np.inf:
            return RouteMark(time, obstacle, progress, resume)
    raise UserError(f'at {time:g} s, {_ROUTE}{obstacle} is {value!r:.60}; it must be two numbers')
