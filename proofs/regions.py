"""Which members of a family are proper: cut its ranges into regions, and settle each region as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

from flint import fmpq

from ..common.errors import InputError, Undecided
from ..symbolic.parameters import condition, merged
from ..symbolic.terms import Term
from .core.facts import Case, Facts, cases
from .core.shape import IMPROPER, UNDECIDED
from .family import Family, simple_values, turning_values
from .search.flaws import turning_points
from .witness import Witness, refute

_ROUNDS, _MOST_CASES, _MOST_LIES = 5, 60, 4


@dataclass(frozen=True)
class Members:
    """The verdict on each of some cases that cover a family. "improper" means that every member of the case is."""

    verdicts: dict[Case, str]

    def regions(self, *verdicts: str) -> list[Case]:
        return merged([case for case, verdict in self.verdicts.items() if verdict in verdicts])

    def where(self, *verdicts: str) -> Term:
        return condition(self.regions(*verdicts), self.ranged)

    @property
    def ranged(self) -> set[str]:
        return {each.name for case in self.verdicts for each in case if each.is_range}


def solve(family: Family) -> Members:
    splits: dict[str, list[fmpq]] = {}
    settled: dict[Case, tuple[str, list[tuple[str, fmpq]]]] = {}
    for attempt in range(_ROUNDS):
        grid = list(cases(family.rule, splits))
        for case in grid:
            settled[case] = settled.get(case) or _settled(family.facts(case))
        finer = {name: list(values) for name, values in splits.items()}
        for name, value in (cut for case in grid for cut in settled[case][1]):
            finer[name] = sorted({*finer.get(name, ()), value})
        if finer == splits or attempt == _ROUNDS - 1 or any(islice(cases(family.rule, finer), _MOST_CASES, None)):
            break
        splits = finer
    family.splits["members"] = splits
    return Members({case: settled[case][0] for case in grid})


def lies(family: Family, members: Members) -> Iterator[tuple[Case, Witness]]:
    """For the first few regions that are improper, a lie in one simple member."""
    for region in members.regions(IMPROPER)[:_MOST_LIES]:
        for member in islice(product(*map(simple_values, region)), _MOST_LIES):
            if found := refute(family.facts(member), family.rule):
                yield region, found
                break


def _settled(facts: Facts) -> tuple[str, list[tuple[str, fmpq]]]:
    """The verdict on a whole case or, if there is none, where to cut it."""
    with suppress(Undecided, InputError), facts.working():
        try:
            facts.shape  # noqa: B018, since it may have other pieces for other members
        except Undecided as failure:
            return UNDECIDED, list(turning_values(facts, failure))
        with suppress(Undecided):
            facts.flaw()
            return IMPROPER, []
        with suppress(Undecided):
            if turns := turning_points(facts.kernel, facts.shape):
                return UNDECIDED, turns
        try:
            return facts.prove(), []
        except Undecided as failure:
            return UNDECIDED, list(turning_values(facts, failure))
    return UNDECIDED, []
