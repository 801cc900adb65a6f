"""The simulator, Nav2 and RViz, for a robot or a car. Nav2 must be installed."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from vehicle_sim.ros.launch.arguments import GivenArguments, launch_arguments
from vehicle_sim.ros.launch.nav2 import nav2_arguments, simulator_and_nav2


def start(context):
    """Return the actions for the arguments that were given."""
    return simulator_and_nav2(GivenArguments(context))


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    arguments = [*nav2_arguments(), *launch_arguments(rviz='auto', remap_tf='true')]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
