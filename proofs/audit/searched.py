"""The audit of code that has no formula and no list of reports, so that only a search can speak of it.

A search can show a lie. It never proves a rule proper: with no lie found, the verdict is "undecided".
"""

from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from flint import arb

from ...common.errors import InputError
from ...symbolic.calling.findings import Lie, SearchResult
from ...symbolic.rule import NO_FORMULA, Rule
from ..certificates import Draft
from ..core.constants import Declaration
from ..core.facts import Case
from ..core.shape import IMPROPER, UNDECIDED
from .base import Audit
from .constant import Constant, to_digits
from .kinds import AuditKind
from .verdict import Verdict
from .witness import Witness, told_apart

if TYPE_CHECKING:
    from .decoder import Decoder

_NEEDS_MORE = (
    "needs a list of reports, as from --reports 0..1 --step 0.01, or code that the reader can turn into a formula"
)


class SearchedAudit(Audit, kind=AuditKind.SEARCHED):
    """`search` has what was tried. Its figures are measured in floats, and are not proved."""

    def __init__(self, rule: Rule, tolerance: Fraction | None = None, own_outcome: bool = False) -> None:
        if own_outcome:
            raise InputError(f"--own-outcome {_NEEDS_MORE}")
        if not (rule.calls and rule.calls.search):
            raise InputError("this rule has no formula, and has not been run")
        self.search: SearchResult = rule.calls.search
        calls, source = replace(rule.calls, agreed=0), rule.source and replace(rule.source, formula=NO_FORMULA)
        unread = Rule(NO_FORMULA, rule.kind, source=source, reports=rule.reports, outcomes=calls.size, calls=calls)
        super().__init__(unread, tolerance)

    def _infer_kind(self, rule: Rule) -> str:
        raise InputError("say --loss or --score")  # Running the code settles this, so it is never asked.

    def _decide(self) -> Verdict:
        if lie := self.search.simplest:
            return Verdict(IMPROPER, self._witness(lie))
        return Verdict(
            UNDECIDED, obligation=f"no lie was found among {len(self.search.rows)} reports, but that is no proof"
        )

    def _derive(self, constant: Declaration) -> None:
        return None

    def _derived_decoder(self) -> "Decoder | None":
        from .decoder import of_fitted_rule
        from .fitted import fit_to

        if not (fit := fit_to(self.search)):
            return None
        found = of_fitted_rule(fit.rule, self.rule.is_categorical)
        return replace(found, lowest=max(found.lowest, fit.least), highest=min(found.highest, 1 - fit.least))

    def _draft(self) -> Draft:
        raise InputError(f"a search has no certificate or written proof. That {_NEEDS_MORE}")

    @property
    def constant_names(self) -> Sequence[str]:
        return ()

    @property
    def members(self) -> None:
        return None

    @property
    def lies(self) -> dict[Case, Witness[Any]]:
        return {}

    @property
    def largest_gain(self) -> Constant | None:
        """What the best lie that was found is sure to gain. A search gives no upper end."""
        if not (lie := self.search.largest):
            return None
        return Constant(
            "the largest gain from a lie", None, (to_digits(lie.gain - lie.rounding, 6, ROUND_FLOOR), "inf")
        )

    @property
    def is_tolerated(self) -> bool:
        """Whether a tolerance was given, and nothing that was tried gains more. This is not a proof."""
        return self.tolerance is not None and self.search.most_seen <= self.tolerance and not self.search.is_unbounded

    def _passes_on_its_values(self) -> bool | None:
        if (training := self.rule.calls and self.rule.calls.training) and training.reaches_truth:
            return True if self.tolerance is not None else None  # A lie in the value is then not what a model learns.
        if self.is_tolerated:
            return True
        lie = self.search.largest
        return False if lie and lie.gain - lie.rounding > (self.tolerance or 0) else None

    def _witness(self, lie: Lie) -> Witness[Any]:
        kind = str(self.rule.kind)
        values = told_apart(*[arb(x if kind == "loss" else -x) for x in (lie.lie, lie.honesty)])
        if self.rule.is_categorical:
            return Witness(lie.belief, lie.report, *values, kind)
        return Witness(lie.belief[1], lie.report[1], *values, kind)
