"""Checked theorems as text or JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import fill

from ..proofs.theorems.theorem import (
    ERROR,
    NOTED,
    PARTLY_CHECKED,
    PROVED,
    REFUTED,
    REMARK,
    RESULT,
    SLIP,
    UNDECIDED,
    WORDING,
    Verification,
)

WIDTH = 120
_LEGEND = (
    "RS is Roughgarden and Schrijvers (2017). A result without a source is standard, or is derived here.",
    "What a machine proved is each goal, from its first line to its `then`. The English is a caption,",
    "which holds under the premises of that goal, such as a limit on η.",
    "Those premises are proved to hold at its example, so they do not contradict each other.",
)
_HEADINGS = {
    RESULT: "Results",
    REMARK: "Our own remarks, on what RS do not claim",
    ERROR: "Errata in RS: substantive errors",
    SLIP: "Errata in RS: slips of the pen",
    WORDING: "Errata in RS: matters of wording",
}
_STATUSES = PROVED, PARTLY_CHECKED, REFUTED, NOTED, UNDECIDED


def theorems_json(outcomes: Sequence[Verification]) -> dict[str, object]:
    return {"theorems": [_entry(outcome) for outcome in outcomes]}


def _entry(outcome: Verification) -> dict[str, object]:
    theorem = outcome.theorem
    return {
        "name": theorem.name,
        "status": outcome.status,
        "kind": theorem.kind,
        "place": theorem.passage.place if theorem.passage else None,
        "quotation": theorem.passage.quotation if theorem.passage else None,
        "statement": theorem.statement,
        "goal": str(theorem.goal),
        "example": None if outcome.failure else dict(theorem.example.values),
        "missing": outcome.failure or theorem.missing or None,
        "assumed": outcome.assumed,
        "rests_on": outcome.rests_on,
        "obligations": [{"label": step, "claim": step, "holds": True} for step in outcome.steps],
    }


def theorems_text(outcomes: Sequence[Verification], obligations: bool = False) -> str:
    lines = list(_LEGEND)
    for kind, section in groupby(outcomes, key=lambda outcome: outcome.theorem.kind):
        lines += ["", _HEADINGS[kind], "=" * len(_HEADINGS[kind])]
        for outcome in section:
            lines += ["", f"{outcome.status:9} {outcome.theorem.name}", *_details(outcome, obligations)]
    counts = Counter(outcome.status for outcome in outcomes)
    tally = ", ".join(f"{counts[status]} {status}" for status in _STATUSES)
    return "\n".join([*lines, "", tally])


def _details(outcome: Verification, obligations: bool) -> Iterator[str]:
    theorem = outcome.theorem
    if theorem.passage:
        yield _indented(f'RS, {theorem.passage.place}: "{theorem.passage.quotation}".')
    if theorem.kind == REMARK:
        yield _indented(f"Our remark: {theorem.statement}")
    elif theorem.missing:
        yield _indented(f"Not proved whole: {theorem.statement}")
    else:
        yield _indented(theorem.statement)
    for line in str(theorem.goal).splitlines():
        yield _indented(line, 12, 20)
    if theorem.example.values and not outcome.failure:
        values = "; ".join(f"{name} = {value}" for name, value in theorem.example.values.items())
        yield _indented(f"Example: {values}.")
    if theorem.missing:
        yield _indented(f"Missing: {theorem.missing}.")
    if outcome.failure:
        yield _indented(f"Not proved: {outcome.failure}.")
    if outcome.rests_on:
        yield _indented(f"Rests on: {'; '.join(outcome.rests_on)}.")
    if outcome.assumed:
        yield _indented(f"Assumes: {'; '.join(outcome.assumed)}.")
    if obligations:
        yield from (_indented(f"- {step}") for step in outcome.steps)


def _indented(text: str, first: int = 10, later: int = 12) -> str:
    return fill(text, WIDTH, initial_indent=" " * first, subsequent_indent=" " * later, break_on_hyphens=False)
