"""Floats in machine code, four experts at a time. Importing this module loads numba."""

import math
from typing import Any

import numba
from numba import types

from ..symbolic.piecewise import Pieces, p
from . import lanes, tracing
from .arithmetic import Floats, Routine
from .formulas import Function
from .tracing import Tracer, Vector

# No routine allocates, so none needs reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_KERNEL = types.intp(
    types.Array(types.float64, 2, "C", readonly=True),
    types.int8[::1],
    types.float64[::1],
    types.float64[::1],
    types.float64[:, ::1],
    types.float64[::1],
    types.intp,
    types.float64,
    types.float64,
)


class Compiled(Floats):
    width = tracing.WIDTH

    def __init__(self) -> None:
        super().__init__()
        shared = ("load", "read", "store", "where", "is_given", "lesser", "greater", "if_positive")
        for name in (*shared, "spread", "total", "least", "greatest"):
            setattr(self, name, getattr(lanes, name))
        self.exp, self.log = math.exp, math.log  # For one number, the C library is the quicker.

    def routine(self, code: Routine) -> Routine:
        compiled: Routine = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(code)
        return compiled

    def kernel(self, code: Routine, columns: int | None) -> Routine:
        loop = numba.njit(inline="always")(code)
        known, padded = columns or 0, -(-(columns or 0) // self.width) * self.width

        def play(rows, outcomes, rates, predictions, book, tally, link, first, second):  # type: ignore[no-untyped-def]
            # Past this test the compiler knows the length of each loop over experts, and straightens it out.
            if known and (rows.shape[1] != known or book.shape[1] != padded):
                return 0
            return loop(rows, outcomes, rates, predictions, book, tally, link, first, second)

        compiled: Routine = numba.njit(_KERNEL, nogil=True, **_OPTIONS)(play)
        return compiled

    def function(self, pieces: Pieces) -> Function:
        compiled: Function = lanes.unary(Tracer().piecewise(pieces))
        return compiled

    def by_outcome(self, functions: tuple[Pieces, Pieces]) -> Routine:
        if not all(len(each.formulas) == 1 and each.formulas[0].is_polynomial(p) for each in functions):
            return super().by_outcome(functions)
        # Computing both costs less than a branch that the processor cannot predict.
        if_zero, if_one = map(Tracer().piecewise, functions)
        compiled: Routine = lanes.binary(lambda outcome, x: (outcome > 0).where(if_one(x), if_zero(x)))
        return compiled

    def indexed(self, functions: tuple[Any, ...]) -> Routine:
        traced = [Tracer().piecewise(pieces) for pieces in functions]

        def choose(index: Vector, x: Vector) -> Vector:
            chosen = x
            for i, function in enumerate(traced):
                chosen = (index == i).where(function(x), chosen)
            return chosen

        compiled: Routine = lanes.binary(choose)
        return compiled


COMPILED = Compiled()
