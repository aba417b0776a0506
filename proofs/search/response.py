"""Propose the best response in closed form.

The expected loss is ℓ₀ − b·(ℓ₀ − ℓ₁). So the best reports lie on the lower hull of the curve (ℓ₀ − ℓ₁, ℓ₀),
each where the hull's slope is the belief b.
"""

from collections.abc import Iterator
from typing import Any

from flint import arb

from ...symbolic.printer import text
from ...symbolic.terms import INFINITY, ONE, ZERO, P, Term, build, derivative, substitute, symbol
from ..core.branches import limit, side_of_infinity
from ..core.enclosure import evaluate
from ..core.kernel import UNIT, Span
from ..core.shape import Row
from .hull import Edge, Hull
from .numerics import ball, close
from .scan import Scan, Spot
from .solving import solve

_BELIEF = symbol("belief")


def propose_response(scan: Scan) -> Iterator[Any]:
    def spread(row: Row) -> Term:
        return INFINITY if any(map(side_of_infinity, row)) else row.loss0 - row.loss1

    hull, kernel = Hull(scan, spread, lambda row: row.loss0), scan.kernel
    cuts: list[Term] = [ZERO]
    pieces: list[tuple[Term, int | None]] = []

    def extend(until: Term, report: Term | Edge) -> bool:
        until = until if ball(until) < 1 else ONE
        if not ball(until) > ball(cuts[-1]) or close(ball(until), ball(cuts[-1])):
            return True
        until = kernel.algebra(until, UNIT).sum()
        found = _inverse(scan, report, Span(cuts[-1], until)) if isinstance(report, Edge) else report
        if found is not None and pieces and pieces[-1][0] is found and not found.symbols:
            cuts[-1] = until
        elif found is not None:
            cuts.append(until)
            pieces.append((found, report.start.piece if isinstance(report, Edge) else None))
        return found is not None

    for edge in hull.edges:
        edge = Edge(_to_infinite_end(hull, edge.start), _to_infinite_end(hull, edge.end), edge.is_arc)
        if edge.start == edge.end or close(hull.x(edge.start), hull.x(edge.end)):
            continue
        first, last = (hull.exact_slope(edge, spot) for spot in (edge.start, edge.end))
        if not edge.is_exact and ball(last) > 0 and ball(first) < 1:
            return
        if not (extend(first, edge.start.p) and extend(last, edge)):
            return
    extend(ONE, hull.edges[-1].end.p)
    spans = [Span(*cuts[i : i + 2]) for i in range(len(pieces))]
    points = [limit(kernel, report, span, span.lower) for (report, _), span in zip(pieces, spans, strict=True)]
    points.append(limit(kernel, pieces[-1][0], spans[-1], ONE))
    yield {
        "cuts": list(map(text, cuts[1:-1])),
        "pieces": [{"report": text(report), "piece": piece} for report, piece in pieces],
        "points": list(map(text, points)),
    }


def _to_infinite_end(hull: Hull, spot: Spot) -> Spot:
    """An end at which a loss is infinite has no place on the hull, but the arc beside it runs all the way there."""
    grid = hull.scan.grids[spot.piece or 0]
    end = {grid[1]: grid[0], grid[-2]: grid[-1]}.get(spot)
    return end if end and not hull.x(end).is_finite() else spot


def _inverse(scan: Scan, arc: Edge, beliefs: Span) -> Term | None:
    """The report at which the expected loss is stationary, as a function of the belief."""
    kernel, row, span = scan.kernel, scan.row(arc.start), scan.spans[arc.start.piece or 0]
    odds = kernel.algebra(-derivative(row.loss0) / derivative(row.loss1), span).product()
    probe = (evaluate(beliefs.lower) * 3 + evaluate(beliefs.upper) * 4) / 7
    low, high = sorted(evaluate(spot.p).mid() for spot in (arc.start, arc.end))
    for candidate in solve(kernel, odds, _BELIEF / (1 - _BELIEF), span):
        report: arb = evaluate(candidate, {_BELIEF: probe})
        if low < report < high and close(evaluate(odds, {P: report}), probe / (1 - probe)):
            return kernel.algebra(substitute(candidate, {_BELIEF: P}, build), beliefs).product()
    return None
