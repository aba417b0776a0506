"""Tell a loss from a score."""

from contextlib import suppress

from ..common.errors import InputError, Undecided
from ..symbolic.parameters import Parameter
from ..symbolic.rule import Rule
from ..symbolic.terms import Term, number
from .core.algebra import proves
from .core.branches import difference, signed
from .core.facts import Facts
from .core.kernel import UNIT
from .core.shape import row_at
from .search.advisor import Search

# Certain reports come first. Where they tie, as when both are infinitely bad, confident ones decide.
_DOUBTS = number(0), number(1, 100), number(1, 4)


def infer_kind(rule: Rule) -> str:
    """A formula is a loss if confident reports that turn out wrong earn more than those that turn out right."""
    case = tuple(Parameter.fixed(each.name, each.inside()) if each.value is None else each for each in rule.parameters)
    penalties: set[int] = set()
    with suppress(Undecided), (facts := Facts(rule, case, Search())).working():
        for doubt in _DOUBTS:
            penalties = penalties or _penalties(facts, doubt)
    if len(penalties) != 1:
        raise InputError(
            "cannot tell whether higher or lower is better, from what right and wrong reports earn: "
            "say --loss or --score (in Python, kind='loss' or kind='score')"
        )
    return "loss" if penalties == {1} else "score"


def _penalties(facts: Facts, doubt: Term) -> set[int]:
    """Under each outcome, the sign of what a wrong report earns over a right one, unless they tie."""
    cuts = facts.shape.cuts if proves(lambda: facts.shape) else UNIT
    low, high = (row_at(facts.kernel, facts.loss, report, cuts) for report in (doubt, 1 - doubt))
    pairs = (high.loss0, low.loss0), (low.loss1, high.loss1)
    return {signed(facts.kernel, difference(*pair), UNIT) for pair in pairs} - {0}
