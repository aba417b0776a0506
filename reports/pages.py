"""What the pages share: the templates, in which every value is escaped, and typeset formulas."""

import re
from functools import cache
from typing import Any

import sympy as sp
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from sympy.printing.mathml import MathMLPresentationPrinter

_TOUCHES = {
    "<mo><<": "<mo>&lt;<",
    "<mo><=<": "<mo>≤<",
    "<mo>>=<": "<mo>≥<",
    "<mo>-<": "<mo>−<",
    "<mn>-": "<mn>−",
    "<mo>&InvisibleTimes;": '<mo lspace="0.12em" rspace="0">&InvisibleTimes;',
}


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def typeset(expression: sp.Expr) -> Markup:
    """MathML, which browsers draw without scripts or downloads. The parser allows only identifiers as symbols."""
    markup = _Printer().doprint(expression)
    for plain, better in _TOUCHES.items():
        markup = markup.replace(plain, better)
    if "<mfrac" not in markup and "<mtable" not in markup:  # A bracket that may stretch is set too wide.
        markup = re.sub(r"<mo>([()])", r'<mo stretchy="false">\1', markup)
    return Markup(f'<math displaystyle="true">{markup}</math>')


class _Printer(MathMLPresentationPrinter):  # type: ignore[misc]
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
        """A decimal comes as a symbol that is spelled like it."""
        return self._node("mn", symbol.name) if symbol.name[0].isdigit() else super()._print_Symbol(symbol, style)

    def _print(self, expression: Any, **options: Any) -> Any:
        """Cases inside a larger formula are bracketed, or what follows would seem to belong to one of them."""
        node = super()._print(expression, **options)
        is_inner = isinstance(expression, sp.Piecewise) and self._print_level > 0
        return self._node("mrow", self._node("mo", "("), node, self._node("mo", ")")) if is_inner else node

    def _node(self, tag: str, *children: Any) -> Any:
        node = self.dom.createElement(tag)
        for child in children:
            node.appendChild(self.dom.createTextNode(child) if isinstance(child, str) else child)
        return node


@cache
def _templates() -> Environment:
    loader = PackageLoader(__package__ or "")
    found = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    found.filters["prose"] = _prose
    return found


def _prose(sentence: str) -> Markup:
    """A sentence written for a terminal, with what it puts in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))
