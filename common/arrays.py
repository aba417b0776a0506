"""Kinds of NumPy array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def first(mask: Flags) -> int | None:
    """The position of the first true entry."""
    return int(mask.argmax()) if mask.any() else None
