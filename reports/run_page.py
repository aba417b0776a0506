"""A run as one self-contained page."""

from collections.abc import Sequence
from typing import Any

from ..numeric.result import Run
from .audit_text import printable
from .charts import FAINT, image_source
from .pages import render, typeset
from .run_plots import Rivals, colours, run_charts
from .run_text import Pending, figure, findings, heading, short, standing_figures, standings, summary

LEADERS = 12
MOST_ROWS = 2000
FEWEST_PLOTTED = 3  # new rounds, in a resumed run


def run_page(
    run: Run,
    rivals: Rivals | None = None,
    source: str = "",
    notices: Sequence[str] = (),
    pending: Sequence[Pending] = (),
) -> str:
    return render(
        "page.html",
        title=printable(source) or heading(run),
        body="run.html",
        **run_values(run, rivals, source, notices, pending),
    )


def run_values(
    run: Run,
    rivals: Rivals | None = None,
    source: str = "",
    notices: Sequence[str] = (),
    pending: Sequence[Pending] = (),
) -> dict[str, Any]:
    ranked, colour = standings(run), colours(run)
    heaviest = max(each.weight for each in ranked) or 1
    rows = [
        {
            "rank": rank,
            "name": short(each.name, 80),
            "figures": standing_figures(each),
            "share": f"{100 * each.weight / heaviest:.1f}",
            "colour": colour.get(each.name, FAINT),
        }
        for rank, each in enumerate(ranked[:MOST_ROWS], 1)
    ]
    new = run.rounds - run.resumed_after
    is_plotted = not run.resumed_after or new >= FEWEST_PLOTTED
    comparison = []
    if rivals is not None and is_plotted:
        names = "the learner", f"the best expert, {short(rivals.best)}", "the plain average"
        totals = zip(names, rivals.losses[-1], strict=True)
        comparison = [(name, figure(loss), figure(loss / rivals.rounds[-1])) for name, loss in totals]
    return {
        "source": printable(source),
        "heading": heading(run),
        "formula": typeset(run.rule.expression),
        "holds": run.guarantee and run.guarantee.holds,
        "tiles": [
            ("rounds", f"{run.rounds:,}"),
            ("experts", f"{len(ranked):,}"),
            ("learner's loss", figure(run.learner_loss)),
            ("regret", figure(run.regret)),
        ],
        "sentences": [summary(run), *findings(run)],
        "charts": [(chart, image_source(chart, 9.5, 3)) for chart in run_charts(run, rivals) if is_plotted],
        "scope": _scope(run, is_plotted) if run.resumed_after and run.history else "",
        "comparison": comparison,
        "compared_rounds": rivals and f"{rivals.rounds[-1]:,}",
        "leaders": rows[:LEADERS],
        "others": rows[LEADERS:],
        "unlisted": len(ranked) - len(rows),
        "pending": [(short(each.event, 80), figure(each.prediction)) for each in pending[-MOST_ROWS:]],
        "notices": [printable(notice) for notice in notices],
    }


def _scope(run: Run, is_plotted: bool) -> str:
    totals = f"This run resumed after round {run.resumed_after:,}. The totals and the leaderboard cover every round"
    if is_plotted:
        return (
            f"{totals}. The plots, and any table below them, cover rounds {run.resumed_after + 1:,} to {run.rounds:,}."
        )
    return f"{totals}. A state keeps no history, and there are too few new rounds to plot."
