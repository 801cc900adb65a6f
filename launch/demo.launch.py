"""The simulator, and a controller for each vehicle that laps a figure of eight."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from vehicle_sim.ros.launch.arguments import GivenArguments, launch_arguments
from vehicle_sim.ros.launch.simulator import SimulatorLaunch


def start(context):
    simulator = SimulatorLaunch(GivenArguments(context), default_config='sedan')
    return [*simulator.actions(), *map(simulator.controller, simulator.configs)]


def generate_launch_description():
    arguments = launch_arguments(rviz='auto')
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
