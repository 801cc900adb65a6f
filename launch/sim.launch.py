"""The simulator, and RViz if asked for."""

from vehicle_sim.ros.launch.arguments import describe_launch
from vehicle_sim.ros.launch.simulator import SimulatorLaunch


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    return describe_launch(lambda given: SimulatorLaunch(given).actions(), rviz='false')
