"""How forecasters game an improper rule, and the repair."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from flint import fmpq

from ...common.errors import InputError, Undecided
from ...symbolic.functions import TRUE
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import ZERO, P, R, Term, node, number
from ..core import styles, written
from ..core.facts import Facts
from ..core.kernel import UNIT
from ..core.response import revealed
from ..core.shape import Shape
from ..search.forms import closed_form
from ..search.response import beliefs_that_lie
from .constant import Constant, as_fmpq, certify, fraction
from .pieces import piecewise

if TYPE_CHECKING:
    from ...symbolic.piecewise import Pieces

T = TypeVar("T")
_BELIEFS = {fmpq(k, 10) for k in (1, 3, 4, 6, 7, 9)}


@dataclass(frozen=True)
class Selfish:
    """As functions of the belief: what a selfish expert reports, and what that report loses under each outcome."""

    report: "Pieces"
    losses: "tuple[Pieces, Pieces]"


@dataclass(frozen=True)
class Gaming:
    """What is proved about the best response ρ to an improper rule. A field is None or empty if nothing is."""

    style: str | None = None  # "extremise", "hedge", "reverse", "lean high" or "lean low", at every belief
    best_response: str | None = None  # ρ as a formula in the belief p
    revealed_belief: str | None = None  # otherwise, the inverse of ρ as a formula in the report p
    responses: dict[Fraction, Constant] = field(default_factory=dict)  # every best report to each of a few beliefs
    style_seen: str | None = None  # the style of every one of those that is in `lies`
    may_tie: bool = False  # whether some belief may have another best report than the one that `best_response` gives
    repair: Rule | None = None  # the rule composed with ρ or, without `best_response`, with a response near it
    repair_properness: str | None = None
    repair_gap: Fraction | None = None  # at any belief, the most by which gaming beats honesty under the repair

    @property
    def lies(self) -> list[Fraction]:
        """The beliefs in `responses` on which honesty is proved not to be best."""
        return [belief for belief, report in self.responses.items() if not report.lower <= belief <= report.upper]

    @property
    def shift_seen(self) -> Fraction:
        """A lower bound on the largest |ρ(b) − b|, from `responses`."""
        shifts = [max(Fraction(c.lower) - b, b - Fraction(c.upper)) for b, c in self.responses.items()]
        return max([*shifts, Fraction(0)])


def derive_gaming(facts: Facts, kind: str, witness_belief: Fraction) -> Gaming:
    """Return all that can be proved of how a rule is gamed.

    With a closed form for ρ, the repair is exact. Without one, it comes from a nearly best response, and ρ is only
    enclosed on a few beliefs.
    """
    if selfish := _attempt(facts, lambda: facts.selfish):
        shape, properness = selfish
        repair = _attempt(facts, lambda: repaired(facts, shape, kind))
        formula = _attempt(facts, lambda: _best_response(facts, shape))
        found = Gaming(_style(facts), formula, may_tie=not _attempt(facts, lambda: revealed(facts.kernel, facts.shape)))
        return replace(found, repair=repair, repair_properness=properness, repair_gap=Fraction(0)) if repair else found
    beliefs, repair, verdict, gap = _BELIEFS, None, None, None
    near = _attempt(facts, facts.nearly_selfish)
    if near and (repair := _attempt(facts, lambda: repaired(facts, near[0], kind))):
        verdict, gap = near[1], fraction(near[2].value)
        beliefs = _attempt(facts, lambda: beliefs_that_lie(near[0], len(_BELIEFS))) or set()
    inverse = _attempt(facts, lambda: _revealed_belief(facts))
    responses, seen = _responses(facts, beliefs | {as_fmpq(witness_belief)})
    return Gaming(_style(facts) if inverse else None, None, inverse, responses, seen, False, repair, verdict, gap)


def repaired(facts: Facts, proper: Shape, kind: str) -> Rule:
    """Return the rule that pays, for each belief, what this shape does. Its text is proved to do so."""
    rule = Rule(text(formula_for(facts, proper, kind)), kind)
    written.require_repair(facts, rule.formula, kind, proper)
    return rule


def formula_for(facts: Facts, proper: Shape, kind: str) -> Term:
    """Propose a formula that pays, for each belief, what this shape does."""
    formulas = []
    for span, row in zip(proper.spans, proper.pieces, strict=True):
        zero, one = (closed_form(facts.kernel, loss if kind == "loss" else -loss, span) for loss in row.losses)
        formulas.append((1 - R) * zero + R * one)
    formula, exceptions = piecewise(proper.cuts, formulas), []
    for row in written.points_missed(facts, written.written_shape(facts, text(formula), kind, proper), proper):
        zero, one = (closed_form(facts.kernel, loss if kind == "loss" else -loss) for loss in row.losses)
        exceptions += [node("Piecewise", zero, node("==", R, ZERO), one, TRUE), node("==", P, row.belief)]
    return node("Piecewise", *exceptions, formula, TRUE) if exceptions else formula


def _attempt(facts: Facts, derive: Callable[[], T]) -> T | None:
    """Return what `derive` proves with a fresh budget, or None if it fails."""
    with suppress(Undecided, InputError), facts.working():
        return derive()
    return None


def _style(facts: Facts) -> str | None:
    return next((style for style in styles.MARGINS if _attempt(facts, partial(facts.gamed_by, style))), None)


def _best_response(facts: Facts, response: Shape) -> str:
    formula = text(piecewise(response.cuts, [row.report for row in response.pieces]))
    written.require_response(facts, formula, response)
    return formula


def _revealed_belief(facts: Facts) -> str:
    belief = facts.responses.pieces[0].belief
    formula = text(closed_form(facts.kernel, belief))
    written.require_equal(facts, formula, belief, UNIT)
    return formula


def _responses(facts: Facts, beliefs: set[fmpq]) -> tuple[dict[Fraction, Constant], str | None]:
    """Return the best reports on some beliefs, and a style that all the lies among them share."""
    responses, shared = {}, list(styles.MARGINS)
    with facts.working():
        for belief in sorted(beliefs):
            with suppress(Undecided, InputError):
                bounds = facts.response_to(belief)
                report = certify(facts, bounds, f"ρ({belief})", widest=1)
                if not report.lower <= fraction(belief) <= report.upper:
                    shared = [each for each in shared if styles.has_style(facts.kernel, number(belief), bounds, each)]
                responses[fraction(belief)] = report
    is_told = len(shared) < len(styles.MARGINS)
    return responses, shared[0] if shared and is_told else None
