"""The audit of a loss for forecasts of a number: whether it is consistent for a target, and what it rewards."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import arb, fmpq

from ...common.errors import InputError, Withdrawn
from ...symbolic.evaluator import Evaluator
from ...symbolic.parameters import ParameterSpec
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ...symbolic.quantities.making import quantity_rule
from ...symbolic.quantities.reward import Reward
from ...symbolic.quantities.roles import kind_by_values
from ...symbolic.quantities.rule import QuantityRule
from ...symbolic.rule import is_code
from ..certificates import Draft, sealed
from ..core.shape import UNDECIDED
from ..opinion.quantities import on_claims
from ..quantities.core.certificate import FORMAT
from ..quantities.core.problem import CONSISTENT, INCONSISTENT, STRICTLY_CONSISTENT, ReportPair
from ..quantities.prover import FoundExample, QuantityProver, QuantityVerdict
from .constant import fraction
from .kinds import FORMULA, SEARCH, AnyAudit, AuditKind
from .witness import apart, told_apart


@dataclass(frozen=True)
class QuantityWitness:
    """A belief on a few outcomes, the honest report, and a report that does better or, in a tie, just as well.

    A report is a formula for each of the target's statistics, in sympy's syntax.
    """

    outcomes: tuple[Fraction, ...]
    chances: tuple[Fraction, ...]
    honest: tuple[str, ...]
    report: tuple[str, ...]
    lie: str = ""  # the report's expectation, with enough digits to tell it from honesty's. Both are empty in a tie.
    honesty: str = ""
    parameters: dict[str, Fraction] = field(default_factory=dict, hash=False)

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {key: list(map(str, getattr(self, key))) for key in ReportPair._fields}
        if self.parameters:
            data["parameters"] = {name: str(value) for name, value in self.parameters.items()}
        return data


class QuantityAudit(AnyAudit, kind=AuditKind.QUANTITY):
    """What is known of a loss for forecasts of a number. `propriety.audit` makes one when it is given a `target`.

    `consistency` is "strictly consistent", "consistent", "inconsistent" or "undecided". An inconsistent loss has a
    `witness`, and one that is merely consistent has a `tie`. An undecided one has an `obligation`.

    >>> from propriety import audit
    >>> found = audit("Abs(x - y)/y", target="median", positive=True)
    >>> found.consistency, found.rewards
    ('inconsistent', 'the median, weighted by 1/y, so forecasts will run low')
    """

    def __init__(self, rule: QuantityRule, tolerance: Fraction | None = None) -> None:
        self.tolerance, self.is_kind_inferred = tolerance, rule.kind is None
        self.rule = replace(rule, kind=rule.kind or _kind_of(rule))
        self.witness: QuantityWitness | None = None
        self.tie: QuantityWitness | None = None
        self._prover = QuantityProver(self.rule)
        self._settle(self._verdict_by_proof() if rule.formula else self._verdict_by_search())

    @property
    def basis(self) -> str:
        """What the verdict rests on: "formula", or "search" for code that is known only by its calls."""
        return FORMULA if self.rule.formula else SEARCH

    @property
    def is_consistent(self) -> bool:
        return self.consistency in (CONSISTENT, STRICTLY_CONSISTENT)

    @property
    def passes(self) -> bool | None:
        """Whether the loss is proved consistent, or a search found no lie that gains more than the tolerance."""
        calls = self.rule.calls
        if calls and calls.trains_to_truth is not None:
            return calls.trains_to_truth and (True if self.tolerance is not None else None)
        if calls and self.rule.target.statistics and self.tolerance is not None and calls.most_seen <= self.tolerance:
            return True
        return False if self.witness else self.is_consistent or None

    @property
    def rewards(self) -> str | None:
        """What the loss is proved to reward, in words. It is None if that is the target itself, or is not known."""
        return self.reward and self.reward.in_words(self.rule)

    @cached_property
    def reward(self) -> Reward | None:
        """The parts of what `rewards` puts in words."""
        is_the_target = self.rule.target.statistics and self.is_consistent
        if is_the_target or not self.rule.formula or not (found := self._prover.reward()):
            return None
        try:
            on_claims(self.rule, {"rewards": found.to_json()})
        except Withdrawn:
            return None
        return found

    def certificate(self) -> dict[str, Any]:
        if not self.rule.formula:
            raise InputError("a search has no certificate or written proof. Those need code that reads as a formula")
        claims = {"rewards": self.reward.to_json()} if self.reward else {}
        draft = Draft(FORMAT, claims, self._prover.workshop.evidence, {"methods": self._methods})
        return sealed(self.rule, self._claims(), draft)

    def __repr__(self) -> str:
        return f"<Audit of {self.rule.label} for {self.rule.target.text}: {self.consistency}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the question. The proofs hold FLINT's objects and caches, so they are made again on loading."""
        return type(self), (self.rule, self.tolerance), {"is_kind_inferred": self.is_kind_inferred}

    def _verdict_by_proof(self) -> QuantityVerdict:
        if self.rule.target.statistics:
            verdict = self._prover.decide()
            if verdict.found and verdict.consistency == INCONSISTENT:
                self.witness = self._as_witness(verdict.found, pays=True)
            elif verdict.found:
                self.tie = self._as_witness(verdict.found, pays=False)
            return verdict
        # The target is "any". A loss is strictly consistent for whatever it is proved to reward.
        if self.reward:
            return QuantityVerdict(STRICTLY_CONSISTENT)
        self._prover.require_values()
        return QuantityVerdict(UNDECIDED, obligation="what it rewards, since its slope has none of the known forms")

    def _verdict_by_search(self) -> QuantityVerdict:
        if self.rule.calls and self.rule.calls.trains_to_truth is not None:
            return QuantityVerdict(UNDECIDED, obligation="its gradient is not that of its value, so no lie was sought")
        if not (move := self.rule.calls and self.rule.calls.lie):
            return QuantityVerdict(UNDECIDED, obligation="no lie was found, but a search is no proof")
        sign = 1 if self.rule.kind == "loss" else -1
        example = ReportPair(*move.belief, move.honest, move.report)
        self.witness = _witness(example, told_apart(arb(sign * move.lie), arb(sign * move.honesty)), {})
        return QuantityVerdict(INCONSISTENT)

    def _settle(self, verdict: QuantityVerdict) -> None:
        """Take the verdict, unless the second opinion finds an example against it."""
        self.consistency, self.obligation, self._methods = verdict.consistency, verdict.obligation, verdict.methods
        try:
            if self.rule.formula:
                on_claims(self.rule, self._claims())
        except Withdrawn as fault:
            self.consistency, self.obligation, self._methods = UNDECIDED, str(fault), {}
            self.witness = self.tie = None

    def _claims(self) -> dict[str, Any]:
        examples = {"witness": self.witness, "tie": self.tie}
        return {"consistency": self.consistency} | {name: each.to_json() for name, each in examples.items() if each}

    def _as_witness(self, found: FoundExample, pays: bool) -> QuantityWitness:
        member, example = found
        varying = {each.name for each in self.rule.parameters if each.is_range}
        values = {each.name: fraction(each.value) for each in member.case if each.name in varying}
        with member.working():
            honesty, lie = member.risks(example)
            risks = apart(member.kernel, lie, honesty, str(self.rule.kind)) if pays else ("", "")
            return _witness(example, risks, values)


def audit_for_target(
    rule: object,
    target: str,
    kind: str | None,
    parameters: ParameterSpec,
    tolerance: Fraction | None,
    options: dict[str, Any],
) -> QuantityAudit:
    """Do what `propriety.audit` does when it is given a target."""
    if others := options.keys() - {"report", "outcome", "positive", "scale", "run"}:
        flag = f"--{min(others).replace('_', '-')}"
        raise InputError(
            f"{flag} does not go with --target, which takes --report, --outcome, --positive, --scale and --run"
        )
    if tolerance is not None and not (options.get("run") and is_code(rule)):
        raise InputError("with --target, a --tolerance only accepts the search of code that is --run")
    made = quantity_rule(rule, target, kind, parameters, **options)
    return QuantityAudit(made, tolerance)


def _witness(example: ReportPair, risks: tuple[str, str], parameters: dict[str, Fraction]) -> QuantityWitness:
    outcomes, chances = (tuple(map(fraction, each)) for each in (example.outcomes, example.chances))
    honest, report = (tuple(map(text, each)) for each in (example.honest, example.report))
    return QuantityWitness(outcomes, chances, honest, report, *risks, parameters)


def _kind_of(rule: QuantityRule) -> str:
    """Tell a loss from a score, by the values of the family's usual member."""
    evaluate, formula = Evaluator(False), parse(rule.formula)
    member = {each.name: each.usual.value for each in rule.parameters}

    def value(reports: list[fmpq], outcome: fmpq) -> float:
        return float(arb(evaluate(formula, member | dict(zip(rule.ranges, (outcome, *reports), strict=True)))))

    return kind_by_values(rule.target, value)
