"""Settle a majority learner's decision when balls cannot: by writing each weight as a product of exact factors.

Ties come from experts who met the same factors in another order. Those factors cancel, and what is left is small.
"""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, reduce

import sympy as sp
from flint import fmpq

from ..common.errors import InputError, Undecided
from ..proofs.exact import compare
from ..symbolic.piecewise import Pieces, p
from .arithmetic import Arithmetic
from .formulas import rational
from .majority import Ballot

MOST_FACTORS, MOST_BITS = 24, 2048  # in a weight that is handed to the prover
MOST_OPERATIONS = 200  # in the charge to an absent expert, beyond which it is only a name

Row = Sequence[Fraction | None]
Round = tuple[Row, int]


class Uncertain(Exception):
    """More precision may help."""


class Values:
    """A rule's values at rationals. An irrational one is a symbol, shared by all values that are proved equal to it.

    Sympy never computes with the values themselves, because it would try to factor what is under a radical.
    """

    def __init__(self, numbers: Arithmetic) -> None:
        self._numbers = numbers
        self._meanings: dict[sp.Expr, sp.Expr] = {}
        self._by_float: dict[float, list[sp.Expr]] = defaultdict(list)
        self.at = cache(self._value)

    def sign(self, expression: sp.Expr) -> int | None:
        """None if it cannot be proved."""
        if expression.is_Rational:
            return int(sp.sign(expression))
        with sp.evaluate(False):
            number = expression.xreplace(self._meanings)
        with suppress(Undecided, InputError):  # The second means that it is too long for the prover.
            return None if number.free_symbols else compare(number, sp.S.Zero)
        return None

    def _value(self, pieces: Pieces, x: Fraction) -> sp.Expr:
        numbers, point = self._numbers, self._numbers.number(x)
        if isinstance(value := numbers.built(type(numbers).function, pieces)(point), fmpq):
            return in_sympy(value)
        i, cut = next((i, cut) for i, cut in enumerate(map(numbers.cut, pieces.cuts)) if not point > cut)
        symbol = sp.Dummy()
        with sp.evaluate(False):
            self._meanings[symbol] = (
                pieces.values[i] if point == cut else pieces.formulas[i - 1].xreplace({p: rational(x)})
            )
        candidates = self._by_float[float(value)]
        if (equal := next((each for each in candidates if self.sign(each - symbol) == 0), None)) is not None:
            return equal
        candidates.append(symbol)
        return symbol


class TieBreaker:
    """Asked about the `row` that comes after `rounds` rounds of `past`, it catches up with those first."""

    def __init__(
        self,
        values: Values,
        ballot: Ballot,
        prior: Sequence[Fraction],
        rate: Callable[[int], sp.Expr],
        past: list[Round],
    ) -> None:
        self.ballot, self.rate, self.past = ballot, rate, past
        self.row: Row = ()
        self.rounds = self._followed = 0
        self._rational = [fmpq(share.numerator, share.denominator) for share in prior]
        self._powers: list[Counter[sp.Expr]] = [Counter() for _ in prior]
        self._value, self._sign = values.at, values.sign

    def side(self, level: sp.Rational) -> int:
        """The sign of Σ weight·(yes·(1 − level) − no·level)."""
        for row, outcome in self.past[self._followed : self.rounds]:
            self._followed += 1
            self._follow(row, outcome)
        pulls = {
            i: self._value(self.ballot.yes, x) * (1 - level) - self._value(self.ballot.no, x) * level
            for i, x in enumerate(self.row)
            if x is not None
        }
        margin = self._weighted_sum(pulls)
        if margin is None or (sign := self._sign(margin)) is None:
            raise Uncertain("the weighted forecast is too close to the threshold to call, and no tie could be proved")
        return sign

    def _follow(self, row: Row, outcome: int) -> None:
        losses = {i: self._value(self.ballot.losses[outcome], x) for i, x in enumerate(row) if x is not None}
        if not losses:
            return
        mean = self._mean(losses) if len(losses) < len(row) else None
        for i in range(len(row)):
            factor = 1 - self.rate(self._followed) * losses.get(i, mean)
            if factor.is_Rational:
                self._rational[i] *= fmpq(factor.p, factor.q)
            else:
                self._powers[i][factor] += 1

    def _mean(self, losses: dict[int, sp.Expr]) -> sp.Expr:
        if len(set(losses.values())) == 1:
            return next(iter(losses.values()))
        if weights := _in_lowest_terms([(self._rational[i], self._powers[i]) for i in losses]):
            mean = sp.Add(*map(sp.Mul, weights, losses.values())) / sp.Add(*weights)
            if sp.count_ops(mean) <= MOST_OPERATIONS:
                return mean
        return sp.Dummy()

    def _weighted_sum(self, terms: dict[int, sp.Expr]) -> sp.Expr | None:
        """Σ weight·term up to a positive factor, or None if that is too long."""
        alike: dict[tuple[fmpq, frozenset[tuple[sp.Expr, int]]], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for i, term in terms.items():
            if term != 0:
                alike[self._rational[i], frozenset(self._powers[i].items())] += term
        left = {weight: total for weight, total in alike.items() if self._sign(total) != 0}
        weights = _in_lowest_terms([(scale, Counter(dict(powers))) for scale, powers in left])
        return None if weights is None else sp.Add(*map(sp.Mul, weights, left.values()))


def _in_lowest_terms(weights: list[tuple[fmpq, Counter[sp.Expr]]]) -> list[sp.Expr] | None:
    """The weights without their common factors, or None if they are still too long."""
    if not weights:
        return []
    common = reduce(operator.and_, (powers for _, powers in weights))
    rest = [(scale / weights[0][0], powers - common) for scale, powers in weights]
    if any(scale.height_bits() > MOST_BITS or powers.total() > MOST_FACTORS for scale, powers in rest):
        return None
    return [sp.Mul(in_sympy(scale), *(factor**times for factor, times in powers.items())) for scale, powers in rest]


def in_sympy(x: fmpq) -> sp.Rational:
    return sp.Rational(int(x.p), int(x.q))
