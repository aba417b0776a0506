"""Plots of a rule: its curves, its weight function, what each report is expected to earn, and the best response.

They are drawn in floats from the pieces that were proved. They illustrate the audit, and prove nothing.
"""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...common.arrays import Floats
from ...common.errors import InputError, Undecided
from ...numeric.arithmetic.lambdified import on_array
from ...proofs.audit import Audit, BinaryAudit, audit, audit_on_every_report, binary_audit
from ...proofs.core.shape import STRICTLY_PROPER
from ...symbolic.parameters import Parameter
from ...symbolic.piecewise import Pieces
from ..charts import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, Chart, figure_of, legend
from . import report_of
from .subject import rule_titles

_SIZE = 4.4, 3.3  # of each plot in a figure, in inches
POINTS = 400  # on each curve
EXAMPLE_BELIEF = 0.7  # for a rule that has no witness
MARGIN = 0.02  # A curve that runs off to infinity is framed by its values this far from the ends.


def plot_rules(*rules: Any) -> Figure:
    """Plot rules side by side, and return the matplotlib figure. Each rule is anything that `audit` takes.

    A rule with two outcomes has four plots: its value under each outcome, its weight function, what one belief expects
    from each report, and the best report on each belief. A rule over K outcomes has one, a triangle of reports. A
    family is shown by one member. The plots are drawn in floats, and prove nothing.

    Raises `InputError` if the two kinds are mixed, and `Undecided` if a rule cannot be split into smooth pieces.

    >>> figure = plot_rules("brier", "absolute")
    >>> len(figure.axes), figure.axes[0].get_title("left")
    (8, 'The loss: brier')
    """
    if not rules:
        raise InputError("give at least one rule to plot")
    members = [member_to_plot(audit(rule)) for rule in rules]
    columns = [
        [chart._replace(title=f"{chart.title}: {title}") for chart in report_of(each).charts().charts]
        for each, title in zip(members, rule_titles(members, 24), strict=True)
    ]
    if len(set(map(len, columns))) > 1:
        raise InputError("rules over two outcomes and over K have different plots, so draw them apart")
    if len(columns) == 1 and len(columns[0]) > 1:  # One rule's four plots make a square.
        return figure_of([columns[0][:2], columns[0][2:]], *_SIZE)
    return figure_of(list(zip(*columns, strict=True)), *_SIZE)


def member_to_plot(found: Audit) -> Audit:
    """Return the audit to draw. For a family it is one member's: the witness's member, or else a plain one."""
    found = audit_on_every_report(found)
    if not found.rule.is_family or found.rule.is_categorical:
        return found
    chosen = found.witness.parameters if found.witness else {}
    values = {each.name: str(chosen.get(each.name, _plain_value(each))) for each in found.rule.parameters}
    return audit(found.rule, parameters=values)


def binary_charts(found: Audit) -> list[Chart]:
    """Return a single rule's four charts. Raises `Undecided` if it could not be split into smooth pieces."""
    curves, kind = _Sampled(binary_audit(found)), found.rule.kind
    values = "What each report earns under each outcome."
    if curves.gap:
        values += " The arrow is the gap: the share of the range by which a report of ½ beats its middle."
    weight = "Where precision is rewarded most." if found.is_proper else "How fast the two outcomes' curves move apart."
    if curves.jumps:
        weight += " A vertical bar marks a jump."
    expected = f"What someone who believes {curves.belief} expects from each report."
    if found.rule.original:
        response = "Under the standard form, which is not the rule as typed."
    elif found.properness == STRICTLY_PROPER:
        response = "Honesty is the only best report."
    elif found.is_proper:
        response = "Honesty is a best report, but in the rule that is drawn others tie with it."
    elif curves.proved_response:
        response = "The report that pays best, as proved. Off the diagonal, it is a lie."
    else:
        response = "The report that pays best on a grid, which is not a proof. Off the diagonal, it is a lie."
    return [
        Chart(f"The {kind}", values, curves.draw_rule),
        Chart("Weight function", weight, curves.draw_weight),
        Chart(f"Expected {kind}", expected, curves.draw_expected),
        Chart("Best response", response, curves.draw_response),
    ]


class _Sampled:
    """A single binary rule in floats, with a method that draws each of its charts."""

    def __init__(self, found: BinaryAudit) -> None:
        self.found, self.belief = found, found.witness.belief if found.witness else EXAMPLE_BELIEF
        self.sign = 1 if found.rule.kind == "loss" else -1  # turns a loss into the rule's own direction
        self.cuts = np.array([float(cut) for cut in found.losses[0].cuts])
        self.reports = _grid(self.cuts)
        self.functions = list(map(on_array, found.losses))
        ends, unbounded = (sp.S.Zero, sp.S.One), (sp.oo, sp.oo)
        self.weights = [on_array(Pieces(ends, (formula,), unbounded)) for formula in found.weight]

    def losses(self, reports: Any) -> Floats:
        return np.array([function(reports) for function in self.functions])

    def expected(self, belief: float, losses: Floats) -> Any:
        """Return the expected loss. An outcome that is believed impossible adds nothing, even if its loss is ∞."""
        return sum(chance * loss for chance, loss in zip((1 - belief, belief), losses, strict=True) if chance)

    @cached_property
    def gap(self) -> str | None:
        """The legend's entry for the gap, if the rule has one that is certified."""
        name, symbol = ("gamma", "γ") if self.found.symmetry == "symmetric" else ("mu", "μ")
        try:
            constant = self.found.constant(name) if self.found.is_proper else None
        except Undecided:
            return None
        return None if constant is None else f"{symbol} = {float(constant):.3g}"

    @cached_property
    def jumps(self) -> list[tuple[float, float]]:
        """Each inner cut at which the rule jumps, with the weight that is concentrated there."""
        inner = self.cuts[1:-1]
        rise = self.losses(np.nextafter(inner, 1)) - self.losses(np.nextafter(inner, 0))
        size = np.nanmax(np.abs(self.losses([MARGIN, 1 - MARGIN])))
        return [(cut, mass) for cut, mass in zip(inner, rise[0] - rise[1], strict=True) if abs(mass) > 1e-6 * size]

    @cached_property
    def proved_response(self) -> Pieces | None:
        try:
            return self.found.selfish.report if self.found.witness else None
        except Undecided:
            return None

    def draw_rule(self, axes: Axes) -> None:
        values = self.sign * self.losses(self.reports)
        lines = [_curve(axes, self.reports, row, colour) for row, colour in zip(values, (ORANGE, BLUE), strict=True)]
        for row, colour in zip(self.sign * self.losses(self.cuts), (ORANGE, BLUE), strict=True):
            axes.plot(self.cuts, row, "o", color=colour, markersize=3)
        entries = list(zip(lines, ("outcome 0", "outcome 1"), strict=True))
        _frame(axes, self.reports, values, "report", str(self.found.rule.kind))
        if self.gap is not None:
            ends = self.sign * self.losses([0, 1])
            middle, half = (ends.min() + ends.max()) / 2, self.sign * self.losses([0.5]).mean()
            axes.axhline(middle, color=GREY, linewidth=0.8, linestyle=":")
            arrow = {"arrowstyle": "<->", "color": INK, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", (0.5, half), (0.5, middle), arrowprops=arrow)
            entries.append((Line2D([], [], color=INK, linestyle="", marker="$↕$", markersize=9), self.gap))
        legend(axes, entries)

    def draw_weight(self, axes: Axes) -> None:
        piece, values = np.cumsum(np.isnan(self.reports)), np.empty_like(self.reports)
        for i, weight in enumerate(self.weights):
            values[piece == i] = weight(self.reports[piece == i])
        values[np.isinf(values)] = math.nan
        axes.axhline(0, color=GREY, linewidth=0.8)
        line = _curve(axes, self.reports, values, GREEN)
        axes.fill_between(self.reports, values, color=GREEN, alpha=0.12, linewidth=0)
        _frame(axes, self.reports, np.array([values, values * 0]), "report", "weight")
        entries = [(line, "w(p)")]
        for cut, mass in self.jumps:
            spike = axes.axvline(cut, color=PINK, linewidth=2.5)
            if len(self.jumps) == 1:
                entries.append((spike, f"jump of weight {mass:.3g}"))
        legend(axes, entries)

    def draw_expected(self, axes: Axes) -> None:
        witness, belief = self.found.witness, float(self.belief)
        values = self.sign * self.expected(belief, self.losses(self.reports))
        _curve(axes, self.reports, values, INK)

        def dot(report: float, colour: str) -> Any:
            return _dot(axes, report, self.sign * self.expected(belief, self.losses([report])), colour)

        entries = [(dot(belief, GREEN), "honesty")]
        if witness:
            entries.append((dot(float(witness.report), RED), "the lie"))
        legend(axes, entries)
        _frame(axes, self.reports, values[np.newaxis], "report", f"expected {self.found.rule.kind}")

    def draw_response(self, axes: Axes) -> None:
        entries = [(axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")[0], "honesty")]
        if self.found.is_proper:
            line = _curve(axes, np.array([0, 1]), np.array([0, 1]), BLUE)
        elif pieces := self.proved_response:
            beliefs = _grid(np.array([float(cut) for cut in pieces.cuts]))
            line = _curve(axes, beliefs, on_array(pieces)(beliefs), BLUE)
        else:
            beliefs, reports = np.linspace(0, 1, 101), np.union1d(np.linspace(0, 1, 2001), self.cuts)
            losses = np.nan_to_num(self.losses(reports), nan=math.inf, posinf=math.inf)
            best = [reports[np.argmin(self.expected(belief, losses))] for belief in beliefs]
            (line,) = axes.plot(beliefs, best, ".", color=BLUE, markersize=4, clip_on=False)
        entries.append((line, "best report"))
        if witness := self.found.witness:
            belief, report = float(witness.belief), float(witness.report)
            axes.plot([belief, belief], [belief, report], color=RED, linewidth=1, linestyle=":")
            entries.append((_dot(axes, belief, report, RED), "the lie"))
        legend(axes, entries)
        axes.set(xlabel="belief", ylabel="report", xlim=(0, 1), ylim=(-0.04, 1.04))


def _plain_value(parameter: Parameter) -> Any:
    """Return a short decimal in the parameter's range. It rounds up, since at 2 several families are just Brier."""
    inside = parameter.inside()
    rounded = [(inside * 10**places).ceil() / (inside * 0 + 10**places) for places in range(4)]
    return next((value for value in rounded if value in parameter), inside)


def _grid(cuts: Floats) -> Floats:
    """Return points inside each piece, with a NaN between pieces so that no line is drawn across a jump."""
    pieces = [
        np.linspace(low + (high - low) * 1e-9, high - (high - low) * 1e-9, 9 + int(POINTS * (high - low)))
        for low, high in pairwise(cuts)
    ]
    return np.concatenate([np.append(points, math.nan) for points in pieces])


def _curve(axes: Axes, x: Floats, y: Floats, colour: str) -> Any:
    return axes.plot(x, y, color=colour, linewidth=1.8)[0]


def _dot(axes: Axes, x: float, y: Any, colour: str) -> Any:
    return axes.plot(x, y, "o", color=colour, markersize=7, markeredgecolor="white", clip_on=False, zorder=5)[0]


def _frame(axes: Axes, reports: Floats, values: Floats, across: str, up: str) -> None:
    """Label the axes, and keep a curve that runs off to infinity at an end from flattening the rest."""
    axes.set(xlabel=across, ylabel=up, xlim=(0, 1))
    inner = values[:, (reports > MARGIN) & (reports < 1 - MARGIN)]
    inner, whole = inner[np.isfinite(inner)], values[np.isfinite(values)]
    if inner.size and 0 < 2 * np.ptp(inner) < np.ptp(whole):
        axes.set_ylim(inner.min() - np.ptp(inner) / 20, inner.max() + np.ptp(inner) / 20)
