"""Decide which columns of a wide table hold forecasts, and say why the others do not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

import polars as pl

from ..common.errors import InputError
from .cells import OUTCOMES, Numbers, check_probabilities, is_flag, read_numbers
from .choices import Choices
from .table import Column, folded, quoted, repeated_name

_BOOKKEEPING = re.compile(
    r"(.*[ _.-])?(id|index|no\.?|number|row|round|year|season|month|week|day|date|time|#)|unnamed: \d+"
)


def choose_experts(columns: Sequence[Column], choices: Choices) -> tuple[list[Numbers], dict[Column, str]]:
    """The columns that hold forecasts, and the reason for leaving out each of the others.

    A column is kept whenever it could be forecasts with mistakes in it, so that the mistakes are reported.
    """
    chosen, left_out = [], {}
    for column in columns:
        numbers = read_numbers(column, choices.missing)
        # In a day's few rows, one mistyped cell would make a known expert look like a column of text.
        if column.name not in choices.known_experts and (reason := _reason_to_leave_out(numbers)):
            left_out[column] = reason
        else:
            chosen.append(read_numbers(column, choices.missing, True) if choices.is_percent(column.name) else numbers)
    if not chosen:
        reasons = "; ".join(f"{quoted(column.name)} ({reason})" for column, reason in list(left_out.items())[:20])
        raise InputError(f"no column holds forecasts{': ' if reasons else ''}{reasons}")
    for name, count in Counter(numbers.column.name for numbers in chosen).items():
        if count > 1:
            raise repeated_name(name)
    return chosen, left_out


def _reason_to_leave_out(numbers: Numbers) -> str | None:
    values, unreadable = numbers.values.drop_nulls(), numbers.unreadable
    words = numbers.spelling.filter(unreadable)
    if values.is_empty():
        if words.is_empty():
            return "empty"
        return "a yes/no flag" if words.is_in(list(OUTCOMES)).all() else "not numbers"
    if words.is_empty() and values.is_between(0, 1).all():
        return None
    is_whole = bool((values == values.round()).all()) and not numbers.has_percent_sign.any()
    if is_whole and (_counts_rows(values) or _BOOKKEEPING.fullmatch(folded(numbers.column.name))):
        return "an id or a counter"
    in_range = values.is_between(0, 100)
    if _is_half(values.filter(in_range), values.filter(~in_range), words):
        return None
    return "mostly not numbers" if len(words) > len(values) else "numbers far outside [0, 1]"


def _likeness(flags: pl.Series, outcomes: pl.Series) -> str:
    agrees = (flags == outcomes).drop_nulls()
    if len(agrees) < 2 or agrees.n_unique() > 1:
        return ""
    return ", which repeat the outcomes" if agrees[0] else ", which are the opposite of the outcomes"


def _is_half(some: pl.Series, *others: pl.Series) -> bool:
    """Whether `some` make up half of the cells or, since a sentinel may fill most cells, half of the distinct ones."""
    return any(size(some) >= sum(map(size, others)) for size in (pl.Series.len, pl.Series.n_unique))


def _counts_rows(values: pl.Series) -> bool:
    steps = values.sort().diff().drop_nulls()
    return len(values) > 1 and bool((steps == 1).all()) and (values.min() in (0, 1) or len(values) >= 5)


def check_scale(numbers: Numbers, choices: Choices, remedy: str = "") -> list[str]:
    """Refuse what is not a probability, or may be on the wrong scale. Returns a notice if the scales are mixed."""
    name, signed = quoted(numbers.column.name), numbers.has_percent_sign
    is_percent = choices.is_percent(numbers.column.name)
    check_probabilities(numbers, is_percent, remedy)
    if choices.percent and 0 < cast("float", numbers.values.filter(~signed).max() or 0) <= 0.01:
        raise InputError(
            f"the column {name} never exceeds 1, so it may hold probabilities already. "
            "In place of --percent, name the columns that hold percentages with --percent-columns"
        )
    is_mixed = not is_percent and signed.any() and (numbers.values.filter(~signed) > 0).any()
    return [f"{name} has a percent sign in only some cells: the others are read as probabilities"] * bool(is_mixed)


def flag_notices(chosen: Sequence[Numbers], choices: Choices, outcomes: pl.Series) -> Iterator[str]:
    for numbers in chosen:
        if numbers.column.name not in choices.known_experts and is_flag(numbers.values):
            name, copy = quoted(numbers.column.name), _likeness(numbers.values, outcomes)
            yield f"{name} is taken as an expert, but holds only 0s and 1s{copy}. If it is a flag, --ignore it"
