"""Set a framework's gradient against the slope of the value, and find where training comes to rest if they differ.

With a stopped gradient, training rests where the expected gradient is zero. That need not be the best report, so a
proper value can train to a lie, and an improper one to the truth.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ..names import LOG, LOGIT
from ..optimum import best_reports, softmax
from .caller import JAX, TORCH, Caller, result_in
from .findings import Chances, Rest, Training
from .loading import CALL_SECONDS, CallFailed, guarded

# A finite difference steps by the least of these shares, of the way to the nearer end, that rounding does not hide.
_STEPS = 2**-20, 2**-14, 2**-10, 2**-7, 2**-3
SAME_SLOPE = 0.02  # Two slopes agree if they differ by at most this share.
_ITERATIONS, _FIRST_MOVE, _LEAST_MOVE, _LARGEST_LOGIT = 120, 0.5, 1e-6, 25
_INSIDE = 1e-4  # An output keeps this share of the legal range away from its ends, where a clamp may stop the gradient.
_RESTARTS, _CLOSING_IN = 3, 0.8  # A descent starts again if it has cut its miss to this share.
_NEAR = 0.125  # of the way from the truth to an even report
_BFLOAT16 = 2**-7  # the spacing of the narrowest floats
_NEGLIGIBLE = 1e-6  # A chance, or a share of the largest gradient, counts for nothing below this.
_GOLDEN_ANGLE = 2.4  # Its multiples have cosines that all differ.
# Training is at the truth if it is within these shares of the legal range, and of each chance.
_AT_THE_TRUTH, _OF_A_CHANCE = 1e-3, 0.02
_TYPICAL, _EXTREME = (0.1, 0.6, 0.9), (0.01, 0.99)  # the true chances that are tried


def training_of(caller: Caller, rounding: float) -> Training | None:
    """Return where training rests, or None if the gradient is the value's slope at every belief tried.

    Raises `CallFailed` if the framework gives no gradient, or there is no slope to compare it with.
    """
    beliefs, extremes = _beliefs(caller, _TYPICAL), _beliefs(caller, _EXTREME)
    _require_own_gradient(caller, beliefs)
    if not any(differences := [_differs(caller, belief, rounding) for belief in (*beliefs, *extremes)]):
        if None in differences[: len(beliefs)]:
            raise CallFailed("showed nothing, since the values are too coarsely rounded to have a slope")
        return None
    low, high = map(float, caller.request.legal)
    rests: list[Rest] = []
    # A loss may go wrong only near certainty, as one that drops easy examples does. That is tried if all else is well.
    for group in beliefs, extremes:
        found = [rest for belief in group if (rest := _rest(caller, belief))]
        rests, stalls = sorted([*rests, *found], key=lambda rest: rest.chances[-1]), len(found) < len(group)
        if stalls or not all(_is_at_the_truth(each, high - low) for each in found):
            return Training(tuple(rests), False, stalls)
    return Training(tuple(rests), True, False)


def _require_own_gradient(caller: Caller, beliefs: Sequence[Floats]) -> None:
    """Refuse a gradient that is random, or that a mixed batch changes by more than one factor for all its forecasts."""
    examples = list(product(beliefs, (0, caller.size - 1)))
    alone = np.array([_gradient(caller, *each) for each in examples])
    if not np.allclose(alone, [_gradient(caller, *each) for each in examples], SAME_SLOPE, 0, equal_nan=True):
        raise InputError("its gradient is random. Switch that part off")
    if caller.layout.is_batch and np.isfinite(alone).all() and alone.any():
        together = _gradients(caller, examples)
        scaled = alone * np.sum(together * alone) / np.sum(alone**2)
        if np.abs(together - scaled).max() > 2 * SAME_SLOPE * np.abs(scaled).max():
            raise InputError("the gradient of a forecast is random, or depends on the rest of its batch")


def _is_at_the_truth(rest: Rest, width: float) -> bool:
    misses = np.abs(np.subtract(rest.output, rest.chances))
    return bool((misses <= np.minimum(_AT_THE_TRUTH * width, _OF_A_CHANCE * np.array(rest.chances))).all())


def learned_on(caller: Caller, beliefs: Sequence[Chances], by_gradient: bool) -> tuple[Rest, ...]:
    """Return what a model learns on each belief: where the gradient comes to rest, or else the best report."""

    def losses(report: Floats, outcomes: Sequence[int]) -> Floats:
        try:
            own = caller.in_units(report.tolist())
            return np.array([caller.sign * caller.value(own, outcome) for outcome in outcomes], float)
        except CallFailed:  # A certain report may have no value, or no logit.
            return np.full(len(outcomes), np.nan)

    if by_gradient:
        rests = [_rest(caller, belief) for belief in np.array(beliefs, float)]
        return tuple(filter(None, rests)) if all(rests) else ()
    return best_reports(losses, beliefs, caller.request.legal) if beliefs else ()


def _rest(caller: Caller, belief: Floats) -> Rest | None:
    """Return where training rests on this belief, or None if the gradient is 0 at the start, or becomes NaN."""
    low, high = map(float, caller.request.legal)

    def legal(output: Floats) -> Floats:
        if (low, high) == (0, 1):
            return output
        chance = np.clip(output[1], low + _INSIDE * (high - low), high - _INSIDE * (high - low))
        return np.array([1 - chance, chance])

    def gradient(output: Floats) -> Floats:
        return np.asarray((belief[:, None] * _in_logits(caller, legal(output))).sum(0))

    start = (belief + 1 / len(belief)) / 2  # halfway to an even report
    if np.isnan(first := gradient(start)).any() or not (first.any() or np.allclose(start, belief)):
        return None
    output = resting_point(start, gradient)
    for _ in range(_RESTARTS):  # Over many outcomes the descent can be slow, so it goes on while it is closing in.
        miss, earlier = (np.abs(each / np.maximum(belief, _NEGLIGIBLE) - 1).max() for each in (output, start))
        if not _AT_THE_TRUTH < miss < _CLOSING_IN * earlier or not output.all():
            break
        start, output = output, resting_point(output, gradient)
    if np.isnan(last := gradient(output)).any():
        return None
    rest = Rest(tuple(belief.tolist()), tuple(legal(output).tolist()))
    is_near = np.abs(output - belief).max() < _NEAR * np.abs(belief - 1 / len(belief)).max()
    may_be_slow = is_near and last.any() and not _is_at_the_truth(rest, high - low)
    if may_be_slow and _may_rest_at(caller, belief):
        raise InputError("its gradient is not that of its value, and is too flat near the truth to tell where it leads")
    return rest


def _may_rest_at(caller: Caller, belief: Floats) -> bool:
    """Tell whether the outcomes' gradients cancel at the truth, as nearly as the narrowest floats could show."""
    parts = belief[:, None] * _in_logits(caller, belief)
    return bool((np.abs(parts.sum(0)) <= _BFLOAT16 * np.abs(parts).sum(0) + _NEGLIGIBLE * np.abs(parts).max()).all())


def _beliefs(caller: Caller, shares: Sequence[float]) -> list[Floats]:
    """Return beliefs that put the last outcome at these shares of the legal range, and spread the rest unevenly."""
    (low, high), rest = map(float, caller.request.legal), np.arange(caller.size - 1, 0, -1.0) + 1
    chances = [low + (high - low) * share for share in shares]
    return [np.append(rest / rest.sum() * (1 - chance), chance) for chance in chances]


def resting_point(start: Floats, gradient: Callable[[Floats], Floats]) -> Floats:
    """Descend on the logits from this report. `gradient` is in the logits too.

    Only the gradient's signs are used, as in Rprop, so the loss's scale does not matter.
    """
    logits = last = dead = np.log(start)
    moves, signs = np.full(len(start), _FIRST_MOVE), np.zeros(len(start))
    for _ in range(_ITERATIONS):
        latest = np.sign(gradient(softmax(logits)))
        if np.isnan(latest).any() or not latest.any():  # A step may have gone past the truth, and into a clamp.
            logits, dead, moves, signs = last, logits, moves / 2, 0 * signs
        else:
            moves *= np.select([latest * signs > 0, latest * signs < 0], [1.2, 0.5], 1)
            signs, last = np.where(latest * signs < 0, 0, latest), logits
            logits = np.maximum(logits - signs * np.minimum(moves, 1) - logits.max(), -_LARGEST_LOGIT)
        if moves.max() < _LEAST_MOVE:  # If the descent was led right up to such a place, it ends there.
            return softmax(dead if np.allclose(softmax(dead), softmax(logits), _INSIDE, 0) else logits)
    return softmax(logits)


def _differs(caller: Caller, chances: Floats, rounding: float) -> bool | None:
    """Tell whether the gradient is not the value's slope at this report. None means that rounding hides the slope."""
    low, high = map(float, caller.request.legal)
    to_the_last = (np.eye(caller.size)[-1] - chances) / (1 - chances[-1]) * min(chances[-1] - low, high - chances[-1])
    uneven = np.cos(np.arange(caller.size) * _GOLDEN_ANGLE) / 2  # This changes the ratio of any two classes.
    ways = [to_the_last, chances * (uneven - uneven @ chances)][: caller.size - 1]
    gradients = {y: _gradient(caller, chances, y) for y in (0, caller.size - 1)}
    found = [_differs_along(caller, chances, way, gradients, rounding) for way in ways]
    return any(found) or found[0]


def _differs_along(
    caller: Caller, chances: Floats, way: Floats, gradients: Mapping[int, Floats], rounding: float
) -> bool | None:
    for share in _STEPS:
        reports = [(chances + side * share * way).tolist() for side in (-1, 0, 1)]
        before, _, after = np.array(list(map(caller.in_units, reports)))
        step = (after - before) / 2
        changes = [np.diff([caller.loss(report, y) for report in reports]) for y in gradients]
        predicted = [float(np.sum(gradient * step)) for gradient in gradients.values()]
        # A slope matters as often as its outcome happens, so a small one counts if that outcome is likely.
        sizes, stakes = np.abs(np.column_stack([changes, np.nan_to_num(predicted)])).max(1), chances[list(gradients)]
        allowed = SAME_SLOPE * np.minimum(sizes.max(), (sizes * stakes).max() / stakes)
        if rounding < allowed.min():
            break
    if any(map(is_outside, predicted, changes, allowed + 2 * rounding)):
        return True
    return None if 0 < allowed.max() <= rounding else False


def is_outside(gradient: float, sides: Floats, allowed: float) -> bool:
    """Tell whether a gradient is not between the value's slopes on the two sides, which differ at a kink or a jump."""
    return bool(np.isfinite(sides).all()) and not sides.min() - allowed <= gradient <= sides.max() + allowed


def _in_logits(caller: Caller, output: Floats) -> Floats:
    """Return a row for each outcome: the gradient in the output's logits, by the chain rule from the code's units."""
    slopes = np.array([_gradient(caller, output, y) for y in range(caller.size)])
    if not caller.has_classes:  # Every scale rises with the probability, so the signs are right.
        return np.hstack([-slopes, slopes])
    by_logarithm: Floats = slopes * (1 if caller.scale in (LOGIT, LOG) else output)
    return by_logarithm if caller.scale == LOGIT else by_logarithm - output * by_logarithm.sum(1, keepdims=True)


def _gradient(caller: Caller, chances: Floats, outcome: int) -> Floats:
    """Return the framework's gradient of one forecast's loss, with respect to the code's own report."""
    own: Floats = _gradients(caller, [(chances, outcome)])[0]
    return own


def _gradients(caller: Caller, examples: Sequence[tuple[Floats, int]]) -> Floats:
    """Return a row for each of these forecasts, from one call on all of them."""
    batch = [(caller.in_units(chances.tolist()), outcome) for chances, outcome in examples]
    batch += caller.ballast.examples if caller.ballast else ()
    reports, labels = caller.arguments(batch)
    try:
        whole = gradient_of(caller.layout.library, lambda x: caller.call(x, labels), reports)
    except CallFailed:
        if caller.layout.float_type == "float32":
            raise
        # PyTorch may let float32 and float64 mix in a value, and not in its gradient.
        return _gradients(replace(caller, layout=caller.layout._replace(float_type="float32")), examples)
    rows = whole.reshape(-1, len(batch)).T if caller.layout.is_image else whole.reshape(len(batch), -1)
    # A weighted mean divides a lone forecast's weight out again.
    weight = caller.weights[examples[0][1]] if caller.weights and len(examples) == 1 else 1
    return rows[: len(examples)] * caller.sign * weight * (caller.ballast.times if caller.ballast else 1)


def no_gradient(failure: CallFailed) -> str:
    """Say why the gradient was not tested. The code may be a metric, or leave its framework on the way."""
    return f"Asking for it {failure}."


def gradient_of(library: str, call: Callable[[Any], object], report: Any) -> Floats:
    """Return PyTorch's or JAX's gradient of all that a call returns, added up."""

    def added_up(result: Any) -> Any:
        return sum(map(added_up, result)) if isinstance(result, list | tuple) else result.sum()

    def total(report: Any) -> Any:
        return added_up(result_in(call(report)))

    with guarded(CALL_SECONDS, "its gradient"):
        if library == JAX:
            found = sys.modules[JAX].grad(total)(report)
        else:
            with sys.modules[TORCH].enable_grad():  # The copy lets the code change its argument in place.
                value = total(report.requires_grad_().clone())
                (found,) = sys.modules[TORCH].autograd.grad(value, report, allow_unused=True)
            found = sys.modules[TORCH].zeros_like(report) if found is None else found
    return np.array(found.ravel().tolist())
