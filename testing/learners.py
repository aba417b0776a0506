"""Check a float implementation of a learner against the exact one."""

import math
import random
from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from typing import Any, Protocol

from ..common.errors import InputError
from ..numeric.runs.live import Learner
from ..numeric.runs.live import learner as make_reference
from .rules import difference, raised

Rounds = Iterator[tuple[list[float], int | None]]  # A round without an outcome is only predicted.
LONGEST_PHASE = 200_000


class Implementation(Protocol):
    def predict(self, row: list[float], /) -> Any: ...
    def update(self, row: list[float], outcome: int, /) -> Any: ...


def assert_learner_conforms(
    make: Callable[[int], Implementation],
    learner: str = "defensive",
    *,
    tolerance: float = 1e-9,
    absent: bool = False,
    skip: Collection[str] = (),
    **options: Any,
) -> None:
    """`make(n)`, your learner for n experts, predicts as the exact `learner` with these `options` does.

    It is tried on the scenarios "ordinary", "ties", "endpoints", "tiny" and "underflow", except those in `skip`, and
    with `absent` also on rounds in which some forecasts are NaN. A failure shows where each scenario first differs,
    and the others are tried only once "ordinary" passes.
    """
    __tracebackhide__ = True
    if unknown := sorted(set(skip) - set(_SCENARIOS)):
        raise InputError(f"there is no scenario {unknown[0]!r}; they are {', '.join(_SCENARIOS)}")
    faults = []
    for name, (rounds, hint) in _SCENARIOS.items():
        if name in skip or (name == "absent" and not absent):
            continue
        # Long runs make long rationals. mpmath's numbers stay short, and cannot underflow either.
        reference = make_reference(
            learner, experts=3, arithmetic="mpmath" if name == "underflow" else "exact", **options
        )
        if fault := _follow(make(3), reference, rounds(reference), tolerance):
            is_crash = " raised " in fault or fault.endswith("not a number")
            faults.append(f"  {name}, {fault}" + ("" if is_crash and name == "ordinary" else f"\n    {hint}"))
            if name == "ordinary":  # The same fault would fail the others, and their hints would mislead.
                break
    if faults:
        raise AssertionError(
            "\n".join([f"the learner is not {learner} with {reference.settings.rule.label}:", *faults])
        )


def check_round(
    theirs: Implementation, row: list[float], outcome: int | None, right: float, tolerance: float
) -> str | None:
    if fault := difference(lambda: theirs.predict(list(row)), [right], tolerance):
        return f"forecasts {row}: from predict, {fault}"
    try:
        if outcome is not None:
            theirs.update(list(row), outcome)
    except Exception as error:
        return f"forecasts {row}, outcome {outcome}: update {raised(error)}"
    return None


def _follow(theirs: Implementation, reference: Learner, rounds: Rounds, tolerance: float) -> str | None:
    for row, outcome in rounds:
        number = reference.rounds + 1
        if fault := check_round(theirs, row, outcome, float(reference.update(row, outcome)), tolerance):
            return f"round {number}, {fault}"
    return None


def _probes(reference: Learner) -> Rounds:
    """Rows just either side of a prediction of 1/2. They show the weights even of a learner that says only 0 or 1."""
    shares = [float(share) for share in reference.weights.values()]

    def row(x: float) -> list[float]:
        return [x if share == max(shares) else 0.4375 for share in shares]

    low, high = 0.0, 1.0
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (low, middle) if float(reference.predict(row(middle))) >= 0.5 else (middle, high)
    yield from ((row(max(low - 1e-5, 0)), None), (row(min(high + 1e-5, 1)), None))


def _ordinary(reference: Learner, absence: float = 0) -> Rounds:
    draws = random.Random(1)
    for t in range(30):
        row = [draws.randrange(1, 9973) / 9973 for _ in range(3)]
        yield (
            [math.nan if i == t % 3 and draws.random() < absence else x for i, x in enumerate(row)],
            draws.randrange(2),
        )
        if t % 10 == 1:
            yield from _probes(reference)


def _ties(reference: Learner) -> Rounds:
    yield from (([0.5, 0.5, 0.5], None), ([0.25, 0.5, 0.75], None), ([0.0, 1.0, 0.5], None))
    theta = reference.settings.theta
    if theta is not None and Fraction(float(theta)) == theta:  # Otherwise floats cannot land on the threshold.
        yield from (([float(x)] * 3, None) for x in (theta, 1 - theta))
    if reference.settings.learner in ("wm", "pooled-wm"):
        yield from (([0.5, 0.0, 1.0], t % 2) for t in range(20))  # Lemma 20's instance, tied every other round


def _endpoints(reference: Learner) -> Rounds:
    yield from (([0.0, 0.0, 0.0], 0), ([1.0, 1.0, 1.0], 1), ([0.0, 0.3, 0.6], 0), ([0.4, 1.0, 0.7], 1))
    yield from (([0.0, 0.9, 0.2], 1), ([0.3, 1.0, 0.6], 0), ([0.2, 0.7, 0.4], 1))
    yield from _probes(reference)


def _tiny(reference: Learner) -> Rounds:
    for x in (1e-20, 1e-100, 1e-290):
        yield from (([x, 3 * x, 0.4], 0), ([2 * x, x, 5 * x], 1), ([0.1, 0.8, 0.3], None))
    yield [1 - 2**-20, 1 - 2**-21, 1 - 2**-22], 0
    yield from _probes(reference)


def _underflow(reference: Learner) -> Rounds:
    """The third expert is wrong until her share is below the least float, and then right until she leads."""
    for outcome, reached in ((0, lambda share: float(share * 10**30) == 0), (1, lambda share: share > 0.99)):
        for _ in range(LONGEST_PHASE // 50):
            yield from [([0.01, 0.02, 0.97], outcome)] * 50
            if reached(reference.weights["3"]):
                break
        else:
            raise InputError("the rate is too small for a weight to underflow: raise it, or pass skip=['underflow']")


_SCENARIOS: dict[str, tuple[Callable[[Learner], Rounds], str]] = {
    "ordinary": (
        _ordinary,
        "Check the update: a majority learner's factor is 1 − η·ℓ with ℓ in [0, 1], not exp(−η·ℓ).",
    ),
    "ties": (_ties, "At b = 1/2, wm predicts 1. theta-rwm predicts 0 at b = θ, and b at b = 1 − θ."),
    "endpoints": (_endpoints, "Forecasts of exactly 0 and 1 must be neither clipped nor turned into 0·log 0."),
    "tiny": (_tiny, "A tiny forecast must be neither clipped nor lost in a sum such as p + r − 1."),
    "underflow": (_underflow, "A weight below the least float must still recover: keep a logarithm or an exponent."),
    "absent": (
        lambda reference: _ordinary(reference, 0.5),
        "Predict from those present, and charge the absent fairly.",
    ),
}
