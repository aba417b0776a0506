"""Check a port, which is someone's float implementation of a learner, against the exact one.

`scenarios.py` has the rounds that are played, and `mistakes.py` the hints that a failure may give.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import tee
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..common.errors import InputError, Undecided
from ..numeric.runs.live import learner as make_learner
from ..numeric.settings import Settings
from .mistakes import Mistake, faithful, mistakes_in
from .rules import difference, raised
from .scenarios import SCENARIOS, USUAL_COUNT, Reference, Rounds, Trial, trials_of

_THETA_DIGITS = 8


class Implementation(Protocol):
    def predict(self, row: list[Any], /) -> Any: ...
    def update(self, row: list[Any], outcome: int, /) -> Any: ...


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

    It is tried on the scenarios "ordinary", "experts", "breakpoints", "ties", "endpoints", "tiny" and "underflow",
    except those in `skip`. With `absent` it is also tried on "absent" and "nobody", in which forecasts are NaN. n runs
    from 1 to 37, but is always 3 if there is a `prior` or "experts" is skipped. A failure shows where each scenario
    first differs, and the others are tried only once "ordinary" passes. With K `categories`, each forecast and
    prediction is a list, an outcome is from 0 to K − 1, and the reference is in mpmath.

    >>> import propriety
    >>> def make(n):
    ...     return propriety.learner("theta-rwm", experts=n, eta=0.5, theta=0.37, compiled=False)
    >>> assert_learner_conforms(make, "theta-rwm", eta=0.5, theta=0.382)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: the learner is not theta-rwm with brier:
      ordinary, round ...
        Hint: it predicts as the reference would if it had θ = 0.37, and not 0.382.
    """
    __tracebackhide__ = True
    if unknown := sorted(set(skip) - set(SCENARIOS)):
        raise InputError(f"there is no scenario {unknown[0]!r}; they are {', '.join(SCENARIOS)}")
    left_out = set(skip) if absent and "absent" not in skip else {*skip, "absent", "nobody"}
    check = _Check(make, learner, options, tolerance, "experts" not in skip and options.get("prior") is None)
    faults = []
    for scenario in SCENARIOS:
        if scenario not in left_out and (fault := check.fault_in(scenario)):
            faults.append(fault)
            if scenario == "ordinary":  # The same fault would fail the others too.
                break
    if faults:
        label = check.settings("ordinary").rule.label
        raise AssertionError("\n".join([f"the learner is not {learner} with {label}:", *faults]))


def check_round(
    theirs: Implementation, row: list[Any], outcome: int | None, right: Any, tolerance: float
) -> str | None:
    """Have a port play one round, and say how it misses the `right` prediction or what it raises."""
    predict = cache(lambda: theirs.predict(deepcopy(row)))
    for y, chance in enumerate(right) if isinstance(right, list) else ():
        if fault := difference(lambda: predict()[y], [float(chance)], tolerance):  # noqa: B023
            return f"forecasts {row}: from predict, for outcome {y}, {fault}"
    if not isinstance(right, list) and (fault := difference(predict, [float(right)], tolerance)):
        return f"forecasts {row}: from predict, {fault}"
    try:
        if outcome is not None:
            theirs.update(deepcopy(row), outcome)
    except Exception as error:
        return f"forecasts {row}, outcome {outcome}: update {raised(error)}"
    return None


class _Probe(NamedTuple):
    row: list[Any]
    outcome: int | None
    right: Any  # the reference's prediction
    leeway: float  # how far from it mere rounding could take a port's


def _steps(reference: Reference, trial: Trial, rounds: Rounds) -> Iterator[_Probe]:
    return (_Probe(row, outcome, *reference.play(row, outcome, trial.has_exact_ties)) for row, outcome in rounds)


@dataclass
class _Check:
    """A check holds what one call of `assert_learner_conforms` was given."""

    make: Callable[[int], Implementation]
    learner: str
    options: dict[str, Any]
    tolerance: float
    may_vary: bool  # whether the number of experts may be other than the usual one

    def settings(self, scenario: str, count: int = USUAL_COUNT) -> Settings:
        # Long runs make long rationals. mpmath's numbers stay short, and cannot underflow either.
        arithmetic = "mpmath" if scenario == "underflow" or self.options.get("categories") else "exact"
        return make_learner(self.learner, experts=count, arithmetic=arithmetic, **self.options).settings

    def fault_in(self, scenario: str) -> str | None:
        """Say where the port first differs in a scenario, with a hint if exactly one known mistake explains it."""
        for trial in trials_of(scenario, self.settings(scenario), self.may_vary):
            reference = Reference(self.settings(scenario, trial.experts), faithful, self.tolerance)
            steps, again = tee(_steps(reference, trial, trial.played(reference)))
            if fault := self._first_fault(trial, steps):
                experts = "" if trial.experts == USUAL_COUNT else f"n = {trial.experts}, "
                lines = [f"  {scenario}, {experts}{fault}"]
                if len(found := self._explanations(scenario, trial, again)) == 1:
                    lines.append(f"    Hint: it predicts as the reference would if it {found.pop()}.")
                return "\n".join(lines)
        return None

    def _first_fault(self, trial: Trial, steps: Iterable[_Probe]) -> str | None:
        try:
            theirs = self.make(trial.experts)
        except Exception as error:
            return f"make({trial.experts}) {raised(error)}"
        number = 1
        for row, outcome, right, leeway in steps:
            if fault := check_round(theirs, row, outcome, right, max(self.tolerance, leeway)):
                return f"round {number}, {fault}"
            if outcome is not None:
                number += 1
        return None

    def _explanations(self, scenario: str, trial: Trial, steps: Iterable[_Probe]) -> set[str]:
        """Return the words of each mistake that makes the reference predict as the port does."""
        try:
            rounds = [(step.row, step.outcome) for step in steps]
        except (InputError, Undecided):  # The reference cannot finish the trial, so the evidence is not all there.
            return set()
        mistakes = mistakes_in(scenario, self.settings(scenario, trial.experts), self._measured_theta)
        return {mistake.words for mistake in mistakes if self._explains(mistake, scenario, trial, rounds)}

    def _explains(
        self, mistake: Mistake, scenario: str, failed: Trial, rounds: list[tuple[list[Any], int | None]]
    ) -> bool:
        """The port must match the mistaken learner on all the failed trial's rounds, and then on its own probes.

        The probes of the true reference are not enough, since they show only on which side of it a port errs.
        """

        def matches(trial: Trial, rounds_for: Callable[[Reference], Rounds]) -> bool:
            mistaken = Reference(mistake.change(self.settings(scenario, trial.experts)), mistake.build, self.tolerance)
            return not self._first_fault(trial, _steps(mistaken, trial, rounds_for(mistaken)))

        # The rounds of "underflow" are steered by weights that a mistaken learner, which is in floats, cannot hold.
        trials = [] if scenario == "underflow" else trials_of(scenario, self.settings(scenario), self.may_vary)
        # A mistaken learner may have no prediction at all, and then it explains nothing.
        with suppress(InputError, Undecided, ArithmeticError), np.errstate(all="ignore"):
            return matches(failed, lambda _: iter(rounds)) and all(matches(trial, trial.played) for trial in trials)
        return False

    def _measured_theta(self) -> Fraction | None:
        """Find the greatest forecast that the port rounds to 0, when all its experts make it."""
        low, high = 0.0, 0.5
        try:
            theirs = self.make(USUAL_COUNT)
            while high - low > 0.1 ** (_THETA_DIGITS + 2):
                middle = (low + high) / 2
                low, high = (low, middle) if theirs.predict([middle] * USUAL_COUNT) > 0 else (middle, high)
        except Exception:  # The failure that is being explained already shows what the port raises.
            return None
        return round(Fraction(low), _THETA_DIGITS)
