"""The proof for a rule over K outcomes: each part by its own method, and then any lie or tie."""

from collections import defaultdict
from typing import Any

from ...proofs.categories.core.certificate import cases_of, member_of
from ...proofs.categories.core.convexity import OVER_THE_SIMPLEX
from ...proofs.categories.core.parts import CHANCE, POWER_SUM, Proved, as_function_of_power_sum, split
from ...proofs.categories.core.proof import prove_part
from ...proofs.categories.core.simplex import Point, Simplex
from ...proofs.categories.core.slopes import OTHER
from ...proofs.core.certificate import read_rational, workshop_for
from ...proofs.core.constants import DECLARATIONS
from ...proofs.core.facts import Facts, case_label
from ...proofs.core.shape import PROPER, STRICTLY_PROPER
from ...symbolic.categories import at, folded
from ...symbolic.rule import Rule
from ...symbolic.terms import ONE, ZERO, Term, number, symbol
from ..words import in_words
from .arguments import MERGING, SEGMENTS, SLOPES
from .convexity import write_convexity
from .document import BY_MACHINE, MOST_WRITTEN, Document, proved_goals
from .formulas import bracketed, math, simplest, when
from .lies import by_how_much
from .mixability import write_mixability
from .properness import afresh, write_properness


def write_categorical(document: Document, rule: Rule, data: dict[str, Any], chosen: list[str]) -> None:
    workshop, claims = workshop_for(data), data["claims"]
    if "witness" in claims:
        _write_pair(document, member_of(rule, workshop, claims["witness"]), claims["witness"], "Proof.")
        return
    cases, parts, opening = list(cases_of(rule)), {}, "Proof."
    for case in cases:
        label = f"{opening} Case ${when(case)}$.".strip() if len(cases) > 1 else opening
        with (simplex := Simplex(rule, case, workshop)).working(), document.case(label):
            parts[simplex] = _write_parts(document, simplex, data["plans"][case_label(case)])
        opening = ""
    if "tie" in claims:
        _write_pair(document, member_of(rule, workshop, claims["tie"]), claims["tie"], "A tie.")
    if "mixability" in claims and "mixability" in chosen:
        write_mixability(document, parts, data)
    for name in chosen:
        if name in claims and name in OVER_THE_SIMPLEX:
            write_convexity(document, DECLARATIONS[name], parts, data["plans"])


def _write_parts(document: Document, simplex: Simplex, plan: list[Any]) -> list[Proved]:
    found = []
    if len(plan) > 1:
        document.say(rf"The loss is a sum of {len(plan)} parts. Within each, $\ell$ stands for that part alone.")
    for count, evidence in enumerate(plan, 1):
        if len(plan) > 1:
            document.say(f"This is ${math(_part(simplex, evidence))}$.", label=f"Part {count}.")
        found.append(prove_part(simplex, evidence))
        _WRITERS[evidence["by"]](document, simplex, evidence, found[-1])
    if len(plan) > 1:
        strict = next((count for count, part in enumerate(found, 1) if part.is_strict), None)
        document.say(
            "Each part is proper, bounded below, and finite inside the simplex. So their sum is proper (on paper).",
            f"Part {strict} is strictly proper, and so the sum is too." if strict else "",
        )
    return found


def _part(simplex: Simplex, evidence: Any) -> Term:
    return folded("add", [split(simplex.loss)[place] for place in evidence["summands"]])


def _verdict(part: Proved) -> str:
    return STRICTLY_PROPER if part.is_strict else PROPER


def _write_binary(document: Document, simplex: Simplex, evidence: Any, part: Proved) -> None:
    document.say(
        "With two outcomes it is a binary rule.",
        r"Let $p$ stand for $p_2$, and let $@h_0(p)$ and $@h_1(p)$ be the losses under the outcomes 1 and 2.",
    )
    with (facts := afresh(part.binaries[0])).working():
        write_properness(document, facts, loss="@h")


def _as_sum(simplex: Simplex, evidence: Any) -> str:
    """Say how the loss is a sum of binary losses, and name a summand's two values."""
    chance, hit = ("P", "R") if evidence.get("vector") == "P" else ("p", "r")
    sentences = [f"The loss is a sum over $i$ of binary losses, each in ${chance}_i$ and ${hit}_i$ alone."]
    if chance == "P":
        sentences.append("Since $P_K = R_K = 1$, only those with $i < K$ matter.")
    if (shift := simplex.kernel.constant(evidence["shift"])) is not ZERO:
        added = math(shift * at("p", symbol("i")))
        sentences.append(rf"Add ${added}$ to each. Since $\sum_i p_i = 1$, that only adds a constant to the loss.")
    sentences.append(
        f"Let $@h_0(p)$ and $@h_1(p)$ be a summand's values at ${chance}_i = p$, when ${hit}_i$ is 0 and when it is 1."
    )
    return " ".join(sentences)


def _write_sum(document: Document, simplex: Simplex, evidence: Any, part: Proved) -> None:
    document.say(_as_sum(simplex, evidence))
    places = defaultdict[Facts, list[str]](list)  # the values of i at which each different summand occurs
    for i, summand in enumerate(part.binaries, 1):
        places[summand].append(str(i))
    for summand, indices in list(places.items())[:MOST_WRITTEN]:
        label = f"For $i$ = {in_words(indices)}." if len(places) > 1 else ""
        with (facts := afresh(summand)).working():
            write_properness(document, facts, label, "@h")
    sentences = []
    if len(places) > MOST_WRITTEN:
        loose = [i for summand, indices in places.items() if summand.prove() != STRICTLY_PROPER for i in indices]
        strictly = f"strictly so but for {in_words(loose)}" if loose else "strictly so"
        sentences.append(f"All the summands are proper, and {strictly} ({BY_MACHINE}).")
    sentences.append(f"Each summand is bounded below ({BY_MACHINE}), so their sum is proper (on paper).")
    if part.is_strict:
        chance = evidence["vector"]
        known = "That" if chance == "P" else r"Since $\sum_i p_i = 1$, that"
        sentences.append(
            f"A report that ties must have the belief's ${chance}_i$ wherever the summand is strictly proper. "
            f"{known} fixes the whole report. So the sum is strictly proper."
        )
    document.say(*sentences)


def _write_merged(document: Document, simplex: Simplex, evidence: Any, part: Proved) -> None:
    document.say(_as_sum(simplex, evidence), "Let $@w = @h_0' - @h_1'$ be the weight. For $0 < p < 1$,")
    with (facts := part.binaries[0]).working():
        kernel, row = facts.kernel, facts.shape.pieces[0]
        losses = [f"@h_{r}(p) = {simplest(kernel, row.losses[r])}" for r in (0, 1)]
        document.display(*losses, f"@w(p) = {simplest(kernel, row.weight)}.")
        cited = document.cite(kernel, proved_goals(kernel))
    strictly = f"Further, $@w > 0$ below $1/2$, and $@w(p) + @w(1-p)$ is positive somewhere ({BY_MACHINE})."
    document.say(
        r"The two losses are analytic there, continuous on $[0, 1]$ and bounded below, with "
        r"$(1-p)\,@h_0' + p\,@h_1' = 0$.",
        rf"Also $p\,@w(p)$ never rises, and $@w(p) + @w(1-p) \ge 0$ {cited}.",
        strictly if part.is_strict else "",
        f"So the sum is {_verdict(part)} {document.on_paper(MERGING)}.",
    )


def _write_slopes(document: Document, simplex: Simplex, evidence: Any, part: Proved) -> None:
    exponent, _ = as_function_of_power_sum(_part(simplex, evidence)) or (ONE, ONE)
    slope = math(part.slope or ZERO)
    for name, letter in (CHANCE, "p_i"), (OTHER, "p_{@j}"), (POWER_SUM, "@S"):
        slope = slope.replace(math(name), letter)
    document.say(
        rf"Let $@S = \sum_i p_i^{{{math(exponent)}}}$.",
        f"The loss depends only on $p_y$ and $@S$, and is continuous on the closed simplex ({BY_MACHINE}).",
        r"Let $@M_{i@j}$ be the derivative of $\ell_i(@x/\sum_{@j} @x_{@j})$ in $@x_{@j}$, at $@x = p$.",
        r"For $i \ne @j$,",
    )
    document.display(f"@M_{{i@j}} = {slope}.")
    document.say(
        f"That is symmetric in $i$ and $@j$, and {'positive' if part.is_strict else 'never negative'} "
        f"when $p_i$ and $p_{{@j}}$ lie strictly between 0 and 1 ({BY_MACHINE}).",
        f"So the loss is {_verdict(part)} {document.on_paper(SLOPES)}.",
    )


def _write_hessian(document: Document, simplex: Simplex, evidence: Any, part: Proved) -> None:
    if part.is_strict:
        signs = (
            "is positive definite inside the simplex. Either it is constant, or it is also positive definite inside "
            "each smaller face of three or more outcomes, and positive at some point of each edge"
        )
        isolated = "On an edge it is analytic, so any zeros there are isolated."
    else:
        signs, isolated = "is positive semidefinite inside the simplex", ""
    document.say(
        "The loss is analytic inside the simplex, and honesty is stationary there.",
        f"It is continuous on the closed simplex, where a logarithm may make it infinite ({BY_MACHINE}).",
        f"The second derivative of the expected loss at an honest report {signs} ({BY_MACHINE}, by exact elimination).",
        isolated,
        f"So the loss is {_verdict(part)} {document.on_paper(SEGMENTS)}.",
    )


def _write_query(document: Document, simplex: Simplex, evidence: Any, part: Proved) -> None:
    result = "every other report expects to lose more" if part.is_strict else "no report expects to lose less"
    document.say(
        "The loss is polynomial in pieces, so the definition is a sentence of real arithmetic.",
        f"On every belief in the closed simplex, {result} than honesty ({BY_MACHINE}, and decided by z3).",
        f"So the loss is {_verdict(part)}.",
    )


# The writer for each method by which a plan may prove a part.
_WRITERS = {
    "binary": _write_binary,
    "sum": _write_sum,
    "merged": _write_merged,
    "slopes": _write_slopes,
    "hessian": _write_hessian,
    "z3": _write_query,
    "z3, strictly": _write_query,
}


def _write_pair(document: Document, simplex: Simplex, claim: Any, label: str) -> None:
    """Write out a lie that pays, or another report that ties with honesty."""
    belief, report = (tuple(map(read_rational, claim[key])) for key in ("belief", "report"))
    with simplex.working():
        document.say(
            f"Take ${when(simplex.case)}$, and suppose that she believes ${_point(belief)}$.",
            f"Reporting that, and reporting ${_point(report)}$, she expects to lose",
            label=label,
        )
        for point in belief, report:
            parts = [
                rf"{math(number(chance))} \cdot {bracketed(simplest(simplex.kernel, simplex.loss_at(y, point)))}"
                for y, chance in enumerate(belief, 1)
                if chance
            ]
            document.display(f"{' + '.join(parts)} = {simplest(simplex.kernel, simplex.risk(belief, point))}")
        if simplex.advantage(belief, report):
            document.say(by_how_much(simplex.kernel, simplex.risk(belief, report), simplex.risk(belief, belief)))
        else:
            document.say(f"These are equal ({BY_MACHINE}), so there the rule is not strictly proper.")


def _point(point: Point) -> str:
    return f"({', '.join(math(number(x)) for x in point)})"
