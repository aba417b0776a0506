"""The engine for K outcomes. It feeds the same loop, with arrays in every arithmetic."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ...common.arrays import Floats, Indices
from ...common.sparse import Sparse
from ...inputs.values import Outcomes, overflow
from ..arithmetic.base import Arithmetic, Real
from ..arithmetic.exact import nearest_float
from ..arithmetic.floats import FLOATS
from ..arithmetic.multiprecision import Mpmath
from ..losses.lambdified import float_library
from ..losses.vectors import VectorLosses
from .engine import Engine
from .loop import Entries, Steps, Vectors


class VectorEngine(Engine):
    curves: Any

    @np.errstate(all="ignore")
    def play(self, entries: Entries, steps: Steps, start: int, stop: int) -> None:
        super().play(entries, steps, start, stop)
        if self.totals.loss != self.totals.loss:
            raise overflow()

    def step(self, row: Mapping[int, Any], outcome: int, eta: Real, issued: Any) -> Any:
        kind, size = self.game.constants.forecast.dtype, len(self.curves.offsets)
        forecasts, experts = np.array(list(row.values()), kind).reshape(-1, size), np.array(list(row), np.uint32)
        block = Sparse(np.array([0, len(row)], np.intp), experts, forecasts, len(self.settings.experts))
        slots: list[Any] = [np.array([outcome], np.int8), np.array([issued is None]), np.zeros(1, np.intp), np.zeros(1)]
        forecast: Any = np.array([[0] * size if issued is None else issued], kind)
        self.play(self.entries(block, slots[0]), Steps._make([*slots, forecast]), 0, 1)
        return forecast[0].tolist()

    def number(self, forecast: Any) -> Any:
        return [x if isinstance(x, float) else self.numbers.number(x) for x in forecast]

    def export(self, forecast: Any) -> Any:
        return list(map(self.numbers.export, forecast))

    def entries(self, block: Sparse, outcomes: Outcomes) -> Vectors:
        """Losses are needed only under the outcome that came. Under log loss, the gains are the forecasts."""
        room, forecasts = self.game.constants, block.values
        happened = np.repeat(outcomes.clip(min=0), np.diff(block.starts))
        losses, gains = self._evaluated(forecasts, happened, room.log != 1)
        if (losses != losses).any() or (gains is not None and (gains != gains).any()):
            raise overflow()
        if room.offsets.any():
            losses += room.offsets[happened]
        by_outcome: Any = np.broadcast_to(losses, (len(room.offsets), len(losses)))
        gains = forecasts if gains is None else gains
        return Vectors(block.starts, block.columns, forecasts, by_outcome, _transposed(gains), block.width)

    def _evaluated(self, forecasts: Any, happened: Outcomes, with_gains: bool) -> tuple[Any, Any]:
        rule, rows, size = self.game.rule, forecasts.tolist(), forecasts.shape[1]
        losses = np.array(list(map(rule, happened.tolist(), rows)), forecasts.dtype)
        gains = [self.numbers.exp(-rule(y, row)) for row in rows for y in range(size * with_gains)]
        return losses, np.array(gains, forecasts.dtype).reshape(-1, size) if with_gains else None

    def _interpreted_rule(self) -> Callable[[int, Any], Real]:
        return interpreted(self.curves, self.numbers)


def _transposed(array: Any) -> Any:
    """Of one type for the compiler, whatever its shape and whoever owns it."""
    view = array.T
    view.flags.writeable = False
    return view


def interpreted(losses: VectorLosses, numbers: Arithmetic) -> Callable[[int, Any], Real]:
    """Where compiled code would give NaN, so does this."""
    function = losses.function(numbers.library, numbers.constant) if isinstance(numbers, Mpmath) else _in_floats(losses)

    def rule(outcome: int, forecast: Any) -> Real:
        try:
            loss: Real = function(outcome, forecast)
        except (ArithmeticError, ValueError, TypeError):
            return math.nan
        return math.nan if isinstance(loss, complex) else loss

    return rule


@lru_cache(maxsize=64)
def _in_floats(losses: VectorLosses) -> Callable[..., Any]:
    return losses.function(float_library(math, losses.everything) | {"log": FLOATS.log}, nearest_float)


def losses_under(losses: VectorLosses, forecasts: Floats, outcomes: Indices, is_compiled: bool) -> Floats:
    """Of each forecast under its own outcome, without the offsets."""
    if not is_compiled:
        return np.array(list(map(interpreted(losses, FLOATS), outcomes.tolist(), forecasts.tolist())), float)
    from .compiled_rule import evaluated

    return evaluated(losses, forecasts, outcomes.astype(np.int8), with_gains=False)[0]
