"""Turn a formula in K logits into one in the probabilities that they stand for.

The logits are log p[i] plus an unknown shift, so a formula is one in p only if the shift cancels.
"""

from functools import cache

from flint import fmpq

from ..categories import INDEX, at, folded, total
from ..functions import HOLDS, TRUE
from ..terms import MINUS_ONE, ONE, ZERO, Term, node, substitute, subterms
from .values import CLASS, LOGITS, OUTCOME, rational

LARGEST_LOGIT = node("Max", LOGITS)
_NONE = fmpq(0)


def tidied(term: Term, keeps_zeros: bool = False) -> Term:
    """Rewrite a term in p, if the shift cancels. Comparisons of a class with the outcome become r[i] and R[i].

    A factor of 0 removes its product, unless `keeps_zeros`. In floats it does not remove a NaN.
    """
    logits = frozenset(part for part in subterms(term) if part.op == "at" and part.args[0] is LOGITS)
    # The largest logit is only ever subtracted for safety, so it must cancel on its own, and may then be taken as 0.
    if _response(term, logits) == _response(term, frozenset([LARGEST_LOGIT])) == (0, 0):
        term = substitute(term, {LARGEST_LOGIT: ZERO}, _in_logarithms)
    return substitute(term, {}, _keeping_zeros if keeps_zeros else _simpler)


def _keeping_zeros(op: str, *args: Term) -> Term:
    found = _simpler(op, *args)
    return node(op, *args) if op == "mul" and found is ZERO and any(arg.symbols for arg in args) else found


def _response(term: Term, shifted: frozenset[Term]) -> tuple[fmpq, fmpq] | None:
    """Return (a, m) if adding s to each shifted part adds a·s to the term, or multiplies it by exp(m·s).

    At most one of a and m is not 0. The answer is None if the term responds in any other way.
    """

    @cache
    def visit(part: Term) -> tuple[fmpq, fmpq] | None:
        found = [each for arg in part.args if (each := visit(arg))]
        if part in shifted or len(found) < len(part.args):
            return (fmpq(1), _NONE) if part in shifted else None
        adds, scales = [a for a, _ in found], [m for _, m in found]
        constant = rational(node("mul", *(x for x, a in zip(part.args, adds, strict=True) if not a)))
        if not any(adds) and not any(scales):
            return _NONE, _NONE
        if part.op == "add" and len(set(scales)) == 1:
            return sum(adds, _NONE), scales[0]
        if part.op == "mul" and not any(adds):
            return _NONE, sum(scales, _NONE)
        if part.op == "mul" and sum(map(bool, adds)) == 1 and constant is not None:
            return constant * sum(adds, _NONE), _NONE
        if part.op == "pow" and not any(adds) and (exponent := rational(part.args[1])) is not None:
            return _NONE, scales[0] * exponent
        if (part.op == "exp" and adds[0]) or (part.op == "log" and scales[0]):
            return scales[0], adds[0]
        if part.op == "Sum" and not any(adds):
            return _NONE, scales[0]
        return None

    return visit(term)


def _in_logarithms(op: str, *args: Term) -> Term:
    return node("log", at("p", args[1])) if op == "at" and args[0] is LOGITS else node(op, *args)


def _simpler(op: str, *args: Term) -> Term:
    """Build a term, with the simplifications that turn code over classes into the formula that one would write."""
    term = node(op, *args)
    if op in HOLDS and all(arg.op == "add" and MINUS_ONE in arg.args for arg in args):
        return node(op, *[folded("add", [arg, ONE]) for arg in args])  # Both sides now count from 1.
    if op == "Piecewise" and args[::2] == (ONE, ZERO) and args[3] is TRUE:
        for index in CLASS, INDEX:
            if args[1] in (node("==", index, OUTCOME), node("==", OUTCOME, index)):
                return at("r", index)
            if args[1] in (node(">=", index, OUTCOME), node("<=", OUTCOME, index)):
                return at("R", index)
    if op == "exp":
        *factors, last = product.args if (product := folded("mul", args)).op == "mul" else args
        if last.op == "log" and last.args[0].op == "at" and all(each.op == "num" for each in factors):
            return folded("pow", [last.args[0], folded("mul", factors)])
    if term is total(at("p", INDEX)) or term is node("log", ONE):
        return ONE if op == "Sum" else ZERO
    has_decimal = any(arg.op == "num" and not arg.is_integer for arg in args)  # A decimal is printed as typed.
    return folded(op, args) if op in ("add", "mul", "pow") and not has_decimal else term
