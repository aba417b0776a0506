"""Read numbers, names and rows of forecasts as callers hold them, and say exactly where one is unusable."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Integral, Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Flags
from ...common.errors import InputError
from ...common.sparse import Sparse

MOST_DIGITS = 4000  # in a number given as text, counting its exponent
MOST_EXPERTS = 10**6
MOST_CELLS = 250_000_000  # in a table
LEAST_PRIOR = Fraction(1, 10**100)
ROUNDING, MOST_ROUNDING = 0.005, 0.05  # of one probability that has two decimals, and of the sum of K of them
BLANKS = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "-", "--", "–", "—", ".")

# An outcome's code is 0, 1 and so on, or one of these: not known yet; lost from a state of version 1; tied or annulled.
PENDING, FORGOTTEN, VOID = -1, -2, -3
Outcomes = NDArray[np.int8]
# The forecasts of the experts who are present, by their places, in order. With K outcomes, each is a tuple.
RoundForecasts = Mapping[int, Fraction]


def read_number(value: object) -> Fraction | None:
    """Return a number exactly, or None if it is missing. A float is the shortest decimal that rounds to it.

    >>> read_number(0.3), read_number("1/3"), read_number(float("nan"))
    (Fraction(3, 10), Fraction(1, 3), None)
    """
    if type(value) is float and math.isfinite(value):
        return Fraction(*Decimal(repr(value)).as_integer_ratio())
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator)) if type(value) is not Fraction else value
    if isinstance(value, np.bool_):
        return Fraction(bool(value))
    text = str(value).strip()
    if value is None or text.lower() in ("nan", "<na>"):
        return None
    try:
        if len(text) > MOST_DIGITS or ("/" not in text and abs(Decimal(text).adjusted()) > MOST_DIGITS):
            raise InputError(f"{shown(value)} has more than {MOST_DIGITS} digits")
        return Fraction(text)
    except InputError:
        raise
    except (ArithmeticError, ValueError):
        raise InputError(f"{shown(value)} is not a finite number") from None


def shown(value: object) -> str:
    """Return a caller's value for a message, cut short if it is long."""
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 50 else f"{text[:47]}..."


def whole(name: str, value: object, least: int, most: int) -> int:
    """Return the option `name` as an int, or refuse it unless it is a whole number in that range."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {shown(value)}")
    return int(value)


def read_names(experts: object) -> tuple[str, ...]:
    """Return the experts' names: as they are given, or "1", "2", ... for a count."""
    if isinstance(experts, str) or not isinstance(experts, Iterable):
        return _numbered(whole("experts, unless a list of names,", experts, 0, MOST_EXPERTS))
    if isinstance(experts, _DistinctNames):
        return experts
    names = _DistinctNames(map(str, experts))
    if len(set(names)) < len(names):
        raise InputError(f"two experts are named {Counter(names).most_common(1)[0][0]!r}")
    return names


class _DistinctNames(tuple[str, ...]):
    """Names that have been checked, so that a thousand of them are not checked again at each step of a run."""


@lru_cache(maxsize=4)
def _numbered(count: int) -> _DistinctNames:
    return _DistinctNames(map(str, range(1, count + 1)))


def read_rounds(
    rows: Iterable[Any], names: Sequence[str], categories: Sequence[str] | None, exact: bool, start: int = 1
) -> Sparse:
    """Read a table cell by cell, into Fractions or floats. `start` is the number of its first row, for messages."""
    rounds = [read_round(row, names, number, categories) for number, row in enumerate(rows, start)]
    return Sparse.of_rows(rounds, len(names), object if exact else float, (len(categories),) if categories else ())


def read_round(row: Any, names: Sequence[str], number: int, categories: Sequence[str] | None) -> dict[int, Any]:
    """Return one round's forecasts exactly, by the places of the experts who are present. `number` counts from 1."""
    if isinstance(row, str) or not hasattr(row, "__len__"):
        raise InputError(f"row {number}: {shown(row)} is not a row of forecasts, one for each expert")
    if len(row) != len(names):
        raise InputError(f"row {number} has {len(row)} forecasts, for {len(names)} experts")
    forecasts = (
        _read_vector(cell, name, number, categories) if categories else _read_probability(cell, name, number)
        for name, cell in zip(names, row, strict=True)
    )
    return {i: forecast for i, forecast in enumerate(forecasts) if forecast is not None}


def _read_probability(cell: object, name: str, number: int) -> Fraction | None:
    try:
        forecast = None if isinstance(cell, str) and is_blank(cell) else read_number(cell)
        if forecast is not None and not 0 <= forecast.numerator <= forecast.denominator:
            raise InputError(f"the forecast {shown(cell)} is outside [0, 1]; an absent expert's is NaN or None")
    except InputError as error:
        raise InputError(f"row {number}, column {name!r}: {error}") from None
    return forecast


def _read_vector(cell: Any, name: str, number: int, categories: Sequence[str]) -> tuple[Fraction, ...] | None:
    """Return an expert's K probabilities, scaled to sum to 1, or None if she is absent."""
    place, size = f"row {number}, expert {name!r}", len(categories)
    if hasattr(cell, "items"):
        if set(named := {label_of(label): x for label, x in cell.items()}) != set(categories):
            raise InputError(f"{place}: the forecast must name each of the categories {shown(list(categories))}")
        cell = [named[label] for label in categories]
    if (isinstance(cell, str) or not hasattr(cell, "__len__")) and is_blank(cell):
        return None
    if isinstance(cell, str | Set) or not hasattr(cell, "__len__") or len(cell) != size:
        raise InputError(f"{place}: {shown(cell)} is not {size} probabilities, one for each category")
    chances = [chance for x in cell if (chance := _read_probability(x, name, number)) is not None]
    if not chances:
        return None
    if len(chances) < size:
        raise InputError(f"{place}: only some of the probabilities are given. An absent expert has none")
    if misses_one(float(total := sum(chances)), size):
        raise InputError(f"{place}: {not_one(float(total))}")
    return tuple(chance / total for chance in chances)


def misses_one(totals: NDArray[Any] | float, size: int) -> Flags:
    """Say whether each total is further from 1 than rounding `size` probabilities could explain."""
    found: Flags = np.abs(totals - 1) > min(ROUNDING * size, MOST_ROUNDING) + 1e-9
    return found


def not_one(total: float) -> str:
    return f"the probabilities add up to {total:.6g}, which is too far from 1 for rounding to explain"


def by_name(row: Any) -> dict[str, object] | None:
    """Return a mapping's or a pandas Series' cells by name. None for other rows, and a Series numbered from 0."""
    if not hasattr(row, "items") or (not isinstance(row, Mapping) and list(row.keys()) == list(range(len(row)))):
        return None
    return dict(zip(read_names(row.keys()), (cell for _, cell in row.items()), strict=True))


def overflow() -> InputError:
    return InputError("the rule's formula overflows floats at one of the forecasts. Use arithmetic='mpmath'")


def is_blank(cell: object) -> bool:
    """Say whether a cell stands for nothing: None, NaN, pandas' NA, or text such as "N/A"."""
    return str(cell).strip().lower() in BLANKS


def label_of(value: object) -> str:
    """Return a category as text. A column with blanks holds floats, so 1.0 is "1"."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def as_array(values: Any) -> NDArray[Any]:
    """Return a plain array, with NaN for the hidden entries of a masked one."""
    return np.asarray(values.astype(float).filled(np.nan) if hasattr(values, "filled") else values)


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(f"a table of {rows:,} rows and {columns:,} columns is past the limit of {MOST_CELLS:,} cells")


def read_prior(prior: Any, names: Sequence[str]) -> tuple[Fraction, ...]:
    """Return each expert's share of the initial weight. `prior` has weights in order or by name, or is None."""
    if prior is None:
        return (Fraction(1, len(names)),) * len(names)
    if (named := by_name(prior)) is not None:
        if odd := sorted(set(named) ^ set(names)):
            raise InputError(f"the prior must name each expert and no one else: see {odd[0]!r}")
        prior = [named[name] for name in names]
    if isinstance(prior, str) or not hasattr(prior, "__len__") or len(prior) != len(names):
        raise InputError(f"the prior must have a weight for each of the {len(names)} experts")
    weights = [read_number(weight) or Fraction(0) for weight in prior]
    total = sum(map(abs, weights))
    shares = {weight: weight / total for weight in set(weights) if weight > total * LEAST_PRIOR}
    for name, weight, given in zip(names, weights, prior, strict=True):
        if weight not in shares:
            raise InputError(
                f"the prior weight of {name!r} is {shown(given)}: it must be positive, and over 1e-100 of all"
            )
    return tuple(shares[weight] for weight in weights)
