"""From a formula in the author's units and functions to one in the probability p, which the prover can read."""

from itertools import product

from ..functions import minus, negative, over
from ..legal import LOGIT, Scale
from ..terms import ONE, P, Term, node, number, substitute, subterms


def in_probabilities(formula: Term, scale: Scale) -> Term:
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
        return node(op, *args)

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


def _factors(term: Term) -> list[Term]:
    return [factor for arg in term.args for factor in _factors(arg)] if term.op == "mul" else [term]
