"""What a launch file would start, found by running it with each node's program held back."""

from pathlib import Path
from unittest.mock import patch

import rclpy
from ament_index_python import get_package_share_path
from launch import LaunchDescription, LaunchService
from launch.actions import ExecuteProcess, IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.logging import get_logger
from launch.utilities import perform_substitutions
from rclpy.signals import SignalHandlerOptions

from vehicle_sim.ros.isolation import private_domain


def include(file, **arguments):
    path = get_package_share_path('vehicle_sim') / 'launch' / f'{file}.launch.py'
    settings = [(name, str(value)) for name, value in arguments.items()]
    return IncludeLaunchDescription(
        AnyLaunchDescriptionSource(str(path)), launch_arguments=settings
    )


class Started:
    """What ROS makes of a program's command line."""

    def __init__(self, command):
        name = Path(command[0]).name.removesuffix('_node')
        with private_domain():
            context = rclpy.Context()
            rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
            self.node = rclpy.create_node(
                name,
                context=context,
                cli_args=command,
                automatically_declare_parameters_from_overrides=True,
            )
        self.context, self.command = context, command
        self.layout = '-d' in command and Path(command[command.index('-d') + 1]).read_text()
        self.values = {k: v.value for k, v in self.node.get_parameters_by_prefix('').items()}
        self.topic = self.node.resolve_topic_name

    def close(self):
        self.node.destroy_node()
        self.context.shutdown()


class DryLaunch:
    """`programs` has them by name, and `said` has the warnings and errors."""

    def __init__(self):
        self.programs, self.said, self._all = {}, '', []

    def __call__(self, *actions):
        def note(process, context):
            command = [perform_substitutions(context, part) for part in process.cmd]
            self._all.append(Started(command))
            self.programs[Path(command[0]).name] = self._all[-1]

        def say(message, *details):
            self.said += f'{message}\n'

        service = LaunchService()
        service.include_launch_description(LaunchDescription(actions))
        with (
            patch.object(ExecuteProcess, 'execute', note),
            patch.object(get_logger('vehicle_sim'), 'warning', say),
            patch.object(get_logger('launch'), 'error', say),
        ):
            self.failed = service.run() != 0
        return self

    @property
    def simulator(self):
        assert not self.failed, self.said
        return self.programs['vehicle_sim_node']

    def close(self):
        for each in self._all:
            each.close()
