"""The cases of an evaluation, all checked before any runs."""

import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.loading import ignored_parameters, load_config
from vehicle_sim.evaluation.requirements import Requirement
from vehicle_sim.files import PathLike
from vehicle_sim.parameters.ros_yaml import parse_value
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import Run

# In simulated seconds, of a case with no path.
DEFAULT_DURATION = 60.0
# The most steps that laps may take with no duration: five hours at 100 Hz.
MOST_STEPS = 1_800_000

Events = dict[float, dict[str, Any]]

_POSE = 'initial.x', 'initial.y', 'initial.yaw'
# A recording jitters at rest. So its first segment gives the start's heading only if it points at
# the path this many meters ahead, to within this many radians.
_SIGHT = 0.2
_MOST_ASTRAY = 0.2


class Typed(NamedTuple):
    """An argument's value from the command line. A launch file gets the text, as it was typed."""

    text: str
    value: Any


class Trial(NamedTuple):
    """All that one run of a case is given."""

    config: Config
    arguments: dict[str, Any]
    path: Polyline | None
    duration: float
    events: Events


class Drive(NamedTuple):
    # What there is of it.
    run: Run | None
    # How the controller failed; '' if it did not.
    problem: str


class Driver(Protocol):
    """A kind of controller."""

    name: str
    # What gives this controller on the command line, if anything can.
    options: list[str]
    # What it reads, which no output may replace.
    files: list[PathLike]
    # What it needs of the simulator, unless the user says otherwise.
    parameters: dict[str, Any]

    def check(self, plan: 'Plan') -> None: ...

    def drive(self, trial: Trial, until: Callable[[Any], bool]) -> Drive: ...


class Case(NamedTuple):
    # From 1, in the order given.
    number: int
    parameters: dict[str, Any]
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    driver: Driver
    # Of the first case. It holds the overrides.
    config: Config
    overrides: dict[str, Any]
    path: Polyline | None
    laps: float | None
    duration: float | None
    vary: dict[str, list[Any]]
    vary_args: dict[str, list[Any]]
    events: Events
    requirements: list[Requirement]
    repeat: int
    # Wall seconds that a step may take.
    timeout: float

    @property
    def size(self) -> int:
        return count_cases(self.vary, self.vary_args)

    def cases(self) -> Iterator[Case]:
        """The last name varies fastest."""
        pairs = ((p, a) for p in combinations(self.vary) for a in combinations(self.vary_args))
        return (Case(number, *pair) for number, pair in enumerate(pairs, 1))

    def trial(self, parameters: dict[str, Any], arguments: dict[str, Any]) -> Trial:
        config = load_config(self.config, parameters)
        if self.path and not any(name in config.given for name in _POSE):
            config = load_config(config, _start_of(self.path))
        events = {time: used_by(config, changes) for time, changes in self.events.items()}
        events = {time: changes for time, changes in events.items() if changes}
        duration = self.duration or MOST_STEPS / config.rate
        return Trial(config, arguments, self.path, duration, events)


def count_cases(*grids: Mapping[str, list[Any]]) -> int:
    return math.prod(len(values) for grid in grids for values in grid.values())


def combinations(grid: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values()))


def used_by(config: Config, values: Mapping[str, Any]) -> dict[str, Any]:
    """Where models are varied, a parameter may be for only some of them."""
    return {k: value for k, value in values.items() if not ignored_parameters([config], [k])}


def _start_of(path: Polyline) -> dict[str, float]:
    offsets = path.starts - path.starts[0]
    ahead, heading = offsets[np.argmax(np.abs(offsets) >= _SIGHT)], path.directions[0]
    if ahead and abs(np.angle(ahead / heading)) > _MOST_ASTRAY:
        heading = ahead
    pose = *path.points[0].tolist(), float(np.angle(heading))
    return dict(zip(_POSE, pose, strict=True))


def value_of(argument: Any) -> Any:
    return argument.value if isinstance(argument, Typed) else argument


def as_typed(value: Any) -> str:
    """A value as it is written on a command line."""
    if isinstance(value, Typed):
        return value.text
    if isinstance(value, list | tuple):
        return f'[{",".join(map(as_typed, value))}]'
    return str(value).lower() if isinstance(value, bool) else str(value)


def can_be_typed(value: Any) -> bool:
    """Whether a command line would read `as_typed` of it as the same value."""
    if isinstance(value, Typed | float | int | os.PathLike):
        return True
    if isinstance(value, list | tuple):
        return all(map(can_be_typed, value))
    return isinstance(value, str) and ',' not in value and parse_value(value) == value != ''
