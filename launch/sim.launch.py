"""The simulator, and RViz if asked for."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from vehicle_sim.ros.launch.arguments import GivenArguments, launch_arguments
from vehicle_sim.ros.launch.simulator import SimulatorLaunch


def start(context):
    """Return the actions for the arguments that were given."""
    return SimulatorLaunch(GivenArguments(context)).actions()


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    arguments = launch_arguments(rviz='false')
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
