"""Refuse code that gives NaN for one of the outcomes, where its formula would have a value.

In a formula 0·∞ is 0, so y·log(y/p) is the log loss. In floats it is NaN wherever y is 0.
"""

from functools import partial

from flint import fmpq

from ..categories import folded
from ..functions import FALSE, ROUNDINGS, TRUE
from ..legal import DECISIONS, LOG, LOGIT, RANGE, Reports, Scale
from ..parameters import Parameter
from ..parser import parse
from ..terms import INFINITY, MINUS_ONE, ONE, ZERO, R, Term, node, substitute, subterms
from .convention import Convention
from .guards import Guards
from .library import attached
from .python import Reader
from .units import in_probabilities
from .values import Unreadable, may_lack_a_value

_USUAL_SIZE = 3  # Code for any number of outcomes is tried with this many.
_NEAR = fmpq(1, 4)  # At a low temperature, floats round any larger logit to certainty.
_NO_VALUE = node("no value")
_POLES = {"log": ZERO, "log2": ZERO, "log10": ZERO, "log1p": MINUS_ONE}


def refuse_hidden_nan(
    reader: Reader, own: Term, convention: Convention, given: list[Parameter], size: int | None, reports: Reports | None
) -> None:
    """Try the formula in floats, if the code can meet an infinity. Python's own `math` raises instead."""
    own = in_probabilities(own, ONE.value)  # This only writes out sigmoid and softplus.
    has_arrays = reader.has_libraries and (convention.report_shape or reader.has_tensors)
    has_infinities = has_arrays or reader.calls_a_library or INFINITY in subterms(own) or _has_a_switch(own)
    if not (may_lack_a_value(own) and (has_infinities or convention.has_classes)):
        return
    from .nan import Trial  # It loads NumPy.

    trial, scale = Trial(own, given, reader.drops_nan), convention.scale
    if convention.has_classes:
        trial.inside_the_simplex(size or _USUAL_SIZE)
        if has_infinities and scale not in (LOG, LOGIT):
            trial.at_vertices(size or _USUAL_SIZE)
        return
    low, high = _range_to_try(reports, scale)
    trial.between(low, high)
    guards = Guards(list(map(attached, reader.guards)))
    for end, inward in (low, 1), (high, -1):
        is_an_end = not isinstance(scale, str) or (scale == LOG and end == 0)
        if is_an_end and not guards.refuses(end):
            trial.at_the_end(end, inward)
    if reports and reports.form != RANGE:
        trial.on_a_list(in_own_units(reports, scale))


def _has_a_switch(term: Term) -> bool:
    """Tell whether a product has a factor that jumps to 0, as log(p)·(p > 0) does. The formula then has no limit."""
    factors = [x for part in subterms(term) if part.op == "mul" for x in part.args if "p" in x.symbols]
    return any(x.op in ("sign", *ROUNDINGS) or (x.op == "Piecewise" and ZERO in x.args) for x in factors)


def in_own_units(reports: Reports, scale: Scale) -> list[fmpq]:
    return [parse(each).value * (1 if reports.form == DECISIONS else scale) for each in reports.values]


def _range_to_try(reports: Reports | None, scale: Scale) -> tuple[fmpq, fmpq]:
    """Return the least and the most legal report in the author's units. Logits and logarithms are kept near 0."""
    if not isinstance(scale, str):
        numbers = in_own_units(reports, scale) if reports else [fmpq(0), scale]
        return min(numbers), max(numbers)
    names = reports.names if reports else ("−∞", "∞" if scale == LOGIT else "0")
    lows, highs = ([] if "∞" in name else [parse(name).value] for name in names)
    nearest = min([max([fmpq(0), *lows]), *highs])
    return max([nearest - _NEAR, *lows]), min([nearest + _NEAR, *highs])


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
