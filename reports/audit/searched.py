"""The report of code that only a search speaks for. It never calls the code proper."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

from ...proofs.audit.constant import to_digits
from ...proofs.audit.searched import SearchedAudit
from ...symbolic.names import LOG, LOGIT
from ..blocks import Block, Charts, Paragraph
from . import learning
from .report import Detail, Report
from .subject import direction
from .verdicts import tolerance_json

_MUCH_MORE = 1.05
_NAMES = {"log": "log loss", "brier": "the Brier score", "rps": "the ranked probability score"}


class SearchedReport(Report):
    audit: SearchedAudit

    def headline(self) -> tuple[str, str]:
        scope = f" with {self.rule.outcomes:,} outcomes" if self.rule.outcomes else ""
        if self.audit.witness:
            return f"Improper{scope}, as called", "it pays to lie."
        return f"No lie found{scope}", "this is a search, and not a proof."

    def reading(self) -> str:
        return direction(self.audit)

    def lead(self) -> Iterator[Block]:
        audit, search = self.audit, self.audit.search
        if audit.witness and search.largest:
            yield Paragraph(f"For example, {audit.witness.told(self.rule)}.")
            gain, rounding = to_digits(search.largest.gain, 3, ROUND_FLOOR), _up(search.largest.rounding)
            yield Paragraph(
                f"How much: the best lie that was confirmed gains {gain} a forecast, on average. Rounding is estimated "
                f"at {rounding} or less, and the same calls gave the same values again."
            )
            if search.most_seen > _MUCH_MORE * search.largest.gain:
                yield Paragraph(f"A gain of about {_up(search.most_seen)} was seen too, and not confirmed.")
        else:
            most = f"gains more than {_up(search.most_seen)}" if search.most_seen else "gains anything"
            yield Paragraph(
                f"Each of {len(search.rows)} reports was tried as a belief against all the others, and none {most}. "
                f"The rounding in a typical value, with any fine steps, is estimated at {_up(search.rounding)}."
            )
        if count := search.left_out:
            which = "One report was" if count == 1 else f"{count} reports were"
            yield Paragraph(f"{which} left out, where a chance is near 0 or 1 and the code gives no finite value.")
        if search.is_unbounded:
            yield Paragraph("On such a report it is infinitely good.")
        if self.rule.calls and (name := self.rule.calls.likeness):
            words = _NAMES.get(name, f"the {name} rule")
            yield Paragraph(
                f"On a sample of those calls, away from certainty, it matches {words}, apart from a scale and offsets."
            )
        has_table = self.detail is not Detail.VERDICT and audit.learning
        if has_table:
            yield from learning.what_it_learns(audit)
            yield from learning.fixes(audit)
        yield from map(Paragraph, self._advice())
        if has_table:
            yield learning.offer_of_a_proper_rule(audit)

    def _advice(self) -> Iterator[str]:
        audit, calls = self.audit, self.rule.calls
        training = calls and calls.training
        if training and not training.reaches_truth:
            yield "Fix: let the gradient flow through the whole of a strictly proper loss, such as log loss."
        elif audit.passes:
            accepted = (
                "training rests at each truth that was tried"
                if training
                else "no gain in the search is above the tolerance"
            )
            yield f"Accepted: {accepted}. That is measured, and not proved."
        elif audit.witness and not training:
            if self.detail is not Detail.VERDICT:
                yield f"Fix: use a {self.rule.kind} that is strictly proper, such as log loss or the Brier score."
        elif audit.tolerance is None and not (audit.search.is_unbounded or (calls and calls.exploits)):
            cannot_list = self.rule.outcomes or (calls and calls.scale in (LOGIT, LOG))
            listed = "" if cannot_list else " For a proof, list the legal reports with `--reports` and `--step`."
            yield f"To accept the result of a search, add `--tolerance`.{listed}"

    def charts(self) -> Charts:
        return Charts([])

    def own_json(self) -> dict[str, Any]:
        audit, search, calls = self.audit, self.audit.search, self.rule.calls
        data: dict[str, Any] = {
            "search": {
                "reports": len(search.rows),
                "largest_gain_seen": search.most_seen,
                "left_out": search.left_out,
                "rounding": search.rounding,
                "matches": calls and calls.likeness,
            }
        }
        if audit.largest_gain:
            data["largest_gain"] = audit.largest_gain.to_json()
        return data | tolerance_json(audit)


def _up(value: float) -> str:
    return to_digits(value, 2, ROUND_CEILING)
