"""A choice among finitely many reports. Each one's expected loss is a line in the belief, so evaluation decides all."""

from collections.abc import Sequence
from functools import cmp_to_key, reduce
from itertools import pairwise, permutations
from typing import NamedTuple

from ...common.errors import InputError
from ...symbolic.terms import INFINITY, ONE, ZERO, P, Term
from .algebra import Unproved
from .branches import difference, signed
from .kernel import UNIT, Kernel, Span
from .shape import PROPER, STRICTLY_PROPER, Row, Shape, risk


def lower_envelope(kernel: Kernel, rows: Sequence[Row]) -> Shape:
    """A best row on each belief."""
    lines = [row for row in rows if INFINITY not in row]  # the others can be best only on a certain belief
    if not lines or any(-INFINITY in row for row in rows):
        raise InputError("some legal report must have finite values, and none may be infinitely good")

    def steepest_first(a: Row, b: Row) -> int:
        return kernel.sign(_slope(b) - _slope(a)) or kernel.sign(a.loss0 - b.loss0)

    best: list[Row] = []  # each holds from its `belief` on
    for row in sorted(lines, key=cmp_to_key(steepest_first)):
        if best and not kernel.sign(_slope(best[-1]) - _slope(row)):
            continue
        while best and kernel.sign(_crossing(best[-1], row) - best[-1].belief) <= 0:
            best.pop()
        if kernel.sign(1 - (start := _crossing(best[-1], row) if best else ZERO)) > 0:
            best.append(row._replace(belief=start))
    first, last = (_best_on(kernel, rows, end) for end in UNIT)
    points = (first, *best[1:], last)
    return Shape(tuple(row.belief for row in points), tuple(row._replace(belief=P) for row in best), points)


def gains(kernel: Kernel, rows: Sequence[Row], best: Shape) -> list[Term]:
    """What a best report saves over each row, on that row's own belief."""
    return [_excess(kernel, row, best.at(kernel, row.belief)) for row in rows]


def prove_proper(kernel: Kernel, rows: Sequence[Row], best: Shape) -> str:
    """For rows in rising order. The least expected loss is concave, so if any two tie then two neighbours do."""
    if any(signed(kernel, gain, UNIT) for gain in gains(kernel, rows, best)):
        raise Unproved("each legal report is best on its own belief")
    pairs = (pair for neighbours in pairwise(rows) for pair in permutations(neighbours))
    is_strict = all(signed(kernel, _excess(kernel, lie, honest), UNIT) for honest, lie in pairs)
    return STRICTLY_PROPER if is_strict else PROPER


class Standing(NamedTuple):
    """The beliefs on which a row is best: an interval, or else just one belief or none."""

    beliefs: Span | None
    is_ever_best: bool


def standing(kernel: Kernel, row: Row, best: Shape) -> Standing:
    if INFINITY in row:
        corners = [best.points[0], best.points[-1]]
    else:
        # A line comes nearest to the envelope where the envelope's slope falls to the line's own.
        low, high = 0, len(best.pieces)
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (middle + 1, high) if kernel.sign(_slope(best.pieces[middle]) - _slope(row)) > 0 else (low, middle)
            )
        if low < len(best.pieces) and _is_same(kernel, row, best.pieces[low]):
            return Standing(best.spans[low], True)
        corners = [best.points[low]]
    return Standing(None, any(not signed(kernel, _excess(kernel, row, corner), UNIT) for corner in corners))


def _slope(row: Row) -> Term:
    return row.loss1 - row.loss0


def _crossing(steeper: Row, flatter: Row) -> Term:
    return (flatter.loss0 - steeper.loss0) / (_slope(steeper) - _slope(flatter))


def _is_same(kernel: Kernel, a: Row, b: Row) -> bool:
    return not (kernel.sign(a.loss0 - b.loss0) or kernel.sign(a.loss1 - b.loss1))


def _excess(kernel: Kernel, row: Row, other: Row) -> Term:
    """How much more the first is expected to lose, on the other's belief."""
    return difference(risk(kernel, other.belief, row), risk(kernel, other.belief, other))


def _best_on(kernel: Kernel, rows: Sequence[Row], belief: Term) -> Row:
    def better(best: Row, row: Row) -> Row:
        return row if signed(kernel, _excess(kernel, row, best), UNIT) < 0 else best

    return reduce(better, [row._replace(belief=belief) for row in (rows[::-1] if belief is ONE else rows)])
