"""A proved rule over K outcomes, as one function of the outcome and the K probabilities, on the learner's scale."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import sympy as sp

from ...proofs.audit import audit
from ...symbolic.bridge import to_sympy
from ...symbolic.categories import coordinate
from ...symbolic.functions import in_primitives
from ...symbolic.rule import Rule
from ...symbolic.terms import Term, node, substitute, symbol
from ..arithmetic.base import Real
from ..arithmetic.exact import nearest_float
from .conditioning import regularised_beta
from .curves import rational
from .lambdified import by_halving, lambdify, which

if TYPE_CHECKING:
    from ...proofs.categories.audit import CategoricalAudit

_CHANCES = sp.Symbol("chances")
_SHORT_SUM = 4  # terms. A longer one is split, so that outcomes can share its halves.


@dataclass(frozen=True, eq=False)
class VectorLosses:
    """`formula` is κ·(ℓ_y − ℓ_y(e_y)), where `which` is y, counted from 0. `shared` defines its symbols, in order."""

    formula: sp.Expr
    shared: tuple[tuple[sp.Symbol, sp.Expr], ...]
    perfect: tuple[sp.Expr, ...]  # what a perfect forecast loses under each outcome, on the rule's own scale
    least: sp.Expr  # of those
    offsets: tuple[sp.Expr, ...]  # each less the least, times κ
    brier: sp.Expr  # The loss is this multiple of Σ(pᵢ − rᵢ)², or else it is 0.
    log: sp.Expr  # The same, for −log p[y].

    def function(self, library: Mapping[str, object], constant: Callable[[sp.Expr], Real]) -> Callable[..., Any]:
        return lambdify((which, _CHANCES), self.formula, library, constant, self.shared)

    @property
    def is_small(self) -> bool:
        """Whether it is known never to exceed 2."""
        return bool(0 < self.brier <= 1)

    @property
    def everything(self) -> sp.Tuple:
        return sp.Tuple(self.formula, *(value for _, value in self.shared))


def categorical_audit(rule: Rule) -> "CategoricalAudit":
    return cast("CategoricalAudit", audit(rule))


@lru_cache(maxsize=64)
def vector_losses(rule: Rule, kappa: Fraction) -> VectorLosses:
    facts, rate = categorical_audit(rule), rational(kappa)
    terms, shared = _with_shared_parts(facts.written_out)
    perfect = tuple(map(to_sympy, facts.perfect_losses))
    least = min(perfect, key=nearest_float)
    losses = [rate * (_in_sympy(term) - offset) for term, offset in zip(terms, perfect, strict=True)]
    formula = by_halving([(which < y, loss) for y, loss in enumerate(losses)])
    definitions = [(to_sympy(name), _in_sympy(term)) for name, term in shared]
    used = sp.Tuple(formula, *(value for _, value in definitions)).free_symbols
    scales = [rate * to_sympy(x) for x in facts.multiples_of_brier_and_log]
    offsets = tuple(rate * (offset - least) for offset in perfect)
    return VectorLosses(formula, (*_coordinates(len(terms), used), *definitions), perfect, least, offsets, *scales)


def _in_sympy(term: Term) -> sp.Expr:
    """With plain names for the coordinates, and only the functions that libraries have."""

    def incomplete(a: sp.Expr, b: sp.Expr, _: sp.Expr, x: sp.Expr) -> sp.Expr:
        return sp.betainc(a, b, 0, 1) * regularised_beta(a, b, x) if x.free_symbols else sp.betainc(a, b, 0, x)

    names = {symbol(name): _plain(symbol(name)) for name in term.symbols}
    return to_sympy(in_primitives(substitute(term, names))).replace(sp.betainc, incomplete)


def _plain(name: Term) -> Term:
    return symbol(name.name.replace("[", "_").removesuffix("]"))


def _coordinates(size: int, used: set[sp.Symbol]) -> list[tuple[sp.Symbol, sp.Expr]]:
    """A running sum is taken as a share of the whole, so that it is exactly 1 where nothing follows it."""
    chances, sums = ([to_sympy(_plain(coordinate(name, y + 1))) for y in range(size)] for name in "pP")
    found = [(chance, sp.IndexedBase(_CHANCES)[y]) for y, chance in enumerate(chances)]
    if not used & set(sums):
        return found
    heads = sp.symbols(f"head_:{size}", real=True)
    found += zip(heads, [chances[0], *map(sp.Add, heads, chances[1:])], strict=False)
    return [*found, *((share, head / heads[-1]) for share, head in zip(sums, heads, strict=True))]


def _with_shared_parts(losses: list[Term]) -> tuple[list[Term], list[tuple[Term, Term]]]:
    """Name each part that several outcomes have, so that the code grows like K·log K and not K²."""
    losses, uses = [substitute(loss, {}, _in_halves) for loss in losses], Counter[Term]()

    def count(term: Term) -> None:
        uses[term] += 1
        if uses[term] == 1 and term.op != "Piecewise":  # A branch may have no value where it does not apply.
            for arg in term.args:
                count(arg)

    for loss in losses:
        count(loss)
    names: dict[Term, Term] = {}
    shared: list[tuple[Term, Term]] = []

    def named(term: Term) -> Term:
        if term not in names:
            names[term] = node(term.op, *map(named, term.args)) if term.args and term.op != "Piecewise" else term
            if term.op in ("add", "mul", "pow") and uses[term] > 1 and term.symbols:
                shared.append((symbol(f"shared_{len(shared)}"), names[term]))
                names[term] = shared[-1][0]
        return names[term]

    return list(map(named, losses)), shared


def _in_halves(op: str, *args: Term) -> Term:
    if op != "add" or len(args) <= _SHORT_SUM:
        return node(op, *args)
    return node(op, _in_halves(op, *args[: len(args) // 2]), _in_halves(op, *args[len(args) // 2 :]))
