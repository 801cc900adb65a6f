"""The `ros2` command of the downloaded runtime, which lacks the program and its launch verb."""

import sys
from pathlib import Path


def launch_file(arguments: list[str]) -> int:
    """Do what `ros2 launch` does with these arguments, and return the exit status."""
    from ament_index_python import get_package_share_path
    from launch import LaunchDescription, LaunchService
    from launch.actions import IncludeLaunchDescription
    from launch.launch_description_sources import AnyLaunchDescriptionSource

    names = [argument for argument in arguments if ':=' not in argument]
    settings = [argument.split(':=', 1) for argument in arguments if ':=' in argument]
    if len(names) not in (1, 2):
        sys.exit('usage: ros2 launch [PACKAGE] FILE [NAME:=VALUE...]')
    path = Path(names[-1])
    if len(names) == 2:
        path = get_package_share_path(names[0]) / 'launch' / path
    source = AnyLaunchDescriptionSource(str(path))
    service = LaunchService(argv=arguments)
    service.include_launch_description(
        LaunchDescription([IncludeLaunchDescription(source, launch_arguments=settings)])
    )
    return service.run()


if __name__ == '__main__':
    if sys.argv[1:2] == ['launch']:
        sys.exit(launch_file(sys.argv[2:]))
    from ros2cli.cli import main

    sys.exit(main())
