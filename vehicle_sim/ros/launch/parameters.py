"""Parameters for launched nodes, with a precedence that can be relied on.

ROS groups a node's overrides by node pattern, and applies the groups in the order in which each
pattern first appears. So an early `SetParameter`, whose pattern is `/**`, makes every later `/**`
value lose to a file's named section. A pattern that nobody else spells the same way is a group of
its own, which stays in its place and moves no other.
"""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from launch import LaunchContext
from launch.event_handlers import OnShutdown

from vehicle_sim.parameters.ros_yaml import (
    NotForThisNodeError,
    format_section,
    read_parameter_file,
)
from vehicle_sim.temporary_files import using_temporary_folder

# This matches what `/**` does, in a spelling that nobody else uses.
_ANY_NAMESPACE = '/**/**'


def as_ros_value(value: Any) -> Any:
    """Return a value as a ROS parameter takes it: no path, NumPy type or list of mixed types."""
    return str(value) if isinstance(value, PurePath) else np.asarray(value).tolist()


def winning_file(context: LaunchContext, values: Mapping[str, Any], node: str = '*') -> str:
    """Return the path of a parameter file that beats all that a node is given before it.

    Args:
        context: The launch, which the file lasts as long as.
        values: The parameters, by name.
        node: The end of the full name of the node that it is for. By default it is for all.
    """
    plain = {name: as_ros_value(value) for name, value in values.items()}
    section = format_section(f'{_ANY_NAMESPACE}/{node.lstrip("/")}', plain)
    return str(temporary_file(context, 'parameters.yaml', section))


def inherited_parameters(context: LaunchContext, node: str) -> dict[str, Any]:
    """What `SetParameter` and `SetParametersFromFile` have set for the node of this full name."""
    values: dict[str, Any] = {}
    for entry in context.launch_configurations.get('global_params', []):
        with suppress(NotForThisNodeError):
            is_value = isinstance(entry, tuple)
            values.update([entry] if is_value else read_parameter_file(Path(entry), node))
    return values


@using_temporary_folder()
def temporary_file(context: LaunchContext, name: str, text: str) -> Path:
    """Write the text to a file of that name, which lasts as long as the launch."""
    folder = tempfile.mkdtemp(prefix='vehicle_sim_')
    context.register_event_handler(
        OnShutdown(on_shutdown=lambda event, context: shutil.rmtree(folder, ignore_errors=True))
    )
    path = Path(folder, name)
    path.write_text(text)
    return path
