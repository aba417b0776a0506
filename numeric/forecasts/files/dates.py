"""Read a column as dates, and refuse to guess whether the day or the month comes first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....common.arrays import Floats, first
from ....common.errors import InputError
from ..cells import BLANKS
from ..times import END_OF_DAY, LARGEST_TIME, SERIAL_DAYS, Clock, Times, day_ends
from ..words import folded
from .sheet import Column

_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y", "%Y-%m", "%B-%Y")
_DAY_FIRST = ("%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m-%d-%y")
_YEAR_FIRST = ("%y-%m-%d",)
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
_DATE_AND_TIME = r"^(\w+)[-./, ]+(\w+)[-./, ]+(\d+)(?:T|,? +|$)"
_MONTH_ALONE = r"^(\d{4}\D\d\d?|\p{L}+\W+\d{4})$"
_MIDNIGHT = r"(?i)[T ](0?0:00(:00(\.0+)?)? ?(Z|UTC|[-+][\d:]+)?|12:00(:00)? ?AM)$"
_OFFSET = r":\d\d(\.\d+)? ?[-+](0[1-9]|1\d|00:?[1-9])"  # from UTC, and not 0
_DATE_NAME = re.compile(r"(.*[ _.-])?(date|day|time|timestamp|datetime)")
_FORMAT_ADVICE = "Say how --date is written, as in --date-format %d/%m/%Y or %m/%d/%Y, with %y for a two-digit year"


@dataclass(frozen=True, eq=False)
class _Stacked(Column):
    """One column above another, so that both can be read at once and a message still names the right one."""

    lower_name: str = ""
    lower_start: int = 0

    def error(self, index: int, problem: str) -> InputError:
        name = self.name if index < self.lower_start else self.lower_name
        return Column(name, self.cells, self.rows).error(index, problem)


def parse_times(date: Column, resolved: Column | None, date_format: str | None) -> Times:
    """Read each row's date and time of resolution. They are read together, since either may show which is the month.

    A `resolved` day or month stands for its end. So does midnight in any time zone, which is how a day is stored.
    """
    columns, size = [date, resolved] if resolved else [date], len(date.rows)
    text, rows = pl.concat([x.text() for x in columns]), pl.concat([x.rows for x in columns])
    given = (~text.str.to_lowercase().is_in([*BLANKS, "nat"])).arg_true().to_numpy()
    text, is_end = text[given], pl.Series(given >= size)
    both = _Stacked(date.name, text, rows[given], lower_name=columns[-1].name, lower_start=int((given < size).sum()))
    read = read_dates(both, date_format)
    if resolved and read.dtype != pl.Float64:
        is_day, has_offset = is_end & ~text.str.contains(":"), text.str.contains(_OFFSET)
        if (index := first(is_day)) is not None and has_offset.any():
            raise both.error(index, "is a day in no time zone, though the dates have one. Add its time")
        read = read.dt.month_end().zip_with(is_day & text.str.contains(_MONTH_ALONE), read)
        is_local_day = is_end & has_offset & text.str.contains(_MIDNIGHT)
        read = read.dt.offset_by(f"{END_OF_DAY:.0f}us").zip_with(is_local_day, read)
    elif read.dtype != pl.Float64:
        _refuse_a_day_among_its_own_times(both, read)
    times = np.full(size * len(columns), np.nan)
    times[given] = read.to_physical().to_numpy()
    clock: Clock = "numbers" if read.dtype == pl.Float64 else "dates"
    return Times(times[:size], day_ends(times[size:], clock) if resolved else None, clock if len(given) else None)


def _refuse_a_day_among_its_own_times(column: Column, read: pl.Series) -> None:
    """A bare day is taken as its midnight, so every forecast with a time on that day would know its outcome."""
    days = read.dt.truncate("1d")
    if len(timed := days.filter(read != days)):
        is_bare = (read == days) & ~column.text().str.contains(":")
        if (index := first(is_bare & days.is_in(timed.implode()))) is not None:
            advice = "Add its time, or give --resolved, which may be this column"
            raise column.error(index, f"has no time, and others on that day have one. {advice}")


def parse_texts(texts: dict[str, NDArray[np.str_]]) -> Times:
    """Read a caller's "dates" and "resolved" as a file's would be."""
    columns = {name: Column(name, pl.Series(x), pl.int_range(1, len(x) + 1, eager=True)) for name, x in texts.items()}
    try:
        return parse_times(columns["dates"], columns.get("resolved"), None)
    except InputError as error:
        raise InputError(str(error).replace(_FORMAT_ADVICE, "Write it like 2031-05-01 or 2031-05-01 17:30")) from None


def read_dates(column: Column, date_format: str | None = None) -> pl.Series:
    """Return values that sort in time order: moments in UTC, or plain numbers such as round numbers and serial days."""
    text = column.text()
    if (index := first(text.is_null())) is not None:
        raise column.error(index, "has no date to order it by")
    if date_format is not None:
        return _in_format(column, text, date_format)
    # 1.2 and 1.10 could be days of a month, so a number is taken only if it is whole or a spreadsheet's serial day.
    if text.str.contains(r"^-?[0-9]+(\.0+)?$|^[0-9]{5,}[.,][0-9]+$").all():
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64)
        if (index := first(numbers.abs() >= LARGEST_TIME)) is not None:
            raise column.error(index, "has too many digits to be put in order. Count in microseconds, or write dates")
        _refuse_other_orders(column, numbers, _run_together(numbers))
        return numbers

    plain = _with_hyphens(text)
    known = _parse_any(plain, _UNAMBIGUOUS, _no_dates(len(text)))
    day_first, month_first, year_first = (_parse_any(plain, x, known) for x in (_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST))
    best = min(day_first, month_first, year_first, key=pl.Series.null_count)
    if (index := first(best.is_null())) is not None:
        hint = column.last_row_hint(index)
        raise column.error(index, f"is not a date, or is not written like the others. {_FORMAT_ADVICE}{hint}")
    if (
        not (day_first.has_nulls() or month_first.has_nulls())
        and (index := first(day_first != month_first)) is not None
    ):
        raise column.error(index, f"could have the day or the month first. {_FORMAT_ADVICE}")
    _refuse_other_orders(column, best, {"%y-%m-%d": year_first})
    return best


def _in_format(column: Column, text: pl.Series, date_format: str) -> pl.Series:
    if "%Z" in date_format:  # polars passes over a zone's name, and many names stand for several zones.
        zones = text.str.extract_all(r"\b[A-Z]{3,5}\b|\b[A-Z]T\b").list.last()
        if (index := first(zones != zones[0])) is not None:
            raise column.error(index, "is in another time zone than the first. Write offsets such as +01:00, with %z")
    dates = _parse(text, date_format)
    if (index := first(dates.is_null())) is not None:
        hint = ". A year of two digits is %y" if _parse(text, date_format.replace("%Y", "%y"))[index] else ""
        raise column.error(index, f"does not match --date-format {date_format}{hint}")
    return dates


def _run_together(numbers: pl.Series) -> dict[str, pl.Series]:
    """Return other readings of numbers such as 13012024, from which a spreadsheet may have dropped a leading 0."""
    for digits, year in ((8, "%Y"), (6, "%y")):
        if (
            len(numbers)
            and (numbers.is_between(10 ** (digits - 2), 10**digits - 1) & (numbers == numbers.round())).all()
        ):
            text = numbers.cast(pl.Int64).cast(pl.String).str.zfill(digits)
            is_serial_day = numbers.is_between(*SERIAL_DAYS).all()
            return {} if is_serial_day else {form: _parse(text, form) for form in (f"%d%m{year}", f"%m%d{year}")}
    return {}


def _refuse_other_orders(column: Column, times: pl.Series, readings: dict[str, pl.Series]) -> None:
    for form, other in readings.items():
        if (
            not (other.has_nulls() or other.equals(times))
            and (index := first(times.rank() != other.rank())) is not None
        ):
            raise column.error(index, f"could also be read as {form}, which gives another order. {_FORMAT_ADVICE}")


def canonical(column: Column, date_format: str | None, is_date: bool) -> pl.Series | None:
    """Return one spelling for each date, if the column holds dates or is named and written as if it did."""
    if is_date:
        return read_dates(column, date_format).cast(pl.String)
    if _DATE_NAME.fullmatch(folded(column.name)) and column.text().str.contains(_DATE_AND_TIME).all():
        return read_dates(column).cast(pl.String)
    return None


def holds_dates(column: Column) -> bool:
    """Say whether the column is named like dates, or starts with some, whichever of the day and the month is first."""
    if _DATE_NAME.fullmatch(folded(column.name)):
        return True
    if column.cells.dtype != pl.String:
        return False
    plain = _with_hyphens(column.cells.head(20).str.strip_chars().drop_nulls())
    if plain.is_empty() or not plain.str.contains(r"\d-|-\d").all():
        return False
    return not _parse_any(plain, (*_UNAMBIGUOUS, *_DAY_FIRST, *_MONTH_FIRST), _no_dates(len(plain))).has_nulls()


def possible_times(column: Column) -> Iterator[tuple[Floats, bool]]:
    """Yield each way of reading a column that may hold dates, with NaN for a blank, and whether it is plain numbers."""
    text = column.text()
    given = (~text.str.to_lowercase().is_in([*BLANKS, "nat"])).arg_true().to_numpy()
    try:
        readings = [read_dates(column.at(given))]
    except InputError:
        plain = _with_hyphens(text[given])
        readings = [_parse_any(plain, (*_UNAMBIGUOUS, *x), _no_dates(len(plain))) for x in (_DAY_FIRST, _MONTH_FIRST)]
    for read in readings:
        if len(read) and not read.has_nulls():
            times = np.full(len(text), np.nan)
            times[given] = read.to_physical().to_numpy()
            yield times, read.dtype == pl.Float64


def _with_hyphens(text: pl.Series) -> pl.Series:
    text = text.str.replace(r"^(\p{L}+) +(\d{4})$", "${1}-${2}")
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
