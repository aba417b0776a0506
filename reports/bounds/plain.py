"""A table of constants as text, Markdown, CSV, JSON or a Python module."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING
from fractions import Fraction

from ...proofs.audit.bounds_table import BoundsRow, BoundsTable
from ...proofs.audit.constant import to_digits
from ...proofs.core.constants import DECLARATIONS
from ...proofs.core.ratios import LEARNERS
from ...proofs.core.transforms import TRANSFORMS
from ..audit.subject import FOR_A_PROBABILITY, has_other_units, rule_json
from ..audit.tables import constants_json, formulas_json
from ..words import aligned, in_words, printable

MOST_COLUMNS = 7  # of constants, across a terminal


def cell(row: BoundsRow, name: str, digits: int) -> str:
    """Write a constant as a decimal on its safe side, or a family's as its formula.

    The cell is "?" if the constant is undecided, and empty if it does not apply.
    """
    if (constant := row.constants[name]) is None:
        return "?" if name in row.undecided else ""
    if constant.decimals is None:
        return str(constant.formula)
    return to_digits(constant.upper if _is_rounded_up(name) else constant.lower, digits, DECLARATIONS[name].rounding)


def _is_rounded_up(name: str) -> bool:
    return DECLARATIONS[name].rounding == ROUND_CEILING


def rounding_note(table: BoundsTable) -> str:
    """Say which of the table's columns are rounded which way."""
    numbers = [name for name in table.columns if name in DECLARATIONS]
    up = [name for name in numbers if _is_rounded_up(name)]
    note = f"Decimals are rounded {'up' if up else 'down'}."
    if 0 < len(up) < len(numbers):
        named = dict.fromkeys("ratios" if name in LEARNERS else name for name in up)
        note = f"Decimals are rounded up for {in_words(list(named))}, and down for the rest."
    if loose := [name for name in numbers if any((x := row.constants[name]) and x.is_loose for row in table.rows)]:
        note += f" In some rows, {in_words(loose)} may be far from the bound that is shown."
    return note


def _note(table: BoundsTable) -> str:
    return " ".join([rounding_note(table), *remarks(table)])


def remarks(table: BoundsTable, has_marks: bool = True) -> Iterator[str]:
    """Say what a reader could not tell from the rows."""
    if has_marks and any(row.undecided for row in table.rows):
        yield "A ? marks a constant that may apply, but is not certified."
    if any(row.properness == "improper" for row in table.rows):
        yield "An improper rule's figures are for selfish experts and, where best reports tie, for one choice of them."
    if any(has_other_units(row.rule) for row in table.rows):
        yield FOR_A_PROBABILITY
    if len({row.rule.kind for row in table.rows if not row.rule.name}) > 1:
        yield "Some formulas are read as losses and some as scores. The JSON says which."


def _grid(table: BoundsTable, digits: int, columns: Sequence[str]) -> list[list[str]]:
    """Return the heading and the rows, each of which starts with a rule and its verdict."""
    body = [[printable(x.rule.label), x.properness, *[cell(x, name, digits) for name in columns]] for x in table.rows]
    return [["rule", "properness", *columns], *body]


def as_text(table: BoundsTable, digits: int = 6) -> str:
    """Split the columns into groups of about equal size that fit a terminal. Only the first has the verdicts."""
    count = max(1, math.ceil(len(table.columns) / MOST_COLUMNS))
    size, parts = math.ceil(len(table.columns) / count), []
    for group in range(count):
        grid = _grid(table, digits, table.columns[group * size : (group + 1) * size])
        lines = grid if group == 0 else [[rule, *cells] for rule, _, *cells in grid]
        parts.append("\n".join(aligned([[entry or "-" for entry in line] for line in lines], "")))
    return "\n\n".join([*parts, _note(table)])


def as_markdown(table: BoundsTable, digits: int = 6) -> str:
    head, *body = (
        [re.sub(r"([\\`*_|<>\[\]&~$])", r"\\\1", x) for x in line] for line in _grid(table, digits, table.columns)
    )
    return "\n".join([*[f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body)], "", _note(table)])


def as_csv(table: BoundsTable, digits: int = 6) -> str:
    # A spreadsheet would evaluate a formula that starts with a sign.
    lines = [[re.sub(r"^(?=[-+=@])", "'", x) for x in line] for line in _grid(table, digits, table.columns)]
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(lines)
    return out.getvalue().rstrip("\n")


def as_json(table: BoundsTable, digits: int = 6) -> str:
    numbers = [name for name in table.columns if name in DECLARATIONS]
    rows = [
        {
            **rule_json(row.rule),
            "properness": row.properness,
            "constants": constants_json({name: row.constants[name] for name in numbers if name not in LEARNERS}),
            "ratios": constants_json({name: row.constants[name] for name in numbers if name in LEARNERS}),
            **formulas_json({name: row.constants[name] for name in table.columns if name in TRANSFORMS}),
            "undecided": row.undecided,
        }
        for row in table.rows
    ]
    return json.dumps({"rows": rows}, indent=2)


def as_python(table: BoundsTable, digits: int = 6) -> str:
    lines = [
        '"""Certified constants of scoring rules, written by `propriety bounds`.',
        "",
        f"{rounding_note(table)} So is each float.",
        "In BOUNDS, None marks a constant that does not apply. nan marks one that was not certified, or that has",
        "only a formula, as for a family or any number of outcomes.",
        'In EXACT, "nan" marks one that was not certified, and None any other with no closed form.',
        *remarks(table, has_marks=False),
        '"""',
        "",
        "from math import inf, nan",
        "",
    ]
    for title, value in (("BOUNDS", _safe_float), ("EXACT", lambda row, name, _: ascii(_formula(row, name)))):
        lines.append(f"{title} = {{")
        for row in table.rows:
            entries = [f"        {name!a}: {value(row, name, digits)}," for name in table.columns]
            lines += [f"    {row.rule.label!a}: {{", *entries, "    },"]
        lines += ["}", ""]
    return "\n".join(lines[:-1])


def _formula(row: BoundsRow, name: str) -> str | None:
    return constant.formula if (constant := row.constants[name]) else "nan" if name in row.undecided else None


def _safe_float(row: BoundsRow, name: str, digits: int) -> str:
    if (constant := row.constants[name]) is None or constant.decimals is None:
        return "nan" if constant or name in row.undecided else "None"
    if math.isinf(value := float(cell(row, name, digits))):
        return "inf" if _is_rounded_up(name) or constant.lower == math.inf else repr(sys.float_info.max)
    # The float nearest a decimal can lie on the wrong side of the constant.
    if _is_rounded_up(name):
        return repr(value if Fraction(value) >= constant.upper else math.nextafter(value, math.inf))
    return repr(value if Fraction(value) <= constant.lower else math.nextafter(value, -math.inf))
