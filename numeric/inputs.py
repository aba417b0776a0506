"""Read forecasts and outcomes as callers hold them, a chunk at a time, and say exactly where one is unusable."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from .ledger import PENDING
from .result import Floats

MOST_DIGITS = 4000  # in a number given as text, counting its exponent


def read_number(value: Any) -> Fraction | None:
    """A number exactly, or None if it is missing. A float is the shortest decimal that rounds to it.

    >>> read_number(0.3), read_number("1/3"), read_number(float("nan"))
    (Fraction(3, 10), Fraction(1, 3), None)
    """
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


def shown(value: Any) -> str:
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 50 else f"{text[:47]}..."


def read_row(row: Sequence[Any], names: Sequence[str], number: int) -> list[Fraction | None]:
    """A round's forecasts, exactly. `number` counts from 1."""
    if isinstance(row, str) or not hasattr(row, "__len__"):
        raise InputError(f"row {number}: {shown(row)} is not a row of forecasts, one for each expert")
    if len(row) != len(names):
        raise InputError(f"row {number} has {len(row)} forecasts, for {len(names)} experts")
    forecasts = []
    for name, cell in zip(names, row, strict=True):
        try:
            forecasts.append(forecast := read_number(cell))
            if forecast is not None and not 0 <= forecast <= 1:
                raise InputError(f"the forecast {shown(cell)} is outside [0, 1]; an absent expert's is NaN or None")
        except InputError as error:
            raise InputError(f"row {number}, column {name!r}: {error}") from None
    return forecasts


def unusable(row: Floats, names: Sequence[str], number: int) -> InputError:
    """Why a kernel stopped at this row."""
    try:
        read_row(row.tolist(), names, number)
    except InputError as error:
        return error
    return InputError(f"row {number}: the rule's formula overflows floats at {shown(row)}. Use arithmetic='mpmath'")


def as_floats(row: Sequence[Fraction | None]) -> list[float]:
    return [math.nan if forecast is None else float(forecast) for forecast in row]


def read_outcome(value: Any, number: int) -> int:
    try:
        outcome = read_number(value)
    except InputError:
        outcome = Fraction(PENDING)
    if outcome not in (0, 1, None):
        raise InputError(f"row {number}, outcome: {shown(value)} is not 0 or 1, nor NaN or None for not yet known")
    return PENDING if outcome is None else int(outcome)


def read_outcomes(outcomes: Any, rows: int) -> NDArray[np.int8]:
    """0, 1 or PENDING for each row."""
    values = np.array(outcomes, dtype=object) if _is_ragged(outcomes) else _unmasked(outcomes)
    if values.shape not in ((rows,), (rows, 1)):
        found = f"{len(values)} outcomes" if values.ndim == 1 else "outcomes that are not one column"
        raise InputError(f"there are {rows} rows of forecasts and {found}")
    values = values.reshape(rows)
    if values.dtype.kind not in "biuf":
        return np.array([read_outcome(value, i + 1) for i, value in enumerate(values)], dtype=np.int8)
    ones = values == 1
    codes: NDArray[np.int8] = ones.view(np.int8)
    if not (known := ones | (values == 0)).all():
        for i in np.flatnonzero(~known & (values == values))[:1]:
            read_outcome(values[i], int(i) + 1)
        codes[~known] = PENDING
    return codes


def _is_ragged(values: Any) -> bool:
    return isinstance(values, list | tuple) and not set(map(type, values)) <= {int, float, bool}


def _unmasked(values: Any) -> NDArray[Any]:
    return np.asarray(values.astype(float).filled(np.nan) if hasattr(values, "filled") else values)


class Table:
    """Rounds × experts. `columns` are a data frame's own names, if it is one."""

    def __init__(self, forecasts: Any) -> None:
        self.columns: tuple[str, ...] | None = None
        if not isinstance(forecasts, list | tuple | np.ndarray):
            import narwhals

            forecasts = narwhals.from_native(forecasts, eager_only=True, pass_through=True)
            if isinstance(forecasts, narwhals.DataFrame):
                self.columns = tuple(map(str, forecasts.columns))
        if isinstance(forecasts, list | tuple):
            shape = len(forecasts), *np.array(forecasts[:1], dtype=object).shape[1:2]
        else:
            forecasts = _unmasked(forecasts) if self.columns is None else forecasts
            shape = forecasts.shape
        if len(shape) != 2 and shape != (0,):
            raise InputError("the forecasts must be a table, with a row for each round and a column for each expert")
        self.source, self.rows = forecasts, int(shape[0])
        self.width: int | None = shape[1] if len(shape) == 2 else None

    def arrange(self, names: Sequence[str], wanted: Sequence[str]) -> None:
        """Name the columns, and deliver them in the order of `wanted`, of whom any without a column is absent."""
        self.names, place = names, {name: i for i, name in enumerate(names)}
        if strangers := sorted(set(names) - set(wanted)):
            raise InputError(f"the state has no expert named {strangers[0]!r}: leave her out, or start a new state")
        self._order = None if names == wanted else [place.get(name, len(names)) for name in wanted]

    def exact(self, start: int, stop: int) -> NDArray[np.object_]:
        """Fractions, and None."""
        return self._arranged(np.array(self._read(start, stop), dtype=object), None)

    def floats(self, start: int, stop: int) -> Floats:
        """A contiguous array, which is a view if it can be. The kernels check the range as they go."""
        part = self.source[start:stop]
        try:
            cells = np.asarray(part if self.columns is None else part.to_numpy())
            if cells.dtype == object:
                cells = cells.astype(float)
        except (TypeError, ValueError, OverflowError):  # Reading cell by cell will succeed, or name the culprit.
            cells = np.empty(0)
        if cells.dtype.kind not in "biuf" or cells.shape != (stop - start, len(self.names)):
            cells = np.array([as_floats(row) for row in self._read(start, stop)])
        return np.require(self._arranged(cells, np.nan), np.float64, ["C", "A"])

    def _read(self, start: int, stop: int) -> list[list[Fraction | None]]:
        part = self.source[start:stop]
        rows = part if self.columns is None else part.rows()
        return [read_row(row, self.names, start + i + 1) for i, row in enumerate(rows)]

    def _arranged(self, cells: NDArray[Any], absent: float | None) -> NDArray[Any]:
        return cells if self._order is None else np.column_stack([cells, np.full(len(cells), absent)])[:, self._order]
