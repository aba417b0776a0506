"""The mixability of a rule over K outcomes: an edge bounds it above, and its parts or its curvature below."""

from collections.abc import Iterator
from typing import Any

from ...proofs.categories.core.parts import Proved
from ...proofs.categories.core.proof import edge_loss, mixability
from ...proofs.categories.core.simplex import Simplex
from ...proofs.core.constants import BINARY_MIXABILITY, MEANING_OF_MIXABILITY, MIXABILITY, Declaration
from ...proofs.core.facts import Facts, case_label
from ...symbolic.terms import INFINITY, ZERO
from .arguments import CURVATURE, WORST_EDGE_OF_A_NORM, WORST_EDGE_OF_A_SUM
from .derivations import Narrator
from .document import BY_MACHINE, Document
from .formulas import equals, simplest, when
from .properness import afresh


def write_mixability(document: Document, parts: dict[Simplex, list[Proved]], data: dict[str, Any]) -> None:
    """Write the section on mixability. `parts` holds the proved parts of the rule, for each case of its parameters."""
    document.heading("Mixability")
    document.say(
        MEANING_OF_MIXABILITY,
        "On an edge of the simplex the rule is a binary one, whose constant is at least the whole rule's (on paper).",
        "Let $@w$ be the weight of a binary rule: the derivative of its loss under 0, less that of its loss under 1.",
        f"On paper, {BINARY_MIXABILITY}",
    )
    for simplex, proved in parts.items():
        with simplex.working(), document.case(f"Case ${when(simplex.case)}$." if len(parts) > 1 else ""):
            _write_case(document, simplex, proved, data["mixability"][case_label(simplex.case)])


def _write_case(document: Document, simplex: Simplex, parts: list[Proved], evidence: Any) -> None:
    bounds, kernel = mixability(simplex, parts, evidence), simplex.kernel
    with simplex.workshop.binary(edge_loss(simplex, parts, evidence["edge"]), simplex.ranges) as edge:
        document.say(*on_an_edge(document, MIXABILITY, edge, evidence["edge"]))
    if bounds.upper is ZERO:
        document.say(r"So $@\kappa^* = 0$.")
        return
    if bounds.lower is ZERO:
        below = []
    elif evidence["lower"] == "parts":
        below = list(_from_parts(document, simplex, parts))
    else:
        below = [
            f"The loss is smooth inside the simplex, and has no jump at its boundary ({BY_MACHINE}).",
            rf"With $@\kappa = {simplest(kernel, bounds.lower)}$, the loss $-\log p_y - @\kappa\,\ell_y(p)$ has a "
            f"positive semidefinite second derivative at each honest report inside the simplex ({BY_MACHINE}).",
            rf"So the rule is $@\kappa$-mixable {document.on_paper(CURVATURE)}.",
        ]
    document.say(
        rf"So $@\kappa^* \le {simplest(kernel, bounds.upper)}$.",
        *below,
        rf"So $@\kappa^* {equals(kernel, bounds)}$.",
    )


def on_an_edge(document: Document, constant: Declaration, edge: Facts, ends: list[int] | None = None) -> Iterator[str]:
    """Derive the constant of one edge, which bounds the rule's from above."""
    between = f"the outcomes {ends[0]} and {ends[1]}" if ends else "the first outcome and the last"
    yield f"Take the edge between {between}, and let $p$ be the probability of the latter."
    with (facts := afresh(edge)).working():
        narrator = Narrator(document, facts)
        if len(facts.shape.pieces) == 1:
            yield f"There $@w(p) = {simplest(facts.kernel, facts.shape.pieces[0].weight)}$."
        yield from narrator.sentences(constant)


def _from_parts(document: Document, simplex: Simplex, parts: list[Proved]) -> Iterator[str]:
    """Bound the rule's mixability from below, by adding up its parts' curvatures."""
    for count, part in enumerate(parts, 1):
        subject = f"Part {count}" if len(parts) > 1 else "The rule"
        curvature = part.curvature() if part.curvature else INFINITY
        yield _bound_on(document, subject, part, simplest(simplex.kernel, curvature))
    if len(parts) > 1:
        yield rf"The rule's $1/@\kappa^*$ is at most the sum of those {document.on_paper(CURVATURE)}."


def _bound_on(document: Document, subject: str, part: Proved, value: str) -> str:
    """Say why one part has 1/κ* ≤ value."""
    by_edge = rf"and so has $1/@\kappa^* \le {value}$ ({BY_MACHINE})."
    if part.slope is not None:
        return (
            f"{subject} has the cross slopes of a norm ({BY_MACHINE}). "
            f"It is then as mixable as its edges {document.on_paper(WORST_EDGE_OF_A_NORM)}, {by_edge}"
        )
    if part.each is not None:
        return (
            rf"{subject} has summands that are all alike, and for each, $p\,@w(p)$ never falls ({BY_MACHINE}). "
            f"It is then as mixable as its edges {document.on_paper(WORST_EDGE_OF_A_SUM)}, {by_edge}"
        )
    return (
        rf"{subject} is made of binary rules whose values of $\sup p(1-p)\,@w(p)$ add up to at most ${value}$ "
        rf"({BY_MACHINE}). That bounds its $1/@\kappa^*$ {document.on_paper(CURVATURE)}."
    )
