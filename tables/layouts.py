"""Arrange a wide or a long table as one row an event and one column an expert."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..common.errors import InputError
from .cells import Numbers, fractions, read_numbers
from .choices import Choices
from .events import number_names, rows_to_keep
from .experts import check_scale, choose_experts, flag_notices
from .grid import check_size
from .shapes import refuse_long_as_wide, refuse_repeated_events
from .table import Column, Table, counted, folded, not_found, quoted


@dataclass(frozen=True)
class Arranged:
    experts: list[str]
    forecasts: NDArray[Any]
    has_forecast: NDArray[np.bool_]
    left_out: dict[Column, str]
    notices: list[str]


def wide(table: Table, choices: Choices, events: pl.Series | None, outcomes: pl.Series) -> Arranged:
    """One column an expert. Without `events`, each row is its own event."""
    chosen, left_out = _expert_columns(table, choices)
    others = [column for column, reason in left_out.items() if reason not in ("ignored", "empty")]
    if events is None:
        refuse_repeated_events(table, choices, others, chosen, outcomes)
    elif events.n_unique() < len(events):
        refuse_long_as_wide(table, choices, others, chosen)
    names = [numbers.column.name for numbers in chosen]
    notices = []
    for name, numbers in zip(names, chosen, strict=True):
        way_out = f". If the column is not forecasts, give --ignore {quoted(name)}"
        notices += check_scale(numbers, choices, "" if choices.experts else way_out)
    notices += flag_notices(chosen, choices, outcomes)
    if events is None:
        frame = pl.DataFrame({str(place): numbers.values for place, numbers in enumerate(chosen)})
        has_forecast = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        if choices.exact:
            return Arranged(names, np.column_stack(list(map(fractions, chosen))), has_forecast, left_out, notices)
        return Arranged(names, frame.to_numpy(order="c", writable=True), has_forecast, left_out, notices)

    key = [table.column(name) for name in choices.event]
    forecasts, has_forecast = _blank(events.n_unique(), len(chosen), choices.exact)
    repeats = 0
    for place, numbers in enumerate(chosen):
        given = numbers.values.is_not_null()
        rows = rows_to_keep(events, events * 0, given, choices.keep, key, names[place]).to_numpy()
        rounds = events.to_numpy()[rows]
        forecasts[rounds, place], has_forecast[rounds] = _array(numbers, choices.exact)[rows], True
        repeats += int(given.sum()) - len(rows)
    return Arranged(names, forecasts, has_forecast, left_out, notices + _repeats_notice(repeats, choices))


def long(table: Table, choices: Choices, events: pl.Series, expert: Column, forecast: Column) -> Arranged:
    """One row a forecast. If any experts are chosen by name, the others are passed over."""
    key = [table.column(name) for name in choices.event]
    _check_distinct([*key, table.column(choices.outcome), expert, forecast])
    numbers = read_numbers(forecast, choices.missing, choices.is_percent(forecast.name))
    notices = check_scale(numbers, choices)
    experts = number_names([expert], "expert", choices.similar_names)
    names = expert.text().filter(experts.is_first_distinct()).to_list()
    places = list(dict.fromkeys(_place(name, names) for name in choices.experts)) or list(range(len(names)))
    given = numbers.values.is_not_null() & experts.is_in(places)
    rows = rows_to_keep(events, experts, given, choices.keep, key, expert).to_numpy()

    forecasts, has_forecast = _blank(events.n_unique(), len(places), choices.exact)
    rounds = events.to_numpy()[rows]
    columns = experts.gather(rows).replace_strict(places, range(len(places)), return_dtype=pl.Int64).to_numpy()
    forecasts[rounds, columns], has_forecast[rounds] = _array(numbers, choices.exact)[rows], True
    notices += _repeats_notice(int(given.sum()) - len(rows), choices)
    return Arranged([names[place] for place in places], forecasts, has_forecast, {}, notices)


def _expert_columns(table: Table, choices: Choices) -> tuple[list[Numbers], dict[Column, str]]:
    """The forecasts, and the reason for leaving out each column that has no part."""
    used = list(dict.fromkeys(map(table.column, choices.required)))
    ignored = [column for name in choices.ignore for column in table.named(name)]
    named = [table.column(name) for name in choices.experts]
    _check_distinct([table.column(choices.outcome), *map(table.column, choices.event)])
    _check_distinct([*used, *ignored, *named])
    taken = {*used, *ignored, *named}
    others = [column for column in table.columns if column not in taken]
    if named:
        chosen = [read_numbers(column, choices.missing, choices.is_percent(column.name)) for column in named]
        left_out = dict.fromkeys(others, "not in --experts")
    else:
        chosen, left_out = choose_experts(others, choices)
    return chosen, left_out | dict.fromkeys(ignored, "ignored")


def _check_distinct(columns: Sequence[Column]) -> None:
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise InputError(f"the column {quoted(twice.name)} is named twice in the options, and can play only one part")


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


def _repeats_notice(repeats: int, choices: Choices) -> list[str]:
    order = "by date" if choices.date else "in the order of the rows"
    return [f"dropped {counted(repeats, 'repeated forecast')}, keeping the {choices.keep} {order}"] if repeats else []
