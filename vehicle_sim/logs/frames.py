"""Moving a bag's poses into the map's frame, with the transforms that it recorded from TF."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array

Columns = Mapping[str, Array]


class FrameNames(NamedTuple):
    """The names of the frame in which poses are wanted, and of the vehicle's own frame."""

    map: str = 'map'
    base: str = 'base_link'


class TransformTree:
    """The transforms of a bag, reduced to the plane.

    Args:
        transforms: For each pair of a parent and a child frame, the columns `x`, `y`, `yaw`,
            `stamp` and `received` of its messages.
    """

    def __init__(self, transforms: Mapping[tuple[str, str], Columns]) -> None:
        self._transforms = transforms
        self._parents = {child: parent for parent, child in transforms}

    def chain(self, frame: str, ancestor: str) -> list[str]:
        """Return the frames from `frame` up to `ancestor`, or none if TF does not link them so."""
        frames = [frame]
        while frames[-1] != ancestor:
            parent = self._parents.get(frames[-1])
            if parent is None or parent in frames:
                return []
            frames.append(parent)
        return frames

    def busiest_transform(self, chain: list[str]) -> Columns:
        """Return the columns of that transform of a chain which has the most messages."""
        transforms = (self._transforms[parent, child] for child, parent in pairwise(chain))
        return max(transforms, key=lambda columns: len(columns['stamp']))

    def transformed(self, poses: Columns, chain: list[str]) -> dict[str, Array]:
        """Return the columns of poses in the first frame of a chain, moved into its last frame.

        Transforms are interpolated at the poses' stamps, as tf2 does, and held beyond their ends.
        """
        position, yaw = poses['x'] + 1j * poses['y'], poses['yaw']
        for child, parent in pairwise(chain):
            transform = self._transforms[parent, child]
            are_stamped = np.ptp(poses['stamp']) > 0 and np.ptp(transform['stamp']) > 0
            clock = 'stamp' if are_stamped else 'received'
            order = np.argsort(transform[clock], kind='stable')
            at_poses = partial(np.interp, poses[clock], transform[clock][order])
            x, y = at_poses(transform['x'][order]), at_poses(transform['y'][order])
            turn = at_poses(np.unwrap(transform['yaw'][order]))
            position, yaw = x + 1j * y + position * np.exp(1j * turn), yaw + turn
        return {**poses, 'x': position.real, 'y': position.imag, 'yaw': np.angle(np.exp(1j * yaw))}
