"""Run a controller through a grid of cases, and tell whether it is good enough."""

import re
import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from vehicle_sim.cli.options import (
    CONFIG_HELP,
    add_judging_arguments,
    add_list,
    overrides,
    show_verdict,
)
from vehicle_sim.errors import UserError

_PASSED_ON = (
    'launch', 'path', 'closed', 'laps', 'duration', 'require', 'repeat', 'jobs', 'timeout',
    'racing', 'rviz', 'report', 'json', 'junit',
)  # fmt: skip
# A value of a list, in which commas within brackets or quotes do not count.
_ITEM = re.compile(r"""(?:^|,)((?:\[[^][]*\]|"[^"]*"|'[^']*'|[^,])*)""")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('config', nargs='?', metavar='CONFIG', help=CONFIG_HELP)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument('--launch', metavar='FILE', help='a launch file: Python, XML or YAML')
    source.add_argument(
        '--controller',
        metavar='MODULE:FUNCTION',
        help='a function of time and state; needs no ROS',
    )
    add_judging_arguments(parser)
    add('--duration', type=float, metavar='S', help='simulated seconds; with --laps, the most')
    add_list(parser, '--vary', 'NAME=A,B', "values of one of the simulator's parameters")
    add_list(parser, '--vary-arg', 'NAME=A,B', "values of one of the controller's arguments")
    add_list(parser, '--event', 'TIME:NAME=VALUE', 'change a live parameter while driving')
    add('--repeat', type=int, default=1, metavar='N', help='run each case N times, and compare')
    add('--jobs', type=int, metavar='N', help='cases at a time (default: one per core)')
    add('--timeout', type=float, metavar='S', help='wall seconds for one step (default: 60)')
    add_list(parser, '--remap', 'FROM:=TO', "rename one of the simulator's topics")
    add('--racing', action='store_true', help="take f1tenth_gym_ros's topics and frames")
    add('--rviz', action='store_true', help='show each case as it runs, one at a time')


def run(options: Namespace) -> int:
    from vehicle_sim import evaluate
    from vehicle_sim.evaluation.results import EvaluationInterrupt

    given = {name: getattr(options, name) for name in _PASSED_ON}
    varied = _grid('--vary', options.vary)
    try:
        with _stopped_as_by_ctrl_c(signal.SIGTERM, signal.SIGHUP):
            evaluation = evaluate(
                options.config,
                options.controller,
                overrides=overrides(options.set),
                vary={name: [each.value for each in values] for name, values in varied.items()},
                vary_args=_grid('--vary-arg', options.vary_arg),
                events=_events(options.event),
                remappings=_remappings(options.remap),
                progress=True,
                **{name: value for name, value in given.items() if value is not None},
            )
    except EvaluationInterrupt as interruption:
        show_verdict(interruption.evaluation)
        raise
    return show_verdict(evaluation)


def _grid(option: str, settings: Iterable[str]) -> dict[str, list[Any]]:
    from vehicle_sim.evaluation.plan import Typed
    from vehicle_sim.parameters.ros_yaml import parse_value

    grid: dict[str, list[Any]] = {}
    for setting in settings:
        name, _, listed = setting.partition('=')
        name, texts = name.rstrip(':').strip(), [each.strip() for each in _ITEM.findall(listed)]
        if not name or not all(texts):
            raise UserError(f'{option} {setting} must be NAME=A,B with no empty value')
        grid.setdefault(name, []).extend(Typed(text, parse_value(text)) for text in texts)
    return grid


def _events(settings: Iterable[str]) -> dict[float, dict[str, Any]]:
    events: dict[float, dict[str, Any]] = {}
    for setting in settings:
        time, _, change = setting.partition(':')
        try:
            events.setdefault(float(time), {}).update(overrides([change]))
        except ValueError:
            raise UserError(
                f'--event {setting} must be TIME:NAME=VALUE, such as 10:road_friction=0.5'
            ) from None
    return events


def _remappings(rules: Iterable[str]) -> dict[str, str]:
    remappings = {}
    for rule in rules:
        old, _, new = rule.partition(':=')
        if not old or not new:
            raise UserError(f'--remap {rule} must be FROM:=TO, such as odom:=/ego_racecar/odom')
        remappings[old] = new
    return remappings


@contextmanager
def _stopped_as_by_ctrl_c(*numbers: int) -> Iterator[None]:
    """So that a CI job that is canceled also keeps its finished cases. nohup still holds."""
    heeded = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in heeded:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
