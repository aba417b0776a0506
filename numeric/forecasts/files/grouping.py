"""Gather rows into events, so that each outcome is learned from once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....common.arrays import Flags, Floats, Indices, first, for_each
from ....common.errors import InputError
from ..words import Keep
from .read_options import SimilarNames
from .sheet import Column, listed, quoted

SAME_OR_NOT = "Give --similar-names merge if they are the same, or --similar-names separate if not"


def number_names(columns: Sequence[Column], kind: str, similar: SimilarNames | None) -> tuple[Indices, Indices]:
    """Number the events or experts that these columns name, from 0, in the order in which they first appear.

    Returns each row's number, and the first row that has each number.
    """
    names = pl.DataFrame({str(place): column.text() for place, column in enumerate(columns)})
    if (index := first(names.select(pl.all_horizontal(pl.all().is_null())).to_series())) is not None:
        raise columns[0].error(index, f"names no {kind}. Fill it in on every row")
    firsts, rows = _first_rows(names), np.arange(len(names))
    if similar != "separate":
        starts = np.flatnonzero(firsts == rows)  # a row for each spelling
        alike = starts[_first_rows(pl.DataFrame([plain(part) for part in names[starts]]))]
        if similar is None and (clash := first(alike != starts)) is not None:
            earlier, later = int(alike[clash]), int(starts[clash])
            raise InputError(
                f"rows {columns[0].rows[earlier]} and {columns[0].rows[later]} name the {kind}s "
                f"{_name(columns, earlier)} and {_name(columns, later)}, which look alike. {SAME_OR_NOT}"
            )
        firsts = alike[np.searchsorted(starts, firsts)]
    return np.cumsum(firsts == rows)[firsts] - 1, np.flatnonzero(firsts == rows)


def plain(names: pl.Series) -> pl.Series:
    """Return names without what is easily mistyped or unseen: letter case, spacing, a final stop, control codes."""
    visible = names.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\x1b\[[0-9;]*m", "")
    return visible.str.replace_all(r"[\s\p{Cc}\p{Cf}]+", " ").str.strip_chars_start().str.strip_chars_end(". ")


def stating_rows(
    events: Indices, values: NDArray[Any], is_stated: Flags, key: Sequence[Column], column: Column
) -> Indices:
    """Return, for each event, the first row that states its value in `column`, or any of its rows if none does.

    A value such as the outcome is needed on only one of an event's rows, but those that state it must agree.
    """
    rows, chosen = np.flatnonzero(is_stated), np.zeros(events.max() + 1, np.intp)
    chosen[events] = np.arange(len(events))
    chosen[events[rows]] = len(events)
    np.minimum.at(chosen, events[rows], rows)
    if (clash := first(is_stated & (values != values[chosen][events]))) is not None:
        raise column.error(
            clash,
            f"contradicts row {column.rows[int(chosen[events[clash]])]}, so the event {_name(key, clash)} has two "
            "outcomes, or two times for one. Correct one or, if they are different events, add the column that tells "
            "them apart to --event",
        )
    return chosen


class Entries(NamedTuple):
    """The forecasts that a file gives. Each array has an item for each: its row, event, expert and value."""

    rows: Indices
    events: Indices
    experts: Indices
    values: NDArray[Any]


def entries_to_keep(
    entries: Entries, keep: Keep | None, dates: Floats | None, key: Sequence[Column], experts: Sequence[str]
) -> Entries:
    """Return one forecast for each event and expert, sorted by both. Refuse repeats unless `keep` settles them."""
    pairs = entries.events.astype(np.int64) * len(experts) + entries.experts
    order = np.argsort(pairs, kind="stable")
    pairs, entries = pairs[order], Entries(*(each[order] for each in entries))
    is_repeat = np.append(False, pairs[1:] == pairs[:-1])[: len(pairs)]
    if not is_repeat.any():
        return entries

    def both(one: int, other: int) -> str:
        earlier, later = sorted(int(entries.rows[i]) for i in (one, other))
        who, what = quoted(experts[entries.experts[one]]), _name(key, later)
        rows = key[0].rows
        return f"rows {rows[earlier]} and {rows[later]} both give the forecast of {who} for the event {what}"

    if keep is None:
        repeat = np.flatnonzero(is_repeat)[entries.rows[is_repeat].argmin()]
        raise InputError(
            f"{both(repeat - 1, repeat)}. Learning from both would leak its outcome: give --keep last or --keep first "
            "or, if they are different events with their own outcomes, add the column that tells them apart to --event"
        )
    kept = np.flatnonzero(~(np.roll(is_repeat, -1) if keep == "last" else is_repeat))
    if dates is not None:
        winners, times = kept[np.cumsum(~is_repeat) - 1], dates[entries.rows]
        is_rival = (times == times[winners]) & for_each(entries.values != entries.values[winners])
        if (rival := first(is_rival)) is not None:
            raise InputError(
                f"{both(rival, winners[rival])}. They differ and have one date, so neither is the {keep}: "
                "remove one, or give --date a column with times"
            )
    return Entries(*(each[kept] for each in entries))


def _first_rows(names: pl.DataFrame) -> Indices:
    """Return, for each row, the first row that has the same names."""
    return names.with_row_index().select(pl.col("index").first().over(names.columns)).to_series().to_numpy()


def _name(columns: Sequence[Column], index: int) -> str:
    return listed(column.text()[index] or "" for column in columns)
