"""What the sub-commands' options have in common."""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from vehicle_sim.errors import UserError
from vehicle_sim.files import reserving

CONFIG_HELP = "a preset's name or a ROS parameter file (default: a sedan with ideal actuators)"


def overrides(settings: Iterable[str]) -> dict[str, Any]:
    """The values of --set."""
    from vehicle_sim.parameters.ros_yaml import parse_value

    values = {}
    for setting in settings:
        name, equals, text = setting.partition('=')
        if not equals:
            raise UserError(f'--set {setting} must be NAME=VALUE')
        values[name.rstrip(':').strip()] = parse_value(text)
    return values


def radians(steer_deg: float) -> float:
    if not abs(steer_deg) <= 88:
        raise UserError(f"--steer-deg is {steer_deg:g}; it is the road wheels' angle, within ±88")
    return math.radians(steer_deg)


def drafts(
    stack: ExitStack, outputs: Iterable[str | None], inputs: Iterable[str | None]
) -> list[Any]:
    """A path to write each wanted output to. All take their places when the stack closes well.

    Call it before the work, so that an output that cannot be written fails at once.
    """
    taken = {Path(name).expanduser().resolve() for name in inputs if name}
    paths: list[Path | None] = []
    for name in outputs:
        if name:
            if Path(name).expanduser().resolve() in taken:
                raise UserError(f'{name} is already an input or an output; write to another file')
            taken.add(Path(name).expanduser().resolve())
        paths.append(stack.enter_context(reserving(name)) if name else None)
    return paths
