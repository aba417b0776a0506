"""Put the pieces that were proved on the scale that a learner needs.

Offsets and scales are removed exactly, in sympy, so that a rule such as 10²⁰ + (p − r)² loses nothing in floats.
"""

from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy as sp

from ...common.errors import InputError, Undecided
from ...proofs.audit import binary_audit
from ...proofs.audit.comparing import compare
from ...symbolic.piecewise import Pieces
from ...symbolic.rule import Rule
from ..arithmetic.exact import nearest_float
from ..arithmetic.lambdified import on_array
from .curves import Curves, Scale, mapped, rational

Losses = tuple[Pieces, Pieces]
# An offset of this many times the rule's range may be buried in a product, where only multiplying out cancels it.
_LARGE_OFFSET = 1000


def offsets(losses: Losses) -> tuple[sp.Expr, sp.Expr]:
    """Return what a perfect forecast loses under each outcome."""
    return losses[0].values[0], losses[1].values[-1]


@lru_cache(maxsize=256)
def in_unit_range(rule: Rule, selfish: bool) -> Curves:
    """Scale the losses to run from 0 to 1. With `selfish`, a forecast is a belief, and stands for its best report."""
    audited = binary_audit(rule)
    losses = audited.selfish.losses if selfish else audited.losses
    least, span = _range(losses) if selfish or audited.is_proper else _range_of_improper(rule)
    if compare(span, sp.S.Zero) <= 0:
        reports = "the best reports on all beliefs" if selfish else "every report"
        raise InputError(f"{rule.label} gives {reports} the same loss, so no weight would ever move. Try brier")
    scale = None if selfish else Scale(span, least, least)
    return Curves(rescaled(losses, least, 1 / span), scale, report=audited.selfish.report if selfish else None)


@lru_cache(maxsize=256)
def times_kappa(rule: Rule, kappa: Fraction) -> Curves:
    """Multiply the losses by κ, once their offsets are removed, and add the gains and the slope."""
    audited, rate = binary_audit(rule), rational(kappa)
    perfect = offsets(audited.losses)
    zero, one = losses = rescaled(audited.losses, perfect, rate)
    slope = Pieces(zero.cuts, tuple(rate * weight for weight in audited.weight), (sp.S.Zero,) * len(zero.cuts))
    gains = mapped(_exp_of_minus, zero), mapped(_exp_of_minus, one)
    return Curves(losses, Scale(1 / rate, perfect, perfect), gains, slope=slope)


def _exp_of_minus(loss: sp.Expr) -> sp.Expr:
    """Return exp(−loss). Under log loss it is written as the probability itself, which keeps exact runs rational."""
    if loss in (0, sp.oo):
        return sp.exp(-loss)
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(loss)]
    if all(times.is_Integer and isinstance(term, sp.log) for times, term in terms):
        return sp.Mul(*(term.args[0] ** -times for times, term in terms))
    return sp.exp(-loss, evaluate=False)  # or sympy might take powers with long exponents


def _range(losses: Losses) -> tuple[tuple[sp.Expr, sp.Expr], sp.Expr]:
    """Return the offsets and the largest loss above them, for losses that are monotone."""
    least = offsets(losses)
    spans = losses[0].values[-1] - least[0], losses[1].values[0] - least[1]
    return least, spans[compare(*spans) < 0]


def _range_of_improper(rule: Rule) -> tuple[tuple[sp.Expr, sp.Expr], sp.Expr]:
    """Return the range of selfish experts' losses, so that their reports give the same run when they are given.

    If other reports lose more or less than those, return a range found by sampling.
    """
    audited = binary_audit(rule)
    try:
        least, span = _range(audited.selfish.losses)
    except Undecided:
        least, span = _range(audited.losses)
    sample = np.array([on_array(loss)(np.linspace(0, 1, 1025)) for loss in rescaled(audited.losses, least, sp.S.One)])
    if sample.min() >= -1e-9 * nearest_float(span) and sample.max() <= (1 + 1e-9) * nearest_float(span):
        return least, span
    lowest = [sp.Rational(f"{x:.6g}") for x in sample.min(axis=1)]
    return (least[0] + lowest[0], least[1] + lowest[1]), sp.Rational(f"{np.ptp(sample, axis=1).max():.6g}")


def rescaled(losses: Losses, least: tuple[sp.Expr, sp.Expr], factor: sp.Expr) -> Losses:
    def moved_and_scaled(loss: Pieces, offset: sp.Expr) -> Pieces:
        tidy = sp.expand_mul if abs(nearest_float(offset * factor)) > _LARGE_OFFSET else lambda x: x
        moved = mapped(lambda x: x if x == sp.oo else tidy(x - offset) * factor, loss)
        return Pieces(moved.cuts, moved.formulas, tuple(map(_plain, moved.values)))

    return moved_and_scaled(losses[0], least[0]), moved_and_scaled(losses[1], least[1])


def _plain(value: sp.Expr) -> sp.Expr:
    """Write a value as a plain 0 or 1 if it is one, so that exact runs stay rational."""
    if value.is_Rational or value == sp.oo:
        return value
    near = (whole for whole in (sp.S.Zero, sp.S.One) if nearest_float(value + 2) == whole.p + 2)
    return next((whole for whole in near if compare(value, whole) == 0), value)
