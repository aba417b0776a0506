"""The worst-case ratios B·C of the majority learners. `docs/ratios.md` derives each formula used here.

B is the most that the rule charges an expert for a unit of absolute error. C is the most absolute error that a learner
makes for a unit of the experts' mean loss. Most learners' C comes from the *envelope* v(s): the least mean loss of
reports whose mean absolute error is s.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

from ...symbolic.printer import text
from ...symbolic.terms import HALF, INFINITY, ONE, ZERO, Term
from .algebra import Unproved
from .bounds import Bounds, TopAndBottom, certified_supremum, either, envelope, larger, row_of, smaller
from .branches import difference
from .gaps import offset_free
from .kernel import Kernel
from .shape import Row, Shape


class Link(NamedTuple):
    """A link is link-rwm's prediction clip(intercept + slope·b), and `factor` is its C."""

    factor: Bounds
    intercept: Term
    slope: Term


class Ratios:
    """The ratios of a bounded shape that is proper in the belief, as a rule composed with its best response is.

    Losses are offset-free here, and `largest` is their maximum. `views[r]` is the shape with outcome r renamed to 0, so
    one argument serves both outcomes. In a view, a report's absolute error is the report itself.
    """

    def __init__(self, kernel: Kernel, shape: Shape, is_symmetric: bool) -> None:
        self.kernel, self.shape, self.is_symmetric = kernel, offset_free(shape), is_symmetric
        pieces, points = (tuple(map(Row.mirrored, rows)) for rows in (self.shape.pieces, self.shape.points))
        self.views = self.shape, Shape(shape.cuts, pieces, points)
        self.largest = larger(kernel, self.shape.points[-1].loss0, self.shape.points[0].loss1)
        self.envelope = cache(self._envelope)
        self.factor: Callable[[str], Bounds] = cache(lambda learner: _FACTORS[learner](self))

    @cached_property
    def slope(self) -> Bounds:
        """B: the most that the rule charges for a unit of absolute loss."""
        return self._worst("B", lambda row: (row.loss0, row.belief))

    def scaled(self, losses: Bounds) -> Bounds:
        """Return a quantity of loss at the scale max ℓ = 1."""
        return losses.over(self.kernel, Bounds.exactly(self.largest))

    def scaled_factor(self, learner: str) -> Bounds:
        """Return the learner's C at the scale max ℓ = 1."""
        return self.factor(learner).times(self.kernel, Bounds.exactly(self.largest))

    def ratio(self, learner: str) -> Bounds:
        """Return the learner's worst-case ratio B·C, which does not depend on the scale."""
        factor = self.factor(learner)
        # B is positive, since the rule is not constant, and so need not be derived if C is infinite.
        return factor if factor.lower is INFINITY else self.slope.times(self.kernel, factor)

    def _wm(self) -> Bounds:
        """Return 1/v(1/2). WM errs by 1, and only when the experts' mean error is at least 1/2."""
        return self.lowest(HALF).reciprocal(self.kernel)

    def _rwm(self) -> Bounds:
        """Return sup s/v(s). RWM's error is the experts' mean error, so one report alone is the worst case."""
        return self._worst("rwm", lambda row: (row.report, row.loss0))

    def _pooled_wm(self) -> Bounds:
        """Return 1 over the highest Bayes risk."""
        return self.kernel.establish("peak", "peak", self._peak, self).reciprocal(self.kernel)

    def _pooled_rwm(self) -> Bounds:
        """Return 1 over twice the Bayes risk at 1/2."""
        return Bounds.exactly(2 * self.shape.at(self.kernel, HALF).bayes_risk).reciprocal(self.kernel)

    def lowest(self, s: Term) -> Bounds:
        """Return the smaller of the two envelopes at a mean error of s. It is 0 if a report beyond s loses nothing."""
        if max(self.kernel.sign(x - s) for x in (self.views[0].points[0].report, self.views[1].points[-1].report)) >= 0:
            return Bounds.exactly(ZERO)
        return either(self.kernel, smaller, self.envelope(0, s)[0], self.envelope(1, s)[0])

    def theta_terms(self, theta: Term) -> tuple[Bounds, Bounds]:
        """Return θ/v(θ) and 1/v(1 − θ), the larger of which is theta-rwm's C at this θ.

        The first is for a prediction that is not rounded, and falls as θ rises. The second is for one that is rounded
        the wrong way, and rises.
        """
        self.kernel.require(HALF - theta)
        self.kernel.require(theta)
        rounded = self.lowest(1 - theta).reciprocal(self.kernel)
        if not self.kernel.sign(theta):
            return self.factor("rwm"), rounded
        return Bounds.exactly(theta).over(self.kernel, self.lowest(theta)), rounded

    @cached_property
    def best_theta(self) -> tuple[Bounds, Bounds | None]:
        """The least C over all θ, and the θ that gives it, which is None if every C is infinite.

        One term falls and the other rises, so at any θ the least C lies between the two.
        """

        def check(evidence: Any) -> tuple[Bounds, Bounds | None]:
            kernel, theta = self.kernel, self.kernel.constant(evidence["theta"])
            unrounded, rounded = self.theta_terms(theta)
            lower = smaller(kernel, rounded.lower, unrounded.lower)
            least = Bounds.between(kernel, lower, larger(kernel, rounded.upper, unrounded.upper))
            if least.lower is INFINITY:
                return least, None
            if least.lower is least.upper:
                return least, Bounds.exactly(theta)
            # v(s)/s never falls, since v is convex. So with s = 1 − θ here, and s* at the best θ, s* lies between s and
            # s·v(s*)/v(s), which is s·rounded/least. `rest` holds both, since the bounds on those two overlap.
            rest = Bounds.exactly(1 - theta).times(kernel, rounded).over(kernel, least)
            return least, Bounds.between(kernel, difference(ONE, rest.upper), 1 - rest.lower)

        return self.kernel.establish("theta", "theta", check, self)

    def threshold(self) -> Bounds | None:
        """Return the best θ, or None if every C is infinite. There is a best one only if some C is finite."""
        least, theta = self.best_theta
        if theta is not None and least.upper is INFINITY:
            raise Unproved("some θ gives a finite C")
        return theta

    @cached_property
    def link(self) -> Link:
        """The best link. Lines under the two views with the same slope, at b and at 1 − b, add up to a constant.

        That constant is 1/C, and C times the first line is the prediction.
        """

        def check(evidence: Any) -> Link:
            kernel, mean = self.kernel, self.kernel.constant(evidence["mean"])
            zero, slope = envelope(kernel, self.views[0], mean, evidence["envelopes"][0])
            one, opposite = zero, slope
            if not (self.is_symmetric and mean is HALF and evidence["envelopes"][0] == evidence["envelopes"][1]):
                one, opposite = envelope(kernel, self.views[1], 1 - mean, evidence["envelopes"][1])
            if not kernel.is_zero(slope - opposite):
                raise Unproved("the two supporting lines have opposite slopes")
            factor = zero.plus(one).reciprocal(kernel)
            if factor.upper is INFINITY:
                return Link(factor, ZERO, ONE)
            return Link(factor, factor.upper * (zero.lower - slope * mean), factor.upper * slope)

        return self.kernel.establish("link", "link", check, self)

    def _envelope(self, outcome: int, s: Term) -> tuple[Bounds, Term]:
        """Return bounds on one outcome's v(s), and the slope of a line that supports it there."""
        if outcome and self.is_symmetric:
            return self.envelope(0, s)
        view, name = self.views[outcome], f"envelope {outcome} at {text(s)}"
        return self.kernel.establish(name, "envelope", lambda found: envelope(self.kernel, view, s, found), view, s)

    def _worst(self, name: str, quotient: TopAndBottom) -> Bounds:
        """Return the supremum of a quotient over both outcomes."""
        found = [
            certified_supremum(self.kernel, f"{name} {outcome}", view, quotient)
            for outcome, view in enumerate(self.views[: 1 if self.is_symmetric else 2])
        ]
        return either(self.kernel, larger, found[0], found[-1])

    def _peak(self, evidence: Any) -> Bounds:
        """Return bounds on the highest Bayes risk.

        One belief's risk bounds it below. A mixture of two reports that loses alike under both outcomes bounds it
        above, since no belief expects more from its best report than from that mixture.
        """
        left, right = (row_of(self.kernel, self.shape, site) for site in evidence["chord"])
        self.kernel.require(short := left.loss1 - left.loss0)
        self.kernel.require(excess := right.loss0 - right.loss1)
        mixed = left.loss0
        if self.kernel.sign(short + excess):
            mixed += self.kernel.divide((right.loss0 - left.loss0) * short, short + excess)
        attained = mixed if self.kernel.is_zero(mixed - left.bayes_risk) else left.bayes_risk
        return Bounds.rounded(self.kernel, attained, mixed)


# Each learner's C: the most that it loses for a unit of the experts' mean loss.
_FACTORS: dict[str, Callable[[Ratios], Bounds]] = {
    "wm": Ratios._wm,
    "rwm": Ratios._rwm,
    "theta-rwm": lambda ratios: ratios.best_theta[0],
    "link-rwm": lambda ratios: ratios.link.factor,
    "pooled-wm": Ratios._pooled_wm,
    "pooled-rwm": Ratios._pooled_rwm,
}
LEARNERS = tuple(_FACTORS)
