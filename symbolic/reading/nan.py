"""Refuse code whose floats pass through a NaN that its formula does not show, as seen at a few reports.

At a report of 1, (1 − y)·log(1 − p) is NaN in floats. Code that returns the NaN is read by its limit. Code that
compares it, as `max(-5, …)` and `where` do, returns a number that is not the formula's.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq

from ...common.arrays import Floats
from ..floats import Operations, class_names, in_floats, parameters_in_floats
from ..functions import HOLDS
from ..parameters import Parameter
from ..terms import Term, subterms
from .values import OF_REPORT, Unreadable

_NEARBY, _SAME = 1e-13, 0.01  # A value counts as the limit if one that is so near differs by less than that.
_LEADS = 0.001, 0.45, 0.999  # the chances of one class, in the reports that are tried


def require_plain_ends(
    formula: Term, ends: Mapping[fmpq, int], parameters: Sequence[Parameter], drops_nan: bool
) -> None:
    """Try code with two outcomes at the ends of its legal reports, each given with the sign of the way inward."""
    for end, inward in ends.items():
        names = parameters_in_floats(parameters) | {"p": np.float64(end), "r": np.array([0.0, 1.0])}
        inside = names | {"p": np.float64(float(end) + inward * _NEARBY)}
        _require_nan_to_show(formula, names, inside, drops_nan, f"at the report {end}")
        # A float's zero may have the other sign than the numbers that tend to it, and then so has its reciprocal.
        real, nearby = in_floats(formula, names), in_floats(formula, inside)
        has_pole = np.isnan(in_floats(formula, names, _POLES_HAVE_NO_VALUE))
        is_limit = np.where(np.isinf(real), np.sign(real) == np.sign(nearby), np.isclose(real, nearby, _SAME, _SAME))
        if (has_pole & ~np.isnan(real) & ~is_limit).any():
            raise Unreadable(f"at the report {end}, it divides by 0, and returns a number that is not its limit")


def require_plain_vertices(formula: Term, size: int, parameters: Sequence[Parameter], drops_nan: bool) -> None:
    """Try code over K outcomes on the reports that are certain of the first class, and of the last."""
    for certain in 0, size - 1:
        vertex = np.eye(1, size, certain)[0]
        reports = vertex, vertex + _NEARBY * (1 / size - vertex)
        names, inside = (parameters_in_floats(parameters) | class_names(x, (0, size - 1)) for x in reports)
        _require_nan_to_show(formula, names, inside, drops_nan, "where a class has the chance 0")


def require_numbers_inside(formula: Term, size: int, parameters: Sequence[Parameter]) -> None:
    """Over K outcomes, a formula's factor of 0 removes its summand, whatever that is. In floats, 0·NaN is NaN."""
    leaning = [np.where(np.arange(size) == y, x, (1 - x) / (size - 1)) for x, y in product(_LEADS, {0, 1, size - 1})]
    for report in np.full(size, 1 / size), *leaning:
        names = parameters_in_floats(parameters) | class_names(report, (0, size - 1))
        if (np.isnan(in_floats(formula, names)) & ~np.isnan(in_floats(formula, names, _ZERO_REMOVES))).any():
            raise Unreadable("it multiplies by 0 a part that has no value, which can give NaN. Use `where`")


def _require_nan_to_show(
    formula: Term, names: Mapping[str, Any], inside: Mapping[str, Any], drops_nan: bool, where: str
) -> None:
    """`names` are those at an end, and `inside` those just beside it."""
    real = in_floats(formula, names, _MAX_DROPS_NAN if drops_nan else None)
    if (np.isnan(in_floats(formula, names, _TESTS_KEEP_NAN)) & ~np.isnan(real)).any():
        raise Unreadable(
            f"{where}, it can work out a NaN such as 0*log(0), and then compares that. It may return a wrong number "
            "there. Clip the report first, or use `xlogy`"
        )
    # In log(p)·(p > 0) the formula is 0 at the end, which is neither the code's value nor its limit.
    if any(part.op in HOLDS and part.symbols & OF_REPORT for part in subterms(formula)):
        masked = in_floats(formula, names, _ZERO_REMOVES)
        if (np.isnan(real) & np.isfinite(masked) & ~np.isclose(masked, in_floats(formula, inside), _SAME, _SAME)).any():
            raise Unreadable(f"{where}, it multiplies an infinity by a condition, which can give NaN. Use `where`")


def _compared(holds: Callable[[Floats, Floats], Floats], a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, holds(a, b))


def _product(*factors: Floats) -> Floats:
    """Multiply, so that 0 times anything is 0."""
    return reduce(lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b), factors, np.array(1.0))


def _cases(*values_and_tests: Floats) -> Floats:
    found = np.array(np.nan)
    for test, value in zip(values_and_tests[::-2], values_and_tests[-2::-2], strict=True):
        found = np.where(test == 0, found, value + 0 * test)
    return found


_ZERO_REMOVES: Operations = {"mul": _product}
_MAX_DROPS_NAN: Operations = {"Max": lambda *xs: reduce(np.fmax, xs)}
_POLES_HAVE_NO_VALUE: Operations = {"pow": lambda x, k: np.where((x == 0) & (k < 0), np.nan, np.power(x, k))}
# Here a test is 1, 0 or NaN, and one that is NaN spoils the value that it chooses.
_TESTS_KEEP_NAN: Operations = {
    **{op: partial(_compared, holds) for op, holds in HOLDS.items()},
    "and": _product,
    "or": lambda *tests: 1 - _product(*(1 - each for each in tests)),
    "not": lambda test: 1 - test,
    "Piecewise": _cases,
}
