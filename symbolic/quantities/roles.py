"""Which names are the reports and which is the outcome, and which way is better, where the user has not said."""

import math
import re
from collections.abc import Callable, Sequence

from flint import fmpq

from ...common.errors import InputError
from ..names import report_and_outcome
from .target import DEVIATION, QUANTILE, SD, SHORTFALL, SPREADS, VARIANCE, Target

_OUTCOME_NAMES = re.compile(r"y|y_?true|targets?|labels?|outcomes?|truth|actuals?|observed|obs")
# The usual names of a second report. The first is then whichever name is left.
_SECOND_NAMES = {
    SD: r"(log_?)?(s|sd|sigma|std(dev)?|scale)",
    VARIANCE: r"(log_?)?(v|var(iance)?|sigma2)",
    DEVIATION: r"(log_?)?(b|scale|mad)",
    SHORTFALL: r"e|es|shortfall|cvar",
    QUANTILE: r"ub|hi|high|upper(_\w+)?",
}
_TRIED_OUTCOMES = fmpq(2), fmpq(5)
_NEAR, _FAR = fmpq(33, 32), (fmpq(50), fmpq(1, 50))  # reports, as multiples of the outcome


def roles_among(
    names: Sequence[str], target: Target, reports: Sequence[str], outcome: str | None
) -> tuple[tuple[str, ...], str]:
    """Return the reports and the outcome. `names` are those that need a value, and either role may be given already."""
    count = target.report_count
    if count == 1 and len(reports) <= 1:
        if sorted(names) == ["x", "y"] and not (reports or outcome):
            return ("x",), "y"
        if found := report_and_outcome(names, reports[0] if reports else None, outcome):
            return found[:1], found[1]
    left = [name for name in names if name not in reports]
    usual = [name for name in left if _OUTCOME_NAMES.fullmatch(name.lower())]
    candidates = left if reports and len(left) == 1 else usual
    if not outcome and len(candidates) == 1:
        outcome = candidates[0]
    left = [name for name in left if name != outcome]
    if outcome and not reports and len(left) == count == 2:
        seconds = [name for name in left if re.fullmatch(_SECOND_NAMES[target.statistics[1].name], name.lower())]
        if re.fullmatch(r"l(b|o|ow|ower)? u", " ".join(sorted(map(str.lower, left)))):  # Beside v, u is no upper end.
            seconds = [max(left, key=str.lower)]
        if len(seconds) == 1:
            reports = [name for name in left if name not in seconds] + seconds
    if not (outcome and reports):
        several = ",".join(["NAME"] * min(count, 3)) + (",…" if count > 3 else "")
        in_one_array = " One array of all the quantiles needs --run." if target.are_ordered and len(names) == 2 else ""
        raise InputError(
            f"say which of {', '.join(names) or 'its names'} is which, with --report {several} and --outcome NAME. "
            f"Give any constant with --param NAME=VALUE.{in_one_array}"
        )
    return tuple(reports), outcome


def are_spreads(target: Target) -> list[bool]:
    """Return whether each report is a spread. The target "any" has no statistics, but has one report, which is not."""
    return [each.name in SPREADS for each in target.statistics] or [False]


def kind_by_values(target: Target, value: Callable[[list[fmpq], fmpq], float]) -> str:
    """Tell a loss from a score, by what a right report earns, and those that are far too high and too low."""

    def reporting(centre: fmpq, outcome: fmpq) -> float:
        return value([fmpq(1) if is_spread else centre for is_spread in are_spreads(target)], outcome)

    def change(y: fmpq) -> float:
        if math.isnan(right := reporting(y, y)):  # Balls may not tell that the two are equal.
            right = reporting(y * _NEAR, y)
        return sum(reporting(y * far, y) - right for far in _FAR)

    changes = list(map(change, _TRIED_OUTCOMES))
    if not (all(x > 0 for x in changes) or all(x < 0 for x in changes)):
        raise InputError("it is not clear whether lower or higher is better, so say --loss or --score")
    return "loss" if changes[0] > 0 else "score"
