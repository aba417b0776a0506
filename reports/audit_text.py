"""An audit, and a checked certificate, in plain words."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import TYPE_CHECKING

from ..common.errors import Undecided
from ..proofs.audit import Audit
from ..proofs.certificates import TRUSTED
from ..proofs.constant import ABOUT, Constant, to_digits
from ..proofs.core.certificate import Checked
from ..proofs.core.ratios import LEARNERS
from ..proofs.functions import exceptions_of, pieces_of
from ..proofs.gaming import Gaming
from ..symbolic.printer import brief
from ..symbolic.terms import Term

if TYPE_CHECKING:
    from ..symbolic.reading.source import Source

MOST_PIECES = 6
LONGEST_HEADING = 200  # A rounding is written out with a branch for each value.
CAVEAT = "The verdict is about the standard form only. It does not say that the rule as typed rewards honesty."
TIGHTNESS = "Each bound is proved. That none can be lowered is derived on paper, and only partly machine-checked."
_MEANINGS = {
    "strictly proper": "whatever a forecaster believes, reporting it is the one best strategy",
    "proper": "honesty is always a best strategy, but some other reports tie with it",
}
_STYLES = {
    "extremise": "extremise: they report nearer 0 or 1 than they believe",
    "hedge": "hedge: they pull their reports towards 1/2",
    "reverse": "reverse their reports: they never report on their own belief's side of 1/2",
    "lean high": "lean high: they report more than they believe",
    "lean low": "lean low: they report less than they believe",
}


def audit_text(audit: Audit, verdict_only: bool = False) -> str:
    rule = audit.rule
    is_worth_showing = rule.source and rule.formula != rule.source.formula and len(rule.formula) <= LONGEST_HEADING
    heading = f"{rule.label}: {rule.formula}" if rule.name or rule.original or is_worth_showing else rule.label
    lines = [reading(audit), heading, "", verdict(audit)]
    if not verdict_only and not audit.obligation:
        for section in (gaming_lines(audit), _functions(audit), _constants(audit), _ratios(audit), notes(audit)):
            lines += ["", *body] if (body := list(section)) else []
    return "\n".join(map(printable, lines))


def reading(audit: Audit) -> str:
    typed = audit.rule.original.rule if audit.rule.original else audit.rule
    better = "lower" if typed.kind == "loss" else "higher"
    how = ", judging by what right and wrong reports earn" if audit.is_kind_inferred else ""
    read = f"Read as a {typed.kind} ({better} is better){how}. The outcome r is 0 or 1."
    if original := audit.rule.original:
        read += f" p is a decision from {original.lower} to {original.upper}, and the standard form is a loss."
    return f"{read} {_translated(typed.source)}" if typed.source else read


def _translated(source: "Source") -> str:
    report = source.own(source.report)
    units = {"1": report, "logit": f"the sigmoid of {report}"}.get(source.scale, f"{report} over {source.scale}")
    words = f"The formula read is {source.formula}, and the verdict is about that, over the reals."
    if (source.report, source.outcome, source.scale) != ("p", "r", "1"):
        outcome = "" if source.outcome == "r" else f", and r is {source.own(source.outcome)}"
        words += f" Below, p is {units}{outcome}."
    if source.refuses_an_end:
        words += " The code refuses a report at an end of its range, but the verdict covers both ends."
    return words


def verdict(audit: Audit) -> str:
    if original := audit.rule.original:
        return (
            f"The standard form is {audit.properness}: it charges each belief p the loss of the best decision on it, "
            f"which is {original.decision}. {CAVEAT}"
        )
    if audit.witness:
        source = audit.rule.source
        return f"Improper: {audit.witness}.{source.lie(audit.witness.report) if source else ''}"
    if audit.obligation:
        return f"Undecided: no profitable lie was found, and this remains to be proved: {audit.obligation}."
    values = ", ".join(map(str, audit.rule.parameters))
    scope = f" for every {values}" * audit.rule.is_family
    if scope and audit.properness == "proper":
        return f"Proper{scope}, but not always strictly: in some members, other reports tie with honesty."
    return f"{audit.properness.capitalize()}{scope}: {_MEANINGS[audit.properness]}."


def gaming_lines(audit: Audit) -> Iterator[str]:
    """How the rule is gamed and how to repair it. Lines that start with spaces are formulas or figures."""
    if (gaming := audit.gaming) is None:
        return
    shift = audit.constants()["worst_shift"]
    by = f"by up to {str(shift).partition(' = ')[0]}"
    if not shift:
        by = f"in places by at least {to_digits(gaming.shift_seen, 3, ROUND_FLOOR)}"
    if gaming.style:
        yield f"Forecasters will {_STYLES[gaming.style]}, {by}."
    elif gaming.style_seen:
        beliefs = _listed(list(map(str, gaming.lies)))
        yield f"Believing {beliefs}, forecasters will {_STYLES[gaming.style_seen]}, {by}."
    elif shift or gaming.shift_seen:
        yield f"Forecasters will misreport, {by}."
    if gaming.best_response:
        yield "The best report on the belief p is this. Where several tie, the figures are for this choice."
        yield f"  {gaming.best_response}"
    elif gaming.responses:
        yield "The best report has no closed form that could be proved. On these beliefs it is at, or just beside:"
        yield from (f"  belief {belief}: report {_enclosure(report)}" for belief, report in gaming.responses.items())
    yield from _repair(gaming)


def function_pieces(audit: Audit) -> Iterator[tuple[str, list[tuple[str, Term]]]]:
    """A proper rule's weight and Bayes risk, each with its title, if its pieces could be derived."""
    for title, function in (("weight w(p)", "weight"), ("Bayes risk L(p)", "bayes_risk")) * audit.is_proper:
        with suppress(Undecided):
            pieces = [(f"for {span}", term) for span, term in pieces_of(audit.rule, function)]
            role = "as a point mass at" if function == "weight" else "at"
            pieces += [(f"{role} {place}", value) for place, value in exceptions_of(audit.rule, function)]
            yield title, pieces


def best_learner(audit: Audit) -> Iterator[str]:
    """Which majority learner suits the rule, in sentences."""
    ratios = {name: ratio for name, ratio in audit.ratios().items() if ratio}
    finite = {name: ratio for name, ratio in ratios.items() if ratio.upper < math.inf}
    least = min((ratio.upper for ratio in finite.values()), default=0)
    if best := [name for name, ratio in finite.items() if ratio.lower <= least]:
        among = " of those certified" if set(LEARNERS) & set(audit.undecided) else ""
        yield f"{_listed(best)} {'suits' if len(best) == 1 else 'suit'} this rule best{among}: ratio {finite[best[0]]}."
    if unbounded := [name for name in ratios if name not in finite]:
        yield f"{_listed(unbounded)} {'has' if len(unbounded) == 1 else 'have'} no finite ratio with this rule."


def horizon_bound(audit: Audit, learner: str) -> str:
    """The finite-horizon inequality, with its constants rounded up. Empty if the ratio is infinite or unknown."""
    with suppress(Undecided):
        ratio, factor = audit.constant(learner), audit.constant(f"C {learner}")
        if ratio and factor and ratio.upper < math.inf:
            multiple, constant = (to_digits(x.upper, 6, ROUND_CEILING) for x in (ratio, factor))
            return f"M ≤ {multiple}·(1 + η)·m + {constant}·ln(n)/η"
    return ""


def notes(audit: Audit) -> Iterator[str]:
    if audit.rule.is_family:
        yield "Give each parameter one value for the rest of the audit."
        return
    if audit.is_proper and not audit.bounded:
        yield "The rule is unbounded, so it has no gaps and does not suit the majority learners."
    if audit.gaming and not audit.gaming.best_response and audit.undecided:
        yield "The constants for selfish experts that need the best report in closed form are not certified."
    elif audit.undecided:
        yield f"Not certified: {', '.join(audit.undecided)}."


def checked_text(checked: Checked) -> str:
    trusted = [*TRUSTED, *[f"z3, for {len(checked.queries)} of the inequalities"] * bool(checked.queries)]
    rule = checked.rule
    lines = [f"The certificate holds for the {rule.kind} {' '.join(rule.formula.split())}"]
    lines += [f"with {', '.join(map(str, rule.parameters))}"] * bool(rule.parameters)
    lines += ["", "Established:", *[f"  {claim}" for claim in checked.established or ["nothing"]]]
    lines += ["", "Trusted:", *[f"  {part}" for part in trusted]]
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in line)


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _enclosure(report: Constant) -> str:
    if report.upper - report.lower < 1e-9:
        return f"{float(report):.9f}".rstrip("0").rstrip(".") or "0"
    return f"from {to_digits(report.lower, 6, ROUND_FLOOR)} to {to_digits(report.upper, 6, ROUND_CEILING)}"


def _repair(gaming: Gaming) -> Iterator[str]:
    if repair := gaming.repair:
        payment = "score each forecaster as if they had made that report"
        if gaming.repair_gap:
            gap = to_digits(gaming.repair_gap, 2, ROUND_CEILING)
            payment = f"on every belief, let honesty expect what gaming does now, to within {gap}"
        elif not gaming.best_response:
            payment = "on every belief, let honesty expect what gaming does now"
        yield f"Repair: {payment}. This {repair.kind} is {gaming.repair_properness}:"
        yield f"  {repair.formula}"
        if gaming.repair_properness == "proper":
            verb = "add" if repair.kind == "loss" else "subtract"
            yield f"Some reports tie under it. To reward precision too, {verb} any positive multiple of (p - r)^2."
    elif gaming.revealed_belief:
        yield "Repair: keep the rule, and decode the reports. A report p inside (0, 1) is best only on the belief"
        yield f"  {gaming.revealed_belief}"
    else:
        yield "No repair could be proved. `brier`, `log` and `spherical` are all proper."


def _functions(audit: Audit) -> list[str]:
    rows = [("symmetry", audit.symmetry)] if audit.symmetry else []
    for title, pieces in function_pieces(audit):
        shown = [brief(term, 100) + f"  {where}" * (len(pieces) > 1) for where, term in pieces[:MOST_PIECES]]
        shown += [f"and {len(pieces) - MOST_PIECES} more pieces"] * (len(pieces) > MOST_PIECES)
        rows += [(title * (i == 0), line) for i, line in enumerate(shown)]
    return aligned(rows, "")


def _constants(audit: Audit) -> list[str]:
    found = [each for name, each in audit.constants().items() if each and name != "worst_shift"]
    short = [(each.title, str(each), each.source.replace("Roughgarden and Schrijvers", "RS")) for each in found]
    rows = [row[:2] for row in short] if any(len(row[1]) > 60 for row in short) else short
    return ["Constants (RS is Roughgarden and Schrijvers, 2017)", *aligned(rows)] if rows else []


def _ratios(audit: Audit) -> list[str]:
    rows = [(ABOUT[name][0], str(ratio), horizon_bound(audit, name)) for name, ratio in audit.ratios().items() if ratio]
    experts = "selfish experts, judged on their beliefs" if audit.witness else "experts"
    heading = f"Worst-case ratio of a learner's absolute loss M to the best m of n {experts}, for η ≤ 1/2"
    return [heading, *aligned(rows), *best_learner(audit), TIGHTNESS] if rows else []
