"""What is best on each belief: the best report under an improper rule, and the link of a standard form."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...proofs.core import written
from ...proofs.core.certificate import Checker, Stored, read_rule
from ...proofs.core.facts import Facts
from ...proofs.core.kernel import UNIT, Span
from ...proofs.core.shape import Shape
from ...proofs.search.links import decision_at
from ...symbolic.parameters import variable
from ...symbolic.parser import parse
from ...symbolic.terms import P, Term, substitute
from ..words import in_words
from .arguments import SCHERVISH
from .document import BY_MACHINE, MOST_WRITTEN, Document, new_goals, proved_goals
from .formulas import between, math, simplest, when


def has_closed_response(facts: Facts) -> bool:
    """Whether `facts.responses` gives the report for each belief p, and not the belief for each report p."""
    return "response" in facts.kernel.evidence


def write_response(document: Document, facts: Facts) -> None:
    kernel = facts.kernel
    with new_goals(kernel) as goals:
        shape = facts.responses
    cited = document.cite(kernel, goals)
    if has_closed_response(facts):
        sentences = [
            r"Let $@\rho(p)$ be this report, on the belief $p$.",
            *_values(facts, shape, r"@\rho", lambda report, _: report),
            r"The loss $\ell_r(@\rho(p))$ meets Schervish's conditions, and each report that $@\rho$ leaves out does "
            f"no better than those at the ends of its gap {cited}.",
            rf"So no report beats $@\rho$ {document.on_paper(SCHERVISH)}.",
        ]
    else:
        sentences = [
            rf"Let $@\beta(p) = \ell_0'/(\ell_0' - \ell_1') = {simplest(kernel, shape.pieces[0].belief)}$.",
            rf"The losses are continuous, $\ell_0' - \ell_1' > 0$, and $@\beta$ rises {cited}.",
            r"On the belief $@b$, the expected loss has the slope $(\ell_0' - \ell_1')\,(@\beta(p) - @b)$.",
            r"Let $@\rho$ be the inverse of $@\beta$, or 0 or 1 for a belief below or above its range.",
            r"Then $@\rho(@b)$ is the best report (on paper).",
        ]
    document.say(*sentences, label="The best report.")


def write_link(document: Document, checker: Checker, claim: dict[str, Any]) -> None:
    """Write a standard form's link, which is the best report once the decisions are laid out along (0, 1)."""
    layout = written.layout(claim["lower"], claim["upper"], Stored({}), "layout" in claim)
    ranges = [each for each in read_rule(claim["rule"]).parameters if each.is_range]
    for facts in checker.cases("standard_form_of"):
        label = f"The link, for ${when(facts.case)}$." if ranges else "The link."
        cited = document.cite(facts.kernel, proved_goals(facts.kernel))
        if "inverse_link" in claim:
            document.say(*_by_inverse_link(facts, claim["inverse_link"], cited), label=label)
        else:
            document.say(*_by_best_decision(facts, layout, cited), label=label)


def _by_best_decision(facts: Facts, layout: Term, cited: str) -> list[str]:
    return [
        r"Let $@\psi(p)$ be this decision, on the belief $p$.",
        *_values(facts, facts.standard_form(), r"@\psi", partial(decision_at, facts.kernel, layout)),
        rf"Then $@\phi_r(@\psi(p)) = \ell_r(p)$, as a limit where the decision is infinite ({BY_MACHINE}).",
        rf"If $@\psi$ skips a range of decisions, none in that range does better than both of its ends {cited}.",
        r"Since $\ell$ is proper, no decision beats $@\psi(p)$ on the belief $p$ (on paper).",
    ]


def _by_inverse_link(facts: Facts, inverse_link: str, cited: str) -> list[str]:
    decision = variable("z", facts.case)
    z, inverse = math(decision), math(substitute(parse(inverse_link), facts.values | {P: decision}))
    return [
        rf"Let $@\beta({z}) = {inverse}$.",
        rf"On the belief $@b$, the expected loss has the slope $(@\phi_0' - @\phi_1')\,(@\beta({z}) - @b)$.",
        rf"Its first factor has the sign of $@\beta'$, and $@\beta$ takes every value between 0 and 1 {cited}.",
        rf"So the best decision on the belief $p$ is a ${z}$ with $@\beta({z}) = p$, or a limit of those (on paper).",
        rf"The formula $\ell$ is continuous, and each $\ell_r(p)$ with $0 < p < 1$ is $@\phi_r({z})$ for such a ${z}$",
        f"({BY_MACHINE}).",
    ]


def _values(facts: Facts, shape: Shape, name: str, value: Callable[[Term, Span], Term]) -> Iterator[str]:
    """Give `value` of the best report, on each piece and at each cut."""
    kernel = facts.kernel
    for span, row in list(zip(shape.spans, shape.pieces, strict=True))[:MOST_WRITTEN]:
        yield f"For ${between(span)}$, ${name}(p) = {simplest(kernel, value(row.report, span), span)}$."
    points = [
        f"${name}({simplest(kernel, row.belief)}) = {simplest(kernel, value(row.report, UNIT))}$"
        for row in shape.points[: MOST_WRITTEN + 1]
    ]
    yield f"At the ends, {in_words(points)}."
    if len(shape.pieces) > MOST_WRITTEN:
        yield f"The certificate gives the rest of the {len(shape.pieces)} pieces."
