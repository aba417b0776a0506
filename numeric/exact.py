"""Exact arithmetic: rationals for as long as the results are rational, and Arb's balls from there on."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from fractions import Fraction
from functools import cache, reduce
from numbers import Rational
from typing import Any, NamedTuple

import sympy as sp
from flint import arb, ctx, fmpq

from ..proofs.exact import compare
from ..symbolic.piecewise import Pieces
from .arithmetic import Arithmetic, Routine
from .formulas import Function
from .ledger import NO, WEIGHT, YES, Array, Real
from .result import Enclosure
from .ties import TieBreaker, Uncertain, in_sympy

# In bits. Lengths can double every round, so a longer rational goes on as a ball.
LONGEST_WEIGHT, LONGEST_TOTAL = 2**17, 2**20


class Exact(Arithmetic):
    def __init__(self, bits: int, digits: int) -> None:
        """Work with `bits` binary digits, to give results with `digits` decimal ones."""
        super().__init__()
        self.bits, self.digits = bits, digits
        self.ties: TieBreaker | None = None

    def context(self) -> AbstractContextManager[Any]:
        manager: AbstractContextManager[Any] = ctx.workprec(self.bits)
        return manager

    rounding = fmpq(0)
    is_given = staticmethod(lambda x: not isinstance(x, float))

    @property
    def forecast_bits(self) -> int:
        return math.ceil(self.digits * math.log2(10))

    def number(self, value: Fraction | int) -> Real:
        return fmpq(value.numerator, value.denominator)

    def constant(self, value: sp.Expr) -> Real:
        if value.is_Rational:
            return self.number(value)
        if value.is_Atom:
            return {sp.pi: arb.pi(), sp.E: arb.const_e(), sp.oo: arb.pos_inf(), -sp.oo: arb.neg_inf()}[value]
        return self.operation(value)(None)

    def cut(self, place: sp.Expr) -> Real:
        return self.number(place) if place.is_Rational else _IrrationalCut(place)

    def elementary(self, name: str) -> Function:
        return _root if name == "sqrt" else lambda x: getattr(arb(x), name)()

    def power(self, base: Real, exponent: Real) -> Real:
        return arb(base) ** exponent

    def lower_beta(self, a: sp.Expr, b: sp.Expr) -> Callable[[Real, Real], Real]:
        first, second = self.constant(a), self.constant(b)
        whole = arb(1).beta_lower(first, second)
        return lambda x, y: arb(x).beta_lower(first, second) if x <= y else whole - arb(y).beta_lower(second, first)

    def function(self, pieces: Pieces) -> Function:
        """The function at a rational. Only losses and gains, which are monotone, are ever applied to a ball."""
        at_point = self.piecewise(pieces)

        def evaluate(x: Real) -> Real:
            if isinstance(x, fmpq):
                return at_point(x)
            ends = _ends(x)
            return _finite(arb(at_point(max(ends[0], fmpq(0)))).union(at_point(min(ends[1], fmpq(1)))))

        return evaluate

    def export(self, value: Real) -> Any:
        if not isinstance(value, arb):
            return _fraction(fmpq(value))
        if value.rad().is_finite() and abs(value.mid()) == arb.pos_inf():
            return float(value.mid())
        if abs(value) < (speck := arb(2) ** -LONGEST_WEIGHT):  # Its own ends would be too long to write down.
            value = arb(0, speck)
        low, high = _ends(value)
        if (high - low) * 10**self.digits > max(abs(high), fmpq(1)):
            raise Uncertain(f"a result could not be enclosed to {self.digits} digits")
        return _fraction(low) if low == high else Enclosure(_fraction(low), _fraction(high))

    def clip(self, x: Real, low: Real, high: Real) -> Real:
        if x <= low or x >= high:
            return low if x <= low else high
        return x if low < x < high else _finite(x).max(low).min(high)

    def point(self, x: Real) -> Real:
        ball = arb(x)
        if abs(ball.mid()) == arb.pos_inf():
            return fmpq(2**self.bits if ball.mid() > 0 else -(2**self.bits))
        return _finite(ball).mid().fmpq()

    def root(self, rising: Routine, search: Routine) -> Routine:
        def enclose(target: Real, low: Real, high: Real, start: Real) -> Real:
            x = search(_finite(target), low, high, start)
            reach = (_ends(abs(rising(x) - target))[1] + self.epsilon) / 16
            while not (
                (x - reach <= low or rising(x - reach) < target) and (x + reach >= high or rising(x + reach) > target)
            ):
                reach *= 2
            return arb(max(x - reach, low)).union(min(x + reach, high))

        return enclose

    def side(self, yes: Real, no: Real, level: Real, book: Array) -> Real:
        margin = yes * (1 - level) - no * level
        if not _is_signed(margin):
            # An expert who sits on the threshold adds exactly nothing, though her weight is known only as a ball.
            margin = sum(book[WEIGHT] * (book[YES] * (1 - level) - book[NO] * level))
        return margin if _is_signed(margin) or self.ties is None else self.ties.side(in_sympy(level))

    def largest(self, values: Array) -> Real:
        top = super().largest(values)
        rivals = [arb(x) for x in values if not (x is top or x <= top)]
        return reduce(arb.max, rivals, arb(top)) if rivals else top

    def tidy(self, book: Array) -> None:
        """Whole weights can be summed without any long greatest common divisor."""
        if all(isinstance(weight, fmpq) for weight in book[WEIGHT]):
            common = reduce(lambda so_far, weight: so_far.lcm(weight.q), book[WEIGHT], fmpq(1).q)
            book[WEIGHT] = [weight * common for weight in book[WEIGHT]]
        shorten(book[WEIGHT], LONGEST_WEIGHT)


def shorten(numbers: Array, most_bits: int = LONGEST_TOTAL) -> None:
    for i, number in enumerate(numbers):
        if isinstance(number, fmpq) and number.height_bits() > most_bits:
            numbers[i] = arb(number)


def _is_signed(x: Real) -> bool:
    return bool(x > 0 or x < 0 or x == 0)


def _finite(ball: arb) -> arb:
    if not ball.is_finite():
        raise Uncertain("a result could not be shown to be finite")
    return ball


def _ends(x: Real) -> tuple[fmpq, fmpq]:
    return (x, x) if isinstance(x, fmpq) else (_finite(x).lower().fmpq(), x.upper().fmpq())


def _root(x: Real) -> Real:
    if isinstance(x, fmpq) and x.p.is_square() and x.q.is_square():
        return x.sqrt()
    return arb(x).nonnegative_part().sqrt()


@Rational.register
class _LowestTerms(NamedTuple):
    """`Fraction` copies a Rational as it is, where it would take seconds to reduce a pair of long integers again."""

    numerator: int
    denominator: int


def _fraction(x: fmpq) -> Fraction:
    return Fraction(_LowestTerms(int(x.p), int(x.q)))  # type: ignore[call-overload, no-any-return]


class _IrrationalCut:
    """A cut that a rational can be compared with, however close they are."""

    def __init__(self, place: sp.Expr) -> None:
        self.order = cache(lambda x: compare(place, in_sympy(x)))

    def __lt__(self, x: fmpq) -> bool:
        return bool(self.order(x) < 0)

    def __eq__(self, x: object) -> bool:
        return bool(self.order(x) == 0)
