"""The rule, the words that the theorem uses, and the theorem."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...proofs.audit import Audit
from ...proofs.core.shape import IMPROPER, NOT_APPLICABLE, PROPER, STRICTLY_PROPER, UNDECIDED
from ...symbolic.functions import negative
from ...symbolic.legal import DECISIONS, LIST, RANGE
from ...symbolic.parameters import values_of, variable
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ...symbolic.rule import Original, Rule
from ...symbolic.terms import P, Term, substitute, symbol
from ..audit.subject import STANDARD_FORM_ONLY
from ..words import in_words
from .document import BY_MACHINE, Document
from .formulas import ALWAYS, is_too_wide, math, when

if TYPE_CHECKING:
    from ...symbolic.quantities.rule import QuantityRule

_REGIONS = {
    STRICTLY_PROPER: "is strictly proper",
    PROPER: "is proper, but not strictly,",
    IMPROPER: "is improper",
    UNDECIDED: "is not settled here",
}
WHAT_IS_CHECKED = (
    f"Propriety's checker established each lemma, and each step that is marked as {BY_MACHINE}.",
    "The reasoning that joins those steps is on paper, and no machine checked it.",
)


def write_setting(document: Document, rule: Rule) -> None:
    document.heading("The rule")
    document.verbatim(rule.title)
    if rule.original:
        _write_original(document, rule.original)
    loss = "her loss, which is minus her score" if rule.kind == "score" else "her loss"
    if rule.source:
        loss += ", as it was read from the source above"
    outcome = "y" if rule.is_categorical else "r"
    document.say(*_parameters(rule), *_players(rule), rf"Let $\ell_{outcome}(p)$ be {loss}:")
    write_loss(document, rf"\ell_{outcome}(p)", loss_of(rule))
    if not (rule.reports and rule.reports.form == DECISIONS):
        document.say(*_properness_defined(rule))
        document.say(*WHAT_IS_CHECKED)


def loss_of(rule: "Rule | QuantityRule") -> Term:
    """Return the formula of a loss, or minus that of a score."""
    formula = parse(rule.formula)
    return negative(formula) if rule.kind == "score" else formula


def write_loss(document: Document, name: str, loss: Term) -> None:
    """Display a loss under this name, or give it as plain text if it is too wide for TeX."""
    if is_too_wide(math(loss)):
        document.verbatim(text(loss))
    else:
        document.display(f"{name} = {math(loss)}")


def _write_original(document: Document, original: Original) -> None:
    lower, upper = (math(parse(end)) for end in (original.lower, original.upper))
    values, z = values_of(original.rule.parameters), variable("z", original.rule.parameters)
    document.say(
        rf"Let $@\phi_r({math(z)})$ be the loss of a decision ${math(z)}$ from ${lower}$ to ${upper}$,",
        "when the outcome is $r$.",
        "It is minus the score:" if original.rule.kind == "score" else "It is",
    )
    write_loss(document, rf"@\phi_r({math(z)})", substitute(loss_of(original.rule), values | {P: z}))
    document.say("Its standard form charges each probability the loss of the best decision on it.", STANDARD_FORM_ONLY)


def _parameters(rule: Rule) -> Iterator[str]:
    if numbers := tuple(each for each in rule.parameters if not each.table):
        yield f"Let {in_words([f'${when((each,))}$' for each in numbers])}."
    if tables := [f"${math(symbol(each.name))}$" for each in rule.parameters if each.table]:
        yield f"Let {in_words(tables)} be as given above."


def _players(rule: Rule) -> Iterator[str]:
    if rule.is_categorical:
        size = f"$K = {rule.outcomes}$" if rule.outcomes else "$K$"
        yield f"Let there be {size} outcomes, and let a forecaster report the probability $p_i$ for each outcome $i$."
        yield "Let $y$ be the one that happens, and let $r_i$ be 1 if $i = y$, and otherwise 0."
        if parse(rule.formula).symbols & {"P", "R"}:
            yield "Let $P_i$ and $R_i$ be the running sums of $p_i$ and $r_i$."
    elif rule.reports and rule.reports.form == DECISIONS:
        counted = ", counted from 1" if rule.reports.are_named else ""
        yield rf"Let $p$ be a forecaster's decision{counted}, and let $r \in \{{0, 1\}}$ be the outcome."
    else:
        yield r"Let $p \in [0, 1]$ be a forecaster's report, and let $r \in \{0, 1\}$ be the outcome."


def _properness_defined(rule: Rule) -> Iterator[str]:
    expected = r"\sum_y @b_y\,\ell_y(p)" if rule.is_categorical else r"(1 - @b)\,\ell_0(p) + @b\,\ell_1(p)"
    yield f"Let $@b$ be her belief, so that she expects to lose ${expected}$."
    yield (
        "The rule is proper if no report expects to lose less than her belief does, "
        "and strictly so if every other expects to lose more."
    )
    if rule.is_categorical:
        yield r"A summand in one probability takes its limit where it has no value at 0 or 1, and $0 \cdot \infty = 0$."
    else:
        yield r"Where the formula has no value at 0 or 1 it takes its limit, and $0 \cdot \infty = 0$."
    if rule.reports and rule.reports.form == RANGE:
        low, high = (math(parse(end)) for end in rule.reports.values)
        yield f"Only reports and beliefs from ${low}$ to ${high}$ are legal, and only they are compared."
        yield "Any other report counts as the nearer of those two."
    if rule.reports and rule.reports.form == LIST:
        yield f"Only the {len(rule.reports.values)} listed values are legal, as reports and as beliefs."


def write_theorem(document: Document, audit: Audit, claims: dict[str, Any]) -> None:
    """State the theorem. It says only what the certificate claims, since the proof is written from that."""
    if audit.properness == NOT_APPLICABLE:
        document.say("The decisions claim no probability, so none is a lie, and there is nothing to prove.")
    elif audit.properness == IMPROPER:
        document.say(*_not_proper(audit, claims), label="Theorem.")
    else:
        document.say(_proper(audit.rule, audit.properness), label="Theorem.")


def _proper(rule: Rule, verdict: str) -> str:
    is_every_size = rule.is_categorical and not rule.outcomes
    subject = "Every member" if rule.is_family else "The standard form" if rule.original else "The rule"
    subject += "'s standard form" if rule.is_family and rule.original else ""
    claim = f"{subject} is {verdict}"
    if rule.is_categorical:
        claim += r" for every $K \ge 2$" if is_every_size else f" with {rule.outcomes} outcomes"
    if verdict == PROPER:
        claim += ", but not always strictly" if rule.is_family or is_every_size else ", but not strictly"
    if rule.original:
        claim += ", and its link, which is found below, is a best decision on each belief, or a limit of better ones"
    return f"{claim}."


def _not_proper(audit: Audit, claims: dict[str, Any]) -> Iterator[str]:
    claim = "Not every member is proper" if audit.rule.is_family else "The rule is not proper"
    yield f"{claim} with {len(claims['witness']['belief'])} outcomes." if audit.rule.is_categorical else f"{claim}."
    if "members" not in claims or audit.members is None:
        return
    for verdict, words in _REGIONS.items():
        if not audit.members.regions(verdict):
            continue
        if (region := math(audit.members.where(verdict))) != ALWAYS:
            yield f"A member {words} when ${region}$."
        elif verdict == IMPROPER:
            yield "In fact none is."
