"""Check that a batch's value is the mean or the sum of what its forecasts earn alone.

If it is not, as with Dice or a root mean square, the code is no scoring rule. A batch of one also hides class weights
that are divided out again, so those are recovered here.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TypeVar

from .caller import Ballast, Caller, Example, Report, require_same
from .loading import CallFailed
from .rounding import precision_of, usual_rounding

_NEGLIGIBLE = 1e-5  # A mean that divides by count + eps depends on its batch, but only by about this share.
_COPIES = 4  # of each milder report, in a lopsided batch
LARGE_BATCH = 256  # Code that keeps only its k hardest examples shows that only in a batch of more than k.
ERRORS_IN_A_BATCH = 4  # The batch's own reduction rounds too.
_SAME_TOTAL = 1e-4
T = TypeVar("T")
Y = TypeVar("Y")
Results = Callable[[Sequence[tuple[T, Y]]], Sequence[float]]  # what the code returns for some reports and outcomes


class DependsOnBatch(Exception):
    """What one forecast earns depends on the others in its batch."""


def ballast_for(caller: Caller, reports: Sequence[Report]) -> Ballast:
    """Make a ballast of one example for each outcome. Doubling it shows whether the code takes a mean or a sum."""
    if not caller.layout.is_batch:
        raise CallFailed("takes no batch")
    examples, wrong = ([(reports[outcome - shift], outcome) for outcome in range(caller.size)] for shift in (0, 1))
    if len(alone := caller.results(examples)) > 1:  # It gives each example's value, so nothing has to be taken off.
        return Ballast(examples, 1, Fraction(0))
    if not math.isfinite(alone[0]):
        raise CallFailed(f"returned {alone[0]}")
    # Doubling a sum moves it by at least half the gap between right and wrong forecasts, for one of the two.
    right, missed = alone[0], caller.results(wrong)[0]
    moves = caller.results(examples * 2)[0] - right, caller.results(wrong * 2)[0] - missed
    gap = abs(missed - right) if math.isfinite(missed) else abs(right)
    if all(abs(move) <= gap / 4 for move in moves if not math.isnan(move)):
        return Ballast(examples, len(examples) + 1, Fraction(alone[0]) * len(examples))
    return Ballast(examples, 1, Fraction(alone[0]))


def require_independence(
    caller: Caller, reports: Sequence[Report], milder: Sequence[Report], is_continuous: bool
) -> None:
    """Raise `DependsOnBatch` unless a few mixed batches give what their forecasts earn alone.

    `reports[y]` backs the outcome y, and `milder` reports are less sure. If a batch is a weighted mean, the class
    weights are set on the caller.
    """
    size = caller.size
    # Each outcome occurs, some forecasts are right and some wrong, and N differs from K.
    even = [(reports[(y + 1) % size if y % 2 else y], y) for y in range(size)]
    even += [(reports[1], 0), (reports[1], 1), (reports[0], 0)]
    weights = _weights_in(even, caller, reports, is_continuous)
    # Mining for hard negatives shows only where one outcome is far the commonest, and weights on confidence only where
    # that varies.
    for common in (0, 1) if size == 2 else (0,):
        crowd = [(report, common) for report in milder if _has_a_value(caller, report, common)] * _COPIES
        weights = _weights_in([*crowd, *even], caller, reports, is_continuous) or weights
    # Unequal class weights can cancel in those batches, but not in one of the heaviest class and the lightest.
    if size > 2 and not (weights or caller.ballast) and len(caller.results(even)) == 1:
        seeming = _class_weights(caller, reports) or [1.0]
        heavy, light = seeming.index(max(seeming)), seeming.index(min(seeming))
        weights = _weights_in([(reports[light], heavy), (reports[light], light)], caller, reports, is_continuous)
    caller.weights = weights


def depends_on_grouping(own: Results[T, Y], others: Iterable[Results[T, Y]], batch: Sequence[tuple[T, Y]]) -> bool:
    """Tell whether code mixes its forecasts in the first other layout, such as an image, that it is meant for.

    Code that is not meant for a layout fails on it, scores a lone forecast otherwise, or pairs each report with every
    outcome.
    """
    flat = own(batch)
    turned = [(report, y) for (report, _), (_, y) in zip(batch, batch[::-1], strict=True)]
    for other in others if math.isfinite(sum(flat)) else ():
        try:
            grouped, repaired, lone = other(batch), other(turned), [(own([x]), other([x])) for x in batch]
            pair = other(batch[:2]), other([(batch[1][0], batch[0][1]), (batch[0][0], batch[1][1])])
            crossed = [*other([batch[0], *turned[1:]]), *other([turned[0], *batch[1:]])]
        except CallFailed:
            continue
        keeps_pairs = not (_have_same_total(grouped, repaired) or _have_same_total(*pair))
        if keeps_pairs and all(_have_same_total(*each) for each in lone):
            # If each forecast adds its own part, then swapping one between two batches keeps their total.
            return not (_have_same_total(flat, grouped) or _have_same_total([*grouped, *repaired], crossed))
    return False


def _have_same_total(first: Sequence[float], second: Sequence[float]) -> bool:
    share = max(_SAME_TOTAL, 2 * ERRORS_IN_A_BATCH * precision_of([*first, *second]))
    return math.isclose(sum(first), sum(second), rel_tol=share)


def _has_a_value(caller: Caller, report: Report, outcome: int) -> bool:
    try:
        return math.isfinite(caller.value(report, outcome))
    except CallFailed:
        return False


def _weights_in(
    batch: list[Example], caller: Caller, reports: Sequence[Report], is_continuous: bool
) -> list[float] | None:
    """Test one batch. Return its class weights, or None if it has none."""
    finite = [(example, value) for example in batch if math.isfinite(value := float(caller.value(*example)))]
    if not finite:
        return None
    batch, alone = [example for example, _ in finite], [value for _, value in finite]
    together = caller.results(batch)
    times = max(2, LARGE_BATCH // len(batch))
    repeated = caller.results(batch * times)
    error = max(map(abs, alone)) * max(precision_of([*alone, *together, *repeated]), _NEGLIGIBLE)
    if caller.ballast:  # Taking the ballast off a mean multiplies its rounding.
        error *= len(batch)
    if _is_reduction(alone, together, repeated, times, error):
        return None
    for example, value in zip(batch, alone, strict=True):  # Randomness or a memory would look the same.
        require_same(caller, *example, [value, caller.value(*example)])
    if is_continuous:  # Measuring the rounding takes many calls, so it is left until it matters.
        error = max(error, usual_rounding(caller))
        if _is_reduction(alone, together, repeated, times, error):
            return None
    if len(together) == 1:  # A sum may have a constant beside it, such as a penalty on a model's weights.
        first = caller.with_ballast(*batch[0])
        constant = 2 * caller.results(first * 2)[0] - caller.results(first * 4)[0]
        own = alone if caller.ballast else [value - constant for value in alone]
        if _is_reduction(own, [together[0] - constant], [repeated[0] - constant], times, error):
            return None
    if len(together) == 1 and not caller.ballast and (weights := _class_weights(caller, reports)):
        shares = [weights[outcome] for _, outcome in batch]
        weighted = [value * share * len(batch) / sum(shares) for value, share in zip(alone, shares, strict=True)]
        if _is_reduction(weighted, together, repeated, times, error * max(weights) / min(weights)):
            return weights
    if together == caller.results([(reports[y], y) for _, y in batch]) == caller.results([batch[-3:][0]] * len(batch)):
        raise CallFailed("gave every batch the same value")  # Code for one forecast caught its own error.
    if len(together) == 1 and _is_reduction(alone, together, together, 1, error):
        raise DependsOnBatch(f"a batch gives {together[0]:.6g}, and {times} copies of it give {repeated[0]:.6g}")
    if caller.ballast or len(together) > 1:  # There are then no figures that the user could check by calling the code.
        raise DependsOnBatch("a forecast changes the result by one amount in one batch, and by another in another")
    raise DependsOnBatch(
        f"{len(batch)} forecasts whose own values have the mean {math.fsum(alone) / len(alone):.6g} and the sum "
        f"{math.fsum(alone):.6g} give {together[0]:.6g} together"
    )


def _is_reduction(
    alone: Sequence[float], together: Sequence[float], repeated: Sequence[float], times: int, error: float
) -> bool:
    """Whether the batch, and the batch so many times over, give each value, or their mean, or their sum."""
    count, total, allowed = len(alone), math.fsum(alone), ERRORS_IN_A_BATCH * error
    if len(together) > 1:
        return _are_close([*together, *repeated], [*alone] * (1 + times), allowed)
    is_mean = _are_close([*together, *repeated], [total / count] * 2, allowed)
    return is_mean or _are_close([*together, *(x / times for x in repeated)], [total] * 2, 2 * count * allowed)


def _are_close(found: Sequence[float], wanted: Sequence[float], allowed: float) -> bool:
    return len(found) == len(wanted) and all(abs(a - b) <= allowed for a, b in zip(found, wanted, strict=True))


def _class_weights(caller: Caller, reports: Sequence[Report]) -> list[float] | None:
    """Return the class weights, with a mean of 1, that explain what pairs of examples give, or None if none do."""
    anchor: Example = reports[0], 0
    weights, right = [1.0], float(caller.value(*anchor))
    for outcome in range(1, caller.size):
        wrong, (mixed,) = float(caller.value(reports[0], outcome)), caller.results([anchor, (reports[0], outcome)])
        if not min(right, wrong) < mixed < max(right, wrong):
            return None
        weights.append((mixed - right) / (wrong - mixed))
    return [weight * len(weights) / sum(weights) for weight in weights]
