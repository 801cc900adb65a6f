"""The types of the arrays that are passed around."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
# A number, or an array with a number for each vehicle of a batch.
Numbers = Any
Integers = NDArray[np.intp]
# Points and directions in the plane, as x + iy.
Complexes = NDArray[np.complex128]


def concatenated_ranges(starts: Integers, counts: Integers) -> Integers:
    """`range(start, start + count)` for each pair, one after the other."""
    indices = (starts + counts - np.add.accumulate(counts)).repeat(counts)
    indices += np.arange(len(indices))
    return indices


def true_spans(mask: ArrayLike) -> Integers:
    """Return a row [start, stop] for each unbroken span of true values, as for a slice."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
