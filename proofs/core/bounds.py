"""Two-sided bounds on real numbers, and the checks that give them for suprema and convex envelopes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...symbolic.terms import INFINITY, ZERO, Term, mul, node, number
from .algebra import Unproved
from .branches import difference, limit, signed
from .enclosure import rational
from .kernel import UNIT, Kernel
from .shape import Row, Shape

Site = Any  # {"cut": i} for the value at a cut, or {"piece": i, "p": "1/3"} for a point in a piece's closure
Quotient = Callable[[Row], tuple[Term, Term]]


class Bounds(NamedTuple):
    """lower ≤ x ≤ upper for some x in [0, ∞]. If they are one term, that term is x."""

    lower: Term
    upper: Term

    @classmethod
    def exactly(cls, value: Term) -> "Bounds":
        return cls(value, value)

    def times(self, other: "Bounds") -> "Bounds":
        """The product of two positive numbers."""
        return Bounds(*[INFINITY if INFINITY in pair else pair[0] * pair[1] for pair in zip(self, other, strict=True)])

    def loosened(self, kernel: Kernel) -> "Bounds":
        """Rational bounds, unless these are exact. They are far cheaper to compare and combine."""
        if self.lower is self.upper:
            return self
        low, high = kernel.hull(self.lower)[0], kernel.hull(self.upper)[1]
        return Bounds(
            *[x if x.op == "num" else number(rational(end)) for x, end in zip(self, (low, high), strict=True)]
        )

    def reciprocal(self, kernel: Kernel) -> "Bounds":
        flipped = [ZERO if x is INFINITY else 1 / x if kernel.sign(x) > 0 else INFINITY for x in reversed(self)]
        return Bounds(*flipped)


def larger(kernel: Kernel, a: Term, b: Term) -> Term:
    if kernel.ranges and INFINITY not in (a, b) and kernel.known_sign(a - b) is None:
        if kernel.known_sign(b) == 1:  # a positive factor that both share can stand outside
            factors = kernel.algebra(a / b, UNIT).factors()[1]
            shared = b * mul(*[factor**count for factor, count in factors if count < 0])
            if kernel.known_sign(shared) == 1:
                return shared * node("Max", *[kernel.algebra(x / shared, UNIT).product() for x in (a, b)])
        return node("Max", a, b)
    return a if signed(kernel, difference(a, b), UNIT) >= 0 else b


def smaller(kernel: Kernel, a: Term, b: Term) -> Term:
    return -larger(kernel, -a, -b)


def either(kernel: Kernel, pick: Callable[[Kernel, Term, Term], Term], a: Bounds, b: Bounds) -> Bounds:
    """Bounds on the larger or the smaller of two numbers."""
    return Bounds(pick(kernel, a.lower, b.lower), pick(kernel, a.upper, b.upper))


def row_of(kernel: Kernel, shape: Shape, site: Site) -> Row:
    if "cut" in site:
        return shape.points[int(site["cut"])]
    return shape.near(kernel, site["piece"], kernel.constant(site["p"]))


def everywhere(kernel: Kernel, shape: Shape, margin: Callable[[Row], Term], tight: Sequence[str]) -> None:
    """Prove margin ≥ 0 on every piece and at every cut."""
    points = list(map(kernel.constant, tight))
    for row in shape.points:
        kernel.require(margin(row))
    for span, row in zip(shape.spans, shape.pieces, strict=True):
        kernel.require(margin(row), span, points)


def supremum(kernel: Kernel, shape: Shape, quotient: Quotient, evidence: Any) -> Bounds:
    """The supremum of top/bottom, where both are at least 0: one site bounds it below, and an inequality above."""
    site = evidence["site"]
    if "cut" in site:
        span, point, (top, bottom) = UNIT, ZERO, quotient(shape.points[site["cut"]])
    else:
        span, (top, bottom) = shape.spans[site["piece"]], quotient(shape.pieces[site["piece"]])
        point = span.snap(kernel, kernel.constant(site["p"]))
    if kernel.is_zero(bottom, span):
        if kernel.sign(top, span) <= 0:
            raise Unproved("the quotient is 0/0 at its site")
        return Bounds.exactly(INFINITY)
    if (reached := limit(kernel, top / bottom, span, point)) is INFINITY:
        return Bounds.exactly(INFINITY)
    ceiling = reached if evidence["ceiling"] is None else kernel.constant(evidence["ceiling"])

    def margin(row: Row) -> Term:
        top, bottom = quotient(row)
        return ceiling * bottom - top

    everywhere(kernel, shape, margin, evidence["tight"])
    return Bounds(reached, ceiling).loosened(kernel)


def envelope(kernel: Kernel, shape: Shape, x: Term, evidence: Any) -> tuple[Bounds, Term]:
    """The lower convex envelope of loss0 against the report, at x, and the slope of a line that supports it there.

    A chord between two sites bounds it above, and a line under the whole curve bounds it below.
    """
    left, right = (row_of(kernel, shape, site) for site in evidence["chord"])
    kernel.require(x - left.report)
    kernel.require(right.report - x)
    chord = left.loss0
    if kernel.sign(width := right.report - left.report):
        chord += (right.loss0 - left.loss0) * (x - left.report) / width
    slope = kernel.constant(evidence["slope"])
    floor = chord if evidence["floor"] is None else kernel.constant(evidence["floor"])
    if kernel.is_zero(floor) and slope is ZERO:  # no offset-free loss is negative
        return Bounds(ZERO, ZERO if floor is chord else chord), ZERO
    everywhere(kernel, shape, lambda row: row.loss0 - floor - slope * (row.report - x), evidence["tight"])
    return Bounds(floor, chord).loosened(kernel), slope
