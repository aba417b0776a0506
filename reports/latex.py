"""A table of constants in LaTeX that needs no package."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from ..proofs.table import Row, Table
from ..symbolic.parser import parse_expression
from .audit_text import printable
from .bounds import blocks, cell

_PER_BLOCK = 4  # constants that fit across an article's page, beside a rule's name
_HEADS = {
    "gamma": r"$\gamma$",
    "mu": r"$\mu$",
    "paper_lower_bound": "WM lower bound",
    "2+gamma": r"$2+\gamma$",
    "mixability": r"$\kappa^*$",
    "worst_shift": "shift",
    "v0": r"$v_0(1/2)$",
    "v1": r"$v_1(1/2)$",
    "theta": r"$\theta$",
} | {name: f"${name}$" for name in ("c", "d", "B")}
_ESCAPES = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater", "|": "bar"}
_WITHOUT_AMSMATH = {
    r"\operatorname": r"\mathrm",
    r"\text{": r"\mbox{",
    r"\begin{cases}": r"\left\{\begin{array}{ll}",
    r"\end{cases}": r"\end{array}\right.",
}


def as_latex(table: Table, digits: int = 6) -> str:
    """Single rules share tables of decimals. Each family has a list of formulas to itself."""
    singles, parts = [row for row in table.rows if not row.rule.is_family], []
    for columns in blocks(table.columns, _PER_BLOCK) if singles else ():
        body = [[_label(row), *[_decimal(cell(row, name, digits), digits) for name in columns]] for row in singles]
        parts.append(_tabular("l" + "r" * len(columns), ["rule", *map(_head, columns)], body))
    if singles:
        parts.append(r"{\footnotesize Ratios, $B$, $C$, $c$ and shifts are rounded up, and the rest down.}")
    for row in (row for row in table.rows if row.rule.is_family):
        formulas = [[_head(name), _formula(found)] for name in table.columns if (found := cell(row, name, digits))]
        parts.append(_tabular("ll", [rf"\multicolumn{{2}}{{l}}{{{_label(row)}}}"], formulas, gap="[2.5ex]"))
    return "\n\n\\medskip\n".join(rf"\noindent{part}" for part in parts)


def escaped(text: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        character = match[0]
        if character.isascii():
            return rf"\text{_ESCAPES[character]}{{}}" if character in _ESCAPES else "\\" + character
        letter = unicodedata.name(character, "").removeprefix("GREEK SMALL LETTER ").lower().replace("lamda", "lambda")
        return rf"$\{letter}$" if "α" <= character <= "ω" and character not in "ος" else f"U+{ord(character):04X}"

    return re.sub(r"[\\^~<>|#$%&_{}]|[^\x00-\x7f]", replacement, printable(text))


def _tabular(alignment: str, head: Sequence[str], body: Sequence[Sequence[str]], gap: str = "") -> str:
    top, *lines = (" & ".join(line) + r" \\" for line in (head, *body))
    lines = [rf"\rule{{0pt}}{{4ex}}{line}{gap}" if gap else line for line in lines]
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", top, r"\hline", *lines, r"\hline", r"\end{tabular}"]
    )


def _head(name: str) -> str:
    return _HEADS.get(name, name)


def _label(row: Row) -> str:
    rule = row.rule
    settings = [
        f"${written}$".replace("<=", r"\le ").replace(">=", r"\ge ").replace("-oo", r"-\infty")
        if re.fullmatch("[a-zA-Z]", each.name)
        else escaped(written)
        for each in rule.parameters
        for written in [str(each)]
    ]
    verdict = [] if row.properness.endswith(" proper") or row.properness == "proper" else [row.properness]
    typed = rule.label if rule.original else rule.source.name if rule.source else " ".join(rule.formula.split())
    return ", ".join([rule.name or rf"\texttt{{{escaped(typed)}}}", *settings, *verdict])


def _decimal(written: str, digits: int) -> str:
    """With trailing zeros, so that a column's digits line up."""
    if special := {"": "--", "?": "?", "inf": r"$\infty$"}.get(written):
        return special
    if "e" in written:
        return re.sub(r"(.*)e\+?(.*)", r"$\1\\cdot10^{\2}$", written)
    return f"{Decimal(written):.{max(digits - 1 - Decimal(written).adjusted(), 0)}f}"


def _formula(written: str) -> str:
    from sympy import latex

    typeset = "?" if written == "?" else str(latex(parse_expression(written, None)))
    for old, new in _WITHOUT_AMSMATH.items():
        typeset = typeset.replace(old, new)
    return rf"$\displaystyle {typeset}$" if typeset.isascii() else rf"\texttt{{{escaped(written)}}}"
