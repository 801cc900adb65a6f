"""A vehicle's links under the names, and in the tree, that TF and a URDF have."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.models.links import BASE, Joint, Link, Triple
from vehicle_sim.parameters.schema import Config

FOOTPRINT = 'base_footprint'


class FrameNames:
    """A vehicle's frames `map`, `odom` and `base` as TF has them, with the prefix."""

    def __init__(self, config: Config) -> None:
        frames, prefix = config.frames, config.frames.prefix
        self._prefix = prefix if not prefix or prefix.endswith(('/', '_')) else f'{prefix}/'
        self.map = frames.map
        self.odom = self.map if frames.odom == frames.map else self.of(frames.odom)
        self.base = self.of(frames.base)
        # How far the frame `base` is above the ground, in m.
        self.base_height = 0.0 if frames.base == FOOTPRINT else frames.base_height

    def of(self, name: str) -> str:
        """Return the name that TF has for one of the vehicle's links."""
        return self._prefix + name


def joint_name(config: Config, joint: Joint) -> str:
    """Return a joint's name in joint_states and in the URDF."""
    return getattr(config.joints, joint.name, f'{joint.name}_joint')


def frame_tree(config: Config, links: Sequence[Link]) -> list[Link]:
    """Return the links with frames.base as their root, which has no parent. Names have no prefix.

    A model's links are measured from the ground. Here they hang on the body's frame, which is
    frames.base_height above it. That is the root, unless the root is base_footprint: then it is
    base_link, which stands on the root. A link that is named as either of the two is left out.
    """
    root, height, (base, *others) = config.frames.base, config.frames.base_height, links
    if root != FOOTPRINT:
        parts = tuple(part._replace(center=_lowered(part.center, height)) for part in base.parts)
        body, tree = root, [base._replace(name=root, parent='', parts=parts)]
        if config.publish.footprint_tf:
            tree.append(
                Link(FOOTPRINT, (0.0, 0.0, 0.0 - height), root, tf_parameter='footprint_tf')
            )
    elif config.publish.footprint_tf:
        body, tree = BASE, [base._replace(name=root, parent='')]
        tree.append(Link(BASE, (0.0, 0.0, height), root, tf_parameter='footprint_tf'))
    else:
        body, tree, height = root, [base._replace(name=root, parent='')], 0.0
    for link in others:
        if link.name not in (root, body):
            on_body = link._replace(parent=body, position=_lowered(link.position, height))
            tree.append(on_body if link.parent == BASE else link)
    return tree


def is_a_name(key: str) -> bool:
    """Whether a parameter can decide the name of a frame or a joint."""
    return key.startswith(('frames.', 'joints.', 'lidars.')) or key.endswith('.frame')


def check_frames(config: Config, links: Sequence[Link]) -> None:
    """Raise a UserError unless each frame and each joint has a name of its own.

    A sensor may have the root's frame or base_link, but only if it is mounted there.
    """
    frames = config.frames
    names = [frames.odom, *(link.name for link in frame_tree(config, links))]
    names += [] if frames.map == frames.odom or frames.prefix else [frames.map]
    sensors = {lidar.frame for lidar in config.all_lidars.values()} | {config.imu.frame}
    for link in links[1:]:
        if link.name in sensors and link.name in (frames.base, BASE):
            offsets = *link.position[:2], link.yaw, link.roll
            names += [link.name] if any(map(np.any, offsets)) else []
    if name := _repeated(names):
        raise UserError(_taken(config, name, 'frame'))
    joints = [joint for link in links if (joint := link.turn or link.spin)]
    if name := _repeated([joint_name(config, joint) for joint in joints]):
        raise UserError(_taken(config, name, 'joint'))


def _lowered(position: Triple, height: float) -> Triple:
    x, y, z = position
    return x, y, z - height


def _repeated(names: Iterable[str]) -> str:
    """The first name that comes twice, or ''."""
    return next((name for name, count in Counter(names).items() if count > 1), '')


def _taken(config: Config, name: str, what: str) -> str:
    """The message for a name that comes twice, which blames the parameter that gave it."""
    keys = [k for k, v in config.given.items() if is_a_name(k) and str(v) == name]
    if keys:
        return f'{keys[-1]} is {name!r}, which is taken; give it a name of its own'
    return f'the model {config.model} is broken: it has a second {what} named {name}'
