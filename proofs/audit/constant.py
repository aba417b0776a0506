"""A certified constant: its enclosure, its closed form if one is proved, and where it comes from."""

import math
import operator
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

from flint import fmpq

from ...common.display import for_any_encoding
from ...common.errors import Undecided
from ...symbolic.parser import parse, parse_expression
from ...symbolic.printer import text
from ...symbolic.terms import INFINITY, Term
from ..core.bounds import Bounds
from ..core.certificate import check_number
from ..core.enclosure import evaluate, precision, rational
from ..core.facts import Proving
from ..core.kernel import Kernel
from ..search.forms import closed_form
from ..search.numerics import own_mpmath

if TYPE_CHECKING:
    import sympy as sp

DIGITS, WIDEST, LONGEST_FORMULA = 16, Fraction(1, 10**9), 1500  # of an end, an enclosure, and a closed form's text
ANY_WIDTH = None  # for an enclosure that is worth having even if it is loose
_PRECISION = 4  # A constant is evaluated with this many times the kernel's bits.


@dataclass(frozen=True)
class Constant:
    """A certified number, as `Audit.constant` returns it. It is proved to lie from `lower` to `upper`.

    Where a closed form is proved, `formula` is its text and `exact` is the same in sympy. Otherwise both are None.
    `source` cites the result that defines it, and `method` says how it was proved. `float` gives the midpoint.

    For a family or a transform there is only the formula: `decimals` is None, and the ends raise `Undecided`.

    >>> from propriety import audit
    >>> gap = audit("spherical").constant("gamma")
    >>> gap.formula, round(float(gap), 4), gap.lower < gap.upper
    ('sqrt(2)/2 - 1/2', 0.2071, True)
    """

    title: str
    formula: str | None
    decimals: tuple[str, str] | None
    source: str = ""
    method: str = ""

    @property
    def lower(self) -> Fraction | float:
        return self._end(0)

    @property
    def upper(self) -> Fraction | float:
        return self._end(1)

    @property
    def exact(self) -> "sp.Expr | None":
        return None if self.formula is None else parse_expression(self.formula, None)

    @property
    def is_loose(self) -> bool:
        """Whether the two ends are too far apart for one decimal to stand for both."""
        return self.decimals is not None and self.lower < self.upper * (1 - WIDEST)

    def is_at_most(self, limit: Fraction) -> bool:
        """Return whether the constant is proved to be at most the limit.

        A fraction is compared as itself, since its decimal may have been rounded past the limit.
        """
        exact = parse(self.formula) if self.formula else None
        return (fraction(exact.value) if exact and exact.op == "num" else self.upper) <= limit

    def __float__(self) -> float:
        return float((self.lower + self.upper) / 2)

    @for_any_encoding
    def __str__(self) -> str:
        if self.formula == "oo":
            return "∞"
        if self.decimals is None or (self.formula or "").isdigit():
            return str(self.formula)
        if self.lower == math.inf:
            return "∞"
        if self.is_loose:
            return f"from {to_digits(self.lower, 6, ROUND_FLOOR)} to {to_digits(self.upper, 6, ROUND_CEILING)}"
        middle, is_decimal = (self.lower + self.upper) / 2, self.lower == self.upper and len(self.decimals[0]) < 12
        fits_a_float = middle == 0 or 1e-300 < middle < 1e300
        decimal = f"{float(middle):.10g}" if fits_a_float else to_digits(middle, 10, ROUND_HALF_EVEN)
        if self.formula is None or len(self.formula) > 60:
            return f"≈ {decimal}"
        return f"{self.formula} {'=' if is_decimal else '≈'} {decimal}"

    def to_json(self) -> dict[str, Any]:
        lower, upper = self.decimals or (None, None)
        return {"exact": self.formula, "lower": lower, "upper": upper, "source": self.source}

    def _end(self, which: int) -> Fraction | float:
        if self.decimals is None:
            raise Undecided(f"{self.title} varies, so it has a formula but no single value")
        return math.inf if self.decimals[which] == "inf" else Fraction(self.decimals[which])


def certify(
    facts: Proving,
    bounds: Bounds,
    title: str,
    source: str = "",
    method: str = "",
    widest: Fraction | int | None = WIDEST,
) -> Constant:
    """Turn proved bounds into a `Constant`: round them outward, and look for a short closed form.

    The result goes through the checker's own `check_number`, so it says nothing that a certificate could not. Raises
    `Undecided` if its ends are further apart than `widest`, which is relative for a constant above 1.
    """
    kernel = facts.kernel
    lower, upper = bounds.lower, bounds.upper
    is_exact = lower is upper or (upper is not INFINITY and kernel.is_zero(upper - lower))
    closed = closed_form(kernel, lower) if is_exact else None
    decimals = None
    if not kernel.ranges:
        decimals = _decimal(kernel, closed or lower, ROUND_FLOOR), _decimal(kernel, closed or upper, ROUND_CEILING)
    formula = text(closed) if closed and len(text(closed)) <= LONGEST_FORMULA else None
    constant = Constant(title, formula, decimals, source, method)
    check_number(facts, bounds, constant.to_json())
    if decimals and constant.lower != math.inf:
        if widest is not None and constant.upper - constant.lower > widest * max(1, constant.lower):
            raise Undecided(f"{title} is only known to lie between {decimals[0]} and {decimals[1]}")
        _confirm(kernel, bounds.lower, constant)
    return constant


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def as_fmpq(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def to_digits(value: Fraction | float, digits: int, rounding: str) -> str:
    """Return a decimal with that many significant digits, rounded as the `decimal` module's constant says."""
    if not -math.inf < value < math.inf:
        return str(value)
    context = Context(prec=digits, rounding=rounding)
    rounded = context.divide(*map(Decimal, value.as_integer_ratio())).normalize(context)
    return f"{rounded:f}" if -7 < rounded.adjusted() < DIGITS else f"{rounded:e}"


def _decimal(kernel: Kernel, term: Term, rounding: str) -> str:
    """Return a decimal that is proved below the term for ROUND_FLOOR, and above it for ROUND_CEILING."""
    if term is INFINITY:
        return "inf"
    end = term.value
    if term.op != "num":
        with precision(_PRECISION * kernel.bits):
            ball = evaluate(term)
            if not ball.is_finite():
                raise Undecided("a constant could not be evaluated")
            end = rational(ball.lower() if rounding == ROUND_FLOOR else ball.upper())
    return to_digits(fraction(end), DIGITS, rounding)


def _confirm(kernel: Kernel, term: Term, constant: Constant) -> None:
    """Evaluate the constant again with mpmath, which shares no code with Arb. This can only withdraw a result."""

    context = own_mpmath()

    @cache
    def value(part: Term) -> Any:
        args = list(map(value, part.args))
        if not args:
            return context.pi if part.op == "pi" else context.mpf(int(part.value.p)) / int(part.value.q)
        if part.op in ("add", "mul", "pow"):
            return reduce(getattr(operator, part.op), args)
        return context.betainc(*args[:2], 0, args[2]) if part.op == "betalower" else getattr(context, part.op)(*args)

    with context.workprec(_PRECISION * kernel.bits + 64), suppress(ZeroDivisionError):
        low, high = map(context.mpf, constant.decimals or ())
        slack = (1 + abs(high)) * context.mpf(10) ** -30
        if low - slack <= value(term) <= high + slack:
            return
    raise Undecided(f"mpmath and Arb disagree about {constant.title}")
