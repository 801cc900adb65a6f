"""What ros2_control's controllers and Gazebo's drive plug-ins say about a robot's drive."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from vehicle_sim.formats.urdf import Urdf
from vehicle_sim.importing.settings import Settings, tag_settings

DIFFERENTIAL, MECANUM, STEERED = 'differential_drive', 'omnidirectional', 'kinematic_bicycle'

# The model that each drive plug-in stands for, by a pattern in its file's name.
_PLUGIN_MODELS = {
    'diff.?drive|skid.?steer': DIFFERENTIAL,
    'mecanum|planar.?move|force.?based.?move': MECANUM,
    'ackerman|tricycle': STEERED,
}
# The model of each controller, by the parameters that name its joints. Those of a steering
# controller were renamed after Jazzy.
_CONTROLLER_MODELS = {
    'left_wheel_names right_wheel_names left_wheel right_wheel': DIFFERENTIAL,
    'front_left_wheel_command_joint_name front_right_wheel_command_joint_name '
    'rear_left_wheel_command_joint_name rear_right_wheel_command_joint_name': MECANUM,
    'wheel_names': MECANUM,
    'rear_wheels_names front_wheels_names traction_joints_names steering_joints_names '
    'traction_joint_name steering_joint_name': STEERED,
}
# A limit of zero means none to the simulator, so this speed in m/s stands for no reversing.
_NO_REVERSING = 0.001


@dataclass(frozen=True)
class DeclaredDrive:
    """One controller's or plug-in's account of the drive.

    Attributes:
        source: Where it is, in words.
        model: The model that moves as it does.
        joints: The wheel and steering joints that it names.
        base: The frame that its odometry is of, if it says.
        sizes: The sizes that it computes with, by parameter name. None is for one that it lacks.
        values: Its limits, topics and other parameters, likewise.
        sends_tf: Whether it sends odom -> base_link.
        is_controller: Whether it is a controller, which also runs on the real robot.
    """

    source: str
    model: str
    joints: list[str]
    base: str | None
    sizes: dict[str, float | None]
    values: dict[str, Any] = field(default_factory=dict)
    sends_tf: bool = True
    is_controller: bool = False


def gazebo_plugins(urdf: Urdf) -> Iterator[tuple[str, Settings]]:
    """Yield the file's name and the settings of each plug-in of the robot as a whole."""
    for plugin in urdf.xml.iterfind('gazebo/plugin'):
        name = plugin.get('name', '')
        source = f'the Gazebo plug-in {name.rpartition("::")[2]}'
        yield plugin.get('filename', '').lower(), tag_settings(plugin, name, source)


def declared_drives(urdf: Urdf, nodes: list[Settings]) -> list[DeclaredDrive]:
    """Return each account of the drive. Controllers come first, as the real robot follows them."""
    plugins = list(gazebo_plugins(urdf))
    # Gazebo's ros2_control plug-in can remap the topics of the controllers that it runs.
    remappings = {
        o: n for file, s in plugins if 'control' in file for o, n in s.remappings.items()
    }
    drives = []
    for node in nodes:
        for keys, model in _CONTROLLER_MODELS.items():
            if joints := [joint for key in keys.split() for joint in node.texts(key)]:
                drives.append(_controller(replace(node, remappings=remappings), model, joints))
    for file, settings in plugins:
        for pattern, model in _PLUGIN_MODELS.items():
            if re.search(pattern, file):
                drives.append(_plugin(settings, model))
    return drives


def _controller(node: Settings, model: str, joints: list[str]) -> DeclaredDrive:
    radius = node.size(
        'wheel_radius',
        'kinematics.wheels_radius',
        *('traction_wheels_radius', 'traction_wheel_radius'),
        *('rear_wheels_radius', 'rear_wheel_radius'),
    )
    sizes = {
        'vehicle.track_width': node.size(
            'wheel_separation', 'traction_track_width', 'rear_wheel_track', 'wheel_track'
        ),
        'vehicle.wheelbase': node.size('wheelbase'),
        'vehicle.wheel_radius': radius,
    }
    values: dict[str, Any] = {
        **_controller_limits(node),
        'vehicle.skid_factor': node.size('wheel_separation_multiplier'),
        'steering.max_angle': node.size('steering.max_position'),
        'steering.max_rate': node.size('steering.max_velocity'),
        'command_timeout': node.number('cmd_vel_timeout', 'reference_timeout'),
        'frames.odom': node.frame('odom_frame_id'),
    }
    is_tricycle = 'traction_joint_name' in node.values
    if is_tricycle and values['command_timeout']:
        # That controller alone takes it in milliseconds.
        values['command_timeout'] /= 1000
    if node.name:
        has_cmd_vel = model == DIFFERENTIAL or is_tricycle or 'wheel_names' in node.values
        command, odometry = ('cmd_vel', 'odom') if has_cmd_vel else ('reference', 'odometry')
        if node.is_off('use_stamped_vel'):
            command += '_unstamped'
        for own, theirs in (('cmd_vel', command), ('odom', odometry)):
            is_private = f'~/{theirs}' in node.remappings
            values[f'topics.{own}'] = node.topic(f'{"~" if is_private else node.name}/{theirs}')
    base, sends_tf = node.frame('base_frame_id'), not node.is_off('enable_odom_tf')
    return DeclaredDrive(node.source, model, joints, base, sizes, values, sends_tf, True)


def _controller_limits(node: Settings) -> dict[str, float | None]:
    def limit(axis: str, kind: str, *names: str) -> float | None:
        if node.is_off(f'{axis}.has_{kind}_limits'):
            return None
        return next(filter(None, (node.size(f'{axis}.{name}') for name in names)), None)

    speed = limit('linear.x', 'velocity', 'max_velocity') or node.size('traction.max_velocity')
    reverse = limit('linear.x', 'velocity', 'min_velocity')
    if speed and node.number('linear.x.min_velocity') == 0:
        reverse = _NO_REVERSING
    braking = 'max_deceleration', 'min_acceleration', 'max_acceleration'
    return {
        'drive.max_speed': speed,
        'drive.max_reverse_speed': None if reverse == speed else reverse,
        'drive.max_acceleration': limit('linear.x', 'acceleration', 'max_acceleration')
        or node.size('traction.max_acceleration'),
        'drive.max_deceleration': limit('linear.x', 'acceleration', *braking)
        or node.size('traction.max_deceleration'),
        'drive.max_yaw_rate': limit('angular.z', 'velocity', 'max_velocity'),
        'drive.max_yaw_acceleration': limit('angular.z', 'acceleration', 'max_acceleration'),
    }


def _plugin(plugin: Settings, model: str) -> DeclaredDrive:
    """The names are those of Gazebo Classic under ROS 1 and ROS 2, and of the new Gazebo."""
    diameter = plugin.size('wheel_diameter')
    sizes = {
        'vehicle.track_width': plugin.size('wheel_separation'),
        'vehicle.wheelbase': plugin.size('wheel_base', 'wheelbase'),
        'vehicle.wheel_radius': diameter / 2 if diameter else plugin.size('wheel_radius'),
    }
    speed = plugin.size('max_linear_velocity', 'max_velocity', 'max_speed')
    reverse = plugin.size('min_linear_velocity', 'min_velocity')
    of_wheels = plugin.size('max_wheel_acceleration', 'wheel_acceleration')
    acceleration = plugin.size('max_linear_acceleration', 'max_acceleration') or of_wheels
    deceleration = plugin.size('min_linear_acceleration', 'min_acceleration') or of_wheels
    values = {
        'drive.max_speed': speed,
        'drive.max_reverse_speed': None if reverse == speed else reverse,
        'drive.max_acceleration': acceleration,
        'drive.max_deceleration': deceleration,
        'drive.max_yaw_rate': plugin.size('max_angular_velocity'),
        'drive.max_yaw_acceleration': plugin.size('max_angular_acceleration'),
        'steering.max_angle': plugin.size('max_steer', 'steering_limit'),
        'frames.odom': plugin.frame('odometry_frame', 'frame_id'),
        'topics.cmd_vel': plugin.topic(plugin.text('command_topic', 'topic') or 'cmd_vel'),
        'topics.odom': plugin.topic(_odometry_topic(plugin)),
    }
    # The steering wheel's joint is in the cabin, and is often filled in with a dummy.
    keys = (key for key in plugin.values if key.endswith('joint') and 'steering_wheel' not in key)
    joints = [joint for key in keys for joint in plugin.texts(key)]
    base = plugin.frame('robot_base_frame', 'child_frame_id')
    sends_tf = not plugin.is_off('publish_odom_tf', 'broadcast_tf')
    return DeclaredDrive(plugin.source, model, joints, base, sizes, values, sends_tf)


def _odometry_topic(plugin: Settings) -> str:
    # Under ROS 2 a remapping decides, though files often keep the tag of ROS 1 beside it.
    if 'odom' in plugin.remappings:
        return 'odom'
    return plugin.text('odometry_topic', 'odom_topic') or 'odom'
