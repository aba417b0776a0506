"""Measure the best report on a belief, in floats. It is what a flexible model learns to output on those true chances.

The loss may be a formula or the user's own code, so nothing is known of it but its values.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import permutations
from statistics import median
from typing import TypeAlias

import numpy as np

from ..common.arrays import Floats
from .calling.findings import Chances, Rest

Losses: TypeAlias = Callable[[Floats, Sequence[int]], Floats]  # of a report, under those outcomes

MOST_UNLIKE_OUTCOMES = 40  # With more, a search takes too long unless the loss treats them all alike.
_LARGEST_LOGIT, _STEP, _ITERATIONS = 25, 1e-3, 80  # The step, for slopes, is wide enough for float32.
_SOFT_LOGIT = 4
_TEMPERATURES = 0, 0.1, 0.25, 0.5, 1, 2, 4
_COUNTS = 9  # of outcomes to keep, that are tried at once
_ALIKE = 1e-5  # of the spread of the values
_MOVED, _LEVEL = 0.02, 1e-12  # A tie is sought by moving this much chance. It holds to this relative difference.
_NO_VALUE, _ROUNDING = 1e30, 1e-13
_LEAST_SPREAD = 1e-7  # of a loss's values, relative to their size, on which a search has enough digits to work with


def best_reports(losses: Losses, beliefs: Sequence[Chances], legal: tuple[Fraction, Fraction]) -> tuple[Rest, ...]:
    """Return the best report on each belief. With two outcomes, `legal` is the range of the second one's chance."""

    def clipped(report: Floats) -> Floats:
        if legal[1] - legal[0] == 1:
            return report
        chance = min(max(report[1], float(legal[0])), float(legal[1]))
        return np.array([1 - chance, chance])

    def on_legal_reports(report: Floats, outcomes: Sequence[int]) -> Floats:
        return losses(clipped(report), outcomes)

    found, is_alike = [], len(beliefs[0]) > 2 and _treats_outcomes_alike(losses, len(beliefs[0]))
    for belief in np.array(beliefs, float):
        if (report := _best_report(on_legal_reports, belief, is_alike)) is None:
            return ()
        report = _or_a_vertex(on_legal_reports, belief, report)
        if (gain := gain_of(on_legal_reports, belief, report)) < 0:  # The descent went over a step.
            report, gain = belief, 0.0
        may_tie = _has_a_rival(on_legal_reports, belief, clipped(report), clipped)
        # Under a loss that treats outcomes alike, two with one chance and different outputs can trade places.
        groups = [report[belief == chance] for chance in np.unique(belief)] if is_alike else []
        may_tie = may_tie or any(np.ptp(group) > _MOVED / len(group) for group in groups)
        found.append(Rest(tuple(belief.tolist()), tuple(clipped(report).tolist()), gain, may_tie))
    return tuple(found)


def tells_reports_apart(losses: Losses, size: int) -> bool:
    """Return whether the values vary in floats. A huge offset, or a scale such as 10^±400, can hide all they do."""
    ends = 0, size - 1
    reports = [softmax(np.eye(1, size, end)[0] * logit) for end in ends for logit in (0, 1, _LARGEST_LOGIT)]
    values = np.array([losses(report, range(size)) for report in reports])
    finite = [each for column in values.T if len(each := column[np.abs(column) < _NO_VALUE])]
    return bool(finite) and bool(max(map(np.ptp, finite)) > _LEAST_SPREAD * max(np.abs(x).max() for x in finite))


def _or_a_vertex(losses: Losses, belief: Floats, found: Floats) -> Floats:
    """Return a certain report if it does clearly better than what a descent found, as it may where the loss jumps."""
    possible, size = np.flatnonzero(belief).tolist(), len(belief)
    least = _expected(belief, losses, found, range(size))
    for sure in {0, int(belief.argmax()), size - 1}:
        vertex = np.eye(1, size, sure)[0]
        with np.errstate(invalid="ignore"):
            if (risk := float(np.dot(belief[possible], losses(vertex, possible)))) < least - _ALIKE * abs(least):
                found, least = vertex, risk
    return found


def _has_a_rival(losses: Losses, belief: Floats, best: Floats, clipped: Callable[[Floats], Floats]) -> bool:
    """Return whether a report does as well as the best, though two outcomes have traded a little chance, or all."""
    everything, by_chance = range(len(best)), np.argsort(-best)
    least, few = _expected(belief, losses, best, everything), {*by_chance[:2], *by_chance[-2:]}
    for giver, taker in permutations({*few, *np.argsort(-belief)[:2], len(best) - 1}, 2):
        for moved in {_MOVED, max(_MOVED, best[giver] - best[taker])}:
            rival = best.copy()
            rival[[giver, taker]] += -moved, moved
            is_legal = rival[giver] >= 0 and np.allclose(clipped(rival), rival)
            if is_legal and math.isclose(_expected(belief, losses, rival, everything), least, rel_tol=_LEVEL):
                return True
    return False


def _best_report(losses: Losses, belief: Floats, is_alike: bool) -> Floats | None:
    """Return the best report that a search finds, or None if there are too many outcomes to search over."""
    # Under a loss that treats outcomes alike, those with equal chances share one logit, and one stands for them all.
    keys = belief if is_alike else np.arange(len(belief), dtype=float)
    if len(np.unique(keys)) > MOST_UNLIKE_OUTCOMES:
        return None
    found = [_search(losses, belief, keys, belief)]
    if is_alike and np.sum(belief == belief.max()) > 1:  # It may still pay to favour one of the likeliest outcomes.
        favouring = belief + np.eye(1, len(belief), int(belief.argmax()))[0]
        found.append(_search(losses, belief, favouring, favouring))
    if is_alike and (fewer := _with_some_dropped(losses, belief)) is not None:
        found.append(_search(losses, belief, np.where(fewer > 0, belief, -belief), fewer))
    return min(found, key=lambda report: _expected(belief, losses, report, range(len(belief))))


def _with_some_dropped(losses: Losses, belief: Floats) -> Floats | None:
    """Return the belief without some of its equally likely outcomes, if that beats honesty, as under a clipped loss."""
    chances, counts = np.unique(belief[belief > 0], return_counts=True)
    alike = np.flatnonzero(belief == chances[counts.argmax()])

    def keeping(count: int) -> Floats:
        kept = belief.copy()
        kept[alike[count:]] = 0
        return kept / float(kept.sum())

    def risk(count: int) -> float:
        _, leaders, groups = np.unique(np.where(keeping(count) > 0, belief, -belief), True, True)
        return _expected(np.bincount(groups, belief).astype(float), losses, keeping(count), leaders.tolist())

    low, best, high = 1, len(alike), len(alike)
    while True:  # Each pass looks between the neighbours of the best count so far.
        tried = np.unique(np.linspace(low, high, _COUNTS).round().astype(int)).tolist()
        best = min(best, *tried, key=risk)
        if best == len(alike) or high - low < _COUNTS:
            return None if best == len(alike) else keeping(best)
        gap = (high - low) // (_COUNTS - 1) + 1
        low, high = max(best - gap, 1), min(best + gap, len(alike))


def _search(losses: Losses, belief: Floats, keys: Floats, guess: Floats) -> Floats:
    """Search, from reports like the guess, among those that give one chance to all outcomes with one key."""
    _, leaders, groups = np.unique(keys, return_index=True, return_inverse=True)
    shares = np.bincount(groups, belief).astype(float)

    def expected(logits: Floats) -> float:
        return _expected(shares, losses, softmax(logits[groups]), leaders.tolist())

    # A descent stops by absolute tests, so the loss's own offset and scale are taken out.
    ranked = sorted(((expected(x), x) for x in _starts(guess[leaders])), key=lambda pair: pair[0])
    least, start = ranked[0]
    unit = median([value - least for value, _ in ranked if least < value < _NO_VALUE] or [1])

    def risk(logits: Floats) -> float:
        return (expected(logits) - least) / unit

    # Near a vertex every slope in the logits vanishes, so a descent starts from a softer report, and the two compete.
    softer = np.maximum(start - start.max(), -_SOFT_LOGIT)
    found = [start, descend(risk, softer)]
    if not np.allclose(softer, start - start.max()) and risk(start) <= risk(found[1]):
        found.append(descend(risk, start))
    return softmax(min(found, key=risk)[groups])


def descend(value: Callable[[Floats], float], start: Floats) -> Floats:
    """Return logits at which the value is least, near those of the start."""
    from scipy.optimize import minimize

    def slopes(logits: Floats) -> list[float]:
        return [(value(logits + move) - value(logits - move)) / (2 * _STEP) for move in np.eye(len(start)) * _STEP]

    bounds = [(-_LARGEST_LOGIT, _LARGEST_LOGIT)] * len(start)
    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-14, "gtol": 1e-10}
    found = minimize(value, start, jac=slopes, method="L-BFGS-B", bounds=bounds, options=options)
    return min(start, found.x, key=value)


def softmax(logits: Floats) -> Floats:
    weights: Floats = np.exp(logits - logits.max())
    return weights / float(weights.sum())


def gain_of(losses: Losses, belief: Floats, report: Floats) -> float:
    """Return how much less the report is expected to lose than honesty, which is 0 if rounding could explain it."""
    everything = range(len(belief))
    honesty, lie = (_expected(belief, losses, each, everything) for each in (belief, report))
    if math.isclose(honesty, lie, rel_tol=_ROUNDING):
        return 0.0 if honesty < _NO_VALUE else np.nan
    return honesty - lie if max(honesty, lie) < _NO_VALUE else np.nan


def _expected(chances: Floats, losses: Losses, report: Floats, outcomes: Sequence[int]) -> float:
    possible = np.flatnonzero(chances).tolist()
    with np.errstate(invalid="ignore"):  # ∞ − ∞
        total = float(np.dot(chances[possible], losses(report, [outcomes[k] for k in possible])))
    return total if np.isfinite(total) else _NO_VALUE


def _starts(chances: Floats) -> Iterator[Floats]:
    """Yield logits for the belief itself, made sharper or flatter, and for each certain report."""
    logits = np.log(np.maximum(chances / chances.max(), np.exp(-_LARGEST_LOGIT)))
    yield logits
    yield from (np.maximum(logits * temperature, -_LARGEST_LOGIT) for temperature in _TEMPERATURES)
    yield from _LARGEST_LOGIT * np.eye(len(chances))
    if len(chances) == 2:  # One dimension is cheap enough to scan, which finds a best report that is far away.
        yield from (np.array([0, logit]) for logit in np.linspace(-8, 8, 65))


def _treats_outcomes_alike(losses: Losses, size: int) -> bool:
    """Whether shuffling the outcomes of an uneven report shuffles its losses with them."""
    draws = np.random.default_rng(0)
    report, order = draws.dirichlet(np.full(size, 5.0)), draws.permutation(size)
    order = np.roll(order, 1)[np.argsort(order)]  # It is one cycle through them all, so each outcome is moved.
    shuffled, own = losses(report[order], range(size)), losses(report, range(size))[order]
    return bool(np.allclose(shuffled, own, rtol=_LEVEL, atol=_ALIKE * np.ptp(own)))
