"""The audit of a rule with two outcomes: its gaps and ratios, how it is gamed, and what is at stake."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ...common.errors import InputError, Undecided, Withdrawn
from ...symbolic.calling.findings import Chances
from ...symbolic.legal import RANGE
from ...symbolic.names import names_a_failure
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import node, number
from ..certificates import Draft
from ..core.bounds import Bounds, either, larger
from ..core.branches import Undefined, side_of_infinity
from ..core.constants import DECLARATIONS, Declaration
from ..core.facts import Case, Facts
from ..core.gaps import SYMMETRIC
from ..core.shape import IMPROPER, STRICTLY_PROPER, UNDECIDED, is_continuous, steps
from ..core.transforms import Transform
from ..opinion.claims import SecondOpinion
from ..search.forms import closed_form
from . import regions, stakes
from .base import Audit
from .best_report import best_report
from .constant import Constant, as_fmpq, certify
from .direction import infer_kind
from .family import Family
from .gaming import Gaming, Selfish, derive_gaming
from .kinds import AuditKind
from .learning import Learned
from .pieces import column, loss_columns
from .verdict import Verdict, decide
from .weights import on_pieces
from .witness import Witness

if TYPE_CHECKING:
    import sympy as sp

    from ...symbolic.piecewise import Pieces
    from .decoder import Decoder
T = TypeVar("T")


@dataclass(frozen=True)
class MajorityBound:
    """The constants in a majority learner's guarantee, M ≤ C·(B·(1 + η)·m + ln(n)/η) for η ≤ 1/2.

    M is the learner's loss, and m that of the best of n experts. The rule is shifted so that a certain report that is
    right loses 0, and scaled to a maximum of 1.
    """

    B: Fraction
    C: Fraction | float
    theta: Fraction | None = None
    link: "tuple[sp.Expr, sp.Expr] | None" = None  # the prediction is clip(intercept + slope·b, 0, 1)


class BinaryAudit(Audit, kind=AuditKind.BINARY):
    """The audit of a formula in the report p and the outcome r, which is 0 or 1.

    Most of what it adds to `Audit` is for a single rule, in which every parameter has one value.
    """

    def __init__(self, rule: Rule, tolerance: Fraction | None = None, own_outcome: bool = False) -> None:
        if own_outcome:
            _require_fit_to_fail(rule)
        super().__init__(rule, tolerance, own_outcome)

    def _infer_kind(self, rule: Rule) -> str:
        return infer_kind(rule)

    def _decide(self) -> Verdict:
        try:
            verdict, self._family = decide(self.rule)  # Audits that differ only in their options share these proofs.
        except Undefined as reason:
            if self.rule.reports and self.rule.reports.form == RANGE:
                raise Undefined(f"{reason}. A report outside the legal range counts as the nearest legal one") from None
            raise
        return verdict

    def _derive(self, constant: Declaration) -> Constant | None:
        if self.rule.reports or (constant.needs_properness and not self.is_proper):
            return None
        if not self.rule.is_family:
            with (facts := self.facts()).working():
                if (bounds := constant.bounds(facts)) is None:
                    return None
                return certify(facts, bounds, constant.caption, constant.source_for(facts), constant.method)
        if not self.is_proper:
            raise Undecided("its value for a family that is not proper. Give each parameter one value")
        formula = self._family.formula(constant)
        return Constant(constant.caption, formula, None, constant.source, constant.method) if formula else None

    def _derive_transform(self, transform: Transform) -> Constant | None:
        from .transforms import certified

        return certified(self._family, transform) if self.is_proper and not self.rule.reports else None

    def _draft(self) -> Draft:
        from .binary_draft import draft_of

        return draft_of(self)

    def _stated_response(self) -> object:
        return self._family.response

    def _proved_best(self, belief: Chances) -> Learned | None:
        with suppress(Undecided, InputError):
            return best_report(self.facts(), as_fmpq(belief[1]))
        return None

    def _derived_decoder(self) -> "Decoder | None":
        from .decoder import of_binary_rule

        return None if self.facts().listed else of_binary_rule(self.facts())

    @property
    def constant_names(self) -> Sequence[str]:
        return list(DECLARATIONS)

    def family(self) -> Family:
        """Return the cases in which the rule was proved, where more can be proved of it."""
        return self._family

    def facts(self) -> Facts:
        """Return the core's view of a single rule."""
        if self.rule.is_family:
            ranged = next(each.name for each in self.rule.parameters if each.is_range)
            raise InputError(f"{self.rule.label} is a whole family, and this needs one value of {ranged}")
        return self._family.facts(self.rule.parameters)

    @cached_property
    def members(self) -> regions.Members | None:
        if not self.rule.is_family:
            return None
        if self.is_proper or self.rule.reports:
            return regions.Members({self.rule.parameters: self.properness if self.is_proper else UNDECIDED})
        found = regions.solve(self._family)
        if self.witness:
            return found
        return replace(found, verdicts={case: UNDECIDED if x == IMPROPER else x for case, x in found.verdicts.items()})

    @cached_property
    def lies(self) -> dict[Case, Witness[Any]]:
        return dict(regions.lies(self._family, self.members)) if self.members else {}

    @cached_property
    def symmetry(self) -> str | None:
        """The rule's symmetry: "symmetric", "semi-symmetric" or "asymmetric".

        It is None if it is undecided, or if it varies over a family.
        """
        if self.rule.reports:
            return None
        with suppress(Undecided, Undefined):
            found = {kind for _, kind in self._family.over_cases("symmetry", lambda facts: facts.symmetry)}
            if found == {SYMMETRIC}:
                self._opinion.on_symmetry()
            return found.pop() if len(found) == 1 else None
        return None

    @property
    def largest_gain(self) -> Constant | None:
        """The most that any lie gains in expectation, or None unless the rule is improper. May raise `Undecided`."""
        return self._stake("largest_gain", stakes.largest_gain) if self.witness else None

    @property
    def range(self) -> Constant:
        """The highest value that a legal report can earn, less the lowest."""
        return self._stake("range", stakes.value_range)

    def _passes_on_its_values(self) -> bool | None:
        if not ((passes := super()._passes_on_its_values()) and self.own_outcome):
            return passes
        try:
            return self.sandbagging is None
        except Undecided:
            return None

    @property
    def sandbagging(self) -> stakes.Sandbagging | None:
        """When it pays to fail on purpose, and the cure. None if it never does. May raise `Undecided`."""

        def derive(facts: Facts) -> stakes.Sandbagging | None:
            found = stakes.own_outcome(facts)
            self._opinion.on_sandbagging(found.to_json() if found else None)
            return found

        return self._stake("sandbagging", derive)

    @cached_property
    def standings(self) -> stakes.Standings | None:
        """For a list of reports or decisions, the beliefs on which each is best. None for any other rule."""
        reports = self.rule.reports
        if reports is None or reports.form == RANGE or self.obligation:
            return None
        found = stakes.standings(self.facts(), reports)
        self._opinion.on_best_reports([row.to_json() for row in found.best])
        return found

    @cached_property
    def gaming(self) -> Gaming | None:
        """How forecasters game a single improper rule, and how to repair it. None for any other rule."""
        if not self.witness or self.rule.is_family or self.rule.reports:
            return None
        found = derive_gaming(self.facts(), str(self.rule.kind), self.witness.belief)
        try:
            self._opinion.on_response()
            if found.repair:
                SecondOpinion(found.repair, is_proper=True).on_properness(found.repair_properness == STRICTLY_PROPER)
        except Withdrawn:
            return Gaming()
        return found

    @cached_property
    def losses(self) -> "tuple[Pieces, Pieces]":
        """The loss under each outcome, in the pieces that were proved. A score is negated."""
        with self.facts().working():
            return loss_columns(self.facts().shape)

    @cached_property
    def bounded(self) -> bool:
        """Whether the loss is bounded. An improper loss need not be monotone, so its limits at the cuts count too."""
        with self.facts().working():
            shape = self.facts().shape
            if self.is_proper or not shape.is_bounded:
                return shape.is_bounded
            limits = [loss for pair in steps(self.facts().kernel, shape) for row in pair for loss in row]
            return not any(map(side_of_infinity, limits))

    @cached_property
    def continuous(self) -> bool:
        """Whether the loss has no jump, at 0 and 1 included."""
        with self.facts().working():
            return is_continuous(self.facts().kernel, self.facts().shape)

    @cached_property
    def selfish(self) -> Selfish:
        """The best response and its losses. Raises `Undecided` if it has no closed form."""
        try:
            with self.facts().working():
                shape = self.facts().selfish[0]
        except Undecided:
            raise Undecided(f"no closed form was proved for the best response to {self.rule.label}") from None
        return Selfish(column(shape, lambda row: row.report), loss_columns(shape))

    @cached_property
    def weight(self) -> "tuple[sp.Expr, ...]":
        """Schervish's weight function ℓ₀′ − ℓ₁′, on each piece."""
        from ...symbolic.bridge import to_sympy

        return tuple(to_sympy(term) for _, term in on_pieces(self._family, "weight"))

    @property
    def normalised(self) -> Rule | None:
        """Proposition 14's normalised score, which runs from 0 to 1. Only bounded proper rules have one."""
        with (facts := self.facts()).working():
            if not (self.is_proper and facts.gaps):
                return None
            worst, scale = (closed_form(facts.kernel, x) for x in facts.gaps[:2])
        score = node("add", worst, node("mul", number(-1), facts.loss))
        return Rule(text(node("mul", 1 / scale, score)), "score")

    def majority(self, learner: str, theta: Fraction | None = None) -> MajorityBound:
        """Return the constants in a majority learner's guarantee.

        Under an improper rule they concern selfish experts. `theta` is theta-rwm's threshold, and by default is a
        simple fraction near the best one.
        """
        slope, factor = self.constant("B"), None if learner == "theta-rwm" else self.constant(f"C {learner}")
        if slope is None:
            raise InputError(
                f"{learner} needs a bounded rule that allows every report, and whose best reports do not all lose the "
                f"same. {self.rule.title} is not one, as it was given"
            )
        link = None
        if learner == "theta-rwm" and theta is None:
            best = self.constant("theta")
            theta = Fraction(best.lower).limit_denominator(10**4) if best else Fraction(1, 2)
        with (facts := self.facts()).working():
            ratios = facts.ratios
            if ratios and learner == "link-rwm":
                from ...symbolic.bridge import to_sympy

                intercept, rise = (to_sympy(closed_form(facts.kernel, x)) for x in ratios.link[1:])
                link = intercept, rise
            if ratios and learner == "theta-rwm" and theta is not None:
                worse = either(facts.kernel, larger, *ratios.theta_terms(number(theta.numerator, theta.denominator)))
                factor = certify(facts, worse.times(facts.kernel, Bounds.exactly(ratios.largest)), "C")
        return MajorityBound(Fraction(slope.upper), factor.upper if factor else math.inf, theta, link)

    def _stake(self, name: str, derive: Callable[[Facts], T]) -> T:
        """Derive a result of `stakes` once, and have the second opinion try it."""
        facts = self.facts()
        return self._remembered(name, lambda: self._seconded(name, derive(facts)))


def _require_fit_to_fail(rule: Rule) -> None:
    """Refuse a rule of which the test for failing on purpose would say something false."""
    if rule.is_family:
        raise InputError("to test for failing on purpose, give each parameter one value")
    if rule.source and names_a_failure(outcome := rule.source.outcome):
        raise InputError(
            f"--own-outcome takes an outcome of 1 to be a right answer, and {outcome} seems to mark a wrong one. "
            "Write an adapter that takes the confidence of being right"
        )
    if rule.calls and (text := rule.calls.best_when_wrong) is not None:
        raise InputError(
            f"the code also takes {text!r}, which beats every legal report after a wrong answer. To test for failing "
            "on purpose, make it legal, or give it a worse value"
        )
