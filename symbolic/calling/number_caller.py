"""Find how a loss for forecasts of a number takes its arguments, and that it scores each forecast on its own."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, cast

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ..quantities.asked import Asked
from ..quantities.roles import are_spreads
from ..quantities.target import Target
from .batches import ERRORS_IN_A_BATCH, LARGE_BATCH, depends_on_grouping
from .caller import CONTAINERS, JAX, PYTHON, TORCH, SeveralResults, array_in, framework_of, numbers_in, result_in
from .findings import Request
from .gradients import gradient_of
from .layouts import libraries_of
from .loading import CallFailed, LoadedFunction, find_callable, signature_of, with_arguments
from .rounding import precision_of

Point = tuple[tuple[float, ...], float]  # a value for each report, and an outcome

# Two batches, each of two pairs of a report and an outcome. The outcomes of the first two pairs have the same mean and
# median as those of the last two, so that R² is seen as a ratio.
PROBES = (1.25, 1.0), (2.375, 3.0), (1.875, 0.5), (8.5, 3.5)
GRID = (0.375, 1.625, 7.25, 140.5), (0.25, 2.125, 9.5, 120.0)  # reports and outcomes, away from the usual jumps
# A difference below this share of the values, or of 1 if they are smaller, is put down to rounding. Code on float64
# often has a constant in float32.
ROUNDING = {"float64": 1e-6, "float32": 1e-4}
_NEGLIGIBLE = 1e-8
_ROUGHLY = 0.02
_UNEVEN = 1 / 3, 1 / 7  # The loss of this report and outcome fits in a float32 only if the code narrows its floats.


@dataclass
class NumberCaller:
    """The user's function, with one way of passing it numbers."""

    function: LoadedFunction
    further: tuple[str, ...]  # the arguments for the reports after the first
    columns: int  # the number of quantiles that the first argument holds side by side, or else 0
    is_log: bool  # whether the last report is passed as its logarithm
    is_positive: bool  # whether only outcomes above 0 are legal
    library: str = PYTHON
    float_type: str = "float64"
    outcome_shape: str = "(N,)"  # It is empty for single numbers.
    sign: int = 1  # −1 for a score
    is_one_row: bool = False  # whether the batch is passed as a single sequence

    @property
    def reports(self) -> tuple[str, ...]:
        first = self.function.report
        return tuple(f"{first}[{place}]" for place in range(self.columns)) or (first, *self.further)

    def results(self, batch: Sequence[Point]) -> list[float]:
        """Call the code once. Return one number for the whole batch, or one for each forecast."""
        numbers = list(map(float, numbers_in(returned := self._call(self._arguments(batch)))))
        if self.columns and len(numbers) == len(batch) * self.columns:
            if isinstance(returned, tuple | list) and len(returned) != len(batch):
                raise SeveralResults(f"a {type(returned).__name__} of {len(returned)} values")
            if len(result_in(returned)) == self.columns != len(batch) > 1:
                raise CallFailed("returned a row for each quantile. Write an adapter that adds them up")
            return [math.fsum(numbers[i : i + self.columns]) for i in range(0, len(numbers), self.columns)]
        if len(numbers) not in (1, len(batch)):
            raise CallFailed(f"returned {len(numbers)} numbers for {len(batch)} forecasts")
        return numbers

    def value(self, reports: Sequence[float | fmpq], outcome: float | fmpq) -> float:
        return self.results([(tuple(map(float, reports)), float(outcome))])[0]

    def loss(self, *point: float) -> float:
        """Return the loss of some reports and then an outcome. A call that fails gives NaN."""
        try:
            return self.sign * self.value(point[:-1], point[-1])
        except CallFailed:
            return math.nan

    def rounding(self, target: Target) -> float:
        """Return the share of a value that is put down to rounding. The code may narrow the floats that it gets."""
        [(reports, outcome)] = points_for(target, [_UNEVEN])
        uneven = self.loss(*reports, outcome)
        usual = ROUNDING["float32" if float(np.float32(uneven)) == uneven else self.float_type]
        is_round = not math.isfinite(uneven) or (8 * uneven).is_integer()  # Such a value would fit in any type.
        return usual if is_round else max(usual, ERRORS_IN_A_BATCH * precision_of([uneven]))

    def gradient(self, reports: Sequence[float], outcome: float, place: int) -> float:
        """Return the framework's gradient of the loss, in the report in this place."""
        given = self._arguments([(tuple(reports), outcome)])
        if self.library == TORCH:  # As in training, every report has a gradient, though the code may stop one.
            given[:-1] = [cast(Any, each).requires_grad_().clone() for each in given[:-1]]
        own, column = (0, place) if self.columns else (place, 0)  # which argument has that report, and where in it
        try:
            found = gradient_of(self.library, lambda x: self._call([*given[:own], x, *given[own + 1 :]]), given[own])
        except CallFailed:
            if self.float_type == "float32":
                raise
            return replace(self, float_type="float32").gradient(reports, outcome, place)  # It may mix the two types.
        slope = self.sign * float(found[column])
        return slope / reports[place] if self.is_log and place == len(reports) - 1 else slope

    def framework(self, batch: Sequence[Point]) -> str | None:
        """Return the framework whose array the code returns, which need not be the one that it was given."""
        return framework_of(self._call(self._arguments(batch)))

    def _call(self, arguments: Sequence[object]) -> object:
        first, *further, outcome = arguments
        return self.function(first, outcome, {**self.function.others, **dict(zip(self.further, further, strict=True))})

    def in_units(self, reports: Sequence[float]) -> list[float]:
        return [*reports[:-1], math.log(reports[-1]) if self.is_log else reports[-1]]

    def _arguments(self, batch: Sequence[Point]) -> list[object]:
        rows = [self.in_units(reports) for reports, _ in batch]
        outcomes = [[y] if self.outcome_shape == "(N, 1)" else y for _, y in batch]
        lists: list[Sequence[object]] = [rows] if self.columns else list(map(list, zip(*rows, strict=True)))
        lists = [[each] if self.is_one_row else each for each in (*lists, outcomes)]
        return [array_in(self.library, x, self.float_type) if self.outcome_shape else x[0] for x in lists]

    def __str__(self) -> str:
        if not self.outcome_shape:
            return f"one list of {self.columns} numbers, and a single number" if self.columns else "single numbers"
        shapes = f"shapes (N, {self.columns}) and {self.outcome_shape}" if self.columns else "shape (N,)"
        return f"{CONTAINERS[self.library].format(self.float_type)} of {shapes}"


def caller_for(request: Request, asked: Asked) -> NumberCaller:
    """Load the code, and settle which of its arguments is which."""
    code, title, given = find_callable(request)
    named = [x for x in signature_of(code).parameters.values() if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    required = [x.name for x in named if x.default is x.empty and x.name not in given]
    count = len(asked.target.statistics)
    is_one_array = asked.target.are_ordered and len(asked.reports) <= 1 and len(required) <= 2
    reports, outcome = asked.reports, asked.outcome
    if (count > 1 and not is_one_array) or len(reports) > 1 or sorted(required) == ["x", "y"]:
        reports, outcome = asked.roles(required)
    request = replace(request, report=reports[0] if reports else None, outcome=outcome)
    function = with_arguments(code, title, given | dict.fromkeys(reports[1:]), request)
    if not function.are_names_clear:
        raise InputError(
            f"say which of {function.report}, {function.outcome} is which, with --report NAME and --outcome NAME"
        )
    is_log = asked.is_log([function.report, *reports[1:]][-1], function.outcome)
    return NumberCaller(function, reports[1:], count if is_one_array else 0, is_log, asked.is_positive)


def working_caller(caller: NumberCaller, request: Request, target: Target) -> NumberCaller:
    """Return the caller with the first kind of array that the code takes. Raises `InputError` if none will do."""
    forecasts, failures = points_for(target, PROBES), []
    for each in _ways(caller, request):
        # A batch that is as long as it is wide could be broadcast the wrong way, and not fail.
        length = 3 if each.columns == 2 else 2
        batch = forecasts[:length] if each.outcome_shape else forecasts[:1]
        try:
            first, again = each.results(batch), each.results(batch)
        except CallFailed as failure:
            failures.append(f"Given {each}, it {failure}")
            continue
        require_same_results(first, again)
        if len(values := set(_values_on_the_grid(each, target).values())) == 1:  # It may have caught its own error.
            failures.append(f"Given {each}, it gave every report the value {values.pop()}")
            continue
        if each.outcome_shape and (own := each.framework(batch)) and own != each.library:
            with suppress(CallFailed):  # Such code may take other arrays too, but shows its gradient only on its own.
                (on_its_own := replace(each, library=own, float_type="float32")).results(batch)
                each = on_its_own
        _require_pointwise(each, target)
        in_a_row, may_be_grouped = replace(each, is_one_row=True), each.outcome_shape and each.library != PYTHON
        if may_be_grouped and depends_on_grouping(each.results, [in_a_row.results], forecasts):
            raise InputError(
                "given its forecasts as one row, what each earns depends on the rest of that row. If it only ever "
                "takes one forecast in each, write an adapter that flattens them"
            )
        return each
    raise InputError(f"it could not be called. {failures[0]}")


def _values_on_the_grid(caller: NumberCaller, target: Target) -> dict[Point, float]:
    """Return the finite values on reports and outcomes of many sizes."""
    outcomes = GRID[1] if caller.is_positive else (*GRID[1], 0.0, -GRID[1][1])
    found = {x: caller.loss(*x[0], x[1]) for x in points_for(target, [*PROBES, *product(GRID[0], outcomes)])}
    return {point: value for point, value in found.items() if math.isfinite(value)}


def are_alike(first: ArrayLike, second: ArrayLike, share: float, negligible: float) -> bool:
    """Compare values up to a share of each. What is `negligible` shrinks for a loss whose values are all below 1."""
    return np.allclose(first, second, rtol=share, atol=negligible * min(1, np.abs(second).max()))


def require_same_results(first: ArrayLike, again: ArrayLike) -> None:
    if not np.array_equal(first, again, equal_nan=True):
        raise InputError("the same call gave different values, so it is random or keeps some state")


def _ways(caller: NumberCaller, request: Request) -> Iterator[NumberCaller]:
    """Arrays are tried before single numbers, since only a batch can show a root or a ratio over it."""
    takes_one = caller.function.annotation(caller.function.report) in ("float", "int")
    for library in () if takes_one else libraries_of(caller.function, request):
        sizes = {PYTHON: [], JAX: ["float32"]}.get(library, list(ROUNDING))
        for size, shape in product(sizes, ["(N,)", "(N, 1)"] if caller.columns else ["(N,)"]):
            yield replace(caller, library=library, float_type=size, outcome_shape=shape)
    yield from (replace(caller, outcome_shape=shape) for shape in ("", "(N,)"))


def points_for(target: Target, pairs: Iterable[tuple[float, float]], gap: float = 0.25) -> list[Point]:
    """Turn each report into legal reports for every statistic, which rise from that one. A spread stays positive."""
    places = list(enumerate(are_spreads(target)))
    return [(tuple((abs(x) if is_spread else x) + place * gap for place, is_spread in places), y) for x, y in pairs]


def _require_pointwise(caller: NumberCaller, target: Target) -> None:
    """Refuse code whose result on a batch is not the mean or the sum of what each forecast gets alone."""
    if not caller.outcome_shape:
        return
    one, other = points_for(target, PROBES[:2]), points_for(target, PROBES[2:])
    batches = one, other, one + other, one + one + other
    whole, alone = [caller.results(x) for x in batches], [[caller.value(*point) for point in x] for x in batches]
    times = LARGE_BATCH // len(batches[-1])
    whole.append(caller.results(batches[-1] * times))
    alone.append(alone[-1] * times)
    if varied := _values_on_the_grid(caller, target):  # Weights that depend on the outcome's size show only here.
        whole.append(caller.results(list(varied)))
        alone.append(list(varied.values()))
    if np.isnan(np.concatenate(alone)).any():
        return  # Each such forecast is called again later, and refused with its place.
    rounding = max(ROUNDING["float32"], caller.rounding(target))

    def are_close(first: ArrayLike, second: ArrayLike) -> bool:
        return np.shape(first) == np.shape(second) and are_alike(first, second, rounding, _NEGLIGIBLE)

    with np.errstate(all="ignore"):
        found, totals = np.concatenate(whole), (np.mean, np.sum)
        if are_close(found, np.concatenate(alone)) or any(are_close(found, list(map(f, alone))) for f in totals):
            return
        constant = sum(alone[0]) - found[0]  # A sum may have one beside it. The first batch has two forecasts.
        if are_close(found, [sum(x) - (len(x) - 1) * constant for x in alone]):
            return
        for batch, together, each in zip(batches, whole, alone, strict=False):  # Randomness would look the same.
            require_same_results(
                [*together, *each], [*caller.results(batch), *(caller.value(*point) for point in batch)]
            )
        what = "depends on the rest of its batch"
        means = np.array(list(map(np.mean, alone[:4])))  # A mean that is rounded stays near these.
        is_nearly_a_mean = np.allclose(found[:4], means, atol=_ROUGHLY * np.abs(means).max())
        if any(are_close(found**2, [f(np.square(x)) for x in alone]) for f in totals):
            what = "behaves as a root over the batch"
        elif len(found) == len(whole) and are_close(found[3], found[4]) and not is_nearly_a_mean:
            # A ratio of two totals moves from one batch's value to the other's at odds in proportion to their sizes.
            odds = (found[2:4] - found[1]) / (found[0] - found[2:4])
            if 0 < odds[0] < math.inf and are_close(2 * odds[0], odds[1]):
                what = "behaves as a ratio over the batch"
    raise InputError(
        f"given {caller}, it {what}, so it does not score each forecast on its own. The best report can then change "
        "with the size of the batch. Audit the loss of one forecast that it is built from, or write an adapter if it "
        "takes other shapes"
    )
