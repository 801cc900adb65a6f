"""What the sub-commands' options have in common."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vehicle_sim.errors import UserError

if TYPE_CHECKING:
    from vehicle_sim.evaluation.results import Evaluation
    from vehicle_sim.parameters.schema import Config


def overrides(options: Namespace) -> dict[str, Any]:
    """The parameters that --set gave, by name."""
    from vehicle_sim.evaluation.scenario import OPTIONS

    return OPTIONS['overrides'].parse(options.overrides or [])


def assignments(option: str, settings: Iterable[str]) -> dict[str, str]:
    """The texts by name that an option of the form NAME=VALUE was given."""
    from vehicle_sim.evaluation.options import split_assignment

    return dict(split_assignment(option, text) for text in settings)


def config_files(source: str | None, config: 'Config') -> list[object]:
    """The files that a command reads for this config: the config's own, and its map's."""
    from vehicle_sim.environment.settings import files_named_by

    return [source, *files_named_by(config.given)]


def check_picture_formats(plot: str | None, animation: str | None = None) -> None:
    """Refuse a wrong suffix before any work. Matplotlib is loaded only if a picture is wanted."""
    if plot or animation:
        from vehicle_sim.plotting.figures import check_formats

        check_formats(plot, animation)


def radians(steer_deg: float) -> float:
    """The value of --steer-deg in radians, or a UserError if no wheel can steer so far."""
    if not abs(steer_deg) <= 88:
        raise UserError(f"--steer-deg is {steer_deg:g}; it is the road wheels' angle, within ±88")
    return math.radians(steer_deg)


def add_list(parser: ArgumentParser, option: str, metavar: str, meaning: str) -> None:
    """Declare an option that may be given many times."""
    text = f'{meaning}; may be repeated'
    parser.add_argument(option, action='append', default=[], metavar=metavar, help=text)


def add_log_arguments(parser: ArgumentParser) -> None:
    """Declare the options that say how to read a log."""
    example = '"yaw_rate=-imu:wz[deg/s]"'
    add_list(parser, '--column', 'CHANNEL=COLUMN', f'where a channel is, such as {example}')
    add_list(parser, '--topic', 'NAME', 'read only this topic or namespace of a bag')


def names(lists: Iterable[str]) -> list[str]:
    """All names in these comma-separated lists."""
    return [name for text in lists for name in text.split(',')]


def show(text: str) -> None:
    """Print the text. If nobody reads it, the command still writes its files and its status."""
    with suppress(BrokenPipeError):
        print(text)


def show_verdict(evaluation: 'Evaluation') -> int:
    """Print an evaluation's summary, and return the exit status."""
    from vehicle_sim.evaluation.summaries import as_text

    show(as_text(evaluation))
    return 0 if evaluation.passed else 1
