"""`propriety bounds`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from .options import Jobs, Link, Loss, OutcomeName, ReportName, Rules, Scale, Score, Shapes, formulas, kind_of, typed
from .progress import progress_bar


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"
    json = "json"
    python = "python"


def bounds(
    rules: Rules,
    loss: Loss = False,
    score: Score = False,
    param: Annotated[
        list[str] | None, typer.Option(metavar="a=0.1,0.3", help="A parameter's values, one row each, or its range.")
    ] = None,
    outcomes: Annotated[str | None, typer.Option(metavar="3,4|any", help="Numbers of outcomes, one row each.")] = None,
    report: ReportName = None,
    outcome: OutcomeName = None,
    scale: Scale = None,
    shapes: Shapes = None,
    decisions: Annotated[
        str | None, typer.Option(metavar="LOW..HIGH", help="Each RULE is a loss over decisions: use its standard form.")
    ] = None,
    link: Link = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Constants or learners, such as gamma,mixability,wm.")
    ] = None,
    digits: Annotated[int, typer.Option(min=1, max=15, help="Significant digits.")] = 6,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.text,
    decimals: Annotated[
        bool, typer.Option("--decimals", help="In LaTeX, put a decimal beside each closed form.")
    ] = False,
    jobs: Jobs = 1,
) -> None:
    """Tabulate certified constants and ratios, with decimals rounded in the safe direction.

    Exits 3 if a cell could not be certified. For a family, that counts only its gaps and the --columns given.
    Exp-concavity and strong properness count only if they are given.
    """
    from ..proofs.audit.bounds_table import bounds as make_table
    from ..proofs.core.constants import EXP_CONCAVITY, GAPS, STRONG_PROPERNESS
    from ..reports.bounds import plain

    names = None if columns is None else [name.strip() for name in columns.split(",")]
    with progress_bar("Certifying") as advance:
        roles = typed(report=report, outcome=outcome, scale=scale, shapes=shapes, outcomes=outcomes)
        table = make_table(
            formulas(rules), param, kind_of(loss, score), names, jobs, advance, decisions=decisions, link=link, **roles
        )
    if output_format is Format.latex:
        from ..reports.bounds.latex import as_latex

        print(as_latex(table, digits, decimals))
    else:
        print(getattr(plain, f"as_{output_format}")(table, digits))
    if output_format is Format.csv:  # The file itself has no place for these.
        for remark in plain.remarks(table):
            print(remark, file=sys.stderr)
    # Few families have a formula for everything, so only their gaps are expected unless more is asked for.
    gaps = {gap.name for gap in GAPS}
    missed = [name for row in table.rows for name in row.undecided if names or not row.rule.is_family or name in gaps]
    if not names:  # Over K outcomes, these have an argument only for rules of some forms.
        missed = [name for name in missed if name not in (EXP_CONCAVITY.name, STRONG_PROPERNESS.name)]
    raise typer.Exit(3 if missed else 0)
