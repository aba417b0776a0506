"""One audit, or several side by side, as a self-contained page."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from markupsafe import Markup

from ..common.errors import InputError, Undecided
from ..proofs.audit import Audit
from ..proofs.constant import ABOUT, Constant
from ..proofs.core.facts import SOURCES
from ..symbolic.bridge import to_sympy
from ..symbolic.parser import parse
from .audit_text import (
    MOST_PIECES,
    TIGHTNESS,
    best_learner,
    function_pieces,
    gaming_lines,
    horizon_bound,
    notes,
    printable,
    reading,
    verdict,
)
from .charts import image_source
from .pages import render, typeset
from .rule_plots import member_to_plot, rule_charts, rule_titles

LONGEST_TYPESET = 70
LONGEST_TITLE = 60
_TONES = {"strictly proper": "good", "proper": "good", "improper": "bad", "undecided": ""}


def audit_page(audits: Sequence[Audit]) -> str:
    title = ", ".join(rule_titles(audits, LONGEST_TITLE))
    return render("page.html", title=title, body="audit.html", **audit_values(audits))


def audit_values(audits: Sequence[Audit]) -> dict[str, Any]:
    return {
        "rules": list(map(_rule, audits, rule_titles(audits, LONGEST_TITLE))),
        "constants": _rows(audits, [each.constants() for each in audits]),
        "ratios": _rows(audits, [each.ratios() for each in audits]),
        "tightness": TIGHTNESS,
    }


def _rule(audit: Audit, title: str) -> dict[str, Any]:
    rule, (headline, _, explanation) = audit.rule, verdict(audit).partition(": ")
    charts, plot_note = [], "There are no plots, because the rule could not be split into smooth pieces."
    with suppress(Undecided, InputError):
        member = member_to_plot(audit)
        charts = [(chart, image_source(chart, 4.6, 3.1)) for chart in rule_charts(member)]
        plot_note = f"The plots show {member.rule.label}." if rule.is_family else ""
    return {
        "label": title,
        "typed": printable(rule.formula),
        "formula": typeset(rule.expression),
        "reading": reading(audit) + (f" It is {audit.symmetry}." if audit.symmetry else ""),
        "tone": "" if rule.original else _TONES[audit.properness],
        "headline": headline,
        "explanation": explanation[:1].upper() + explanation[1:],
        "is_gamed": audit.witness is not None,
        "gaming": [_line(line) for line in gaming_lines(audit)],
        "functions": _functions(audit),
        "charts": charts,
        "notes": [*notes(audit), *filter(None, [plot_note])],
        "advice": list(best_learner(audit)),
        "bounds": {name: horizon_bound(audit, name) for name in audit.ratios()},
    }


def _line(line: str) -> dict[str, Any]:
    """An indented line is a formula, which is typeset above the text to paste, or else a row of figures."""
    formula = None
    with suppress(InputError):
        formula = typeset(to_sympy(parse(line.strip()))) if line.startswith(" ") else None
    return {"text": line.strip(), "is_indented": line.startswith(" "), "formula": formula}


def _functions(audit: Audit) -> list[tuple[str, Markup, str]]:
    return [
        (title * (i == 0), typeset(to_sympy(term)), where * (len(pieces) > 1))
        for title, pieces in function_pieces(audit)
        if len(pieces) <= MOST_PIECES
        for i, (where, term) in enumerate(pieces)
    ]


def _rows(audits: Sequence[Audit], columns: list[dict[str, Constant | None]]) -> list[dict[str, Any]]:
    """A row for each constant that some rule has, and a cell in it for each rule."""
    rows = []
    for name in columns[0]:
        if found := [constant for column in columns if (constant := column[name])]:
            sources = {constant.source for constant in found}
            title, method = ABOUT[name]
            source = sources.pop() if len(sources) == 1 else SOURCES[name]
            cells = [_cell(column[name], name in each.undecided) for each, column in zip(audits, columns, strict=True)]
            rows.append({"name": name, "title": title, "source": source, "method": method, "cells": cells})
    return rows


def _cell(constant: Constant | None, is_undecided: bool) -> dict[str, Any] | None:
    if constant is None:
        return {"formula": "", "text": "?", "enclosure": "not certified"} if is_undecided else None
    text, formula = str(constant), constant.formula
    is_typeset = formula and text.startswith(formula) and (constant.decimals is None or len(formula) <= LONGEST_TYPESET)
    return {
        "formula": typeset(constant.exact) if is_typeset else "",
        "text": text.removeprefix(formula or "") if is_typeset else text,
        "enclosure": "in [{}, {}]: {}".format(*constant.decimals, constant.source) if constant.decimals else "",
    }
