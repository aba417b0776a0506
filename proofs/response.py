"""Vovk's standard form: replace a loss over any interval of decisions by the loss of the best decision for each p."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..common.errors import InputError, Undecided
from ..symbolic.functions import minus, over
from ..symbolic.parameters import ParameterSpec
from ..symbolic.parser import parse
from ..symbolic.printer import text
from ..symbolic.rule import Rule
from ..symbolic.terms import ONE, P, Term, build, node, substitute
from .audit import audit
from .core.branches import difference, limit, resolve, side_of_infinity, signed
from .core.facts import Facts
from .core.kernel import UNIT
from .core.shape import Shape
from .gaming import repaired
from .pieces import column
from .search.advisor import Search
from .search.forms import closed_form

if TYPE_CHECKING:
    import sympy as sp

    from ..symbolic.piecewise import Pieces


@dataclass(frozen=True)
class StandardForm:
    """`rule` is the proper loss of the best `decision` for each belief. `loss` is the original, in the decision p."""

    rule: Rule
    decision: "Pieces"
    loss: "sp.Expr"
    lower: "sp.Expr"
    upper: "sp.Expr"


def standard_form(
    loss: "str | sp.Expr",
    lower: object = "-oo",
    upper: object = "oo",
    kind: str = "loss",
    parameters: ParameterSpec = None,
) -> StandardForm:
    """The standard form of a loss whose decision `p` lies between `lower` and `upper`.

    The decisions are laid out along (0, 1), which gives an ordinary rule, and that is composed with its best
    response. Raises `Undecided` if the best decision has no closed form that can be proved.

    >>> standard_form("log(1 + exp(-(2*r - 1)*p))").decision.formulas
    (log(p/(1 - p)),)
    """
    from ..symbolic.bridge import to_sympy

    given = Rule.of(loss, kind, parameters)
    with (scratch := Facts(Rule("p", "loss"), (), Search())).working():
        low, high = (resolve(scratch.kernel, parse(str(end), []), UNIT) for end in (lower, upper))
        if signed(scratch.kernel, difference(high, low), UNIT) <= 0:
            raise InputError(f"no decision lies between {lower} and {upper}")
    layout = _layout(low, high)
    laid_out = audit(Rule(text(substitute(given.term, {P: layout})), kind, given.parameters))
    if laid_out.obligation:
        raise Undecided(laid_out.obligation)
    with (facts := laid_out.facts).working():
        kernel, shape = facts.kernel, facts.selfish[0]
        smooth = resolve(kernel, layout, UNIT)

        def decision(report: Term) -> Term:
            return substitute(smooth, {P: report}, build) if report.symbols else limit(kernel, smooth, UNIT, report)

        pieces = [
            row._replace(report=closed_form(kernel, decision(row.report), span))
            for span, row in zip(shape.spans, shape.pieces, strict=True)
        ]
        points = [row._replace(report=closed_form(kernel, decision(row.report))) for row in shape.points]
        decisions = column(Shape(shape.cuts, tuple(pieces), tuple(points)), lambda row: row.report)
        rule = repaired(kernel, shape.cuts, shape.pieces, "loss")
    original = given.expression if kind == "loss" else -given.expression
    return StandardForm(rule, decisions, original, to_sympy(low), to_sympy(high))


def _layout(low: Term, high: Term) -> Term:
    """A rising map from (0, 1) onto the decisions."""
    odds = over(P, minus(ONE, P))
    if side_of_infinity(low):
        return node("log", odds) if side_of_infinity(high) else minus(high, over(minus(ONE, P), P))
    return node("add", low, odds if side_of_infinity(high) else (high - low) * P)
