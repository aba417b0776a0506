"""Which rule a report is about: its title, its direction, and what was made of the author's code and units."""

from collections.abc import Sequence
from itertools import chain, count
from typing import TYPE_CHECKING, Any

from ...proofs.audit import Audit
from ...symbolic.legal import DECISIONS, LOG, LOGIT
from ...symbolic.names import names_a_probability
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ...symbolic.rule import Original, Rule
from ...symbolic.terms import P, substitute, symbol
from ..words import printable

if TYPE_CHECKING:
    from ...symbolic.source import Source

ABOUT_THE_STANDARD_FORM = (
    "These are for the standard form, as a function of the probability. As a function of the decision, the loss has "
    "another exp-concavity and another Lipschitz constant, in general."
)
FOR_A_PROBABILITY = "Constants are for the report as a probability, whatever its own units."
BY_VALUES = ", judging by what right and wrong reports earn"
STANDARD_FORM_ONLY = (
    "The verdict is about the standard form only. It does not say that the rule as typed rewards honesty."
)


def rule_titles(audits: Sequence[Audit], longest: int) -> list[str]:
    return [rule_title(x.rule, place if len(audits) > 1 else None, longest) for place, x in enumerate(audits, 1)]


def rule_title(rule: Rule, place: int | None, longest: int) -> str:
    """Return a rule's title. A formula that is too long is called by its place, since a part of it means nothing."""
    stand_in = rule.name or by_its_place(place)
    if rule.original:
        stand_in = f"Standard form of {stand_in.lower()}"
    return printable(rule.title if len(rule.title) <= longest else stand_in)


def has_other_units(rule: Rule) -> bool:
    """Tell whether the author's report is not itself a probability, as a logit or a percentage is not."""
    return bool(rule.source and rule.source.scale != "1")


def by_its_place(place: int | None) -> str:
    return f"Rule {place}" if place else "Your rule"


def read_as(kind: str | None, how: str) -> str:
    return f"Read as a {kind} ({'lower' if kind == 'loss' else 'higher'} is better){how}."


def direction(audit: Audit) -> str:
    """Say whether the rule was read as a loss or as a score, and why."""
    typed = audit.rule.original.rule if audit.rule.original else audit.rule
    by = typed.calls and typed.calls.kind_source
    how = BY_VALUES if audit.is_kind_inferred or by == "values" else ""
    if by == "name" or (typed.source and typed.source.is_kind_named):
        how = ", going by its name"
    return read_as(typed.kind, how)


def inverse_link_in(original: Original) -> tuple[str, str]:
    """Return a letter for the decision that no parameter uses, and the inverse link in that letter."""
    formula = parse(str(original.inverse_link))
    letter = next(name for name in chain("vz", map("v{}".format, count())) if name not in formula.symbols)
    return letter, text(substitute(formula, {P: symbol(letter)}))


def rule_json(rule: Rule) -> dict[str, Any]:
    """Return the rule that a verdict is about and, if it is a standard form, the one that it is not about."""
    if (original := rule.original) is None:
        read = {"source": vars(rule.source), "convention": rule.source.convention or None} if rule.source else {}
        return {"rule": rule.to_json(), **read}
    typed: dict[str, Any] = {"rule": original.rule.to_json(), "lower": original.lower, "upper": original.upper}
    typed["best_decision"] = original.decision
    if original.inverse_link:
        typed["inverse_link"] = original.inverse_link
    return {"rule": rule.to_json(), "standard_form_of": typed, "note": STANDARD_FORM_ONLY}


def translation(rule: Rule) -> str:
    """Say which formula was read from code, or from other names and units. It is empty for a plain formula."""
    if (source := rule.source) is None or not rule.formula:
        return ""
    words = f"The formula read is {source.formula}, and the verdict is about that, over the reals."
    if rule.is_categorical:
        label = "y − 1" if source.has_labels else "the one-hot r"
        held = _probability(source, "softmax", f"the code's {source.report}")
        words += f" There, p stands for {held}, and the code's {source.outcome} is {label}."
    elif (source.report, source.outcome, source.scale) != ("p", "r", "1"):
        held = _probability(source, "sigmoid", _own_name(source.report))
        meanings = [] if (source.report, source.scale) == ("p", "1") else [f"p is {held}"]
        meanings += [] if source.outcome == "r" else [f"r is {_own_name(source.outcome)}"]
        words += f" Elsewhere, {', and '.join(meanings)}."
    if source.convention and not rule.calls:
        words += f" The code is taken to get {source.convention}."
        has_decisions = rule.reports and rule.reports.form == DECISIONS
        if source.scale == "1" and not (rule.is_categorical or has_decisions or names_a_probability(source.report)):
            words += " If it forecasts a number, add `--target`."
    words += "".join(f" Giving {name} had no effect: the formula is the same without it." for name in source.idle)
    if rule.reports and rule.reports.are_named:
        words += " The decisions are numbered from 1, in the order given."
    if source.refuses_an_end:
        words += " The code refuses a report at an end of its range, but the verdict covers both ends."
    return words


def _probability(source: "Source", inverse_of_logit: str, report: str) -> str:
    """Describe the probability p in terms of the author's report."""
    plain = {"1": report, LOGIT: f"the {inverse_of_logit} of {report}", LOG: f"the exponential of {report}"}
    return plain.get(source.scale, f"{report} over {source.scale}")


def _own_name(name: str) -> str:
    """Return one of the author's names, worded so that it cannot be taken for the audit's own p or r."""
    return f"what that formula calls {name}" if name in ("p", "r") else name
