"""Launch actions for the nodes in stack_nodes.py."""

import sys
from pathlib import Path

from launch_ros.actions import LoadComposableNodes, Node
from launch_ros.descriptions import ComposableNode

NODES = str(Path(__file__).with_name('stack_nodes.py'))


def part(*arguments, remappings=None, env=None, **parameters):
    return Node(
        executable=sys.executable,
        arguments=[NODES, *arguments],
        parameters=[parameters] if parameters else None,
        remappings=remappings,
        additional_env=env,
    )


def composed(kind, **parameters):
    """A container, and the action that loads one part into it."""
    node = ComposableNode(package='none', plugin=kind.title(), name=kind, parameters=[parameters])
    load = LoadComposableNodes(target_container='container', composable_node_descriptions=[node])
    return part('container'), load
