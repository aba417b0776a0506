"""Refuse code that has a step just where its formula may not speak for it."""

from collections.abc import Callable, Sequence
from functools import partial

from flint import fmpq

from ..functions import HOLDS, ROUNDINGS
from ..parameters import Parameter
from ..terms import MINUS_ONE, Term, node, substitute, subterms
from .values import Unreadable

_DECIMALS, _SAME = 9, 1e-6  # A value that is on a step to so many decimals is taken to be exactly on it.
_JUMP = 1e-3


def refuse_missed_steps(formula: Term, reports: Sequence[fmpq], given: Sequence[Parameter]) -> None:
    """Work a formula out in floats, in the code's own order, on listed reports in the author's units.

    Over the reals int(0.6/0.1) is 6, and in floats it is 5. A list's reports often lie exactly on such steps.
    """
    if not any(step.op in ROUNDINGS or any(side.args for side in step.args) for step in _steps_in(formula)):
        return  # Floats compare the report itself with a decimal rightly.
    import numpy as np

    from ...common.arrays import Floats
    from ..floats import Operations, in_floats, parameters_in_floats

    def exactly(operation: Callable[..., Floats], *values: Floats) -> Floats:
        if len(values) == 2:  # A comparison's two sides count as equal if they differ only by rounding.
            return operation(np.where(np.isclose(*values, 10.0**-_DECIMALS, 0), values[1], values[0]), values[1])
        return operation(np.round(values[0], _DECIMALS))

    names = {"p": np.array(list(map(float, reports)))[:, None], "r": np.array([0.0, 1.0])} | parameters_in_floats(given)
    operations: Operations = {**HOLDS, "floor": np.floor, "ceiling": np.ceil, "trunc": np.trunc}
    read = in_floats(formula, names, {op: partial(exactly, each) for op, each in operations.items()})
    pythons_round = np.vectorize(lambda x, places=0: round(float(x), int(places)), [float])
    for floored in np.floor_divide, lambda a, b: np.floor(a / b):  # The formula does not tell a // b from floor(a/b).
        changed = {"over": np.divide, "floored": floored, "round": pythons_round}
        real = in_floats(substitute(formula, {}, _with_divisions), names, changed)
        if (missed := np.isfinite(real + read) & ~np.isclose(real, read, _SAME, _SAME**2)).any():
            report = float(reports[np.argwhere(missed)[0][0]])
            raise Unreadable(f"floats may put the report {report:g} on the other side of a step than its formula does")


def refuse_a_step_at(formula: Term, end: fmpq, other: fmpq, given: Sequence[Parameter]) -> None:
    """Refuse a jump at an `end` of the reports on which the code raises, since the audit would count its value."""
    if not _steps_in(formula):
        return
    import numpy as np

    from ..floats import in_floats, parameters_in_floats

    reports = np.array([[float(end)], [np.nextafter(float(end), float(other))]])
    names = {"p": reports, "r": np.array([0.0, 1.0])} | parameters_in_floats(given)
    (own, beside), *steps = (np.broadcast_to(in_floats(x, names), (2, 2)) for x in (formula, *_steps_in(formula)))
    has_stepped = np.any([first != second for first, second in steps], axis=0)
    if (has_stepped & np.isfinite(own + beside) & ~np.isclose(own, beside, _JUMP, _JUMP)).any():
        raise Unreadable(f"it raises on the report {end}, where its formula jumps. Leave that out with --reports")


def _steps_in(formula: Term) -> list[Term]:
    return [part for part in subterms(formula) if part.op in (*ROUNDINGS, *HOLDS) and "p" in part.symbols]


def _with_divisions(op: str, *args: Term) -> Term:
    """Write a quotient as one operation, since floats round a reciprocal."""
    if op == "mul" and len(args) == 2 and args[1].op == "pow" and args[1].args[1] is MINUS_ONE:
        return node("over", args[0], args[1].args[0])
    return node("floored", *args[0].args) if op == "floor" and args[0].op == "over" else node(op, *args)
