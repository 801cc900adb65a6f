"""Three vehicles of different models in one node, each with a controller of its own."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description():
    """Include the demo, with the preset that has three vehicles."""
    demo = PythonLaunchDescriptionSource(str(Path(__file__).with_name('demo.launch.py')))
    return LaunchDescription(
        [IncludeLaunchDescription(demo, launch_arguments=[('config', 'fleet')])]
    )
