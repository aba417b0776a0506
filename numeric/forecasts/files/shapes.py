"""Notice a table whose shape is not the one that the options describe, and say which options fit it."""

import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from ....common.arrays import Flags, Floats, Indices, first
from ....common.errors import InputError
from ..cells import PENDING, Outcomes
from ..outcomes import YES_AND_NO
from ..words import folded
from .dates import holds_dates, possible_times
from .numbers import NumberColumns, read_numbers
from .outcome_columns import outcome_codes
from .read_options import Choices
from .sheet import Column, Sheet, listed, quoted

_SUFFIX = r"([ _.-]?(id|key|name))?"
_EVENT_NAME = re.compile(rf"(event|question|race|match|game|market|contest){_SUFFIX}|id")
_EXPERT_NAME = re.compile(rf"(expert|forecaster|predictor|model|method|source|user|participant|who){_SUFFIX}")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?")
SAMPLE = 10_000  # rows, which are enough to dismiss most suspicions
COINCIDENCE = 0.05


def missing_outcome(sheet: Sheet, choices: Choices) -> InputError:
    """Ask for --outcome, and name the columns that it could be."""
    candidates = []
    for column in sheet.columns:
        with suppress(InputError):
            if (outcome_codes(_sample(column), choices, None) >= 0).any():
                candidates.append(column.name)
    found = f"It could be {listed(candidates)}" if candidates else "No column holds only 1/0, true/false or yes/no"
    names = listed(column.name for column in sheet.columns)
    return InputError(f"give --outcome COL, the column that says what happened. {found}. The columns are {names}")


def refuse_missing_header(sheet: Sheet, outcome: str) -> None:
    """Stop if the header is really a row of data, as when `--outcome 1` is given for a file with no header."""
    column = sheet.column(outcome)
    names = read_numbers(pl.Series(sheet.names[:SAMPLE])).values
    is_outcome = folded(column.name) in ("0", "1", *_sample(column).text().str.to_lowercase().drop_nulls())
    if is_outcome and names.is_between(0, 1).sum() > (folded(column.name) in ("0", "1")) and not _is_numbering(names):
        raise InputError(f"the file seems to have no header: {listed(sheet.names)} are data. Add a row of names on top")


def _is_numbering(names: pl.Series) -> bool:
    """Say whether the names are 0, 1, 2 and so on, which is how pandas writes columns that have none."""
    return len(names) > 2 and names.to_list() == list(range(len(names)))


def refuse_repeated_events(
    sheet: Sheet, choices: Choices, others: Sequence[Column], chosen: NumberColumns, codes: Outcomes
) -> None:
    """Stop if one of the `others` names events, repeats, and has one outcome for each of its values."""
    outcomes = pl.Series(codes).replace(PENDING, None)
    has_experts = any(_EXPERT_NAME.fullmatch(folded(column.name)) for column in others)
    for column in sorted(others, key=lambda column: not _EVENT_NAME.fullmatch(folded(column.name))):
        is_named = bool(_EVENT_NAME.fullmatch(folded(column.name)))
        if not (is_named or has_experts) or not _repeats_of_one_outcome([column], outcomes):
            continue
        name = quoted(column.name)
        way_out = f"--ignore {name} if every row is its own event"
        rest = [other for other in others if other is not column]
        if advice := _as_long(sheet, choices, [column], rest, chosen, by_name_only=not is_named):
            raise InputError(f"{advice[1]}. Or give {way_out}")
        if is_named:
            rows = column.text().to_frame("event").with_row_index().filter(outcomes.is_not_null()).drop_nulls()
            raise column.error(
                rows["index"][first(~rows["event"].is_first_distinct()) or 0],
                "repeats an earlier event, and learning row by row would leak its outcome. "
                f"If each row is one expert's, give --event {name} --expert COL --forecast COL. "
                f"If later rows revise earlier ones, give --event {name} --keep last. Or give {way_out}",
            )


def refuse_long_as_wide(sheet: Sheet, choices: Choices, others: Sequence[Column], chosen: NumberColumns) -> None:
    """Stop if an event's rows belong to different experts, since --keep would keep one expert and drop the rest."""
    if advice := _as_long(sheet, choices, [sheet.column(name) for name in choices.event], others, chosen):
        name = quoted(advice[0].name)
        raise InputError(f"{advice[1]}. Or give --ignore {name} if it does not say whose forecast a row is")


def overlap(sheet: Sheet, events: Indices, has_outcome: Flags) -> str | None:
    """Say where the file's own dates show that an outcome was not known before the next event's forecasts, if they do.

    `events` numbers each row's event, in playing order. An event lasts from the first to the last of its dates, in any
    column, so a column of times of resolution counts too. Dates with two readings must overlap in both.
    """
    found = {x: readings for x in sheet.columns if holds_dates(x) and (readings := list(possible_times(x)))}
    # Plain numbers, such as the day of a month, count only if the file has no real dates.
    dated = {column: readings for column, readings in found.items() if not readings[0][1]} or found
    if not dated:
        return None
    clashes = [_first_clash([x[reading][0] for x in dated.values()], events, has_outcome) for reading in (0, -1)]
    if None in clashes:
        return None
    names, row = [column.name for column in dated], sheet.rows[int(np.argmax(events == clashes[0]))]
    resolved = " and --resolved COL, if one says when outcomes became known" if len(names) > 1 else ""
    return (
        f"by {listed(names)}, the event in row {row} is no later than one above it, so learning row by row could leak "
        f"an outcome. Give --date {quoted(names[0]) if len(names) == 1 else 'COL'}{resolved}, or --in-order if each "
        "outcome really was known before the next row"
    )


def _first_clash(columns: Sequence[Floats], events: Indices, has_outcome: Flags) -> int | None:
    """Return the first event that starts before an earlier one, whose outcome it would learn from, has ended."""
    starts, ends = np.full((2, len(has_outcome)), np.nan)
    np.fmin.at(starts, events, np.fmin.reduce(columns))
    np.fmax.at(ends, events, np.fmax.reduce(columns))
    latest = np.fmax.accumulate(np.where(has_outcome, ends, np.nan))
    return first(np.append(False, starts[1:] <= latest[:-1]))


def refuse_stray_rows(sheet: Sheet, choices: Choices) -> None:
    """Stop at a repeated header or a row of totals, which would otherwise be blamed on the first cell that is read."""
    outcome = sheet.column(choices.outcome)
    if outcome.cells.dtype == pl.String and (index := first(outcome.cells == outcome.name)) is not None:
        row = sheet.frame.row(index)
        if len(row) > 1 and 2 * sum(map(operator.eq, row, sheet.names)) > len(row):
            raise InputError(f"row {sheet.rows[index]} repeats the header, as when files are joined. Remove it")
    label = sheet.columns[0].cells
    if label.dtype == pl.String and _TOTAL.fullmatch(folded(label[-1] or "")) and label.eq(label[-1]).sum() == 1:
        raise InputError(f"row {sheet.rows[-1]}, {quoted(label[-1])}, holds totals, and is not an event. Remove it")


def leak_notices(key: Sequence[Column], codes: Outcomes, choices: Choices) -> Iterator[str]:
    """Warn of a part of the key that never changes the outcome, such as a forecast's date: it splits one event.

    `key` and `codes` have one entry for each event.
    """
    outcomes = pl.Series(codes).set(pl.Series(codes < 0), None)
    for part in key if len(key) > 1 and outcomes.count() else ():
        rest = [column for column in key if column is not part]
        shares = outcomes.drop_nulls().unique_counts() / outcomes.count()
        if float((shares**2).sum()) ** _repeats_of_one_outcome(rest, outcomes) < COINCIDENCE:
            order = f" --date {quoted(part.name)}" if not choices.date and holds_dates(part) else ""
            yield (
                f"each {listed(column.name for column in rest)} has the same outcome for every {quoted(part.name)}. "
                "If it is one event, its outcome leaks into its later rounds and the results flatter the learner: "
                f"give {_event_option(rest)}{order} --keep last"
            )


def _as_long(
    sheet: Sheet,
    choices: Choices,
    key: Sequence[Column],
    others: Sequence[Column],
    chosen: NumberColumns,
    by_name_only: bool = False,
) -> tuple[Column, str] | None:
    """Return the column that names the experts, if there is one, and how to read the table by it."""
    if not others or not _repeats(key):
        return None
    dates = [column for column in others if holds_dates(column)]
    dates = [sheet.column(choices.date)] if choices.date else dates
    candidates = [column for column in others if column not in dates and not holds_dates(column)]
    named = [column for column in candidates if _EXPERT_NAME.fullmatch(folded(column.name))]
    if by_name_only:
        found = (column for column in named if _tells_apart(column, key, dates))
    else:
        found = (
            column
            for column in [*named, *filter(_holds_names, candidates)]
            if (_repeats([*key, column]) < _repeats(key) if column in named else _tells_apart(column, key, dates))
        )
    if (expert := next(found, None)) is None:
        return None

    # Of several columns of numbers none is guessed: the probability of the opposite outcome would run just as well.
    forecasts = chosen.names(~chosen.is_flag)
    forecast = quoted(forecasts[0]) if len(forecasts) == 1 else "COL"
    options = f"{_event_option(key)} --expert {quoted(expert.name)} --forecast {forecast}"
    if revisions := _repeats([*key, expert]):
        order = [column for column in dates if _repeats([*key, expert, column]) < revisions]
        options += f" --date {quoted(order[0].name)}" if len(order) == 1 else ""
        options += f" --keep {choices.keep or 'last'}"
    if forecast == "COL":
        options += f", where COL holds the probability of {quoted(choices.outcome)}"
        options += f" (one of {listed(forecasts)})" if forecasts else ""
    experts = listed(expert.text().drop_nulls().unique(maintain_order=True))
    return expert, (
        f"this looks like a long table: each {listed(column.name for column in key)} has rows for several values "
        f"of {quoted(expert.name)} ({experts}). Give {options}"
    )


def _holds_names(column: Column) -> bool:
    """Say whether the column holds words that recur, as experts' names do and remarks do not."""
    sample = _sample(column)
    is_text = (
        read_numbers(sample.cells).unreadable.any()
        and not sample.text().str.to_lowercase().is_in(list(YES_AND_NO)).all()
    )
    return is_text and 2 * column.cells.n_unique() <= len(column.cells) + 1


def _tells_apart(column: Column, key: Sequence[Column], dates: Sequence[Column]) -> bool:
    """Whether `column` accounts for nearly all the repeats of an event, or of an event on one date."""
    return any(10 * _repeats([*rest, column]) < _repeats(rest) for rest in (key, [*key, *dates]))


def _repeats(columns: Sequence[Column]) -> int:
    cells = pl.DataFrame({str(place): column.cells for place, column in enumerate(columns)})
    return len(cells) - cells.n_unique()


def _repeats_of_one_outcome(key: Sequence[Column], outcomes: pl.Series) -> int:
    """Return how many rows repeat an earlier row's key, or 0 if any key has two outcomes."""
    for size in (SAMPLE, len(outcomes)):
        names = {str(place): _sample(column, size).text() for place, column in enumerate(key)}
        rows = pl.DataFrame(names | {"outcome": outcomes.head(size)}).drop_nulls()
        if (events := rows.n_unique(list(names))) < len(rows) and events < rows.n_unique():
            return 0
    return len(rows) - events


def _sample(column: Column, size: int = SAMPLE) -> Column:
    return column.at(slice(size))


def _event_option(key: Sequence[Column]) -> str:
    return "--event " + quoted(",".join(f'"{column.name}"' if "," in column.name else column.name for column in key))
