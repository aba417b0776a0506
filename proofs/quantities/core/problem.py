"""One case of a rule for forecasts of a number: its loss, its spaces, and its lies and ties."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from ....common.errors import InputError
from ....symbolic.functions import negative
from ....symbolic.parameters import values_of
from ....symbolic.parser import as_number, parse
from ....symbolic.printer import text
from ....symbolic.quantities.rule import QuantityRule
from ....symbolic.quantities.target import Target
from ....symbolic.terms import HALF, ONE, Term, add, node, number, substitute, symbol
from ...core import effort
from ...core.algebra import Unproved
from ...core.branches import Undefined, resolve
from ...core.enclosure import proving_with
from ...core.facts import Case
from ...core.kernel import UNIT, Kernel
from ...core.workshop import Workshop
from .cells import Condition, Space

STRICTLY_CONSISTENT, CONSISTENT, INCONSISTENT = "strictly consistent", "consistent", "inconsistent"


class ReportPair(NamedTuple):
    """A belief on a few outcomes, an honest report on it, and another report. Each has a term for every statistic."""

    outcomes: Sequence[fmpq]
    chances: Sequence[fmpq]
    honest: Sequence[Term]
    report: Sequence[Term]


class Problem:
    """One case of a rule, in which each parameter has one value or an open range. A score is negated.

    Ask for facts only inside `with problem.working():`.
    """

    def __init__(self, rule: QuantityRule, case: Case, workshop: Workshop) -> None:
        self.rule, self.case, self.workshop = rule, case, workshop
        self.values, self.ranges = values_of(case), [each for each in case if each.is_range]
        self.reports, self.outcome = list(map(symbol, rule.reports)), symbol(rule.outcome)
        formula = substitute(parse(rule.formula), self.values, _with_absolute_values)
        self.loss = negative(formula) if rule.kind == "score" else formula

    def working(self) -> AbstractContextManager[None]:
        return proving_with(effort.bits_for(self.loss))

    @property
    def kernel(self) -> Kernel:
        """The kernel for terms in the parameters alone."""
        return self.workshop.kernel(self.ranges)

    def settled(self, target: Target) -> Target:
        """Return the target with this case's values in its levels, once those are proved to make sense."""
        if target.symbols - {each.name for each in self.case}:
            raise Unproved(f"the levels of {target.text} depend only on the parameters")
        target = target.at(self.values)
        if any(self.kernel.known_sign(margin) != 1 for margin in target.margins):
            raise InputError(f"the levels of {target.text} must lie between 0 and 1, and rise, for every parameter")
        return target

    @property
    def identifications(self) -> list[Term]:
        """The V of each report, for the rule's own target."""
        return self.settled(self.rule.target).identifications(self.reports, self.outcome)

    def has_report(self, term: Term) -> bool:
        return not term.symbols.isdisjoint(self.rule.reports)

    def space(self, *formulas: Term) -> Space:
        """Return the space of the variables in these formulas. It holds every legal value of those."""
        names = frozenset().union(*(formula.symbols for formula in formulas))
        present = [each for each in self.reports if each.name in names] if self.rule.target.are_ordered else []
        ranges = [each for each in (*self.rule.ranges.values(), *self.ranges) if each.name in names]
        return Space(self.workshop, ranges, [Condition(high - low, ">=") for low, high in pairwise(present)])

    def loss_at(self, reports: Sequence[Term], outcome: fmpq) -> Term:
        """Return the loss of some reports under one outcome."""
        values = dict(zip([*self.reports, self.outcome], [*reports, number(outcome)], strict=True))
        try:
            return resolve(self.kernel, self.loss, UNIT, values, is_finite=True)
        except Undefined as reason:
            place = ", ".join(f"{name.name} = {text(value)}" for name, value in (values | self.values).items())
            raise Undefined(f"the formula has no value at {place}: {reason}") from None

    def risks(self, example: ReportPair) -> tuple[Term, Term]:
        """Return the expected losses of an example's honest report and of its other one, once it is proved sound."""
        outcomes, chances, honest, report = example
        if (
            min(chances) <= 0
            or sum(chances) != 1
            or not all(y in self.rule.ranges[self.rule.outcome] for y in outcomes)
        ):
            raise Unproved("the belief gives chances to outcomes that can happen")
        for reports in honest, report:
            self._require_legal(reports)
        if not self._is_honest(honest, example):
            raise Unproved("the report that is called honest is so")
        if self._is_honest(report, example):
            raise Unproved("the other report is not honest too")
        first, second = (
            add(*[self.loss_at(reports, y) * number(chance) for y, chance in zip(outcomes, chances, strict=True)])
            for reports in (honest, report)
        )
        return first, second

    def advantage(self, example: ReportPair) -> int:
        """Return 1 if the example's report beats honesty, 0 if it ties, and −1 if it does worse."""
        return self.kernel.compare(*self.risks(example))

    def _require_legal(self, reports: Sequence[Term]) -> None:
        for name, report in zip(self.rule.reports, reports, strict=True):
            if self.rule.ranges[name].lower is not None and self.kernel.sign(report) <= 0:
                raise Unproved(f"{name} is above 0")
        if self.rule.target.are_ordered and any(self.kernel.sign(high - low) < 0 for low, high in pairwise(reports)):
            raise Unproved("the quantiles are in order")

    def _is_honest(self, reports: Sequence[Term], example: ReportPair) -> bool:
        belief = [(number(y), number(chance)) for y, chance in zip(example.outcomes, example.chances, strict=True)]
        return resolve(self.kernel, as_number(self.settled(self.rule.target).is_honest(reports, belief)), UNIT) is ONE


def _with_absolute_values(op: str, *args: Term) -> Term:
    """Build one node, with √(a²) as |a|, which is smooth on each side of a line."""
    is_root = op == "sqrt" or (op == "pow" and args[1] is HALF)
    if is_root and args[0].op == "pow" and args[0].args[1] is number(2):
        return node("Abs", args[0].args[0])
    return node(op, *args)
