"""Facts, and the rules that make them. Nothing outside this file can.

A fact says that its claim holds for all values of its free names at which its hypotheses do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass
from functools import lru_cache

from ....common.errors import InputError
from ....symbolic.functions import TRUE
from ....symbolic.parameters import Parameter
from ....symbolic.terms import ONE, ZERO, Term, node, subterms, symbol
from ...core import smt
from ...core.algebra import Unproved
from ...core.branches import resolve
from ...core.enclosure import precision
from ...core.kernel import UNIT, Advisor, Kernel
from . import analysis, arithmetic
from .syntax import IllFormed, apply, forall, free, implies, is_natural, make, replace

_SEAL = object()
_ELEMENTARY = {"num", "sym", "add", "mul", "log", "exp"}
_answer = lru_cache(maxsize=4096)(smt.answer)


@dataclass(frozen=True, eq=False)
class Fact:
    seal: InitVar[object]
    claim: Term
    hypotheses: frozenset[Term]
    parents: "tuple[Fact, ...]"
    principle: str  # the principle of mathematics that it applies, if any
    label: str  # how the proof put this step, if it is one
    query: str  # what z3 found unsatisfiable, if it was asked

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise IllFormed("only a rule of the logic can make a fact")


def _fact(
    claim: Term,
    parents: Sequence[Fact] = (),
    hypotheses: frozenset[Term] | None = None,
    principle: str = "",
    label: str = "",
    query: str = "",
) -> Fact:
    """Unless they are given, the hypotheses are all those of the parents."""
    if hypotheses is None:
        hypotheses = frozenset().union(*[parent.hypotheses for parent in parents])
    return Fact(_SEAL, claim, hypotheses, tuple(parents), principle, label, query)


def assume(condition: Term) -> Fact:
    return _fact(condition, hypotheses=frozenset([condition]))


def discharge(condition: Term, fact: Fact) -> Fact:
    return _fact(implies(condition, fact.claim), [fact], fact.hypotheses - {condition})


def cut(lemma: Fact, fact: Fact) -> Fact:
    """The fact, less the hypothesis that the lemma proves."""
    return _fact(fact.claim, [lemma, fact], lemma.hypotheses | (fact.hypotheses - {lemma.claim}))


def conclude(claim: Term, facts: Sequence[Fact], label: str = "") -> Fact:
    """What follows from the facts by the arithmetic of the reals."""
    query = arithmetic.query([fact.claim for fact in facts], claim)
    if (answer := _answer(query)) != smt.UNSAT:
        reason = "does not follow" if answer == smt.SAT else "is too hard for z3"
        raise Unproved(f"{label or 'a step'} {reason}")
    return _fact(claim, facts, label=label, query=query)


def instantiate(fact: Fact, values: Mapping[str, Term]) -> Fact:
    hypotheses = frozenset(replace(hypothesis, values) for hypothesis in fact.hypotheses)
    return _fact(replace(fact.claim, values), [fact], hypotheses)


def specialise(fact: Fact) -> Fact:
    """From forall(x, c), c."""
    if fact.claim.op != "forall":
        raise IllFormed("only a universal claim can be specialised")
    return _fact(fact.claim.args[0].args[1], [fact])


def generalise(name: str, fact: Fact) -> Fact:
    """From c, forall(x, c), if nothing is assumed of x."""
    if any(name in free(hypothesis) for hypothesis in fact.hypotheses):
        raise IllFormed(f"something is assumed of {name}, so it is not arbitrary")
    return _fact(forall(symbol(name), fact.claim), [fact])


def induct(name: str, invariant: Term, base: Fact, step: Fact) -> Fact:
    """From c(0), and that each c(k) implies c(k + 1), c(k)."""
    k = symbol(name)
    carries_on = forall(k, implies(invariant, replace(invariant, {name: make("add", k, ONE)})))
    if not is_natural(k) or base.claim is not replace(invariant, {name: ZERO}) or step.claim is not carries_on:
        raise IllFormed("an induction needs its invariant's own base and step")
    return _fact(invariant, [base, step], principle="induction")


def unfold(summand: Term, count: Term) -> Fact:
    """The recursion that defines a sum: it is 0 over no terms, and one more term adds that term."""
    if summand.op != "lambda" or not is_natural(summand.args[0]) or not is_natural(count):
        raise IllFormed("a sum takes a natural index up to a natural count")
    empty, shorter, longer = (node("sum", summand, each) for each in (ZERO, count, make("add", count, ONE)))
    return _fact(node("and", node("==", empty, ZERO), node("==", longer, node("add", shorter, apply(summand, count)))))


def identity(equation: Term, positive: Sequence[str], advisor: Advisor) -> Fact:
    """An identity of log and exp for positive values of some variables, by the algebra that audits use."""
    if equation.op != "==" or any(part.op not in _ELEMENTARY for part in subterms(equation)[1:]):
        raise IllFormed("an identity is an equation between sums, products, logarithms and exponentials")
    if "p" in free(equation):
        raise IllFormed("the name p belongs to the audit's kernel")
    positive = tuple(positive)  # so that what is assumed below is what is recorded
    ranges = [Parameter.read(f"{name}>{0 if name in positive else '-oo'}") for name in sorted(free(equation))]
    kernel = Kernel(advisor, ranges)
    with precision(kernel.bits):
        try:
            left, right = (resolve(kernel, side, UNIT) for side in equation.args)
            logarithms = [resolve(kernel, part.args[0], UNIT) for part in subterms(equation) if part.op == "log"]
        except InputError as reason:
            raise Unproved(f"an identity is defined ({reason})") from None
        if any(kernel.sign(x) <= 0 for x in logarithms) or not kernel.is_zero(left - right):
            raise Unproved("an identity does not hold")
    signs = node("and", *[node(">", symbol(name), ZERO) for name in positive]) if positive else TRUE
    return _fact(implies(signs, equation))


def mean_value(x: Term, f: Term, a: Term, b: Term, derivatives: Sequence[Fact] = ()) -> Fact:
    slopes = {}
    for fact in derivatives:
        if fact.claim.op != "derivative" or any(function.args[0] is not x for function in fact.claim.args):
            raise IllFormed(f"a derivative in {x.name} is needed")
        function, slope = (each.args[1] for each in fact.claim.args)
        slopes[function] = slope
    return _fact(analysis.mean_value(x, f, a, b, slopes), derivatives, principle="the mean value theorem")


def intermediate_value(x: Term, f: Term) -> Fact:
    return _fact(analysis.intermediate_value(x, f), principle="the intermediate value theorem")


def continuity(x: Term, f: Term, formula: Term) -> Fact:
    return _fact(analysis.continuity(x, f, formula), principle="continuity of sums, products and compositions")


def archimedes() -> Fact:
    return _fact(analysis.archimedes(), principle="the Archimedean property")
