"""The record of a contact."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.arrays import Array
from vehicle_sim.environment.environment import Solid


class Contact(NamedTuple):
    """A vehicle has come to touch something.

    A contact that lasts is recorded again if the one who stood starts to push too.

    Attributes:
        time: Of the first state that shows it, in seconds.
        other: What it touched.
        drove_into: Whether the vehicle's own touching point was moving toward the other. It is
            also true for a vehicle that is put inside a wall or a still obstacle.
        was_hit: Whether the other's touching point was moving toward the vehicle.
        batch_index: Which vehicle of a batch it is; None outside a batch.
    """

    time: float
    other: Solid
    drove_into: bool = True
    was_hit: bool = False
    batch_index: int | None = None


def contacts_in(time: Array, collided: NDArray[np.bool_]) -> tuple[Contact, ...]:
    """Return the contacts that a run's column `collided` shows. It does not say with what."""
    begins = np.argwhere(np.diff(collided.astype(int), prepend=0) > 0).tolist()
    return tuple(
        Contact(time.item(row), Solid('solid'), batch_index=vehicle[0] if vehicle else None)
        for *vehicle, row in begins
    )
