"""The simulator, and a controller for each vehicle that laps a figure of eight."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from vehicle_sim.ros.launch.arguments import GivenArguments, launch_arguments
from vehicle_sim.ros.launch.simulator import SimulatorLaunch


def start(context):
    """Return the actions for the arguments that were given."""
    simulator = SimulatorLaunch(GivenArguments(context), default_config='sedan')
    return [*simulator.actions(), *map(simulator.pure_pursuit, simulator.configs)]


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    arguments = launch_arguments(rviz='auto')
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
