"""An imported robot, as a Config, a parameter file with its URDF, a report and a picture."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from vehicle_sim.arrays import Complexes
from vehicle_sim.files import PathLike, replacing, user_path
from vehicle_sim.formats.packages import sourced_package
from vehicle_sim.formats.urdf import Urdf
from vehicle_sim.importing.description import GIVEN, Description, Sourced
from vehicle_sim.importing.outline import Nav2Footprint, outline_corners
from vehicle_sim.importing.wheels import Wheel
from vehicle_sim.parameters.ros_yaml import path_from
from vehicle_sim.parameters.schema import PARAMETERS, Config

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The file's groups, in order. Any other comes last.
_GROUPS = (
    *('model', 'vehicle', 'drive', 'steering', 'command_timeout'),
    *('lidar', 'lidars', 'imu', 'gnss', 'noise', 'frames', 'joints', 'topics'),
)
# These are written even at their defaults, since a reader looks for them.
_ALWAYS_WRITTEN = ('model', 'frames.base', '.frame')
_COMMENT_COLUMN = 46


def urdf_file_for(path: PathLike) -> Path:
    """Return where the expanded URDF goes that belongs to a parameter file."""
    return user_path(path).with_name(f'{user_path(path).stem}.expanded.urdf')


@dataclass(frozen=True, eq=False)
class ImportedRobot:
    """What `import_robot` returns.

    Attributes:
        config: The robot, ready for `simulate`. Only the written file names its URDF.
        description: Each value with its source, and the faults, disagreements, assumptions and
            parts that were left out.
        urdf: The expanded URDF.
        files: The parameter files that were read.
        parts: The outline of each link, as x + iy in the base frame.
        wheels: The wheels that were found.
        nav2_footprints: What Nav2's costmaps take the robot to be.
    """

    config: Config = field(repr=False)
    description: Description
    urdf: Urdf = field(repr=False)
    files: list[Path]
    parts: list[Complexes] = field(repr=False)
    wheels: list[Wheel] = field(repr=False)
    nav2_footprints: list[Nav2Footprint] = field(repr=False)

    def write(self, path: PathLike) -> None:
        """Write a ROS parameter file, and beside it the expanded URDF that it names.

        Raises:
            UserError: One of the two cannot be written. Then neither is.
        """
        self.write_to(path, urdf_file_for(path), urdf_file_for(path).name)

    def write_to(self, path: PathLike, urdf_path: PathLike, urdf_name: str) -> None:
        """Do as `write`, to two drafts. The parameter file calls its URDF `urdf_name`."""
        with replacing(urdf_path) as urdf_draft:
            urdf_draft.write_text(self._urdf_text(), encoding='utf-8')
            with replacing(path) as draft:
                draft.write_text(self._parameter_text(urdf_name), encoding='utf-8')

    def _parameter_text(self, urdf_name: str) -> str:
        """Values that are at their defaults are left out."""
        values = {
            name: Sourced(path_from(Path.cwd(), name, each.value), each.source)
            for name, each in self.description.values.items()
            if each.source in (GIVEN, 'assumed') or not self._is_default(name, each.value)
        }
        values.setdefault('vehicle.urdf', Sourced(urdf_name, f'{self.urdf.path.name}, expanded'))
        sources = ', '.join(path.name for path in (self.urdf.path, *self.files))
        lines = [_comment(f'Made by vehicle-sim import from {sources}.')]
        lines += ['/**:', '  ros__parameters:']
        for name in sorted(values, key=_place_in_file):
            value, source = values[name]
            setting = f'    {name}: {_as_yaml(value)}'
            lines.append(f'{setting:{_COMMENT_COLUMN}}  {_comment(source)}')
        return '\n'.join(lines) + '\n'

    def _urdf_text(self) -> str:
        """The expanded URDF, with addresses for its meshes that hold in any folder."""
        robot = deepcopy(self.urdf.xml)
        for resource in (*robot.iterfind('.//mesh'), *robot.iterfind('.//texture')):
            uri = resource.get('filename', '')
            path = self.urdf.find_file(uri)
            share = sourced_package(uri.removeprefix('package://').partition('/')[0])
            if path and not (share and path.is_relative_to(share)):
                resource.set('filename', f'file://{path}')
        ElementTree.indent(robot)
        return f'<?xml version="1.0"?>\n{ElementTree.tostring(robot, encoding="unicode")}\n'

    def report(self) -> str:
        """Return what was found and what the user should check, as the command prints it."""
        description = self.description
        sections = [self._summary()]
        for title, lines in (
            ('Faults in your files', description.faults),
            ('Sources disagree', description.disagreements),
            ('Assumed', description.assumptions),
            ('Left out', description.left_out),
        ):
            if lines:
                sections.append('\n  '.join([title, *dict.fromkeys(lines)]))
        return '\n\n'.join(sections)

    def plot(self, path: PathLike | None = None) -> 'Figure':
        """Draw the robot from above, with its wheels and fields of view, and save it if asked."""
        from vehicle_sim.importing.picture import draw_robot
        from vehicle_sim.plotting.figures import save

        outline = outline_corners(self.config)
        figure = draw_robot(self.config, outline, self.parts, self.wheels, self.nav2_footprints)
        return save(figure, path)

    def _summary(self) -> str:
        config, body, outline = self.config, self.config.vehicle, outline_corners(self.config)
        sizes = [
            f'{label} {self.description[name]:.4g} m'
            for label, name in (
                ('track', 'vehicle.track_width'),
                ('wheelbase', 'vehicle.wheelbase'),
                ('wheel radius', 'vehicle.wheel_radius'),
            )
            if name in self.description
        ]
        lines = [f'{self.urdf.xml.get("name", "robot")}: {", ".join([config.model, *sizes])}']
        if body.radius:
            lines.append(f'round, with a radius of {body.radius:.3f} m about {config.frames.base}')
        else:
            lines.append(
                f'outline of {len(outline)} corners in {config.frames.base}, from x '
                f'{outline.real.min():.3f} to {outline.real.max():.3f} m and from y '
                f'{outline.imag.min():.3f} to {outline.imag.max():.3f} m'
            )
        for name, lidar in config.all_lidars.items():
            turned = ', upside down' if lidar.upside_down else ''
            lines.append(
                f'lidar on {config.topic(name)} in {lidar.frame}, at x {lidar.x:.3f} m, '
                f'y {lidar.y:.3f} m, yaw {lidar.yaw:.3f} rad{turned}'
            )
        lines.append(f'commands on {config.topic("cmd_vel")}, odometry on {config.topic("odom")}')
        return '\n  '.join(lines)

    def _is_default(self, name: str, value: Any) -> bool:
        if name.startswith('topics.'):
            return value == name.removeprefix('topics.')
        if name.endswith(_ALWAYS_WRITTEN) or self.config.preset:
            return False
        if name.startswith('lidars.'):
            name = f'lidar.{name.rpartition(".")[2]}'
        return name in PARAMETERS and value == PARAMETERS[name].default


def _place_in_file(name: str) -> int:
    group = name.partition('.')[0]
    return _GROUPS.index(group) if group in _GROUPS else len(_GROUPS)


def _as_yaml(value: Any) -> str:
    # JSON is YAML, and its quotes keep any text a text.
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> str:
    return f'# {" ".join(text.split())}'
