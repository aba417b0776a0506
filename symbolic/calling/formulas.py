"""Set what the code returned against formulas: the one that was read from its source, and the catalogue's."""

import math
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean, linear_regression

from flint import arb, fmpq

from ..evaluator import Evaluator, names_at
from ..legal import Reports
from ..parser import parse
from ..rule import Rule
from .findings import Chances, Measured, SearchResult

_KNOWN_RULES = "log", "brier", "spherical", "rps", "boosting"
_MOST_TERMS, _FEWEST_ROWS, _MOST_ROWS = 2_000, 4, 30  # A large K is compared on fewer reports.
_ROUNDINGS_ALLOWED = 4
_SAME_VALUE, _SAME_SHAPE, _TOO_ROUGH = 1e-9, 1e-5, 1e-3  # The first is a share of a value, and the others of the range.


def points_of_agreement(rule: Rule, search: SearchResult) -> int:
    """Count the code's values that the rule's formula matches closely. Return 0 if any differs beyond its rounding."""
    count, lie = 0, search.largest
    of_the_lie = [row for row in search.rows if lie and row.chances in (lie.belief, lie.report)]
    for row in dict.fromkeys([*_some(search.rows), *of_the_lie]):
        # Rounding grows towards certainty, where 1 − p loses its digits.
        allowed = _ROUNDINGS_ALLOWED * search.rounding / max(_evenness(row), _SAME_VALUE)
        for outcome in _outcomes(row):
            wanted, found = loss_at(rule, row.chances, outcome), row.losses[outcome]
            if abs(wanted - found) > allowed + _SAME_VALUE * abs(found):
                return 0
            count += not math.isnan(wanted) and allowed < _TOO_ROUGH * max(abs(found), 1)
    return count


def likeness(search: SearchResult, size: int | None) -> str | None:
    """Name the catalogue's rule that the code's values match, apart from a scale and an offset for each outcome."""
    if len(uncertain := [row for row in search.rows if _evenness(row) > 1 / 100]) < _FEWEST_ROWS:
        return None
    rows = _some(uncertain)
    found = _centred([[row.losses[y] for row in rows] for y in _outcomes(rows[0])])
    spread = max(found) - min(found)
    allowed = max(_SAME_SHAPE * spread, _ROUNDINGS_ALLOWED * search.rounding)
    allowed = min(allowed, _TOO_ROUGH * spread)  # Very rough code would otherwise match anything.
    matches = []
    for name in (each for each in _KNOWN_RULES if each != "rps" or (size or 2) > 2):  # With two, that is Brier's.
        rule = Rule.of(name, outcomes=size)
        wanted = _centred([[loss_at(rule, row.chances, y) for row in rows] for y in _outcomes(rows[0])])
        slope = linear_regression(wanted, found, proportional=True).slope
        miss = max(abs(a - slope * b) for a, b in zip(found, wanted, strict=True))
        if slope > 0 and miss <= allowed:
            matches.append(name)
            if size:  # Over K outcomes every report is legal, so no second rule can match.
                break
    return matches[0] if len(matches) == 1 else None  # On a narrow range they all look alike.


def loss_at(rule: Rule, chances: Chances, outcome: int) -> float:
    """A formula's loss in floats, for an outcome counted from 0. It is NaN where that is unclear."""
    report = tuple(fmpq(*chance.as_integer_ratio()) for chance in chances)
    names: dict[str, object] = {each.name: each.table or each.value for each in rule.parameters}
    names |= names_at(report, outcome + 1) if rule.is_categorical else {"p": report[1], "r": fmpq(outcome)}
    value = float(arb(Evaluator(rule.is_categorical)(parse(rule.formula), names)))
    return -value if rule.kind == "score" else value


def legal_range(reports: Reports | None) -> tuple[Fraction, Fraction]:
    """The ends of a range of reports. One that is irrational is given as a fraction close to it."""
    ends = reports.values if reports else ("0", "1")
    exact = [Evaluator(False)(parse(end), {}) for end in ends]
    low, high = (Fraction(str(x)) if type(x) is fmpq else Fraction(float(x)).limit_denominator(10**15) for x in exact)
    return low, high


def _evenness(row: Measured) -> float:
    """Return how even a report is: 1 if it is uniform, and 0 if it rules an outcome out."""
    return float(min(row.chances)) * len(row.chances)


def _some(rows: Sequence[Measured]) -> Sequence[Measured]:
    count = min(max(_MOST_TERMS // (10 * len(rows[0].chances)), _FEWEST_ROWS), _MOST_ROWS)
    return [*rows[: -1 : len(rows) // count + 1], rows[-1]]


def _outcomes(row: Measured) -> list[int]:
    """Return the first two outcomes and the last, and of the others any that loses the most or the least."""
    others = sorted(range(2, len(row.chances) - 1), key=row.losses.__getitem__)
    return sorted({0, 1, len(row.chances) - 1, *others[:1], *others[-1:]})


def _centred(by_outcome: Sequence[Sequence[float]]) -> list[float]:
    return [value - mean for values in by_outcome for mean in [fmean(values)] for value in values]
