"""Check a float implementation of a rule against the exact one."""

import math
import reprlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from traceback import extract_tb
from typing import Any

from ..numeric.arithmetic.exact import Exact
from ..proofs.audit import audit_on_every_report

TINY = (1e-300, 1e-100, 1e-20, 1e-12, 1e-6)
MOST_SHOWN = 8


def assert_rule_conforms(
    function: Callable[[float, int], Any],
    rule: Any,
    *,
    kind: str | None = None,
    parameters: Any = None,
    tolerance: float = 1e-9,
) -> None:
    """`function(p, r)` is the rule as typed: at 0 and 1, at tiny p, on and beside each cut, and on a grid.

    `tolerance` is relative above 1, and absolute below.

    >>> assert_rule_conforms(lambda p, r: (p - r) ** 2, "brier")
    """
    __tracebackhide__ = True
    facts, numbers, faults = audit_on_every_report(rule, kind, parameters), Exact(bits=1200, digits=20), []
    sign = -1 if facts.rule.kind == "score" else 1
    with numbers.context():
        losses = [numbers.function(loss) for loss in facts.losses]
        for place, x in _reports([float(cut) for cut in facts.losses[0].cuts[1:-1]]):
            for outcome, loss in enumerate(losses):
                # A float may stand for its shortest decimal or for its binary value. They differ on a cut.
                right = [
                    sign * float(numbers.export(loss(numbers.number(each))))
                    for each in (Fraction(repr(x)), Fraction(x))
                ]
                if fault := difference(lambda: function(x, outcome), right, tolerance):  # noqa: B023
                    faults.append(f"  {place}, p = {x!r}, r = {outcome}: {fault}")
    if faults:
        more = [f"  and {len(faults) - MOST_SHOWN} more"] if len(faults) > MOST_SHOWN else []
        raise AssertionError("\n".join([f"the function is not {facts.rule.label}:", *faults[:MOST_SHOWN], *more]))


def difference(compute: Callable[[], Any], right: list[float], tolerance: float) -> str | None:
    """In words, how the result of the code under test misses every `right` value."""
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
    """The exception, and the line at which it left the code under test, whose traceback a summary would lose."""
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
