"""Where a robot's links and their shapes are, in its base frame."""

import logging
import math
from functools import cache
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.formats.urdf import Matrix, Urdf, UrdfJoint, numbers_of, origin_of

MAX_LINKS = 2000
MAX_MESH_BYTES = 200_000_000
_ANGLES = np.linspace(0, math.tau, 72, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(len(_ANGLES))])
_CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))


class UnreadableMeshError(UserError):
    """A mesh, or its package, is missing or cannot be read."""


class Shapes:
    """A URDF as seen from one of its links, with all joints at zero.

    Args:
        urdf: The robot.
        base: The link that all poses and points are given in.
    """

    def __init__(self, urdf: Urdf, base: str) -> None:
        if len(urdf.links) > MAX_LINKS:
            raise UserError(
                f'{urdf.path} has {len(urdf.links):,} links; the limit is {MAX_LINKS:,}'
            )
        self.urdf, self.base = urdf, base
        self._links = {link.attrib['name']: link for link in urdf.xml.iterfind('link')}
        self._parent_joints = {joint.child: joint for joint in urdf.joints.values()}
        self._poses = {urdf.root: urdf.pose(urdf.root, base)}
        self._read_mesh = cache(_read_mesh)

    def joints_above(self, link: str) -> list[UrdfJoint]:
        """Return the joints between a link and the root, the nearest first."""
        joints = []
        while joint := self._parent_joints.get(link):
            joints.append(joint)
            link = joint.parent
        return joints

    def pose(self, link: str) -> Matrix:
        """Return a link's pose."""
        for joint in reversed(self.joints_above(link)):
            if joint.child not in self._poses:
                self._poses[joint.child] = self._poses[joint.parent] @ joint.origin
        return self._poses[link]

    def axis(self, joint: UrdfJoint) -> Array:
        """Return the direction of a joint's axis."""
        return self.pose(joint.child)[:3, :3] @ joint.axis

    def points(self, link: str, role: str) -> Array:
        """Return points that span a link's `collision` or `visual` shapes, as rows of x, y, z.

        Raises:
            UnreadableMeshError: One of the shapes is a mesh that cannot be had.
        """
        found = [np.empty((0, 3))]
        for element in self._links[link].iterfind(role):
            pose = self.pose(link) @ origin_of(element)
            for shape in element.iterfind('geometry/*'):
                found.append(self._points_of(shape, link, pose[:3, :3]) + pose[:3, 3])
        return np.vstack(found)

    def _points_of(self, shape: Element, link: str, rotation: Array) -> Array:
        (radius,), (length,) = (numbers_of(shape, name, (0,)) for name in ('radius', 'length'))
        # A ball is spanned by a level ring and an upright one, however its link is turned.
        ball = radius * np.vstack([_CIRCLE, _CIRCLE[:, [0, 2, 1]]])
        ends = rotation[:, 2] * length / 2, -rotation[:, 2] * length / 2
        if shape.tag == 'box':
            return _CUBE * numbers_of(shape, 'size', (0, 0, 0)) @ rotation.T
        if shape.tag == 'cylinder':
            return np.vstack([radius * _CIRCLE @ rotation.T + end for end in ends])
        if shape.tag in ('sphere', 'capsule'):
            return np.vstack([ball + end for end in ends])
        if shape.tag != 'mesh':
            raise UserError(
                f'{self.urdf.path}: {link} has a <{shape.tag}>, which is no URDF shape'
            )
        try:
            vertices = self._read_mesh(self.urdf.packages.resolve(shape.get('filename', '')))
        except UserError as error:
            raise UnreadableMeshError(f'the mesh of {link} cannot be read: {error}') from None
        return vertices * numbers_of(shape, 'scale', (1, 1, 1)) @ rotation.T


def _read_mesh(path: Path) -> Array:
    """Its vertices in meters. As in RViz and Gazebo, COLLADA's unit counts and its up axis not."""
    if not path.is_file():
        raise UserError(f'{path} does not exist')
    if path.stat().st_size > MAX_MESH_BYTES:
        raise UserError(f'{path} is larger than the limit of {MAX_MESH_BYTES:,} bytes')
    try:
        import trimesh
        from trimesh.units import unit_conversion

        if path.suffix.lower() == '.dae':
            import collada  # noqa: F401
    except ImportError:
        raise UserError('that needs two libraries: pip install trimesh pycollada') from None
    # It logs a traceback for each texture that it cannot load.
    logging.getLogger('trimesh').setLevel(logging.CRITICAL)
    try:
        scene = trimesh.load(str(path), force='scene', process=False)
        vertices = np.vstack(
            [
                part.vertices * unit_conversion(part.units or 'meters', 'meters')
                for part in scene.dump()  # type: ignore[attr-defined, unused-ignore]
            ]
        )
    # Each format's loader fails in its own way.
    except Exception:
        vertices = np.empty((0, 3))
    if not (vertices.size and np.isfinite(vertices).all()):
        raise UserError(f'{path} is damaged, or is no STL, COLLADA, OBJ or glTF file')
    return vertices
