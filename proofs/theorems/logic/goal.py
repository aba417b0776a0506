"""What a theorem states: definitions, premises and one claim, for all values of every other name.

A definition is `f(x, y) = value`, or the recursion `f(0, y) = value; f(t + 1, y) = value`. Only well-founded ones
are accepted, so whatever the free names are, some functions satisfy them all, and no contradiction can come of them.
The premises could still contradict each other, which would make any claim true. An example shows that they do not.
"""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ....symbolic.terms import ONE, ZERO, Term, node, subterms
from .rules import Fact
from .sorts import NATURALS, IllFormed, arities, free, is_natural, require_conditions
from .syntax import forall, read_condition, read_value, replace

EXPLICIT, BASE, STEP = "explicit", "base", "step"


class _Clause(NamedTuple):
    """One equation of a definition: an explicit one, or the base or the step of a recursion."""

    name: str
    kind: str
    parameters: tuple[Term, ...]  # a step's first is the t of t + 1, and a base has none for its 0
    left: Term
    value: Term

    @property
    def equation(self) -> Term:
        equation = node("==", self.left, self.value)
        for parameter in reversed(self.parameters):
            equation = forall(parameter, equation)
        return equation

    @property
    def mentions(self) -> frozenset[str]:
        return free(self.value) - {parameter.name for parameter in self.parameters}


class Sequent:
    """A claim to be proved, and the named hypotheses that its proof may use."""

    def __init__(self, hypotheses: Mapping[str, Sequence[Term]], claim: Term) -> None:
        self.hypotheses, self.claim = hypotheses, claim
        self.formulas = frozenset(formula for formulas in hypotheses.values() for formula in formulas)
        require_conditions(claim, *self.formulas)

    def is_met_by(self, fact: Fact) -> bool:
        return type(fact) is Fact and fact.claim is self.claim and fact.hypotheses <= self.formulas


class Proposition(Sequent):
    """A theorem's formal statement, read from text: named premises, definitions and one claim.

    >>> print(Proposition({"rate": "0 < eta < 1"}, ["w(0) = 1; w(t + 1) = w(t)*(1 - eta)"], "w(T) > 0"))
    for all naturals T; reals eta
    where w(0) = 1; w(t + 1) = w(t)*(1 - eta)
    given 0 < eta < 1
    then  w(T) > 0
    """

    def __init__(self, given: Mapping[str, str], define: Sequence[str], claim: str) -> None:
        self.given, self.define, self.claim_text = dict(given), tuple(define), claim
        definitions = list(map(_definition, define))
        _require_well_founded(definitions)
        self.defined = {clauses[0].name for clauses in definitions}
        if clash := self.defined & given.keys():
            raise IllFormed(f"{min(clash)} names both a premise and a definition")
        premises = {name: [read_condition(text)] for name, text in given.items()}
        equations = {clauses[0].name: [clause.equation for clause in clauses] for clauses in definitions}
        super().__init__(premises | equations, read_condition(claim))
        self.arities = arities([self.claim, *self.formulas])
        self.free_names = sorted(self.arities.keys() - self.defined)

    def premises_at(self, example: Mapping[str, str]) -> Sequent:
        """Return what must be proved of an example: that each premise holds at its values, by the definitions alone.

        A value may mention no name. One that mentioned a defined name could make the definitions circular.
        """
        values = {name: read_value(text) for name, text in example.items()}
        if sorted(values) != self.free_names:
            raise IllFormed(f"an example must give values to exactly these names: {', '.join(self.free_names)}")
        if any(map(free, values.values())):
            raise IllFormed("the values in an example may mention no name")
        require_conditions(replace(self.claim, values))  # for the sort of a name that only the claim has
        at_values = {name: [replace(each, values) for each in formulas] for name, formulas in self.hypotheses.items()}
        premises = node("and", *[at_values[name][0] for name in self.given])
        return Sequent({name: at_values[name] for name in self.defined}, premises)

    def __str__(self) -> str:
        names = self.free_names
        sorts = {
            "naturals": [name for name in names if name in NATURALS],
            "reals": [name for name in names if name not in NATURALS and not self.arities[name]],
            "functions": [name for name in names if self.arities[name]],
        }
        declared = "; ".join(f"{sort} {', '.join(members)}" for sort, members in sorts.items() if members)
        lines = [f"for all {declared}"] if declared else []
        lines += [f"where {definition}" for definition in self.define]
        lines += [f"given {premise}" for premise in self.given.values()]
        return "\n".join([*lines, f"then  {self.claim_text}"])


def _definition(text: str) -> list[_Clause]:
    clauses = list(map(_clause, text.split(";")))
    heads = {clause.name for clause in clauses}
    if [clause.kind for clause in clauses] not in ([EXPLICIT], [BASE, STEP]) or len(heads) > 1:
        raise IllFormed(f"{text} is neither one equation, nor a base and a step of one function")
    return clauses


def _clause(text: str) -> _Clause:
    written_left, _, written_value = text.partition(" = ")
    left, value = read_value(written_left), read_value(written_value)
    head, *parameters = left.args if left.op == "call" else [left]
    kind = EXPLICIT
    if parameters and parameters[0] is ZERO:
        kind, parameters = BASE, parameters[1:]
    elif parameters and parameters[0].op == "add" and parameters[0].args[1] is ONE and is_natural(parameters[0]):
        kind, parameters = STEP, [parameters[0].args[0], *parameters[1:]]
    names = [head, *parameters]
    rebound = {part.args[0] for part in subterms(value) if part.op == "lambda"}
    if any(name.op != "sym" for name in names) or len(set(names)) < len(names) or rebound & set(names):
        raise IllFormed(f"{text} must have distinct names on its left, which no sum on its right binds again")
    if is_natural(head):
        raise IllFormed(f"{text} must define a real number")
    return _Clause(head.name, kind, tuple(parameters), left, value)


def _require_well_founded(definitions: list[list[_Clause]]) -> None:
    """Require that each value is defined from earlier ones.

    Functions that depend on each other may do so only at the round t, and every circle must pass through a step.
    """
    uses = {clauses[0].name: {name for clause in clauses for name in clause.mentions} for clauses in definitions}
    if len(uses) < len(definitions):
        raise IllFormed("a name is defined twice")
    within_a_round: dict[str, set[str]] = {}
    for clause in (clause for clauses in definitions for clause in clauses):
        circular = {name for name in clause.mentions if clause.name in _reach(name, uses)}
        if not circular:
            continue
        rounds = {x.args[1] for x in subterms(clause.value) if x.op == "call" and x.args[0].name in circular}
        if clause.kind == BASE or not clause.parameters or rounds != {clause.parameters[0]}:
            raise IllFormed(f"{clause.name} is not defined from earlier rounds")
        if clause.kind == EXPLICIT:
            within_a_round[clause.name] = circular
    try:
        TopologicalSorter(within_a_round).prepare()
    except CycleError as cycle:
        raise IllFormed(f"{cycle.args[1][0]} is defined by itself") from None


def _reach(start: str, uses: Mapping[str, set[str]]) -> list[str]:
    """Return the name, and all that its definition depends on."""
    reached = [start]
    for name in reached:
        reached += uses.get(name, set()) - set(reached)
    return reached
