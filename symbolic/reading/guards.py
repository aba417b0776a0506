"""Work out which reports some code allows, from the conditions under which it raises an exception."""

from collections.abc import Sequence
from itertools import pairwise

from flint import fmpq

from ...common.errors import InputError
from ..categories import K, folded
from ..functions import FALSE, HOLDS, minus
from ..legal import DECISIONS, LIST, LOG, LOGIT, Reports, Scale, between, listed
from ..parser import parse
from ..terms import ONE, ZERO, P, R, Term, node, number, substitute, subterms
from .softmax import tidied
from .values import CLASS, OUTCOME, Unreadable, line

_FAR = fmpq(10**400)  # This is beyond every float, and stands for an infinite logit or logarithm.


class Guards:
    """The conditions under which code with two outcomes raises an exception.

    Each must compare straight lines in p, which here is the report in the author's units.
    """

    def __init__(self, conditions: Sequence[Term]) -> None:
        self._tests = [substitute(node("or", *conditions), {R: outcome}) for outcome in (ZERO, ONE)]
        gaps = [line(minus(*each.args)) for test in self._tests for each in subterms(test) if each.op in HOLDS]
        if None in gaps:
            raise InputError("the code raises an exception on some inputs, and it cannot be told which those are")
        self._turns = {-start / slope for start, slope in filter(None, gaps) if slope}  # where a test can change

    def refuses(self, report: fmpq) -> bool:
        """Tell whether the code raises on this report, for either outcome."""
        return any(substitute(test, {P: number(report)}, _folded) is not FALSE for test in self._tests)

    def _is_apart(self, report: fmpq, low: fmpq, high: fmpq) -> bool:
        """Tell whether a report lies beyond this range, with some that are refused on the way to it."""
        first, last = sorted([report, min(max(report, low), high)])
        cuts = sorted({first, last, *(x for x in self._turns if first < x < last)})
        return any(self.refuses((a + b) / 2) for a, b in pairwise(cuts))

    def likely_scale(self) -> str | None:
        """Return the highest report that is allowed, if that is too high to be a probability."""
        top = max(self._turns, default=fmpq(0))
        is_limit = self.refuses(top + 1) and not (self.refuses(top) and self.refuses(top - 1))
        return str(top) if top >= 2 and is_limit else None

    def legal(self, given: Reports | None, scale: Scale) -> tuple[Reports | None, bool]:
        """Return the legal reports, and whether an end of their range is refused. None means every probability.

        If the user gave the legal reports, the guards must allow them all.
        """
        if given and given.form in (LIST, DECISIONS):
            for name, value in zip(given.names, given.values, strict=True):
                if self.refuses(parse(value).value * (scale if given.form == LIST else 1)):
                    raise Unreadable(f"it raises an exception on the report {name}")
            return given, False
        ends: list[fmpq] = [-_FAR, _FAR] if scale == LOGIT else [-_FAR, fmpq(0)] if scale == LOG else [fmpq(0), scale]
        if given:
            ends = [end if "∞" in name else parse(name).value for end, name in zip(ends, given.names, strict=True)]
        elif apart := [x for x in self._turns if not self.refuses(x) and self._is_apart(x, *ends)]:
            raise Unreadable(f"it also allows the report {min(apart)}, which is no probability on its scale")
        cuts = [ends[0], *sorted(x for x in self._turns if ends[0] < x < ends[1]), ends[1]]
        spans = [(a, b) for a, b in pairwise(cuts) if not self.refuses((a + b) / 2)]
        points = [x for x in cuts if not self.refuses(x)]
        if not spans and len(points) > 1 and not given:
            return listed(points, scale), False
        low, high = (spans[0][0], spans[-1][1]) if spans else ends
        inside = [x for x in (*cuts, *((a + b) / 2 for a, b in pairwise(cuts))) if low < x < high and self.refuses(x)]
        if inside or (given and [low, high] != ends) or any(not low <= x <= high for x in points):
            raise Unreadable(
                f"it raises an exception on some reports {given or 'between others that it allows'}. "
                "Say which are legal with --reports. Is --scale right, and are its outcomes 0 and 1?"
            )
        first, last = (None if abs(x) == _FAR else x for x in (low, high))
        found = None if [low, high] == ends else between(first, last, scale)
        return given or found, self.refuses(low) or self.refuses(high)


def is_harmless(guard: Term, size: int | None) -> bool:
    """Tell whether a guard in code over K outcomes allows every report, every class, and every K that is audited."""
    guard = substitute(tidied(guard), {K: number(size)} if size else {}, _folded)
    if size and guard.symbols == {OUTCOME.name}:
        return all(substitute(guard, {OUTCOME: number(y + 1)}, _folded) is FALSE for y in range(size))
    entries = {part: P if part.args[0] is P else R for part in subterms(guard) if part.op == "at"}
    if any(entry.args not in ((P, CLASS), (R, CLASS), (P, OUTCOME)) for entry in entries):
        return False
    plain = substitute(guard, entries)
    if not plain.symbols <= {"p", "r"} or len(set(entries.values())) < len(entries):
        return False
    return Guards([plain]).legal(None, fmpq(1)) == (None, False)


def _folded(op: str, *args: Term) -> Term:
    """Work out an operation on numbers. A condition that was made 1 or 0, and then tested, is that condition again."""
    is_flag = op == "!=" and args[1] is ZERO and args[0].op == "Piecewise" and args[0].args[::2] == (ONE, ZERO)
    return args[0].args[1] if is_flag else folded(op, args)
