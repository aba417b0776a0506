"""Read a column as dates, and refuse to guess whether the day or the month comes first."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import polars as pl

from ..common.errors import InputError
from .table import Column, first, folded, quoted

_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y", "%Y-%m", "%B-%Y")
_DAY_FIRST = ("%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m-%d-%y")
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
_DATE_AND_TIME = r"^(\w+)[-./, ]+(\w+)[-./, ]+(\d+)(?:T|,? +|$)"
_DATE_NAME = re.compile(r"(.*[ _.-])?(date|day|time|timestamp|datetime)")
_FORMAT_ADVICE = "Say how --date is written, as in --date-format %d/%m/%Y or --date-format %m/%d/%Y"


def read_dates(column: Column, date_format: str | None = None) -> pl.Series:
    """Values that sort in time order: moments in UTC, or plain numbers such as round numbers and serial days."""
    text = column.text()
    if (index := first(text.is_null())) is not None:
        raise column.error(index, "has no date to order it by")
    if date_format is not None:
        dates = _parse(text, date_format)
        if (index := first(dates.is_null())) is not None:
            raise column.error(index, f"does not match --date-format {date_format}")
        return dates
    # 1.2 and 1.10 could be days of a month, so a number is taken only if it is whole or a spreadsheet's serial day.
    if text.str.contains(r"^-?[0-9]+(\.0+)?$|^[0-9]{5,}[.,][0-9]+$").all():
        return text.str.replace(",", ".", literal=True).cast(pl.Float64)

    plain = _with_hyphens(text)
    known = _parse_any(plain, _UNAMBIGUOUS, _no_dates(len(text)))
    day_first, month_first = _parse_any(plain, _DAY_FIRST, known), _parse_any(plain, _MONTH_FIRST, known)
    best = min(day_first, month_first, key=pl.Series.null_count)
    if (index := first(best.is_null())) is not None:
        hint = column.last_row_hint(index)
        raise column.error(index, f"is not a date, or is not written like the others. {_FORMAT_ADVICE}{hint}")
    if (
        not (day_first.has_nulls() or month_first.has_nulls())
        and (index := first(day_first != month_first)) is not None
    ):
        raise column.error(index, f"could have the day or the month first. {_FORMAT_ADVICE}")
    return best


def canonical(column: Column, date_format: str | None, is_date: bool) -> pl.Series | None:
    """One spelling for each date, if the column is known to hold dates or is named and written as if it did."""
    if is_date:
        return read_dates(column, date_format).cast(pl.String)
    if _DATE_NAME.fullmatch(folded(column.name)) and column.text().str.contains(_DATE_AND_TIME).all():
        return read_dates(column).cast(pl.String)
    return None


def holds_dates(column: Column) -> bool:
    """Whether the column is named like dates, or starts with some, whichever of the day and the month is first."""
    if _DATE_NAME.fullmatch(folded(column.name)):
        return True
    plain = _with_hyphens(column.cells.head(20).cast(pl.String).str.strip_chars().drop_nulls())
    if plain.is_empty() or not plain.str.contains(r"\d-|-\d").all():
        return False
    return not _parse_any(plain, (*_UNAMBIGUOUS, *_DAY_FIRST, *_MONTH_FIRST), _no_dates(len(plain))).has_nulls()


def order_notices(columns: Sequence[Column]) -> list[str]:
    """A file with the newest row first would be learned backwards. A thousand rows are enough to see that."""
    for column in columns:
        if _DATE_NAME.fullmatch(folded(column.name)):
            step, name = len(column.cells) // 1000 + 1, quoted(column.name)
            with suppress(InputError):
                if not read_dates(Column(column.name, column.cells[::step], column.rows[::step])).is_sorted():
                    return [
                        f"the rows are not in order of {name}, and are taken as they stand. --date {name} sorts them"
                    ]
    return []


def _with_hyphens(text: pl.Series) -> pl.Series:
    return text.str.replace(_DATE_AND_TIME, "${1}-${2}-${3} ").str.replace(" UTC$", "Z").str.strip_chars()


def _no_dates(count: int) -> pl.Series:
    return pl.repeat(None, count, dtype=pl.Datetime("us"), eager=True)


def _parse_any(text: pl.Series, date_formats: tuple[str, ...], dates: pl.Series) -> pl.Series:
    """Fill the gaps in `dates`. Each format is tried only on what is left, and only if it suits some of a sample."""
    untried = ["".join(parts) for parts in product(date_formats, _TIMES)]
    while dates.has_nulls():
        sample = text.filter(dates.is_null()).head(1000)
        suitable = next((form for form in untried if _parse(sample, form).count()), None)
        if suitable is None:
            break
        untried.remove(suitable)
        dates = dates.fill_null(_parse(text, suitable))
    return dates


def _parse(text: pl.Series, date_format: str) -> pl.Series:
    try:
        dates = text.str.to_datetime(date_format, time_unit="us", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError:
        return _no_dates(len(text))
    dates = dates.dt.replace_time_zone(None)
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)  # %Y would read 18 as the year 18.
