"""Arrange a wide or a long table as one row an event and one column an expert."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .cells import Numbers, fractions
from .events import Keep, LetterCase, number_names, rows_to_keep
from .grid import check_size
from .table import Column, folded, not_found


@dataclass(frozen=True)
class Arranged:
    experts: list[str]
    forecasts: NDArray[Any]
    is_given: NDArray[np.bool_]
    repeats_dropped: int = 0


def wide(
    chosen: Sequence[Numbers], events: pl.Series | None, key: Sequence[Column], keep: Keep | None, exact: bool
) -> Arranged:
    """One column an expert. Without `events`, each row is its own event."""
    names = [numbers.column.name for numbers in chosen]
    if events is None:
        frame = pl.DataFrame({str(place): numbers.values for place, numbers in enumerate(chosen)})
        is_given = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        if exact:
            return Arranged(names, np.column_stack([fractions(numbers) for numbers in chosen]), is_given)
        return Arranged(names, frame.to_numpy(order="c", writable=True), is_given)
    forecasts, is_given = _blank(events.n_unique(), len(chosen), exact)
    repeats = 0
    for place, numbers in enumerate(chosen):
        given = numbers.values.is_not_null()
        rows = rows_to_keep(events, events * 0, given, keep, key, names[place]).to_numpy()
        forecasts[events.to_numpy()[rows], place] = _array(numbers, exact)[rows]
        is_given[events.to_numpy()[rows]] = True
        repeats += int(given.sum()) - len(rows)
    return Arranged(names, forecasts, is_given, repeats)


def long(
    numbers: Numbers,
    expert: Column,
    wanted: Sequence[str],
    events: pl.Series,
    key: Sequence[Column],
    keep: Keep | None,
    letter_case: LetterCase | None,
    exact: bool,
) -> Arranged:
    """One row a forecast. If any experts are `wanted` by name, the others are passed over."""
    experts = number_names([expert], "expert", letter_case)
    names = expert.text().filter(experts.is_first_distinct()).to_list()
    places = list(dict.fromkeys(_place(name, names) for name in wanted)) or list(range(len(names)))
    given = numbers.values.is_not_null() & experts.is_in(places)
    rows = rows_to_keep(events, experts, given, keep, key, expert).to_numpy()
    forecasts, is_given = _blank(events.n_unique(), len(places), exact)
    columns = experts.gather(rows).replace_strict(places, range(len(places)), return_dtype=pl.Int64).to_numpy()
    forecasts[events.to_numpy()[rows], columns] = _array(numbers, exact)[rows]
    is_given[events.to_numpy()[rows]] = True
    return Arranged([names[place] for place in places], forecasts, is_given, int(given.sum()) - len(rows))


def _place(name: str, names: list[str]) -> int:
    if name in names:
        return names.index(name)
    for place, other in enumerate(names):
        if folded(other) == folded(name):
            return place
    raise not_found("expert", name, names)


def _blank(events: int, experts: int, exact: bool) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    check_size(events, experts)
    return np.full((events, experts), np.nan, dtype=object if exact else float), np.zeros(events, dtype=bool)


def _array(numbers: Numbers, exact: bool) -> NDArray[Any]:
    return fractions(numbers) if exact else numbers.values.to_numpy()
