"""A lambdified rule, compiled: for one forecast, and for a block of them."""

import inspect
import math
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, c_double
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from ...common.arrays import Floats
from ...inputs.values import Outcomes
from ...symbolic.piecewise import Pieces
from ..arithmetic.base import compilable
from ..arithmetic.exact import nearest_float
from ..losses.curves import LOSS, Curves
from ..losses.lambdified import complement, float_library, scalar_function
from ..losses.vectors import VectorLosses
from .compiler import as_written, callback, compiled

SMALL_LOSS = 2.5
_INVERSE_FACTORIALS = tuple(1 / math.factorial(n) for n in range(12, -1, -1))


@lru_cache(maxsize=256)
def for_one(numbered: Sequence[Pieces | None]) -> Any:
    """What a compiled loop can take as its rule."""
    return _as_callback(*_placed(scalar_function(numbered)))


@lru_cache(maxsize=64)
def for_one_vector(losses: VectorLosses) -> Any:
    return _as_callback(*_placed(_vector_function(losses)), takes_vector=True)


def _as_callback(function: FunctionType, identity: str, takes_vector: bool = False) -> Any:
    if "betainc" not in function.__code__.co_names:
        return callback(function, identity, takes_vector)
    address = get_cython_function_address("scipy.special.cython_special", "__pyx_fuse_0betainc")
    function.__globals__["betainc"] = CFUNCTYPE(c_double, c_double, c_double, c_double)(address)
    return callback(function, None, takes_vector)  # An address does not outlast its process.


def _vector_function(losses: VectorLosses) -> Callable[..., float]:
    return losses.function(float_library(math, losses.everything), nearest_float)


@np.errstate(all="ignore")
def evaluated(losses: VectorLosses, forecasts: Floats, outcomes: Outcomes, with_gains: bool) -> tuple[Floats, Any]:
    """Each forecast's loss under its own outcome and, if they are wanted, its gains under all."""
    own, every = np.empty(len(forecasts)), np.empty((len(forecasts), forecasts.shape[1] * with_gains))
    _evaluate(for_one_vector(losses), np.require(forecasts, requirements=["C", "W"]), outcomes, own, every)
    return own, np.exp(every, out=every) if with_gains else None


def _each_loss(rule: Any, forecasts: Floats, outcomes: Outcomes, own: Floats, negated: Floats) -> None:
    for j in range(len(forecasts)):
        for y in range(negated.shape[1]):
            negated[j, y] = -rule(y, forecasts[j])
        own[j] = -negated[j, outcomes[j]] if negated.shape[1] else rule(outcomes[j], forecasts[j])


_evaluate = compiled(_each_loss)


@lru_cache(maxsize=256)
def for_blocks(curves: Curves) -> Callable[[Floats, Floats, Floats, Floats, Floats], None]:
    """Fills in both losses and, if they are small, both gains."""
    function, identity = _placed(scalar_function(curves.losses))
    rule, has_gains = as_written(function), has_small_losses(curves)

    def fill(forecasts: Floats, zero: Floats, one: Floats, no: Floats, yes: Floats) -> None:
        for k in range(len(forecasts)):
            zero[k], one[k] = rule(LOSS, forecasts[k]), rule(LOSS + 1, forecasts[k])
        for k in range(len(forecasts) * has_gains):
            no[k], yes[k] = _exp_of_minus(zero[k]), _exp_of_minus(one[k])

    return compiled(fill, identity, has_gains)


def has_small_losses(curves: Curves) -> bool:
    return curves.gains is not None and curves.largest_loss <= SMALL_LOSS


@compilable
def _exp_of_minus(loss: float) -> float:
    """Taylor's series, at an eighth of a small loss. Unlike `math.exp`, it can take several numbers at once."""
    x, total = -loss / 8, 0.0
    for coefficient in _INVERSE_FACTORIALS:
        total = total * x + coefficient
    return total**8


def _placed(function: Callable[..., float]) -> tuple[FunctionType, str]:
    """The function as if it were written in this file, since numba keeps no other kind; and its text."""
    as_written(complement)
    code, known = function.__code__.replace(co_filename=__file__), function.__globals__
    used = {name: known[name] for name in code.co_names if name in known}
    constants = {name: value for name, value in used.items() if isinstance(value, float)}
    return FunctionType(code, used | {"__name__": __name__}), f"{inspect.getsource(function)}{constants}"
