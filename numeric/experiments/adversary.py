"""The adversary that drives a majority learner towards its worst-case ratio B·C.

First the best expert makes the report that attains B while the decoys are right, so her weight falls far behind.
Then she is always right, while the decoys hold the learner at the point that attains C until she has caught up.
The plan is made in floats. What it achieves is measured by running the learner.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats
from ...proofs.audit import BinaryAudit
from ..arithmetic.lambdified import on_array
from ..learners.majority import certified
from ..losses.scaling import in_unit_range

GRID, COARSE = 20_000, 200
MOST_FORECASTS = 40_000_000  # more decoys mix more finely, but the table has to fit in memory
LEAST_LAG = 10  # With a shorter lag in log weight, the ratio reached would be mostly the bound's additive term.
_HER_SHARES = np.geomspace(1e-6, 0.9, 90)  # the decoys' reports are set anew as her share passes each of these


class _Blend(NamedTuple):
    """In a blend, `raised` decoys hold the belief at index `high` of the grid, and the others the one at `low`."""

    loss: float
    raised: int
    low: int
    high: int


class _Side:
    """The beliefs under one outcome. A belief's `pull` is its vote for the wrong outcome less that for the right."""

    def __init__(self, outcome: int, beliefs: Floats, pull: Floats, loss: Floats, marked: Floats) -> None:
        self.outcome, self.beliefs, self.pull, self.loss = outcome, beliefs, pull, loss
        self.right = -outcome  # the index of the belief that is wholly right
        order = np.argsort(pull, kind="stable")
        self._pulls = pull[order]
        # For each place in that order, the cheapest belief that pulls at least as hard.
        cheapest = np.minimum.accumulate(loss[order][::-1])[::-1]
        attained = np.flatnonzero(loss[order] == cheapest)
        self._cheapest = order[attained[np.searchsorted(attained, np.arange(len(order)))]]
        self._anchors = np.flatnonzero(np.isin(beliefs, marked))

    def mixture(self, pull: float, decoys: int, eta: float) -> _Blend | None:
        """Find a cheap way for the decoys to reach a mean pull. Taking turns unsettles their weights by η."""
        counts, anchors = np.arange(decoys)[:, None], self._anchors[None, :]
        needed = ((pull + eta * (counts > 0)) * decoys - counts * self.pull[anchors]) / (decoys - counts)
        places = np.searchsorted(self._pulls, needed)
        others = self._cheapest[np.minimum(places, len(self._pulls) - 1)]
        losses = (counts * self.loss[anchors] + (decoys - counts) * self.loss[others]) / decoys
        losses = np.where(places < len(self._pulls), losses + 1e-12 * counts, np.inf)
        count, column = np.unravel_index(np.argmin(losses), losses.shape)
        found = _Blend(float(losses[count, column]), int(count), int(others[count, column]), int(anchors[0, column]))
        return found if found.loss < np.inf else None


@dataclass(frozen=True)
class Plan:
    """A plan says where the best expert falls behind, and where the decoys then hold the learner."""

    first: _Side
    stumble: int
    second: _Side
    pull: float
    decoys: int

    def play(self, rounds: int, eta: float) -> tuple[Floats, Floats]:
        """Return the beliefs, with the best expert's in the first column, and the outcomes."""
        fall, steady = -math.log1p(-eta * self.first.loss[self.stumble]), self._mixtures(eta)

        def stages(start: int) -> list[tuple[_Blend, int]]:
            lag, found = start * fall, []
            for share, mixture in steady:
                spare = lag - math.log((1 - share) / (share * self.decoys * (1 - eta)))
                decay = self._decay(mixture, eta)
                turns = int(min(max(spare, 0) / max(decay, 1e-300), rounds) / self.decoys)
                found.append((mixture, turns * self.decoys))
                lag -= turns * self.decoys * decay
            return found

        # The phase is never shorter than in the limit, where the decoys' numbers give them no head start.
        charge = self.second.mixture(self.pull, self.decoys, eta)
        rate = max(charge.loss if charge else 0, _least_loss(rounds, eta))
        shortest = math.ceil(rounds * rate / (rate + self.first.loss[self.stumble]))
        start = bisect_left(range(rounds), rounds, shortest, key=lambda t: t + sum(n for _, n in stages(t)))
        beliefs = np.full((rounds, 1 + self.decoys), float(self.first.outcome))
        outcomes = np.full(rounds, float(self.second.outcome))
        beliefs[:start, 0], outcomes[:start] = self.first.beliefs[self.stumble], self.first.outcome
        beliefs[start:, 0] = self.second.outcome
        for mixture, length in stages(start):
            places = np.arange(self.decoys + 1) * mixture.raised // self.decoys
            turn = self.second.beliefs[np.where(np.diff(places), mixture.high, mixture.low)]
            block = beliefs[start : start + length, 1:]
            block[:] = turn[(np.arange(len(block))[:, None] + np.arange(self.decoys)) % self.decoys]
            start += len(block)
        return beliefs, outcomes

    def _mixtures(self, eta: float) -> list[tuple[float, _Blend]]:
        """Return what the decoys must report to outweigh the best expert, for each bound on her share."""
        hers = self.second.pull[self.second.right]
        found = [
            (share, self.second.mixture((self.pull - share * hers) / (1 - share), self.decoys, eta))
            for share in _HER_SHARES
        ]
        return [(share, mixture) for share, mixture in found if mixture]

    def _decay(self, mixture: _Blend, eta: float) -> float:
        low, high = -np.log1p(-eta * self.second.loss[[mixture.low, mixture.high]])
        return float(low + (high - low) * mixture.raised / self.decoys)


def plan_attack(audited: BinaryAudit, learner: str, rounds: int, eta: float, theta: Fraction | None) -> Plan:
    sides = _sides(audited, pooled=learner.startswith("pooled"))
    slopes = [
        side.loss / np.maximum(np.abs(side.beliefs - side.outcome), 0.01) * (1 + 1e-9 * side.loss) for side in sides
    ]
    first = max(sides, key=lambda side: slopes[side.outcome].max())
    cost, corners = _learner_loss(audited, learner, theta)

    def worth(side: _Side, pull: float, decoys: int) -> float:
        """The learner's loss for each unit of the decoys'. Near ties go to fewer decoys and shorter second phases."""
        if (mixture := side.mixture(pull, decoys, eta)) is None:
            return 0
        loss = cost(side.outcome, pull, mixture.loss)
        return loss / max(mixture.loss, _least_loss(rounds, eta)) * (1 + eta * (mixture.loss - decoys / 20))

    pulls = [
        *[corner + 1e-9 for corner in corners],
        *np.linspace(-1, 1, 101)[1:-1],
        *(np.geomspace(1e-4, 0.02, 12) - 1),
    ]
    second, pull = max(((side, pull) for side in sides for pull in pulls), key=lambda pair: worth(pair[0], pair[1], 12))
    for width in (0.02, 0.002):
        pull = max([pull, *(pull + np.linspace(-width, width, 21))], key=lambda x: worth(second, x, 12))
    most = max(min(math.isqrt(rounds) // 6, MOST_FORECASTS // rounds), 4)
    decoys = max(range(1, most + 1), key=lambda n: worth(second, pull, n))
    return Plan(first, int(slopes[first.outcome].argmax()), second, float(pull), decoys)


def _least_loss(rounds: int, eta: float) -> float:
    """Decoys who lose less than this would not let the best expert fall far behind within the horizon."""
    return min(LEAST_LAG / (eta * rounds), 0.05)


def _sides(audited: BinaryAudit, pooled: bool) -> list[_Side]:
    curves = in_unit_range(audited.rule, selfish=not audited.is_proper)
    cuts = np.array(curves.losses[0].cuts, dtype=float)
    marked = np.r_[np.arange(COARSE + 1) / COARSE, cuts, np.round(cuts - 1e-9, 12), np.round(cuts + 1e-9, 12)].clip(
        0, 1
    )
    beliefs = np.unique(np.r_[np.arange(GRID + 1) / GRID, marked])
    losses = [on_array(loss)(beliefs) for loss in curves.losses]
    reports = on_array(curves.report)(beliefs) if curves.report else beliefs
    pulls = losses[0] - losses[1] if pooled else 2 * reports - 1
    return [_Side(r, beliefs, pulls * (1 - 2 * r), losses[r].clip(0, 1), marked) for r in (0, 1)]


def _learner_loss(
    audited: BinaryAudit, learner: str, theta: Fraction | None
) -> tuple[Callable[[int, float, float], float], list[float]]:
    """Return the learner's loss as a function of the outcome, mean pull and mean loss, and the pulls where it jumps."""
    if learner in ("wm", "pooled-wm"):
        return lambda outcome, pull, loss: float(pull > 0), [0.0]
    if learner == "pooled-rwm":
        return lambda outcome, pull, loss: loss / (2 * loss - pull) if 2 * loss > pull else 0.0, [0.0]
    edge = 1 - 2 * float(theta or 0)
    link = certified(audited.rule, learner).link if learner == "link-rwm" else None
    intercept, slope = map(float, link or (0, 1))

    def banded(outcome: int, pull: float, loss: float) -> float:
        if abs(pull) > edge:
            return float(pull > 0)
        return abs(min(max(intercept + slope * abs((1 + pull) / 2 - outcome), 0), 1) - outcome)

    return banded, [-edge, edge]
