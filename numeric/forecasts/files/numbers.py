"""Read columns' cells as probabilities or as odds, in the spellings that people use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....common.arrays import Flags, first
from ....common.errors import InputError
from ..cells import BLANKS
from ..outcomes import meaning_of
from ..words import folded
from .read_options import Choices
from .sheet import Column, listed, quoted

MOST_DIGITS = 1000
USUAL_ODDS = 10  # Most decimal odds are below this, and most percentages above it.


class ParsedCells(NamedTuple):
    """Cells read as numbers. `values` is null where a cell is blank or `unreadable`; 35% is 0.35."""

    values: pl.Series
    unreadable: pl.Series
    has_percent_sign: pl.Series
    spelling: pl.Series  # each number as a plain decimal, with all its digits


@dataclass(frozen=True, eq=False)
class NumberColumns:
    """Many columns read as numbers at once, since a table may have a hundred thousand of them.

    `values` has a row for each column, with NaN where a cell is blank or unreadable. The other arrays have an entry
    for each column.
    """

    columns: list[Column]
    values: NDArray[np.float64]
    is_percent: Flags
    has_words: Flags
    has_percent_signs: Flags
    largest: NDArray[np.float64]  # or NaN
    largest_unsigned: NDArray[np.float64]  # among the cells without a percent sign
    choices: Choices

    @classmethod
    def read(cls, columns: Sequence[Column], rows: int, choices: Choices) -> "NumberColumns":
        named = set(map(folded, choices.percent_columns))
        is_percent = np.array([choices.percent or bool(named and folded(x.name) in named) for x in columns], bool)
        is_text = np.array([type(column.cells.dtype) is pl.String for column in columns], bool)
        values, (words, signs) = np.empty((len(columns), rows)), np.zeros((2, len(columns), rows), bool)
        for text, percent in set(zip(is_text.tolist(), is_percent.tolist(), strict=True)):
            group = (is_text == text) & (is_percent == percent)
            numbers = read_numbers(pl.concat([x.cells for x in compress(columns, group)]), choices.missing, percent)
            values[group] = numbers.values.to_numpy().reshape(-1, rows)
            for flags, found in ((words, numbers.unreadable), (signs, numbers.has_percent_sign)):
                if found.any():
                    flags[group] = found.to_numpy().reshape(-1, rows)
        largest = np.fmax.reduce(values, axis=1, initial=np.nan)
        unsigned = np.fmax.reduce(values, axis=1, initial=np.nan, where=~signs) if signs.any() else largest
        has_words, has_signs = np.logical_or.reduce(words, axis=1), np.logical_or.reduce(signs, axis=1)
        return cls(list(columns), values, is_percent, has_words, has_signs, largest, unsigned, choices)

    def numbers(self, place: int) -> ParsedCells:
        """Read one column again in full detail, to find a bad cell or the digits as they were written."""
        return read_numbers(self.columns[place].cells, self.choices.missing, bool(self.is_percent[place]))

    def forecasts(self) -> NDArray[Any]:
        """Return `values`, as Fractions if the reading is exact."""
        if self.choices.exact and self.columns:
            return np.array([_fractions(x, self.numbers(i), self.choices.odds) for i, x in enumerate(self.columns)])
        return self.values

    def names(self, chosen: Flags) -> list[str]:
        return [column.name for column in compress(self.columns, chosen)]

    def only(self, kept: Flags) -> "NumberColumns":
        """Return the flagged columns. If that is all of them, nothing is copied."""
        if kept.all():
            return self
        arrays: dict[str, Any] = {name: x[kept] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, columns=list(compress(self.columns, kept)), **arrays)

    @property
    def has_faults(self) -> Flags:
        """For each column, whether a cell is neither blank nor a probability or, with --odds, decimal odds."""
        least = np.fmin.reduce(self.values, axis=1, initial=1)
        if self.choices.odds:
            return np.asarray(self.has_words | self.has_percent_signs | (least < 1) | np.isinf(self.largest))
        return np.asarray(self.has_words | (self.largest > 1) | (least < 0))

    @property
    def is_flag(self) -> Flags:
        """For each column, whether it has values, and all are 0 or 1."""
        start = self.values[:, :100]  # These rows settle it for most columns.
        found: Flags = ((self.largest == 0) | (self.largest == 1)) & ~((start > 0) & (start < 1)).any(axis=1)
        found[found] = ~((self.values[found] > 0) & (self.values[found] < 1)).any(axis=1)
        return found


def read_numbers(spelling: pl.Series, missing: Sequence[str] = (), percent: bool = False) -> ParsedCells:
    """Read cells as numbers. `missing` lists further spellings of a blank. With `percent`, 35 means 35%."""
    values = spelling.cast(pl.Float64, strict=False)
    unreadable = signed = pl.repeat(False, len(values), eager=True)
    if values.null_count() > spelling.null_count():
        text = spelling.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        text = text.set(text.is_in([*BLANKS, *map(folded, missing)]).fill_null(False), None)
        signed = text.str.ends_with("%").fill_null(False)
        spelling = text.str.strip_suffix("%").str.strip_chars_end().str.replace_many([",", "−"], [".", "-"])
        values = spelling.cast(pl.Float64, strict=False)
        unreadable = text.is_not_null() & values.is_null()
    absent = values.is_nan()
    for sentinel in map(meaning_of, missing):
        if isinstance(sentinel, float):
            absent |= (values == sentinel) & ~signed
    hundredths = signed | percent
    if hundredths.any():
        spelling = _hundredth(spelling.cast(pl.String)).zip_with(hundredths, spelling.cast(pl.String))
        values = spelling.cast(pl.Float64, strict=False).fill_null(values)
    if absent.any():
        values = values.set(absent.fill_null(False), None)
    return ParsedCells(values, unreadable, signed, spelling)


def check_scale(block: NumberColumns, is_known: Flags, may_ignore: bool) -> Iterator[str]:
    """Refuse a cell that is not a forecast, or may be on the wrong scale. Yield a notice if the scales are mixed.

    `is_known` marks the columns of a resumed run's experts. With `may_ignore`, a message also suggests --ignore.
    """
    choices = block.choices
    is_over_k = choices.categories or choices.category
    if is_over_k and not choices.odds and (block.values > 1).any() and not (block.values <= 1).any():
        raise InputError("every forecast is above 1. Give --odds for decimal odds, or --percent for percentages")
    if (place := first(block.has_faults)) is not None:
        raise _wrong_cell(block, place, may_ignore)
    if choices.percent:
        is_small = (block.largest_unsigned > 0) & (block.largest_unsigned <= 0.01)
        if choices.known_experts:  # The scale has been shown before, and a day's few forecasts may all be small.
            is_small &= ((block.values > 0) & (block.values < 0.01)).any(axis=1) & ~is_known
        if small := block.names(is_small):
            raise InputError(
                f"the column {quoted(small[0])} never exceeds 1, so it may hold probabilities already. "
                "In place of --percent, name the columns that hold percentages with --percent-columns"
            )
    if mixed := block.names(~block.is_percent & block.has_percent_signs & (block.largest_unsigned > 0)):
        yield f"only some cells of {listed(mixed)} have a percent sign: the others are read as probabilities"


def _wrong_cell(block: NumberColumns, place: int, may_ignore: bool) -> InputError:
    """Name the first cell of a column that is neither blank nor a forecast."""
    column, (values, unreadable, signed, _) = block.columns[place], block.numbers(place)
    if block.choices.odds:
        problem = "is not decimal odds, which are at least 1. If it means no forecast, name it with --missing"
        return column.error(first(unreadable | signed | (values < 1) | values.is_infinite()) or 0, problem)
    index = first(unreadable | ~values.is_between(0, 1)) or 0
    if (value := values[index]) is None:
        problem = "is not a number. Correct it or, if it means no forecast, name it with --missing"
    elif 1 < value <= 100 and not block.is_percent[place] and not signed[index]:
        problem = f"is outside [0, 1]. {_why_above_one(values.drop_nulls(), value)}"
    else:
        problem = f"is outside [0, 1]. Correct it or, if it means no forecast, give --missing={column.text()[index]}"
    way_out = f". If the column is not forecasts, give --ignore {quoted(column.name)}"
    return column.error(index, problem + way_out if may_ignore else problem)


def _why_above_one(values: pl.Series, value: float) -> str:
    """Name the likely cause. Advise --percent only where it cannot turn a slip, or odds, into nonsense."""
    if value < 1.01 and (values < 1.01).all():
        return "It looks like a rounding error: correct it to 1"
    if (values > 1).all() and 2 * (values < USUAL_ODDS).sum() > len(values):
        return "If the column holds decimal odds, convert them to probabilities. Write percentages with a % sign"
    if 2 * (values > 1).sum() < (values != 0).sum():
        return "The column's other values are probabilities, so correct this one"
    return "Correct it or, if the forecasts are percentages, give --percent"


def _fractions(column: Column, numbers: ParsedCells, are_odds: bool) -> NDArray[np.object_]:
    """Return the numbers exactly as written, with NaN for a blank. A stored float is its shortest decimal."""
    exact, present = np.full(len(numbers.values), np.nan, dtype=object), numbers.values.is_not_null()
    for index, text in zip(present.arg_true(), numbers.spelling.cast(pl.String).filter(present), strict=True):
        if len(text) > MOST_DIGITS or abs(int(text.lower().partition("e")[2] or 0)) > MOST_DIGITS:
            raise column.error(index, f"is past the limit of {MOST_DIGITS} digits")
        exact[index] = Fraction(Decimal(text))
        if not (are_odds or 0 <= exact[index] <= 1):
            raise column.error(index, "is outside [0, 1]")
    return exact


def _hundredth(decimals: pl.Series) -> pl.Series:
    """Divide by 100 in the text's exponent, because 0.7 / 100 is not the float nearest to 0.007."""
    parts = decimals.str.to_lowercase().str.split_exact("e", 1).struct.unnest()
    exponents = parts[:, 1].fill_null("0").cast(pl.Int64, strict=False) - 2
    return parts[:, 0] + "e" + exponents.cast(pl.String)
