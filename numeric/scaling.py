"""Put the pieces that were proved on the scale that a learner needs.

Offsets and scales are removed exactly, in sympy, so that a rule such as 10²⁰ + (p − r)² loses nothing in floats.
"""

from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy as sp

from ..common.errors import InputError, Undecided
from ..proofs.audit import MajorityBound, audit
from ..proofs.exact import compare
from ..symbolic.piecewise import Pieces, p
from ..symbolic.rule import Rule
from .arithmetic import INTERPRETED
from .formulas import mapped, rational, smooth
from .majority import Ballot
from .substitution import Game

Losses = tuple[Pieces, Pieces]


def offsets(losses: Losses) -> tuple[sp.Expr, sp.Expr]:
    """What a perfect forecast loses under each outcome."""
    return losses[0].values[0], losses[1].values[-1]


@lru_cache(maxsize=256)
def ballot_for(rule: Rule, pooled: bool, selfish: bool) -> Ballot:
    """With `selfish`, a forecast is a belief, and stands for the report that is best for one who holds it."""
    facts = audit(rule)
    report, losses = (facts.selfish.report, facts.selfish.losses) if selfish else (smooth(p), facts.losses)
    least, span = _range(losses) if selfish or facts.is_proper else _range_of_improper(rule)
    if compare(span, sp.S.Zero) <= 0:
        raise InputError(f"{rule.label} gives every report the same loss, so no weight would ever move. Try brier")
    scaled = _rescaled(losses, least, 1 / span)
    return Ballot(*scaled, scaled) if pooled else Ballot(report, mapped(lambda x: 1 - x, report), scaled)


@lru_cache(maxsize=256)
def game_for(rule: Rule, kappa: Fraction) -> Game:
    facts, rate = audit(rule), rational(kappa)
    return Game(_rescaled(facts.losses, offsets(facts.losses), rate), tuple(rate * weight for weight in facts.weight))


@lru_cache(maxsize=256)
def constants_for(rule: Rule, learner: str, theta: Fraction | None = None) -> MajorityBound:
    return audit(rule).majority(learner, theta)


def _range(losses: Losses) -> tuple[tuple[sp.Expr, sp.Expr], sp.Expr]:
    """The offsets and the largest loss above them, for losses that are monotone."""
    least = offsets(losses)
    spans = losses[0].values[-1] - least[0], losses[1].values[0] - least[1]
    return least, spans[compare(*spans) < 0]


def _range_of_improper(rule: Rule) -> tuple[tuple[sp.Expr, sp.Expr], sp.Expr]:
    """Selfish experts' range, so that their reports replay alike; or a sampled one, if other reports leave it."""
    facts = audit(rule)
    try:
        least, span = _range(facts.selfish.losses)
    except Undecided:
        least, span = _range(facts.losses)
    with INTERPRETED.context():
        functions = map(INTERPRETED.function, _rescaled(facts.losses, least, sp.S.One))
        sample = np.array([[function(x) for x in np.linspace(0, 1, 1025)] for function in functions])
    if sample.min() >= -1e-9 * float(span) and sample.max() <= (1 + 1e-9) * float(span):
        return least, span
    lowest = [sp.Rational(f"{x:.6g}") for x in sample.min(axis=1)]
    return (least[0] + lowest[0], least[1] + lowest[1]), sp.Rational(f"{np.ptp(sample, axis=1).max():.6g}")


def _rescaled(losses: Losses, least: tuple[sp.Expr, sp.Expr], factor: sp.Expr) -> Losses:
    def rescaled(loss: Pieces, offset: sp.Expr) -> Pieces:
        # An offset that is large may be buried in a product, where only multiplying out will cancel it.
        tidy = sp.expand_mul if abs(offset * factor).evalf() > 1000 else lambda x: x
        moved = mapped(lambda x: x if x == sp.oo else tidy(x - offset) * factor, loss)
        return Pieces(moved.cuts, moved.formulas, tuple(map(_plain, moved.values)))

    return rescaled(losses[0], least[0]), rescaled(losses[1], least[1])


def _plain(value: sp.Expr) -> sp.Expr:
    """0 or 1, if that is what the value is, so that exact runs stay rational."""
    if value.is_Rational or value == sp.oo:
        return value
    near = (whole for whole in (sp.S.Zero, sp.S.One) if abs((value - whole + 2).evalf(30) - 2) < 1e-20)
    return next((whole for whole in near if compare(value, whole) == 0), value)
