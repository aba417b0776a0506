"""The written proof for a loss for forecasts of a number."""

from collections.abc import Sequence
from typing import Any

from ...common.errors import Undecided
from ...proofs.audit.quantity import QuantityAudit
from ...proofs.core.certificate import workshop_for
from ...proofs.core.facts import case_label
from ...proofs.core.workshop import Workshop
from ...proofs.quantities.core.certificate import BY_Z3, problems_of, read_example
from ...proofs.quantities.core.problem import INCONSISTENT, STRICTLY_CONSISTENT, Problem
from ...proofs.quantities.core.rewards import prove_reward
from ...proofs.quantities.core.slopes import Slopes, prove_by_slopes
from ...symbolic.quantities.reward import Reward, target_in_words
from ...symbolic.quantities.rule import QuantityRule
from ...symbolic.terms import Term, number, symbol
from ..assumptions import assumptions
from ..words import in_words
from .arguments import Argument
from .document import BY_MACHINE, MOST_WRITTEN, Document, proved_goals
from .formulas import breakable, math, simplest, when
from .statement import WHAT_IS_CHECKED, loss_of, write_loss

SLOPES = Argument(
    "Slopes",
    r"Let $S$ be continuous along a report $x$, with $\partial S/\partial x = h\,V$ at all but finitely many $x$ in "
    r"any bounded range. Let $h \ge 0$ be free of the outcome, and let $V$ never fall as $x$ rises. Near any $x$, "
    r"some outcome keeps $V$ away from 0, and its loss is finite, so $h$ is integrable there. By Fubini's theorem, "
    r"$\mathrm{E}\,S(x) - \mathrm{E}\,S(t) = \int_t^x h(u)\,\mathrm{E}\,V(u)\,du$. If $t$ is honest, then "
    r"$\mathrm{E}\,V(u)$ is 0 or has the sign of $u - t$, so the integral is not negative. If $x$ is not honest, then "
    r"$\mathrm{E}\,V$ is not 0 on an interval that ends at $x$. So the integral is positive, if the zeros of $h$ are "
    r"isolated.",
)
IN_TURN = Argument(
    "Moving each report in turn",
    r"Each $V$ depends on no later report. So move the first report to its honest value, then the second, and so on. "
    r"No move raises the expected loss, and the first report that is not honest lowers it, if the zeros of its $h$ "
    r"are isolated. Quantiles stay in order if those that are too low are raised first, from the top down, and then "
    r"the rest are lowered, from the bottom up.",
    (SLOPES,),
)
TWO_POINTS = Argument(
    "Two points",
    r"That a report $t$ is honest is one linear equation in the belief or, for a quantile, a bound on the chance of "
    r"each side of $t$. So the beliefs on which it is honest are the mixtures of such beliefs on at most two "
    r"outcomes. An expected loss is linear in the belief. So if another report beats $t$ on any belief, it does so on "
    r"two outcomes. If none does, and one that is not honest ties, then that too happens on two outcomes.",
)
LEANING = Argument(
    "Leaning",
    "A quantile or an expectile rises with its level, and when the outcomes are weighted by a rising function. The "
    "mean is the expectile of level one half. By Jensen's inequality, an expectile of a convex, rising transform is "
    "at least the transform of the expectile. A link that lies below the transform raises the report further. Each "
    "of these has its mirror image.",
)


def written_for_quantity(audit: QuantityAudit, data: dict[str, Any]) -> Document:
    """Write the proof out, by checking the audit's certificate again."""
    rule, claims, workshop = QuantityRule.from_json(data["rule"]), data["claims"], workshop_for(data)
    if audit.obligation and (rule.target.statistics or "rewards" not in claims):
        raise Undecided(f"there is no proof to write, since this remains: {audit.obligation}")
    document = Document([*rule.ranges, *(each.name for each in rule.parameters)])
    _write_setting(document, rule, audit.rule.label)
    if rule.target.statistics:
        _write_verdict(document, rule, workshop, data)
    if "rewards" in claims:
        _write_reward(document, rule, workshop, Reward.from_json(claims["rewards"]))
    return document


def _write_setting(document: Document, rule: QuantityRule, label: str) -> None:
    document.heading("The rule")
    document.verbatim(label)
    reports, outcome = in_words(list(map(_name, rule.reports))), _name(rule.outcome)
    ranges = [f"${when((each,))}$" for each in rule.parameters]
    own = "her loss, which is minus her score" if rule.kind == "score" else "her loss"
    document.say(
        f"Let {in_words(ranges)}." if ranges else "",
        f"A forecaster reports {reports}, and then the outcome {outcome} is seen. Let $@S$ be {own}:",
    )
    write_loss(document, "@S", loss_of(rule))
    document.say(
        assumptions(rule, _name),
        r"A target gives each report a function $@V$, which never falls as that report rises. The report is honest if "
        r"$\mathrm{E}\,@V$ is at most 0 below it, and at least 0 above it. The loss is consistent if no report has a "
        "smaller expected loss than an honest one, on any belief. "
        "It is strictly so if any that is not honest does worse.",
    )
    document.say(*WHAT_IS_CHECKED)


def _name(name: str) -> str:
    return f"${math(symbol(name))}$"


def _write_verdict(document: Document, rule: QuantityRule, workshop: Workshop, data: dict[str, Any]) -> None:
    claims, verdict = data["claims"], data["claims"]["consistency"]
    document.heading("The verdict")
    document.say("The target is:")
    document.verbatim(target_in_words(rule.target))
    reports = list(map(symbol, rule.reports))
    _write_identifications(document, rule, rule.target.identifications(reports, symbol(rule.outcome)))
    scope = ""
    if "tie" in claims:
        scope = ", but not always strictly" if rule.is_family else ", but not strictly"
    elif rule.is_family and verdict == INCONSISTENT:
        scope = ", for some value of the parameters"
    document.say(f"The loss is {verdict} for this target{scope}.", label="Theorem.")
    if verdict != INCONSISTENT:
        for problem in problems_of(rule, workshop):
            if data["methods"][case_label(problem.case)] == BY_Z3:
                _write_two_points(document, problem, is_strict=verdict == STRICTLY_CONSISTENT)
            else:
                _write_slopes(document, problem, prove_by_slopes(problem, problem.identifications))
    for name in claims.keys() & {"witness", "tie"}:
        _write_example(document, rule, workshop, claims[name], is_tie=name == "tie")


def _write_identifications(document: Document, rule: QuantityRule, formulas: Sequence[Term]) -> None:
    for name, formula in list(zip(rule.reports, formulas, strict=True))[:MOST_WRITTEN]:
        document.display(f"@V_{{{math(symbol(name))}}} = {math(formula)}")
    if len(formulas) > MOST_WRITTEN:
        document.say("The other reports have functions of the same form, each with its own level.")


def _opening(problem: Problem) -> str:
    has_cases = any(each.is_range and (each.has_lower or each.has_upper) for each in problem.rule.parameters)
    return f"Proof, for ${when(problem.case)}$." if has_cases else "Proof."


def _write_two_points(document: Document, problem: Problem, is_strict: bool) -> None:
    ties = ", and none that is not honest ties with it" if is_strict else ""
    document.say(
        f"On beliefs with at most two outcomes, no report beats an honest one{ties} ({BY_MACHINE}, by z3).",
        f"That extends to every belief {document.on_paper(TWO_POINTS)}.",
        label=_opening(problem),
    )


def _write_slopes(document: Document, problem: Problem, found: Sequence[Slopes]) -> None:
    label = _opening(problem)
    for report, slopes in list(zip(map(math, problem.reports), found, strict=True))[:MOST_WRITTEN]:
        weights = list(dict.fromkeys(each.weight for each in slopes.pieces))
        values = " or ".join(f"${breakable(math(each))}$" for each in weights[:MOST_WRITTEN])
        if len(weights) > MOST_WRITTEN:
            values += ", and so on"
        if len(weights) > 1:
            values += ", on different pieces"
        zeros = ", and its zeros are isolated" if slopes.is_strict else ""
        document.say(
            rf"Along ${report}$ the loss is continuous, and at all but finitely many points its slope is "
            rf"$@h\,@V_{{{report}}}$. Here $@h$ is {values}. "
            f"It is free of the outcome, it is not negative{zeros} (all {BY_MACHINE}).",
            label=label,
        )
        label = ""
    if len(found) > MOST_WRITTEN:
        document.say(f"The same holds along each other report ({BY_MACHINE}).")
    for kernel in problem.workshop.kernels.values():
        document.cite(kernel, proved_goals(kernel))
    is_strict = all(each.is_strict for each in found)
    result = "an honest report does better than any that is not" if is_strict else "no report beats an honest one"
    document.say(f"So {result} {document.on_paper(IN_TURN if len(found) > 1 else SLOPES)}.")


def _write_example(document: Document, rule: QuantityRule, workshop: Workshop, claim: Any, is_tie: bool) -> None:
    problem, example = read_example(rule, workshop, claim)
    pairs = zip(example.outcomes, example.chances, strict=True)
    belief = in_words([f"${math(number(y))}$ with chance ${math(number(chance))}$" for y, chance in pairs])
    honest, other = (_as_one(list(map(math, each))) for each in (example.honest, example.report))
    with problem.working():
        honesty, lie = (simplest(problem.kernel, each) for each in problem.risks(example))
    other_loss = "the same" if is_tie else f"${lie}$, which is less"
    document.say(
        f"Take ${when(problem.case)}$." if rule.is_family else "",
        f"Let the outcome be {belief}. Then the report ${honest}$ is honest, and ${other}$ is not ({BY_MACHINE}).",
        f"Honesty expects to lose ${honesty}$.",
        f"The other report expects to lose {other_loss} ({BY_MACHINE}).",
        label="A tie." if is_tie else "Proof.",
    )


def _as_one(reports: list[str]) -> str:
    return f"({', '.join(reports)})" if reports[1:] else reports[0]


def _write_reward(document: Document, rule: QuantityRule, workshop: Workshop, reward: Reward) -> None:
    document.heading("What it rewards")
    document.say("Take this target, whose functions $@V$ follow it:")
    document.verbatim(reward._replace(leaning=None).in_words(rule))
    _write_identifications(document, rule, reward.identifications)
    document.say(
        "The loss is strictly consistent for this target, "
        "on beliefs that give those finite means, and a legal honest report.",
        label="Theorem.",
    )
    document.say(
        f"Each $@V$ never falls as its report rises, since its weight is positive and its link rises ({BY_MACHINE})."
    )
    for problem in problems_of(rule, workshop):
        _write_slopes(document, problem, prove_reward(problem, reward))
    if reward.leaning:
        document.say(
            f"This target is never {'above' if reward.leaning == 'low' else 'below'} the one that was asked for. Its "
            f"level, weight, transform and link each lean that way or neither ({BY_MACHINE}), and so does the whole "
            f"{document.on_paper(LEANING)}."
        )
