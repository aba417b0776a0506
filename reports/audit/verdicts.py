"""The wording of a verdict on properness, for one rule or for the members of a family."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ...common.errors import Undecided
from ...proofs.audit import Audit
from ...proofs.audit.constant import as_fmpq
from ...proofs.audit.witness import Witness
from ...proofs.core.facts import Case
from ...proofs.core.shape import IMPROPER, PROPER, STRICTLY_PROPER, UNDECIDED
from ...symbolic.names import LOG, LOGIT
from ...symbolic.printer import text, with_decimals
from ...symbolic.terms import Term
from ..words import exactly

_MEANINGS = {
    STRICTLY_PROPER: "whatever a forecaster believes, reporting it is the one best strategy.",
    PROPER: "honesty is always a best strategy, but some other reports tie with it.",
    IMPROPER: "it pays to lie.",
    UNDECIDED: "no lie was found that pays, but the proof is not complete.",
}
_REGION_KEYS = {"proper_for": (PROPER, STRICTLY_PROPER), "improper_for": (IMPROPER,), "undecided_for": (UNDECIDED,)}


def properness_headline(audit: Audit, scope: str = "") -> tuple[str, str]:
    """Return the verdict and what it means. `scope` follows the verdict, as " with 3 outcomes" does."""
    rule, title, meaning = audit.rule, audit.properness.capitalize() + scope, _MEANINGS[audit.properness]
    if rule.is_family and audit.is_proper:
        title += f" for every {', '.join(each.as_typed for each in rule.parameters if each.is_range)}"
    if audit.properness == PROPER and (rule.is_family or (rule.is_categorical and not rule.outcomes)):
        some = "in some members" if rule.is_family else "with some numbers of outcomes"
        title, meaning = f"{title}, but not always strictly", f"{some}, other reports tie with honesty."
    if rule.is_family and audit.witness:
        meaning = "in some members, it pays to lie."
    units = {LOGIT: "with logits ", LOG: "with logarithms "}.get(rule.source.scale, "") if rule.source else ""
    return f"{title}, for reports and beliefs {units}{rule.reports}" if rule.reports else title, meaning


def grounds(audit: Audit) -> Iterator[str]:
    """Say where an undecided proof stopped, or give the lie or the tie that the verdict rests on."""
    if audit.obligation:
        yield f"The proof stopped at a step that it could not establish: {audit.obligation}."
    if example := audit.witness or audit.tie:
        yield f"For example, {example.told(audit.rule)}."


def against_tolerance(audit: Audit, tolerance: Fraction) -> str:
    limit = f"the tolerance, {exactly(tolerance)}"
    if (is_within := within_tolerance(audit)) is None:
        return f"It could not be proved that every lie stays within {limit}."
    return f"Accepted: no lie gains more than {limit}." if is_within else f"Some lie gains more than {limit}."


def within_tolerance(audit: Audit) -> bool | None:
    """Return whether no lie gains more than the tolerance, or None if neither answer is shown."""
    if audit.is_tolerated:
        return True
    with suppress(Undecided):
        if not audit.rule.is_family and (gain := audit.largest_gain) and gain.lower > (audit.tolerance or 0):
            return False
    return None


def tolerance_json(audit: Audit) -> dict[str, Any]:
    return {} if audit.tolerance is None else {"within_tolerance": within_tolerance(audit)}


def members_json(audit: Audit) -> dict[str, Any]:
    if not (members := audit.members):
        return {}
    regions = {key: text(members.where(*verdicts)) for key, verdicts in _REGION_KEYS.items()}
    return {**regions, "lies": [lie.to_json() for lie in audit.lies.values()]}


def members_in_words(audit: Audit) -> Iterator[str]:
    """Say which members of a family are proper, unless all of them are."""
    if audit.is_proper or not (members := audit.members):
        return

    def listed(regions: list[Case]) -> str:
        return ", or ".join(" and ".join(map(_plainly, members.tests(box))) or "every member" for box in regions)

    for verdict in STRICTLY_PROPER, PROPER:
        if regions := members.regions(verdict):
            yield f"It is {verdict} for {listed(regions)}."
    for region in members.regions(IMPROPER):
        lie = audit.lies.get(region)
        example = f" For one, {lie.told(audit.rule)}." if lie and not _is_in(audit.witness, region) else ""
        at_some_size = ", with some number of outcomes" if audit.rule.is_categorical and not audit.rule.outcomes else ""
        yield f"It is improper for {listed([region])}{at_some_size}.{example}"
    if regions := members.regions(UNDECIDED):
        yield f"Which members are proper is not settled for {listed(regions)}."


def _is_in(witness: Witness[Any] | None, region: Case) -> bool:
    values = witness.parameters if witness else {}
    return all(as_fmpq(values[each.name]) in each for each in region if each.name in values)


def _plainly(test: Term) -> str:
    """Write one comparison, or a parameter between two ends, as "1 < k <= 2"."""
    *lower, last = test.args if test.op == "and" else [test]
    start = "".join(f"{text(each.args[1])} {each.op.replace('>', '<')} " for each in lower)
    written = f"{start}{text(last.args[0])} {last.op.replace('==', '=')} {text(last.args[1])}"
    return with_decimals(written) if "0000" in written else written
