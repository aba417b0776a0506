"""Settle a majority learner's decision when balls cannot: by writing each weight as a product of exact factors.

Ties come from experts who met the same factors in another order. Those factors cancel, and what is left is small.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache

import sympy as sp
from flint import fmpq

from ..proofs.exact import compare
from ..symbolic.errors import InputError, Undecided
from ..symbolic.piecewise import Pieces, p
from .arithmetic import Arithmetic
from .formulas import rational
from .majority import Ballot

MOST_FACTORS = 24  # in a product that is handed to the prover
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
            return sp.Rational(int(value.p), int(value.q))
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
        self._rational = [rational(share) for share in prior]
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
                self._rational[i] *= factor
            else:
                self._powers[i][factor] += 1

    def _mean(self, losses: dict[int, sp.Expr]) -> sp.Expr:
        if len(set(losses.values())) == 1:
            return next(iter(losses.values()))
        weights = self._products([self._powers[i] for i in losses])
        if weights is not None:
            weights = [weight * self._rational[i] for i, weight in zip(losses, weights, strict=True)]
            mean = sp.Add(*map(sp.Mul, weights, losses.values())) / sp.Add(*weights)
            is_short = all(max(abs(x.p), x.q) < 2**512 for x in mean.atoms(sp.Rational))
            if is_short and sp.count_ops(mean) <= MOST_OPERATIONS:
                return mean
        return sp.Dummy()

    def _weighted_sum(self, terms: dict[int, sp.Expr]) -> sp.Expr | None:
        """Σ weight·term up to a positive factor, or None if that is too long."""
        alike: dict[frozenset[tuple[sp.Expr, int]], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for i, term in terms.items():
            alike[frozenset(self._powers[i].items())] += self._rational[i] * term
        left = {powers: total for powers, total in alike.items() if self._sign(total) != 0}
        products = self._products([Counter(dict(powers)) for powers in left])
        if products is None:
            return None
        return sp.Add(*(product * total for product, total in zip(products, left.values(), strict=True)))

    @staticmethod
    def _products(powers: list[Counter[sp.Expr]]) -> list[sp.Expr] | None:
        common = Counter({factor: min(each[factor] for each in powers) for factor in (powers[0] if powers else ())})
        rest = [each - common for each in powers]
        if any(each.total() > MOST_FACTORS for each in rest):
            return None
        return [sp.Mul(*(factor**times for factor, times in each.items())) for each in rest]
