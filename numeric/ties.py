"""Settle a majority learner's decision when balls cannot: by writing each weight as a product of exact factors.

Ties come from experts who met the same factors in another order. Those factors cancel, and what is left is small.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache

import sympy as sp

from ..proofs.exact import compare as compare
from ..symbolic.piecewise import Pieces, p
from .formulas import rational
from .majority import Ballot

MOST_FACTORS = 24  # in a product that is handed to the prover
MOST_OPERATIONS = 200  # in the charge to an absent expert, beyond which it is only a name

Row = Sequence[Fraction | None]
Round = tuple[Row, int]


class Uncertain(Exception):
    """More precision may help."""


def value_at(pieces: Pieces, x: sp.Expr) -> sp.Expr:
    i = next(i for i, cut in enumerate(pieces.cuts) if compare(x, cut) <= 0)
    return pieces.values[i] if compare(x, pieces.cuts[i]) == 0 else pieces.formulas[i - 1].subs(p, x)


class TieBreaker:
    """Asked about the `row` that comes after `rounds` rounds of `past`, it catches up with those first."""

    def __init__(
        self, ballot: Ballot, prior: Sequence[Fraction], rate: Callable[[int], sp.Expr], past: list[Round]
    ) -> None:
        self.ballot, self.rate, self.past = ballot, rate, past
        self.row: Row = ()
        self.rounds = 0
        self._followed = 0
        self._rational = [rational(share) for share in prior]
        self._powers: list[Counter[sp.Expr]] = [Counter() for _ in prior]
        self._value = cache(lambda pieces, x: sp.expand_mul(value_at(pieces, rational(x))))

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
        if margin is None or margin.free_symbols:
            raise Uncertain("the weighted forecast is too close to the threshold to call, and no tie could be proved")
        return compare(margin, sp.S.Zero)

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
            mean = sum(weight * loss for weight, loss in zip(weights, losses.values(), strict=True)) / sum(weights)
            if sp.count_ops(mean) <= MOST_OPERATIONS and all(
                max(abs(x.p), x.q) < 2**512 for x in mean.atoms(sp.Rational)
            ):
                return mean
        return sp.Dummy()

    def _weighted_sum(self, terms: dict[int, sp.Expr]) -> sp.Expr | None:
        """Σ weight·term up to a positive factor, or None if that is too long."""
        alike: dict[frozenset[tuple[sp.Expr, int]], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for i, term in terms.items():
            alike[frozenset(self._powers[i].items())] += self._rational[i] * term
        left = {powers: total for powers, total in alike.items() if compare(total, sp.S.Zero) != 0}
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
