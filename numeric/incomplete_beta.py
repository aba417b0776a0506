"""The incomplete beta function in floats, for constant parameters, without a branch or a loop that depends on x."""

from collections.abc import Callable

import mpmath

from .formulas import Function
from .ledger import Real

MOST_TERMS = 2000


def lower_beta(
    a: float, b: float, to_a: Function, to_b: Function, where: Callable[..., Real]
) -> Callable[[Real, Real], Real]:
    """B(x; a, b) as a function of x and y = 1 − x, for a, b > 0, given the two powers.

    It is xᵃyᵇ/a over the continued fraction 1 + d₁x/(1 + d₂x/(1 + …)) of DLMF 8.17.22, which converges fast up to
    x = (a + 1)/(a + b + 2). Beyond that, B(x; a, b) = B(a, b) − B(y; b, a).
    """
    split, complete = (a + 1) / (a + b + 2), float(mpmath.beta(a, b))
    depth = max(_depth(a, b, split), _depth(b, a, 1 - split))
    coefficients = [(_coefficient(a, b, k), _coefficient(b, a, k)) for k in range(depth, 0, -1)]

    def evaluate(x: Real, y: Real) -> Real:
        direct = x <= split
        z = where(direct, x, y)
        above = below = 1.0
        for this, mirrored in coefficients:
            above, below = above + where(direct, this, mirrored) * z * below, above
        part = to_a(x) * to_b(y) * below / above
        return where(direct, part * (1 / a), complete - part * (1 / b))

    return evaluate


def _coefficient(a: float, b: float, k: int) -> float:
    m = k // 2
    return (-(a + m) * (a + b + m) if k % 2 else m * (b - m)) / ((a + k - 1) * (a + k))


def _depth(a: float, b: float, x: float) -> int:
    """The number of terms after which the fraction no longer changes, by Lentz's method."""
    upper, lower = 1.0, 0.0
    for k in range(1, MOST_TERMS):
        term = _coefficient(a, b, k) * x
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        if abs(upper * lower - 1) < 4e-16 and k % 2:
            return k + 1
    return MOST_TERMS
