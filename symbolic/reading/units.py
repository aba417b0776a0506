"""From a formula in the author's units and functions to one in the probability p, which the prover can read."""

import math
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, product

from flint import fmpq

from ...common.errors import InputError
from ..functions import HOLDS, TRUE, minus, negative, over
from ..terms import HALF, ONE, ZERO, P, R, Term, build, derivative, node, number, substitute, subterms
from .floats import in_floats

LOGIT = "logit"
MOST_VALUES = 250  # that a rounding may take
_SAMPLES = 256
_ROUNDINGS = ("floor", "ceil", "trunc", "round")


def in_probabilities(formula: Term, scale: fmpq | str) -> Term:
    """In `formula`, the symbol p stands for the report as the author writes it."""
    odds = over(P, minus(ONE, P))
    report = node("log", odds) if scale == LOGIT else P if scale == 1 else node("mul", number(scale), P)
    known = {P: report}
    if scale == LOGIT:
        rest = minus(ONE, P)
        known |= {node("sigmoid", P): P, node("sigmoid", negative(P)): rest}
        known |= {
            node("softplus", P): negative(node("log", rest)),
            node("softplus", negative(P)): negative(node("log", P)),
        }

    def exponential(x: Term) -> Term:
        """exp(k·logit) is the odds to the power k, in which the prover sees more."""
        factors = _factors(x)
        if scale == LOGIT and factors.count(report) == 1:
            factors.remove(report)
            if not any("p" in each.symbols for each in factors):
                return node("pow", odds, node("mul", *factors)) if factors else odds
        return node("exp", x)

    def make(op: str, *args: Term) -> Term:
        if op == "exp":
            return exponential(args[0])
        if op == "sigmoid":
            return over(ONE, node("add", ONE, exponential(negative(args[0]))))
        if op == "softplus":
            return node("log", node("add", ONE, exponential(args[0])))
        return _rounded(op, *args) if op in _ROUNDINGS else node(op, *args)

    return substitute(formula, known, make)


def likely_scale(formula: Term) -> str | None:
    """What the report's units look like, if the formula does not treat it as a probability."""
    parts = subterms(formula)
    for part in parts:
        if part.op in ("sigmoid", "softplus") and "p" in part.symbols and not _has_logarithm(part):
            return LOGIT
        if part.op in ("exp", "tanh") and _is_report(part.args[0]):
            return LOGIT
    for top, report in product((100, 10), filter(_is_report, parts)):
        share = number(1, top)
        if {over(report, number(top)), node("mul", report, share)} & set(parts):
            return str(top)
    return None


def _has_logarithm(term: Term) -> bool:
    return any(each.op == "log" and "p" in each.symbols for each in subterms(term))


def _is_report(term: Term) -> bool:
    """Itself, or negated or clipped."""
    return term in (P, negative(P)) or (term.op in ("Min", "Max") and any(map(_is_report, term.args)))


def refused_reports(guard: Term) -> list[fmpq]:
    """Some reports on which the guard holds, and one inside (0, 1) if there is any. It must compare lines in p."""
    found = []
    for outcome in ZERO, ONE:
        test = substitute(guard, {R: outcome})
        gaps = [_line(minus(*each.args)) for each in subterms(test) if each.op in HOLDS]
        roots = {-start / slope for start, slope in gaps if slope}
        cuts = sorted({fmpq(0), fmpq(1), *(root for root in roots if 0 < root < 1)})
        found += [x for x in (*cuts, *((a + b) / 2 for a, b in pairwise(cuts))) if _holds(test, x)]
    return found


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


def _factors(term: Term) -> list[Term]:
    return [factor for arg in term.args for factor in _factors(arg)] if term.op == "mul" else [term]


def _rounded(op: str, x: Term, places: Term = ZERO) -> Term:
    """A branch for each value. The range comes from samples, but outside it no branch applies, so none is wrong."""
    if x.symbols - {"p", "r"}:
        raise InputError("a rounded number may not depend on a parameter that has a range")
    unit, function = fmpq(10) ** -int(places.value), in_floats(x)
    samples = [function(k / _SAMPLES, r) for k, r in product(range(_SAMPLES + 1), (0, 1))]
    counts = [Fraction(each) / Fraction(int(unit.p), int(unit.q)) for each in samples if math.isfinite(each)]
    if len(counts) < len(samples) or max(counts) - min(counts) > MOST_VALUES:
        raise InputError(
            f"{op} must be seen to take at most {MOST_VALUES} values. Leave it out, to audit the rule before rounding"
        )

    def is_at_most(k: int) -> Term:
        """That x is rounded to k or less. `round` takes a half to the even side, and `trunc` goes towards 0."""
        if op == "round":
            return node("<" if k % 2 else "<=", x, number((k + HALF.value) * unit))
        return node("<=", x, number(k)) if op == "ceil" or (op == "trunc" and k < 0) else node("<", x, number(k + 1))

    def between(low: int, high: int) -> Term:
        if low == high:
            return number(low * unit)
        middle = (low + high) // 2
        return node("Piecewise", between(low, middle), is_at_most(middle), between(middle + 1, high), TRUE)

    low, high = math.floor(min(counts)) - 1, math.ceil(max(counts)) + 1
    return node("Piecewise", between(low, high), node("and", node("not", is_at_most(low - 1)), is_at_most(high)))
