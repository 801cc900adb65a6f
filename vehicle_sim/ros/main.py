"""The vehicle_sim_node program."""

import gc
import signal
import sys
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

from vehicle_sim.errors import UserError

# About 25 vehicles have this many subscriptions.
_MANY_SUBSCRIPTIONS = 225


def main() -> int:
    """Run the node with the arguments of the process, and return its exit status."""
    # This comes before the slow imports, during which Ctrl-C would give a traceback.
    early_stops: list[object] = []
    _on_stop_signal(lambda *details: early_stops.append(details))
    # The stepping thread and the executor wait at most this long for each other's hold on the GIL.
    sys.setswitchinterval(0.00005)
    # Objects made at the start live to the end, so collecting garbage now would only cost time.
    gc.disable()
    try:
        return _run(early_stops)
    except UserError as error:
        print(f'vehicle_sim: {error}', file=sys.stderr)
        return 1
    finally:
        # A launch sends its own SIGINT after the terminal's, which may find Python exiting.
        _on_stop_signal(signal.SIG_IGN)


def _on_stop_signal(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _run(early_stops: list[object]) -> int:
    if not find_spec('rclpy'):
        raise UserError('the node needs ROS 2; source it first, or use scripts/with-ros')
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from vehicle_sim.config.loading import ignored_parameters
    from vehicle_sim.parameters.ros_yaml import check_any_is_for, check_parameter_file
    from vehicle_sim.ros.common.compat import fastest_executor
    from vehicle_sim.ros.node import Simulator, make_node

    files = [Path(value) for flag, value in pairwise(sys.argv) if flag == '--params-file']
    for path in files:
        check_parameter_file(path)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy's types for bad arguments are private
        raise UserError(' '.join(str(error).split()).partition(', at ')[0]) from None
    node = make_node()
    try:
        check_any_is_for(node.get_fully_qualified_name(), files)
        simulator = Simulator(node, files)
        # This only sets a flag, so that no publish can race the shutdown.
        _on_stop_signal(lambda *details: simulator.runner.quit())
        # A file may have values for other models, but one that is typed should have an effect.
        typed = [
            value.partition(':=')[0]
            for flag, value in pairwise(sys.argv)
            if flag in ('-p', '--param')
        ]
        if ignored := ignored_parameters(simulator.runner.world.fleet, typed):
            node.get_logger().warning(ignored)
        executor = fastest_executor()
        executor.add_node(node)
        gc.freeze()
        gc.enable()
        try:
            if not early_stops:
                executor.spin_until_future_complete(simulator.finished)
        finally:
            simulator.close()
            executor.shutdown()
        return int(simulator.runner.failed)
    finally:
        _leave_the_graph(node)
        rclpy.shutdown()


def _leave_the_graph(node: Any) -> None:
    """Destroy the node, unless it is so large that announcing each topic would take seconds."""
    from rclpy.utilities import get_rmw_implementation_identifier

    is_large = len(list(node.subscriptions)) > _MANY_SUBSCRIPTIONS
    if is_large and 'fastrtps' in get_rmw_implementation_identifier():
        # Fast DDS announces the end of the whole process in one message. The node is in a
        # reference cycle, so freezing it keeps Python from destroying it first.
        gc.freeze()
    else:
        node.destroy_node()


if __name__ == '__main__':
    sys.exit(main())
