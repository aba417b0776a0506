"""A function on [0, 1] as smooth pieces with explicit values between them, in sympy."""

from dataclasses import dataclass

import sympy as sp

p, r = sp.symbols("p r", real=True)


@dataclass(frozen=True)
class Pieces:
    """A function of `p` on [0, 1].

    `cuts` are exact numbers rising from 0 to 1. `formulas[i]` holds on the open interval from `cuts[i]` to
    `cuts[i + 1]`, where it is real, finite and smooth. `values[i]` is the value at `cuts[i]` itself, and only the
    first and last can be infinite.
    """

    cuts: tuple[sp.Expr, ...]
    formulas: tuple[sp.Expr, ...]
    values: tuple[sp.Expr, ...]
