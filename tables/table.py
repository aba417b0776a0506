"""Columns of cells that remember where in the file they came from, so that a message can point there."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import polars as pl

from ..common.errors import InputError

LONGEST_QUOTE = 60
LONGEST_LIST = 20


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are text, or floats where the file stored floats. `rows` number them as a spreadsheet would."""

    name: str
    cells: pl.Series
    rows: pl.Series

    def text(self) -> pl.Series:
        """The cells without padding, and null where blank."""
        return self.cells.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)

    def last_row_hint(self, index: int) -> str:
        return ". If this last row is a total or a note, remove it" if self.rows[index] == self.rows.max() else ""

    def error(self, index: int, problem: str) -> InputError:
        value = self.text()[index]
        shown = "an empty cell" if value is None else quoted(value)
        return InputError(f"row {self.rows[index]}, column {quoted(self.name)}: {shown} {problem}")


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    notices: tuple[str, ...] = ()

    def column(self, name: str) -> Column:
        found, *others = self.named(name)
        if others:
            raise repeated_name(name)
        return found

    def named(self, name: str) -> list[Column]:
        """Letter case matters only where it tells two columns apart."""
        found = [column for column in self.columns if column.name == name]
        found = found or [column for column in self.columns if folded(column.name) == folded(name)]
        if not found:
            raise not_found("column", name, [column.name for column in self.columns])
        return found

    def rows_at(self, positions: pl.Series) -> "Table":
        rows = self.columns[0].rows.gather(positions)
        columns = tuple(Column(column.name, column.cells.gather(positions), rows) for column in self.columns)
        return Table(columns, self.notices)


def folded(name: str) -> str:
    """A name as people compare it: without regard to letter case, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def quoted(text: str) -> str:
    """A user's text for a message: short, and with control characters spelled out."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def listed(names: Iterable[str]) -> str:
    shown = [quoted(name) for name in islice(names, LONGEST_LIST + 1)]
    return ", ".join(shown[:LONGEST_LIST]) + (", …" if len(shown) > LONGEST_LIST else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def not_found(kind: str, name: str, present: list[str]) -> InputError:
    close = difflib.get_close_matches(name, present, n=1)
    hint = f" Did you mean {quoted(close[0])}?" if close else ""
    return InputError(f"there is no {kind} {quoted(name)}.{hint} The {kind}s are {listed(present)}")


def repeated_name(name: str) -> InputError:
    return InputError(f"more than one column is named {quoted(name)}: give each its own name")


def first(mask: pl.Series) -> int | None:
    """The position of the first true entry."""
    return int(mask.arg_true()[0]) if mask.any() else None
