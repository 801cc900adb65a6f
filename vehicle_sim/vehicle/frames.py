"""A vehicle's links under the names, and in the tree, that TF and a URDF have."""

from collections import Counter
from collections.abc import Iterable, Sequence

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


def check_frames(config: Config, links: Sequence[Link]) -> None:
    """Raise a UserError unless each frame and each joint has a name of its own.

    A sensor may have the root's frame, but only if it is mounted there.
    """
    frames, lidar = config.frames, config.lidar
    names = [frames.odom, *(link.name for link in frame_tree(config, links))]
    names += [] if frames.map == frames.odom or frames.prefix else [frames.map]
    if lidar.rate and lidar.frame == frames.base and (lidar.x or lidar.y or lidar.yaw):
        names.append(lidar.frame)
    if name := _repeated(names):
        raise UserError(_taken(config, name, 'frame', ('frames.', 'lidar', 'imu.')))
    joints = [joint for link in links if (joint := link.turn or link.spin)]
    if name := _repeated([joint_name(config, joint) for joint in joints]):
        raise UserError(_taken(config, name, 'joint', ('joints.',)))


def _repeated(names: Iterable[str]) -> str:
    """The first name that comes twice, or ''."""
    return next((name for name, count in Counter(names).items() if count > 1), '')


def _taken(config: Config, name: str, what: str, prefixes: tuple[str, ...]) -> str:
    """The message for a name that comes twice, which blames the parameter that gave it."""
    keys = [k for k, v in config.given.items() if k.startswith(prefixes) and str(v) == name]
    if keys:
        return f'{keys[-1]} is {name!r}, which is taken; give it a name of its own'
    return f'the model {config.model} is broken: it has a second {what} named {name}'
