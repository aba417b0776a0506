"""Fit a table's events into those that a state remembers, or say why they do not fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from ..common.arrays import Flags, Indices
from ..common.errors import InputError
from ..common.sparse import Sparse
from ..inputs.times import written
from ..inputs.values import PENDING
from .agenda import known_at
from .events import FORGOTTEN, VOID, Events, Memory
from .stored import recall_rows

REBUILD = "To apply a correction, run the whole corrected history with a new state"
SAME = 1e-13  # relatively. A spreadsheet keeps 15 digits of a float.

Namer = Callable[[Events, int], str]


class Merged(NamedTuple):
    memory: Memory  # with the table's events in it. Those that are to be issued have no ticket.
    places: Indices  # of the table's rows among them
    is_old: Flags  # for each row: whether its outcome had been counted before


def merge(memory: Memory, table: Memory, experts: Sequence[str], keep: str) -> Merged:
    """`table` holds the events that were given."""
    _check_kinds(memory, table)
    old, new = memory.events, table.events
    keys = [key for key in new.keys.tolist() if key is not None]
    if len(set(keys)) < len(keys):
        raise InputError(f"the event {Counter(keys).most_common(1)[0][0]!r} has more than one row")
    if table.is_by_place:
        _check_length(old, new)
        old = recall_rows(memory, new) if memory.digest else old
    place = {key: i for i, key in enumerate(old.keys.tolist()) if key is not None}
    places = np.array([place.get(key, -1) for key in new.keys.tolist()], np.intp)
    is_known = places >= 0
    earlier, later = old.take(places[is_known]), new.take(is_known)

    def name(events: Events, i: int) -> str:
        return (
            f"row {events.keys[i]}"
            if table.is_by_place
            else f"the event {events.keys[i]}"
            if events.keys[i]
            else "a row"
        )

    is_counted = earlier.outcomes != PENDING
    _refuse_corrections(earlier.take(is_counted), later.take(is_counted), table, experts, name)
    earlier, later = earlier.take(~is_counted), later.take(~is_counted)
    if table.is_by_place:
        _refuse_other_rows(earlier, later, name)
    else:
        later = _merged_by_key(earlier, later, keep, name)
    updated = _updated(earlier, later, _learned_until(old))
    _refuse_hindsight(old, updated.above(new.take(~is_known)), table.clock, name)

    order = np.arange(len(old))
    order[places[is_known][~is_counted]] = len(old) + np.arange(len(updated))
    events = old.above(updated).take(order).above(new.take(~is_known)) if len(old) else new
    is_old = is_known.copy()
    is_old[is_known] = is_counted
    places[~is_known] = len(old) + np.arange(np.count_nonzero(~is_known))
    is_by_place = table.is_by_place or memory.is_by_place
    digest = "" if table.is_by_place else memory.digest
    return Merged(Memory(events, is_by_place, table.clock or memory.clock, digest), places, is_old)


def _check_kinds(memory: Memory, table: Memory) -> None:
    has_keys = table.events.has_keys.any()
    if memory.is_by_place and has_keys and not table.is_by_place:
        raise InputError("the state knows its rounds by their place in the table, not by event: start a new state")
    if memory.clock and table.clock and memory.clock != table.clock:
        raise InputError(f"the state's times are {memory.clock}, and these are {table.clock}: write them as before")


def _check_length(old: Events, new: Events) -> None:
    counted = np.flatnonzero(old.outcomes != PENDING)
    if len(counted) and counted[-1] >= len(new):
        raise InputError(
            f"the table does not start with the {len(counted)} rounds that the state has learned from. Restore them, "
            "or start a new state; with a key for each event, a table may hold new rounds only"
        )


def _refuse_corrections(earlier: Events, later: Events, table: Memory, experts: Sequence[str], name: Namer) -> None:
    """With keys, a later table may repeat only a part of what was counted."""

    def refuse(i: int, change: str) -> NoReturn:
        advice = "A table without keys may only grow at the end. " * table.is_by_place + REBUILD
        raise InputError(f"{name(earlier, i)} was counted with {change}. {advice}")

    is_kept = earlier.outcomes != FORGOTTEN
    is_stated = (later.outcomes != PENDING) | table.is_by_place
    for i in np.flatnonzero(is_kept & is_stated & (earlier.outcomes != later.outcomes))[:1]:
        was, now = ({PENDING: "none", VOID: "void"}.get(x.outcomes[i], x.outcomes[i]) for x in (earlier, later))
        refuse(i, f"the outcome {was}, and now has {now}")
    is_kept &= earlier.outcomes != VOID
    for i in np.flatnonzero(is_kept & _differs(earlier.forecasts, later.forecasts, table.is_by_place))[:1]:
        before, after = earlier.forecasts.row(i), later.forecasts.row(i)
        for expert in after | before:
            was, now = (f"{float(row[expert]):.13g}" if expert in row else "none" for row in (before, after))
            if was != now:
                refuse(i, f"the forecast {was} from {experts[expert]!r}, and now has {now}")
        refuse(i, "other forecasts")
    for i in np.flatnonzero(later.dates > earlier.dates)[:1]:
        refuse(i, "the date {}, and now has {}".format(*(written(x.dates[i], table.clock) for x in (earlier, later))))
    for i in np.flatnonzero(np.abs(later.resolved - earlier.resolved) > 0)[:1]:
        was, now = (written(each.resolved[i], table.clock) for each in (earlier, later))
        refuse(i, f"its outcome known at {was}, and now has {now}")


def _differs(earlier: Sparse, later: Sparse, is_whole: bool) -> Flags:
    """For each row, whether `later` has a forecast that `earlier` has not or, if it `is_whole`, lacks one."""
    width = max(earlier.width, later.width)
    old, new = (each.row_numbers() * width + each.columns for each in (earlier, later))
    is_same = np.zeros(len(new), bool)
    if len(old):
        nearest = np.searchsorted(old, new).clip(max=len(old) - 1)
        was, now = earlier.values[nearest], later.values
        is_same = (old[nearest] == new) & ((was == now) if now.dtype == object else abs(was - now) <= SAME * now)
    differs: Flags = is_whole & (np.diff(earlier.starts) != np.diff(later.starts))
    differs[later.row_numbers()[~is_same]] = True
    return differs


def _updated(earlier: Events, later: Events, learned_until: float) -> Events:
    """An open event keeps the learner's latest issued forecast, unless it is to be issued again."""
    is_changed, is_open = _differs(earlier.forecasts, later.forecasts, is_whole=True), later.outcomes == PENDING
    is_moved = np.abs(later.dates - earlier.dates) > 0
    dates = np.where(np.isnan(later.dates), earlier.dates, later.dates)
    is_issued_again = is_moved | (is_open & (is_changed | (dates > learned_until)))
    return replace(later, dates=dates, tickets=np.where(is_issued_again, np.nan, earlier.tickets))


def _merged_by_key(earlier: Events, later: Events, keep: str, name: Namer) -> Events:
    """`later`, with each expert's forecast that is to be kept, and the date of the latest of those."""
    rows, dates = [], np.fmax(earlier.dates, later.dates)
    for i in range(len(later)):
        old, new = earlier.forecasts.row(i), later.forecasts.row(i)
        rows.append(new | old if keep == "first" else old | new)
        if keep == "first" and new.keys() <= old.keys():
            dates[i] = earlier.dates[i]
        # The record has one date for an event, and not one for each expert.
        is_ordered = not later.dates[i] < earlier.dates[i]
        if not is_ordered and any(abs(new[j] - old[j]) > SAME * old[j] for j in new.keys() & old.keys()):
            raise InputError(
                f"{name(later, i)} has a forecast that differs from the state's, and is dated before the event's "
                "latest. Give the table all of this event's forecasts, or none that are out of date"
            )
    forecasts = Sparse.of_rows(rows, later.forecasts.width, later.forecasts.values.dtype.type)
    return replace(later, forecasts=forecasts, dates=dates)


def _refuse_other_rows(earlier: Events, later: Events, name: Namer) -> None:
    """A forecast that was issued for a place is scored only if the row in that place is still the same one."""
    is_other = _differs(later.forecasts, earlier.forecasts, is_whole=False) | (np.abs(later.dates - earlier.dates) > 0)
    for i in np.flatnonzero(is_other & (later.outcomes >= 0) & ~np.isnan(earlier.tickets))[:1]:
        raise InputError(
            f"{name(later, i)} has its outcome, but not the forecasts and date that it was predicted from, so it may "
            "be another event. Without keys, a table may only grow at the end, in the order of its dates. Restore the "
            "row, or start a new state with a key for each event"
        )


def _learned_until(events: Events) -> float:
    return float(known_at(events)[events.is_learned & (events.outcomes != VOID)].max(initial=-np.inf))


def _refuse_hindsight(old: Events, events: Events, clock: str | None, name: Namer) -> None:
    """The past cannot be played again: weights cannot forget an outcome, and a forecast cannot be taken back."""
    learned_until, last_date = _learned_until(old), np.fmax.reduce(old.dates, initial=-np.inf)
    rebuild = "or run the whole history with a new state"
    for i in np.flatnonzero(np.isnan(events.tickets) & ~events.is_learned & (events.dates <= learned_until))[:1]:
        raise InputError(
            f"{name(events, i)} has forecasts dated {written(events.dates[i], clock)}, but the state has already "
            f"learned an outcome from {written(learned_until, clock)}. Give it a later date, {rebuild}"
        )
    for i in np.flatnonzero((events.outcomes != PENDING) & (events.resolved < last_date))[:1]:
        raise InputError(
            f"the outcome of {name(events, i)} is said to be known at {written(events.resolved[i], clock)}, but "
            f"forecasts were issued without it until {written(last_date, clock)}. Say when it reached you, {rebuild}"
        )
