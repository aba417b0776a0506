"""Evaluate a formula in NumPy's floats, for searches and for figures that are only measured. No proof rests on this.

Lambdifying would load sympy, which takes longer than a whole audit.
"""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from importlib import import_module
from typing import Any

import numpy as np
from flint import fmpq

from ..common.arrays import Floats
from .functions import DEFINITIONS, HOLDS
from .parameters import Parameter
from .parser import parse
from .rule import Rule
from .terms import Term

Operations = Mapping[str, Callable[..., Any]]

_LARGEST = int(sys.float_info.max)


def losses_in_floats(rule: Rule) -> Callable[[Floats, Sequence[int]], Floats]:
    """Return a function from a report, which has a chance for each outcome, to its losses under some outcomes.

    The outcomes are counted from 0, and a score is negated.
    """
    formula, sign = parse(rule.formula), -1 if rule.kind == "score" else 1
    fixed = parameters_in_floats(rule.parameters)

    def losses(report: Floats, outcomes: Sequence[int]) -> Floats:
        names = {"p": report[1], "r": np.array(outcomes, float)}
        if rule.is_categorical:
            names = class_names(report, outcomes)
        values: Floats = sign * in_floats(formula, fixed | names) + np.zeros(len(outcomes))
        return values

    return losses


def parameters_in_floats(parameters: Iterable[Parameter]) -> dict[str, Any]:
    """Return the value or the table of each parameter. None may have a range."""
    nearest = np.vectorize(_nearest, [float])
    return {each.name: nearest(np.array(each.table or each.value, object)) for each in parameters}


def class_names(report: Floats, outcomes: Sequence[int]) -> dict[str, Any]:
    """Return what each name in a K-outcome formula stands for. The outcomes are counted from 0."""
    return {"p": report, "P": np.cumsum(report), "K": np.float64(len(report)), "y": np.array(outcomes) + 1.0}


def in_floats(term: Term, names: Mapping[str, Any], changed: Operations | None = None) -> Any:
    """Return the term's value, which is NaN where it has none. Names may stand for arrays, which are broadcast.

    `changed` gives some operations another meaning.
    """
    with np.errstate(all="ignore"):
        return _value(term, names, {**_OPERATIONS, **changed} if changed else _OPERATIONS, depth=1)


def _value(term: Term, names: Mapping[str, Any], operations: Operations, depth: int) -> Any:
    """`depth` counts the axes in use. The last is the outcome's, and each enclosing Sum has put one before it."""
    op, args = term.op, term.args
    if op in ("num", "sym"):
        return np.float64(_nearest(term.value)) if op == "num" else names[term.name]
    if op == "Sum":
        first, last = (_value(end, names, operations, depth) for end in args[2:])
        index = np.arange(np.min(first), np.max(last) + 1).reshape(-1, *[1] * depth)
        body = _value(args[0], {**names, args[1].name: index}, operations, depth + 1)
        return np.where((first <= index) & (index <= last), body, 0).sum(axis=0)
    if op == "at":
        return _entry(args[0].name, [_value(index, names, operations, depth) for index in args[1:]], names)
    if op in _OF_A_VECTOR and len(args) == 1 and args[0].name in {*names, "r", "R"} - {"y", "K"}:
        places = np.arange(len(names.get(args[0].name, names["p"])))[:, None] + 1  # r and R differ by outcome.
        return _OF_A_VECTOR[op](_entry(args[0].name, [places], names), axis=0)
    if op not in operations:
        return _value(DEFINITIONS[op](*args), names, operations, depth)
    return operations[op](*[_value(arg, names, operations, depth) for arg in args])


def _nearest(value: fmpq) -> float:
    """Return the nearest float, which is infinite for a number that is too large."""
    return float(value) if abs(value) < _LARGEST else math.inf if value > 0 else -math.inf


def _entry(name: str, indices: list[Any], names: Mapping[str, Any]) -> Any:
    """An index may be out of range in a branch that does not apply, so it is clipped."""
    if name in ("r", "R"):
        return 1.0 * (indices[0] == names["y"] if name == "r" else indices[0] >= names["y"])
    table = names[name]
    return table[tuple(np.clip(i, 1, size).astype(int) - 1 for i, size in zip(indices, table.shape, strict=True))]


def _cases(*values_and_tests: Any) -> Any:
    found: Any = np.nan
    for test, value in zip(values_and_tests[::-2], values_and_tests[-2::-2], strict=True):
        found = np.where(test, value, found)
    return found


def _special(name: str, *args: Any) -> Any:
    return getattr(import_module("scipy.special"), name)(*args)


_OF_A_VECTOR: dict[str, Callable[..., Any]] = {"Max": np.max, "Min": np.min}
_OF_A_VECTOR |= {"argmax": lambda x, axis: np.argmax(x, axis) + 1.0, "argmin": lambda x, axis: np.argmin(x, axis) + 1.0}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **HOLDS,
    **{name: getattr(np, name) for name in ("exp", "log", "log1p", "expm1", "sin", "cos", "asin", "atan", "floor")},
    **{name: partial(_special, name) for name in ("erf", "gamma")},
    "add": lambda *xs: reduce(np.add, xs),
    "mul": lambda *xs: reduce(np.multiply, xs),
    "pow": np.power,
    "Max": lambda *xs: reduce(np.maximum, xs),
    "and": lambda *xs: reduce(np.logical_and, xs, np.True_),
    "or": lambda *xs: reduce(np.logical_or, xs, np.False_),
    "not": np.logical_not,
    "Piecewise": _cases,
    "pi": lambda: np.pi,
    "oo": lambda: np.inf,
    "betalower": lambda a, b, x: _special("betainc", a, b, x) * _special("beta", a, b),
}
