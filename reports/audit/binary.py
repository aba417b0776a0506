"""The report of a rule with two outcomes.

It leads with the verdict, how much it matters and the fix, in words that assume none of the papers.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from fractions import Fraction
from typing import Any

from ...common.errors import Undecided
from ...proofs.audit import BinaryAudit
from ...proofs.audit.constant import Constant, to_digits
from ...proofs.audit.gaming import Gaming
from ...proofs.audit.weights import exceptions_of, on_pieces, piece_count
from ...proofs.core.shape import NOT_APPLICABLE, PROPER
from ...symbolic.names import names_a_failure
from ...symbolic.printer import in_decimals, with_decimals
from ..blocks import Block, Charts, Paragraph, Section, Table, TableCell
from ..words import exactly, in_words
from . import learning
from .report import Detail, Report
from .subject import STANDARD_FORM_ONLY, direction, inverse_link_in
from .tables import constants_json, horizon_bound
from .verdicts import against_tolerance, grounds, members_in_words, properness_headline, tolerance_json

LONGEST_FIX = 160  # characters. A longer repair is given further down, with the best response.
MOST_PIECES = 6  # A rule with more pieces has no table of its weight and Bayes risk.
MOST_LISTED = 24  # rows of best reports in a terminal
_SMALL_SHARE = Fraction(1, 1000)  # A tolerance is suggested for a gain below this share of the rule's range.
_LEAST_PERCENT = Fraction(1, 10**4)
_STYLES = {
    "extremise": "extremise: when they lie, they report nearer 0 or 1 than they believe",
    "hedge": "hedge: when they lie, they pull their reports towards 1/2",
    "reverse": "reverse their reports: they never report on their own belief's side of 1/2",
    "lean high": "lean high: when they lie, they report more than they believe",
    "lean low": "lean low: when they lie, they report less than they believe",
}


class BinaryReport(Report):
    audit: BinaryAudit
    why_no_charts = "There are no plots, because the rule could not be split into smooth pieces."

    def headline(self) -> tuple[str, str]:
        if original := self.rule.original:
            decision = original.decision or "the decision {} at which {} = p".format(*inverse_link_in(original))
            best = f"it charges each belief p the loss of the best decision on it, which is {decision}"
            return f"The standard form is {self.audit.properness}", f"{best}. {STANDARD_FORM_ONLY}"
        if self.audit.properness == NOT_APPLICABLE:
            return "Decisions", "they claim no probability, so none is a lie. The table shows when each pays best."
        return properness_headline(self.audit)

    def reading(self) -> str:
        words = f"{direction(self.audit)} The outcome r is 0 or 1."
        if original := self.rule.original:
            words += f" p is a decision from {original.lower} to {original.upper}, and the standard form is a loss."
        return words

    def lead(self) -> Iterator[Block]:
        audit, source, wants_advice = self.audit, self.rule.source, self.detail is not Detail.VERDICT
        yield from map(Paragraph, [*grounds(audit), *members_in_words(audit)])
        if audit.obligation:
            return
        has_stakes = wants_advice and audit.witness and not self.rule.is_family
        if has_stakes:
            yield Paragraph(_how_much(audit))
        if audit.witness and audit.tolerance is not None:
            yield Paragraph(against_tolerance(audit, audit.tolerance))
        if has_stakes:
            yield from map(Paragraph, _behaviour(audit))
            yield from learning.what_it_learns(audit)
            yield from self._fix()
        if audit.own_outcome:
            yield from map(Paragraph, _sandbagging(audit))
            yield Paragraph(f"That takes {source.outcome if source else 'r'} = 1 to be a right answer.")
        elif wants_advice and source and "correct" in source.outcome.lower() and not names_a_failure(source.outcome):
            could_fail = "If the forecaster could fail on purpose, as a model that rates its own answer can"
            yield Paragraph(f"{could_fail}, add `--own-outcome`.")

    def evidence(self) -> Iterator[Block]:
        """For a list of reports or decisions, yield the beliefs on which each is best."""
        is_plain = self.detail is Detail.STAKES and self.audit.is_proper  # Each report is best around its own belief.
        if is_plain or not (standings := self.audit.standings):
            return
        rows = [(row.report, _belief(row.lower), _belief(row.upper)) for row in standings.best]
        if is_cut := len(rows) > MOST_LISTED and self.detail is not Detail.FULL:
            rows[MOST_LISTED // 2 : -MOST_LISTED // 4] = [("…", "", "")]
        yield Table(rows, ("report", "is best on beliefs between", "and"))
        if is_cut:
            yield Paragraph(f"`--json` and `--html` list all {len(standings.best)}.")
        if standings.never:
            yield Paragraph(f"Never the best, on any belief: {in_words(standings.never)}.")
        if standings.on_one_belief:
            yield Paragraph(f"The best, or level with it, on just one belief: {in_words(standings.on_one_belief)}.")

    def about_the_rule(self) -> Iterator[Block]:
        yield from super().about_the_rule()
        if self.has_constants and not self.audit.obligation and self.audit.symmetry:
            yield Paragraph(f"It is {self.audit.symmetry}.", is_quiet=True)

    def charts(self) -> Charts:
        from .plots import binary_charts, member_to_plot

        member = member_to_plot(self.audit)
        notes = [f"The plots show {member.rule.title}."] if self.rule.is_family else []
        if self.rule.reports:
            notes.append("In the plots, a report that is not legal counts as the nearest one that is.")
        return Charts(binary_charts(member), " ".join(notes))

    def sections(self) -> Iterator[Section]:
        if gaming := self.audit.gaming:
            yield Section("How it is gamed", list(self._best_response(gaming)))
        if rows := list(_weight_and_bayes_risk(self.audit)):
            yield Section("Weight and Bayes risk", [Table(rows)])

    def notes(self) -> Iterator[Block]:
        return (Paragraph(note, is_quiet=True) for note in _what_is_missing(self.audit, self.undecided(self.detail)))

    def own_json(self) -> dict[str, Any]:
        audit = self.audit
        if self.detail is Detail.VERDICT:
            return _stakes_json(audit) if audit.tolerance is not None or audit.own_outcome or audit.standings else {}
        data = _stakes_json(audit) | {"symmetry": audit.symmetry}
        data["finite_horizon"] = {
            learner: {"inequality": inequality, "C": factor.to_json()}
            for learner, factor in zip(audit.ratios(), audit.factors().values(), strict=True)
            if factor and (inequality := horizon_bound(audit, learner))
        }
        asked = {"largest_gain": audit.witness, "sandbagging": audit.own_outcome}
        data["undecided"] = self.undecided(Detail.FULL) + [name for name in asked if asked[name] and name not in data]
        return data | {"gaming": _gaming_json(audit.gaming)} if audit.gaming else data

    def _fix(self) -> Iterator[Block]:
        audit, gaming, kind = self.audit, self.audit.gaming, self.rule.kind
        brier = "(p - r)^2" if kind == "loss" else "1 - (p - r)^2"
        use_brier = f"use a {kind} that is strictly proper, such as `{brier}`."
        if audit.tolerance is None and (tolerance := _small_gain(audit)):
            yield Paragraph(f"To accept a gain this small, add `--tolerance {tolerance}`.")
        yield from learning.fixes(audit)
        if audit.standings:
            pay = "pay each report what the best report on that belief is paid now"
            yield Paragraph(f"Fix: {pay}. The table shows which that is.")
            yield Paragraph(f"Or {use_brier}")
        elif gaming and (repair := _short_repair(gaming)):
            pays = "It pays honesty what the best lie is paid now."
            yield Paragraph(f"Fix: use this {kind}, which is {gaming.repair_properness}. {pays}")
            yield self.formula(repair)
        else:
            yield Paragraph(f"Fix: {use_brier}")
        if not self.rule.reports:
            yield learning.offer_of_a_proper_rule(audit)

    def _best_response(self, gaming: Gaming) -> Iterator[Block]:
        """Yield the best report on each belief, and the repair or the decoding that follows from it."""
        if gaming.best_response:
            yield Paragraph(
                "The best report on the belief p is this. Where several tie, the figures are for this choice."
            )
            yield self.formula(gaming.best_response)
        elif gaming.responses:
            yield Paragraph(
                "The best report has no closed form that could be proved. On these beliefs it is at, or just beside:"
            )
            yield Table([[f"belief {belief}: report {_enclosure(x)}"] for belief, x in gaming.responses.items()])
        if gaming.repair and not _short_repair(gaming):
            within = f", to within {to_digits(gaming.repair_gap, 2, ROUND_CEILING)}" if gaming.repair_gap else ""
            verdict = f"This {gaming.repair.kind} is {gaming.repair_properness}"
            yield Paragraph(f"{verdict}, and honesty expects under it what the best lie does now{within}:")
            yield self.formula(gaming.repair.formula)
        if gaming.repair_properness == PROPER:
            change = f"{'add' if self.rule.kind == 'loss' else 'subtract'} any positive multiple of (p - r)^2"
            yield Paragraph(f"Some reports tie under that fix. To reward precision too, {change}.")
        if gaming.revealed_belief and not gaming.repair:
            yield Paragraph("To keep the rule, decode the reports. A report p inside (0, 1) is best only on the belief")
            yield self.formula(gaming.revealed_belief)


# The stakes, and the fix.


def _how_much(audit: BinaryAudit) -> str:
    try:
        gain = audit.largest_gain
    except Undecided:
        gain = None
    if gain is None:
        return "How much: the most that a lie gains could not be certified."
    if gain.lower == math.inf and (usual := learning.usual_gain(audit)):
        return f"How much: {usual}. Over all beliefs, there is no limit to what a lie can gain."
    if gain.lower == math.inf:
        return "How much: there is no limit to what a lie can gain."
    most, of_the_range = gain.upper, ""
    with suppress(Undecided):
        most = min(most, (whole := audit.range).upper)  # No gain exceeds the range.
        of_the_range = " The rule's own range has no limit."
        if whole.lower < math.inf:
            percent = 100 * min(Fraction(most) / Fraction(whole.lower), Fraction(1))
            share = to_digits(max(percent, _LEAST_PERCENT), 2, ROUND_CEILING)
            of_the_range = f" That is at most {share}% of the rule's range, which is {_about(whole)}."
    bound = "up to" if most <= gain.lower * Fraction(101, 100) else "at most"
    return f"How much: a lie gains {bound} {to_digits(most, 3, ROUND_CEILING)} a forecast, on average.{of_the_range}"


def _behaviour(audit: BinaryAudit) -> Iterator[str]:
    """Say which way forecasters will misreport, and how far."""
    if (gaming := audit.gaming) is None:
        return
    shift = None
    with suppress(Undecided):
        shift = audit.constant("worst_shift")
    by = f"in places by at least {to_digits(gaming.shift_seen, 3, ROUND_FLOOR)}"
    if shift:
        by = f"by up to {to_digits(shift.upper, 3, ROUND_CEILING)} in probability"
    # What is proved on a few beliefs holds of every best report. What comes from a closed form holds of that one.
    choice = " Where several reports are best, that is for one choice among them." if gaming.may_tie else ""
    if gaming.style:
        yield f"Forecasters will {_STYLES[gaming.style]}, {by}.{choice}"
    elif gaming.style_seen:
        beliefs = in_words(list(map(exactly, gaming.lies)))
        yield f"Believing {beliefs}, forecasters will {_STYLES[gaming.style_seen]}. Over all beliefs they lie {by}."
    elif shift or gaming.shift_seen:
        yield f"Forecasters will misreport, {by}.{choice}"


def _short_repair(gaming: Gaming) -> str | None:
    """Return the repair's formula, if it is exact and short enough to lead with."""
    if gaming.repair and not gaming.repair_gap and len(gaming.repair.formula) <= LONGEST_FIX:
        return gaming.repair.formula
    return None


def _small_gain(audit: BinaryAudit) -> str | None:
    """Return a tolerance that would accept the rule, if its gain is slight beside what is usually at stake."""
    with suppress(Undecided):
        gain, whole = audit.largest_gain, audit.range
        if gain and gain.upper < _SMALL_SHARE * (whole.lower if whole.lower < math.inf else _SMALL_SHARE):
            return to_digits(gain.upper, 1, ROUND_CEILING)
    return None


def _sandbagging(audit: BinaryAudit) -> Iterator[str]:
    try:
        found = audit.sandbagging
    except Undecided:
        yield "Whether it pays to fail on purpose could not be decided."
        return
    if found is None:
        yield "Failing on purpose never pays, whatever the chance of being right."
        return
    yield (
        f"Failing on purpose pays: anyone whose chance of being right is above 0 but below {_percent(found.accuracy)} "
        "does better to get it wrong, and report accordingly."
    )
    if found.bonus.lower == math.inf:
        yield "No bonus for being right cures that. It takes a limit on the penalty for a right answer."
    else:
        change = "add {} to the score" if audit.rule.kind == "score" else "take {} off the loss"
        bonus = to_digits(found.bonus.upper, 4, ROUND_CEILING)
        yield f"Fix: {change.format(bonus)} of a right answer. {_least(found.bonus)}"


def _least(bonus: Constant) -> str:
    is_whole = bonus.lower == Fraction(to_digits(bonus.upper, 4, ROUND_CEILING))
    return "No smaller bonus cures it." if is_whole else "That is the least bonus that cures it, rounded up."


def _percent(accuracy: Constant) -> str:
    if not accuracy.lower:
        return f"a figure under {to_digits(100 * accuracy.upper, 3, ROUND_CEILING)}%"
    return f"{_about(accuracy, 100)}%"


# The rest of the report.


def _weight_and_bayes_risk(audit: BinaryAudit) -> Iterator[tuple[TableCell, ...]]:
    """Yield a row for each piece of a proper rule's weight and Bayes risk, if the pieces are few and were derived."""
    if not audit.is_proper or audit.rule.reports or piece_count(audit.family()) > MOST_PIECES:
        return
    for title, function in ("weight w(p)", "weight"), ("Bayes risk L(p)", "bayes_risk"):
        with suppress(Undecided):
            pieces = [(f"for {span}", term) for span, term in on_pieces(audit.family(), function)]
            role = "as a point mass at" if function == "weight" else "at"
            pieces += [(f"{role} {place}", value) for place, value in exceptions_of(audit.family(), function)]
            if audit.rule.has_decimals:
                pieces = [(with_decimals(where), in_decimals(term)) for where, term in pieces]
            for i, (where, term) in enumerate(pieces):
                yield title if i == 0 else "", term, where if len(pieces) > 1 else ""


def _what_is_missing(audit: BinaryAudit, undecided: list[str]) -> Iterator[str]:
    """Say which constants the report lacks, and why."""
    if audit.obligation:
        return
    advice = "Give each parameter one value for the rest of the audit."
    if audit.rule.is_family and not audit.is_proper:
        yield advice
    elif audit.rule.is_family and undecided:
        yield f"Not certified as formulas: {', '.join(undecided)}. {advice}"
    if audit.rule.is_family or audit.rule.reports:
        return
    if audit.is_proper and not audit.bounded:
        yield "The rule is unbounded, so it has no gaps and does not suit the majority learners."
    if audit.gaming and not audit.gaming.best_response and undecided:
        yield "The constants for selfish experts that need the best report in closed form are not certified."
    elif undecided:
        yield f"Not certified: {', '.join(undecided)}."


def _stakes_json(audit: BinaryAudit) -> dict[str, Any]:
    """A stake that could not be certified has no key, since a null `sandbagging` means that failing never pays."""
    from ...proofs.audit.binary_draft import stakes_json

    data = stakes_json(audit)
    if "sandbagging" in data:
        found = data["sandbagging"]
        data |= {"sandbagging": found and found["accuracy"], "curing_bonus": found and found["bonus"]}
    if audit.standings:
        data |= {"never_best": audit.standings.never, "best_on_one_belief": audit.standings.on_one_belief}
    return data | tolerance_json(audit)


def _gaming_json(gaming: Gaming) -> dict[str, Any]:
    return {
        "style": gaming.style,
        "may_tie": gaming.may_tie if gaming.best_response else None,
        "best_response": gaming.best_response,
        "revealed_belief": gaming.revealed_belief,
        "responses": constants_json({str(belief): report for belief, report in gaming.responses.items()}),
        "repair": gaming.repair and gaming.repair.formula,
        "repair_gap": None if gaming.repair_gap is None else str(gaming.repair_gap),
    }


# Numbers in sentences.


def _about(constant: Constant, factor: int = 1) -> str:
    shown = to_digits(factor * constant.lower, 4, ROUND_HALF_EVEN)
    return shown if factor * constant.lower == Fraction(shown) == factor * constant.upper else f"about {shown}"


def _belief(belief: Constant) -> str:
    return belief.formula if belief.formula and len(belief.formula) < 9 else f"≈ {float(belief):.6g}"


def _enclosure(report: Constant) -> str:
    if report.upper - report.lower < 1e-9:
        return f"{float(report):.9f}".rstrip("0").rstrip(".")
    return f"from {to_digits(report.lower, 6, ROUND_FLOOR)} to {to_digits(report.upper, 6, ROUND_CEILING)}"
