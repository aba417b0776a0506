"""The numbers that a learner computes with.

Each learner is written once, against the operations of `Arithmetic`. Here they act on one expert at a time, in the
interpreter. `compiled.py` has them act on four at a time in machine code, and `exact.py` on rationals and balls.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from ..symbolic.piecewise import Pieces, p
from . import weights
from .formulas import Algebra, Function, Step, rational
from .incomplete_beta import lower_beta
from .ledger import Array, Real

Routine = Callable[..., Any]


class Arithmetic(Algebra):
    width = 1  # experts handled at once
    dtype: type = object
    underflows = False
    bits: int  # in a number's mantissa
    tidy_every = 1  # rounds between calls of `tidy`

    def __init__(self) -> None:
        # built(builder, *details) is builder(self, *details), made once.
        self.built: Callable[..., Routine] = lru_cache(maxsize=256)(lambda builder, *details: builder(self, *details))

    @abstractmethod
    def context(self) -> AbstractContextManager[Any]:
        """What must be in force while these numbers are made or used."""

    def number(self, value: Fraction | int) -> Real:
        return self.constant(rational(Fraction(value)))

    def export(self, value: Real) -> Any:
        """The number as a caller gets it."""
        return value

    @cached_property
    def epsilon(self) -> Real:
        return self.number(Fraction(2, 2**self.bits))

    @property
    def rounding(self) -> Real:
        """The most that rounding moves a computed probability."""
        return self.epsilon

    @property
    def forecast_bits(self) -> int:
        """How finely a bisection places the forecast."""
        return self.bits

    # Making code that runs in this arithmetic.

    def routine(self, code: Routine) -> Routine:
        return code

    def kernel(self, code: Routine, columns: int | None) -> Routine:
        """A learner's loop over rounds, ready to call. If `columns` is given, it serves that many experts only."""
        return code

    def function(self, pieces: Pieces) -> Function:
        return self.piecewise(pieces)

    def by_outcome(self, functions: tuple[Pieces, Pieces]) -> Routine:
        """The function (outcome, x) ↦ functions[outcome](x). A pending outcome counts as 0."""
        if_zero, if_one = map(self.function, functions)
        return self.routine(lambda outcome, x: if_one(x) if outcome == 1 else if_zero(x))

    def indexed(self, functions: tuple[Any, ...]) -> Routine:
        """The function (i, x) ↦ functions[i](x), for Pieces and callables."""
        ready = [self.function(each) if isinstance(each, Pieces) else each for each in functions]
        return lambda i, x: ready[i](x)

    # Operations on `width` experts at once.

    load = read = staticmethod(lambda table, row, i: table[row, i])
    store = staticmethod(lambda table, row, i, value: table.__setitem__((row, i), value))
    where = staticmethod(lambda condition, this, that: this if condition else that)
    is_given = staticmethod(lambda x: x == x)
    lesser, greater = staticmethod(min), staticmethod(max)
    spread = total = least = greatest = staticmethod(lambda x: x)

    # Operations on single numbers.

    if_positive = staticmethod(lambda x, this, that: this if x > 0 else that)

    @cached_property
    def exp(self) -> Function:
        return self.elementary("exp")

    @cached_property
    def log(self) -> Function:
        return self.elementary("log")

    @cached_property
    def clip(self) -> Routine:
        return self.routine(lambda x, low, high: min(max(x, low), high))

    @cached_property
    def side(self) -> Routine:
        """(yes, no, level, book) ↦ a number with the sign of yes/(yes + no) − level, which is 0 at a tie."""
        return weights.rounded_side(self)

    def largest(self, values: Array) -> Real:
        """The maximum, or 0 if there are none."""
        return max(values, default=self.number(0))

    def tidy(self, book: Array) -> None:
        """Multiply all weights by a common factor, if that makes them easier to work with."""

    @cached_property
    def point(self) -> Function:
        """A number that can be compared, for steering a search."""
        return self.routine(lambda x: x)

    def root(self, rising: Routine, search: Routine) -> Routine:
        """(target, low, high, start) ↦ where `rising` meets the target, given a `search` that approximates it."""
        return search


class FloatAlgebra(Algebra):
    """A float stands for the shortest decimal that rounds to it, so 0.3 is on the cut 3/10."""

    where: Routine

    def constant(self, value: sp.Expr) -> Real:
        return value.p / value.q if value.is_Rational and abs(value) < 1e300 else float(value.evalf(30))

    def lower_beta(self, a: sp.Expr, b: sp.Expr) -> Callable[[Real, Real], Real]:
        return lower_beta(float(a), float(b), self.formula(p**a), self.formula(p**b), self.where)

    def steps(self, pieces: Pieces) -> list[Step]:
        steps = super().steps(pieces)
        for i, (cut, _, formula) in enumerate(steps):
            if (decimal := sp.Rational(repr(cut))) != pieces.cuts[i]:
                beside = pieces.formulas[i if (decimal - pieces.cuts[i]).evalf(30) > 0 else i - 1]
                steps[i] = cut, float(beside.evalf(30, subs={p: decimal})), formula
        return steps


class Floats(FloatAlgebra, Arithmetic):
    """NumPy's scalars, which overflow and divide by zero as compiled code does."""

    dtype = np.float64
    underflows = True
    bits = 53
    tidy_every = 128

    def context(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def kernel(self, code: Routine, columns: int | None) -> Routine:
        return np.errstate(all="ignore")(code)

    def number(self, value: Fraction | int) -> Real:
        return value.numerator / value.denominator

    def export(self, value: Real) -> float:
        return float(value)

    def elementary(self, name: str) -> Function:
        found: Function = getattr(math if name in ("erf", "gamma") else np, name)
        return found

    def function(self, pieces: Pieces) -> Function:
        evaluate = self.piecewise(pieces)
        return lambda x: evaluate(np.float64(x))


class Mpmath(Arithmetic):
    def __init__(self, digits: int) -> None:
        super().__init__()
        self.bits = mpmath.libmp.dps_to_prec(digits)

    def context(self) -> AbstractContextManager[Any]:
        manager: AbstractContextManager[Any] = mpmath.workprec(self.bits)
        return manager

    def number(self, value: Fraction | int) -> Real:
        return mpmath.fdiv(value.numerator, value.denominator)

    def constant(self, value: sp.Expr) -> Real:
        if value.is_infinite:
            return mpmath.mpf(float(value))
        return self.number(value) if value.is_Rational else mpmath.mpf(value.evalf(mpmath.mp.dps + 10))

    def elementary(self, name: str) -> Function:
        found: Function = getattr(mpmath, name)
        return found

    def lower_beta(self, a: sp.Expr, b: sp.Expr) -> Callable[[Real, Real], Real]:
        first, second = self.constant(a), self.constant(b)
        whole = mpmath.beta(first, second)
        return lambda x, y: (
            mpmath.betainc(first, second, 0, x) if x <= y else whole - mpmath.betainc(second, first, 0, y)
        )


INTERPRETED = Floats()
