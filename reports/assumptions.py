"""What a verdict on a loss for a number assumes. Audits, written proofs and `check` all say it."""

from collections.abc import Callable

from ..symbolic.quantities.rule import QuantityRule
from ..symbolic.quantities.target import HUBER, QUANTILE, SD, VARIANCE


def assumptions(rule: QuantityRule, written: Callable[[str], str] = str) -> str:
    """Say which outcomes, reports and beliefs a verdict covers. `written` gives the form of one of the user's names."""
    names = {each.name for each in rule.target.statistics}
    reports = "each report" if len(rule.reports) > 1 else "the report"
    if rule.target.has_spread:
        reports = f"{written(rule.reports[0])}, while {written(rule.reports[1])} is above 0"
    elif rule.target.are_ordered:
        reports += ", though none is below the one before"
    moment = ""
    if names - {QUANTILE, HUBER}:
        moment = "a finite variance, " if names & {SD, VARIANCE} else "a finite mean, "
    outcomes = "number above 0" if rule.is_positive else "real number"
    return (
        f"The outcome {written(rule.outcome)} may be any {outcomes}, and so may {reports}. "
        f"A belief may be any distribution that gives {moment}"
        f"a finite expected {rule.kind} at every report, and an honest report that is legal."
    )
