"""Propose the loss that has a given weight function or Bayes risk. The audit proves the result like any other."""

import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.core.cache import clear_cache
from sympy.core.relational import Relational

from ..common.errors import InputError
from .bridge import from_sympy, to_sympy
from .piecewise import p, r
from .printer import brief, text
from .terms import Term

_MAX_CALLS = 2_500_000


def loss_from_bayes_risk(risk: Term) -> str:
    def tangent() -> sp.Expr:
        branches = _as_branches(risk, "Bayes risk")
        return branches + (r - p) * branches.diff(p)

    return _within_budget(tangent, f"the slope of {brief(risk)}")


def loss_from_weight(weight: Term) -> str:
    def integrals() -> sp.Expr:
        cuts, weights = _pieces(_as_branches(weight, "weight"))
        pieces = [(w, (4 * a + 3 * b) / 7) for w, (a, b) in zip(weights, pairwise(cuts), strict=True)]
        loss0 = _joined([_antiderivative(p * w, x) for w, x in pieces], cuts)
        loss1 = _joined([_antiderivative((p - 1) * w, x) for w, x in pieces][::-1], cuts[::-1])[::-1]
        losses = [(1 - r) * zero + r * one for zero, one in zip(loss0, loss1, strict=True)]
        return sp.Piecewise(*zip(losses, [*[p < cut for cut in cuts[1:-1]], True], strict=True))

    return _within_budget(integrals, f"the integral of the weight {brief(weight)}")


def _as_branches(term: Term, role: str) -> sp.Expr:
    if "r" in term.symbols:
        raise InputError(f"a {role} is a function of p alone, and cannot mention r")
    expression = to_sympy(term)
    switches = [sp.Abs, sp.Min, sp.Max, sp.sign, sp.Heaviside]
    return sp.piecewise_fold(expression.rewrite(switches, sp.Piecewise))


def _pieces(function: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
    if not isinstance(function, sp.Piecewise):
        return [sp.S.Zero, sp.S.One], [function]
    inside = sp.Interval.open(0, 1)
    sides = [test.lhs - test.rhs for test in function.atoms(Relational)]
    roots = sp.Union(*[sp.solveset(x, p, inside) | sp.singularities(x, p, inside) for x in sides])
    if not (roots is sp.S.EmptySet or isinstance(roots, sp.FiniteSet)):
        raise NotImplementedError
    cuts, branches = [sp.S.Zero, *sorted(roots), sp.S.One], []
    for a, b in pairwise(cuts):
        samples = [(a + (b - a) * k / 14).evalf(30) for k in range(1, 14)]
        [branch] = {next(value for value, test in function.args if test.subs(p, x)) for x in samples}
        branches.append(branch)
    return cuts, branches


def _joined(integrals: list[sp.Expr], cuts: list[sp.Expr]) -> list[sp.Expr]:
    """Shift each piece to meet the one before it, and the first to be zero at the first cut if it is finite there."""
    start = integrals[0].subs(p, cuts[0])
    if start.has(sp.nan):
        start = sp.limit(integrals[0], p, cuts[0], "-" if cuts[0] else "+")
    start = start.replace(
        lambda x: (x.is_Pow and x.base == 0) or (x.func is sp.betainc and x.args[3] == 0), lambda _: sp.S.Zero
    )
    joined = [integrals[0] - (0 if start.has(sp.zoo, sp.oo, -sp.oo, sp.Limit) else start)]
    for integral, cut in zip(integrals[1:], cuts[1:], strict=False):
        joined.append(integral + (joined[-1] - integral).subs(p, cut))
    return joined


def _antiderivative(slope: sp.Expr, inside: sp.Expr) -> sp.Expr:
    """sympy integrates powers of p and 1 − p badly, so each such term is done here, and the result is spot-checked."""
    total = sp.S.Zero
    parts = (slope,) if _beta_kernel(slope) else sp.Add.make_args(sp.expand_mul(slope))
    for part in parts if any(map(_beta_kernel, parts)) else (slope,):
        kernel = _beta_kernel(part)
        total += kernel[0] * _beta_integral(*kernel[1:]) if kernel else sp.integrate(part, p, conds="none")
    # sympy writes log(p − 1) where the real antiderivative is log(1 − p).
    total = total.replace(sp.log, lambda x: sp.log(-x if x.subs(p, inside).is_negative else x))
    values = dict.fromkeys(slope.free_symbols, sp.Rational(7, 5))
    if total.has(sp.Integral) or abs(sp.N((total.diff(p) - slope).subs(values | {p: inside}), 30)) > 1e-20:
        raise NotImplementedError
    return total


def _beta_kernel(slope: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """c, a and b, where the slope is c·p^(a−1)·(1 − p)^(b−1) and neither a nor b is a whole number below 1."""
    odds = sp.Dummy(positive=True)  # which lets sympy split radicals of products
    factored = sp.factor(slope.subs(p, odds / (1 + odds)), deep=True)
    scale, rest = sp.powdenest(sp.expand_power_base(factored)).as_independent(odds, as_Add=False)
    powers = rest.as_powers_dict()
    a = sp.expand(powers.pop(odds, 0) + 1)
    b = sp.expand(2 - a - powers.pop(1 + odds, 0))
    if set(powers) - {1} or (a + b).has(odds) or (a.is_Integer and b.is_Integer):
        return None
    return None if any(x.is_Integer and x < 1 for x in (a, b)) else (scale, a, b)


def _beta_integral(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if a == 1 or b == 1:
        return p**a / a if b == 1 else -((1 - p) ** b) / b
    if a.is_negative:
        return ((a + b) * _beta_integral(a + 1, b) + p**a * (1 - p) ** b) / a
    if b.is_negative:
        return ((a + b) * _beta_integral(a, b + 1) - p**a * (1 - p) ** b) / b
    return sp.betainc(a, b, 0, p)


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
        if (found := derive()).has(sp.Integral, sp.Derivative, sp.I):
            raise NotImplementedError
        return text(from_sympy(found))
    except InputError:
        raise
    except (
        _Exhausted,
        NotImplementedError,
        TypeError,
        ValueError,
        StopIteration,
        sp.PolynomialError,
        sp.PoleError,
        RecursionError,
    ):
        clear_cache()
        raise InputError(f"no closed form was found for {wanted}; type the loss itself instead") from None
    finally:
        sys.settrace(previous)
