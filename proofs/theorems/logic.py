"""Obligations, and how each kind is discharged.

An obligation says that its premises imply its claim for all real values of its variables. A later obligation may
use an instance of an earlier one, and inherits whatever that one assumed.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product

from ...common.errors import InputError, Undecided
from ...symbolic.functions import FALSE
from ...symbolic.parameters import Parameter
from ...symbolic.parser import parse, parse_condition
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import ONE, ZERO, P, Term, add, build, derivative, node, number, substitute, subterms, symbol
from ..audit import audit
from ..constant import ABOUT
from ..core import smt
from ..core.algebra import Unproved
from ..core.branches import resolve
from ..core.enclosure import BOTTOM, TOP, Interval, ends, evaluate, precision
from ..core.kernel import UNIT, Kernel
from ..search.advisor import Search

INDUCTION, MEAN_VALUE = "induction", "the mean value theorem"
INTERMEDIATE_VALUE, LIMITS = "the intermediate value theorem", "passing to a limit"
_RESOURCE_LIMIT = 20_000_000


@dataclass(frozen=True, eq=False)
class Step:
    """Decided by z3. `where` is substituted into the claim, and `assumes` names a principle that this step feeds."""

    label: str
    claim: str
    given: tuple[str, ...] = ()
    using: "tuple[Use, ...]" = ()
    where: Mapping[str, str] = field(default_factory=dict)
    assumes: str | None = None

    @property
    def premises(self) -> list[Term]:
        return list(map(parse_condition, self.given))

    @property
    def conclusion(self) -> Term:
        return _instance(parse_condition(self.claim), self.where)

    @property
    def names_functions(self) -> bool:
        return any(use.step.names_functions for use in self.using)

    def __call__(self, **values: str) -> "Use":
        return Use(self, values)

    def __str__(self) -> str:
        premises = [*filter(None, [getattr(self, "over", "")]), *self.given]
        values = ", ".join(f"{name} := {value}" for name, value in self.where.items())
        return "; ".join(premises) + "  ⟹  " * bool(premises) + self.claim + f"  with {values}" * bool(values)

    def discharge(self) -> list[str]:
        """The queries that were solved. Raises `Undecided` if the obligation is not met."""
        return [self._solve(self.conclusion)]

    def _solve(self, claim: Term) -> str:
        premises = [*self.premises, *[use.fact for use in self.using]]
        with precision(64):
            consistency, script = (smt.query(premises, goal, _enclose) for goal in (FALSE, claim))
        if not smt.is_unsatisfiable(script, _RESOURCE_LIMIT):
            raise Unproved(text(claim))
        if str(smt.solver_for(consistency, _RESOURCE_LIMIT).check()) != "sat":
            raise Unproved("the premises can hold together")
        return script


@dataclass(frozen=True, eq=False)
class Use:
    step: Step
    values: Mapping[str, str]

    @property
    def fact(self) -> Term:
        if self.values and self.step.names_functions:
            raise Unproved("a variable that stands for a function keeps its meaning, and takes no other value")
        implication = node("or", node("not", node("and", *self.step.premises)), self.step.conclusion)
        return _instance(implication, self.values)


@dataclass(frozen=True, eq=False)
class Calculus(Step):
    """A claim f ≥ g as `over` varies. The difference is zero at `centre`, and its slope has the sign of the distance
    from there, or its slope is zero there too and it is convex (`order` 2).

    `rates` gives the derivatives of variables that stand for functions, and `centre` gives their values.
    With `falls`, the difference instead falls through zero, so the claim is reversed beyond the centre.
    """

    over: str = ""
    centre: Mapping[str, str] = field(default_factory=dict)
    rates: Mapping[str, str] = field(default_factory=dict)
    order: int = 1
    falls: bool = False
    assumes: str | None = MEAN_VALUE

    @property
    def premises(self) -> list[Term]:
        return [Parameter.read(self.over).condition, *super().premises]

    @property
    def names_functions(self) -> bool:
        return bool(self.rates) or super().names_functions

    @property
    def conclusion(self) -> Term:
        claim, name = super().conclusion, Parameter.read(self.over).name
        side = symbol(name), parse(self.centre[name])
        before, beyond = (
            node("or", node(">", *side), claim),
            node("or", node("<", *side), node(claim.op, *claim.args[::-1])),
        )
        return node("and", before, beyond) if self.falls else claim

    def discharge(self) -> list[str]:
        variable, claim = Parameter.read(self.over), super().conclusion
        # A premise about the variable could cut its interval in two, unless it concerns a rate at each point.
        pointwise = frozenset().union(*[parse(rate).symbols for rate in self.rates.values()]) - {variable.name}
        for premise in super().premises:
            if premise.symbols & {variable.name, *self.rates} and not premise.symbols & pointwise:
                raise Unproved("the variable ranges over an interval")
        left, right = (substitute(side, {}, build) for side in claim.args)
        excess = (left - right) * {">=": 1, "<=": -1}[claim.op]
        slopes = [excess]
        for _ in range(self.order):
            rates = {variable.name: ONE} | {name: parse(rate) for name, rate in self.rates.items()}
            slopes.append(add(*[_partial(slopes[-1], name) * rate for name, rate in rates.items()]))
        centre = {symbol(name): parse(value) for name, value in self.centre.items()}
        distance = symbol(variable.name) - centre[symbol(variable.name)]
        goals = [node(">", part.args[0], ZERO) for part in subterms(claim) if _needs_positive_argument(part)]
        goals += [substitute(variable.condition, centre)]
        goals += [node("==", substitute(slope, centre, build), ZERO) for slope in slopes[:-1]]
        goals += [node(">=", slopes[-1] * (-1 if self.falls else distance ** (2 - self.order)), ZERO)]
        return list(map(self._solve, goals))


@dataclass(frozen=True, eq=False)
class Exact(Step):
    """Decided by the core's algebra and enclosures. Each premise gives one variable's range, or its value."""

    @property
    def premises(self) -> list[Term]:
        return [Parameter.read(each).condition for each in self.given]

    def discharge(self) -> list[str]:
        for case in product(*[Parameter.read(each).split(()) for each in self.given]):
            values = {symbol(each.name): number(each.value) for each in case if each.value is not None}
            _decide(substitute(self.conclusion, values), [each for each in case if each.value is None])
        return []


@dataclass(frozen=True, eq=False)
class Audited(Step):
    """A claim about the audit of a rule, in its exact constants and the flags `strict`, `improper` and `bounded`."""

    rule: str = ""
    kind: str | None = None
    parameters: tuple[str, ...] = ()

    @property
    def premises(self) -> list[Term]:
        return [FALSE]  # it concerns one rule, so no other step may instantiate it

    def __str__(self) -> str:
        return f"for {Rule.of(self.rule, self.kind, self.parameters).label}: {self.claim}"

    def discharge(self) -> list[str]:
        found = audit(self.rule, self.kind, self.parameters)
        if found.obligation:
            raise Unproved(found.obligation)
        flags = {"strict": found.properness == "strictly proper", "improper": not found.is_proper}
        values = {}
        for name in self.conclusion.symbols:
            if name not in ABOUT:
                values[symbol(name)] = number(int(found.bounded if name == "bounded" else flags[name]))
            elif (constant := found.constant(name)) and constant.formula:
                values[symbol(name)] = parse(constant.formula)
            else:
                raise Unproved(f"{name} has a closed form")
        _decide(substitute(self.conclusion, values), [])
        return []


@dataclass(frozen=True)
class Theorem:
    """`near_miss` is a small change of text that makes it false. An erratum's steps build a counterexample."""

    name: str
    statement: str
    steps: tuple[Step, ...]
    near_miss: tuple[str, str]
    rests_on: "tuple[Theorem, ...]" = ()
    is_erratum: bool = False

    def altered(self) -> "Theorem":
        """The theorem with its near miss made in every one of its own steps."""

        def changed(value: str) -> str:
            return value.replace(*self.near_miss)

        @cache
        def alter(step: Step) -> Step:
            if step not in self.steps:
                return step
            using = tuple(Use(alter(use.step), {k: changed(v) for k, v in use.values.items()}) for use in step.using)
            where = {name: changed(value) for name, value in step.where.items()}
            new = replace(
                step, claim=changed(step.claim), given=tuple(map(changed, step.given)), using=using, where=where
            )
            return replace(new, rule=changed(new.rule)) if isinstance(new, Audited) else new

        return replace(self, steps=tuple(map(alter, self.steps)))


@dataclass(frozen=True)
class Outcome:
    theorem: Theorem
    failures: dict[Step, str]
    assumed: tuple[str, ...]  # each principle, with the step that uses it
    queries: tuple[str, ...]

    @property
    def status(self) -> str:
        return "undecided" if self.failures else "refuted" if self.theorem.is_erratum else "proved"


def induction(
    label: str,
    invariant: str,
    start: Mapping[str, str],
    after: Mapping[str, str],
    given: Iterable[str] = (),
    each_time: Iterable[str] = (),
    using: Iterable[Use] = (),
    using_at_start: Iterable[Use] = (),
) -> tuple[Step, Step]:
    """The base and the step, both made from the one invariant."""
    return (
        Step(f"{label}: base", invariant, tuple(given), tuple(using_at_start), start),
        Step(f"{label}: step", invariant, (*given, *each_time, invariant), tuple(using), after, INDUCTION),
    )


def verify(theorem: Theorem) -> Outcome:
    needed, theorems = list(theorem.steps), [theorem]
    for each in theorems:
        theorems += each.rests_on
        needed += each.steps
    for step in needed:
        needed += [use.step for use in step.using if use.step not in needed]
    results = {step: _attempt(step) for step in needed}
    return Outcome(
        theorem,
        {step: result for step, result in results.items() if isinstance(result, str)},
        tuple(dict.fromkeys(f"{step.assumes} ({step.label})" for step in results if step.assumes)),
        tuple(query for step in theorem.steps if not isinstance(found := results[step], str) for query in found),
    )


@cache
def _attempt(step: Step) -> list[str] | str:
    try:
        return step.discharge()
    except (Undecided, InputError) as reason:
        return str(reason)


def _instance(term: Term, values: Mapping[str, str]) -> Term:
    return substitute(term, {symbol(name): parse(value) for name, value in values.items()})


def _enclose(term: Term) -> Interval:
    return (BOTTOM, TOP) if term.symbols else ends(evaluate(term))


def _needs_positive_argument(term: Term) -> bool:
    return term.op == "log" or (term.op == "pow" and not (term.args[1].is_integer and term.args[1].value > 0))


def _partial(term: Term, name: str) -> Term:
    swap = {P: symbol(name), symbol(name): P}
    return substitute(derivative(substitute(term, swap, build)), swap, build)


def _decide(claim: Term, ranges: list[Parameter]) -> None:
    if "p" in claim.symbols:
        raise Unproved("an exact claim leaves the name p to the core")
    kernel = Kernel(Search(), ranges)
    with precision(kernel.bits):
        if resolve(kernel, node("Piecewise", ONE, claim, ZERO, node("and")), UNIT) is not ONE:
            raise Unproved(text(claim))
