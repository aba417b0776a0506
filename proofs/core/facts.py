"""`Facts` is the core's front door: it has a member for each thing that can be claimed of a binary rule.

An audit and the checker of certificates both ask it, and differ only in the `Advisor` that supplies evidence. Each
member calls the module that has the mathematics, and remembers the answer.

A *family* is a rule in which some parameter has a range. It is proved in *cases*, each with a `Facts` of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import pairwise, product
from typing import Any, Protocol

from flint import fmpq

from ...symbolic.functions import negative
from ...symbolic.legal import DECISIONS, LIST, RANGE
from ...symbolic.parameters import Parameter, values_of
from ...symbolic.parser import parse
from ...symbolic.rule import Rule
from ...symbolic.terms import HALF, INFINITY, ONE, ZERO, Term, number, substitute
from . import choices, effort, flaws, gaps, response, styles
from .algebra import Unproved, proves
from .bounds import Bounds
from .enclosure import proving_with
from .kernel import UNIT, Advisor, Kernel, Span
from .ratios import Ratios
from .shape import (
    IMPROPER,
    NOT_APPLICABLE,
    STRICTLY_PROPER,
    Row,
    Shape,
    lie_pays,
    piece_of,
    prove_proper,
    read_cuts,
    risk,
    row_at,
    shape_of,
)

Case = tuple[Parameter, ...]  # each parameter has a single value or an open interval


def cases(rule: Rule, splits: Mapping[str, Sequence[fmpq]]) -> Iterator[Case]:
    """Return cases that together cover every member of a family, with each range cut at its values in `splits`."""
    return product(*[each.split(splits.get(each.name, ())) for each in rule.parameters])


def case_label(case: Case) -> str:
    """Return the case in words. A certificate files the case's evidence under this label."""
    return ", ".join(map(str, case)) or "rule"


class Proving(Protocol):
    """What `Facts` and the K-outcome `Simplex` share: a case, the values that it fixes, and a kernel for the rest."""

    case: Case
    values: dict[Term, Term]

    @property
    def kernel(self) -> Kernel: ...


class Facts:
    """What is proved of one case of a binary rule. A score is negated, so that every fact is about a loss.

    Ask for a fact only inside `with facts.working():`. One that is not established raises `Undecided`. `verdict` is
    None until `prove` or `refute` succeeds, and the facts about an improper rule need `refute` to have come first.
    """

    def __init__(self, rule: Rule, case: Case, advisor: Advisor, budgets: int = 1) -> None:
        self.case, self.is_of_a_family = case, rule.is_family
        self.values = values_of(case)
        self.reports, self._is_score = rule.reports, rule.kind == "score"
        self._formula = substitute(parse(rule.formula), self.values) if rule.formula else None
        if self._formula and rule.reports and rule.reports.form == RANGE:
            self._formula = rule.reports.clipped(self._formula)
        ranges, size = [each for each in case if each.value is None], self._formula or ZERO
        self.budget = budgets * effort.budget_for(size, len(rule.reports.values) if rule.reports else 0)
        self.kernel = Kernel(advisor, ranges, effort.bits_for(size))
        self.verdict: str | None = None

    @contextmanager
    def working(self) -> Iterator[None]:
        """Set Arb's precision for this rule, and give the kernel a fresh budget of steps."""
        try:
            with proving_with(self.kernel.bits):
                self.kernel.steps = self.budget
                yield
        finally:
            # A rule that spends its budget gets half as much next time, or every claim about it would be slow.
            if self.kernel.steps <= 0:
                self.budget //= 2

    def read(self, formula: str, *variables: Term) -> Term:
        """Read a claimed formula, which may name only these variables and the parameters."""
        names = [*(each.name for each in self.case), *(each.name for each in variables)]
        return substitute(parse(formula, names), self.values)

    @cached_property
    def loss(self) -> Term:
        """The formula, as a loss. A rule that is a table has none, so only `listed` can speak of it."""
        if self._formula is None:
            raise Unproved("the rule has a formula")
        return negative(self._formula) if self._is_score else self._formula

    @cached_property
    def shape(self) -> Shape:
        """The rule as smooth pieces, proved to have a real value at every report."""
        # Asking for `legal` checks the range of reports. The clipped formula is the rule only if that is valid.
        kernel, _ = self.kernel, self.legal
        return kernel.establish(
            "cuts", "cuts", lambda found: shape_of(kernel, self.loss, read_cuts(kernel, found)), self.loss
        )

    def known_cuts(self) -> Sequence[Term]:
        """Return the shape's cuts, or just 0 and 1 if no shape could be proved."""
        return self.shape.cuts if proves(lambda: self.shape) else UNIT

    @cached_property
    def legal(self) -> Span:
        """The least and the greatest report that a range allows."""
        if not (self.reports and self.reports.form == RANGE):
            return UNIT
        low, high = (UNIT.snap(self.kernel, self.kernel.constant(end)) for end in self.reports.values)
        if self.kernel.sign(high - low) <= 0:
            raise Unproved("the range of reports is not empty")
        return Span(low, high)

    @cached_property
    def listed(self) -> list[Row]:
        """A row for each legal report or decision, if the rule has a list of them. Otherwise it is empty."""
        if not self.reports or self.reports.form == RANGE:
            return []
        kernel, values = self.kernel, list(map(self.kernel.constant, self.reports.values))
        if self.reports.form == LIST and any(kernel.sign(b - a) <= 0 for a, b in pairwise(values)):
            raise Unproved("the legal reports rise")
        if len(set(values)) < len(values):
            raise Unproved("each decision is listed once")
        if table := self.reports.table:
            places = values if self.reports.form == DECISIONS else [UNIT.snap(kernel, x) for x in values]
            losses = [[_loss_in_table(value, self._is_score) for value in row] for row in table]
            return [Row(x, x, *row) for x, row in zip(places, losses, strict=True)]
        if self.reports.form == DECISIONS:
            return [Row(x, x, *[piece_of(kernel, self.loss, r, UNIT, x) for r in (0, 1)]) for x in values]
        return [row_at(kernel, self.loss, UNIT.snap(kernel, x), self.known_cuts) for x in values]

    @cached_property
    def choices(self) -> list[Row]:
        """A row for each pair of losses that a forecaster can choose, if they are finitely many. Otherwise it is empty.

        They are finitely many for a list of reports, and for a rule that is constant on each piece, as a rounded one
        is.
        """
        if self.listed or any("p" in row.loss0.symbols | row.loss1.symbols for row in self.shape.pieces):
            return self.listed
        return list({row.losses: row for row in (*self.shape.points, *self.shape.pieces)}.values())

    @cached_property
    def best(self) -> Shape:
        """On each belief from 0 to 1, the losses of a best legal report."""
        return choices.lower_envelope(self.kernel, self.choices) if self.choices else self.selfish[0]

    def prove(self) -> str:
        """Prove the rule proper, and return the verdict. If it has already been refuted, return IMPROPER."""
        self.verdict = self.verdict or self._verdict()
        return self.verdict

    def _verdict(self) -> str:
        if not self.listed:
            return prove_proper(self.kernel, self.shape, self.legal)
        if self.reports and self.reports.form == LIST:
            return choices.prove_proper(self.kernel, self.listed, self.best)
        return NOT_APPLICABLE

    def is_legal(self, report: fmpq) -> bool:
        """Return whether the rule allows this report. A decision is not a report, so it never counts."""
        if self.reports and self.listed:
            return self.reports.form == LIST and any(row.report is number(report) for row in self.listed)
        return proves(lambda: self.legal.snap(self.kernel, number(report)))

    def refute(self, belief: fmpq, report: fmpq) -> tuple[Term, Term]:
        """Prove that this report beats honesty on this belief. Return the expected losses of the lie and of honesty."""
        if not (self.is_legal(belief) and self.is_legal(report)):
            raise Unproved("a witness is made of legal reports, between 0 and 1")
        if self.listed:
            rows = {row.report: row for row in self.listed}
            honest, lie = rows[number(belief)], rows[number(report)]
        else:
            self.known_cuts()  # This raises `Undefined` if the formula is found to have no value somewhere.
            honest, lie = (row_at(self.kernel, self.loss, number(x), self.known_cuts) for x in (belief, report))
        if not lie_pays(self.kernel, honest, lie):
            raise Unproved(f"believing {belief}, reporting {report} pays")
        self.verdict = IMPROPER
        return risk(self.kernel, honest.belief, lie), risk(self.kernel, honest.belief, honest)

    def flaw(self) -> Term:
        """Prove that every member of this case is improper, and return the quantity that shows it."""
        if self.reports:
            raise Unproved("every report is legal")
        return self.kernel.establish("flaw", "flaw", partial(flaws.require_flaw, self.kernel, self.shape), self.shape)

    @cached_property
    def symmetry(self) -> str:
        return gaps.symmetry(self.kernel, self.shape)

    @cached_property
    def gaps(self) -> gaps.Gaps | None:
        """The constants of the normalised score, or None unless the rule is proper, bounded and not constant."""
        if self.prove() == IMPROPER or not self.shape.is_bounded:
            return None
        low, middle, high = (self.shape.at(self.kernel, x) for x in (ZERO, HALF, ONE))
        # Right reports beat wrong ones if the rule is strictly proper, even where that sign is hard to prove directly.
        if self.verdict == STRICTLY_PROPER or self.kernel.sign(high.loss0 - low.loss0 + low.loss1 - high.loss1):
            return gaps.gaps(self.kernel, low, middle, high)
        return None

    @cached_property
    def paper_bound(self) -> response.SourcedBound | None:
        """Roughgarden and Schrijvers's lower bound on Weighted Majority's ratio, or None if none of theirs applies."""
        if self.verdict == IMPROPER:
            return response.selfish_bound(self.kernel, self.shape, self.responses)
        if self.gaps is None or self.verdict != STRICTLY_PROPER:
            return None
        if self.symmetry != gaps.ASYMMETRIC:
            lemma = "Lemma 20" if self.symmetry == gaps.SYMMETRIC else "Lemma 23"
            return response.SourcedBound(lemma, gaps.gap_bound(self.kernel, self.gaps.mu))
        value = gaps.asymmetry_bound(self.kernel, self.gaps.c, self.gaps.d)
        return response.SourcedBound("Lemma 25", value) if value else None

    @cached_property
    def selfish(self) -> tuple[Shape, str]:
        """What selfish experts report and lose at each belief, and the properness of that loss."""
        return self._composed if self.verdict == IMPROPER else (self.shape, self.prove())

    @cached_property
    def _composed(self) -> tuple[Shape, str]:
        """The rule composed with a best response in closed form, and the properness of the result."""
        kernel, shape = self.kernel, self.shape
        return kernel.establish("response", "response", lambda found: response.composed(kernel, shape, found), shape)

    @cached_property
    def responses(self) -> Shape:
        """Each belief with its best report: from a closed form if one is proved, and otherwise from its inverse."""
        return self.selfish[0] if proves(lambda: self.selfish) else response.revealed(self.kernel, self.shape)

    def response_to(self, belief: fmpq) -> Bounds:
        """Return bounds that hold every best report on this one belief."""

        def check(found: Any) -> Bounds:
            return response.enclosed(self.kernel, self.shape, number(belief), found)

        return self.kernel.establish(f"response to {belief}", "best report", check, self.shape, number(belief))

    def gamed_by(self, style: str) -> str:
        """Prove that the best response has this style, which is one of `styles.MARGINS`, and return the style."""
        if self.verdict != IMPROPER:
            raise Unproved("the rule is improper")
        styles.require_style(self.kernel, self.response_on_every_belief, style)
        return style

    def nearly_selfish(self) -> tuple[Shape, str, Term]:
        """Return what `selfish` holds for a nearly best response, and the most that any report beats it by."""
        kernel, shape = self.kernel, self.shape

        def check(found: Any) -> tuple[Shape, str, Term]:
            if kernel.sign(slack := kernel.constant(found["slack"])) <= 0:
                raise Unproved("the slack is positive")
            return *response.composed(kernel, shape, found, slack), slack

        return kernel.establish("near response", "near response", check, shape)

    def standard_form(self) -> Shape:
        """Return what a best report loses at each belief, whether or not the rule is proper."""
        return self.shape if self.verdict != IMPROPER and proves(self.prove) else self._composed[0]

    @cached_property
    def response_on_every_belief(self) -> Shape:
        """The same as `responses`, once its first and last beliefs are proved to lie within [0, 1]."""
        self.kernel.require(self.responses.points[0].belief)
        self.kernel.require(1 - self.responses.points[-1].belief)
        return self.responses

    @cached_property
    def ratios(self) -> Ratios | None:
        """The majority learners' ratios for selfish experts, or None if the loss is unbounded or constant."""
        if not self.shape.is_bounded:
            return None
        shape = self.selfish[0]  # This is bounded too, since its points are values of the rule.
        is_symmetric = self.verdict != IMPROPER and proves(lambda: self.symmetry == gaps.SYMMETRIC)
        ratios = Ratios(self.kernel, shape, is_symmetric)
        return ratios if self.kernel.sign(ratios.largest) else None


def _loss_in_table(value: str, is_score: bool) -> Term:
    if value in ("oo", "-oo"):
        return INFINITY if value == ("-oo" if is_score else "oo") else -INFINITY
    return number(-fmpq(value) if is_score else fmpq(value))
