"""Read a file of forecasts and outcomes, wide or long, binary or over K outcomes, into a `Forecasts`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....common.arrays import Flags, Indices, blanked, first
from ....common.errors import InputError
from ....common.options import takes
from ....common.sparse import Sparse
from ..cells import PENDING, VOID, misses_one, not_one
from ..table import Forecasts
from ..times import Times
from ..words import folded
from .dates import parse_times
from .experts import are_known, as_known, check_distinct, expert_columns, long_experts, present
from .grouping import Entries, entries_to_keep, number_names, stating_rows
from .hindsight import hindsight_notices, refuse_hindsight
from .keys import as_before, keys_of, refuse_rounded
from .numbers import NumberColumns, check_scale
from .outcome_columns import categories_of, category_places, expert_groups, outcomes_of
from .read_options import Choices
from .shapes import (
    leak_notices,
    missing_outcome,
    overlap,
    refuse_long_as_wide,
    refuse_missing_header,
    refuse_repeated_events,
    refuse_stray_rows,
)
from .sheet import Column, NoEvents, Sheet, counted, listed, quoted
from .sources import TableSource, load_sheet

MOST_LABELS = 50
LEAST_BOOK = 0.5  # The inverses of real odds add up to about 1, and those of percentages to far less.
MOST_BOOK, MOST_MARGIN_EACH = 1.3, 0.05  # A bookmaker's margin raises that sum, and more so with many outcomes.
_TYPED_MOMENT = r"^(\d{4}-\d\d-\d\d)(?: 00:00:00|( \d\d:\d\d:\d\d))(?:\.0+)?$"


@takes(Choices)
def read_forecasts(source: TableSource, outcome: str | None = None, **options: Any) -> Forecasts:
    """Read a table of forecasts and outcomes, to pass whole to `run`.

    A wide table has a column for each expert: name them in `experts`, or let every column that holds forecasts be
    taken. A long table has a row for each forecast: name its `event`, `expert` and `forecast` columns. With `date`,
    the events are put in the order of their dates.

    Args:
        source: a CSV, TSV, Parquet or xlsx file, given by its path or opened, or a pandas or polars data frame.
        outcome: the column that says what happened: 1/0, true/false, yes/no or a category, and blank until known.

    Raises:
        InputError: for a bad cell, which it names, and for whatever is ambiguous, with the option that settles it.

    >>> import io, propriety
    >>> table = read_forecasts(io.StringIO("day;Ann;Bo;rain\\nMon;35%;0,5;no\\nTue;80%;NA;YES\\n"), outcome="rain")
    >>> table.experts, table.left_out
    (('Ann', 'Bo'), {'day': 'not numbers'})
    >>> table.forecasts.tolist(), table.outcomes.tolist()
    ([[0.35, 0.5], [0.8, nan]], [0.0, 1.0])
    >>> propriety.run(table).rounds
    2
    """
    choices = Choices(str(outcome), **options)
    if outcome is None:
        raise missing_outcome(load_sheet(source, [], choices), choices)
    sheet = load_sheet(source, choices.required, choices).without_empty_rows()
    sheet = _with_blank_parts(sheet, choices) if choices.known_events else sheet
    if choices.known_experts:  # A day's file need not have the columns that earlier ones were told to ignore.
        names = list(map(folded, sheet.names))
        choices = replace(choices, ignore=[x for x in choices.ignore if any(folded(x) in name for name in names)])
    refuse_missing_header(sheet, choices.outcome)
    refuse_stray_rows(sheet, choices)
    present(sheet, choices.percent_columns, choices)  # Raises if one is misspelled.
    return _TableReader(sheet, choices).table()


class _TableReader:
    """One reading of a sheet. It puts the rows in order of date, gives each its event and outcome, finds the forecasts
    by the table's layout, and then gathers the rows of each event.
    """

    def __init__(self, sheet: Sheet, choices: Choices) -> None:
        self.choices = choices
        self.sheet, self.times = _by_date(sheet, choices)
        self.categories, self.has_order = categories_of(self.sheet, choices)
        self.depth = (len(self.categories),) if self.categories else ()
        self.key = list(map(self.sheet.column, choices.event))
        self.outcomes = outcomes_of(self.sheet, choices, self.categories)
        self.events = self.first_rows = np.arange(len(sheet.rows))  # each row's event, and each event's first row
        if self.key:
            refuse_rounded(self.key, choices.similar_names)
            self.events, self.first_rows = number_names(self.key, "event", choices.similar_names)
        self.notices = list(sheet.notices)
        self.left_out: dict[Column, str] = {}

    def table(self) -> Forecasts:
        choices, sheet, times = self.choices, self.sheet, self.times
        # `last_rows` has the row of each event's latest forecast, which gives it its date, or −1 if it has none.
        experts, cells, last_rows = self._long() if choices.expert else self._wide()
        codes = self.outcomes[self._stating(choices.outcome, self.outcomes, self.outcomes != PENDING)]
        is_wanted, keys = last_rows >= 0, None
        if choices.known_events:  # A resumed run's file may also bring a known event's outcome alone.
            spelled = keys_of([column.at(self.first_rows) for column in self.key], choices)
            keys = pl.Series(as_before(spelled, choices.known_events, choices.similar_names))
            is_wanted |= keys.is_in(list(choices.known_events)).to_numpy() & (codes != PENDING)
        if times:
            times = self._event_times(times, last_rows, has_outcome=is_wanted & (codes >= 0))
        if not len(played := np.flatnonzero(is_wanted)):
            raise NoEvents("the file has no forecasts")
        if len(skipped := self.first_rows[~is_wanted]):
            row = sheet.rows[int(skipped[0])]
            self.notices.append(
                f"skipped {counted(len(skipped), 'event')} without any forecast, the first at row {row}"
            )
        clash = None if times or choices.in_order else overlap(sheet, self.events, is_wanted & (codes >= 0))
        if times:
            played = played[np.argsort(times.dates[played], kind="stable")]
            times = times.at(played, played)
        if len(skipped) or (np.diff(played) < 0).any():
            cells = cells.take(played) if isinstance(cells, Sparse) else cells[played]
        codes, first_rows = codes[played], self.first_rows[played]
        if voids := int((codes == VOID).sum()):
            self.notices.append(f"left out {counted(voids, 'void event')}")
        if choices.expert and not choices.experts and isinstance(cells, Sparse):
            self.notices += hindsight_notices(experts, cells, codes)
        key = [column.at(first_rows) for column in self.key]
        spell = partial(keys_of, key, choices) if keys is None else keys[played].to_list
        return Forecasts(
            cells,
            tuple(as_known(experts, choices, is_header=not choices.expert)),
            self.categories,
            codes,
            None if choices.in_order else times,
            keys=spell if key else None,
            keep=choices.keep,
            has_order=self.has_order,
            overlap=clash,
            rows=sheet.rows[first_rows].to_numpy(),
            labels=self._labels(first_rows, last_rows[played]),
            left_out={column.name: reason for column, reason in self.left_out.items()},
            notices=(*self.notices, *leak_notices(key, codes, choices)),
        )

    def _wide(self) -> tuple[list[str], NDArray[Any] | Sparse, Indices]:
        """Read a table in which each expert has a column, or one for each category."""
        choices, sheet, size = self.choices, self.sheet, max(self.depth, default=1)
        if self.categories:
            groups, self.left_out = expert_groups(sheet, choices, self.categories)
            block = NumberColumns.read(
                [column for group in groups.values() for column in group], len(sheet.rows), choices
            )
            experts = list(groups)
        else:
            block, self.left_out = expert_columns(sheet, choices)
            experts = [column.name for column in block.columns]
        others = [column for column, reason in self.left_out.items() if reason not in ("ignored", "empty")]
        if not self.key:
            refuse_repeated_events(sheet, choices, others, block, self.outcomes)
        elif len(self.first_rows) < len(self.events):
            refuse_long_as_wide(sheet, choices, others, block)
        is_known = are_known(experts, choices)
        self.notices += check_scale(block, is_known.repeat(size), may_ignore=not (choices.experts or self.depth))
        if not self.depth and (flags := block.names(block.is_flag & ~is_known)):
            self.notices.append(
                f"taken as experts, but holding only 0s and 1s: {listed(flags)}. If one is a flag, --ignore it"
            )
        if not (choices.experts or choices.odds):  # An expert's first column forecasts outcome 1, or category 0.
            happened = np.where(self.outcomes >= 0, self.outcomes == (0 if self.depth else 1), np.nan)
            refuse_hindsight([column.name for column in block.columns[::size]], block.values[::size], happened)
        values = block.forecasts().T.reshape(len(sheet.rows), len(experts), *self.depth)
        is_given = (values == values).any(axis=2) if self.depth else values == values
        if not (self.key or self.depth or choices.exact):  # Each row is an event, so the floats stay where they are.
            return experts, values, np.where(is_given.any(axis=1), self.events, -1)
        rows, places = np.nonzero(is_given)
        entries = self._scaled(Entries(rows, self.events[rows], places, values[rows, places]), experts)
        return self._by_event(self._kept(entries, experts), experts)

    def _long(self) -> tuple[list[str], NDArray[Any] | Sparse, Indices]:
        """Read a table with a row for each event and expert, or for each event, expert and category."""
        choices, sheet = self.choices, self.sheet
        forecast, expert = sheet.column(str(choices.forecast)), sheet.column(str(choices.expert))
        category = [sheet.column(choices.category)] if choices.category else []
        check_distinct([*self.key, sheet.column(choices.outcome), expert, forecast, *category])
        block = NumberColumns.read([forecast], len(sheet.rows), choices)
        self.notices += check_scale(block, is_known=np.ones(1, bool), may_ignore=False)
        has_value = block.values[0] == block.values[0]
        experts, owners = long_experts(expert, has_value, choices)
        rows = np.flatnonzero(has_value & (owners >= 0))
        entries = Entries(rows, self.events[rows], owners[rows], block.forecasts()[0, rows])
        if not self.categories:
            return self._by_event(self._kept(entries, experts), experts)

        # Repeats are dropped as if each of an expert's categories were an expert. Then her K values are put together.
        size, places = len(self.categories), category_places(category[0], self.categories)
        if (index := first(has_value & places.is_null().to_numpy())) is not None:
            raise category[0].error(index, f"is not one of the categories {listed(self.categories)}")
        entries = entries._replace(experts=entries.experts * size + places.fill_null(0).to_numpy()[rows])
        kept = self._kept(entries, [f"{name}, on {label}" for name in experts for label in self.categories], size)
        _, starts, which = np.unique(kept.events * len(experts) + kept.experts // size, True, True)
        vectors = np.full((len(starts), size), np.nan, kept.values.dtype)
        vectors[which, kept.experts % size] = kept.values
        whole = Entries(
            np.maximum.reduceat(kept.rows, starts), kept.events[starts], kept.experts[starts] // size, vectors
        )
        return self._by_event(self._scaled(whole, experts), experts)

    def _kept(self, entries: Entries, experts: list[str], rows_each: int = 1) -> Entries:
        """Drop repeated forecasts, as --keep says, and note how many. Each forecast takes up `rows_each` entries."""
        kept = entries_to_keep(entries, self.choices.keep, self.times.dates if self.times else None, self.key, experts)
        if repeats := (len(entries.rows) - len(kept.rows)) // rows_each:
            order = f"{self.choices.keep} {'by date' if self.times else 'in the order of the rows'}"
            self.notices.append(f"dropped {counted(repeats, 'repeated forecast')}, keeping the {order}")
        return kept

    def _scaled(self, entries: Entries, experts: list[str]) -> Entries:
        """Turn each forecast's K values, which may be odds, into probabilities that sum to 1. Binary ones stay."""
        if not self.categories:
            return entries

        def error(i: int, problem: str) -> InputError:
            row, expert = self.sheet.rows[int(entries.rows[i])], experts[entries.experts[i]]
            return InputError(f"row {row}, expert {quoted(expert)}: {problem}")

        is_blank, are_odds = entries.values != entries.values, self.choices.odds
        if (i := first(is_blank.any(axis=1))) is not None:
            label = quoted(self.categories[int(is_blank[i].argmax())])
            raise error(i, f"there is nothing for {label}. Give a value for every category, or for none")
        chances = 1 / entries.values if are_odds else entries.values
        totals = chances.sum(axis=1)
        sums = totals.astype(float)
        if are_odds and (i := first(sums < LEAST_BOOK)) is not None:
            raise error(i, f"the inverses add up to only {sums[i]:.3g}, so these are not decimal odds of all outcomes")
        if are_odds and (i := first(sums > MOST_BOOK + MOST_MARGIN_EACH * len(self.categories))) is not None:
            raise error(
                i, f"the inverses add up to {sums[i]:.3g}, far above 1. If there were no odds, leave them blank"
            )
        if not are_odds and (i := first(misses_one(sums, len(self.categories)))) is not None:
            raise error(i, not_one(sums[i]))
        return entries._replace(values=chances / totals[:, None])

    def _by_event(self, entries: Entries, experts: list[str]) -> tuple[list[str], Sparse, Indices]:
        last_rows = np.full(len(self.first_rows), -1)
        np.maximum.at(last_rows, entries.events, entries.rows)
        cells = Sparse.of_cells(entries.events, entries.experts, entries.values, (len(last_rows), len(experts)))
        return experts, cells, last_rows

    def _stating(self, name: str, values: NDArray[Any], is_stated: Flags) -> Indices:
        """Return the row that gives each event's value in the column `name`."""
        if not self.key:
            return self.first_rows
        return stating_rows(self.events, values, is_stated, self.key, self.sheet.column(name))

    def _event_times(self, times: Times, last_rows: Indices, has_outcome: Flags) -> Times:
        """Turn the rows' times into the events'. An event is issued at the date of its latest forecast."""
        date, resolved, ends = str(self.choices.date), str(self.choices.resolved), self.first_rows
        if times.resolved is not None:
            ends = self._stating(resolved, times.resolved, ~np.isnan(times.resolved))

        def error(name: str, place: int, problem: str) -> InputError:
            column, rows = (date, last_rows) if name == "dates" else (resolved, self.first_rows)
            return self.sheet.column(column).error(int(rows[place]), problem)

        times, has_forecast = times.at(last_rows, ends), last_rows >= 0
        times = times._replace(dates=blanked(times.dates, ~has_forecast))
        return times.checked(has_forecast, has_outcome, error)

    def _labels(self, first_rows: Indices, last_rows: Indices) -> dict[str, pl.Series]:
        """Return the cells that describe each event: its date, and its key or else the columns that were left out."""
        unused = [column for column, reason in self.left_out.items() if reason != "empty"]
        labels = {column.name: column.cells[first_rows] for column in self.key or unused[:MOST_LABELS]}
        if self.choices.date:
            date = self.sheet.column(self.choices.date)
            labels.pop(date.name, None)
            labels = {date.name: date.cells[last_rows].set(pl.Series(last_rows < 0), None), **labels}
        for name, cells in labels.items():
            if self.sheet.has_typed_dates and cells.dtype == pl.String:  # Write typed dates as a CSV file would.
                labels[name] = cells.str.replace(_TYPED_MOMENT, "${1}${2}")
        return labels


def _with_blank_parts(sheet: Sheet, choices: Choices) -> Sheet:
    """Add the columns for forecasts' dates, experts and values, which a file that brings only outcomes may lack."""
    names = set(map(folded, sheet.names))
    if not names <= set(map(folded, [choices.outcome, *choices.event, choices.resolved or "", choices.date or ""])):
        return sheet
    parts = choices.date, choices.expert, choices.forecast, choices.category
    missing = [name for name in parts if name and folded(name) not in names]
    blanks = [pl.lit(None, pl.String).alias(f"blank {name}") for name in missing]
    return replace(sheet, names=[*sheet.names, *missing], frame=sheet.frame.with_columns(blanks))


def _by_date(sheet: Sheet, choices: Choices) -> tuple[Sheet, Times | None]:
    """Return the rows in order of date, with each row's times. A row that brings an outcome alone needs no date."""
    if not choices.date:
        return sheet, None
    date, resolved = sheet.column(choices.date), sheet.column(choices.resolved) if choices.resolved else None
    times = parse_times(date, resolved, choices.date_format)
    if (np.diff(times.dates) >= 0).all():
        return sheet, times
    order = np.argsort(times.dates, kind="stable")
    return sheet.rows_at(pl.Series(order)), times.at(order, order)
