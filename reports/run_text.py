"""A run in words and figures, for a terminal. The page takes its wording from here too."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

from ..numeric.result import Number, Run
from ..proofs.audit import audit
from .audit_text import printable

if TYPE_CHECKING:
    from ..tables.forecasts import Forecasts

MOST_LINES = 20
LONGEST_NAME = 40


class Standing(NamedTuple):
    name: str
    rounds: int
    loss: float
    regret: float
    weight: float


class Pending(NamedTuple):
    """An event that has no outcome yet."""

    row: int
    event: str
    prediction: float


def run_text(run: Run, pending: Sequence[Pending] = ()) -> str:
    ranked = standings(run)
    rows = [["expert", "rounds", "loss", "per round", "regret", "weight"]]
    rows += [[short(each.name), *standing_figures(each)] for each in ranked[:MOST_LINES]]
    lines = [heading(run), summary(run), "", *_aligned(rows), *_more(ranked, "--json lists them all"), ""]
    lines += findings(run)
    if pending:
        rows = [[short(each.event), figure(each.prediction)] for each in pending[-MOST_LINES:]]
        lines += ["", *_aligned([["no outcome yet", "prediction"], *rows]), *_more(pending, "--out writes them all")]
    return "\n".join(lines)


def reading_notices(table: "Forecasts") -> list[str]:
    """Which columns became experts, which were left out and why, and whatever else the reader noticed."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        f"experts: {_some(table.experts)}",
        *(f"left out ({reason}): {_some(names)}" for reason, names in by_reason.items()),
        *(f"note: {notice}" for notice in table.notices[:MOST_LINES]),
        *_more(table.notices, "--json lists all the notes"),
    ]


def heading(run: Run) -> str:
    settings = {"η": run.eta, "θ": run.theta, "κ": run.kappa}
    shown = ", ".join(f"{symbol} {_setting(value)}" for symbol, value in settings.items() if value is not None)
    verdict = audit(run.rule).properness
    kind = f"{run.rule.kind} of undecided properness" if verdict == "undecided" else f"{run.rule.kind} proved {verdict}"
    return printable(f"{run.learner} with {run.rule.label}, a {kind}: {shown}")


def _setting(value: Fraction | str) -> str:
    """The JSON has every digit of a long fraction."""
    return f"≈ {float(value):.10g}" if isinstance(value, Fraction) and len(str(value)) > 15 else f"= {value}"


def measure(run: Run) -> str:
    if run.learner != "defensive":
        return "expected absolute loss"
    return "loss" if run.rule.kind == "loss" else "loss (minus the score)"


def summary(run: Run) -> str:
    loss = run.learner_loss
    rate = f", or {figure(float(loss) / run.rounds)} a round" if run.rounds else ""
    exactly = f" (exactly {loss})" if isinstance(loss, Fraction) and 1 < loss.denominator < 10**12 else ""
    rounds = f"{run.rounds:,} round{'s' * (run.rounds != 1)}"
    return f"Over {rounds} the learner's {measure(run)} is {figure(loss)}{exactly}{rate}."


def findings(run: Run) -> list[str]:
    """The regret, and what is proved about it."""
    lines = []
    if run.rounds and not (run.guarantee and run.guarantee.ratio == 1 and run.guarantee.regret == float(run.regret)):
        best = standings(run)[0]
        lines.append(f"Regret is {figure(run.regret)}, against {short(best.name)}.")
    lines.append(str(run.guarantee or run.why_no_guarantee))
    if run.certificate and (run.guarantee is None or not run.guarantee.holds or run.certificate.broken_round):
        lines.append(str(run.certificate))
    return [printable(line) for line in lines]


def standings(run: Run) -> list[Standing]:
    """The experts, best first. Regret ranks them fairly when they were present in different rounds."""
    table = [
        Standing(name, run.expert_rounds[name], float(loss), float(run.regrets[name]), float(run.weights[name]))
        for name, loss in run.expert_losses.items()
    ]
    return sorted(table, key=lambda each: (each.rounds == 0, each.regret != each.regret, -each.regret))


def standing_figures(each: Standing) -> list[str]:
    rate = figure(each.loss / each.rounds) if each.rounds else "-"
    is_alive = each.weight > 0 or math.isfinite(each.loss)  # After a finite loss, a weight of 0.0 has underflowed.
    share = "<0.01%" if is_alive and each.weight < 1e-4 else f"{each.weight:.2%}"
    return [f"{each.rounds:,}", figure(each.loss), rate, figure(each.regret), share]


def figure(number: Number) -> str:
    value = float(number)
    return f"{value:,.1f}" if abs(value) >= 1e5 else f"{value:.6g}"


def short(name: str, longest: int = LONGEST_NAME) -> str:
    text = printable(name)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"


def _some(names: Sequence[str]) -> str:
    return " ".join([", ".join(map(short, names[:MOST_LINES])), *_more(names, "--json lists them all")])


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name + " " * (first - cell_len(name)), *map(str.rjust, figures, widths)]) for name, *figures in rows
    ]


def _more(items: Sequence[object], advice: str) -> list[str]:
    return [f"and {len(items) - MOST_LINES:,} more: {advice}"] if len(items) > MOST_LINES else []
