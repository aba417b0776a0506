"""Put one step of a proof to z3 as a question of real arithmetic, which it decides without heuristics.

Each sum, function value and quantified condition becomes an unknown. All that z3 learns about them is that equal
arguments give equal values, and that naturals are whole and not negative. Forgetting the rest can only make a step
harder to prove.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from ....symbolic.terms import ONE, ZERO, Term, build, node, substitute, symbol
from ...core import smt
from .sorts import RELATIONS, is_natural
from .syntax import implies, outside_binders

_OPAQUE_NUMBERS = {"call", "sum", "log", "exp"}
_OPAQUE_CONDITIONS = {"forall", "continuous", "derivative"}


def query(premises: Sequence[Term], claim: Term) -> str:
    """Return a script that is unsatisfiable only if the premises imply the claim. All must be well formed."""
    parts = list(dict.fromkeys(part for formula in (claim, *premises) for part in outside_binders(formula)))
    unknowns: dict[Term, Term] = {}
    for part in parts:
        unknown = symbol(f"{len(unknowns)}_{part.op}")  # `sorts` allows no such name in a fact
        if part.op in _OPAQUE_NUMBERS:
            unknowns[part] = unknown
        elif part.op in _OPAQUE_CONDITIONS:
            unknowns[part] = node(">", unknown, ZERO)
    known = [*premises, *_background(parts), *_congruences(parts)]
    return smt.query([substitute(formula, unknowns) for formula in known], substitute(claim, unknowns))


def _background(parts: list[Term]) -> Iterator[Term]:
    """Yield what z3 cannot know: exp is positive, naturals are not negative, and unequal ones differ by at least 1."""
    for part in parts:
        if part.op == "exp":
            yield node(">", part, ZERO)
        elif part.op == "sym" and is_natural(part):
            yield node(">=", part, ZERO)
        elif part.op in RELATIONS and all(map(is_natural, part.args)):
            a, b = part.args
            yield node("or", node("==", a, b), node("<=", node("add", a, ONE), b), node("<=", node("add", b, ONE), a))


def _congruences(parts: list[Term]) -> Iterator[Term]:
    """Yield, for each two uses of one function, that equal arguments give equal values."""
    applications = [(part, *_split(part)) for part in parts if part.op in _OPAQUE_NUMBERS]
    for (a, function, arguments), (b, other, others) in combinations(applications, 2):
        if function == other and len(arguments) == len(others):
            pairs = [(x, y) for x, y in zip(arguments, others, strict=True) if x is not y]
            if not any(_plainly_differ(x, y) for x, y in pairs):
                yield implies(node("and", *[node("==", x, y) for x, y in pairs]), node("==", a, b))


def _split(application: Term) -> tuple[tuple[str, Term | None], tuple[Term, ...]]:
    """Return what is applied, and to which numbers. A sum is a function of its count."""
    if application.op in ("call", "sum"):
        return (application.op, application.args[0]), application.args[1:]
    return (application.op, None), application.args


def _plainly_differ(x: Term, y: Term) -> bool:
    """Return whether two terms differ by a constant, as t and t + 1 do. Leaving them out only spares z3 some cases."""
    try:
        gap = substitute(x - y, {}, build) if is_natural(x) and is_natural(y) else x - y
    except ZeroDivisionError:  # In the logic, 1/0 is some number.
        return False
    return gap.op == "num" and gap is not ZERO
