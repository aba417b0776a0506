"""Find the units of a function's report: from its names, or from how its value moves outside [0, 1]."""

import math
from collections.abc import Sequence
from itertools import cycle, islice, pairwise, product

from ...common.errors import InputError
from ..names import LOG, LOGIT, names_a_probability, scale_in_name, words_in
from .caller import Caller
from .findings import Request
from .loading import CallFailed, LoadedFunction
from .trials import SAME_RULE, SHIFT


def named_scale(function: LoadedFunction) -> str | None:
    """Return the scale that the report's name gives or, if that name says nothing, the function's."""
    if (scale := scale_in_name(function.report)) or names_a_probability(function.report):
        return scale
    words = words_in(function.title)
    if {"logit", "logits"} & set(words):
        return LOGIT
    return LOG if words[:1] == ["nll"] else None


def require_units_of_reports(function: LoadedFunction, request: Request, scale: str | None) -> None:
    """With no --scale, the legal reports were taken for probabilities. Refuse code that shows another scale."""
    if scale and not request.scale and not request.has_every_report:
        raise InputError(
            f"{function.report} may not be a probability. Give --reports in its own units with --scale {scale}, or "
            "--scale 1 if it is one"
        )


def shown_scale(caller: Caller) -> str | None:
    """Return "logit" if the code plainly takes logits. Refuse it if it may take percentages."""
    if caller.has_classes:
        return LOGIT if not names_a_probability(caller.function.report) and ignores_a_shift(caller) else None
    try:
        if _levels_off(caller, 1, (1, 3, 8)) and _levels_off(caller, 0, (0, -2, -7)):
            return None if names_a_probability(caller.function.report) else LOGIT
        changes = [_changes(caller, outcome, (1, 34, 67, 100)) for outcome in (0, 1)]
    except CallFailed:
        return None
    is_curved = any(not math.isclose(row[0], row[-1], rel_tol=SAME_RULE) for row in changes)
    if is_curved and all(a * b < 0 for a, b in product(*changes)):
        raise InputError(f"{caller.function.report} may be a percentage. Give --scale 100, or --scale 1 if it is not")
    return None


def ignores_a_shift(caller: Caller) -> bool:
    """Whether adding one number to every class's report changes nothing, which is the mark of a softmax."""
    logits = list(islice(cycle([0.7, 0.1, 0.2]), caller.size))
    try:
        base, shifted, other = (
            float(caller.value(x, 0)) for x in (logits, [z - SHIFT for z in logits], [0.1, *logits[1:]])
        )
    except CallFailed:
        return False
    return abs(shifted - base) < SAME_RULE * abs(other - base)


def _changes(caller: Caller, outcome: int, reports: Sequence[float]) -> list[float]:
    """Return how the value changes from each of these reports to the next."""
    values = [float(caller.value(repr(x) if caller.request.is_text else float(x), outcome)) for x in reports]
    return [b - a for a, b in pairwise(values)]


def _levels_off(caller: Caller, outcome: int, reports: Sequence[float]) -> bool:
    """Whether the value goes on improving beyond [0, 1], ever more slowly, as it does through a sigmoid."""
    (inside,), (first, second) = _changes(caller, outcome, (1 - outcome, outcome)), _changes(caller, outcome, reports)
    (behind,) = _changes(caller, outcome, (4 - 7 * outcome, 1 - outcome))  # A logarithm has no slope there.
    return behind * inside > 0 and first * inside > 0 and second * inside >= 0 and abs(second) < abs(first)
