"""Check the certificate of a rule over K outcomes: derive each claim again, using only the evidence supplied."""

from collections.abc import Iterator
from typing import Any

from flint import fmpq

from ....symbolic.categories import shown
from ....symbolic.parameters import Parameter
from ....symbolic.parser import parse
from ....symbolic.rule import Rule
from ...core.certificate import (
    Checked,
    all_of,
    check_number,
    read_member,
    read_rational,
    read_rule,
    require_examples,
    stated,
    workshop_for,
)
from ...core.constants import DECLARATIONS
from ...core.facts import Case, case_label, cases
from ...core.fields import FORMULA, INDEX, NUMBER, RULE, Each, Rejected, require_form
from ...core.shape import IMPROPER, PROPER, STRICTLY_PROPER, UNDECIDED
from ...core.workshop import Workshop
from .convexity import OVER_THE_SIMPLEX
from .gain import largest_gain
from .proof import mixability, prove
from .simplex import EVERY_SIZE, Point, Simplex

FORMAT, VERSION = "propriety-categories-certificate", 2
SOURCE = "van Erven, Reid and Williamson, 2012"  # of the mixability constant
_PLACES, _POINT = Each(list, INDEX), Each(list, FORMULA)
_PAIR = {"belief": _POINT, "report": _POINT, "parameters?": Each(dict, FORMULA)}
_PART = (
    {"by": {"sum"}, "summands": _PLACES, "vector": {"p", "P"}, "shift": FORMULA},
    {"by": {"merged"}, "summands": _PLACES, "shift": FORMULA},
    {"by": {"binary", "slopes", "hessian", "z3", "z3, strictly"}, "summands": _PLACES},
)
_FORM = {
    "format": str,
    "version": INDEX,
    "rule": RULE,
    "claims": {
        "properness": {STRICTLY_PROPER, PROPER, IMPROPER, UNDECIDED},
        "witness?": _PAIR,
        "tie?": _PAIR,
        "mixability?": NUMBER,
        "exp_concavity?": NUMBER,
        "strong_properness?": NUMBER,
        "largest_gain?": NUMBER,
    },
    "plans": Each(dict, Each(list, _PART)),
    "mixability": Each(dict, {"edge": ([INDEX, INDEX], None), "lower": str}),
    "gain?": {
        "lie": {"belief": _POINT, "report": _POINT},
        "sum": ({"vector": {"p", "P"}, "shift": FORMULA, "lies": Each(list, ([FORMULA, FORMULA], None))}, None),
    },
    "evidence": Each(dict, Each(dict, object)),
}


def cases_of(rule: Rule) -> Iterator[Case]:
    """Return cases that together cover every member of a family, at every K that the rule is claimed for."""
    sizes = [Parameter.fixed("K", fmpq(rule.outcomes))] if rule.outcomes else EVERY_SIZE.split(())
    at_zero = {each.name: [fmpq(0)] for each in rule.parameters}  # A part's sign may decide how it is proved.
    return ((*case, size) for case in cases(rule, at_zero) for size in sizes)


def check_categories(data: dict[str, Any]) -> tuple[Checked, dict[str, dict[str, object]]]:
    """Derive the certificate's claims. Return what they establish, and the evidence that this needed.

    A proper rule has a plan for each case. It is strictly proper if each has a strict part, and merely proper on a tie.
    """
    require_form(data, _FORM, "the certificate")
    rule, claims = read_rule(data["rule"]), data["claims"]
    if not rule.is_categorical:
        raise Rejected("the rule is not over K outcomes")
    workshop = workshop_for(data)
    verdict, is_proper = claims["properness"], claims["properness"] in (PROPER, STRICTLY_PROPER)
    require_examples(claims, verdict, IMPROPER, PROPER)
    covered = all_of(cases_of(rule)) if is_proper else []
    labels = set(map(case_label, covered))
    if data["plans"].keys() != labels or data["mixability"].keys() != (labels if "mixability" in claims else set()):
        raise Rejected("the evidence is not for the cases that the claims cover")
    sources = {"mixability": SOURCE} | {name: DECLARATIONS[name].source for name in OVER_THE_SIMPLEX}
    constants = {name: claims[name] for name in sources if name in claims}
    if constants and not is_proper:
        raise Rejected(f"only a proper rule has a {min(constants)} constant")
    has_unlike_ranked_parts = False
    for case in covered:
        with (simplex := Simplex(rule, case, workshop)).working():
            parts = prove(simplex, plan := data["plans"][case_label(case)])
            has_unlike_ranked_parts |= any(
                x.get("vector") == "P" and not y.edge for x, y in zip(plan, parts, strict=True)
            )
            if verdict == STRICTLY_PROPER and not any(part.is_strict for part in parts):
                raise Rejected("the rule is not proved strictly proper")
            if claim := claims.get("mixability"):
                bounds = mixability(simplex, parts, data["mixability"][case_label(case)])
                check_number(simplex, bounds, claim)
            for name in sorted(constants.keys() & OVER_THE_SIMPLEX.keys()):
                check_number(simplex, OVER_THE_SIMPLEX[name](simplex, plan, parts).bounds, constants[name])
    scope = f"for {rule.outcomes} outcomes" if rule.outcomes else "for every number of outcomes"
    established = [f"{verdict}, {scope}"] if is_proper else []
    established += [_pair(rule, workshop, claims[name], name) for name in ("witness", "tie") if name in claims]
    for name, claim in constants.items():
        if claim.get("source", sources[name]) != sources[name]:
            raise Rejected(f"{name} comes from {sources[name]}")
        established.append(stated(name, claim))
    if "largest_gain" in claims or "gain" in data:
        established.append(_gain(rule, workshop, data))
    needed = workshop.evidence
    # Where the parts of a sum over the Pᵢ differ, version 1 also proved one for P[K]. Its evidence is passed over.
    if data["version"] == 1 and has_unlike_ranked_parts:
        needed = data["evidence"] | needed
    return Checked(rule, verdict, established, workshop.every_query), needed


def member_of(rule: Rule, workshop: Workshop, claim: dict[str, Any]) -> Simplex:
    """Return the single rule, at one K, that a witness or a tie is about."""
    size = len(claim["belief"])
    if size != (rule.outcomes or max(size, 2)):
        raise Rejected("a witness or a tie is not for the rule's number of outcomes")
    member = read_member(rule.parameters, claim)
    return Simplex(rule, (*member, Parameter.fixed("K", fmpq(size))), workshop)


def _pair(rule: Rule, workshop: Workshop, claim: dict[str, Any], name: str) -> str:
    """Check a "witness" or a "tie", as `name` says, and return it in words."""
    belief: Point = tuple(map(read_rational, claim["belief"]))
    report: Point = tuple(map(read_rational, claim["report"]))
    with (simplex := member_of(rule, workshop, claim)).working():
        if belief == report or simplex.advantage(belief, report) != (1 if name == "witness" else 0):
            raise Rejected(f"the {name} does not {'pay' if name == 'witness' else 'tie'}")
    verdict, result = ("improper", "pays") if name == "witness" else ("not strictly", "does as well")
    return f"{verdict} when {case_label(simplex.case)}: believing {shown(belief)}, reporting {shown(report)} {result}"


def _gain(rule: Rule, workshop: Workshop, data: dict[str, Any]) -> str:
    """Check the largest gain from a lie, and return it in words."""
    claim, evidence = data["claims"].get("largest_gain"), data.get("gain")
    if not (claim and evidence) or claim.get("source") or data["claims"]["properness"] != IMPROPER:
        raise Rejected("the largest gain goes with its own evidence, no source, and the verdict 'improper'")
    if claim["exact"] and not rule.outcomes and "K" in parse(claim["exact"]).symbols:  # The lie fixes just one K.
        raise Rejected("the largest gain over every number of outcomes does not depend on K")
    with (simplex := member_of(rule, workshop, evidence["lie"])).working():  # This rejects a family.
        check_number(simplex, largest_gain(simplex, evidence, rule.outcomes is not None), claim)
    scope = f"for {rule.outcomes} outcomes" if rule.outcomes else "over all numbers of outcomes"
    return stated(f"largest gain {scope}", claim)
