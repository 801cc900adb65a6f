"""Reading a robot's tree of links and joints from a URDF or a xacro."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.errors import UserError
from vehicle_sim.files import read_bytes
from vehicle_sim.formats.packages import MissingPackageError, Packages

MAX_URDF_BYTES = 20_000_000

# A pose in space, as a homogeneous 4 x 4 matrix.
Matrix = NDArray[np.float64]


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of the joint named `joint`, plus `offset`."""

    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class UrdfJoint:
    """A joint of a URDF.

    Attributes:
        type: As in the file, such as `fixed`, `continuous` or `revolute`.
        origin: The child link's pose in the parent link, while the joint is at zero.
        axis: A unit vector in the child link.
        limits: The numbers of its `<limit>` by name, such as `lower` or `velocity`.
    """

    name: str
    type: str
    parent: str
    child: str
    origin: Matrix
    axis: NDArray[np.float64]
    limits: Mapping[str, float]
    mimic: Mimic | None


@dataclass(frozen=True, eq=False)
class Urdf:
    """A robot whose links are known to form one tree.

    Attributes:
        path: The file that it came from.
        xml: The `<robot>` element, for all that is not read here.
        root: The link that has no parent.
        links: The names of all links.
        joints: By name, in the order of the file.
        packages: Finds the packages and the files that it names.
        arguments: The value that each argument of a xacro had.
    """

    path: Path
    xml: ElementTree.Element
    root: str
    links: tuple[str, ...]
    joints: Mapping[str, UrdfJoint]
    packages: Packages
    arguments: Mapping[str, str]

    def find_file(self, uri: str) -> Path | None:
        """Return the file that an address in it means, such as a mesh's, if that file exists."""
        try:
            path = self.packages.resolve(uri)
        except MissingPackageError:
            return None
        return path if path.is_file() else None

    def pose(self, link: str, in_link: str) -> Matrix:
        """Return the pose of one link in another, with all joints at zero.

        Raises:
            UserError: The robot lacks one of the two.
        """
        tree = {joint.child: (joint.parent, joint.origin) for joint in self.joints.values()}
        for name in (link, in_link):
            if name not in self.links:
                links = ', '.join(self.links)
                raise UserError(f'{self.path} has no link {name}; its links are {links:.400}')
        return np.linalg.inv(pose_in_root(tree, in_link)[1]) @ pose_in_root(tree, link)[1]


def read_urdf(
    path: Path, arguments: Mapping[str, str] | None = None, folders: Sequence[Path] = ()
) -> Urdf:
    """Read a URDF, or expand a xacro, which can run code as it does in a launch file.

    Args:
        path: The file.
        arguments: Values for a xacro's arguments.
        folders: Where to look for packages, besides around the file and in the sourced ROS.

    Raises:
        UserError: It cannot be read or expanded, is too large, or is no tree of links.
    """
    content: Any = read_bytes(path, MAX_URDF_BYTES)
    packages, used = Packages(path, folders), dict[str, str]()
    # Files that are named .urdf often use xacro too.
    if arguments or re.search(rb'xmlns:xacro|<xacro:|\$\(', content):
        from vehicle_sim.formats.xacro_files import expand_xacro

        content, used = expand_xacro(path, arguments or {}, packages)
    try:
        xml = ElementTree.fromstring(content)
        if xml.tag != 'robot':
            raise UserError(f'its top element is <{xml.tag:.40}>; that of a URDF is <robot>')
        links = tuple(_attribute(link, 'name') for link in xml.iterfind('link'))
        joints = [_joint(element) for element in xml.iterfind('joint')]
        root = _root_of(links, joints)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f'{path}: {error}') from None
    return Urdf(path, xml, root, links, {joint.name: joint for joint in joints}, packages, used)


def origin_of(element: ElementTree.Element) -> Matrix:
    """Return the pose in an element's `<origin>`, as of a joint, a visual or a collision."""
    # Imported here, so that it does not slow the start of a node that has no URDF.
    from transforms3d.euler import euler2mat

    origin, pose = element.find('origin'), np.eye(4)
    pose[:3, :3] = euler2mat(*numbers_of(origin, 'rpy', (0, 0, 0)))
    pose[:3, 3] = numbers_of(origin, 'xyz', (0, 0, 0))
    return pose


def numbers_of(
    element: ElementTree.Element | None, attribute: str, default: tuple[float, ...]
) -> tuple[float, ...]:
    """Return the numbers in an attribute, or `default` if it or the element is missing.

    Raises:
        UserError: They are not as many finite numbers as `default` has.
    """
    if element is None or attribute not in element.attrib:
        return default
    text = element.attrib[attribute]
    try:
        numbers = tuple(map(float, text.split()))
    except ValueError:
        numbers = ()
    if len(numbers) != len(default) or not all(map(math.isfinite, numbers)):
        wanted = 'a number' if len(default) == 1 else f'{len(default)} numbers'
        raise UserError(f'<{element.tag}> has {attribute}={text!r:.60}; it must be {wanted}')
    return numbers


class LidarMount(NamedTuple):
    """A lidar's place on a vehicle, in m and rad, under the names of its parameters."""

    x: float
    y: float
    yaw: float
    upside_down: bool


def lidar_mount(pose: Matrix) -> LidarMount:
    """Return the mount of a lidar whose frame has this pose in the vehicle's."""
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    return LidarMount(float(pose[0, 3]), float(pose[1, 3]), yaw, bool(pose[2, 2] < 0))


def pose_in_root(tree: Mapping[str, tuple[str, Matrix]], frame: str) -> tuple[str, Matrix]:
    """Follow a frame's parents to the top of its tree.

    Args:
        tree: For each frame that has a parent, that parent and the frame's pose in it.
        frame: Where to start.

    Returns:
        The frame at the top, and the pose of `frame` in it. In a loop, the top is the first
        frame that comes up again.
    """
    pose, seen = np.eye(4), set()
    while frame in tree and frame not in seen:
        seen.add(frame)
        frame, in_parent = tree[frame]
        pose = in_parent @ pose
    return frame, pose


def _joint(element: ElementTree.Element) -> UrdfJoint:
    name = _attribute(element, 'name')
    limit, mimic = element.find('limit'), element.find('mimic')
    try:
        axis = np.array(numbers_of(element.find('axis'), 'xyz', (1, 0, 0)), dtype=float)
        given_limits = {} if limit is None else limit.attrib
        return UrdfJoint(
            name,
            _attribute(element, 'type'),
            _linked(element, 'parent'),
            _linked(element, 'child'),
            origin_of(element),
            # Exporters write an axis of zeros for a fixed joint.
            axis / (np.linalg.norm(axis) or 1),
            {
                key: numbers_of(limit, key, (0,))[0]
                for key in ('lower', 'upper', 'velocity')
                # Exporters write inf for a joint with no limit.
                if key in given_limits and 'inf' not in given_limits[key].lower()
            },
            None if mimic is None else _mimic(mimic),
        )
    except UserError as error:
        raise UserError(f'in the joint {name}, {error}') from None


def _mimic(element: ElementTree.Element) -> Mimic:
    (multiplier,) = numbers_of(element, 'multiplier', (1,))
    (offset,) = numbers_of(element, 'offset', (0,))
    return Mimic(_attribute(element, 'joint'), multiplier, offset)


def _linked(joint: ElementTree.Element, role: str) -> str:
    element = joint.find(role)
    if element is None:
        raise UserError(f'<{role}> is missing')
    return _attribute(element, 'link')


def _attribute(element: ElementTree.Element, name: str) -> str:
    if not element.get(name):
        raise UserError(f'a <{element.tag}> has no {name}')
    return element.attrib[name]


def _root_of(links: tuple[str, ...], joints: list[UrdfJoint]) -> str:
    """Return the one link without a parent, having checked that all others hang from it."""
    children: dict[str, list[str]] = {link: [] for link in links}
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in children:
                raise UserError(f'the joint {joint.name} names the link {link}, which is missing')
        children[joint.parent].append(joint.child)
    _require_unique(links, 'there are two links named')
    _require_unique([joint.name for joint in joints], 'there are two joints named')
    _require_unique([joint.child for joint in joints], 'two joints have the child')
    roots = sorted(children.keys() - {joint.child for joint in joints})
    if len(roots) != 1:
        found = ', '.join(roots) or 'none'
        raise UserError(f'it must have one link with no parent, but has {found:.200}')
    reached = list(roots)
    for link in reached:
        reached += children[link]
    if in_a_loop := children.keys() - set(reached):
        raise UserError(f'the link {min(in_a_loop)} is part of a loop, or hangs from one')
    return roots[0]


def _require_unique(names: Sequence[str], complaint: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f'{complaint} {repeated[0]}')
