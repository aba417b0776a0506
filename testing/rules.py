"""Check a float implementation of a rule against the exact one."""

import math
import random
import reprlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path
from traceback import extract_tb
from typing import Any

from ..common.errors import InputError
from ..numeric.arithmetic.exact import Exact
from ..numeric.arithmetic.ties import Uncertain
from ..proofs.audit import audit_on_every_report
from ..symbolic.rule import Rule

TINY = (1e-300, 1e-100, 1e-20, 1e-12, 1e-6)
MOST_SHOWN = 8
_VECTOR_DRAWS = 20


def assert_rule_conforms(
    function: Callable[[Any, int], Any],
    rule: Any,
    *,
    kind: str | None = None,
    parameters: Any = None,
    outcomes: int | None = None,
    tolerance: float = 1e-9,
) -> None:
    """`function(p, r)` is the rule at the probability p: at 0 and 1, at tiny p, beside each cut, and on a grid.

    With K `outcomes` it is `function(p, y)`, for a list p and a y from 0 to K − 1, on faces and at ties too.
    `tolerance` is relative above 1, and absolute below.

    >>> assert_rule_conforms(lambda p, r: (p - r) ** 2, "brier")
    """
    __tracebackhide__ = True
    if not tolerance >= 0:
        raise InputError("the tolerance must be at least 0")
    audited = audit_on_every_report(
        Rule.of(rule, kind, parameters, outcomes=outcomes) if outcomes else rule, kind, parameters
    )
    sign = -1 if audited.rule.kind == "score" else 1
    faults = list((_vector_faults if audited.rule.is_categorical else _faults)(function, audited, sign, tolerance))
    if faults:
        more = [f"  and {len(faults) - MOST_SHOWN} more"] if len(faults) > MOST_SHOWN else []
        source = audited.rule.source
        units = ", with its report turned into the probability p" if source and source.scale != "1" else ""
        head = f"the function is not {audited.rule.label}{units}:"
        raise AssertionError("\n".join([head, *faults[:MOST_SHOWN], *more]))


def _faults(function: Callable[[Any, int], Any], audited: Any, sign: int, tolerance: float) -> list[str]:
    numbers, faults = Exact(bits=1200, digits=20), []
    with numbers.context():
        losses = [numbers.function(loss) for loss in audited.losses]
        for place, x in _reports([float(cut) for cut in audited.losses[0].cuts[1:-1]]):
            for outcome, loss in enumerate(losses):
                # A float may stand for its shortest decimal or for its binary value. They differ on a cut.
                try:
                    exact = [numbers.export(loss(numbers.number(each))) for each in (Fraction(repr(x)), Fraction(x))]
                    right = [sign * float(each) for each in exact]
                except (OverflowError, Uncertain):  # So near a pole, the rule has no value that a float could match.
                    continue
                if fault := difference(lambda: function(x, outcome), right, tolerance):  # noqa: B023
                    faults.append(f"  {place}, p = {x!r}, r = {outcome}: {fault}")
    return faults


def _vector_faults(function: Callable[[Any, int], Any], audited: Any, sign: int, tolerance: float) -> Iterator[str]:
    if (size := audited.rule.outcomes) is None or audited.rule.is_family:
        raise InputError(f"{audited.rule.label} needs one value for each parameter, and its number of outcomes")
    for place, report in _vector_reports(size):
        for y in sorted({0, 1, size // 2, size - 1}):
            right = audited.expected_loss({}, [Fraction(i == y) for i in range(size)], report)
            floats = list(map(float, report))
            if fault := difference(partial(function, list(floats), y), [sign * right], tolerance):
                yield f"  {place}, p = {reprlib.repr(floats)}, y = {y}: {fault}"


def _vector_reports(size: int) -> Iterator[tuple[str, list[Fraction]]]:
    """Floats hold each of them exactly, so no tie is broken by rounding."""
    half, draws, zeros = Fraction(1, 2), random.Random(1), [Fraction(0)] * (size - 2)
    starts = {"vertex": [2 * half, 0 * half], "tie": [half, half], "face": [half / 2, 3 * half / 2]}
    starts |= {"tiny probability": [Fraction(1, 2**40), 1 - Fraction(1, 2**40)]}
    for place, start in starts.items():
        yield from ((place, each) for each in ([*start, *zeros], [*zeros, *start[::-1]]))
    for _ in range(_VECTOR_DRAWS):
        cuts = [0, *sorted(draws.sample(range(1, 2**20), size - 1)), 2**20]
        yield "ordinary", [Fraction(high - low, 2**20) for low, high in pairwise(cuts)]


def difference(compute: Callable[[], Any], right: list[float], tolerance: float) -> str | None:
    """Say in words how the result of the code under test misses every `right` value."""
    try:
        result = compute()
    except Exception as error:
        return f"expected {right[0] + 0.0!r}, but it {raised(error)}"
    try:
        found = float(result)
    except (TypeError, ValueError, OverflowError):
        return f"expected {right[0] + 0.0!r}, got {reprlib.repr(result)}, which is not a number"
    if any(math.isclose(found, each, rel_tol=tolerance, abs_tol=tolerance) for each in right):
        return None
    return f"expected {right[0] + 0.0!r}, got {found!r}"


def raised(error: Exception) -> str:
    """Describe an exception and the line at which it left the code under test, since a summary loses the traceback."""
    theirs = [
        frame for frame in extract_tb(error.__traceback__) if Path(frame.filename).parent != Path(__file__).parent
    ]
    frames = [frame for frame in theirs if frame.filename == theirs[0].filename]
    where = f" ({frames[-1].filename}:{frames[-1].lineno}, in {frames[-1].name})" if frames else ""
    return f"raised {type(error).__name__}: {error}{where}"


def _reports(cuts: list[float]) -> Iterator[tuple[str, float]]:
    yield from (("endpoint", x) for x in (0.0, 1.0))
    yield from (("tiny probability", x) for x in (*TINY, 1 - 2**-20, 1 - 2**-53))
    for cut in dict.fromkeys([*cuts, 0.5]):
        place = "cut" if cut in cuts else "one half"
        yield from ((place, x) for x in (math.nextafter(cut, 0), cut, math.nextafter(cut, 1)))
    yield from (("ordinary", i / 101) for i in range(1, 101))
