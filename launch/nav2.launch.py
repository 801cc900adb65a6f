"""The simulator, Nav2 and RViz, for a robot or a car. Nav2 must be installed."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from vehicle_sim.ros.launch.arguments import GivenArguments, launch_arguments
from vehicle_sim.ros.launch.nav2 import nav2_actions


def start(context):
    return nav2_actions(GivenArguments(context))


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                'localization',
                default_value='exact',
                choices=['exact', 'amcl'],
                description="Who sends map -> odom: the simulator, or Nav2's AMCL.",
            ),
            DeclareLaunchArgument(
                'params_file',
                default_value='',
                description="Nav2's parameters. By default its stock ones, fitted to a car.",
            ),
            DeclareLaunchArgument(
                'server_timeout',
                default_value='',
                description="Milliseconds that Nav2's servers may need to take a goal.",
            ),
            *launch_arguments(rviz='auto', remap_tf='true'),
            OpaqueFunction(function=start),
        ]
    )
