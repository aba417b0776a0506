"""Formulas as MathML, which browsers draw without scripts or downloads."""

import re
from typing import Any

import sympy as sp
from markupsafe import Markup
from sympy.printing.mathml import MathMLPresentationPrinter
from sympy.printing.precedence import PRECEDENCE

from ..proofs.audit.constant import Constant
from ..symbolic.bridge import to_sympy
from ..symbolic.functions import ROUNDINGS
from ..symbolic.printer import text
from ..symbolic.terms import Term, subterms

WIDEST_LINE, MOST_CASES = 110, 8  # Typeset mathematics does not wrap, so a wider or taller formula stays text.
# sympy leaves < unescaped, and writes ASCII for some signs. Each key is its markup, and the value is ours.
_TOUCHES = {
    "<mo><<": "<mo>&lt;<",
    "<mo><=<": "<mo>≤<",
    "<mo>>=<": "<mo>≥<",
    "<mo>-<": "<mo>−<",
    "<mn>-": "<mn>−",
    "<mo>&InvisibleTimes;": '<mo lspace="0.12em" rspace="0">&InvisibleTimes;',
}
# A product sign before a number must show, or 100 times 0.5 would read as 1000.5.
_BETWEEN_NUMBERS = re.compile(r"<mo>&InvisibleTimes;</mo>(?=(<mrow>|<msup>|<mfrac>)*<mn>)")


def typeset(expression: sp.Expr) -> Markup:
    """Return the expression as MathML. That needs no escaping, since the parser allows only identifiers as symbols."""
    markup = _BETWEEN_NUMBERS.sub("<mo>⋅</mo>", _MathmlPrinter().doprint(expression))
    for plain, better in _TOUCHES.items():
        markup = markup.replace(plain, better)
    if "<mfrac" not in markup and "<mtable" not in markup:  # A bracket that may stretch is set too wide.
        markup = re.sub(r"<mo>([()])", r'<mo stretchy="false">\1', markup)
    return Markup(f'<math displaystyle="true">{markup}</math>')


def typeset_if_short(term: Term) -> Markup | None:
    lines = term.args if term.op == "Piecewise" else (term,)  # Each case is a value and a condition.
    fits = len(lines) <= 2 * MOST_CASES and max(len(text(line)) for line in lines) <= WIDEST_LINE
    # sympy has no roundings, and its MathML keeps only one limit of a double sum.
    is_known = not any(x.op in ROUNDINGS or _is_double_sum(x) for x in subterms(term))
    return typeset(to_sympy(term)) if fits and is_known else None


def _is_double_sum(term: Term) -> bool:
    return term.op == "Sum" and any(part.op == "Sum" for part in subterms(term.args[0]))


def typeset_constant(constant: Constant) -> str:
    """Return the constant as it is printed, but with its closed form typeset, if that is shown."""
    words, formula = str(constant), constant.formula
    return typeset(constant.exact) + words.removeprefix(formula) if formula and words.startswith(formula) else words


class _MathmlPrinter(MathMLPresentationPrinter):  # type: ignore[misc]
    def _print_Piecewise(self, expression: sp.Piecewise) -> Any:
        rows = []
        for value, condition in expression.args:
            when = (
                [self._node("mtext", "otherwise")]
                if condition is sp.true
                else [self._node("mtext", "if\u00a0"), self._print(condition)]
            )
            rows.append(self._node("mtr", self._node("mtd", self._print(value)), self._node("mtd", *when)))
        return self._node("mrow", self._node("mo", "{"), self._node("mtable", *rows))

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> Any:
        """Print a symbol that starts with a digit as a number, since that is how a decimal reaches sympy."""
        if "__" in symbol.name:  # sympy would set what follows as a power.
            return self._node("mi", symbol.name)
        return self._node("mn", symbol.name) if symbol.name[0].isdigit() else super()._print_Symbol(symbol, style)

    def _print(self, expression: Any, **options: Any) -> Any:
        """Bracket cases inside a larger formula, or what follows would seem to belong to one of them."""
        node = super()._print(expression, **options)
        is_inner = isinstance(expression, sp.Piecewise) and self._print_level > 0
        return self._node("mrow", self._node("mo", "("), node, self._node("mo", ")")) if is_inner else node

    def parenthesize(self, item: Any, level: int, strict: bool = False) -> Any:
        """Bracket an exponential, or a decimal such as 1e-9, that is raised to a power."""
        has_exponent = isinstance(item, sp.exp) or (item.is_Symbol and re.match(r"[0-9.]+e", item.name))
        is_base = has_exponent and level >= PRECEDENCE["Pow"]
        return super().parenthesize(item, PRECEDENCE["Atom"] + 1 if is_base else level, strict)

    def _node(self, tag: str, *children: Any) -> Any:
        node = self.dom.createElement(tag)
        for child in children:
            node.appendChild(self.dom.createTextNode(child) if isinstance(child, str) else child)
        return node
