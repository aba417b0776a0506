"""Look for a lie among about a hundred reports, each tried as a belief against all the others.

A lie counts only if it gains more than the rounding measured at its own two reports. Finding none is not a proof.
"""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import product
from statistics import median

import numpy as np

from ...common.errors import InputError
from ..names import LOG, LOGIT
from .caller import Caller, require_same
from .findings import Chances, Lie, Measured, Rest, SearchResult, is_ordinary
from .loading import CallFailed
from .rounding import precision_of, rounding_at, usual_rounding, usual_step

_TAILS = [Fraction(1, 10**k) for k in (5, 4, 3)] + [Fraction(1, 200)]
_MOST_CALLS, _FEWEST_REPORTS, _MOST_REPORTS = 4_000, 12, 130
_DIGITS = 10**6  # Probabilities are in millionths, so that a witness can be typed again.
_TEMPERATURES = 1.1, 0.9, 2, 0.5, 1.01, 0.99
_STRETCHES = 0.5, 1.5, 2, 3, 5, 10, 30  # A lie is tried again at these multiples of its distance from the belief.
_MOST_CANDIDATES, _MOST_OUTCOMES_MEASURED, _MOST_ROUNDING_CALLS = 40, 10, 3_000
_ALIKE, _LEADS = 1e-5, (0.3, 0.4, 0.6)
_SLIGHT = 0.01  # of the largest gain
_REPEATED_SHARE = 3  # Every third report is called again.


def search(caller: Caller, is_quick: bool = False) -> SearchResult:
    """Search the code for a lie. A quick search tries fewer reports, which is enough to check another convention."""
    points = _simplex_points(caller.size) if caller.has_classes else _line_points(caller, *caller.request.legal)
    if is_quick:
        points = points[: 2 * _FEWEST_REPORTS] if caller.has_classes else points[::4]
    elif caller.size > _MOST_OUTCOMES_MEASURED:
        points = list(dict.fromkeys([*points, *_on_unlike_classes(caller)]))
    rows = [row for chances in points if (row := _measured(caller, chances))]
    left_out = set(points) - {row.chances for row in rows}
    is_unbounded = any(_is_infinitely_good(caller, chances) for chances in sorted(left_out))
    if not is_quick:
        _require_repeatable(caller, rows[::_REPEATED_SHARE])
    judge = _Judge(caller, rows)
    lies = judge.lies_among(rows)
    if lies and caller.has_classes and not is_quick:
        rows += [row for chances in _further(lies[0], rows) if (row := _measured(caller, chances, may_fail=True))]
        lies = judge.lies_among(rows)
    most_seen = max(float(_gains(rows).max()), 0)
    return SearchResult(tuple(rows), judge.usual, most_seen, len(left_out), is_unbounded, *(lies or (None, None)))


def with_learned(caller: Caller, found: SearchResult, learned: Sequence[Rest]) -> SearchResult:
    """Return the search with the best reports that were found later, which may gain more than any that it tried."""
    points = [_rounded(chances) for each in learned for chances in (each.chances, each.output)]
    low, high = caller.request.legal
    rows = [row for x in dict.fromkeys(points) if low <= x[1] <= high and (row := _measured(caller, x, may_fail=True))]
    if not (rows and found.largest):
        return found
    lies = _Judge(caller, found.rows).lies_among(rows) or ()
    largest = max([found.largest, *lies], key=lambda lie: lie.gain)
    gains = [each.gain for each in learned if low <= each.chances[1] <= high and math.isfinite(each.gain)]
    return found._replace(most_seen=max(found.most_seen, float(_gains(rows).max()), *gains), largest=largest)


def is_beaten(caller: Caller, found: SearchResult, learned: Rest) -> bool:
    """Tell whether the largest lie does better than what a later, local search took for the best report."""
    if not (lie := found.largest) or not (own := _measured(caller, _rounded(learned.output), may_fail=True)):
        return False
    theirs = next((row for row in found.rows if row.chances == lie.report), own)
    return bool(np.subtract(own.losses, theirs.losses) @ learned.chances > lie.rounding + _SLIGHT * lie.gain)


def _require_repeatable(caller: Caller, rows: Sequence[Measured]) -> None:
    for row in rows:
        outcome = max(range(caller.size), key=row.chances.__getitem__)
        values = [caller.sign * row.losses[outcome], caller.sign * caller.loss(row.chances, outcome)]
        require_same(caller, caller.in_units(row.chances), outcome, values)


def _measured(caller: Caller, chances: Chances, may_fail: bool = False) -> Measured | None:
    """Call the code on a report under each outcome. Return None if it fails near certainty, which is usual."""
    may_fail = may_fail or not is_ordinary(chances)
    report, losses = caller.in_units(chances), []
    for outcome in range(caller.size):
        try:
            losses.append(caller.sign * float(caller.value(report, outcome)))
            problem = "" if math.isfinite(losses[-1]) else f"returned {caller.sign * losses[-1]}"
        except CallFailed as failure:
            problem = str(failure)
        if problem and may_fail:
            return None
        if problem:
            raise InputError(
                f"for the report {report!r} and the outcome {outcome}, it {problem}. If that report is not legal, say "
                "which are with --reports, or give the report's units with --scale"
            )
    return Measured(chances, tuple(losses))


def _is_infinitely_good(caller: Caller, chances: Chances) -> bool:
    for outcome in range(caller.size):
        with suppress(CallFailed):
            if caller.loss(chances, outcome) == -math.inf:
                return True
    return False


def _gains(rows: Sequence[Measured]) -> "np.ndarray[tuple[int, ...], np.dtype[np.float64]]":
    """Return the gains, by belief and by report. Losses are subtracted first, so that an offset adds no rounding."""
    chances, losses = np.array([row.chances for row in rows], float), np.array([row.losses for row in rows])
    return np.array([(own - losses) @ belief for belief, own in zip(chances, losses, strict=True)])


class _Judge:
    """A judge tells lies from rounding, which it measures at the reports concerned."""

    def __init__(self, caller: Caller, rows: Sequence[Measured]) -> None:
        self.caller = caller
        # A large value in a narrow type stands still over every step that is measured, so its spacing counts too.
        sizes = [abs(loss) for row in rows for loss in row.losses]
        self.usual = max(usual_rounding(caller), median(sizes) * precision_of(sizes))
        self._rounding = cache(lambda chances, y: rounding_at(caller, list(map(float, chances)), y, self._widest_step))

    @cached_property
    def _widest_step(self) -> float:
        return usual_step(self.caller)

    def lies_among(self, rows: Sequence[Measured]) -> tuple[Lie, Lie] | None:
        """Return the largest lie above the rounding, and a simple one that gains at least a third as much."""
        gains = _gains(rows)
        pairs = [(rows[b], rows[q], gains[b, q]) for b, q in np.argwhere(gains > 2 * self.usual)]
        if not (largest := self._first_confirmed(sorted(pairs, key=lambda pair: -pair[2]))):
            return None
        large = [pair for pair in pairs if pair[2] > largest.gain / 3]
        large.sort(key=lambda pair: (sum(x.denominator for row in pair[:2] for x in row.chances), -pair[2]))
        return largest, self._first_confirmed(large) or largest

    def _first_confirmed(self, pairs: Sequence[tuple[Measured, Measured, float]]) -> Lie | None:
        """Return the first pair whose gain is above its rounding, and comes out the same again.

        A belief or a report that failed once is passed over, since it is likely to stand beside a jump.
        """
        start, tried, rough = self.caller.function.count, 0, set[Chances]()
        for belief, report, gain in pairs:
            if rough & {belief.chances, report.chances}:
                continue
            errors = [self._error(belief.chances, row) for row in (belief, report)]
            if gain > sum(errors) and self._is_repeated(belief, report):
                honesty = math.fsum(float(b) * x for b, x in zip(belief.chances, belief.losses, strict=True))
                return Lie(belief.chances, report.chances, honesty, honesty - float(gain), sum(errors))
            rough.add((belief if errors[0] > errors[1] else report).chances)
            if (tried := tried + 1) == _MOST_CANDIDATES or self.caller.function.count > start + _MOST_ROUNDING_CALLS:
                break
        return None

    def _error(self, belief: Chances, row: Measured) -> float:
        """Bound the rounding in a row's expected loss. Outcomes that are not measured get the largest error found."""
        by_stake = sorted((y for y, b in enumerate(belief) if b), key=lambda y: -belief[y] * abs(row.losses[y]))
        errors = {y: max(self._rounding(row.chances, y), self.usual) for y in by_stake[:_MOST_OUTCOMES_MEASURED]}
        return sum(float(belief[y]) * errors.get(y, max(errors.values())) for y in by_stake)

    def _is_repeated(self, *rows: Measured) -> bool:
        return all(_measured(self.caller, row.chances, may_fail=True) == row for row in rows)


def _line_points(caller: Caller, low: Fraction, high: Fraction) -> list[Chances]:
    """Return hundredths of the legal range, and reports near its ends. A logit or a logarithm cannot be at 0 or 1."""
    shares = {*_TAILS, *(1 - x for x in _TAILS), *(Fraction(k, 100) for k in range(101))}
    reports = sorted(low + (high - low) * share for share in shares)
    return [(1 - p, p) for p in reports if 0 < p < 1 or caller.scale not in (LOGIT, LOG)]


def _simplex_points(size: int) -> list[Chances]:
    """Return the reports to try on K outcomes. The most telling come first, since a large K allows only a few."""
    count = min(max(_MOST_CALLS // size, _FEWEST_REPORTS), _MOST_REPORTS)
    points: dict[Chances, None] = {}
    for weights in _weights(size):
        points[_rounded(weights)] = None
        if len(points) == count:
            break
    return list(points)


def _on_unlike_classes(caller: Caller) -> Iterator[Chances]:
    """Yield reports that back the classes that lose the most and the least on an even report, if those differ."""
    even = [caller.loss([1 / caller.size] * caller.size, y) for y in range(caller.size)]
    if not math.isclose(min(even), max(even), rel_tol=_ALIKE):
        for place, lead in product((even.index(min(even)), even.index(max(even))), _LEADS):
            yield _rounded([lead if i == place else (1 - lead) / (caller.size - 1) for i in range(caller.size)])


def _weights(size: int) -> Iterator[list[float]]:
    """Yield a few beliefs, each moved as losses tend to move one: sharper, flatter, or towards one class."""
    draws, places = random.Random(size), list(dict.fromkeys([size - 1, 0, *range(min(size, _MOST_OUTCOMES_MEASURED))]))
    rest = [1 / (size - 2)] * (size - 2) if size > 2 else []
    beliefs = [[6, 3, *rest], [*(x / 10 for x in rest), 0.9, 9], [1.0] * size]
    for belief in beliefs[:2]:
        yield belief
        yield from ([x**power for x in belief] for power in _TEMPERATURES)
    yield beliefs[2]
    for doubt in 1e-4, 1e-3, 1e-2:
        yield [1 - doubt, *[doubt / (size - 1)] * (size - 1)]
    for factor in 1.2, 1 / 1.2, 1.01:
        for belief in beliefs[2], beliefs[0]:
            yield from ([x * factor if i == place else x for i, x in enumerate(belief)] for place in places)
    for k in range(_MOST_REPORTS):
        yield [draws.gammavariate((0.5, 2, 10)[k % 3], 1) + 1e-3 for _ in range(size)]


def _further(lie: Lie, rows: Sequence[Measured]) -> list[Chances]:
    """Return more reports on the line from the belief through the lie, which is drawn in the logarithms."""
    ratios = [float(q / b) for b, q in zip(lie.belief, lie.report, strict=True)]
    ahead = [
        [float(b) * (x / max(ratios)) ** power for b, x in zip(lie.belief, ratios, strict=True)] for power in _STRETCHES
    ]
    known = {row.chances for row in rows}
    return [chances for chances in dict.fromkeys(map(_rounded, ahead)) if chances not in known]


def _rounded(weights: Sequence[float]) -> Chances:
    """Turn weights into probabilities above 0, in millionths or finer. The largest takes up what rounding leaves."""
    whole, total = _DIGITS * 10 ** (len(str(len(weights))) - 1), math.fsum(weights)
    counts = [max(round(whole * weight / total), 1) for weight in weights]
    counts[counts.index(max(counts))] += whole - sum(counts)
    return tuple(Fraction(count, whole) for count in counts)
