"""What a model learns from a rule: on each true chance, a flexible model comes to output the best report."""

from collections.abc import Sequence
from typing import NamedTuple

from ...common.errors import InputError
from ...symbolic.calling.findings import Chances
from ...symbolic.functions import ROUNDINGS
from ...symbolic.parser import parse
from ...symbolic.rule import Rule
from ...symbolic.terms import subterms
from .constant import fraction

TOO_SURE, TOO_TIMID, TOO_HIGH, TOO_LOW = "too sure", "too timid", "biased high", "biased low"
MIXED, CLOSE = "mixed", "close"
SLIGHT = 5e-4  # An output that is nearer than this to the true chance counts as right.


class Learned(NamedTuple):
    """A belief and a best report on it, each with a chance for every outcome."""

    belief: tuple[float, ...]
    report: tuple[float, ...]
    is_proved: bool  # to within `SLIGHT`. Otherwise it is the best that a search in floats found.
    gain: float  # over honesty, in floats. It is NaN if it was not measured.
    may_tie: bool = False  # Whether a quite different report is as good, as measured or for all that is proved.


def is_close(row: Learned) -> bool:
    """Return whether the last outcome's output counts as right."""
    return abs(row.report[-1] - row.belief[-1]) < SLIGHT


def style_of(rows: Sequence[Learned]) -> str:
    """Say how the last outcome's outputs miss its true chances, in these rows."""
    shared, misses = [TOO_SURE, TOO_TIMID, TOO_HIGH, TOO_LOW], [row for row in rows if not is_close(row)]
    for row in misses:
        chance, output, even = row.belief[-1], row.report[-1], 1 / len(row.belief)
        holds = {
            TOO_SURE: (output - chance) * (chance - even) > 0,
            TOO_TIMID: min(chance, even) - SLIGHT <= output <= max(chance, even) + SLIGHT,
            TOO_HIGH: output > chance,
            TOO_LOW: output < chance,
        }
        shared = [style for style in shared if holds[style]]
    return CLOSE if not misses else shared[0] if shared else MIXED


def read_belief(belief: object, rule: Rule) -> Chances:
    """Read one probability, or a list of them for K outcomes, such as "0.7,0.2,0.1"."""
    is_list = isinstance(belief, Sequence) and not isinstance(belief, str)
    if "%" in str(belief):
        raise InputError(f"a belief is made of probabilities, so write 0.7 for 70%, and not {belief}")
    terms = [parse(str(each)) for each in (belief if is_list else str(belief).split(","))]  # type: ignore[attr-defined]
    if not all(term.op == "num" and 0 <= term.value <= 1 for term in terms):
        raise InputError(f"a belief is made of probabilities, from 0 to 1, and {belief} is not")
    chances = tuple(fraction(term.value) for term in terms)
    if not rule.is_categorical:
        if len(chances) != 1:
            raise InputError("with two outcomes, the belief is one number: the chance that the outcome is 1")
        return 1 - chances[0], chances[0]
    if len(chances) != (rule.outcomes or max(len(chances), 2)):
        wanted = rule.outcomes or "2 or more"
        raise InputError(
            f"the belief needs {wanted} chances, one for each outcome, with commas between. It has {len(chances)}"
        )
    if abs(float(sum(chances)) - 1) > 1e-9:
        raise InputError(f"the belief's chances add up to {float(sum(chances)):g}, and not to 1")
    return tuple(chance / sum(chances) for chance in chances)


def measured(rule: Rule, beliefs: Sequence[Chances]) -> list[Learned]:
    """Search in floats for the best report on each belief.

    The list is empty if there are too many outcomes, or if floats cannot tell the formula's values apart.
    """
    from ...symbolic.calling.formulas import legal_range

    if rule.formula:
        from ...symbolic.floats import losses_in_floats
        from ...symbolic.optimum import best_reports, tells_reports_apart

        losses = losses_in_floats(rule)
        if not tells_reports_apart(losses, len(beliefs[0])):
            return []
        found = best_reports(losses, beliefs, legal_range(rule.reports))
    else:
        from ...symbolic.calling.measuring import trained_on

        found = trained_on(rule.calls, beliefs) if rule.calls else ()
    is_unbounded = bool(found) and pays_without_limit(rule, len(beliefs[0]))  # Several reports may then lose −∞.
    return [Learned(each.chances, each.output, False, each.gain, each.may_tie or is_unbounded) for each in found]


def has_a_step(rule: Rule) -> bool:
    """Tell whether a report is rounded, or a test of it picks among fixed values, as in a bonus for p[y] > 1/2."""
    parts = [part for part in subterms(parse(rule.formula)) if part.symbols & {"p", "P"}]
    picks = [part.args[::2] for part in parts if part.op == "Piecewise"]
    is_rounded = any(part.op in ("sign", "Heaviside", *ROUNDINGS) for part in parts)
    return is_rounded or any(not any(value.symbols & {"p", "P"} for value in each) for each in picks)


def pays_without_limit(rule: Rule, size: int) -> bool:
    """Whether, in floats, some certain report loses −∞. A measured gain then shows only where the search stopped."""
    import numpy as np

    from ...symbolic.floats import losses_in_floats

    if not rule.formula or rule.reports:
        return False
    losses, ends = losses_in_floats(rule), (0, size - 1)
    return any(np.isneginf(losses(np.eye(1, size, sure)[0], ends)).any() for sure in ends)
