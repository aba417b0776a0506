"""Evidence that every member of a family is improper, and the parameter values at which that may change."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from flint import arb, fmpq

from ...symbolic.printer import text
from ...symbolic.terms import ZERO, P, Term, build, derivative, number, substitute, symbol
from ..core.algebra import Unproved
from ..core.branches import limit, side_of_infinity
from ..core.enclosure import evaluate, rational
from ..core.flaws import MUST_VANISH, Boundary, measure
from ..core.kernel import UNIT, Kernel, Span
from ..core.shape import Shape
from .members import Member, changes, known, spread, usual
from .numerics import recognise, root, rounded, side

_SHARES = [fmpq(1, 3), fmpq(2, 3), fmpq(1, 2), fmpq(1, 10), fmpq(9, 10)]
_GRID = sorted(
    {*(fmpq(k, 24) for k in range(1, 24)), *(x for n in (8, 16, 60) for x in (fmpq(1, 2**n), 1 - fmpq(1, 2**n)))}
)


def propose_flaw(kernel: Kernel, shape: Shape) -> Iterator[Any]:
    """Only what is seen to hold for many members."""
    members = [member for _, line in spread(kernel) for member in line] or [{}]
    for evidence, value in _measured(kernel, shape):
        sides = {side_of_infinity(value) or side(evaluate(value, known(member))) for member in members}
        if sides - {0} == {-1} or (sides - {0} == {1} and evidence["by"] in MUST_VANISH):
            yield evidence


def turning_points(kernel: Kernel, shape: Shape) -> list[tuple[str, fmpq]]:
    """Where the drift, the least weight or a jump changes its sign, whichever comes first."""
    for span, row in zip(shape.spans, shape.pieces, strict=True):
        if kernel.is_zero(row.drift, span):
            weight = kernel.algebra(row.weight, span).product()
            found = changes(kernel, lambda member: _least(weight, span, member)[0] < 0)  # noqa: B023
        else:
            point = span.lower + (span.upper - span.lower) * number(_SHARES[0])
            found = sign_changes(kernel, limit(kernel, row.drift, span, point))
        if found:
            return found
    jumps = [value for evidence, value in _measured(kernel, shape) if "step" in evidence]
    return next(filter(None, (sign_changes(kernel, value) for value in jumps)), [])


def propose_boundaries(kernel: Kernel, shape: Shape) -> Iterator[Boundary]:
    """Where a quantity that could show a flaw is 0, if that makes one parameter a function of the others."""
    seen = set()
    for _, value in _measured(kernel, shape) if len(kernel.ranges) > 1 else ():
        for factor, _ in [] if side_of_infinity(value) else kernel.algebra(value, UNIT).factors()[1]:
            lines = [(x.name, substitute(factor, {symbol(x.name): P}, build)) for x in reversed(kernel.ranges)]
            for name, line in [
                pair for pair in lines if "p" not in derivative(pair[1]).symbols and "p" in pair[1].symbols
            ]:
                zero = kernel.algebra(-substitute(line, {P: ZERO}, build) / derivative(line), UNIT).product()
                if zero.symbols and factor not in seen and kernel.known_sign(derivative(line)):
                    seen.add(factor)
                    yield Boundary(name, zero)


def sign_changes(kernel: Kernel, term: Term) -> list[tuple[str, fmpq]]:
    """Of a function of the parameters, or of any of its factors."""
    factors = [factor for factor, _ in kernel.algebra(term, UNIT).factors()[1] if factor.symbols]
    return [cut for each in factors for cut in changes(kernel, lambda x: side(evaluate(each, known(x))) or None)]  # noqa: B023


def _at(by: str, piece: int, point: Term) -> dict[str, Any]:
    return {"by": by, "piece": piece, "p": text(point)}


def _measured(kernel: Kernel, shape: Shape) -> Iterator[tuple[Any, Term]]:
    for evidence in _candidates(kernel, shape):
        with suppress(Unproved):
            yield evidence, measure(kernel, shape, evidence)


def _candidates(kernel: Kernel, shape: Shape) -> Iterator[Any]:
    for piece, (span, row) in enumerate(zip(shape.spans, shape.pieces, strict=True)):
        points = [*(span.lower + (span.upper - span.lower) * number(share) for share in _SHARES), *span]
        if kernel.is_zero(row.drift, span):
            weight = kernel.algebra(row.weight, span).product()
            yield from (_at("weight", piece, x) for x in dict.fromkeys([*_weakest(kernel, weight, span), *points]))
        else:
            yield from (_at("drift", piece, x) for x in points)
    yield from ({"by": by, "step": step} for step in range(2 * len(shape.pieces)) for by in ("balance", "rise", "fall"))


def _weakest(kernel: Kernel, weight: Term, span: Span) -> Iterator[Term]:
    """Where the weight is least at the ends of the ranges, since that is where it is nearest to not being negative."""
    ends = [{name: end} for name, x in zip(usual(kernel), kernel.ranges, strict=True) for end in (x.lower, x.upper)]
    for end in [*(each for each in ends if None not in each.values()), {}]:
        place = _least(weight, span, usual(kernel) | end)[1]
        near = rational(place.mid())
        yield recognise(place) or number(rounded(place, 12) if near < 1 / fmpq(2) else 1 - rounded(1 - place, 12))


def _least(weight: Term, span: Span, member: Member) -> tuple[arb, arb]:
    """The least value that is seen, and where."""

    def at(term: Term, x: arb) -> arb:
        return evaluate(term, known(member) | {P: x})

    low, high = (evaluate(end, known(member)) for end in span)
    places = [low + (high - low) * share for share in _GRID]
    values = [at(weight, x) for x in places]
    i = min(range(len(places)), key=lambda i: values[i].mid() if values[i].is_finite() else arb("inf"))
    inside = 0 < i < len(places) - 1 and root(lambda x: at(derivative(weight), x), places[i - 1], places[i + 1])
    return (at(weight, inside), inside) if isinstance(inside, arb) else (values[i], places[i])
