"""Refuse code that gives NaN for one of the outcomes, where its formula would have a value.

In a formula 0·∞ is 0, so y·log(y/p) is the log loss. In floats it is NaN wherever y is 0.
"""

from functools import partial

from ..categories import folded
from ..functions import FALSE, TRUE
from ..terms import INFINITY, MINUS_ONE, ONE, ZERO, R, Term, node, substitute
from .values import Unreadable

_NO_VALUE = node("no value")
_POLES = {"log": ZERO, "log2": ZERO, "log10": ZERO, "log1p": MINUS_ONE}


def require_values(formula: Term) -> None:
    """Put 0 and then 1 for the outcome, or for each entry of a one-hot outcome, and see whether a value is left."""
    for outcome in ZERO, ONE:
        if substitute(formula, {R: outcome}, partial(_as_computed, outcome)) is _NO_VALUE:
            raise Unreadable(
                f"where the outcome is {outcome.value}, it takes log(0), divides by 0 or multiplies an infinity, which "
                "can give NaN. Use `xlogy` or `where`"
            )


def _as_computed(outcome: Term, op: str, *args: Term) -> Term:
    """Work out an operation on numbers. A part with no value spoils the whole, unless its branch is not taken."""
    if op == "at" and (args[0] is outcome or args[0].name == "R"):  # In r[i], the r has been replaced already.
        return outcome
    if op == "Piecewise":
        taken = [(value, test) for value, test in zip(args[::2], args[1::2], strict=True) if test is not FALSE]
        if taken and taken[0][1] is TRUE:
            return taken[0][0]
        args = tuple(part for pair in taken for part in pair)
    if _NO_VALUE in args or (op in _POLES and args[0] is _POLES[op]):
        return _NO_VALUE
    if op == "sqrt" and args[0] is ZERO:
        return ZERO
    if op == "pow" and args[0] is ZERO and args[1].op == "num" and args[1] is not ZERO:
        return ZERO if args[1].value > 0 else _NO_VALUE
    if op == "mul":
        factors = [factor for arg in args for factor in (arg.args if arg.op == "mul" else [arg])]
        if INFINITY in factors and any(factor is ZERO or factor.symbols for factor in factors):
            return _NO_VALUE
    return folded(op, args)
