"""The learners as the papers state them, written apart from the library, for tests to compare with."""

import math
import random
from fractions import Fraction

HALF = Fraction(1, 2)


def brier(p, r):
    return (p - r) ** 2


def spherical(p, r):
    return 1 - (p if r else 1 - p) / math.hypot(p, 1 - p)


def log(p, r):
    hit = p if r else 1 - p
    return -math.log(hit) if hit else math.inf


def majority(learner, rows, outcomes, eta, loss=brier, theta=None, prior=None):
    """Predictions and final shares. Exact on Fractions, with the Brier rule. `eta` may be a function of the round."""
    weights, predictions = [Fraction(x) for x in prior or [1] * len(rows[0])], []
    for t, (row, outcome) in enumerate(zip(rows, outcomes, strict=True), start=1):
        present = [(w, x) for w, x in zip(weights, row, strict=True) if x is not None] or [(1, HALF)]
        mass = sum(w for w, _ in present)
        b = sum(w * x for w, x in present) / mass
        means = [sum(w * loss(x, r) for w, x in present) / mass for r in (0, 1)]
        links = {
            "wm": int(b >= HALF),
            "theta-rwm": theta is not None and (0 if b <= theta else b if b <= 1 - theta else 1),
            "link-rwm": min(max(2 * b - HALF, 0), 1),
            "pooled-wm": int(means[0] >= means[1]),
            "pooled-rwm": means[0] / sum(means),
        }
        predictions.append(links.get(learner, b))
        if outcome is not None:
            rate, baseline = eta(t) if callable(eta) else eta, means[outcome] if learner == "wsu" else 0
            losses = [means[outcome] if x is None else loss(x, outcome) for x in row]
            weights = [w * (1 - rate * (each - baseline)) for w, each in zip(weights, losses, strict=True)]
    return predictions, [w / sum(weights) for w in weights]


def aggregating(rows, outcomes, loss, kappa):
    """The Aggregating Algorithm's predictions, by bisection, for forecasts inside (0, 1)."""
    totals, predictions = [0.0] * len(rows[0]), []
    for row, outcome in zip(rows, outcomes, strict=True):
        present = [(total, float(x)) for total, x in zip(totals, row, strict=True) if x is not None] or [(0, 0.5)]
        mixed = [
            -math.log(sum(math.exp(-kappa * (total + loss(x, r))) for total, x in present)) / kappa for r in (0, 1)
        ]
        low, high = 0.0, 1.0
        for _ in range(50):
            q = (low + high) / 2
            low, high = (q, high) if loss(q, 0) - loss(q, 1) < mixed[0] - mixed[1] else (low, q)
        predictions.append(q)
        if outcome is not None:
            totals = [total + loss(q if x is None else float(x), outcome) for total, x in zip(totals, row, strict=True)]
    return predictions


def sample(seed, rounds=12, experts=3, absence=0.15, ends=True):
    """Coarse forecasts, so that ties and certainty are common."""
    draws = random.Random(seed)
    grid = [Fraction(i, 10) for i in (range(11) if ends else range(1, 10))]
    rows = [[None if draws.random() < absence else draws.choice(grid) for _ in range(experts)] for _ in range(rounds)]
    return rows, [draws.choice([0, 1, 0, 1, 0, 1, None]) for _ in range(rounds)]


def lemma_20(ceiling, blocks):
    """The paper's lower-bound instance against wm, where ceiling = ⌈1/γ⌉."""
    first, second = 2 * ceiling * blocks, blocks
    return [[HALF, 0, 1]] * first + [[1, 0, HALF]] * second, [0, 1] * (first // 2) + [0] * second
