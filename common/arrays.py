"""Kinds of NumPy array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def for_each(flags: Flags) -> Flags:
    """For each forecast, whether any of its probabilities is flagged. With two outcomes it has only one."""
    return flags if flags.ndim == 1 else np.asarray(flags.any(axis=1))


def is_missing(forecasts: Floats) -> Flags:
    return for_each(np.isnan(forecasts))


def blanked(forecasts: Floats, is_blank: Flags) -> Floats:
    copy = forecasts.copy()
    copy[is_blank] = np.nan
    return copy


def first(mask: Flags) -> int | None:
    """The position of the first true entry."""
    return int(mask.argmax()) if mask.any() else None
