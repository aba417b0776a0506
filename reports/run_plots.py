"""Plots of a run: regret against its guarantee, the weights, and the learner beside its two obvious rivals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..common.errors import InputError
from ..numeric import batch
from ..numeric.inputs import Table, read_outcomes
from ..numeric.ledger import PENDING
from ..numeric.result import Floats, History, Run
from .charts import BLUE, FAINT, GREEN, GREY, INK, PALETTE, RED, Chart, figure_of, legend
from .run_text import short, standings

MOST_POINTS = 1000
LONGEST_LABEL = 24


class Rivals(NamedTuple):
    """The loss so far of the learner, the best expert and the plain average, over the rows that were played."""

    best: str
    was_ever_absent: bool
    rounds: Any
    losses: Floats


def plot_run(run: Run, forecasts: Any = None, outcomes: Any = None) -> Figure:
    """Regret and weights over time, for a run made with `history=True`.

    Pass the run's `forecasts` and `outcomes` again to see it beside the best expert and the plain average.
    """
    if run.history is None or not run.rounds:
        raise InputError("this run kept no history to plot: run it again, on at least one round, with history=True")
    rivals = None if forecasts is None else rivals_of(run, forecasts, outcomes)
    return figure_of([[(chart.title, chart)] for chart in run_charts(run, rivals)], 8, 3.2)


def run_charts(run: Run, rivals: Rivals | None) -> list[Chart]:
    if (history := run.history) is None or not run.rounds:
        return []
    regret = "The learner's loss so far, less an expert's."
    if history.regret_bound is None:
        regret += " The expert is the best at the time."
    else:
        regret += " The expert is the one whose bound is nearest to being reached at the time."
    charts = [
        Chart(
            "Regret" if run.guarantee is None else "Regret and its guarantee",
            regret,
            lambda axes: _regret(axes, history),
        ),
        Chart("Weights", "Each expert's share of the learner's trust.", lambda axes: _weights(axes, run, history)),
    ]
    if rivals is not None:
        caption = "Loss so far, less the learner's: above the line, the learner is ahead."
        caption += " Where the best expert was absent, she is charged the learner's loss." * rivals.was_ever_absent
        charts.append(
            Chart(
                "Beside the best expert and the plain average",
                caption,
                lambda axes: _rivals(axes, rivals, run.resumed_after),
            )
        )
    return charts


def rivals_of(run: Run, forecasts: Any, outcomes: Any, experts: Sequence[str] = ()) -> Rivals | None:
    """The three are scored as the experts of a second run, so their loss is the one that the runtime measures."""
    table = Table(forecasts)
    names = list(experts or table.columns or run.state.settings.experts)
    predictions = np.asarray(run.predictions, dtype=float)
    if (table.rows, table.width) != (len(predictions), len(names)):
        raise InputError("these are not the forecasts that the run was given")
    table.arrange(tuple(names), tuple(names))
    reports, codes = table.floats(0, table.rows), read_outcomes(outcomes, table.rows)
    present = np.count_nonzero(reports == reports, axis=1)
    played = (codes != PENDING) & (predictions == predictions) & (present > 0)
    best = next(each.name for each in standings(run) if each.name in names)
    hers = reports[:, names.index(best)]
    average = np.nansum(reports, axis=1) / np.maximum(present, 1)
    three = np.column_stack([predictions, np.where(hers == hers, hers, predictions), average])[played]
    measure: dict[str, Any] = {"rule": run.rule} if run.learner == "defensive" else {"learner": "rwm"}
    history = batch.run(three, codes[played], history=True, **measure).history
    if history is None:
        return None
    return Rivals(best, bool(np.isnan(hers[played]).any()), history.rounds, history.expert_losses)


def colours(run: Run) -> dict[str, str]:
    """A colour for the few experts who held most weight, over the run or at its end."""
    final = np.array([float(weight) for weight in run.weights.values()])
    prominence = final if run.history is None else np.maximum(final, run.history.weights.mean(axis=0))
    leaders = np.argsort(-prominence, kind="stable")
    return {run.experts[place]: colour for place, colour in zip(leaders, PALETTE, strict=False)}


def _regret(axes: Axes, history: History) -> None:
    shown = _thinned(history.rounds)
    axes.axhline(0, color=GREY, linewidth=0.8)
    entries = [(_line(axes, history.rounds[shown], history.regret[shown], color=BLUE), "regret")]
    if history.regret_bound is not None:
        bound = _line(axes, history.rounds[shown], history.regret_bound[shown], color=RED, linestyle="--")
        entries.append((bound, "proved bound"))
    legend(axes, entries)
    _over_rounds(axes, history.rounds, "regret")


def _weights(axes: Axes, run: Run, history: History) -> None:
    shown, chosen = _thinned(history.rounds), colours(run)
    rounds, weights = history.rounds[shown], history.weights[shown]
    if rounds[0] == rounds[-1]:  # Rows without an outcome repeat a checkpoint.
        rounds, weights = rounds[0] + np.array([-0.5, 0.5]), weights[[0, -1]]
    bands = [weights[:, run.experts.index(name)] for name in chosen]
    names, fills = [short(name, LONGEST_LABEL) for name in chosen], list(chosen.values())
    top = min(1, 2 * np.sum(bands, axis=0).max())  # Among a thousand experts, even the leaders may hold little.
    if others := len(run.experts) - len(chosen):
        bands.append(np.maximum(1 - sum(bands), 0))
        names.append(f"{others:,} other{'s' * (others > 1)}")
        fills.append(FAINT)
    areas = axes.stackplot(rounds, bands, colors=fills, linewidth=0)
    legend(axes, list(zip(areas, names, strict=True))[::-1], loc="center left", bbox_to_anchor=(1, 0.5))
    axes.set_ylim(0, top)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _over_rounds(axes, history.rounds, "weight")


def _rivals(axes: Axes, rivals: Rivals, resumed_after: int) -> None:
    rounds = rivals.rounds + resumed_after
    with np.errstate(invalid="ignore"):
        behind = rivals.losses - rivals.losses[:, :1]
    learner = axes.axhline(0, color=INK, linewidth=1.2)
    best = _line(axes, rounds, behind[:, 1], color=BLUE)
    average = _line(axes, rounds, behind[:, 2], color=GREEN)
    name = f"best expert: {short(rivals.best, LONGEST_LABEL)}"
    legend(axes, [(learner, "learner"), (best, name), (average, "plain average")])
    _over_rounds(axes, rounds, "extra loss")


def _line(axes: Axes, rounds: Any, values: Floats, **style: Any) -> Any:
    return axes.plot(rounds, values, linewidth=1.6, marker="o" if len(rounds) < 3 else None, **style)[0]


def _over_rounds(axes: Axes, rounds: Any, label: str) -> None:
    axes.set(xlabel="round", ylabel=label)
    axes.margins(x=0 if len(rounds) > 2 else 0.1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def _thinned(rounds: Any) -> Any:
    return np.linspace(0, len(rounds) - 1, min(len(rounds), MOST_POINTS)).round().astype(int)
