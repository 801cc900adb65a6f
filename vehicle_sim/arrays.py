"""The type of the arrays that are passed around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
