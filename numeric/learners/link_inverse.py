"""Invert a rule's link: find the probability at which ℓ(p, 0) − ℓ(p, 1) meets a target.

The link of a proper rule never falls, but it may be flat, jump, or be infinite at 0 and 1. So it is tabulated once, and
each search stays inside one cell of the table. The unknown is the odds p/(1 − p), because odds keep the digits of a
tiny p and of a tiny 1 − p alike.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..arithmetic.base import Arithmetic, Column, Real, compilable, compilable_apart

Link = Callable[[Real, Real], Real]  # takes p and 1 − p
ROUNDING = 4  # units of rounding, within which a search takes two numbers to be equal
# The table's odds are 2 to these powers, and their inverses. They are close together where most forecasts fall.
_EXPONENTS = [*(Fraction(n, 16) for n in range(16 * 16)), *range(16, 64), *range(64, 997, 4)]
_FLATTEST = 32
_SHARES = 1e-10, 1e-5  # of the link's rise up to p = 1/2, at which its flatness is measured


def tabulate(numbers: Arithmetic, link: Link, cuts: Sequence[Real]) -> tuple[list[Real], list[Real]]:
    """Return rising odds from 0 to ∞, and the link at each. Any jump gets a cell too narrow to need a search."""
    one, nudge = numbers.one, ROUNDING * numbers.epsilon
    grid = {one * 2 ** float(sign * exponent) for exponent in _EXPONENTS for sign in (-1, 1)}
    beside_cuts = {cut / (1 - cut) * (1 + side * nudge / (1 - cut)) for cut in cuts if cut < 1 for side in (-1, 1)}
    odds = sorted({numbers.zero, numbers.infinity, *grid, *beside_cuts})
    links = [link(*chance_and_rest(numbers, z)) for z in odds]
    # A steep link can overflow near 0 or 1, which shows as NaN.
    return odds, [x if x == x else numbers.infinity * (z - 1) for z, x in zip(odds, links, strict=True)]


def flatness(odds: Sequence[Real], links: Sequence[Real]) -> float:
    """Return roughly the a for which a tabulated link starts like link(0) + pᵃ. It is 1 if that does not apply."""
    if not (len(links) and 0 < (rise := links[bisect_left(odds, 1)] - links[0]) < math.inf):
        return 1
    first, second = (float(odds[bisect_left(links, links[0] + rise * share)]) for share in _SHARES)
    if not 0 < first < second < math.inf:
        return 1
    return min(math.log(_SHARES[1] / _SHARES[0]) / math.log(second / first), _FLATTEST)


@compilable_apart
def invert(numbers: Arithmetic, link: Link, odds: Column, links: Column, target: Real) -> tuple[Real, Real]:
    """Return p and 1 − p where the link meets the target. If it jumps past, take the side that risks less."""
    low, high = 0, len(odds) - 1
    if not links[low] < target < links[high]:
        return chance_and_rest(numbers, odds[high] if target > links[low] else odds[low])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if links[middle] < target else (low, middle)
    bracket = enclose(odds[low], links[low] - target, odds[high], links[high] - target)
    close = ROUNDING * numbers.epsilon * (1 + abs(target))
    width = 4 * ROUNDING * numbers.epsilon * odds[high] if low > 0 else odds[high]
    for _ in range(2 * numbers.bits):
        if abs(bracket.at_last) <= close and bracket.last > 0:
            return chance_and_rest(numbers, bracket.last)
        if not abs(bracket.far - bracket.last) > width:
            break
        z = next_point(bracket, width)
        chance, rest = chance_and_rest(numbers, z)
        bracket = narrow(bracket, z, link(chance, rest) - target)
    # Stopping short of a jump at p costs (1 − p)·shortfall under the outcome 1. Passing it costs p·overshoot under 0.
    shortfall, overshoot = -min(bracket.at_last, bracket.at_far), max(bracket.at_last, bracket.at_far)
    before, after = min(bracket.last, bracket.far), max(bracket.last, bracket.far)
    return chance_and_rest(numbers, before if shortfall < before * overshoot else after)


@compilable
def chance_and_rest(numbers: Arithmetic, odds: Real) -> tuple[Real, Real]:
    rest = 1 / (1 + odds)
    return odds * rest if odds < numbers.infinity else numbers.one, rest


class Bracket(NamedTuple):
    """Two points at which a function has opposite signs, with its values there. `last` is the one tried last."""

    last: Real
    at_last: Real
    far: Real
    at_far: Real
    step: Real  # how far to go next, as a share of the way from `last` to `far`


@compilable
def enclose(low: Real, at_low: Real, high: Real, at_high: Real) -> Bracket:
    """Start a search for a root, with the secant as its first step."""
    step = at_low / (at_low - at_high) if at_low != at_high else at_low
    return Bracket(low, at_low, high, at_high, step if 0 < step <= 1 else 0.5)


@compilable
def next_point(bracket: Bracket, width: Real) -> Real:
    """Return the point to try. It is at least half of `width` from both ends, so that the bracket closes."""
    span = bracket.far - bracket.last
    least = width / abs(2 * span)
    return bracket.last + span * min(max(bracket.step, least), 1 - least)


@compilable
def narrow(bracket: Bracket, x: Real, at_x: Real) -> Bracket:
    """Put x in place of the end with its sign, and choose the next step by Chandrupatla's method (1997).

    The step is by inverse quadratic interpolation if that curve is monotone, and otherwise it halves the bracket.
    """
    old, at_old, far, at_far = bracket.last, bracket.at_last, bracket.far, bracket.at_far
    if (at_x < 0) != (at_old < 0):
        old, at_old, far, at_far = far, at_far, old, at_old
    if at_old != at_far:
        along, rise = (x - far) / (old - far), (at_x - at_far) / (at_old - at_far)
        if rise * rise < along and (1 - rise) * (1 - rise) < 1 - along:
            to_far = at_x / (at_far - at_x) * at_old / (at_far - at_old)
            to_old = at_x / (at_old - at_x) * at_far / (at_old - at_far)
            return Bracket(x, at_x, far, at_far, to_far + to_old * (old - x) / (far - x))
    return Bracket(x, at_x, far, at_far, 0.5)
