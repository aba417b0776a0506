"""A file's cells under their header, before any has a meaning. Each remembers its row, for messages."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from ....common.arrays import Indices, first
from ....common.errors import InputError
from ..cells import BLANKS
from ..words import folded

LONGEST_QUOTE = 60
LONGEST_LIST = 20
UNCALCULATED = "\0="  # with its address, this stands for a workbook's formula that has no value
FEW_COLUMNS = 20
MOST_BYTES = 2**32
HEADER_ROWS = 100  # The header is sought among this many rows.
_NUMBER = re.compile(r"[-+]?[\d.,]+\s*%?")


class NoEvents(InputError):
    """A file has no events. For a daily job that is only a quiet day."""


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are text, or floats where the file stored floats. `rows` number them as a spreadsheet would."""

    name: str
    cells: pl.Series
    rows: pl.Series
    may_have_formulas: bool = False

    def check(self) -> "Column":
        """Return the column, or refuse it if it holds a workbook's formula that has no value."""
        if self.may_have_formulas and (index := first(self.cells.str.starts_with(UNCALCULATED))) is not None:
            raise InputError(
                f"cell {self.cells[index].removeprefix(UNCALCULATED)}, in the column {quoted(self.name)}, is a formula "
                "that has never been calculated. Open the workbook in a spreadsheet program, and save it"
            )
        return self

    def text(self) -> pl.Series:
        """Return the cells without padding, and null where blank."""
        return self.cells.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)

    def at(self, positions: Indices | slice) -> "Column":
        return Column(self.name, self.cells[positions], self.rows[positions])

    def last_row_hint(self, index: int) -> str:
        return ". If this last row is a total or a note, remove it" if self.rows[index] == self.rows.max() else ""

    def error(self, index: int, problem: str) -> InputError:
        value = self.text()[index]
        shown = "an empty cell" if value is None else quoted(value)
        return InputError(f"row {self.rows[index]}, column {quoted(self.name)}: {shown} {problem}")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The columns of any kind of file. `names` may repeat, so the `frame` knows its columns only by their places."""

    names: Sequence[str]
    frame: pl.DataFrame
    rows: pl.Series
    notices: tuple[str, ...] = ()
    indices: Sequence[str] = ()  # the columns that pandas wrote to label its rows
    may_have_formulas: bool = False
    has_typed_dates: bool = False  # If so, a label that is a midnight is written as its day.

    @cached_property
    def columns(self) -> list[Column]:
        pairs = zip(self.names, self.frame.get_columns(), strict=True)
        return [Column(name, cells, self.rows, self.may_have_formulas) for name, cells in pairs]

    def column(self, name: str) -> Column:
        found, *others = self.named(name)
        if others:
            raise repeated_name(name)
        return found.check()

    def named(self, name: str) -> list[Column]:
        """Return the columns of that name. Letter case matters only where it tells two columns apart."""
        if not (alike := self._by_name.get(folded(name))):
            raise not_found("column", name, list(self.names))
        return [column for column in alike if column.name == name] or alike

    def rows_at(self, positions: pl.Series) -> "Sheet":
        return replace(self, frame=self.frame[positions], rows=self.rows[positions])

    def without_empty_rows(self) -> "Sheet":
        """Drop the empty rows. The first few columns show most rows not to be, which is quick for a wide sheet."""
        empty = pl.int_range(len(self.rows), eager=True)
        for cells in self.frame[:, :FEW_COLUMNS]:
            empty = empty.filter(_is_blank(cells[empty]))
        if len(empty) and self.frame.width > FEW_COLUMNS:
            cells = pl.concat([x if x.dtype == pl.String else x.cast(pl.String) for x in self.frame[empty]])
            empty = empty.filter(np.logical_and.reduce(_is_blank(cells).to_numpy().reshape(-1, len(empty))))
        if len(empty) == len(self.rows):
            raise NoEvents("the file has a header but no rows")
        return (
            self.rows_at(pl.repeat(True, len(self.rows), eager=True).scatter(empty, False).arg_true())
            if len(empty)
            else self
        )

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(folded(column.name), []).append(column)
        return by_name


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True) if cells.dtype == pl.String else cells.is_null()


def quoted(text: str) -> str:
    """Return a user's text for a message: short, and with control characters spelled out."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def listed(names: Iterable[str]) -> str:
    shown = [quoted(name) for name in islice(names, LONGEST_LIST + 1)]
    return ", ".join(shown[:LONGEST_LIST]) + (", …" if len(shown) > LONGEST_LIST else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def not_found(kind: str, name: str, present: list[str]) -> InputError:
    close = difflib.get_close_matches(name, present[:10_000], n=1)
    hint = f" Did you mean {quoted(close[0])}?" if close else ""
    return InputError(f"there is no {kind} {quoted(name)}.{hint} The {kind}s are {listed(present)}")


def repeated_name(name: str) -> InputError:
    return InputError(f"more than one column is named {quoted(name)}: give each its own name")


def find_header(rows: list[list[str]], required: Sequence[str]) -> tuple[tuple[int, int], int]:
    """Return how well the likeliest header fits, and its place: it has the required names, then the most names."""
    wanted = [folded(name) for name in required]

    def fit(row: list[str]) -> tuple[int, int]:
        cells = [folded(cell) for cell in row]
        names = sum(cell not in BLANKS and not _NUMBER.fullmatch(cell) for cell in cells)
        return sum(name in cells for name in wanted) if len(cells) > 1 else 0, names

    fits = [fit(row) for row in rows[:HEADER_ROWS]] or [(0, 0)]
    return max(fits), fits.index(max(fits))


def columns_of(rows: list[list[str]], width: int) -> list[pl.Series]:
    return [
        pl.Series([(row[place] or None) if place < len(row) else None for row in rows], dtype=pl.String)
        for place in range(width)
    ]


def title_notice(above: list[list[str]]) -> list[str]:
    has_text = any(cell.strip() for row in above for cell in row)
    return [f"took row {len(above) + 1} as the header, and skipped what is above it"] if has_text else []


def build_sheet(
    header: Sequence[str], columns: list[pl.Series] | pl.DataFrame, first_row: int, notices: list[str]
) -> Sheet:
    """Name and number the cells below a header. A column with neither a name nor a cell is dropped."""
    if not header:
        raise InputError("the file is empty")
    frame = columns if isinstance(columns, pl.DataFrame) else pl.DataFrame({str(i): x for i, x in enumerate(columns)})
    names = {
        i: name.strip() or f"column {i + 1}" for i, name in enumerate(header) if name.strip() or frame[:, i].count()
    }
    rows = pl.int_range(first_row, first_row + frame.height, eager=True)
    kept = frame if len(names) == frame.width else frame[:, list(names)]
    return Sheet(list(names.values()), kept, rows, tuple(notices))
