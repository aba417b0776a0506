"""Terms, intervals and cases as mathematics for a written proof."""

import re

from ...proofs.audit.constant import fraction
from ...proofs.core.bounds import Bounds
from ...proofs.core.enclosure import evaluate, precision, rational
from ...proofs.core.facts import Case
from ...proofs.core.kernel import UNIT, Kernel, Span
from ...proofs.search.forms import closed_form
from ...symbolic.bridge import to_sympy
from ...symbolic.parameters import condition
from ...symbolic.printer import text
from ...symbolic.terms import Term, symbol
from ..tex import cut_short, typeset, width

WIDEST, LONGEST, LONGEST_NUMBER = 95, 900, 60  # characters that show in a line, in one formula, and in a constant
WIDEST_CASES = 65  # characters. A formula with cases cannot be broken across lines.
_PRECISIONS = 1, 8, 64  # multiples of the kernel's bits. Terms that nearly cancel need more.
ALWAYS = r"\text{True}"


def math(term: Term) -> str:
    written = typeset(to_sympy(term), may_shorten=True)
    return written if width(written) <= LONGEST else r"\text{(a formula too long to print)}"


def simplest(kernel: Kernel, term: Term, span: Span = UNIT) -> str:
    """Write the term in its shortest form. A constant with no short form becomes a decimal, if its digits are sure."""
    short = closed_form(kernel, term, span)
    if short.symbols or short.op == "num" or len(text(short)) <= LONGEST_NUMBER:
        return math(short)
    for factor in _PRECISIONS:
        with precision(factor * kernel.bits):
            ball = evaluate(short)
            ends = {cut_short(fraction(rational(end))) for end in (ball.lower(), ball.upper()) if ball.is_finite()}
        if len(ends) == 1:
            return ends.pop()
    return math(short)


def equals(kernel: Kernel, bounds: Bounds) -> str:
    """Write what is known of a number, to follow its name: "= 2", or an interval if its two ends differ."""
    lower, upper = simplest(kernel, bounds.lower), simplest(kernel, bounds.upper)
    return f"= {lower}" if lower == upper else rf"\in [{lower},\ {upper}]"


def bracketed(formula: str) -> str:
    """Bracket the formula if it needs that to be a factor of a product."""
    return rf"\left({formula}\right)" if re.search(r"^-| [-+] ", formula) else formula


def is_too_wide(formula: str) -> bool:
    return "cases" in formula and width(formula) > WIDEST_CASES


def between(span: Span) -> str:
    return f"{math(span.lower)} < p < {math(span.upper)}"


def when(*cases: Case) -> str:
    """Write the condition that the parameters lie in one of these cases."""
    written = math(condition(cases, [each.name for each in cases[0] if not each.table]))
    free = [rf"{math(symbol(each.name))} \in \mathbf{{R}}" for each in cases[0]]
    return ", ".join(free) if written == ALWAYS else written


def breakable(formula: str) -> str:
    """Give a long formula plain brackets, since TeX never breaks a line inside brackets that stretch."""
    return re.sub(r"\\(left|right)(?=[()])", "", formula) if width(formula) > WIDEST // 2 else formula
