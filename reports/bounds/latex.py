"""A table of constants in LaTeX that needs no package."""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from ...proofs.audit.bounds_table import BoundsRow, BoundsTable
from ...proofs.core.constants import DECLARATIONS, names_in
from ...proofs.core.transforms import TRANSFORMS
from ...symbolic.bridge import to_sympy
from ...symbolic.parameters import variable
from ...symbolic.parser import parse_expression
from ...symbolic.rule import Rule
from ..tex import breaking, decimal, escaped, typeset, width
from .plain import cell, remarks, rounding_note

_PAGE, _GUTTER, _LONGEST_FORMULA, _LONGEST_NAME = 66, 3, 40, 20  # in characters, for an article's page
_WITHOUT_AMSMATH = {
    r"\operatorname": r"\mathrm",
    r"\text{": r"\mbox{",
    r"\begin{cases}": r"\left\{\begin{array}{ll}",
    r"\end{cases}": r"\end{array}\right.",
}


def as_latex(table: BoundsTable, digits: int = 6, with_decimals: bool = False) -> str:
    """Write the table as LaTeX. Single rules share tabulars, and each family has a list of formulas to itself."""
    singles = [row for row in table.rows if not row.rule.is_family]
    long = dict.fromkeys(_typed(row.rule) for row in table.rows if len(_typed(row.rule)) > _LONGEST_NAME)
    aliases = {typed: f"rule {number}" for number, typed in enumerate(long, 1)}
    parts = [rf"{{\raggedright {alias}: \texttt{{{breaking(typed)}}}\par}}" for typed, alias in aliases.items()]
    labels = [_label(row, aliases) for row in singles]
    entries = {name: [_entry(row, name, digits, with_decimals) for row in singles] for name in table.columns}
    for columns in _fitting(singles, labels, entries) if singles else ():
        body = list(zip(labels, *(entries[name] for name in columns), strict=True))
        parts.append(
            _tabular("l" + "r" * len(columns), ["rule", *(_head(x, singles) for x in columns)], body, "3ex", "[0.5ex]")
        )
    for row in (row for row in table.rows if row.rule.is_family):
        formulas = [[_head(x, [row]), _formula(found)] for x in table.columns if (found := cell(row, x, digits))]
        lines = [[name, formula.replace("$", r"$\displaystyle ", 1)] for name, formula in formulas]
        parts.append(_tabular("ll", [rf"\multicolumn{{2}}{{l}}{{{_label(row, aliases)}}}"], lines, "4ex", "[2.5ex]"))
    notes = [escaped(rounding_note(table))] if singles else []
    notes += map(escaped, remarks(table))
    if notes:
        parts.append(rf"{{\footnotesize {' '.join(notes)}}}")
    return "\n\n\\bigskip\n".join(rf"\noindent{part}" for part in parts)


def _fitting(singles: Sequence[BoundsRow], labels: list[str], entries: dict[str, list[str]]) -> list[list[str]]:
    """Split the columns into groups, each of which fits across the page."""
    room = _PAGE - max(map(width, labels)) - _GUTTER
    groups: list[list[str]] = [[]]
    used = 0
    for name, column in entries.items():
        needed = max(map(width, [_head(name, singles), *column])) + _GUTTER
        if groups[-1] and used + needed > room:
            groups, used = [*groups, []], 0
        groups[-1].append(name)
        used += needed
    return groups


def _entry(row: BoundsRow, name: str, digits: int, with_decimals: bool) -> str:
    """Write one constant: its closed form if it has a short one, and otherwise its rounded decimal."""
    constant, rounded = row.constants[name], cell(row, name, digits)
    if constant is None or constant.formula is None or len(constant.formula) > _LONGEST_FORMULA:
        is_formula = constant and not constant.decimals  # It is a transform, or it varies with K.
        return _formula(rounded) if is_formula else _decimal(rounded, digits)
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


def _head(name: str, rows: Sequence[BoundsRow]) -> str:
    """Return a column's heading: the constant's symbol, or a learner's name, since learners share their symbols."""
    if name in names_in("ratios", "factors"):
        return name
    latex = (TRANSFORMS.get(name) or DECLARATIONS[name]).latex
    for letter in "bx":  # A formula spells its variable out if a parameter has that letter.
        used = dict.fromkeys(typeset(to_sympy(variable(letter, row.rule.parameters))) for row in rows)
        latex = latex.replace(f"@{letter}", r"\ \mathrm{or}\ ".join(used))
    return _without_amsmath("${}$".format(re.sub(r"@|\\mathsf", "", latex)))


def _typed(rule: Rule) -> str:
    typed = rule.label if rule.original else rule.source.name if rule.source else " ".join(rule.formula.split())
    return rule.name or typed


def _label(row: BoundsRow, aliases: dict[str, str]) -> str:
    rule = row.rule
    settings = [
        f"${written}$".replace("<=", r"\le ").replace(">=", r"\ge ").replace("-oo", r"-\infty")
        if re.fullmatch("[a-zA-Z]", each.name)
        else escaped(written)
        for each in rule.parameters
        for written in [str(each)]
    ] + ([f"$K={rule.outcomes}$" if rule.outcomes else "any $K$"] if rule.is_categorical else [])
    verdict = [] if row.properness.endswith(" proper") or row.properness == "proper" else [row.properness]
    name = rule.name or aliases.get(_typed(rule)) or rf"\texttt{{{escaped(_typed(rule))}}}"
    return ", ".join([name, *settings, *verdict])


def _decimal(written: str, digits: int) -> str:
    """Write a decimal with trailing zeros, so that a column's digits line up."""
    if special := {"": "--", "?": "?", "inf": r"$\infty$"}.get(written):
        return special
    if "e" in written:
        return f"${decimal(written)}$"
    return f"{Decimal(written):.{max(digits - 1 - Decimal(written).adjusted(), 0)}f}"


def _formula(written: str) -> str:
    if written == "?":
        return written
    return _without_amsmath(f"${typeset(parse_expression(written, None))}$")


def _without_amsmath(latex: str) -> str:
    for old, new in _WITHOUT_AMSMATH.items():
        latex = latex.replace(old, new)
    return latex
