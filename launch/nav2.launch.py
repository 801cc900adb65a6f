"""The simulator, Nav2 and RViz, for a robot or a car. Nav2 must be installed."""

from vehicle_sim.ros.launch.arguments import describe_launch
from vehicle_sim.ros.launch.nav2 import nav2_arguments, simulator_and_nav2


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    return describe_launch(simulator_and_nav2, *nav2_arguments(), rviz='auto', remap_tf='true')
