"""The simulator, and a controller for each vehicle that laps a figure of eight."""

from vehicle_sim.ros.launch.arguments import describe_launch
from vehicle_sim.ros.launch.simulator import SimulatorLaunch


def start(given):
    """Return the actions for the arguments that were given."""
    simulator = SimulatorLaunch(given, default_config='sedan')
    return [*simulator.actions(), *map(simulator.pure_pursuit, simulator.configs)]


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    return describe_launch(start, rviz='auto')
