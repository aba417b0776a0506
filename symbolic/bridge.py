"""Convert formulas between our terms and sympy's expressions. No proof rests on what sympy does with them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p
from sympy.functions.elementary.piecewise import ExprCondPair

from ..common.errors import InputError
from .functions import ARITY, DEFINITIONS, FALSE, TRUE
from .parser import MAX_DEPTH, MAX_LENGTH, RELATIONS, parse
from .terms import INFINITY, MINUS_ONE, ONE, PI, Term, node, number, symbol


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    # sympy would try to factor a long number under a radical.
    is_long = base.is_Rational and not exponent.is_Integer and max(abs(base.p), base.q).bit_length() > 64
    return sp.exp(exponent * sp.log(base), evaluate=False) if is_long else base**exponent


def _piecewise(*args: sp.Basic) -> sp.Expr:
    pairs = list(zip(args[::2], args[1::2], strict=True))
    if any(condition.has(sp.Piecewise) for _, condition in pairs):
        # The constructors would multiply out the branches inside a condition, which can take minutes, or fail.
        return sp.Basic.__new__(sp.Piecewise, *(sp.Basic.__new__(ExprCondPair, *pair) for pair in pairs))
    return sp.Piecewise(*pairs)


def _logarithm(x: sp.Expr, *base: int) -> sp.Expr:
    """In a formula log(0) is −∞. To sympy it is a complex infinity."""
    return -sp.oo if x == 0 else sp.log(x, *base)


_BUILDERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sp, name) for name in ARITY if hasattr(sp, name)},
    **{op: getattr(sp, name) for name, op in RELATIONS.items()},
    "add": sp.Add,
    "mul": sp.Mul,
    "pow": _power,
    "sqrt": lambda x: _power(x, sp.S.Half),
    "and": sp.And,
    "or": sp.Or,
    "not": sp.Not,
    "pi": lambda: sp.pi,
    "oo": lambda: sp.oo,
    "log": _logarithm,
    "log2": lambda x: _logarithm(x, 2),
    "log10": lambda x: _logarithm(x, 10),
    "log1p": lambda x: -sp.oo if x == -1 else log1p(x),
    "expm1": expm1,
    "betalower": lambda a, b, x: sp.betainc(a, b, 0, x),
    "Piecewise": _piecewise,
    "at": lambda vector, *indices: sp.IndexedBase(vector.name, real=True)[indices],
    "Sum": lambda body, *limits: sp.Sum(body, limits),
    "argmax": sp.Function("argmax"),
    "argmin": sp.Function("argmin"),
}
_OPERATIONS = {"Add": "add", "Mul": "mul", "Pow": "pow", "And": "and", "Or": "or", "Not": "not", "log": "log"}
_OPERATIONS |= {"argmax": "argmax", "argmin": "argmin", "max": "Max", "min": "Min"}
_ATOMS = {sp.pi: PI, sp.E: node("exp", ONE), sp.oo: INFINITY, -sp.oo: node("mul", MINUS_ONE, INFINITY)}


@lru_cache(maxsize=1 << 12)
def to_sympy(term: Term) -> sp.Expr:
    """Convert a term to a sympy expression, in which every symbol is real."""
    if term.op == "num":
        return sp.Rational(int(term.value.p), int(term.value.q))
    if term.op == "sym":
        return sp.Symbol(term.name, real=True)
    if term.op in ("round", "trunc"):  # sympy has no such functions of a number
        return to_sympy(DEFINITIONS[term.op](*term.args))
    if term.op in ("Max", "Min") and len(term.args) == 1 and term.args[0].op == "sym":  # the extreme of a whole vector
        return sp.Function(term.op.lower())(to_sympy(term.args[0]))
    return _BUILDERS[term.op](*map(to_sympy, term.args))


def from_sympy(expression: sp.Basic) -> Term:
    """Convert a sympy expression to a term. A float is read as the decimal that it prints as."""
    visits = 0

    def visit(part: sp.Basic, depth: int) -> Term:
        nonlocal visits
        visits += 1
        if depth > 2 * MAX_DEPTH or visits > MAX_LENGTH:
            raise InputError("the sympy expression is too large, or nested too deep")
        if not part.args:
            return _atom(part)
        if not str(type(part).__module__).startswith(("sympy.", __name__)):  # It may be named like one of sympy's.
            raise InputError(f"{part.func} is not one of sympy's own functions, so a rule may not use it")
        name = type(part).__name__
        if isinstance(part, sp.Indexed):
            return node("at", _atom(sp.Symbol(part.base.name)), *[visit(index, depth + 1) for index in part.indices])
        if isinstance(part, sp.Sum):
            body = visit(part.function, depth + 1)
            for limits in part.limits:
                body = node("Sum", body, *[visit(each, depth + 1) for each in limits])
            return body
        args = [arg for pair in part.args for arg in pair.args] if name == "Piecewise" else part.args
        op = part.rel_op if part.is_Relational else name if name in (*ARITY, "Piecewise") else _OPERATIONS.get(name)
        if op is None:
            raise InputError(f"sympy's {name} is not a function that a rule may use")
        return node(op, *[visit(arg, depth + 1) for arg in args])

    term = visit(expression, 0)
    if expression.atoms(sp.Dummy):
        raise InputError("a Dummy could be taken for a symbol of the same name, so it cannot be part of a rule")
    return term


def _atom(atom: sp.Basic) -> Term:
    if atom is sp.true or atom is sp.false:
        return TRUE if atom is sp.true else FALSE
    if atom.is_Rational:
        return number(int(atom.p), int(atom.q))
    if atom.is_Float:
        return parse(repr(float(atom)) if atom == sp.Float(float(atom)) else str(atom))
    if atom.is_Symbol and atom.name.isidentifier() and parse(atom.name).op == "sym":
        return symbol(atom.name)
    if atom not in _ATOMS:
        raise InputError(f"{atom} cannot be part of a rule")
    return _ATOMS[atom]
