"""Read a file of forecasts and outcomes into the arrays that a learner takes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..common.arrays import Indices
from ..common.errors import InputError
from ..common.options import takes
from ..common.sparse import Sparse
from .cells import VOID, read_outcomes
from .choices import Choices
from .dates import order_notices, read_times
from .events import number_names, one_for_each
from .files import Source, load_table
from .grid import check_size
from .keys import as_before, keys_of
from .layouts import long, wide
from .shapes import leak_notices, missing_outcome, refuse_missing_header
from .table import Column, Table, counted, first

MOST_LABELS = 50


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A file's events, in the order in which they are played.

    `forecasts` has a row for each event and a column for each of `experts`, with NaN where an expert is absent. `given`
    is the same without the blanks of a long table, and `run` takes either. `outcomes` are 0, 1, or NaN where not yet
    known or `void`. `dates` and `resolved` are None unless their columns were named. `rows` are the rows of the file at
    which the events first appear, and `labels` the cells that describe them. `left_out` gives the reason for each
    column that was not used.
    """

    experts: tuple[str, ...]
    given: NDArray[Any] | Sparse = field(repr=False)
    outcomes: NDArray[np.float64]
    void: NDArray[np.bool_]
    dates: NDArray[Any] | None
    resolved: NDArray[Any] | None
    rows: NDArray[np.int64]
    labels: dict[str, pl.Series]
    left_out: dict[str, str]
    notices: tuple[str, ...]
    _key: list[Column] = field(repr=False)
    _choices: Choices = field(repr=False)
    _keys: list[str] | None = field(repr=False)  # if they are already known

    @cached_property
    def forecasts(self) -> NDArray[Any]:
        if not isinstance(self.given, Sparse):
            return self.given
        check_size(len(self.given), self.given.width)
        return self.given.dense()

    def events(self) -> list[str] | None:
        """A key for each event that survives re-saving the file, if `event` was given: `columns = values`."""
        return self._keys or keys_of(self._key, self._choices) or None


@takes(Choices)
def read_forecasts(source: Source, outcome: str | None = None, **options: Any) -> Forecasts:
    """Read a CSV, TSV, Parquet or xlsx file, given by its path or opened, or a pandas or polars data frame.

    A wide table has a column for each expert: name them in `experts`, or let every column that holds forecasts be
    taken. A long table has a row for each forecast: name its `event`, `expert` and `forecast` columns. What is
    ambiguous raises an `InputError` that names the option that settles it.

    >>> import io
    >>> text = b"day;Ann;Bo;rain\\nMon;35%;0,5;no\\nTue;80%;NA;YES\\n"
    >>> table = read_forecasts(io.BytesIO(text), outcome="rain")
    >>> table.experts, table.left_out
    (('Ann', 'Bo'), {'day': 'not numbers'})
    >>> table.forecasts.tolist(), table.outcomes.tolist()
    ([[0.35, 0.5], [0.8, nan]], [0.0, 1.0])
    """
    choices = Choices(str(outcome), **options)
    if outcome is None:
        raise missing_outcome(load_table(source, [], choices), choices.missing)
    table = load_table(source, choices.required, choices).without_empty_rows()
    refuse_missing_header(table, choices.outcome)
    for name in choices.percent_columns:
        table.column(name)  # Raises if it is misspelled.
    dates = resolved = None
    if choices.date:
        ends = table.column(choices.resolved) if choices.resolved else None
        dates, resolved = read_times(table.column(choices.date), ends, choices.date_format)
        if not dates.is_sorted():
            order = pl.Series(np.argsort(dates.to_numpy(), kind="stable"))
            table, dates, resolved = table.rows_at(order), dates[order], None if resolved is None else resolved[order]
    return _events(table, choices, dates, resolved)


def _events(table: Table, choices: Choices, dates: pl.Series | None, resolved: pl.Series | None) -> Forecasts:
    key, outcome = [table.column(name) for name in choices.event], table.column(choices.outcome)
    outcomes = read_outcomes(outcome, choices.missing, choices.void)
    events = number_names(key, "event", choices.similar_names) if key else None
    times = None if dates is None else dates.to_numpy()
    if events is not None and choices.expert and choices.forecast:
        arranged = long(table, choices, events, table.column(choices.expert), table.column(choices.forecast), times)
    else:
        arranged = wide(table, choices, events, outcomes, times)
    notices = [*table.notices, *arranged.notices, *([] if choices.date else order_notices(table))]

    starts = np.arange(len(outcomes))
    if events is not None:
        starts, outcomes = (
            events.is_first_distinct().arg_true().to_numpy(),
            one_for_each(events, outcomes, key, outcome),
        )
        if resolved is not None:
            resolved = one_for_each(events, resolved, key, table.column(str(choices.resolved)))
    keys, is_wanted = None, arranged.last_rows >= 0
    if choices.known_events:  # A resumed run may bring an event's outcome alone.
        keys, known = (
            as_before(keys_of([x.at(starts) for x in key], choices), choices.known_events, choices.similar_names),
            set(choices.known_events),
        )
        is_wanted |= np.array([each in known for each in keys]) & outcomes.is_not_null().to_numpy()
    played = _playing_order(np.flatnonzero(is_wanted), arranged.last_rows, times)
    if skipped := len(starts) - len(played):
        row = outcome.rows[int(np.delete(starts, played)[0])]
        notices.append(f"skipped {counted(skipped, 'event')} without any forecast, the first at row {row}")
    if len(played) < len(starts) or (np.diff(played) < 0).any():
        forecasts = (
            arranged.forecasts.take(played) if isinstance(arranged.forecasts, Sparse) else arranged.forecasts[played]
        )
        starts, outcomes, resolved = starts[played], outcomes[played], None if resolved is None else resolved[played]
    else:
        forecasts = arranged.forecasts
    issued_at = np.maximum(arranged.last_rows[played], starts)
    is_void = (outcomes == VOID).fill_null(False)
    if is_void.any():
        notices.append(f"left out {counted(int(is_void.sum()), 'void event')}")
    outcomes = outcomes.set(is_void, None)
    has_forecast = pl.Series(arranged.last_rows[played] >= 0)
    if dates is not None:
        dates = dates[issued_at].set(~has_forecast, None)
    if dates is not None and resolved is not None:
        columns = [table.column(str(name)).at(issued_at) for name in (choices.date, choices.resolved)]
        resolved = _checked(columns[0], columns[1], dates, resolved, outcomes)

    rows = outcome.rows[starts]
    described = key or [column for column, reason in arranged.left_out.items() if reason != "empty"]
    labels = {column.name: column.cells[starts] for column in described[:MOST_LABELS]}
    if choices.date:
        date = table.column(choices.date)
        labels = {date.name: date.cells[issued_at]} | {name: x for name, x in labels.items() if name != date.name}
    event_key = [column.at(starts) for column in key]
    notices += leak_notices(event_key, outcomes, choices)
    return Forecasts(
        experts=tuple(arranged.experts),
        given=forecasts,
        outcomes=outcomes.to_numpy(writable=True),
        void=is_void.to_numpy(),
        dates=None if dates is None else dates.to_numpy(),
        resolved=None if resolved is None else resolved.to_numpy(),
        rows=rows.to_numpy(),
        labels=labels,
        left_out={column.name: reason for column, reason in arranged.left_out.items()},
        notices=tuple(notices),
        _key=event_key,
        _choices=choices,
        _keys=keys and [keys[i] for i in played],
    )


def _playing_order(events: Indices, last_rows: Indices, dates: NDArray[Any] | None) -> Indices:
    """An event is issued at the date of its latest forecast."""
    if not len(events):
        raise InputError("the file has no forecasts")
    return events if dates is None else events[np.argsort(dates[last_rows[events]], kind="stable")]


def _checked(date: Column, end: Column, dates: pl.Series, resolved: pl.Series, outcomes: pl.Series) -> pl.Series:
    """The columns are taken at each event's last forecast. A column of whole days stands for their ends."""
    if (index := first(resolved.is_null() & outcomes.is_not_null())) is not None:
        raise end.error(index, "does not say when this event's outcome became known")
    if resolved.dtype != pl.Float64 and (resolved.dt.date() == resolved).all():
        resolved, dates = resolved.dt.date(), dates.dt.date()
    if (index := first((resolved < dates) & outcomes.is_not_null())) is not None:
        raise date.error(index, "is after the outcome became known. Correct the dates, or remove this forecast")
    return resolved.set(outcomes.is_null(), None)
