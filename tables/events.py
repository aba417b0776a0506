"""Gather rows into events, so that each outcome is learned from once."""

from collections.abc import Sequence

import polars as pl

from ..common.errors import InputError
from .choices import Keep, SimilarNames
from .table import Column, first, listed, quoted


def number_names(columns: Sequence[Column], kind: str, similar: SimilarNames | None) -> pl.Series:
    """Number the rows from 0, by the first appearance of the event or expert that these columns name."""
    names = pl.DataFrame({str(place): column.text() for place, column in enumerate(columns)})
    if (index := first(names.select(pl.all_horizontal(pl.all().is_null())).to_series())) is not None:
        raise columns[0].error(index, f"names no {kind}. Fill it in on every row")
    as_written = _first_rows(names)
    numbers = as_written.rank("dense") - 1
    if similar == "separate":
        return numbers
    starts = as_written.unique(maintain_order=True)
    merged = _first_rows(pl.DataFrame([plain(part) for part in names[starts]]))
    if similar is None and (clash := first(~merged.is_first_distinct())) is not None:
        earlier, later = starts[merged[clash]], starts[clash]
        raise InputError(
            f"rows {columns[0].rows[earlier]} and {columns[0].rows[later]} name the {kind}s "
            f"{_name(columns, earlier)} and {_name(columns, later)}, which look alike. "
            "Give --similar-names merge if they are the same, or --similar-names separate if not"
        )
    return (merged.rank("dense") - 1).gather(numbers)


def plain(names: pl.Series) -> pl.Series:
    """Names without what is easily mistyped or cannot be seen: letter case, spacing, a final stop, control codes."""
    visible = names.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\x1b\[[0-9;]*m", "")
    return visible.str.replace_all(r"[\s\p{Cc}\p{Cf}]+", " ").str.strip_chars_start().str.strip_chars_end(". ")


def outcomes_of(events: pl.Series, outcomes: pl.Series, key: Sequence[Column], outcome: Column) -> pl.Series:
    """Each event's outcome, which may be given on only some of its rows."""
    rows = pl.DataFrame({"event": events, "outcome": outcomes}).with_row_index().drop_nulls()
    answers = rows.unique(["event", "outcome"], keep="first", maintain_order=True)
    if (clash := first(~answers["event"].is_first_distinct())) is not None:
        earlier, later = answers.filter(event=answers["event"][clash])["index"]
        raise outcome.error(
            later,
            f"contradicts row {outcome.rows[earlier]}, so the event {_name(key, later)} has two outcomes. "
            "Correct one or, if they are different events, add the column that tells them apart to --event",
        )
    return pl.repeat(None, events.n_unique(), dtype=pl.Float64, eager=True).scatter(
        answers["event"], answers["outcome"]
    )


def rows_to_keep(
    events: pl.Series, experts: pl.Series, given: pl.Series, keep: Keep | None, key: Sequence[Column], who: str | Column
) -> pl.Series:
    """The positions of one `given` forecast for each event and expert."""
    rows = pl.DataFrame({"event": events, "expert": experts}).with_row_index().filter(given)
    pairs = rows.select(pl.struct("event", "expert")).to_series()
    is_kept = pairs.is_last_distinct() if keep == "last" else pairs.is_first_distinct()
    if keep is None and (repeat := first(~is_kept)) is not None:
        earlier, later = rows.filter(event=rows["event"][repeat], expert=rows["expert"][repeat])["index"][:2]
        raise InputError(
            f"rows {key[0].rows[earlier]} and {key[0].rows[later]} both give the forecast of "
            f"{quoted(who) if isinstance(who, str) else _name([who], later)} for the event {_name(key, later)}. "
            "Learning from both would leak its outcome: give --keep last or --keep first or, "
            "if they are different events with their own outcomes, add the column that tells them apart to --event"
        )
    return rows["index"].filter(is_kept)


def _first_rows(names: pl.DataFrame) -> pl.Series:
    return names.with_row_index().select(pl.col("index").first().over(names.columns)).to_series()


def _name(columns: Sequence[Column], index: int) -> str:
    return listed(column.text()[index] or "" for column in columns)
