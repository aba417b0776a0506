"""Check the certificate of a loss for a number: derive each claim again, using only the evidence supplied."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from ....symbolic.quantities.reward import HIGH, LOW, Reward, target_in_words
from ....symbolic.quantities.rule import QuantityRule
from ...core.algebra import Unproved
from ...core.certificate import Checked, Needed, all_of, read_member, read_rational, require_examples, workshop_for
from ...core.facts import case_label
from ...core.fields import FORMULA, INDEX, Each, Rejected, require_form
from ...core.shape import NOT_APPLICABLE, UNDECIDED
from ...core.workshop import Workshop
from .problem import CONSISTENT, INCONSISTENT, STRICTLY_CONSISTENT, Problem, ReportPair
from .rewards import leaning, prove_reward
from .slopes import prove_by_slopes
from .two_points import prove_on_two_points

FORMAT, VERSION = "propriety-quantity-certificate", 1
BY_SLOPES, BY_Z3 = "slopes", "two points"
LEANINGS = {1: HIGH, -1: LOW, 0: None}
_FORMULAS = Each(list, FORMULA)
_EXAMPLE = {**dict.fromkeys(ReportPair._fields, _FORMULAS), "parameters?": Each(dict, FORMULA)}
_FORM = {
    "format": str,
    "version": INDEX,
    "rule": {
        "formula": str,
        "kind": {"loss", "score"},
        "target": str,
        "reports": Each(list, str),
        "outcome": str,
        "positive": bool,
        "parameters": Each(list, str),
    },
    "claims": {
        "consistency": {STRICTLY_CONSISTENT, CONSISTENT, INCONSISTENT, UNDECIDED},
        "witness?": _EXAMPLE,
        "tie?": _EXAMPLE,
        "rewards?": {
            "target": str,
            "links": _FORMULAS,
            "transform": FORMULA,
            "weight": FORMULA,
            "leaning": ({LOW, HIGH}, None),
        },
    },
    "methods": Each(dict, {BY_SLOPES, BY_Z3}),
    "evidence": Each(dict, Each(dict, object)),
}


def problems_of(rule: QuantityRule, workshop: Workshop) -> Iterator[Problem]:
    """Yield cases that together cover every member of a family, each already inside `working`."""
    for case in all_of(product(*(each.split(()) for each in rule.parameters))):
        with (problem := Problem(rule, case, workshop)).working():
            yield problem


def prove(problem: Problem, method: str, is_strict: bool) -> None:
    """Prove one case consistent for the rule's own target, or strictly so."""
    if method == BY_Z3:
        prove_on_two_points(problem, is_strict)
        return
    slopes = prove_by_slopes(problem, problem.identifications)
    if is_strict and not all(each.is_strict for each in slopes):
        raise Unproved("the slope is nowhere flat")


def check_quantity(data: dict[str, Any]) -> tuple[Checked, Needed]:
    """Derive the certificate's claims. Return what they establish, and the evidence that this needed."""
    require_form(data, _FORM, "the certificate")
    rule, claims, workshop = QuantityRule.from_json(data["rule"]), data["claims"], workshop_for(data)
    verdict, established = claims["consistency"], list[str]()
    require_examples(claims, verdict, INCONSISTENT, CONSISTENT)
    unused = dict(data["methods"])
    if not rule.target.statistics:  # With no target, the one verdict is that it is strictly consistent for its reward.
        if verdict != (STRICTLY_CONSISTENT if "rewards" in claims else UNDECIDED):
            raise Rejected("with the target 'any', only what the loss rewards is claimed")
    elif verdict in (STRICTLY_CONSISTENT, CONSISTENT):
        for problem in problems_of(rule, workshop):
            prove(problem, unused.pop(case_label(problem.case)), verdict == STRICTLY_CONSISTENT)
        established.append(f"{verdict} for {target_in_words(rule.target)}")
    if unused:
        raise Rejected(f"no claim concerns the case {min(unused)!r}")
    established += [_example(rule, workshop, claims[name], name) for name in ("witness", "tie") if name in claims]
    if "rewards" in claims:
        reward = Reward.from_json(claims["rewards"])
        for problem in problems_of(rule, workshop):
            prove_reward(problem, reward)
            if reward.leaning and LEANINGS[leaning(problem, reward)] != reward.leaning:
                raise Rejected(f"forecasts are not proved to run {reward.leaning}")
        established.append(f"it rewards {reward.in_words(rule)}")
    return Checked(rule, NOT_APPLICABLE, established, workshop.every_query, verdict), workshop.evidence


def read_example(rule: QuantityRule, workshop: Workshop, claim: dict[str, Any]) -> tuple[Problem, ReportPair]:
    """Return a witness or a tie, with the single rule that it is about."""
    with (problem := Problem(rule, read_member(rule.parameters, claim), workshop)).working():
        belief = (list(map(read_rational, claim[key])) for key in ("outcomes", "chances"))
        return problem, ReportPair(
            *belief, *(list(map(problem.kernel.constant, claim[key])) for key in ("honest", "report"))
        )


def _example(rule: QuantityRule, workshop: Workshop, claim: dict[str, Any], name: str) -> str:
    """Check a "witness" or a "tie", as `name` says, and return it in words."""
    problem, example = read_example(rule, workshop, claim)
    with problem.working():
        if problem.advantage(example) != (1 if name == "witness" else 0):
            raise Rejected(f"the {name} does not {'pay' if name == 'witness' else 'tie'}")
    verdict, result = (INCONSISTENT, "beats") if name == "witness" else ("not strictly", "does as well as")
    outcomes, chances, honest, report = (", ".join(claim[key]) for key in ReportPair._fields)
    where = f" when {case_label(problem.case)}" if rule.is_family else ""
    return (
        f"{verdict} for {target_in_words(rule.target)}{where}: on the outcomes {outcomes} with chances {chances}, "
        f"reporting {report} {result} the honest {honest}"
    )
