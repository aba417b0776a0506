"""Refuse code whose floats do not give its formula's value, as seen at a few reports.

At a report of 1, (1 − y)·log(1 − p) is NaN in floats. Code that returns the NaN is read by its limit. Code that
compares it, as `max(-5, …)` and `where` do, returns a number that is not the formula's.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np
from flint import arb, fmpq

from ...common.arrays import Floats
from ..evaluator import Evaluator, Names, names_at
from ..floats import Operations, class_names, in_floats, parameters_in_floats
from ..functions import HOLDS, ROUNDINGS
from ..parameters import Parameter
from ..terms import Term, subterms
from .values import OF_REPORT, Unreadable

_NEARBY, _SAME = 1e-13, 0.01  # A value counts as the limit if one that is so near differs by less than that.
_LEADS = 0.001, 0.45, 0.999  # shares of the legal range, or the chances of one class, in the reports that are tried
_JUMPS = {*HOLDS, *ROUNDINGS, "sign"}


class Trial:
    """A formula in the author's units, as the code works it out. If it `drops_nan`, its `max` may pass over one."""

    def __init__(self, formula: Term, parameters: Sequence[Parameter], drops_nan: bool) -> None:
        self._formula, self._in_floats = formula, parameters_in_floats(parameters)
        self._exactly = {each.name: each.table or each.value for each in parameters}
        self._as_code = _AS_CODE | (_MAX_DROPS_NAN if drops_nan else {})

    def between(self, low: fmpq, high: fmpq) -> None:
        """Try code with two outcomes on a few reports inside this range."""
        for share in _LEADS:
            self._inside(_binary_names(float(low) + share * float(high - low)))

    def on_a_list(self, reports: Sequence[fmpq]) -> None:
        self._never_compared(_binary_names(np.array(list(map(float, reports)))[:, None]), "on one of its reports")

    def at_the_end(self, end: fmpq, inward: int) -> None:
        """Try code with two outcomes at an end of its legal reports. `inward` is the sign of the way to the others."""
        names, nearby = (_binary_names(float(end) + inward * step) for step in (0, _NEARBY))
        self._at_an_edge(names, nearby, [{"p": end, "r": fmpq(r)} for r in (0, 1)], f"at the report {end}")

    def inside_the_simplex(self, size: int) -> None:
        leads = product(_LEADS, {0, 1, size - 1})
        leaning = [np.where(np.arange(size) == y, x, (1 - x) / (size - 1)) for x, y in leads]
        for report in np.full(size, 1 / size), *leaning:
            self._inside(class_names(report, (0, size - 1)))

    def at_vertices(self, size: int) -> None:
        """Try code over K outcomes on the reports that are certain of the first class, and of the last."""
        for certain in 0, size - 1:
            vertex = np.eye(1, size, certain)[0]
            names, nearby = (class_names(vertex + step * (1 / size - vertex), (0, size - 1)) for step in (0, _NEARBY))
            exactly = [names_at(tuple(fmpq(int(x)) for x in vertex), y) for y in (1, size)]
            self._at_an_edge(names, nearby, exactly, "where a class has the chance 0")

    def _value(self, names: Mapping[str, Any], changed: Operations | None = None) -> Any:
        return in_floats(self._formula, {**self._in_floats, **names}, changed)

    def _inside(self, names: Mapping[str, Any]) -> None:
        """In a formula, a factor of 0 removes its product, whatever that is. In floats, 0·∞ and 0·NaN are NaN."""
        if (np.isnan(self._value(names, _NAN_SPREADS)) & ~np.isnan(self._value(names, _ZERO_REMOVES))).any():
            raise Unreadable("it uses a part that has no value, such as log(0), which can give NaN. Use `where`")

    def _never_compared(self, names: Mapping[str, Any], where: str) -> None:
        if (np.isnan(self._value(names, _NAN_SPREADS)) & ~np.isnan(self._value(names, self._as_code))).any():
            raise Unreadable(
                f"{where}, it can work out a NaN such as 0*log(0), and then compares that. It may return a wrong "
                "number there. Clip the report first, or use `xlogy`"
            )

    def _at_an_edge(
        self, names: Mapping[str, Any], nearby: Mapping[str, Any], exactly: Sequence[Names], where: str
    ) -> None:
        """The code must give the formula's value, or else NaN where that value is the limit."""
        real, beside = self._value(names, self._as_code), self._value(nearby)
        self._never_compared(names, where)
        read = np.array([float(arb(Evaluator("K" in x)(self._formula, {**self._exactly, **x}))) for x in exactly])
        # The evaluator gives NaN for a limit that is infinite or slow. A nearby value still shows a sign or a jump.
        can_jump = any(part.op in _JUMPS and part.symbols & OF_REPORT for part in subterms(self._formula))
        is_continuous = not can_jump and ~np.isnan(self._value(names, _POLES_HAVE_NO_VALUE))
        is_limit = np.where(np.isinf(real), np.sign(real) == np.sign(beside), is_continuous | _are_close(real, beside))
        if (~np.isnan(real) & ~np.where(np.isnan(read), is_limit, _are_close(real, read))).any():
            raise Unreadable(f"{where}, its floats give a number that is not its limit, as a division by 0 can")
        # In log(p)·(p > 0) the formula is 0 at the end, which is neither the code's value nor its limit.
        if can_jump and (np.isnan(real) & np.isfinite(read) & ~_are_close(read, beside)).any():
            raise Unreadable(f"{where}, it multiplies an infinity by a condition, which can give NaN. Use `where`")


def _binary_names(report: float | Floats) -> dict[str, Any]:
    return {"p": np.asarray(report, float), "r": np.array([0.0, 1.0])}


def _are_close(a: Floats, b: Floats) -> Any:
    return np.isclose(a, b, _SAME, _SAME)


def _keeping_nan(operation: Callable[[Floats, Floats], Floats], a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, operation(a, b))


def _product(*factors: Floats) -> Floats:
    """Multiply, so that 0 times anything is 0."""
    return reduce(lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b), factors, np.array(1.0))


def _cases(*values_and_tests: Floats) -> Floats:
    found = np.array(np.nan)
    for test, value in zip(values_and_tests[::-2], values_and_tests[-2::-2], strict=True):
        found = np.where(test == 0, found, value + 0 * test)
    return found


_ZERO_REMOVES: Operations = {"mul": _product}
# A float's zero may have the other sign than the numbers that tend to it, and then so has its reciprocal.
_POLES_HAVE_NO_VALUE: Operations = {"pow": lambda x, k: np.where((x == 0) & (k < 0), np.nan, np.power(x, k))}
_MAX_DROPS_NAN = {"Max": lambda *xs: reduce(np.fmax, xs)}
_AS_CODE = {"trunc": lambda x: np.trunc(np.nan_to_num(x))}  # A conversion to integers makes some number of a NaN.
# Here only a branch that is not taken drops a NaN. A test is 1, 0 or NaN, which spoils the value that it chooses.
_NAN_SPREADS: Operations = {
    **{op: partial(_keeping_nan, operation) for op, operation in HOLDS.items()},
    "pow": partial(_keeping_nan, np.power),
    "trunc": lambda x: np.trunc(x) + 0 * x,
    "and": _product,
    "or": lambda *tests: 1 - _product(*(1 - each for each in tests)),
    "not": lambda test: 1 - test,
    "Piecewise": _cases,
}
