"""Read a file of forecasts and outcomes into the arrays that a learner takes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..symbolic.errors import InputError
from .cells import check_probabilities, read_numbers, read_outcomes
from .dates import read_dates
from .events import Keep, LetterCase, number_names, outcomes_of, refuse_repeated_events
from .experts import choose_experts, notices_about
from .files import Source, load_table
from .layouts import long, wide
from .table import Column, Table, counted, folded, listed, quoted

Names = str | Sequence[str]

_DATE_NAME = re.compile(r"(.*[ _.-])?(date|day|time|timestamp|datetime)")


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A file's events, in the order in which they are played.

    `forecasts` has a row for each round and a column for each of `experts`, with NaN where an expert is absent.
    `outcomes` are 0, 1, or NaN where not yet known. `rows` are the rows of the file at which the events first appear,
    and `labels` the cells there that describe them. `identity` holds the columns that tell events apart from one
    version of the file to the next: the event key, or else the date, or else none.
    """

    experts: tuple[str, ...]
    forecasts: NDArray[Any]
    outcomes: NDArray[np.float64]
    rows: NDArray[np.int64]
    labels: dict[str, pl.Series]
    identity: dict[str, pl.Series]
    left_out: dict[str, str]
    notices: tuple[str, ...]


def read_forecasts(
    source: Source,
    outcome: str,
    *,
    experts: Names = (),
    ignore: Names = (),
    event: Names = (),
    expert: str | None = None,
    forecast: str | None = None,
    date: str | None = None,
    date_format: str | None = None,
    keep: Keep | None = None,
    missing: Names = (),
    percent: bool = False,
    letter_case: LetterCase | None = None,
    exact: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Forecasts:
    """Read a CSV, TSV, Parquet or xlsx file, given by its path or opened in binary mode.

    A wide table has a column for each expert: name them in `experts`, or let every column that holds forecasts be
    taken. A long table has a row for each forecast: name its `event`, `expert` and `forecast` columns. With `exact`,
    forecasts are the Fractions that their decimals spell. Each keyword is the option of `propriety run` with the same
    name, and what is ambiguous raises an `InputError` that names the option that settles it.

    >>> import io
    >>> text = b"day;Ann;Bo;rain\\nMon;35%;0,5;no\\nTue;80%;NA;YES\\n"
    >>> table = read_forecasts(io.BytesIO(text), outcome="rain")
    >>> table.experts, table.left_out
    (('Ann', 'Bo'), {'day': 'not numbers'})
    >>> table.forecasts.tolist(), table.outcomes.tolist()
    ([[0.35, 0.5], [0.8, nan]], [0.0, 1.0])
    """
    experts, ignore, event, missing = (
        [names] if isinstance(names, str) else list(names) for names in (experts, ignore, event, missing)
    )
    _check_options(bool(event), expert, forecast, date, date_format, keep, letter_case, bool(ignore))
    roles = [name for name in (outcome, *event, expert, forecast, date) if name is not None]
    table = load_table(source, roles, encoding=encoding, sheet=sheet, as_text=exact)
    notices = list(table.notices)
    table = _without_empty_rows(table)
    dates = None
    if date is not None:
        dates = read_dates(table.column(date), date_format)
        if not dates.is_sorted():
            order = dates.to_frame("date").with_row_index().sort("date", maintain_order=True)
            table, dates = table.rows_at(order["index"]), order["date"]

    key = [table.column(name) for name in event]
    used = [table.column(name) for name in roles]
    ignored = [column for name in ignore for column in table.named(name)]
    others = [column for column in table.columns if column not in used and column not in ignored]
    outcomes = read_outcomes(table.column(outcome), missing)
    events = number_names(key, "event", letter_case) if key else None
    left_out = {column.name: "ignored" for column in ignored}

    if events is not None and expert is not None and forecast is not None:
        _check_distinct([*key, *map(table.column, (outcome, expert, forecast))])
        chosen = [read_numbers(table.column(forecast), missing, percent)]
        check_probabilities(chosen[0], percent)
        arranged = long(chosen[0], table.column(expert), experts, events, key, keep, letter_case, exact)
        described = key
    else:
        if experts:
            chosen = [read_numbers(table.column(name), missing, percent) for name in experts]
            _check_distinct([*dict.fromkeys(used), *ignored, *(numbers.column for numbers in chosen)])
        else:
            chosen, reasons = choose_experts(others, missing, percent)
            left_out |= reasons
        for numbers in chosen:
            way_out = f". If the column is not forecasts, give --ignore {quoted(numbers.column.name)}"
            check_probabilities(numbers, percent, "" if experts else way_out)
        expert_columns = {numbers.column for numbers in chosen}
        others = [column for column in others if column not in expert_columns]
        left_out = {column.name: "not in --experts" for column in others} | left_out
        if events is None:
            refuse_repeated_events(others, outcomes)
        arranged = wide(chosen, events, key, keep, exact)
        described = key or [column for column in others if left_out[column.name] != "empty"]
    notices += notices_about(chosen, outcomes, percent)
    if date is None:
        notices += _order_notices(others)

    starts = pl.int_range(len(outcomes), eager=True)
    if events is not None:
        starts = events.is_first_distinct().arg_true()
        outcomes = outcomes_of(events, outcomes, key, table.column(outcome))
    rows, forecasts = table.columns[0].rows, arranged.forecasts
    if not arranged.is_given.any():
        raise InputError("the file has no forecasts")
    if not arranged.is_given.all():
        given = pl.Series(arranged.is_given)
        skipped = rows.gather(starts.filter(~given))
        notices.append(f"skipped {counted(len(skipped), 'event')} without any forecast, the first at row {skipped[0]}")
        starts, outcomes, forecasts = starts.filter(given), outcomes.filter(given), forecasts[arranged.is_given]
    if arranged.repeats_dropped:
        order_used = "by date" if date else "in the order of the rows"
        notices.append(
            f"dropped {counted(arranged.repeats_dropped, 'repeated forecast')}, keeping the {keep} {order_used}"
        )

    identity = {column.name: column.text().gather(starts) for column in key}
    if date is not None and dates is not None:
        described = [table.column(date), *described]
        identity = identity or {table.column(date).name: dates.gather(starts)}
    return Forecasts(
        experts=tuple(arranged.experts),
        forecasts=forecasts,
        outcomes=outcomes.to_numpy(writable=True),
        rows=rows.gather(starts).to_numpy(),
        labels={column.name: column.cells.gather(starts) for column in described},
        identity=identity,
        left_out=left_out,
        notices=tuple(notices),
    )


def _check_options(
    has_event: bool,
    expert: str | None,
    forecast: str | None,
    date: str | None,
    date_format: str | None,
    keep: str | None,
    letter_case: str | None,
    has_ignore: bool,
) -> None:
    if (expert is not None or forecast is not None) and not (has_event and expert and forecast):
        raise InputError("a long table needs all of --event, --expert and --forecast. For a wide one, use --experts")
    if expert is not None and has_ignore:
        raise InputError("--ignore is for the columns of a wide table. In a long one, choose with --experts")
    if keep not in (None, "first", "last"):
        raise InputError(f"--keep is first or last, not {keep!r}")
    if letter_case not in (None, "ignore", "match"):
        raise InputError(f"--letter-case is ignore or match, not {letter_case!r}")
    if keep is not None and not has_event:
        raise InputError("--keep needs --event, which says what counts as a repeat")
    if date_format is not None and date is None:
        raise InputError("--date-format needs --date")


def _check_distinct(columns: Sequence[Column]) -> None:
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise InputError(f"the column {quoted(twice.name)} is named twice in the options, and can have only one role")


def _without_empty_rows(table: Table) -> Table:
    is_empty = pl.repeat(True, len(table.columns[0].cells), eager=True)
    for column in sorted(table.columns, key=lambda column: column.cells.dtype == pl.String):
        cells = column.cells
        is_empty &= (cells.str.strip_chars() == "").fill_null(True) if cells.dtype == pl.String else cells.is_null()
        if not is_empty.any():
            break
    if is_empty.all():
        raise InputError("the file has a header but no rows")
    return table.rows_at((~is_empty).arg_true()) if is_empty.any() else table


def _order_notices(others: Sequence[Column]) -> list[str]:
    """A newest-first file would be learned backwards."""
    for column in others:
        if _DATE_NAME.fullmatch(folded(column.name)):
            with suppress(InputError):
                if not read_dates(column).is_sorted():
                    name = listed([column.name])
                    return [
                        f"the rows are taken as they stand, not in order of {name}. To sort them, give --date {name}"
                    ]
    return []
