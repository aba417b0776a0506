"""Try one convention for calling a function.

A wrong convention looks like a lie, so it is not enough that a call returns. Backing the outcome that happens must pay,
the same call must give the same value, and a forecast must earn the same alone as in a batch.
"""

import math
import re
from collections.abc import Sequence

from ...common.errors import InputError
from ..names import LOGIT
from .batches import ERRORS_IN_A_BATCH, ballast_for, require_independence
from .caller import Caller, Report, require_same
from .loading import CallFailed
from .probes import as_report, backing, milder
from .rounding import usual_rounding

_REPEATS = 5
SHIFT = 3  # This is taken from every logit, to see whether the code notices.
_SMALL_SHIFTS = -0.25, 0.25
SAME_RULE = 0.03  # Two conventions agree if their values differ by at most this share of their spread.
SAME_RESULT = 1e-5  # Two sums of the same float32 cells differ by less than this share.
_YES_OR_NO = re.compile(r"correct|right|won|win|happened|hit|success|^is_")


class Unusable(Exception):
    """The code returns numbers under a convention, but not those of a scoring rule."""


class OtherLabels(Unusable):
    """Backing an outcome does not pay on labels counted from 0, so the code may want labels of another kind."""


class NoSoftmax(Unusable):
    """The code takes a logit for each class, but not through a softmax, so they are no single forecast."""


def tested(caller: Caller, is_kind_known: bool, needs_ballast: bool) -> Caller:
    reports = backing(caller)
    if needs_ballast:
        caller.ballast = ballast_for(caller, reports)
    repeatable_value(caller, reports[0], 0, _REPEATS)
    if labels := None if caller.request.are_decisions or caller.request.is_text else _other_labels(caller, reports):
        raise InputError(f"its labels seem to {labels}. Write an adapter whose labels begin at 0")
    direction_of(caller, is_kind_known)
    if caller.layout.is_batch:
        require_independence(caller, reports, milder(caller), is_continuous=not caller.request.listed)
    if caller.has_classes and caller.scale == LOGIT:
        _require_a_softmax(caller, reports, milder(caller)[1])
    return caller


def _require_a_softmax(caller: Caller, reports: Sequence[Report], mild: Report) -> None:
    """The logits that are passed for K outcomes are log-probabilities. They stand for a report only under a softmax.

    A slight penalty on their shift, such as z-loss, is allowed if a model cannot gain by shifting them.
    """

    def shifted(logits: Report, shift: float) -> float:
        assert isinstance(logits, list)
        return float(caller.value([z + shift for z in logits], 0))

    right, wrong = shifted(reports[0], 0), shifted(reports[1], 0)
    unshifted = shifted(mild, 0)
    gain = max((unshifted - shifted(mild, x)) * math.copysign(1, wrong - right) for x in _SMALL_SHIFTS)
    pays = gain > SAME_RESULT**2 * abs(wrong - right) and gain > ERRORS_IN_A_BATCH * usual_rounding(caller)
    if pays or abs(shifted(reports[0], -SHIFT) - right) > SAME_RULE * abs(wrong - right):
        raise NoSoftmax("changed when one number was added to every logit, which a softmax would not notice")


def _other_labels(caller: Caller, reports: Sequence[Report]) -> str | None:
    """Say how the code numbers its outcomes, if plainly not from 0. Another convention might then fit by luck."""
    if caller.size > 2:  # Each label singles out the class before it.
        rows = ([float(caller.value(reports[(y + i) % caller.size], y)) for i in (-1, 0, 1)] for y in range(3))
        return "begin at 1" if all(abs(own - b) < SAME_RULE * abs(own - a) for a, own, b in rows) else None
    if caller.has_classes or caller.value(reports[0], 0) != caller.value(reports[1], 0):
        return None
    try:  # A margin loss depends on label × report alone. Unlike a loss for one-hot labels, it is not linear in it.
        right, wrong, mirrored, blank = (caller.value(z, y) for z, y in ((3.0, 1), (3.0, -1), (-3.0, -1), (3.0, 0)))
    except CallFailed:
        return None
    return "be −1 and 1" if right == mirrored != wrong and abs(right + wrong - 2 * blank) > SAME_RULE else None


def repeatable_value(caller: Caller, report: Report, outcome: int, calls: int = 2) -> float:
    values = [float(caller.value(report, outcome)) for _ in range(calls)]
    require_same(caller, report, outcome, values)
    return values[0]


def direction_of(caller: Caller, is_kind_known: bool) -> int:
    """Return 1 if backing the outcome that happens gives the lower value, and −1 if the higher."""
    if caller.request.are_decisions:
        return 0
    reports, listed, signs = backing(caller), caller.request.listed, []
    if listed and all(caller.value(reports[0], y) == caller.value(reports[1], y) for y in (0, 1)):
        reports = [as_report(listed[end], caller.request) for end in (0, -1)]  # Only the ends may differ.
    outcomes = list(dict.fromkeys((0, 1, caller.size - 1)))
    for outcome in outcomes:
        values = {backed: float(caller.value(reports[backed], outcome)) for backed in outcomes}
        if any(map(math.isnan, values.values())):
            raise Unusable("returned NaN")
        right = values[outcome]
        signs.append({1 if value > right else -1 for value in values.values() if value != right})
    seen = set().union(*signs)
    if not seen:
        raise Unusable("gave the same value to a high report and a low one")
    # An outcome with a name like `correct` cannot be misread, so the rule may be as odd as it likes.
    is_plainly_binary = is_yes_or_no(caller)
    is_contradictory = len(seen) > 1 and not (is_plainly_binary and is_kind_known)
    ignores_an_outcome = not all(signs) and not is_plainly_binary
    if is_contradictory or ignores_an_outcome:
        raise OtherLabels("did not reward backing each outcome that happened")
    return max(seen)


def is_yes_or_no(caller: Caller) -> bool:
    """Tell whether the outcome has a name, such as `correct`, that can only mean 0 or 1."""
    return not caller.has_classes and bool(_YES_OR_NO.search(caller.function.outcome.lower()))
