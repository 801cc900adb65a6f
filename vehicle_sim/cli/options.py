"""What the sub-commands' options have in common."""

import math
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vehicle_sim.errors import UserError

if TYPE_CHECKING:
    from vehicle_sim.evaluation.results import Evaluation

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


def radians(steer_deg: float) -> float:
    if not abs(steer_deg) <= 88:
        raise UserError(f"--steer-deg is {steer_deg:g}; it is the road wheels' angle, within ±88")
    return math.radians(steer_deg)


def add_list(parser: ArgumentParser, option: str, metavar: str, meaning: str) -> None:
    text = f'{meaning}; may be repeated'
    parser.add_argument(option, action='append', default=[], metavar=metavar, help=text)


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


def show_verdict(evaluation: 'Evaluation') -> int:
    """Returns the exit status, which must not depend on whether anyone reads the output."""
    from vehicle_sim.evaluation.summaries import as_text

    with suppress(BrokenPipeError):
        print(as_text(evaluation))
    return 0 if evaluation.passed else 1
