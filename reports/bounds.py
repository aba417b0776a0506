"""A table of constants as text, Markdown, CSV, LaTeX, JSON or a Python module."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction

from ..proofs.constant import to_digits
from ..proofs.core.ratios import LEARNERS
from ..proofs.table import Row, Table
from ..symbolic.parser import parse_expression
from .audit_json import numbers
from .audit_text import aligned, printable

# A bound stays true if these are overstated, and if the others are understated.
ROUNDED_UP = {"c", "B", "worst_shift", *LEARNERS}
_NOTE = "Ratios, B, c and shifts are rounded up, and the rest down."
_PER_BLOCK = 7  # columns that fit across a page
_LATEX_HEADS = {
    "gamma": r"$\gamma$",
    "mu": r"$\mu$",
    "paper_lower_bound": "lower bound",
    "2+gamma": r"$2+\gamma$",
    "mixability": r"$\kappa^*$",
    "worst_shift": "shift",
    "v0": r"$v_0(1/2)$",
    "v1": r"$v_1(1/2)$",
    "theta": r"$\theta$",
} | {name: f"${name}$" for name in ("c", "d", "B")}


def cell(row: Row, name: str, digits: int) -> str:
    """A decimal on the safe side of the constant, a family's formula, "?" if undecided, or "" if it does not apply."""
    if (constant := row.constants[name]) is None:
        return "?" * (name in row.undecided)
    if constant.decimals is None:
        return str(constant.formula)
    return to_digits(
        *((constant.upper, digits, ROUND_CEILING) if name in ROUNDED_UP else (constant.lower, digits, ROUND_FLOOR))
    )


def _grid(table: Table, digits: int, columns: tuple[str, ...], verdicts: bool = True) -> list[list[str]]:
    body = [
        [printable(row.rule.label), *[row.properness] * verdicts, *[cell(row, name, digits) for name in columns]]
        for row in table.rows
    ]
    return [["rule", *["properness"] * verdicts, *columns], *body]


def _blocks(table: Table) -> Iterator[tuple[str, ...]]:
    count = max(1, math.ceil(len(table.columns) / _PER_BLOCK))
    size = max(1, math.ceil(len(table.columns) / count))
    return (table.columns[i * size : (i + 1) * size] for i in range(count))


def as_text(table: Table, digits: int = 6) -> str:
    grids = [_grid(table, digits, columns, verdicts=i == 0) for i, columns in enumerate(_blocks(table))]
    blocks = ["\n".join(aligned([[entry or "-" for entry in line] for line in grid], "")) for grid in grids]
    return "\n\n".join([*blocks, _NOTE])


def as_markdown(table: Table, digits: int = 6) -> str:
    head, *body = (
        [re.sub(r"([\\`*_|<>\[\]&~$])", r"\\\1", x) for x in line] for line in _grid(table, digits, table.columns)
    )
    return "\n".join([*[f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body)], "", _NOTE])


def as_csv(table: Table, digits: int = 6) -> str:
    # A spreadsheet would evaluate a formula that starts with a sign.
    lines = [[re.sub(r"^(?=[-+=@])", "'", x) for x in line] for line in _grid(table, digits, table.columns)]
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(lines)
    return out.getvalue().rstrip("\n")


def as_latex(table: Table, digits: int = 6) -> str:
    """Plain tabulars, which need no package."""
    blocks = []
    for columns in _blocks(table):
        lines = [["rule", *[_LATEX_HEADS.get(name) or latex_text(name) for name in columns]]]
        for row in table.rows:
            label = latex_text(row.rule.label) if row.rule.name else rf"\texttt{{{latex_text(row.rule.label)}}}"
            label += "" if "proper" in row.properness.split() else f" ({row.properness})"
            lines.append([label, *[_latex_cell(row, name, digits) for name in columns]])
        head, *body = (" & ".join(line) + r" \\" for line in lines)
        blocks.append(
            "\n".join(
                [
                    rf"\begin{{tabular}}{{l{'r' * len(columns)}}}",
                    r"\hline",
                    head,
                    r"\hline",
                    *body,
                    r"\hline",
                    r"\end{tabular}",
                ]
            )
        )
    return f"% {_NOTE}\n" + "\n\n\\medskip\n".join(blocks)


def as_json(table: Table, digits: int = 6) -> str:
    rows = [
        {
            "rule": row.rule.to_json(),
            "properness": row.properness,
            "constants": numbers({name: row.constants[name] for name in table.columns if name not in LEARNERS}),
            "ratios": numbers({name: row.constants[name] for name in table.columns if name in LEARNERS}),
            "undecided": row.undecided,
        }
        for row in table.rows
    ]
    return json.dumps({"rows": rows}, indent=2)


def as_python(table: Table, digits: int = 6) -> str:
    lines = [
        '"""Certified constants of scoring rules, written by `propriety bounds`.',
        "",
        f"{_NOTE} So is each float.",
    ]
    lines += ["None marks a constant that does not apply, or was not certified.", '"""', "", "from math import inf", ""]
    for title, value in (("BOUNDS", _safe_float), ("EXACT", lambda row, name, _: ascii(_formula(row, name)))):
        lines.append(f"{title} = {{")
        for row in table.rows:
            entries = [f"        {name!a}: {value(row, name, digits)}," for name in table.columns]
            lines += [f"    {row.rule.label!a}: {{", *entries, "    },"]
        lines += ["}", ""]
    return "\n".join(lines[:-1])


def _formula(row: Row, name: str) -> str | None:
    return constant.formula if (constant := row.constants[name]) else None


def _safe_float(row: Row, name: str, digits: int) -> str:
    if (constant := row.constants[name]) is None or constant.decimals is None:
        return "None"
    if math.isinf(value := float(cell(row, name, digits))):
        return "inf"
    # The float nearest a decimal can lie on the wrong side of the constant.
    if name in ROUNDED_UP:
        return repr(value if Fraction(value) >= constant.upper else math.nextafter(value, math.inf))
    return repr(value if Fraction(value) <= constant.lower else math.nextafter(value, -math.inf))


def _latex_cell(row: Row, name: str, digits: int) -> str:
    written, constant = cell(row, name, digits), row.constants[name]
    if constant and constant.decimals is None:
        from sympy import latex

        formula = latex(parse_expression(written, None))
        plain = formula.isascii() and not re.search(r"\\(operatorname|begin|text)", formula)
        return f"${formula}$" if plain else rf"\texttt{{{latex_text(written)}}}"
    return {"": "--", "inf": r"$\infty$"}.get(written) or re.sub(r"(.*)e\+?(.*)", r"$\1\\cdot10^{\2}$", written)


def latex_text(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        character = match[0]
        if character.isascii():
            names = {"\\": "textbackslash", "^": "textasciicircum", "~": "textasciitilde", "<": "textless"}
            names |= {">": "textgreater", "|": "textbar"}
            return rf"\{names[character]}{{}}" if character in names else "\\" + character
        letter = unicodedata.name(character, "").removeprefix("GREEK SMALL LETTER ").lower().replace("lamda", "lambda")
        return rf"$\{letter}$" if "α" <= character <= "ω" and character not in "ος" else f"U+{ord(character):04X}"

    return re.sub(r"[\\^~<>|#$%&_{}]|[^\x00-\x7f]", escaped, printable(text))


FORMATS: dict[str, Callable[[Table, int], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "csv": as_csv,
    "latex": as_latex,
    "json": as_json,
    "python": as_python,
}
