"""What differs between ROS distributions."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ament_index_python import has_resource
from rclpy.context import Context
from rclpy.executors import Executor, SingleThreadedExecutor

_events = import_module(
    'rclpy.event_handler' if find_spec('rclpy.event_handler') else 'rclpy.qos_event'
)


def is_installed(package: str) -> bool:
    """Whether a ROS package of that name is sourced."""
    return bool(has_resource('packages', package))


def nav2_is_on_wall_clock() -> bool:
    """Whether its control loops ignore use_sim_time. Distributions are named in order."""
    return os.environ.get('ROS_DISTRO', '') < 'lyrical'


def fastest_executor(context: Context | None = None) -> Executor:
    """The events executor wakes at a tenth of the cost, but Humble has none."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


# Each QoS event handler is one more thing for the executor to wait on, on every wake-up.
def no_publisher_events() -> Any:
    return _events.PublisherEventCallbacks(use_default_callbacks=False)


def no_subscription_events() -> Any:
    return _events.SubscriptionEventCallbacks(use_default_callbacks=False)
