"""Everything that can be claimed of one rule, each fact derived from evidence that the kernel has checked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from typing import Any

from flint import fmpq

from ...common.errors import Undecided
from ...symbolic.functions import negative
from ...symbolic.parameters import Parameter
from ...symbolic.rule import Rule
from ...symbolic.terms import HALF, ONE, ZERO, P, Term, number, substitute, subterms, symbol
from . import gaps, response
from .algebra import Unproved, proves
from .bounds import Bounds, either, everywhere, larger
from .branches import difference, signed
from .enclosure import precision
from .kernel import BUDGET, UNIT, Advisor, Kernel
from .ratios import LEARNERS, Ratios, certified_supremum
from .shape import (
    IMPROPER,
    STRICTLY_PROPER,
    Row,
    Shape,
    lie_pays,
    prove_proper,
    read_cuts,
    risk,
    row_at,
    shape_of,
    steps,
)

Case = tuple[Parameter, ...]  # each parameter has a single value or an open interval
GAPS = ("gamma", "mu", "c", "d")

# Each way of gaming a rule, as a quantity that is then never negative.
STYLES: dict[str, Callable[[Row], Term]] = {
    "lean high": lambda row: row.report - row.belief,
    "lean low": lambda row: row.belief - row.report,
    "extremise": lambda row: (row.report - row.belief) * (row.belief - HALF),
    "hedge": lambda row: (row.belief - row.report) * (row.belief - HALF),
}


def cases(rule: Rule, splits: Mapping[str, Sequence[fmpq]]) -> Iterator[Case]:
    """Cases that together cover every member of a family."""
    return product(*[each.split(splits.get(each.name, ())) for each in rule.parameters])


def _scaled(budget: int, formula: Term) -> int:
    """A long formula has more pieces to go through, and a large shape makes each incomplete beta function slow."""
    parts = subterms(formula)
    shapes = [x for part in parts if part.op.startswith("betainc") for shape in part.args[:2] for x in subterms(shape)]
    largest = max((abs(x.value) for x in shapes if x.op == "num"), default=0)
    return budget * (1 + len(parts) // 120) // min(1 + int(largest) // 60, 40)


class Facts:
    """Ask for facts only inside `with facts.working():`. A fact that is not established raises `Undecided`."""

    def __init__(self, rule: Rule, case: Case, advisor: Advisor, budget: int = BUDGET) -> None:
        self.case = case
        self.values = {symbol(each.name): number(each.value) for each in case if each.value is not None}
        formula = substitute(rule.term, self.values)
        self.loss = negative(formula) if rule.kind == "score" else formula
        ranges = [each for each in case if each.value is None]
        self.budget = _scaled(budget, formula)
        longest = max((part.value.height_bits() for part in subterms(formula) if part.op == "num"), default=0)
        self.kernel = Kernel(advisor, ranges, bits=192 + min(2 * longest, 7000) // 64 * 64)
        self.verdict: str | None = None

    @contextmanager
    def working(self) -> Iterator[None]:
        try:
            with precision(self.kernel.bits):
                self.kernel.steps = self.budget
                yield
        except RecursionError:
            raise Undecided("a formula is nested too deep to follow") from None
        finally:
            if self.kernel.steps <= 0:  # so that a hard rule does not spend it all again on every claim
                self.budget //= 2

    @cached_property
    def shape(self) -> Shape:
        kernel = self.kernel
        return kernel.establish(
            "cuts", "cuts", lambda found: shape_of(kernel, self.loss, read_cuts(kernel, found)), self.loss
        )

    def prove(self) -> str:
        self.verdict = self.verdict or prove_proper(self.kernel, self.shape)
        return self.verdict

    def refute(self, belief: fmpq, report: fmpq) -> tuple[Term, Term]:
        """The expected losses of the lie and of honesty, once the first is proved smaller."""
        if not (0 <= belief <= 1 and 0 <= report <= 1):
            raise Unproved("a witness lies between 0 and 1")
        cuts = self.shape.cuts if proves(lambda: self.shape) else UNIT
        honest, lie = (row_at(self.kernel, self.loss, number(x), cuts) for x in (belief, report))
        if not lie_pays(self.kernel, honest, lie):
            raise Unproved(f"believing {belief}, reporting {report} pays")
        self.verdict = IMPROPER
        return risk(self.kernel, honest.belief, lie), risk(self.kernel, honest.belief, honest)

    @cached_property
    def symmetry(self) -> str:
        return gaps.symmetry(self.kernel, self.shape)

    @cached_property
    def gaps(self) -> gaps.Gaps | None:
        if self.verdict == IMPROPER or not (self.prove() and self.shape.is_bounded):
            return None
        low, middle, high = (self.shape.at(self.kernel, x) for x in (ZERO, HALF, ONE))
        # Right reports beat wrong ones if the rule is strictly proper, even where that sign is hard to prove directly.
        if self.verdict == STRICTLY_PROPER or self.kernel.sign(high.loss0 - low.loss0 + low.loss1 - high.loss1):
            return gaps.gaps(self.kernel, low, middle, high)
        return None

    @cached_property
    def paper_bound(self) -> response.SourcedBound | None:
        if self.verdict == IMPROPER:
            return response.selfish_bound(self.kernel, self.shape, self.responses)
        if self.gaps is None or self.verdict != STRICTLY_PROPER:
            return None
        if self.symmetry != gaps.ASYMMETRIC:
            lemma = "Lemma 20" if self.symmetry == gaps.SYMMETRIC else "Lemma 23"
            return response.SourcedBound(lemma, gaps.gap_bound(self.kernel, self.gaps.mu))
        value = gaps.asymmetry_bound(self.kernel, self.gaps.c, self.gaps.d)
        return response.SourcedBound("Lemma 25", value) if value else None

    def mixability(self) -> Bounds | None:
        """κ* = inf 1/(p(1 − p)w), and 0 if the loss jumps."""
        kernel, shape = self.kernel, self.shape
        if self.verdict == IMPROPER or not self.prove():
            return None
        for before, after in steps(kernel, shape):
            pair = (before.loss1, after.loss1) if before.belief is ONE else (after.loss0, before.loss0)
            if signed(kernel, difference(*pair), UNIT):
                return Bounds.exactly(ZERO)
        curvatures = [
            row._replace(loss0=kernel.compact(P * (1 - P) * row.weight, span))
            for span, row in zip(shape.spans, shape.pieces, strict=True)
        ]
        curve = Shape(shape.cuts, tuple(curvatures), tuple(row._replace(loss0=ZERO) for row in shape.points))
        return certified_supremum(kernel, "curvature", curve, lambda row: (row.loss0, ONE)).reciprocal(kernel)

    @cached_property
    def selfish(self) -> tuple[Shape, str]:
        """What selfish experts report and lose at each belief, and the properness of that loss."""
        if self.verdict != IMPROPER:
            return self.shape, self.prove()
        kernel, shape = self.kernel, self.shape
        return kernel.establish("response", "response", lambda found: response.composed(kernel, shape, found), shape)

    @cached_property
    def responses(self) -> Shape:
        return self.selfish[0] if proves(lambda: self.selfish) else response.revealed(self.kernel, self.shape)

    def response_to(self, belief: fmpq) -> Bounds:
        def check(found: Any) -> Bounds:
            return response.enclosed(self.kernel, self.shape, number(belief), found)

        return self.kernel.establish(f"response to {belief}", "best report", check, self.shape, number(belief))

    def gamed_by(self, style: str) -> str:
        if self.verdict != IMPROPER:
            raise Unproved("the rule is improper")
        shape = self._every_belief
        everywhere(self.kernel, shape, STYLES[style], ["1/2"])
        for row, end in ((shape.points[0], ZERO), (shape.points[-1], ONE)):  # beliefs beyond these report as they do
            self.kernel.require(STYLES[style](row._replace(belief=end + (row.belief - end) / 3)))
        return style

    def worst_shift(self) -> Bounds | None:
        """sup |ρ(b) − b|."""
        if self.verdict != IMPROPER:
            return None
        high, low = (
            certified_supremum(self.kernel, style, self._every_belief, lambda row: (STYLES[style](row), ONE))  # noqa: B023
            for style in ("lean high", "lean low")
        )
        return either(self.kernel, larger, high, low)

    @cached_property
    def _every_belief(self) -> Shape:
        self.kernel.require(self.responses.points[0].belief)
        self.kernel.require(1 - self.responses.points[-1].belief)
        return self.responses

    @cached_property
    def ratios(self) -> Ratios | None:
        if not self.shape.is_bounded or not (shape := self.selfish[0]).is_bounded:
            return None
        is_symmetric = self.verdict != IMPROPER and proves(lambda: self.symmetry == gaps.SYMMETRIC)
        ratios = Ratios(self.kernel, shape, is_symmetric)
        return ratios if self.kernel.sign(ratios.largest) else None

    def bounds(self, name: str) -> Bounds | None:
        """A constant by name, or None where it does not apply. B, C and v are at the scale max ℓ = 1."""
        if name in GAPS:
            if self.gaps is None or (name == "gamma" and self.symmetry != gaps.SYMMETRIC):
                return None
            return Bounds.exactly(getattr(self.gaps, "mu" if name == "gamma" else name))
        if self.kernel.ranges:
            raise Unproved(f"{name} for a whole family")
        if name in ("mixability", "worst_shift"):
            return self.mixability() if name == "mixability" else self.worst_shift()
        if name == "paper_lower_bound":
            return self.paper_bound and Bounds.exactly(self.paper_bound.value)
        if (ratios := self.ratios) is None:
            return None
        if name in LEARNERS:
            return ratios.ratio(name)
        if name == "theta":
            return ratios.best_theta[1]
        if name.removeprefix("C ") in LEARNERS:
            return ratios.factor(name[2:]).times(Bounds.exactly(ratios.largest))
        unscaled = ratios.slope if name == "B" else ratios.envelope({"v0": 0, "v1": 1}[name], HALF)[0]
        return unscaled.times(Bounds.exactly(1 / ratios.largest))
