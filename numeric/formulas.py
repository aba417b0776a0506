"""Evaluate a proved formula in any arithmetic.

A formula becomes a tree of closures. No source text is generated, so nothing that a user typed can be executed.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

import sympy as sp

from ..common.errors import InputError
from ..symbolic.piecewise import Pieces, p
from .ledger import Real

Function = Callable[[Real], Real]
Step = tuple[Real, Real, Function]  # a cut, the value there, and the formula to its right

_ELEMENTARY = (sp.exp, sp.log, sp.sin, sp.cos, sp.atan, sp.erf, sp.gamma)


class Algebra(ABC):
    """The operations that formulas need, beyond Python's arithmetic operators."""

    @abstractmethod
    def constant(self, value: sp.Expr) -> Real: ...

    @abstractmethod
    def elementary(self, name: str) -> Function:
        """One of sqrt, exp, log, sin, cos, atan, erf and gamma."""

    @abstractmethod
    def lower_beta(self, a: sp.Expr, b: sp.Expr) -> Callable[[Real, Real], Real]:
        """The incomplete beta function B(x; a, b), as a function of x and 1 − x."""

    def power(self, base: Real, exponent: Real) -> Real:
        return base**exponent

    def cut(self, place: sp.Expr) -> Real:
        return self.constant(place)

    def formula(self, expression: sp.Expr) -> Function:
        """The expression as a function of `p`."""
        if expression == p:
            return lambda x: x
        if expression.has(p):
            return self.operation(expression)
        value = self.constant(expression)
        return lambda x: value

    def piecewise(self, pieces: Pieces) -> Function:
        steps = self.steps(pieces)

        def evaluate(x: Real) -> Real:
            for cut, value, formula in reversed(steps):
                if x > cut:
                    return formula(x)
                if x == cut:
                    return value
            return value  # Rounding has left x just below 0.

        return evaluate

    def steps(self, pieces: Pieces) -> list[Step]:
        formulas = [self.formula(formula) for formula in pieces.formulas]
        values = [self.constant(value) for value in pieces.values]
        return list(zip(map(self.cut, pieces.cuts), values, [*formulas, lambda x: values[-1]], strict=True))

    def operation(self, expression: sp.Expr) -> Function:
        """The expression's outermost operation, applied to the formulas of its arguments."""
        args = expression.args
        if expression.is_Add:
            return self._chain(operator.add, args)
        if expression.is_Mul or (expression.is_Pow and args[1].is_Rational and args[1] < 0):
            return self._product(sp.Mul.make_args(expression))
        if expression.is_Pow:
            return self._power(*args)
        if isinstance(expression, _ELEMENTARY):
            return _composed(self.elementary(type(expression).__name__), self.formula(args[0]))
        # Sympy forms 1 − x exactly, so a tiny p survives in asin(√(1 − p)) and B(1 − p; a, b).
        if isinstance(expression, sp.asin):
            cosine = _composed(self.elementary("sqrt"), self.formula(1 - args[0] ** 2))
            half_tangent = _joined(lambda x, y: x / (1 + y), self.formula(args[0]), cosine)
            return _composed(lambda x: 2 * x, _composed(self.elementary("atan"), half_tangent))
        if isinstance(expression, sp.betainc) and args[2] == 0:
            return _joined(self.lower_beta(args[0], args[1]), self.formula(args[3]), self.formula(1 - args[3]))
        raise InputError(f"the runtime cannot evaluate {type(expression).__name__}")

    def _chain(self, join: Callable[[Real, Real], Real], parts: Sequence[sp.Expr]) -> Function:
        return reduce(lambda left, right: _joined(join, left, right), map(self.formula, parts))

    def _product(self, factors: Sequence[sp.Expr]) -> Function:
        below = [each for each in factors if each.is_Pow and each.exp.is_Rational and each.exp < 0]
        product = self._chain(operator.mul, [each for each in factors if each not in below] or [sp.S.One])
        for each in below:
            product = _joined(operator.truediv, product, self._power(each.base, -each.exp))
        return product

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Function:
        inner = self.formula(base)
        if not (exponent.is_Rational and exponent.q <= 2):
            return _joined(self.power, inner, self.formula(exponent))
        if exponent.q == 2:
            inner = _composed(self.elementary("sqrt"), inner)
        whole = int(exponent.p)
        return inner if whole == 1 else lambda x: inner(x) ** whole


def _composed(outer: Function, inner: Function) -> Function:
    return lambda x: outer(inner(x))


def _joined(join: Callable[[Real, Real], Real], left: Function, right: Function) -> Function:
    return lambda x: join(left(x), right(x))


def rational(value: Fraction) -> sp.Rational:
    return sp.Rational(value.numerator, value.denominator)


def smooth(formula: sp.Expr) -> Pieces:
    """A formula that holds on all of [0, 1]."""
    return Pieces((sp.S.Zero, sp.S.One), (formula,), (formula.subs(p, 0), formula.subs(p, 1)))


def mapped(change: Callable[[sp.Expr], sp.Expr], pieces: Pieces) -> Pieces:
    return Pieces(pieces.cuts, tuple(map(change, pieces.formulas)), tuple(map(change, pieces.values)))
