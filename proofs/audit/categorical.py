"""The audit of a rule over K outcomes: for one K, or for every K at once."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from flint import fmpq

from ...common.errors import InputError, Undecided
from ...symbolic.categories import TYPICAL_CHANCES, folded
from ...symbolic.parameters import Parameter
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import ZERO, P, Term
from ..categories.core.certificate import FORMAT, SOURCE
from ..categories.core.convexity import OVER_THE_SIMPLEX
from ..categories.core.gain import largest_gain
from ..categories.core.parts import Proved
from ..categories.core.proof import mixability
from ..categories.core.simplex import Point, Simplex, vertex
from ..categories.core.sums import smooth_weight
from ..categories.prover import MOST_MEMBERS, Prover, members_of
from ..categories.search.plans import mixability_evidence
from ..categories.search.witness import SMALL
from ..certificates import Draft
from ..core.bounds import Bounds
from ..core.branches import difference, signed
from ..core.certificate import check_number
from ..core.constants import MIXABILITY, Declaration
from ..core.facts import Case, Facts, case_label
from ..core.kernel import UNIT
from ..core.shape import IMPROPER, PROPER, STRICTLY_PROPER, UNDECIDED
from ..core.workshop import Workshop
from ..search.advisor import Search
from ..search.numerics import ball
from .base import Audit
from .constant import ANY_WIDTH, Constant, as_fmpq, certify, fraction
from .direction import kind_from
from .family import Family, simple_values
from .kinds import AuditKind
from .pieces import loss_columns
from .regions import Members, in_boxes
from .verdict import Verdict
from .witness import Witness

if TYPE_CHECKING:
    from ...symbolic.piecewise import Pieces
    from .decoder import Decoder

_MOST_DENSE = 40  # With more outcomes, the core takes too long over a belief that gives each of them a chance.
_METHOD = "an edge that attains it, and an inequality over the simplex"
_BY_PARTS = "an edge above it, and the rule's parts below"


class CategoricalAudit(Audit, kind=AuditKind.CATEGORICAL):
    """The audit of a formula that indexes p. `Prover` reaches the verdict, and its parts give the constants."""

    def __init__(self, rule: Rule, tolerance: Fraction | None = None, own_outcome: bool = False) -> None:
        if own_outcome:
            raise InputError("--own-outcome is for rules with two outcomes")
        super().__init__(rule, tolerance)

    def _infer_kind(self, rule: Rule) -> str:
        """Compare confident reports of the first and the last outcome, when they are right and when they are wrong."""
        simplex = Simplex(replace(rule, kind="loss"), next(members_of(rule)), Workshop(lambda label: Search()))
        size, penalties = simplex.size or 0, set[int]()
        with suppress(Undecided), simplex.working():
            for doubt in fmpq(1, 100), fmpq(1, 4):
                low, high = (tuple(x * (1 - doubt) + doubt / size for x in vertex(size, y)) for y in (1, size))
                for outcome, right, wrong in (1, low, high), (size, high, low):
                    gap = difference(simplex.loss_at(outcome, wrong), simplex.loss_at(outcome, right))
                    penalties |= {signed(simplex.kernel, gap, UNIT)} - {0}
                if penalties:
                    break
        return kind_from(penalties)

    def _decide(self) -> Verdict:
        self.prover = Prover(self.rule)
        return self.prover.verdict()

    def _derive(self, constant: Declaration) -> Constant | None:
        """Certify a constant. Its formula comes from the case with the most ranges, and must serve all others."""
        if not self.is_proper:
            return None
        simplices = [(self.simplex(case), self._bounds(constant, case)) for case in self.prover.parts]
        (simplex, bounds), *others = sorted(simplices, key=lambda each: -len(each[0].ranges))
        with simplex.working():
            if constant is MIXABILITY:
                found = certify(simplex, bounds, constant.caption, SOURCE, _METHOD)
            elif bounds.lower is ZERO and bounds.upper is not ZERO:
                raise Undecided("a lower bound above 0")
            else:  # A loose lower bound still gives a true regret bound.
                found = certify(simplex, bounds, constant.caption, constant.source, _BY_PARTS, ANY_WIDTH)
            if found.formula is None and simplex.ranges:
                raise Undecided("one formula for every case")
            for other, bounds in others:
                check_number(other, bounds, found.to_json())
        return found

    def _bounds(self, constant: Declaration, case: Case) -> Bounds:
        if constant is MIXABILITY:
            return self._mixability[case][0]
        with (simplex := self.simplex(case)).working():
            return OVER_THE_SIMPLEX[constant.name](simplex, self.prover.plans[case], self.prover.parts[case]).bounds

    def _draft(self) -> Draft:
        claims = {name: each.to_json() for name, each in self.constants().items() if each}
        plans = {case_label(case): plan for case, plan in self.prover.plans.items() if self.is_proper}
        edges = self._mixability if MIXABILITY.name in claims else {}
        gain, layout = {}, dict[str, Any]()
        with suppress(Undecided):
            if found := self.largest_gain:
                gain, layout = {"largest_gain": found.to_json()}, {"gain": self._gain[1]}
        evidence = self.prover.workshop.evidence
        layout |= {"plans": plans, "mixability": {case_label(case): edge for case, (_, edge) in edges.items()}}
        return Draft(FORMAT, claims | gain, evidence, layout)

    def _derived_decoder(self) -> "Decoder | None":
        from .decoder import for_every_size

        return for_every_size([self.simplex(case) for case in self.prover.cases])

    @property
    def constant_names(self) -> Sequence[str]:
        return [MIXABILITY.name, *OVER_THE_SIMPLEX]

    @property
    def largest_gain(self) -> Constant | None:
        """Its upper end is infinite unless the rule is a sum of binary rules, at one K."""
        if not self.witness or self.rule.is_family:
            return None
        return self._remembered("largest_gain", lambda: self._seconded("largest_gain", self._gain[0]))

    @cached_property
    def _gain(self) -> tuple[Constant, dict[str, Any]]:
        """The largest gain, and its evidence."""
        import numpy as np

        from ...symbolic.floats import losses_in_floats
        from ..categories.search.gain import large_lie, sums_of_gains

        lie = cast("Witness[tuple[Fraction, ...]]", self.witness)
        # The table may have more outcomes than the witness, which then gives them no chance.
        padded = [(*point, *[Fraction(0)] * (self.size - len(point))) for point in (lie.belief, lie.report)]
        simplex, belief, report = self._exactly(*padded)
        rows = self.learning
        if rows and self.size > _MOST_DENSE:
            rows = self.learned_on([(*[Fraction(0)] * (self.size - 2), 1 - x, x) for x in TYPICAL_CHANCES])
        known = [(np.array(row.belief), np.array(row.report)) for row in rows]
        with simplex.working():
            if found_lie := large_lie(simplex, losses_in_floats(self.rule), known, (belief, report)):
                belief, report = found_lie
            else:
                simplex, belief, report = self._exactly(lie.belief, lie.report)
            evidence: dict[str, Any] = {"lie": {"belief": list(map(str, belief)), "report": list(map(str, report))}}
            for summed in chain(sums_of_gains(simplex) if self.rule.outcomes else [], [None]):
                with suppress(Undecided):
                    bounds = largest_gain(simplex, evidence | {"sum": summed}, self.rule.outcomes is not None)
                    found = certify(simplex, bounds, "the largest gain from a lie", widest=ANY_WIDTH)
                    return found, evidence | {"sum": summed}
        raise Undecided("the gain of a lie could not be enclosed")

    def _exactly(self, belief: Sequence[Fraction], report: Sequence[Fraction]) -> tuple[Simplex, Point, Point]:
        """Return the core's view of a single rule with as many outcomes as this pair has, and the pair for it."""
        simplex = self.simplex((*self.rule.parameters, Parameter.fixed("K", fmpq(len(belief)))))
        return simplex, tuple(map(as_fmpq, belief)), tuple(map(as_fmpq, report))

    def simplex(self, case: Case | None = None) -> Simplex:
        """Return the core's view of one case. A single rule at one K has only one, which is the default."""
        return self.prover.simplex(self.prover.cases[0] if case is None else case)

    @cached_property
    def by_size(self) -> dict[int, str]:
        """The verdicts at the first few K, below that of the witness.

        It is empty if K is given or the rule is proper.
        """
        if self.is_proper or self.rule.outcomes:
            return {}
        last = min(len(self.witness.belief), SMALL + 1) if self.witness else SMALL - 1
        return {size: CategoricalAudit(replace(self.rule, outcomes=size)).properness for size in range(2, last)}

    @cached_property
    def members(self) -> Members | None:
        """The verdict on each region of a family, or None for a single rule.

        A member that is improper along one line in the simplex is improper. The regions that are left are audited
        again.
        """
        if not self.rule.is_family or self.is_proper:
            return Members({self.rule.parameters: self.properness}) if self.rule.is_family else None
        verdicts = {}
        for case, verdict in self._along_a_line().items():
            if verdict in (PROPER, STRICTLY_PROPER):
                again = CategoricalAudit(replace(self.rule, parameters=case))
                verdict = UNDECIDED if again.witness and again.rule.is_family else again.properness
            verdicts[case] = UNDECIDED if verdict == IMPROPER and not self.witness else verdict
        return Members(verdicts)

    @cached_property
    def lies(self) -> dict[Case, Witness[Any]]:
        found = {}
        for region in self.members.regions(IMPROPER)[:MOST_MEMBERS] if self.members else []:
            member = tuple(simple_values(each)[0] for each in region)
            if lie := CategoricalAudit(replace(self.rule, parameters=member)).witness:
                ranged = [x for x, given in zip(member, self.rule.parameters, strict=True) if given.is_range]
                found[region] = replace(lie, parameters={x.name: fraction(x.value) for x in ranged})
        return found

    def _along_a_line(self) -> dict[Case, str]:
        """Return the verdict on each region of the family, as a binary rule along one line in the simplex.

        The line is an edge if the rule is finite inside one, and otherwise runs from a vertex to the middle of the
        opposite face.
        """
        rule = self.rule
        size = rule.outcomes or (len(self.witness.belief) if self.witness else SMALL)
        simplex = self.simplex((*rule.parameters, Parameter.fixed("K", fmpq(size))))
        ranges = [each for each in rule.parameters if each.is_range]
        for end in vertex(size, size), (fmpq(0), *[fmpq(1, size - 1)] * (size - 1)):
            with suppress(Undecided, InputError), simplex.working():
                loss = simplex.on_segment(vertex(size, 1), end)
                family = Family(Rule(text(loss), "loss", tuple(ranges)))
                found = in_boxes(family)
                if set(found.values()) != {UNDECIDED}:
                    by_name = [
                        ({x.name: x for x in case}, _inside_only(family.facts(case), verdict))
                        for case, verdict in found.items()
                    ]
                    return {tuple(case.get(x.name, x) for x in rule.parameters): verdict for case, verdict in by_name}
        return {rule.parameters: UNDECIDED}

    def expected_loss(
        self, member: Mapping[str, Fraction], belief: Sequence[Fraction], report: Sequence[Fraction]
    ) -> float:
        """Return one member's expected loss as a float, for plots. It is NaN where it could not be evaluated."""
        simplex = self._member(member, len(belief))
        with suppress(Undecided, InputError), simplex.working():
            return float(ball(simplex.risk(tuple(map(as_fmpq, belief)), tuple(map(as_fmpq, report)))))
        return math.nan

    def pays(self, member: Mapping[str, Fraction], belief: Sequence[Fraction], report: Sequence[Fraction]) -> bool:
        """Return whether this report is proved to beat honesty on this belief."""
        simplex = self._member(member, len(belief))
        with suppress(Undecided, InputError), simplex.working():
            return simplex.advantage(tuple(map(as_fmpq, belief)), tuple(map(as_fmpq, report))) == 1
        return False

    def _member(self, member: Mapping[str, Fraction], size: int) -> Simplex:
        """Return the single rule that has these values for the family's ranges, at this K."""
        values = {name: as_fmpq(x) for name, x in {**member, "K": Fraction(size)}.items()}
        case = [each for each in self.rule.parameters if not each.is_range]
        return self.simplex((*case, *(Parameter.fixed(*each) for each in values.items())))

    @cached_property
    def mixability_ends(self) -> Constant | None:
        """An enclosure of the mixability, however wide. None unless the rule is single, proper and at one K."""
        if not self.is_proper or len(self.prover.cases) > 1 or self.rule.is_family:
            return None
        ((case, (bounds, _)),) = self._mixability.items()
        with (simplex := self.simplex(case)).working():
            return self._seconded("mixability", certify(simplex, bounds, "mixability", widest=ANY_WIDTH))

    @property
    def parts(self) -> list[Proved]:
        """What was proved of each part of a single proper rule at one K."""
        return self.prover.parts[self.prover.cases[0]]

    @cached_property
    def written_out(self) -> list[Term]:
        """The loss under each outcome, in the coordinates, for learners. It needs a single rule at one K."""
        with (simplex := self.simplex()).working():
            return [simplex.written_out(y) for y in range(1, int(simplex.size or 0) + 1)]

    def perfect_loss(self, outcome: int) -> Term:
        """Return what a forecast loses if it was certain of the outcome that happened."""
        with (simplex := self.simplex()).working():
            return simplex.loss_at(outcome, vertex(simplex.size or 0, outcome))

    def summand_pieces(self, summand: Term) -> "tuple[Pieces, Pieces]":
        """Return the losses under 0 and 1 of a part's binary rule, in the pieces that were proved."""
        with self.prover.workshop.binary(summand, []) as facts:
            return loss_columns(facts.shape)

    @property
    def multiples_of_brier_and_log(self) -> list[Term]:
        """Two factors: c and 0 if the rule is c times Brier's, 0 and c if c times log loss, and otherwise 0 and 0.

        Offsets are ignored. The factors are read from the weight of the parts, which is 2 for Brier and 1/p for log.
        """
        simplex, each = self.simplex(), [part.each for part in self.parts if part.each]
        if len(each) == len(self.parts):
            with suppress(Undecided), simplex.workshop.binary(folded("add", each), []) as facts:
                weight = smooth_weight(facts)
                multiples = [facts.kernel.algebra(x, UNIT).product() for x in (weight / 2, weight * P)]
                return [ZERO if x.symbols else x for x in multiples]
        return [ZERO, ZERO]

    @cached_property
    def _mixability(self) -> dict[Case, tuple[Bounds, Any]]:
        """For each case, bounds with their evidence. They are exact if any were proved so, and otherwise the first."""
        found = {}
        for case, parts in self.prover.parts.items():
            with (simplex := self.simplex(case)).working():
                for evidence in mixability_evidence(simplex, parts):
                    with suppress(Undecided):
                        bounds = mixability(simplex, parts, evidence)
                        if case not in found or bounds.lower is bounds.upper:
                            found[case] = bounds, evidence
                        if bounds.lower is bounds.upper:
                            break
            if case not in found:
                raise Undecided("the mixability of the rule's edges")
        return found


def _inside_only(line: Facts, verdict: str) -> str:
    """Return the verdict along a line, unless it rests on a jump.

    At its ends a binary rule may take limits that the whole rule does not, so a jump there shows nothing.
    """
    return UNDECIDED if verdict == IMPROPER and "step" in line.kernel.evidence["flaw"] else verdict
