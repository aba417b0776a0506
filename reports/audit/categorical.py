"""The report of a rule over K outcomes."""

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

from ...common.errors import Undecided
from ...proofs.audit.categorical import CategoricalAudit
from ...proofs.audit.constant import to_digits
from ...proofs.core.shape import IMPROPER, UNDECIDED
from ..blocks import Block, Charts, Paragraph
from . import learning
from .report import Detail, Report
from .subject import direction
from .verdicts import against_tolerance, grounds, members_in_words, properness_headline, tolerance_json


class CategoricalReport(Report):
    audit: CategoricalAudit

    def headline(self) -> tuple[str, str]:
        if self.rule.outcomes:
            return properness_headline(self.audit, f" with {self.rule.outcomes:,} outcomes")
        return properness_headline(self.audit, " with any number of outcomes" if self.audit.is_proper else "")

    def reading(self) -> str:
        return f"{direction(self.audit)} The outcome y runs from 1 to K."

    def lead(self) -> Iterator[Block]:
        audit = self.audit
        has_stakes = audit.witness and self.detail is not Detail.VERDICT and not self.rule.is_family
        # An example in which honesty loses without limit says little of a trained model, so the table comes first.
        is_extreme = has_stakes and audit.witness and "∞" in audit.witness.honesty and audit.learning
        example = list(map(Paragraph, [*grounds(audit), *_by_size(audit), *members_in_words(audit)]))
        if not is_extreme:
            yield from example
        if not audit.witness:
            return
        if has_stakes:
            yield Paragraph(_how_much(audit))
        if audit.tolerance is not None:
            yield Paragraph(against_tolerance(audit, audit.tolerance))
        if has_stakes:
            yield from learning.what_it_learns(audit)
            yield from example if is_extreme else ()
            yield from learning.fixes(audit)
        brier = "Sum((p[i] - r[i])^2)" if self.rule.kind == "loss" else "1 - Sum((p[i] - r[i])^2)"
        yield Paragraph(f"Fix: use a {self.rule.kind} that is strictly proper, such as `{brier}`.")
        if has_stakes:
            yield learning.offer_of_a_proper_rule(audit)

    def charts(self) -> Charts:
        from .triangle import triangle

        return Charts([triangle(self.audit)])

    def notes(self) -> Iterator[Block]:
        if not self.audit.is_proper:
            return
        if "mixability" in (undecided := self.undecided(self.detail)):
            yield Paragraph(f"The mixability constant is not certified{_known_ends(self.audit)}.")
        if others := [name for name in undecided if name != "mixability"]:
            yield Paragraph(f"Not certified: {', '.join(others)}.")
        if self.detail is not Detail.BRIEF:
            yield Paragraph("Strong properness is in the Euclidean norm of the whole report.", is_quiet=True)
        yield Paragraph("The gaps and the majority learners' ratios are defined for two outcomes only.", is_quiet=True)

    def own_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {} if self.detail is Detail.VERDICT else {"symmetry": None, "finite_horizon": {}}
        if self.audit.tie:
            data["tie"] = self.audit.tie.to_json()
        if self.audit.by_size:
            data["by_outcomes"] = self.audit.by_size
        with suppress(Undecided):
            if (self.detail is not Detail.VERDICT or self.audit.tolerance is not None) and self.audit.largest_gain:
                data["largest_gain"] = self.audit.largest_gain.to_json()
        return data | tolerance_json(self.audit)


def _how_much(audit: CategoricalAudit) -> str:
    """A gain that only beliefs near a face bring is not put first, if it may have no limit."""
    try:
        gain = audit.largest_gain
    except Undecided:
        gain = None
    if gain and gain.upper < math.inf:
        least, most = to_digits(gain.lower, 3, ROUND_FLOOR), to_digits(gain.upper, 3, ROUND_CEILING)
        amount = most if least == most else f"from {least} to {most}"
        return f"How much: the largest gain from a lie is {amount} a forecast, on average."
    parts = [usual] if (usual := learning.usual_gain(audit)) else []
    if gain and gain.lower == math.inf:
        parts.append("over all beliefs, there is no limit to what a lie can gain")
    else:
        parts += (
            [f"over all chances, the largest is proved to be {to_digits(gain.lower, 3, ROUND_FLOOR)} or more"]
            if gain
            else []
        )
        parts.append("no upper limit is certified" + ("" if audit.rule.outcomes else ", which would need --outcomes"))
    first, *others = parts
    return " ".join([f"How much: {first}.", *(f"{part[0].upper()}{part[1:]}." for part in others)])


def _by_size(audit: CategoricalAudit) -> Iterator[str]:
    """Say for which small K the rule is proper, and at which it first fails."""
    proved = {size: verdict for size, verdict in audit.by_size.items() if verdict not in (IMPROPER, UNDECIDED)}
    for verdict in dict.fromkeys(proved.values()):
        sizes = ", ".join(str(size) for size in proved if proved[size] == verdict)
        yield f"It is {verdict} for K = {sizes}."
    if audit.witness and not audit.rule.outcomes and len(audit.witness.belief) > 2:
        size = len(audit.witness.belief)
        if len(proved) == size - 2:
            yield f"So it fails first at K = {size}."
        elif IMPROPER not in audit.by_size.values() and not audit.rule.is_family:
            yield "No lie was found at a smaller K."


def _known_ends(audit: CategoricalAudit) -> str:
    with suppress(Undecided):
        if (ends := audit.mixability_ends) and ends.upper < math.inf:
            lower, upper = to_digits(ends.lower, 6, ROUND_FLOOR), to_digits(ends.upper, 6, ROUND_CEILING)
            return f", but lies from {lower} to {upper}"
    return ""
