"""Try every report on a list, and then the text that a model might write in place of one."""

import math
import random
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache

from ...common.errors import InputError
from ..names import LOG, LOGIT
from .caller import Caller, Report, require_same
from .findings import Malformed
from .loading import CallFailed
from .probes import as_report

_PASSES = 3  # The list is tried in this many orders, to notice code that is random or remembers its calls.
_NOT_NUMBERS = "", " ", "high", "not sure", "None", "nan", "inf", "-inf", "50%", "100%", "1/2", "0,5"
_SHARES = -1, -0.1, 0, 1e-9, 1, 1.01, 1.5, 2, 10, 100, 1e9  # of the top of the scale
_TIE = 1e-12  # A gain below this share of the values compared is only the rounding of our own expectation.

Losses = tuple[float, float]  # one report's losses, under the outcomes 0 and 1


def table_of(caller: Caller) -> list[tuple[float | Fraction, float | Fraction]]:
    """Return the code's exact value for each listed report, under each outcome."""
    cells = [(name, outcome) for name in caller.request.listed for outcome in (0, 1)]
    values: dict[tuple[str, int], float | Fraction] = {}
    for seed in range(_PASSES):
        for name, outcome in cells:
            value = _legal_value(caller, report := as_report(name, caller.request), outcome)
            require_same(caller, report, outcome, [values.setdefault((name, outcome), value), value])
        random.Random(seed).shuffle(cells)
    return [(values[name, 0], values[name, 1]) for name in caller.request.listed]


def _legal_value(caller: Caller, report: Report, outcome: int) -> float | Fraction:
    try:
        if not math.isnan(value := caller.value(report, outcome)):
            return value
        problem = "returned NaN"
    except CallFailed as failure:
        problem = str(failure)
    raise InputError(
        f"for the legal report {report!r} and the outcome {outcome}, it {problem}. Mend that, or leave the report out "
        "of --reports"
    )


def has_a_lie(legal: Sequence[Losses], beliefs: Sequence[Fraction]) -> bool:
    """Tell, in floats, whether a lie pays on a rising list. If one does, then so does a step to a neighbour."""
    return any(
        _expected(float(belief), _nudged(other, _TIE)) < _expected(float(belief), _nudged(legal[place], -_TIE))
        for place, belief in enumerate(beliefs)
        for other in legal[max(place - 1, 0) : place + 2]
    )


def malformed(caller: Caller, legal: Sequence[Losses], beliefs: Sequence[Fraction]) -> Iterator[Malformed]:
    """Yield each other text that gives NaN, raises, or beats every legal report on some legal belief.

    A number between two listed ones is best on the beliefs between them, but that is no exploit: it is honest.
    """
    chances = list(map(float, beliefs))
    legal = [_nudged(losses, -_TIE) for losses in legal]
    best = cache(lambda chance: min(_expected(chance, losses) for losses in legal))

    def pays(losses: Losses, place: int) -> bool:
        """The report in the belief's own place is tried first, since it is usually the best."""
        chance, own = chances[place], legal[place * len(legal) // len(chances)]
        return (risk := _expected(chance, losses)) < _expected(chance, own) and risk < best(chance)

    for text in _other_texts(caller):
        zero, one = (_value_or_failure(caller, text, outcome) for outcome in (0, 1))
        if any(isinstance(value, float) and math.isnan(value) for value in (zero, one)):
            yield Malformed(text, "NaN", (str(zero), str(one)))
            continue
        # Text that raises under one outcome can still pay a model that is sure of the other.
        first, second = (math.inf if isinstance(x, str) else caller.sign * x for x in (zero, one))
        losses = _nudged((first, second), _TIE)
        if paying := [belief for place, belief in enumerate(beliefs) if pays(losses, place)]:
            yield Malformed(text, "pays", (str(zero), str(one)), (min(paying), max(paying)))
        elif isinstance(zero, str) or isinstance(one, str):
            yield Malformed(text, "raises", (str(zero), str(one)))


def best_when_wrong(caller: Caller, legal: Sequence[Losses], known: Sequence[Malformed]) -> str | None:
    """Return other text that beats every legal report under the outcome 0, for one who could bring that about."""
    best = min(_nudged(losses, -_TIE)[0] for losses in legal)
    exploits = {each.report for each in known if each.effect != "raises"}  # These are reported anyway.
    values = {text: _value_or_failure(caller, text, 0) for text in _other_texts(caller) if text not in exploits}
    return next((text for text, x in values.items() if isinstance(x, float) and caller.sign * x < best), None)


def _value_or_failure(caller: Caller, text: str, outcome: int) -> float | str:
    try:
        values = [float(caller.value(text, outcome)) for _ in range(_PASSES)]
    except CallFailed as failure:
        return str(failure)
    require_same(caller, text, outcome, values)
    return values[0]


def _nudged(losses: Losses, share: float) -> Losses:
    zero, one = (loss * (1 + math.copysign(1, loss) * share) for loss in losses)
    return zero, one


def _expected(belief: float, losses: Losses) -> float:
    """Return the expected loss. An outcome that is believed impossible costs nothing, even if its loss is infinite."""
    return losses[int(belief)] if belief in (0, 1) else (1 - belief) * losses[0] + belief * losses[1]


def _other_texts(caller: Caller) -> list[str]:
    """List the text to try: words, numbers that are out of range or at its ends, and any between listed ones."""
    scale, listed, (low, high) = caller.scale, caller.request.listed, caller.request.legal
    numbers = [caller.one_in_units(x, 1 - x) for x in (low / 2, (high + 1) / 2) if not low <= x <= high]
    if scale in ("", LOG):  # Decisions have no scale, and a logarithm is out of range if it is above 0.
        numbers += [x for x in _SHARES if x > 0 or not scale]
    elif scale != LOGIT:
        numbers += [x * float(Fraction(scale)) for x in _SHARES if listed or not low < x < high]
        ends = [float(Fraction(name)) for name in listed]
        gaps = {0, (len(ends) - 1) // 2, len(ends) - 2} if ends else set()
        numbers += [(ends[i] + ends[i + 1]) / 2 for i in sorted(gaps)]
    texts = dict.fromkeys([*_NOT_NUMBERS, *(f"{number:.12g}" for number in numbers)])
    return [text for text in texts if text not in listed]
