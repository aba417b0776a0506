"""How forecasters game an improper rule, and the repair."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from flint import fmpq

from ..common.errors import InputError, Undecided
from ..symbolic.printer import text
from ..symbolic.rule import Rule
from ..symbolic.terms import ZERO, P, R, Term, build, substitute
from .constant import Constant, certify, fraction
from .core.enclosure import evaluate, rational
from .core.facts import STYLES, Facts
from .core.kernel import Kernel, Span
from .core.shape import Row
from .pieces import piecewise_text
from .search.advisor import Search
from .search.forms import closed_form
from .search.numerics import simplest_between
from .search.response import trace_response

if TYPE_CHECKING:
    from ..symbolic.piecewise import Pieces

T = TypeVar("T")
_BELIEFS = {fmpq(k, 10) for k in (1, 3, 4, 6, 7, 9)}


@dataclass(frozen=True)
class Selfish:
    """As functions of the belief: what a selfish expert reports, and what that report loses under each outcome."""

    report: "Pieces"
    losses: "tuple[Pieces, Pieces]"


@dataclass(frozen=True)
class Gaming:
    """What is proved about the best response ρ. A field is None where nothing is."""

    style: str | None  # "extremise", "hedge", "lean high" or "lean low", at every belief
    best_response: str | None  # ρ as a formula in the belief p
    revealed_belief: str | None  # otherwise, the inverse of ρ as a formula in the report p
    responses: dict[Fraction, Constant]  # otherwise, every best report to each of a few beliefs
    repair: Rule | None  # the rule composed with ρ or, without `best_response`, with a close approximation
    repair_properness: str | None

    @property
    def shift_seen(self) -> Fraction:
        """A lower bound on the largest |ρ(b) − b|, from `responses`."""
        shifts = [max(Fraction(c.lower) - b, b - Fraction(c.upper)) for b, c in self.responses.items()]
        return max([*shifts, Fraction(0)])

    @property
    def style_seen(self) -> str | None:
        """The style that the enclosed responses show, which says nothing of other beliefs."""
        moves = {(b > Fraction(1, 2), c.lower > b) for b, c in self.responses.items() if not c.lower <= b <= c.upper}
        styles = {
            "extremise": {(False, False), (True, True)},
            "hedge": {(False, True), (True, False)},
            "lean high": {(False, True), (True, True)},
            "lean low": {(False, False), (True, False)},
        }
        return next((style for style, allowed in styles.items() if moves and moves <= allowed), None)


def derive_gaming(facts: Facts, kind: str, witness_belief: Fraction) -> Gaming:
    def attempt(derive: Callable[[], T]) -> T | None:
        with suppress(Undecided, InputError), facts.working():
            return derive()
        return None

    kernel, beliefs = facts.kernel, {fmpq(witness_belief.numerator, witness_belief.denominator)}
    formula = revealed = repair = properness = None
    if selfish := attempt(lambda: facts.selfish):
        shape, properness = selfish
        formula = piecewise_text(shape.cuts, [row.report for row in shape.pieces])
        repair = attempt(lambda: repaired(kernel, shape.cuts, shape.pieces, kind))
    elif near := attempt(lambda: _near_repair(facts, kind)):
        repair, properness, lying = near
        beliefs |= lying
    else:
        beliefs |= _BELIEFS
    if not selfish:
        revealed = attempt(lambda: text(closed_form(kernel, facts.responses.pieces[0].belief)))
    styles = (style for style in STYLES if attempt(partial(facts.gamed_by, style)))
    responses = {}
    with facts.working():
        for belief in () if selfish else sorted(beliefs):
            with suppress(Undecided, InputError):
                responses[fraction(belief)] = certify(facts, facts.response_to(belief), f"ρ({belief})", widest=1)
    return Gaming(next(styles, None) if formula or revealed else None, formula, revealed, responses, repair, properness)


def repaired(kernel: Kernel, cuts: tuple[Term, ...], rows: Sequence[Row], kind: str) -> Rule:
    """The rule that pays, for each belief, what these rows do."""
    formulas = []
    for span, row in zip(pairwise(cuts), rows, strict=True):
        zero, one = (closed_form(kernel, loss if kind == "loss" else -loss, Span(*span)) for loss in row[2:])
        formulas.append((1 - R) * zero + R * one)
    return Rule(piecewise_text(cuts, formulas), kind)


def _near_repair(facts: Facts, kind: str) -> tuple[Rule, str, set[fmpq]] | None:
    """A rule, proved proper, that pays what an almost best report does. With it, some beliefs on which that is a lie.

    It serves where a switch between reports has no closed form, or the best report is approached but never reached.
    """
    scan = Search().scan(facts.kernel, facts.shape)
    if not (stretches := trace_response(scan, exactly=False)):
        return None
    rows, lying = [], set()
    for beliefs, report, home in stretches:
        row = scan.row(home)
        rows.append(Row(*[substitute(x, {P: report}, build) if report.symbols else scan.exact(x, home) for x in row]))
        low, high = (rational(evaluate(end).mid()) for end in beliefs)
        if report is not P and high - low > min(low, 1 - high) / 10**4:
            lying |= {simplest_between(low + (high - low) * a / 10, low + (high - low) * (a + 2) / 10) for a in (2, 7)}
    rule = repaired(facts.kernel, (ZERO, *[each.beliefs.upper for each in stretches]), rows, kind)
    with (proof := Facts(rule, (), Search())).working():
        return rule, proof.prove(), set(sorted(lying, key=lambda belief: belief.q)[: len(_BELIEFS)])
