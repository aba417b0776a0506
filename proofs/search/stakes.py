"""Propose evidence for the largest gain from a lie, and for the accuracy at which failing on purpose stops paying."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from flint import arb, fmpq

from ...symbolic.printer import text
from ...symbolic.terms import ONE, ZERO, P, Term, derivative, number
from ..core.algebra import proves
from ..core.enclosure import evaluate, rational
from ..core.kernel import Span
from ..core.shape import is_continuous, require_fair_jumps, risk
from .numerics import ball, recognise, root, rounded, side, simplest_between
from .scan import Scan

NEGLIGIBLE = fmpq(1, 10**9)  # A gain below this need not be enclosed closely.
_ROOM = 0.008  # The first ceiling is this share above the best lie found, which keeps the enclosure within 1%.
# Chords may have so many knots, a ceiling that fails is raised by this factor, and a minimum is zoomed in on so often.
_MOST_KNOTS, _LOOSER, _ZOOMS = 500, 2, 14
_FINEST = 1e-5  # Chords that missed a close ceiling will not reach one below this share of the rule's size.
_SPARE = fmpq(21, 20)  # A bound is claimed at this multiple of the largest value seen on a grid.


def propose_gain(scan: Scan, legal: Span) -> Iterator[Any]:
    """Yield bounds on the largest gain: the exact one first, then close enclosures, and last whatever can be had.

    `core.gain` checks three kinds: by the best response, by chords under the least expected loss, and by the drift.
    """
    drift = _bound_by_drift(scan)
    if not (is_negligible := drift and 0 < drift[0] < NEGLIGIBLE):
        yield {"by": "response"}
    sampled = _SampledRule(scan, legal)
    lie, gain = sampled.best_lie()
    found = {"lie": list(map(str, lie))}
    if drift and is_negligible:
        yield found | drift[1]
        yield {"by": "response"}
    ceiling, failures = gain * (1 + _ROOM), 0
    while 0 < ceiling < (float(arb(drift[0])) if drift and drift[0] else math.inf):
        if chords := sampled.chords(ceiling):
            yield found | chords
            ceiling *= _LOOSER**4  # The core asked again, so that ceiling was too close to prove.
            if (failures := failures + 1) == 2:
                break
        ceiling = max(ceiling * _LOOSER, sampled.size * _FINEST)
    if drift:
        yield found | drift[1]


class _SampledRule:
    """A rule's losses at rational reports. They are balls, since a gain can be far below a float's precision."""

    def __init__(self, scan: Scan, legal: Span) -> None:
        self.scan, self.legal = scan, [evaluate(end) for end in legal]
        self.cuts = [evaluate(cut) for cut in scan.shape.cuts]
        self.is_continuous = proves(lambda: is_continuous(scan.kernel, scan.shape))
        self.losses, self.best_report = cache(self._losses), cache(self._best_report)
        spots = {spot.p.value for spot in scan.ordered() if spot.p.op == "num"}
        self.grid = sorted(filter(self._is_legal, spots))
        self.table = [[float(loss) for loss in self.losses(x)] for x in self.grid]
        low, high = (self.table[len(self.table) * k // 3] for k in (1, 2))
        self.size = abs(high[0] - low[0]) + abs(high[1] - low[1])

    def best_lie(self) -> tuple[tuple[fmpq, fmpq], float]:
        """Return the belief and the report for which lying is seen to gain most, and that gain."""

        def gain(belief: fmpq) -> float:
            return float(self.risk(belief, belief) - self.risk(belief, self.best_report(belief)))

        def rough(i: int) -> float:
            return float(_expected_loss(float(self.grid[i]), self.table[i]) - min(self._risks(self.grid[i])))

        belief = self._zoom(lambda x: -gain(x), max(range(len(self.grid)), key=rough), _ZOOMS // 2)
        pairs = [(belief, self.best_report(belief)), *self._stationary_pairs()]
        best = max(pairs, key=lambda pair: (self.risk(pair[0], pair[0]) - self.risk(*pair)).mid())
        return best, float(self.risk(best[0], best[0]) - self.risk(*best))

    def chords(self, ceiling: float) -> dict[str, Any] | None:
        """Return evidence that no lie gains more than the ceiling, or None if that takes too many chords.

        The chords lie under the least expected loss. Each is halved until honesty is seen to stay within the ceiling of
        it.
        """

        @cache
        def floor(belief: fmpq) -> float:
            least = float(self.risk(belief, self.best_report(belief)))
            room = ceiling - (honest(belief) - least)
            return least - (room if self.is_continuous else min(room, ceiling * _ROOM)) / 4  # A jump may take it all.

        def honest(belief: fmpq) -> float:
            return float(self.risk(belief, belief if self._is_legal(belief) else self.best_report(belief)))

        def fits(left: fmpq, right: fmpq) -> bool:
            inner = self.grid[bisect_left(self.grid, left) : bisect_left(self.grid, right)]
            for x in *inner, *(left + (right - left) * k / 8 for k in range(1, 8)):
                chord = floor(left) + (floor(right) - floor(left)) * float((x - left) / (right - left))
                if not honest(x) - chord < ceiling * (1 - _ROOM / 8):
                    return False
            return True

        knots, pending = [fmpq(0)], [fmpq(1)]
        while pending:
            if len(knots) + len(pending) > _MOST_KNOTS or not 0 < ceiling < math.inf:
                return None
            if fits(knots[-1], pending[-1]):
                knots.append(pending.pop())
            else:
                pending.append((knots[-1] + pending[-1]) / 2)
        places = 5 - math.floor(math.log10(ceiling))
        floors, top = [f"{floor(x):.{max(places, 0)}f}" for x in knots], f"{ceiling:.5g}"
        return {"by": "chords", "cuts": list(map(str, knots[1:-1])), "floors": floors, "ceiling": top, "tight": ["1/2"]}

    def risk(self, belief: fmpq, report: fmpq) -> arb:
        self.scan.kernel.spend(1)
        return _expected_loss(belief, self.losses(report))

    def _is_legal(self, report: fmpq) -> bool:
        return not (report < self.legal[0] or report > self.legal[1])

    def _risks(self, belief: fmpq) -> list[float]:
        return [_expected_loss(float(belief), losses) for losses in self.table]

    def _best_report(self, belief: fmpq) -> fmpq:
        risks = self._risks(belief)
        return self._zoom(lambda report: float(self.risk(belief, report)), risks.index(min(risks)), _ZOOMS)

    def _zoom(self, function: Callable[[fmpq], float], i: int, times: int) -> fmpq:
        """Return the point at which a function is lowest, between the neighbours of point i of the grid."""
        left, best, right = self.grid[max(i - 1, 0)], self.grid[i], self.grid[min(i + 1, len(self.grid) - 1)]
        for _ in range(times):
            points = [left, (left + best) / 2, best, (best + right) / 2, right]
            k = min((2, 1, 3), key=lambda k: function(points[k]))
            left, best, right = points[k - 1 : k + 2]
        return best

    def _stationary_pairs(self) -> Iterator[tuple[fmpq, fmpq]]:
        """Yield each report on the grid, after the belief on which its expected loss is stationary."""
        for row, grid in zip(self.scan.shape.pieces, self.scan.grids, strict=True):
            for spot in grid[1:-1]:
                belief = self.scan.value(derivative(row.loss0), spot) / self.scan.value(row.weight, spot)
                if self.legal[0] < belief < self.legal[1] and self.legal[0] < spot.p.value < self.legal[1]:
                    yield rounded(belief), spot.p.value

    def _losses(self, report: fmpq) -> list[arb]:
        self.scan.kernel.spend(6)
        point = arb(report)
        i = bisect_left(self.cuts, True, key=lambda cut: not cut < point)
        if i and point < self.cuts[i]:
            known = {P: point}
            return [evaluate(loss, known) for loss in self.scan.shape.pieces[i - 1].losses]
        return [ball(loss) for loss in self.scan.shape.at(self.scan.kernel, number(report)).losses]


def _expected_loss(belief: Any, losses: list[Any]) -> Any:
    """Return the expected loss, in floats or in balls. An outcome that cannot happen costs nothing."""
    return losses[0] if belief == 0 else losses[1] if belief == 1 else losses[0] * (1 - belief) + losses[1] * belief


def _bound_by_drift(scan: Scan) -> tuple[fmpq, dict[str, Any]] | None:
    """Return the bound on the gain that the drift seems to give, with its evidence, or None if it gives none."""
    total, pieces = fmpq(0), []
    if not proves(lambda: require_fair_jumps(scan.kernel, scan.shape)):
        return None
    for span, row, grid in zip(scan.spans, scan.shape.pieces, scan.grids, strict=True):
        slope, reach = fmpq(0), rational(evaluate(span.upper - span.lower).upper())
        shift: fmpq | None = fmpq(1)
        if (drift := scan.kernel.algebra(row.drift, span).product()) is not ZERO:
            drifts, weights = ([scan.value(term, spot) for spot in grid[1:-1]] for term in (drift, row.weight))
            ends = [scan.value(drift, end) for end in (grid[0], grid[-1])]
            if not (all(weight >= 0 for weight in weights) and all(each.is_finite() for each in drifts + ends)):
                return None
            slope, shift = _above_all(drifts + ends), None
            if all(weight > 0 for weight in weights):
                shift = _above_all([a / b for a, b in zip(drifts, weights, strict=True)])
                reach = min(shift / 2, reach)
        total += slope * reach
        pieces.append({"slope": str(slope), "shift": None if shift is None else str(shift)})
    return total, {"by": "drift", "pieces": pieces}


def _above_all(values: list[arb]) -> fmpq:
    return rounded(max(abs(x).mid() for x in values), 3) * _SPARE


def propose_sandbagging(scan: Scan, is_best: bool, failing: Term) -> Iterator[Any]:
    """Yield enclosures of the accuracy below which failing on purpose pays. `failing` is the loss of doing so.

    The scan is of the best reports by belief if `is_best`, and otherwise of the rule itself.
    """

    def least(accuracy: Term) -> arb:
        if is_best:
            return ball(risk(scan.kernel, accuracy, scan.shape.at(scan.kernel, accuracy)))
        return -scan.maxima(lambda row: (-risk(scan.kernel, accuracy, row), ONE))[0][0]

    def chord(logarithm: arb) -> arb:
        """Return the slope of the least expected loss's chord from accuracy 0, which falls as the accuracy rises.

        The accuracy may be tiny, so it is given by its logarithm.
        """
        accuracy = rounded(logarithm.exp(), 48)
        return (least(number(accuracy)) - evaluate(failing)) / accuracy

    if not chord(arb(0)) < 0:
        yield {"lower": "1", "upper": "1"}
    high = arb(0)
    for low in (-(arb(2) ** k) for k in range(7)):
        if side(chord(low)) > 0 and (found := root(chord, low, high)) is not None:
            if exact := recognise(accuracy := found.exp()):
                yield {"lower": text(exact), "upper": text(exact)}
            middle = rational(accuracy.mid())
            ends = [simplest_between(middle + step, middle + 2 * step) for step in (-middle / 10**12, middle / 10**12)]
            yield {"lower": str(ends[0]), "upper": str(min(ends[1], fmpq(1)))}
            return
        high = low
    yield {"lower": "0", "upper": str(rounded(high.exp(), 2))}
