"""A theorem is a goal and a proof. Its status, and all that it rests on, are read off the fact that the proof makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...common.errors import Undecided
from ..core.algebra import Unproved
from .logic import rules
from .logic.goal import Goal
from .logic.rules import Fact
from .logic.syntax import IllFormed, read_value
from .tactics import Known, closed, prove

PROVED, REFUTED, PARTLY_CHECKED, UNDECIDED = "proved", "refuted", "partly checked", "undecided"


class Context:
    """A goal's premises and definitions by name, as in `given.rate` or `given.w`, for its proof to use."""

    def __init__(self, goal: Goal) -> None:
        self._goal = goal

    def __getattr__(self, name: str) -> Known:
        if name not in self._goal.hypotheses:
            raise IllFormed(f"nothing called {name} is given")
        return Known(tuple(map(rules.assume, self._goal.hypotheses[name])))

    def use(self, theorem: "Theorem", *because: Known, **values: str) -> Known:
        """Another theorem's claim, with values for its names.

        Each of its hypotheses is proved from the one here that has the same name, and from these facts.
        """
        read = {name: read_value(value) for name, value in values.items()}
        fact = rules.instantiate(theorem.fact, read)
        for name, formulas in theorem.goal.hypotheses.items():
            namesake = [getattr(self, name)] if name in self._goal.hypotheses else []
            for wanted in (rules.instantiate(rules.assume(formula), read).claim for formula in formulas):
                if wanted in fact.hypotheses and wanted not in self._goal.formulas:
                    fact = rules.cut(prove(wanted, *namesake, *because, label=f"{theorem.name}: {name}"), fact)
        return Known.of(fact)


Proof = Callable[[Context], Known]


@dataclass(frozen=True, eq=False)
class Theorem:
    """`statement` is a caption for the goal. An erratum's is what was claimed, and its goal is the counterexample.

    `missing` says what the named result has that the goal does not. The goal itself is always proved whole.
    """

    name: str
    statement: str
    goal: Goal
    proof: Proof
    missing: str = ""
    is_erratum: bool = False

    @cached_property
    def fact(self) -> Fact:
        """Raises `Undecided` unless the proof ends in the goal's claim, assuming only what the goal gives."""
        try:
            found = prove(self.goal.claim, self.proof(Context(self.goal)), label=self.goal.claim_text)
        except IllFormed as fault:
            raise Unproved(f"{self.name}: {fault}") from None
        if not self.goal.is_met_by(found):
            raise Unproved(f"{self.name}: the proof assumes what the goal does not give")
        return found

    def __call__(self, **values: str) -> Known:
        """That an instance of its premises implies the same instance of its claim."""
        return Known.of(closed(self.fact))(**values)


def theorem(
    name: str,
    statement: str,
    *,
    claim: str,
    given: Mapping[str, str] | None = None,
    define: Sequence[str] = (),
    missing: str = "",
    is_erratum: bool = False,
) -> Callable[[Proof], Theorem]:
    """Decorates a proof."""
    return lambda proof: Theorem(name, statement, Goal(given or {}, define, claim), proof, missing, is_erratum)


def lemma(claim: str, given: str = "0 == 0") -> Callable[[Proof], Theorem]:
    """Decorates the proof of a small result that is not listed. Its premise is `given.premise`."""
    return theorem(claim, "", claim=claim, given={"premise": given})


def part_of(name: str, statement: str, proved: Theorem, missing: str) -> Theorem:
    """A result of which only one case, another theorem, is proved."""
    return Theorem(name, statement, proved.goal, lambda given: given.use(proved), missing)


@dataclass(frozen=True)
class Outcome:
    """`steps` are the theorem's own, and `rests_on` the listed results that it cites. The rest covers those too."""

    theorem: Theorem
    failure: str = ""
    rests_on: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.failure:
            return UNDECIDED
        if self.theorem.missing:
            return PARTLY_CHECKED
        return REFUTED if self.theorem.is_erratum else PROVED


def verify(theorem: Theorem, listed: Sequence[Theorem] = ()) -> Outcome:
    try:
        fact = theorem.fact
    except Undecided as failure:
        return Outcome(theorem, str(failure))
    # A result that the proof has cited has been proved by now.
    names = {each.fact: each.name for each in listed if each is not theorem and "fact" in vars(each)}
    own, everything = _ancestry(fact, names), _ancestry(fact, {})
    return Outcome(
        theorem,
        rests_on=[names[each] for each in own if each in names],
        assumed=sorted({each.principle for each in everything if each.principle}),
        steps=list(dict.fromkeys(each.label for each in own if each.label and each not in names)),
        queries=list(dict.fromkeys(each.query for each in everything if each.query)),
    )


def _ancestry(fact: Fact, cited: Mapping[Fact, str]) -> list[Fact]:
    """The facts that this one was made from, each after its parents, going no further back than a cited result."""
    found: dict[Fact, None] = {}

    def visit(each: Fact) -> None:
        if each not in found:
            for parent in () if each in cited else each.parents:
                visit(parent)
            found[each] = None

    visit(fact)
    return list(found)
