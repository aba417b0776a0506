"""Which reports some code allows, from the conditions under which it raises an exception."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from flint import fmpq

from ...common.errors import InputError
from ..categories import INDEX, K, at, folded, total
from ..functions import FALSE, HOLDS, TRUE, minus
from ..legal import DECISIONS, LIST, LOGIT, Reports, Scale, between, listed
from ..parser import parse
from ..terms import ONE, ZERO, P, R, Term, build, derivative, node, substitute, subterms
from .values import EXAMPLE, OUTCOME, Unreadable

_FAR = fmpq(10**9)  # stands for an infinite logit


class Guards:
    """Each condition must compare lines in p, which here is the report in the author's units."""

    def __init__(self, conditions: Sequence[Term]) -> None:
        any_holds = substitute(node("or", *conditions), {one: whole for whole, one in EXAMPLE.items()})
        self._tests = [substitute(any_holds, {R: outcome}) for outcome in (ZERO, ONE)]
        gaps = [_line(minus(*each.args)) for test in self._tests for each in subterms(test) if each.op in HOLDS]
        self._turns = {-start / slope for start, slope in gaps if slope}

    def refuses(self, report: fmpq) -> bool:
        return any(_holds(test, report) for test in self._tests)

    def likely_scale(self) -> str | None:
        """The highest report that is allowed, if that is more than a probability can be."""
        top = max(self._turns, default=fmpq(0))
        is_limit = self.refuses(top + 1) and not (self.refuses(top) and self.refuses(top - 1))
        return str(top) if top >= 2 and is_limit else None

    def legal(self, given: Reports | None, scale: Scale) -> tuple[Reports | None, bool]:
        """The legal reports, which are those given if there are any, and whether an end of their range is refused."""
        if given and given.form in (LIST, DECISIONS):
            for name, value in zip(given.names, given.values, strict=True):
                if self.refuses(parse(value).value * (scale if given.form == LIST else 1)):
                    raise Unreadable(f"it raises an exception on the report {name}")
            return given, False
        ends: list[fmpq] = [-_FAR, _FAR] if scale == LOGIT else [fmpq(0), scale]
        if given:
            ends = [end if "∞" in name else parse(name).value for end, name in zip(ends, given.names, strict=True)]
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


def is_harmless(guard: Term) -> bool:
    """With K outcomes: whether it only refuses what is not a probability, or not an outcome."""
    guard = substitute(guard, {total(at("p", INDEX)): ONE}, _plainly)
    if "p" not in guard.symbols and OUTCOME.name in guard.symbols:
        return substitute(guard, {}, _for_every_label) is FALSE
    if "p" not in guard.symbols:
        return guard is not TRUE
    chances = {part: P for part in subterms(guard) if part.op == "at" and part.args[0].name == "p"}
    plain = substitute(guard, chances)
    if plain.symbols != {"p"} or len(chances) > 1:
        return False
    return Guards([plain]).legal(None, fmpq(1)) == (None, False)


def _for_every_label(op: str, *args: Term) -> Term:
    """A comparison of lines in the outcome and K becomes its answer, if that is the same for all 1 ≤ y ≤ K, K ≥ 2."""
    if op not in HOLDS or any(x.op not in ("num", "sym", "add", "mul") for x in subterms(minus(*args))):
        return folded(op, args)
    gap, size = minus(*args), P + 2
    if derivative(substitute(gap, {OUTCOME: P}, build)).op != "num":
        return folded(op, args)
    # The gap lies between its values at the first outcome and the last, which are lines in K − 2.
    ends = [_line(substitute(gap, {K: size, OUTCOME: outcome})) for outcome in (ONE, size)]
    signs = {int(x > 0) - int(x < 0) for start, slope in ends for x in (start, slope or start)}
    answers = {HOLDS[op](sign, 0) for sign in range(min(signs), max(signs) + 1)}
    return folded(op, args) if len(answers) > 1 else TRUE if True in answers else FALSE


def _plainly(op: str, *args: Term) -> Term:
    """A test that was made a number, and then tested, is the test again."""
    is_flag = op == "!=" and args[1] is ZERO and args[0].op == "Piecewise" and args[0].args[::2] == (ONE, ZERO)
    return args[0].args[1] if is_flag else folded(op, args)


def _line(term: Term) -> tuple[fmpq, fmpq]:
    if all(each.op in ("num", "sym", "add", "mul", "pow") for each in subterms(term)):
        with suppress(ZeroDivisionError):
            line = substitute(term, {}, build)
            start, slope = substitute(line, {P: ZERO}, build), derivative(line)
            if start.op == slope.op == "num":
                return start.value, slope.value
    raise InputError("the code raises an exception on some inputs, and it cannot be told which reports those are")


def _holds(test: Term, report: fmpq) -> bool:
    if test.op in HOLDS:
        start, slope = _line(minus(*test.args))
        return bool(HOLDS[test.op](start + slope * report, 0))
    answers = [_holds(each, report) for each in test.args]
    return any(answers) if test.op == "or" else all(answers) != (test.op == "not")
