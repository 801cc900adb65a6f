"""A heading from an orientation in space."""

import numpy as np

from vehicle_sim.parameters.declaration import Value


def yaw_of(x: Value, y: Value, z: Value, w: Value) -> Value:
    """Of a quaternion of any length, or of arrays of them."""
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
