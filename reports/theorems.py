"""Checked theorems as text or JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import fill

from ..proofs.theorems.theorem import PARTLY_CHECKED, PROVED, REFUTED, UNDECIDED, Outcome

WIDTH = 120
_LEGEND = (
    "RS is Roughgarden and Schrijvers (2017). Results without a source are derived here.",
    "What a machine proved is each goal, from its first line to its `then`. The English is a caption.",
)


def theorems_json(outcomes: Sequence[Outcome]) -> dict[str, object]:
    return {
        "theorems": [
            {
                "name": outcome.theorem.name,
                "status": outcome.status,
                "statement": outcome.theorem.statement,
                "goal": str(outcome.theorem.goal),
                "missing": outcome.failure or outcome.theorem.missing or None,
                "assumed": outcome.assumed,
                "rests_on": outcome.rests_on,
                "obligations": [{"label": step, "claim": step, "holds": True} for step in outcome.steps],
            }
            for outcome in outcomes
        ]
    }


def theorems_text(outcomes: Sequence[Outcome], obligations: bool = False) -> str:
    lines = list(_LEGEND)
    for outcome in outcomes:
        lines += ["", f"{outcome.status:9} {outcome.theorem.name}", *_details(outcome, obligations)]
    counts = Counter(outcome.status for outcome in outcomes)
    tally = ", ".join(f"{counts[status]} {status}" for status in (PROVED, PARTLY_CHECKED, REFUTED, UNDECIDED))
    return "\n".join([*lines, "", tally])


def _details(outcome: Outcome, obligations: bool) -> Iterator[str]:
    theorem = outcome.theorem
    if theorem.is_erratum:
        yield _indented(f"The false claim: {theorem.statement} The counterexample:")
    elif theorem.missing:
        yield _indented(f"Not proved whole: {theorem.statement}")
    else:
        yield _indented(theorem.statement)
    for line in str(theorem.goal).splitlines():
        yield _indented(line, 12, 20)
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
