"""A whole import: read the files, and describe the frames, drive, sensors and outline."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vehicle_sim.config.keys import checked
from vehicle_sim.config.loading import load_config
from vehicle_sim.errors import UserError, enough_memory
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.urdf import Urdf, read_urdf
from vehicle_sim.importing.controllers import DeclaredDrive, declared_drives, gazebo_plugins
from vehicle_sim.importing.description import GIVEN, Description
from vehicle_sim.importing.drive import describe_drive
from vehicle_sim.importing.outline import describe_outline, nav2_footprints
from vehicle_sim.importing.result import ImportedRobot
from vehicle_sim.importing.sensors import describe_sensors
from vehicle_sim.importing.settings import Settings, file_settings
from vehicle_sim.importing.shapes import Shapes
from vehicle_sim.importing.wheels import Wheel, ground_level
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.declaration import flatten

_SPEED_LIMITS = ('drive.max_speed', 'drive.max_wheel_speed')


@enough_memory('import this robot')
def import_robot(
    urdf: PathLike,
    files: Sequence[PathLike] = (),
    arguments: Mapping[str, str] | None = None,
    packages: Sequence[PathLike] = (),
    overrides: Mapping[str, Any] | None = None,
) -> ImportedRobot:
    """Describe a robot from its URDF or xacro. A xacro can run code, as it does in a launch file.

    Args:
        urdf: The robot's URDF or xacro.
        files: Parameter files of ros2_control and Nav2. Those that the URDF names are found too.
        arguments: Values for the xacro's arguments.
        packages: Folders in which to look for packages. A sourced ROS, the URDF's own package and
            its siblings are searched anyway.
        overrides: Parameters that beat whatever the files say.

    Returns:
        The robot, with where each value came from and what had to be assumed.

    Raises:
        UserError: A file, a package, a mesh or an argument is missing, or the files leave open
            something that matters. It names the option that helps.
    """
    folders = _paths(packages)
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f'--packages {folder} is not a folder')
    robot = read_urdf(user_path(urdf), arguments, folders)
    description = Description()
    for name, value in flatten(overrides or {}):
        description.offer(*checked(name, value), GIVEN)
    given_files = _paths(files)
    named_files = _files_named_in(description, robot)
    all_files = list(dict.fromkeys(path.resolve() for path in given_files + named_files))
    settings = {path: file_settings(path) for path in all_files}
    nodes = [node for each in settings.values() for node in each]
    drives = declared_drives(robot, nodes)

    shapes = Shapes(robot, _base_frame(description, robot, drives))
    wheels = describe_drive(description, shapes, drives)
    describe_sensors(description, shapes, _describe_height(description, shapes, wheels))
    footprints = nav2_footprints(nodes, shapes)
    parts = describe_outline(description, shapes, wheels, footprints)
    _describe_limits_from_nav2(description, nodes)
    _note_assumptions(description, robot, drives)
    for path in given_files:
        if not _is_used(settings[path.resolve()], drives):
            description.left_out.append(f"{path.name}, which has no drive's controller or costmap")
    try:
        config = load_config(None, {name: each.value for name, each in description.values.items()})
    except UserError as error:
        raise UserError(
            f'{robot.path.name} makes no vehicle: {error}; mend it with --set'
        ) from None
    if config.batch_size:
        raise UserError('import describes one robot, not a batch')
    return ImportedRobot(config, description, robot, all_files, parts, wheels, footprints)


def _paths(given: Sequence[PathLike]) -> list[Path]:
    return [
        user_path(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)
    ]


def _files_named_in(description: Description, urdf: Urdf) -> list[Path]:
    """The controllers' files that Gazebo's ros2_control plug-in is to load."""
    files = []
    for _, plugin in gazebo_plugins(urdf):
        for name in plugin.texts('parameters'):
            if path := urdf.find_file(name):
                files.append(path)
            else:
                description.faults.append(f'{plugin.source} names {name}, which is not found')
    return files


def _base_frame(description: Description, urdf: Urdf, drives: list[DeclaredDrive]) -> str:
    """The link that odometry is of."""
    for drive in drives:
        if drive.base in urdf.links:
            description.offer('frames.base', drive.base, drive.source)
        elif drive.base:
            description.faults.append(
                f'{drive.source} names the frame {drive.base}, which is no link'
            )
    if 'frames.base' not in description:
        # A root named world only pins the robot down for a viewer.
        is_pinned = urdf.root == 'world' and 'base_link' in urdf.links
        description.offer('frames.base', 'base_link' if is_pinned else urdf.root, 'the URDF')
    return description.link('frames.base', urdf)


def _describe_height(description: Description, shapes: Shapes, wheels: list[Wheel]) -> float:
    """Add how high base_link is above the ground, and return its z in the base frame."""
    ground, z = ground_level(wheels), 0.0
    if shapes.base == 'base_footprint':
        ground = 0.0
        if 'base_link' in shapes.urdf.links:
            z = max(float(shapes.pose('base_link')[2, 3]), 0.0)
    description.offer('frames.base_height', round(max(z - ground, 0.0), 4), 'the URDF')
    return z


def _describe_limits_from_nav2(description: Description, nodes: list[Settings]) -> None:
    """What Nav2 asks for is not what the robot can do, so it counts only if nothing else tells."""
    if any(name in description for name in _SPEED_LIMITS):
        return
    model = MODELS[description['model']]
    for node in nodes:
        if node.name.endswith('velocity_smoother'):
            for key, names in (
                ('max_velocity', ('drive.max_speed', 'drive.max_yaw_rate')),
                ('max_accel', ('drive.max_acceleration', 'drive.max_yaw_acceleration')),
                ('max_decel', ('drive.max_deceleration',)),
            ):
                # Each is a list for x, y and yaw.
                for name, value in zip(names, node.values.get(key, [])[::2], strict=False):
                    if isinstance(value, int | float) and value and model.uses(name):
                        reason = f'that is all that Nav2 asks for in {node.source}'
                        description.assume(name, abs(float(value)), reason)


def _note_assumptions(description: Description, urdf: Urdf, drives: list[DeclaredDrive]) -> None:
    notes = description.assumptions
    limits = {'speed': _SPEED_LIMITS, 'acceleration': ('drive.max_acceleration',)}
    missing = [kind for kind, names in limits.items() if not any(n in description for n in names)]
    unlimited = f', and no limit on its {" or ".join(missing)}' if missing else ''
    if 'drive.delay' not in description and 'drive.time_constant' not in description:
        notes.append(
            f'the drive has no delay or lag{unlimited}; vehicle-sim fit finds them in a log'
        )
    if drives:
        drive = drives[0]
        if drive.is_controller and 'topics.cmd_vel' in description:
            notes.append(
                f'commands come on {description["topics.cmd_vel"]}; if your launch file remaps '
                "the controller's topics, set topics.cmd_vel and topics.odom"
            )
        if not drive.sends_tf:
            notes.append(
                f'the simulator sends odom -> {description["frames.base"]}, which {drive.source} '
                'leaves to another node; if you run that node, set publish.odom_tf to false'
            )
    switched_off = [n for n, value in urdf.arguments.items() if str(value).lower() == 'false']
    if switched_off and not (drives and 'lidar.angle_min' in description):
        notes.append(
            'if one of these xacro arguments brings the drive or a sensor, add NAME:=true: '
            f'{", ".join(switched_off):.300}'
        )
    uris = {mesh.get('filename', '') for mesh in urdf.xml.iterfind('link/visual/geometry/mesh')}
    if lacking := sorted(uri for uri in uris if not urdf.find_file(uri)):
        description.left_out.append(
            f'meshes that a viewer will lack, as they are not found: {", ".join(lacking):.300}; '
            'if their package is elsewhere, add --packages DIR'
        )


def _is_used(nodes: list[Settings], drives: list[DeclaredDrive]) -> bool:
    sources = {drive.source for drive in drives}
    return any(
        node.source in sources or 'costmap' in node.name or node.name.endswith('velocity_smoother')
        for node in nodes
    )
