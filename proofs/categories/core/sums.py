"""Sums of binary rules, one for each p[i] or each P[i]. K may be a range, since nothing here grows with it."""

from collections import Counter
from functools import partial
from typing import Any

from flint import fmpq

from ....symbolic.categories import INDEX, K, folded, is_categorical
from ....symbolic.parameters import Parameter
from ....symbolic.terms import HALF, INFINITY, ZERO, P, R, Term, build, derivative, number, substitute
from ...core.algebra import Unproved
from ...core.branches import difference, signed
from ...core.facts import Facts
from ...core.kernel import UNIT, Span
from ...core.shape import STRICTLY_PROPER, corners, is_continuous, require_stationary
from .parts import CHANCE, HIT, Proved, as_binary, split
from .simplex import Simplex, vertex

_ANY_INDEX = Parameter("i", fmpq(0), None)  # With a range of K, a part is proved for every i above 0.


def binary_parts(simplex: Simplex, group: list[Term], vector: str) -> Counter[Term]:
    """Each binary loss in the group, with how often it occurs. One that is the same for every i counts once."""
    parts = [found for summand in group if (found := as_binary(summand, vector)) is not None]
    if len(parts) < len(group):
        raise Unproved(f"each summand depends on one {vector}[i]")
    loss = folded("add", parts)
    if simplex.size is None and is_categorical(loss):
        raise Unproved("this part of the rule for every K")
    losses = [loss]
    if simplex.size:
        places = range(1, simplex.size + 1) if "i" in loss.symbols else [1]
        if "i" in loss.symbols:
            simplex.summands(folded("add", group), 1)  # which refuses an index that is out of range
        losses = [simplex.expansion(loss, {INDEX.name: number(i)}) for i in places]
    return Counter(substitute(each, {CHANCE: P, HIT: R}) for each in losses)


def prove_sum(simplex: Simplex, group: list[Term], evidence: Any) -> Proved:
    """Each part is proper, so their sum is. Since Σ pᵢ = 1, one multiple of pᵢ may first be added to each."""
    vector = evidence["vector"]
    parts = binary_parts(simplex, group, vector)
    shift = simplex.kernel.constant(evidence["shift"])
    if vector == "P" and shift is not ZERO:
        raise Unproved("only the pᵢ have a constant sum")
    losses, is_strict = [_shifted(loss, shift) for loss in parts.elements()], []
    for loss in losses:
        with simplex.workshop.binary(loss, [*simplex.ranges, _ANY_INDEX]) as facts:
            is_strict.append(facts.prove() == STRICTLY_PROPER)
            _require_bounded_below(facts)
    if "i" in losses[0].symbols:
        return Proved(is_strict[0])
    if len(losses) > 1:  # Any K − 1 of the pᵢ fix the last, and P[K] is always 1.
        are_fixed = is_strict.count(False) <= 1 if vector == "p" else all(is_strict[:-1])
        return Proved(are_fixed, None, partial(_summed_curvature, simplex, losses[: -1 if vector == "P" else None]))
    if vector == "p":
        return Proved(is_strict[0], _edge(losses[0]), partial(_merged_curvature, simplex, losses[0]), losses[0])
    edge = folded("mul", [K - 1 if simplex.size is None else number(simplex.size - 1), _mirrored(losses[0])])
    return Proved(is_strict[0], edge, partial(simplex.curvature, edge))


def prove_merged(simplex: Simplex, group: list[Term], evidence: Any) -> Proved:
    """Alike parts whose weight w may be negative, as long as x·w(x) never rises and w(x) + w(1 − x) ≥ 0.

    Along v, with Σ vᵢ = 0, the expected loss has the second derivative Σ w(pᵢ)·vᵢ². Only a p₁ above 1/2 can have w < 0.
    By the Cauchy–Schwarz inequality, the others then add at least w(1 − p₁)·v₁². That holds on every face.
    """
    if (parts := binary_parts(simplex, group, "p")).total() > 1:
        raise Unproved("the summands are alike for every i")
    loss = _shifted(next(iter(parts)), simplex.kernel.constant(evidence["shift"]))
    with simplex.workshop.binary(loss, simplex.ranges) as facts:
        kernel, weight = facts.kernel, smooth_weight(facts)
        kernel.require(kernel.algebra(-derivative(P * weight), UNIT).product())
        kernel.require(pair := kernel.algebra(weight + substitute(weight, {P: 1 - P}, build), UNIT).product())
        is_strict = kernel.known_sign(weight, Span(ZERO, HALF)) == 1 and not kernel.is_zero(pair)
        return Proved(is_strict and kernel.is_somewhere_positive(pair, UNIT), _edge(loss))


def prove_binary(simplex: Simplex, group: list[Term]) -> Proved:
    """With two outcomes the whole rule is a binary one, if the two take the same values at the vertices."""
    if simplex.size != 2 or group != split(simplex.loss):
        raise Unproved("the part is a whole rule with two outcomes")
    ends = vertex(2, 1), vertex(2, 2)
    with simplex.workshop.binary(edge := simplex.on_segment(*ends), simplex.ranges) as facts:
        is_strict, rows = facts.prove() == STRICTLY_PROPER, (facts.shape.points[0], facts.shape.points[-1])
        for end, row in zip(ends, rows, strict=True):
            for outcome, loss in (1, row.loss0), (2, row.loss1):
                if signed(simplex.kernel, difference(loss, simplex.loss_at(outcome, end)), UNIT):
                    raise Unproved("the two have the same limits")
    return Proved(is_strict, edge, partial(simplex.curvature, edge))


def smooth_weight(facts: Facts) -> Term:
    """The weight of a loss that is one stationary piece, with no jump."""
    kernel, shape = facts.kernel, facts.shape
    _require_bounded_below(facts)
    if len(shape.pieces) > 1 or not is_continuous(kernel, shape):
        raise Unproved("the part is smooth")
    require_stationary(kernel, shape.pieces[0], UNIT)
    return kernel.algebra(shape.pieces[0].weight, UNIT).product()


def _merged_curvature(simplex: Simplex, loss: Term) -> Term:
    """If x·w(x) never falls, `prove_merged` applies to log loss less κ times the rule. An edge is then the worst."""
    with simplex.workshop.binary(loss, simplex.ranges) as facts:
        facts.kernel.require(facts.kernel.algebra(derivative(P * smooth_weight(facts)), UNIT).product())
    return simplex.curvature(_edge(loss))


def _summed_curvature(simplex: Simplex, losses: list[Term]) -> Term:
    return sum((simplex.curvature(loss) for loss in losses), ZERO)


def _require_bounded_below(facts: Facts) -> None:
    points = facts.shape.points
    if any(-INFINITY in row for row in corners(facts.kernel, facts.shape)) or INFINITY in (
        points[0].loss0,
        points[-1].loss1,
    ):
        raise Unproved("each part is bounded below, and finite where it is certain and right")


def _shifted(loss: Term, shift: Term) -> Term:
    return folded("add", [loss, folded("mul", [shift, P])])


def _edge(loss: Term) -> Term:
    return folded("add", [loss, _mirrored(loss)])


def _mirrored(loss: Term) -> Term:
    return substitute(loss, {P: 1 - P, R: 1 - R})
