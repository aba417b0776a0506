"""Approximate numbers: finding roots, and guessing the exact number behind an approximation."""

from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath
from flint import arb, fmpq, fmpz, fmpz_mat

from ...symbolic.terms import HALF, Term, number
from ..core.branches import side_of_infinity
from ..core.enclosure import BOTTOM, TOP, evaluate, rational

ROOT_BITS = 140
CLOSE = arb(2) ** -115  # relative distance within which two computed numbers are taken to be one


@cache
def own_mpmath() -> mpmath.MPContext:
    """mpmath with a precision that no one else sees. The kernel's lock keeps it to one thread."""
    return mpmath.MPContext()


def ball(term: Term) -> arb:
    side = side_of_infinity(term)
    return evaluate(term) if not side else TOP if side > 0 else BOTTOM


def close(a: arb, b: arb) -> bool:
    if not (a.is_finite() and b.is_finite()):
        return bool(a == b)
    return not abs(a - b) > CLOSE * (abs(a) + abs(b))


def side(x: arb) -> int:
    return int(x > 0) - int(x < 0)


def rounded(x: arb, digits: int = 36) -> fmpq:
    """A decimal with about that many significant digits."""
    if not side(x):
        return fmpq(0)
    middle = rational(x.mid())
    scale = fmpq(10) ** (digits - int(float(abs(x.mid()).log_base(10)) // 1) - 1)
    return (middle * scale).round() / scale


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The fraction with the smallest denominator from low to high, by continued fractions."""
    wholes = []
    while low.ceil() > high:
        wholes.append(whole := low.floor())
        low, high = 1 / (high - whole), 1 / (low - whole)
    simplest = fmpq(low.ceil())
    for whole in reversed(wholes):
        simplest = whole + 1 / simplest
    return simplest


def root(function: Callable[[arb], arb], low: arb, high: arb) -> arb | None:
    """A point at which the function changes sign, if its signs at the two ends differ."""
    first, last = function(low), function(high)
    if not (first.is_finite() and last.is_finite()) or side(first) * side(last) > 0:
        return None
    if not side(first) or not side(last):
        return high if side(first) else low
    size, width = min(abs(first.mid()), abs(last.mid())), high - low
    context = own_mpmath()

    def scaled(share: Any) -> Any:
        value = function((low + width * arb(share)).mid()) / size
        return context.mpf(tuple(map(int, value.mid().man_exp()))) if side(value) else context.zero

    with context.workprec(ROOT_BITS + 20):
        tolerance = context.mpf(2) ** -ROOT_BITS
        share = context.findroot(scaled, (0, 1), solver="pegasus", tol=tolerance, maxsteps=200, verify=False)
        return (low + width * arb(share)).mid()


def recognise(x: arb) -> Term | None:
    """A short fraction or quadratic irrational that agrees with x to about 35 digits."""
    if not x.is_finite() or abs(x) > 1e12 or 0 < abs(x) < 1e-20:
        return None
    middle, slack = rational(x.mid()), abs(rational(x.mid())) / 2**112
    if (fraction := simplest_between(middle - slack, middle + slack)).height_bits() <= 42:
        return number(fraction)
    lattice = fmpz_mat([[int(i == j) for j in range(3)] + [(middle**i * 2**112).round()] for i in range(3)]).lll()
    c, b, a = (lattice[0, i] for i in range(3))
    if max(abs(a), abs(b), abs(c)) > 2**26 or a == 0 or b * b - 4 * a * c <= 0:
        return None
    outside, inside = fmpz(1), fmpz(1)
    for prime, count in (b * b - 4 * a * c).factor():
        outside, inside = outside * prime ** (count // 2), inside * prime ** (count % 2)
    roots = [(number(inside) ** HALF * int(sign * outside) - int(b)) / int(2 * a) for sign in (1, -1)]
    return next((each for each in roots if abs(evaluate(each) - x) < arb(slack) * 16), None)
