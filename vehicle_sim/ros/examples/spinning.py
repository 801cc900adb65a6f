"""The main function of the example controllers."""

import signal
from collections.abc import Callable

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from vehicle_sim.ros.common.compat import fastest_executor


def spin_until_stopped(make_node: Callable[[], Node]) -> None:
    """Start ROS, make the node, and spin it until SIGINT or SIGTERM."""
    # A flag, because KeyboardInterrupt can strike inside rclpy and end in a traceback.
    stops: list[object] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *details: stops.append(details))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor, node = fastest_executor(), make_node()
    executor.add_node(node)
    while not stops:
        executor.spin_once(timeout_sec=0.2)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    node.destroy_node()
    rclpy.shutdown()
