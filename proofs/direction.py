"""Tell a loss from a score."""

from contextlib import suppress

from ..common.errors import InputError, Undecided
from ..symbolic.parameters import Parameter
from ..symbolic.rule import Rule
from .core.algebra import proves
from .core.branches import difference, signed
from .core.facts import Facts
from .core.kernel import UNIT
from .core.shape import row_at
from .search.advisor import Search


def infer_kind(rule: Rule) -> str:
    """A formula is a loss if certain reports that turn out wrong earn more than those that turn out right."""
    case = tuple(Parameter.fixed(each.name, each.inside()) if each.value is None else each for each in rule.parameters)
    penalties = set()
    with suppress(Undecided), (facts := Facts(rule, case, Search())).working():
        kernel = facts.kernel
        cuts = facts.shape.cuts if proves(lambda: facts.shape) else UNIT
        low, high = (row_at(kernel, facts.loss, end, cuts) for end in UNIT)
        pairs = (high.loss0, low.loss0), (low.loss1, high.loss1)
        penalties = {signed(kernel, difference(*pair), UNIT) for pair in pairs} - {0}
    if len(penalties) != 1:
        raise InputError(
            "cannot tell whether higher or lower is better, from what right and wrong reports earn: "
            "say --loss or --score (in Python, kind='loss' or kind='score')"
        )
    return "loss" if penalties == {1} else "score"
