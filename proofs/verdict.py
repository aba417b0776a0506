"""Decide whether a rule is proper: prove every case of it, and look for a lie wherever a proof fails."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from ..common.errors import Undecided
from ..symbolic.rule import Rule
from .core.branches import Undefined
from .core.facts import Facts, case_label
from .core.shape import IMPROPER, UNDECIDED, weakest
from .family import Family, members
from .witness import Witness, refute


@dataclass(frozen=True)
class Verdict:
    family: Family
    properness: str
    witness: Witness | None = None
    obligation: str | None = None


class _Refuted(Exception):
    """Carries the witness."""


@lru_cache(maxsize=64)
def verdict_on(rule: Rule) -> Verdict:
    family = Family(rule)
    try:
        found = {verdict for _, verdict in family.over_cases("properness", _prove, partial(_seek_witness, family))}
    except _Refuted as refuted:
        return Verdict(family, IMPROPER, refuted.args[0])
    except Undecided as remaining:
        return Verdict(family, UNDECIDED, obligation=str(remaining))
    return Verdict(family, weakest(found))


def _prove(facts: Facts) -> str:
    try:
        return facts.prove()
    except Undefined as reason:
        raise Undefined(f"with {case_label(facts.case)}, {reason}" if facts.case else reason) from None


def _seek_witness(family: Family, failed: Facts, failure: Undecided) -> None:
    for case in members(failed, failure):
        facts = family.facts(case)
        with suppress(Undecided), facts.working():
            if facts is not failed and _prove(facts):
                continue
        if found := refute(facts, family.rule):
            raise _Refuted(found)
