"""The report of a loss for forecasts of a number."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_CEILING
from fractions import Fraction
from typing import Any

from ...common.errors import InputError
from ...proofs.audit import audit as audit_of
from ...proofs.audit.constant import to_digits
from ...proofs.audit.kinds import SEARCH
from ...proofs.audit.quantity import QuantityAudit, QuantityWitness
from ...proofs.quantities.core.problem import STRICTLY_CONSISTENT
from ...symbolic.catalogue import FOR_NUMBERS
from ...symbolic.parser import parse
from ...symbolic.printer import in_decimals, text
from ...symbolic.quantities.reward import target_in_words
from ...symbolic.quantities.rule import QuantityRule
from ...symbolic.quantities.target import DEVIATION, EXPECTILE, HUBER, MEAN, QUANTILE, SD, SHORTFALL, VARIANCE
from ...symbolic.terms import node, substitute, symbol
from ..assumptions import assumptions
from ..blocks import Banner, Block, Charts, Formula, Paragraph, Section, Tone
from ..words import in_words, printable
from .calls import about_the_gradient
from .report import AnyReport, Detail
from .subject import BY_VALUES, by_its_place, read_as

# A catalogue entry to suggest, by the target's last statistic. It is audited before it is suggested.
_FIXES = {MEAN: "squared-error", QUANTILE: "pinball", EXPECTILE: "asymmetric-squared-error", HUBER: "huber"}
_FIXES |= {SD: "gaussian", VARIANCE: "dawid-sebastiani", DEVIATION: "laplace", SHORTFALL: "fz0"}
_TONES: dict[bool | None, Tone] = {True: "good", False: "bad", None: "neutral"}
_LONGEST_FIX = 200  # A suggested loss is written out only if it has at most this many characters.
_IS_STRICT = "whatever a forecaster believes, any report that is not honest does worse."


class QuantityReport(AnyReport):
    """The report of a `QuantityAudit`. `wanted` is the target in words, and is empty for the target "any"."""

    def __init__(self, audit: QuantityAudit, detail: Detail) -> None:
        self.audit, self.rule, self.detail = audit, audit.rule, detail
        self.wanted = target_in_words(self.rule.target)

    def blocks(self) -> Iterator[Block]:
        tone = "neutral" if self.audit.passes and not self.audit.is_consistent else _TONES[self.audit.passes]
        yield Banner(*self._headline(), tone, self._direction(), list(map(Paragraph, self._lead())))
        yield Section("", list(self._about_the_rule()))
        if self.detail is Detail.FULL and self.rule.formula and self.rule.target.statistics:
            from .quantity_plot import expected_loss_charts

            yield Charts(expected_loss_charts(self.audit))

    def column(self, title: str) -> list[Block]:
        banner, *others = self.blocks()
        return [Section(title, [banner]), *others]

    def title(self, place: int | None, longest: int) -> str:
        return printable(self.rule.label) if len(self.rule.label) <= longest else by_its_place(place)

    def json(self) -> dict[str, Any]:
        audit, calls = self.audit, self.rule.calls
        data: dict[str, Any] = {"kind": self.rule.kind, "rule": self.rule.to_json()}
        data |= {"consistency": audit.consistency, "basis": audit.basis}
        data |= {name: each.to_json() for name, each in (("witness", audit.witness), ("tie", audit.tie)) if each}
        data |= {"rewards": audit.rewards if self._has_rewards else None, "assumptions": assumptions(self.rule)}
        if audit.obligation:
            data["obligation"] = audit.obligation
        if calls:
            data |= {"convention": calls.convention, "calls": calls.count}
        if calls and calls.trains_to_truth is not None:
            data["trains_to_truth"] = calls.trains_to_truth
        return data

    def assumed(self) -> str:
        return " ".join([self._direction(), *self.rule.notes]) if self.audit.is_kind_inferred or self.rule.notes else ""

    @property
    def _has_rewards(self) -> bool:
        return self.detail is not Detail.VERDICT or not self.rule.target.statistics

    def _headline(self) -> tuple[str, str]:
        audit, calls, wanted = self.audit, self.rule.calls, self.wanted
        if not wanted:
            if audit.rewards:
                return f"It rewards {audit.rewards}", _IS_STRICT
            return "Undecided", "what it rewards could not be proved."
        if calls and calls.trains_to_truth is not None:
            rests = "rests at" if calls.trains_to_truth else "does not lead to"
            return "Its gradient is not that of its value", f"on the beliefs tried, training {rests} {wanted}."
        if audit.witness:
            some = " for some of its parameters" if self.rule.is_family else ""
            scope = ", as called" if calls else some
            return f"Inconsistent for {wanted}{scope}", "it pays to report something else."
        if audit.consistency == STRICTLY_CONSISTENT:
            return f"Strictly consistent for {wanted}", _IS_STRICT
        if audit.is_consistent and self.rule.is_family:
            return f"Consistent for {wanted}, but not always strictly", "in some members, other reports do as well."
        if audit.is_consistent:
            return f"Consistent for {wanted}, but not strictly", "no report does better, but some do as well."
        if calls:
            return f"No lie found about {wanted}", "this is a search, and not a proof."
        return f"Undecided for {wanted}", "the proof is not complete, and no lie was found."

    def _direction(self) -> str:
        return read_as(self.rule.kind, BY_VALUES if self.audit.is_kind_inferred else "")

    def _lead(self) -> Iterator[str]:
        audit = self.audit
        if example := audit.witness or audit.tie:
            yield f"For example, {example_in_words(self.rule, example)}."
        if audit.basis == SEARCH:
            yield from self._about_the_search()
        elif audit.obligation:
            yield f"What remains to prove: {audit.obligation}."
        if self.wanted and self._has_rewards and audit.rewards:
            yield f"It rewards {audit.rewards}."
        if audit.passes is False and self.detail is not Detail.VERDICT:
            yield from self._fix()

    def _about_the_search(self) -> Iterator[str]:
        from ...symbolic.quantities.likeness import likeness

        if self.rule.calls and (entry := likeness(self.rule, self.rule.calls)):
            yield f"On {len(self.rule.calls.values)} calls it matches `{entry.label}`, apart from a scale and offsets."
            alike = QuantityAudit(entry)
            if alike.is_consistent and self.wanted:
                yield f"That formula is proved {alike.consistency} for {self.wanted}."
            elif alike.rewards:
                yield f"That formula is proved to reward {alike.rewards}."
        calls = self.rule.calls
        is_searched = calls and calls.trains_to_truth is None and self.wanted
        if calls and is_searched and calls.most_seen:
            yield f"No report that was tried gains more than {to_digits(calls.most_seen, 2, ROUND_CEILING)}."
        if self.audit.passes:
            accepted = "no gain found is above the tolerance" if is_searched else f"training rests at {self.wanted}"
            yield f"Accepted: {accepted}. That is measured, and not proved."
        elif self.audit.passes is None and self.wanted:
            yield "To accept the result of a search, add a `--tolerance` that no gain exceeds."

    def _fix(self) -> Iterator[str]:
        """Suggest a loss from the catalogue, if it is proved strictly consistent for the same target and outcomes."""
        target = self.rule.target
        last, parameters = target.statistics[-1], [x for x in self.rule.parameters if x.name in target.symbols]
        with suppress(InputError):
            name = "absolute-error" if target.text == "median" else _FIXES[last.name]
            fix = audit_of(name, None, parameters, target=target.text, positive=self.rule.is_positive)
            if fix.consistency == STRICTLY_CONSISTENT and fix.rule.is_positive == self.rule.is_positive:
                formula = _in_names_of(self.rule, fix.rule)
                written = f", which is `{formula}`" if len(formula) <= _LONGEST_FIX and not fix.rule.parameters else ""
                of = f" of exp({self.rule.logarithm})" if self.rule.logarithm and not written else ""
                yield f"Fix: use a loss that is strictly consistent, such as {fix.rule.title}{of}{written}."

    def _about_the_rule(self) -> Iterator[Block]:
        rule = self.rule
        if self.detail is Detail.FULL and rule.formula:  # The page's heading has named the rule.
            yield Formula(rule.formula, parse(rule.formula))
        elif rule.title in FOR_NUMBERS:
            yield Paragraph(f"The rule is {rule.label}: {rule.formula}")
        else:
            yield Paragraph(f"The rule is {rule.label}")
        if rule.notes:
            yield Paragraph(" ".join(rule.notes), is_quiet=True)
        if calls := rule.calls:
            noun = "reports" if len(rule.reports) > 1 else "report"
            given = f"the {noun} {in_words(calls.reports)} and the outcome {calls.outcome}"
            yield Paragraph(
                f"It was called at least {calls.count:,} times, with {given} as {calls.convention}.", is_quiet=True
            )
            if calls.untested_gradient:
                yield about_the_gradient(calls.untested_gradient)
        yield Paragraph(assumptions(rule), is_quiet=True)


def _in_names_of(rule: QuantityRule, fix: QuantityRule) -> str:
    """Write a suggested loss with the names of the author's rule, and in its units."""
    own = [symbol(name) for name in (*rule.reports, rule.outcome)]
    if rule.logarithm:
        own[-2] = node("exp", symbol(rule.logarithm))
    names = dict(zip(map(symbol, (*fix.reports, fix.outcome)), own, strict=True))
    return text(in_decimals(substitute(parse(fix.formula), names)))


def example_in_words(rule: QuantityRule, example: QuantityWitness) -> str:
    """Tell a lie or a tie. Among several reports, only those that differ from the honest ones are named."""
    pairs = zip(example.outcomes, example.chances, strict=True)
    belief = in_words([f"{_plain(outcome)} with chance {chance}" for outcome, chance in pairs])
    reports = zip(rule.reports, example.honest, example.report, strict=True)
    moved = [(name, own, lie) for name, own, lie in reports if own != lie]
    lies = in_words([f"{name} = {_plain(lie)}" for name, _, lie in moved])
    honest = "the honest " + in_words([f"{name} = {_plain(own)}" for name, own, _ in moved])
    verb = "loses" if rule.kind == "loss" else "scores"
    result = f"{verb} {example.lie} where {honest} {verb} {example.honesty}" if example.lie else f"ties with {honest}"
    words = f"believing {belief}, reporting {lies} {result}"
    if example.parameters:
        member = in_words([f"{name} = {value}" for name, value in example.parameters.items()])
        words = f"with {member}, {words}"
    return f"{words}, with every other report honest" if len(moved) < len(rule.reports) else words


def _plain(number: Fraction | str) -> str:
    return text(in_decimals(parse(str(number))))
