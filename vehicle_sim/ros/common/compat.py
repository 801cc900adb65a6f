"""What differs between ROS distributions and installations."""

import os
from importlib import import_module
from importlib.util import find_spec

from ament_index_python import has_resource
from rclpy.context import Context
from rclpy.executors import Executor, SingleThreadedExecutor

# The module with the callbacks for QoS events, which had its second name up to Humble.
qos_events = import_module(
    'rclpy.event_handler' if find_spec('rclpy.event_handler') else 'rclpy.qos_event'
)


def is_installed(package: str) -> bool:
    """Whether a ROS package of that name is sourced."""
    return bool(has_resource('packages', package))


def nav2_is_on_wall_clock() -> bool:
    """Whether this distribution's Nav2 ignores use_sim_time in its control loops."""
    return _is_before('lyrical')


def nav2_has_collision_monitor() -> bool:
    """Whether Nav2's own launch file passes its commands through the collision monitor."""
    return not _is_before('jazzy')


def isolated_container() -> tuple[str, list[str]]:
    """Return the program of rclcpp_components, and its options, for an executor per node."""
    if _is_before('lyrical'):
        return 'component_container_isolated', []
    return 'component_container', ['--isolated', '--executor-type', 'single-threaded']


def fastest_executor(context: Context | None = None) -> Executor:
    """Make an events executor, which wakes at a tenth of the cost, or on Humble a plain one."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


def _is_before(distribution: str) -> bool:
    # Distributions are named in alphabetical order.
    return os.environ.get('ROS_DISTRO', '') < distribution
