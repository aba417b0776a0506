"""Decide whether a rule over K outcomes is proper. This chooses what to try, and `core/` checks each step.

A proof is a plan for each case of the rule's parameters and of K. A refutation is a lie in one member at one K.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice, product

from flint import fmpq

from ...common.errors import Undecided
from ...symbolic.parameters import Parameter
from ...symbolic.rule import Rule
from ..audit.constant import fraction
from ..audit.family import simple_values
from ..audit.verdict import Verdict
from ..audit.witness import VectorWitness, Witness, apart
from ..core.facts import Case, case_label
from ..core.shape import IMPROPER, PROPER, STRICTLY_PROPER, UNDECIDED
from ..core.workshop import Workshop
from ..search.advisor import Search
from .core.certificate import cases_of
from .core.parts import Proved
from .core.proof import Plan, prove
from .core.simplex import Simplex
from .search.plans import Planner
from .search.witness import LIE, SMALL, TIE, Finder, Pair

_SIZES = 2, 3, 4, 5, 6, 10, 30  # at which a lie is sought, if no K is given
MOST_MEMBERS = 4  # of a family, in which a lie is sought at each K


class Prover:
    """The search for a verdict on one rule. If it is proper, `plans` and `parts` then hold the proof of each case."""

    def __init__(self, rule: Rule) -> None:
        self.rule, self.workshop = rule, Workshop(lambda label: Search())
        self.simplex = cache(lambda case: Simplex(rule, case, self.workshop))
        self._finder = cache(lambda case: Finder(self.simplex(case)))
        self._planners = {case: Planner(self.simplex(case)) for case in cases_of(rule)}
        self.cases = list(self._planners)
        self.plans: dict[Case, Plan] = {}
        self.parts: dict[Case, list[Proved]] = {}

    def verdict(self) -> Verdict:
        """Decide the rule. Quick proofs are tried first, then easy lies, then slow proofs, and last a closer search."""
        with self.simplex(self.cases[0]).working():
            if self._prove(Planner.quick):
                return self._strictness()
            members = list(members_of(self.rule))
            for member in members[:2]:
                self._finder(member).require_values()
            if lie := self._refute(members, lambda finder: finder.on_grid(LIE) or finder.on_segments()):
                return Verdict(IMPROPER, lie)
            if self._prove(Planner.thorough):
                return self._strictness()
            few = members[: 2 * MOST_MEMBERS if self.rule.is_family else 2]
            if lie := self._refute(few, lambda finder: finder.by_z3(LIE) or finder.nearby()):
                return Verdict(IMPROPER, lie)
        case = next(case for case in self.cases if case not in self.plans)
        step = str(self._planners[case].failure)
        if not self.rule.outcomes:
            step = "that it is proper for every K at once. Give one with --outcomes"
        return Verdict(UNDECIDED, obligation=f"with {case_label(case)}, {step}" if self.rule.is_family else step)

    def _prove(self, propose: Callable[[Planner], Iterator[Plan]]) -> bool:
        """Prove each case that is still open by the first plan proposed. Return whether all are now proved."""
        for case, planner in self._planners.items():
            if case not in self.plans:
                if (plan := next(propose(planner), None)) is None:
                    return False
                self.plans[case], self.parts[case] = plan, prove(planner.simplex, plan)
        return True

    def _strictness(self) -> Verdict:
        """Return the verdict on a rule that is proved proper.

        It is strictly proper on a proof of that, and merely proper on a tie. With neither, it is undecided.
        """
        loose = [case for case in self.cases if not any(part.is_strict for part in self.parts[case])]
        rules = [replace(self.rule, parameters=case[:-1]) for case in loose]  # The last parameter of a case is K.
        for member in dict.fromkeys(x for rule in rules for x in islice(members_of(rule), 2 * MOST_MEMBERS)):
            if pair := self._finder(member).on_grid(TIE) or self._finder(member).by_z3(TIE):
                return Verdict(PROPER, tie=self._witness(member, pair))
        if all(map(self._prove_strict, loose)):
            return Verdict(STRICTLY_PROPER)
        return Verdict(UNDECIDED, obligation="that no other report ties with honesty, though none beats it")

    def _prove_strict(self, case: Case) -> bool:
        """Look for another plan for this case that has a strict part, and keep it. Return whether there is one."""
        for plan in self._planners[case].thorough():
            parts = prove(self.simplex(case), plan)
            if any(part.is_strict for part in parts):
                self.plans[case], self.parts[case] = plan, parts
                return True
        return False

    def _refute(self, members: list[Case], search: Callable[[Finder], Pair | None]) -> VectorWitness | None:
        """Return a lie that this search finds in one of these members, if there is one."""
        for member in members:
            with suppress(Undecided):
                if member not in self.plans and (pair := search(self._finder(member))):
                    return self._witness(member, pair)
        return None

    def _witness(self, member: Case, pair: Pair) -> VectorWitness:
        """Return a belief and a report as a witness, with their expected losses in decimals unless they tie."""
        (belief, report), simplex, kind = pair, self.simplex(member), str(self.rule.kind)
        risks = simplex.risk(belief, report), simplex.risk(belief, belief)
        ranged = [each.name for each in self.rule.parameters if each.is_range]
        values = {each.name: fraction(each.value) for each in member if each.name in ranged}
        lie, honesty = apart(simplex.kernel, *risks, kind) if simplex.advantage(belief, report) else ("", "")
        return Witness(tuple(map(fraction, belief)), tuple(map(fraction, report)), lie, honesty, kind, values)


def members_of(rule: Rule) -> Iterator[Case]:
    """Yield single members of the rule at single values of K, the smallest K first."""
    for size in [rule.outcomes] if rule.outcomes else _SIZES:
        count = MOST_MEMBERS if size <= SMALL or rule.outcomes else 1
        for values in islice(product(*map(simple_values, rule.parameters)), count):
            yield (*values, Parameter.fixed("K", fmpq(size)))
