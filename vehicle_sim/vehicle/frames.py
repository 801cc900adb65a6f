"""A vehicle's links under the names, and in the tree, that TF and a URDF have."""

from collections.abc import Sequence

from vehicle_sim.errors import UserError
from vehicle_sim.models.links import BASE, Joint, Link
from vehicle_sim.parameters.schema import Config

FOOTPRINT = 'base_footprint'


class FrameNames:
    def __init__(self, config: Config) -> None:
        frames, prefix = config.frames, config.frames.prefix
        self._prefix = prefix if not prefix or prefix.endswith(('/', '_')) else f'{prefix}/'
        self.map = frames.map
        self.odom = self.map if frames.odom == frames.map else self.of(frames.odom)
        self.base = self.of(frames.base)

    def of(self, name: str) -> str:
        return self._prefix + name


def joint_name(config: Config, joint: Joint) -> str:
    return getattr(config.joints, joint.name, f'{joint.name}_joint')


def frame_tree(config: Config, links: Sequence[Link]) -> list[Link]:
    """The links with frames.base as their root, which has no parent. Names have no prefix.

    Where that root is base_footprint, base_link stands on it and carries the others.
    """
    root, (base, *others) = config.frames.base, links
    tree = [base._replace(name=root, parent='')]
    body, height = root, 0.0
    if config.publish.footprint_tf and root != FOOTPRINT:
        tree.append(Link(FOOTPRINT, parent=root, switch='footprint_tf'))
    elif config.publish.footprint_tf:
        body, height = BASE, config.frames.base_height
        tree.append(Link(BASE, (0.0, 0.0, height), root, switch='footprint_tf'))
    for link in others:
        x, y, z = link.position
        if link.name != root:
            on_body = link._replace(parent=body, position=(x, y, z - height))
            tree.append(on_body if link.parent == BASE else link)
    return tree


def check_lidar_frame(config: Config, links: Sequence[Link]) -> None:
    """It may be the root's only if the lidar is there, and never another frame's."""
    lidar, frames = config.lidar, config.frames
    names = [frames.map, frames.odom, *(link.name for link in frame_tree(config, links))]
    is_mounted_apart = lidar.frame == frames.base and (lidar.x or lidar.y or lidar.yaw)
    if names.count(lidar.frame) > 1 or is_mounted_apart:
        raise UserError(
            f'lidar.frame is {lidar.frame!r}, which is taken; give it a name of its own'
        )
