"""Formulas as immutable trees of exact numbers.

sympy simplifies as it builds, which can erase a pole or a branch. A `node` keeps a formula exactly as written.
`add`, `mul` and `power` do simplify, and give an equal value wherever their arguments are defined.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from hashlib import blake2b
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from flint import fmpq

from ..common.errors import InputError, Undecided

MAX_EXPONENT = 10_000
_RECENT = 1 << 14  # sums and products are remembered, since a proof builds the same ones again and again
MAX_BITS, _SHORT_BITS = 1_000_000, 256


class Term:
    """An operation on terms, a number (`value`) or a symbol (`name`). Equal terms are the same object."""

    __slots__ = ("__weakref__", "args", "digest", "name", "op", "symbols", "value")
    op: str
    args: tuple[Term, ...]
    value: fmpq
    name: str
    symbols: frozenset[str]
    digest: bytes  # A hash that is the same in every process. It orders terms, and names them in certificates.

    def __add__(self, other: Term | int) -> Term:
        return add(self, _term(other))

    def __mul__(self, other: Term | int) -> Term:
        return mul(self, _term(other))

    def __neg__(self) -> Term:
        return self * -1

    def __sub__(self, other: Term | int) -> Term:
        other = _term(other)
        return number(self.value - other.value) if self.op == other.op == "num" else self + other * -1

    def __rsub__(self, other: int) -> Term:
        return -self + other

    def __truediv__(self, other: Term | int) -> Term:
        return self * _term(other) ** -1

    def __rtruediv__(self, other: int) -> Term:
        return self**-1 * other

    def __pow__(self, other: Term | int) -> Term:
        return power(self, _term(other))

    __radd__, __rmul__ = __add__, __mul__

    def __reduce__(self) -> tuple[Callable[..., Term], tuple[Any, ...]]:
        if self.op == "num":
            return number, (self.value,)
        return (symbol, (self.name,)) if self.op == "sym" else (node, (self.op, *self.args))

    @property
    def is_integer(self) -> bool:
        return self.op == "num" and bool(self.value.q == 1)


_known: WeakValueDictionary[tuple[str, str, tuple[Term, ...]], Term] = WeakValueDictionary()
_one_at_a_time = Lock()


def _intern(op: str, name: str, args: tuple[Term, ...], value: fmpq = None) -> Term:
    if (term := _known.get((op, name, args))) is not None:
        return term
    term = Term()
    term.op, term.name, term.args, term.value = op, name, args, value
    term.symbols = frozenset([name]) if op == "sym" else frozenset().union(*[arg.symbols for arg in args])
    term.digest = blake2b(b"".join([f"{op} {name} ".encode(), *[a.digest for a in args]]), digest_size=12).digest()
    with _one_at_a_time:  # Otherwise two threads could each make their own copy of a term.
        return _known.setdefault((op, name, args), term)


def node(op: str, *args: Term) -> Term:
    """Build an operation on terms exactly as it is written, with no simplification."""
    return _intern(op, "", args)


def number(numerator: fmpq | int, denominator: int = 1) -> Term:
    value = fmpq(numerator) if denominator == 1 else fmpq(numerator) / denominator
    if (bits := value.height_bits()) > MAX_BITS:
        raise InputError("the formula makes a number that is too large")
    return _short_number(int(value.p), int(value.q)) if bits < _SHORT_BITS else _intern("num", str(value), (), value)


@lru_cache(maxsize=1 << 16)
def _short_number(top: int, bottom: int) -> Term:
    """Cache small numbers, since the same few come up again and again, and are slow to make afresh."""
    return _intern("num", str(top) if bottom == 1 else f"{top}/{bottom}", (), fmpq(top, bottom))


def symbol(name: str) -> Term:
    return _intern("sym", name, ())


_whole_number = lru_cache(maxsize=256)(number)


def _term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else _whole_number(value)


ZERO, ONE, HALF, MINUS_ONE = number(0), number(1), number(1, 2), number(-1)
P, R, PI, INFINITY = symbol("p"), symbol("r"), node("pi"), node("oo")


def split_coefficient(term: Term) -> tuple[fmpq, tuple[Term, ...]]:
    """Return a product's rational coefficient, and its other factors."""
    factors = term.args if term.op == "mul" else (term,)
    return (factors[0].value, factors[1:]) if factors[0].op == "num" else (ONE.value, factors)


def _join(op: str, constant: fmpq, neutral: int, parts: list[Term]) -> Term:
    """Build a sum or a product in normal form: its constant, unless that is neutral, then its sorted parts."""
    parts.sort(key=lambda part: part.digest)
    if constant != neutral or not parts:
        parts.insert(0, number(constant))
    return parts[0] if len(parts) == 1 else node(op, *parts)


@lru_cache(maxsize=_RECENT)
def add(*terms: Term) -> Term:
    """Return a sum in normal form, with like terms collected."""
    if len(terms) == 2 and terms[0].op == terms[1].op == "num":
        return number(terms[0].value + terms[1].value)
    totals: dict[tuple[Term, ...], fmpq] = {}
    for term in terms:
        for part in term.args if term.op == "add" else (term,):
            coefficient, factors = split_coefficient(part)
            totals[factors] = totals.get(factors, 0) + coefficient
    constant = totals.pop((), 0)
    return _join("add", constant, 0, [_join("mul", total, 1, list(rest)) for rest, total in totals.items() if total])


@lru_cache(maxsize=_RECENT)
def mul(*terms: Term) -> Term:
    """Return a product in normal form, with the powers of each base collected."""
    if len(terms) == 2 and terms[0].op == terms[1].op == "num":
        return number(terms[0].value * terms[1].value)
    constant = ONE.value
    powers: dict[Term, list[Term]] = {}
    for term in terms:
        for part in term.args if term.op == "mul" else (term,):
            if part.op == "num":
                constant *= part.value
            else:
                powers.setdefault(part.args[0] if part.op == "pow" else part, []).append(part)
    if constant == 0:
        return ZERO
    parts = [
        same[0] if len(same) == 1 else power(base, add(*[part.args[1] if part.op == "pow" else ONE for part in same]))
        for base, same in powers.items()
    ]
    if any(part.op in ("num", "mul") for part in parts):
        return mul(number(constant), *parts)
    if len(parts) == 1 and parts[0].op == "add" and constant != 1:
        return add(*[mul(number(constant), part) for part in parts[0].args])
    return _join("mul", constant, 1, parts)


def power(base: Term, exponent: Term) -> Term:
    """Return a power in normal form. A whole exponent is taken inside products and powers."""
    if exponent is ZERO or base is ONE:
        return ONE
    if exponent is ONE:
        return base
    if exponent.op == "num" and abs(exponent.value) > MAX_EXPONENT:
        raise InputError(f"the formula has an exponent above {MAX_EXPONENT:,}, which is too large")
    if exponent.is_integer:
        if base.op == "num":
            if base.value.height_bits() * abs(exponent.value) > MAX_BITS:
                raise InputError("the formula makes a number that is too large")
            return number(base.value ** int(exponent.value))
        if base.op == "mul":
            return mul(*[power(part, exponent) for part in base.args])
        if base.op == "pow":
            return power(base.args[0], base.args[1] * exponent)
    return node("pow", base, exponent)


def log(x: Term) -> Term:
    return ZERO if x is ONE else x.args[0] if x.op == "exp" else node("log", x)


def exp(x: Term) -> Term:
    return ONE if x is ZERO else x.args[0] if x.op == "log" else node("exp", x)


def complete_beta(a: Term, b: Term) -> Term:
    return node("gamma", a) * node("gamma", b) / node("gamma", a + b)


_SIMPLIFIERS: dict[str, Callable[..., Term]] = {"add": add, "mul": mul, "pow": power, "log": log, "exp": exp}


def build(op: str, *args: Term) -> Term:
    """Build an operation on terms, and simplify it if it is a sum, a product, a power, `log` or `exp`."""
    return _SIMPLIFIERS[op](*args) if op in _SIMPLIFIERS else node(op, *args)


def substitute(term: Term, values: Mapping[Term, Term], make: Callable[..., Term] = node) -> Term:
    """Replace subterms. With `make=build` this simplifies too, so the result must be known to be defined.

    The index of a Sum is bound: it is never replaced in the body, and no replacement may bring its name in there.
    """
    done = dict(values)

    def visit(part: Term) -> Term:
        if part in done:
            return done[part]
        if part.op == "Sum":
            body, index, first, last = part.args
            inside = substitute(body, _in_scope_of(index, body, values), make)
            done[part] = make("Sum", inside, index, visit(first), visit(last))
        else:
            done[part] = make(part.op, *map(visit, part.args)) if part.args else part
        return done[part]

    return visit(term)


def _in_scope_of(index: Term, body: Term, values: Mapping[Term, Term]) -> dict[Term, Term]:
    """Return the replacements that apply inside a Sum over this index."""
    inner = {old: new for old, new in values.items() if index.name not in old.symbols}
    if any(index.name in new.symbols and old in subterms(body) for old, new in inner.items()):
        raise InputError(f"{index.name} is the index of a sum, and is also used outside it. Rename the index")
    return inner


def subterms(term: Term) -> list[Term]:
    """Return the term and every term inside it, each once."""
    found, seen = [term], {term}
    for part in found:
        fresh = [arg for arg in dict.fromkeys(part.args) if arg not in seen]
        found += fresh
        seen.update(fresh)
    return found


# The derivative of each primitive in its last argument.
_SLOPES: dict[str, Callable[..., Term]] = {
    "log": lambda x: 1 / x,
    "exp": exp,
    "sin": lambda x: node("cos", x),
    "cos": lambda x: -node("sin", x),
    "asin": lambda x: (1 - x**2) ** -HALF,
    "atan": lambda x: 1 / (1 + x**2),
    "erf": lambda x: 2 * exp(-(x**2)) / PI**HALF,
    "betalower": lambda a, b, x: x ** (a - 1) * (1 - x) ** (b - 1),
}


@lru_cache(maxsize=1 << 14)
def derivative(term: Term) -> Term:
    """Differentiate a smooth term in p. This raises `Undecided` for an operation or an argument that has no rule."""
    args = term.args
    if "p" not in term.symbols or term is P:
        return ONE if term is P else ZERO
    if term.op == "add":
        return add(*map(derivative, args))
    if term.op == "mul":
        return add(*[mul(*args[:i], derivative(arg), *args[i + 1 :]) for i, arg in enumerate(args)])
    if term.op == "pow":
        base, exponent = args
        return mul(exponent, base ** (exponent - 1), derivative(base)) + mul(term, log(base), derivative(exponent))
    if term.op not in _SLOPES or any("p" in shape.symbols for shape in args[:-1]):
        raise Undecided(f"the derivative of {term.op} in that argument is not known")
    return _SLOPES[term.op](*args) * derivative(args[-1])


def partial_derivative(smooth: Term, variable: Term) -> Term:
    """Return the derivative in one variable. It is renamed to p for this, so the term must not mention p."""
    return substitute(derivative(substitute(smooth, {variable: P}, build)), {P: variable}, build)
