"""Split a range of parameters into cases that can each be proved at once, and pick members that may be improper."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise, product
from typing import TypeVar

from flint import fmpq

from ..common.errors import InputError, Undecided
from ..symbolic.parameters import Parameter, in_range
from ..symbolic.parser import parse
from ..symbolic.printer import text
from ..symbolic.rule import Rule
from ..symbolic.terms import P, Term, build, derivative, node, substitute, subterms, symbol
from .constant import Constant, certify
from .core import smt
from .core.algebra import Unproved
from .core.branches import limit
from .core.certificate import MAX_CASES, check_number
from .core.facts import Case, Facts, case_label, cases
from .core.kernel import Goal
from .search.advisor import Search
from .search.lemmas import GLANCE
from .search.numerics import simplest_between

T = TypeVar("T")
_MAX_REFINEMENTS, _MAX_MEMBERS, _FEW_MEMBERS = 6, 30, 3


class Family:
    """The cases of a rule. A rule with no range of parameters has one."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.splits: dict[str, dict[str, list[fmpq]]] = {}  # by claim, then by parameter
        self.made: list[Facts] = []
        self.facts = cache(self._facts)

    def _facts(self, case: Case) -> Facts:
        self.made.append(Facts(self.rule, case, Search()))
        return self.made[-1]

    def over_cases(
        self, claim: str, derive: Callable[[Facts], T], on_failure: Callable[[Facts, Undecided], None] | None = None
    ) -> list[tuple[Facts, T]]:
        """Derive something in every case. Where a sign turns out to depend on a parameter, split there and retry."""
        splits = self.splits.setdefault(claim, {k: list(v) for k, v in self.splits.get("properness", {}).items()})
        for attempt in range(_MAX_REFINEMENTS + 1):
            results = []
            try:
                for case in cases(self.rule, splits):
                    with (facts := self.facts(case)).working():
                        results.append((facts, derive(facts)))
                return results
            except Undecided as failure:
                if on_failure:
                    on_failure(facts, failure)
                with facts.working():
                    turns = list(turning_values(facts, failure))
                for name, value in turns:
                    splits.setdefault(name, []).append(value)
                if not turns or attempt == _MAX_REFINEMENTS or any(islice(cases(self.rule, splits), MAX_CASES, None)):
                    raise
        raise AssertionError("the last attempt returns or raises")

    def formula(self, name: str) -> str | None:
        """A constant in terms of the parameters: one formula if it serves every case, and otherwise a Piecewise.

        None if some member lacks it.
        """

        def in_one_case(facts: Facts) -> Constant | None:
            bounds = facts.bounds(name)
            return certify(facts, bounds, name) if bounds else None

        def serves(candidate: str, facts: Facts) -> bool:
            with suppress(Undecided, InputError), facts.working():
                check_number(facts, facts.bounds(name), {"exact": candidate, "lower": None, "upper": None})
                return True
            return False

        try:
            results, branches = self.over_cases(name, in_one_case), []
        except Undecided:
            if self._some_member_lacks(name):
                return None
            raise
        for facts, found in results:
            if found is None:
                return None
            if found.formula is None:
                raise Undecided(f"a formula for {name} with {case_label(facts.case)}")
            tests = [in_range(each) for each in facts.case]
            branches += [parse(found.formula), tests[0] if len(tests) == 1 else node("and", *tests)]
        for candidate in map(text, (branches[0], node("Piecewise", *branches))):
            if all(serves(candidate, facts) for facts, _ in results):
                return candidate
        raise Undecided(f"one formula for {name} over the family")

    def _some_member_lacks(self, name: str) -> bool:
        for case in islice(product(*map(simple_values, self.rule.parameters)), _FEW_MEMBERS):
            with suppress(Undecided), (member := self.facts(case)).working():
                if member.bounds(name) is None:
                    return True
        return False


def _goal(failure: Undecided) -> Goal | None:
    return failure.args[0] if isinstance(failure.args[0], Goal) else None


def turning_values(facts: Facts, failure: Undecided) -> Iterator[tuple[str, fmpq]]:
    """Rational values of one parameter at which the term in a failed goal, or its value at an end, is zero."""
    kernel, goal = facts.kernel, _goal(failure)
    if not (goal and kernel.ranges):
        return
    terms: list[Term] = [goal.term]
    for end in goal.span if "p" in goal.term.symbols else ():
        with suppress(Unproved):
            terms.append(limit(kernel, goal.term, goal.span, end))
    for term, each in product(terms, kernel.ranges):
        for factor, _ in kernel.algebra(term, goal.span).factors()[1] if each.name in term.symbols else []:
            is_line = factor.symbols == {each.name} and all(
                x.op in ("add", "mul", "num", "sym") for x in subterms(factor)
            )
            line = substitute(factor, {symbol(each.name): P}, build) if is_line else None
            if line and (slope := derivative(line)).op == "num" and slope.value:
                zero = P - line / slope
                if zero.op == "num" and zero.value in each:
                    yield each.name, zero.value


def members(facts: Facts, failure: Undecided) -> Iterator[Case]:
    """Single rules of a case that are worth trying to refute, simple ones first."""
    yield from islice(product(*map(simple_values, facts.case)), _MAX_MEMBERS)
    if (goal := _goal(failure)) and facts.kernel.ranges:
        import z3

        with facts.working():
            solver = smt.solver_for(facts.kernel.smt_query(goal), GLANCE)
        if solver.check() == z3.sat:
            values = [smt.value_of(solver, each.name) for each in facts.case]
            yield tuple(
                Parameter.fixed(each.name, value) if value in each else simple_values(each)[0]
                for each, value in zip(facts.case, values, strict=True)
            )


def simple_values(each: Parameter) -> list[Parameter]:
    if not each.is_range:
        return [each]
    low = each.lower if each.lower is not None else min(each.upper or 0, 0) - fmpq(100)
    high = each.upper if each.upper is not None else max(low, 0) + fmpq(100)
    shares = [fmpq(1, 10**4), fmpq(1, 200), fmpq(1, 20), fmpq(1, 3), fmpq(2, 3), fmpq(19, 20), fmpq(9999, 10**4)]
    values = {simplest_between(low + (high - low) * a, low + (high - low) * b) for a, b in pairwise(shares)}
    return [Parameter.fixed(each.name, value) for value in sorted(values, key=lambda x: (x.height_bits(), x))]
