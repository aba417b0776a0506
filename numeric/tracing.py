"""Turn a formula into vector instructions, by evaluating it on numbers that write down what is done to them.

The exponential and the logarithm are polynomials here, since the C library's take one number at a time.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy as sp
from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial.chebyshev import cheb2poly, poly2cheb

from ..symbolic.piecewise import Pieces, p
from .arithmetic import FloatAlgebra
from .formulas import Function
from .ledger import Real

WIDTH = 4
DOUBLES, INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
MASK = ir.VectorType(ir.IntType(1), WIDTH)

# ln 2 in two parts, the first so short that its small multiples are exact.
_LN2_HEAD = 2977044471 / 2**32
_LN2_TAIL = float(sp.log(2).evalf(40) - sp.Rational(_LN2_HEAD))
# Adding this rounds a number to a whole k, and leaves the exponent field of 2^k in the last bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# e^x on [−1, 1]: Taylor's series, shortened by way of Chebyshev's.
_NEAR_ZERO = cheb2poly(poly2cheb([1 / math.factorial(n) for n in range(24)])[:15])


def _arithmetic(name: str, swapped: bool = False) -> Callable[["Vector", Real], "Vector"]:
    def apply(self: "Vector", other: Real) -> "Vector":
        operands = (self.value, self.like(other).value)
        return self.like(getattr(self.builder, name)(*operands[:: -1 if swapped else 1], flags=["contract"]))

    return apply


def _comparison(symbol: str) -> Any:
    return lambda self, other: self.like(self.builder.fcmp_ordered(symbol, self.value, self.like(other).value))


class Vector:
    """WIDTH floats, or truth values, in a function that is being compiled."""

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        """From a vector, or from a number or LLVM scalar to repeat."""
        if not isinstance(value, ir.Value):
            value = ir.Constant(DOUBLES, [float(value)] * WIDTH)
        elif not isinstance(value.type, ir.VectorType):
            empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
            value = reduce(lambda so_far, i: builder.insert_element(so_far, value, _index(i)), range(WIDTH), empty)
        self.builder, self.value = builder, value

    def like(self, value: Any) -> "Vector":
        return value if isinstance(value, Vector) else Vector(self.builder, value)

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", swapped=True)
    __lt__, __le__, __gt__, __ge__, __eq__ = map(_comparison, ("<", "<=", ">", ">=", "=="))

    def __and__(self, other: "Vector") -> "Vector":
        return self.like(self.builder.and_(self.value, other.value))

    def __abs__(self) -> "Vector":
        return self.intrinsic("fabs")

    def __pow__(self, whole: int) -> "Vector":
        if whole == 1:
            return self
        half = (self * self) ** (whole // 2)
        return half * self if whole % 2 else half

    def where(self, this: Real, that: Real) -> "Vector":
        return self.like(self.builder.select(self.value, self.like(this).value, self.like(that).value))

    def lesser(self, other: Real) -> "Vector":
        """The minimum, or NaN if this one is."""
        return (self > other).where(other, self)  # type: ignore[no-any-return]

    def greater(self, other: Real) -> "Vector":
        return (self < other).where(other, self)  # type: ignore[no-any-return]

    def lane(self, i: int) -> Any:
        return self.builder.extract_element(self.value, _index(i))

    def fold(self, join: Callable[["Vector", "Vector"], "Vector"]) -> Any:
        """All lanes joined into one scalar."""
        folded, stride = self, WIDTH // 2
        while stride:
            order = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), [i ^ stride for i in range(WIDTH)])
            folded = join(folded, self.like(self.builder.shuffle_vector(folded.value, folded.value, order)))
            stride //= 2
        return folded.lane(0)

    def intrinsic(self, name: str) -> "Vector":
        return self.like(call(self.builder, f"llvm.{name}.v{WIDTH}f64", DOUBLES, self.value))

    def each(self, name: str) -> "Vector":
        """A function of the C library, lane by lane."""
        result = self.value
        for i in range(WIDTH):
            lane = call(self.builder, name, ir.DoubleType(), self.lane(i))
            result = self.builder.insert_element(result, lane, _index(i))
        return self.like(result)

    def bitwise(self, name: str, operand: int) -> "Vector":
        bits = self.builder.bitcast(self.value, INTEGERS)
        changed = getattr(self.builder, name)(bits, ir.Constant(INTEGERS, [operand] * WIDTH))
        return self.like(self.builder.bitcast(changed, DOUBLES))


def _index(i: int) -> ir.Constant:
    return ir.Constant(ir.IntType(32), i)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> Any:
    """Call a function that writes no memory."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    function.attributes.add("readonly")
    return builder.call(function, arguments)


def _polynomial(x: Vector, coefficients: list[float]) -> Vector:
    """Estrin's scheme, whose chain of dependent steps is shorter than Horner's."""
    terms: list[Any] = coefficients
    while len(terms) > 1:
        pairs = [x * high + low for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return x.like(terms[0])


def exp(x: Vector) -> Vector:
    """e^x = 2^k·e^f with |f| ≤ (ln 2)/2. Results below 2^−1022.5 become 0, and above 2^1023.5, infinite."""
    x = x.greater(-709.1).lesser(709.8)
    biased = x * (1 / math.log(2)) + _ROUNDER
    k = biased - _ROUNDER
    f = x - k * _LN2_HEAD - k * _LN2_TAIL
    return (1 + f * _polynomial(f, [1 / math.factorial(n) for n in range(1, 14)])) * biased.bitwise("shl", 52)


def log(x: Vector) -> Vector:
    """ln x = k·ln 2 + 2·artanh s, where x = 2^k·m with m within a factor of √2 of 1, and s = (m − 1)/(m + 1)."""
    subnormal = x < 2.0**-1022
    normal = subnormal.where(x * 2.0**54, x)
    k = normal.bitwise("lshr", 52).bitwise("or_", 1075 << 52) - subnormal.where(2.0**52 + 1077, 2.0**52 + 1023)
    m = normal.bitwise("and_", 2**52 - 1).bitwise("or_", 1023 << 52)
    large = m > math.sqrt(2)
    k, m = large.where(k + 1, k), large.where(m * 0.5, m)
    s = (m - 1) / (m + 1)
    series = s * _polynomial(s * s, [2 / n for n in range(1, 23, 2)])
    ordinary = (x > 0) & (x < math.inf)
    special = (x == 0).where(-math.inf, (x > 0).where(x, math.nan))
    return ordinary.where(k * _LN2_HEAD + (k * _LN2_TAIL + series), special)  # type: ignore[no-any-return]


class Tracer(FloatAlgebra):
    where = staticmethod(Vector.where)

    def elementary(self, name: str) -> Function:
        own: dict[str, Function] = {"exp": exp, "log": log, "sqrt": partial(Vector.intrinsic, name="sqrt")}
        return own.get(name, partial(Vector.each, name="tgamma" if name == "gamma" else name))

    def power(self, base: Real, exponent: Real) -> Real:
        return exp(exponent * (log(base) if isinstance(base, Vector) else math.log(base)))

    def operation(self, expression: sp.Expr) -> Function:
        """The exponential of a polynomial that varies little on [0, 1], as Brier's does, needs no range reduction."""
        if isinstance(expression, sp.exp) and expression.args[0].is_polynomial(p):
            inner = self.formula(expression.args[0])
            sample = inner(np.linspace(0, 1, 1025))
            if np.ptp(sample) <= 2 and abs(centre := float(sample.min() + sample.max()) / 2) < 2:
                coefficients = (_NEAR_ZERO * math.exp(centre)).tolist()
                return lambda x: _polynomial(inner(x) - centre, coefficients)
        return super().operation(expression)

    def piecewise(self, pieces: Pieces) -> Function:
        """Every piece is computed and the right one selected, which is quicker than a branch for each expert."""
        steps, last = self.steps(pieces), len(pieces.formulas) - 1
        ends = enumerate(zip(pieces.cuts, pieces.values, strict=True))
        implied = [_reaches(pieces.formulas[min(i, last)], cut, value) for i, (cut, value) in ends]

        def evaluate(x: Vector) -> Vector:
            result = x.like(steps[0][2](x))
            for cut, _, formula in steps[1:-1]:
                result = (x >= cut).where(formula(x), result)
            for (cut, value, _), needless in zip(steps, implied, strict=True):
                result = result if needless else (x == cut).where(value, result)
            return result

        return evaluate


def _reaches(formula: sp.Expr, cut: sp.Expr, value: sp.Expr) -> bool:
    """Whether the formula itself gives the value at an end. A whole polynomial does, and so does its exponential."""
    inner = formula.args[0] if isinstance(formula, sp.exp) else formula
    whole = inner.is_polynomial(p) and all(number.is_Integer for number in inner.atoms() - {p})
    return bool(cut in (0, 1) and whole and formula.subs(p, cut).doit() == value.doit())
