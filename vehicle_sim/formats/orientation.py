"""A heading from an orientation in space."""

from typing import Any

import numpy as np


def yaw_of(x: Any, y: Any, z: Any, w: Any) -> Any:
    """Return the yaw in radians of a quaternion of any length, or of arrays of them."""
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
