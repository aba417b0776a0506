"""Time the learners beside NumPy, river and plain Fractions, and check that they compute the same thing.

    python benchmarks/runtime.py [headline] [live] [exact] [grid]

It needs the `benchmark` extra, prints Markdown tables, and exits 1 if a target is missed. Times are the best of a few
alternating runs on one core. They include input checks and leave out compilation.
"""

import sys
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import propriety
import runtime_baselines as baselines
from propriety.numeric.settings import LEARNERS
from river import base, ensemble, optim
from runtime_baselines import LOSSES, Floats

ETA = 0.01
PIECEWISE = "Piecewise((2*(p-r)^2, Abs(p-r) < 1/4), ((p-r)^2 + 1/16, Abs(p-r) <= 3/4), (2*(p-r)^2 - 1/2, True))"
RULES = {name: propriety.audit(name) for name in ("brier", "spherical", "log")} | {
    "beta(1/2)": propriety.audit("beta", parameters={"a": "1/2", "b": "1/2"}),
    "piecewise": propriety.audit(PIECEWISE),
}
Line = tuple[str, bool]  # a line of output, and whether it meets its target


def sample(rounds: int, experts: int, absence: float = 0) -> tuple[Floats, Floats]:
    """Noisy views of a hidden probability. The first expert is never absent."""
    draws = np.random.default_rng(0)
    truth = draws.random((rounds, 1))
    forecasts = 0.6 * truth + 0.4 * draws.random((rounds, experts))
    forecasts[:, 1:][draws.random((rounds, experts - 1)) < absence] = np.nan
    return forecasts, (draws.random(rounds) < truth[:, 0]).astype(float)


def best_times(*jobs: Callable[[], object], repeats: int = 3) -> list[float]:
    def seconds(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return np.min([[seconds(job) for job in jobs] for _ in range(repeats)], axis=0).tolist()


def rivals(forecasts: Floats, outcomes: Floats, learner: str, rule: str) -> tuple[Callable[[], Any], ...]:
    """Our run and NumPy's, once they are seen to agree."""
    options = {} if learner == "defensive" else {"eta": ETA}
    ours = partial(propriety.run, forecasts, outcomes, learner=learner, rule=RULES[rule], compiled=True, **options)
    result = ours()
    if learner == "defensive":
        theirs = partial(baselines.defensive, forecasts, outcomes, LOSSES[rule], float(result.kappa))
    else:
        theirs = partial(baselines.majority, forecasts, outcomes, learner, LOSSES[rule], ETA, link_of(result))
    np.testing.assert_allclose(theirs()[0], result.predictions, atol=1e-7)
    return ours, theirs


def link_of(result: propriety.Run) -> Callable[[Floats], Floats]:
    if result.learner in ("wm", "pooled-wm"):
        return lambda b: (b >= 0.5).astype(float)
    if result.learner == "theta-rwm":
        return lambda b: np.where(b <= float(result.theta), 0, np.where(b > float(1 - result.theta), 1, b))
    if result.learner == "link-rwm":
        intercept, slope = map(float, propriety.audit(result.rule).majority("link-rwm").link)
        return lambda b: np.clip(intercept + slope * b, 0, 1)
    return lambda b: b


class Column(base.Regressor):
    """An expert, as river wants one: a model that reads her forecast off the row."""

    def __init__(self, index: int) -> None:
        self.index = index

    def learn_one(self, x: Any, y: float) -> None:
        pass

    def predict_one(self, x: Any) -> float:
        return x[self.index]


def river_loop(rows: list[list[float]], outcomes: list[float]) -> None:
    model = ensemble.EWARegressor([Column(i) for i in range(len(rows[0]))], optim.losses.Squared(), ETA)
    for row, outcome in zip(rows, outcomes, strict=True):
        model.predict_one(row)
        model.learn_one(row, outcome)


def headline() -> Iterator[Line]:
    yield "| Brier, ns per forecast | Size | Propriety | NumPy | Speed-up | Target | river | `np.sum` |", True
    yield "|---|---|---|---|---|---|---|---|", True
    for rounds, experts in ((10**6, 10), (10**4, 1000)):
        forecasts, outcomes = sample(rounds, experts)
        short = 10**5 // experts
        river = best_times(partial(river_loop, forecasts[:short].tolist(), outcomes[:short].tolist()))[0] * 1e4
        for learner, target in (("theta-rwm", 10), ("defensive", 4)):
            times = best_times(*rivals(forecasts, outcomes, learner, "brier"), forecasts.sum, repeats=7)
            ours, numpy, floor = (each * 1e9 / forecasts.size for each in times)
            figures = f"{ours:.2f} | {numpy:.1f} | {numpy / ours:.1f}× | {target}× | {river:,.0f} | {floor:.2f}"
            yield f"| `{learner}` | {rounds:,} × {experts:,} | {figures} |", numpy >= target * ours


def live() -> Iterator[Line]:
    def loop(learner: propriety.Learner) -> None:
        for row, outcome in zip(rows, outcomes, strict=True):
            learner.predict(row)
            learner.update(row, outcome)

    rows, outcomes = (each.tolist() for each in sample(20_000, 10))
    yield (
        "| One predict and update, 10 experts, µs | Propriety | river | Speed-up | Target |\n|---|---|---|---|---|",
        True,
    )
    for name, options in (("theta-rwm", {"eta": ETA}), ("defensive", {})):
        jobs = partial(loop, propriety.learner(name, experts=10, **options)), partial(river_loop, rows, outcomes)
        ours, river = (each * 1e6 / len(rows) for each in best_times(*jobs, repeats=5))
        yield f"| `{name}` | {ours:.2f} | {river:.1f} | {river / ours:.1f}× | 4× |", river >= 4 * ours


def exact() -> Iterator[Line]:
    forecasts, happened = sample(1500, 10)
    yield "| Exact Brier `wm`, 1,500 × 10, s | Propriety | Fractions | Speed-up | Target |\n|---|---|---|---|---|", True
    for places in (2, 3):
        rows = [[Fraction(f"{x:.{places}f}") for x in row] for row in forecasts]
        outcomes, eta = happened.astype(int).tolist(), Fraction(1, 100)
        found: list[list[Any]] = []
        ours, plain = best_times(
            lambda: found.append(propriety.run(rows, outcomes, learner="wm", eta=eta, arithmetic="exact").predictions),  # noqa: B023
            lambda: found.append(baselines.fraction_wm(rows, outcomes, eta)),  # noqa: B023
            repeats=2,
        )
        np.testing.assert_equal(found[0], found[1])
        yield f"| {places} decimals | {ours:.2f} | {plain:.1f} | {plain / ours:.0f}× | 10× |", plain >= 10 * ours


def grid() -> Iterator[Line]:
    """Each cell is our nanoseconds per forecast, and the speed-up over NumPy, which must be above 1."""

    def cell(learner: str, rule: str) -> tuple[str, bool]:
        if learner != "defensive" and not RULES[rule].bounded:
            return "", True
        ours, numpy = best_times(*rivals(forecasts, outcomes, learner, rule), repeats=2)
        return f"{ours * 1e9 / forecasts.size:.1f} ({numpy / ours:.1f}×)", ours < numpy

    for rounds, experts, absence in ((100_000, 10, 0), (20_000, 10, 0.1), (2000, 1000, 0), (2000, 1000, 0.1)):
        forecasts, outcomes = sample(rounds, experts, absence)
        yield (
            f"| {rounds:,} × {experts:,}, {absence:.0%} absent | {' | '.join(RULES)} |\n{'|---' * (len(RULES) + 1)}|",
            True,
        )
        for learner in LEARNERS:
            texts, verdicts = zip(*(cell(learner, rule) for rule in RULES), strict=True)
            yield f"| `{learner}` | {' | '.join(texts)} |", all(verdicts)
        yield "", True


def main() -> int:
    parts, missed = {part.__name__: part for part in (headline, live, exact, grid)}, False
    for name in sys.argv[1:] or parts:
        for line, met in parts[name]():
            print(line if met else f"{line} MISSED", flush=True)
            missed |= not met
        print()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
