"""Call a loss for forecasts of a number: compare it with a formula, or search it for a lie. Nothing here is a proof."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, cycle, islice, product
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ...common.errors import InputError
from ..floats import in_floats
from ..parser import parse
from ..quantities.asked import Asked
from ..quantities.beliefs import FiniteBelief, honest_report, simple_beliefs
from ..quantities.lies import Move, Mover
from ..quantities.roles import are_spreads, kind_by_values
from ..quantities.rule import ADD_POSITIVE
from ..quantities.target import Target
from .caller import JAX, TORCH
from .discovery import named_kind
from .findings import NOT_ON_TENSORS, Request
from .gradients import SAME_SLOPE, is_outside, no_gradient
from .isolation import isolated, silence
from .layouts import uses_a_framework
from .loading import CallFailed
from .number_caller import (
    GRID,
    PROBES,
    ROUNDING,
    NumberCaller,
    Point,
    are_alike,
    caller_for,
    points_for,
    require_same_results,
    working_caller,
)
from .rounding import FIRST_SHARE, POINTS, roughness

_SCALES = [fmpq(1), fmpq(10), fmpq(1, 10), fmpq(1000)]
# Finite differences step by these shares of a report, and of 1. bfloat16 needs the first, and a sharp curve the last.
_STEPS = 2**-4, 2**-10, 2**-20
_MOST_BLUR = 0.1  # A step shows nothing if rounding can move its slope by more than this share.
# A gradient may be clipped, or stopped, only for large errors on one side.
_FAR_PROBES = (1.25, 120.0), (1.875, 8000.0), (120.0, 1.25), (8000.0, 1.875)
_SPACINGS = {ROUNDING["float64"]: 2**-46, ROUNDING["float32"]: 2**-20}  # the relative error of one value in each type
_GAPS = 0.25, 3.0, 0.5, 8.5, 1.0  # between several reports. Equal gaps would hide wrong levels as an offset.
_BESIDE = 1e-3  # Training rests at the truth if it is led back from this share of the report, or of the belief's width.
_WIDER = 2**-7, 2**-6
_REPEATS, _MOST_CANDIDATES = 8, 40
_MAY_OVERFLOW = 50  # Code may fail on numbers of this size and above, as exp does.


class Question(NamedTuple):
    """What is asked of the code, beyond its `Request`."""

    asked: Asked
    formula: str  # what was read from its source, with a number for each parameter. It is empty if nothing was.
    symbols: tuple[str, ...]  # the formula's names for the reports, and then for the outcome
    may_search: bool  # whether to look for a lie, if the calls do not agree with the formula


@dataclass(frozen=True)
class NumberCalls:
    """What calling the code showed. If it `agrees` with the formula, there was no search."""

    reports: tuple[str, ...]
    outcome: str
    convention: str
    count: int
    values: tuple[tuple[Point, float], ...]  # what it returned on a grid
    agrees: bool
    kind: str | None = None
    lie: Move | None = field(default=None, compare=False)
    most_seen: float = 0  # the largest gain that the search saw, whether or not it is above the rounding
    trains_to_truth: bool | None = None  # None unless its gradient is not that of its value
    untested_gradient: str = ""  # why only its values were compared, if it may use PyTorch or JAX


def measure(request: Request, question: Question) -> NumberCalls:
    """Call the code. Raises `InputError` if it fails, hangs, is random, or depends on the rest of its batch."""
    return isolated(partial(_measured, question), request)


def _measured(question: Question, request: Request) -> NumberCalls:
    caller, target = caller_for(request, question.asked), question.asked.target
    with silence():
        caller = working_caller(caller, request, target)
        values = tuple(((reports, y), caller.loss(*reports, y)) for reports, y in _grid(question.asked))
        calls = NumberCalls(caller.reports, caller.function.outcome, str(caller), 0, values, _agrees(question, values))
        if calls.agrees and question.may_search:  # A formula says nothing of a gradient that is not its slope.
            calls = _with_training(calls, caller, question.asked)
            calls = replace(calls, agrees=calls.trains_to_truth is None)
        if not calls.agrees and question.may_search:
            probes = [(point, caller.loss(*point[0], point[1])) for point in points_for(target, PROBES)]
            unsigned = [(point, abs(value)) for point, value in (*values, *probes)]  # The direction is not yet known.
            _require_values(caller, unsigned, "" if question.asked.is_positive else ADD_POSITIVE)
            kind = request.kind or named_kind(caller.function) or kind_by_values(target, caller.value)
            caller.sign = 1 if kind == "loss" else -1
            calls = _with_training(replace(calls, kind=kind), caller, question.asked)
            if calls.trains_to_truth is None:
                lie, most_seen = _search(caller, question.asked)
                calls = replace(calls, lie=lie, most_seen=most_seen)
    return replace(calls, count=caller.function.count)


def _with_training(calls: NumberCalls, caller: NumberCaller, asked: Asked) -> NumberCalls:
    """Add whether training rests at the truth, if the framework's gradient is not the slope of the value."""
    if caller.library not in (TORCH, JAX):
        return replace(calls, untested_gradient=NOT_ON_TENSORS if uses_a_framework(caller.function) else "")
    try:
        differs = _has_another_gradient(caller, asked.target)
        return replace(calls, trains_to_truth=_trains_to_truth(caller, asked)) if differs else calls
    except CallFailed as failure:
        return replace(calls, untested_gradient=no_gradient(failure))


def _grid(asked: Asked) -> list[Point]:
    """Return the points at which the code is first called. Unless outcomes are positive, two of each are negated."""
    reports, outcomes = (each if asked.is_positive else (*each, -each[0], -each[2]) for each in GRID)
    pairs = zip(product(reports, outcomes), cycle(_GAPS))
    return [point for pair, gap in pairs for point in points_for(asked.target, [pair], gap)]


def _require_values(caller: NumberCaller, values: Sequence[tuple[Point, float]], advice: str = "") -> None:
    for (reports, outcome), value in values:
        is_overflow = value == math.inf and max(map(abs, (*reports, outcome))) >= _MAY_OVERFLOW
        if not (math.isfinite(value) or is_overflow):
            names = *caller.reports, caller.function.outcome
            place = ", ".join(
                f"{name} = {x}" for name, x in zip(names, (*caller.in_units(reports), outcome), strict=True)
            )
            fault = "is infinite" if math.isinf(value) else "raises, or gives NaN or None,"
            raise InputError(f"it {fault} at {place}{advice}")


def _agrees(question: Question, values: Sequence[tuple[Point, float]]) -> bool:
    if not question.formula:
        return False
    columns = np.array([(*reports, y) for (reports, y), _ in values]).T
    read = in_floats(parse(question.formula), dict(zip(question.symbols, columns, strict=True)))
    real = np.array([value for _, value in values])
    read = np.broadcast_to(read, real.shape)  # Where the formula has no value, the prover will say so.
    has_value = np.isfinite(read)
    return bool(has_value.any() and are_alike(read[has_value], real[has_value], 1e-4, 1e-6))


def _beliefs(asked: Asked, place: int) -> Iterator[FiniteBelief]:
    levels = asked.target.levels_at(place)
    return chain(*(simple_beliefs(levels, asked.is_positive, scale, is_thorough=False) for scale in _SCALES))


def _search(caller: NumberCaller, asked: Asked) -> tuple[Move | None, float]:
    """Return the first lie whose gain is well above the code's rounding, if any, and the largest gain of all."""
    rounding = caller.rounding(asked.target)
    seen: dict[tuple[float, ...], float] = {}  # Many beliefs share an outcome and a report.

    def loss(*point: float) -> float:
        if point not in seen:
            seen[point] = caller.loss(*point)
        return seen[point]

    losses = np.vectorize(loss, [float])
    mover = Mover(asked.target, asked.is_positive, lambda reports, outcomes: losses(*reports, outcomes))
    places = range(len(asked.target.statistics))
    moves = [move for place in places for belief in _beliefs(asked, place) for move in mover.moves(belief, place, 0)]
    require_same_results(list(seen.values()), [caller.loss(*point) for point in seen])
    large = (move for move in moves if move.honesty - move.lie > rounding * max(move.size, 1))
    lie = next((x for x in islice(large, _MOST_CANDIDATES) if x.honesty - x.lie > _rounding_in(caller, x)), None)
    # A move with no finite value was passed over. It may have been the only lie, or one that gains without limit.
    doubtful = [x for x, value in seen.items() if value == -math.inf or not (lie or max(map(abs, x)) >= _MAY_OVERFLOW)]
    _require_values(caller, [((x[:-1], x[-1]), seen[x]) for x in doubtful])
    return lie, max((move.honesty - move.lie for move in moves), default=0)


def _rounding_in(caller: NumberCaller, move: Move) -> float:
    """Measure the rounding at a move's two reports. If large parts cancel, the value's size does not show it."""
    total = 0.0
    for terms, (outcome, chance) in product((move.honest, move.report), zip(*move.belief, strict=True)):
        start = np.array([float(in_floats(each, {})) for each in terms])
        step = np.maximum(np.abs(start), _BESIDE) * FIRST_SHARE
        # A jump may lie on one side, and is no rounding.
        rows = ([start + side * k * step for k in range(1, POINTS + 1)] for side in (-1, 1))
        total += float(chance) * min(roughness([caller.loss(*x.tolist(), float(outcome)) for x in row]) for row in rows)
    return total


def _has_another_gradient(caller: NumberCaller, target: Target) -> bool:
    """Tell whether the framework's gradient is not the slope of the value, as with a stopped gradient."""
    rounding = caller.rounding(target)
    spacing = _SPACINGS.get(rounding, rounding)
    probes = [*PROBES, *_FAR_PROBES, *(() if caller.is_positive else [(-x, -y) for x, y in PROBES[:2]])]
    for place, (reports, y) in product(range(len(target.statistics)), points_for(target, probes)):
        if math.isnan(caller.loss(*reports, y)):
            continue
        gradient, outside = caller.gradient(reports, y, place), []
        for step in (share * size for share in _STEPS for size in {1, max(abs(reports[place]), 1)}):
            move = step * np.eye(len(reports))[place]
            values = [caller.loss(*np.add(reports, side * move).tolist(), y) for side in (-1, 0, 1)]
            largest, slopes = max(map(abs, values)), np.diff(values) / step
            blur = spacing * largest / step + ROUNDING["float32"] * min(largest, 1)
            if not blur > np.abs([gradient, *slopes]).max() * _MOST_BLUR:
                outside.append(is_outside(gradient, slopes, SAME_SLOPE * abs(gradient) + blur))
        if outside and all(outside):
            return True
    return False


def _trains_to_truth(caller: NumberCaller, asked: Asked) -> bool:
    """Tell whether the expected gradient just beside the honest reports leads back to them, from both sides."""
    beside = max(_BESIDE, caller.rounding(asked.target))
    for place in range(len(asked.target.statistics)):
        for belief, side in product(_beliefs(asked, place), (-1, 1)):
            if not (honest := honest_report(asked.target, belief)):
                continue
            width = float(belief.outcomes[-1] - belief.outcomes[0])
            reports = [float(in_floats(each, {})) for each in honest]
            size = reports[place] if are_spreads(asked.target)[place] else min(abs(reports[place]) or width, width)
            start, at_the_truth = reports[place], [caller.loss(*reports, float(y)) for y in belief.outcomes]
            for share in beside, *_WIDER:  # A report that is narrowed inside the code does not move over a fine step.
                reports[place] = start + side * share * (size if share == beside else max(size, abs(start)))
                if [caller.loss(*reports, float(y)) for y in belief.outcomes] != at_the_truth:
                    break
            if not size or (asked.target.are_ordered and reports != sorted(reports)):
                continue
            has_underflowed = not any(caller.loss(*reports, float(y)) for y in belief.outcomes)
            if not (side * (slope := _expected_gradient(caller, belief, reports, place)) > 0 or has_underflowed):
                again = [_expected_gradient(caller, belief, reports, place) for _ in range(_REPEATS)]
                if not np.allclose(again, slope, SAME_SLOPE, 0, equal_nan=True):
                    raise InputError("its gradient is random. Switch that part off")
                return False
    return True


def _expected_gradient(caller: NumberCaller, belief: FiniteBelief, reports: Sequence[float], place: int) -> float:
    return sum(float(chance) * caller.gradient(reports, float(y), place) for y, chance in zip(*belief, strict=True))
