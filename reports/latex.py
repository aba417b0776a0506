"""A table of constants in LaTeX that needs no package."""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from ..proofs.table import Row, Table
from ..symbolic.parser import parse_expression
from .bounds import blocks, cell
from .tex import decimal, escaped, typeset

_PER_BLOCK = 4  # constants that fit across an article's page, beside a rule's name
_LONGEST_FORMULA = 40  # characters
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
_WITHOUT_AMSMATH = {
    r"\operatorname": r"\mathrm",
    r"\text{": r"\mbox{",
    r"\begin{cases}": r"\left\{\begin{array}{ll}",
    r"\end{cases}": r"\end{array}\right.",
}


def as_latex(table: Table, digits: int = 6, with_decimals: bool = False) -> str:
    """Single rules share tables. Each family has a list of formulas to itself."""
    singles, parts = [row for row in table.rows if not row.rule.is_family], []
    for columns in blocks(table.columns, _PER_BLOCK // 2 if with_decimals else _PER_BLOCK) if singles else ():
        body = [[_label(row), *[_entry(row, name, digits, with_decimals) for name in columns]] for row in singles]
        parts.append(_tabular("l" + "r" * len(columns), ["rule", *map(_head, columns)], body, "3ex", "[0.5ex]"))
    for row in (row for row in table.rows if row.rule.is_family):
        formulas = [[_head(name), _formula(found)] for name in table.columns if (found := cell(row, name, digits))]
        lines = [[name, formula.replace("$", r"$\displaystyle ", 1)] for name, formula in formulas]
        parts.append(_tabular("ll", [rf"\multicolumn{{2}}{{l}}{{{_label(row)}}}"], lines, "4ex", "[2.5ex]"))
    notes = ["Decimals of ratios, $B$, $C$, $c$ and shifts are rounded up, and the rest down."] * bool(singles)
    notes += ["A ? marks a constant that may apply, but is not certified."] * any(row.undecided for row in table.rows)
    parts += [rf"{{\footnotesize {' '.join(notes)}}}"] * bool(notes)
    return "\n\n\\medskip\n".join(rf"\noindent{part}" for part in parts)


def _entry(row: Row, name: str, digits: int, with_decimals: bool) -> str:
    """The closed form, if there is a short one."""
    constant, rounded = row.constants[name], cell(row, name, digits)
    if constant is None or constant.formula is None or len(constant.formula) > _LONGEST_FORMULA:
        return (
            _formula(rounded)
            if row.rule.is_categorical and constant and not constant.decimals
            else _decimal(rounded, digits)
        )
    if not (with_decimals and constant.decimals) or constant.formula.isdigit() or constant.formula == "oo":
        return _formula(constant.formula)
    sign = "=" if constant.lower == constant.upper == Fraction(rounded) else r"\approx"
    return f"{_formula(constant.formula)[:-1]} {sign} {decimal(rounded)}$"


def _tabular(alignment: str, head: Sequence[str], body: Sequence[Sequence[str]], height: str, gap: str) -> str:
    top, *lines = (" & ".join(line) + r" \\" for line in (head, *body))
    lines = [rf"\rule{{0pt}}{{{height}}}{line}{gap}" for line in lines]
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
    ] + ([f"$K={rule.outcomes}$" if rule.outcomes else "any $K$"] if rule.is_categorical else [])
    verdict = [] if row.properness.endswith(" proper") or row.properness == "proper" else [row.properness]
    typed = rule.label if rule.original else rule.source.name if rule.source else " ".join(rule.formula.split())
    return ", ".join([rule.name or rf"\texttt{{{escaped(typed)}}}", *settings, *verdict])


def _decimal(written: str, digits: int) -> str:
    """With trailing zeros, so that a column's digits line up."""
    if special := {"": "--", "?": "?", "inf": r"$\infty$"}.get(written):
        return special
    if "e" in written:
        return f"${decimal(written)}$"
    return f"{Decimal(written):.{max(digits - 1 - Decimal(written).adjusted(), 0)}f}"


def _formula(written: str) -> str:
    if written == "?":
        return written
    formula = typeset(parse_expression(written, None))
    for old, new in _WITHOUT_AMSMATH.items():
        formula = formula.replace(old, new)
    return f"${formula}$"
