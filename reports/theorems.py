"""Checked theorems as text or JSON."""

from collections import Counter
from collections.abc import Sequence
from textwrap import fill
from typing import Any

from ..proofs.theorems.logic import Outcome


def theorems_json(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "theorems": [
            {
                "name": outcome.theorem.name,
                "status": outcome.status,
                "assumed": outcome.assumed,
                "statement": outcome.theorem.statement,
                "rests_on": [each.name for each in outcome.theorem.rests_on],
                "obligations": [
                    {"label": step.label, "claim": str(step), "holds": step not in outcome.failures}
                    for step in outcome.theorem.steps
                ],
            }
            for outcome in outcomes
        ]
    }


def theorems_text(outcomes: Sequence[Outcome], obligations: bool = False) -> str:
    lines = ["RS is Roughgarden and Schrijvers (2017). Results without a source are derived here.", ""]
    for outcome in outcomes:
        theorem = outcome.theorem
        details = [theorem.statement]
        if theorem.rests_on:
            details.append(f"Rests on: {'; '.join(each.name for each in theorem.rests_on)}.")
        if assumed := [f"{step.assumes} ({step.label})" for step in theorem.steps if step.assumes]:
            details.append(f"Assumes: {'; '.join(assumed)}.")
        details += [f"- {step.label}: {step}" for step in theorem.steps if obligations or theorem.is_erratum]
        details += [f"Not met: {step.label}: {reason}" for step, reason in outcome.failures.items()]
        lines.append(f"{outcome.status:9} {theorem.name}")
        lines += [fill(detail, 120, initial_indent=" " * 10, subsequent_indent=" " * 12) for detail in details]
    counts = Counter(outcome.status for outcome in outcomes)
    return "\n".join([*lines, "", ", ".join(f"{counts[each]} {each}" for each in ("proved", "refuted", "undecided"))])
