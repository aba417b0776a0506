"""Show that every member of a family is improper, by a condition that all proper rules meet and that they all break.

A proper rule's ℓ₀ never falls and its ℓ₁ never rises. Where they are smooth, honesty is stationary. Across a finite
jump, a believer in that very value is indifferent, or else one who is just beside it would cross.
"""

from typing import Any

from ...symbolic.terms import Term
from .algebra import Unproved
from .branches import limit, side_of_infinity, signed
from .kernel import UNIT, Goal, Kernel
from .shape import Shape, steps

MUST_VANISH = "drift", "balance"  # The other quantities must not be negative.


def measure(kernel: Kernel, shape: Shape, evidence: Any) -> Term:
    """The quantity that the evidence names, as a function of the parameters. At a piece's end it is a limit."""
    if "piece" in evidence:
        span, row = shape.spans[evidence["piece"]], shape.pieces[evidence["piece"]]
        point = span.snap(kernel, kernel.constant(evidence["p"]))
        return limit(kernel, {"drift": row.drift, "weight": row.weight}[evidence["by"]], span, point)
    before, after = list(steps(kernel, shape))[evidence["step"]]
    if any(map(side_of_infinity, (*before, *after))):
        raise Unproved("the jump is finite")
    rise, fall, cut = after.loss0 - before.loss0, before.loss1 - after.loss1, before.belief
    measures: dict[str, Term] = {"rise": rise, "fall": fall, "balance": (1 - cut) * rise - cut * fall}
    return measures[evidence["by"]]


def require_flaw(kernel: Kernel, shape: Shape, evidence: Any) -> Term:
    side = signed(kernel, found := measure(kernel, shape, evidence), UNIT)
    if not (side < 0 or (side and evidence["by"] in MUST_VANISH)):
        raise Unproved(Goal(-found, UNIT, True))
    return found
