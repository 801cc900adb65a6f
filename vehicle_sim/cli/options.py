"""What the sub-commands' options have in common."""

import math
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vehicle_sim.errors import UserError

if TYPE_CHECKING:
    from vehicle_sim.evaluation.results import Evaluation
    from vehicle_sim.parameters.schema import Config

CONFIG_HELP = "a preset's name or a ROS parameter file (default: a sedan with ideal actuators)"


def overrides(settings: Iterable[str]) -> dict[str, Any]:
    """The values of --set."""
    from vehicle_sim.parameters.ros_yaml import parse_value

    return {name: parse_value(text) for name, text in assignments('--set', settings).items()}


def assignments(option: str, settings: Iterable[str]) -> dict[str, str]:
    texts = {}
    for setting in settings:
        name, equals, text = setting.partition('=')
        if not equals:
            raise UserError(f'{option} {setting} must be NAME=VALUE')
        texts[name.rstrip(':').strip()] = text
    return texts


def config_files(source: str | None, config: 'Config | None') -> list[object]:
    """Those that the config from this source has a command read."""
    from vehicle_sim.environment.settings import map_files

    return [source, *map_files(config.world.map if config else '')]


def radians(steer_deg: float) -> float:
    if not abs(steer_deg) <= 88:
        raise UserError(f"--steer-deg is {steer_deg:g}; it is the road wheels' angle, within ±88")
    return math.radians(steer_deg)


def add_list(parser: ArgumentParser, option: str, metavar: str, meaning: str) -> None:
    text = f'{meaning}; may be repeated'
    parser.add_argument(option, action='append', default=[], metavar=metavar, help=text)


def add_log_arguments(parser: ArgumentParser) -> None:
    example = '"yaw_rate=-imu:wz[deg/s]"'
    add_list(parser, '--column', 'CHANNEL=COLUMN', f'where a channel is, such as {example}')
    add_list(parser, '--topic', 'NAME', 'read only this topic or namespace of a bag')


def names(lists: Iterable[str]) -> list[str]:
    return [name for text in lists for name in text.split(',')]


def add_judging_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('--path', metavar='CSV', help='a race line, a center line or waypoints')
    shape = parser.add_mutually_exclusive_group().add_argument
    shape('--closed', action='store_true', default=None, help="join the path's ends")
    shape('--open', action='store_false', default=None, dest='closed', help='leave them apart')
    add('--laps', type=float, metavar='N', help='laps that must be finished')
    add_list(parser, '--require', "'METRIC<VALUE'", 'what a metric must be')
    add('--report', metavar='HTML', help='write a report, in one file')
    add('--json', metavar='JSON', help="write each case's metrics and verdict")
    add('--junit', metavar='XML', help='write the verdicts for a CI service')


def show(text: str) -> None:
    """A command's files and exit status must not depend on whether anyone reads its output."""
    with suppress(BrokenPipeError):
        print(text)


def show_verdict(evaluation: 'Evaluation') -> int:
    """Returns the exit status."""
    from vehicle_sim.evaluation.summaries import as_text

    show(as_text(evaluation))
    return 0 if evaluation.passed else 1
