"""The proof for a rule over K outcomes. `docs/categories.md` has the same arguments."""

from contextlib import nullcontext
from typing import Any

from ...proofs.categories.core.certificate import cases_of, member_of, workshop_for
from ...proofs.categories.core.parts import CHANCE, POWER_SUM, Proved, split
from ...proofs.categories.core.proof import mixability, prove_part
from ...proofs.categories.core.simplex import Point, Simplex
from ...proofs.categories.core.slopes import OTHER, kernel_for_slopes
from ...proofs.core.certificate import read_rational
from ...proofs.core.facts import case_label
from ...symbolic.categories import at, folded
from ...symbolic.rule import Rule
from ...symbolic.terms import ZERO, number, substitute, symbol
from .constants import Derivation
from .document import Document, bracketed, math, simplest, when
from .verdicts import MOST_WRITTEN, by_how_much, proved_goals, write_properness

_BOUNDARY = (
    "The loss is continuous on the closed simplex, apart from any logarithm "
    "that tends to infinity, so this extends to every face."
)


def write_categories(document: Document, rule: Rule, data: dict[str, Any]) -> None:
    workshop = workshop_for(data)
    claims, label = data["claims"], "Proof."
    proved = [] if "witness" in claims else [Simplex(rule, case, workshop) for case in cases_of(rule)]
    parts = {}
    for simplex in proved:
        is_split, plan = len(proved) > 1, data["plans"][case_label(simplex.case)]
        heading = f"{label} Case ${when(simplex.case)}$.".strip()
        with simplex.working(), document.case(heading) if is_split else nullcontext():
            parts[simplex] = _write_parts(document, simplex, plan, "" if is_split else label)
        label = ""
    for name in (name for name in ("witness", "tie") if name in claims):
        _write_pair(document, member_of(rule, workshop, claims[name]), claims[name], name, label)
    if "mixability" in claims:
        document.heading("Mixability")
        for simplex in proved:
            with simplex.working():
                _write_mixability(
                    document, simplex, parts[simplex], data["mixability"][case_label(simplex.case)], len(proved) > 1
                )


def _write_parts(document: Document, simplex: Simplex, plan: list[Any], label: str) -> list[Proved]:
    found = []
    for count, evidence in enumerate(plan, 1):
        if len(plan) > 1:
            part = folded("add", [split(simplex.loss)[place] for place in evidence["summands"]])
            document.say(f"Take the summands ${math(part)}$.", label=f"{label * (count == 1)} Part {count}.".strip())
        simplex.workshop.used.clear()
        found.append(prove_part(simplex, evidence))
        _WRITERS[evidence["by"]](document, simplex, evidence, found[-1], label if len(plan) == 1 else "")
    if len(plan) > 1:
        document.say("Each part is proper and bounded below, so their sum is proper. One strict part makes it strict.")
    return found


def _as_sum(simplex: Simplex, evidence: Any) -> str:
    chance, hit = ("P", "R") if evidence.get("vector") == "P" else ("p", "r")
    words = f"The loss is a sum over $i$ of binary losses in ${chance}_i$ and ${hit}_i$."
    if (shift := simplex.kernel.constant(evidence["shift"])) is not ZERO:
        words += rf" Since $\sum_i p_i = 1$, we may first add ${math(shift * at('p', symbol('i')))}$ to each."
    return f"{words} Below, $p$ is one ${chance}_i$."


def _write_binary(document: Document, simplex: Simplex, evidence: Any, part: Proved, label: str) -> None:
    document.say("With two outcomes it is a binary rule. Below, $p$ is $p_2$, and $r$ is $r_2$.", label=label)
    with (facts := simplex.workshop.used[0]).working():
        write_properness(document, facts, "")


def _write_sum(document: Document, simplex: Simplex, evidence: Any, part: Proved, label: str) -> None:
    document.say(_as_sum(simplex, evidence), label=label)
    summands = list(dict.fromkeys(simplex.workshop.used))
    for facts in summands[:MOST_WRITTEN]:
        with facts.working():
            write_properness(document, facts, "")
    document.say(
        "The other summands were checked in the same way." if len(summands) > MOST_WRITTEN else "",
        "A sum of proper losses is proper.",
        "The strictly proper ones fix the whole report." if part.is_strict else "",
    )


def _write_merged(document: Document, simplex: Simplex, evidence: Any, part: Proved, label: str) -> None:
    w = document.letter("w")
    with (facts := simplex.workshop.used[0]).working():
        weight = simplest(facts.kernel, facts.shape.pieces[0].weight)
        cited = document.cite(facts.kernel, proved_goals(facts.kernel), " (checked by machine)")
    document.say(
        _as_sum(simplex, evidence),
        f"Honesty is stationary for each, with the weight ${w}(p) = {weight}$.",
        rf"Here $p\,{w}(p)$ never rises, and ${w}(p) + {w}(1-p) \ge 0${cited}.",
        r"Along $\delta$ with $\sum_i \delta_i = 0$, the second derivative of the expected loss is",
        rf"$\sum_i {w}(p_i)\,\delta_i^2$. Only a $p_1 > 1/2$ can have a negative weight.",
        rf"By the Cauchy-Schwarz inequality the other terms add at least ${w}(1-p_1)\,\delta_1^2$.",
        "So it is strictly proper." if part.is_strict else "So it is proper.",
        label=label,
    )


def _write_slopes(document: Document, simplex: Simplex, evidence: Any, part: Proved, label: str) -> None:
    names = {CHANCE: at("p", symbol("i")), OTHER: at("p", symbol("j")), POWER_SUM: symbol("Sigma")}
    cited = " (checked by machine, with z3 or enclosures)" if proved_goals(kernel_for_slopes(simplex)) else ""
    document.say(
        r"The loss depends only on $p_y$ and on one sum of powers, $\Sigma$.",
        r"Extend it to all $x > 0$ by $\ell(x/\sum_j x_j)$. On the simplex, for $i \ne j$,",
        label=label,
    )
    document.display(rf"\partial \ell_i/\partial x_j = {math(substitute(part.slope or ZERO, names))}.")
    document.say(
        f"That is symmetric in $i$ and $j$, and {'positive' if part.is_strict else 'never negative'}{cited}.",
        r"So honesty is stationary, and along $\delta$ the expected loss has the second derivative",
        r"$\sum_{i<j} (\partial \ell_i/\partial x_j)\,p_i\,p_j\,(\delta_i/p_i - \delta_j/p_j)^2 \ge 0$.",
        _BOUNDARY,
    )


def _write_hessian(document: Document, simplex: Simplex, evidence: Any, part: Proved, label: str) -> None:
    definite = "definite inside every face" if part.is_strict else "semidefinite"
    subject = "the second derivative of the expected loss at an honest report"
    claim = f"With {simplex.size} outcomes, {subject} is positive {definite}."
    lemma = document.lemma(claim, "by exact elimination, with the signs checked by z3 or by enclosures")
    document.say(
        r"Inside the simplex $\sum_y p_y\,\nabla \ell_y(p) = 0$, so honesty is stationary.",
        f"By Lemma {lemma}, the expected loss then never falls along a line away from the belief.",
        _BOUNDARY,
        label=label,
    )


def _write_query(document: Document, simplex: Simplex, evidence: Any, part: Proved, label: str) -> None:
    result = "no other report does as well as honesty" if part.is_strict else "no report beats honesty"
    claim = f"With {simplex.size} outcomes, on the closed simplex, {result} under those summands."
    document.say(
        "The loss is polynomial in pieces, so the definition is a sentence of real arithmetic",
        f"(Lemma {document.lemma(claim, 'decided by z3')}).",
        label=label,
    )


_WRITERS = {
    "binary": _write_binary,
    "sum": _write_sum,
    "merged": _write_merged,
    "slopes": _write_slopes,
    "hessian": _write_hessian,
    "z3": _write_query,
    "z3, strictly": _write_query,
}


def _write_pair(document: Document, simplex: Simplex, claim: Any, name: str, label: str) -> None:
    belief, report = (tuple(map(read_rational, claim[key])) for key in ("belief", "report"))
    with simplex.working():
        document.say(
            f"Let ${when(simplex.case)}$, and let the forecaster believe ${_point(belief)}$.",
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
        risks = simplex.risk(belief, report), simplex.risk(belief, belief)
        document.say(
            by_how_much(document, simplex.kernel, *risks)
            if name == "witness"
            else "These are equal, so it is not strictly proper."
        )


def _write_mixability(document: Document, simplex: Simplex, parts: list[Proved], evidence: Any, is_case: bool) -> None:
    simplex.workshop.used.clear()
    bounds, edge = mixability(simplex, parts, evidence), simplex.workshop.used[0]
    ends = (
        "the first outcome and the last" if evidence["edge"] is None else "outcomes {} and {}".format(*evidence["edge"])
    )
    with edge.working():
        derivation = Derivation(document, edge, is_fresh=True)
        weight = (
            f"Its weight is ${document.letter('w')}(p) = {simplest(edge.kernel, edge.shape.pieces[0].weight)}$."
            * (len(edge.shape.pieces) == 1)
        )
        document.say(
            f"On the edge between {ends} the rule is a binary one, whose constant bounds $\\kappa^*$ above.",
            weight,
            *derivation.sentences("mixability"),
            label=f"Case ${when(simplex.case)}$." * is_case,
        )
    if bounds.upper is ZERO:
        document.say(r"So $\kappa^* = 0$.")
        return
    value = simplest(simplex.kernel, bounds.lower)
    if evidence["lower"] == "parts":
        method = r"$1/\kappa^*$ is at most the sum of the parts' values, each bounded by its binary rules"
    else:
        method = r"$-\log p_y - \kappa\,\ell_y(p)$ is proper inside the simplex, for that $\kappa$"
    lemma = document.lemma(rf"$\kappa^* \ge {value}$, since {method}.", "checked by machine")
    document.say(
        rf"Below, $\kappa^* \ge {value}$ (Lemma {lemma}).",
        rf"So $\kappa^* = {value}$." * (bounds.lower is bounds.upper),
    )


def _point(point: Point) -> str:
    return f"({', '.join(math(number(x)) for x in point)})"
