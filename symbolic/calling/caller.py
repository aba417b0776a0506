"""Call a function under one convention: lay out reports and outcomes as it takes them, and read numbers back."""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from numbers import Rational
from typing import Any, NamedTuple, TypeAlias

from ...common.errors import InputError
from ..names import LOG, LOGIT
from .findings import Request
from .loading import CallFailed, LoadedFunction

Report: TypeAlias = float | str | list[float] | None  # a report as the code takes it, in its own units
Example: TypeAlias = tuple[Report, int]  # a report, and the outcome

PYTHON, NUMPY, TORCH, JAX = "python", "numpy", "torch", "jax"
_RESULT_KEYS = "score", "reward", "loss"
_LONGEST_SHOWN = 120


class SeveralResults(CallFailed):
    """The code ran to its end, and returned other figures beside the rule's value."""

    def __init__(self, what: str) -> None:
        super().__init__(f"returned {what}. Write an adapter that returns the one that is the rule")


class Layout(NamedTuple):
    """How a function takes its two arguments. In a shape, N stands for the batch and K for the classes."""

    library: str
    report_shape: tuple[str, ...]
    outcome_shape: tuple[str, ...]
    float_type: str = "float64"
    outcome_type: type = int  # or float, or bool

    @property
    def is_batch(self) -> bool:
        return "N" in self.report_shape

    @property
    def is_image(self) -> bool:
        """Whether the forecasts are the pixels of one image, so that the classes come before them."""
        return self.report_shape[-2:] == ("N", "1") and len(self.report_shape) > 2


class Ballast(NamedTuple):
    """Fixed examples that go with every call, for code that needs every class in a batch, or more than one row."""

    examples: Sequence[Example]
    times: int  # One example's value is `times` the whole batch's, less `less`.
    less: Fraction


@dataclass
class Caller:
    """A caller is the user's function together with one convention for calling it."""

    function: LoadedFunction
    request: Request
    layout: Layout
    size: int  # how many outcomes there are
    scale: str
    sign: int = 1  # −1 for a score, so that `loss` is always a loss
    ballast: Ballast | None = None
    weights: Sequence[float] | None = None  # the class weights, if the code takes a weighted mean over its batch

    @property
    def has_classes(self) -> bool:
        return "K" in self.layout.report_shape

    def in_units(self, chances: Sequence[Fraction | float]) -> Report:
        """Write a probability for each outcome as the code's report."""
        if self.has_classes:
            return list(map(self.one_in_units, chances))
        report = self.one_in_units(chances[1], chances[0])
        # Text has no exponent, since a parser that looks for digits would read 1e-05 as 1.
        return f"{Decimal(repr(report)):f}" if self.request.is_text else report

    def one_in_units(self, chance: Fraction | float, against: Fraction | float = 1) -> float:
        """Write one probability in the code's units. A logit is that of its odds `against` another."""
        if self.scale in (LOGIT, LOG):
            if chance <= 0 or (against <= 0 and self.scale == LOGIT):
                raise CallFailed("cannot be given a report so near certainty that floats round it to 0 or 1")
            return math.log(chance / against if self.scale == LOGIT else chance)
        return float(chance if self.scale == "1" else chance * Fraction(self.scale))

    def loss(self, chances: Sequence[Fraction | float], outcome: int) -> float:
        return self.sign * float(self.value(self.in_units(chances), outcome))

    def value(self, report: Report, outcome: int) -> float | Fraction:
        """Return what one forecast earns. Taking off the ballast adds no rounding to the code's own."""
        values = self._exact_results(self.with_ballast(report, outcome))
        value = values[0]
        if self.ballast and len(values) == 1 and math.isfinite(value):
            value = Fraction(value) * self.ballast.times - self.ballast.less
        return value * self.weights[outcome] if self.weights else value

    def with_ballast(self, report: Report, outcome: int) -> list[Example]:
        """Return the batch in which one forecast is passed. That forecast comes first."""
        return [(report, outcome), *(self.ballast.examples if self.ballast else ())]

    def results(self, batch: Sequence[Example]) -> list[float]:
        """Call the code once. Return one number for the whole batch, or one for each example."""
        return list(map(float, self._exact_results(batch)))

    def _exact_results(self, batch: Sequence[Example]) -> Sequence[float | Fraction]:
        returned = self.call(*self.arguments(batch))
        numbers, count = numbers_in(returned), len(batch)
        if len(numbers) in (1, count):
            return numbers
        if isinstance(returned, tuple) or (isinstance(returned, list) and len(returned) != count):
            raise SeveralResults(f"a {type(returned).__name__} of {len(returned)} values")
        if self.has_classes and len(numbers) == count * self.size:  # It gives a number for each class.
            if self.layout.is_image:
                return [math.fsum(numbers[pixel::count]) for pixel in range(count)]
            if len(result_in(returned)) == self.size != count > 1:
                raise SeveralResults("a row for each class")
            return [math.fsum(numbers[i : i + self.size]) for i in range(0, len(numbers), self.size)]
        raise CallFailed(f"returned {len(numbers)} numbers for {count} forecasts")

    def call(self, report: object, outcome: object) -> object:
        return self.function(report, outcome, self._others())

    def arguments(self, batch: Sequence[Example]) -> tuple[Any, Any]:
        """Build the code's two arguments. They are made afresh for each call, since the code may change them."""
        layout = self.layout
        reports: list[Any] = [list(report) if isinstance(report, list) else report for report, _ in batch]
        outcomes: list[Any] = [layout.outcome_type(outcome) for _, outcome in batch]
        if "K" in layout.outcome_shape:
            outcomes = [[int(i == outcome) for i in range(self.size)] for _, outcome in batch]
        outcome_type = {int: "int64", float: layout.float_type, bool: "bool"}[layout.outcome_type]
        return (
            array_in(layout.library, _shaped(reports, layout.report_shape), layout.float_type),
            array_in(layout.library, _shaped(outcomes, layout.outcome_shape), outcome_type),
        )

    def _others(self) -> Mapping[str, object]:
        """Return the other arguments. For code on tensors, a list of numbers such as class weights becomes a tensor."""
        others, layout = self.function.others, self.layout
        if layout.library not in (TORCH, JAX):
            return others
        return {
            name: array_in(layout.library, x, layout.float_type) if _is_numbers(x) else x for name, x in others.items()
        }

    def framework(self, report: Report) -> str | None:
        """Return the framework whose array the code returns, which need not be the one that it was given."""
        return framework_of(self.call(*self.arguments(self.with_ballast(report, 0))))

    def shown(self, report: Report, outcome: int) -> str:
        """Make one real call, and write it and its result as Python would print them."""
        batch = self.with_ballast(report, outcome)
        first, second = map(in_brief, self.arguments(batch))
        call = self.function.written_call(first, second, {x: in_brief(each) for x, each in self._others().items()})
        return f"{call} = {in_brief(self.call(*self.arguments(batch)))}"

    def __str__(self) -> str:
        """The convention in words, such as "logits of shape (N, K), and integer labels of shape (N,)"."""
        layout = self.layout
        one, many = _UNITS.get(self.scale, (f"number out of {self.scale}", f"numbers out of {self.scale}"))
        as_text = " as text" if self.request.is_text else ""
        either = "True or False" if layout.outcome_type is bool else "0 or 1"
        if not layout.report_shape:
            return f"one {one}{as_text}, and an outcome that is {either}"
        outcomes = "one-hot labels" if "K" in layout.outcome_shape else "integer labels"
        outcomes = f"{outcomes if self.has_classes else f'outcomes {either}'} of shape {written(layout.outcome_shape)}"
        container = CONTAINERS[layout.library].format(layout.float_type)
        return (
            f"{many}{as_text} of shape {written(layout.report_shape)}, and "
            f"{outcomes if layout.outcome_shape else 'an integer label'}, in {container}"
        )


_UNITS = {
    "1": ("probability", "probabilities"),
    LOGIT: ("logit", "logits"),
    LOG: ("log-probability", "log-probabilities"),
    "": ("decision", "decisions"),
}
CONTAINERS = {PYTHON: "lists", NUMPY: "NumPy arrays of {}", TORCH: "PyTorch tensors of {}", JAX: "JAX arrays"}


def require_same(caller: Caller, report: Report, outcome: int, values: Sequence[float | Fraction]) -> None:
    if len(different := {repr(float(value)) for value in values}) > 1:
        raise InputError(
            f"it is random, or remembers its calls: for the report {report!r} and the outcome {outcome}, it gave "
            f"{' and then '.join(sorted(different)[:2])}. Switch that part off, or fix its seed inside each call"
        )


def array_in(library: str, values: Any, number_type: str) -> Any:
    """Return nested lists as that library's array."""
    if library == TORCH:
        return sys.modules[TORCH].tensor(values, dtype=getattr(sys.modules[TORCH], number_type))
    if library == PYTHON or (isinstance(values, int) and number_type == "int64"):
        return values
    array = import_module(NUMPY).array(values, number_type)
    return sys.modules[JAX].numpy.asarray(array) if library == JAX else array


def written(shape: Sequence[str]) -> str:
    return f"({shape[0]},)" if len(shape) == 1 else f"({', '.join(shape)})"


def _shaped(rows: list[Any], shape: Sequence[str]) -> Any:
    """Nest the examples' rows to that shape. A row is one number, or a list of K if the shape has classes."""
    if "N" not in shape:
        return rows[0]
    if shape[0] == "1":
        return [_shaped(rows, shape[1:])]
    if shape[0] == "K":
        return [_shaped(list(one_class), shape[1:]) for one_class in zip(*rows, strict=True)]
    return [_nested(row, shape[1:]) for row in rows]


def _nested(row: Any, shape: Sequence[str]) -> Any:
    if set(shape) <= {"K"}:
        return row
    return [_nested(each, shape[1:]) for each in (row if shape[0] == "K" else [row])]


def _is_numbers(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(type(each) in (int, float) for each in value)


def result_in(returned: Any) -> Any:
    """Pick the rule's own value out of a dictionary of figures. Any other result is returned as it is."""
    if not isinstance(returned, Mapping):
        return returned
    if (key := next((key for key in _RESULT_KEYS if key in returned), None)) is None:
        raise CallFailed(f"returned a dictionary with none of the keys {', '.join(_RESULT_KEYS)}")
    return returned[key]


def framework_of(returned: object) -> str | None:
    """Return PyTorch or JAX, if the code returned one of its arrays."""
    package = type(result_in(returned)).__module__.partition(".")[0].removesuffix("lib")  # JAX's type is in jaxlib.
    return package if package in (TORCH, JAX) else None


def numbers_in(returned: Any) -> list[float | Fraction]:
    """List every number that the code returned, exactly. None counts as NaN, since it is no reward either."""
    if isinstance(returned, Mapping):
        keys = [key for key in _RESULT_KEYS if key in returned]
        if len({repr(list(map(float, numbers_in(returned[key])))) for key in keys}) > 1:
            raise SeveralResults(f"{' and '.join(keys)}, which differ")
    returned = result_in(returned)
    plain = returned.tolist() if hasattr(returned, "tolist") else returned
    if isinstance(plain, tuple) and len(plain) > 1 and any(hasattr(each, "shape") for each in plain):
        raise SeveralResults("several arrays")
    if isinstance(plain, list | tuple):
        return [number for each in plain for number in numbers_in(each)]
    if plain is None:
        return [math.nan]
    with suppress(TypeError, ValueError, OverflowError):
        if math.isnan(plain) or plain == float(plain):
            return [float(plain)]
        if isinstance(plain, Rational | Decimal):
            return [Fraction(str(plain))]
    raise CallFailed(f"returned {in_brief(plain)}, which is not a number that is a float, a fraction or a decimal")


def in_brief(value: object) -> str:
    shown = " ".join(repr(value).split())
    return shown if len(shown) <= _LONGEST_SHOWN else f"{shown[: _LONGEST_SHOWN - 3]}..."
