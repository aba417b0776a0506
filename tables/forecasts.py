"""Read a file of forecasts and outcomes into the arrays that a learner takes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..common.errors import InputError
from .cells import read_outcomes
from .choices import Choices, Keep, SimilarNames
from .dates import canonical, order_notices, read_dates
from .events import number_names, outcomes_of, plain
from .files import Source, load_table
from .layouts import long, wide
from .shapes import leak_notices, missing_outcome
from .table import Column, Table, counted, folded

Names = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A file's events, in the order in which they are played.

    `forecasts` has a row for each round and a column for each of `experts`, with NaN where an expert is absent.
    `outcomes` are 0, 1, or NaN where not yet known. `rows` are the rows of the file at which the events first appear,
    and `labels` the cells there that describe them. `left_out` gives the reason for each column that was not used.
    """

    experts: tuple[str, ...]
    forecasts: NDArray[Any]
    outcomes: NDArray[np.float64]
    rows: NDArray[np.int64]
    labels: dict[str, pl.Series]
    left_out: dict[str, str]
    notices: tuple[str, ...]
    _key: list[Column] = field(repr=False)
    _choices: Choices = field(repr=False)

    def events(self) -> list[str] | None:
        """A key for each round that survives re-saving the file, if `event` was given: `columns = values`."""
        choices, parts = self._choices, {}
        for column in sorted(self._key, key=lambda column: folded(column.name)):
            name = folded(column.name)
            is_date = choices.date is not None and name == folded(choices.date)
            if (dates := canonical(column, choices.date_format, is_date)) is not None:
                parts[f"{name} (as a date)"] = dates
            elif choices.similar_names == "separate":
                parts[f"{name} (as written)"] = column.text()
            else:
                parts[name] = plain(column.text())
        keys = [json.dumps(cells, ensure_ascii=False) for cells in zip(*parts.values(), strict=True)]
        return [f"{', '.join(parts)} = {key}" for key in keys] or None


def read_forecasts(
    source: Source,
    outcome: str | None = None,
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
    percent_columns: Names = (),
    similar_names: SimilarNames | None = None,
    exact: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    known_experts: Names = (),
) -> Forecasts:
    """Read a CSV, TSV, Parquet or xlsx file, given by its path or opened in binary mode.

    A wide table has a column for each expert: name them in `experts`, or let every column that holds forecasts be
    taken. A long table has a row for each forecast: name its `event`, `expert` and `forecast` columns. With `exact`,
    forecasts are the Fractions that their decimals spell. Each keyword is the option of `propriety run` with the same
    name, and what is ambiguous raises an `InputError` that names the option that settles it. The exception is
    `known_experts`, those of a run that is being resumed: their columns are experts whatever they hold.

    >>> import io
    >>> text = b"day;Ann;Bo;rain\\nMon;35%;0,5;no\\nTue;80%;NA;YES\\n"
    >>> table = read_forecasts(io.BytesIO(text), outcome="rain")
    >>> table.experts, table.left_out
    (('Ann', 'Bo'), {'day': 'not numbers'})
    >>> table.forecasts.tolist(), table.outcomes.tolist()
    ([[0.35, 0.5], [0.8, nan]], [0.0, 1.0])
    """
    if outcome is None:
        raise missing_outcome(load_table(source, [], encoding=encoding, sheet=sheet, as_text=False), _listed(missing))
    choices = Choices(
        outcome=outcome,
        experts=_listed(experts),
        ignore=_listed(ignore),
        event=_listed(event),
        expert=expert,
        forecast=forecast,
        date=date,
        date_format=date_format,
        keep=keep,
        missing=_listed(missing),
        percent=percent,
        percent_columns=_listed(percent_columns),
        similar_names=similar_names,
        exact=exact,
        known_experts=frozenset(_listed(known_experts)),
    )
    table = _without_empty_rows(load_table(source, choices.required, encoding=encoding, sheet=sheet, as_text=exact))
    if date:
        order = read_dates(table.column(date), date_format).to_frame("date").with_row_index()
        table = table.rows_at(order.sort("date", maintain_order=True)["index"])
    return _rounds(table, choices)


def _rounds(table: Table, choices: Choices) -> Forecasts:
    for name in choices.percent_columns:
        table.column(name)  # Raises if it is misspelled.
    key = [table.column(name) for name in choices.event]
    outcome = table.column(choices.outcome)
    outcomes = read_outcomes(outcome, choices.missing)
    events = number_names(key, "event", choices.similar_names) if key else None
    if events is not None and choices.expert and choices.forecast:
        arranged = long(table, choices, events, table.column(choices.expert), table.column(choices.forecast))
    else:
        arranged = wide(table, choices, events, outcomes)
    notices = [*table.notices, *arranged.notices, *([] if choices.date else order_notices(table.columns))]

    starts, forecasts = pl.int_range(len(outcomes), eager=True), arranged.forecasts
    if events is not None:
        starts, outcomes = events.is_first_distinct().arg_true(), outcomes_of(events, outcomes, key, outcome)
    if not arranged.has_forecast.any():
        raise InputError("the file has no forecasts")
    if not arranged.has_forecast.all():
        kept = pl.Series(arranged.has_forecast)
        skipped = outcome.rows.gather(starts.filter(~kept))
        notices.append(f"skipped {counted(len(skipped), 'event')} without any forecast, the first at row {skipped[0]}")
        starts, outcomes, forecasts = starts.filter(kept), outcomes.filter(kept), forecasts[arranged.has_forecast]

    described = key or [column for column, reason in arranged.left_out.items() if reason != "empty"]
    if choices.date:
        described = [table.column(choices.date), *described]
    rows = outcome.rows.gather(starts)
    event_key = [Column(column.name, column.cells.gather(starts), rows) for column in key]
    notices += leak_notices(event_key, outcomes, choices)
    return Forecasts(
        experts=tuple(arranged.experts),
        forecasts=forecasts,
        outcomes=outcomes.to_numpy(writable=True),
        rows=rows.to_numpy(),
        labels={column.name: column.cells.gather(starts) for column in described},
        left_out={column.name: reason for column, reason in arranged.left_out.items()},
        notices=tuple(notices),
        _key=event_key,
        _choices=choices,
    )


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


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
