"""Propose the loss that has a given weight function or Bayes risk. The audit proves the result like any other."""

import sys
from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.core.cache import clear_cache

from .bridge import from_sympy, to_sympy
from .errors import InputError
from .piecewise import p, r
from .printer import brief, text
from .terms import Term

_MAX_CALLS = 6_000_000


def loss_from_bayes_risk(risk: Term) -> str:
    def tangent() -> sp.Expr:
        branches = _as_branches(risk, "Bayes risk")
        return branches + (r - p) * branches.diff(p)

    return _within_budget(tangent, f"the slope of {brief(risk)}")


def loss_from_weight(weight: Term) -> str:
    def integrals() -> sp.Expr:
        branches = _as_branches(weight, "weight")
        return (1 - r) * _integral(p * branches, 0) + r * _integral((p - 1) * branches, 1)

    return _within_budget(integrals, f"the integral of the weight {brief(weight)}")


def _as_branches(term: Term, role: str) -> sp.Expr:
    if "r" in term.symbols:
        raise InputError(f"a {role} is a function of p alone, and cannot mention r")
    expression = to_sympy(term)
    switches = expression.atoms(sp.Abs, sp.Min, sp.Max, sp.sign, sp.Heaviside)
    return sp.piecewise_fold(expression.rewrite([type(s) for s in switches], sp.Piecewise)) if switches else expression


def _integral(slope: sp.Expr, end: int) -> sp.Expr:
    """The antiderivative that is zero at `end`, if it is finite there."""
    if slope.has(sp.Piecewise):
        integral = sp.piecewise_fold(sp.piecewise_fold(slope).piecewise_integrate(p).subs(p, p))
        integral = sp.integrate(sp.piecewise_fold(slope), p) if integral.has(p) else integral
        near = sp.Rational(1, 10**40) if end == 0 else 1 - sp.Rational(1, 10**40)
        pairs = integral.args if isinstance(integral, sp.Piecewise) else [(integral, sp.true)]
        last = next(value for value, test in pairs if test.subs(p, near))
    elif kernel := _beta_kernel(slope):
        scale, a, b = kernel
        return scale * sp.betainc(a, b, end, p)
    else:
        last = integral = _real_logs(sp.integrate(slope, p, conds="none"))
    offset = sp.limit(last, p, end, "+" if end == 0 else "-")
    return integral - offset if offset.is_finite else integral


def _beta_kernel(slope: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """c, a and b, where the slope is c·p^(a−1)·(1 − p)^(b−1) and sympy would integrate it badly."""
    inside = sp.Dummy(positive=True)
    # p = t/(1 + t) lets sympy split radicals of products.
    scale, rest = sp.powdenest(sp.factor(slope.subs(p, inside / (1 + inside)), deep=True)).as_independent(inside)
    powers = sp.expand_power_base(rest).as_powers_dict()
    a, total = powers.pop(inside, 0) + 1, 2 - powers.pop(1 + inside, 0)
    a, b = sp.expand(a), sp.expand(total - a)
    if powers or (a.is_Integer and b.is_Integer) or a.is_nonpositive or b.is_nonpositive or (a + b).has(inside):
        return None
    return scale, a, b


def _real_logs(integral: sp.Expr) -> sp.Expr:
    """sympy writes log(p − 1) where the real antiderivative on (0, 1) is log(1 − p)."""
    return integral.replace(sp.log, lambda x: sp.log(-x if x.subs(p, sp.S.Half).is_negative else x))


class _Exhausted(BaseException):
    """Not an Exception, which sympy would catch and carry on."""


def _within_budget(derive: Callable[[], sp.Expr], wanted: str) -> str:
    """sympy can search without end, so its function calls are counted. A count agrees across machines."""
    calls = 0

    def count(frame: Any, event: str, argument: Any) -> None:
        nonlocal calls
        calls += 1
        if calls > _MAX_CALLS:
            raise _Exhausted

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        return text(from_sympy(derive()))
    except (_Exhausted, NotImplementedError, sp.PolynomialError, sp.PoleError, RecursionError):
        clear_cache()
        raise InputError(f"no closed form was found for {wanted}; type the loss itself instead") from None
    finally:
        sys.settrace(previous)
