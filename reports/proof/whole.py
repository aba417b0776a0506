"""The statement, the proof and the constants, in order."""

from typing import Any

from ...common.errors import Undecided
from ...proofs.audit import Audit
from ...proofs.constant import Constant
from ...proofs.core.certificate import Checker, read_rational, read_rule
from ...proofs.core.facts import Case, Facts, case_label
from ...proofs.core.ratios import LEARNERS
from ...proofs.core.shape import IMPROPER, NOT_APPLICABLE, PROPER, STRICTLY_PROPER, UNDECIDED
from ...symbolic.functions import negative
from ...symbolic.legal import RANGE
from ...symbolic.parameters import Parameter
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import symbol
from ..audit_lead import CAVEAT, in_words
from ..tex import decimal
from .categories import write_categories
from .constants import NAMES, Derivation
from .document import Document, bracketed, is_too_wide, math, when
from .verdicts import write_flaw, write_lie, write_properness

_TRUE = r"\text{True}"
_TITLES = {
    "gamma": "The gap",
    "mu": "The semi-symmetric gap",
    "c": "The first asymmetry",
    "d": "The second asymmetry",
    "paper_lower_bound": "The lower bound on wm",
    "mixability": "Mixability",
    "worst_shift": "The largest shift",
    "B": "The loss per unit of error",
    "v0": "The envelope for the outcome 0",
    "v1": "The envelope for the outcome 1",
    "theta": "The best threshold",
}


def written_proof(audit: Audit) -> Document:
    if audit.obligation:
        raise Undecided(f"there is no proof to write, since this remains: {audit.obligation}")
    data = audit.certificate()
    rule = read_rule(data["rule"])
    document = Document(each.name for each in rule.parameters)
    _write_setting(document, audit)
    document.say(*_theorem(audit), label="Theorem.")
    if rule.is_categorical:
        write_categories(document, rule, data)
    else:
        checker = Checker(data)
        _write_verdict(document, checker, data["claims"])
        _write_constants(document, checker, audit)
    return document


def _write_setting(document: Document, audit: Audit) -> None:
    rule, b = audit.rule, document.letter("b")
    document.heading("The rule")
    document.verbatim(rule.title)
    formula = parse(rule.formula)
    loss = negative(formula) if rule.kind == "score" else formula
    negated = ", which is minus her score" * (rule.kind == "score")
    if rule.is_categorical:
        document.say(
            "A forecaster reports probabilities $p_i$ for the outcomes 1 to $K$, with running sums $P_i$.",
            f"The outcome $y$ has the indicators $r_i$, with running sums $R_i$. She then has this loss{negated}:",
        )
    else:
        document.say(
            rf"A forecaster reports $p \in [0, 1]$. When the outcome is $r \in \{{0, 1\}}$, she has this loss{negated}:"
        )
    if is_too_wide(math(loss)):
        document.verbatim(text(loss))
    else:
        document.display(rf"\ell_{'y' if rule.is_categorical else 'r'}(p) = {math(loss)}")
    document.say(
        f"Here ${when(rule.parameters)}$." if any(not each.table for each in rule.parameters) else "",
        "Its tables are given above." * any(each.table for each in rule.parameters),
        rf"Believing ${b}$, she expects to lose $(1 - {b})\,\ell_0(p) + {b}\,\ell_1(p)$." * (not rule.is_categorical),
        (
            "The rule is proper if no report expects to lose less than her belief, "
            "and strictly so if every other expects more."
        ),
        r"Where the formula has no value at 0 or 1 it takes its limit, and $0 \cdot \infty = 0$.",
        *_legal_reports(rule),
        f"This is the standard form of a rule for decisions. {CAVEAT}" * bool(rule.original),
    )


def _legal_reports(rule: Rule) -> list[str]:
    if not rule.reports:
        return []
    if rule.reports.form != RANGE:
        return ["Only a list of reports is legal."]
    low, high = (math(parse(end)) for end in rule.reports.values)
    return [f"Reports and beliefs lie from ${low}$ to ${high}$. Any other report counts as the nearer of those."]


def _theorem(audit: Audit) -> list[str]:
    rule, verdict = audit.rule, audit.properness
    if verdict == NOT_APPLICABLE:
        return ["The decisions claim no probability, so none is a lie."]
    scope = f" with {rule.outcomes} outcomes" if rule.outcomes else r" for every $K \ge 2$" * rule.is_categorical
    if verdict != IMPROPER:
        loosely = ", but not always strictly" if rule.is_family or scope else ", but not strictly"
        return [
            f"{'Every member' if rule.is_family else 'The rule'} is {verdict}{scope}{loosely * (verdict == PROPER)}."
        ]
    scope = f" with {len(audit.witness.to_json()['belief'])} outcomes" if rule.is_categorical and audit.witness else ""
    sentences = [f"{'Not every member is' if rule.is_family else 'The rule is not'} proper{scope}."]
    for each in (STRICTLY_PROPER, PROPER, IMPROPER, UNDECIDED) if not rule.is_categorical else ():
        if audit.members and audit.members.regions(each):
            region = math(audit.members.where(each))
            sentences.append(
                f"It is {'not settled here' if each == UNDECIDED else each} "
                f"{'always' if region == _TRUE else f'when ${region}$'}."
            )
    return sentences


def _write_verdict(document: Document, checker: Checker, claims: dict[str, Any]) -> None:
    rule = checker.rule
    if witness := claims.get("witness"):
        member = tuple(
            Parameter.fixed(name, read_rational(x)) for name, x in sorted(witness.get("parameters", {}).items())
        )
        opening = f"Let ${when(member)}$. The forecaster" if rule.is_family else "The forecaster"
        with (facts := checker.facts(case_label(member), rule, member)).working():
            write_lie(
                document, facts, read_rational(witness["belief"]), read_rational(witness["report"]), opening, "Proof."
            )
        if checker.boundary:
            name, origin = math(symbol(checker.boundary.name)), math(checker.boundary.value)
            document.say(f"In the cases below, ${name}$ stands for what was ${name} - {bracketed(origin)}$.")
        for facts in checker.cases("members") if "members" in claims else ():
            if (verdict := claims["members"][case_label(facts.case)]) != UNDECIDED:
                (write_flaw if verdict == IMPROPER else write_properness)(
                    document, facts, f"Case ${when(facts.case)}$."
                )
        return
    is_split = sum(1 for _ in checker.cases("properness")) > 1
    for i, facts in enumerate(checker.cases("properness")):
        write_properness(
            document, facts, ("Proof. " * (i == 0) + f"Case ${when(facts.case)}$." if is_split else "Proof.")
        )


def _write_constants(document: Document, checker: Checker, audit: Audit) -> None:
    certified = {name: each for name, each in (audit.constants() | audit.ratios()).items() if each}
    derivations: dict[Facts, Derivation] = {}
    if certified:
        document.heading("Constants")
    for name, constant in certified.items():
        by_case = {}
        for facts in checker.cases(name):
            derivations[facts] = derivations.get(facts) or Derivation(document, facts)
            by_case[facts.case] = list(derivations[facts].sentences(name))
        sentences = _together(by_case)
        symbol = NAMES.get(name) or (r"\mathsf{B}\,\mathsf{C}" if name in LEARNERS else r"\text{the bound}")
        title, result = _title(name), f"{symbol} {_value(constant)}"
        is_tall = "cases" in result
        document.say(*sentences, "So" if is_tall else f"So ${result}$.", label=f"{title}.")
        if is_tall:
            document.display(result)
    if audit.undecided:
        document.say(
            f"These may apply, but are not certified: {in_words([_title(name).lower() for name in audit.undecided])}."
        )


def _title(name: str) -> str:
    return _TITLES.get(name, f"The ratio of {name}")


def _together(by_case: dict[Case, list[str]]) -> list[str]:
    """A last sentence that all the cases share is said once."""
    if len(by_case) == 1:
        return next(iter(by_case.values()))
    endings = {tuple(own[-1:]) for own in by_case.values()}
    shared, sentences = list(endings.pop()) if len(endings) == 1 else [], []
    for case, own in by_case.items():
        if rest := own[: len(own) - len(shared)]:
            sentences += [f"Case ${when(case)}$:", *rest]
    return [*sentences, *(f"In every case: {each}" for each in shared)]


def _value(constant: Constant) -> str:
    if constant.formula and (len(constant.formula) <= 100 or constant.decimals is None):
        return f"= {math(parse(constant.formula))}"
    low, high = map(decimal, constant.decimals or ())
    return rf"\in [{low},\ {high}]"
