"""The results that the guarantees rest on, each as a list of obligations that a machine checks."""

from collections.abc import Callable

from . import defensive, elementary, errata, incentives, lower_bounds, upper_bounds
from .logic import Outcome, Theorem, verify

THEOREMS: tuple[Theorem, ...] = tuple(
    theorem
    for chapter in (elementary, incentives, upper_bounds, lower_bounds, defensive, errata)
    for theorem in chapter.THEOREMS
)


def theorems(progress: Callable[[int, int], None] | None = None) -> list[Outcome]:
    """Check every theorem and every erratum."""
    outcomes: list[Outcome] = []
    for theorem in THEOREMS:
        outcomes.append(verify(theorem))
        if progress:
            progress(len(outcomes), len(THEOREMS))
    return outcomes
