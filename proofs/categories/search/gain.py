"""Propose evidence for the largest gain over K outcomes: a large lie, and the shift that suits the parts best."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ....common.arrays import Floats
from ....common.errors import InputError, Undecided
from ....symbolic.floats import in_floats
from ....symbolic.optimum import Losses, descend, gain_of, softmax
from ....symbolic.printer import text
from ....symbolic.rule import Rule
from ....symbolic.terms import Term
from ...core.algebra import proves
from ...core.shape import IMPROPER
from ...search.numerics import ball
from ...search.witness import find_witness
from ..core.parts import split
from ..core.simplex import Point, Simplex
from ..core.sums import binary_parts, shifted_parts
from .witness import Pair

_MOST_REFINED, _MOST_PARTS = 12, 40  # outcomes, and different binary parts
_ORDINARY_LOGIT = 5  # A belief stays this near to even. Nearer to a face, a gain may grow without limit.
_DENOMINATORS = 6, 20, 100, 10**4, 10**7
_NEARLY = 0.999
_TAILS = np.geomspace(1e-6, 4e-3, 15)
_GRID = np.concatenate([_TAILS, np.linspace(0.005, 0.995, 199), 1 - _TAILS])
_STEP = 1e-6


def large_lie(simplex: Simplex, losses: Losses, known: Sequence[tuple[Floats, Floats]], witness: Pair) -> Pair | None:
    """Improve on the best `known` pair. Return the witness if that gains more, and None if neither pays."""
    size = simplex.size or 0
    found = [witness]
    if known:
        belief, report = max(known, key=lambda pair: gain_of(losses, *pair))
        if size <= _MOST_REFINED:
            belief, report = max((belief, report), _refined(losses, belief, report), key=lambda x: gain_of(losses, *x))
        pairs = [(_rational(belief, most * size), _rational(report, most * size)) for most in _DENOMINATORS]
        enough = _NEARLY * gain_of(losses, belief, report)
        found += [x for x in pairs if min(x[0] + x[1]) >= 0 and _gain_near(losses, x) >= enough][:1]

    def gain(pair: Pair) -> float:
        with suppress(Undecided, InputError):
            if simplex.advantage(*pair) == 1:
                return float(ball(simplex.risk(pair[0], pair[0])) - ball(simplex.risk(*pair)))
        return -1

    return best if gain(best := max(found, key=gain)) >= 0 else None


def _refined(losses: Losses, belief: Floats, report: Floats) -> tuple[Floats, Floats]:
    def pair(logits: Floats) -> tuple[Floats, Floats]:
        own, reported = np.split(logits, 2)
        return softmax(np.maximum(own - own.max(), -_ORDINARY_LOGIT)), softmax(reported)

    logits = [np.log(np.maximum(each / each.max(), np.finfo(float).tiny)) for each in (belief, report)]
    return pair(descend(lambda x: -gain_of(losses, *pair(x)), np.concatenate(logits)))


def _gain_near(losses: Losses, pair: Pair) -> float:
    return gain_of(losses, *np.array(pair, float))


def _rational(point: Floats, denominator: int) -> Point:
    """Round each chance to a simple fraction. The largest takes up what that leaves."""
    chances = [Fraction(chance).limit_denominator(denominator) for chance in point.tolist()]
    if len(set(chances)) > _MOST_REFINED:  # Their sum would have a vast denominator.
        chances = [Fraction(round(chance * denominator), denominator) for chance in chances]
    chances[int(point.argmax())] += 1 - sum(chances)
    return tuple(fmpq(*chance.as_integer_ratio()) for chance in chances)


def sums_of_gains(simplex: Simplex) -> Iterator[dict[str, Any]]:
    """Yield evidence for an upper bound, for each way in which the rule is a sum of a few binary rules."""
    for vector in "p", "P":
        with suppress(Undecided):
            parts = Counter(binary_parts(simplex, split(simplex.loss), vector).losses)
            if len(parts) > _MOST_PARTS:
                continue
            evidence = {"vector": vector, "shift": str(_best_shift(parts, simplex.size or 0) if vector == "p" else 0)}
            shifted = dict.fromkeys(shifted_parts(simplex, split(simplex.loss), evidence).losses)
            yield evidence | {"lies": [_lie_under(simplex, loss) for loss in shifted]}


def _lie_under(simplex: Simplex, loss: Term) -> list[str] | None:
    """Return a belief and a report that refute one binary part, or None if it is proper."""
    with simplex.workshop.binary(loss, []) as facts:
        if proves(facts.prove) and facts.verdict != IMPROPER:
            return None
        if (pair := find_witness(facts, Rule(text(loss), "loss"))) is None:
            raise Undecided("a part is neither proved proper nor refuted")
    return list(map(str, pair))


def _best_shift(parts: Counter[Term], size: int) -> Fraction:
    """Return the multiple of p that, added to each part, makes the sum of their gains about as small as it can be.

    A rule that is nearly proper needs just the shift that levels its slope at an honest report, so that comes first.
    """
    from scipy.optimize import minimize_scalar

    def risks(loss: Term, beliefs: Any, reports: Any) -> Any:
        zero, one = (in_floats(loss, {"p": reports, "r": np.float64(r)}) for r in (0, 1))
        return np.nan_to_num((1 - beliefs) * zero + beliefs * one + 0 * reports, nan=np.inf)

    beliefs = _GRID[:, None]
    gains = {loss: risks(loss, beliefs, beliefs) - risks(loss, beliefs, _GRID) for loss in parts}

    def total(shift: float) -> float:
        return sum(count * float(np.max(gains[loss] + shift * (beliefs - _GRID))) for loss, count in parts.items())

    slopes = [risks(loss, 1 / size, 1 / size + _STEP) - risks(loss, 1 / size, 1 / size - _STEP) for loss in parts]
    level, best = -float(np.mean(slopes)) / (2 * _STEP), float(minimize_scalar(total).x)
    if not np.isfinite([level, best]).all():
        return Fraction(0)
    shifts = [Fraction(level).limit_denominator(10**4), *(Fraction(best).limit_denominator(x) for x in _DENOMINATORS)]
    return next((shift for shift in shifts if _NEARLY**10 * total(float(shift)) <= total(best) + 1e-9), shifts[-1])
