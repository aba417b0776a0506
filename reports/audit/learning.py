"""What a model learns from an improper rule, how much that matters, and the fixes that come as code."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...common.errors import Undecided
from ...proofs.audit import Audit, learning
from ...proofs.audit.learning import Learned
from ...symbolic.categories import leaning
from ...symbolic.legal import RANGE
from ...symbolic.printer import text
from ..blocks import Block, Paragraph, Table
from ..words import exactly
from .subject import has_other_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..charts import Chart

_STYLES = {
    learning.TOO_SURE: "too sure",
    learning.TOO_TIMID: "too timid",
    learning.TOO_HIGH: "biased, with outputs that are too high",
    learning.TOO_LOW: "biased, with outputs that are too low",
    learning.MIXED: "biased, with outputs that are too high for some chances and too low for others",
    learning.CLOSE: f"within {learning.SLIGHT:g} of the truth",
}
_CURVE_POINTS = 24
FITTED = "The decoder comes from a formula that was fitted to the calls, so it is not proved."
_TIES = "Other reports may be as good, and a model could learn any of those."


def what_it_learns(audit: Audit) -> Iterator[Block]:
    """Yield the table from true chances to trained outputs, and what it amounts to."""
    if not (rows := audit.learning):
        return
    may_tie = any(row.may_tie for row in rows)
    mark = "" if len({row.is_proved for row in rows}) == 1 else "*"
    will = "may" if may_tie or mark else "will"  # Beside proved outputs, one is often measured because of a tie.
    style = learning.style_of(rows)
    these = "some of these" if style != learning.CLOSE and any(map(learning.is_close, rows)) else "these"
    where = f"on {these} chances{_scope(audit)}"
    goal = "the optimum" if all(row.is_proved for row in rows) else "the best reports found"
    yield Paragraph(f"A model trained on it to {goal} {will} be {_STYLES[style]}, {where}:")
    outputs = [f"{row.report[-1]:.3f}{'' if row.is_proved else mark}" for row in rows]
    yield Table([("true chance", *(f"{row.belief[-1]:g}" for row in rows)), ("trained output", *outputs)])
    if has_other_units(audit.rule):
        yield Paragraph("Outputs are given as the probabilities that they stand for.", is_quiet=True)
    if mark:
        yield Paragraph("Outputs with * are measured, by a search in floats. The others are proved.", is_quiet=True)
    else:
        how = "proved to be within 0.001 of a best report" if rows[0].is_proved else "measured, by a search in floats"
        yield Paragraph(f"Each output is {how}.", is_quiet=True)
    if may_tie:
        yield Paragraph(_TIES, is_quiet=True)
    if style == learning.CLOSE and any(abs(b - q) > learning.SLIGHT for b, q in _pairs(rows)):
        yield Paragraph("That is for the last outcome only. Its outputs for the others are further from the truth.")


def _pairs(rows: Iterable[Learned]) -> Iterator[tuple[float, float]]:
    """Yield each outcome's true chance and output."""
    for row in rows:
        yield from zip(row.belief, row.report, strict=True)


def usual_gain(audit: Audit) -> str | None:
    """Say what the best report gains on the table's chances, for a rule whose largest gain says nothing of those."""
    gains = [row.gain for row in audit.learning]
    if not gains or not all(map(math.isfinite, gains)) or learning.pays_without_limit(audit.rule, audit.size):
        return None
    if max(gains) <= 0:
        return "on the chances in the table, no lie was found that gains more than rounding"
    return f"on the chances in the table, the best lies found gain up to about {max(gains):.2g} a forecast"


def fixes(audit: Audit) -> Iterator[Block]:
    """Yield the decoder or the reason that there is none, and then a proper rule that is close."""
    from ...proofs.audit.decoder import NoDecoder, undone
    from ...proofs.audit.nearest import proper_setting

    if not audit.learning or audit.rule.reports:
        return
    try:
        decoder = audit.decoder()
        yield Paragraph(
            f"Fix: keep the {audit.rule.kind}, and decode its outputs. "
            "`--decoder FILE.py` writes code, if it passes a check."
        )
        if not audit.rule.formula:
            yield Paragraph(FITTED)
        every = ", if every class has one" if decoder.has_classes else ""
        outputs = "outputs whose probability is" if has_other_units(audit.rule) else "outputs"
        yield Paragraph(f"It holds for {outputs} {decoder.scope}{every}.")
        if not all(undone(decoder, row) for row in audit.learning):
            yield Paragraph("An output at an end of its range cannot be decoded, and one very near it only roughly.")
    except NoDecoder as reason:
        yield Paragraph(str(reason))
    if setting := proper_setting(audit):
        yield Paragraph(f"With {setting}, it is strictly proper.")


def offer_of_a_proper_rule(audit: Audit) -> Paragraph:
    return Paragraph(
        f"`--proper FILE.py` writes a strictly proper {audit.rule.kind} that is fitted to yours, as array code."
    )


def learning_json(audit: Audit) -> dict[str, Any]:
    from ...proofs.audit.decoder import NoDecoder

    if not (rows := audit.learning):
        return {}
    table = [
        {"chance": row.belief[-1], "output": row.report[-1], "proved": row.is_proved, "may_tie": row.may_tie}
        for row in rows
    ]
    data: dict[str, Any] = {"learns": {"outcomes": audit.size, "style": learning.style_of(rows), "table": table}}
    try:
        decoder = audit.decoder()
    except NoDecoder as reason:
        return data | {"decoder": None, "no_decoder": str(reason)}
    terms = {"offset": decoder.offset, "share": decoder.share} if decoder.has_classes else {"chance": decoder.offset}
    by_class = {name: list(map(str, values)) for name, values in decoder.by_class.items()}
    formulas = {name: text(term) for name, term in terms.items()}
    scope = {"holds_for_outputs": decoder.scope, "is_fitted": not audit.rule.formula}
    return data | {"decoder": formulas | by_class | scope}


def best_report_in_words(audit: Audit, belief: object) -> str:
    """Say what a model learns on one belief. That is written exactly, since the best report can jump as it moves."""

    def shown(chances: Iterable[str]) -> str:
        return f"({', '.join(chances)})" if audit.rule.is_categorical else list(chances)[1]

    truth = shown(map(exactly, learning.read_belief(belief, audit.rule)))
    try:
        row = audit.best_report(belief)
    except Undecided as remaining:
        return f"If the true chance is {truth}, this is undecided: {remaining}."
    output = shown(f"{chance:.4g}" if chance >= 1e-6 else "0" for chance in row.report)
    how = f"This is proved, to within {learning.SLIGHT:g}"
    if not row.is_proved:
        how = "This is measured in floats, so a report that is as good, or better, may lie just beside it or elsewhere"
    # A list's values say nothing of the gradient that training would follow.
    is_listed = audit.rule.reports and audit.rule.reports.form != RANGE
    what = "a best report is" if row.may_tie or is_listed else "a model learns"
    if audit.rule.formula and not row.is_proved and learning.has_a_step(audit.rule):
        what = "the best report found is"
    words = f"If the true chance is {truth}, {what} the probability {output}. {how}."
    return f"{words} {_TIES}" if row.may_tie else words


def best_report_json(audit: Audit, belief: object) -> dict[str, Any]:
    try:
        row = audit.best_report(belief)
    except Undecided:
        return {"best_report": None}
    report = list(row.report) if audit.rule.is_categorical else row.report[1]
    return {"best_report": report, "best_report_is_proved": row.is_proved, "best_report_may_tie": row.may_tie}


def calibration_charts(audit: Audit) -> "list[Chart]":
    """Return the calibration curve that the rule will produce, if it is improper."""
    from fractions import Fraction

    from ..charts import BLUE, GREY, Chart, legend

    if not (rows := audit.learning):
        return []
    if audit.rule.formula and not audit.rule.reports:  # Code is not run again for the sake of a smoother curve.
        beliefs = [leaning(Fraction(k, _CURVE_POINTS), audit.size) for k in range(1, _CURVE_POINTS)]
        rows = sorted([*rows, *learning.measured(audit.rule, beliefs)])[::-1]

    def draw(axes: "Axes") -> None:
        (diagonal,) = axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
        points = [row.report[-1] for row in rows], [row.belief[-1] for row in rows]
        (curve,) = axes.plot(*points, ".-", color=BLUE, markersize=5, linewidth=1, clip_on=False)
        legend(axes, [(diagonal, "calibrated"), (curve, "trained on this rule")])
        axes.set(xlabel="model's output", ylabel="true chance", xlim=(-0.02, 1.02), ylim=(0, 1))

    caption = f"How often the outcome happens, against a trained model's output{_scope(audit)}. It is measured."
    return [Chart("Calibration", caption, draw)]


def _scope(audit: Audit) -> str:
    return (
        f" of the last of {audit.size:,} outcomes, if the others are equally likely"
        if audit.rule.is_categorical
        else ""
    )
