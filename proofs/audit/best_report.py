"""Prove which report is best on one belief, for a rule with two outcomes, and whether another may be as good."""

import math
from contextlib import suppress

from flint import fmpq

from ...common.errors import Undecided
from ...symbolic.terms import Term, number
from ..core.branches import side_of_infinity
from ..core.facts import Facts
from ..core.shape import Row, corners, risk
from ..search.numerics import ball
from .learning import SLIGHT, Learned

_WIDEST = SLIGHT / 2  # of an enclosure of the best report. The rest of `SLIGHT` allows for printing it.


def best_report(facts: Facts, belief: fmpq) -> Learned:
    """Return a best report on this chance of the outcome 1. Raises `Undecided` if none is located."""
    with facts.working():
        if facts.choices:
            return _among_choices(facts, number(belief))
        with suppress(Undecided):
            return _enclosed(facts, belief)
    with facts.working():  # A best response in closed form picks one report, even where several are best.
        return _learned(facts, number(belief), facts.best.at(facts.kernel, number(belief)))._replace(may_tie=True)


def _among_choices(facts: Facts, belief: Term) -> Learned:
    """Compare every report in a list, or every step of a rule that is constant on each piece.

    All the reports on a step tie, and its middle stands for them.
    """
    kernel, rows = facts.kernel, facts.listed
    if not rows:
        middles = [facts.shape.at(kernel, (span.lower + span.upper) / 2) for span in facts.shape.spans]
        rows = [*middles, *facts.shape.points]
    least = risk(kernel, belief, facts.best.at(kernel, belief))
    best = [row for row in rows if not kernel.compare(risk(kernel, belief, row), least)]
    return _learned(facts, belief, best[0])._replace(may_tie=len(best) > 1 or not facts.listed)


def _enclosed(facts: Facts, belief: fmpq) -> Learned:
    """Locate the best report by bounds that every better report lies within.

    At a jump, the least expected loss may be only a limit. Then no report is best, so the row is not proved.
    """
    kernel, shape, point, bounds = facts.kernel, facts.shape, number(belief), facts.response_to(belief)
    if _clipped(facts, bounds.upper) - _clipped(facts, bounds.lower) >= _WIDEST:
        raise Undecided("the best reports lie close together")

    def expected(row: Row) -> Term:
        return risk(kernel, point, row)

    inside = [
        row
        for row in corners(kernel, shape)
        if kernel.sign(row.report - bounds.lower) >= 0 and kernel.sign(bounds.upper - row.report) >= 0
    ]
    is_attained = all(kernel.compare(expected(row), expected(shape.at(kernel, row.report))) >= 0 for row in inside)
    is_attained &= not any(side_of_infinity(expected(row)) > 0 for row in inside)
    rows = [*inside, shape.at(kernel, bounds.lower), shape.at(kernel, bounds.upper)]
    return _learned(facts, point, min(rows, key=lambda row: float(ball(expected(row)))))._replace(is_proved=is_attained)


def _learned(facts: Facts, belief: Term, best: Row) -> Learned:
    chance, report, gain = float(ball(belief)), _clipped(facts, best.report), math.nan
    if not facts.listed:
        kernel = facts.kernel
        gain = float(ball(risk(kernel, belief, facts.shape.at(kernel, belief))) - ball(risk(kernel, belief, best)))
    return Learned((float(ball(1 - belief)), chance), (1 - report, report), True, gain)


def _clipped(facts: Facts, report: Term) -> float:
    """Return the legal report that this one counts as. Outside a legal range, the rule is clipped to it."""
    low, high = (float(ball(end)) for end in facts.legal)
    return min(max(float(ball(report)), low), high)
