"""How forecasters game an improper rule, and the repair."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from flint import fmpq

from ..common.errors import InputError, Undecided
from ..symbolic.printer import text
from ..symbolic.rule import Rule
from ..symbolic.terms import R
from .constant import Constant, certify, closed_form, fraction
from .core.facts import STYLES, Facts
from .pieces import piecewise_text

if TYPE_CHECKING:
    from ..symbolic.piecewise import Pieces

_BELIEFS = [fmpq(k, 10) for k in (1, 3, 4, 6, 7, 9)]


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
    repair: Rule | None  # the rule composed with ρ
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


def derive_gaming(facts: Facts, witness_belief: Fraction) -> Gaming:
    kernel = facts.kernel
    style = formula = revealed = repair = properness = None
    with suppress(Undecided, InputError), facts.working():
        shape, properness = facts.selfish
        formula, repair = piecewise_text(shape.cuts, [row.report for row in shape.pieces]), repaired(facts)
    with suppress(Undecided, InputError), facts.working():
        revealed = None if formula else text(closed_form(kernel, facts.responses.pieces[0].belief))
    for candidate in STYLES if formula or revealed else ():
        with suppress(Undecided, InputError), facts.working():
            facts.gamed_by(candidate)
            style = candidate
            break
    responses = {}
    beliefs = () if formula else sorted({*_BELIEFS, fmpq(witness_belief.numerator, witness_belief.denominator)})
    with facts.working():
        for belief in beliefs:
            with suppress(Undecided, InputError):
                responses[fraction(belief)] = certify(facts, facts.response_to(belief), f"ρ({belief})", widest=1)
    return Gaming(style, formula, revealed, responses, repair, properness)


def repaired(facts: Facts) -> Rule:
    """The loss of the best report, as a function of the belief."""
    shape = facts.selfish[0]
    losses = [
        (1 - R) * closed_form(facts.kernel, row.loss0, span) + R * closed_form(facts.kernel, row.loss1, span)
        for span, row in zip(shape.spans, shape.pieces, strict=True)
    ]
    return Rule(piecewise_text(shape.cuts, losses), "loss")
