"""Measure the rounding in a function's values, so that it is not taken for a lie.

A result's type does not show it: float32 may hide inside, and a large constant may cancel. But along a short row of
evenly spaced reports, a smooth function's sixth differences are nearly zero, and what is left of them is rounding.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from .caller import Caller
from .loading import CallFailed

POINTS, _ORDER = 10, 6
# Sixth differences of errors up to e are typically 20·e. This leaves a wide margin for a lucky row.
_DIFFERENCES_PER_ERROR = 3
# The first step is a share of the least probability, and sees float32. The widest sees bfloat16, and a row of those
# stays clear of the jumps in a rule that has steps of 1/20. Neither is a power of two, which rounding would not show.
FIRST_SHARE, _WIDEST_STEP, _GROWTH = 0.93 * 2**-18, 0.93 * 2**-8, 37
_SHARE_FOR_HIDDEN_PARTS = 0.93 * 2**-7
_NARROW_TYPES = {8: 0xFFFF, 11: 0x1FFF, 24: 0}  # significand bits: the bits of a float32 that they leave at 0
_USUAL_CHANCES = 0.21, 0.31, 0.41, 0.59, 0.79
_FLOAT64 = 2**-46  # This is the relative error of a few dozen operations in float64.


def usual_rounding(caller: Caller) -> float:
    """Return the error at a typical report. It is a median, so that a few real jumps are not taken for rounding."""
    errors = []
    for chances in _usual_reports(caller):
        # A part in a narrow type can stand still over a fine step while the rest moves, so a coarse step is tried too.
        coarse = min(chances) * _SHARE_FOR_HIDDEN_PARTS
        found = [
            max(rounding_at(caller, chances, outcome), roughness(_along(caller, chances, outcome, coarse)))
            for outcome in (0, caller.size - 1)
        ]
        errors.append(max(found))
    if math.isinf(usual := median(errors)):
        raise CallFailed("fails just beside ordinary reports. If those are not legal, give --reports and --step")
    return usual


def usual_step(caller: Caller) -> float:
    """Return a step in probability that is wide enough to move the code's value at every typical report.

    Where the value stands still over such a step, it is clipped there. A wider step would reach the clip's corner, and
    take that for rounding.
    """
    reports, outcomes = _usual_reports(caller), (0, caller.size - 1)
    return max(_moving_row(caller, chances, y, _WIDEST_STEP)[0] for chances in reports for y in outcomes)


def rounding_at(caller: Caller, chances: Sequence[float], outcome: int, widest: float = _WIDEST_STEP) -> float:
    """Return a bound on the error in one loss, measured with steps no wider than `widest`."""
    _, losses = _moving_row(caller, chances, outcome, widest)
    return roughness(losses)


def _usual_reports(caller: Caller) -> Iterator[list[float]]:
    low, high = map(float, caller.request.legal)
    for place, share in enumerate(_USUAL_CHANCES):
        lead = low + (high - low) * share
        rest = [1 + (i + place) % 3 for i in range(caller.size - 1)]
        yield [*((1 - lead) * x / sum(rest) for x in rest), lead]


def _moving_row(caller: Caller, chances: Sequence[float], outcome: int, widest: float) -> tuple[float, list[float]]:
    """Widen the step until each one changes the loss, or it is the widest. Return the step and the row of losses."""
    step = max(min(chances), 2**-30) * FIRST_SHARE
    while True:
        losses = _along(caller, chances, outcome, step)
        if step >= widest or all(a != b for a, b in pairwise(losses)):
            return step, losses
        step = min(step * _GROWTH, widest)


def _along(caller: Caller, chances: Sequence[float], outcome: int, step: float) -> list[float]:
    """Return a row of losses. At each step the least likely outcome gains, and the others give way in proportion."""
    low, high = map(float, caller.request.legal)  # With two outcomes, a chance is measured from its own end of this.
    room = [high - chances[1], chances[1] - low] if len(chances) == 2 else chances
    least, step = min(range(len(room)), key=room.__getitem__), min(step, (high - low) / (2 * POINTS))
    moves = [((i == least) - chance) / (1 - chances[least]) for i, chance in enumerate(chances)]
    rows = ([chance + k * step * move for chance, move in zip(chances, moves, strict=True)] for k in range(POINTS))
    try:
        return [caller.loss(row, outcome) for row in rows]
    except CallFailed:
        return [math.nan] * POINTS


def roughness(losses: list[float]) -> float:
    if not all(map(math.isfinite, losses)):
        return math.inf
    differences = losses
    for _ in range(_ORDER):
        differences = [b - a for a, b in pairwise(differences)]
    return max(max(map(abs, differences)) / _DIFFERENCES_PER_ERROR, max(map(abs, losses)) * _FLOAT64)


def precision_of(values: Sequence[float]) -> float:
    """Return the relative spacing of the narrowest type of float that holds all these numbers."""
    for bits, unused in _NARROW_TYPES.items():
        if all(abs(x) < 2.0**127 and _fits(x, unused) for x in values):
            return 2.0**-bits
    return 2.0**-44


def _fits(value: float, unused_bits: int) -> bool:
    packed = struct.pack("f", value)
    return bool(struct.unpack("f", packed)[0] == value and not struct.unpack("I", packed)[0] & unused_bits)
