"""The one declaration of `evaluate`'s options.

The command line, the Python function, the JSON and the command that runs a case again are all made
from the fields of Scenario. A new option is a new field here, and the code that reads it.
"""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from vehicle_sim.evaluation.options import (
    MAX_RUNS,
    Events,
    Function,
    Goals,
    NotTypableError,
    Number,
    Option,
    Range,
    Remappings,
    Repeated,
    Settings,
    Switch,
    Tolerance,
    VariedArguments,
    VariedNodeParameters,
    VariedParameters,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from vehicle_sim.config.loading import ConfigSource
    from vehicle_sim.files import PathLike

_SECONDS: dict[str, Any] = {'low': 0.001, 'high': 1e9, 'unit': 's'}


def _declare(option: Option, default: Any = None) -> Any:
    """A field of Scenario. A default of `dict` or `list` means an empty one."""
    if default in (dict, list):
        return field(default_factory=default, metadata={'option': option})
    return field(default=default, metadata={'option': option})


def _of_the_whole(flag: str, metavar: str, meaning: str) -> Any:
    """A field with one value, which is about the whole evaluation and changes no case."""
    return _declare(Option(flag, metavar, meaning, is_of_a_case=False))


@dataclass(frozen=True, eq=False)
class Scenario:
    """What to evaluate: a vehicle, a controller, a task, what to vary, and what is required.

    Each field is an argument of `evaluate` and an option of `vehicle-sim evaluate`. The page
    Evaluating of the manual describes them all.

    Raises:
        UserError: If a value has the wrong form, or is out of range.
    """

    # The vehicle and its world.
    config: ConfigSource = _declare(
        Option('', 'CONFIG', "a preset's name or a ROS parameter file (default: an ideal sedan)")
    )
    overrides: Mapping[str, Any] = _declare(
        Settings('--set', 'NAME=VALUE', 'override a parameter, such as rate=200'), dict
    )
    events: Mapping[float, Mapping[str, Any]] = _declare(
        Events('--event', 'TIME:NAME=VALUE', 'change a live parameter while driving'), dict
    )

    # The controller.
    controller: str | Callable[..., Any] | None = _declare(
        Function('--controller', 'MODULE:FUNCTION', 'a function of time and state; needs no ROS')
    )
    launch: PathLike | None = _declare(
        Option('--launch', '[PACKAGE:]FILE', 'a launch file in Python, XML or YAML')
    )
    nav2: bool = _declare(Switch('--nav2', '', 'drive with Nav2, adapted to the vehicle'), False)
    racing: bool = _declare(
        Switch('--racing', '', "take f1tenth_gym_ros's topics and frames"), False
    )
    remappings: Mapping[str, str] = _declare(
        Remappings('--remap', 'FROM:=TO', "rename one of the simulator's topics"), dict
    )

    # The task.
    path: PathLike | ArrayLike | None = _declare(
        Option('--path', 'CSV', 'a race line, a center line or waypoints')
    )
    closed: bool | None = _declare(
        Switch('--closed', '', "join the path's ends", opposite='--open')
    )
    laps: float | None = _declare(
        Number('--laps', 'N', 'laps that must be finished (default: 1)', low=0.001, high=10_000)
    )
    duration: float | None = _declare(
        Number('--duration', 'S', 'simulated seconds; with --laps, the most', **_SECONDS)
    )
    goals: Sequence[Any] = _declare(Goals('--goal', 'X,Y[,YAW]', 'a goal in the map frame'), list)
    goal_tolerance: Any = _declare(
        Tolerance('--goal-tolerance', 'M[,RAD]', "how near a goal or a path's end counts as there")
    )
    until_exit: str | None = _declare(
        Option('--until-exit', 'PROCESS', 'end with this launched process, which must succeed')
    )

    # The cases.
    vary: Mapping[str, Any] = _declare(
        VariedParameters('--vary', 'NAME=A,B', 'values of a parameter, or LOW..HIGH'), dict
    )
    vary_args: Mapping[str, Any] = _declare(
        VariedArguments('--vary-arg', 'NAME=A,B', "values of a controller's argument"), dict
    )
    vary_nodes: Mapping[str, Any] = _declare(
        VariedNodeParameters('--vary-node', 'NODE:NAME=A,B', "values of a node's parameter"), dict
    )
    samples: int | None = _declare(
        Number('--samples', 'N', 'draws from the ranges and of the noise', False, 1, MAX_RUNS)
    )
    cases: PathLike | None = _of_the_whole('--cases', 'CSV', 'a table with a row for each case')
    repeat: int = _declare(
        Number('--repeat', 'N', 'run each case N times, and compare', low=1, high=MAX_RUNS), 1
    )

    # The verdict.
    require: Sequence[str] = _declare(
        Repeated('--require', "'METRIC<VALUE'", 'what a metric must be'), list
    )
    timeout: float = _declare(
        Number('--timeout', 'S', 'wall seconds for one step (default: 60)', **_SECONDS), 60.0
    )
    min_pass_rate: float = _declare(
        Number('--min-pass-rate', 'SHARE', 'the share that must pass', False, 0.0, 1.0), 1.0
    )

    # What to compare.
    minimize: str | None = _of_the_whole('--minimize', 'METRIC', 'name the case with the least')
    maximize: str | None = _of_the_whole('--maximize', 'METRIC', 'name the case with the most')
    baseline: PathLike | None = _of_the_whole('--baseline', 'JSON', 'compare with earlier results')

    # How it runs, and what it writes.
    jobs: int | None = _declare(
        Number('--jobs', 'N', 'cases at a time (default: one per core)', False, low=1, high=1000)
    )
    rviz: bool = _declare(
        Switch('--rviz', '', 'show each case as it runs, one at a time', is_of_a_case=False), False
    )
    report: PathLike | None = _of_the_whole('--report', 'HTML', 'write a report, in one file')
    json: PathLike | None = _of_the_whole(
        '--json', 'JSON', "write each case's metrics and verdict"
    )
    junit: PathLike | None = _of_the_whole('--junit', 'XML', 'write the verdicts for a CI service')
    runs: PathLike | None = _of_the_whole('--runs', 'DIR', "keep each case's run file there")

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value, default = getattr(self, name), _DEFAULTS[name]
            if value is not default:
                checked = default if value is None else option.check(name, value)
                object.__setattr__(self, name, checked)

    @staticmethod
    def add_arguments(parser: ArgumentParser, names: Iterable[str] | None = None) -> None:
        """Declare the options with these names, or all of them, on a command line's parser."""
        for name in names or OPTIONS:
            OPTIONS[name].add_to(parser, name)

    @staticmethod
    def from_arguments(typed: Namespace) -> Scenario:
        """The scenario that a command line gave."""
        given = {name: getattr(typed, name, None) for name in OPTIONS}
        return Scenario(**{n: OPTIONS[n].parse(v) for n, v in given.items() if v is not None})

    def for_one_case(self, **changes: Any) -> Scenario:
        """A copy with these changes, and without the options that are about the whole."""
        reset = {name: None for name, option in OPTIONS.items() if not option.is_of_a_case}
        return replace(self, **reset, **changes)  # type: ignore[arg-type]

    @property
    def varied(self) -> dict[tuple[str, str], list[Any]]:
        """The values of all that is varied, by the name of its field and its own name."""
        kinds = 'vary', 'vary_args', 'vary_nodes'
        return {(kind, name): v for kind in kinds for name, v in getattr(self, kind).items()}

    @property
    def ranges(self) -> dict[tuple[str, str], Range]:
        """Those of `varied` that are drawn from a range."""
        return {key: first for key, (first, *_) in self.varied.items() if isinstance(first, Range)}

    @property
    def changed_by_events(self) -> dict[str, Any]:
        """Each parameter that an event changes, with the last value that it is given."""
        return {name: v for changes in self.events.values() for name, v in changes.items()}

    def command(self) -> str:
        """The shell command that runs this scenario, or '' if no command can give its values."""
        texts = self.as_typed().values()
        return ' '.join(['vehicle-sim evaluate', *texts]) if all(texts) else ''

    def as_typed(self) -> dict[str, str]:
        """Each option that was given, by name, as it is typed. It is '' where it cannot be."""
        texts = {}
        for name, default in _DEFAULTS.items():
            value = getattr(self, name)
            if (value is not None) if default is None else (value != default):
                try:
                    texts[name] = shlex.join(OPTIONS[name].words(value))
                except NotTypableError:
                    texts[name] = ''
        return texts


OPTIONS: dict[str, Option] = {each.name: each.metadata['option'] for each in fields(Scenario)}
_DEFAULTS: dict[str, Any] = {
    each.name: each.default_factory() if callable(each.default_factory) else each.default
    for each in fields(Scenario)
}
